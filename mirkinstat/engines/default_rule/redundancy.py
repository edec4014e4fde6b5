"""Find features that repeat others: a code and its label, bands, dummies, totals and ratios.

Their perfect association would otherwise count as cluster structure.
"""

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from mirkinstat.arrays import Bools, Floats
from mirkinstat.data.features.rows import Rows

MAX_RESIDUAL_SHARE = 1e-3  # of a computed column's variance; it allows for rounding
MIN_ROWS_PER_COLUMN, MAX_COLUMNS = 5, 40
TRIMMED_SHARE = 0.1  # of the rows, since one outlier makes all columns collinear


def find_redundant_features(rows: Rows, is_associated: Bools) -> Bools:
    """Return a mask of the features to remove, among the values and then the codes of `rows`.

    Only a connected component of `is_associated` (features, features) can be redundant, and not
    if it is the whole table. One of its features is kept.
    """
    component_count, components = connected_components(is_associated, directed=False)
    is_redundant = np.zeros(len(components), bool)
    if component_count in (1, len(components)):
        return is_redundant
    all_columns = np.hstack([rows.values, np.where(rows.codes < 0, np.nan, rows.codes)])
    for component in np.flatnonzero(np.bincount(components) > 1):
        members = np.flatnonzero(components == component)
        columns = all_columns[:, members]
        columns = columns[~np.isnan(columns).any(axis=1)]
        if len(columns) < len(all_columns) / 2:
            continue
        kept = _find_source_column(columns, members >= rows.values.shape[1])
        if kept is not None:
            is_redundant[np.delete(members, kept)] = True
    return is_redundant


def find_computed_columns(values: Floats) -> Bools:
    """Return a mask of the columns of `values` that are a sum or a product of powers of the rest.

    `values` (rows, columns) are in original units. A total or a body mass index is such a column.
    """
    is_computed = np.zeros(values.shape[1], bool)
    values = values[~np.isnan(values).any(axis=1)]
    if not 2 < values.shape[1] <= min(MAX_COLUMNS, len(values) // MIN_ROWS_PER_COLUMN):
        return is_computed
    values = values / np.abs(values).max(axis=0).clip(1e-300)
    distances = (np.abs(values - np.median(values, axis=0)) / values.std(axis=0).clip(1e-300)).max(
        1
    )
    values = values[distances <= np.quantile(distances, 1 - TRIMMED_SHARE)]
    for columns in values, np.log(np.where((values > 0).all(axis=0), values, 1)):
        while len(indices := np.flatnonzero(~is_computed & (np.ptp(columns, axis=0) > 1e-9))) > 2:
            correlations = np.corrcoef(columns[:, indices].T) + 1e-9 * np.eye(len(indices))
            inflation_factors = np.linalg.inv(correlations).diagonal()
            if inflation_factors.max() * MAX_RESIDUAL_SHARE < 1:
                break
            is_computed[indices[inflation_factors.argmax()]] = True
    return is_computed


def _find_source_column(columns: Floats, is_nominal: Bools) -> int | None:
    """Return the index of the column to keep if complete `columns` are one variable, or None."""
    if columns.shape[1] == 2:
        sources = (v for v in (0, 1) if _is_derived(columns[:, [v, 1 - v]], is_nominal[[v, 1 - v]]))
        return next(sources, None)
    is_max, is_min = columns == columns.max(axis=0), columns == columns.min(axis=0)
    are_dummies = (is_max | is_min).all() and is_max.sum(axis=1).max() == 1
    return int(is_max.sum(axis=0).argmax()) if are_dummies else None


def _is_derived(pair: Floats, is_nominal: Bools) -> bool:
    """Return whether the second column of `pair` (rows, 2) is a function of the first.

    A function of a number must be monotone or, if nominal, have one interval per level.
    """
    source, derived = np.unique(pair, axis=0).T
    if not np.diff(source).all():
        return False
    steps = np.diff(derived)
    if is_nominal[0]:
        return bool(2 * len(source) <= len(pair))  # distinct levels would determine any column
    if is_nominal[1]:
        return bool(np.count_nonzero(steps) == len(np.unique(derived)) - 1)
    return bool((steps >= 0).all() or (steps <= 0).all())
