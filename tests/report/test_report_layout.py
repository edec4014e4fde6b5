"""Label placement and line and page breaks in reports."""

import numpy as np
import pandas as pd
import pytest

from mirkinstat.report.document import Figure, Table
from mirkinstat.report.figures.axes_helpers import add_point_labels
from tests.support.report_inspection import get_label_boxes
from tests.support.reporting import compile_latex, create_stub_result, run_command


def test_overlapping_labels_are_displaced():
    def draw(figure):
        axes = figure.add_subplot(xlim=(-1, 1), ylim=(-1, 1))
        add_point_labels(
            axes, np.linspace(-0.04, 0.04, 5), [0] * 5, [f"label {i}" for i in range(5)]
        )

    boxes = list(
        get_label_boxes(
            create_stub_result(Figure("spot", "A spot", draw, data=pd.DataFrame())).plot()
        ).values()
    )
    assert len(boxes) == 5
    assert not any(box.count_overlaps(boxes[:i]) for i, box in enumerate(boxes))


def test_long_label_has_word_break_tags():
    table = Table("t", "T", pd.DataFrame({"size": [1]}, ["stream_of_consciousness"]))
    assert "stream_<wbr>of_<wbr>consciousness" in create_stub_result(table).to_html()


@pytest.mark.needs("pdflatex")
def test_longtable_header_repeats_before_last_row(tmp_path):
    labels = [f"{'A question that is long enough to wrap ' * 3}{i}" for i in range(30)]
    table = Table("long", "Long", pd.DataFrame({"size": range(50, 80)}, labels))
    create_stub_result(table).to_latex(tmp_path / "long.tex", table="long")
    offsets = range(0, 400, 3)  # so that the table ends at every height of a page
    pages = "".join(
        rf"\null\vspace{{{offset}pt}}\input{{long}}\input{{long}}\clearpage" for offset in offsets
    )
    (path := tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}"
        rf"\begin{{document}}{pages}\end{{document}}"
    )
    compile_latex("pdflatex", path)
    *texts, _ = run_command("pdftotext", "-layout", path.with_suffix(".pdf"), "-").split("\f")
    assert len(texts) > 2 * len(offsets)
    assert all("question" not in text.partition("Size")[0] for text in texts)
