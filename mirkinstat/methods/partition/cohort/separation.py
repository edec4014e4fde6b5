"""Whether a cohort has fewer rows near a model's cluster boundaries than a null sample has.

Agreement with a refit is no evidence by itself: K-Means cuts an elongated Gaussian in the same way
in every sample. Rows are not weighted here, since sampling weights create no cluster.
"""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.engines.validation.copula import GaussianCopula
from mirkinstat.engines.validation.marginal_test import compute_valley_p_value
from mirkinstat.interpret.summary import safe_divide

NULL_SAMPLE_COUNT = 40
MAX_Z_SCORE = 99.0
VALLEY_LEVEL = 0.01
MIN_EXPLAINED_SHARE = 0.8  # of a feature's variance; halving a uniform feature explains 0.75


def compute_separation_z_scores(model: PartitionModel, rows: Rows, labels: Ints) -> Floats:
    """Return the (k + 1,) z-scores of `_compute_separation` against Gaussian copula samples."""
    copula, observed = GaussianCopula(rows), _compute_separation(model, rows)
    marginals = np.sort(rows.values, axis=0)
    for v, column in enumerate(rows.values.T):
        count = np.count_nonzero(is_observed := ~np.isnan(column))
        if count and _has_cluster_modes(column[is_observed], labels[is_observed]):
            uniform = np.linspace(-1, 1, count) * np.sqrt(3) * np.nanstd(column)
            marginals[:count, v] = np.nanmean(column) + uniform

    def measure_draw(seed: int) -> Floats:
        sample = copula.draw_rows(seed)
        np.put_along_axis(sample.values, np.argsort(sample.values, axis=0), marginals, axis=0)
        return _compute_separation(model, sample)

    draws = map_in_threads(measure_draw, range(NULL_SAMPLE_COUNT), parallel=rows.is_large)
    ratios = np.ma.MaskedArray(draws, np.equal(draws, 0))
    deviations = np.maximum(ratios.std(axis=0, ddof=1).filled(0), 1e-6)
    z_scores: Floats = (observed - ratios.mean(axis=0).filled(0)) / deviations
    return np.clip(z_scores, -MAX_Z_SCORE, MAX_Z_SCORE)


def _has_cluster_modes(values: Floats, labels: Ints) -> bool:
    """Return whether a feature has several modes, and they are the clusters of `labels`.

    A null sample with that marginal would contain the clusters, so it gets a uniform one.
    """
    means = safe_divide(np.bincount(labels, values), np.bincount(labels))
    is_explained = means[labels].var() > MIN_EXPLAINED_SHARE * values.var()
    return bool(is_explained and compute_valley_p_value(values) < VALLEY_LEVEL)


def _compute_separation(model: PartitionModel, rows: Rows) -> Floats:
    """Return the mean margin over its root mean square: per cluster, then their mean by size.

    A row's margin is its highest log score minus the next. The (k + 1,) ratios approach 1 when no
    row is near a boundary, and are 0 for an empty cluster.
    """
    scores = model.compute_log_scores(rows)
    labels, k = scores.argmax(axis=1), scores.shape[1]
    second, first = np.sort(scores, axis=1)[:, -2:].T
    sizes, sums, squares = (np.bincount(labels, (first - second) ** p, k) for p in range(3))
    ratios = safe_divide(sums, np.sqrt(sizes * squares), 0)
    return np.append(ratios, ratios @ sizes / sizes.sum())
