"""Lloyd's algorithm, on all blocks of a table or on one in-memory sample."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.progress import track_progress
from mirkinstat.data.features.coding import Coding, Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines import kernels
from mirkinstat.engines.distances import (
    allocate_cluster_sums,
    compute_cluster_sums,
    expand_dummies,
    find_nearest_centres,
)
from mirkinstat.errors import MirkinstatError


@dataclass(frozen=True)
class KMeansFit:
    """Cluster means (k, coordinates) and their sufficient statistics."""

    centres: Floats
    sums: Floats

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def weights(self) -> Floats:
        return self.sums[:, -1]

    @property
    def empty_clusters(self) -> Ints:
        return np.nonzero(self.weights <= kernels.ZERO_WEIGHT_TOLERANCE * self.weights.sum())[0]

    def compute_coordinate_contributions(self, dummies: Dummies) -> Floats:
        """Return the contributions N_kv·c_kv², (k, coordinates)."""
        return kernels.get_observed_weights(self.sums, dummies.bounds) * self.centres**2

    def compute_contributions(self, dummies: Dummies) -> Floats:
        """Return each cluster's contribution, (k,)."""
        return np.asarray(self.compute_coordinate_contributions(dummies).sum(axis=1))


def run_kmeans_on_rows(
    rows: Rows, start: Floats, dummies: Dummies, tolerance: float = 0.0
) -> tuple[KMeansFit, Ints]:
    """Run K-Means in one kernel call that releases the GIL. Return the fit and the labels."""
    centres = np.array(start, order="C")
    sums = allocate_cluster_sums(rows, len(centres), dummies)
    labels = kernels.run_lloyd(*rows, centres, *dummies, sums, tolerance)
    return KMeansFit(centres, sums), labels


def run_kmeans_on_blocks(
    blocks: Blocks[Rows],
    start: Floats,
    coding: Coding,
    *,
    fix_first: bool = False,
    tolerance: float = 0.0,
) -> KMeansFit:
    """Run K-Means on all blocks. If `fix_first`, centre 0 is held constant.

    A cluster that empties restarts from the row farthest from its centre.
    """
    centres, dummies = np.array(start, order="C"), coding.dummies
    drift = np.zeros(len(centres))
    states = blocks.transform(_BlockState, len(centres), dummies)
    for _ in track_progress(range(kernels.MAX_ITERATIONS), "K-Means steps", total=0):
        lookup = kernels.build_level_lookup(centres, *dummies, False)
        fit = KMeansFit(
            centres, blocks.sum_with_state(_reassign_block, states, centres, lookup, drift)
        )
        sums = (
            fit.sums
            if fix_first or not len(fit.empty_clusters)
            else _reseed_empty_clusters(blocks, fit, coding)
        )
        new_centres = kernels.compute_cluster_means(sums, *dummies)
        if fix_first:
            new_centres[0] = centres[0]
        centres, drift = centres.copy(), drift.copy()
        if kernels.update_centres(centres, new_centres, drift) <= tolerance:
            return KMeansFit(centres, fit.sums)
    raise MirkinstatError(f"K-Means did not converge in {kernels.MAX_ITERATIONS:,} steps.")


class _BlockState:
    """A block's labels, bounds and sums between iterations."""

    def __init__(self, rows: Rows, k: int, dummies: Dummies) -> None:
        self.labels = np.full(len(rows.weights), -1, np.int32)
        self.drift_limits = np.where(rows.weights > 0, -np.inf, np.inf)
        self.sums = allocate_cluster_sums(rows, k, dummies)


def _reassign_block(
    rows: Rows, state: _BlockState, centres: Floats, lookup: Floats, drift: Floats
) -> Floats:
    """Update `state`, and return the block's sufficient statistics, a row per cluster."""
    kernels.reassign_rows(
        *rows, centres, lookup, drift, state.labels, state.drift_limits, state.sums
    )
    return state.sums


def find_farthest_rows(
    blocks: Blocks[Rows], centres: Floats, coding: Coding, count: int = 1, *, l1: bool = False
) -> tuple[Rows, Floats]:
    """Return the `count` rows farthest from their nearest centre, and their distances.

    Ties are broken by cell values, so the result is independent of row and column order.
    """
    rows, *others = blocks.map(_select_farthest_rows, centres, coding, count, l1)
    if others:
        rows = _select_farthest_rows(Rows.concatenate([rows, *others]), centres, coding, count, l1)
    return rows, find_nearest_centres(rows, centres, coding.dummies, l1=l1).distance


def _select_farthest_rows(
    rows: Rows, centres: Floats, coding: Coding, count: int, l1: bool
) -> Rows:
    """Return up to `count` rows of positive weight, by descending distance to `centres`."""
    active = np.flatnonzero(rows.weights > 0)
    distance = find_nearest_centres(
        rows, centres, coding.dummies, l1=l1, row_indices=active
    ).distance
    if len(active) > count:
        is_candidate = distance >= np.partition(distance, -count)[-count] * kernels.TIE_FACTOR
        active, distance = active[is_candidate], distance[is_candidate]
    if len(active) < 2:
        return rows.take(active)
    rank = np.round(distance / (distance.max(initial=0) or 1), 10)
    cells = np.hstack([rows.values[active], rows.codes[active]])
    order = np.lexsort([*cells.T[coding.name_order], -rank])
    return rows.take(active[order[:count]])


def convert_to_centres(rows: Rows, dummies: Dummies) -> Floats:
    """Return `rows` as centres (rows, coordinates), with the grand mean for missing values."""
    centres = expand_dummies(rows, dummies)
    return np.where(np.isnan(centres), 0.0, centres)


def _reseed_empty_clusters(blocks: Blocks[Rows], fit: KMeansFit, coding: Coding) -> Floats:
    """Return the sufficient statistics after moving a farthest row to each empty cluster."""
    rows, distance = find_farthest_rows(blocks, fit.centres, coding, len(fit.empty_clusters))
    rows, dummies = rows.take(distance > 0), coding.dummies
    sources = find_nearest_centres(rows, fit.centres, dummies).labels
    targets = fit.empty_clusters[: len(sources)].astype(np.int32)
    sums = fit.sums - compute_cluster_sums(rows, sources, fit.k, dummies)
    sums[fit.empty_clusters] = 0
    return sums + compute_cluster_sums(rows, targets, fit.k, dummies)
