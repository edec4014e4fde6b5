"""Merging the rows and columns of a contingency table, cheapest pair first.

An `AxisState` is (q, mass, distance, nearest): the (n, m) Quetelet coefficients with a row per
category, the (n,) margins, the (n, n) squared χ² distances (upper triangle; infinite for an
absorbed category), and each category's nearest neighbour among higher indices (-1 for none).
An axis that is not merged has an empty distance matrix.
"""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel

AxisState = tuple[Floats, Floats, Floats, Ints]


@kernel
def _compute_ward_weight(a: float, b: float) -> float:
    """Return ab/(a + b) for masses `a` and `b`, or 0 if both are 0."""
    return a * b / (a + b) if a + b > 0 else 0.0


@kernel
def _update_nearest_neighbour(axis: AxisState, a: int, ordered: bool) -> None:
    """Set `nearest[a]` to the higher index whose merge with `a` has the minimum loss."""
    _, mass, distance, nearest = axis
    distances, own_mass = distance[a], mass[a]
    min_loss, neighbour = np.inf, -1
    for b in range(a + 1, len(mass)):
        if distances[b] < np.inf and distances[b] * mass[b] < min_loss * (own_mass + mass[b]):
            min_loss, neighbour = distances[b] * mass[b] / (own_mass + mass[b]), b
            if ordered:
                break
    nearest[a] = neighbour


@kernel
def update_nearest_neighbours(axis: AxisState, ordered: bool) -> None:
    """Set the nearest neighbour of every category, in place."""
    for a in range(len(axis[2])):
        _update_nearest_neighbour(axis, a, ordered)


@kernel
def find_best_merge(axis: AxisState) -> tuple[float, int, int]:
    """Return the minimum loss δ of a merge on this axis, and the two category indices."""
    _, mass, distance, nearest = axis
    min_loss, first = np.inf, -1
    for a in range(len(distance)):
        b = nearest[a]
        if b >= 0 and _compute_ward_weight(mass[a], mass[b]) * distance[a, b] < min_loss:
            min_loss, first = _compute_ward_weight(mass[a], mass[b]) * distance[a, b], a
    return min_loss, first, nearest[first]


@kernel
def find_best_joint_merge(
    rows: AxisState, columns: AxisState, is_active: Bools, ordered: bool
) -> tuple[float, int, int]:
    """Return the minimum loss of a merge on both axes of a square table, and the two indices.

    The column δ after the row merge is the δ before it, minus the reduction due to that merge.
    """
    q, r, row_distance, _ = rows
    _, c, column_distance, _ = columns
    min_loss, first, second = np.inf, -1, -1
    active = np.flatnonzero(is_active)
    for position, a in enumerate(active):
        for b in active[position + 1 : position + 2 if ordered else len(active)]:
            row_weight, column_weight = (
                _compute_ward_weight(r[a], r[b]),
                _compute_ward_weight(c[a], c[b]),
            )
            reduction = row_weight * (q[a, a] - q[a, b] - q[b, a] + q[b, b]) ** 2
            loss = row_weight * row_distance[a, b] + column_weight * (
                column_distance[a, b] - reduction
            )
            if loss < min_loss:
                min_loss, first, second = loss, int(a), int(b)
    return min_loss, first, second


@kernel
def merge_categories(
    axis: AxisState, other: AxisState, a: int, b: int, ordered: bool, other_ordered: bool
) -> float:
    """Merge category `b` into `a` < `b` in place, and return δ computed from the table itself."""
    q, mass, distance, nearest = axis
    other_q, other_mass, other_distance, other_nearest = other
    ward_weight, joint_mass = _compute_ward_weight(mass[a], mass[b]), mass[a] + mass[b]
    share = mass[b] / joint_mass if joint_mass > 0 else 0.0
    difference = q[a] - q[b]
    squared_distance = (other_mass * difference * difference).sum()
    q[a] -= share * difference
    other_q[:, a] = q[a]
    mass[a], mass[b], nearest[b] = joint_mass, 0.0, -1

    for x in range(len(mass)):  # Lance–Williams update
        to_a, to_b = (min(a, x), max(a, x)), (min(b, x), max(b, x))
        if x != a and x != b and distance[to_a] < np.inf:
            weighted_mean = (1 - share) * distance[to_a] + share * distance[to_b]
            distance[to_a] = weighted_mean - share * (1 - share) * squared_distance
        distance[to_b] = np.inf
    for x in range(b):  # reducibility: other categories keep their nearest neighbour
        if x == a or nearest[x] == a or nearest[x] == b:
            _update_nearest_neighbour(axis, x, ordered)

    for x in range(len(other_distance)):  # the other axis loses one coordinate
        if other_nearest[x] >= 0:
            distances, differences, own_difference = (
                other_distance[x, x + 1 :],
                difference[x + 1 :],
                difference[x],
            )
            for y in range(len(distances)):
                distances[y] -= ward_weight * (own_difference - differences[y]) ** 2
            _update_nearest_neighbour(other, x, other_ordered)
    return float(ward_weight * squared_distance)
