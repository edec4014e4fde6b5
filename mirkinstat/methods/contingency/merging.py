"""The order in which the categories of a contingency table merge."""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.methods.contingency import kernels

ROWS, COLUMNS, BOTH_AXES = 0, 1, 2
TRACY_WIDOM_95 = 0.9793


class Merge(NamedTuple):
    """A merge of category `absorbed` into `kept`, with the Φ² lost on each merged axis."""

    axis: int
    kept: int
    absorbed: int
    losses: tuple[float, ...]


class Merger:
    """A table of Quetelet coefficients whose rows, columns or both are being merged."""

    def __init__(
        self,
        quetelet: Floats,
        margins: tuple[Floats, Floats],
        is_merged: tuple[bool, bool],
        ordered: tuple[bool, bool],
    ) -> None:
        self.ordered = ordered
        self.sizes = list(quetelet.shape)
        self.axes: list[kernels.AxisState] = []
        for axis, q in enumerate((quetelet.copy(), quetelet.T.copy())):
            distance = (
                _compute_chi2_distances(q, margins[1 - axis])
                if is_merged[axis]
                else np.empty((0, 0))
            )
            self.axes.append((q, margins[axis].copy(), distance, np.full(len(q), -1)))
            kernels.update_nearest_neighbours(self.axes[axis], ordered[axis])
        self.is_active = np.ones(len(quetelet), dtype=bool)

    def _apply_merge(self, axis: int, a: int, b: int) -> float:
        """Merge category `b` into `a` on `axis`, and return the Φ² lost."""
        self.sizes[axis] -= 1
        merged_axis, other_axis = self.axes[axis], self.axes[1 - axis]
        return kernels.merge_categories(
            merged_axis, other_axis, a, b, self.ordered[axis], self.ordered[1 - axis]
        )

    def merge_to_shape(self, row_count: int, column_count: int) -> list[Merge]:
        """Apply minimum-loss merges until the table has the given shape, and return them."""
        merges = []
        while axes := [
            axis for axis, n in enumerate((row_count, column_count)) if self.sizes[axis] > n
        ]:
            (_, a, b), axis = min((kernels.find_best_merge(self.axes[axis]), axis) for axis in axes)
            merges.append(Merge(axis, a, b, (self._apply_merge(axis, a, b),)))
        return merges

    def merge_jointly(self) -> list[Merge]:
        """Merge the same pair on both axes until one category is left, and return the merges."""
        merges = []
        rows, columns = self.axes
        while self.sizes[ROWS] > 1:
            _, a, b = kernels.find_best_joint_merge(
                rows, columns, self.is_active, self.ordered[ROWS]
            )
            self.is_active[b] = False
            losses = self._apply_merge(ROWS, a, b), self._apply_merge(COLUMNS, a, b)
            merges.append(Merge(BOTH_AXES, a, b, losses))
        return merges


def _compute_chi2_distances(q: Floats, weights: Floats) -> Floats:
    """Return the (n, n) matrix of Σ_j c_j (q_aj - q_bj)² over the rows of `q`."""
    scaled = q * np.sqrt(weights)
    distances: Floats = scaled @ scaled.T
    squares = distances.diagonal().copy()
    distances *= -2
    distances += squares
    distances += squares[:, None]
    return distances


def assign_groups(size: int, merges: Iterable[Merge], axis: int) -> Ints:
    """Return the (size,) group codes after `merges`, from 0 in order of first appearance."""
    representative = np.arange(size)
    for merge in reversed(list(merges)):
        if merge.axis in (axis, BOTH_AXES):
            representative[merge.absorbed] = representative[merge.kept]
    return np.unique(representative, return_inverse=True)[1]


def compute_critical_chi2(row_count: int, column_count: int) -> float:
    """Return the 5% critical χ² of the strongest contrast in an independent table.

    It is the 95% point of the largest eigenvalue of a Wishart matrix, by Tracy and Widom's law.
    No merge and no axis of a correspondence analysis can exceed that contrast.
    """
    a, b = sqrt(row_count - 1.5), sqrt(column_count - 1.5)
    return float((a + b) ** 2 + TRACY_WIDOM_95 * (a + b) * (1 / a + 1 / b) ** (1 / 3))
