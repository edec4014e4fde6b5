import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.metrics import calinski_harabasz_score, rand_score, silhouette_score

import mirkinstat as ms
from mirkinstat.core import threads
from mirkinstat.data.features.table import prepare_table
from mirkinstat.methods.partition.k_rules import consensus
from mirkinstat.methods.partition.k_rules.gap import draw_uniform_rows
from mirkinstat.methods.partition.k_rules.kmeans_runs import SelectionSample
from mirkinstat.methods.partition.k_rules.options import K_RULE_NAMES, KSelectionOptions
from mirkinstat.methods.partition.k_rules.registry import KSelector
from mirkinstat.methods.partition.k_rules.silhouette import compute_mean_silhouettes
from mirkinstat.results.serialization import dumps, loads
from mirkinstat.study import generate

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"
FAST_OPTIONS = {"max_k": 6, "starts": 5, "references": 3}


@pytest.fixture
def iris_numeric(iris):
    return iris.select_dtypes("number")


def make_blobs(k=4, rows=400, features=5):
    rng = np.random.default_rng(0)
    return 12 * np.eye(features)[np.arange(rows) % k] + rng.normal(size=(rows, features))


def compute_silhouette(data, labels, **options):
    table = prepare_table(data, {"scale": "none", **options})
    rows = table.gather_rows("test")
    partitions = np.array([labels], np.uint8)
    return compute_mean_silhouettes(rows, rows.weights, table.coding.dummies, partitions)[0]


def test_silhouette_and_gap_match_r(iris_numeric):
    expected = pd.read_csv(REFERENCE_DIRECTORY / "choose_k_iris.csv", index_col="k")
    options = {"max_k": 6, "starts": 200, "references": 200, "scale": "none"}
    actual = ms.choose_k(iris_numeric, rules=["silhouette", "gap"], **options).indices
    exact = ["within_scatter", "silhouette"]
    np.testing.assert_allclose(actual[exact], expected[exact], rtol=1e-10)
    # Both sides draw their own reference tables, whose mean has an error near 0.004.
    np.testing.assert_allclose(actual["gap"], expected["gap"], atol=0.02)
    np.testing.assert_allclose(actual["gap_error"], expected["gap_error"], rtol=0.2)


def test_silhouette_with_missing_values_matches_r(iris, iris_numeric):
    row, column = np.indices(iris_numeric.shape) + 1
    incomplete = iris_numeric.mask((7 * row + 3 * column) % 5 == 0)
    expected = pd.read_csv(REFERENCE_DIRECTORY / "choose_k_gaps.csv")["silhouette"].item()
    labels = pd.factorize(iris.select_dtypes(exclude="number").iloc[:, 0])[0]
    assert compute_silhouette(incomplete, labels) == pytest.approx(expected, rel=1e-12)


def test_silhouette_skips_pairs_without_shared_features():
    data = np.array([[0, np.nan], [1, np.nan], [np.nan, 0], [4, 3], [6, 3]])
    root = np.sqrt(2)
    widths = [1 - 1 / 5, 1 - 1 / 4, 0, 1 - 2 / (10 / 3 * root), 1 - 2 / (14 / 3 * root)]
    assert compute_silhouette(data, [0, 0, 0, 1, 1]) == pytest.approx(np.mean(widths))


def test_singleton_silhouette_matches_sklearn(iris_numeric):
    labels = np.r_[2, np.arange(149) % 2]
    assert compute_silhouette(iris_numeric, labels) == pytest.approx(
        silhouette_score(iris_numeric, labels)
    )


def test_mixed_indices_match_sklearn_on_dummies(penguins):
    data = penguins.dropna()
    numbers, levels = data.select_dtypes("number"), data.select_dtypes(exclude="number")
    dummies = [pd.get_dummies(c) / np.sqrt(c.nunique()) for _, c in levels.items()]
    coded = np.hstack([numbers / (numbers.max() - numbers.min()), *dummies])
    result = ms.choose_k(data, rules=["silhouette", "calinski_harabasz"], max_k=8, scale="range")
    for k, actual in result.indices.iterrows():
        labels = result.assign(data, k).to_numpy(int)
        assert actual["silhouette"] == pytest.approx(silhouette_score(coded, labels))
        assert actual["calinski_harabasz"] == pytest.approx(calinski_harabasz_score(coded, labels))


def test_hartigan_and_jump_match_r(iris_numeric):
    """The expected values for K = 1..6 come from R's own K-Means fits.

    set.seed(1); x <- as.matrix(iris[1:4])
    w <- c(sum(scale(x, scale = FALSE)^2),
           sapply(2:7, function(k) kmeans(x, k, 100, 3000)$tot.withinss))
    diff(c(0, (w / length(x))^(-ncol(x) / 2)))[1:6]  # jump
    (w[-7] / w[-1] - 1) * (150 - (1:6) - 1)          # Hartigan
    """
    jump = [0.77541771694, 14.735205971, 42.389998054, 52.019748245, 56.95892662, 69.322483629]
    hartigan = [513.92454598, 137.0169882, 55.164032546, 33.66115684, 27.317940583, 19.769863947]
    options = {"min_k": 1, "max_k": 6, "starts": 200, "scale": "none"}
    result = ms.choose_k(iris_numeric, rules=["hartigan", "jump"], **options)
    # The jump index is defined up to a positive factor, so all ratios to R's must be equal.
    ratios = result.indices["jump"].to_numpy() / jump
    assert ratios[0] > 0
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-8)
    np.testing.assert_allclose(result.indices["hartigan"], hartigan, rtol=1e-8)
    assert result.choices["jump"] == 6


def test_hartigan_selects_first_k_below_threshold(iris_numeric):
    result = ms.choose_k(iris_numeric, rules="hartigan", min_k=1, max_k=12, scale="none")
    index, k = result.indices["hartigan"], result.choices["hartigan"]
    assert index[k] < 10 <= index.loc[: k - 1].min()


def test_hartigan_falls_back_to_minimum(iris_numeric):
    result = ms.choose_k(iris_numeric, rules="hartigan", max_k=5, scale="none")
    assert result.choices["hartigan"] == result.indices["hartigan"].idxmin()
    assert any("never falls below 10" in note for note in result.notes)


def test_consensus_statistics_match_dense_matrix():
    rng = np.random.default_rng(1)
    labels = np.where(rng.random((12, 300)) < 0.1, 3, np.arange(300) % 3).astype(np.uint8)
    repeats = rng.integers(1, 4, 300)
    runs, shares = np.repeat(labels, repeats, axis=1), repeats / repeats.sum()
    n = runs.shape[1]
    matrix = np.mean([run[:, None] == run for run in runs], axis=0)
    values = np.unique(matrix)
    monti = np.diff(values) @ [np.mean(matrix <= value) for value in values[1:]]
    distances = [(1 - rand_score(a, b)) * (n - 1) / n for a in runs for b in runs]
    assert consensus.compute_exact_area(labels, shares) == pytest.approx(1 - matrix.mean())
    assert consensus.compute_monti_area(labels, shares) == pytest.approx(monti)
    assert consensus.compute_mean_distance(labels, shares) == pytest.approx(np.mean(distances))


def test_consensus_indices_are_relative_changes(iris_numeric):
    selector = KSelector(
        prepare_table(iris_numeric.drop_duplicates(), {}), KSelectionOptions(max_k=6)
    )
    matrices = {
        k: np.mean([run[:, None] == run for run in runs], axis=0)
        for k, runs in selector.get_runs().ensembles.items()
    }
    area = {k: 1 - c.mean() for k, c in matrices.items()}
    distance = {k: 2 * (c.mean() * (1 - c.mean()) - c.var()) for k, c in matrices.items()}
    area_increases = [area[2], *(area[k] / area[k - 1] - 1 for k in range(3, 7))]
    distance_decreases = [distance[k - 1] / distance[k] - 1 for k in range(3, 7)]
    np.testing.assert_allclose(
        selector.apply_rule("consensus_area").indices.squeeze(), area_increases
    )
    np.testing.assert_allclose(
        selector.apply_rule("consensus_mean").indices.squeeze()[1:], distance_decreases
    )


def test_rules_recover_separated_clusters():
    rules = ["default", "calinski_harabasz", "jump", "silhouette", "gap", "ikmeans"]
    assert set(ms.choose_k(make_blobs(), rules=rules, max_k=8, scale="none").choices) == {4}


def test_gap_selects_k_1_on_uniform_data():
    data = np.random.default_rng(0).random((300, 4))
    assert ms.choose_k(data, rules="gap", min_k=1, max_k=5).choices["gap"] == 1
    assert any("K = 1" in note for note in ms.choose_k(data, rules="gap", max_k=5).notes)


def test_null_samples_preserve_marginals(penguins):
    points = SelectionSample.draw_from(prepare_table(penguins, {}), KSelectionOptions())
    rows, null_rows = points.rows, draw_uniform_rows(points, 50_000, np.random.default_rng(0))
    for bound in (np.nanmin, np.nanmax):
        np.testing.assert_allclose(bound(null_rows.values, 0), bound(rows.values, 0), atol=1e-3)
    np.testing.assert_allclose(
        np.isnan(null_rows.values).mean(0), np.isnan(rows.values).mean(0), 0.2
    )
    shares = [np.bincount(r.codes.ravel() + 1) / len(r.codes) for r in (null_rows, rows)]
    np.testing.assert_allclose(*shares, atol=0.01)
    assert abs(np.corrcoef(null_rows.codes.T)[0, 1]) < 0.02


@pytest.mark.parametrize(("rule", "norm"), [("ikmeans", "l2"), ("ikmeans_l1", "l1")])
def test_ikmeans_rules_match_ikmeans(penguins, rule, norm):
    for data in (penguins, generate(7, "k", "small", rows=300).data):
        assert (
            ms.choose_k(data, rules=rule, **FAST_OPTIONS).choices[rule]
            == ms.ikmeans(data, norm=norm).k
        )


def test_adjusted_ikmeans_caps_pattern_count():
    data = generate(7, "spherical", "small", rows=300).data
    choices = ms.choose_k(
        data, rules=["hartigan", "ikmeans", "ikmeans_adjusted"], **FAST_OPTIONS
    ).choices
    counts = (ms.ikmeans(data, min_size=size).k for size in range(2, 100))
    expected = next(k for k in counts if k <= 1.15 * choices["hartigan"])
    assert choices["ikmeans_adjusted"] == expected < choices["ikmeans"]


def test_cluster_with_named_rule_matches_choose_k(penguins):
    data = penguins[::3]
    choices = ms.choose_k(data).choices
    assert {rule: ms.cluster(data, k=rule).k for rule in K_RULE_NAMES} == choices.to_dict()
    assert choices["default"] == ms.cluster(data).k


def test_decomposition_sums_to_total(penguins):
    weights = np.linspace(0.5, 3, len(penguins))
    result = ms.choose_k(penguins, rules="jump", min_k=3, max_k=9, weights=weights)
    decomposition, within = result.decomposition, result.indices["within_scatter"]
    assert decomposition.total == pytest.approx(
        ms.kmeans(penguins, 2, weights=weights).decomposition.total
    )
    np.testing.assert_allclose(
        decomposition.contributions, -np.diff(within, prepend=decomposition.total)
    )
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)
    assert (decomposition.contributions > 0).all()


def assert_results_equal(a, b):
    assert_frame_equal(a.indices, b.indices, rtol=1e-7)
    assert_series_equal(a.choices, b.choices)


def test_result_is_invariant_to_row_order_and_threads(penguins, monkeypatch):
    options = {"sample_size": 150, **FAST_OPTIONS}
    expected = ms.choose_k(penguins, **options)
    monkeypatch.setattr(threads, "get_thread_count", lambda: 1)
    assert_results_equal(ms.choose_k(penguins.sample(frac=1, random_state=0), **options), expected)


def test_frequency_weights_match_repeated_rows(penguins):
    repeats = np.arange(len(penguins)) % 3 + 1
    weighted = ms.choose_k(penguins, weights=repeats, weight_type="frequency", **FAST_OPTIONS)
    assert_results_equal(
        weighted, ms.choose_k(penguins.loc[penguins.index.repeat(repeats)], **FAST_OPTIONS)
    )


def test_result_is_invariant_to_sampling_weight_scale(penguins):
    weights = np.arange(len(penguins)) % 3 + 1
    rules = [rule for rule in K_RULE_NAMES if rule != "default"]
    a, b = (
        ms.choose_k(penguins, rules=rules, weights=weights * c, **FAST_OPTIONS)
        for c in (1000.5, 0.37)
    )
    assert_frame_equal(*(r.indices.drop(columns="within_scatter") for r in (a, b)), rtol=1e-7)
    assert_series_equal(a.choices, b.choices)


def test_large_table_is_sampled_with_note():
    data = make_blobs(rows=40_000)
    result = ms.choose_k(data, rules=["silhouette", "ikmeans"], sample_size=500, scale="none")
    assert set(result.choices) == {4}
    assert any("sample of" in note and "40,000" in note for note in result.notes)
    assert result.decomposition.total == pytest.approx(data.var(0).sum() * 40_000, rel=0.15)


def test_sample_size_grows_with_max_k():
    options = {"min_k": 110, "max_k": 111, "starts": 2, "sample_size": 100}
    result = ms.choose_k(make_blobs(k=2, rows=3000, features=2), rules="jump", **options)
    assert result.indices.index.tolist() == [110, 111]


@pytest.mark.parametrize("rules", [5, [["gap"]]])
def test_non_string_rules_raise(iris_numeric, rules):
    with pytest.raises(ms.DataError, match="silhouette"):
        ms.choose_k(iris_numeric, rules=rules)


def test_sample_includes_small_distant_cluster():
    data = np.vstack([make_blobs(k=2, rows=40_000), 3000 + make_blobs(k=1, rows=5)])
    result = ms.choose_k(data, rules="silhouette", max_k=3, sample_size=500, scale="none")
    assert result.assign(data, 3).value_counts().tolist() == [20_000, 20_000, 5]


def test_memory_is_subquadratic():
    data, rules = make_blobs(rows=6000), ["silhouette", "consensus_monti", "consensus_mean"]
    ms.choose_k(data[:50], rules=rules)
    tracemalloc.start()
    ms.choose_k(data, rules=rules, sample_size=6000, **FAST_OPTIONS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 2


def test_distinct_row_count_bounds_k():
    data = pd.DataFrame({"x": [0.0, 1, 5] * 40, "y": list("aab") * 40})
    result = ms.choose_k(data)
    assert result.indices.index.tolist() == [2, 3]
    assert set(result.choices[["hartigan", "calinski_harabasz", "jump", "silhouette", "gap"]]) == {
        3
    }
    assert any("K stops at 3" in note for note in result.notes)
    with pytest.raises(ms.DataError, match="min_k is 4"):
        ms.choose_k(data, min_k=4)


def test_identical_rows_select_k_1():
    assert set(ms.choose_k(np.ones((9, 2))).choices) == {1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": ["siluette"]}, "Did you mean 'silhouette'"),
        ({"rules": []}, "rules is empty"),
        ({"min_k": 0}, "min_k must be at least 1"),
        ({"min_k": 5, "max_k": 4}, "below min_k"),
        ({"max_k": 10_000}, "at most 250"),
        ({"starts": 0}, "starts must be"),
    ],
)
def test_invalid_options_raise(iris_numeric, options, message):
    with pytest.raises(ms.DataError, match=message):
        ms.choose_k(iris_numeric, **options)


def test_assign_works_after_serialization(penguins):
    result = ms.choose_k(penguins, **FAST_OPTIONS)
    restored = loads(dumps(result))
    assert_results_equal(restored, result)
    assert_series_equal(restored.assign(penguins, 3), result.assign(penguins, 3))
    assert restored.assign(penguins, 3).value_counts().index.tolist() == [1, 2, 3]
    with pytest.raises(ms.DataError, match="2 to 6"):
        restored.assign(penguins, 7)


def test_default_rule_selects_k_1_on_noise():
    noise = np.random.default_rng(0).normal(size=(200, 4))
    result = ms.choose_k(noise, rules="default", **FAST_OPTIONS)
    assert result.choices["default"] == ms.cluster(noise).k == 1
    assert any("takes one cluster" in note for note in result.notes)
