"""Matrix products with the standardised rows Y. Missing values are 0; dummies are implicit."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.methods.pca import kernels


@dataclass(frozen=True)
class DesignMatrix:
    """A block of standardised rows.

    Attributes
    ----------
    values
        The quantitative features, with 0 for missing values.
    incomplete_features, missing_mask
        The indices of the features with missing values in this block, and a mask column for each.
    """

    values: Floats
    codes: Ints
    weights: Floats
    dummies: Dummies
    incomplete_features: Ints
    missing_mask: Bools

    @staticmethod
    def from_rows(rows: Rows, dummies: Dummies, centre: Floats | None = None) -> DesignMatrix:
        """Return the matrix of `rows`, centred on `centre` if it is given."""
        values, codes, weights = rows
        if centre is not None:
            quantitative, levels = np.split(centre, [values.shape[1]])
            values = values - quantitative
            dummies = Dummies(dummies.bounds, dummies.off - levels, dummies.on - levels)
        if not np.isnan(values.min(initial=0)) and codes.min(initial=0) >= 0:
            return DesignMatrix(
                values, codes, weights, dummies, np.arange(0), np.empty((len(codes), 0), bool)
            )
        is_nan = np.isnan(values)
        missing_mask = np.hstack([is_nan, codes < 0])
        incomplete_features = np.flatnonzero(missing_mask.any(axis=0))
        filled = np.where(is_nan, 0.0, values)
        return DesignMatrix(
            filled,
            codes,
            weights,
            dummies,
            incomplete_features,
            missing_mask.take(incomplete_features, axis=1),
        )

    @property
    def starts(self) -> Ints:
        """Feature v has the coordinates ``starts[v]:starts[v + 1]``."""
        quantitative_count = self.values.shape[1]
        return np.append(np.arange(quantitative_count), quantitative_count + self.dummies.bounds)

    def sum_incomplete_weight(self) -> float:
        """Return the total weight of the rows that have a missing value."""
        return (
            float(self.weights @ self.missing_mask.any(axis=1))
            if len(self.incomplete_features)
            else 0.0
        )

    def project_rows(self, axes: Floats) -> Floats:
        """Return Y A′ (rows, k), for `axes` A (k, coordinates)."""
        quantitative, levels = np.split(axes.T, [self.values.shape[1]])
        products = self.values @ quantitative
        if self.codes.shape[1]:
            _, off, on = self.dummies
            lookup = (on - off)[:, None] * levels + self._sum_within_features(off[:, None] * levels)
            kernels.add_level_products(self.codes, np.ascontiguousarray(lookup), products)
        return products

    def multiply_transposed(self, scores: Floats) -> Floats:
        """Return Z′ W Y (k, coordinates), for `scores` Z (rows, k)."""
        weighted = scores * self.weights[:, None]
        return np.hstack(
            [weighted.T @ self.values, self._convert_to_dummy_sums(self.sum_by_level(weighted)).T]
        )

    def multiply_gram(self, axes: Floats) -> Floats:
        """Return A Y′ W Y (k, coordinates), for `axes` A (k, coordinates)."""
        return self.multiply_transposed(self.project_rows(axes))

    def compute_gram(self) -> Floats:
        """Return Y′ W Y (coordinates, coordinates)."""
        values, weights = self.values, self.weights
        weighted = values if (weights == 1).all() else values * weights[:, None]
        quantitative = weighted.T @ values
        if not self.codes.shape[1]:
            return quantitative
        mixed = self._convert_to_dummy_sums(self.sum_by_level(weighted))
        burt = kernels.compute_burt_table(self.codes, weights, len(mixed))
        return np.block(
            [
                [quantitative, mixed.T],
                [mixed, self._convert_to_dummy_sums(self._convert_to_dummy_sums(burt).T)],
            ]
        )

    def sum_by_level(self, columns: Floats) -> Floats:
        """Return the sums (levels, m) of `columns` (rows, m) over the rows of each level."""
        return kernels.sum_by_level(self.codes, columns, len(self.dummies.on))

    def sum_observed_products(self, scores: Floats, first_feature: int = 0) -> Floats:
        """Return Σ w z z′ (features, k, k) over observed rows, from `first_feature` on."""
        total = (scores.T * self.weights) @ scores
        sums = np.repeat(total[None], len(self.starts) - 1 - first_feature, axis=0)
        selected = np.flatnonzero(self.incomplete_features >= first_feature)
        missing_mask = (
            self.missing_mask.take(selected, axis=1) if first_feature else self.missing_mask
        )
        sums[self.incomplete_features[selected] - first_feature] -= kernels.sum_missing_products(
            scores, self.weights, missing_mask
        )
        return sums

    def compute_coverage(self, axes: Floats) -> Floats:
        """Return the share (rows, k) of each unit axis's ‖a‖² on each row's observed cells."""
        by_feature = np.add.reduceat(np.square(axes), self.starts[:-1], axis=1)
        covered: Floats = np.maximum(
            1 - self.missing_mask @ by_feature[:, self.incomplete_features].T, 0
        )
        return covered

    def _convert_to_dummy_sums(self, level_sums: Floats) -> Floats:
        """Return the sums of products with each level's dummy, shaped like `level_sums`."""
        _, off, on = self.dummies
        return (on - off)[:, None] * level_sums + off[:, None] * self._sum_within_features(
            level_sums
        )

    def _sum_within_features(self, by_level: Floats) -> Floats:
        """Return for each level the total over its feature's levels, shaped like `by_level`."""
        bounds = self.dummies.bounds
        return np.repeat(np.add.reduceat(by_level, bounds[:-1]), np.diff(bounds), axis=0)


def compute_feature_grams(axes: Floats, starts: Ints, features: Ints) -> Floats:
    """Return A A′ over the coordinates of each of `features`, (len(features), k, k)."""
    parts = [
        axes[:, start:stop]
        for start, stop in zip(starts[features], starts[features + 1], strict=True)
    ]
    return np.array([part @ part.T for part in parts]).reshape(len(parts), len(axes), len(axes))
