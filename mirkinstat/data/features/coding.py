"""A fitted standardisation."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.feature import UNSEEN, Feature, warn_missing_codes
from mirkinstat.data.features.roles import Roles
from mirkinstat.data.features.rows import Block, Rows, read_rows
from mirkinstat.data.features.transforms import Transforms
from mirkinstat.data.sources.factory import open_source
from mirkinstat.data.sources.source import check_no_infinite_values
from mirkinstat.errors import DataError, DataWarning, make_unknown_name_error
lazy from mirkinstat.data.features.column_kernels import standardise_in_place


class Dummies(NamedTuple):
    """The nominal features' standardised dummies, for kernels, which never expand them.

    Feature f has the levels ``bounds[f]:bounds[f + 1]``. The dummy of level j is ``on[j]`` in a
    row of that level and ``off[j]`` in a row of any other.
    """

    bounds: Ints
    off: Floats
    on: Floats


@dataclass(frozen=True, eq=False)
class Coding(Frozen):
    """How features map to standardised coordinates y = (t(x) - shift) / unit.

    There is a coordinate for each quantitative feature, then one for each level of each
    nominal feature, whose x is 0 or 1. t is the feature's transform, or else the identity.

    Attributes
    ----------
    features
        The quantitative features, then the nominal ones.
    column_indices
        Each feature's column index in the input, which determines its order in reports.
    shift, unit
        Per coordinate: the mean or the level's proportion, and the divisor.
    low, high
        Per quantitative feature: the outlier bounds in original units. A value outside them is
        treated as missing.
    transforms
        The transformed features' t, by feature index.
    """

    features: tuple[Feature, ...]
    column_indices: tuple[int, ...]
    shift: Floats
    unit: Floats
    low: Floats
    high: Floats
    transforms: Transforms = frozendict()

    @property
    def quantitative(self) -> tuple[Feature, ...]:
        return self.features[: len(self.low)]

    @property
    def nominal(self) -> tuple[Feature, ...]:
        return self.features[len(self.low) :]

    @cached_property
    def coordinate_offsets(self) -> Ints:
        """Feature v has the coordinates ``starts[v]:starts[v + 1]``."""
        widths = [1] * len(self.low) + [len(feature.levels) for feature in self.nominal]
        return np.cumsum([0, *widths])

    @cached_property
    def dummies(self) -> Dummies:
        quantitative_count = len(self.low)
        shift, unit = self.shift[quantitative_count:], self.unit[quantitative_count:]
        return Dummies(
            self.coordinate_offsets[quantitative_count:] - quantitative_count,
            -shift / unit,
            (1 - shift) / unit,
        )

    @property
    def coordinate_names(self) -> list[Any]:
        """The quantitative features' names, then "feature=level" for each level."""
        levels = [f"{feature.name}={level}" for feature in self.nominal for level in feature.levels]
        return [*(feature.name for feature in self.quantitative), *levels]

    @property
    def input_columns(self) -> list[Any]:
        """The names of the columns that the features are read from, in the input's order."""
        features, order = self.features, np.argsort(self.column_indices).tolist()
        return list(dict.fromkeys(features[v].column for v in order))

    @cached_property
    def name_order(self) -> Ints:
        """The feature indices sorted by feature name, used to break exact ties."""
        return np.argsort([str(feature.name) for feature in self.features], kind="stable")

    def sum_by_feature(self, by_coordinate: Floats) -> Floats:
        """Sum coordinates by feature: (..., coordinate_count) to (..., feature_count)."""
        if not self.features:
            return by_coordinate
        return np.add.reduceat(by_coordinate, self.coordinate_offsets[:-1], axis=-1)

    def restore_units(self, coordinates: Floats) -> Floats:
        """Convert standardised coordinates to original units: values and level proportions.

        The levels' coordinates may be omitted. A transformed feature's restored mean is not the
        mean of its original values.
        """
        width = coordinates.shape[-1]
        restored = coordinates * self.unit[:width] + self.shift[:width]
        for v in self.transforms:
            restored[..., v] = self.restore_values(v, coordinates[..., v])
        return restored

    def restore_values(self, v: int, y: Any) -> Any:
        """Convert a standardised value or array of quantitative feature `v` to original units."""
        t = y * self.unit[v] + self.shift[v]
        return self.transforms[v].restore_values(t) if v in self.transforms else t

    def standardise_values(self, v: int, x: Any) -> Any:
        """Return the inverse of `restore_values`. Outlier bounds are not applied."""
        t = self.transforms[v].transform_values(x) if v in self.transforms else x
        return (t - self.shift[v]) / self.unit[v]

    @cached_property
    def untransformed(self) -> Coding:
        """The coding of `untransform_rows`, in which every coordinate is linear in x."""
        shift, unit = np.array(self.shift), np.array(self.unit)
        for v in self.transforms:
            shift[v], unit[v] = 0.0, abs(self.restore_values(v, 0.0)) or 1.0
        return replace(self, shift=shift, unit=unit, transforms={})

    def untransform_rows(self, rows: Rows) -> Rows:
        """Return a copy of the standardised `rows` in the coding `untransformed`."""
        values = rows.values.copy()
        for v in self.transforms:
            values[:, v] = self.restore_values(v, values[:, v]) / self.untransformed.unit[v]
        return rows._replace(values=values)

    def sum_log_jacobian(self, rows: Rows) -> Floats:
        """Return Σw·log(dy/dx) over the observed values of standardised `rows`, (quantitative,).

        Adding it to a log-likelihood of y gives the log-likelihood in original units.
        """
        is_observed, unit = ~np.isnan(rows.values), self.unit[: rows.values.shape[1]]
        sums: Floats = -np.log(unit) * np.einsum("i,iv->v", rows.weights, is_observed)
        for v, transform in self.transforms.items():
            t = rows.values[is_observed[:, v], v] * unit[v] + self.shift[v]
            sums[v] += (rows.weights[is_observed[:, v]] * transform.compute_log_slopes(t)).sum()
        return sums

    def standardise_rows(self, raw: Rows) -> tuple[Rows, Ints]:
        """Standardise `raw` in place; return it with (n,) labels: 0, or -1 for all-missing rows."""
        shift, unit, low, high = map(np.array, (self.shift, self.unit, self.low, self.high))
        for v, transform in self.transforms.items():
            x = raw.values[:, v].copy()
            x[(x < low[v]) | (x > high[v])] = np.nan
            raw.values[:, v], low[v], high[v] = transform.transform_values(x), -np.inf, np.inf
        return raw, standardise_in_place(
            raw.values, raw.codes, shift, unit, low, high, self.dummies.bounds
        )

    def encode_table(self, data: Any, weights: Any = None) -> Blocks[Block]:
        """Return the rows of `data` standardised, with `weights`. Unseen categories are missing."""
        source = open_source(data, self.features)
        names, available = [feature.column for feature in self.features], set(source.columns)
        for name in names:
            if name not in available:
                error = make_unknown_name_error(
                    "column", name, [c for c in source.columns if c not in names]
                )
                raise DataError(f"{error} The fit used it; if it is unknown, add it as missing.")
        roles = Roles()
        if weights is not None:
            roles.weights = Feature(source.resolve_column("weights", weights), "number")
        return source.split_into_blocks().transform(self._encode_block, roles)

    def _encode_block(self, frame: pd.DataFrame, roles: Roles) -> Block:
        """Return `frame` as a standardised block; warn of outliers and unseen categories."""
        raw = read_rows(frame, self.features, roles.read_weights(frame, frame.index))
        check_no_infinite_values(raw.values, self.quantitative, frame.index)
        for feature in self.features:
            if feature.levels:
                self._warn_unseen_categories(feature, frame, raw)
            elif feature.aliases:
                warn_missing_codes(feature, frame[feature.column])
        low, high = self.low, self.high
        bounded_columns = np.flatnonzero(np.isfinite(low))
        values = raw.values[:, bounded_columns]
        is_outlier = (values < low[bounded_columns]) | (values > high[bounded_columns])
        for row, column in np.argwhere(is_outlier)[:1]:
            message = (
                f"Column {self.features[bounded_columns[column]].name!r} has values outside the "
                "outlier bounds of the fit, such as "
                f"{values[row, column]:.10g} in row {frame.index[row]}. They count as missing."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        rows, labels = self.standardise_rows(raw)
        empty_rows = read_rows(frame, (), rows.weights)
        return Block(frame.index, frame.index, rows, empty_rows, labels, np.empty(0, np.uint64))

    def _warn_unseen_categories(self, feature: Feature, frame: pd.DataFrame, raw: Rows) -> None:
        """Issue a `DataWarning` if the column of `feature` has a category that is not a level."""
        is_nominal = feature.kind == "nominal"
        codes = (
            raw.codes[:, self.nominal.index(feature)]
            if is_nominal
            else feature.encode_levels(frame[feature.column])
        )
        if len(unseen_rows := np.flatnonzero(codes == UNSEEN)):
            message = (
                f"Column {feature.name!r} has categories that the fit did not see, such as "
                f"{str(frame[feature.column].iloc[unseen_rows[0]])!r}. "
                "Those cells count as missing."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
