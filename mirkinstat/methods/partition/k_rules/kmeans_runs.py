"""The K-Means runs that the rules for K share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, sqrt

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.progress import track_progress
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.distances import compute_origin_distances, find_nearest_centres
from mirkinstat.engines.kmeans.initialization import sample_random_centres
from mirkinstat.engines.kmeans.lloyd import (
    KMeansFit,
    convert_to_centres,
    find_farthest_rows,
    run_kmeans_on_rows,
)
from mirkinstat.engines.kmeans.solution_path import SolutionPath, argsort_descending
from mirkinstat.engines.search_sample import ROWS_PER_CLUSTER, draw_search_sample
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.k_rules.kernels import Labels
from mirkinstat.methods.partition.k_rules.options import KSelectionOptions

DEFAULT_MAX_K = 20


@dataclass(frozen=True)
class SelectionSample:
    """The distinct rows of a table, or a sample of them, in a content-determined order.

    Attributes
    ----------
    entity_weights
        The weight of a single entity of each row, excluding its duplicates; shape (rows,).
    """

    source: FeatureTable
    rows: Rows
    entity_weights: Floats
    is_complete: bool

    @staticmethod
    def draw_from(table: FeatureTable, options: KSelectionOptions) -> SelectionSample:
        """Return a sample with enough rows for the largest K of `options`."""
        size = max(options.sample_size, ROWS_PER_CLUSTER * (options.max_k or options.min_k))
        sample = draw_search_sample(table, size=size)
        has_frequency_weights = sample.is_complete and table.weight_type == "frequency"
        entity_weights = (
            np.ones(len(sample.counts))
            if has_frequency_weights
            else sample.rows.weights / sample.counts
        )
        return SelectionSample(table, sample.rows, entity_weights, sample.is_complete)

    @property
    def dummies(self) -> Dummies:
        return self.source.coding.dummies

    @property
    def shares(self) -> Floats:
        shares: Floats = self.rows.weights / self.rows.weights.sum()
        return shares

    @property
    def size(self) -> float:
        """The N of the formulas: the number of entities, or Kish's under sampling weights."""
        return round(float(self.rows.weights.sum() / (self.shares @ self.entity_weights)), 6)

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row."""
        return self.source.row_weight if self.is_complete else float(np.median(self.entity_weights))

    @property
    def scatter(self) -> float:
        return float(self.rows.weights @ compute_origin_distances(self.rows, self.dummies))

    def to_table(self) -> FeatureTable:
        """Return the source table with its rows replaced by the sample, for iK-Means."""
        row_count = len(self.entity_weights)
        index, labels = pd.RangeIndex(row_count), np.zeros(row_count, np.int32)
        block = Block(index, index, self.rows, self.rows, labels, np.empty(0, np.uint64))
        return replace(self.source, blocks=Blocks([block]))


@dataclass(frozen=True)
class KMeansRun:
    """K-Means from one start, with its W measured from the residuals."""

    fit: KMeansFit
    labels: Labels
    within: float


@dataclass(frozen=True)
class KMeansRuns:
    """The K-Means runs for the compared range of K, extended by one at each end.

    Attributes
    ----------
    best
        The run of least W, by K.
    ensembles
        The labels of the runs from random starts, a row per run, by K.
    """

    points: SelectionSample
    options: KSelectionOptions
    k_values: pd.Index
    best: dict[int, KMeansRun]
    ensembles: dict[int, Labels]

    @property
    def within(self) -> pd.Series:
        """W by K, with values at rounding-error level set to 0."""
        within = pd.Series({k: run.within for k, run in self.best.items()})
        return within.where(within > SCATTER_SHARE_TOLERANCE * self.points.scatter, 0.0)


def run_kmeans(points: SelectionSample, options: KSelectionOptions) -> KMeansRuns:
    """Run K-Means for each K of `options` that gives no empty cluster."""
    default_max_k = min(DEFAULT_MAX_K, ceil(sqrt(points.size)))
    largest_k = min(options.max_k or max(default_max_k, options.min_k), len(points.entity_weights))
    best, ensembles = {}, {}
    for run, ensemble in _generate_runs(points, options, largest_k + 1):
        best[run.fit.k], ensembles[run.fit.k] = run, ensemble
    largest_k = min(largest_k, max(best, default=0))
    if largest_k < options.min_k and options.min_k > KSelectionOptions.min_k:
        raise DataError(
            f"min_k is {options.min_k}, but the table has fewer distinct rows. Lower min_k."
        )
    k_values = pd.Index(np.arange(min(options.min_k, largest_k), largest_k + 1), name="k")
    return KMeansRuns(points, options, k_values, best, ensembles)


def _generate_runs(
    points: SelectionSample, options: KSelectionOptions, largest_k: int
) -> Iterator[tuple[KMeansRun, Labels]]:
    """Yield, for each K up to `largest_k`, the best run and the labels (starts, rows).

    Random starts perform poorly at large K, so two more are tried: the solution path's centres,
    and the previous K's centres plus the farthest row, which guarantees that W decreases.
    """
    rows, dummies = points.rows, points.dummies
    path = SolutionPath(rows, dummies)
    path.search_up_to_k(largest_k)
    incremental_starts: list[Floats] = []
    k_values = range(max(1, options.min_k - 1), min(largest_k, len(points.entity_weights)) + 1)
    for k in track_progress(k_values, "Numbers of clusters"):
        rng = np.random.default_rng([options.seed, k])
        starts = [sample_random_centres(rows, dummies, k, rng) for _ in range(options.starts)]
        starts += (
            [path.best_by_k[k].fit.centres, *incremental_starts]
            if k in path.best_by_k
            else incremental_starts
        )
        runs = map_in_threads(partial(_run_from_start, rows, dummies), starts)
        if not (valid_runs := [run for run in runs if not len(run.fit.empty_clusters)]):
            return
        best = valid_runs[argsort_descending(-np.array([run.within for run in valid_runs]))[0]]
        yield best, np.array([run.labels for run in runs[: options.starts]])
        farthest, _ = find_farthest_rows(Blocks([rows]), best.fit.centres, points.source.coding)
        incremental_starts = [np.vstack([best.fit.centres, convert_to_centres(farthest, dummies)])]


def _run_from_start(rows: Rows, dummies: Dummies, start: Floats) -> KMeansRun:
    """Return the converged run from the centres `start`, shape (k, coordinates)."""
    fit, labels = run_kmeans_on_rows(rows, start, dummies)
    within = (rows.weights * find_nearest_centres(rows, fit.centres, dummies).distance).sum()
    return KMeansRun(fit, labels.astype(np.uint8), float(within))
