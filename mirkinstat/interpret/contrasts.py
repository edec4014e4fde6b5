"""Contrasts between each cluster and all rows, and per-feature effect sizes."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtri_exp

from mirkinstat.arrays import Floats
from mirkinstat.interpret.summary import ClusterSummary, safe_divide
lazy from mirkinstat.interpret.summary_kernels import compute_log_mid_p


@dataclass(frozen=True)
class Contrasts:
    """A row per cluster and a column per coordinate. A level's value is its share.

    Attributes
    ----------
    value, overall
        The cluster's mean and the grand mean, in original units.
    relative
        value / overall - 1 where that has a meaning: for a level, the Quetelet index.
    difference
        value - overall, in standard deviations of the whole table. For a transformed feature it is
        that of the transformed values, unless the two disagree in sign.
    z
        value - overall, in standard errors of the mean of as many rows drawn without replacement.
    """

    value: Floats
    overall: Floats
    relative: Floats
    difference: Floats
    z: Floats


def compute_contrasts(summary: ClusterSummary) -> Contrasts:
    """Return the contrast of each cluster with the pooled rows, per coordinate."""
    pooled = summary.pooled
    value, overall = (np.hstack([part.means, part.shares]) for part in (summary, pooled))
    relative = safe_divide(value, overall) - 1
    relative[:, [v for v, f in enumerate(summary.coding.quantitative) if f.kind != "number"]] = (
        np.nan
    )
    difference = _compute_standardised_differences(summary.original)
    n, p = compute_effective_sizes(summary), safe_divide(summary.mass, pooled.mass)
    z = difference * np.sqrt(safe_divide(p * np.maximum(n - 1, 0), 1 - p))
    if summary.untransformed:
        transformed = _compute_standardised_differences(summary)
        difference = np.where(transformed * difference > 0, transformed, difference)
    return Contrasts(value, overall[0], relative, difference, z)


def _compute_standardised_differences(summary: ClusterSummary) -> Floats:
    """Return (cluster mean - grand mean) / standard deviation, shape (k, coordinates)."""
    pooled, quantitative_count = summary.pooled, len(summary.coding.quantitative)
    mean_difference = np.hstack(
        [summary.weighted.mean - pooled.weighted.mean, summary.shares - pooled.shares]
    )
    variance = np.hstack(
        [
            safe_divide(pooled.weighted.within, pooled.mass[:, :quantitative_count]),
            pooled.shares * (1 - pooled.shares),
        ]
    )
    return np.where(summary.mass > 0, safe_divide(mean_difference, np.sqrt(variance)), np.nan)


def compute_effective_sizes(summary: ClusterSummary) -> Floats:
    """Return the observed row count, shape (1, coordinates); Kish's (Σw)² / Σw² if weighted."""
    pooled = summary.pooled
    squares = np.repeat(
        pooled.get_observed_weights(pooled.get_power_sums(2)),
        np.diff(summary.coding.coordinate_offsets),
        axis=1,
    )
    mass = pooled.mass / summary.mean_weight
    return mass * safe_divide(mass, squares, 0)


def compute_level_v_tests(summary: ClusterSummary) -> Floats:
    """Return the normal quantile of the hypergeometric mid-p, shape (k, nominal levels)."""
    quantitative_count, pooled = len(summary.coding.quantitative), summary.pooled
    n = compute_effective_sizes(summary)[:, quantitative_count:]
    rows_per_weight = safe_divide(n, pooled.mass[:, quantitative_count:], 0)
    x, draws = (
        summary.level_mass * rows_per_weight,
        summary.mass[:, quantitative_count:] * rows_per_weight,
    )
    is_above = summary.shares > pooled.shares
    successes = pooled.level_mass * rows_per_weight
    counts = (
        np.where(is_above, x, draws - x),
        draws,
        np.where(is_above, successes, n - successes),
        n,
    )
    log_p = compute_log_mid_p(*(np.array(np.broadcast_to(c, x.shape)).ravel() for c in counts))
    magnitude = np.abs(ndtri_exp(np.minimum(log_p, 0))).reshape(x.shape)
    return np.where(draws > 0, np.where(is_above, magnitude, -magnitude), np.nan)


def compute_effect_sizes(summary: ClusterSummary) -> dict[str, Floats]:
    """Return η² (quantitative), χ² and Goodman–Kruskal tau-b (nominal), each (features,)."""
    coding, sums, pooled = summary.coding, summary.weighted, summary.pooled
    quantitative_count, p = len(coding.quantitative), pooled.shares[0]
    between = (sums.mass * np.square(sums.mean - pooled.weighted.mean)).sum(axis=0)
    eta2 = safe_divide(between, pooled.weighted.within[0])
    between_levels = np.nansum(
        summary.mass[:, quantitative_count:] * np.square(summary.shares - p), axis=0
    )
    nan_padding = np.full(quantitative_count, np.nan)
    chi2, delta, gini = (
        coding.sum_by_feature(np.concatenate([nan_padding, part]))
        for part in (
            safe_divide(between_levels, p, 0),
            between_levels,
            pooled.mass[0, quantitative_count:] * p * (1 - p),
        )
    )
    eta2 = np.concatenate([eta2, np.full(len(coding.nominal), np.nan)])
    return {
        "eta2": np.minimum(eta2, 1),
        "chi2": chi2,
        "tau": np.minimum(safe_divide(delta, gini), 1),
    }
