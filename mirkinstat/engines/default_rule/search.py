"""One search of a table, from which `cluster` takes the partition for any K."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.threads import limit_blas_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.default_rule.candidates import Candidate, CandidateFitter
from mirkinstat.engines.default_rule.redundancy import find_computed_columns
from mirkinstat.engines.default_rule.screening import select_related_features
from mirkinstat.engines.default_rule.signals import (
    FIXED_K_WEIGHTS,
    SIGNAL_WEIGHTS,
    compute_ari_matrix,
    compute_signals,
    jitter_points,
    rank_candidates,
)
from mirkinstat.engines.mixture.classifier import count_observations
from mirkinstat.engines.mixture.emissions import fit_emissions
from mirkinstat.engines.mixture.initialization import whiten_within
from mirkinstat.engines.search_sample import draw_search_sample, estimate_observation_counts
from mirkinstat.engines.validation.structure_test import (
    Structure,
    StructureTest,
    classify_structure,
    compute_pair_valley_p_value,
    run_structure_test,
    select_fine_columns,
)

Model = Literal["auto", "kmeans", "mixture"]

SAMPLE_CELLS, SAMPLE_SIZE_RANGE = 8_000, (1_000, 2_500)
MAX_LEVELS = 30  # of a nominal feature; the sample cannot estimate the profiles of more
DEFAULT_MIN_SIZE = 5
VALLEY_SELECTION_FACTOR = 1_000  # on the p-value of a valley between clusters that were fitted
MAX_OUTLIER_SHARE = 0.04
MAX_AUTO_MIXTURE_K = 100


@dataclass(frozen=True)
class ScoredCandidates:
    """Candidates with their signals (m, 4) and their pairwise adjusted Rand indices (m, m)."""

    candidates: list[Candidate]
    signals: Floats
    ari: Floats

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(self.signals @ list(SIGNAL_WEIGHTS.values()))


class PartitionSearch:
    """Candidates for a range of K, fitted to a sample of `table` and scored.

    Parameters
    ----------
    min_size
        The fewest observations in a cluster. None prefers `DEFAULT_MIN_SIZE`, but does not insist.
    keep_units
        Use the table's units throughout. Otherwise only K-Means does, and the rest use z-scores.
    k
        The requested K, if any, for which the sample must be large enough.
    """

    def __init__(
        self,
        table: FeatureTable,
        model: Model = "auto",
        min_size: float | None = None,
        *,
        keep_units: bool = False,
        k: int | None = None,
    ) -> None:
        self.table, self.model, self.min_size, self.keep_units = table, model, min_size, keep_units
        feature_count = len(table.coding.features)
        size = int(np.clip(SAMPLE_CELLS // feature_count, *SAMPLE_SIZE_RANGE))
        self.sample = draw_search_sample(table, k, size)
        self.counts = estimate_observation_counts(table, self.sample)
        self.features: Ints = np.arange(feature_count)
        if not (keep_units and k):
            self.features = select_related_features(self.sample.rows, self.counts)

    @cached_property
    def fitter(self) -> CandidateFitter | None:
        """The fitter, or None if the sample has no variation."""
        rows, dummies = self.sample.rows, self.table.coding.dummies
        is_number = [
            v < rows.values.shape[1] and len(set(np.nan_to_num(rows.values[:, v]))) > 3
            for v in self.features
        ]
        emissions = fit_emissions(
            rows,
            self.counts,
            dummies,
            features=self.features,
            keep_units=self.keep_units,
            gaussian_flags=2 * sum(is_number) > len(is_number),
            max_levels=MAX_LEVELS,
            max_outlier_share=MAX_OUTLIER_SHARE,
        )
        if not len(emissions.gaussian_sources) + len(emissions.multinomial_sources):
            return None
        with limit_blas_threads():
            return CandidateFitter(
                _keep_features(rows, self.features), dummies, emissions, self.counts.sum()
            )

    @cached_property
    def scored(self) -> ScoredCandidates:
        """The candidates of the whole range."""
        with limit_blas_threads():
            return self._score(self.fitter.fit_range() if self.fitter else [])

    def rank(self, k: int | None = None) -> list[Candidate]:
        """Return the eligible candidates with `k` clusters, or with any number, best first."""
        scored = self.scored
        if k and self.fitter and not self._find_eligible(scored, k, 0).any():
            with limit_blas_threads():
                with_mixture = self.model == "mixture" or (
                    self.model == "auto" and k <= MAX_AUTO_MIXTURE_K
                )
                scored = self._score(
                    scored.candidates + self.fitter.fit_k(k, with_mixture=with_mixture)
                )
        scores = scored.signals @ list(FIXED_K_WEIGHTS.values()) if k else scored.scores
        is_eligible = self._find_eligible(scored, k, self._size_limit)
        if k and self.min_size is None and not is_eligible.any():
            is_eligible = self._find_eligible(scored, k, 0)
        return [scored.candidates[i] for i in rank_candidates(scores, scored.ari, is_eligible)]

    def list_best_by_k(self) -> dict[int, tuple[Candidate, float]]:
        """Return the eligible candidate of highest score for each K, with that score."""
        indices = np.flatnonzero(self._find_eligible(self.scored, None, self._size_limit))
        ascending = indices[np.argsort(self.scored.scores[indices], kind="stable")]
        pairs = [(self.scored.candidates[i], float(self.scored.scores[i])) for i in ascending]
        return dict(sorted({pair[0].k: pair for pair in pairs}.items()))

    def assess_structure(self, candidate: Candidate) -> tuple[Structure, StructureTest]:
        """Return the structure of `candidate`: the test of the data, and its own separation."""
        assert self.fitter is not None
        rows, counts = self.fitter.unprojected.rows, self.counts
        with limit_blas_threads():
            test = self._structure_test
            if _are_repeated_points(rows, counts, candidate.k):
                return "clear", replace(test, p_value=0.0)
            points = jitter_points(self.fitter)
            if candidate.fit and rows.values.size:
                # A small distant cluster shows best on the line to its own centre.
                valley = compute_pair_valley_p_value(
                    select_fine_columns(rows.values), counts, candidate.labels
                )
                test = replace(test, p_value=min(test.p_value, VALLEY_SELECTION_FACTOR * valley))
                points = whiten_within(points, rows.weights, candidate.labels)[0]
            return classify_structure(test.p_value, points, counts, candidate.labels), test

    @cached_property
    def _structure_test(self) -> StructureTest:
        """The test at the best K. It concerns the data, and so serves every requested K."""
        assert self.fitter is not None
        rows, counts = self.fitter.unprojected.rows, self.counts
        is_kept = np.ones(len(counts), bool)
        if not self.sample.is_complete:
            # The sample favours distant rows. Thinning by weight restores the population.
            unit_weights = rows.weights / counts
            shares = unit_weights / np.quantile(unit_weights, 0.75)
            is_kept = np.random.default_rng(0).random(len(counts)) < shares
        tested = rows.take(is_kept)
        tested.values[:, self._find_computed_columns()] = 0
        k = next((candidate.k for candidate in self.rank()), 2)
        return run_structure_test(tested, counts[is_kept], self.fitter.emissions, k, rows)

    def _find_computed_columns(self) -> Ints:
        """Return the encoded columns that are formulas of others, which no copula reproduces."""
        assert self.fitter is not None
        values, sources = self.sample.rows.values, self.fitter.emissions.gaussian_sources
        columns = np.flatnonzero(sources < values.shape[1])
        originals = self.table.coding.restore_units(values)[:, sources[columns]]
        return columns[find_computed_columns(originals)]

    @property
    def _size_limit(self) -> float:
        """The fewest observations in a cluster of an eligible candidate."""
        default = min(DEFAULT_MIN_SIZE, count_observations(self.table) // 4)
        return default if self.min_size is None else self.min_size

    def _score(self, candidates: list[Candidate]) -> ScoredCandidates:
        """Return `candidates` with their signals."""
        if not self.fitter or not any(candidate.fit for candidate in candidates):
            return ScoredCandidates([], np.zeros((0, len(SIGNAL_WEIGHTS))), np.zeros((0, 0)))
        ari = compute_ari_matrix(candidates, self.sample.rows.weights)
        return ScoredCandidates(candidates, compute_signals(self.fitter, candidates, ari), ari)

    def _find_eligible(self, scored: ScoredCandidates, k: int | None, min_size: float) -> Bools:
        """Return a mask (m,) of the candidates of the requested model, K and cluster size."""
        weights = self.sample.rows.weights
        weights = weights * count_observations(self.table) / weights.sum()
        return np.array(
            [
                candidate.model != "start"
                and self.model in ("auto", candidate.model)
                and k in (None, candidate.k)
                and np.bincount(candidate.labels, weights).min() >= min_size - 1e-6
                for candidate in scored.candidates
            ],
            bool,
        )


def _keep_features(rows: Rows, features: Ints) -> Rows:
    """Return a copy of `rows` in which the other features are at their mean, or missing."""
    is_dropped = ~np.isin(np.arange(rows.values.shape[1] + rows.codes.shape[1]), features)
    values, codes = rows.values.copy(), rows.codes.copy()
    values[:, is_dropped[: values.shape[1]]] = 0
    codes[:, is_dropped[values.shape[1] :]] = -1
    return Rows(values, codes, rows.weights)


def _are_repeated_points(rows: Rows, counts: Floats, k: int) -> bool:
    """Return whether the data are `k` repeated points that differ in each of several numbers.

    A copula reproduces such data exactly, so the test has no power on them.
    """
    values = rows.values
    is_distinct = (
        len(values) == k and values.shape[1] > 1 and np.diff(np.sort(values, axis=0), axis=0).all()
    )
    return bool(is_distinct and counts.min() > 2)
