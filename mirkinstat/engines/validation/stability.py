"""The bootstrap Jaccard score of each cluster (Hennig, 2007)."""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.protocol import PartitionModel

REPLICATE_COUNT = 20
MAX_DRAW_COUNT = 2000
DRAWS_PER_CLUSTER = 20


def compute_stability(rows: Rows, counts: Floats, labels: Ints, model: PartitionModel) -> Floats:
    """Return each cluster's mean Jaccard similarity to its best match in refitted resamples, (k,).

    Each of `rows` is worth `counts` observations. A cluster that has no row in a resample is not
    scored on it.
    """
    k = len(model.cluster_centres)
    draw_count = int(min(counts.sum(), max(MAX_DRAW_COUNT, DRAWS_PER_CLUSTER * k)))
    unit_weights = rows.weights / counts

    def score_replicate(seed: int) -> Floats:
        repeats = np.random.default_rng(seed).multinomial(draw_count, counts / counts.sum())
        drawn = np.flatnonzero(repeats)
        resample = rows.take(drawn)._replace(weights=(repeats * unit_weights)[drawn])
        refitted = model.refit_labels(resample, draw_count)
        # As in R's clusterboot, a row counts once however often it was drawn.
        weights = (np.minimum(repeats, counts) * unit_weights)[drawn]
        shared = np.bincount(labels[drawn] * k + refitted, weights, k * k).reshape(k, k)
        sizes = shared.sum(axis=1, keepdims=True)
        union = sizes + shared.sum(axis=0) - shared
        jaccard = np.divide(shared, union, out=np.full((k, k), np.nan), where=sizes > 0)
        return np.asarray(jaccard.max(axis=1))

    scores = np.array(map_in_threads(score_replicate, range(REPLICATE_COUNT)))
    scored_counts = np.count_nonzero(~np.isnan(scores), axis=0)
    totals = np.nansum(scores, axis=0)
    return np.where(scored_counts > 0, totals / np.maximum(scored_counts, 1), np.nan)
