"""The indices by which rules rank K. Each is a Series by K, with NaN where it is undefined."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.methods.partition.k_rules import consensus
from mirkinstat.methods.partition.k_rules.kernels import Labels
from mirkinstat.methods.partition.k_rules.kmeans_runs import KMeansRuns
from mirkinstat.methods.partition.k_rules.silhouette import compute_mean_silhouettes

ConsensusStatistic = Callable[[Labels, Floats], float]


def compute_hartigan(runs: KMeansRuns) -> pd.Series:
    """Return (W_K / W_{K+1} - 1)(N - K - 1), or 0 where K cannot increase."""
    within = runs.within
    degrees_of_freedom = (runs.points.size - within.index.to_series() - 1).clip(lower=0)
    return ((within / within.shift(-1) - 1) * degrees_of_freedom).fillna(0.0)


def compute_calinski_harabasz(runs: KMeansRuns) -> pd.Series:
    """Return [(T - W_K) / (K - 1)] / [W_K / (N - K)]."""
    within, size = runs.within, runs.points.size
    k = within.index.to_series()
    ratio = ((runs.points.scatter - within) / (k - 1)) / (within / (size - k))
    return ratio.where((k > 1) & (k < size))


def compute_jump(runs: KMeansRuns) -> pd.Series:
    """Return the increments of δ_K^(-V/2), with δ_K = W_K / min W over the range."""
    within = runs.within.loc[: runs.k_values[-1]]
    power = (within.min() / within).fillna(1.0) ** (len(runs.points.source.coding.features) / 2)
    return pd.Series(power - power.shift(fill_value=0.0))


def compute_silhouette(runs: KMeansRuns) -> pd.Series:
    """Return the mean silhouette width."""
    points, partitions = runs.points, np.array([runs.best[k].labels for k in runs.k_values])
    widths = compute_mean_silhouettes(
        points.rows, points.entity_weights, points.dummies, partitions
    )
    return pd.Series(widths, runs.k_values).where(runs.k_values > 1)


def compute_consensus_area(
    runs: KMeansRuns, area: ConsensusStatistic = consensus.compute_exact_area
) -> pd.Series:
    """Return (A_K - A_{K-1}) / A_{K-1}, and A_2 at K = 2."""
    areas = _summarise_ensembles(runs, area)
    return (areas.diff() / areas.shift()).where(areas.index > 2, areas).where(areas.index > 1)


def compute_consensus_monti(runs: KMeansRuns) -> pd.Series:
    """Return the relative increase in area, with Monti's sum as the area."""
    return compute_consensus_area(runs, consensus.compute_monti_area)


def compute_consensus_mean(runs: KMeansRuns) -> pd.Series:
    """Return (M_{K-1} - M_K) / M_K, with M the mean distance between runs.

    The divisor is at least 1 / (N·R), about the effect of reassigning one row in one run.
    """
    distances = _summarise_ensembles(runs, consensus.compute_mean_distance)
    return -distances.diff() / distances.clip(lower=1 / (runs.points.size * runs.options.starts))


def _summarise_ensembles(runs: KMeansRuns, statistic: ConsensusStatistic) -> pd.Series:
    """Return `statistic` of each ensemble of runs, indexed by K."""
    shares, largest_k = runs.points.shares, runs.k_values[-1]
    return pd.Series({k: statistic(runs.ensembles[k], shares) for k in runs.best if k <= largest_k})
