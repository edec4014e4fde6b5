"""Distances and cluster sums of standardised rows."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines import kernels


@dataclass(frozen=True)
class NearestCentres:
    """Each row's nearest centre, the distance to it, and the distance to the next one."""

    labels: Ints
    distance: Floats
    second_distance: Floats


def find_nearest_centres(
    rows: Rows,
    centres: Floats,
    dummies: Dummies,
    *,
    l1: bool = False,
    row_indices: Ints | None = None,
) -> NearestCentres:
    """Find the nearest centres of all rows, or of the row indices `row_indices`.

    Distances are squared Euclidean, or city-block if `l1`, over observed cells. Ties go to the
    first centre.
    """
    centres = np.array(centres, order="C")
    lookup = kernels.build_level_lookup(centres, *dummies, l1)
    indices = np.arange(len(rows.weights), dtype=np.int32) if row_indices is None else row_indices
    indices = indices.astype(np.int32, copy=False)
    return NearestCentres(
        *kernels.find_two_nearest(rows.values, rows.codes, indices, centres, lookup, l1)
    )


def compute_centre_distances(rows: Rows, centres: Floats, dummies: Dummies) -> Floats:
    """Return the squared distances (k, rows) from each centre to each row."""
    centres = np.array(centres, order="C")
    lookup = kernels.build_level_lookup(centres, *dummies, False)
    return kernels.compute_all_distances(rows.values, rows.codes, centres, lookup)


def compute_origin_distances(rows: Rows, dummies: Dummies, *, l1: bool = False) -> Floats:
    """Return each row's distance from the origin, (rows,)."""
    origin = np.zeros((1, rows.values.shape[1] + len(dummies.on)))
    return find_nearest_centres(rows, origin, dummies, l1=l1).distance


def allocate_cluster_sums(rows: Rows, k: int, dummies: Dummies) -> Floats:
    """Return zeroed sufficient statistics for `k` clusters."""
    return np.zeros((k, 2 * rows.values.shape[1] + len(dummies.on) + rows.codes.shape[1] + 1))


def compute_cluster_sums(rows: Rows, labels: Ints, k: int, dummies: Dummies) -> Floats:
    """Return the clusters' sufficient statistics, in the layout of `engines.kernels`."""
    sums = allocate_cluster_sums(rows, k, dummies)
    kernels.accumulate_sums(*rows, labels, sums)
    return sums


def expand_dummies(rows: Rows, dummies: Dummies) -> Floats:
    """Return dense rows (rows, coordinates), with NaN where missing. Use only on small subsets."""
    codes = rows.codes.repeat(dummies.bounds[1:] - dummies.bounds[:-1], axis=1)
    levels = np.where(codes == np.arange(len(dummies.on)), dummies.on, dummies.off)
    return np.concatenate([rows.values, np.where(codes < 0, np.nan, levels)], axis=1)
