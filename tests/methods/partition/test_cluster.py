"""`cluster`: the choice of K, the structure test, stability and invariances."""

import re
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import mirkinstat as ms
from tests.support.mixed import make_mixed_table


def make_clusters(centres, sizes, seed=0, deviations=1):
    labels = np.repeat(np.arange(len(centres)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(labels), len(centres[0])))
    return np.asarray(centres, float)[labels] + noise * deviations, labels


def make_grid(side, step):
    return [(step * i, step * j + step / 2 * (i % 2)) for i in range(side) for j in range(side)]


SYNTHETIC_CASES = {
    "two are close": make_clusters([(0, 0), (4.5, 0), (0, 18)], 150),
    "two touch": make_clusters([(0, 0, 0), (3, 3, 0)], 200),
    "two are long": make_clusters([(0, 0), (5, 5)], 300, deviations=np.array([2.0, 0.6])),
    "unequal sizes": make_clusters([(0, 0), (9, 0), (0, 9), (9, 9)], [600, 200, 60, 40]),
    "above the initial max_k": make_clusters(make_grid(7, 7), 40),
    "many features": make_clusters(3 * np.random.default_rng(1).normal(size=(6, 80)), 10),
    "a dozen rows": make_clusters([(0, 0), (20, 0), (0, 20)], 4),
}


@pytest.mark.parametrize("shape", SYNTHETIC_CASES)
def test_synthetic_clusters_are_recovered(shape):
    data, labels = SYNTHETIC_CASES[shape]
    result = ms.cluster(data)
    assert result.k == labels.max() + 1
    assert adjusted_rand_score(labels, result.labels) > 0.88


@pytest.mark.parametrize("columns", [1, 4])
def test_uniform_noise_features_do_not_inflate_k(columns):
    data, labels = make_clusters([(0, 0), (6, 6), (12, 0)], 100)
    noise = np.random.default_rng(1).random((300, columns))
    result = ms.cluster(np.hstack([data, noise]))
    assert (result.k, result.structure) == (3, "clear")
    assert adjusted_rand_score(labels, result.labels) > 0.9
    assert any("left out of the search: 2" in note for note in result.notes)


@pytest.mark.parametrize("distant_size", [20, 40])
def test_distant_group_does_not_split_main_cluster(distant_size):
    data, labels = make_clusters([(0, 0), (60, 0)], [500 - distant_size, distant_size])
    assert ms.cluster(data).labels.tolist() == (labels + 1).tolist()


def test_grid_clusters_are_recovered():
    data, labels = make_clusters([(8 * i, 8 * j) for i in range(2) for j in range(5)], 30)
    assert adjusted_rand_score(labels, ms.cluster(data).labels) > 0.95


def test_iris_selects_k_3_with_runners_up(iris):
    result = ms.cluster(iris, supplementary="Species")
    assert (result.k, result.structure) == (3, "clear")
    assert 2 in result.runners_up


def test_duplicate_points_form_clusters():
    result = ms.cluster(np.repeat([[0, 0], [5, 5], [10, 10]], [30, 20, 10], axis=0))
    assert result.labels.value_counts().to_dict() == {1: 30, 2: 20, 3: 10}


def test_sampling_retains_small_distant_cluster():
    data, labels = make_clusters(
        [(0, 0, 0), (8, 0, 0), (0, 8, 0), (60, 60, 60)], [40_000] * 3 + [25]
    )
    result = ms.cluster(data)
    assert result.k == 4
    assert (result.labels == 4).tolist() == (labels == 3).tolist()


def test_fixed_k_residual_matches_sklearn():
    ratios = []
    for seed, k in enumerate([2, 3, 5, 8, 13, 21] * 2):
        rng = np.random.default_rng(seed)
        data, _ = make_clusters(2 * rng.normal(size=(7, 2 + seed)), 60, seed)
        reference = KMeans(k, n_init=10, random_state=0).fit(data)
        ratios.append(ms.cluster(data, k, scale="none").decomposition.residual / reference.inertia_)
    assert np.mean(ratios) <= 1
    assert max(ratios) < 1.02


def make_noise(kind, rng):
    n, v = rng.choice([40, 300]), rng.choice([2, 5, 12])
    gaussian = rng.normal(size=(n, v))
    correlated = gaussian @ rng.normal(size=(v, v))
    nominal = pd.DataFrame(rng.choice(list("abc"), (n, v), p=[0.5, 0.3, 0.2])).add_prefix("q")
    return {
        "gaussian": gaussian,
        "correlated": correlated,
        "missing values": np.where(rng.random((n, v)) < 0.15, np.nan, correlated),
        "nominal": nominal,
        "mixed": nominal.join(pd.DataFrame(correlated)),
        "ratings": rng.integers(1, 6, (n, v)),
        "skewed": np.exp(gaussian),
        "uniform": rng.random((n, v)),
    }[kind]


def test_noise_selects_k_1():
    rng = np.random.default_rng(0)
    kinds = ["gaussian", "correlated", "missing values", "nominal", "mixed", "ratings"] * 7
    results = [ms.cluster(make_noise(kind, rng)) for kind in kinds]
    single_cluster_results = [result for result in results if result.k == 1]
    assert len(single_cluster_results) >= 0.95 * len(results)
    assert all(r.structure == "none" and "k=" in r.summary() for r in single_cluster_results)


@pytest.mark.parametrize(("rows", "questions", "middle"), [(600, 12, 3), (500, 10, 3.8)])
def test_single_factor_likert_data_selects_k_1(rows, questions, middle):
    rng = np.random.default_rng(0)
    for _ in range(3):
        latent = rng.normal(size=(rows, questions)) + rng.normal(size=(rows, 1))
        assert ms.cluster(np.clip(np.round(latent + middle), 1, 5)).k == 1


def test_two_group_likert_data_is_recovered():
    values, labels = make_clusters([[1.5] * 8, [4.5] * 8], [300, 150])
    result = ms.cluster(np.clip(np.round(values), 1, 5))
    assert adjusted_rand_score(labels, result.labels) > 0.98


@pytest.mark.parametrize("kind", ["skewed", "uniform"])
def test_skewed_or_uniform_noise_is_not_clear(kind):
    rng = np.random.default_rng(0)
    assert "clear" not in {ms.cluster(make_noise(kind, rng)).structure for _ in range(10)}


def test_fixed_k_partitions_noise():
    result = ms.cluster(np.random.default_rng(0).normal(size=(200, 3)), 4)
    assert (result.k, result.structure) == (4, "none")


@pytest.mark.parametrize("k", [3, 5])
def test_stability_matches_clusterboot(k, iris):
    expected = pd.read_csv(Path(__file__).parents[2] / "reference/clusterboot.csv").query(
        f"k == {k}"
    )
    result = ms.cluster(iris.iloc[:, :4], k, scale="none")
    assert result.labels.value_counts().tolist() == pytest.approx(expected["size"].tolist(), abs=2)
    assert result.stability.tolist() == pytest.approx(expected["jaccard"].tolist(), abs=0.1)


TABLES = {
    "mixed": make_mixed_table(300, 0.1)[0],
    "nominal, with ties": ms.datasets.load("penguins").pipe(
        lambda t: t.select_dtypes("number").apply(pd.qcut, q=3).astype(str).join(t["sex"])
    ),
    "sampled": make_mixed_table(40_000, 0.05)[0],
}


@pytest.mark.parametrize("name", TABLES)
def test_result_is_invariant_to_order_seed_and_threads(name, monkeypatch):
    table = TABLES[name]
    expected = ms.cluster(table)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    actual = ms.cluster(table.sample(frac=1, random_state=1).iloc[:, ::-1], seed=7)
    assert expected.k > 1
    assert actual.labels.sort_index().equals(expected.labels)
    assert actual.stability.tolist() == pytest.approx(expected.stability.tolist())
    pd.testing.assert_frame_equal(actual.tables["references"], expected.tables["references"])
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert ms.cluster(table).decomposition.residual == expected.decomposition.residual


def test_integer_weights_match_repeated_rows(penguins):
    weights = np.random.default_rng(0).integers(0, 4, len(penguins))
    weighted = ms.cluster(penguins, weights=weights)
    repeated = ms.cluster(penguins.loc[penguins.index.repeat(weights)])
    assert repeated.labels.equals(weighted.labels[repeated.labels.index])
    pd.testing.assert_frame_equal(repeated.contributions, weighted.contributions)


def test_k_accepts_rule_name(iris):
    data = iris.iloc[:, :4]
    result = ms.cluster(data, "silhouette")
    assert result.k == 2
    assert any("silhouette" in note for note in result.notes)
    with pytest.raises(ms.DataError, match="Did you mean 'silhouette'"):
        ms.cluster(data, "silouette")


def test_penguins_have_three_species(penguins):
    result = ms.cluster(penguins, supplementary="species")
    assert adjusted_rand_score(penguins["species"], result.labels) > 0.9


def test_clusters_under_size_factor_are_recovered():
    data, labels = make_clusters([(0, 0, 0, 0, 0), (4, -4, 0, 0, 0), (0, 0, 4, -4, 0)], 150)
    data += 4 * np.random.default_rng(1).normal(size=(len(labels), 1))
    result = ms.cluster(data)
    assert result.model == "mixture"
    assert adjusted_rand_score(labels, result.labels) > 0.95


def test_log_normal_clusters_are_recovered_with_profiles_in_original_units():
    data, labels = make_clusters([(0, 0, 0), (4, 4, 0), (0, 4, 4)], 120)
    table = pd.DataFrame(np.exp(0.6 * data))
    result = ms.cluster(table)
    assert adjusted_rand_score(labels, result.labels) > 0.9
    np.testing.assert_allclose(result.centroids, table.groupby(result.labels).mean())


@pytest.mark.parametrize("k", [None, 2])
def test_unrelated_age_does_not_split_latent_classes(k):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=300)
    answers = rng.random((300, 8)) < np.where((labels[:, None] + np.arange(8)) % 2, 0.8, 0.2)
    table = pd.DataFrame(np.where(answers, "Yes", "No")).assign(age=rng.integers(18, 80, 300))
    assert adjusted_rand_score(labels, ms.cluster(table, k).labels) > 0.8


def test_outlier_is_named_and_takes_no_cluster():
    data, labels = make_clusters([(10,), (20,), (30,)], 40)
    result = ms.cluster(np.vstack([data, [[150]]]), 3)
    assert adjusted_rand_score(labels, result.labels[:-1]) == 1
    assert any("150" in note and "row 120" in note for note in result.notes)


@pytest.mark.parametrize("model", ["kmeans", "mixture"])
def test_requested_model_is_used(model, iris):
    result = ms.cluster(iris, 3, model=model, supplementary="Species")
    assert (result.k, result.model) == (3, model)
    assert result.predict(iris).equals(result.labels)


@pytest.mark.parametrize("options", [{"scale": "balanced"}, {"k": "silhouette"}])
def test_explicit_scale_or_named_rule_is_untransformed_kmeans(options):
    table = pd.DataFrame(np.exp(make_clusters([(0, 0), (4, 4)], 60)[0]))
    result = ms.cluster(table, **{"k": 2} | options)
    standardised = ((table - table.mean()) / (table.max() - table.min())).to_numpy()
    centres = pd.DataFrame(standardised).groupby(result.labels).mean().to_numpy()
    nearest = np.linalg.norm(standardised[:, None] - centres, axis=2).argmin(axis=1) + 1
    assert (result.model, result.labels.tolist()) == ("kmeans", nearest.tolist())


@pytest.mark.parametrize("min_cluster_size", [40, 0.1])
def test_min_cluster_size_excludes_small_clusters(min_cluster_size):
    data, _ = make_clusters([(0, 0), (9, 0), (0, 9)], [200, 180, 20])
    assert ms.cluster(data).k == 3
    assert ms.cluster(data, min_cluster_size=min_cluster_size).labels.value_counts().min() >= 40


def test_infeasible_min_cluster_size_is_refused(iris):
    with pytest.raises(ms.DataError, match="min_cluster_size=60"):
        ms.cluster(iris, 3, min_cluster_size=60)


def test_structure_p_value_is_calibrated_on_skewed_correlated_noise():
    rng = np.random.default_rng(0)
    tables = (rng.normal(size=(120, 3)) + rng.normal(size=(120, 1)) for _ in range(20))
    results = [ms.cluster(np.exp(table)) for table in tables]
    assert sum(result.structure_p < 0.05 for result in results) <= 3
    assert all((r.structure == "none") == (r.structure_p >= 0.05) for r in results)


def test_one_cluster_summary_offers_best_segmentation():
    data = np.random.default_rng(1).random((200, 3))
    result = ms.cluster(data)
    k = int(re.search(r"pass k=(\d+)", " ".join(result.summary().split()))[1])
    segments = ms.cluster(data, k)
    assert (result.k, segments.k) == (1, k)
    assert "segments of one continuous population" in " ".join(segments.summary().split())


def test_reference_shares_match_theory():
    """Two groups explain 2/π of the normal scores of any continuous variable."""
    references = ms.cluster(make_clusters([(0,), (8,)], 700)[0]).tables["references"]
    assert references["explained_share"].tolist() == pytest.approx([2 / np.pi] * 2, abs=0.01)
