"""Detection of a table in long format, with a row per entity and variable."""

import re
from collections.abc import Sequence

import pandas as pd

from mirkinstat.data.features.feature import Feature
from mirkinstat.data.text.column_names import normalise_name

VALUE_NAME_PATTERN = re.compile(r"(?:.* )?(?:value|val|valeur|wert|estimate|result)(?: ?num)?")
VARIABLE_NAME_PATTERN = re.compile(
    r"(?:indic\w*|variable|var|measure|metric|series|param(?:eter|cd)?|analyte|attribute|question"
    r"|test|element|name|key)(?: (?:name|code|label))?"
)
PERIOD_NAME_PATTERN = re.compile(r"year|month|quarter|time(?: period)?|period|wave|visit|week|day")
MAX_COLUMNS = 40


def describe_long_format(frame: pd.DataFrame, features: Sequence[Feature]) -> list[str]:
    """Return a note with the pivot to make if `frame` is in long format, or else []."""
    if frame.shape[1] > MAX_COLUMNS:
        return []
    measures = [
        feature.name
        for feature in features
        if feature.kind == "number" and not _has_name(feature.name, PERIOD_NAME_PATTERN)
    ]
    nominal = [f.name for f in features if f.kind == "nominal" and not f.choice]
    variables = [name for name in nominal if _has_name(name, VARIABLE_NAME_PATTERN)]
    values = [name for name in measures if _has_name(name, VALUE_NAME_PATTERN)]
    if len(measures) == 1 and (variables or values):
        values, variables = measures, variables or nominal
    if len(values) != 1 or not variables:
        return []
    keys = frame.drop(columns=values).astype(str).fillna("")
    for variable in sorted(variables, key=lambda name: keys[name].nunique()):
        # A column that the variable determines, such as its unit, does not identify the entity.
        distinct_counts = keys.groupby(keys[variable].to_numpy()).nunique().max()
        index = [name for name, count in distinct_counts.items() if count > 1]
        if index and not keys.duplicated([*index, variable]).any():
            entity_count = len(keys.drop_duplicates(index))
            if 2 * entity_count <= len(keys):
                return [
                    f"The table looks long-format, with a row per {variable!r} of each entity. "
                    "To analyse the entities, pivot it first: "
                    f"data.pivot(index={index!r}, columns={variable!r}, values={values[0]!r})."
                ]
    return []


def _has_name(name: object, pattern: re.Pattern[str]) -> bool:
    """Return whether the words of the column `name` match `pattern`."""
    return bool(pattern.fullmatch(normalise_name(name)))
