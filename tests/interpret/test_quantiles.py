"""Quantiles by cluster against NumPy's, on repeated rows where there are weights."""

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms

PROBABILITIES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def make_table(row_count):
    rng = np.random.default_rng(row_count)
    labels = np.arange(row_count) % 3
    table = pd.DataFrame(
        {
            "normal": rng.normal(1e6 + 40 * labels),
            "skewed": rng.lognormal(labels, 2),
            "ties": rng.poisson(3 + 9 * labels),
            "zero_inflated": rng.exponential(50, row_count) * (rng.random(row_count) < 0.4),
        }
    )
    return table.mask(rng.random(table.shape) < 0.1), labels, rng.integers(0, 4, row_count)


def assert_quantiles_match(result, table, labels, repeats):
    for label in (*np.unique(labels), "Total"):
        counts = repeats if label == "Total" else repeats * (labels == label)
        for name, column in table.items():
            values = column.repeat(counts).dropna()
            expected = np.quantile(
                values, [*PROBABILITIES.values()], method="averaged_inverted_cdf"
            )
            actual = [result.profile[label][name, "", statistic] for statistic in PROBABILITIES]
            np.testing.assert_allclose(actual, expected, rtol=1e-10)


@pytest.mark.parametrize("row_count", [36, 1001, 70_000])
@pytest.mark.parametrize("options", [{}, {"transform": {"skewed": "log", "ties": "rank"}}])
def test_weighted_quantiles_equal_those_of_repeated_rows(row_count, options):
    table, labels, repeats = make_table(row_count)
    result = ms.explain(
        table, labels, weights=0.1 * repeats, supplementary="zero_inflated", scale="std", **options
    )
    assert_quantiles_match(result, table, labels, repeats)


def test_dask_quantiles_are_exact():
    dd = pytest.importorskip("dask.dataframe")
    table, labels, repeats = make_table(3000)
    partitions = dd.from_pandas(table.assign(group=labels, w=repeats), npartitions=4)
    result = ms.explain(partitions, "group", weights="w", scale="std")
    assert_quantiles_match(result, table, labels, repeats)


def test_cluster_without_observed_values_has_no_quantiles():
    table = pd.DataFrame({"x": [1, 2, 8, 9.5, 20, 21], "y": [1, 2.5, None, None, 4, 7]})
    medians = ms.explain(table, list("aabbcc")).profile.loc["y", "", "median"]
    np.testing.assert_array_equal(
        medians[["a", "b", "c", "Total"]].tolist(), [1.75, np.nan, 5.5, 3.25]
    )
