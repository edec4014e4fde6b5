"""K-Means kernels for weighted rows with missing values and nominal codes.

The sufficient statistics `sums` have a row per cluster: the weighted sum of each coordinate (Σwy
for a quantitative feature, Σw for a level), then each feature's observed weight, then the cluster's
weight. They are additive over blocks.

Distances are computed in tiles of `TILE_SIZE` rows, vectorised across rows. A nominal feature costs
one read of `lookup`, the distance from each level to each centre.
"""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel
from mirkinstat.core.prefetch import prefetch_row

TILE_SIZE = 96
# A centre must be nearer by this factor to beat an earlier one, so rounding cannot break a tie.
TIE_FACTOR = 1 - 1e-11
# Absolute margin, as a share of the largest squared coordinate: a row with missing values can
# have distance 0 to two centres.
ZERO_DISTANCE_TOLERANCE = 1e-27
# A weight below this share of the total is rounding error.
ZERO_WEIGHT_TOLERANCE = 1e-13
MAX_ITERATIONS = 10_000


@kernel
def build_level_lookup(centres: Floats, bounds: Ints, off: Floats, on: Floats, l1: bool) -> Floats:
    """Return the distances (k, levels + 1) from centres to levels. Column 0 is a missing value."""
    quantitative_count = centres.shape[1] - len(off)
    lookup = np.zeros((len(centres), len(off) + 1))
    for k in range(len(centres)):
        for f in range(len(bounds) - 1):
            all_off = 0.0
            for j in range(bounds[f], bounds[f + 1]):
                off_term, on_term = (
                    off[j] - centres[k, quantitative_count + j],
                    on[j] - centres[k, quantitative_count + j],
                )
                off_term, on_term = (
                    (abs(off_term), abs(on_term))
                    if l1
                    else (off_term * off_term, on_term * on_term)
                )
                all_off += off_term
                lookup[k, j + 1] = on_term - off_term
            for j in range(bounds[f], bounds[f + 1]):
                lookup[k, j + 1] = max(lookup[k, j + 1] + all_off, 0.0)
    return lookup


@kernel
def _load_tile(values: Floats, codes: Ints, rows: Ints, x: Floats, z: Ints) -> bool:
    """Transpose the first `TILE_SIZE` of `rows` into `x` and `z`. Return whether `x` has a NaN."""
    has_missing = False
    for t in range(min(TILE_SIZE, len(rows))):
        prefetch_row(values, rows[np.uint32(min(t + 8, len(rows) - 1))])
        i = np.uint32(rows[t])
        for column in range(values.shape[1]):
            x[column, t] = values[i, column]
        for f in range(codes.shape[1]):
            z[f, t] = codes[i, f] + 1
    for column in range(len(x)):
        for t in range(TILE_SIZE):
            has_missing |= x[column, t] != x[column, t]
    return has_missing


@kernel
def _compute_tile_distances(
    x: Floats, z: Ints, centres: Floats, lookup: Floats, l1: bool, has_missing: bool, d: Floats
) -> None:
    """Fill `d` (k, TILE_SIZE) with the centre-to-row distances over observed cells."""
    for k in range(len(d)):
        for t in range(TILE_SIZE):
            d[k, t] = 0.0
    quad_count = 0 if l1 or has_missing else len(x) // 4
    for quad in range(quad_count):
        v = 4 * quad
        for k in range(len(d)):
            c0, c1, c2, c3 = centres[k, v], centres[k, v + 1], centres[k, v + 2], centres[k, v + 3]
            for t in range(TILE_SIZE):
                e0, e1, e2, e3 = x[v, t] - c0, x[v + 1, t] - c1, x[v + 2, t] - c2, x[v + 3, t] - c3
                d[k, t] = d[k, t] + e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3
    for column in range(np.uint32(4 * quad_count), np.uint32(len(x))):
        for k in range(len(d)):
            c0 = centres[k, column]
            for t in range(TILE_SIZE):
                e0 = x[column, t] - c0
                e0 = e0 if e0 == e0 else 0.0
                d[k, t] = d[k, t] + abs(e0) if l1 else d[k, t] + e0 * e0
    # Lookups do not vectorise, so the loop is unrolled over four centres per level read.
    remainder = len(d) % 4
    for k in range(remainder, len(d) if len(z) else 0, 4):
        a, b, c, e = np.uint32(k), np.uint32(k + 1), np.uint32(k + 2), np.uint32(k + 3)
        for t in range(TILE_SIZE):
            d0, d1, d2, d3 = d[a, t], d[b, t], d[c, t], d[e, t]
            for f in range(len(z)):
                j = np.uint32(z[f, t])
                d0, d1 = d0 + lookup[a, j], d1 + lookup[b, j]
                d2, d3 = d2 + lookup[c, j], d3 + lookup[e, j]
            d[a, t], d[b, t], d[c, t], d[e, t] = d0, d1, d2, d3
    for k in range(remainder):
        for f in range(len(z)):
            for t in range(TILE_SIZE):
                d[k, t] += lookup[k, np.uint32(z[f, t])]


@kernel
def find_two_nearest(
    values: Floats, codes: Ints, rows: Ints, centres: Floats, lookup: Floats, l1: bool
) -> tuple[Ints, Floats, Floats]:
    """Return the nearest centre and the two smallest distances of `rows`, each (len(rows),)."""
    padded_count = len(rows) + TILE_SIZE
    nearest, best, second = (
        np.empty(padded_count, np.int32),
        np.empty(padded_count),
        np.empty(padded_count),
    )
    x, z = np.zeros((values.shape[1], TILE_SIZE)), np.zeros((codes.shape[1], TILE_SIZE), np.int32)
    d = np.empty((len(centres), TILE_SIZE))
    tile_best, tile_second, tile_labels = (
        np.empty(TILE_SIZE),
        np.empty(TILE_SIZE),
        np.empty(TILE_SIZE),
    )
    tolerance = 0.0
    for coordinate in centres.flat:
        tolerance = max(tolerance, 0.0 if l1 else ZERO_DISTANCE_TOLERANCE * coordinate**2)
    for start in range(0, len(rows), TILE_SIZE):
        has_missing = _load_tile(values, codes, rows[start:], x, z)
        _compute_tile_distances(x, z, centres, lookup, l1, has_missing, d)
        for t in range(TILE_SIZE):
            tile_best[t], tile_second[t], tile_labels[t] = np.inf, np.inf, 0.0
        for k in range(len(centres)):
            for t in range(TILE_SIZE):
                distance, minimum, second_minimum, label = (
                    d[k, t],
                    tile_best[t],
                    tile_second[t],
                    tile_labels[t],
                )
                is_nearer = distance < minimum * TIE_FACTOR - tolerance
                larger = minimum if is_nearer else distance
                tile_second[t] = larger if larger < second_minimum else second_minimum
                tile_best[t], tile_labels[t] = (
                    (distance if is_nearer else minimum),
                    (k if is_nearer else label),
                )
        labels_out, best_out, second_out = nearest[start:], best[start:], second[start:]
        for t in range(TILE_SIZE):
            labels_out[t], best_out[t], second_out[t] = (
                np.int32(tile_labels[t]),
                tile_best[t],
                tile_second[t],
            )
    return nearest[: len(rows)], best[: len(rows)], second[: len(rows)]


@kernel
def compute_all_distances(values: Floats, codes: Ints, centres: Floats, lookup: Floats) -> Floats:
    """Return the squared distances (k, rows) from each centre to each row."""
    rows = np.arange(len(values)).astype(np.int32)
    x, z = np.zeros((values.shape[1], TILE_SIZE)), np.zeros((codes.shape[1], TILE_SIZE), np.int32)
    d, distances = np.empty((len(centres), TILE_SIZE)), np.empty((len(centres), len(rows)))
    for start in range(0, len(rows), TILE_SIZE):
        has_missing = _load_tile(values, codes, rows[start:], x, z)
        _compute_tile_distances(x, z, centres, lookup, bool(np.False_), has_missing, d)
        for k in range(len(centres)):
            for t in range(min(TILE_SIZE, len(rows) - start)):
                distances[k, start + t] = d[k, t]
    return distances


@kernel
def _update_sums(
    values: Floats,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    labels: Ints,
    sign: float,
    sums: Floats,
) -> None:
    """Add `sign` times each of `rows` to its cluster's `sums`. Negative labels are skipped."""
    quantitative_count, nominal_count = values.shape[1], codes.shape[1]
    weight_offset = sums.shape[1] - 1 - quantitative_count - nominal_count
    levels, observed, nominal_observed = (
        sums[:, quantitative_count:],
        sums[:, weight_offset:],
        sums[:, weight_offset + quantitative_count :],
    )
    cluster_weights = np.zeros(len(sums))
    for t in range(len(rows)):
        i = np.uint32(rows[t])
        if labels[i] < 0:
            continue
        k, weight, is_incomplete = np.uint32(labels[i]), sign * weights[i], False
        cluster_weights[k] += weight
        for v in range(quantitative_count):
            is_incomplete |= values[i, v] != values[i, v]
            sums[k, v] += weight * values[i, v] if values[i, v] == values[i, v] else 0.0
        for v in range(quantitative_count if is_incomplete else 0):
            observed[k, v] -= 0.0 if values[i, v] == values[i, v] else weight
        for f in range(nominal_count):
            if codes[i, f] >= 0:
                levels[k, np.uint32(codes[i, f])] += weight
            else:
                nominal_observed[k, f] -= weight
    for cluster in range(len(sums)):
        for v in range(observed.shape[1]):
            observed[cluster, v] += cluster_weights[cluster]


@kernel
def accumulate_sums(
    values: Floats, codes: Ints, weights: Floats, labels: Ints, sums: Floats
) -> None:
    """Add each labelled row to its cluster's row of `sums`."""
    _update_sums(values, codes, weights, np.arange(len(labels)).astype(np.int32), labels, 1.0, sums)


@kernel
def reassign_rows(
    values: Floats,
    codes: Ints,
    weights: Floats,
    centres: Floats,
    lookup: Floats,
    drift: Floats,
    labels: Ints,
    drift_limits: Floats,
    sums: Floats,
) -> None:
    """Assign rows to their nearest centres, and update `sums` for rows whose label changes.

    `drift[k]` bounds, by the triangle inequality and cumulatively over iterations, how much nearer
    another centre can have become than centre k. Row i cannot change cluster until its cluster's
    drift reaches `drift_limits[i]` (Hamerly's two bounds, as one number). A row starts with label
    -1 and limit -inf.
    """
    candidates = np.empty(len(labels), np.int32)
    candidate_count = 0
    for i in range(len(labels)):
        candidates[np.uint32(candidate_count)] = i
        candidate_count += drift_limits[i] <= drift[np.uint32(max(labels[i], 0))]
    nearest, best, second = find_two_nearest(
        values, codes, candidates[:candidate_count], centres, lookup, bool(np.False_)
    )
    for t in range(candidate_count):
        best[t] = np.sqrt(second[t]) * TIE_FACTOR - np.sqrt(best[t])
    moved_count = 0
    for t in range(candidate_count):
        row, k = np.uint32(candidates[t]), nearest[t]
        drift_limits[row] = best[t] + drift[np.uint32(k)] * TIE_FACTOR
        candidates[np.uint32(moved_count)], nearest[np.uint32(moved_count)] = row, k
        moved_count += k != labels[row]
    _update_sums(values, codes, weights, candidates[:moved_count], labels, -1.0, sums)
    for t in range(moved_count):
        labels[candidates[t]] = nearest[t]
    _update_sums(values, codes, weights, candidates[:moved_count], labels, 1.0, sums)


@kernel
def compute_cluster_means(sums: Floats, bounds: Ints, off: Floats, on: Floats) -> Floats:
    """Return the standardised means (k, coordinates), with 0 where no cell is observed."""
    nominal_count = len(bounds) - 1
    quantitative_count = (sums.shape[1] - 1 - len(off) - nominal_count) // 2
    width = quantitative_count + len(off)
    min_weight = 0.0
    for k in range(len(sums)):
        min_weight += ZERO_WEIGHT_TOLERANCE * sums[k, -1]
    centres = np.zeros((len(sums), width))
    for k in range(len(sums)):
        for v in range(quantitative_count):
            if sums[k, width + v] > min_weight:
                centres[k, v] = sums[k, v] / sums[k, width + v]
        for f in range(nominal_count):
            if sums[k, width + quantitative_count + f] > min_weight:
                inverse_weight = 1 / sums[k, width + quantitative_count + f]
                for j in range(bounds[f], bounds[f + 1]):
                    centres[k, quantitative_count + j] = (
                        off[j] + (on[j] - off[j]) * sums[k, quantitative_count + j] * inverse_weight
                    )
    return centres


@kernel
def get_observed_weights(sums: Floats, bounds: Ints) -> Floats:
    """Return each cluster's observed weight per coordinate, (k, coordinates)."""
    nominal_count = len(bounds) - 1
    quantitative_count = (sums.shape[1] - 1 - bounds[-1] - nominal_count) // 2
    width = quantitative_count + bounds[-1]
    observed = np.empty((len(sums), width))
    for k in range(len(sums)):
        for v in range(quantitative_count):
            observed[k, v] = sums[k, width + v]
        for f in range(nominal_count):
            for j in range(quantitative_count + bounds[f], quantitative_count + bounds[f + 1]):
                observed[k, j] = sums[k, width + quantitative_count + f]
    return observed


@kernel
def update_centres(centres: Floats, new_centres: Floats, drift: Floats) -> float:
    """Copy `new_centres` into `centres`, update `drift` and return the largest shift."""
    shifts = np.zeros(len(centres))
    max_shift, second_shift = 0.0, 0.0
    for k in range(len(centres)):
        for j in range(centres.shape[1]):
            shifts[k] += (new_centres[k, j] - centres[k, j]) ** 2
            centres[k, j] = new_centres[k, j]
        shifts[k] = np.sqrt(shifts[k])
        max_shift, second_shift = (
            max(max_shift, shifts[k]),
            max(second_shift, min(max_shift, shifts[k])),
        )
    for k in range(len(centres)):
        drift[k] += shifts[k] + (second_shift if shifts[k] == max_shift else max_shift)
    return max_shift


@kernel
def run_lloyd(
    values: Floats,
    codes: Ints,
    weights: Floats,
    centres: Floats,
    bounds: Ints,
    off: Floats,
    on: Floats,
    sums: Floats,
    tolerance: float,
) -> Ints:
    """Run K-Means in place until no centre shifts by more than `tolerance`. Return the labels."""
    labels, drift_limits = np.full(len(weights), -1, np.int32), np.full(len(weights), -np.inf)
    drift = np.zeros(len(centres))
    for _ in range(MAX_ITERATIONS):
        lookup = build_level_lookup(centres, bounds, off, on, bool(np.False_))
        reassign_rows(values, codes, weights, centres, lookup, drift, labels, drift_limits, sums)
        if (
            update_centres(centres, compute_cluster_means(sums, bounds, off, on), drift)
            <= tolerance
        ):
            break
    return labels
