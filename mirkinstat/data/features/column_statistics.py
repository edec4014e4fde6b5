"""Column statistics: ranges, means, level proportions and outliers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features import outliers
from mirkinstat.data.features.column_kernels import (
    compute_moments,
    find_extremes,
    sum_level_weights,
)
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.roles import Roles
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.transforms import Transform, Transforms, transform_columns
from mirkinstat.errors import DataError

RowsAttribute = Literal["rows", "extra"]

EXTREME_VALUE_COUNT = outliers.MAX_OUTLIER_VALUES + 1  # per tail


@dataclass(frozen=True)
class ColumnStatistics:
    """Weighted statistics of the observed values, excluding outliers.

    All but the last three fields have one element per quantitative feature on their last axis.
    `value_range`, `mean`, `deviation` and `step` are in transformed units.
    """

    extremes: Floats  # the minima and the maxima, including outliers
    minimum: Floats
    maximum: Floats
    low: Floats  # values outside [low, high] are outliers
    high: Floats
    count: Floats
    weight_sum: Floats
    value_range: Floats
    mean: Floats
    deviation: Floats
    step: Floats  # the minimum difference between values, if few are distinct; else 0
    level_weights: list[Floats]  # per nominal feature, the weight of each level
    nominal_counts: Ints  # per nominal feature, the count of observed values
    notes: list[str]


def find_column_extremes(
    blocks: Blocks[Block], part: RowsAttribute, features: Sequence[Feature]
) -> Floats:
    """Return the blocks' outputs of `find_extremes`, concatenated on the last axis."""
    if all(feature.kind == "nominal" for feature in features):  # skip the pass over the data
        return np.empty((2, 0, EXTREME_VALUE_COUNT))
    return np.concatenate(blocks.map(_find_block_extremes, part), axis=2)


def compute_column_statistics(
    blocks: Blocks[Block],
    part: RowsAttribute,
    features: Sequence[Feature],
    extreme_values: Floats,
    *,
    detect_outliers: bool,
    transforms: Transforms = frozendict(),
) -> ColumnStatistics:
    """Return the statistics of the active (`part="rows"`) or the supplementary features.

    `extreme_values` is the output of `find_column_extremes`. With `detect_outliers`, outliers are
    listed in the notes, and excluded from active features.
    """
    if not features:  # skip the pass over the data
        blocks = Blocks([Roles().read_block(pd.DataFrame())])
    bounds = np.cumsum([0, *(len(f.levels) for f in features if f.kind == "nominal")])
    weight_by_level: Floats = np.zeros(0)
    nominal_counts: Ints = np.zeros(0, np.int64)
    if len(bounds) > 1:
        weight_by_level, nominal_counts = blocks.sum(_sum_block_levels, part, bounds)
    merged_extremes = extreme_values.copy()
    minimum, maximum = -merged_extremes[0].max(axis=1), merged_extremes[1].max(axis=1)
    for v in np.flatnonzero(maximum / 2 - minimum / 2 > np.finfo(float).max / 4)[:1]:
        raise DataError(f"The range of column {features[v].name!r} overflows. Rescale it.")
    extremes = np.array([minimum, maximum])
    sums = blocks.sum(_compute_block_moments, part, minimum, maximum, transforms)
    low, high = np.full(len(minimum), -np.inf), np.full(len(minimum), np.inf)
    notes = []
    inlier_min, inlier_max = (
        _find_inlier_ranges(merged_extremes, minimum, maximum, transforms)
        if detect_outliers
        else (minimum, maximum)
    )
    if len(candidates := np.flatnonzero((inlier_min > minimum) | (inlier_max < maximum))):
        inlier_sums = blocks.sum(_compute_block_moments, part, inlier_min, inlier_max, transforms)
        for v in candidates.tolist():
            outlier_count = int(sums[0, v] - inlier_sums[0, v])
            limits = inlier_min[v], inlier_max[v]
            if (
                outlier_count > outliers.MAX_OUTLIER_VALUES
                or inlier_sums[1, v] < (1 - outliers.MAX_OUTLIER_WEIGHT_SHARE) * sums[1, v]
            ):
                continue
            outlier_bounds = _add_outlier_margin(np.array(limits), transforms.get(v))
            descriptions = blocks.sum(_describe_block_outliers, part, v, *outlier_bounds)
            notes.append(
                outliers.format_outlier_note(
                    features[v], descriptions, outlier_count, is_retained=part == "extra"
                )
            )
            if part == "rows":
                minimum[v], maximum[v] = limits
                low[v], high[v] = outlier_bounds
                sums[:, v] = inlier_sums[:, v]
                upper_tail = merged_extremes[1, v]
                upper_tail[(upper_tail < minimum[v]) | (upper_tail > maximum[v])] = -np.inf
    count, weight_sum, first_moment, second_moment = sums
    minimum, maximum = np.where(count > 0, minimum, 0), np.where(count > 0, maximum, 0)
    first_moment, second_moment = (
        moment / np.where(weight_sum > 0, weight_sum, 1) for moment in (first_moment, second_moment)
    )
    start, stop = transform_columns(np.array([minimum, maximum]), transforms)
    mean = start + (stop - start) * first_moment
    deviation = (stop - start) * np.sqrt(np.maximum(second_moment - first_moment**2, 0))
    level_weights = np.split(weight_by_level, bounds[1:])[:-1]
    return ColumnStatistics(
        extremes,
        minimum,
        maximum,
        low,
        high,
        count,
        weight_sum,
        stop - start,
        mean,
        deviation,
        _compute_min_steps(transform_columns(merged_extremes[1].T, transforms).T),
        level_weights,
        nominal_counts,
        notes,
    )


def generate_salts(
    features: Sequence[Feature], statistics: ColumnStatistics, retained_names: set[Hashable]
) -> Any:
    """Return a uint64 hash salt per retained feature, shape (retained_count,).

    Salts are assigned by distribution shape and then by name, so column order does not affect them.
    """
    ranges = np.where(statistics.value_range > 0, statistics.value_range, 1)
    shape_statistics = [
        *(statistics.deviation / ranges),
        *(weights.max(initial=0) / (weights.sum() or 1) for weights in statistics.level_weights),
    ]
    keys = [
        (shape, str(feature.name))
        for shape, feature in zip(np.round(shape_statistics, 6).tolist(), features, strict=True)
        if feature.name in retained_names
    ]
    ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    return np.random.PCG64(0).random_raw(len(keys))[ranks]


def _find_inlier_ranges(
    extreme_values: Floats, minimum: Floats, maximum: Floats, transforms: Transforms
) -> tuple[Floats, Floats]:
    """Return the minima and maxima of the values that are inliers under `transforms`."""
    inlier_min, inlier_max = outliers.compute_outlier_bounds(extreme_values, minimum, maximum)
    for v, transform in transforms.items():
        lower_tail, upper_tail = extreme_values[:, v]
        values = np.union1d(-lower_tail, upper_tail)
        values = values[np.isfinite(values)]
        t = transform.transform_values(values)
        low, high = outliers.compute_outlier_bounds(np.array([[-t], [t]]), t[:1], t[-1:])
        inlier_min[v], inlier_max[v] = values[(t >= low) & (t <= high)][[0, -1]]
    return inlier_min, inlier_max


def _add_outlier_margin(limits: Floats, transform: Transform | None) -> Floats:
    """Return the (2,) `limits`, widened by `OUTLIER_GAP_FACTOR` ranges under `transform`."""
    if transform is None:
        margin = outliers.OUTLIER_GAP_FACTOR * (limits[1] - limits[0])
        return np.array([limits[0] - margin, limits[1] + margin])
    with np.errstate(over="ignore"):
        bounds = transform.restore_values(
            _add_outlier_margin(transform.transform_values(limits), None)
        )
    return np.nan_to_num(bounds)


def _find_block_extremes(block: Block, part: RowsAttribute) -> Floats:
    """Return the block's extreme values, shape (2, quantitative_count, EXTREME_VALUE_COUNT)."""
    rows: Rows = getattr(block, part)
    return find_extremes(rows.values, rows.weights, EXTREME_VALUE_COUNT)


def _sum_block_levels(block: Block, part: RowsAttribute, bounds: Ints) -> tuple[Floats, Ints]:
    """Return the block's (level_count,) weights and (nominal_count,) observed value counts."""
    rows: Rows = getattr(block, part)
    return sum_level_weights(rows.codes, rows.weights, bounds)


def _compute_block_moments(
    block: Block, part: RowsAttribute, minimum: Floats, maximum: Floats, transforms: Transforms
) -> Floats:
    """Return the block's count, Σw, Σwu and Σwu², with shape (4, quantitative_count)."""
    rows: Rows = getattr(block, part)
    start, stop = transform_columns(np.array([minimum, maximum]), transforms)
    return compute_moments(transform_columns(rows.values, transforms), rows.weights, start, stop)


def _describe_block_outliers(
    block: Block, part: RowsAttribute, v: int, low: float, high: float
) -> list[str]:
    """Return descriptions of the block's first values of column `v` outside [low, high]."""
    return outliers.describe_outlier_cells(getattr(block, part), block.row_names, v, low, high)


def _compute_min_steps(largest_values: Floats) -> Floats:
    """Return the minimum difference between each column's values, shape (quantitative_count,).

    It is 0 for a column with more than `MAX_OUTLIER_VALUES` distinct values.
    """
    steps = np.zeros(len(largest_values))
    descending = -np.sort(-largest_values, axis=1)
    is_finite = np.isfinite(descending)
    is_distinct = is_finite & (
        np.diff(np.where(is_finite, descending, 0), axis=1, prepend=np.inf) != 0
    )
    for v in np.flatnonzero(is_distinct.sum(axis=1) <= outliers.MAX_OUTLIER_VALUES):
        steps[v] = min(-np.diff(descending[v, is_distinct[v]]), default=0)
    return steps
