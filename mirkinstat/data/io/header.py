"""Header detection: compare each leading row with the rows below it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mirkinstat.data.text.columns import MISSING_MARKERS
from mirkinstat.data.text.numbers import is_number, parse_numbers

Row = Sequence[str]

# The number of rows searched for titles and footnotes.
LAYOUT_SAMPLE_ROWS = 60
# Layout detection inspects only this many leading columns.
MAX_SAMPLE_COLUMNS = 40
COMMENT_PATTERN = re.compile(r"#|```|sep=")
# A monotonic sequence of this length is unlikely to be data.
MIN_MONOTONIC_LENGTH = 8


def count_nonblank(row: Row) -> int:
    return len(row) - row.count("")


def find_first_table_row(rows_by_index: dict[int, Row]) -> int:
    """Return the index of the first row that is about full width and has no header below it."""
    width = sorted(map(count_nonblank, rows_by_index.values()))[len(rows_by_index) * 3 // 4]

    def is_wide(row_index: int) -> bool:
        row, nonblank_count = rows_by_index[row_index], count_nonblank(rows_by_index[row_index])
        if nonblank_count < width and COMMENT_PATTERN.match(row[0]):
            return False
        # R writes a one-cell header for one column with row names.
        is_r_header = (
            nonblank_count == width - 1 and row[0].isidentifier() and row_index + 1 in rows_by_index
        )
        is_r_header = is_r_header and is_number(rows_by_index[row_index + 1][1])
        return (
            2 * nonblank_count > width
            or (nonblank_count == width - 1 and not row[0])
            or is_r_header
        )

    first, *candidates = filter(is_wide, rows_by_index)
    for offset, row_index in enumerate(candidates[:10], 1):
        row, body = (
            rows_by_index[row_index],
            [rows_by_index[body_index] for body_index in candidates[offset:]],
        )
        # Column names are distinct, whereas group headings and units repeat.
        has_more_names = len(set(row[1:]) - {""}) > len(set(rows_by_index[first][1:]) - {""})
        follows_metadata = (
            row_index - 1 not in rows_by_index and count_nonblank(rows_by_index[first]) <= 2
        )
        if (has_more_names and follows_metadata) or (
            (has_more_names or follows_metadata) and is_annotation_row(row, body)
        ):
            first = row_index
    return first


def is_annotation_row(row: Row, body: Sequence[Row], min_word_count: int = 2) -> bool:
    """Return whether `row` has only names or units in the columns where `body` is numeric."""
    numeric_indices = _find_numeric_columns(body)
    cells = [row[index] for index in numeric_indices]
    if any(re.match(r"[-+<>~$€£(]*\d|:", cell) for cell in cells) or _has_repeated_text(
        row, body, numeric_indices
    ):
        return False
    word_count = sum(cell.lower() not in MISSING_MARKERS for cell in cells)
    other_cells = {
        cell for index, cell in enumerate(row[:MAX_SAMPLE_COLUMNS]) if index not in numeric_indices
    }
    # A row with a label and one repeated word is a data row with invalid values.
    if other_cells and other_cells <= {"", "-"}:
        return word_count > 0 or set(cells) == {"-"}
    return word_count >= min_word_count and (not other_cells or len(set(cells)) >= min_word_count)


def is_header(row: Row, body: Sequence[Row]) -> bool:
    """Return False only if `row` is numeric in all numeric columns, and is not years or codes."""
    numeric_indices = [
        index for index in _find_numeric_columns(body) if row[index].lower() not in MISSING_MARKERS
    ]
    if (
        not numeric_indices
        or not all(is_number(row[index]) for index in numeric_indices)
        or (not row[0] and body[0][0])
    ):
        return True
    values, next_values = (
        parse_numbers(pd.Series([cells[index] for index in numeric_indices], dtype="str"))
        for cells in (row, body[0])
    )
    if np.isinf(values).any():
        return False
    steps = np.diff(values)
    if _has_repeated_text(row, body, numeric_indices) or not (
        (steps > 0).all() or (steps < 0).all()
    ):
        return False
    are_integers, has_name = (
        (values % 1 == 0).all(),
        count_nonblank(row[:MAX_SAMPLE_COLUMNS]) > len(numeric_indices),
    )
    are_years = are_integers and 1800 < values.min() <= values.max() < 2200
    is_enumeration = len(steps) > 0 and (steps == 1).all() and values[0] in (0, 1)
    if are_years or (is_enumeration and (has_name or (next_values % 1 != 0).any())):
        return True
    is_regular = len(steps) > 1 and (np.ptp(steps) < 1e-9 or (are_integers and has_name))
    # If the next row is monotonic in the same direction, both are data.
    return bool(
        (is_regular or len(values) >= MIN_MONOTONIC_LENGTH)
        and not (steps * np.diff(next_values) > 0).all()
    )


def _find_numeric_columns(body: Sequence[Row]) -> list[int]:
    """Return the indices of the columns in which most non-missing cells are numbers."""

    def is_numeric(cells: Row) -> bool:
        observed = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
        return 2 * sum(map(is_number, observed)) > len(observed)

    columns = zip(*(row[:MAX_SAMPLE_COLUMNS] for row in body), strict=True)
    return [index for index, cells in enumerate(columns) if is_numeric(cells)]


def _has_repeated_text(row: Row, body: Sequence[Row], numeric_indices: list[int]) -> bool:
    """Return whether a text cell of `row` occurs again in its column, as a category would."""
    text_indices = [
        index
        for index, cell in enumerate(row[:MAX_SAMPLE_COLUMNS])
        if cell and index not in numeric_indices
    ]
    return any(row[index] == body_row[index] for index in text_indices for body_row in body)
