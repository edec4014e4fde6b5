"""Report text and figures of the partition family."""

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from tests.support.report_inspection import get_label_boxes

PENGUINS = ms.datasets.load("penguins")


@pytest.fixture(scope="module")
def species():
    return ms.explain(PENGUINS, "species", independent_labels=True)


def test_long_cluster_names_move_to_legend():
    grid = pd.DataFrame([(i % 5, i // 5) for i in range(25)] * 2, columns=["x", "y"], dtype=float)
    names = [f"Occasional visitors of kind {chr(65 + k)}" for k in range(25)]
    figure = ms.explain(grid, list(range(25)) * 2).plot("map", names=names)
    assert set(get_label_boxes(figure)) == {str(k) for k in range(1, 26)}
    assert figure.legends[0].get_texts()[24].get_text() == f"25: {names[24]}"
    assert figure.bbox.count_contains(figure.legends[0].get_window_extent().corners()) == 4


def test_bars_start_at_zero(species):
    assert species.plot("contributions").axes[0].get_xlim()[0] == 0


def test_hartigan_index_is_not_clipped():
    axes = ms.choose_k(ms.datasets.load("iris"), rules="hartigan").plot().axes[1]
    top = axes.transData.transform((2, np.nanmax(axes.lines[0].get_ydata().astype(float))))[1]
    assert axes.bbox.y1 - top > 4


def test_excel_descriptions_use_custom_names(species, tmp_path):
    species.write(tmp_path / "a.xlsx", names={"Gentoo": "Large"}, table="clusters")
    sheet = pd.read_excel(tmp_path / "a.xlsx", "clusters", index_col=0, engine="openpyxl")
    assert sheet["description"]["Large"].startswith("Large (124 rows")
    assert sheet["description"]["Adelie"].startswith("Adelie (152 rows")


def test_formatted_profile_cells(species):
    frame = species.formatted("profile", names={"Gentoo": "Large"})
    mass = PENGUINS["body_mass_g"][PENGUINS["species"] == "Gentoo"]
    assert frame["Large"]["body_mass_g", ""] == f"{mass.mean():,.0f} ({mass.std():.0f})"
    assert frame["Adelie"]["island", "Biscoe"] == f"44 ({44 / 152:.1%})"
    assert frame["p"]["island", ""] == "<0.001"
    assert species.profile["Gentoo"].dtype == float
    assert species.formatted("clusters", digits=5)["Of all rows"]["Gentoo"] == f"{124 / 344:.3%}"


def test_formatted_profile_separates_roles():
    frame = ms.explain(PENGUINS, "species", supplementary="sex").formatted("profile")
    assert frame["Total"]["Supplementary features", "sex", "(missing)"] == "11"
    assert frame["Total"]["Rows", "", ""] == "344"


def test_title_has_method_and_row_count():
    assert ms.kmeans(PENGUINS, 2).title == "K-Means clusters of 344 rows"
