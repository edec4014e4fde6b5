from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from benchmarks.similarity import (
    NOISE_GENERATORS,
    compute_mean_jaccard,
    fit_from_true_clusters,
    generate_planted_matrix,
    mirror_upper_triangle,
)

METHODS = [
    ms.additive_clusters,
    partial(ms.additive_clusters, refit=False),
    ms.spectral_clusters,
    ms.similarity_hierarchy,
]


def generate_noise(size, seed=0):
    return mirror_upper_triangle(np.random.default_rng(seed).normal(size=(size, size)))


def convert_to_sets(members):
    return {frozenset(np.flatnonzero(mask)) for mask in np.asarray(members)}


def mask_diagonal(matrix):
    return np.where(np.eye(len(matrix)), np.nan, matrix)


def list_subsets(size):
    return [np.array(bits) for bits in product([False, True], repeat=size) if any(bits)]


def fit_least_squares(matrix, sets):
    """Return the intensities (k + 1,), with the constant last, and L² over the observed cells."""
    is_observed = ~np.isnan(matrix)
    design = np.array([np.outer(z, z)[is_observed] for z in [*sets, np.ones(len(matrix))]], float).T
    solution = np.linalg.lstsq(design, matrix[is_observed])[0]
    return solution, ((matrix[is_observed] - design @ solution) ** 2).sum()


def assert_scatter_identity(result):
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-9
    )


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("disjoint", [True, False])
@pytest.mark.parametrize("diagonal", ["ignored", "fitted"])
@pytest.mark.parametrize("shift", ["mean", "modularity", 0.6])
def test_scatter_identity_with_missing_values(refit, disjoint, diagonal, shift):
    matrix = np.abs(generate_noise(12))
    matrix[[0, 5, 3], [5, 0, 3]] = np.nan
    options = {"refit": refit, "disjoint": disjoint, "diagonal": diagonal, "shift": shift}
    result = ms.additive_clusters(matrix, 3, **options)
    assert_scatter_identity(result)
    assert result.k == 3
    assert (result.intensities > 0).all()
    assert not disjoint or result.members.sum(axis=1).max() == 1


@pytest.mark.parametrize("diagonal", ["ignored", "fitted"])
@pytest.mark.parametrize("seed", range(4))
def test_first_sequential_cluster_matches_exhaustive_search(diagonal, seed):
    matrix = generate_noise(7, seed)
    cells = matrix if diagonal == "fitted" else mask_diagonal(matrix)
    cells = cells - np.nanmean(mask_diagonal(matrix))
    blocks = [cells[np.ix_(z, z)] for z in list_subsets(7)]
    best = max(np.nansum(b) ** 2 / np.isfinite(b).sum() for b in blocks if np.nansum(b) > 0)
    result = ms.additive_clusters(matrix, 1, refit=False, diagonal=diagonal)
    assert result.decomposition.explained == pytest.approx(best)
    assert result.decomposition.total == pytest.approx(np.nansum(cells**2))


@pytest.mark.parametrize("seed", range(3))
def test_two_cluster_fit_matches_exhaustive_search(seed):
    cells = mask_diagonal(generate_noise(6, seed))
    candidates = [z for z in list_subsets(6) if 1 < z.sum() < 6]
    fits = (fit_least_squares(cells, pair) for pair in combinations(candidates, 2))
    best = min(residual_scatter for solution, residual_scatter in fits if solution[:2].min() > 0)
    assert ms.additive_clusters(cells, 2).decomposition.residual == pytest.approx(best)


def test_intensities_and_vaf_match_least_squares():
    cells = mask_diagonal(generate_noise(15))
    cells[[1, 2], [2, 1]] = np.nan
    result = ms.additive_clusters(cells, 4)
    solution, residual_scatter = fit_least_squares(cells, result.members.T.to_numpy())
    np.testing.assert_allclose([*result.intensities, result.constant], solution)
    assert result.vaf == pytest.approx(
        1 - residual_scatter / np.nansum((cells - np.nanmean(cells)) ** 2)
    )


def test_sequential_clusters_satisfy_half_intensity_bound():
    residual = mask_diagonal(generate_noise(30))
    result = ms.additive_clusters(residual, 6, refit=False, shift=0)
    for label, intensity in result.intensities.items():
        z = result.members[label].to_numpy()
        attraction = np.nanmean(residual[:, z], axis=1)
        assert attraction[z].min() >= intensity / 2 >= attraction[~z].max()
        residual = residual - intensity * np.outer(z, z)


@pytest.mark.parametrize(
    ("size", "k", "members", "sd"),
    [(10, 2, 4, 0.1), (10, 3, 4, 0), (30, 5, 10, 0.3), (300, 6, 50, 1)],
)
def test_planted_clusters_are_recovered_without_k(size, k, members, sd):
    matrix, sets = generate_planted_matrix(np.random.default_rng(1), size, k, members, sd)
    assert convert_to_sets(ms.additive_clusters(matrix).members.T) == convert_to_sets(sets)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "binary, 10% ones"])
@pytest.mark.parametrize("size", [10, 25])
def test_false_positive_rate_on_noise(kind, size):
    rng = np.random.default_rng(size)
    counts = [
        ms.additive_clusters(mirror_upper_triangle(NOISE_GENERATORS[kind](rng, size))).k
        for _ in range(30)
    ]
    assert np.count_nonzero(counts) <= 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rounding", [np.sign, np.asarray])
def test_result_is_invariant_to_entity_order(method, rounding):
    matrix = pd.DataFrame(rounding(generate_noise(20)))
    original = matrix.copy()
    shuffled = matrix.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    first, second = (method(m, 4)._get_assignments().sort_index() for m in (matrix, shuffled))
    pd.testing.assert_frame_equal(first, second)
    pd.testing.assert_frame_equal(matrix, original)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "matrix", [generate_noise(30), np.full((5, 5), 0.1), np.zeros((4, 4)), np.eye(2)]
)
def test_empty_result_saves_and_renders(method, matrix, tmp_path):
    result = method(matrix)
    assert result.k == (method is ms.similarity_hierarchy)
    assert_scatter_identity(result)
    result.save(tmp_path / "result.json")
    assert ms.load(tmp_path / "result.json").summary() == result.summary()
    assert "<svg" in result.to_html()


def test_stopping_by_share():
    matrix, _ = generate_planted_matrix(np.random.default_rng(0), 40, 5, 10, 0.2)
    result = ms.additive_clusters(matrix, target_share=0.6)
    assert ms.additive_clusters(matrix, result.k - 1).vaf < 0.6 <= result.vaf
    assert ms.additive_clusters(matrix, min_share=0.02).k == 5


@pytest.mark.parametrize("size", [12, 200])
def test_first_spectral_cluster_matches_leading_eigenpair(size):
    matrix = np.abs(generate_noise(size))
    eigenvalues, vectors = np.linalg.eigh(matrix)
    result = ms.spectral_clusters(matrix, 3, shift=0)
    assert result.intensities[1] == pytest.approx(eigenvalues[-1])
    np.testing.assert_allclose(result.degrees[1], np.abs(vectors[:, -1]), atol=1e-4)
    np.testing.assert_allclose(result.decomposition.contributions, result.intensities**2)
    assert_scatter_identity(result)
    assert_scatter_identity(ms.spectral_clusters(mask_diagonal(matrix), 3))


@pytest.mark.parametrize(
    "method", [ms.spectral_clusters, partial(ms.spectral_clusters, lapin=True)]
)
@pytest.mark.parametrize("between", [0, 0.1])
def test_spectral_clusters_find_equal_groups(method, between):
    sets = np.arange(30) % 3 == np.arange(3)[:, None]
    matrix = (1.0 * sets.T @ sets + between) * mirror_upper_triangle(
        np.random.default_rng(0).uniform(1, 2, (30, 30))
    )
    assert convert_to_sets(method(matrix).members.T) == convert_to_sets(sets)


def test_lapin_matches_laplacian_pseudo_inverse():
    from scipy.sparse.csgraph import laplacian

    graph = np.abs(generate_noise(9)) * (1 - np.eye(9))
    inverse = np.linalg.pinv(laplacian(graph, normed=True), 1e-8, hermitian=True)
    result = ms.spectral_clusters(graph, 2, lapin=True, distances=False)
    np.testing.assert_allclose(result.intensities, ms.spectral_clusters(inverse, 2).intensities)
    graph[4] = graph[:, 4] = 0
    with pytest.raises(ms.DataError, match="'4' is similar to nothing"):
        ms.spectral_clusters(graph, lapin=True)


def test_gram_matrix_split_matches_ward_distance(iris):
    points = iris.select_dtypes("number").to_numpy()
    points = points - points.mean(axis=0)
    result = ms.similarity_hierarchy(points @ points.T, 2)
    assert result.intensities[1] / (points**2).sum() == pytest.approx(0.776410, abs=1e-6)


def test_first_split_matches_exhaustive_search():
    matrix = generate_noise(8)
    vectors = (np.where(z, 1 / z.sum(), -1 / (~z).sum()) for z in list_subsets(8) if not z.all())
    best = max(phi @ matrix @ phi / (phi @ phi) for phi in vectors)
    assert ms.similarity_hierarchy(matrix, 2).intensities[1] == pytest.approx(best)


def test_full_tree_has_orthonormal_basis_and_nonzero_residual():
    matrix = generate_noise(12)
    result = ms.similarity_hierarchy(matrix, 12)
    phi = result.basis.to_numpy()
    np.testing.assert_allclose(phi.T @ phi, np.eye(11), atol=1e-12)
    np.testing.assert_allclose(np.diag(phi.T @ matrix @ phi), result.intensities[1:])
    residual_scatter = ((matrix - result.reconstruct().to_numpy()) ** 2).sum()
    assert result.decomposition.residual == pytest.approx(residual_scatter)
    assert residual_scatter > 1
    assert_scatter_identity(result)


def test_hierarchy_recovers_planted_groups():
    groups = np.arange(60) % 4
    matrix = mask_diagonal(2 * (groups == groups[:, None]) + generate_noise(60))
    labels = ms.similarity_hierarchy(matrix).labels
    assert convert_to_sets(pd.get_dummies(labels).T) == convert_to_sets(pd.get_dummies(groups).T)
    matrix[[0, 1], [1, 0]] = np.nan
    with pytest.raises(ms.DataError, match=r"no similarity between '[01]' and '[01]'"):
        ms.similarity_hierarchy(matrix)


def test_within_cluster_noise_adds_no_subclusters():
    sets = np.arange(45) % 3 == np.arange(3)[:, None]
    matrix = (sets.T @ sets) * (4 + generate_noise(45))
    assert convert_to_sets(ms.additive_clusters(matrix).members.T) == convert_to_sets(sets)
    sets = np.vstack([sets, sets[0] & (np.arange(45) < 18)])
    matrix += 5 * np.outer(sets[3], sets[3])
    assert convert_to_sets(ms.additive_clusters(matrix).members.T) == convert_to_sets(sets)


def test_high_noise_recovery_is_near_oracle():
    rng, shortfalls = np.random.default_rng(7), []
    for _ in range(4):
        matrix, sets = generate_planted_matrix(rng, 200, 8, 30, 1.3)
        oracle_score = compute_mean_jaccard(sets, fit_from_true_clusters(matrix, sets))
        shortfalls.append(
            oracle_score - compute_mean_jaccard(sets, ms.additive_clusters(matrix).members)
        )
    assert np.mean(shortfalls) < 0.05


def test_hierarchy_report_lists_all_entities():
    names = [f"entity {i} of many, with a long name" for i in range(30)]
    report = ms.similarity_hierarchy(
        pd.DataFrame(generate_noise(30), names, names), 2
    ).to_markdown()
    assert all(name in report for name in names)
