"""Maximum-likelihood mixtures for several K and covariances, compared by BIC."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd

from mirkinstat.arrays import Ints
from mirkinstat.core.threads import limit_blas_threads, map_in_threads
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.mixture.classifier import (
    MixtureClassifier,
    build_classifier,
    count_observations,
    fit_all_rows,
)
from mirkinstat.engines.mixture.em import Covariance, MixtureFamily, MixtureFit, encode_sample
from mirkinstat.engines.mixture.emissions import Emissions, fit_emissions
from mirkinstat.engines.mixture.multistart import MultiStart
from mirkinstat.engines.search_sample import (
    ROWS_PER_CLUSTER,
    draw_search_sample,
    estimate_observation_counts,
)
from mirkinstat.errors import DataError

MIN_TOP_K, MAX_TOP_K = 6, 20  # between these, K grows while the best BIC is within K_MARGIN of it
K_MARGIN = 3
START_ROWS, COMPARISON_ROWS, REFINEMENT_ROWS = 2_000, 10_000, 40_000
MAX_DENSE_FEATURES, MAX_AUTO_DENSE_FEATURES = 500, 100
RESTARTED_COUNT, SEEDED_START_COUNT = 4, 12  # the best candidates, and the extra starts of each
FINALIST_COUNT = 3  # the best of those starts, which run to convergence
# Tolerances are changes of the log-likelihood per observation.
COMPARISON_TOLERANCE, FINAL_TOLERANCE, MAX_TOLERANCE = 2e-5, 1e-9, 5e-6
FINAL_TOLERANCE_ROWS = 5_000  # beyond it, the tolerance grows with the square of the row count
MAX_ITERATIONS = 2_000
MAX_OUTLIER_SHARE = 0.06


@dataclass(frozen=True)
class MixtureSelection:
    """The chosen mixture, and the candidates.

    Attributes
    ----------
    fit, criteria
        The chosen mixture on all rows, and its row of `candidates` on all rows.
    candidates
        A row per covariance (unless no feature is Gaussian) and K. Log-likelihoods are of the data
        in their original units.
    sample_size
        The number of distinct rows on which the candidates were compared, or None for all.
    """

    classifier: MixtureClassifier
    fit: MixtureFit
    criteria: dict[str, float]
    candidates: pd.DataFrame
    sample_size: int | None


def select_mixture(
    table: FeatureTable, k: int | None, covariance: Covariance | None, *, keep_units: bool
) -> MixtureSelection:
    """Fit the mixture of least BIC. A `k` or `covariance` of None is chosen."""
    with limit_blas_threads():
        search = _Search(table, k, keep_units=keep_units)
        fits = search.fit_candidates(k, search.list_covariances(covariance))
        if not fits:
            raise DataError(
                f"k is {k}, but no mixture has {k} components that are each the most probable for "
                "some row. Ask for fewer clusters, or use kmeans."
            )
        fits.sort(key=search.compute_bic)
        fits[:RESTARTED_COUNT] = map(search.try_seeded_starts, fits[:RESTARTED_COUNT])
        return search.finish(sorted(fits, key=search.compute_bic))


class _Search:
    """Starts run on a small sample, and candidates are compared on a larger one."""

    def __init__(self, table: FeatureTable, k: int | None, *, keep_units: bool) -> None:
        self.table, drawn = table, draw_search_sample(table, k, COMPARISON_ROWS)
        self.rows, self.is_complete = drawn.rows, drawn.is_complete
        counts, coding = estimate_observation_counts(table, drawn), table.coding
        self.emissions = fit_emissions(
            self.rows,
            counts,
            coding.dummies,
            keep_units=keep_units,
            max_outlier_share=MAX_OUTLIER_SHARE,
        )
        self.sample = encode_sample(self.rows, self.emissions, counts.sum())
        step = -(-len(counts) // max(START_ROWS, ROWS_PER_CLUSTER * (k or 0)))
        subset = np.arange(0, len(counts), step)
        self.starts = MultiStart(
            self.rows.take(subset), coding, self.emissions, counts[subset].sum(), is_subset=step > 1
        )

    def list_covariances(self, requested: Covariance | None) -> list[Covariance]:
        """Return the covariances to compare, without those that coincide or cannot be estimated."""
        p = len(self.emissions.gaussian_sources)
        if requested in ("tied", "full") and p > MAX_DENSE_FEATURES:
            raise DataError(
                f"covariance={requested!r} allows at most {MAX_DENSE_FEATURES} quantitative "
                f"features; got {p:,}. Use 'diagonal', or fewer features."
            )
        if requested or p < 2:
            return [requested] if requested else ["tied", "full"] if p else ["diagonal"]
        if p > MAX_AUTO_DENSE_FEATURES or p >= self.sample.observation_count:
            return ["spherical", "diagonal"]
        return ["spherical", "diagonal", "tied", "full"]

    def fit_candidates(self, k: int | None, covariances: list[Covariance]) -> list[MixtureFit]:
        """Return a fit per covariance for `k`, or for K from 1 until BIC has passed its minimum."""
        fits: list[MixtureFit] = []
        for count in [k] if k else range(1, min(MAX_TOP_K, len(self.rows.weights) - 1 or 1) + 1):
            starts = self.starts.list_starts(count)
            fit_family = partial(self._fit_family, count, starts, fits)
            fits += filter(None, map_in_threads(fit_family, map(MixtureFamily, covariances)))
            if not k and count >= max(MIN_TOP_K, min(fits, key=self.compute_bic).k + K_MARGIN):
                break
        return fits

    def _fit_family(
        self, k: int, starts: list[Ints], earlier: list[MixtureFit], family: MixtureFamily
    ) -> MixtureFit | None:
        """Return the best fit from `starts` and from a split of the family's fit with k − 1."""
        splits = [
            self.starts.embedding.split_in_fitted_metric(self.starts.sample.assign_labels(fit))
            for fit in earlier
            if fit.family == family and 1 < fit.k == k - 1
        ]
        ranked = _rank_fits(self.starts.fit_start(s, family, k) for s in [*starts, *splits])
        return self._converge(ranked[0], COMPARISON_TOLERANCE) if ranked else None

    def _converge(self, start: MixtureFit, tolerance: float) -> MixtureFit:
        """Return `start` continued on the comparison sample, unless that empties a cluster."""
        fit = self.sample.continue_fit(start, tolerance, MAX_ITERATIONS)
        if self.sample.count_used_components(fit) < fit.k:
            return self.sample.continue_fit(start, tolerance, 0)
        return fit

    def compute_bic(self, fit: MixtureFit) -> float:
        return _compute_criteria(fit, self.emissions, self.sample.observation_count, 0.0)["bic"]

    def finish(self, ranked: list[MixtureFit]) -> MixtureSelection:
        """Fit the first of `ranked` to all rows, and tabulate the candidates."""
        table, emissions, best = self.table, self.emissions, ranked[0]
        if self.is_complete:
            fit = best = self._converge(best, FINAL_TOLERANCE)
        else:
            fit = self._fit_all_rows(best)
        classifier, weights = build_classifier(table, emissions, fit)
        if not weights.all():  # the sample's fit has a row of the table in each cluster
            fit = fit_all_rows(table, emissions, best, FINAL_TOLERANCE, 0)
            classifier, _ = build_classifier(table, emissions, fit)

        jacobian = table.rows.sum(_sum_log_jacobian, table.coding, emissions) / table.weight
        record = _compute_criteria(fit, emissions, count_observations(table), jacobian)
        if len(ranked) == 1:
            return MixtureSelection(classifier, fit, record, self._tabulate([fit], [record]), None)
        fits, count = [best, *ranked[1:]], self.sample.observation_count
        jacobian = _sum_log_jacobian(self.rows, table.coding, emissions) / self.rows.weights.sum()
        records = [_compute_criteria(candidate, emissions, count, jacobian) for candidate in fits]
        sample_size = None if self.is_complete else len(self.rows.weights)
        return MixtureSelection(classifier, fit, record, self._tabulate(fits, records), sample_size)

    def try_seeded_starts(self, fit: MixtureFit) -> MixtureFit:
        """Return the likeliest of `fit` and the fits of the same model from further starts."""
        seeded = self.starts.generate_seeded_starts(fit.k, SEEDED_START_COUNT)
        fit_start = partial(self.starts.fit_start, family=fit.family, k=fit.k)
        finalists = _rank_fits(map_in_threads(fit_start, seeded))[:FINALIST_COUNT]
        converge = partial(self._converge, tolerance=COMPARISON_TOLERANCE)
        return _rank_fits([fit, *map_in_threads(converge, finalists)])[0]

    def _fit_all_rows(self, fit: MixtureFit) -> MixtureFit:
        """Continue `fit` on the whole table, after a larger sample if the table is large."""
        table, count = self.table, count_observations(self.table)
        if count > 4 * REFINEMENT_ROWS:
            rows = draw_search_sample(table, size=REFINEMENT_ROWS).rows
            sample = encode_sample(rows, self.emissions, count)
            fit = sample.continue_fit(fit, COMPARISON_TOLERANCE, MAX_ITERATIONS)
        tolerance = min(FINAL_TOLERANCE * max(count / FINAL_TOLERANCE_ROWS, 1) ** 2, MAX_TOLERANCE)
        return fit_all_rows(table, self.emissions, fit, tolerance, MAX_ITERATIONS)

    def _tabulate(self, fits: list[MixtureFit], records: list[dict[str, float]]) -> pd.DataFrame:
        """Return `records` indexed by covariance and K, or for latent classes by K alone."""
        keys = [(fit.family.covariance, fit.k) for fit in fits]
        index = pd.MultiIndex.from_tuples(keys, names=["covariance", "k"])
        frame = pd.DataFrame(records, index).sort_index()
        return frame if len(self.emissions.gaussian_sources) else frame.droplevel("covariance")


def _rank_fits(fits: Iterable[MixtureFit | None]) -> list[MixtureFit]:
    """Return the fits that are not None, by descending log-likelihood."""
    return sorted(filter(None, fits), key=attrgetter("log_likelihood"), reverse=True)


def _compute_criteria(
    fit: MixtureFit, emissions: Emissions, count: float, log_jacobian: float
) -> dict[str, float]:
    """Return the fit statistics for `count` observations. `log_jacobian` is per observation."""
    log_likelihood = fit.log_likelihood + count * log_jacobian
    parameter_count = fit.family.count_parameters(emissions, fit.k)
    bic = parameter_count * np.log(count) - 2 * log_likelihood
    return {
        "log_likelihood": log_likelihood,
        "parameters": parameter_count,
        "bic": float(bic),
        "icl": float(bic + 2 * fit.entropy),
        "entropy": float(1 - fit.entropy / (count * np.log(fit.k))) if fit.k > 1 else np.nan,
        "smallest_class": float(fit.parameters.proportions.min()),
    }


def _sum_log_jacobian(rows: Rows, coding: Coding, emissions: Emissions) -> float:
    """Return Σw·log(dz/dx) over the Gaussian cells, from original units x to encoded ones z."""
    values = np.where(emissions.find_outliers(rows), np.nan, rows.values)
    sources = emissions.gaussian_sources
    masses = np.einsum("i,iv->v", rows.weights, ~np.isnan(values))[sources]
    by_feature = coding.sum_log_jacobian(rows._replace(values=values))[sources]
    return float((by_feature - masses * np.log(emissions.unit)).sum())
