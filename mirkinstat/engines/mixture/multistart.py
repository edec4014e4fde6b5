"""The maximum-likelihood mixture of a given K and covariance, from several starts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.distances import find_nearest_centres
from mirkinstat.engines.kmeans.anomalous_patterns import extract_anomalous_patterns
from mirkinstat.engines.kmeans.initialization import sample_random_centres
from mirkinstat.engines.kmeans.solution_path import argsort_descending
from mirkinstat.engines.mixture.em import MixtureFamily, MixtureFit, encode_sample
from mirkinstat.engines.mixture.emissions import Emissions
from mirkinstat.engines.mixture.initialization import (
    NO_DUMMIES,
    Embedding,
    bisect_to_k,
    whiten_within,
)

START_TOLERANCE, START_ITERATIONS = 3e-4, 30
SUBSET_SHRINKAGE = 2.0


class MultiStart:
    """Short EM runs on a sample of standardised rows.

    If the rows are a subset, covariances are shrunk in these runs. Otherwise the starts that
    overfit the subset with a tiny component would rank first.
    """

    def __init__(
        self, rows: Rows, coding: Coding, emissions: Emissions, count: float, *, is_subset: bool
    ) -> None:
        self.rows, self.coding = rows, coding
        self.shrinkage = SUBSET_SHRINKAGE if is_subset else 0.0
        self.sample = encode_sample(rows, emissions, count)
        self.embedding = Embedding(self.sample)

    @cached_property
    def anomalous_centres(self) -> Floats:
        """The centres of Mirkin's anomalous patterns, by descending contribution."""
        patterns = list(extract_anomalous_patterns(Blocks([self.rows]), self.coding))
        order = argsort_descending(np.array([pattern.contribution for pattern in patterns]))
        return np.array([patterns[index].centre for index in order])

    def list_starts(self, k: int) -> list[Ints]:
        """Return the partitions from K-Means, from whitened K-Means and from anomalous patterns."""
        points, weights, path = self.embedding.points, self.embedding.weights, self.embedding.path
        if k == 1:
            return [path.best_by_k[1].labels]
        path.search_up_to_k(k)
        whitened, _ = whiten_within(points, weights, path.best_by_k[1].labels)
        centres = self.anomalous_centres[:k]
        return [
            path.best_by_k[max(count for count in path.best_by_k if count <= k)].labels,
            bisect_to_k(whitened, weights, k).labels,
            find_nearest_centres(self.rows, centres, self.coding.dummies).labels,
        ]

    def generate_seeded_starts(self, k: int, count: int) -> Iterator[Ints]:
        """Yield partitions around k rows each, which depend on the rows' content alone."""
        rows = self.embedding.path.rows
        for seed in range(count if 1 < k <= len(rows.weights) else 0):
            centres = sample_random_centres(rows, NO_DUMMIES, k, np.random.default_rng(seed))
            yield find_nearest_centres(rows, centres, NO_DUMMIES).labels

    def fit_start(self, labels: Ints, family: MixtureFamily, k: int) -> MixtureFit | None:
        """Return the fit from `labels`, or None if fewer than `k` components keep a row."""
        shrunk = replace(family, shrinkage=self.shrinkage)
        fit = self.sample.fit_from_labels(labels, shrunk, START_TOLERANCE, START_ITERATIONS)
        return replace(fit, family=family) if self.sample.count_used_components(fit) == k else None
