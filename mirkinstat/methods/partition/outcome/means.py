"""Means and shares by cluster, with linearised variances."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc, fdtrc, ndtr, stdtr, stdtrit
lazy from statsmodels.stats.proportion import proportion_confint

from mirkinstat.arrays import Floats, Ints
from mirkinstat.interpret.inference import UNTESTED, WELCH, SignificanceResult, compare_shares
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.methods.partition.outcome.groups import (
    TAIL_PROBABILITY,
    Groups,
    Interval,
    compute_wald_statistic,
)

WALD = "Wald χ²"
MIN_RELATIVE_VARIANCE = 1e-10  # replaces the zero variance of a constant cluster in Welch's F


class Comparison(NamedTuple):
    """Estimates (k, ...), contrasts and their p-values (pairs, ...), and the overall test."""

    estimates: Interval
    contrasts: Interval
    p_values: Floats
    test: SignificanceResult


def compare_means(groups: Groups, values: Floats) -> Comparison:
    """Compare the means of `values` (rows,) by Welch's t and F."""
    coefficients = groups.class_weights[groups.labels]
    origin = np.median(values)  # so that a constant outcome has exactly zero variance
    means = safe_divide((groups.weights * (values - origin)) @ coefficients, groups.sizes)
    residuals = (values - origin)[:, None] - means
    influence = np.nan_to_num(safe_divide(coefficients * residuals, groups.sizes))
    covariance = _scale_covariance(groups, (influence.T * groups.variance_weights) @ influence)
    degrees = np.where(groups.row_counts > 1, groups.effective_sizes - 1, np.nan)
    estimates, contrasts, p_values = _compute_t_intervals(
        groups, means + origin, covariance, degrees
    )
    return Comparison(estimates, contrasts, p_values, _run_welch_test(means, covariance, degrees))


def compare_levels(groups: Groups, codes: Ints, level_count: int) -> Comparison:
    """Compare the share of each level, given as `codes` (rows,). Arrays have a column per level."""
    k, weights = groups.k, groups.weights
    table, squares = (
        groups.sum_by_code(codes, level_count, part).T
        for part in (weights, groups.variance_weights)
    )
    shares = safe_divide(groups.class_weights.T @ table, groups.sizes[:, None])
    # Rows with the same label and level have the same influence: (label, level, cluster, level).
    residuals = np.eye(level_count)[None, :, None, :] - shares
    coefficients = safe_divide(groups.class_weights, groups.sizes, 0)[:, None, :, None]
    influence = np.nan_to_num(coefficients * residuals).reshape(table.size, table.size)
    covariance = ((influence.T * squares.ravel()) @ influence).reshape(k, level_count, k, -1)
    if groups.is_sampled:
        covariance = _scale_covariance(groups, covariance)
    if groups.correction is not None:
        return _compare_corrected_shares(groups, shares, covariance)
    variances = np.einsum("clcl->cl", covariance)
    sizes = safe_divide(shares * (1 - shares), variances)
    sizes = np.where(shares * (1 - shares) > 1e-12, sizes, groups.effective_sizes[:, None])
    fourth_powers = groups.sum_by_code(codes, level_count, weights**4).T
    test = compare_shares(
        table, squares, fourth_powers if groups.is_sampled else table, weighted=groups.is_sampled
    )
    return Comparison(*_compute_score_intervals(groups, shares, sizes), test)


def _scale_covariance(groups: Groups, covariance: Floats) -> Floats:
    """Return `covariance` times n / (n - 1), with n per cluster unless the variance is robust."""
    counts = groups.row_counts.sum() if groups.needs_robust_variance else groups.row_counts
    return covariance * safe_divide(counts, counts - 1, 0)


def _compute_t_intervals(
    groups: Groups, means: Floats, covariance: Floats, degrees: Floats
) -> tuple[Interval, Interval, Floats]:
    """Return t intervals of `means` (k,) and of their differences, and the latter's p-values."""

    def build_interval(estimate: Floats, variance: Floats, df: Floats) -> Interval:
        margin = stdtrit(df, 1 - TAIL_PROBABILITY) * np.sqrt(variance)
        return Interval(estimate, estimate - margin, estimate + margin)

    (a, b), variances = groups.pairs, np.diag(covariance)
    differences, pair_variances = means[a] - means[b], groups.compute_contrast_variances(covariance)
    shares = safe_divide(variances[a], variances[a] + variances[b])
    pair_degrees = safe_divide(  # Satterthwaite
        1, safe_divide(shares**2, degrees[a]) + safe_divide((1 - shares) ** 2, degrees[b])
    )
    t = safe_divide(np.abs(differences), np.sqrt(pair_variances))
    return (
        build_interval(means, variances, degrees),
        build_interval(differences, pair_variances, pair_degrees),
        2 * stdtr(pair_degrees, -t),
    )


def _run_welch_test(means: Floats, covariance: Floats, degrees: Floats) -> SignificanceResult:
    """Return the Wald test of equal `means` (k,) with Welch's small-sample correction."""
    included = np.flatnonzero((degrees > 0) & np.isfinite(means))
    k, covariance = len(included), covariance[np.ix_(included, included)]
    if k < 2 or not covariance.any():
        return UNTESTED
    covariance = covariance + np.eye(k) * MIN_RELATIVE_VARIANCE * covariance.max()
    contrasts = np.diff(np.eye(k), axis=0)
    statistic, _ = compute_wald_statistic(
        contrasts @ means[included], contrasts @ covariance @ contrasts.T
    )
    precisions = 1 / np.diag(covariance)
    excess = np.sum((1 - precisions / precisions.sum()) ** 2 / degrees[included]) / (k**2 - 1)
    f = statistic / (k - 1) / (1 + 2 * (k - 2) * excess)
    return SignificanceResult(WELCH, float(fdtrc(k - 1, 1 / (3 * excess), f)))


def _compute_score_intervals(
    groups: Groups, shares: Floats, sizes: Floats
) -> tuple[Interval, Interval, Floats]:
    """Return Wilson's intervals, Newcombe's for the differences, and pooled z-test p-values.

    `shares` and their effective sample `sizes` have shape (k, levels).
    """
    (a, b), sizes = groups.pairs, np.where(sizes > 0, sizes, np.nan)
    lower, upper = proportion_confint(shares * sizes, sizes, 2 * TAIL_PROBABILITY, "wilson")
    below, above, differences = shares - lower, upper - shares, shares[a] - shares[b]
    contrasts = Interval(
        differences,
        differences - np.hypot(below[a], above[b]),
        differences + np.hypot(above[a], below[b]),
    )
    pooled = (shares[a] * sizes[a] + shares[b] * sizes[b]) / (sizes[a] + sizes[b])
    variances = np.maximum(pooled * (1 - pooled), 0) * (1 / sizes[a] + 1 / sizes[b])
    z = safe_divide(np.abs(differences), np.sqrt(variances))
    return Interval(shares, lower, upper), contrasts, 2 * ndtr(-z)


def _compare_corrected_shares(groups: Groups, shares: Floats, covariance: Floats) -> Comparison:
    """Return Wald inference on BCH `shares` (k, levels). Reported shares are clipped to [0, 1]."""
    k, level_count = shares.shape
    degrees = np.where(groups.row_counts > 1, groups.effective_sizes - 1, np.nan)
    by_level = [
        _compute_t_intervals(groups, shares[:, j], covariance[:, j, :, j], degrees)
        for j in range(level_count)
    ]
    estimates, contrasts, p_values = (np.stack(part, -1) for part in zip(*by_level, strict=True))
    included = np.eye(k)[np.isfinite(shares[:, 0]) & (degrees > 0)]
    hypothesis = np.kron(np.diff(included, axis=0), np.eye(level_count)[1:])
    statistic, rank = compute_wald_statistic(
        hypothesis @ np.nan_to_num(shares).ravel(),
        hypothesis @ covariance.reshape(shares.size, -1) @ hypothesis.T,
    )
    return Comparison(
        Interval(*np.clip(estimates, 0, 1)),
        Interval(*np.clip(contrasts, -1, 1)),
        p_values,
        SignificanceResult(WALD, float(chdtrc(rank, statistic))) if rank else UNTESTED,
    )
