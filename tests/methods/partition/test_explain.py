"""The decomposition and the descriptive tables, against published values, R and pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal
from pytest import approx  # noqa: PT013

import mirkinstat as ms

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"
R_REFERENCE = json.loads((REFERENCE_DIRECTORY / "explain.json").read_text())
SCALES = ["balanced", "range", "std", "poisson", "none"]


def make_mixed_table(seed, n=40, missing_rate=0.15):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], n),
            "x": rng.normal(100, 5, n),
            "flag": rng.choice(["yes", "no"], n),
            "y": rng.exponential(size=n),
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n), ["lo", "mid", "hi"], True),
        }
    )
    return data.mask(rng.random(data.shape) < missing_rate), rng.integers(0, 3, n), rng


def test_masterpieces_match_published_table():
    data = ms.datasets.load("masterpieces")
    published = pd.read_csv(REFERENCE_DIRECTORY / "masterpieces_published.csv", index_col=0)
    result = ms.explain(data, "author", scale="std")
    cells = result.entity_contributions(data, by_category=True)
    columns = published.columns[:-2]
    assert sorted(cells.columns) == sorted(columns)
    assert (cells[columns] - published.loc[cells.index, columns]).abs().max().max() < 0.0051
    sums = cells.groupby(result.labels).sum()
    assert (sums[columns] - published.loc[sums.index, columns]).abs().max().max() < 0.011
    assert cells.sum(axis=1).to_numpy() == approx(published.loc[cells.index, "total"], abs=0.011)
    decomposition = result.decomposition
    assert (decomposition.total, decomposition.explained) == approx((35, 22.394), abs=5e-4)
    shares = 100 * decomposition.contributions / decomposition.total
    assert shares.to_numpy() == approx(published.loc[shares.index, "percent"], abs=0.03)


def test_penguin_effect_sizes_match_r(penguins):
    actual = ms.explain(penguins, "species").associations
    assert actual.index.tolist() == penguins.columns.drop("species").tolist()
    assert actual.loc["bill_length_mm", "eta2"] == approx(0.7078091269, abs=1e-10)
    assert actual.loc["body_mass_g", "eta2"] == approx(0.6696719537, abs=1e-10)
    assert actual.loc["island", ["chi2", "tau"]].tolist() == approx([299.5503274, 0.5184128691])
    assert actual["scatter_share"].sum() == approx(1)


def test_poisson_contributions_equal_eta2_and_chi2(penguins):
    actual = ms.explain(penguins, "species", scale="poisson").associations
    expected = (penguins.count() * actual["eta2"]).fillna(actual["chi2"])[actual.index]
    assert actual["contribution"].to_numpy() == approx(expected)


@given(st.integers(0, 10**6), st.sampled_from(SCALES), st.booleans())
def test_entity_contributions_sum_to_explained_scatter(seed, scale, weighted):
    data, labels, rng = make_mixed_table(seed)
    weights = rng.lognormal(size=len(data)) * (rng.random(len(data)) > 0.1) if weighted else None
    result = ms.explain(data, labels, scale=scale, weights=weights)
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == approx(decomposition.total, rel=1e-9)
    for by_category in (True, False):
        cells = result.entity_contributions(data, weights=weights, by_category=by_category)
        assert cells.sum().sum() == approx(decomposition.explained, abs=1e-9 * decomposition.total)
    sums = cells.groupby(result.labels).sum().to_numpy()
    assert sums == approx(result.contributions.to_numpy(), abs=1e-9 * decomposition.total)


@given(st.integers(0, 10**6), st.sampled_from(SCALES))
def test_l1_decomposition_sums_to_total(seed, scale):
    data, _, rng = make_mixed_table(seed)
    data["w"] = rng.lognormal(size=len(data))
    result = ms.ikmeans(data, norm="l1", scale=scale, weights="w")
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == approx(decomposition.total, rel=1e-9)
    assert result.contributions.min().min() > -1e-9 * decomposition.total
    sums = result.entity_contributions(data).groupby(result.labels).sum().to_numpy()
    assert sums == approx(result.contributions.to_numpy(), abs=1e-9 * decomposition.total)


def test_l1_centroids_are_medians(iris):
    data = iris.drop(columns="Species")
    result = ms.ikmeans(data, norm="l1", scale="none")
    medians = data.groupby(result.labels).median()
    assert result.centroids.to_numpy() == approx(medians.to_numpy())
    assert result.decomposition.total == approx((data - data.median()).abs().sum().sum())


@pytest.mark.parametrize("scale", SCALES)
def test_integer_weights_match_repeated_rows(scale):
    data, labels, rng = make_mixed_table(1, n=90)
    counts = rng.integers(0, 4, len(data))
    repeated = ms.explain(data.loc[data.index.repeat(counts)], labels.repeat(counts), scale=scale)
    frequency_weighted = ms.explain(
        data, labels, scale=scale, weights=counts, weight_type="frequency"
    )
    for name in ("contributions", "centroids", "associations", "profile", "categories", "rules"):
        assert_frame_equal(frequency_weighted.tables[name], repeated.tables[name])
    sampling_weighted = ms.explain(data, labels, scale=scale, weights=counts)
    assert_frame_equal(sampling_weighted.contributions, repeated.contributions)


def test_means_and_categories_match_catdes(penguins):
    result = ms.explain(penguins.dropna(), "species")
    comparison_count = 0
    for species, rows in R_REFERENCE["quanti"].items():
        for row in rows:
            actual = result.means.loc[(species, row["_row"])]
            n = (result.labels == species).sum()
            assert actual["v_test"] == approx(row["v.test"])
            assert actual["mean"] == approx(row["Mean in category"])
            assert actual["overall_mean"] == approx(row["Overall mean"])
            assert actual["sd"] * np.sqrt(1 - 1 / n) == approx(row["sd in category"])
            comparison_count += 1
    categories = result.categories.sort_index()
    for species, rows in R_REFERENCE["category"].items():
        for row in rows:
            actual = categories.loc[(species, *row["_row"].split("="))]
            shares = actual[["share_of_category", "share_in_cluster", "overall_share"]] * 100
            assert shares.tolist() == approx([row["Cla/Mod"], row["Mod/Cla"], row["Global"]])
            assert actual["v_test"] == approx(row["v.test"], abs=1e-9)
            assert actual["quetelet"] == approx(row["Mod/Cla"] / row["Global"] - 1)
            comparison_count += 1
    assert comparison_count == len(result.means) + len(categories)


def test_profile_matches_pandas(penguins):
    profile = ms.explain(penguins, "species", supplementary="sex").profile.sort_index()
    groups, species = penguins.groupby("species"), ["Adelie", "Chinstrap", "Gentoo"]
    mass = groups["body_mass_g"]
    assert profile.loc[("body_mass_g", "", "mean"), species].tolist() == approx(list(mass.mean()))
    assert profile.loc[("body_mass_g", "", "sd"), species].tolist() == approx(list(mass.std()))
    assert profile.loc[("body_mass_g", "", "sd"), "Total"] == approx(penguins.body_mass_g.std())
    counts = pd.crosstab(penguins["sex"], penguins["species"])
    assert profile.loc[("sex", "male", "rows"), species].tolist() == counts.loc["male"].tolist()
    shares = profile.loc[("sex", "male", "share_in_cluster"), species]
    assert shares.tolist() == approx(list(counts.loc["male"] / counts.sum()))
    assert profile.loc[("sex", "", "missing"), "Total"] == penguins["sex"].isna().sum()
    assert set(profile.loc["sex", "role"]) == {"supplementary"}


def test_supplementary_statistics_exclude_unlabelled_rows():
    data = pd.DataFrame({"x": [1, 2, 8, 9, None], "s": [1.0, 3, 5, 7, 1000]})
    result = ms.explain(data, [*"aabb", None], supplementary="s")
    assert result.associations.loc["s", "eta2"] == approx(16 / 20)
    assert result.means.loc[("a", "s"), "overall_mean"] == approx(4)
    assert result.labels.isna().tolist() == [False] * 4 + [True]


def test_levels_and_dates_keep_their_types():
    data = pd.DataFrame(
        {
            "grade": pd.Categorical(["lo", "lo", "hi", "hi"], ["lo", "mid", "hi"], ordered=True),
            "day": pd.to_datetime(["2020-01-01", "2020-01-03", "2021-06-01", "2021-06-03"]),
        }
    )
    result = ms.explain(data, [1, 1, 2, 2])
    assert result.centroids.loc[2].tolist() == ["hi", pd.Timestamp("2021-06-02")]
    profile = result.profile.sort_index()
    assert profile.loc[("grade", "lo", "rows"), [1, 2]].tolist() == [2, 0]
    assert profile.loc[("day", "", "mean"), 1] == pd.Timestamp("2020-01-02")
    assert "early day (2020-01-02 against 2020-09-16)" in result.describe().loc[1, "description"]


def test_typical_members_are_nearest_to_centres():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40_000, 10)))
    labels = pd.Series(rng.integers(0, 3, len(data)))
    distances = np.sqrt(((data - data.groupby(labels).transform("mean")) ** 2).sum(axis=1))
    expected = distances.groupby(labels).nsmallest(5)
    typical = ms.explain(data, labels, scale="none").typical
    assert typical["member"].tolist() == expected.index.get_level_values(1).tolist()
    assert typical["to_centre"].to_numpy() == approx(expected.to_numpy())


def test_typical_members_exclude_incomplete_rows(penguins):
    members = ms.explain(penguins, "species").typical["member"]
    assert penguins.loc[members, "body_mass_g"].notna().all()


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([10, 10, -2, -2, 9, 9], dtype="int16"),
        pd.Series([True, True, False, False, False, False]),
        pd.Series([0.5, 0.5, 2.0, 2.0, 7.5, 7.5]),
        pd.Series(list("bbaacc")),
        pd.Series(["a", "a", 1, 1, 2.5, 2.5], dtype=object),
        pd.Series(pd.Categorical(list("bbaacc"), ["c", "unused", "b", "a"], ordered=True)),
        pd.Series(pd.to_datetime(["2020-01-01"] * 2 + ["2021-01-01"] * 4)),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_values_and_dtype(labels):
    data, labels = pd.DataFrame({"x": [0, 0.1, 5, 5.1, 6, 6.1]}), labels.rename("group")
    result = ms.explain(data, labels)
    assert result.k == labels.nunique()
    assert_series_equal(result.labels, labels)
    assert_series_equal(result.predict(data), labels)
    assert result.entity_contributions(data).sum().sum() == approx(result.decomposition.explained)


def test_unlabelled_row_is_excluded():
    data = pd.DataFrame({"x": [0.0, 1, 5, 6, 1000]})
    result = ms.explain(data, pd.Series([1, 1, 2, 2, None], dtype="Int64"), scale="none")
    assert result.decomposition.total == approx(26)
    assert result.labels.dtype == "Int64"
    assert result.entity_contributions(data)["x"].isna().tolist() == [False] * 4 + [True]


def test_entity_contributions_accept_row_subset(iris):
    data = iris.drop(columns="Species")
    result = ms.explain(data, iris["Species"].to_numpy())
    rows = data.iloc[[106, 3, 77]]
    assert_frame_equal(
        result.entity_contributions(rows), result.entity_contributions(data).loc[rows.index]
    )


def test_entity_contributions_require_weight_vector(iris):
    result = ms.explain(iris, "Species", weights=np.arange(1.0, 151))
    with pytest.raises(ms.DataError, match="weights="):
        result.entity_contributions(iris)


def test_continuous_labels_raise():
    values = np.random.default_rng(0).random((3000, 2))
    with pytest.raises(ms.DataError, match="3,000 distinct values"):
        ms.explain(values, values[:, 0])


@pytest.mark.parametrize("features", [4, 300])
def test_principal_plane_matches_svd(features):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 120)
    data = rng.normal(size=(3, features))[labels] + rng.normal(size=(120, features))
    singular = np.linalg.svd(data - data.mean(axis=0), compute_uv=False) ** 2
    plane = ms.explain(data, labels, scale="none").plane
    assert plane.shares == approx(singular[:2] / singular.sum(), rel=1e-4)
    assert (plane.points**2).sum(axis=0) == approx(singular[:2], rel=1e-4)


def test_labels_accept_partition_or_single_column(iris):
    fit = ms.kmeans(iris, 3)
    for labels in (fit, fit.labels.to_frame()[::-1], fit.labels.to_numpy()[:, None]):
        assert ms.explain(iris, labels).labels.tolist() == fit.labels.tolist()


def test_zero_weight_group_is_noted(iris):
    result = ms.explain(iris, "Species", weights=(iris["Species"] != "setosa") * 1.0)
    assert "Groups without a usable row, which are left out: 'setosa'." in result.notes


def test_predict_accepts_series_or_dict(penguins):
    data = penguins.assign(seen=pd.date_range("2020", periods=len(penguins)))
    result = ms.kmeans(data, 4)
    for row in (0, 3, 200, 340):
        assert result.predict(data.loc[row]).to_dict() == {row: result.labels[row]}
        assert result.predict(data.loc[row].to_dict()).tolist() == [result.labels[row]]


def test_predict_matches_array_columns_by_position(iris):
    result = ms.kmeans(iris.iloc[:, ::-1], 3, supplementary="Species")
    for array in (iris.iloc[:, ::-1].to_numpy(), iris.iloc[:, 3::-1].to_numpy()):
        assert_series_equal(result.predict(array), result.labels)
    with pytest.raises(ms.DataError, match="4 unnamed columns"):
        ms.kmeans(array[:, 1:], 3).predict(array)


def test_unalignable_rows_raise(iris):
    array = iris.iloc[:, :4].to_numpy()
    duplicate_index = pd.DataFrame(array, np.arange(150) // 2)
    for data in (array, duplicate_index):
        result = ms.explain(data, iris["Species"].to_numpy())
        assert result.entity_contributions(data).sum().sum() == approx(
            result.decomposition.explained
        )
        with pytest.raises(ms.DataError, match="Pass the whole table"):
            result.entity_contributions(data[100:])


def test_labelled_row_without_values_is_a_member():
    table = pd.DataFrame({"arm": list("aaaabbbb"), "x": [1, 2, np.nan, 4, 2, 3, 5, 6]})
    result = ms.explain(table, "arm")
    assert result.describe()["size"].tolist() == [4, 4]
    assert result.labels.tolist() == table["arm"].tolist()
    assert result.entity_contributions(table)["x"].sum() == pytest.approx(
        result.decomposition.explained
    )


def test_mean_of_z_scores_is_exactly_zero():
    values = np.random.default_rng(0).normal(size=(60, 3)) + (np.arange(60) % 2)[:, None] * 4
    result = ms.explain((values - values.mean(axis=0)) / values.std(axis=0), np.arange(60) % 2)
    assert (result.means["overall_mean"] == 0).all()
    assert "against 0)" in result.summary()


def test_too_many_groups_by_categories_are_rejected():
    rows = np.arange(40_000)
    table = pd.DataFrame({"group": rows % 2_000, "code": pd.Categorical(rows // 2)})
    with pytest.raises(ms.DataError, match=r"limit is 2,000,000.*'code'"):
        ms.explain(table, "group", features=["code"])
