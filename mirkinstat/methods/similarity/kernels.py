"""Numba kernels for a symmetric similarity matrix. NaN cells are excluded from the fit."""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel

TILE_SIZE = 32  # a tile and its transpose fit in the CPU cache
QUANTISATION_LEVELS = 2.0**20


@kernel
def symmetrise_matrix(values: Floats, out: Floats) -> float:
    """Write the NaN-ignoring mean of `values` and its transpose to `out`. Return max |a − b|."""
    n, max_asymmetry = len(values), 0.0
    for top in range(0, n, TILE_SIZE):
        for left in range(top, n, TILE_SIZE):
            for i in range(top, min(top + TILE_SIZE, n)):
                for j in range(max(left, i), min(left + TILE_SIZE, n)):
                    a, b = values[i, j], values[j, i]
                    if abs(a - b) > max_asymmetry:
                        max_asymmetry = abs(a - b)
                    out[i, j] = out[j, i] = a if np.isnan(b) else b if np.isnan(a) else (a + b) / 2
    return max_asymmetry


@kernel
def compute_row_keys(values: Floats, min_value: float, value_range: float, ranks: Ints) -> Ints:
    """Return a hash (n,) of each row's quantised cells, invariant to the column order."""
    keys = np.zeros(len(values), np.int64)
    scale = QUANTISATION_LEVELS / value_range
    for i in range(len(values)):
        key = 0
        for j in range(len(values)):
            quantised = (
                0 if np.isnan(values[i, j]) else int((values[i, j] - min_value) * scale + 1.4)
            )
            key += quantised * (quantised + ranks[j] * ranks[j])
        keys[i] = key
    return keys


@kernel
def permute_matrix(values: Floats, order: Ints) -> Floats:
    """Return the submatrix (m, m) of `values` with rows and columns in `order` (m,)."""
    out = np.empty((len(order), len(order)))
    for i in range(len(order)):
        row = values[order[i]]
        for j in range(len(order)):
            out[i, j] = row[order[j]]
    return out


@kernel
def subtract_outer_product(matrix: Floats, u: Floats, intensity: float) -> None:
    """B ← B − μuu′, in place."""
    for i in range(len(u)):
        if u[i]:
            for j in range(len(u)):
                matrix[i, j] -= intensity * (u[i] * u[j])


@kernel
def sum_residuals(matrix: Floats, sets: Floats, intensities: Floats, rows: Ints) -> Floats:
    """Return column statistics (4, n) over `rows` of B − Σλzz′: count, Σr, Σr², Σr² over r > 0."""
    n = len(matrix)
    sums, residuals = np.zeros((4, n)), np.empty(n)
    for i in rows:
        for j in range(n):
            residuals[j] = matrix[i, j]
        for k in range(len(sets)):
            weight = intensities[k] * sets[k, i]
            if weight != 0:
                for j in range(n):
                    residuals[j] -= weight * sets[k, j]
        for j in range(n):
            sums[0, j] += 0.0 if np.isnan(residuals[j]) else 1.0
            residuals[j] = 0.0 if np.isnan(residuals[j]) else residuals[j]
        for j in range(n):
            sums[1, j] += residuals[j]
            sums[2, j] += residuals[j] ** 2
        for j in range(n):
            sums[3, j] += residuals[j] ** 2 if residuals[j] > 0 else 0.0
    return sums


@kernel
def optimise_clusters(
    matrix: Floats,
    sets: Bools,
    inverse: Floats,
    intensities: Floats,
    clusters: Bools,
    allowed: Bools,
    tolerance: float,
    approximate: bool,
) -> tuple[Floats, Floats]:
    """Run ADDI-S from each row of `clusters`, in place, refitting the other clusters `sets`.

    For a cluster with m cells that sum to h, sharing g_k cells with set k, the exact gain is
    A²/(m − g′G⁻¹g), where A = h − λ′g and G is the sets' Gram matrix. With no sets it is A²/m.
    Each step makes the best flip; with `approximate`, also those with a quarter of its gain.

    `matrix` is (n, n), `sets` (k, n) and `clusters` (s, n). Returns the gains (s,) and the rows
    (g, m, h) as an array (s, k + 2).
    """
    set_count, n = sets.shape
    gains, products = np.zeros(len(clusters)), np.zeros((len(clusters), set_count + 2))
    set_indices = np.empty((n, set_count), np.uint32)  # the sets that contain each entity
    set_counts = np.zeros(n, np.int64)
    for k in range(set_count):
        for i in range(n):
            if sets[k, i]:
                set_indices[i, set_counts[i]] = k
                set_counts[i] += 1
    diagonal, diagonal_counts = np.zeros(n), np.zeros(n)
    for i in range(n):
        if not np.isnan(matrix[i, i]):
            diagonal[i], diagonal_counts[i] = matrix[i, i], 1.0
    # Per set, then over all entities: the members, and those with a NaN cell against entity i.
    member_counts, missing_counts = np.empty(set_count + 1), np.empty((set_count + 1, n))
    link_sums = np.empty(n)  # the sum of the cells between i and the members
    is_member, flip_gains = np.empty(n, np.bool_), np.empty(n)
    solved, change = np.empty(set_count), np.empty(set_count)  # G⁻¹g, and a flip's change in g
    state = np.empty(4)  # A, m − g′G⁻¹g, the gain, and m
    last = np.uint32(set_count)

    def evaluate_flip(i: int) -> tuple[float, float, float, float]:
        """Return `state` as it would be after flipping entity `i`, and fill `change`."""
        signed_two = -2.0 if is_member[i] else 2.0
        cell_change = (
            signed_two * (member_counts[last] - missing_counts[last, i]) + diagonal_counts[i]
        )
        total = state[0] + signed_two * link_sums[i] + diagonal[i]
        squared_norm, cell_count = state[1] + cell_change, state[3] + cell_change
        for a in range(set_counts[i]):
            k = set_indices[i, a]
            change[a] = signed_two * (member_counts[k] - missing_counts[k, i]) + diagonal_counts[i]
            total -= intensities[k] * change[a]
            cross = solved[k] + inverse[k, k] * change[a] / 2
            for b in range(a):
                cross += inverse[k, set_indices[i, b]] * change[b]
            squared_norm -= 2 * change[a] * cross
        is_independent = squared_norm > 1e-7 * cell_count + 1e-6
        gain = total * abs(total) / squared_norm if is_independent else 0.0
        return total, squared_norm, gain, cell_count

    def apply_flip(i: int, start: int) -> None:
        """Toggle the membership of entity `i`, updating `products[start]` and the running sums."""
        state[0], state[1], state[2], state[3] = evaluate_flip(i)
        sign, nan_count = -1.0 if is_member[i] else 1.0, 0
        products[start, set_count + 1] += 2 * sign * link_sums[i] + diagonal[i]
        is_member[i] = not is_member[i]
        for j in range(n):
            link_sums[j] += 0.0 if np.isnan(matrix[i, j]) else sign * matrix[i, j]
            nan_count += np.isnan(matrix[i, j])
        for a in range(set_counts[i] + 1):
            k = set_indices[i, a] if a < set_counts[i] else last
            member_counts[k] += sign
            if nan_count + diagonal_counts[i] == 1:  # no NaN off the diagonal
                missing_counts[k, i] += sign * nan_count
            else:
                for j in range(n):
                    missing_counts[k, j] += sign if np.isnan(matrix[i, j]) else 0.0
            if k < set_count:
                products[start, k] += change[a]
                for other in range(set_count):
                    solved[other] += inverse[k, other] * change[a]

    for start in range(len(clusters)):
        member_counts[:], missing_counts[:], link_sums[:] = 0.0, 0.0, 0.0
        is_member[:], solved[:], state[:] = False, 0.0, 0.0
        for i in range(n):
            flip_gains[i] = 1.0 if clusters[start, i] else 0.0
        min_gain, is_start = 1.0, True
        while True:
            for i in range(n if min_gain < np.inf else 0):
                if flip_gains[i] >= min_gain and (
                    is_start or evaluate_flip(i)[2] > state[2] + tolerance
                ):
                    apply_flip(i, start)
            best, best_gain = -1, 0.0
            for i in range(n):
                flip_gains[i] = evaluate_flip(i)[2] - state[2] if allowed[i] else 0.0
                if flip_gains[i] > best_gain + tolerance:
                    best, best_gain = i, flip_gains[i]
            if best < 0:
                break
            apply_flip(best, start)
            min_gain, is_start = best_gain / 4 if approximate and state[3] > 100 else np.inf, False
        gains[start], products[start, set_count] = state[2], state[3]
        for i in range(n):
            clusters[start, i] = is_member[i]
    return gains, products
