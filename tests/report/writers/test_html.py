import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from mirkinstat.report.document import Item, Items, Table
from mirkinstat.report.figures.axes_helpers import truncate_label
from tests.support.reporting import (
    LINE_FIGURE,
    SIZE_TABLE,
    SPECIAL_TEXTS,
    create_figure,
    create_stub_result,
    create_text_result,
)


def test_report_size_is_bounded():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.lognormal(0, 4, (2000, 300)))
    words = pd.DataFrame("<long> " * 2000, ["label" * 500] * 500, range(10))
    points = rng.normal(size=(2, 100_000))
    result = create_stub_result(
        *(Table(f"t{n}", "Numbers", numbers, term="", shade="size") for n in range(4)),
        Table("words", "Words", words),
        Items((Item("An item"),) * 100_000),
        create_figure("dense", "Dense", lambda figure: figure.subplots().scatter(*points, s=2)),
        notes=("A note.",) * 100_000,
    )
    assert len(result.to_html().encode()) < 2_000_000
    assert len(result._repr_html_()) < 300_000


def test_inline_figures_are_deterministic_with_unique_ids():
    result = create_stub_result(
        LINE_FIGURE,
        create_figure("twin", "The same", LINE_FIGURE.draw),
        *create_text_result(SPECIAL_TEXTS).elements,
    )
    html = result.to_html()
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', html)) <= set(ids)
    assert not re.search(r'<script|(src|href)="(?!#|data:)|@import', html)
    svg = ElementTree.fromstring(re.findall("<svg.*?</svg>", html)[-1])
    assert set(map(truncate_label, SPECIAL_TEXTS)) <= set(svg.itertext())
    assert "mathdefault" not in html
    assert html == result.to_html()


def test_notebook_css_is_scoped():
    css = re.search(
        "<style>(.*?)</style>", create_stub_result(SIZE_TABLE)._repr_html_(), re.DOTALL
    )[1]
    selectors = [s.strip() for rule in re.findall(r"([^{}]+)\{", css) for s in rule.split(",")]
    assert {selector[:11] for selector in selectors if selector[0] != "@"} == {".mirkinstat"}
