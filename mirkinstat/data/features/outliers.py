"""Outlier detection: a few isolated extreme values.

A group of extreme values that are close to each other is a distant cluster, and is retained.
"""

from itertools import product

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.rows import Rows
from mirkinstat.errors import join_truncated

MAX_OUTLIER_VALUES = 5  # distinct values per tail; also the cell limit
OUTLIER_GAP_FACTOR = 10.0  # in multiples of the inlier range
MAX_OUTLIER_WEIGHT_SHARE = 0.1  # of the column's weight


def compute_outlier_bounds(
    extreme_values: Floats, minimum: Floats, maximum: Floats
) -> tuple[Floats, Floats]:
    """Return per-column `(lower, upper)` inlier bounds, each of shape (column_count,).

    An excluded value lies more than `OUTLIER_GAP_FACTOR` times the remaining range outside them.
    `extreme_values` is the output of `find_extremes`.
    """
    minimum, maximum = minimum.copy(), maximum.copy()
    min_inlier_range = extreme_values.min(axis=2).sum(axis=0)
    for v in np.flatnonzero((maximum - minimum) / OUTLIER_GAP_FACTOR > min_inlier_range):
        lower_tail, upper_tail = (
            np.unique(tail[np.isfinite(tail)])[::-1] for tail in extreme_values[:, v]
        )
        lower_tail, upper_tail = (
            lower_tail[: MAX_OUTLIER_VALUES + 1].tolist(),
            upper_tail[: MAX_OUTLIER_VALUES + 1].tolist(),
        )
        distinct_count = len({*upper_tail, *(-value for value in lower_tail)})
        for i, j in product(range(len(lower_tail)), range(len(upper_tail))):
            inlier_range = upper_tail[j] + lower_tail[i]
            is_minority = 2 * (i + j) < distinct_count
            is_separated = _are_outliers(lower_tail[: i + 1], inlier_range) and _are_outliers(
                upper_tail[: j + 1], inlier_range
            )
            if is_separated and is_minority and 0 < inlier_range < maximum[v] - minimum[v]:
                minimum[v], maximum[v] = -lower_tail[i], upper_tail[j]
    return minimum, maximum


def _are_outliers(descending: list[float], inlier_range: float) -> bool:
    """Return whether all values but the last are outliers, with no 3 within `inlier_range`."""
    *candidates, last_inlier = descending
    is_cluster = any(
        first - third < inlier_range
        for first, third in zip(candidates, candidates[2:], strict=False)
    )
    return not candidates or (
        candidates[-1] - last_inlier > OUTLIER_GAP_FACTOR * inlier_range and not is_cluster
    )


def describe_outlier_cells(
    rows: Rows, row_names: pd.Index, v: int, low: float, high: float
) -> list[str]:
    """Return "VALUE in row NAME" for the first values of column `v` outside [low, high]."""
    column = rows.values[:, v]
    outlier_rows = np.flatnonzero(((column < low) | (column > high)) & (rows.weights > 0))
    return [
        f"{column[row]:.10g} in row {row_names[row]}" for row in outlier_rows[:MAX_OUTLIER_VALUES]
    ]


def format_outlier_note(
    feature: Feature, cells: list[str], outlier_count: int, *, is_retained: bool
) -> str:
    """Return the report note on the outliers of `feature`."""
    description = (
        f"column {feature.name!r}: {join_truncated(cells, MAX_OUTLIER_VALUES, outlier_count)}, "
        f"beyond the other values by over {OUTLIER_GAP_FACTOR:g} times their range."
    )
    if is_retained:
        return f"Kept, and pulling at the means, in supplementary {description}"
    return f'Counted as missing in {description} scale="range" keeps such outliers.'
