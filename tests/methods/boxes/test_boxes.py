from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import mirkinstat as ms
from benchmarks.boxes import (
    LAYOUTS,
    NOISE_GENERATORS,
    compute_consensus_score,
    generate_independent_counts,
    generate_planted_matrix,
    get_box_sets,
)
from mirkinstat.report.document import Style

OVERLAPPING_LAYOUT = LAYOUTS["100 × 60, three overlapping"]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def compute_max_contribution(values, weights):
    """Return the greatest A²/weight over all boxes, by exhaustive search."""
    rows, columns = (np.array(list(product((0, 1), repeat=n))[1:]) for n in values.shape)
    sums = rows @ (weights * np.nan_to_num(values)) @ columns.T
    sizes = rows @ (weights * ~np.isnan(values)) @ columns.T
    return (sums**2 / np.maximum(sizes, 1e-300)).max()


@pytest.mark.parametrize("missing_share", [0, 0.2])
def test_first_box_matches_exhaustive_search(rng, missing_share):
    for _ in range(30):
        matrix = np.where(rng.random((6, 5)) < missing_share, np.nan, rng.normal(size=(6, 5)))
        result = ms.box_clusters(matrix, 1, background=0, refit=False)
        assert result.decomposition.explained == pytest.approx(compute_max_contribution(matrix, 1))


def test_sequential_box_contributions_and_half_intensity_bound(rng):
    residual = rng.normal(size=(30, 20))
    result = ms.box_clusters(residual, 4, background=0, refit=False)
    for box, intensity in result.intensities.items():
        v, w = result.rows[box].to_numpy(), result.columns[box].to_numpy()
        assert intensity == pytest.approx(residual[np.ix_(v, w)].mean())
        g = intensity**2 * v.sum() * w.sum()
        assert result.decomposition.contributions[box] == pytest.approx(g)
        assert ((residual[:, w].mean(axis=1) / intensity > 0.5) == v).all()
        assert ((residual[v].mean(axis=0) / intensity > 0.5) == w).all()
        residual = residual - intensity * np.outer(v, w)


def test_refitted_intensities_are_least_squares(rng):
    matrix = 7 + generate_planted_matrix(rng, *OVERLAPPING_LAYOUT, 0.5)[0]
    result = ms.box_clusters(matrix, 3)
    design = [np.outer(result.rows[k], result.columns[k]).ravel() for k in (1, 2, 3)]
    solution = np.linalg.lstsq(np.column_stack([np.ones(matrix.size), *design]), matrix.ravel())[0]
    assert [result.background, *result.intensities] == pytest.approx(solution)


@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid])
@pytest.mark.parametrize("k", [None, 1, 5])
def test_scatter_identity_with_missing_values(rng, method, k):
    matrix = 100 + generate_planted_matrix(rng, *OVERLAPPING_LAYOUT, 0.3, 0.1)[0]
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    matrix[3] = np.nan
    result = method(matrix, k)
    decomposition = result.decomposition
    assert k in (None, result.k)
    assert decomposition.explained + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-10
    )
    assert np.nansum((matrix - result.reconstruct()) ** 2) == pytest.approx(decomposition.residual)
    assert not result.rows.loc[3].any()
    assert "in no box: 3" in " ".join(result.notes)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("noise", [0, 0.15])
@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid])
def test_planted_boxes_are_recovered(rng, method, layout, noise):
    cases = [
        generate_planted_matrix(rng, *LAYOUTS[layout], noise / (1 + (method is ms.plaid)))
        for _ in range(3)
    ]
    assert [get_box_sets(method(50 + matrix)) for matrix, _ in cases] == [
        expected_boxes for _, expected_boxes in cases
    ]


def test_small_box_is_recovered_in_large_matrix(rng):
    matrix, expected_boxes = generate_planted_matrix(rng, (800, 300), [(0, 6, 0, 6, 3.5)], 1)
    assert compute_consensus_score(expected_boxes, get_box_sets(ms.box_clusters(matrix))) > 0.8


def test_equal_boxes_are_not_merged(rng):
    matrix, expected_boxes = generate_planted_matrix(
        rng, (400, 120), [(0, 60, 0, 20, 2), (52, 112, 17, 37, 2)], 0.5
    )
    assert get_box_sets(ms.box_clusters(matrix, 1)) < expected_boxes


def test_plaid_separates_opposite_sign_layers(rng):
    layers = [(7 * k, 7 * k + 8, 4 * k, 4 * k + 5, 3 * (-1) ** k) for k in range(8)]
    matrix, expected_boxes = generate_planted_matrix(rng, (60, 40), layers, 0.2, 0.1)
    assert (
        get_box_sets(ms.plaid(matrix + rng.normal(size=(60, 1)) + rng.normal(size=40)))
        == expected_boxes
    )


def test_heatmap_data_has_values_and_memberships():
    matrix = np.zeros((8, 6))
    matrix[:3, :2] = 5
    result = ms.box_clusters(matrix)
    data = result._build_sections(Style())[0].elements[0].data
    assert len(data) == matrix.size
    assert (data["value"] == matrix[data["row"], data["column"]]).all()
    assert (data["box_1"] == (data["value"] == 5)).all()


def test_box_recovery_is_robust_to_outlier(rng):
    matrix, expected_boxes = generate_planted_matrix(rng, *OVERLAPPING_LAYOUT, 0.3)
    matrix[7, 7] = 999_999
    assert get_box_sets(ms.box_clusters(matrix)) == expected_boxes | {
        (frozenset([7]), frozenset([7]))
    }


@pytest.mark.parametrize("noise", NOISE_GENERATORS)
@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid])
def test_false_positive_rate_on_noise(rng, method, noise):
    assert sum(method(NOISE_GENERATORS[noise](rng, (12, 10))).k > 0 for _ in range(20)) <= 2


@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid, ms.contingency_boxes])
def test_result_is_invariant_to_row_and_column_order(rng, method):
    frame = pd.DataFrame(rng.integers(2, size=(25, 15)))
    shuffled = frame.iloc[rng.permutation(25), rng.permutation(15)]
    first, second = method(frame, 4), method(shuffled, 4)
    pd.testing.assert_frame_equal(first.rows, second.rows.sort_index())
    pd.testing.assert_frame_equal(first.columns, second.columns.sort_index())


@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid])
def test_result_is_invariant_to_scale_and_offset(rng, method):
    matrix, expected_boxes = generate_planted_matrix(rng, *OVERLAPPING_LAYOUT, 0.1)
    for other in matrix * 1e-100, matrix * 1e100, 1e9 + matrix / 100:
        assert get_box_sets(method(other)) == expected_boxes


@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid])
@pytest.mark.parametrize("k", [None, 2])
def test_constant_matrix_has_no_boxes(method, k):
    for matrix in np.full((4, 3), 0.1), [[2.0]]:
        assert method(matrix, k).k == 0


def test_layer_contribution_includes_mean_and_effects(rng):
    matrix = np.add.outer(rng.normal(size=20), rng.normal(size=15))
    alpha, beta = np.array([-1, 0, 0.5, 0.5]), np.array([-0.5, -0.5, 1])
    matrix[:4, :3] += 6 + np.add.outer(alpha, beta)
    result = ms.plaid(matrix)
    assert result.row_effects[1].dropna().to_numpy() == pytest.approx(alpha, abs=1e-5)
    g = 12 * 6**2 + 3 * (alpha**2).sum() + 4 * (beta**2).sum()
    assert result.decomposition.contributions.tolist() == pytest.approx([g])


def test_first_contingency_box_is_optimal_with_quetelet_intensity(rng):
    for _ in range(20):
        counts = rng.integers(1, 60, (6, 5))
        test, n = chi2_contingency(counts), counts.sum()
        result = ms.contingency_boxes(counts, 3)
        decomposition, cells = result.decomposition, np.ix_(result.rows[1], result.columns[1])
        expected = test.expected_freq
        assert decomposition.contributions[1] == pytest.approx(
            compute_max_contribution(counts / expected - 1, expected / n)
        )
        assert result.intensities[1] == pytest.approx(
            counts[cells].sum() / expected[cells].sum() - 1
        )
        assert decomposition.explained + decomposition.residual == pytest.approx(test.statistic / n)


def test_contingency_false_positive_rate_and_recovery(rng):
    for per_cell in 1, 30:
        tables = [generate_independent_counts(rng, (10, 10), per_cell) for _ in range(30)]
        assert sum(ms.contingency_boxes(table).k > 0 for table in tables) <= 3
    excess, expected_boxes = generate_planted_matrix(rng, (10, 10), [(0, 3, 0, 3, 2)], 0)
    assert expected_boxes <= get_box_sets(ms.contingency_boxes(rng.poisson(40 * (1 + excess))))


@pytest.mark.parametrize("method", [ms.box_clusters, ms.plaid, ms.contingency_boxes])
@pytest.mark.parametrize("k", [None, 2])
def test_results_report_and_save(method, k, tmp_path):
    result = method(ms.datasets.load("smoke") if k else np.full((5, 4), 7), k)
    result.save(tmp_path / "boxes.json")
    assert ms.load(tmp_path / "boxes.json").to_markdown() == result.to_markdown()
    assert ("was found" in result.to_html()) == (k is None)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_magnitudes_raise_data_error(scale):
    with pytest.raises(ms.DataError, match="Rescale"):
        ms.box_clusters(scale * np.eye(4))


@pytest.mark.parametrize(
    ("method", "options", "limit"),
    [
        (ms.box_clusters, {}, 50),
        (ms.box_clusters, {"refit": False}, 500),
        (ms.contingency_boxes, {}, 500),
        (ms.plaid, {}, 30),
    ],
)
def test_k_above_limit_is_rejected(method, options, limit):
    matrix = np.random.default_rng(0).poisson(20, (60, 40))
    with pytest.raises(ms.DataError, match=f"between 1 and {limit}, .*got {limit + 1}"):
        method(matrix, limit + 1, **options)
