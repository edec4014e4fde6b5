import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeRegressor

import mirkinstat as ms
from tests.support.mixed import make_mixed_table, standardise_poisson

SPLITS = ["2-means", "principal", "principal-zero", "feature"]


def make_blobs(n, width, k, seed=0, spread=6):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    return spread * rng.normal(size=(k, width))[truth] + rng.normal(size=(n, width)), truth


def compute_within_scatter(y, weights, labels):
    """The weighted scatter about the groups' means over observed cells, by column."""
    w = y.notna().mul(weights, axis=0)
    means = (w * y).groupby(labels).transform("sum") / w.groupby(labels).transform("sum")
    return (w * (y - means) ** 2).sum()


@pytest.mark.parametrize("split", SPLITS)
def test_iris_first_split(iris, split):
    result = ms.divisive(iris, 2, split=split, scale="none", supplementary="Species")
    expected = 0.755762 if split == "principal-zero" else 0.776410
    assert result.decomposition.share == pytest.approx(expected, abs=5e-7)
    if split == "feature":
        assert result.rules.tolist() == ["Petal.Length ≤ 3.3", "Petal.Length > 3.3"]
        assert result.centroids["Species"].tolist() == ["setosa", "virginica"]


@pytest.mark.parametrize("split", SPLITS)
def test_contributions_equal_scatter_decrease(split):
    table, weights = make_mixed_table(150, 0.2)
    result = ms.divisive(table, 7, split=split, scale="poisson", weights=weights)
    y = standardise_poisson(table, weights)
    residuals = pd.DataFrame(
        [compute_within_scatter(y, weights, result.cut(k)) for k in range(1, 8)]
    )
    by_feature = residuals.T.groupby(lambda name: name.partition("=")[0]).sum().T[table.columns]
    assert_allclose(result.contributions, -by_feature.diff()[1:], atol=1e-9)
    assert result.decomposition.total == pytest.approx(residuals.iloc[0].sum())
    assert result.decomposition.residual == pytest.approx(residuals.iloc[-1].sum())


@pytest.mark.parametrize("split", SPLITS)
def test_full_tree_basis_is_orthonormal(split):
    data = make_blobs(25, 3, 2)[0]
    result = ms.divisive(data, 25, split=split, scale="none")
    basis = np.c_[np.full(25, 0.2), result.basis]
    assert_allclose(basis.T @ basis, np.eye(25), atol=1e-12)
    assert_allclose(result.basis.T @ data, result.coefficients, atol=1e-10)
    assert_allclose(result.reconstruct(), data)
    assert hierarchy.is_valid_linkage(result.linkage)


def test_linkage_matches_ward():
    data = np.array([[0.0], [40], [1], [46], [10], [42], [13]])
    result = ms.divisive(data, 7, scale="none")
    assert_allclose(hierarchy.cophenet(result.linkage), hierarchy.cophenet(hierarchy.ward(data)))


def test_partial_tree_linkage_covers_all_rows():
    result = ms.divisive(make_blobs(3000, 4, 3)[0], 3)
    assert hierarchy.is_valid_linkage(result.linkage)
    assert len(hierarchy.dendrogram(result.linkage, no_plot=True)["leaves"]) == 3000
    assert (
        adjusted_rand_score(hierarchy.fcluster(result.linkage, 3, "maxclust"), result.labels) == 1
    )


def test_feature_splits_match_regression_tree():
    data = make_blobs(400, 5, 6, spread=2)[0]
    reference = DecisionTreeRegressor(max_leaf_nodes=12, random_state=0).fit(data, data)
    result = ms.divisive(data, 12, split="feature", scale="none")
    assert_allclose(result.reconstruct(), reference.predict(data))


@pytest.mark.parametrize("seed", range(4))
def test_category_split_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.choice(list("pqrst"), 60) for name in "xyz"})
    weights = rng.uniform(0.2, 3, 60)
    y = standardise_poisson(table, weights)
    min_residual = min(compute_within_scatter(y, weights, y[name] > 0).sum() for name in y)
    result = ms.divisive(table, 2, split="feature", scale="poisson", weights=weights)
    assert result.decomposition.residual == pytest.approx(min_residual)


def test_evaluated_rules_reproduce_labels():
    table = make_mixed_table(300, 0)[0].assign(a=lambda t: t["a"] / 1000 + 2008)
    result = ms.divisive(table, 14, split="feature", scale="std")
    for label, rule in result.rules.items():
        code = rule.replace("≤", "<=").replace("≠", "!=").replace(" = ", " == ")
        for level in {*table["colour"], *table["shape"]}:
            code = code.replace(f"= {level}", f"= {level!r}")
        assert_array_equal(table.eval(code), result.labels == label)


def test_rules_name_levels_and_dates():
    grade = pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True)
    by_grade = ms.divisive(pd.DataFrame({"grade": grade}), 3, split="feature")
    assert by_grade.rules.tolist()[1] == "low < grade ≤ mid"
    days = pd.to_datetime(["2020-01-02", "2020-01-03", "2020-01-05", "2020-01-06"])
    by_day = ms.divisive(pd.DataFrame({"day": days}), 2, split="feature")
    assert by_day.rules[1] in ("day ≤ 2020-01-03", "day ≤ 2020-01-04")


@pytest.mark.parametrize("split", SPLITS)
def test_predict_reproduces_labels(split, tmp_path):
    table, weights = make_mixed_table(200, 0.25)
    table.loc[3] = np.nan
    weights[4] = 0
    ms.divisive(table, 9, split=split, weights=weights).save(tmp_path / "tree.json")
    result = ms.load(tmp_path / "tree.json")
    assert np.flatnonzero(result.labels.isna()).tolist() == [3]
    assert result.reconstruct().loc[3].isna().all()
    pd.testing.assert_series_equal(result.predict(table.iloc[:, ::-1]), result.labels)
    assert result.predict(table.iloc[[8]], 4).item() == result.cut(4)[8]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("n", [60, 9000])
def test_labels_are_permutation_invariant(split, n):
    table, _ = make_mixed_table(n, 0.05)
    permuted = ms.divisive(table.sample(frac=1, random_state=1).iloc[:, ::-1], 8, split=split)
    assert_array_equal(permuted.labels.sort_index(), ms.divisive(table, 8, split=split).labels)


def test_integer_weights_equal_repeated_rows():
    table, _ = make_mixed_table(90, 0.1)
    counts = np.arange(90) % 3 + 1
    repeated = ms.divisive(table.loc[table.index.repeat(counts)], 5).labels
    assert_array_equal(ms.divisive(table, 5, weights=counts).labels.repeat(counts), repeated)


def test_sampling_retains_small_distant_cluster():
    data = np.random.default_rng(0).normal(size=(50_000, 3))
    data[:6] += 200
    assert ms.divisive(data, 2, scale="none").labels.value_counts()[2] == 6


def test_k_is_limited_by_distinct_rows():
    table = make_mixed_table(40_000, 0)[0][["colour", "shape"]]
    assert ms.divisive(table, 8).decomposition.share == pytest.approx(1)
    with pytest.raises(ms.DataError, match="only 8 distinct rows"):
        ms.divisive(table, 9)


@pytest.mark.parametrize("split", ["2-means", "feature"])
def test_high_cardinality_feature(split):
    data, truth = make_blobs(10_000, 3, 3, spread=20)
    table = pd.DataFrame(data).assign(postcode=[f"p{i % 5000}" for i in range(len(data))])
    assert adjusted_rand_score(ms.divisive(table, 3, split=split).labels, truth) == 1


@pytest.mark.parametrize(("n", "width", "k"), [(300, 4, 2), (600, 10, 7), (40, 200, 3)])
def test_default_k_recovers_clusters(n, width, k):
    data, truth = make_blobs(n, width, k)
    assert adjusted_rand_score(ms.divisive(data).labels, truth) == 1


@pytest.mark.parametrize("shape", [(30, 2), (400, 1), (300, 8), (25, 60)])
def test_default_k_is_1_for_noise(shape):
    rng = np.random.default_rng(0)
    correlated = rng.normal(size=shape) + 2 * rng.normal(size=(shape[0], 1))
    assert [ms.divisive(x).k for x in (rng.normal(size=shape), correlated)] == [1, 1]


def test_default_k_splits_overlapping_clusters():
    cancer = load_breast_cancer()
    assert adjusted_rand_score(ms.divisive(cancer.data).labels, cancer.target) > 0.7


def test_small_table_skips_structure_test():
    result = ms.divisive(ms.datasets.load("masterpieces"))
    assert 2 <= result.k <= 4  # the eight novels have three authors
    assert "could be noise" in result.notes[-1]


def test_centroids_are_means_in_column_order(penguins):
    result = ms.divisive(penguins, 4, supplementary=["species", "body_mass_g"])
    means = penguins.groupby(result.labels).mean(numeric_only=True)
    assert list(result.centroids) == list(penguins)
    assert_allclose(result.centroids[means.columns], means)


@pytest.mark.parametrize("scale", ["balanced", "range", "poisson"])
def test_default_k_is_1_for_independent_categories(scale):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({f"q{levels}": rng.choice(list("abc"[:levels]), 500) for levels in (2, 3)})
    assert ms.divisive(noise.assign(x=rng.normal(size=500)), scale=scale).k == 1


def test_stopping_by_share(iris):
    shares = ms.divisive(iris, 12).tables["splits"]
    assert ms.divisive(iris, target_share=0.9).k == 2 + (shares["cumulative"] < 0.9).sum()
    assert ms.divisive(iris, min_share=0.05).k == 1 + np.argmax(shares["share"] < 0.05)


def test_identical_rows_are_one_cluster():
    result = ms.divisive(np.ones((6, 2)))
    assert result.labels.tolist() == [1] * 6
    assert "one cluster" in result.to_html()


@pytest.mark.parametrize("k", [0, 4, 1.5])
def test_invalid_cut_raises(iris, k):
    with pytest.raises(ms.DataError, match="from 1 to 3"):
        ms.divisive(iris, 3).cut(k)
