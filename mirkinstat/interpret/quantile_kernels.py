"""The two sweeps of exact quantile selection: a histogram, then the values in selected bins."""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel
from mirkinstat.core.prefetch import prefetch_row


@kernel
def _find_bins(
    values: Floats, i: np.uint32, grids: Floats, g: np.uint32, bin_count: int, bins: Ints
) -> None:
    """Fill `bins` with the bin of each value of row `i` in grid `g`, or -1 for a missing value.

    The bin is monotone in the value, and the narrowest bins are at the grid's centre.
    """
    for v in range(len(bins)):
        offset, scale = values[i, v] - grids[g, 0, v], grids[g, 1, v]
        tail = 0.5 * scale / (scale + abs(offset))
        position = (tail if offset < 0 else 1 - tail) * bin_count
        position = position if position < bin_count - 1 else bin_count - 1.0
        bins[v] = np.int32(position if offset == offset else -1.0)


@kernel
def sum_bin_weights(
    values: Floats, weights: Floats, rows: Ints, groups: Ints, grids: Floats, histogram: Floats
) -> None:
    """Add each of `rows` to the `histogram` (groups, features, bins) of its entry in `groups`.

    `grids` (groups, 2, features) has the centres and the scales.
    """
    bins = np.empty(values.shape[1], np.int32)
    for t in range(len(rows)):
        prefetch_row(values, rows[np.uint32(min(t + 8, len(rows) - 1))])
        i, g = np.uint32(rows[t]), np.uint32(groups[t])
        _find_bins(values, i, grids, g, histogram.shape[2], bins)
        weight = weights[i]
        for v in range(len(bins)):
            if bins[v] >= 0:
                histogram[g, v, np.uint32(bins[v])] += weight


@kernel
def gather_bin_values(
    values: Floats, weights: Floats, rows: Ints, groups: Ints, grids: Floats, is_selected: Bools
) -> Floats:
    """Return (flat bin index, value, weight) rows for the bins in the mask `is_selected`.

    Consecutive equal values of a bin are merged, so a discrete feature yields few rows.
    """
    _, feature_count, bin_count = is_selected.shape
    bins, last_rows = np.empty(feature_count, np.int32), np.zeros(is_selected.size, np.int32)
    gathered, row_count = np.empty((len(rows) * feature_count + 1, 3)), 1
    gathered[0, 1] = np.nan  # a sentinel that equals no value
    for t in range(len(rows)):
        prefetch_row(values, rows[np.uint32(min(t + 8, len(rows) - 1))])
        i, g = np.uint32(rows[t]), np.uint32(groups[t])
        _find_bins(values, i, grids, g, bin_count, bins)
        for v in range(feature_count):
            if bins[v] >= 0 and is_selected[g, v, np.uint32(bins[v])]:
                index = (groups[t] * feature_count + v) * bin_count + bins[v]
                row = last_rows[index]
                if gathered[row, 1] == values[i, v]:
                    gathered[row, 2] += weights[i]
                else:
                    gathered[row_count, 0] = index
                    gathered[row_count, 1] = values[i, v]
                    gathered[row_count, 2] = weights[i]
                    last_rows[index] = row_count
                    row_count += 1
    return gathered[1:row_count]
