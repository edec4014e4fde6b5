"""EM with Nesterov momentum on the sufficient statistics, for runs to convergence."""

from collections.abc import Callable

import numpy as np

from mirkinstat.engines.mixture.kernels import Parameters, Prior, Statistics, run_m_step

MOMENTUM_DELAY = 1.5  # after t accepted steps, the momentum is t / (t + MOMENTUM_DELAY)
MIN_MASS_RATIO = 0.2  # of an extrapolated mass to the current one, which keeps it positive


def run_accelerated_em(
    compute_statistics: Callable[[Parameters], Statistics],
    parameters: Parameters,
    prior: Prior,
    tolerance: float,
    max_iterations: int,
) -> tuple[Parameters, Statistics, int]:
    """Run EM until a plain step changes the log-likelihood per observation by `tolerance` at most.

    A step with momentum is discarded if it lowers the log-likelihood, and the momentum restarts.
    Return the parameters, the statistics under them, and the number of M-steps.
    """
    previous = current = compute_statistics(parameters)
    threshold, step_count = tolerance * current.masses.sum(), 0
    for iteration in range(1, max_iterations + 1):
        momentum = step_count / (step_count + MOMENTUM_DELAY)
        proposal = run_m_step(_extrapolate_statistics(previous, current, momentum), prior)
        statistics = compute_statistics(proposal)
        gain = statistics.totals[0] - current.totals[0]
        if gain >= 0 or not momentum:
            parameters, previous, current = proposal, current, statistics
        if abs(gain) <= threshold and not momentum:
            return parameters, current, iteration
        step_count = step_count + 1 if gain > threshold else 0
    return parameters, current, max_iterations


def _extrapolate_statistics(
    previous: Statistics, current: Statistics, momentum: float
) -> Statistics:
    """Return `current` moved away from `previous` by `momentum` times their difference."""
    moved = Statistics(*(b + momentum * (b - a) for a, b in zip(previous, current, strict=True)))
    return moved._replace(
        masses=np.maximum(moved.masses, MIN_MASS_RATIO * current.masses),
        level_masses=np.maximum(moved.level_masses, MIN_MASS_RATIO * current.level_masses),
    )
