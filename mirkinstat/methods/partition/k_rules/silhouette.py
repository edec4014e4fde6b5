"""The mean silhouette width of several partitions, from one pass over the pairs of rows."""

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.methods.partition.k_rules.kernels import Labels, accumulate_distance_sums

TILE_SIZE = 128


def compute_mean_silhouettes(
    rows: Rows, entity_weights: Floats, dummies: Dummies, partitions: Labels
) -> Floats:
    """Return the weighted mean of (b - a) / max(a, b) per partition, shape (partitions,).

    Distances are Euclidean over the jointly observed features, rescaled to all features as in R's
    `dist`. Each row's `entity_weights` entry is excluded from its a.
    """
    order = np.lexsort(partitions[::-1])
    rows, entity_weights, labels = (
        rows.take(order),
        entity_weights[order],
        np.ascontiguousarray(partitions.T[order]),
    )
    steps = np.append(np.square(dummies.on - dummies.off), 0)[rows.codes]
    has_missing = bool(np.isnan(rows.values).any() or (rows.codes < 0).any())
    cluster_count = int(labels.max()) + 1

    def sum_tile(start: int) -> Floats:
        tile = slice(start, start + TILE_SIZE)
        sums, masses = np.zeros((2, len(partitions), cluster_count, len(entity_weights[tile])))
        accumulate_distance_sums(*rows, steps, labels, has_missing, start, sums, masses)
        widths = _compute_widths(sums, masses, labels[tile].T, entity_weights[tile])
        weighted: Floats = (widths * rows.weights[tile]).sum(axis=1)
        return weighted

    return np.asarray(
        sum(map_in_threads(sum_tile, range(0, len(entity_weights), TILE_SIZE))) / rows.weights.sum()
    )


def _compute_widths(sums: Floats, masses: Floats, labels: Labels, entity_weights: Floats) -> Floats:
    """Return the widths, shape (partitions, tile); 0 for singletons or if b is undefined."""
    is_own_cluster = np.arange(sums.shape[1])[:, None] == labels[:, None, :]
    other_weights = masses - is_own_cluster * entity_weights
    means = np.divide(
        sums,
        other_weights,
        np.full(sums.shape, np.inf),
        where=other_weights > SCATTER_SHARE_TOLERANCE * masses,
    )
    a, b = (
        np.where(is_own_cluster, means, 0).sum(axis=1),
        np.where(is_own_cluster, np.inf, means).min(axis=1),
    )
    with np.errstate(invalid="ignore"):
        widths: Floats = np.nan_to_num((b - a) / np.maximum(a, b))
    return widths
