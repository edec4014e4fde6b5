"""Tests for several modes in one feature, which a copula with the same marginals cannot see."""

import numpy as np
lazy from scipy.special import fdtrc, ndtr

from mirkinstat.arrays import Floats, Ints
from mirkinstat.engines.mixture.emissions import MAX_DISCRETE_VALUES

WINDOW_DIVISORS = (4, 8, 16, 32, 64)  # a window holds one of these fractions of the observations
MIN_WINDOW_SIZE = 3
# A normal bound on the upper tail of the cut statistic, simulated on 8 to 1,500 uniform values.
CUT_MEAN, CUT_DEVIATION = 0.3, 1.25


def compute_valley_p_value(column: Floats) -> float:
    """Return a p-value for one mode, from equally weighted values that may be NaN.

    A window of s consecutive observations is compared with the narrowest one on each side. Under a
    uniform density, the least favourable with one mode, the ratio of widths is F(2s, 2s). The
    factor (n/s)² for the choice of windows keeps the level in simulations.
    """
    values, counts = _count_interior_values(column)
    if len(values) <= MAX_DISCRETE_VALUES:
        return 1.0
    # Tied values are spread evenly over the interval that rounds to them.
    count, steps = counts.sum(), np.gradient(values)
    offsets = np.arange(count) - np.repeat(np.cumsum(counts) - (counts + 1) / 2, counts)
    steps = np.where(counts > 1, np.minimum(steps, 2 * _find_nearest_steps(values)), 0)
    spread = np.sort(np.repeat(values, counts) + np.repeat(steps / counts, counts) * offsets)
    sizes = [count // divisor for divisor in WINDOW_DIVISORS if count // divisor >= MIN_WINDOW_SIZE]
    p_value = 1.0
    for size in sizes:
        widths = spread[size:] - spread[:-size]
        left = np.minimum.accumulate(widths)[: -2 * size]
        right = np.minimum.accumulate(widths[::-1])[::-1][2 * size :]
        ratio = (widths[size:-size] / np.maximum(left, right).clip(1e-300)).max()
        p_value = min(p_value, fdtrc(2 * size, 2 * size, ratio) * (count / size) ** 2 * len(sizes))
    return float(p_value)


def compute_cut_p_value(column: Floats) -> float:
    """Return a p-value for one mode, from the share R² of the variance that the best cut explains.

    A cut explains 3/4 of a uniform density, and less of any other with one mode. It finds groups
    that are too small for the windows of `compute_valley_p_value`.
    """
    values = np.repeat(*_count_interior_values(column))
    if len(np.unique(values)) <= MAX_DISCRETE_VALUES:
        return 1.0
    count, centred = len(values), values - values.mean()
    sizes = np.arange(MIN_WINDOW_SIZE, count - MIN_WINDOW_SIZE + 1)
    between = (np.cumsum(centred)[sizes - 1] ** 2 * count / (sizes * (count - sizes))).max()
    residual_share = max(1 - between / np.square(centred).sum(), 1e-300)
    statistic = -np.log(4 * residual_share) * np.sqrt(count - 4)
    return float(ndtr((CUT_MEAN - statistic) / CUT_DEVIATION))


def compute_marginal_p_value(column: Floats) -> float:
    """Return the valley and cut tests combined by Bonferroni's inequality."""
    return min(1.0, 2 * compute_valley_p_value(column), 2 * compute_cut_p_value(column))


def _count_interior_values(column: Floats) -> tuple[Floats, Ints]:
    """Return the sorted distinct values and their counts, without a tied minimum or maximum.

    A floor or a ceiling, such as a detection limit, piles up values without a second population.
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    is_kept = (counts == 1) | (
        (values > values.min(initial=np.inf)) & (values < values.max(initial=-np.inf))
    )
    return values[is_kept], counts[is_kept]


def _find_nearest_steps(values: Floats) -> Floats:
    """Return the distance from each of the sorted distinct `values` to its nearest neighbour."""
    steps = np.diff(values, prepend=-np.inf, append=np.inf)
    return np.minimum(steps[:-1], steps[1:])
