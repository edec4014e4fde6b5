"""Simultaneous fitting of all boxes by multi-start alternating least squares (ALS).

Greedy steps can divide overlapping boxes incorrectly. ALS provides independent starting
solutions for small matrices.
"""

import numpy as np

from mirkinstat.arrays import Bools, Floats
from mirkinstat.methods.boxes.search import Box

MAX_ALS_BOXES = 5  # each row or column tries all 2^k memberships
MAX_STARTS = 40
START_BUDGET = 200_000  # starts × cells
ALS_ITERATIONS = 6
MAX_CANDIDATES = 3
MAX_RESIDUAL_RATIO = 1.5  # a candidate's L² over the best candidate's


def fit_als_boxes(values: Floats, k: int, *, effects: bool) -> list[list[Box]]:
    """Return the best sets of up to `k` constant boxes, optionally over row and column `effects`.

    Each start cuts k mixtures of the leading singular vectors at their midpoints.
    """
    cells = np.nan_to_num(values - np.nanmedian(values))
    if effects:
        cells = _centre_values(_centre_values(cells, 0), 1)
    if not cells.any():
        return []
    vectors = np.linalg.svd(cells, full_matrices=False).Vh[:k]
    vectors *= np.copysign(1, (vectors**3).sum(axis=1, keepdims=True))
    start_count = min(MAX_STARTS, START_BUDGET // cells.size + 1)
    mixtures = np.random.default_rng(0).normal(size=(start_count, k, len(vectors))) @ vectors
    mixtures -= np.median(mixtures, axis=2, keepdims=True)
    columns = mixtures / _find_extreme_values(mixtures) > 0.5
    slopes = np.linalg.pinv(_centre_values(columns, 2).mT) @ cells.T
    slopes -= np.median(slopes, axis=2, keepdims=True)
    rows = slopes / _find_extreme_values(slopes) > 0.5
    for _ in range(2 * ALS_ITERATIONS):
        intensities, _ = _fit_intensities(cells, rows, columns, effects)
        memberships = _assign_memberships(cells, rows, intensities * columns, effects)
        cells, rows, columns = cells.T, columns, memberships
    residual_scatters = (
        cells.var() * cells.size - _fit_intensities(cells, rows, columns, effects)[1]
    )
    _, distinct = np.unique((residual_scatters / (cells**2).sum()).round(9), return_index=True)
    return [
        [Box(v, w) for v, w in zip(rows[start], columns[start], strict=True) if v.any() & w.any()]
        for start in distinct[:MAX_CANDIDATES]
        if residual_scatters[start] <= MAX_RESIDUAL_RATIO * residual_scatters.min()
    ]


def _centre_values(values: Floats | Bools, axis: int) -> Floats:
    """Return `values` minus their mean along `axis`."""
    return np.asarray(values - values.mean(axis=axis, keepdims=True))


def _find_extreme_values(values: Floats) -> Floats:
    """Return the entries (s, k, 1) of greatest magnitude in `values` (s, k, n), with 1 for 0."""
    extremes = np.take_along_axis(values, np.abs(values).argmax(axis=2, keepdims=True), axis=2)
    return np.where(extremes == 0, 1, extremes)


def _fit_intensities(
    cells: Floats, rows: Bools, columns: Bools, effects: bool
) -> tuple[Floats, Floats]:
    """Return, for s starts, the solutions λ (s, k, 1) of Gλ = h and the explained scatter (s,)."""
    v, w = (_centre_values(side, 2) if effects else 1.0 * side for side in (rows, columns))
    sizes = (v.sum(axis=2) * w.sum(axis=2))[..., None]
    gram = (v @ v.mT) * (w @ w.mT) - sizes * sizes.mT / cells.size
    sums = (v @ cells * w).sum(axis=2, keepdims=True) - sizes * cells.mean()
    intensities = np.linalg.solve(gram + 1e-6 * np.eye(gram.shape[1]), sums)
    return intensities, (intensities * sums).sum(axis=(1, 2))


def _assign_memberships(cells: Floats, rows: Bools, profiles: Floats, effects: bool) -> Bools:
    """Return the best row memberships (s, k, n) for boxes with column `profiles` (s, k, m)."""
    k = rows.shape[1]
    states = (np.arange(1 << k)[:, None] >> np.arange(k) & 1).astype(bool)
    background = cells.mean() - rows.mean(axis=2)[:, None] @ profiles
    if effects:
        profiles = _centre_values(profiles, 2)
    else:
        background = background.mean(axis=2, keepdims=True)
    fits = states @ profiles
    costs = (fits * (fits + 2 * background)).sum(axis=2)[:, None] - 2 * cells @ fits.mT
    memberships: Bools = np.ascontiguousarray(states[costs.argmin(axis=2)].mT)
    return memberships
