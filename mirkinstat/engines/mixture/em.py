"""The EM algorithm: on a sample in one kernel call, or on all blocks of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.progress import track_progress
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.mixture.acceleration import run_accelerated_em
from mirkinstat.engines.mixture.emissions import Emissions
from mirkinstat.engines.mixture.kernels import (
    Parameters,
    Prior,
    Statistics,
    iterate_em,
    run_e_step,
    run_m_step,
)

Covariance = Literal["spherical", "diagonal", "tied", "full"]

NO_LABELS, NO_DENSITIES = np.zeros(0, np.int32), np.zeros((0, 0))
MIN_LEVEL_COUNT = 1e-4  # the pseudo-observations that keep a level's probability above 0


@dataclass(frozen=True)
class MixtureFamily:
    """A covariance structure with its regularisation.

    Attributes
    ----------
    shrinkage
        As in `kernels.Prior`. At 0 the fit is by maximum likelihood wherever that is well posed.
    level_count
        The pseudo-observations per multinomial feature and component.
    """

    covariance: Covariance
    shrinkage: float = 0.0
    level_count: float = MIN_LEVEL_COUNT

    def build_prior(self, emissions: Emissions) -> Prior:
        return Prior(
            np.array(emissions.variance_floors),
            self.level_count * emissions.level_shares,
            np.array(emissions.level_bounds),
            self.shrinkage,
            self.covariance == "spherical",
        )

    def count_parameters(self, emissions: Emissions, k: int) -> int:
        """Return the number of free parameters with `k` components."""
        p = len(emissions.variance_floors)
        free_levels = len(emissions.level_shares) - len(emissions.multinomial_sources)
        dense = p * (p + 1) // 2
        counts = {"spherical": k * (p > 0), "diagonal": k * p, "tied": dense, "full": k * dense}
        return k - 1 + k * (p + free_levels) + counts[self.covariance]


@dataclass(frozen=True)
class MixtureFit:
    """Parameters, with the log-likelihood and classification entropy of the fitted rows."""

    family: MixtureFamily
    parameters: Parameters
    log_likelihood: float
    entropy: float
    iterations: int
    converged: bool

    @property
    def k(self) -> int:
        return len(self.parameters.proportions)


@dataclass(frozen=True)
class MixtureSample:
    """Encoded rows in memory, whose weights add up to their number of observations."""

    rows: Rows
    emissions: Emissions

    @cached_property
    def observation_count(self) -> float:
        return float(self.rows.weights.sum())

    def fit_from_labels(
        self, labels: Ints, family: MixtureFamily, tolerance: float, max_iterations: int
    ) -> MixtureFit:
        """Run EM from a partition, with a component for each of its non-empty clusters."""
        is_used = np.bincount(labels) > 0
        labels, k = (np.cumsum(is_used, dtype=np.int32) - 1)[labels], int(is_used.sum())
        p = self.rows.values.shape[1]
        is_dense = family.covariance in ("tied", "full") and p > 1
        identity = np.eye(p) if is_dense else np.ones((1, p))
        neutral = Parameters(
            np.full(k, 1 / k),
            np.zeros((k, p)),
            np.tile(identity, (1 if family.covariance == "tied" else k, 1, 1)),
            np.ones((len(self.emissions.level_shares), k)),
        )
        statistics = run_e_step(*self.rows, neutral, labels, NO_DENSITIES)
        start = run_m_step(statistics, family.build_prior(self.emissions))
        return self.fit_from_parameters(start, family, tolerance, max_iterations)

    def fit_from_parameters(
        self, start: Parameters, family: MixtureFamily, tolerance: float, max_iterations: int
    ) -> MixtureFit:
        """Run EM until the log-likelihood per observation changes by `tolerance` at most."""
        prior, threshold = family.build_prior(self.emissions), tolerance * self.observation_count
        parameters, statistics, iterations = iterate_em(
            *self.rows, start, prior, threshold, max_iterations
        )
        log_likelihood, entropy = statistics.totals.tolist()
        converged = iterations < max_iterations
        return MixtureFit(family, parameters, log_likelihood, entropy, iterations, converged)

    def continue_fit(self, start: MixtureFit, tolerance: float, max_iterations: int) -> MixtureFit:
        """Continue `start` with momentum, which pays off in runs of many iterations."""
        compute_statistics = partial(_compute_statistics, self.rows)
        return _continue_fit(start, compute_statistics, self.emissions, tolerance, max_iterations)

    def count_used_components(self, fit: MixtureFit) -> int:
        """Return the number of components that are the most probable for some row."""
        return int(np.count_nonzero(np.bincount(self.assign_labels(fit))))

    def assign_labels(self, fit: MixtureFit) -> Ints:
        """Return the most probable component of each row, (rows,)."""
        return np.asarray(compute_log_densities(self.rows, fit.parameters).argmax(axis=1))


def encode_sample(rows: Rows, emissions: Emissions, observation_count: float) -> MixtureSample:
    """Encode standardised `rows`, with weights rescaled to add up to `observation_count`."""
    weights = rows.weights * (observation_count / rows.weights.sum())
    return MixtureSample(emissions.encode_rows(rows._replace(weights=weights)), emissions)


def compute_log_densities(rows: Rows, parameters: Parameters) -> Floats:
    """Return log π_k f_k(x) for encoded `rows`, (rows, k)."""
    log_densities = np.empty((len(rows.weights), len(parameters.proportions)))
    run_e_step(*rows, parameters, NO_LABELS, log_densities)
    return log_densities


def run_em_on_blocks(
    blocks: Blocks[Rows],
    emissions: Emissions,
    start: MixtureFit,
    weight_factor: float,
    tolerance: float,
    max_iterations: int,
) -> MixtureFit:
    """Continue EM on all standardised rows, whose weights times `weight_factor` are observations.

    It stops as `run_accelerated_em` does.
    """
    encoded = blocks.transform(_encode_block, emissions, weight_factor).persist()
    steps = iter(track_progress(range(max_iterations + 1), "EM steps", total=0))

    def compute_statistics(parameters: Parameters) -> Statistics:
        next(steps)
        return Statistics(*encoded.sum(_compute_statistics, parameters))

    return _continue_fit(start, compute_statistics, emissions, tolerance, max_iterations)


def _continue_fit(
    start: MixtureFit,
    compute_statistics: Callable[[Parameters], Statistics],
    emissions: Emissions,
    tolerance: float,
    max_iterations: int,
) -> MixtureFit:
    """Return `start` after accelerated EM with the E-step `compute_statistics`."""
    parameters, statistics, iterations = run_accelerated_em(
        compute_statistics,
        start.parameters,
        start.family.build_prior(emissions),
        tolerance,
        max_iterations,
    )
    log_likelihood, entropy = statistics.totals.tolist()
    converged, iterations = iterations < max_iterations, start.iterations + iterations
    return MixtureFit(start.family, parameters, log_likelihood, entropy, iterations, converged)


def _encode_block(rows: Rows, emissions: Emissions, weight_factor: float) -> Rows:
    """Return the encoded `rows` with rescaled weights."""
    return emissions.encode_rows(rows._replace(weights=rows.weights * weight_factor))


def _compute_statistics(rows: Rows, parameters: Parameters) -> Statistics:
    """Return the sufficient statistics of one encoded block. Dask may pass read-only arrays."""
    return run_e_step(*rows, Parameters(*map(np.array, parameters)), NO_LABELS, NO_DENSITIES)
