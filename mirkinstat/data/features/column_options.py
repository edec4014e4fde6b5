"""The options that name columns, resolved against a table."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.inference import KindOverride
from mirkinstat.data.sources.source import Source
from mirkinstat.data.text.columns import format_cell_value
from mirkinstat.data.text.spellings import normalise_text
from mirkinstat.errors import DataError, make_unknown_name_error


def resolve_column_names(selection: Any, columns: list[Hashable]) -> set[Hashable]:
    """Return the set of column names in `selection`; raise `DataError` for an unknown name."""
    if selection is None:
        return set()
    available = set(columns)
    is_sequence = pd.api.types.is_list_like(selection) and not (
        isinstance(selection, tuple) and selection in available
    )
    names = list(selection) if is_sequence else [selection]
    for name in names:
        if not isinstance(name, Hashable) or name not in available:
            raise make_unknown_name_error("column", name, columns)
    return set(names)


def resolve_ordinal_levels(
    option: Any, columns: list[Hashable], nominal: Collection[Hashable]
) -> dict[Hashable, KindOverride]:
    """Return the levels of each column in `ordinal`, or "ordered" where they are not given."""
    overrides: dict[Hashable, KindOverride] = {}
    for name in resolve_column_names(option, columns):
        if name in nominal:
            raise DataError(f"Column {name!r} is in both ordinal and nominal. Remove it from one.")
        levels = option[name] if isinstance(option, Mapping) else None
        overrides[name] = "ordered" if levels is None else _validate_levels(name, levels)
    return overrides


def _validate_levels(name: Hashable, levels: Any) -> tuple[str, ...]:
    """Return the `levels` of column `name` as text; raise `DataError` unless they are distinct."""
    is_sequence = pd.api.types.is_list_like(levels, allow_sets=False)
    texts = [normalise_text(format_cell_value(level)) for level in levels] if is_sequence else []
    if len(texts) < 2 or len(set(texts) - {""}) < len(texts):
        raise DataError(
            f"ordinal must give column {name!r} a list of two or more distinct levels; "
            f"got {levels!r:.80}."
        )
    return tuple(texts)


def assign_variable_labels(
    features: Sequence[Feature], source: Source, option: Any
) -> list[Feature]:
    """Return `features` with the labels in `variable_labels`, or else those of `source`.

    A label that would not identify one feature is followed by the column name.
    """
    if option is not None and not isinstance(option, Mapping | pd.Series):
        raise DataError(
            "variable_labels must be a mapping from column names to text, such as "
            f"{{'q1': 'Trust in parliament'}}; got {option!r:.60}."
        )
    given = {} if option is None else dict(option.items())
    resolve_column_names(given, source.columns)
    if not (labels := {**source.variable_labels, **given}):
        return list(features)
    texts = [_format_label(feature, labels.get(feature.column)) for feature in features]
    counts = Counter(text or str(f.name) for f, text in zip(features, texts, strict=True))
    return [
        replace(feature, label=f"{text} ({feature.name})" if counts[text] > 1 else text)
        if text and text != feature.name
        else feature
        for feature, text in zip(features, texts, strict=True)
    ]


def _format_label(feature: Feature, column_label: Any) -> str:
    """Return the label of `feature` given that of its column, or "" if there is none."""
    text = "" if pd.isna(column_label) is True else normalise_text(str(column_label))
    return f"{text}: {feature.choice.option}" if text and feature.choice else text
