"""ADCLUS: B ≈ Σλ_k z_k z_k′, with all intensities fitted together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.combinatorics import compute_log_binomial
from mirkinstat.core.threads import map_in_threads
from mirkinstat.methods.similarity.kernels import optimise_clusters, sum_residuals

CELLS_PER_TASK = 1_000_000
MIN_STARTS_PER_TASK = 4  # amortises the kernel's set-up and the thread hand-over
RELATIVE_GAIN_TOLERANCE = 1e-13  # as a share of the scatter


@dataclass(frozen=True)
class AdditiveModel:
    """Clusters of a shifted matrix, whose NaN cells are not fitted.

    Attributes
    ----------
    total, cell_count
        The scatter T of the matrix, and the number of fitted cells.
    constant_count
        1 if the first set is the universal cluster, which stands for the constant; else 0.
    sets
        A row of memberships per cluster.
    gram, sums
        G, the cells that two sets share, and h, the sum of the matrix over each set.
    """

    matrix: Floats
    total: float
    cell_count: float
    constant_count: int
    sets: Bools
    gram: Floats
    sums: Floats

    @classmethod
    def create_empty(cls, matrix: Floats, *, constant: bool) -> Self:
        """Return the model of `matrix` (n, n) with no clusters, and optionally a constant."""
        constant_count = int(constant)
        sets = np.ones((constant_count, len(matrix)), bool)
        cell_count, value_sum, total, _ = compute_row_statistics(
            matrix, sets, np.zeros(constant_count)
        ).sum(axis=0)
        gram, sums = (
            np.full((constant_count, constant_count), cell_count),
            np.full(constant_count, value_sum),
        )
        return cls(matrix, float(total), float(cell_count), constant_count, sets, gram, sums)

    @property
    def k(self) -> int:
        """The number of clusters, apart from the constant."""
        return len(self.sets) - self.constant_count

    @property
    def clusters(self) -> Bools:
        """The sets apart from the constant."""
        return self.sets[self.constant_count :]

    @cached_property
    def inverse(self) -> Floats:
        """G⁻¹."""
        return np.linalg.inv(self.gram).astype(np.float64, copy=False)

    @cached_property
    def intensities(self) -> Floats:
        """The solution λ of Gλ = h."""
        return self.inverse @ self.sums

    @cached_property
    def explained(self) -> float:
        """Σλ_k h_k."""
        return float(self.intensities @ self.sums)

    @property
    def tolerance(self) -> float:
        """The greatest gain that is attributable to rounding error."""
        return RELATIVE_GAIN_TOLERANCE * self.total

    def exceeds_noise_threshold(self, cluster: Bools, gain: float) -> bool:
        """Return whether `gain` exceeds the maximum expected in normal noise at this size."""
        variance = (self.total - self.explained) / self.cell_count
        return gain > 4 * variance * compute_log_binomial(
            len(cluster), int(np.count_nonzero(cluster))
        )

    def compute_row_statistics(self) -> Floats:
        """Return `compute_row_statistics` (n, 4) for the model's residuals."""
        return compute_row_statistics(self.matrix, self.sets, self.intensities)

    def compute_residuals(self, rows: Ints, columns: Ints) -> Floats:
        """Return the residuals (m,) of the cells at `rows` (m,) and `columns` (m,)."""
        shared = self.sets.take(rows, axis=1) & self.sets.take(columns, axis=1)
        fitted: Floats = self.intensities @ shared.astype(float)
        return self.matrix[rows, columns] - fitted

    def remove_clusters(self, *clusters: int) -> Self:
        """Return the model refitted without `clusters`, given as 0-based indices."""
        kept_indices = np.array(
            [k for k in range(len(self.sets)) if k - self.constant_count not in clusters], int
        )
        gram = self.gram[kept_indices][:, kept_indices]
        return replace(self, sets=self.sets[kept_indices], gram=gram, sums=self.sums[kept_indices])

    def list_reduced_models(self) -> list[Self]:
        """Return the k models with one cluster removed."""
        return [self.remove_clusters(k).drop_nonpositive_clusters() for k in range(self.k)]

    def drop_nonpositive_clusters(self) -> Self:
        """Return the model refitted without the clusters whose intensity is not positive."""
        if not self.k:
            return self
        signed_gains = self.intensities * np.abs(self.intensities) / self.inverse.diagonal()
        weakest_index = int(signed_gains[self.constant_count :].argmin())
        return (
            self
            if signed_gains[self.constant_count + weakest_index] > self.tolerance
            else self.remove_clusters(weakest_index).drop_nonpositive_clusters()
        )

    def optimise_clusters(
        self, starts: Bools, allowed: Bools, *, approximate: bool
    ) -> tuple[Floats, Floats]:
        """Move each row of `starts` (s, n) to a local optimum, in place.

        Returns the gains (s,) and one row (g, m, h) per start.
        """

        def optimise_batch(batch: Bools) -> tuple[Floats, Floats]:
            fit = self.sets, self.inverse, self.intensities
            return optimise_clusters(self.matrix, *fit, batch, allowed, self.tolerance, approximate)

        batch_size = max(MIN_STARTS_PER_TASK, CELLS_PER_TASK // self.matrix.size)
        if len(starts) <= batch_size:
            return optimise_batch(starts)
        results = map_in_threads(
            optimise_batch, [starts[i : i + batch_size] for i in range(0, len(starts), batch_size)]
        )
        gains, products = zip(*results, strict=True)
        return np.concatenate(gains), np.concatenate(products)

    def append_cluster(self, cluster: Bools, product: Floats) -> Self:
        """Return the model with `cluster` (n,) added, given its row `product` = (g, m, h)."""
        gram = np.empty((len(self.sets) + 1,) * 2)
        gram[:-1, :-1] = self.gram
        gram[-1] = gram[:, -1] = product[:-1]
        sets, sums = np.concatenate([self.sets, [cluster]]), np.append(self.sums, product[-1])
        return replace(self, sets=sets, gram=gram, sums=sums).drop_nonpositive_clusters()

    def try_add_cluster(self, cluster: Bools) -> Self:
        """Return the model with `cluster` (n,) added unchanged, or `self` if it has no gain."""
        none_allowed = np.zeros(len(cluster), bool)
        gains, products = self.optimise_clusters(
            np.array([cluster]), none_allowed, approximate=False
        )
        return self.append_cluster(cluster, products[0]) if gains[0] > self.tolerance else self


def compute_row_statistics(matrix: Floats, sets: Bools | Floats, intensities: Floats) -> Floats:
    """Return row statistics (n, 4) of B − Σλzz′: the cell count, Σr, Σr², and Σr² over r > 0."""
    blocks = np.array_split(np.arange(len(matrix)), 1 + matrix.size // CELLS_PER_TASK)
    degrees = sets.astype(np.float64)
    sums = map_in_threads(lambda rows: sum_residuals(matrix, degrees, intensities, rows), blocks)
    return np.asarray(np.sum(sums, axis=0)).T
