"""The default rule on degenerate and redundant tables."""

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms

ROW_COUNT = 200


def create_redundant_columns(kind):
    rng = np.random.default_rng(1)
    region, age = rng.integers(4, size=ROW_COUNT), rng.normal(50, 10, ROW_COUNT)
    names = pd.Series(np.array(["north", "east", "south", "west"])[region])
    return {
        "code": {"region": names, "region_number": region},
        "parent": {"region": names, "country": np.where(region < 2, "a", "b")},
        "threshold": {"age": age, "is_senior": age > 55},
        "bands": {"age": age, "band": np.array(list("cab"))[np.digitize(age, [45, 55])]},
        "dummies": dict(pd.get_dummies(names, dtype=int).items()),
    }[kind]


def create_noise():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(ROW_COUNT, 3))).add_prefix("x")


@pytest.mark.parametrize("kind", ["code", "parent", "threshold", "bands", "dummies"])
def test_variable_encoded_twice_is_not_structure(kind):
    result = ms.cluster(create_noise().assign(**create_redundant_columns(kind)))
    assert (result.k, result.structure) == (1, "none")


@pytest.mark.parametrize("kind", ["code", "dummies"])
def test_variable_encoded_twice_does_not_displace_clusters(kind):
    groups = np.arange(ROW_COUNT) % 2
    table = create_noise().add(2.5 * groups, axis=0).assign(**create_redundant_columns(kind))
    result = ms.cluster(table)
    assert result.k == 2
    assert pd.crosstab(result.labels, groups).max().sum() >= 0.95 * ROW_COUNT


@pytest.mark.parametrize("kind", ["total", "ratio"])
def test_computed_column_is_not_structure(kind):
    noise = create_noise()
    if kind == "total":
        table = np.exp(noise).assign(total=lambda parts: parts.sum(axis=1))
    else:
        height, mass = 1.7 + 0.1 * noise["x0"], 75 + 12 * noise["x1"]
        table = pd.DataFrame({"height": height, "mass": mass, "bmi": (mass / height**2).round(1)})
    assert ms.cluster(table).k == 1


def test_computed_column_does_not_hide_clusters():
    groups = np.arange(ROW_COUNT) % 2
    table = create_noise().add(3 * groups, axis=0).assign(total=lambda parts: parts.sum(axis=1))
    result = ms.cluster(table)
    assert (result.k, result.structure) == (2, "clear")


def test_infeasible_min_cluster_size_does_not_deny_structure():
    table = create_noise().add(6 * (np.arange(ROW_COUNT) % 2), axis=0)
    with pytest.raises(ms.DataError, match=r"have clusters, but .* min_cluster_size=150"):
        ms.cluster(table, min_cluster_size=150)
    assert ms.cluster(create_noise(), min_cluster_size=150).k == 1


@pytest.mark.parametrize("row_count", [2, 3, 8])
def test_k_equal_to_row_count_gives_singletons(row_count):
    table = create_noise()[:row_count]
    result = ms.cluster(table, row_count)
    assert sorted(result.labels) == list(range(1, row_count + 1))
    assert result.predict(table).equals(result.labels)
