"""Exact weighted quantiles per cluster, from sweeps over row blocks.

A quantile is the inverse of the weighted distribution function, averaged where that is flat
(R's type 2). It is invariant to the unit of the weights, and a weight equals repeated rows.
"""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.column_statistics import RowsAttribute
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.interpret.summary import ClusterSums, safe_divide
lazy from mirkinstat.interpret.quantile_kernels import gather_bin_values, sum_bin_weights

PROBABILITIES = np.array([0, 0.25, 0.5, 0.75, 1])
TIE_TOLERANCE = 1e-9  # a cumulative share this close to a probability equals it
# Shape (2, probabilities): the cumulative shares that the lower and upper order statistics reach.
TARGET_SHARES = np.clip(
    PROBABILITIES + np.array([[-TIE_TOLERANCE], [TIE_TOLERANCE]]), TIE_TOLERANCE, 1 - TIE_TOLERANCE
)
MAX_BINS = 512
MAX_HISTOGRAM_CELLS = 500_000
MIN_ROWS_PER_BIN = 8
GRID_SAMPLE_SIZE = 1_000


def compute_order_statistics(
    blocks: Blocks[Block], part: RowsAttribute, sums: ClusterSums, row_count: int
) -> Floats:
    """Return the two standardised values whose mean is each quantile of `PROBABILITIES`.

    `sums` describes the k clusters. The result is (k + 1, features, 2, probabilities), with all
    clusters pooled in the last row, and NaN where no value is observed.
    """
    k, feature_count = sums.mean.shape
    max_bins = min(row_count // (MIN_ROWS_PER_BIN * k), MAX_HISTOGRAM_CELLS // (k * feature_count))
    bin_count = int(np.clip(max_bins, 1, MAX_BINS))
    grids = _fit_grids(blocks, part, sums)
    histogram = blocks.sum(_sum_block_bins, part, grids, bin_count)
    is_selected = _select_bins(histogram)
    gathered = np.vstack(blocks.map(_gather_block_values, part, grids, is_selected))
    # Sort by value, then by group and feature. Stable sorts of small integers are radix sorts.
    order, bins = np.argsort(gathered[:, 1]), gathered[:, 0].astype(np.intp)
    order = order[_argsort_indices(bins[order] // bin_count)]
    histogram[is_selected] = 0
    return _select_values(bins[order], gathered[order, 1], gathered[order, 2], histogram)


def _argsort_indices(indices: Ints) -> Ints:
    """Return the stable order of the non-negative `indices`."""
    return np.argsort(indices.astype(np.min_scalar_type(indices.max(initial=0))), kind="stable")


def _fit_grids(blocks: Blocks[Block], part: RowsAttribute, sums: ClusterSums) -> Floats:
    """Return centres and scales, (k + 1, 2, features). They affect only the speed.

    The last grid is robust and pooled. A cluster has its own where that is narrower.
    """
    sample_size = -(-GRID_SAMPLE_SIZE // len(blocks.partitions))
    sample = np.vstack(blocks.map(_sample_block_values, part, sample_size))
    centres = _compute_column_medians(sample, 0.0)
    deviations = np.abs(sample - centres)
    scales = _compute_column_medians(np.where(deviations > 0, deviations, np.nan), 1.0)
    pooled = np.array([[centres, 2 * scales]])
    cluster_scales = np.sqrt(2 * safe_divide(sums.within, sums.mass, 0).clip(0))
    is_narrower = (cluster_scales > 0) & (cluster_scales < 2 * scales)
    own = np.stack([sums.mean, cluster_scales], axis=1)
    return np.concatenate([np.where(is_narrower[:, None], own, pooled), pooled])


def _compute_column_medians(sample: Floats, default: float) -> Floats:
    """Return each column's upper median, ignoring NaN, or `default` if it has no value."""
    middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
    medians: Floats = np.sort(sample, axis=0)[middle, np.arange(len(middle))]
    return np.where(np.isnan(medians), default, medians)


def _sample_block_values(block: Block, part: RowsAttribute, size: int) -> Floats:
    """Return about `size` evenly spaced rows of the block's quantitative values."""
    rows: Rows = getattr(block, part)
    return rows.values[:: max(len(rows.values) // size, 1)].copy()


def _list_groupings(block: Block, k: int) -> list[tuple[Ints, Ints]]:
    """Return (row indices, groups) by cluster, then for the pooled group `k`.

    Rows are sorted by cluster, so that the current histogram stays in the CPU cache.
    """
    rows = np.flatnonzero((block.labels >= 0) & (block.rows.weights > 0)).astype(np.int32)
    by_cluster = rows[_argsort_indices(block.labels[rows])]
    return [(by_cluster, block.labels[by_cluster]), (rows, np.full(len(rows), k, np.int32))]


def _sum_block_bins(block: Block, part: RowsAttribute, grids: Floats, bin_count: int) -> Floats:
    """Return the block's histogram, shape (k + 1, features, bin_count)."""
    values, _, weights = getattr(block, part)
    histogram = np.zeros((len(grids), values.shape[1], bin_count))
    for rows, groups in _list_groupings(block, len(grids) - 1):
        sum_bin_weights(values, weights, rows, groups, grids, histogram)
    return histogram


def _gather_block_values(block: Block, part: RowsAttribute, grids: Floats, mask: Bools) -> Floats:
    """Return the block's (flat bin index, value, weight) rows in the bins of `mask`."""
    values, _, weights = getattr(block, part)
    return np.vstack(
        [
            gather_bin_values(values, weights, rows, groups, grids, mask)
            for rows, groups in _list_groupings(block, len(grids) - 1)
        ]
    )


def _select_bins(histogram: Floats) -> Bools:
    """Return the mask of the bins whose range of cumulative shares contains a target share."""
    upper = safe_divide(histogram.cumsum(axis=2), histogram.sum(axis=2, keepdims=True), 0)
    targets_reached = np.searchsorted(np.unique(TARGET_SHARES), upper, side="right")
    return np.diff(targets_reached, axis=2, prepend=0) > 0


def _select_values(bins: Ints, values: Floats, weights: Floats, unselected: Floats) -> Floats:
    """Return the first value at each of `TARGET_SHARES`, shape (groups, features, 2, 5).

    `unselected` is the histogram (groups, features, bins) of the values that were not gathered,
    and `bins` has the flat index in it of each gathered value. They are sorted by bin and value.
    """
    *shape, bin_count = unselected.shape
    columns, column_count = bins // bin_count, unselected.size // bin_count
    gathered_totals = np.bincount(columns, weights, column_count)
    totals = gathered_totals + unselected.sum(axis=2).ravel()
    # Restart the cumulative sum in each column, which keeps its rounding error small.
    increments = weights / totals[columns]
    starts = np.flatnonzero(np.diff(columns)) + 1
    increments[starts] -= safe_divide(gathered_totals, totals)[columns[starts - 1]]
    shares = increments.cumsum() + unselected.cumsum(axis=2).ravel()[bins] / totals[columns]
    # Complex numbers sort lexicographically: by column, then by cumulative share.
    targets = np.arange(column_count)[:, None, None] + 1j * TARGET_SHARES
    selected: Floats = np.append(values, np.nan)[np.searchsorted(columns + 1j * shares, targets)]
    selected[totals == 0] = np.nan
    return selected.reshape(*shape, *TARGET_SHARES.shape)
