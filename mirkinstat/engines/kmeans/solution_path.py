"""A locally optimal partition for every K, by split and merge moves."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines import kernels
from mirkinstat.engines.distances import (
    compute_centre_distances,
    compute_cluster_sums,
    compute_origin_distances,
)
from mirkinstat.engines.kmeans.bisect_kernels import bisect_clusters
from mirkinstat.engines.kmeans.lloyd import KMeansFit, run_kmeans_on_rows

PATH_TOLERANCE = (
    0.01  # convergence tolerance for centre shifts, as a share of the RMS cluster radius
)
SWAP_CANDIDATE_COUNT = 4  # splits, and merges, tried per refinement round
IMPROVEMENT_FACTOR = 1 - 1e-9


@dataclass(frozen=True)
class Solution:
    """A partition of the searched rows, with each cluster's contribution and part of W."""

    fit: KMeansFit
    labels: Ints
    contributions: Floats
    scatters: Floats
    within: float


@dataclass(frozen=True)
class Bisections:
    """Each cluster's best split along its principal axis.

    Attributes
    ----------
    halves
        The centres of cluster k's two sides, at 2k and 2k + 1.
    gains
        The decrease in W from each split.
    axis_scatters
        Each cluster's scatter along its axis.
    """

    halves: Floats
    gains: Floats
    axis_scatters: Floats


def argsort_descending(scores: Floats) -> Ints:
    """Return indices by descending score. Scores equal up to rounding keep their order."""
    return np.argsort(-np.round(scores / (np.abs(scores).max() or 1), 10), kind="stable")


class SolutionPath:
    """The best partition of a sample found so far for each K. The search is deterministic."""

    def __init__(self, rows: Rows, dummies: Dummies) -> None:
        self.rows, self.dummies = rows, dummies
        self.squared_norms = compute_origin_distances(rows, dummies)
        self.weighted_squares = rows.weights * self.squared_norms
        self.weight = rows.weights.sum()
        self.best_by_k: dict[int, Solution] = {}
        self.expanded: dict[tuple[bool, int], Solution] = {}
        self.record_solution(
            self.run_kmeans(np.zeros((1, rows.values.shape[1] + len(dummies.on))), 0.0)
        )

    def run_kmeans(self, start: Floats, within: float) -> Solution:
        """Run K-Means from `start`, with a tolerance proportional to √`within`."""
        fit, labels = run_kmeans_on_rows(
            self.rows, start, self.dummies, PATH_TOLERANCE * np.sqrt(within / self.weight)
        )
        if len(empty := fit.empty_clusters):
            return self.run_kmeans(np.delete(fit.centres, empty, axis=0), within)
        squares = np.bincount(labels, self.weighted_squares, fit.k)
        contributions = fit.compute_contributions(self.dummies)
        scatters = squares - contributions
        scatters[scatters <= SCATTER_SHARE_TOLERANCE * squares] = 0
        return Solution(fit, labels, contributions, scatters, float(scatters.sum()))

    def copy(self) -> SolutionPath:
        """Return a path with the same solutions, whose searches leave this one unchanged."""
        path = copy(self)
        path.best_by_k, path.expanded = dict(self.best_by_k), dict(self.expanded)
        return path

    def record_solution(self, solution: Solution) -> Solution:
        """Store `solution` if it is the best for its K, and return it."""
        k = solution.fit.k
        if (
            k not in self.best_by_k
            or solution.within < self.best_by_k[k].within * IMPROVEMENT_FACTOR
        ):
            self.best_by_k[k] = solution
        return solution

    def compute_bisections(self, solution: Solution) -> Bisections:
        """Return the best bisection of each cluster of `solution`."""
        fit, dummies = solution.fit, self.dummies
        sides, axis_scatters = bisect_clusters(
            *self.rows, solution.labels, self.squared_norms, fit.centres, *dummies
        )
        sums = compute_cluster_sums(self.rows, sides, 2 * fit.k, dummies)
        halves = KMeansFit(kernels.compute_cluster_means(sums, *dummies), sums)
        gains = (
            halves.compute_contributions(dummies).reshape(-1, 2).sum(axis=1)
            - solution.contributions
        )
        return Bisections(halves.centres, np.where(solution.scatters > 0, gains, 0), axis_scatters)

    def split_clusters(self, solution: Solution, count: int = 1, skip: int = 0) -> Solution:
        """Apply the `count` bisections of largest gain, after the first `skip`."""
        bisections = self.compute_bisections(solution)
        selected = argsort_descending(bisections.gains)[: np.count_nonzero(bisections.gains > 0)][
            skip : skip + count
        ]
        start = np.vstack([solution.fit.centres, bisections.halves[2 * selected + 1]])
        start[selected] = bisections.halves[2 * selected]
        return self.run_kmeans(start, solution.within)

    def merge_clusters(self, solution: Solution, skip: int = 0) -> Solution:
        """Merge the pair of clusters of minimum Ward distance, after the first `skip` pairs."""
        centres, weights = solution.fit.centres, solution.fit.weights
        gram = np.einsum("aj,bj->ab", centres, centres)
        costs = (np.add.outer(*[gram.diagonal()] * 2) - 2 * gram) / np.add.outer(*[1 / weights] * 2)
        costs[np.tri(len(costs), dtype=bool)] = np.inf
        for _ in range(min(skip + 1, len(costs) - 1)):
            a, b = divmod(
                int(np.argmax(costs * IMPROVEMENT_FACTOR <= max(costs.min(), 0))), len(costs)
            )
            costs[a, b] = np.inf
        sums = solution.fit.sums.copy()
        sums[a] += sums[b]
        return self.run_kmeans(
            kernels.compute_cluster_means(np.delete(sums, b, axis=0), *self.dummies),
            solution.within,
        )

    def apply_hartigan_moves(self, solution: Solution, count: int | None) -> Solution:
        """Apply the `count` best single-row moves that lower W (all if None), then run K-Means."""
        fit, old_labels, weights = solution.fit, solution.labels, self.rows.weights
        costs, indices = (
            compute_centre_distances(self.rows, fit.centres, self.dummies),
            np.arange(len(old_labels)),
        )
        remaining_weights = fit.weights[old_labels] - weights
        is_singleton = remaining_weights <= SCATTER_SHARE_TOLERANCE * weights
        removal_gains = (
            costs[old_labels, indices]
            * fit.weights[old_labels]
            / np.where(is_singleton, np.inf, remaining_weights)
        )
        costs *= fit.weights[:, None] / (fit.weights[:, None] + weights)
        costs[old_labels, indices] = np.inf
        gains = weights * (removal_gains * IMPROVEMENT_FACTOR - costs.min(axis=0))
        moved = argsort_descending(gains)[: np.count_nonzero(gains > 0)][:count]
        labels = old_labels.copy()
        labels[moved] = costs[:, moved].argmin(axis=0)
        return self.run_kmeans(
            kernels.compute_cluster_means(
                compute_cluster_sums(self.rows, labels, fit.k, self.dummies), *self.dummies
            ),
            0.0,
        )

    def split_to_k(self, solution: Solution, max_k: int, growth_rate: float = 0.25) -> Solution:
        """Split until K is `max_k` or W is 0, adding a fixed share of K per step."""
        while (k := solution.fit.k) < max_k and solution.within > 0:
            count = min(max_k - k, max(1, int(growth_rate * k)))
            solution = self.record_solution(self.split_clusters(solution, count))
            if solution.fit.k <= k:
                break
        return solution

    def search_up_to_k(self, max_k: int) -> None:
        """Split up to `max_k`, then sweep K down, up and down from the improved solutions."""
        reached_k = self.split_to_k(self.best_by_k[max(self.best_by_k)], max_k).fit.k
        for upward in (False, True, False):
            self.sweep_k_values(range(1, reached_k) if upward else range(reached_k, 1, -1))

    def sweep_k_values(self, k_values: range) -> None:
        """Split (ascending `k_values`) or merge each K's best solution, unless already done."""
        upward = k_values.step > 0
        for k in k_values:
            if k in self.best_by_k and self.expanded.get((upward, k)) is not self.best_by_k[k]:
                source = self.expanded[upward, k] = self.best_by_k[k]
                self.record_solution(
                    self.split_clusters(source) if upward else self.merge_clusters(source)
                )

    def refine_solution(self, k: int) -> Solution:
        """Return the best solution at `k` after split-merge, merge-split and Hartigan moves."""

        def try_move(move: int) -> Solution:
            if move >= 2 * SWAP_CANDIDATE_COUNT:
                return self.apply_hartigan_moves(solution, None if move % 2 else 1)
            if move < SWAP_CANDIDATE_COUNT:
                split_solution = self.split_clusters(solution, skip=move)
                return (
                    self.merge_clusters(split_solution)
                    if split_solution.fit.k > k
                    else split_solution
                )
            return self.split_clusters(
                self.merge_clusters(solution, skip=move - SWAP_CANDIDATE_COUNT)
            )

        while True:
            solution = self.best_by_k[k]
            moves = range(2 * SWAP_CANDIDATE_COUNT + 2 if k > 1 else 0)
            for candidate in map_in_threads(try_move, moves, parallel=self.rows.is_large):
                self.record_solution(candidate)
            if self.best_by_k[k].within >= solution.within * (1 - PATH_TOLERANCE**2):
                return self.best_by_k[k]
