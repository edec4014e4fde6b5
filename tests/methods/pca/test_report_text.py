"""Report text and figures of the pca family."""

import pytest
from matplotlib.path import Path

import mirkinstat as ms
from mirkinstat.report.document import PHONE_INCHES
from tests.support.report_inspection import get_label_boxes, render_text

PENGUINS = ms.datasets.load("penguins")


@pytest.fixture(scope="module")
def components():
    return ms.pca(PENGUINS, supplementary="species")


def test_biplot_labels_do_not_overlap_arrows(components):
    figure = components.plot("biplot", size=(PHONE_INCHES, 3.8))
    boxes, axes = get_label_boxes(figure), figure.axes[0]
    assert set(boxes) == set(PENGUINS.select_dtypes("number"))
    shafts = [Path(axes.transData.transform([(0, 0), arrow.xy])) for arrow in axes.texts]
    assert len(shafts) == 4
    assert not any(s.intersects_bbox(box, filled=False) for s in shafts for box in boxes.values())


def test_category_map_labels_all_levels(components):
    levels = {f"{c}={v}" for c in ("species", "island", "sex") for v in PENGUINS[c].dropna()}
    assert set(get_label_boxes(components.plot("categories"))) == levels


def test_report_states_scale(components):
    assert "The scale is “balanced”" in render_text(components)
    assert "treatment" in components.document().tables
    assert "of the data scatter" not in render_text(components, table="contributions")


def test_multiword_feature_names_are_quoted():
    table = PENGUINS.rename(columns={"flipper_length_mm": "length of flipper"})
    assert "“length of flipper” (" in render_text(ms.pca(table))
