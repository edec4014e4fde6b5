"""kmeans, anomalous_clusters and ikmeans, against scikit-learn and dense references."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import mirkinstat as ms
from tests.support.mixed import make_mixed_table, standardise_poisson


def is_same_partition(a, b):
    return (pd.factorize(np.asarray(a))[0] == pd.factorize(np.asarray(b))[0]).all()


def compute_distances(y, centres, power=2):
    return np.nansum(np.abs(y[:, None] - np.asarray(centres)) ** power, axis=2)


def compute_mean(y, weights):
    mass = weights @ ~np.isnan(y)
    return np.divide(weights @ np.nan_to_num(y), mass, out=np.zeros(len(mass)), where=mass > 0)


def run_reference_kmeans(y, centres, compute_centre, power=2):
    while True:
        labels = compute_distances(y, centres, power).argmin(axis=1)
        new_centres = np.array([compute_centre(labels == k) for k in range(len(centres))])
        if np.array_equal(new_centres, centres):
            return labels
        centres = new_centres


def extract_reference_patterns(y, compute_centre, power=2):
    remaining, origin = (
        np.ones(len(y), bool),
        compute_distances(y, [0 * np.nan_to_num(y[0])], power)[:, 0],
    )
    while remaining.any():
        centre, members = np.nan_to_num(y[np.where(remaining, origin, -1).argmax()]), None
        while not np.array_equal(
            members, members := remaining & (compute_distances(y, [centre], power)[:, 0] < origin)
        ):
            centre = compute_centre(members)
        yield members, centre
        remaining = remaining & ~members


@pytest.mark.parametrize(("n", "v", "k"), [(300, 1, 3), (2_000, 7, 12), (70_000, 20, 9)])
def test_labels_match_sklearn_from_same_start(n, v, k):
    rng = np.random.default_rng(n)
    data = rng.normal(size=(k, v))[rng.integers(k, size=n)] + rng.normal(size=(n, v))
    weights = rng.uniform(0.2, 3, n)
    reference = KMeans(k, init=data[:k], n_init=1, tol=0, max_iter=5000).fit(
        data, sample_weight=weights
    )
    result = ms.kmeans(data, k, data[:k], scale="none", weights=weights)
    assert is_same_partition(result.labels, reference.labels_)
    assert result.decomposition.residual == pytest.approx(reference.inertia_)


def test_empty_cluster_relocation_matches_sklearn():
    data = np.random.default_rng(0).normal(size=(200, 2))
    start = np.vstack([data[:3], [[50.0, 50.0]]])
    reference = KMeans(4, init=start, n_init=1, tol=0).fit(data)
    assert is_same_partition(ms.kmeans(data, 4, start, scale="none").labels, reference.labels_)


@given(st.integers(0, 999), st.sampled_from([0, 0.2]))
def test_codes_and_missing_values_match_dense_dummies(seed, missing_rate):
    table, weights = make_mixed_table(120, missing_rate, seed)
    y = standardise_poisson(table, weights).to_numpy()
    start = np.flatnonzero(table.notna().all(axis=1))[:3]
    expected = run_reference_kmeans(y, y[start], lambda members: compute_mean(y, weights * members))
    result = ms.kmeans(table, 3, table.iloc[start], scale="poisson", weights=weights)
    assert is_same_partition(result.labels, expected)


@pytest.mark.parametrize("missing_rate", [0, 0.15])
def test_anomalous_clusters_and_ikmeans_match_reference(missing_rate):
    table, weights = make_mixed_table(150, missing_rate)
    weights = np.ceil(weights)
    y = standardise_poisson(table, weights).to_numpy()

    def compute_centre(members):
        return compute_mean(y, weights * members)

    members, centres = zip(*extract_reference_patterns(y, compute_centre), strict=True)
    result = ms.anomalous_clusters(table, scale="poisson", weights=weights)
    assert result.labels.tolist() == (np.argmax(members, axis=0) + 1).tolist()
    assert result.predict(table).tolist() == result.labels.tolist()

    large = [c for m, c in zip(members, centres, strict=True) if weights[m].sum() >= 6]
    assert 1 < len(large) < len(centres)
    actual = ms.ikmeans(table, 6, scale="poisson", weights=weights)
    assert is_same_partition(
        actual.labels, run_reference_kmeans(y, np.array(large), compute_centre)
    )


@pytest.mark.parametrize("seed", range(3))
def test_l1_ikmeans_matches_reference(seed):
    data = np.random.default_rng(seed).standard_t(3, size=(120, 3))
    y = data - np.median(data, axis=0)

    def compute_centre(members):
        return np.median(y[members], axis=0)

    large = [
        centre
        for members, centre in extract_reference_patterns(y, compute_centre, 1)
        if members.sum() > 1
    ]
    result = ms.ikmeans(data, norm="l1", scale="none")
    assert is_same_partition(
        result.labels, run_reference_kmeans(y, np.array(large), compute_centre, 1)
    )
    assert result.decomposition.total == pytest.approx(np.abs(y).sum())


def test_early_stop_assigns_remainder_to_last_cluster(iris):
    complete = ms.anomalous_clusters(iris, supplementary="Species")
    truncated = ms.anomalous_clusters(iris, 3, supplementary="Species")
    assert complete.k > 3
    assert truncated.labels.tolist() == complete.labels.clip(upper=3).tolist()


def test_rows_at_origin_form_last_cluster():
    assert ms.anomalous_clusters([[-1.0], [0.0], [0.0], [1.0]]).labels.tolist() == [1, 3, 3, 2]


@pytest.mark.parametrize("init", [None, "k-means++", "random"])
def test_every_init_converges_for_any_row_order(init, iris):
    data = iris.drop(columns="Species")
    result = ms.kmeans(data, 12, init, scale="none", seed=3)
    means = data.groupby(result.labels).mean().to_numpy()
    assert result.k == 12
    assert (
        result.labels.tolist() == (compute_distances(data.to_numpy(), means).argmin(1) + 1).tolist()
    )
    shuffled = ms.kmeans(data.sample(frac=1, random_state=0), 12, init, scale="none", seed=3)
    assert shuffled.labels.sort_index().equals(result.labels)


def test_ikmeans_is_invariant_to_sampling_weight_scale(penguins):
    weights = 1 + np.arange(len(penguins)) % 3
    small, large = (ms.ikmeans(penguins, 12, weights=f * weights).labels for f in (0.37, 1000))
    assert small.equals(large)


@pytest.mark.parametrize(
    ("k", "init", "message"),
    [
        (0, None, "at least 1"),
        (1001, None, "between 1 and 1,000"),
        (2.5, None, "whole number"),
        (2, "kmeans++", "Did you mean 'k-means\\+\\+'"),
        (3, np.zeros((2, 4)), "2 centres"),
        (2, np.zeros((2, 3)), "3 columns"),
    ],
)
def test_invalid_k_or_init_raises(k, init, message, iris):
    with pytest.raises(ms.DataError, match=message):
        ms.kmeans(iris.iloc[:, :4], k, init)
