"""Kernels for divisive clustering: threshold scan, row partitioning and sampling."""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel, summing_kernel
from mirkinstat.core.prefetch import prefetch_row
from mirkinstat.engines.kernels import TIE_FACTOR

# A later cut must be better by this factor, so rounding cannot break a tie.
MIN_IMPROVEMENT_FACTOR = 1 + 1e-9
# A side's share of a feature's weight below this is rounding error of the running sums.
MIN_SIDE_WEIGHT_SHARE = 1e-11
PREFETCH_DISTANCE = 12  # rows


@kernel
def find_best_cut(
    values: Floats,
    codes: Ints,
    weights: Floats,
    order: Ints,
    keys: Floats,
    means: Floats,
    masses: Floats,
    bounds: Ints,
    squared_steps: Floats,
    one_versus_rest: bool,
) -> tuple[float, int]:
    """Return the best contribution of a cut between distinct keys, and the last index before it.

    The first part is every row up to the cut or, if `one_versus_rest`, only the run of equal keys
    that ends there. With u its centred sum and m its weight, a feature gives n‖u‖²/(m(n - m)). The
    index is -1 if no cut contributes.

    `order` lists the rows by ascending `keys`. Over those rows, `means` has the quantitative means
    and then the levels' proportions, and `masses` has each feature's n. `squared_steps` is (on -
    off)² for each level's dummy.
    """
    quantitative_count, nominal_count = values.shape[1], codes.shape[1]
    u, m, squares = (
        np.zeros(quantitative_count),
        np.zeros(quantitative_count + nominal_count),
        np.zeros(quantitative_count + nominal_count),
    )
    gains = np.zeros(quantitative_count + nominal_count)
    # For a nominal feature, ‖u‖² = Σ step·(count - m·p)² = count_squares - 2m·cross + m²·base.
    counts = np.zeros(len(squared_steps))
    count_squares, cross, base = (
        np.zeros(nominal_count),
        np.zeros(nominal_count),
        np.zeros(nominal_count),
    )
    for f in range(nominal_count):
        for j in range(bounds[f], bounds[f + 1]):
            base[f] += squared_steps[j] * means[quantitative_count + j] ** 2
    best, best_index, run_start = 0.0, -1, 0
    for index in range(len(order)):
        i = order[index]
        weight = weights[i]
        for v in range(quantitative_count):
            is_observed = values[i, v] == values[i, v]
            u[v] += weight * (values[i, v] - means[v]) if is_observed else 0.0
            m[v] += weight if is_observed else 0.0
        for f in range(nominal_count):
            j = codes[i, f]
            if j >= 0:
                count_squares[f] += squared_steps[j] * weight * (2 * counts[j] + weight)
                cross[f] += squared_steps[j] * weight * means[quantitative_count + j]
                counts[j] += weight
                m[quantitative_count + f] += weight
        is_last = index + 1 == len(order)
        if (is_last and (run_start == 0 or not one_versus_rest)) or (
            not is_last and keys[index + 1] == keys[index]
        ):
            continue
        for v in range(quantitative_count):
            squares[v] = u[v] * u[v]
        for f in range(nominal_count):
            squares[quantitative_count + f] = count_squares[f] - m[quantitative_count + f] * (
                2 * cross[f] - m[quantitative_count + f] * base[f]
            )
        for v in range(len(m)):
            weight_product = m[v] * (masses[v] - m[v])
            gains[v] = (
                masses[v] * squares[v] / weight_product
                if weight_product > MIN_SIDE_WEIGHT_SHARE * masses[v] ** 2
                else 0.0
            )
        gain = gains.sum()
        if gain > best * MIN_IMPROVEMENT_FACTOR:
            best, best_index = gain, index
        if one_versus_rest:
            for row in order[run_start : index + 1]:
                for f in range(nominal_count):
                    counts[max(codes[row, f], 0)] = 0.0
            u[:], m[:], count_squares[:], cross[:] = 0.0, 0.0, 0.0, 0.0
            run_start = index + 1
    return best, best_index


@summing_kernel
def partition_rows(
    values: Floats,
    codes: Ints,
    weights: Floats,
    members: Ints,
    anchors: Floats,
    lookup: Floats,
    fixed_sides: Ints,
    sums: Floats,
) -> tuple[Ints, Floats, Ints, Floats, Floats]:
    """Assign `members` to the nearer anchor, or to `fixed_sides` if nonempty, and update `sums`.

    Return each side's members and their distances from its anchor, then Σw·d per side (2,). This
    fuses `find_two_nearest` and `accumulate_sums` of `engines.kernels` into one pass.
    """
    quantitative_count, nominal_count = values.shape[1], codes.shape[1]
    weight_offset = sums.shape[1] - 1 - quantitative_count - nominal_count
    levels, observed, nominal_observed = (
        sums[:, quantitative_count:],
        sums[:, weight_offset:],
        sums[:, weight_offset + quantitative_count :],
    )
    sides, distances = np.empty((2, len(members)), np.int32), np.empty((2, len(members)))
    counts, totals, scatters = np.zeros(2, np.uint32), np.zeros(2), np.zeros(2)
    for t in range(len(members)):
        prefetch_row(values, members[min(t + PREFETCH_DISTANCE, len(members) - 1)])
        i = np.uint32(members[t])
        d0, d1, weight = 0.0, 0.0, weights[i]
        for v in range(quantitative_count):
            d0 += (values[i, v] - anchors[0, v]) ** 2
            d1 += (values[i, v] - anchors[1, v]) ** 2
        has_missing = np.isnan(d0)
        if has_missing:
            d0, d1 = 0.0, 0.0
            for v in range(quantitative_count):
                if values[i, v] == values[i, v]:
                    d0 += (values[i, v] - anchors[0, v]) ** 2
                    d1 += (values[i, v] - anchors[1, v]) ** 2
        for f in range(nominal_count):
            d0 += lookup[0, codes[i, f] + 1]
            d1 += lookup[1, codes[i, f] + 1]
        side = np.uint32(fixed_sides[t] if len(fixed_sides) else (1 if d1 < d0 * TIE_FACTOR else 0))
        distance = d1 if side else d0
        sides[side, counts[side]], distances[side, counts[side]] = i, distance
        counts[side] += 1
        totals[side] += weight
        scatters[side] += weight * distance
        for v in range(quantitative_count):
            sums[side, v] += weight * values[i, v] if values[i, v] == values[i, v] else 0.0
        for v in range(quantitative_count if has_missing else 0):
            observed[side, v] -= 0.0 if values[i, v] == values[i, v] else weight
        for f in range(nominal_count):
            if codes[i, f] >= 0:
                levels[side, codes[i, f]] += weight
            else:
                nominal_observed[side, f] -= weight
    for v in range(observed.shape[1]):
        observed[0, v] += totals[0]
        observed[1, v] += totals[1]
    n0, n1 = counts[0], counts[1]
    return sides[0, :n0], distances[0, :n0], sides[1, :n1], distances[1, :n1], scatters


@kernel
def draw_systematic_sample(
    weights: Floats, members: Ints, distances: Floats, mean_distance: float, step: float
) -> tuple[Ints, Floats]:
    """Return row indices and weights, with one draw per `step` of Σw(1 + d/`mean_distance`)."""
    indices, sample_weights = np.empty(len(members), np.int32), np.empty(len(members))
    count, until_next_draw, inverse_mean = 0, step / 2, 1 / mean_distance
    for t in range(len(members)):
        importance = 1 + distances[t] * inverse_mean
        until_next_draw -= weights[np.uint32(members[t])] * importance
        if until_next_draw < 0:
            draw_count = np.ceil(-until_next_draw / step)
            indices[count], sample_weights[count] = members[t], draw_count * step / importance
            count, until_next_draw = count + 1, until_next_draw + draw_count * step
    return indices[:count], sample_weights[:count]


@kernel
def scatter_rows(source: Floats, indices: Ints, target: Floats) -> None:
    """Assign `target[indices] = source`, in half of NumPy's time."""
    for i in range(len(indices)):
        prefetch_row(target, indices[min(i + PREFETCH_DISTANCE, len(indices) - 1)])
        for v in range(source.shape[1]):
            target[np.uint32(indices[i]), v] = source[i, v]
