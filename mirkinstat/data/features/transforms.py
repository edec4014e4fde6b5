"""Strictly increasing transforms of a quantitative feature, and their estimation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from mirkinstat.arrays import Floats
from mirkinstat.core.frozen import Frozen

MAX_SHORT_SCALE_VALUES = 7  # "auto" skips a feature with no more distinct values
MIN_SKEWNESS, MIN_DECILE_SKEWNESS = 1.0, 0.15
MIN_SHIFTED_SKEWNESS = 2.0  # a shifted or reflected log is arbitrary, so it needs more evidence
MAX_SKEWNESS_RATIO = 0.9  # a log must lower the skewness by a tenth at least
TRIM_QUANTILES = (0.05, 0.95)
OFFSET_QUANTILE = 0.1
MAX_KNOTS = 200
KNOT_TOLERANCE = 1e-9  # a score this close to a knot's score is at the knot


@dataclass(frozen=True)
class LogTransform:
    """t = sign·log(u), with u = sign·x + offset. `sign` is -1 for a left-skewed feature.

    Below `lower`, the minimum fitted u, the curve continues as its point reflection:
    log(u) becomes 2·log(lower) - log(2·lower - u), which is finite for every x.
    """

    offset: float
    lower: float
    sign: float = 1.0

    @property
    def name(self) -> str:
        """The formula, with the offset to 6 significant digits."""
        if self.sign < 0:
            return f"−log({self.offset:.6g} − x)" if self.offset else "−log(−x)"
        operator = "+" if self.offset > 0 else "−"
        return f"log(x {operator} {abs(self.offset):.6g})" if self.offset else "log(x)"

    def transform_values(self, x: Floats) -> Floats:
        """Return t(x), with the shape of `x`."""
        u = self.sign * x + self.offset
        logs = np.log(np.maximum(u, 2 * self.lower - u))
        return self.sign * np.where(u < self.lower, 2 * np.log(self.lower) - logs, logs)

    def restore_values(self, t: Floats) -> Floats:
        """Return the inverse of `transform_values`."""
        logs, log_lower = self.sign * t, np.log(self.lower)
        u = np.exp(np.maximum(logs, 2 * log_lower - logs))
        x: Floats = np.where(logs < log_lower, 2 * self.lower - u, u) - self.offset
        return self.sign * x

    def compute_log_slopes(self, t: Floats) -> Floats:
        """Return log(dt/dx) at the transformed values `t`."""
        log_slopes: Floats = -np.maximum(self.sign * t, 2 * np.log(self.lower) - self.sign * t)
        return log_slopes


@dataclass(frozen=True, eq=False)
class RankTransform(Frozen):
    """Normal scores, by linear interpolation between increasing `knots` and their `scores`.

    At a distance d beyond the end knots, the score moves by log(1 + d / tail_unit).
    """

    name: ClassVar[str] = "normal scores"

    knots: Floats
    scores: Floats

    @property
    def tail_unit(self) -> float:
        """The mean change in x per unit of score."""
        return float(np.ptp(self.knots) / np.ptp(self.scores))

    def transform_values(self, x: Floats) -> Floats:
        """Return t(x), with the shape of `x`."""
        excess = (x - np.clip(x, self.knots[0], self.knots[-1])) / self.tail_unit
        tails: Floats = np.copysign(np.log1p(np.abs(excess)), excess)
        return np.interp(x, self.knots, self.scores) + tails

    def restore_values(self, t: Floats) -> Floats:
        """Return the inverse of `transform_values`."""
        excess = t - np.clip(t, self.scores[0], self.scores[-1])
        tails: Floats = np.copysign(np.expm1(np.abs(excess)), excess) * self.tail_unit
        return np.interp(t, self.scores, self.knots) + tails

    def compute_log_slopes(self, t: Floats) -> Floats:
        """Return log(dt/dx) at the transformed values `t`; at a knot, across both its segments."""
        knots, scores = self.knots, self.scores
        left = np.clip(np.searchsorted(scores, t - KNOT_TOLERANCE) - 1, 0, len(knots) - 2)
        right = np.clip(np.searchsorted(scores, t + KNOT_TOLERANCE), left + 1, len(knots) - 1)
        slopes = (scores[right] - scores[left]) / (knots[right] - knots[left])
        excess = np.abs(t - np.clip(t, scores[0], scores[-1]))
        return np.where(excess <= KNOT_TOLERANCE, np.log(slopes), -excess - np.log(self.tail_unit))


Transform = LogTransform | RankTransform
# The transformed features, by their index among the quantitative features.
Transforms = Mapping[int, Transform]


def transform_columns(values: Floats, transforms: Transforms) -> Floats:
    """Return `values`, shape (..., features), with `transforms` applied to a copy if any exist."""
    transformed = values.copy() if transforms else values
    for v, transform in transforms.items():
        transformed[..., v] = transform.transform_values(values[..., v])
    return transformed


class Distribution(NamedTuple):
    """A column's distinct values in ascending order, and their positive weights."""

    values: Floats
    weights: Floats

    @staticmethod
    def from_column(column: Floats, weights: Floats) -> Distribution:
        """Return the distribution of the observed values of `column`."""
        is_observed = ~np.isnan(column)
        values, inverse = np.unique(column[is_observed], return_inverse=True)
        return Distribution(values, np.bincount(inverse, weights[is_observed]).astype(float))

    def select_range(self, low: float, high: float) -> Distribution:
        """Return the distribution of the values in [low, high]."""
        is_selected = (self.values >= low) & (self.values <= high)
        return Distribution(self.values[is_selected], self.weights[is_selected])

    def reflect_values(self) -> Distribution:
        """Return the distribution of -x."""
        return Distribution(-self.values[::-1], self.weights[::-1])

    def compute_quantile(self, probability: float) -> float:
        """Return the smallest value whose cumulative share reaches `probability`."""
        shares = np.cumsum(self.weights) / self.weights.sum()
        # The tolerance makes an exact tie independent of the weights' unit.
        return float(self.values[np.searchsorted(shares, probability - 1e-9)])

    def compute_skewness(self) -> float:
        """Return the weighted third standardised moment, or 0 for a constant."""
        shares, value_range = self.weights / self.weights.sum(), np.ptp(self.values)
        if not value_range:
            return 0.0
        deviations = (self.values - self.values[0]) / value_range
        deviations -= shares @ deviations
        squares = deviations * deviations
        return float(shares @ (squares * deviations) / (shares @ squares) ** 1.5)


def fit_auto_transform(sample: Distribution, minimum: float, maximum: float) -> Transform | None:
    """Return a log transform if `sample`, without its far tails, is skewed and a log reduces that.

    `minimum` and `maximum` are those of the whole column, without outliers.
    """
    if len(sample.values) <= MAX_SHORT_SCALE_VALUES:
        return None
    low, high = map(sample.compute_quantile, TRIM_QUANTILES)
    trimmed = sample.select_range(low - 2 * (high - low), high + 2 * (high - low))
    skewness = trimmed.compute_skewness()
    needs_shift = skewness < 0 or low < 0
    if abs(skewness) <= (MIN_SHIFTED_SKEWNESS if needs_shift else MIN_SKEWNESS):
        return None
    # A small distant cluster skews the moments, but not the deciles.
    first, median, last = map(sample.compute_quantile, (0.1, 0.5, 0.9))
    if np.sign(skewness) * (first + last - 2 * median) < MIN_DECILE_SKEWNESS * (last - first):
        return None
    if skewness < 0:
        trimmed, minimum = trimmed.reflect_values(), -maximum
    # A negative value in the far tail, such as the code -999, must not set the offset.
    log = fit_log_transform(trimmed, minimum if minimum >= 0 else float(trimmed.values[0]))
    logs = trimmed._replace(values=log.transform_values(trimmed.values))
    if abs(logs.compute_skewness()) >= MAX_SKEWNESS_RATIO * abs(skewness):
        return None
    return LogTransform(log.offset, log.lower, float(np.sign(skewness)))


def fit_log_transform(sample: Distribution, minimum: float) -> LogTransform:
    """Return log(x) if `minimum` is positive, else log(x - minimum + c).

    c is the `OFFSET_QUANTILE` of the positive values of x - minimum, of which `sample` has some.
    """
    if minimum > 0:
        return LogTransform(0.0, minimum)
    above = sample.select_range(np.nextafter(minimum, np.inf), np.inf)
    lower = above.compute_quantile(OFFSET_QUANTILE) - minimum
    return LogTransform(lower - minimum, lower)


def fit_rank_transform(sample: Distribution) -> RankTransform:
    """Return Φ⁻¹ of the mid-ranks of `sample`, at up to `MAX_KNOTS` evenly spaced scores."""
    values, weights = sample
    below, above = np.cumsum(weights) - weights / 2, np.cumsum(weights[::-1])[::-1] - weights / 2
    scores = np.copysign(ndtri(np.minimum(below, above) / weights.sum()), below - above)
    scores, indices = np.unique(scores, return_index=True)
    if len(scores) <= MAX_KNOTS:
        return RankTransform(values[indices], scores)
    targets = np.linspace(scores[0], scores[-1], MAX_KNOTS // 2)
    # Both neighbours of each target are knots, which preserves the jump at a heavily tied value.
    upper = np.searchsorted(scores, targets).clip(1, len(scores) - 1)
    selected = np.union1d(upper - 1, upper)
    return RankTransform(values[indices[selected]], scores[selected])
