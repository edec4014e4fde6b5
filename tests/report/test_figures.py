import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from mirkinstat.errors import DataError
from mirkinstat.report.figures.axes_helpers import add_point_labels, truncate_label
from tests.support.reporting import (
    LINE_FIGURE,
    SPECIAL_TEXTS,
    create_figure,
    create_large_result,
    create_stub_result,
    create_text_result,
)


def test_rc_params_are_isolated():
    expected = create_stub_result(LINE_FIGURE).to_html()
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        assert create_stub_result(LINE_FIGURE).to_html() == expected
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_matplotlib_is_imported_lazily():
    script = (
        "import sys; from tests.support.reporting import create_large_result\n"
        "result = create_large_result()\n"
        "str(result), result._repr_html_(); assert 'matplotlib' not in sys.modules\n"
        "result.plot(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", script], cwd=root, check=False).returncode == 0


def test_plot_saves_and_displays(tmp_path):
    figure = create_text_result(SPECIAL_TEXTS).plot("picture")
    figure.savefig(tmp_path / "a.pdf", bbox_inches="tight")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(DataError, match="Did you mean 'line'"):
        create_stub_result(LINE_FIGURE).plot("lin")
    with pytest.raises(DataError, match="nothing to plot"):
        create_stub_result().plot()


def test_pdf_has_requested_size_and_no_type_3_font(tmp_path):
    create_stub_result(LINE_FIGURE).plot(size=(3, 2)).savefig(tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 216 144 ]" in content
    assert b"/Type3" not in content
    with pytest.raises(DataError, match="width and a height"):
        create_stub_result(LINE_FIGURE).plot(size=3)


def test_label_truncation_keeps_numbers_intact():
    for padding in range(12):
        label = f"Question {'x' * padding} 1234 on the quality of service 5678 {'y' * padding}"
        assert set(re.findall(r"\d+", truncate_label(label))) <= {"1234", "5678"}
        assert len(truncate_label(label)) <= 28


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_show_registers_figure_with_pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = create_stub_result(LINE_FIGURE).plot()
    figure.show()
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def count_overlaps(boxes):
    return sum(box.count_overlaps(boxes[:i]) for i, box in enumerate(boxes))


def test_overlapping_point_labels_are_omitted():
    x, y = np.random.default_rng(0).normal(size=(2, 80))

    def draw(figure):
        axes = figure.subplots()
        axes.scatter(x, y)
        add_point_labels(axes, x[:40], y[:40], [f"first kind {i}" for i in range(40)])
        add_point_labels(axes, x[40:], y[40:], [f"second kind {i}" for i in range(40)])

    figure = create_stub_result(create_figure("points", "Points", draw)).plot()
    FigureCanvasAgg(figure).draw()
    drawn = [text for _, text in figure.axes[0].artists[0].labels if text.get_position() != (0, 0)]
    assert 20 < len(drawn) < 80
    assert drawn[0].get_text() == "first kind 0"
    assert count_overlaps([text.get_window_extent() for text in drawn]) == 0


def test_heat_map_labels_fit_without_overlap():
    figure = create_large_result().plot()
    FigureCanvasAgg(figure).draw()
    axes = figure.axes[0]
    boxes = [text.get_window_extent() for text in axes.get_xticklabels() + axes.get_yticklabels()]
    assert len(boxes) > 30
    assert count_overlaps(boxes) == 0
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
