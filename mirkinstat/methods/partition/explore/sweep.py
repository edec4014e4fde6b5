"""One sweep over all rows for the flows between partitions and the histograms of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.methods.partition.result import PartitionResult

MAX_BIN_COUNT = 30
FENCE = 3.0  # inter-quartile ranges beyond the quartiles; further values go to the end bins
EDGE_TOLERANCE = 1e-6  # in bin widths; absorbs the rounding error of restored values


@dataclass(frozen=True, eq=False)
class Bins(Frozen):
    """`count` bins of width `step` from `start`, in original units or, if `is_log`, their log10."""

    start: float
    step: float
    count: int
    is_log: bool

    @property
    def edges(self) -> Floats:
        """The (count + 1,) edges in original units."""
        edges: Floats = self.start + self.step * np.arange(self.count + 1)
        return 10**edges if self.is_log else edges

    def find_indices(self, values: Floats) -> Ints:
        """Return each value's bin: an end bin if it is out of range, and `count` if it is NaN."""
        scaled = np.log10(values) if self.is_log else values
        positions = np.clip((scaled - self.start) / self.step + EDGE_TOLERANCE, 0, self.count - 1)
        return np.nan_to_num(positions, nan=self.count).astype(np.intp)


def sweep_partitions(
    table: FeatureTable, partitions: Sequence[PartitionResult]
) -> tuple[tuple[Floats, ...], tuple[Bins, ...], tuple[Floats, ...]]:
    """Return the overlaps of consecutive partitions, the bins, and each partition's histograms.

    An overlap is the (k, next k) weight of the shared rows. There are bins for the active, then
    the supplementary quantitative features. Histograms have shape (features, k, MAX_BIN_COUNT).
    """
    codings = table.coding, table.supplementary
    bins = tuple(
        _fit_bins(distributions.quantiles[-1, v], v in coding.transforms)
        for coding, distributions in zip(codings, partitions[0].distributions, strict=True)
        if distributions
        for v in range(len(coding.quantitative))
    )
    models = [partition.classifier for partition in partitions]
    overlaps, histograms = table.blocks.sum(_sum_block, models, codings, bins)
    return overlaps, bins, histograms


def round_step_up(step: float) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that is at least `step`."""
    power = 10 ** np.floor(np.log10(step))
    return float(next(m * power for m in (1, 2, 5, 10) if m * power >= step * (1 - 1e-9)))


def _fit_bins(quantiles: Floats, is_transformed: bool) -> Bins:
    """Return bins with round edges, given a feature's minimum, quartiles and maximum."""
    is_log = is_transformed and bool(quantiles[0] > 0)
    low, q1, _, q3, high = np.nan_to_num(np.log10(quantiles) if is_log else quantiles)
    if q3 > q1:
        low, high = max(low, q1 - FENCE * (q3 - q1)), min(high, q3 + FENCE * (q3 - q1))
    step = round_step_up((high - low) / (MAX_BIN_COUNT - 2) or 1.0)
    start = float(np.floor(low / step + EDGE_TOLERANCE) * step)
    count = int((high - start) / step + EDGE_TOLERANCE) + 1
    return Bins(start, step, int(np.clip(count, 1, MAX_BIN_COUNT)), is_log)


def _sum_block(
    block: Block, models: list[PartitionModel], codings: tuple[Coding, Coding], bins: Sequence[Bins]
) -> tuple[tuple[Floats, ...], tuple[Floats, ...]]:
    """Return the block's overlaps and histograms.

    Rows with the same label in every partition form a group, so each feature is binned once.
    """
    sizes = [len(model.cluster_centres) for model in models]
    labels = [model.label_block(block).labels for model in models]
    groups = np.zeros(len(block.labels), np.intp)
    for k, row_labels in zip(sizes, labels, strict=True):
        groups = pd.factorize(groups * (k + 1) + row_labels + 1)[0]
    group_count, width = groups.max(initial=-1) + 1, MAX_BIN_COUNT + 1
    example_rows = np.zeros(group_count, np.intp)
    example_rows[groups] = np.arange(len(groups))
    indicators = [
        1.0 * (row_labels[example_rows] == np.arange(k)[:, None])
        for k, row_labels in zip(sizes, labels, strict=True)
    ]
    weights = block.rows.weights
    group_weights = np.bincount(groups, weights, group_count)
    columns = (
        coding.restore_values(v, np.where(weights > 0, rows.values[:, v], np.nan))
        for coding, rows in zip(codings, (block.rows, block.extra), strict=True)
        for v in range(len(coding.quantitative))
    )
    counts = np.zeros((len(bins), group_count, MAX_BIN_COUNT))
    for v, (feature_bins, values) in enumerate(zip(bins, columns, strict=True)):
        cells = groups * width + feature_bins.find_indices(values)
        totals = np.bincount(cells, weights, group_count * width).reshape(group_count, width)
        counts[v, :, : feature_bins.count] = totals[:, : feature_bins.count]
    return (
        tuple((first * group_weights) @ second.T for first, second in pairwise(indicators)),
        tuple(indicator @ counts for indicator in indicators),
    )
