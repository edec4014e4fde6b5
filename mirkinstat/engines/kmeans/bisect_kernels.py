"""Kernels that bisect all clusters along their principal axes."""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel, summing_kernel

POWER_ITERATIONS = 5
BIN_COUNT = 61
MIN_IMPROVEMENT_FACTOR = 1 + 1e-9


@kernel
def bisect_clusters(
    values: Floats,
    codes: Ints,
    weights: Floats,
    labels: Ints,
    distances: Floats,
    centres: Floats,
    bounds: Ints,
    off: Floats,
    on: Floats,
) -> tuple[Ints, Floats]:
    """Return labels (rows,) of the halves, and each cluster's scatter along its axis (k,).

    Cluster c splits into 2c and 2c + 1 at the best threshold on its principal axis. The axis comes
    from power iteration, started at the row with the largest `distances`.
    """
    k, quantitative_count = len(centres), values.shape[1]
    deviations = np.empty_like(values)
    scores, max_distances, seeds = np.zeros(len(labels)), np.zeros(k), np.zeros(k, np.int64)
    for i in range(len(labels)):
        for v in range(quantitative_count):
            deviation = values[i, v] - centres[np.uint32(labels[i]), v]
            deviations[i, v] = deviation if deviation == deviation else 0.0
        if distances[i] > max_distances[labels[i]] * MIN_IMPROVEMENT_FACTOR:
            max_distances[labels[i]], seeds[labels[i]] = distances[i], i
    for c in range(k):
        scores[seeds[c]] += max_distances[c] > 0
    for _ in range(POWER_ITERATIONS + 1):
        _apply_power_iteration(deviations, codes, weights, labels, centres, bounds, off, on, scores)
    axis_scatters = np.zeros(k)
    for i in range(len(labels)):
        axis_scatters[labels[i]] += weights[i] * scores[i] ** 2
    return _split_at_best_thresholds(scores, weights, labels, k), axis_scatters


@summing_kernel
def _apply_power_iteration(
    deviations: Floats,
    codes: Ints,
    weights: Floats,
    labels: Ints,
    centres: Floats,
    bounds: Ints,
    off: Floats,
    on: Floats,
    scores: Floats,
) -> None:
    """Replace the scores by the rows' projections on their cluster's axis Σ w·score·(y - c)."""
    k, quantitative_count, nominal_count = len(centres), deviations.shape[1], codes.shape[1]
    axes, levels, score_sums = (
        np.zeros((k, quantitative_count)),
        np.zeros((k, len(on) + 1)),
        np.zeros((k, nominal_count)),
    )
    for i in range(len(labels)):
        label, weighted_score = np.uint32(labels[i]), weights[i] * scores[i]
        for v in range(quantitative_count):
            axes[label, v] += weighted_score * deviations[i, v]
        for f in range(nominal_count):
            levels[label, np.uint32(codes[i, f] + 1)] += weighted_score
            score_sums[label, f] += weighted_score if codes[i, f] >= 0 else 0.0
    norms = np.zeros(k)
    for c in range(k):
        for v in range(quantitative_count):
            norms[c] += axes[c, v] ** 2
        levels[c, 0] = 0.0
        for f in range(nominal_count):
            # Each level's entry becomes the projection of a row of that level.
            all_off = 0.0
            for j in range(bounds[f], bounds[f + 1]):
                off_deviation = off[j] - centres[c, quantitative_count + j]
                coordinate = levels[c, j + 1] * (on[j] - off[j]) + score_sums[c, f] * off_deviation
                norms[c] += coordinate**2
                all_off += off_deviation * coordinate
                levels[c, j + 1] = (on[j] - off[j]) * coordinate
            for j in range(bounds[f], bounds[f + 1]):
                levels[c, j + 1] += all_off
        norms[c] = 1 / np.sqrt(norms[c]) if norms[c] > 0 else 0.0
    for i in range(len(labels)):
        label, score = np.uint32(labels[i]), 0.0
        for v in range(quantitative_count):
            score += deviations[i, v] * axes[label, v]
        for f in range(nominal_count):
            score += levels[label, np.uint32(codes[i, f] + 1)]
        scores[i] = score * norms[label]


@kernel
def _split_at_best_thresholds(scores: Floats, weights: Floats, labels: Ints, k: int) -> Ints:
    """Return labels (rows,) of the halves, split at the bin edge maximising n·u²/(m(n - m))."""
    max_scores = np.zeros(k)
    for i in range(len(labels)):
        max_scores[labels[i]] = max(max_scores[labels[i]], abs(scores[i]) * MIN_IMPROVEMENT_FACTOR)
    bins = np.zeros(len(labels), np.int32)
    mass, moment = np.zeros((k, BIN_COUNT)), np.zeros((k, BIN_COUNT))
    for i in range(len(labels)):
        if max_scores[labels[i]] > 0:
            bins[i] = int((1 + scores[i] / max_scores[labels[i]]) * BIN_COUNT / 2)
        mass[labels[i], bins[i]] += weights[i]
        moment[labels[i], bins[i]] += weights[i] * scores[i]
    thresholds = np.full(k, BIN_COUNT)
    for c in range(k):
        for b in range(1, BIN_COUNT):
            mass[c, b] += mass[c, b - 1]
            moment[c, b] += moment[c, b - 1]
        best = 0.0
        for b in range(BIN_COUNT):
            below, above = mass[c, b], mass[c, -1] - mass[c, b]
            if (
                below > 0
                and above > 0
                and moment[c, b] ** 2 / below / above > best * MIN_IMPROVEMENT_FACTOR
            ):
                best, thresholds[c] = moment[c, b] ** 2 / below / above, b
    for i in range(len(labels)):
        bins[i] = 2 * labels[i] + (bins[i] > thresholds[labels[i]])
    return bins
