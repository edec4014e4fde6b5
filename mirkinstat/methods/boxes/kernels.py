"""Numba kernels of the box search.

A line is a row or a column. An `AxisView` is (residual (n, m), observed (n, m), weights (n,)),
with n lines. The matrix is stored in both orientations, so that every line is contiguous. A
cell's weight is the product of its row and column weights, and a missing cell has residual 0.
The residuals include the background, which is passed as `level`.
"""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel, summing_kernel

AxisView = tuple[Floats, Bools, Floats]

MIN_GAIN_RATIO = 1 + 1e-10  # prevents cycles caused by rounding


@kernel
def _update_members(
    view: AxisView, members: Bools, new_members: Bools, sums: Floats, weight_sums: Floats
) -> None:
    """Set `members` (n,) to `new_members`, updating `sums` and `weight_sums` (m,) in place."""
    residual, observed, weights = view
    for i in range(len(members)):
        if members[i] != new_members[i]:
            members[i] = new_members[i]
            weight = weights[i] if new_members[i] else -weights[i]
            line, line_observed = residual[i], observed[i]
            for j in range(len(sums)):
                sums[j] += weight * line[j]
                weight_sums[j] += weight * line_observed[j]


@kernel
def _argsort_descending(lines: Ints, means: Floats) -> Ints:
    """Return `lines` by descending positive mean: radix-sorted on 32 bits (6 digits)."""
    bits = means.view(np.int64)
    buffer, offsets = np.empty_like(lines), np.empty(257, np.int64)
    for shift in range(32, 64, 8):
        offsets[:] = 0
        for i in lines:
            offsets[(~bits[i] >> shift & 255) + 1] += 1
        for digit in range(256):
            offsets[digit + 1] += offsets[digit]
        for i in lines:
            digit = ~bits[i] >> shift & 255
            buffer[offsets[digit]] = i
            offsets[digit] += 1
        lines, buffer = buffer, lines
    return lines


@kernel
def _select_best_lines(
    sums: Floats,
    weight_sums: Floats,
    weights: Floats,
    level: float,
    sign: float,
    min_gain: float,
    size_penalty: float,
) -> tuple[Bools, float, float]:
    """Return the mask (n,) with the greatest g = A²/weight given the crossing lines, its g and λ.

    The optimum consists of the lines with the highest means, so one sort finds it. Its λ² is at
    least `min_gain` / total weight and its members have means above λ/2, so other lines are
    skipped. `size_penalty` multiplies the log of the number of sets of the same size.
    """
    means = np.zeros(len(sums))
    total_weight = 0.0
    for i in range(len(sums)):
        if weight_sums[i] > 1e-14:
            means[i] = sign * (sums[i] / weight_sums[i] - level)
            total_weight += weights[i] * weight_sums[i] * (means[i] > 0)
    order = _argsort_descending(
        np.flatnonzero(means > 0.499 * np.sqrt(min_gain / total_weight)), means
    )
    total = weight = best = intensity = penalty = 0.0
    size, best_score = 0, -np.inf
    for position, i in enumerate(order):
        total += weights[i] * weight_sums[i] * means[i]
        weight += weights[i] * weight_sums[i]
        if size_penalty:
            penalty += size_penalty * np.log((len(sums) - position) / (position + 1))
        if total * total / weight - penalty > best_score:
            best, intensity, size = total * total / weight, total / weight, position + 1
            best_score = MIN_GAIN_RATIO * best - penalty
    selected = np.zeros(len(sums), np.bool_)
    selected[order[:size]] = True
    return selected, best, sign * intensity


@kernel
def optimise_box(
    first: AxisView,
    second: AxisView,
    start: Bools,
    level: float,
    sign: float,
    max_steps: int,
    size_penalty: float,
) -> tuple[Bools, Bools, float, float]:
    """Optimise each axis in turn from the lines `start` of `first`, for up to `max_steps` steps.

    Returns the masks (n,) and (m,), g and λ. At convergence with no `size_penalty`, no single
    flip increases g.
    """
    n, m = first[0].shape
    members, crossing = np.zeros(n, np.bool_), np.zeros(m, np.bool_)
    member_sums, member_weight_sums, sums, weight_sums = (
        np.zeros(n),
        np.zeros(n),
        np.zeros(m),
        np.zeros(m),
    )
    _update_members(first, members, start, sums, weight_sums)
    best = intensity = 0.0
    for _ in range(max_steps):
        new_members, gain, value = _select_best_lines(
            sums, weight_sums, second[2], level, sign, best, size_penalty
        )
        if gain <= MIN_GAIN_RATIO * best:
            break
        best, intensity = gain, value
        _update_members(second, crossing, new_members, member_sums, member_weight_sums)
        new_members, gain, value = _select_best_lines(
            member_sums, member_weight_sums, first[2], level, sign, best, size_penalty
        )
        if gain <= MIN_GAIN_RATIO * best:
            break
        best, intensity = gain, value
        _update_members(first, members, new_members, sums, weight_sums)
    return members, crossing, best, intensity


@kernel
def subtract_box(view: AxisView, lines: Bools, crossing: Bools, intensity: float) -> None:
    """Subtract `intensity` from the observed cells of `lines` × `crossing`, in place."""
    residual, observed, _ = view
    inside = np.flatnonzero(crossing)
    for i in np.flatnonzero(lines):
        for j in inside:
            residual[i, j] -= intensity * observed[i, j]


@kernel
def sum_signed_squares(view: AxisView, crossing_weights: Floats, level: float) -> Floats:
    """Return the weighted sums (2, m) of squared positive and negative residuals per column."""
    residual, observed, weights = view
    n, m = residual.shape
    above, below = np.zeros(m), np.zeros(m)
    for i in range(n):  # summed across the other side's lines, which vectorises
        line, line_observed, weight = residual[i], observed[i], weights[i]
        for j in range(m):
            value = line[j] - level * line_observed[j]
            above[j] += weight * max(value, 0.0) ** 2
            below[j] += weight * min(value, 0.0) ** 2
    return np.stack((above * crossing_weights, below * crossing_weights))


@kernel
def build_normal_equations(
    view: AxisView, column_weights: Floats, rows: Bools, columns: Bools
) -> tuple[Floats, Floats]:
    """Return G (k, k), the weight shared by each pair of boxes, and h (k,), their weighted sums."""
    values, observed, weights = view
    k = len(rows)
    gram, sums = np.zeros((k, k)), np.zeros(k)
    for a in range(k):
        column_indices = np.flatnonzero(columns[a])
        lines = np.flatnonzero(rows[a])
        for b in range(a + 1):
            shared = column_indices[columns[b][column_indices]]
            for i in lines[rows[b][lines]]:
                weight = total = 0.0
                for j in shared:
                    weight += column_weights[j] * observed[i, j]
                    total += column_weights[j] * values[i, j]
                gram[a, b] += weights[i] * weight
                if a == b:
                    sums[a] += weights[i] * total
            gram[b, a] = gram[a, b]
    return gram, sums


@kernel
def hash_rows_and_columns(bits: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Return order-invariant hashes of the rows (n,) and columns (m,) of the uint64 `bits`."""
    n, m = bits.shape
    rows, columns = np.zeros(n, np.uint64), np.ones(m, np.uint64)
    multiplier, half_width = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    for _ in range(rounds):
        new_rows, new_columns = np.zeros(n, np.uint64), np.zeros(m, np.uint64)
        for i in range(n):
            row_hash, total = rows[i] * multiplier, np.uint64(0)
            for j in range(m):
                mixed = bits[i, j] + row_hash + columns[j]
                mixed = (mixed ^ (mixed >> half_width)) * multiplier
                mixed = (mixed ^ (mixed >> half_width)) * multiplier
                total += mixed
                new_columns[j] += mixed
            new_rows[i] = total
        rows, columns = new_rows, new_columns
    return rows, columns


@kernel
def bin_values(
    values: Floats, observed: Bools, centre: float, unit: float
) -> tuple[Floats, Floats]:
    """Return the means and counts of bins of (value - `centre`)/`unit`, over the observed cells.

    Bins are keyed by the leading 15 bits of a float32, so their relative width is about 2%.
    """
    sums, counts = np.zeros(1 << 15), np.zeros(1 << 15)
    for i in range(len(values)):
        line = (values[i] - centre) / unit
        bin_keys = line.astype(np.float32).view(np.uint32)
        for j in range(len(line)):
            if observed[i, j]:
                sums[bin_keys[j] >> 17] += line[j]
                counts[bin_keys[j] >> 17] += 1
    used = counts > 0
    return sums[used] / counts[used], counts[used]


@kernel
def bound_log_subset_count(values: Floats, counts: Floats, size: float, total: float) -> float:
    """Return an upper bound on the log count of `size`-cell subsets with a sum of at least `total`.

    For any t >= 0 and u it is at most Σ log(1 + exp(t·x + u)) - t·total - u·size, a convex
    function that damped Newton steps minimise.
    """
    x = values - total / size

    def evaluate_bound(t: float, u: float) -> float:
        return float((counts * np.logaddexp(0.0, t * x + u)).sum() - u * size)

    t, u = 0.0, np.log(size / max(counts.sum() - size, 0.5))
    best = evaluate_bound(t, u)
    for _ in range(100):
        p = 1 / (1 + np.exp(-t * x - u))
        curvature = counts * p * (1 - p)
        by_t, by_u = (counts * p * x).sum(), (counts * p).sum() - size
        tt, tu, uu = (
            (curvature * x * x).sum() + 1e-12,
            (curvature * x).sum(),
            curvature.sum() + 1e-12,
        )
        step_t = (uu * by_t - tu * by_u) / (tt * uu - tu * tu)
        step_u = (tt * by_u - tu * by_t) / (tt * uu - tu * tu)
        for _ in range(40):
            trial = evaluate_bound(max(t - step_t, 0.0), u - step_u)
            if trial < best:
                break
            step_t, step_u = step_t / 2, step_u / 2
        if not trial < best - 1e-4 or best < 0:
            break
        t, u, best = max(t - step_t, 0.0), u - step_u, trial
    return max(best, 0.0)


@kernel
def add_effects(
    values: Floats, observed: Bools, rows: Bools, columns: Bools, alpha: Floats, beta: Floats
) -> None:
    """Add α_i + β_j to a box's observed cells."""
    for i in np.flatnonzero(rows):
        for j in range(len(columns)):
            values[i, j] += (alpha[i] + beta[j]) * (columns[j] & observed[i, j])


@summing_kernel
def sweep_effects(
    residual: Floats, observed: Bools, rows: Bools, columns: Bools, alpha: Floats, beta: Floats
) -> float:
    """Move a box's row means into α, then its column means into β. Return the scatter explained."""
    lines, width = np.flatnonzero(rows), len(columns)
    sums, counts = np.zeros(width), np.zeros(width)
    explained = 0.0
    for i in lines:
        total = count = 0.0
        for j in range(width):
            total += residual[i, j] * columns[j]
            count += columns[j] & observed[i, j]
        mean = total / max(count, 1.0)
        alpha[i] += mean
        explained += mean * total
        for j in range(width):
            residual[i, j] -= mean * (columns[j] & observed[i, j])
            sums[j] += residual[i, j]
            counts[j] += observed[i, j]
    means = sums * columns / np.maximum(counts, 1.0)
    beta += means
    for i in lines:
        for j in range(width):
            residual[i, j] -= means[j] * observed[i, j]
    return explained + float((means * sums).sum())
