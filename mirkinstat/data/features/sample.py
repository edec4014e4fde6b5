"""Deterministic sampling by row hash, invariant to row order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.sample_kernels import (
    BUCKET_COUNT,
    Keys,
    find_rows_below_threshold,
    hash_to_uniform,
    sum_by_bucket,
)

LABEL_SALT = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Sample:
    """Distinct rows in the order of their hashes, weighted to represent the full table.

    Attributes
    ----------
    labels
        The rows' labels in their source blocks.
    counts
        The number of identical table rows that each sampled row represents.
    is_complete
        Whether the sample contains every distinct row of the table, with its exact weight.
    """

    rows: Rows
    labels: Ints
    counts: Floats
    is_complete: bool


def draw_sample(
    blocks: Blocks[Block], size: int, importance_factor: Callable[[Block], Floats] | None = None
) -> Sample:
    """Draw about `size` distinct rows, or all of them if the table has no more.

    A row's inclusion probability is proportional to the total weight of its duplicates times
    `importance_factor`. Its hash supplies the uniform variate, and its sample weight is its weight
    divided by that probability.
    """
    scored = blocks.transform(_score_rows, importance_factor).persist()
    bucket_importance = scored.sum(_sum_block_buckets)
    is_complete = np.count_nonzero(bucket_importance) <= size
    rate = size / bucket_importance.sum()
    # A bucket's importance bounds that of any row in it, so few rows are candidates.
    thresholds = np.ones(BUCKET_COUNT) if is_complete else rate * bucket_importance
    block_keys, sums = zip(*scored.map(_select_candidates, thresholds), strict=True)
    keys, (weights, importance, counts) = _sum_by_key(np.concatenate(block_keys), np.hstack(sums))
    probability = np.ones(len(keys)) if is_complete else np.minimum(1, rate * importance)
    is_selected = hash_to_uniform(keys) < probability

    block_keys, block_rows, labels = zip(
        *blocks.map(_fetch_rows, keys[is_selected], thresholds), strict=True
    )
    _, first_indices = np.unique(np.concatenate(block_keys), return_index=True)
    rows = (
        Rows.concatenate(block_rows)
        .take(first_indices)
        ._replace(weights=(weights / probability)[is_selected])
    )
    return Sample(
        rows, np.concatenate(labels)[first_indices], counts[is_selected], bool(is_complete)
    )


def _compute_keys(block: Block) -> Keys:
    """Return (n,) uint64 keys that combine each row's hash and label."""
    return block.hashes + block.labels.astype(np.uint64) * LABEL_SALT


def _score_rows(
    block: Block, importance_factor: Callable[[Block], Floats] | None
) -> tuple[Keys, Floats, Floats]:
    """Return the keys, weights and importances of the block's rows, each of shape (n,)."""
    weights = block.rows.weights
    return (
        _compute_keys(block),
        weights,
        weights * importance_factor(block) if importance_factor else weights,
    )


def _sum_block_buckets(scored: tuple[Keys, Floats, Floats]) -> Floats:
    """Return the block's total importance per bucket, shape (BUCKET_COUNT,)."""
    keys, _, importance = scored
    return sum_by_bucket(keys, importance)


def _select_candidates(
    scored: tuple[Keys, Floats, Floats], thresholds: Floats
) -> tuple[Keys, Floats]:
    """Return the (m,) distinct candidate keys, and their (3, m) weights, importances and counts."""
    keys, weights, importance = scored
    rows = find_rows_below_threshold(keys, weights, thresholds)
    return _sum_by_key(keys[rows], np.array([weights[rows], importance[rows], np.ones(len(rows))]))


def _sum_by_key(keys: Keys, quantities: Floats) -> tuple[Keys, Floats]:
    """Return the (m,) sorted unique keys and the (q, m) sums of the (q, n) `quantities` by key."""
    unique_keys, inverse = np.unique(keys, return_inverse=True)
    return unique_keys, np.array(
        [np.bincount(inverse, row, len(unique_keys)) for row in quantities]
    )


def _fetch_rows(block: Block, requested_keys: Keys, thresholds: Floats) -> tuple[Keys, Rows, Ints]:
    """Return the (m,) `requested_keys` present in the block, with one row and label for each."""
    keys = _compute_keys(block)
    indices = find_rows_below_threshold(keys, block.rows.weights, thresholds)
    indices = indices[
        requested_keys.take(np.searchsorted(requested_keys, keys[indices]), mode="clip")
        == keys[indices]
    ]
    unique_keys, first_indices = np.unique(keys[indices], return_index=True)
    return (
        unique_keys,
        block.rows.take(indices[first_indices]),
        block.labels[indices[first_indices]],
    )
