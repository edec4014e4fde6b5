"""Per-cluster sufficient statistics, from which all descriptive tables are computed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.column_statistics import RowsAttribute
from mirkinstat.data.features.rows import Block, Rows
lazy from mirkinstat.interpret.summary_kernels import (
    sum_cluster_moments,
    sum_level_weights,
    sum_residual_cubes,
)

WEIGHT_POWERS = (0, 2, 4)
MEAN_ROUNDING_ERROR = 1e-13  # relative to the summed values; a smaller mean is reported as 0


def safe_divide(numerator: Any, denominator: Any, default: float = np.nan) -> Floats:
    """Return `numerator / denominator` where the denominator is positive, else `default`."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, default, float)
    np.divide(numerator, denominator, out=quotient, where=np.greater(denominator, 0))
    return quotient


@dataclass(frozen=True, eq=False)
class ClusterSums(Frozen):
    """Weighted sums with a row per cluster, in standardised units and over observed cells.

    Attributes
    ----------
    size
        The cluster's weight.
    mass, mean, within
        Per quantitative feature: Σw, the mean c (0 without cells) and Σw(y - c)².
    levels
        Σw for each level of the nominal features, then of the ordered ones.
    """

    size: Floats
    mass: Floats
    mean: Floats
    within: Floats
    levels: Floats

    def pool_clusters(self) -> ClusterSums:
        """Return the sums over all clusters, as a single row."""
        size, mass, levels, first_moment = (
            part.sum(axis=0, keepdims=True)
            for part in (self.size, self.mass, self.levels, self.mass * self.mean)
        )
        mean = safe_divide(first_moment, mass, 0)
        return ClusterSums(
            size, mass, mean, self.sum_squares_about(mean).sum(axis=0, keepdims=True), levels
        )

    def sum_squares_about(self, centres: Floats) -> Floats:
        """Return Σw(y - centre)², shape (k, quantitative features)."""
        return self.within + self.mass * np.square(self.mean - centres)


@dataclass(frozen=True, eq=False)
class ClusterSummary(Frozen):
    """The active or the supplementary features, summed over each cluster.

    Attributes
    ----------
    weighted
        The sums under the row weights.
    powers
        With sampling weights, the sums under (w / mean_weight)^p for p = 0, 2 and 4, which count
        rows and give the variances of tests. Otherwise empty: the weights are counts.
    skewness
        Each quantitative feature's mean skewness within the clusters, if it may be tested.
    untransformed
        If `coding` has transforms, the summary of the untransformed values.
    """

    coding: Coding
    weighted: ClusterSums
    powers: tuple[ClusterSums, ...] = ()
    mean_weight: float = 1.0
    skewness: Floats | None = None
    untransformed: ClusterSummary | None = None

    @property
    def original(self) -> ClusterSummary:
        """The summary whose moments are those of the original values, up to shift and unit."""
        return self.untransformed or self

    def get_power_sums(self, p: int) -> ClusterSums:
        """Return the sums under the weights raised to `p`. Power 0 counts rows."""
        return self.powers[WEIGHT_POWERS.index(p)] if self.powers else self.weighted

    @cached_property
    def pooled(self) -> ClusterSummary:
        """The summary of all clusters together."""
        powers = tuple(sums.pool_clusters() for sums in self.powers)
        return ClusterSummary(
            self.coding,
            self.weighted.pool_clusters(),
            powers,
            self.mean_weight,
            untransformed=self.untransformed and self.untransformed.pooled,
        )

    @cached_property
    def level_slices(self) -> dict[int, slice]:
        """The columns of `levels` that belong to each nominal or ordered feature, by its index."""
        return _compute_level_slices(self.coding)

    def get_observed_weights(self, sums: ClusterSums) -> Floats:
        """Return N_kv, the weight of the non-missing values, shape (k, features)."""
        quantitative_count, bounds = len(self.coding.quantitative), self.coding.dummies.bounds
        return self.coding.sum_by_feature(
            np.hstack([sums.mass[:, :quantitative_count], sums.levels[:, : bounds[-1]]])
        )

    @cached_property
    def mass(self) -> Floats:
        """N_kv for each coordinate."""
        return np.repeat(
            self.get_observed_weights(self.weighted),
            np.diff(self.coding.coordinate_offsets),
            axis=1,
        )

    @cached_property
    def level_mass(self) -> Floats:
        """The weight of each cluster in each level of the nominal features."""
        return self.weighted.levels[:, : self.coding.dummies.bounds[-1]]

    @cached_property
    def shares(self) -> Floats:
        """Each nominal level's share of the cluster's observed cells."""
        return safe_divide(self.level_mass, self.mass[:, len(self.coding.quantitative) :])

    @cached_property
    def centres(self) -> Floats:
        """The standardised means c_kv. Where a cluster has no observed cell, the origin."""
        _, off, on = self.coding.dummies
        return np.hstack([self.weighted.mean, np.nan_to_num(off + (on - off) * self.shares)])

    @cached_property
    def means(self) -> Floats:
        """The quantitative features' means in original units."""
        if self.untransformed:
            return self.untransformed.means
        quantitative_count = len(self.coding.quantitative)
        means = (
            self.weighted.mean * self.coding.unit[:quantitative_count]
            + self.coding.shift[:quantitative_count]
        )
        spreads = np.sqrt(safe_divide(self.weighted.within, self.weighted.mass, 0))
        magnitudes = (spreads + np.abs(self.weighted.mean)) * self.coding.unit[:quantitative_count]
        means[np.abs(means) <= MEAN_ROUNDING_ERROR * magnitudes] = 0
        return np.where(self.weighted.mass > 0, means, np.nan)

    @cached_property
    def standard_deviations(self) -> Floats:
        """The quantitative features' standard deviations (ddof 1) in original units."""
        if self.untransformed:
            return self.untransformed.standard_deviations
        n = self.get_power_sums(0).mass
        variance = safe_divide(self.weighted.within, self.weighted.mass) * safe_divide(n, n - 1)
        return np.sqrt(variance) * self.coding.unit[: n.shape[1]]


def summarise_clusters(
    blocks: Blocks[Block],
    part: RowsAttribute,
    coding: Coding,
    k: int,
    *,
    approximate_centres: Floats | None = None,
    mean_weight: float | None = None,
) -> ClusterSummary:
    """Return the per-cluster sums of `blocks`. `mean_weight` implies sampling weights.

    For numerical stability, squares are taken about the cluster means. An extra pass computes them
    unless `approximate_centres` is given.
    """
    quantitative_count = len(coding.quantitative)
    pivots = (
        np.zeros((k, quantitative_count))
        if approximate_centres is None
        else np.array(approximate_centres[:, :quantitative_count], order="C")
    )

    def compute_sums(pivots: Floats, power: int = 1, unit: float = 1.0) -> ClusterSums:
        size, levels, mass, residual_sums, squares = blocks.sum(
            _sum_block, part, coding, pivots, power, unit
        )
        offset = safe_divide(residual_sums, mass, 0)
        mean = np.where(mass > 0, pivots + offset, 0)
        return ClusterSums(
            size, mass, mean, np.maximum(squares - residual_sums * offset, 0), levels
        )

    if approximate_centres is None and quantitative_count:
        pivots = np.array(compute_sums(pivots).mean)
    untransformed = None
    if coding.transforms:
        original_blocks = blocks.transform(_untransform_block, coding)
        untransformed = summarise_clusters(
            original_blocks, part, coding.untransformed, k, mean_weight=mean_weight
        )
    if mean_weight is None:
        return ClusterSummary(coding, compute_sums(pivots), untransformed=untransformed)
    powers = tuple(compute_sums(pivots, power, mean_weight) for power in WEIGHT_POWERS)
    return ClusterSummary(
        coding, compute_sums(pivots), powers, mean_weight, untransformed=untransformed
    )


def _untransform_block(block: Block, coding: Coding) -> Block:
    """Return `block` in `coding.untransformed`. Only active features have transforms."""
    return replace(block, rows=coding.untransform_rows(block.rows))


def add_skewness(
    summary: ClusterSummary, blocks: Blocks[Block], part: RowsAttribute
) -> ClusterSummary:
    """Return `summary` with its `skewness`, which takes one more pass over `blocks`."""
    if summary.untransformed:
        original_blocks = blocks.transform(_untransform_block, summary.coding)
        return replace(
            summary, untransformed=add_skewness(summary.untransformed, original_blocks, part)
        )
    sums = summary.weighted
    if not sums.mean.size:
        return summary
    cubes = blocks.sum(sum_block_cubes, part, np.array(sums.mean))
    standardised = safe_divide(cubes, safe_divide(sums.within, sums.mass, 0) ** 1.5, 0)
    return replace(
        summary, skewness=safe_divide(standardised.sum(axis=0), sums.mass.sum(axis=0), 0)
    )


def sum_block_cubes(block: Block, part: RowsAttribute, means: Floats) -> Floats:
    """Return the weighted cubed residuals of `block`, shape (k, quantitative features)."""
    rows: Rows = getattr(block, part)
    return sum_residual_cubes(rows.values, rows.weights, block.labels, means)


def _compute_level_slices(coding: Coding) -> dict[int, slice]:
    """Return each categorical feature's slice of the level axis: nominal first, then ordered."""
    level_slices, start = {}, 0
    for kind in ("nominal", "ordered"):
        for v, feature in enumerate(coding.features):
            if feature.kind == kind:
                level_slices[v] = slice(start, start := start + len(feature.levels))
    return level_slices


def _sum_block(
    block: Block, part: RowsAttribute, coding: Coding, pivots: Floats, power: int, unit: float
) -> tuple[Floats, ...]:
    """Return the weights (k,), level weights (k, levels) and three moments shaped as `pivots`."""
    rows: Rows = getattr(block, part)
    weights = rows.weights if power == 1 else (rows.weights > 0) * (rows.weights / unit) ** power
    level_slices = _compute_level_slices(coding)
    level_count = max((level_slice.stop for level_slice in level_slices.values()), default=0)
    codes = _append_ordinal_codes(rows, coding, level_slices)
    tables = sum_level_weights(codes, weights, block.labels, len(pivots), level_count)
    return *tables, *sum_cluster_moments(rows.values, weights, block.labels, pivots)


def _append_ordinal_codes(rows: Rows, coding: Coding, level_slices: dict[int, slice]) -> Ints:
    """Return the nominal and ordered level codes, shape (rows, categorical features)."""
    ordered = [v for v in level_slices if v < rows.values.shape[1]]
    if not ordered:
        return rows.codes
    ranks = np.rint(rows.values[:, ordered] * coding.unit[ordered] + coding.shift[ordered])
    codes = np.nan_to_num(ranks + [level_slices[v].start - 1 for v in ordered], nan=-1)
    return np.ascontiguousarray(np.hstack([rows.codes, codes.astype(np.int32)]))
