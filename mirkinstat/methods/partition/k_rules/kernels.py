"""Sums over pairs of rows or runs, computed without materialising a pairwise matrix."""

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel

Labels = NDArray[np.uint8]


@kernel
def _add_squares(x: Floats, row: Floats, d: Floats) -> None:
    """Add to `d` (tile,) the squared distances from a complete `row` to `x` (features, tile)."""
    unrolled = len(x) - len(x) % 4
    for v in range(0, unrolled, 4):
        y0, y1, y2, y3 = row[v], row[v + 1], row[v + 2], row[v + 3]
        for t in range(len(d)):
            e0, e1, e2, e3 = x[v, t] - y0, x[v + 1, t] - y1, x[v + 2, t] - y2, x[v + 3, t] - y3
            d[t] += e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3
    for v in range(unrolled, len(x)):
        y0 = row[v]
        for t in range(len(d)):
            d[t] += (x[v, t] - y0) ** 2


@kernel
def _add_observed_squares(x: Floats, row: Floats, d: Floats, shared: Floats) -> None:
    """Add squared distances over jointly observed values; decrement `shared` for the others."""
    for v in range(len(x)):
        y = row[v]
        for t in range(len(d)):
            e = x[v, t] - y
            d[t] += e * e if e == e else 0.0
            shared[t] -= 0.0 if e == e else 1.0


@kernel
def _add_mismatches(
    z: Ints, steps: Floats, row: Ints, row_steps: Floats, d: Floats, shared: Floats
) -> None:
    """Add the nominal squared distances to `d`: a mismatch differs in two dummies."""
    for f in range(len(z)):
        level, step = row[f], row_steps[f]
        for t in range(len(d)):
            is_observed = (level >= 0) & (z[f, t] >= 0)
            d[t] += step + steps[f, t] if is_observed & (z[f, t] != level) else 0.0
            shared[t] -= 0.0 if is_observed else 1.0


@kernel
def accumulate_distance_sums(
    values: Floats,
    codes: Ints,
    weights: Floats,
    steps: Floats,
    labels: Labels,
    has_missing: bool,
    start: int,
    sums: Floats,
    masses: Floats,
) -> None:
    """Accumulate w_j·distance(i, j) and w_j per partition and cluster, for a tile of rows i.

    `labels` has a column per partition, and `sums` and `masses` the shape (partition, cluster,
    row of the tile). `steps` is the squared step of the dummy of each nominal cell. Consecutive
    rows that agree in every partition are added as one, so sorting by label saves time.
    """
    tile_size, feature_count = sums.shape[2], values.shape[1] + codes.shape[1]
    x, z = values[start : start + tile_size].T.copy(), codes[start : start + tile_size].T.copy()
    tile_steps = steps[start : start + tile_size].T.copy()
    d, shared = np.empty(tile_size), np.empty(tile_size)
    run_sum, run_mass = np.zeros(tile_size), np.zeros(tile_size)
    for j in range(len(weights)):
        for t in range(tile_size):
            d[t], shared[t] = 0.0, feature_count
        _add_mismatches(z, tile_steps, codes[j], steps[j], d, shared)
        weight = weights[j]
        if has_missing:
            _add_observed_squares(x, values[j], d, shared)
            for t in range(tile_size):
                run_sum[t] += weight * np.sqrt(d[t] * feature_count / max(shared[t], 1.0))
                run_mass[t] += weight if shared[t] > 0 else 0.0
        else:
            _add_squares(x, values[j], d)
            for t in range(tile_size):
                run_sum[t] += weight * np.sqrt(d[t])
                run_mass[t] += weight
        is_run_end = j + 1 == len(weights)
        for p in range(labels.shape[1]):
            is_run_end = is_run_end or labels[j, p] != labels[j + 1, p]
        if is_run_end:
            for p in range(labels.shape[1]):
                k = labels[j, p]
                for t in range(tile_size):
                    sums[p, k, t] += run_sum[t]
                    masses[p, k, t] += run_mass[t]
            for t in range(tile_size):
                run_sum[t], run_mass[t] = 0.0, 0.0


@kernel
def sum_confusion_squares(labels: Labels, shares: Floats, k: int, run: int) -> Floats:
    """Return Σ p_kl² of the confusion table of `run` with runs 0..run, shape (run + 1,)."""
    squares = np.zeros(run + 1)
    for other in range(run + 1):
        table = np.zeros((k, k))
        for i in range(len(shares)):
            table[labels[run, i], labels[other, i]] += shares[i]
        for a in range(k):
            for b in range(k):
                squares[other] += table[a, b] ** 2
    return squares


@kernel
def compute_consensus_histogram(labels: Labels, shares: Floats, start: int, stop: int) -> Floats:
    """Return the share of pairs co-clustered in 0..R runs, for start ≤ i < stop; shape (R + 1,)."""
    histogram = np.zeros(len(labels) + 1)
    for i in range(start, min(stop, len(shares))):
        co_occurrences = np.zeros(i, np.uint32)
        for run in range(len(labels)):
            label = labels[run, i]
            for j in range(i):
                co_occurrences[j] += labels[run, j] == label
        for j in range(i):
            histogram[co_occurrences[j]] += 2 * shares[i] * shares[j]
        histogram[-1] += shares[i] ** 2
    return histogram
