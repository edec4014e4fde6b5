"""The candidate partitions of a sample: K-Means and regularised mixtures, from several starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Literal

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.default_rule.spectral import (
    cluster_spectral_vectors,
    compute_spectral_vectors,
)
from mirkinstat.engines.kmeans.solution_path import SolutionPath
from mirkinstat.engines.mixture.em import MixtureFamily, MixtureFit, encode_sample
from mirkinstat.engines.mixture.emissions import Emissions
from mirkinstat.engines.mixture.initialization import Embedding
from mirkinstat.engines.validation.structure_test import FULL, TIED

MAX_KURTOSIS_START_K, MAX_MULTISTART_K, MAX_MIXTURE_K = 4, 10, 15
ELBOW_FLOOR = 0.04  # added to both slopes, so that two flat stretches make no elbow
MIN_LARGE_K_ELBOW = 0.2
MIN_ROWS_PER_CLUSTER = 4
MAX_COMPONENTS, ROWS_PER_COMPONENT = 20, 8  # of the principal components of a wide table
TOLERANCE, MAX_ITERATIONS = 2e-4, 40


@dataclass(frozen=True)
class Candidate:
    """A partition of the sample into `k` non-empty clusters.

    Attributes
    ----------
    model
        "start" marks a partition that votes in the agreement signal, but cannot be chosen.
    fit
        The mixture, or for K-Means the tied mixture of one M-step from its labels.
    """

    model: Literal["kmeans", "mixture", "start"]
    k: int
    labels: Ints
    fit: MixtureFit | None = None


class CandidateFitter:
    """Fits candidates to standardised `rows`, in which ignored cells are missing."""

    def __init__(self, rows: Rows, dummies: Dummies, emissions: Emissions, count: float) -> None:
        self.unprojected = encode_sample(rows, emissions, count)
        self.embedding = Embedding(self.unprojected)
        component_count = int(np.clip(count // ROWS_PER_COMPONENT, 2, MAX_COMPONENTS))
        self.emissions = emissions.project(rows, component_count)
        self.sample = encode_sample(rows, self.emissions, count)
        self.kmeans_path = SolutionPath(rows, dummies)
        self.k_limit = int(min(len(rows.weights), max(count // MIN_ROWS_PER_CLUSTER, 2)))
        if not self.sample.rows.values.size:
            # With about as many classes as response patterns, the classes would be the patterns.
            self.k_limit = min(self.k_limit, max(len(rows.weights) // ROWS_PER_COMPONENT, 2))
        labels = self.kmeans_path.best_by_k[1].labels
        self.single_fit = self.sample.fit_from_labels(labels, TIED, TOLERANCE, MAX_ITERATIONS)

    @cached_property
    def spectral_vectors(self) -> Floats:
        return compute_spectral_vectors(self.embedding.points, MAX_MULTISTART_K)

    def fit_range(self) -> list[Candidate]:
        """Return candidates for K up to `MAX_MIXTURE_K`, and further if W has an elbow there."""
        path, top = self.embedding.path, min(MAX_MIXTURE_K, self.k_limit)
        path.split_to_k(path.best_by_k[1], min(max(self.k_limit // 2, 2 * top), 320), 0.4)
        large = [k for k in path.best_by_k if MAX_MULTISTART_K < k <= max(path.best_by_k) // 2]
        peak = max(large, key=self.compute_elbow, default=0)
        if peak and self.compute_elbow(peak) > MIN_LARGE_K_ELBOW:
            top = max(top, 3 * peak // 2)
        tasks: list[Callable[[], object]] = [
            partial(_search_path, path, top),
            partial(_search_path, self.kmeans_path, top),
            lambda: self.spectral_vectors,
        ]
        map_in_threads(call, tasks)
        peak = max(range(2, top + 1), key=lambda k: (k > MAX_MIXTURE_K, self.compute_elbow(k)))
        k_values = [k for k in range(2, top + 1) if k <= MAX_MIXTURE_K or k >= 3 * peak // 4]
        first = map_in_threads(
            lambda k: self._fit_tied(k, k <= MAX_MIXTURE_K or k == peak), k_values
        )
        groups = dict(zip(k_values, first, strict=True))
        multistart = [k for k in k_values if k <= MAX_MULTISTART_K]
        for k in multistart:
            previous = _get_likeliest_tied(groups[k - 1]) if k > 2 else self.single_fit
            if previous:
                split = self.embedding.split_in_fitted_metric(self.sample.assign_labels(previous))
                starts = [split]
                if k <= MAX_KURTOSIS_START_K:
                    starts.append(self.embedding.cluster_low_kurtosis_axes(k))
                fitted = self._fit_mixtures(k, starts, TIED)
                groups[k] += [c for c in fitted if c.fit is _get_likeliest_tied(fitted)]
        full = map_in_threads(lambda k: self._fit_full(k, groups[k]), multistart[::-1])
        return [candidate for group in (*groups.values(), *full) for candidate in group]

    def fit_k(self, k: int, *, with_mixture: bool) -> list[Candidate]:
        """Return the candidates for one more `k`."""
        for path in (self.kmeans_path, self.embedding.path)[: 1 + with_mixture]:
            start = path.best_by_k[max(count for count in path.best_by_k if count <= k)]
            top = path.split_to_k(start, min(len(start.labels), k + 2 + k // 4)).fit.k
            path.sweep_k_values(range(top, k, -1))
        return self._fit_tied(k, with_mixture)

    def compute_elbow(self, k: int) -> float:
        """Return the log of the slope of log W against log K before `k`, over that after it."""
        solutions = self.embedding.path.best_by_k
        k_values = sorted(solutions)
        if k > k_values[-1]:
            return 0.0
        points = np.log([max(k // 2, 1), k, 2 * k])
        within = (
            np.array([solutions[count].within for count in k_values]) + 1e-9 * solutions[1].within
        )
        slopes = -np.diff(np.interp(points, np.log(k_values), np.log(within))) / np.diff(points)
        before, after = np.maximum(slopes, 0) + ELBOW_FLOOR
        return float(np.log(before / after))

    def _fit_tied(self, k: int, with_mixture: bool) -> list[Candidate]:
        """Return K-Means, two starting partitions, and a tied mixture from each of those."""
        candidates, starts = [], []
        if solution := self.kmeans_path.best_by_k.get(k):
            fit = self.sample.fit_from_labels(solution.labels, TIED, TOLERANCE, 0)
            candidates.append(Candidate("kmeans", k, solution.labels, fit))
        if with_mixture and (solution := self.embedding.path.best_by_k.get(k)):
            starts.append(solution.labels)
            if k <= MAX_MULTISTART_K:
                starts.append(
                    cluster_spectral_vectors(self.spectral_vectors, self.embedding.weights, k)
                )
        candidates += [Candidate("start", k, labels) for labels in starts]
        return candidates + self._fit_mixtures(k, starts, TIED)

    def _fit_full(self, k: int, earlier: list[Candidate]) -> list[Candidate]:
        """Return mixtures with full covariances, from K-Means and from the likeliest tied one."""
        if not self.sample.rows.values.size or not (tied := _get_likeliest_tied(earlier)):
            return []
        starts = [candidate.labels for candidate in earlier if candidate.model == "start"][:1]
        return self._fit_mixtures(k, [*starts, self.sample.assign_labels(tied)], FULL)

    def _fit_mixtures(self, k: int, starts: list[Ints], family: MixtureFamily) -> list[Candidate]:
        """Return a candidate for each start whose fit keeps `k` non-empty clusters."""
        candidates = []
        for start in starts:
            fit = self.sample.fit_from_labels(start, family, TOLERANCE, MAX_ITERATIONS)
            labels = self.sample.assign_labels(fit)
            if np.count_nonzero(np.bincount(labels)) == k:
                candidates.append(Candidate("mixture", k, labels, fit))
        return candidates


def _search_path(path: SolutionPath, top: int) -> None:
    """Find a K-Means solution for every K up to `top`, by merging down and splitting up."""
    start = path.best_by_k[max(k for k in path.best_by_k if k <= top)]
    reached = path.split_to_k(start, top + 1 + top // 4).fit.k
    for k_values in (range(reached, 1, -1), range(1, reached), range(reached, 1, -1)):
        path.sweep_k_values(k_values)


def _get_likeliest_tied(candidates: list[Candidate]) -> MixtureFit | None:
    """Return the mixture of greatest likelihood among `candidates`, which are all tied."""
    fits = [c.fit for c in candidates if c.fit and c.model == "mixture"]
    return max(fits, key=lambda fit: fit.log_likelihood, default=None)
