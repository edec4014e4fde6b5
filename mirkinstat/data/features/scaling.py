"""Shifts and divisors for the five values of `scale`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.column_statistics import ColumnStatistics
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.options import Scale
from mirkinstat.data.features.transforms import Transforms
from mirkinstat.errors import DataError

# Under "balanced", two categories are as far apart as this share of a quantitative range: about
# the mean difference between two values of a normally distributed feature.
CATEGORY_DISTANCE = 0.25
UNSCALED_RANGE_LIMITS = (
    1e-100,
    1e100,
)  # unscaled ranges whose squares neither overflow nor underflow


def fit_coding(
    features: Sequence[Feature],
    statistics: ColumnStatistics,
    scale: Scale,
    *,
    retained_names: set[Hashable],
    column_indices: dict[Hashable, int],
    integer_weights: bool,
    transforms: Transforms,
    feature_weights: Mapping[Hashable, float],
) -> Coding:
    """Return the coding of the features in `retained_names`, without levels of zero weight.

    With `integer_weights`, n in the standard deviation's n - 1 is the total weight, as if rows were
    repeated; otherwise it is the count of observed values. A feature's units are divided by the
    square root of its entry in `feature_weights`.
    """
    quantitative_count = len(statistics.mean)
    indices = [v for v in range(quantitative_count) if features[v].name in retained_names]
    ranges = statistics.value_range
    if scale == "none":
        for v in indices:
            if ranges[v] and not UNSCALED_RANGE_LIMITS[0] < ranges[v] < UNSCALED_RANGE_LIMITS[1]:
                raise DataError(
                    f"Column {features[v].name!r} has a range of {ranges[v]:.3g}, whose square "
                    'overflows or underflows under scale="none". Rescale it, or change scale.'
                )
    n = statistics.weight_sum if integer_weights else statistics.count
    coded_features = [features[v] for v in indices]
    shifts, units = (
        [statistics.mean[indices]],
        [_compute_quantitative_units(statistics, n, scale)[indices]],
    )
    for feature, weights, count in zip(
        features[quantitative_count:],
        statistics.level_weights,
        statistics.nominal_counts,
        strict=True,
    ):
        if feature.name in retained_names:
            levels = [
                level for level, weight in zip(feature.levels, weights, strict=True) if weight > 0
            ]
            coded_features.append(replace(feature, levels=tuple(levels)))
            shifts.append(weights[weights > 0] / weights.sum())
            units.append(
                _compute_level_units(shifts[-1], weights.sum() if integer_weights else count, scale)
            )
    unit = np.concatenate(units)
    multipliers = np.repeat(
        [feature_weights.get(feature.name, 1.0) for feature in coded_features],
        [len(f.levels) if f.kind == "nominal" else 1 for f in coded_features] or 0,
    )
    return Coding(
        features=tuple(coded_features),
        column_indices=tuple(column_indices[feature.name] for feature in coded_features),
        shift=np.concatenate(shifts),
        unit=np.where(unit > 0, unit, 1.0) / np.sqrt(multipliers),
        low=statistics.low[indices],
        high=statistics.high[indices],
        transforms={index: transforms[v] for index, v in enumerate(indices) if v in transforms},
    )


def _compute_quantitative_units(statistics: ColumnStatistics, n: Floats, scale: Scale) -> Floats:
    """Return the divisor of each quantitative feature, shape (quantitative_count,)."""
    match scale:
        case "balanced":
            # Adjacent values of a flag or a short scale are no farther apart than two categories.
            return np.maximum(statistics.value_range, statistics.step / CATEGORY_DISTANCE)
        case "range":
            return statistics.value_range
        case "std":
            return statistics.deviation * np.sqrt(n / np.maximum(n - 1, 1))
        case "poisson":
            return statistics.deviation
        case "none":
            return np.ones(len(n))


def _compute_level_units(p: Floats, n: float, scale: Scale) -> Floats:
    """Return the divisors of one nominal feature's dummies, with the shape of proportions `p`."""
    n_levels = len(p)
    match scale:
        case "balanced":
            return np.full(n_levels, np.sqrt(2) / CATEGORY_DISTANCE)
        case "range":
            return np.full(n_levels, np.sqrt(n_levels))
        case "std":
            return np.sqrt(n_levels * p * (1 - p) * n / max(n - 1, 1))
        case "poisson":
            return np.sqrt(p)
        case "none":
            return np.ones(n_levels)
