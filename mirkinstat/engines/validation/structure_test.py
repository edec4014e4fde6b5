"""Whether the data hold more cluster structure than one population with their marginals would."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
lazy from scipy.special import bdtr, stdtr

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.kmeans.solution_path import Solution
from mirkinstat.engines.mixture.em import MixtureFamily, MixtureSample
from mirkinstat.engines.mixture.emissions import MAX_DISCRETE_VALUES, Emissions
from mirkinstat.engines.mixture.initialization import Embedding, bisect_to_k, whiten_within
from mirkinstat.engines.validation.copula import GaussianCopula
from mirkinstat.engines.validation.marginal_test import compute_cut_p_value, compute_valley_p_value

Structure = Literal["none", "weak", "clear"]

WEAK_LEVEL, CLEAR_LEVEL = 0.05, 0.001
COPULA_SHARE = 0.5  # of the level; the marginal tests have the rest
DRAW_COUNTS = (4, 10, 24)  # more are drawn until the p-value is below CLEAR_LEVEL / 10
MIN_DISTINCT_SHARE = 0.5
MAX_ROWS, MAX_TESTED_K = 1_500, 30
TOLERANCE, MAX_ITERATIONS = 5e-4, 15
TIED, FULL = MixtureFamily("tied", 0.06, 1.0), MixtureFamily("full", 0.75, 1.0)


@dataclass(frozen=True)
class StructureTest:
    """The p-value at `k` clusters, and a row of `references` each for the data and the copula."""

    k: int
    p_value: float
    references: pd.DataFrame


def run_structure_test(
    rows: Rows, counts: Floats, emissions: Emissions, k: int, marginals: Rows
) -> StructureTest:
    """Test encoded, unprojected `rows`, each of which is `counts` equally weighted observations.

    The statistic is √G_tied(2k) + √G_full(2), where G is a mixture's gain in log-likelihood over
    one component, on normal scores. Data and null draws get the same short fit. The p-value is that
    of Student's prediction interval, combined with the marginal tests by Bonferroni's inequality.
    `marginals` are searched for distant groups, and may over-represent distant rows.
    """
    k, rows = min(k, MAX_TESTED_K), _repeat_rows(rows, counts)
    rows.values.round(9, out=rows.values)  # values that differ by rounding error are ties
    copula = GaussianCopula(rows)

    def measure_draw(seed: int) -> tuple[float, float]:
        return _measure_structure(copula.draw_rows(seed), emissions, k)

    observed = _measure_structure(copula.rows, emissions, k)
    draws: list[tuple[float, float]] = []
    for count in DRAW_COUNTS:
        draws += map_in_threads(measure_draw, range(len(draws), count))
        means, deviations = np.mean(draws, axis=0), np.std(draws, axis=0, ddof=1)
        t = (observed[0] - means[0]) / (deviations[0] * np.sqrt(1 + 1 / count) + 1e-6)
        p_value = float(stdtr(count - 1, -t)) / COPULA_SHARE
        if p_value < CLEAR_LEVEL / 10:
            break
    p_value = min(p_value, _test_marginals(rows.values, marginals.values) / (1 - COPULA_SHARE))
    references = pd.DataFrame(
        {
            "explained_share": [observed[1], means[1]],
            "reference_sd": [np.nan, deviations[1]],
            "likelihood_gain": [observed[0], means[0]],
        },
        ["data", "copula"],
    )
    return StructureTest(k, min(p_value, 1.0), references)


def classify_structure(p_value: float, points: Floats, counts: Floats, labels: Ints) -> Structure:
    """Return "clear" if `p_value` is very small and two clusters of `points` have a valley."""
    if p_value >= WEAK_LEVEL:
        return "none"
    valley_p_value = compute_pair_valley_p_value(points, counts, labels)
    return "clear" if max(p_value, valley_p_value) < CLEAR_LEVEL else "weak"


def _test_marginals(values: Floats, cut_values: Floats) -> float:
    """Return a p-value for one mode in every feature, and along the first principal component."""
    is_continuous = [len(np.unique(column)) > MAX_DISCRETE_VALUES + 1 for column in cut_values.T]
    if not any(is_continuous):
        return 1.0
    p_values = [*map(compute_valley_p_value, values.T), *map(compute_cut_p_value, cut_values.T)]
    component_p_value = compute_cut_p_value(_compute_first_component(cut_values[:, is_continuous]))
    if (fine_values := select_fine_columns(values)).shape[1] > 1:
        component = _compute_first_component(fine_values)
        component_p_value = min(component_p_value, compute_valley_p_value(component))
    return 2 * min(2 * sum(is_continuous) * min(p_values), component_p_value)


def select_fine_columns(values: Floats) -> Floats:
    """Return the columns with few ties, and 0 for NaN. Gaps in coarser ones would be valleys."""
    is_fine = [len(np.unique(column)) > MIN_DISTINCT_SHARE * len(column) for column in values.T]
    return np.nan_to_num(values[:, is_fine])


def _compute_first_component(values: Floats) -> Floats:
    """Return the scores (rows,) on the first principal component, with NaN at the mean."""
    filled = np.nan_to_num(values)
    return np.asarray(
        np.linalg.svd(filled - filled.mean(axis=0), full_matrices=False)[0][:, 0].round(9)
    )


def _repeat_rows(rows: Rows, counts: Floats) -> Rows:
    """Return each row `counts` times with weight 1, thinned evenly to at most `MAX_ROWS`."""
    size = min(round(counts.sum()), MAX_ROWS)
    positions = (np.arange(size) + np.sqrt(2) - 1) * counts.sum() / size
    return rows.take(np.searchsorted(np.cumsum(counts), positions))._replace(weights=np.ones(size))


def _measure_structure(rows: Rows, emissions: Emissions, k: int) -> tuple[float, float]:
    """Return the test statistic, and the share that K-Means explains."""
    if emissions.projection is not None:
        rows = rows._replace(values=np.nan_to_num(rows.values) @ emissions.projection)
    # Normal scores are z-scores, whatever the units of the emissions.
    floors = np.minimum(emissions.variance_floors, 1.0)
    sample = MixtureSample(rows, replace(emissions, variance_floors=floors))
    embedding = Embedding(sample)
    path, weights = embedding.path, embedding.weights
    whole = path.best_by_k[1]
    halves = path.split_to_k(whole, 2)
    clusters = path.split_to_k(halves, k, growth_rate=0.5)
    fine_k = max(k, min(2 * k, MAX_TESTED_K, len(weights) // 4))
    whitened, _ = whiten_within(embedding.points, weights, whole.labels)
    fine_starts = path.split_to_k(clusters, fine_k, 0.5), bisect_to_k(whitened, weights, fine_k)

    def compute_log_likelihood(start: Solution, family: MixtureFamily = TIED) -> float:
        fit = sample.fit_from_labels(start.labels, family, TOLERANCE, MAX_ITERATIONS)
        return fit.log_likelihood

    best = max(map(compute_log_likelihood, fine_starts)), compute_log_likelihood(halves, FULL)
    gains = np.array(best) - compute_log_likelihood(whole)
    share = 1 - clusters.within / whole.within if whole.within else 0.0
    return float((np.sign(gains) * np.sqrt(np.abs(gains))).sum()), share


def compute_pair_valley_p_value(points: Floats, counts: Floats, labels: Ints) -> float:
    """Return a p-value for a valley between the centres of some cluster and its nearest one.

    No line through a population with one mode has such a valley, however skewed it is.
    """
    members = (labels == np.flatnonzero(np.bincount(labels))[:, None]) * counts
    centres = members @ points / members.sum(axis=1, keepdims=True)
    p_value = 1.0
    for own, centre in enumerate(centres):
        distances = np.square(centres - centre).sum(axis=1)
        distances[own] = np.inf
        other = distances.argmin()
        positions = (points - centre) @ (centres[other] - centre) / (distances[other] or 1.0)
        windows, pair = np.floor(2 * positions + 0.5), members[own] + members[other]
        near, middle, far = (round(pair[windows == window].sum()) for window in range(3))
        p_value = min(p_value, len(centres) * bdtr(middle, middle + min(near, far), 0.5))
    return float(p_value)
