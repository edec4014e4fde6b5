"""The scatter decomposition by row and feature."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.options import TableLike
from mirkinstat.data.features.roles import Roles
from mirkinstat.data.features.rows import Block
from mirkinstat.data.sources.factory import open_source
from mirkinstat.engines.distances import expand_dummies
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.interpret.labels import renumber_labels
from mirkinstat.interpret.scatter import compute_cell_contribution
from mirkinstat.interpret.summary_tables import build_feature_frame, build_feature_index


def encode_labelled_rows(
    data: TableLike,
    classifier: PartitionModel,
    weights: Any,
    given_labelling: tuple[Feature, pd.Index, pd.Series] | None,
) -> Blocks[Block]:
    """Return `data` in the fitted coding, with its weights and cluster labels.

    `given_labelling` holds the user's label feature, its value per cluster, and the row labels.
    """
    source, coding = open_source(data, classifier.coding.features), classifier.coding
    for feature in coding.features:
        if feature.column not in source.columns:
            raise make_unknown_name_error("column", feature.column, source.columns)
    roles = Roles(active=list(coding.features))
    if weights is not None:
        roles.weights = Feature(source.resolve_column("weights", weights), "number")
    if given_labelling is None:
        return (
            source.split_into_blocks()
            .transform(_encode_block, roles, coding)
            .transform(classifier.label_block)
        )
    feature, values, labels = given_labelling
    is_column = feature.name == values.name and feature.name in source.columns
    if not is_column and isinstance(labels, pd.Series):
        labels = _align_labels(source.frame.index, labels, indexed=hasattr(data, "loc"))
    name = source.resolve_column("labels", feature.name if is_column else labels)
    roles.labels = replace(feature, name=name)
    blocks = source.split_into_blocks().transform(_encode_block, roles, coding)
    return renumber_labels(blocks, feature, feature.encode_levels(pd.Series(values)))


def _align_labels(rows: pd.Index, labels: pd.Series, *, indexed: bool) -> pd.Series:
    """Return the `labels` of `rows`, matched by index if `indexed`, else by position."""
    if indexed and labels.index.is_unique:
        return labels[labels.index.isin(rows)]
    if len(rows) == len(labels):
        return labels if indexed else labels.set_axis(rows)
    raise DataError(
        f"Cannot align the {len(rows):,} rows of data with the {len(labels):,} fitted labels: "
        "the index is missing or has duplicates. Pass the whole table."
    )


def _encode_block(frame: pd.DataFrame, roles: Roles, coding: Coding) -> Block:
    """Return `frame` as a standardised block. Unusable rows get label -1."""
    block = roles.read_block(frame)
    rows, labels = coding.standardise_rows(block.rows)
    return replace(block, rows=rows, labels=block.labels if roles.labels else labels)


def compute_entity_contributions(
    block: Block, coding: Coding, centres: Floats, l1: bool, by_category: bool
) -> pd.DataFrame:
    """Return w_i·y_iv·c_kv per row and feature: 0 if missing, NaN for an unlabelled row."""
    rows, labels, quantitative_count = block.rows, block.labels, len(coding.quantitative)
    weights = np.where(labels < 0, np.nan, rows.weights)[:, None]
    if by_category:
        cells = np.nan_to_num(
            compute_cell_contribution(expand_dummies(rows, coding.dummies), centres[labels], l1)
        )
        return _build_category_frame(weights * cells + 0.0, block.index, coding)
    bounds, off, on = coding.dummies
    at_off, at_on = (
        compute_cell_contribution(dummy, centres[:, quantitative_count:], l1) for dummy in (off, on)
    )
    all_off = coding.sum_by_feature(np.hstack([centres[:, :quantitative_count], at_off]))[
        :, quantitative_count:
    ]
    lookup = np.repeat(all_off, np.diff(bounds), axis=1) + at_on - at_off
    nominal = np.where(rows.codes < 0, 0, lookup[labels[:, None], rows.codes])
    quantitative = np.nan_to_num(
        compute_cell_contribution(rows.values, centres[labels, :quantitative_count], l1)
    )
    return build_feature_frame(
        weights * np.hstack([quantitative, nominal]) + 0.0, block.index, coding
    )


def _build_category_frame(cells: Floats, index: pd.Index, coding: Coding) -> pd.DataFrame:
    """Return `cells` with a column per level; a binary feature's two levels are summed."""
    starts, features, columns = coding.coordinate_offsets, coding.features, []
    coordinates = coding.coordinate_names
    for v, (start, stop) in enumerate(pairwise(starts.tolist())):
        level_columns = [(j, coordinates[j]) for j in range(start, stop)]
        for j, name in level_columns if len(level_columns) > 2 else [(start, features[v].name)]:
            columns.append((coding.column_indices[v], j, name))
    column_indices, group_starts, names = zip(*columns, strict=True)
    frame = pd.DataFrame(
        np.add.reduceat(cells, group_starts, axis=1), index, build_feature_index(names)
    )
    return frame.iloc[:, np.argsort(column_indices, kind="stable")]
