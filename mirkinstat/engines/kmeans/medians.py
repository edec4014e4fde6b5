"""Least moduli: city-block distances and medians."""

from dataclasses import replace

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines import kernels
from mirkinstat.engines.distances import compute_cluster_sums, find_nearest_centres
from mirkinstat.engines.kmeans.median_kernels import MEDIAN_TOLERANCE, compute_column_medians


class MedianSolver:
    """Cluster medians for any labelling of `rows`, whose columns are sorted once."""

    def __init__(self, rows: Rows, dummies: Dummies) -> None:
        self.rows, self.dummies = rows, dummies
        self.columns = np.ascontiguousarray(rows.values.T)
        self.orders = map_in_threads(np.argsort, self.columns)

    def compute_medians(self, labels: Ints, k: int) -> Floats:
        """Return the medians (k, coordinates). A dummy's median is its majority value."""
        quantitative_count, (bounds, off, on) = len(self.columns), self.dummies
        sums = compute_cluster_sums(self.rows, labels, k, self.dummies)
        masses = kernels.get_observed_weights(sums, bounds)
        values = [
            compute_column_medians(column, order, self.rows.weights, labels, mass.copy())
            for column, order, mass in zip(
                self.columns, self.orders, masses.T[:quantitative_count], strict=True
            )
        ]
        mass = masses[:, quantitative_count:]
        majority = sums[:, quantitative_count : quantitative_count + len(on)] - mass / 2
        side = np.where(np.abs(majority) <= MEDIAN_TOLERANCE * mass, 0, np.sign(majority))
        levels = np.where(mass > 0, off + (on - off) * (1 + side) / 2, 0)
        return np.column_stack([*values, levels])

    def run_k_medians(self, start: Floats, *, fix_first: bool = False) -> Floats:
        """Alternate nearest centres and medians until the centres repeat."""
        centres, visited = start, set[bytes]()
        while centres.tobytes() not in visited and len(visited) < kernels.MAX_ITERATIONS:
            visited.add(centres.tobytes())
            labels = find_nearest_centres(self.rows, centres, self.dummies, l1=True).labels
            centres = self.compute_medians(labels, len(centres))
            if fix_first:
                centres[0] = start[0]
        return centres


def centre_on_median(table: FeatureTable) -> FeatureTable:
    """Return `table` with its origin at the grand median."""
    rows, coding = table.gather_rows("Least moduli"), table.coding
    (median,) = MedianSolver(rows, coding.dummies).compute_medians(
        np.zeros(len(rows.weights), np.int32), 1
    )
    blocks = table.blocks.transform(_shift_block, median[: rows.values.shape[1]])
    shift = coding.shift + median * coding.unit
    return replace(table, blocks=blocks, coding=replace(coding, shift=shift))


def _shift_block(block: Block, origin: Floats) -> Block:
    """Return `block` with `origin` subtracted from its quantitative values."""
    return replace(block, rows=block.rows._replace(values=block.rows.values - origin))
