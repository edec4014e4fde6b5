"""Kaplan–Meier curves, the log-rank test and hazard ratios by cluster.

statsmodels has no robust variance for weighted curves or tests, and drops the negative weights of
the BCH correction, so those are computed from the weighted risk sets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.optimize import isotonic_regression
lazy from scipy.special import chdtrc, ndtr, ndtri
lazy from statsmodels.duration.survfunc import survdiff

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.interpret.inference import UNTESTED, SignificanceResult
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.methods.partition.outcome.groups import (
    TAIL_PROBABILITY,
    Groups,
    Interval,
    compute_wald_statistic,
)

LOG_RANK, ROBUST_LOG_RANK = "Log-rank χ²", "Robust log-rank χ²"
MAX_REPEATED_ROWS = 2_000_000  # above this total of frequency weights, the robust test is used
MAX_NEWTON_STEPS, NEWTON_TOLERANCE, MAX_STEP_LENGTH = 20, 1e-9, 1.0
ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class RiskSets:
    """Right-censored times, summed by distinct time and cluster.

    Attributes
    ----------
    times
        The distinct times in ascending order, shape (times,).
    time_indices, has_event
        Each row's index in `times`, and whether its event was observed.
    at_risk, events
        The weight at risk at each time and the weight of the events, shape (times, k).
    """

    groups: Groups
    times: Floats
    time_indices: Ints
    has_event: Bools
    at_risk: Floats
    events: Floats

    @classmethod
    def from_rows(cls, groups: Groups, times: Floats, has_event: Bools) -> Self:
        """Return the risk sets of the rows' `times` and `has_event`, both (rows,)."""
        distinct, indices = np.unique(times, return_inverse=True)
        exits, events = (
            groups.sum_by_code(indices, len(distinct), weights) @ groups.class_weights
            for weights in (groups.weights, groups.weights * has_event)
        )
        return cls(groups, distinct, indices, has_event, _sum_from_end(exits), events)

    def sum_rows(self, values: Floats) -> Floats:
        """Return the sum of `values` (rows,) by time and label, shape (times, k)."""
        return self.groups.sum_by_code(self.time_indices, len(self.times), values)


def _sum_from_end(values: Floats) -> Floats:
    """Return the sum of each row of `values` and all later rows."""
    return np.cumsum(values[::-1], axis=0)[::-1]


def estimate_survival(sets: RiskSets) -> Interval:
    """Return the Kaplan–Meier curves (times, k) with log-log limits, NaN after follow-up ends.

    The variance is the infinitesimal jackknife, which without weights equals Greenwood's formula.
    """
    groups, at_risk, events = sets.groups, sets.at_risk, sets.events
    survivors = np.where(at_risk - events > ROUNDING_TOLERANCE * at_risk, at_risk - events, 0)
    survival = np.cumprod(safe_divide(survivors, at_risk, 1), axis=0)
    is_followed = np.logical_and.accumulate(at_risk > 0, axis=0)
    survival = np.where(is_followed | (survival == 0), np.minimum(survival, 1), np.nan)

    if groups.correction is not None:  # negative weights can make a curve rise
        for curve in survival.T:
            is_defined = ~np.isnan(curve)
            curve[is_defined] = isotonic_regression(curve[is_defined], increasing=False).x

    jumps = safe_divide(1, survivors, 0)
    greenwood = np.cumsum(safe_divide(events, at_risk, 0) * jumps, axis=0)
    event_squares, censored_squares = (
        sets.sum_rows(groups.variance_weights * is_selected) @ np.square(groups.class_weights)
        for is_selected in (sets.has_event, ~sets.has_event)
    )
    exit_squares = event_squares + censored_squares
    exited = event_squares * (jumps - greenwood) ** 2 + censored_squares * greenwood**2
    remaining = np.maximum(_sum_from_end(exit_squares) - exit_squares, 0) * greenwood**2
    log_error = np.sqrt(np.cumsum(exited, axis=0) + remaining)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        exponent = np.exp(ndtri(TAIL_PROBABILITY) * log_error / np.log(survival))
        lower, upper = (
            np.where(survival > 0, survival**power, np.nan) for power in (exponent, 1 / exponent)
        )
    return Interval(survival, lower, upper)


def find_median_times(times: Floats, curves: Floats) -> Floats:
    """Return the time at which each of `curves` (times, k) reaches 1/2, or NaN if it does not.

    Where a curve equals 1/2 over an interval, this is the midpoint.
    """
    start, end = (
        np.where(is_reached.any(axis=0), times[is_reached.argmax(axis=0)], np.nan)
        for is_reached in (curves <= 0.5 + ROUNDING_TOLERANCE, curves < 0.5 - ROUNDING_TOLERANCE)
    )
    return np.where(np.isnan(end), start, (start + end) / 2)


def compute_martingale_residuals(sets: RiskSets) -> Floats:
    """Return each row's event indicator minus the pooled cumulative hazard at its time."""
    hazard = np.cumsum(safe_divide(sets.events.sum(axis=1), sets.at_risk.sum(axis=1), 0))
    residuals: Floats = sets.has_event - hazard[sets.time_indices]
    return residuals


def run_log_rank_test(sets: RiskSets) -> SignificanceResult:
    """Return the log-rank test, with a robust variance if the weights are not counts."""
    groups, risks = sets.groups, np.ones(sets.groups.k)
    score, _ = _compute_score(sets, risks)
    statistic, rank = compute_wald_statistic(score, _compute_score_covariance(sets, risks))
    if not rank:
        return UNTESTED
    if groups.needs_robust_variance or groups.weights.sum() > MAX_REPEATED_ROWS:
        return SignificanceResult(ROBUST_LOG_RANK, float(chdtrc(rank, statistic)))
    # A row that is censored before the first event has no effect, and may empty a cluster.
    is_included = sets.time_indices >= sets.time_indices[sets.has_event].min()
    rows = np.repeat(np.arange(len(is_included)), groups.weights.astype(int) * is_included)
    labels = groups.labels[rows]
    try:
        statistic, _ = survdiff(sets.time_indices[rows], sets.has_event[rows] * 1.0, labels)
    except np.linalg.LinAlgError:
        return UNTESTED
    return SignificanceResult(LOG_RANK, float(chdtrc(len(np.unique(labels)) - 1, statistic)))


def estimate_hazard_ratios(sets: RiskSets) -> tuple[Interval, Floats]:
    """Return the Cox hazard ratio of each pair of clusters and its Wald p-value, each (pairs,).

    Ties follow Breslow. A ratio is NaN if a cluster has no event or the likelihood has no maximum.
    """
    groups, (a, b) = sets.groups, sets.groups.pairs
    has_events = sets.events.sum(axis=0) > 0
    log_risks = np.zeros(groups.k)
    for _ in range(MAX_NEWTON_STEPS):
        risks = np.exp(log_risks) * has_events
        score, information = _compute_score(sets, risks)
        covariance = np.linalg.pinv(information, rcond=1e-12, hermitian=True)
        step = covariance @ score
        if np.abs(step).max() < NEWTON_TOLERANCE:
            break
        log_risks += step * min(1, MAX_STEP_LENGTH / np.abs(step).max())
    if groups.needs_robust_variance:
        covariance = covariance @ _compute_score_covariance(sets, risks) @ covariance
    is_estimable = has_events[a] & has_events[b] & (np.abs(step[a] - step[b]) < 1e-4)
    log_ratios = np.where(is_estimable, log_risks[a] - log_risks[b], np.nan)
    errors = np.sqrt(groups.compute_contrast_variances(covariance))
    margins = ndtri(1 - TAIL_PROBABILITY) * errors
    ratios = Interval(*np.exp([log_ratios, log_ratios - margins, log_ratios + margins]))
    return ratios, 2 * ndtr(-safe_divide(np.abs(log_ratios), errors))


def _compute_risk_shares(sets: RiskSets, risks: Floats) -> tuple[Floats, Floats]:
    """Return each cluster's share of the risk (times, k), and the baseline hazard (times,)."""
    total_risk = sets.at_risk @ risks
    return (
        safe_divide(sets.at_risk * risks, total_risk[:, None], 0),
        safe_divide(sets.events.sum(axis=1), total_risk, 0),
    )


def _compute_score(sets: RiskSets, risks: Floats) -> tuple[Floats, Floats]:
    """Return the score (k,) and information (k, k) of the partial likelihood at `risks` (k,)."""
    shares, _ = _compute_risk_shares(sets, risks)
    expected = shares * sets.events.sum(axis=1, keepdims=True)
    score = sets.events.sum(axis=0) - expected.sum(axis=0)
    return score, np.diag(expected.sum(axis=0)) - expected.T @ shares


def _compute_score_covariance(sets: RiskSets, risks: Floats) -> Floats:
    """Return the covariance (k, k) of the score from the rows' score residuals (Lin and Wei)."""
    groups, indices = sets.groups, sets.time_indices
    shares, hazard = _compute_risk_shares(sets, risks)
    coefficients = groups.class_weights[groups.labels]
    residuals = (
        sets.has_event[:, None] * (coefficients - shares[indices])
        - coefficients * risks * np.cumsum(hazard)[indices, None]
        + (coefficients @ risks)[:, None] * np.cumsum(shares * hazard[:, None], axis=0)[indices]
    )
    covariance: Floats = (residuals.T * groups.variance_weights) @ residuals
    return covariance
