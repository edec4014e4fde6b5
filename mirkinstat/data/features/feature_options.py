"""The per-column options `transform` and `feature_weights`, resolved against a table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.column_kernels import hash_rows
from mirkinstat.data.features.column_statistics import ColumnStatistics, generate_salts
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.options import TransformMode, TransformName
from mirkinstat.data.features.roles import Roles
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import draw_sample
from mirkinstat.data.features.transforms import (
    Distribution,
    Transform,
    Transforms,
    fit_auto_transform,
    fit_log_transform,
    fit_rank_transform,
)
from mirkinstat.errors import DataError, join_truncated, make_unknown_name_error

TRANSFORM_SAMPLE_SIZE = 5_000
MAX_FEATURE_WEIGHT = 1e12
MAX_NOTE_COLUMNS = 10


def resolve_feature_weights(
    option: Any, roles: Roles, columns: list[Hashable]
) -> dict[Hashable, float]:
    """Return the validated `feature_weights`; a weight of 0 changes the role in `roles`."""
    weights = _convert_to_mapping("feature_weights", option, columns, "{'age': 0.5}")
    active_names = {feature.name for feature in roles.active}
    for name, weight in weights.items():
        if not isinstance(weight, Real) or not (
            weight == 0 or 1 / MAX_FEATURE_WEIGHT <= float(weight) <= MAX_FEATURE_WEIGHT
        ):
            raise DataError(
                f"feature_weights of column {name!r} must be 0 or a number from "
                f"{1 / MAX_FEATURE_WEIGHT:g} to {MAX_FEATURE_WEIGHT:g}; got {weight!r}."
            )
        if weight and name not in active_names:
            raise _make_inactive_error("feature_weights", name)
    if excluded := [feature for feature in roles.active if weights.get(feature.name) == 0]:
        roles.active = [feature for feature in roles.active if weights.get(feature.name) != 0]
        roles.supplementary = sorted(
            roles.supplementary + excluded,
            key=lambda feature: (feature.kind == "nominal", columns.index(feature.name)),
        )
    return {name: float(weight) for name, weight in weights.items() if weight not in (0, 1)}


def resolve_transform_names(
    option: Any, default: TransformMode, features: Sequence[Feature], columns: list[Hashable]
) -> dict[int, str]:
    """Return "auto", "log" or "rank" by index in the active `features`, omitting "none".

    Columns that a mapping `option` does not name get `default`.
    """
    if isinstance(option, str) and option in get_args(TransformMode):
        return _list_transform_names({}, option, features)
    names = _convert_to_mapping("transform", option, columns, "{'spend': 'log'}")
    kinds = {feature.name: feature.kind for feature in features}
    for column, name in names.items():
        if not isinstance(name, str) or name not in get_args(TransformName):
            raise make_unknown_name_error("transform", name, get_args(TransformName))
        if name != "none" and column not in kinds:
            raise _make_inactive_error("transform", column)
        if name != "none" and kinds[column] not in ("number", "duration"):
            raise DataError(
                f"transform={name!r} needs numbers or durations, but column {column!r} is of "
                f"kind {kinds[column]!r}."
            )
    return _list_transform_names(names, default, features)


def _list_transform_names(
    names: Mapping[Hashable, str], default: str, features: Sequence[Feature]
) -> dict[int, str]:
    """Return each feature's entry in `names`, or `default` for a number, unless it is "none"."""
    requested = (names.get(f.name, default if f.kind == "number" else "none") for f in features)
    return {v: name for v, name in enumerate(requested) if name != "none"}


def _convert_to_mapping(
    parameter: str, option: Any, columns: list[Hashable], example: str
) -> dict[Hashable, Any]:
    """Return `option` as a dict; raise `DataError` unless its keys are among `columns`."""
    if option is None:
        return {}
    if not isinstance(option, Mapping | pd.Series):
        raise DataError(
            f"{parameter} must be a mapping from column names, such as {example}; "
            f"got {option!r:.60}."
        )
    available, mapping = set(columns), dict(option.items())
    for name in mapping:
        if name not in available:
            raise make_unknown_name_error("column", name, columns)
    return mapping


def _make_inactive_error(parameter: str, name: Hashable) -> DataError:
    """Return the error for a column of `parameter` that takes no part in the fit."""
    return DataError(
        f"{parameter} names column {name!r}, which is not an active feature. "
        f"Remove it from {parameter}, or make it active."
    )


def fit_transforms(
    raw_blocks: Blocks[Block],
    features: Sequence[Feature],
    statistics: ColumnStatistics,
    names: Mapping[int, str],
) -> Transforms:
    """Return the transforms that `names` requests, fitted on a sample chosen by row content."""
    names = {v: name for v, name in names.items() if statistics.value_range[v] > 0}
    if not names:
        return {}
    salts = generate_salts(features, statistics, {feature.name for feature in features})
    hashed = raw_blocks.transform(_hash_block, statistics.extremes, salts)
    values, _, weights = draw_sample(hashed, TRANSFORM_SAMPLE_SIZE).rows
    fitted = {
        v: _fit_transform(
            name, values[:, v], weights, float(statistics.minimum[v]), float(statistics.maximum[v])
        )
        for v, name in names.items()
    }
    return {v: transform for v, transform in fitted.items() if transform}


def _hash_block(block: Block, extremes: Floats, salts: Any) -> Block:
    """Return the raw `block` with row hashes, and label 0 in every row."""
    hashes = hash_rows(block.rows.values, block.rows.codes, extremes[0], extremes[1], salts)
    return replace(block, hashes=hashes, labels=np.zeros_like(block.labels))


def _fit_transform(
    name: str, column: Floats, weights: Floats, minimum: float, maximum: float
) -> Transform | None:
    """Return the transform `name` of a sampled `column`, whose full range is given."""
    if name == "auto":
        return fit_auto_transform(Distribution.from_column(column, weights), minimum, maximum)
    # With both ends of the range, the sample has at least two distinct values.
    ends = np.setdiff1d([minimum, maximum], column)
    sample = Distribution.from_column(
        np.append(column, ends), np.append(weights, np.full(len(ends), weights.min()))
    )
    return fit_log_transform(sample, minimum) if name == "log" else fit_rank_transform(sample)


def describe_feature_options(
    treatment: pd.DataFrame,
    transform_names: Mapping[Hashable, str],
    feature_weights: Mapping[Hashable, float],
) -> tuple[pd.DataFrame, list[str]]:
    """Return `treatment` with a column for each option in use, and a note for each."""
    notes = []
    if transform_names:
        cells = [transform_names.get(name, "") for name in treatment.index]
        treatment = treatment.assign(transform=cells)
        items = [f"{column!r} as {name}" for column, name in transform_names.items()]
        notes.append(
            f"Transformed for the fit: {join_truncated(items, MAX_NOTE_COLUMNS)}. Contributions "
            "and η² refer to the transformed values; means, rules and tests, to the original ones."
        )
    if feature_weights:
        multipliers = pd.Series([feature_weights.get(name, 1.0) for name in treatment.index])
        is_active = (treatment["role"] == "active").to_numpy()
        treatment = treatment.assign(feature_weight=np.where(is_active, multipliers, np.nan))
        items = [f"{column!r} by {weight:g}" for column, weight in feature_weights.items()]
        listed = join_truncated(items, MAX_NOTE_COLUMNS)
        notes.append(f"Feature weights multiply squared distances: {listed}.")
    return treatment, notes
