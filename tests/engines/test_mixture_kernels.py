"""The E-step against brute-force marginalisation, and accelerated EM against plain EM."""

import numpy as np
import pytest
from scipy.special import entr, logsumexp, softmax

from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.mixture.acceleration import run_accelerated_em
from mirkinstat.engines.mixture.em import NO_DENSITIES, NO_LABELS, compute_log_densities
from mirkinstat.engines.mixture.kernels import (
    TILE_SIZE,
    Parameters,
    Prior,
    iterate_em,
    run_e_step,
    run_m_step,
)
from tests.support.mixtures import compute_reference_log_densities, expand_covariance

K, FEATURE_COUNT, ROW_COUNT = 5, 6, TILE_SIZE + 9
LEVEL_BOUNDS = np.array([0, 3, 5])
PRIOR = Prior(np.full(FEATURE_COUNT, 1e-9), np.full(5, 1e-9), LEVEL_BOUNDS, 0.0, False)


def generate_rows(row_count):
    """Return weighted rows with missing cells. Row 0 has no observed Gaussian cell."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(row_count, FEATURE_COUNT))
    values += 2 * np.eye(K, FEATURE_COUNT)[rng.integers(K, size=row_count)]
    values[rng.random(values.shape) < 0.2] = values[0] = np.nan
    codes = rng.integers(LEVEL_BOUNDS[:-1], LEVEL_BOUNDS[1:], (row_count, 2), np.int32)
    codes[rng.random(codes.shape) < 0.2] = -1
    return Rows(values, codes, rng.uniform(0.5, 2, row_count))


@pytest.fixture(params=["diagonal", "tied", "full"])
def parameters(request):
    rng = np.random.default_rng(1)
    factors = np.eye(FEATURE_COUNT) + rng.normal(0, 0.2, (K, FEATURE_COUNT, FEATURE_COUNT))
    dense = factors @ factors.mT
    covariances = {"diagonal": dense.diagonal(0, 1, 2)[:, None], "tied": dense[:1], "full": dense}
    probabilities = np.vstack([rng.dirichlet(np.ones(n), K).T for n in np.diff(LEVEL_BOUNDS)])
    return Parameters(
        rng.dirichlet(np.full(K, 20)),
        2 * np.eye(K, FEATURE_COUNT),
        covariances[request.param].copy(),
        probabilities.copy(),
    )


def test_log_densities_match_brute_force_marginalisation(parameters):
    rows = generate_rows(ROW_COUNT)
    expected = compute_reference_log_densities(rows.values, rows.codes, parameters)
    np.testing.assert_allclose(compute_log_densities(rows, parameters), expected, rtol=1e-10)


def test_statistics_match_conditional_expectations(parameters):
    rows = generate_rows(ROW_COUNT)
    log_densities = compute_reference_log_densities(rows.values, rows.codes, parameters)
    memberships = softmax(log_densities, axis=1)
    masses = memberships * rows.weights[:, None]
    sums, products = np.zeros((K, FEATURE_COUNT)), np.zeros((K, FEATURE_COUNT, FEATURE_COUNT))
    for (i, k), mass in np.ndenumerate(masses):
        covariance, mean = expand_covariance(parameters.covariances, k), parameters.means[k]
        observed = np.flatnonzero(~np.isnan(rows.values[i]))
        slopes = covariance[:, observed] @ np.linalg.inv(covariance[np.ix_(observed, observed)])
        completed = mean + slopes @ (rows.values[i] - mean)[observed]
        sums[k] += mass * completed
        products[k] += mass * (
            np.outer(completed, completed) + covariance - slopes @ covariance[observed]
        )
    if parameters.covariances.shape[1] == 1:
        products = products.diagonal(0, 1, 2)[:, None]
    else:
        is_tied = len(parameters.covariances) == 1
        products = np.tril(products.sum(axis=0, keepdims=True) if is_tied else products)
    level_masses = [masses[(rows.codes == level).any(axis=1)].sum(axis=0) for level in range(5)]
    totals = [logsumexp(log_densities, axis=1), entr(memberships).sum(axis=1)] @ rows.weights

    actual = run_e_step(*rows, parameters, NO_LABELS, NO_DENSITIES)
    expected = (masses.sum(axis=0), sums, products, level_masses, totals)
    for name, reference in zip(actual._fields, expected, strict=True):
        np.testing.assert_allclose(getattr(actual, name), reference, atol=1e-6, err_msg=name)


def test_em_steps_do_not_lower_log_likelihood(parameters):
    rows, log_likelihoods = generate_rows(1_000), []
    for _ in range(15):
        statistics = run_e_step(*rows, parameters, NO_LABELS, NO_DENSITIES)
        log_likelihoods.append(statistics.totals[0])
        parameters = run_m_step(statistics, PRIOR)
    assert (np.diff(log_likelihoods) > 0).all()


def test_accelerated_em_is_ahead_of_plain_em(parameters):
    rows = generate_rows(1_000)
    _, plain, _ = iterate_em(*rows, parameters, PRIOR, 0.0, 30)
    fitted, accelerated, iterations = run_accelerated_em(
        lambda current: run_e_step(*rows, current, NO_LABELS, NO_DENSITIES),
        parameters,
        PRIOR,
        0,
        30,
    )
    assert iterations == 30
    assert accelerated.totals[0] > plain.totals[0]
    log_likelihood = logsumexp(compute_log_densities(rows, fitted), axis=1) @ rows.weights
    assert accelerated.totals[0] == pytest.approx(log_likelihood)
