"""Tests of whether a feature differs between clusters that were not built from it."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc
lazy from statsmodels.stats.multitest import multipletests
lazy from statsmodels.stats.oneway import anova_generic

from mirkinstat.arrays import Floats
from mirkinstat.interpret.summary import ClusterSummary, safe_divide

WELCH, BROWN_FORSYTHE = "Welch F", "Brown–Forsythe F"
PEARSON, CORRECTED, SCORE = "Pearson χ²", "Corrected χ²", "Score χ²"
MIN_WELCH_ROWS = 30  # per cluster; below it, variance estimates are too noisy as weights
MIN_F_TEST_ROWS = 5  # smaller clusters are excluded if under a tenth of the largest
VARIANCE_TOLERANCE = 1e-24  # relative variances up to this are rounding error
ROWS_PER_SQUARED_SKEWNESS = 25  # Cochran's rule for the normal approximation of a mean
SKEWNESS_NOISE_FACTOR = 3**2 * 6  # divided by n: 3σ bound on the squared skewness of normal data
MIN_EXPECTED_COUNT = 5  # Cochran's rule for Pearson's χ²


class SignificanceResult(NamedTuple):
    """A test's name and its unadjusted p-value."""

    test: str
    p: float


UNTESTED = SignificanceResult("", np.nan)


def run_tests(summary: ClusterSummary, features: list[int]) -> list[SignificanceResult]:
    """Return a test of between-cluster differences for each feature index in `features`."""
    quantitative_count, level_slices = len(summary.coding.quantitative), summary.level_slices
    sums, squared = summary.weighted, summary.get_power_sums(2)
    mass = sums.mass / summary.mean_weight
    rows = mass * safe_divide(mass, squared.mass, 0)
    variance_sizes = np.round(
        squared.mass * safe_divide(squared.mass, summary.get_power_sums(4).mass, 0), 9
    )
    # The linearised variance of a weighted mean, which for equal weights is s² / n.
    mean_variances = safe_divide(
        safe_divide(squared.sum_squares_about(sums.mean), np.square(mass)) * rows, rows - 1
    )
    tables = sums.levels / summary.mean_weight, squared.levels, summary.get_power_sums(4).levels
    weighted, counts = bool(summary.powers), summary.get_power_sums(0).mass
    skewness = np.zeros(quantitative_count) if summary.skewness is None else summary.skewness
    return [
        _compare_means(
            sums.mean[:, v],
            mean_variances[:, v],
            rows[:, v],
            variance_sizes[:, v],
            counts[:, v],
            skewness[v],
        )
        if v < quantitative_count
        else compare_shares(*(table[:, level_slices[v]] for table in tables), weighted=weighted)
        for v in features
    ]


def adjust_p_values(p: Floats) -> Floats:
    """Return Holm-adjusted `p`, shape (features,). NaN entries are ignored."""
    is_tested = ~np.isnan(p)
    if is_tested.sum() < 2:
        return p
    p = p.copy()
    p[is_tested] = multipletests(p[is_tested], method="holm")[1]
    return p


def _compare_means(
    means: Floats,
    mean_variances: Floats,
    rows: Floats,
    variance_sizes: Floats,
    counts: Floats,
    skewness: float,
) -> SignificanceResult:
    """Return a one-way ANOVA, with per-cluster variances where they are reliable.

    Arrays have shape (k,). `rows` is the effective sample size, `counts` the number of rows, and
    `variance_sizes` the degrees of freedom of each squared standard error, plus one. Small samples
    of a skewed feature underestimate both mean and variance, so they get the score test.
    """
    is_included = (variance_sizes > 1) & np.isfinite(mean_variances)
    if (
        np.count_nonzero(
            is_large := is_included
            & (variance_sizes >= min(MIN_F_TEST_ROWS, variance_sizes.max() / 10))
        )
        > 1
    ):
        is_included = is_large
    means, mean_variances, rows, variance_sizes = (
        means[is_included],
        mean_variances[is_included],
        rows[is_included],
        variance_sizes[is_included],
    )
    if len(means) < 2 or not (spread := np.ptp(means) + np.sqrt(mean_variances.max())):
        return UNTESTED
    means, mean_variances = means / spread, mean_variances / spread**2
    min_rows = ROWS_PER_SQUARED_SKEWNESS * (skewness**2 - SKEWNESS_NOISE_FACTOR / rows.sum())
    if rows.min() < min_rows or mean_variances.min() <= VARIANCE_TOLERANCE:
        return _run_score_test(means, mean_variances * rows, rows)
    use_welch = counts[is_included].min() >= MIN_WELCH_ROWS
    anova = anova_generic(
        means,
        mean_variances * variance_sizes,
        variance_sizes,
        use_var="unequal" if use_welch else "bf",
    )
    return SignificanceResult(WELCH if use_welch else BROWN_FORSYTHE, float(anova.pvalue))


def _run_score_test(means: Floats, variances: Floats, rows: Floats) -> SignificanceResult:
    """Return the test of (N - 1)·η² against χ² with K - 1 degrees of freedom. Arrays are (k,)."""
    between = rows @ np.square(means - np.average(means, weights=rows))
    eta2 = between / (between + (rows - 1) @ variances)
    return SignificanceResult(SCORE, float(chdtrc(len(means) - 1, (rows.sum() - 1) * eta2)))


def compare_shares(
    table: Floats, squared_weights: Floats, fourth_power_weights: Floats, *, weighted: bool
) -> SignificanceResult:
    """Return Pearson's χ² test of a (k, levels) table, moment-matched if weighted or sparse.

    N·χ² = Σ w_i·w_j·a_ij·b_ij over all pairs of rows, with a_ij = [same cluster] / p_k - 1 and
    b_ij likewise for levels. Under independence the terms i = j give its mean, and the squares
    of the others its variance, whatever the weights and however sparse the table.
    """
    present = np.ix_(table.any(axis=1), table.any(axis=0))
    table, squared_weights, fourth_power_weights = (
        table[present],
        squared_weights[present],
        fourth_power_weights[present],
    )
    if min(table.shape) < 2:
        return UNTESTED
    n = table.sum()
    p, q = table.sum(axis=1) / n, table.sum(axis=0) / n
    expected = n * np.outer(p, q)
    chi2 = (np.square(table - expected) / expected).sum()
    if not weighted and expected.min() >= 1 and np.mean(expected < MIN_EXPECTED_COUNT) <= 0.2:
        return SignificanceResult(PEARSON, float(chdtrc((len(p) - 1) * (len(q) - 1), chi2)))
    a, b = 1 / p - 1, 1 / q - 1
    by_cluster, by_level = squared_weights.sum(axis=1), squared_weights.sum(axis=0)
    # The second term comes from estimating the margins.
    mean = a @ squared_weights @ b + (by_cluster @ a) * (by_level @ b) / n**2
    all_pairs = (
        (a**2 - 1) @ np.square(squared_weights) @ (b**2 - 1)
        + (a**2 - 1) @ np.square(by_cluster)
        + (b**2 - 1) @ np.square(by_level)
        + squared_weights.sum() ** 2
    )
    variance = 2 * (all_pairs - a**2 @ fourth_power_weights @ b**2)
    if variance <= 0:
        return UNTESTED
    scale = variance / (2 * mean)
    return SignificanceResult(CORRECTED, float(chdtrc(mean / scale, n * chi2 / scale)))
