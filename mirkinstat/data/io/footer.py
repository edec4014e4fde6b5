"""Rows that are not observations: footnotes, totals and summary statistics."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.data.io.cell_grid import TEXT, ArrowColumn, CellGrid, find_nonblank_cells
from mirkinstat.data.io.header import LAYOUT_SAMPLE_ROWS, MAX_SAMPLE_COLUMNS
from mirkinstat.data.matrices.margins import TOTAL_LABEL_PATTERN
from mirkinstat.data.text.numbers import is_number, parse_numbers
from mirkinstat.errors import join_truncated

type Statistic = Callable[[Floats], Any]

FOOTNOTE_PATTERN = re.compile(
    r"(?i)(sources?|notes?)\b|[#*©†](?!\d)|```|\(\d+ rows|[(\[]?\w[)\]] |[¹²³⁴]"
)
# The statistics that a row with a matching label may hold.
SUMMARY_STATISTICS: dict[str, list[Statistic]] = {
    r"(grand )?(totals?|all|overall)|mean|average|avg\.?|mittelwert|moyenne": [np.sum, np.mean],
    r"median": [np.median],
    r"s\.?d\.?|st(d|andard)?[. ]*(dev(iation)?\.?)?": [np.std, partial(np.std, ddof=1)],
    r"min(imum|\.)?": [np.min],
    r"max(imum|\.)?": [np.max],
    r"count": [len],
}
SUMMARY_TOLERANCE = 0.01  # relative
# A sum of fewer nonzero values could match a row without a label by chance.
MIN_UNLABELLED_ADDENDS = 3
# A single cell below this many empty rows is not part of the table.
MIN_STRAY_DISTANCE = 5
# Subtotals are searched for in the first LABEL_COLUMN_COUNT columns of a table of limited length.
SUBTOTAL_PATTERN, LABEL_COLUMN_COUNT, MAX_SUBTOTAL_ROWS = r"(?i)\b(sub-?)?total\b", 2, 2_000
MAX_SUBTOTALS = 100


def drop_footnotes(grid: CellGrid, row_mask: Bools, names: Sequence[str]) -> list[str]:
    """Clear the footnote rows in `row_mask` (rows,), in place, and return notes."""
    rows = np.flatnonzero(row_mask)
    start, footnote = None, ""
    for row_index in rows[1:][-LAYOUT_SAMPLE_ROWS:][::-1].tolist():
        (column_index, text), *other_cells = _get_leading_cells(grid, row_index)
        is_single_cell = not other_cells and grid.columns.num_columns > 1
        is_single_text = is_single_cell and not is_number(text)
        is_ragged = grid.row_lengths[row_index] != grid.row_lengths[rows[0]]
        is_outside_table = 0 < column_index < len(names) and not names[column_index]
        is_remote = not row_mask[max(row_index - MIN_STRAY_DISTANCE, 0) : row_index].any()
        is_detached = not row_mask[row_index - 1] and (
            (is_single_text and " " in text) or (is_single_cell and (is_outside_table or is_remote))
        )
        if (
            is_detached
            or (FOOTNOTE_PATTERN.match(text) and (is_single_text or is_ragged))
            or (is_single_text and _is_summary_row(grid, rows[rows < row_index]))
        ):
            start, footnote = row_index, text
        elif not is_single_text:
            break
    if start is None:
        return []
    row_mask[start:] = False
    return [f"The notes below the table are left out: {footnote!r:.60}."]


def drop_summary_rows(grid: CellGrid, row_mask: Bools) -> list[str]:
    """Clear the summary rows and subtotals in `row_mask` (rows,), in place, and return notes."""
    subtotal_rows = _find_subtotals(grid, np.flatnonzero(row_mask))
    row_mask[subtotal_rows] = False
    rows = np.flatnonzero(row_mask)
    start = len(rows)
    while start > max(2, len(rows) - 2 * len(SUMMARY_STATISTICS)) and _get_statistics(
        _get_row_label(grid, rows[start - 1])
    ):
        start -= 1
    while start < len(rows) and not _is_summary_row(grid, rows[: start + 1]):
        start += 1
    summary_rows = [
        row
        for row in rows[start:]
        if _get_row_label(grid, row) or _is_summary_row(grid, np.append(rows[:start], row))
    ]
    if TOTAL_LABEL_PATTERN.search(_get_row_label(grid, rows[0])) and _is_summary_row(
        grid, np.roll(rows[:start], -1), [np.sum]
    ):
        summary_rows.insert(0, rows[0])
    row_mask[summary_rows] = False
    labels = [_get_row_label(grid, row) for row in sorted([*subtotal_rows, *summary_rows])]
    label_list = join_truncated([repr(label) if label else "no label" for label in labels], 5)
    return [f"A row that sums up the others is left out: {label_list}."] if labels else []


def _find_subtotals(grid: CellGrid, rows: Ints) -> list[int]:
    """Return the members of `rows` that are labelled as totals and sum the block above them."""
    if len(rows) > MAX_SUBTOTAL_ROWS:
        return []
    is_candidate = np.zeros(len(rows), bool)
    for column in islice(grid.columns.itercolumns(), LABEL_COLUMN_COUNT):
        if column.type == TEXT:
            matches = pc.match_substring_regex(column, SUBTOTAL_PATTERN).fill_null(False)
            is_candidate |= matches.to_numpy()[rows]
    if len(ends := np.flatnonzero(is_candidate).tolist()) > MAX_SUBTOTALS:
        return []  # Total is a category of the data
    return [
        rows[end]
        for start, end in pairwise([-1, *ends])
        if _is_summary_row(grid, rows[start + 1 : end + 1], [np.sum])
    ]


def _get_leading_cells(grid: CellGrid, row: int) -> list[tuple[int, str]]:
    """Return the column index and text of the first two non-blank cells of `row`."""
    return list(islice(((i, text) for i, text in enumerate(grid.iter_row(row)) if text), 2))


def _get_row_label(grid: CellGrid, row: int) -> str:
    """Return the first non-blank cell of `row`, or "" if that is a number after blank cells."""
    column_index, text = _get_leading_cells(grid, row)[0]
    return "" if column_index and is_number(text) else text


def _get_statistics(label: str) -> list[Statistic]:
    """Return the statistics that a row with `label` may hold."""
    for pattern, statistics in SUMMARY_STATISTICS.items():
        if re.fullmatch(f"({pattern}):?", label, re.IGNORECASE):
            return statistics
    return [np.sum] if not label or TOTAL_LABEL_PATTERN.search(label) else []


def _is_summary_row(grid: CellGrid, rows: Ints, statistics: Sequence[Statistic] = ()) -> bool:
    """Return whether at least half the numbers in the last of `rows` summarise the others.

    By default, the row's label determines the `statistics`.
    """
    label = _get_row_label(grid, rows[-1])
    if len(rows) < 3 or not (statistics := statistics or _get_statistics(label)):
        return False
    if not label:
        first_nonblank = _get_leading_cells(grid, rows[-1])[0][0]
        label_columns = (grid.columns[index] for index in range(first_nonblank))
        if not any(find_nonblank_cells(column)[rows[:-1]].all() for column in label_columns):
            return False
    cells = enumerate(grid.iter_row(rows[-1]))
    matches = [
        _ends_with_statistic(grid.columns[index].take(rows), statistics, has_label=bool(label))
        for index in islice((i for i, cell in cells if is_number(cell)), MAX_SAMPLE_COLUMNS)
    ]
    return 2 * sum(matches) >= len(matches) > 0


def _ends_with_statistic(
    column: ArrowColumn, statistics: Sequence[Statistic], *, has_label: bool
) -> bool:
    """Return whether the last number is a statistic of the others, by either decimal mark."""
    candidates = (
        (parse_numbers(column.to_pandas(), mark) for mark in (".", ","))
        if column.type == TEXT
        else [column.to_numpy()]
    )
    for values in candidates:
        others = values[:-1][np.isfinite(values[:-1])]
        # Signed values, such as z-scores, can have a sum of the size of one value.
        is_distinctive = has_label or (
            np.count_nonzero(others) >= MIN_UNLABELLED_ADDENDS and values[-1] > others.max()
        )
        if len(others) > 1 and is_distinctive:
            expected = [statistic(others) for statistic in statistics]
            if np.isclose(values[-1], expected, SUMMARY_TOLERANCE).any():
                return True
    return False
