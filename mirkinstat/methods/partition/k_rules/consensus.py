"""Summaries of the consensus matrix, C_ij = the share of runs that put rows i and j together.

They run over all N² entries, weighted by the rows' shares, and none of them builds the matrix.
`labels` has a row per run.
"""

from functools import partial

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.threads import map_in_threads
from mirkinstat.methods.partition.k_rules.kernels import (
    Labels,
    compute_consensus_histogram,
    sum_confusion_squares,
)

TILE_SIZE = 256


def compute_exact_area(labels: Labels, shares: Floats) -> float:
    """Return the area under the distribution function of C over [0, 1], which is 1 - mean C."""
    return 1 - float(np.mean([np.square(np.bincount(run, shares)).sum() for run in labels]))


def compute_monti_area(labels: Labels, shares: Floats) -> float:
    """Return Σ (x_t - x_{t-1}) F(x_t) over the sorted values x of C."""
    labels, shares = _merge_duplicate_rows(labels, shares)
    tiles = range(0, len(shares), TILE_SIZE)
    parts = map_in_threads(
        lambda i: compute_consensus_histogram(labels, shares, i, i + TILE_SIZE), tiles
    )
    histogram = np.sum(parts, axis=0)
    values = np.flatnonzero(histogram)
    return float(np.diff(values) @ np.cumsum(histogram)[values[1:]] / len(labels))


def compute_mean_distance(labels: Labels, shares: Floats) -> float:
    """Return the mean Mirkin–Cherny distance over all R² ordered pairs of runs."""
    run_count = len(labels)
    compare_run = partial(
        sum_confusion_squares, *_merge_duplicate_rows(labels, shares), int(labels.max()) + 1
    )
    squares = np.zeros((run_count, run_count))
    lower_triangle = np.tril_indices(run_count)
    squares[lower_triangle] = np.concatenate(map_in_threads(compare_run, range(run_count)))
    diagonal = np.diag(squares)
    distances = (diagonal[:, None] + diagonal - 2 * squares)[lower_triangle]
    return float(2 * distances[distances > SCATTER_SHARE_TOLERANCE].sum() / run_count**2)


def _merge_duplicate_rows(labels: Labels, shares: Floats) -> tuple[Labels, Floats]:
    """Return the distinct columns of `labels`, shape (runs, m), and their total shares (m,)."""
    label_vectors = np.ascontiguousarray(labels.T).view(f"V{len(labels)}").ravel()
    _, first_indices, inverse = np.unique(label_vectors, return_index=True, return_inverse=True)
    return labels.take(first_indices, axis=1), np.bincount(inverse, shares).astype(float)
