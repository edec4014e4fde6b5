"""Assignment of a role to each column."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import BLOCK_ROWS
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features import record_columns
from mirkinstat.data.features.column_options import (
    assign_variable_labels,
    resolve_column_names,
    resolve_ordinal_levels,
)
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.inference import (
    KindOverride,
    expand_choices,
    infer_feature,
)
from mirkinstat.data.features.long_format import describe_long_format
from mirkinstat.data.features.options import TableOptions
from mirkinstat.data.features.rows import Block, read_rows
from mirkinstat.data.sources.source import Source, check_no_infinite_values
from mirkinstat.errors import DataError, join_truncated

MAX_LEVELS = 20_000
MAX_WEIGHT = 1e50  # so that products of weights neither overflow nor underflow
MAX_NOTE_COLUMNS = 10


@dataclass
class Roles:
    """The columns grouped by role. Quantitative features precede nominal ones."""

    active: list[Feature] = field(default_factory=list)
    supplementary: list[Feature] = field(default_factory=list)
    row_labels: list[Hashable] = field(default_factory=list)
    weights: Feature | None = None
    labels: Feature | None = None
    notes: list[str] = field(default_factory=list)

    def infer_features(
        self, source: Source, overrides: Mapping[Hashable, KindOverride]
    ) -> list[Feature]:
        """Return the features of the columns in `overrides`: one each, or one per choice."""
        columns = {
            name: source.get_column_sample(name, nominal=override is not None)
            for name, override in overrides.items()
        }
        inferred = map_in_threads(
            lambda name: infer_feature(
                columns[name], overrides[name], source.value_labels.get(name, {})
            ),
            list(columns),
            parallel=len(source.frame) > BLOCK_ROWS,
        )
        features: list[Feature] = []
        names_by_note: dict[str, list[Hashable]] = {}
        for feature, notes, cells, shared_notes in inferred:
            self.notes += notes
            if choices := expand_choices(feature, overrides[feature.name], source.columns):
                features += choices
                self.notes.append(
                    f"Column {feature.name!r} holds multi-select answers, so each of its "
                    f"{len(choices)} options is a yes/no feature. nominal= keeps it whole."
                )
                continue
            if len(feature.levels) > MAX_LEVELS:
                raise DataError(
                    f"Column {feature.name!r} has {len(feature.levels):,} categories, and the "
                    f"limit is {MAX_LEVELS:,}. Group them, or leave the column out with features."
                )
            features.append(feature)
            for note in shared_notes:
                names_by_note.setdefault(note, []).append(feature.name)
            if cells is not None:
                source.encoded_columns[feature.name] = cells
        self.notes += [
            f"In {format_column_list(names)}, {note}" for note, names in names_by_note.items()
        ]
        return features

    def read_weights(self, frame: pd.DataFrame, row_names: pd.Index) -> Floats:
        """Return the validated weights of `frame`, (rows,). Errors refer to `row_names`."""
        weights = np.ones(len(frame))
        if self.weights:
            weights = np.array(self.weights.encode_numbers(frame[self.weights.name]))
            in_range = (weights >= 1 / MAX_WEIGHT**2) & (weights <= MAX_WEIGHT)
            for row in np.flatnonzero(~(in_range | (weights == 0)))[:1]:
                description = (
                    "no value" if np.isnan(weights[row]) else f"the value {weights[row]:g}"
                )
                raise DataError(
                    f"The weights ({self.weights.name!r}) have {description} "
                    f"in row {row_names[row]}. "
                    f"A weight must be from {1 / MAX_WEIGHT**2:g} to {MAX_WEIGHT:g}, or 0 to leave "
                    "a row out of the fit."
                )
        return weights

    def read_block(self, frame: pd.DataFrame) -> Block:
        """Return `frame` as a block in original units."""
        row_names = pd.Index(frame[self.row_labels[0]]) if self.row_labels else frame.index
        weights, labels = self.read_weights(frame, row_names), np.zeros(len(frame), np.int32)
        if self.labels:
            labels = np.maximum(self.labels.encode_levels(frame[self.labels.name]), -1)
            weights[labels < 0] = 0
        rows, extra = (
            read_rows(frame, features, weights) for features in (self.active, self.supplementary)
        )
        check_no_infinite_values(rows.values, self.active, row_names)
        check_no_infinite_values(extra.values, self.supplementary, row_names)
        return Block(frame.index, row_names, rows, extra, labels, np.empty(0, np.uint64))


def assign_roles(source: Source, options: TableOptions, labels: Any = None) -> Roles:
    """Assign a role to each column of `source`, from `options` and from the column's values.

    In `source.columns`, a multi-select column is replaced by the names of its features.
    """
    selected, supplementary, nominal = (
        resolve_column_names(options.get(option), source.columns)
        for option in ("features", "supplementary", "nominal")
    )
    overrides: dict[Hashable, KindOverride] = {
        **resolve_ordinal_levels(options.get("ordinal"), source.columns, nominal),
        **dict.fromkeys(nominal, "nominal"),
    }
    roles = _assign_weights_and_labels(source, options.get("weights"), labels)
    reserved_names = {feature.name for feature in (roles.weights, roles.labels) if feature}
    is_export = record_columns.is_platform_export(source.columns)
    features: list[Feature] = []
    to_infer: dict[Hashable, KindOverride] = {}
    names_by_role: dict[record_columns.RecordRole, list[Hashable]] = {}
    for name, dtype in zip(source.columns, source.frame.dtypes, strict=False):
        is_listed = name in selected or name in supplementary
        is_requested = is_listed or options.get("features") is None
        if name in reserved_names:
            continue
        if name in overrides:
            to_infer |= {name: overrides[name]} if is_requested else {}
            continue
        if record_columns.is_float_feature(name, dtype) and name not in source.value_labels:
            features += [Feature(name, "number")] if is_requested else []
            continue
        column = source.get_column_sample(name)
        role = None if is_listed else record_columns.find_record_role(column, is_export=is_export)
        if role and (is_requested or role.role == "row labels"):
            names_by_role.setdefault(role, []).append(name)
            if role.role == "supplementary":
                supplementary.add(name)
                to_infer[name] = None
        elif is_requested:
            to_infer[name] = "nominal" if record_columns.is_id_code_column(column) else None
            if to_infer[name]:
                roles.notes.append(f"Column {name!r} is named like an id, so it counts as nominal.")
            elif not is_listed and record_columns.is_possible_expansion_weight(
                column, source.columns
            ):
                roles.notes.append(
                    f"Column {name!r} is active. If it is a sampling weight, name it in weights=."
                )
    if not features and to_infer.keys() <= supplementary:
        # With no other feature, the timestamps are the data.
        supplementary -= set(names_by_role.pop(record_columns.TIMESTAMP, []))
    roles.row_labels = names_by_role.get(record_columns.ROW_LABELS, [])
    roles.notes += [
        role.note.format(format_column_list(names)) for role, names in names_by_role.items()
    ]
    features += roles.infer_features(source, to_infer)
    roles.notes += describe_long_format(source.head, features)
    features = assign_variable_labels(features, source, options.get("variable_labels"))
    column_indices = _expand_columns(source, features)
    for feature in sorted(features, key=lambda f: (f.kind == "nominal", column_indices[f.name])):
        (roles.supplementary if feature.column in supplementary else roles.active).append(feature)
    return roles


def _assign_weights_and_labels(source: Source, weights: Any, labels: Any) -> Roles:
    """Return the roles of `weights` and `labels`, each a column name, a vector or None."""
    roles = Roles()
    if weights is not None:
        name = source.resolve_column("weights", weights)
        roles.weights, *_ = roles.infer_features(source, {name: None})
        if roles.weights.kind != "number":
            raise DataError(f"The weights ({name!r}) must be numbers.")
    if labels is not None:
        name = source.resolve_column("labels", labels)
        (roles.labels,) = roles.infer_features(source, {name: "nominal"})
    return roles


def _expand_columns(source: Source, features: list[Feature]) -> dict[Hashable, int]:
    """Substitute multi-select features in `source.columns`, and return the index of each name."""
    choice_names: dict[Hashable, list[Hashable]] = {}
    for feature in features:
        if feature.choice:
            choice_names.setdefault(feature.column, []).append(feature.name)
    source.columns = [name for old in source.columns for name in choice_names.get(old, [old])]
    return {name: index for index, name in enumerate(source.columns)}


def format_column_list(names: Sequence[Hashable]) -> str:
    """Return the first `MAX_NOTE_COLUMNS` of `names`, quoted."""
    return join_truncated([repr(name) for name in names], MAX_NOTE_COLUMNS)
