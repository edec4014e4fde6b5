"""Inference of a feature's kind and levels from a column."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.data.features.feature import (
    CHOICE_LEVELS,
    UNSEEN,
    Choice,
    Feature,
    Kind,
    describe_invalid_cell,
    factorize_column,
    get_dtype_kind,
    normalise_dtype,
    parse_distinct_texts,
)
from mirkinstat.data.text.columns import are_codes, format_cell_value
from mirkinstat.data.text.multiselect import find_choice_separator, split_choices
from mirkinstat.data.text.numbers import is_number, parse_numbers
from mirkinstat.data.text.ordinal import find_scale_levels
from mirkinstat.data.text.response_scales import MIDPOINT_NONRESPONSES, is_nonresponse
from mirkinstat.data.text.spellings import merge_spellings, normalise_text
from mirkinstat.errors import DataError, join_truncated

# None infers the kind. A tuple is the levels of an ordered feature, in ascending order.
KindOverride = Literal["nominal", "ordered"] | tuple[str, ...] | None

MAX_NOTE_LEVELS = 11


class InferredFeature(NamedTuple):
    """A feature, with notes on the conversions and assumptions made.

    If it has levels, `cells` is the column encoded with them, so the text is parsed only once.
    `shared_notes` are clauses that do not name the column, so that equal ones can be merged.
    """

    feature: Feature
    notes: list[str]
    cells: pd.Categorical | None = None
    shared_notes: Sequence[str] = ()


def infer_feature(
    column: pd.Series, override: KindOverride = None, value_labels: Mapping[Any, str] | None = None
) -> InferredFeature:
    """Infer the feature's kind and levels from `column`. `value_labels` maps codes to labels."""
    name, kind = column.name, get_dtype_kind(normalise_dtype(column))
    labels = {format_cell_value(code): str(label) for code, label in (value_labels or {}).items()}
    if kind and kind != "ordered" and not override:
        return _create_quantitative_feature(column, kind, labels)
    codes, texts = factorize_column(column)
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    notes = []
    if not override and not is_categorical:
        if parsed := parse_distinct_texts(texts, name):
            if not parsed.invalid_mask.any():
                kind = get_dtype_kind(parsed.values) or "number"
                conversion_notes = [f"Column {name!r} holds numbers as text."] * (kind == "number")
                return InferredFeature(Feature(name, kind), conversion_notes + parsed.notes)
            cell = describe_invalid_cell(column, codes, parsed.invalid_mask)
            if not parsed.could_be_codes or 2 * len(texts) > sum(counts):
                raise DataError(
                    f"Column {name!r} holds {parsed.type_name}, but has {cell}. Correct that cell "
                    "or make it missing; if the column holds categories, name it in nominal."
                )
            notes.append(f"Column {name!r} counts as nominal, since among numbers it has {cell}.")
        elif any(map(is_number, texts)) and are_codes(texts, name):
            notes.append(f"Column {name!r} counts as nominal, since it holds codes.")
    spelling_counts: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        spelling_counts[text] += count
    categories, merge_notes = merge_spellings(spelling_counts, name)
    distinct = list(dict.fromkeys(categories[text] for text in texts if categories[text]))
    scale = _find_ordered_levels(column, distinct, override, labels)
    levels = scale or (distinct if is_categorical else _sort_levels(distinct))
    aliases = _build_aliases(labels, levels, categories)
    feature = Feature(name, "ordered" if scale else "nominal", tuple(levels), aliases=aliases)
    indices = np.append(feature.encode_levels(pd.Series(texts, dtype=object)), -1)
    if (is_unlisted := (indices[:-1] == UNSEEN) & (np.array(counts) > 0)).any():
        raise DataError(
            f"Column {name!r} has {describe_invalid_cell(column, codes, is_unlisted)}, which is "
            "not among its levels in ordinal. Add the level, or make the value missing."
        )
    cells = pd.Categorical.from_codes(
        np.maximum(indices, -1)[codes], pd.Index(levels, dtype=object)
    )
    shared_notes = []
    if scale and kind != "ordered" and not isinstance(override, tuple):
        shared_notes.append(
            f"the levels are ordered: {' < '.join(map(repr, _abbreviate_levels(scale)))}. "
            "ordinal= sets another order, and nominal= none."
        )
    if omitted := sorted({categories[text] for text in texts if is_nonresponse(text)} - {*levels}):
        shared_notes.append(
            f"these count as missing, unless ordinal= lists them: {', '.join(map(repr, omitted))}."
        )
    return InferredFeature(feature, notes + merge_notes, cells, shared_notes)


def expand_choices(
    feature: Feature, override: KindOverride, columns: Collection[Hashable]
) -> list[Feature]:
    """Return a yes/no feature per option if `feature` holds multi-select answers, or else []."""
    answers = [level for level in feature.levels if not is_nonresponse(level)]
    if override or feature.kind != "nominal" or not (separator := find_choice_separator(answers)):
        return []
    counts = Counter(option for answer in answers for option in split_choices(answer, separator))
    options = sorted(
        set(merge_spellings(counts, feature.name)[0].values()), key=_get_natural_sort_key
    )
    features = [
        Feature(
            f"{feature.name}: {option}",
            "nominal",
            CHOICE_LEVELS,
            choice=Choice(feature.name, separator, option),
        )
        for option in options
    ]
    return [] if any(choice.name in columns for choice in features) else features


def _create_quantitative_feature(
    column: pd.Series, kind: Kind, labels: Mapping[str, str]
) -> InferredFeature:
    """Return the feature of a numeric or temporal `column`. Nonresponse codes are missing."""
    time_zone = getattr(column.dtype, "tz", None)
    note = f"Column {column.name!r} has times in the zone {time_zone}. They are shown in UTC."
    aliases = tuple(
        (code, "") for code, label in labels.items() if is_number(code) and is_nonresponse(label)
    )
    return InferredFeature(
        Feature(column.name, kind, aliases=aliases),
        [note] if time_zone and str(time_zone) != "UTC" else [],
    )


def _find_ordered_levels(
    column: pd.Series, distinct: list[str], override: KindOverride, labels: Mapping[str, str]
) -> list[str] | None:
    """Return the ascending levels of `column`, given its `distinct` texts, or None if nominal."""
    if override == "nominal":
        return None
    if isinstance(override, tuple):  # a level may be given by its code
        return [
            level if level in distinct else normalise_text(labels.get(level, level))
            for level in override
        ]
    points = [text for text in distinct if not is_nonresponse(text)]
    if get_dtype_kind(column) == "ordered":
        first, last = (distinct.index(points[end]) for end in (0, -1)) if points else (0, -1)
        return [
            text
            for text in distinct[first : last + 1]
            if text in points or text.casefold() in MIDPOINT_NONRESPONSES
        ]
    scale = find_scale_levels(distinct, column.name, numbered=not labels)
    if scale or not override:
        return scale
    if isinstance(column.dtype, pd.CategoricalDtype):
        return points
    numbers = parse_numbers(pd.Series(points, dtype="str"))
    if np.isnan(numbers).any():
        example = join_truncated([repr(text) for text in sorted(points)], MAX_NOTE_LEVELS)
        raise DataError(
            f"Cannot infer the order of column {column.name!r}. Give its levels in ascending "
            f"order, as in ordinal={{{column.name!r}: [{example}]}}."
        )
    return [points[index] for index in np.argsort(numbers)]


def _build_aliases(
    labels: Mapping[str, str], levels: Sequence[str], categories: Mapping[str, str]
) -> tuple[tuple[str, str], ...]:
    """Return `(code, level)` for each of the value `labels` that is a level or a nonresponse."""
    level_set = set(levels) if labels else set()
    pairs = ((code, categories.get(text) or normalise_text(text)) for code, text in labels.items())
    return tuple(
        (code, level if level in level_set else "")
        for code, level in pairs
        if level in level_set or is_nonresponse(level)
    )


def _abbreviate_levels(levels: list[str]) -> list[str]:
    """Return `levels`, with "…" for the interior of a list longer than `MAX_NOTE_LEVELS`."""
    return levels if len(levels) <= MAX_NOTE_LEVELS else [*levels[:2], "…", levels[-1]]


def _sort_levels(texts: list[str]) -> list[str]:
    """Return nominal levels in display order: the points of a scale, then in natural order."""
    points = [level for level in find_scale_levels(texts) or () if level in texts]
    return points + sorted(set(texts).difference(points), key=_get_natural_sort_key)


def _get_natural_sort_key(level: str) -> tuple[int, str]:
    """Return a key that sorts digit strings numerically, and before all other strings."""
    return (len(level) if level.isdecimal() else 1 << 30), level
