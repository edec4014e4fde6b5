"""Sums over the rows of each cluster, for describing a partition."""

import math

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel, summing_kernel


@kernel
def sum_cluster_moments(
    values: Floats, weights: Floats, labels: Ints, pivots: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return Σw, Σwe and Σwe² over observed values, e = y - pivot, each (k, features)."""
    mass, first_moment, second_moment = (
        np.zeros(pivots.shape),
        np.zeros(pivots.shape),
        np.zeros(pivots.shape),
    )
    for i in range(len(labels)):
        if labels[i] >= 0 and weights[i] > 0:
            k, weight = np.uint32(labels[i]), weights[i]
            for v in range(values.shape[1]):
                e = values[i, v] - pivots[k, v]
                is_observed = e == e
                e = e if is_observed else 0.0
                mass[k, v] += weight if is_observed else 0.0
                first_moment[k, v] += weight * e
                second_moment[k, v] += weight * e * e
    return mass, first_moment, second_moment


@kernel
def sum_residual_cubes(values: Floats, weights: Floats, labels: Ints, means: Floats) -> Floats:
    """Return Σw(y - mean)³ over observed values, shape (k, features)."""
    cubes = np.zeros(means.shape)
    for i in range(len(labels)):
        if labels[i] >= 0 and weights[i] > 0:
            k = np.uint32(labels[i])
            for v in range(values.shape[1]):
                e = values[i, v] - means[k, v]
                cubes[k, v] += weights[i] * e * e * e if e == e else 0.0
    return cubes


@kernel
def sum_level_weights(
    codes: Ints, weights: Floats, labels: Ints, k: int, level_count: int
) -> tuple[Floats, Floats]:
    """Return the weight per cluster (k,) and per cluster and level (k, level_count)."""
    size, table = np.zeros(k), np.zeros((k, level_count))
    for i in range(len(labels)):
        if labels[i] >= 0:
            size[np.uint32(labels[i])] += weights[i]
            for f in range(codes.shape[1]):
                if codes[i, f] >= 0:
                    table[np.uint32(labels[i]), np.uint32(codes[i, f])] += weights[i]
    return size, table


@summing_kernel
def find_nearest_members(
    values: Floats,
    codes: Ints,
    weights: Floats,
    labels: Ints,
    centres: Floats,
    lookup: Floats,
    missing_penalty: Floats,
    l1: bool,
    count: int,
) -> tuple[Floats, Ints]:
    """Return the distances and indices, each (k, count), of the rows nearest to each centre.

    A missing value of feature v adds `missing_penalty[k, v]`. Unfilled entries have distance inf.
    """
    quantitative_count = values.shape[1]
    distances = np.full((len(centres), count), np.inf)
    row_indices = np.zeros((len(centres), count), np.int64)
    for i in range(len(labels)):
        if labels[i] < 0 or weights[i] == 0:
            continue
        k, d = np.uint32(labels[i]), 0.0
        for f in range(codes.shape[1]):
            d += (
                lookup[k, np.uint32(codes[i, f] + 1)]
                if codes[i, f] >= 0
                else missing_penalty[k, quantitative_count + f]
            )
        for v in range(quantitative_count):
            e, penalty = abs(values[i, v] - centres[k, v]), missing_penalty[k, v]
            d += penalty if e != e else e * (1.0 if l1 else e)
        if d < distances[k, count - 1]:
            rank = count - 1
            while rank and d < distances[k, rank - 1]:
                distances[k, rank] = distances[k, rank - 1]
                row_indices[k, rank] = row_indices[k, rank - 1]
                rank -= 1
            distances[k, rank], row_indices[k, rank] = d, i
    return distances, row_indices


@kernel
def compute_log_mid_p(x: Floats, draws: Floats, successes: Floats, n: Floats) -> Floats:
    """Return log(P(X > x) + P(X = x) / 2) elementwise, for a hypergeometric X.

    The series converges quickly when `x` is above the mean. Counts may be fractional.
    """
    log_p = np.empty(len(x))
    for i in range(len(x)):
        a, b, c = x[i], draws[i] - x[i], successes[i] - x[i]
        d = n[i] - a - b - c
        log_p[i] = (
            _compute_log_binomial(a, c)
            + _compute_log_binomial(b, d)
            - _compute_log_binomial(a + b, c + d)
        )
        term, tail = 1.0, 0.5
        while b > 0 and c > 0 and term > 1e-17 * tail:
            term *= b * c / ((a + 1) * (d + 1))
            a, b, c, d, tail = a + 1, b - 1, c - 1, d + 1, tail + term
        log_p[i] += math.log(tail)
    return log_p


@kernel
def _compute_log_binomial(selected: float, remaining: float) -> float:
    """Return the log of the binomial coefficient C(selected + remaining, selected)."""
    return (
        math.lgamma(selected + remaining + 1)
        - math.lgamma(selected + 1)
        - math.lgamma(remaining + 1)
    )
