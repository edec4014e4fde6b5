"""The gap statistic: log W compared with that of uniform null samples."""

from functools import partial

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.kmeans.solution_path import SolutionPath
from mirkinstat.methods.partition.k_rules.kmeans_runs import KMeansRuns, SelectionSample


def compute_gap_statistic(runs: KMeansRuns) -> pd.DataFrame:
    """Return Gap(K) = mean log W* - log W and its error s = sd(log W*)·√(1 + 1/B), by K."""
    within, reference_count = runs.within, runs.options.references
    seeds = np.random.SeedSequence(runs.options.seed).spawn(reference_count)
    null_within = np.array(map_in_threads(partial(_compute_null_within, runs), seeds))
    min_within = SCATTER_SHARE_TOLERANCE * runs.points.scatter or 1.0
    log_within = np.log(np.maximum(null_within, min_within))
    gap = log_within.mean(axis=0) - np.log(np.maximum(within, min_within))
    return pd.DataFrame(
        {"gap": gap, "gap_error": log_within.std(axis=0, ddof=1) * np.sqrt(1 + 1 / reference_count)}
    )


def _compute_null_within(runs: KMeansRuns, seed: np.random.SeedSequence) -> Floats:
    """Return W* of one null sample for each K of `runs.best`, shape (len(runs.best),)."""
    points = runs.points
    size = max(len(points.entity_weights), min(round(points.size), runs.options.sample_size))
    path = SolutionPath(
        draw_uniform_rows(points, size, np.random.default_rng(seed)), points.dummies
    )
    path.search_up_to_k(max(runs.best))
    within = pd.Series({k: solution.within for k, solution in path.best_by_k.items()}).sort_index()
    return np.array(within.reindex(list(runs.best), method="ffill"), np.float64)


def draw_uniform_rows(points: SelectionSample, size: int, rng: np.random.Generator) -> Rows:
    """Return `size` rows of independent features, with the data's missingness and total weight.

    Quantitative features are uniform over their range. Nominal ones keep their level proportions.
    """
    rows, shares = points.rows, points.shares
    template = rows.take(rng.choice(len(shares), size, p=shares))
    low, high = np.fmin.reduce(rows.values), np.fmax.reduce(rows.values)
    values = low + (high - low) * rng.random(template.values.shape)
    values[np.isnan(template.values)] = np.nan
    for column in template.codes.T:
        column[column >= 0] = rng.permutation(column[column >= 0])
    return Rows(values, template.codes, np.full(size, rows.weights.sum() / size))
