"""The last step of a search: converge on the whole table, and number the clusters."""

from collections.abc import Sequence

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.distances import find_nearest_centres
from mirkinstat.engines.kmeans.anomalous_patterns import AnomalousPattern
from mirkinstat.engines.kmeans.classifier import Classifier
from mirkinstat.engines.kmeans.lloyd import run_kmeans_on_blocks
from mirkinstat.engines.kmeans.medians import MedianSolver
from mirkinstat.errors import DataError


def fit_from_centres(table: FeatureTable, start: Floats) -> Classifier:
    """Run K-Means from `start` to convergence on all rows, and drop empty clusters."""
    fit = run_kmeans_on_blocks(table.rows, start, table.coding)
    nonempty = np.delete(np.arange(fit.k), fit.empty_clusters)
    return build_canonical_classifier(table.coding, fit.centres[nonempty], fit.weights[nonempty])


def fit_from_patterns(
    table: FeatureTable, patterns: Sequence[AnomalousPattern], *, l1: bool
) -> Classifier:
    """Run K-Means, or K-Medians if `l1`, from the centres of `patterns`."""
    start = np.array([pattern.centre for pattern in patterns])
    if not l1:
        return fit_from_centres(table, start)
    rows, dummies = table.gather_rows("Least moduli"), table.coding.dummies
    centres = MedianSolver(rows, dummies).run_k_medians(start)
    labels = find_nearest_centres(rows, centres, dummies, l1=True).labels
    weights = np.bincount(labels, rows.weights, len(centres)).astype(float)
    return build_canonical_classifier(
        table.coding, centres[weights > 0], weights[weights > 0], l1=True
    )


def require_cluster_count(classifier: Classifier, k: int) -> Classifier:
    """Return `classifier`, or raise `DataError` if it has fewer than `k` clusters."""
    if (cluster_count := len(classifier.centres)) < k:
        raise DataError(
            f"k is {k}, but there are only {cluster_count} distinct rows, counting rows that agree "
            "in their observed cells, or differ too little beside a huge value, as one. "
            "Ask for fewer clusters."
        )
    return classifier


def build_canonical_classifier(
    coding: Coding, centres: Floats, weights: Floats, *, l1: bool = False
) -> Classifier:
    """Return a classifier with clusters numbered by descending weight, then by centre norm.

    Remaining ties are broken by the coordinates, sorted by feature name.
    """
    name_order = np.argsort([str(name) for name in coding.coordinate_names], kind="stable")
    max_coordinate = np.abs(centres).max() or 1
    shares = np.round(weights / weights.sum(), 12)
    norms = np.round(np.linalg.norm(centres / max_coordinate, axis=1), 6)
    order = np.lexsort(
        [*np.round(centres.T[name_order[::-1]] / max_coordinate, 6), -norms, -shares]
    )
    return Classifier(coding, centres, np.argsort(order), l1=l1)
