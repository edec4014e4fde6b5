"""Detection of features that are monotone copies of others, for which a test would be circular."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows

MAX_SAMPLE_ROWS, MIN_SAMPLE_ROWS = 2_000, 40
MAX_COMPARED_VALUES = 20_000_000  # rows × source features × candidate features
MIN_COMMON_ROWS = 5
MIN_CORRELATION = 0.95  # of the ranks, where neither feature is a function of the other
MIN_Z_SCORE = 3.0  # of that correlation, to exclude a chance ordering
MIN_ROWS_PER_LEVEL = 3  # with fewer, the levels of a nominal feature can be ordered to match any


def find_monotone_copies(
    blocks: Blocks[Block], active: Coding, supplementary: Coding
) -> tuple[Hashable, ...]:
    """Return the names of the supplementary features that are monotone copies of active ones."""
    if not supplementary.features:
        return ()
    pair_count = len(active.features) * len(supplementary.features)
    size = np.clip(MAX_COMPARED_VALUES // pair_count, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS)
    samples = blocks.map(_sample_block, -(-int(size) // len(blocks.partitions)))
    sources, candidates = map(np.vstack, zip(*samples, strict=True))
    return tuple(
        feature.name
        for feature, column in zip(supplementary.features, candidates.T, strict=True)
        if is_monotone_copy(column, feature.kind == "nominal", sources, len(active.quantitative))
    )


def stack_columns(rows: Rows) -> Floats:
    """Return the quantitative values and nominal codes (rows, features), with NaN if missing."""
    return np.hstack([rows.values, np.where(rows.codes < 0, np.nan, rows.codes)])


def _sample_block(block: Block, size: int) -> tuple[Floats, Floats]:
    """Return the active and supplementary columns of up to `size` evenly spaced fitted rows."""
    indices = np.flatnonzero(block.rows.weights > 0)
    indices = indices[:: max(1, -(-len(indices) // size))]
    return stack_columns(block.rows.take(indices)), stack_columns(block.extra.take(indices))


def is_monotone_copy(
    column: Floats, is_nominal: bool, sources: Floats, quantitative_count: int
) -> bool:
    """Return whether `column` rescales, ranks, bins or recodes a column of `sources`.

    `sources` has shape (rows, features), with the quantitative features first.
    """
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    if len(order) < MIN_COMMON_ROWS:
        return False
    column, sources = column[order], sources[order]
    _, starts = np.unique(column, return_index=True)
    minima, maxima = np.fmin.reduceat(sources, starts), np.fmax.reduceat(sources, starts)
    is_ordered = _are_ascending(minima, maxima) | _are_ascending(minima[::-1], maxima[::-1])
    is_unordered = (np.arange(sources.shape[1]) >= quantitative_count) | is_nominal
    if len(order) >= MIN_ROWS_PER_LEVEL * len(starts):
        is_ordered |= is_unordered & _are_ascending(np.sort(minima, 0), np.sort(maxima, 0))
    elif is_nominal:
        return False
    return any(
        _is_derived(column, sources[:, v], is_unordered=is_unordered[v])
        for v in np.flatnonzero(is_ordered)
    )


def _are_ascending(minima: Floats, maxima: Floats) -> Bools:
    """Return whether the consecutive intervals (intervals, features) of each feature ascend."""
    is_ascending: Bools = ~(np.fmax.accumulate(maxima)[:-1] > minima[1:]).any(axis=0)
    return is_ascending


def _is_derived(column: Floats, source: Floats, *, is_unordered: bool) -> bool:
    """Return whether the consistent order of two columns is due to neither chance nor a gap."""
    pair = pd.DataFrame({"column": column, "source": source}).dropna()
    distinct_counts = pair.nunique()
    if len(pair) < MIN_COMMON_ROWS or distinct_counts.min() < 2:
        return False
    distinct = pair.drop_duplicates().sort_values("source").to_numpy()
    gaps, is_boundary = np.diff(distinct[:, 1]), np.diff(distinct[:, 0]) != 0
    # Groups that the widest gaps of a continuous source separate are not bins of it.
    is_coarse = distinct_counts["source"] >= MIN_ROWS_PER_LEVEL * distinct_counts["column"]
    if is_coarse and gaps[is_boundary].min() > 1.5 * gaps[~is_boundary].max():
        return False
    ranks = pair.rank()
    if is_unordered:
        ranks["column"] = ranks.groupby("column")["source"].transform("mean")
    correlation = abs(np.corrcoef(ranks.T)[0, 1])
    is_function = len(distinct) == distinct_counts.max()
    return bool(
        correlation >= MIN_CORRELATION
        or (is_function and correlation * np.sqrt(len(pair)) >= MIN_Z_SCORE)
    )
