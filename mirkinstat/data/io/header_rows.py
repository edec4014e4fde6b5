"""Headers of several rows: group headings, Qualtrics exports and SurveyMonkey exports."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import pandas as pd

from mirkinstat.data.io.header import Row, count_nonblank, is_annotation_row
from mirkinstat.data.text.numbers import is_number
from mirkinstat.data.text.spellings import normalise_text

MAX_HEADER_ROWS = 4
QUALTRICS_IMPORT_PATTERN = re.compile(r"""\{\s*["']ImportId["']""")
# Pairs of a name in the first row and its label in the second.
QUALTRICS_FIELDS = {
    ("StartDate", "Start Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("V1", "ResponseID"),
}
SURVEYMONKEY_ID_PATTERN = re.compile(r"(?i)respondent[ _]?id")
SURVEYMONKEY_PLACEHOLDERS = {"Response", "Open-Ended Response"}
YEAR_PATTERN = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class HeaderRows:
    """The header in the rows with indices `first` to `last`, inclusive.

    Attributes
    ----------
    options_by_heading
        For each group heading, a map from its columns' names to their cells in row `last`.
    """

    first: int
    last: int
    names: list[str]
    note: str = ""
    variable_labels: dict[str, str] = field(default_factory=dict)
    options_by_heading: dict[str, dict[str, str]] = field(default_factory=dict)


def find_header_rows(rows_by_index: Mapping[int, Row], first_index: int) -> HeaderRows | None:
    """Return the header of several rows that includes or adjoins row `first_index`, if any."""
    for index in range(first_index - MAX_HEADER_ROWS, first_index + 1):
        if index in rows_by_index and index + 1 in rows_by_index:
            if header := _find_label_row(rows_by_index, index, index == first_index):
                return header
            if _is_surveymonkey_header(rows_by_index[index], rows_by_index[index + 1]):
                return _merge_rows(rows_by_index, index, index + 1)
    first = last = first_index
    while last - first + 1 < MAX_HEADER_ROWS:
        names = _merge_rows(rows_by_index, first, last).names
        if last + 1 in rows_by_index and _is_subheading_row(rows_by_index, last + 1, names):
            last += 1
        elif first - 1 in rows_by_index and _is_heading_row(rows_by_index[first - 1], names):
            first -= 1
        else:
            break
    return _merge_rows(rows_by_index, first, last) if last > first else None


def convert_option_columns(
    frame: pd.DataFrame, options_by_heading: Mapping[str, Mapping[str, str]]
) -> list[str]:
    """Convert columns that hold only their own option to booleans, in place, and return notes.

    A row with no selected option under a heading has not answered, and stays missing.
    """
    headings = []
    for heading, options in options_by_heading.items():
        names = [name for name in options if (frame[name].dropna() == options[name]).all()]
        if len(names) > 1 and (is_selected := frame[names].notna()).any(axis=None):
            has_answer = frame[list(options)].notna().any(axis=1)
            frame[names] = is_selected.astype("boolean").where(has_answer, axis=0)
            headings.append(repr(heading))
    return [f"Each option of {', '.join(headings)} is read as yes or no."] if headings else []


def _get_rows_below(rows_by_index: Mapping[int, Row], index: int) -> list[Row]:
    return [row for row_index, row in rows_by_index.items() if row_index > index]


def _find_label_row(
    rows_by_index: Mapping[int, Row], index: int, is_table_start: bool
) -> HeaderRows | None:
    """Return the header if row `index` has names and the next rows have their descriptions."""
    names, labels = rows_by_index[index], rows_by_index[index + 1]
    if not all(name for name, label in zip(names, labels, strict=True) if label):
        return None
    if any(map(QUALTRICS_IMPORT_PATTERN.match, labels)):
        return HeaderRows(
            index, index + 1, list(names), f"Row {index + 2} holds import ids, and is left out."
        )
    has_import_row = any(map(QUALTRICS_IMPORT_PATTERN.match, rows_by_index.get(index + 2, ())))
    is_qualtrics = has_import_row or not QUALTRICS_FIELDS.isdisjoint(
        zip(names, labels, strict=True)
    )
    if not is_qualtrics and not (
        is_table_start
        and 2 * len({label for label in labels if " " in label}) > count_nonblank(names)
        and len(set(names) - {""}) == count_nonblank(names)
        and is_annotation_row(labels, _get_rows_below(rows_by_index, index + 1))
    ):
        return None
    variable_labels = {
        normalise_text(name): normalise_text(label)
        for name, label in zip(names, labels, strict=True)
        if label
    }
    note = f"Row {index + 2} gives the variable labels."
    return HeaderRows(index, index + 1 + has_import_row, list(names), note, variable_labels)


def _is_surveymonkey_header(upper: Row, lower: Row) -> bool:
    """Return whether `upper` has SurveyMonkey's questions, and `lower` their sub-questions."""
    if lower[0] or not upper[0] or count_nonblank(upper) < 2:
        return False
    has_items = any(item and not name for name, item in zip(upper, lower, strict=True))
    return not SURVEYMONKEY_PLACEHOLDERS.isdisjoint(lower) or (
        has_items and bool(SURVEYMONKEY_ID_PATTERN.fullmatch(upper[0]))
    )


def _fill_headings(upper: Row, lower: Row) -> list[str]:
    """Return `upper` with each heading repeated over the further cells of `lower` that it spans."""
    headings = list(upper)
    for index in range(1, len(upper)):
        if not upper[index] and lower[index] and lower[index - 1] not in ("", upper[index - 1]):
            headings[index] = headings[index - 1]
    return headings


def _find_spanned_columns(headings: Row) -> list[int]:
    """Return the indices of the columns that share their heading with an adjacent column."""
    pairs = (
        (index, index + 1)
        for index, (left, right) in enumerate(pairwise(headings))
        if left and left == right
    )
    return sorted({index for pair in pairs for index in pair})


def _is_subheading_row(rows_by_index: Mapping[int, Row], index: int, names: Row) -> bool:
    """Return whether row `index` subdivides the headings `names`, or repeats them all."""
    row, body = rows_by_index[index], _get_rows_below(rows_by_index, index)
    if list(row) == list(names):
        return not any(map(is_number, names[:1])) and is_annotation_row(row, body)
    spanned = _find_spanned_columns(_fill_headings(names, row))
    if not spanned or not body or not all(row[column] for column in spanned):
        return False
    outside = [(names[column], row[column]) for column in set(range(len(row))) - set(spanned)]
    # A vertically merged cell repeats its name.
    if any(name and name == cell for name, cell in outside):
        return True
    if any(name and cell for name, cell in outside):
        return False
    if any(is_number(row[column]) for column in spanned):
        return all(
            YEAR_PATTERN.fullmatch(row[column]) and not YEAR_PATTERN.fullmatch(body[0][column])
            for column in spanned
            if is_number(row[column])
        )
    return bool(outside) and all(
        row[column] != body_row[column] for column in spanned for body_row in body
    )


def _is_heading_row(row: Row, names: Row) -> bool:
    """Return whether `row` has group headings without which `names` are incomplete."""
    if not any(row[1:]):  # a title
        return False
    headings = _fill_headings(row, names)
    if len(set(names) - {""}) < count_nonblank(names):
        return len(set(zip(headings, names, strict=True))) > len(set(names))
    spanned = _find_spanned_columns(headings)
    if not spanned or spanned[0] == 0:
        return False
    if row[0] and names[0] == row[0]:  # a vertically merged cell
        return True
    if all(YEAR_PATTERN.fullmatch(names[column]) for column in spanned):
        return not (row[0] and names[0])
    # One heading over all of the distinct names adds no information.
    return bool(row[0]) and not names[0] and len(set(headings[1:]) - {""}) > 1


def _merge_rows(rows_by_index: Mapping[int, Row], first: int, last: int) -> HeaderRows:
    """Return the header whose names join the cells of the rows `first` to `last`."""
    names = leaves = list(rows_by_index[last])
    headings: Sequence[str] = [""] * len(names)
    for index in reversed(range(first, last)):
        headings = _fill_headings(rows_by_index[index], names)
        names = list(map(_join_names, headings, names, strict=True))
    options_by_heading = defaultdict[str, dict[str, str]](dict)
    if len(set(names) - {""}) == count_nonblank(names):
        for index in _find_spanned_columns(headings):
            options = options_by_heading[headings[index]]
            options[normalise_text(names[index])] = normalise_text(leaves[index])
    note = f"Rows {first + 1} to {last + 1} together name the columns."
    return HeaderRows(first, last, names, note, options_by_heading=dict(options_by_heading))


def _join_names(heading: str, name: str) -> str:
    if not heading or not name or name == heading or name in SURVEYMONKEY_PLACEHOLDERS:
        return heading or name
    return f"{heading} {name}" if is_number(name) else f"{heading} - {name}"
