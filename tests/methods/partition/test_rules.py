"""Rule text, parsed and evaluated with pandas, reproduces the reported precision and recall."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import mirkinstat as ms
from mirkinstat.methods.partition.describe.rules import find_roundest_number


def evaluate_rule(data, rule):
    mask = pd.Series(True, data.index)
    for condition in rule.split(" and "):
        if match := re.fullmatch(r"(\S+) ≤ (\S+) ≤ (\S+)", condition):
            mask &= data[match[2]].between(float(match[1]), float(match[3]))
            continue
        name, operator, value = re.fullmatch(r"(\S+) (≥|≤|=|≠|in|not in) (.*)", condition).groups()
        column = data[name]
        if pd.api.types.is_numeric_dtype(column):
            mask &= {"≥": column.ge, "≤": column.le, "=": column.eq}[operator](float(value))
        else:
            is_listed = column.isin(value.strip("{}").split(", "))
            mask &= column.notna() & (is_listed == (operator in ("=", "in")))
    return mask


def assert_rule_scores(data, result, weights=1):
    for label, (rule, precision, recall) in result.rules.iterrows():
        covered, member = (
            evaluate_rule(data, rule) * weights,
            (result.labels == label).fillna(False),
        )
        assert precision == approx(covered[member].sum() / covered.sum())
        assert recall == approx(covered[member].sum() / (member * weights).sum())


@pytest.mark.parametrize("scale", ["balanced", "std", "none"])
def test_penguin_rule_scores_match_text(penguins, scale):
    assert_rule_scores(penguins, ms.kmeans(penguins, 6, scale=scale))
    assert_rule_scores(penguins, ms.ikmeans(penguins, norm="l1", scale=scale))


def test_weighted_rule_scores_use_all_rows():
    rng, n = np.random.default_rng(0), 60_000
    data = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": rng.normal(40_000, 9_000, n),
            "town": rng.choice(list("abcdefg"), n),
        }
    )
    is_target = (data["age"] >= 65) & (data["town"] != "c")
    labels = np.where(data["income"] > 70_000, "rich", np.where(is_target, "old", "rest"))
    data = data.mask(rng.random(data.shape) < 0.01)
    weights = rng.lognormal(0, 0.5, n)
    result = ms.explain(data, labels, weights=weights)
    assert_rule_scores(data, result, weights)
    assert result.rules.loc["old", "rule"] == "age ≥ 65 and town ≠ c"
    assert result.rules.loc["rich", "recall"] > 0.9


def test_dominant_cluster_gets_rule():
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 398), 7, 8]})
    assert ms.explain(data, data["x"] > 1, scale="range").rules["precision"].tolist() == [1, 1]


def test_appcod_text_covers_all_members():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=90), "y": rng.integers(0, 4, 90) / 10})
    labels = (data["x"] > 0) * 2 + (data["y"] > 0)
    for label, rule in ms.explain(data, labels).appcod(data)["rule"].items():
        assert evaluate_rule(data, rule).equals(labels == label)


def test_thresholds_keep_significant_digits():
    data = pd.DataFrame({"x": 1e9 + np.array([0.001, 0.002, 0.003, 0.007, 0.008, 0.009])})
    result = ms.explain(data, list("aaabbb"))
    assert result.rules["rule"].tolist() == ["x ≤ 1000000000.005", "x ≥ 1000000000.005"]
    assert_rule_scores(data, result)


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [(206, 197, 200), (205.99999999999997, 205, 206), (0.6, 1.0, 0.8), (3, -4, 0), (0, 1, 0)],
)
def test_roundest_number_includes_inner_and_excludes_outer(inner, outer, expected):
    assert find_roundest_number(inner, outer) == expected


def test_appcod_matches_published_iris_false_positives(iris):
    result = ms.explain(iris, "Species", scale="range")
    actual = result.appcod(iris)
    assert actual["false_positives"].tolist() == [0, 8, 18]
    assert actual["recall"].tolist() == [1, 1, 1]
    assert [evaluate_rule(iris, rule).sum() for rule in actual["rule"]] == [50, 58, 68]
    errors = [
        (evaluate_rule(iris, r) != (iris["Species"] == s)).sum()
        for s, r in result.rules.rule.items()
    ]
    assert (errors <= actual["false_positives"]).all()


def test_appcod_respects_limit(iris):
    rules = ms.explain(iris, "Species", scale="range").appcod(iris, limit=1)["rule"]
    assert not rules.str.contains(" and ").any()


def test_appcod_skips_unobserved_features():
    data = pd.DataFrame(
        {
            "x": [1, 2, 3, 2.5, 8, 9],
            "y": [None, None, None, 1, 2, 4.5],
            "z": [None, None, None, *"uvu"],
        }
    )
    actual = ms.explain(data, list("aaabbb")).appcod(data)
    assert actual.loc["a"].tolist() == ["1 ≤ x ≤ 3", 0.75, 1, 1]


def test_threshold_at_extreme_becomes_equality():
    grades = pd.Categorical(["low"] * 3 + ["mid", "top", "top"], ["low", "mid", "top"], True)
    for column, rule in (([0, 0, 0, 1, 2, 5], "x = 0"), (grades, "x = low")):
        assert ms.explain({"x": column}, list("aaabbb")).rules.loc["a", "rule"] == rule


def test_time_thresholds_round_to_clock_units():
    times = ["09:07:13", "09:50:01", "10:20:00", "11:30:59"]
    data = pd.DataFrame({"t": pd.to_datetime([f"2020-01-01 {time}" for time in times])})
    result = ms.explain(data, list("aabb"))
    assert result.rules.loc["a", "rule"].startswith("t ≤ 2020-01-01 10:00")
    assert result.appcod(data).loc["a", "rule"] == "2020-01-01 09:07:13 ≤ t ≤ 2020-01-01 09:50:01"


def test_large_threshold_uses_scientific_notation():
    data = pd.DataFrame({"x": [1.1e13, 1.2e13, 1.4e13, 1.5e13]})
    assert ms.explain(data, list("aabb")).rules.loc["a", "rule"] == "x ≤ 1.3e13"


def test_duration_threshold_rounds_to_whole_unit():
    data = pd.DataFrame({"t": pd.to_timedelta([1500, 1650, 1700, 1900], "min")})
    assert ms.explain(data, list("aabb")).rules.loc["a", "rule"] == "t ≤ 28 hours"
