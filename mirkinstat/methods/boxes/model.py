"""Joint fitting of boxes: x_ij = level + Σ λ_k v_ik w_jk + e_ij."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import prod

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.methods.boxes import kernels
from mirkinstat.methods.boxes.search import MAX_SMALL_MATRIX_CELLS, Box, ResidualMatrix

EXACT_FIT_TOLERANCE = 1e-14  # a residual share of the scatter below this is rounding error
MAX_SMALL_PROBLEM_BOXES = 6
MAX_PAIRWISE_BOXES = 12  # up to this count, lines are reassigned between pairs of boxes
MAX_SWEEPS = 20
MAX_LOCAL_SWEEPS = 2  # after each step in a large matrix


@dataclass(frozen=True)
class BoxModel:
    """Boxes on a background level. A box's contribution is the increase in L² on its removal."""

    boxes: tuple[Box, ...]
    level: float
    residual_scatter: float


class BoxFitter:
    """A matrix and its residuals after subtracting the current boxes."""

    def __init__(
        self, values: Floats, weights: tuple[Floats, Floats] | None, *, fit_background: bool
    ) -> None:
        self.residuals = residuals = ResidualMatrix(values, weights)
        self.data = (residuals.values.copy(), residuals.observed, residuals.weights[0])
        self.fit_background = fit_background
        self.total = residuals.compute_scatter()
        rows, columns = residuals.weights
        self.total_weight = float(np.einsum("i,ij,j->", rows, residuals.observed, columns))
        self.weighted_sum = float(np.einsum("i,ij,j->", rows, residuals.values, columns))
        self.subtracted: tuple[Box, ...] = ()

    def is_small_problem(self, boxes: Sequence[Box]) -> bool:
        """Return whether the cell and box counts are small enough to try every search move."""
        return (
            self.residuals.cell_count <= MAX_SMALL_MATRIX_CELLS
            and len(boxes) <= MAX_SMALL_PROBLEM_BOXES
        )

    def compute_total_scatter(self, level: float) -> float:
        """Return T, the weighted sum of squares of the data about `level`."""
        return float(kernels.sum_signed_squares(self.data, self.residuals.weights[1], level).sum())

    def set_subtracted_boxes(self, boxes: Sequence[Box]) -> None:
        """Update the residuals so that exactly `boxes` are subtracted from the data."""
        changes: dict[tuple[int, int], tuple[Box, float]] = {}  # a refit keeps a box's arrays
        for sign, group in ((-1, self.subtracted), (1, boxes)):
            for box in group:
                key = id(box.rows), id(box.columns)
                changes[key] = box, changes.get(key, (box, 0.0))[1] + sign * box.intensity
        for box, change in changes.values():
            if change:
                self.residuals.subtract_box(box, change)
        self.subtracted = tuple(boxes)

    def build_normal_equations(self, boxes: Sequence[Box]) -> tuple[Floats, Floats]:
        """Return G (k, k) and h (k,) for `boxes`."""
        n, m = self.residuals.values.shape
        rows = np.array([box.rows for box in boxes], dtype=bool).reshape(-1, n)
        columns = np.array([box.columns for box in boxes], dtype=bool).reshape(-1, m)
        return kernels.build_normal_equations(self.data, self.residuals.weights[1], rows, columns)

    def refit_boxes(self, boxes: Sequence[Box]) -> BoxModel:
        """Return the model that solves Gλ = h, including the level if `fit_background` is set."""
        gram, sums = self.build_normal_equations(boxes)
        sizes = gram.diagonal().copy()
        mean = self.weighted_sum / self.total_weight if self.fit_background else 0.0
        if self.fit_background:
            gram, sums = gram - np.outer(sizes, sizes) / self.total_weight, sums - mean * sizes
        ridge = np.diag(1e-14 * sizes + (sizes == 0))  # gives a redundant box a contribution of 0
        inverse = np.linalg.inv(gram + ridge)
        intensities = np.linalg.solve(gram + ridge, sums)
        costs = intensities**2 / np.abs(inverse.diagonal())
        return BoxModel(
            tuple(
                Box(box.rows, box.columns, float(value), float(cost))
                for box, value, cost in zip(boxes, intensities, costs, strict=True)
            ),
            mean - float(sizes @ intensities) / self.total_weight if self.fit_background else 0.0,
            max(
                self.total - mean * self.weighted_sum - float(sums @ intensities),
                EXACT_FIT_TOLERANCE * self.total,
            ),
        )

    def refine_boxes(self, boxes: Sequence[Box], changed_box: Box | None = None) -> BoxModel:
        """Return the model after re-optimising each box, given the others, until none changes.

        In a large problem, only boxes that overlap `changed_box`, if given, are re-optimised.
        """
        model = self.refit_boxes(boxes)
        search_all = changed_box is None or self.is_small_problem(boxes)
        active = [
            k
            for k, box in enumerate(boxes)
            if search_all or (changed_box and _have_overlap(box, changed_box))
        ]
        if self.residuals.cell_count > MAX_SMALL_MATRIX_CELLS:
            variance = model.residual_scatter / self.residuals.cell_count
            active = [k for k in active if model.boxes[k].exceeds_noise_threshold(variance)]
        for _ in range(MAX_SWEEPS if search_all else MAX_LOCAL_SWEEPS):
            updated = self._sweep_boxes(
                model, active, pairs=search_all and len(boxes) <= MAX_PAIRWISE_BOXES
            )
            if updated == list(model.boxes):
                break
            previous, model = model, self.refit_boxes(updated)
            if previous.residual_scatter - model.residual_scatter <= 1e-9 * model.residual_scatter:
                break
        return model

    def _sweep_boxes(self, model: BoxModel, active: Sequence[int], *, pairs: bool) -> list[Box]:
        """Return the boxes after optimising each `active` one or, if none changes, a pair."""
        boxes, variance = list(model.boxes), model.residual_scatter / self.residuals.cell_count
        for k in active:
            self.set_subtracted_boxes(boxes[:k] + boxes[k + 1 :])
            refined = self.residuals.refine_box(boxes[k], model.level, variance)
            if refined.contribution > 0 and not refined.has_same_cells(boxes[k]):
                boxes[k] = refined
        if boxes != list(model.boxes) or not pairs:
            return boxes
        for a, b in combinations(active, 2):
            if are_neighbours(boxes[a], boxes[b]):
                self.set_subtracted_boxes([box for k, box in enumerate(boxes) if k not in (a, b)])
                pair = self.residuals.reassign_pair(boxes[a], boxes[b], model.level)
                if not all(map(Box.has_same_cells, pair, (boxes[a], boxes[b]), strict=False)):
                    boxes[a], boxes[b] = pair
                    break
        return boxes

    def find_next_box(self, model: BoxModel) -> Box | None:
        """Return the best box in the residuals of `model`, or None if they are zero."""
        self.set_subtracted_boxes(model.boxes)
        box = self.residuals.find_best_box(model.level)
        return box if box.contribution > EXACT_FIT_TOLERANCE * self.total else None

    def compute_score(self, model: BoxModel) -> tuple[int, float]:
        """Return (count of boxes above the noise threshold, -L²), to rank models of equal size."""
        variance = model.residual_scatter / self.residuals.cell_count
        return sum(
            box.exceeds_noise_threshold(variance) for box in model.boxes
        ), -model.residual_scatter

    def is_better(self, model: BoxModel, other: BoxModel) -> bool:
        """Return whether `model` scores higher than `other` by more than a tolerance."""
        cell_count = self.residuals.cell_count  # large matrices ignore gains below 10 variances
        tolerance = (
            other.residual_scatter
            * (10 / cell_count if cell_count > MAX_SMALL_MATRIX_CELLS else 1e-9)
            + EXACT_FIT_TOLERANCE * self.total
        )
        return self.compute_score(
            replace(model, residual_scatter=model.residual_scatter + tolerance)
        ) > self.compute_score(other)

    def separate_weakest_box(self, model: BoxModel) -> tuple[Box, list[Box]]:
        """Return the box whose removal costs least, and the other boxes."""
        variance = model.residual_scatter / self.residuals.cell_count
        box = min(
            model.boxes, key=lambda box: (box.exceeds_noise_threshold(variance), box.contribution)
        )
        return box, [other for other in model.boxes if other is not box]

    def add_box(self, model: BoxModel, box: Box) -> BoxModel:
        """Return `model` with `box` added, or with an existing box split along `box`."""
        best = self.refine_boxes([*model.boxes, box], box)
        candidates = list(_generate_split_candidates(model.boxes, box))
        if candidates and not self.is_small_problem(model.boxes):  # refine only the best candidate
            candidates = [
                min(
                    candidates,
                    key=lambda candidate: self.refit_boxes(candidate[1]).residual_scatter,
                )
            ]
        for old, boxes in candidates:
            if self.is_better(trial := self.refine_boxes(boxes, old), best):
                best = trial
        return best

    def order_by_contribution(self, model: BoxModel) -> Iterator[Box]:
        """Yield the boxes by descending gain, each with its contribution given the earlier ones.

        This is Gram–Schmidt on the boxes, so the contributions add up after a joint refit.
        """
        gram, sums = self.build_normal_equations(model.boxes)
        sizes = gram.diagonal().copy()
        sums = sums - model.level * sizes
        remaining = list(range(len(sums)))
        while remaining := [k for k in remaining if gram[k, k] > 1e-10 * sizes[k]]:
            k = max(remaining, key=lambda k: sums[k] ** 2 / gram[k, k])
            yield replace(model.boxes[k], contribution=float(sums[k] ** 2 / gram[k, k]))
            sums = sums - gram[k] * sums[k] / gram[k, k]
            gram = gram - np.outer(gram[k], gram[k]) / gram[k, k]


def are_neighbours(a: Box, b: Box) -> bool:
    """Return whether two boxes share at least a third of the rows or columns of either."""
    return max(*a.compute_overlap(b), *b.compute_overlap(a)) >= 1 / 3


def _have_overlap(a: Box, b: Box) -> bool:
    """Return whether two boxes share over 5% of the cells of either."""
    return max(prod(a.compute_overlap(b)), prod(b.compute_overlap(a))) > 1 / 20


def _generate_split_candidates(boxes: Sequence[Box], new: Box) -> Iterator[tuple[Box, list[Box]]]:
    """Yield (box, new box list) for each split, along `new`, of a box that contains most of it.

    A greedy step can merge two overlapping boxes, and the next then fits a corner of the union.
    """
    for old in boxes:
        rows, columns = old.rows & new.rows, old.columns & new.columns
        if prod(new.compute_overlap(old)) <= 1 / 2:
            continue
        other_rows, other_columns = old.rows & ~new.rows, old.columns & ~new.columns
        others = [box for box in boxes if box is not old]
        for pair in (
            (Box(rows, other_columns), Box(other_rows, columns)),
            (Box(rows, columns), Box(other_rows, other_columns)),
            (Box(old.rows, other_columns), Box(other_rows, old.columns)),
            (Box(rows, old.columns), Box(other_rows, old.columns)),
            (Box(old.rows, columns), Box(old.rows, other_columns)),
        ):
            if all(box.rows.any() and box.columns.any() for box in pair):
                yield old, [*others, *pair]
