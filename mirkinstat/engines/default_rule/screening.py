"""Find the features that are unrelated to all the others, and have one mode.

Splitting on such a feature fits well if it is flat or discrete, and reveals nothing.
"""

import numpy as np
lazy from scipy.special import chdtrc

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.default_rule.redundancy import find_redundant_features
from mirkinstat.engines.validation.marginal_test import compute_marginal_p_value

LEVEL = 0.005
MIN_OBSERVATIONS = 100  # with fewer, real relations are not detected
MAX_FEATURES = 40  # among more, a few unrelated ones cannot decide the result
MAX_BINS, MAX_LEVELS = 5, 20


def select_related_features(rows: Rows, counts: Floats) -> Ints:
    """Return the indices of the features to keep, among the values and then the codes of `rows`.

    Each pair of binned features gets a χ² test. A feature is related if its strongest pair, or the
    sum over its pairs, is significant. All are kept if none is related beyond doubt.
    Features that only encode one variable again are removed first.
    """
    feature_count, total = rows.values.shape[1] + rows.codes.shape[1], counts.sum()
    if total < MIN_OBSERVATIONS or not 1 < feature_count <= MAX_FEATURES:
        return np.arange(feature_count)
    bin_count = int(np.clip(np.sqrt(total / 8), 2, MAX_BINS))
    binned = [*(_bin_values(column, counts, bin_count) for column in rows.values.T), *rows.codes.T]
    blocks = [_standardise_dummies(column, counts) for column in binned]
    widths = np.array([block.shape[1] for block in blocks])
    dummies, offsets = np.hstack(blocks), np.cumsum(widths) - widths
    squares = np.square((dummies.T * counts) @ dummies)
    chi2 = total * np.add.reduceat(np.add.reduceat(squares, offsets, axis=0), offsets, axis=1)
    degrees = np.outer(widths - 1, widths - 1)
    is_pair = (degrees > 0) & ~np.eye(feature_count, dtype=bool)
    chi2, degrees = chi2 * is_pair, np.where(is_pair, degrees, 1e-9)
    pair_p_values = chdtrc(degrees, chi2) * (feature_count - 1)
    is_kept = ~find_redundant_features(rows, pair_p_values < LEVEL)
    if not is_kept.all():
        value_mask, code_mask = np.split(is_kept, [rows.values.shape[1]])
        kept_rows = Rows(rows.values[:, value_mask], rows.codes[:, code_mask], rows.weights)
        return np.flatnonzero(is_kept)[select_related_features(kept_rows, counts)]
    p_values = np.minimum(pair_p_values.min(axis=1), chdtrc(degrees.sum(axis=1), chi2.sum(axis=1)))
    for v in np.flatnonzero(p_values[: rows.values.shape[1]] >= LEVEL):
        column = np.repeat(rows.values[:, v], np.minimum(counts, MIN_OBSERVATIONS).astype(int))
        p_values[v] = compute_marginal_p_value(column)
    is_related = p_values < LEVEL
    return np.flatnonzero(is_related | (p_values.min() * feature_count >= LEVEL))


def _bin_values(column: Floats, counts: Floats, bin_count: int) -> Ints:
    """Return the quantile bin of each value's mid-rank (rows,), with -1 for NaN."""
    is_observed = ~np.isnan(column)
    inverse = np.unique(column[is_observed], return_inverse=True)[1]
    masses = np.bincount(inverse, counts[is_observed])
    bins = np.full(len(column), -1)
    bins[is_observed] = ((np.cumsum(masses) - masses / 2) * bin_count // masses.sum())[inverse]
    return bins


def _standardise_dummies(column: Ints, counts: Floats) -> Floats:
    """Return centred dummies over √mass (rows, levels), for the most frequent levels."""
    masses = np.bincount(column + 1, counts, 2)[1:]
    levels = np.argsort(-masses, kind="stable")[: np.clip(np.count_nonzero(masses), 1, MAX_LEVELS)]
    dummies, masses = 1.0 * (column[:, None] == levels), np.maximum(masses[levels], 1e-300)
    centred = dummies - dummies.sum(axis=1, keepdims=True) * masses / masses.sum()
    return np.asarray(centred / np.sqrt(masses))
