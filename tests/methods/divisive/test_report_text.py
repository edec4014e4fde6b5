"""Report text and figures of the divisive family."""

import re

import pandas as pd
import pytest

import mirkinstat as ms
from tests.support.report_inspection import render_text

PENGUINS = ms.datasets.load("penguins")


@pytest.fixture(scope="module")
def tree():
    return ms.divisive(PENGUINS, 6, supplementary="species", scale="range")


def test_split_sides_use_custom_names(tree, tmp_path):
    tree.to_excel(tmp_path / "a.xlsx", names=list("ABCDEF"))
    splits = pd.read_excel(tmp_path / "a.xlsx", "splits", engine="openpyxl")
    sides = {*splits["first_side"], *splits["second_side"]}
    assert set("ABCDEF") <= sides
    assert all(re.fullmatch(r"[A-F]( and [A-F])?|Clusters \d–\d", side) for side in sides)
    leaves = tree.plot(names=list("ABCDEF")).axes[0].get_yticklabels()
    assert leaves[2].get_text() == "3: C"  # so that a range of numbers can be read


def test_report_states_scale(tree):
    assert "The scale is “range”" in render_text(tree)
    assert "treatment" in tree.document().tables
    assert "of the data scatter" not in render_text(tree, table="contributions")


def test_multiword_feature_names_are_quoted():
    table = PENGUINS.rename(columns={"flipper_length_mm": "length of flipper"})
    assert "“length of flipper” (" in render_text(ms.divisive(table, 2))
