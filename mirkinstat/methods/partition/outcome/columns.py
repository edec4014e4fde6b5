"""Reading and validation of the outcome, event and weight columns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.column_statistics import EXTREME_VALUE_COUNT
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.missing_codes import classify_codes
from mirkinstat.data.features.options import TableLike
from mirkinstat.data.features.roles import Roles
from mirkinstat.data.sources.factory import open_source
from mirkinstat.data.sources.source import Source
from mirkinstat.errors import DataError, join_truncated

OutcomeKind = Literal["numeric", "categorical", "censored"]

MAX_OUTCOME_LEVELS = 30
EVENT_INDICATORS = {
    **dict.fromkeys(["1", "true", "yes", "y", "event", "dead", "died", "death", "deceased"], 1.0),
    **dict.fromkeys(["0", "false", "no", "n", "censored", "alive"], 0.0),
}


@dataclass(frozen=True)
class Outcome:
    """The columns of a comparison, each of shape (rows,) and NaN where missing.

    Attributes
    ----------
    features
        The outcome's feature, then the event's if there is one.
    values
        Numbers, times, or indices into `levels`.
    events
        1 for an observed event and 0 for a censored time.
    """

    features: tuple[Feature, ...]
    kind: OutcomeKind
    levels: tuple[str, ...]
    values: Floats
    events: Floats
    weights: Floats
    notes: tuple[str, ...]


def read_outcome(data: TableLike, outcome: Any, event: Any, weights: Any) -> Outcome:
    """Return the columns of `data` that the arguments name. Each may also be a vector."""
    source, roles = open_source(data), Roles()
    feature = _infer_feature(source, roles, "outcome", outcome)
    event_feature = None if event is None else _infer_feature(source, roles, "event", event)
    if feature.kind == "date" or (event_feature and feature.levels):
        raise DataError(
            f"The outcome {feature.name!r} holds {'categories' if feature.levels else 'dates'}. "
            "Give a number or a duration, such as the days from entry to the end of follow-up."
        )
    if weights is not None:
        roles.weights = Feature(source.resolve_column("weights", weights), "number")
    features = (feature, event_feature) if event_feature else (feature,)
    columns = np.hstack(source.split_into_blocks().map(_read_block, roles, features))
    values, events, levels = columns[1], np.ones_like(columns[1]), feature.levels
    if feature.kind == "number":
        roles.notes += _mask_missing_codes(feature, values)
    distinct = np.unique(values[~np.isnan(values)])
    if np.isinf(distinct).any():
        raise DataError(f"The outcome {feature.name!r} has an infinite value. Make it missing.")
    if feature.kind == "duration":
        roles.notes.append(f"Column {feature.name!r} is measured in days.")
    kind: OutcomeKind = "censored" if event_feature else "categorical" if levels else "numeric"
    if event_feature:
        events = _convert_events(event_feature, columns[2])
        if (distinct < 0).any():
            raise DataError(f"The times in {feature.name!r} must be ≥ 0; got {distinct[0]:g}.")
    elif kind == "numeric" and set(distinct) == {0, 1}:
        kind, levels = "categorical", ("0", "1")
    if len(levels) > MAX_OUTCOME_LEVELS:
        raise DataError(
            f"The outcome {feature.name!r} has {len(levels):,} categories, and the limit is "
            f"{MAX_OUTCOME_LEVELS}. Merge the rare ones."
        )
    return Outcome(features, kind, levels, values, events, columns[0], tuple(roles.notes))


def _infer_feature(source: Source, roles: Roles, option: str, column: Any) -> Feature:
    """Return the feature of `column`, the value of `option`. Notes are added to `roles`."""
    name = source.resolve_column(option, column)
    features = roles.infer_features(source, {name: None})
    if len(features) != 1:
        raise DataError(f"{option} must have one value per row, but {name!r} lists several.")
    return features[0]


def _read_block(frame: pd.DataFrame, roles: Roles, features: tuple[Feature, ...]) -> Floats:
    """Return the weights and each feature's numbers or level indices, shape (columns, rows)."""
    columns = [roles.read_block(frame).rows.weights]
    for feature in features:
        if feature.levels:
            codes = feature.encode_levels(frame[feature.name])
            columns.append(np.where(codes < 0, np.nan, codes))
        else:
            columns.append(feature.encode_numbers(frame[feature.name]))
    return np.array(columns)


def _mask_missing_codes(feature: Feature, values: Floats) -> list[str]:
    """Replace the certain missing-value codes in `values` by NaN; return a note on each code."""
    distinct, notes = np.unique(values[np.isfinite(values)]), []
    extremes = np.append(distinct[:EXTREME_VALUE_COUNT], distinct[-EXTREME_VALUE_COUNT:])
    for code, is_certain in classify_codes(extremes) if len(extremes) else ():
        if is_certain:
            values[values == code] = np.nan
        treatment = (
            "counts as missing" if is_certain else "may be a missing-value code, and is kept"
        )
        notes.append(f"In column {feature.name!r}, {code:.10g} {treatment}.")
    return notes


def _convert_events(feature: Feature, values: Floats) -> Floats:
    """Return 1, 0 or NaN for each of the event column's numbers or level indices."""
    is_observed = ~np.isnan(values)
    distinct, indices = np.unique(values[is_observed], return_inverse=True)
    texts = [feature.levels[int(x)] if feature.levels else f"{x:g}" for x in distinct]
    if not {text.lower() for text in texts} <= EVENT_INDICATORS.keys():
        raise DataError(
            "event must be 1, True or 'yes' for an event, and 0, False or 'no' for a censored "
            f"time; {feature.name!r} has {join_truncated(texts, 5)}. Recode it."
        )
    events = np.full(len(values), np.nan)
    events[is_observed] = np.array([EVENT_INDICATORS[text.lower()] for text in texts])[indices]
    return events
