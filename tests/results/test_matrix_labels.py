"""Variable labels in the reports of methods on matrices."""

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms

LABELS = {f"item{i}": f"Trust in office {letter}" for i, letter in enumerate("ABCDEF")}


def create_counts():
    counts = np.random.default_rng(0).poisson(20, (12, 6))
    counts[:6, :3] += 40
    counts[6:, 3:] += 25
    return pd.DataFrame(counts, columns=list(LABELS))


@pytest.mark.parametrize(
    ("method", "is_similarity"),
    [
        ("box_clusters", False),
        ("plaid", False),
        ("contingency_boxes", False),
        ("correspondence", False),
        ("additive_clusters", True),
        ("spectral_clusters", True),
        ("similarity_hierarchy", True),
    ],
)
def test_report_equals_that_of_renamed_columns(method, is_similarity, tmp_path):
    matrix, renamed = create_counts(), create_counts().rename(columns=LABELS)
    if is_similarity:
        matrix, renamed = matrix.corr(), renamed.corr()
    matrix.attrs["variable_labels"] = LABELS
    result, expected = (getattr(ms, method)(data, 2) for data in (matrix, renamed))
    result.save(tmp_path / "result.json")
    assert result.variable_labels == LABELS
    assert "Trust in office" in result.summary()
    assert ms.load(tmp_path / "result.json").to_text() == expected.to_text()


def test_repeated_label_gets_column_name_and_tables_keep_names():
    matrix = create_counts()
    matrix.attrs["variable_labels"] = {"item0": "Trust", "item1": "Trust"}
    result = ms.correspondence(matrix)
    assert result.variable_labels == {"item0": "Trust (item0)", "item1": "Trust (item1)"}
    assert result.loadings.index.tolist() == list(LABELS)


def test_crossed_columns_label_the_axes_but_not_the_categories():
    table = pd.DataFrame({"concern": ["job", "job", "rent"] * 9, "job": ["a", "a", "b"] * 9})
    table.attrs["variable_labels"] = {"concern": "Main concern", "job": "Occupation"}
    counts = ms.aggregate(table).document().tables["table"].frame
    assert (counts.index.name, counts.columns.name) == ("Main concern", "Occupation")
    assert counts.index.tolist() == ["job", "rent"]
