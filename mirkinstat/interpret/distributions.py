"""The shape of each quantitative feature's distribution, in original units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.column_statistics import RowsAttribute
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.interpret.quantiles import compute_order_statistics
from mirkinstat.interpret.summary import ClusterSummary, safe_divide, sum_block_cubes

MAX_SCALE_VALUE = 10  # integers from 0 to this value are tabulated
RESTORED_DIGITS = 13  # the significant digits that survive standardisation and its inverse
INTEGER_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Distributions(Frozen):
    """The order statistics of the active or of the supplementary quantitative features.

    Attributes
    ----------
    quantiles
        Shape (k + 1, features, 5): the minimum, the quartiles and the maximum of each cluster,
        then of all rows.
    skewness
        Each feature's skewness over all rows, after any transform.
    value_tables
        By index, the numeric features whose values are integers from 0 to `MAX_SCALE_VALUE`.
        Shape (2, k, MAX_SCALE_VALUE + 1): the weight of each value, then its row count.
    """

    quantiles: Floats
    skewness: Floats
    value_tables: Mapping[int, Floats]


def summarise_distributions(
    blocks: Blocks[Block], part: RowsAttribute, summary: ClusterSummary, row_count: int
) -> Distributions | None:
    """Return the distributions of the features of `summary`, or None if none is quantitative."""
    coding, pooled = summary.coding, summary.pooled.weighted
    k, feature_count = summary.weighted.mean.shape
    if not feature_count:
        return None
    standardised = compute_order_statistics(blocks, part, summary.weighted, row_count)
    order_statistics = _restore_order_statistics(standardised, coding)
    cubes = blocks.sum(sum_block_cubes, part, np.repeat(pooled.mean, k, axis=0)).sum(axis=0)
    variances = safe_divide(pooled.within, pooled.mass, 0)
    skewness = safe_divide(cubes, pooled.mass * variances**1.5, 0)[0]

    on_scale = np.isin(np.nan_to_num(order_statistics), np.arange(MAX_SCALE_VALUE + 1))
    candidates = [
        v
        for v in np.flatnonzero(on_scale.all(axis=(0, 2, 3))).tolist()
        if coding.features[v].kind == "number"
    ]
    value_tables = {}
    if candidates:
        tables = blocks.sum(_tabulate_values, part, coding, candidates, k, bool(summary.powers))
        value_tables = {
            v: table[..., :-1]
            for v, table in zip(candidates, tables, strict=True)
            if not table[..., -1].any()
        }
    return Distributions((order_statistics / 2).sum(axis=2), skewness, value_tables)


def _restore_order_statistics(standardised: Floats, coding: Coding) -> Floats:
    """Return (groups, features, ...) values in original units, without their rounding error."""
    feature_count = standardised.shape[1]
    restored = np.moveaxis(coding.restore_units(np.moveaxis(standardised, 1, -1)), -1, 1)
    origins = np.abs(coding.restore_units(np.zeros(feature_count)))
    magnitudes = np.clip(np.fmax(np.abs(restored), origins[:, None, None]), 1e-290, None)
    factors = 10 ** (RESTORED_DIGITS - np.ceil(np.log10(magnitudes)))
    rounded = np.rint(restored * factors) / factors + 0.0  # -0.0 becomes 0.0
    is_time = np.array([feature.kind in ("date", "duration") for feature in coding.quantitative])
    return np.where(is_time[:, None, None], restored, rounded)


def _tabulate_values(
    block: Block, part: RowsAttribute, coding: Coding, features: list[int], k: int, is_sampled: bool
) -> Floats:
    """Return weights and row counts, (features, 2, k, values). The last value is "any other"."""
    rows: Rows = getattr(block, part)
    width, tables = MAX_SCALE_VALUE + 2, []
    weights = rows.weights * (block.labels >= 0)
    offsets = width * np.maximum(block.labels, 0)
    for v in features:
        x = coding.restore_values(v, rows.values[:, v])
        rounded, observed_weights = np.rint(x), weights * ~np.isnan(x)
        on_scale = (np.abs(x - rounded) < INTEGER_TOLERANCE) & (x > -0.5) & (rounded < width)
        cells = offsets + np.where(on_scale, rounded, width - 1).astype(np.intp)
        table = np.bincount(cells, observed_weights, k * width)
        counts = np.bincount(cells, observed_weights > 0, k * width) if is_sampled else table
        tables.append([table, counts])
    return np.array(tables, float).reshape(len(features), 2, k, width)
