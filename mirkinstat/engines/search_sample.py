"""The sample on which partitions are searched for and checked."""

from functools import partial

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import Sample, draw_sample
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.distances import compute_origin_distances
from mirkinstat.errors import DataError

SAMPLE_SIZE_RANGE = (1000, 4000)  # wide tables get the lower bound
TARGET_SAMPLE_CELLS = 2_000_000
ROWS_PER_CLUSTER = 20
MAX_K = 1000


def draw_search_sample(
    table: FeatureTable, k: int | None = None, size: int | None = None
) -> Sample:
    """Draw the search sample. Raise `DataError` if it has fewer than `k` distinct rows.

    Half of the sampling probability is proportional to the distance from the origin, so that small,
    distant clusters are represented.
    """
    size = size or int(
        np.clip(TARGET_SAMPLE_CELLS // len(table.coding.features), *SAMPLE_SIZE_RANGE)
    )
    mean_distance = table.scatter / table.weight or 1.0
    importance = partial(
        _compute_importance, dummies=table.coding.dummies, mean_distance=mean_distance
    )
    sample = draw_sample(table.blocks, max(size, ROWS_PER_CLUSTER * (k or 0)), importance)
    if k is not None and k > len(sample.counts):
        raise DataError(f"k is {k}, but there are only {len(sample.counts)} distinct rows.")
    return sample


def estimate_observation_counts(table: FeatureTable, sample: Sample) -> Floats:
    """Return the effective observation count of each distinct sample row, (rows,)."""
    weights = sample.rows.weights
    counts = weights if table.weight_type == "frequency" else sample.counts
    if sample.is_complete:
        return counts
    return np.asarray(np.clip(np.round(len(weights) * weights / weights.sum()), 1, counts))


def _compute_importance(block: Block, dummies: Dummies, mean_distance: float) -> Floats:
    """Return the sampling importance 1 + distance / `mean_distance`, (rows,)."""
    return 1 + compute_origin_distances(block.rows, dummies) / mean_distance
