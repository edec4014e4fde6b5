"""Kernels for column statistics, standardisation and row hashes."""

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel


@kernel
def find_extremes(values: Floats, weights: Floats, depth: int) -> Floats:
    """Return the `depth` largest distinct values of -x and of x in each column.

    The shape is (2, column_count, depth). Values are in descending order, padded with -inf.
    """
    top_values = np.full((2, values.shape[1], depth), -np.inf)
    lower_tails, upper_tails = top_values[0], top_values[1]
    low, high = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
    for i in range(len(values)):
        has_new_extreme = False
        for v in range(len(low)):
            has_new_extreme |= (values[i, v] < low[v]) | (values[i, v] > high[v])
        if has_new_extreme and weights[i] > 0:
            for v in range(len(low)):
                if values[i, v] < low[v]:
                    low[v] = -_insert_extreme(lower_tails, v, -values[i, v])
                if values[i, v] > high[v]:
                    high[v] = _insert_extreme(upper_tails, v, values[i, v])
    return top_values


@kernel
def _insert_extreme(tails: Floats, v: int, value: float) -> float:
    """Insert `value` into the descending `tails[v]`, and return its last element."""
    for index in range(tails.shape[1]):
        if value == tails[v, index]:
            break
        if value > tails[v, index]:
            tails[v, index], value = value, tails[v, index]
    return float(tails[v, -1])


@kernel
def sum_level_weights(codes: Ints, weights: Floats, bounds: Ints) -> tuple[Floats, Ints]:
    """Return the (level_count,) level weights and the (feature_count,) observed value counts."""
    level_weights, counts = np.zeros(bounds[-1]), np.zeros(codes.shape[1], np.int64)
    for i in range(len(codes)):
        for f in range(codes.shape[1]):
            if codes[i, f] >= 0 and weights[i] > 0:
                level_weights[np.uint32(bounds[f] + codes[i, f])] += weights[i]
                counts[f] += 1
    return level_weights, counts


@kernel
def compute_moments(values: Floats, weights: Floats, low: Floats, high: Floats) -> Floats:
    """Return (4, column_count): the count, Σw, Σwu and Σwu² of the values in [low, high].

    u = (x - low) / (high - low), which avoids overflow and loss of precision at large offsets.
    """
    column_count = values.shape[1]
    count, weight_sum, first_moment, second_moment = (
        np.zeros(column_count),
        np.zeros(column_count),
        np.zeros(column_count),
        np.zeros(column_count),
    )
    inverse_ranges = _compute_inverse_ranges(low, high)
    for i in range(len(values)):
        weight = weights[i]
        if weight > 0:
            for v in range(column_count):
                in_bounds = (values[i, v] >= low[v]) & (values[i, v] <= high[v])
                u = (values[i, v] - low[v]) * inverse_ranges[v] if in_bounds else 0.0
                count[v] += 1.0 if in_bounds else 0.0
                weight_sum[v] += weight if in_bounds else 0.0
                first_moment[v] += weight * u
                second_moment[v] += weight * u * u
    sums = np.empty((4, column_count))
    for v in range(column_count):
        sums[0, v], sums[1, v], sums[2, v], sums[3, v] = (
            count[v],
            weight_sum[v],
            first_moment[v],
            second_moment[v],
        )
    return sums


@kernel
def _compute_inverse_ranges(low: Floats, high: Floats) -> Floats:
    """Return 1 / (high - low), shape (column_count,), with the range clamped to 1e-308 or more."""
    inverse = np.empty(len(low))
    for v in range(len(low)):
        inverse[v] = 1 / max(high[v] - low[v], 1e-308)
    return inverse


@kernel
def standardise_in_place(
    values: Floats,
    codes: Ints,
    shift: Floats,
    unit: Floats,
    low: Floats,
    high: Floats,
    bounds: Ints,
) -> Ints:
    """Replace x by (x - shift) / unit, or by NaN outside [low, high]; offset `codes` by `bounds`.

    Returns (n,) labels: 0, or -1 for a row with no observed value.
    """
    labels = np.empty(len(values), np.int32)
    for i in range(len(values)):
        is_observed = False
        for v in range(values.shape[1]):
            x = values[i, v]
            in_bounds = (x >= low[v]) & (x <= high[v])
            values[i, v] = (x - shift[v]) / unit[v] if in_bounds else np.nan
            is_observed |= in_bounds
        for f in range(codes.shape[1]):
            is_observed |= codes[i, f] >= 0
            codes[i, f] = codes[i, f] + bounds[f] if codes[i, f] >= 0 else -1
        labels[i] = 0 if is_observed else -1
    return labels


@kernel
def hash_rows(
    values: Floats, codes: Ints, low: Floats, high: Floats, salts: NDArray[np.uint64]
) -> NDArray[np.uint64]:
    """Return the (n,) 64-bit row hashes: sums of value hashes, each salted by its column.

    A number is hashed by its distance from the nearer of `low` and `high`, relative to the range,
    to 32 significant bits. The hash is invariant to units, and one extreme value causes no
    collisions.
    """
    hashes = np.empty(len(values), np.uint64)
    column_count, inverse_ranges = values.shape[1], _compute_inverse_ranges(low, high)
    for i in range(len(values)):
        row_hash = np.uint64(0)
        for v in range(column_count):
            above, below = values[i, v] - low[v], high[v] - values[i, v]
            # The minimum maps to 0.0 and the maximum to -0.0, whose bits differ.
            relative_offset = (
                abs(above) if above < 0.7071 * below else -abs(below)
            ) * inverse_ranges[v]
            bits = np.float64(relative_offset if (above >= 0) & (below >= 0) else 2.0).view(
                np.uint64
            )
            row_hash += mix_bits(((bits + np.uint64(700_001)) >> np.uint64(20)) + salts[v])
        for f in range(codes.shape[1]):
            row_hash += mix_bits(np.uint64(np.int64(codes[i, f])) + salts[column_count + f])
        hashes[i] = row_hash
    return hashes


@kernel
def mix_bits(bits: np.uint64) -> np.uint64:
    """Return the SplitMix64 finaliser of `bits`."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
