"""Codes with value labels, as stored by SPSS, Stata and R's haven."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from mirkinstat.data.text.columns import MAX_CODE_LEVELS, format_cell_value
from mirkinstat.data.text.ordinal import find_scale_levels, strip_label_number
from mirkinstat.data.text.response_scales import (
    MIDPOINT_NONRESPONSES,
    MIN_SCALE_POINTS,
    is_nonresponse,
    is_scale_point,
)
from mirkinstat.data.text.spellings import normalise_text
from mirkinstat.errors import join_truncated

ValueLabels = Mapping[Any, str]  # by code

MAX_ANCHORED_SCALE_POINTS = 11  # 0 to 10
MAX_ANCHORS = 3  # both ends and the midpoint
MAX_NOTE_ITEMS = 10


def apply_value_labels(
    column: pd.Series, labels: ValueLabels, *, ordered: bool = False
) -> pd.Series:
    """Return `column` as an ordered scale, as categories, or as numbers if few have `labels`.

    Nonresponse codes become missing, except among unordered categories. `ordered` declares that
    categories are a scale.
    """
    points = {code: label for code, label in labels.items() if not is_nonresponse(label)}
    is_scale = _are_scale_labels([points[code] for code in sorted(points)])
    points |= {
        code: label
        for code, label in labels.items()
        if is_scale
        and label.casefold() in MIDPOINT_NONRESPONSES
        and min(points) < code < max(points)
    }
    answers = column.mask(column.isin(labels.keys() - points.keys()))
    observed = answers.dropna().unique().tolist()
    is_numeric = pd.api.types.is_numeric_dtype(column)
    is_categorical = _are_categories(observed, points, is_numeric=is_numeric)
    if is_numeric and (scale := _find_anchored_scale(observed, points)):
        return _convert_codes(answers, scale, points, ordered=True)
    codes = sorted({*observed, *points})
    if is_categorical and (ordered or is_scale):
        return _convert_codes(answers, _trim_unused_codes(codes, observed), points, ordered=True)
    return convert_codes_to_labels(column, labels) if is_categorical else answers


def convert_codes_to_labels(column: pd.Series, labels: ValueLabels) -> pd.Series:
    """Return an unordered categorical of the `labels` of the observed codes, in code order."""
    return _convert_codes(column, sorted(column.dropna().unique().tolist()), labels, ordered=False)


def describe_value_labels(frame: pd.DataFrame, labels: Mapping[Hashable, ValueLabels]) -> list[str]:
    """Return notes on the columns of `frame` to which `apply_value_labels` was applied."""
    names_by_template: dict[str, list[str]] = {}
    omitted = set[str]()
    for name, column in frame.items():
        if name not in labels:
            continue
        if not isinstance(column.dtype, pd.CategoricalDtype):
            template = "Few values have labels in {}, so the codes stay numeric."
        elif column.dtype.ordered:
            template = "Value labels became the ordered levels of {}. nominal= removes the order."
        else:
            template = "Value labels became the categories of {}. ordinal= orders them by code."
        names_by_template.setdefault(template, []).append(repr(name))
        if getattr(column.dtype, "ordered", True) and column.hasnans:
            omitted |= {
                f"{format_cell_value(code)} = {label!r}"
                for code, label in labels[name].items()
                if is_nonresponse(label) and label not in getattr(column.dtype, "categories", ())
            }
    if omitted:
        names_by_template["On a scale or among numbers, these are missing: {}."] = sorted(omitted)
    return [
        template.format(join_truncated(items, MAX_NOTE_ITEMS))
        for template, items in names_by_template.items()
    ]


def are_labels_fitted(labels: ValueLabels, levels: Collection[str]) -> bool:
    """Return whether a feature with `levels` was fitted on `labels`, rather than on their codes."""
    return any(normalise_text(str(label)) in levels for label in labels.values())


def convert_labels_to_codes(column: pd.Series, labels: ValueLabels) -> pd.Series:
    """Return `column` with each of `labels` replaced by its code, as text."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    code_by_label = {label: format_cell_value(code) for code, label in labels.items()}
    return column.astype("str").replace(code_by_label)


def _are_categories(observed: list[Any], points: ValueLabels, *, is_numeric: bool) -> bool:
    """Return whether the `observed` codes are categories. Numbers are if most have labels."""
    labelled_count = sum(code in points for code in observed)
    unlabelled_count = len(observed) - labelled_count
    return labelled_count > 0 and (
        not is_numeric or unlabelled_count <= min(labelled_count, MAX_CODE_LEVELS)
    )


def _find_anchored_scale(observed: list[Any], points: ValueLabels) -> list[int]:
    """Return the codes of a scale that has labels only at its ends and midpoint, or else []."""
    if (
        not 2 <= len(points) <= MAX_ANCHORS
        or max(points) - min(points) >= MAX_ANCHORED_SCALE_POINTS
    ):
        return []
    codes = range(int(min(points)), int(max(points)) + 1)
    has_unlabelled_answer = bool(set(observed) - points.keys())
    is_anchored = has_unlabelled_answer and len(codes) >= 2 * len(points) - 1
    return list(codes) if is_anchored and {*observed, *points} <= set(codes) else []


def _are_scale_labels(labels: list[str]) -> bool:
    """Return whether `labels`, in code order, ascend or descend a scale."""
    if len(labels) < MIN_SCALE_POINTS:
        return False
    for texts in (labels, [strip_label_number(label) for label in labels]):
        if levels := find_scale_levels(texts, numbered=False):
            return [level for level in levels if level in texts] in (texts, texts[::-1])
    is_point = [is_scale_point(text) for text in texts]
    return (is_point[0] and is_point[-1]) or 2 * sum(is_point) > len(labels)


def _trim_unused_codes(codes: list[Any], observed: Collection[Any]) -> list[Any]:
    """Return `codes` without unused ends that are detached from the rest, as 9 is from 1 to 5."""
    if isinstance(codes[0], str):
        return codes
    for _ in range(2):
        codes = codes[::-1]
        while (
            len(codes) > MIN_SCALE_POINTS
            and codes[0] not in observed
            and abs(codes[0] - codes[1]) > abs(codes[-1] - codes[-2])
        ):
            codes = codes[1:]
    return codes


def _convert_codes(
    column: pd.Series, codes: list[Any], labels: ValueLabels, *, ordered: bool
) -> pd.Series:
    """Return a categorical with a level per code. An unlabelled code is its own level."""
    label_by_code = {code: labels.get(code) or format_cell_value(code) for code in codes}
    levels = list(dict.fromkeys(label_by_code.values()))
    return column.map(label_by_code).astype(pd.CategoricalDtype(levels, ordered))
