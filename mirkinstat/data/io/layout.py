"""Layout detection: locate the table in a grid, excluding titles, totals and footnotes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Bools, Ints
from mirkinstat.data.io.cell_grid import ArrowTable, CellGrid, find_nonblank_cells
from mirkinstat.data.io.footer import drop_footnotes, drop_summary_rows
from mirkinstat.data.io.header import (
    LAYOUT_SAMPLE_ROWS,
    Row,
    find_first_table_row,
    is_annotation_row,
    is_header,
)
from mirkinstat.data.io.header_rows import HeaderRows, find_header_rows
from mirkinstat.data.text.numbers import is_number
from mirkinstat.errors import DataError

ROW_LABEL_COLUMN = "index"
NO_DATA_MESSAGE = "The file has a header, but no rows of data."


@dataclass(frozen=True)
class HeaderLayout:
    """Column names, the zero-based index `start` of the first data row, and its cell count."""

    names: list[str]
    start: int
    width: int
    notes: list[str]
    header_rows: HeaderRows | None = None


@dataclass(frozen=True)
class RawTable:
    """Named, unconverted columns. `row_numbers` are one-based positions in the file."""

    names: list[str]
    columns: ArrowTable
    row_numbers: Ints
    has_row_labels: bool
    notes: list[str]


def detect_header(grid: CellGrid, *, skip: int | None, header: bool | None) -> HeaderLayout:
    """Return the header layout. An omitted name is ""; without a header, `names` is empty."""
    row_mask = ~grid.find_blank_rows()
    row_mask[: skip or 0] = False
    if not row_mask.any():
        raise DataError(f"No data rows remain after skip={skip}." if skip else "The file is empty.")
    notes = []
    row_indices = np.flatnonzero(row_mask)[:LAYOUT_SAMPLE_ROWS].tolist()
    rows = grid.get_rows(row_indices[0], row_indices[-1] + 1)
    rows_by_index = {row_index: rows[row_index - row_indices[0]] for row_index in row_indices}
    first_index = row_indices[0] if skip is not None else find_first_table_row(rows_by_index)
    header_rows = None if header is False else find_header_rows(rows_by_index, first_index)
    first_index = header_rows.first if header_rows else first_index
    if first_index > row_indices[0]:
        title = next(filter(None, rows_by_index[row_indices[0]]))
        notes.append(
            f"The table starts in row {first_index + 1}. "
            f"The rows above are left out: {title!r:.60}."
        )
    if header_rows:
        if header_rows.last == row_indices[-1]:
            raise DataError(NO_DATA_MESSAGE)
        width = int(grid.row_lengths[first_index : header_rows.last + 1].max())
        notes.append(header_rows.note)
        return HeaderLayout(header_rows.names, header_rows.last + 1, width, notes, header_rows)
    body_indices = [row_index for row_index in row_indices if row_index > first_index]
    body = [rows_by_index[row_index] for row_index in body_indices]
    names = list(rows_by_index[first_index])
    lacks_index_name = _lacks_index_name(grid, first_index, body_indices, body)
    if (is_inferred := header is None) and not (
        header := lacks_index_name or is_header(names, body)
    ):
        notes.append("The first row is read as data. If it names the columns, give header=True.")
    elif is_inferred and all(map(is_number, names)):
        notes.append("The first row is read as names. If it holds data, give header=False.")
    start, width = first_index + bool(header), int(grid.row_lengths[first_index]) + lacks_index_name
    if not header:
        return HeaderLayout([], start, width, notes)
    if not body:
        raise DataError(NO_DATA_MESSAGE)
    names = ["", *names[:-1]] if lacks_index_name else names
    notes += [
        "The header is one name short, so the first column names the rows."
    ] * lacks_index_name
    if is_annotation_row(body[0], body[1:]):
        start = body_indices[0] + 1
        notes.append(f"Row {start} holds units or remarks, and is left out.")
    return HeaderLayout(names, start, width, notes)


def extract_table(layout: HeaderLayout, grid: CellGrid) -> RawTable:
    """Return the data rows of `grid`, which starts below the header."""
    row_mask, notes = ~grid.find_blank_rows(), list(layout.notes)
    if blank_count := np.count_nonzero(~row_mask) - int(np.argmax(row_mask[::-1])):
        notes.append(f"Empty rows are left out: {blank_count:,}.")
    notes += drop_footnotes(grid, row_mask, layout.names) + drop_summary_rows(grid, row_mask)
    notes += _check_row_lengths(grid, row_mask, layout)
    return _select_cells(grid, row_mask, layout, notes)


def _lacks_index_name(
    grid: CellGrid, header_index: int, body_indices: list[int], body: Sequence[Row]
) -> bool:
    """Return whether the header omits the name of a leading row-label column, as R does."""
    length = int(grid.row_lengths[header_index])
    if (
        not body
        or (grid.row_lengths[body_indices] != length + 1).any()
        or not any(body_row[length] for body_row in body)
    ):
        return False
    if len({row[0] for row in body}) < len(body) or (length == 1 and grid.separator == ","):
        raise DataError(
            f"The header has {length} names, but the rows have {length + 1} cells when split at "
            f"{grid.separator!r}. Add the missing name, or give the right separator."
        )
    return True


def _check_row_lengths(grid: CellGrid, row_mask: Bools, layout: HeaderLayout) -> list[str]:
    """Raise for rows longer than the header, and return notes on shorter rows."""
    width, first_row_number = layout.width, layout.start + 1
    for column_index in range(width, grid.columns.num_columns):
        for row in np.flatnonzero(find_nonblank_cells(grid.columns[column_index]) & row_mask)[:1]:
            raise DataError(
                f"Row {first_row_number + row} has {grid.row_lengths[row]} cells when split at "
                f"{grid.separator!r}, but the first row has {width}. Put quotes around text "
                "that holds the separator, or give the right separator."
            )
    short_rows = np.flatnonzero(
        row_mask & (grid.row_lengths < min(width, int(grid.row_lengths[row_mask].max())))
    )
    if not len(short_rows):
        return []
    row = short_rows[0]
    message = f"Row {first_row_number + row} has {grid.row_lengths[row]} cells of {width}"
    if grid.separator == " ":
        raise DataError(f"{message}. Write NA for a missing cell, or give the right separator.")
    return [
        f"{message}. The last cells of such rows count as missing; "
        f"rows affected: {len(short_rows):,}."
    ]


def _select_cells(
    grid: CellGrid, row_mask: Bools, layout: HeaderLayout, notes: list[str]
) -> RawTable:
    """Return the rows in `row_mask`, without unnamed blank columns and with default names."""
    names = layout.names or [""] * layout.width
    rows = np.flatnonzero(row_mask)
    is_contiguous = rows[-1] - rows[0] == len(rows) - 1
    columns = grid.columns[rows[0] : rows[-1] + 1] if is_contiguous else grid.columns.take(rows)
    column_indices = [
        index
        for index, name in enumerate(names)
        if name or find_nonblank_cells(columns[index]).any()
    ]
    names = [
        names[index] or (f"V{position + 1}" if position or not layout.names else "")
        for position, index in enumerate(column_indices)
    ]
    if has_row_labels := not names[0]:
        names[0] = ROW_LABEL_COLUMN
        while names[0] in names[1:]:
            names[0] += "_"
    return RawTable(
        names, columns.select(column_indices), layout.start + rows + 1, has_row_labels, notes
    )
