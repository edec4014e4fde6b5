"""The text of a partition's report, its size limits, and edge-case inputs."""

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms


def make_random_table(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("v")


def test_description_has_size_and_salient_features(penguins):
    sentence = ms.explain(penguins, "species").describe().loc["Gentoo", "description"]
    assert sentence.startswith("Gentoo (124 rows, 36%): high flipper_length_mm (217 against 201)")
    assert "all with island = Biscoe (against 49%)" in sentence


def test_summary_claims_no_difference_for_random_labels():
    data = make_random_table(6000, 4)
    result = ms.explain(data, np.arange(len(data)) % 2, supplementary="v3")
    summary = " ".join(result.summary().split())
    assert "differ little" in summary
    assert summary.count("near the average in every feature") == 2
    assert "Rule" not in summary


def test_explain_warns_about_invalid_tests(penguins):
    text = ms.explain(penguins, "species", independent_labels=True).to_text(sections="associations")
    assert "otherwise they are void" in " ".join(text.split())


def test_profile_groups_supplementary_features(penguins):
    text = ms.explain(penguins, "species", supplementary="sex").to_text(table="profile")
    assert text.index("body_mass_g") < text.index("Supplementary features") < text.index("female")
    assert "5,076 (504)" in " ".join(text.split())


def test_single_cluster_report_omits_comparisons(penguins):
    result = ms.kmeans(penguins, 1)
    assert "one cluster" in result.summary()
    assert "Effect size" not in result.to_text()
    assert result.rules["rule"].tolist() == ["all rows"]


def test_profile_pools_infrequent_levels():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 30_000)
    town = np.where(
        rng.random(len(labels)) < 0.3, labels + 4000, rng.integers(0, 5000, len(labels))
    )
    result = ms.explain(pd.DataFrame({"town": town}), labels, nominal="town")
    counts = result.profile.xs("rows", level="statistic")["Total"].droplevel("feature")
    assert len(counts) == 13
    assert {"4000", "4001", "4002"} < set(counts.index)
    assert counts.sum() == len(labels)
    assert len(result.to_html()) < 1_000_000


@pytest.mark.parametrize(("rows", "columns", "k"), [(60, 2000, 3), (4000, 30, 200)])
def test_large_report_notes_truncation(rows, columns, k):
    data = make_random_table(rows, columns)
    html = ms.explain(data, np.arange(rows) % k).to_html()
    assert len(html.encode()) < 2_000_000
    assert "Not shown" in html


EDGE_CASES = {
    "names of margins": (
        {"Total": [1, 2, 8, 9.5], "size": list("aabb")},
        ["Total", "Total", "p", "p"],
    ),
    "tuple names": ({("a", 1): [1, 2, 8, 9.5], ("a", 2): list("aabb")}, [1, 1, 2, 2]),
    "a group without cells": (
        {"x": [1, 2, 8, 9.5], "y": [1, 2.5, None, None], "z": ["a", "b", None, None]},
        [1, 1, 2, 2],
    ),
    "identical rows": ({"x": [1.5] * 4}, [1, 1, 2, 2]),
    "huge values": ({"x": [1e200, 2e200, 8e200, 9e200], "y": [1, 2, 1, 2]}, [1, 1, 2, 2]),
    "times": (
        {
            "t": pd.to_timedelta([1, 2, 50, 60], "min"),
            "d": pd.to_datetime(["2020-01-01 10:00", "2020-01-01 11:00", "2020-01-01 18:00", None]),
        },
        [1, 1, 2, 3],
    ),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_cases_render_tables_and_report(case):
    columns, labels = EDGE_CASES[case]
    result = ms.explain(pd.DataFrame(columns), labels)
    assert len(result.tables["clusters"]) == len(set(labels))
    assert "nan" not in result.to_text().lower().split()
    assert "<svg" in result.to_html() or "<img" in result.to_html()


def get_descriptions(data, labels):
    return ms.explain(data, labels).describe()["description"]


def test_ordered_feature_is_described_by_end_share_or_mean():
    tier = pd.Categorical.from_codes([0] * 11 + [1] * 6 + [2] * 3, ["tin", "silver", "gold"], True)
    low, high = get_descriptions({"tier": tier}, [1] * 10 + [2] * 10)
    assert low.endswith("low tier (100% “tin”, against 55%).")
    assert high.endswith("high tier (2.2 against 1.6, on a scale from 1 to 3).")


def test_singleton_level_is_not_salient():
    data = pd.DataFrame({"x": np.arange(300.0), "note": [f"n{i // 2}" for i in range(300)]})
    labels = np.isin(np.arange(300), [0, 2, 4, 6, 8])
    assert "note" not in get_descriptions(data, labels)[True]


def test_small_effect_is_described_as_slight():
    x = np.random.default_rng(0).normal(size=3000) + np.repeat([-5, 1.8, 5], 1000)
    low, middle, high = get_descriptions({"x": x}, np.repeat([1, 2, 3], 1000))
    assert "slightly high x" in middle
    assert "slightly" not in low + high


def test_summary_reports_concentrated_missing_values():
    data = pd.DataFrame({"x": np.arange(20.0), "pet": ["cat"] * 2 + [None] * 8 + ["dog"] * 10})
    summary = " ".join(ms.explain(data, data["x"] > 9).summary().split())
    assert "100% with pet = cat (against 17%; known for 20%)" in summary
    assert summary.count("Mostly missing") == 1
    assert "Mostly missing: pet (80%)." in summary


def test_profile_omits_role_headings_without_supplementary(penguins):
    assert "Active features" not in ms.explain(penguins, "species").to_text(table="profile")
