"""Convert between internal cluster indices and the user's label values."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.rows import Block
from mirkinstat.errors import DataError

LABEL_NAME = "cluster"
MAX_GROUPS = 2_000


def collect_labels(blocks: Blocks[Block], values: pd.Index) -> pd.Series:
    """Return the labels mapped to `values`. Integers are nullable only if a label is missing."""
    if (
        isinstance(values.dtype, np.dtype)
        and values.dtype.kind in "iub"
        and blocks.sum(_count_unlabelled_rows)
    ):
        values = pd.Index(pd.array(values.to_numpy()), name=values.name)
    labels: pd.Series = blocks.collect(_build_label_series, values)
    return labels


def _count_unlabelled_rows(block: Block) -> int:
    """Return the number of rows with label -1."""
    return int(np.count_nonzero(block.labels < 0))


def _build_label_series(block: Block, values: pd.Index) -> pd.Series:
    """Return the labels of `block` mapped to `values`."""
    label_values = values.array.take(block.labels, allow_fill=bool(_count_unlabelled_rows(block)))
    return pd.Series(label_values, block.index, values.dtype, values.name, copy=False)


def encode_given_labels(
    blocks: Blocks[Block], feature: Feature, given: pd.Series
) -> tuple[Blocks[Block], pd.Index, list[Any]]:
    """Return the relabelled blocks, the label values with weight, and those with zero weight."""
    if len(feature.levels) > MAX_GROUPS and given.nunique() > MAX_GROUPS:
        raise DataError(
            f"The labels have {given.nunique():,} distinct values, and the limit is "
            f"{MAX_GROUPS:,}. Bin a continuous variable first, or merge the small groups."
        )
    values = pd.Index(given.drop_duplicates().dropna(), dtype=given.dtype, name=given.name)
    codes, first_indices = np.unique(feature.encode_levels(pd.Series(values)), return_index=True)
    has_weight = (codes >= 0) & (blocks.sum(_sum_level_weights, len(feature.levels))[codes] > 0)
    zero_weight_values = values[first_indices[(codes >= 0) & ~has_weight]].tolist()
    codes, values = codes[has_weight], values[first_indices[has_weight]]
    if pd.api.types.is_numeric_dtype(values):
        codes, values = codes[values.argsort()], values.sort_values()
    return renumber_labels(blocks, feature, codes).persist(), values, zero_weight_values


def _sum_level_weights(block: Block, level_count: int) -> Floats:
    """Return the total row weight per label, shape (level_count,)."""
    return np.bincount(block.labels + 1, block.rows.weights, level_count + 1)[1:].astype(float)


def renumber_labels(blocks: Blocks[Block], feature: Feature, codes: Ints) -> Blocks[Block]:
    """Return the blocks with each label replaced by its index in `codes`, or -1 if absent."""
    positions = np.full(len(feature.levels) + 1, -1, np.int32)
    positions[codes] = np.arange(len(codes))
    return blocks.transform(_renumber_block, positions)


def _renumber_block(block: Block, positions: Ints) -> Block:
    """Return `block` with its labels mapped through `positions`, shape (levels + 1,)."""
    return replace(block, labels=positions[block.labels])
