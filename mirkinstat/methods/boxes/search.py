"""The search for one box in a matrix of residuals."""

from dataclasses import dataclass
from functools import cached_property
from math import log, prod

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.combinatorics import compute_log_binomial
from mirkinstat.core.threads import map_in_threads
from mirkinstat.methods.boxes import kernels

MIN_STARTS = 4  # per axis and sign
START_BUDGET = 200_000  # starts × cells
SCREENING_ITERATIONS = 3  # run from every start; only the best candidates continue
REFINED_CANDIDATE_COUNT = 2
MAX_EXHAUSTIVE_LINES = 6  # up to this many rows or columns, every subset is a start
MAX_SMALL_MATRIX_CELLS = 10_000  # up to this size, all boxes are treated as interacting
UNLIMITED_STEPS = 1 << 30


@dataclass(frozen=True, eq=False)
class Box:
    """Rows V and columns W, with intensity λ and contribution g."""

    rows: Bools
    columns: Bools
    intensity: float = 0.0
    contribution: float = 0.0

    @cached_property
    def log_candidate_count(self) -> float:
        """The log of the number of candidate boxes, for the multiple-testing correction.

        These are the boxes of its shape in either sign. Size m counts m(m + 1) times, so that
        the shares of all sizes sum to at most 1.
        """
        sizes = [(len(lines), int(np.count_nonzero(lines))) for lines in (self.rows, self.columns)]
        return log(2) + sum(compute_log_binomial(n, m) + log(max(m * (m + 1), 1)) for n, m in sizes)

    def exceeds_noise_threshold(self, variance: float) -> bool:
        """Return whether the contribution exceeds the maximum expected in normal noise."""
        return self.contribution > 2 * variance * self.log_candidate_count

    def compute_overlap(self, other: Box) -> tuple[float, float]:
        """Return the shares of this box's rows and of its columns that are also in `other`."""
        rows, columns = self.rows & other.rows, self.columns & other.columns
        count = np.count_nonzero
        return count(rows) / count(self.rows), count(columns) / count(self.columns)

    def has_same_cells(self, other: Box) -> bool:
        """Return whether both boxes have the same rows and columns."""
        return np.array_equal(self.rows, other.rows) and np.array_equal(self.columns, other.columns)


class ResidualMatrix:
    """A matrix from which boxes are subtracted. Cell (i, j) has weight r_i·c_j, or 0 if NaN."""

    def __init__(self, values: Floats, weights: tuple[Floats, Floats] | None = None) -> None:
        self.observed = np.ascontiguousarray(~np.isnan(values))
        self.cell_count = int(np.count_nonzero(self.observed))
        self.values = np.ascontiguousarray(np.where(self.observed, values, 0.0))
        self.weights = weights or (np.ones(values.shape[0]), np.ones(values.shape[1]))
        self.row_view = (self.values, self.observed, self.weights[0])
        self.column_view = (self.values.T.copy(), self.observed.T.copy(), self.weights[1])

    def subtract_box(self, box: Box, intensity: float) -> None:
        """Subtract `intensity` from the cells of `box`, in both views."""
        kernels.subtract_box(self.row_view, box.rows, box.columns, intensity)
        kernels.subtract_box(self.column_view, box.columns, box.rows, intensity)

    def compute_scatter(self, level: float = 0.0) -> float:
        """Return the weighted sum of squares about `level`."""
        return float(kernels.sum_signed_squares(self.row_view, self.weights[1], level).sum())

    def optimise_box(
        self,
        start: Bools,
        level: float,
        sign: float,
        axis: int = 0,
        max_steps: int = UNLIMITED_STEPS,
        size_penalty: float = 0.0,
    ) -> Box:
        """Return the box reached from the row mask `start`, or column mask if `axis` is 1."""
        views = (self.column_view, self.row_view) if axis else (self.row_view, self.column_view)
        members, crossing, g, value = kernels.optimise_box(
            *views, start, level, sign, max_steps, size_penalty
        )
        return Box(crossing, members, value, g) if axis else Box(members, crossing, value, g)

    def refine_box(self, box: Box, level: float, variance: float) -> Box:
        """Return the local optimum from `box`, size-penalised if it would fall to noise level."""
        sign = np.sign(box.intensity)
        refined = self.optimise_box(box.rows, level, sign)
        if box.exceeds_noise_threshold(variance) and not refined.exceeds_noise_threshold(variance):
            return self.optimise_box(box.rows, level, sign, size_penalty=2 * variance)
        return refined

    def split_merged_box(self, box: Box, level: float) -> Box:
        """Return one component of `box` if it is a union of two boxes, otherwise `box`.

        The union of two equal boxes contributes as much as either. A third of a true box
        contributes a third, so a part that contributes over half indicates a union. The part is
        initialised from the leading singular vector of the box's residuals.
        """
        rows, columns = np.flatnonzero(box.rows), np.flatnonzero(box.columns)
        rows, columns = rows[:: len(rows) // 400 + 1], columns[:: len(columns) // 64 + 1]
        block = self.values[np.ix_(rows, columns)]
        block -= block.mean(axis=0)
        block -= block.mean(axis=1, keepdims=True)
        leading = np.linalg.eigh(block.T @ block).eigenvectors[:, -1]
        start = np.zeros_like(box.columns)
        start[columns] = leading / leading[np.abs(leading).argmax()] > 1 / 2
        part = self.optimise_box(start, level, np.sign(box.intensity), 1, SCREENING_ITERATIONS)
        if part.contribution <= box.contribution / 2:
            return box
        is_part = (
            prod(part.compute_overlap(box)) > 1 / 2 and prod(box.compute_overlap(part)) <= 1 / 3
        )
        return part if is_part else box

    def reassign_pair(self, a: Box, b: Box, level: float) -> tuple[Box, Box]:
        """Return `a` and `b` with each row, then each column, assigned to one, both or neither.

        Neither box may have been subtracted from the residuals.
        """
        values = np.array([a.intensity, b.intensity])
        rows = _assign_pair_memberships(
            self.column_view, np.array([a.columns, b.columns]), values, level
        )
        columns = _assign_pair_memberships(self.row_view, rows, values, level)
        if not (rows.any(axis=1).all() and columns.any(axis=1).all()):
            return a, b
        return Box(rows[0], columns[0], a.intensity), Box(rows[1], columns[1], b.intensity)

    def find_best_box(self, level: float = 0.0) -> Box:
        """Return the best box of either sign reached from the lines with the greatest scatter.

        Boxes above the noise threshold rank first, since in a large matrix a large noise box
        can contribute more than a small true box.
        """
        start_count = max(MIN_STARTS, START_BUDGET // self.values.size)
        row_squares = kernels.sum_signed_squares(self.column_view, self.weights[0], level)
        column_squares = kernels.sum_signed_squares(self.row_view, self.weights[1], level)
        variance = row_squares.sum() / self.cell_count

        def compute_score(box: Box) -> tuple[bool, float]:
            return box.exceeds_noise_threshold(variance), box.contribution

        def screen_start(task: tuple[int, float, int, Bools]) -> Box:
            axis, sign, rank, start = task
            # In a large matrix, alternate starts penalise size in order to find small boxes.
            size_penalty = (
                2 * variance * (self.cell_count > MAX_SMALL_MATRIX_CELLS and rank % 2 == 0)
            )
            return self.optimise_box(start, level, sign, axis, SCREENING_ITERATIONS, size_penalty)

        tasks = [
            (axis, sign, rank, start)
            for axis, signed_squares in enumerate((row_squares, column_squares))
            for sign, squares in zip((1.0, -1.0), signed_squares, strict=True)
            for rank, start in enumerate(_create_starts(squares, start_count))
        ]
        screened = (
            map_in_threads(screen_start, tasks)
            if self.cell_count > START_BUDGET
            else map(screen_start, tasks)
        )
        candidates = sorted(screened, key=compute_score, reverse=True)[:REFINED_CANDIDATE_COUNT]
        refined = [self.refine_box(box, level, variance) for box in candidates]
        return max(refined, key=compute_score)


def _assign_pair_memberships(
    view: kernels.AxisView, members: Bools, intensities: Floats, level: float
) -> Bools:
    """Return the best crossing masks (2, m), given `members` (2, n) and `intensities` (2,)."""
    used = members.any(axis=0)
    residual, observed, weights = (part[used] for part in view)
    states = np.array([[False, False], [True, False], [False, True], [True, True]])
    fits = (states * intensities) @ members[:, used]
    gains = 2 * (fits * weights) @ (residual - level * observed) - (fits**2 * weights) @ observed
    memberships: Bools = np.ascontiguousarray(states[gains.argmax(axis=0)].T)
    return memberships


def _create_starts(squares: Floats, start_count: int) -> Bools:
    """Return start masks (s, n): the lines with the greatest `squares`, or all subsets if few."""
    if (n := len(squares)) <= MAX_EXHAUSTIVE_LINES:
        return (np.arange(1, 1 << n)[:, None] >> np.arange(n) & 1).astype(bool)
    leading: Ints = np.argsort(-squares, kind="stable")[: min(start_count, 32)]
    sets: Bools = leading[:, None] == np.arange(len(squares))
    return sets
