"""Which features a mixture treats as Gaussian or multinomial, and in which units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows

MAX_DISCRETE_VALUES = 7  # a feature with more distinct values is treated as continuous
TAIL_SHARE = 0.02
FENCE_RANGES = 1.5  # the distance from a tail quantile to its fence, in inter-quantile ranges
MIN_DISTANT_GROUP = 10  # so many observations beyond a fence may be a cluster, and are kept
MAX_TIE_SHARE = 0.2  # the share of one value above which it raises the variance floor
MIN_RELATIVE_VARIANCE = 1e-6
ROUNDING_TOLERANCE = 1e-10  # values this close, relative to the widest step, are tied


@dataclass(frozen=True, eq=False)
class Emissions(Frozen):
    """The map from standardised rows to the Gaussian values and level codes of a mixture.

    A source is a column of the rows' values followed by their codes. Sources are ordered by their
    content, so that the order of the input columns cannot change a fit.

    Attributes
    ----------
    gaussian_sources, shift, unit, low, high
        Per Gaussian feature: its source x, which enters as (x − shift) / unit if it is from low to
        high, and is otherwise an outlier that counts as missing.
    projection
        None, or a matrix that replaces the Gaussian features with their principal components.
    variance_floors
        The minimum variance of each Gaussian feature, or of each component if they are projected.
    multinomial_sources, thresholds
        Per multinomial feature: its source, and the midpoint if that is a two-valued number.
    level_map
        The mixture's level for each level of the coding, with -1 for one that it ignores. The last
        entry is -1, for missing cells.
    level_bounds, level_shares
        Multinomial feature f has the levels ``level_bounds[f]:level_bounds[f + 1]``, with these
        overall shares.
    """

    gaussian_sources: Ints
    shift: Floats
    unit: Floats
    low: Floats
    high: Floats
    projection: Floats | None
    variance_floors: Floats
    multinomial_sources: Ints
    thresholds: Floats
    level_map: Ints
    level_bounds: Ints
    level_shares: Floats

    def encode_rows(self, rows: Rows) -> Rows:
        """Return the Gaussian values and level codes of standardised `rows`, in new arrays."""
        values = _take_columns(rows, self.gaussian_sources)
        for v in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)):
            values[(values[:, v] < self.low[v]) | (values[:, v] > self.high[v]), v] = np.nan
        values -= self.shift
        values /= self.unit
        if self.projection is not None:
            values = np.nan_to_num(values, copy=False) @ self.projection
        codes = np.empty((len(values), len(self.multinomial_sources)), np.int32)
        for f, source in enumerate(self.multinomial_sources - rows.values.shape[1]):
            if source >= 0:
                codes[:, f] = self.level_map[rows.codes[:, source]]
            else:
                column = rows.values[:, source]
                levels = self.level_bounds[f] + (column > self.thresholds[f])
                codes[:, f] = np.where(np.isnan(column), -1, levels)
        return Rows(values, codes, rows.weights)

    def find_outliers(self, rows: Rows) -> Bools:
        """Return a mask, like `rows.values`, of the cells beyond the fences."""
        low, high = np.full((2, rows.values.shape[1] + rows.codes.shape[1]), [[-np.inf], [np.inf]])
        low[self.gaussian_sources], high[self.gaussian_sources] = self.low, self.high
        count = rows.values.shape[1]
        return np.asarray((rows.values < low[:count]) | (rows.values > high[:count]))

    def project(self, rows: Rows, component_count: int) -> Emissions:
        """Return emissions of the leading principal components of `rows`, if that is fewer."""
        if len(self.gaussian_sources) <= component_count:
            return self
        values = np.nan_to_num(self.encode_rows(rows).values) * np.sqrt(rows.weights)[:, None]
        axes = np.linalg.svd(values, full_matrices=False)[2][:component_count]
        return replace(self, projection=axes.T, variance_floors=axes**2 @ self.variance_floors)


def fit_emissions(
    rows: Rows,
    counts: Floats,
    dummies: Dummies,
    *,
    features: Ints | None = None,
    keep_units: bool = False,
    gaussian_flags: bool = False,
    max_levels: int | None = None,
    max_outlier_share: float = TAIL_SHARE,
) -> Emissions:
    """Fit the emissions to a sample whose rows are worth `counts` observations each.

    Parameters
    ----------
    features
        The sources to model; by default all.
    keep_units
        Keep the relative units of the coding. Otherwise Gaussian features are z-scores.
    gaussian_flags
        Treat two-valued features as Gaussian, so that they may correlate with the others within a
        cluster. Otherwise they are multinomial.
    max_levels
        Ignore all but this many of the most frequent levels of a nominal feature.
    max_outlier_share
        The greatest share of a small table that may be outliers in one tail of a feature.
    """
    value_count = rows.values.shape[1]
    sources = np.arange(value_count + rows.codes.shape[1]) if features is None else features
    columns = _take_columns(rows, sources)
    first_levels = np.concatenate([np.zeros(value_count), dummies.bounds[:-1]])[sources]
    keys = np.einsum(
        "i,iv->v", np.sin(np.arange(len(counts))), np.nan_to_num(columns - first_levels)
    )
    gaussian: list[tuple[Any, ...]] = []
    multinomial: list[tuple[int, float]] = []
    level_map = np.full(len(dummies.on) + 1, -1, np.int32)
    bounds, shares = [0], [np.zeros(0)]
    for index in np.argsort(keys.round(8), kind="stable"):
        source, is_observed = int(sources[index]), ~np.isnan(columns[:, index])
        values, inverse = np.unique(columns[is_observed, index], return_inverse=True)
        if len(values) < 2:
            continue
        masses = np.bincount(inverse, rows.weights[is_observed])
        if gaussian_flags if len(values) == 2 else source < value_count:
            observations = np.bincount(inverse, counts[is_observed])
            gaussian.append(
                (source, *_fit_gaussian(values, masses, observations, max_outlier_share))
            )
            continue
        if (f := source - value_count) >= 0:
            # The shares come from the coding, since a sample may lack rare levels.
            levels = np.arange(dummies.bounds[f], dummies.bounds[f + 1])
            masses = dummies.off[levels] / (dummies.off - dummies.on)[levels]
            kept = np.sort(np.argsort(-masses.round(12), kind="stable")[:max_levels])
            level_map[levels[kept]], masses = bounds[-1] + np.arange(len(kept)), masses[kept]
        multinomial.append((source, values.mean()))
        bounds.append(bounds[-1] + len(masses))
        shares.append(masses / masses.sum())
    gaussian_sources, shift, deviation, low, high, floors = np.reshape(gaussian, (-1, 6)).T
    multinomial_sources, thresholds = np.reshape(multinomial, (-1, 2)).T
    unit = deviation.copy()
    if keep_units and (is_number := gaussian_sources < value_count).any():
        unit[is_number] = np.sqrt(np.mean(deviation[is_number] ** 2))
    return Emissions(
        gaussian_sources=gaussian_sources.astype(int),
        shift=shift,
        unit=unit,
        low=low,
        high=high,
        projection=None,
        variance_floors=floors / unit**2,
        multinomial_sources=multinomial_sources.astype(int),
        thresholds=thresholds,
        level_map=level_map,
        level_bounds=np.array(bounds),
        level_shares=np.concatenate(shares),
    )


def _take_columns(rows: Rows, sources: Ints) -> Floats:
    """Return a C-ordered copy (rows, sources) of these columns, with NaN for missing codes."""
    if sources.max(initial=-1) < rows.values.shape[1]:
        return rows.values.take(sources, axis=1)
    codes = np.where(rows.codes < 0, np.nan, rows.codes)
    return np.hstack([rows.values, codes]).take(sources, axis=1)


def _fit_gaussian(
    values: Floats, masses: Floats, observations: Floats, max_outlier_share: float
) -> tuple[float, ...]:
    """Return the mean, SD, fences and variance floor of a feature, from its sorted values.

    At the floor step²/2π, a density times the step between values is at most 1, so a component
    gains nothing by collapsing on tied values.
    """
    low, high = -np.inf, np.inf
    if len(values) > MAX_DISCRETE_VALUES:
        count = observations.sum()
        tail = max(TAIL_SHARE, 1.5 / count, min(max_outlier_share, MIN_DISTANT_GROUP / count))
        lower, upper = values[np.searchsorted(np.cumsum(masses) / masses.sum(), [tail, 1 - tail])]
        margin = FENCE_RANGES * (upper - lower) or np.inf
        if 0 < observations[values < lower - margin].sum() < MIN_DISTANT_GROUP:
            low = lower - margin
        if 0 < observations[values > upper + margin].sum() < MIN_DISTANT_GROUP:
            high = upper + margin
    is_inside = (values >= low) & (values <= high)
    values, shares = values[is_inside], masses[is_inside] / masses[is_inside].sum()
    mean = (shares * values).sum()
    variance = (shares * (values - mean) ** 2).sum()
    tie_share = max(shares.max() - MAX_TIE_SHARE, 0) if len(values) < observations.sum() else 0
    steps = np.diff(values)
    floor = max(
        steps[steps > ROUNDING_TOLERANCE * steps.max()].min() ** 2 / (2 * np.pi),
        max(tie_share**2, MIN_RELATIVE_VARIANCE) * variance,
    )
    return mean, np.sqrt(variance), low, high, floor
