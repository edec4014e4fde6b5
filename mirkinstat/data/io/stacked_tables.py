"""Several tables in one sheet or file, one below another with empty rows between them."""

from typing import NamedTuple

import numpy as np

from mirkinstat.data.io.cell_grid import CellGrid
from mirkinstat.data.io.header import (
    LAYOUT_SAMPLE_ROWS,
    Row,
    count_nonblank,
    find_first_table_row,
    is_annotation_row,
)
from mirkinstat.data.io.layout import HeaderLayout
from mirkinstat.errors import DataError

MAX_BLOCKS = 50
MAX_LISTED_TABLES = 6
# The share of all rows that a table needs in order to be read by default.
MIN_MAIN_TABLE_SHARE = 0.75


class TableExtent(NamedTuple):
    """A table in the rows with indices `start:stop` of the file, including its header."""

    start: int
    stop: int


def find_tables(layout: HeaderLayout, body: CellGrid) -> list[TableExtent]:
    """Return the table of `layout` and those below it. `body` starts at row `layout.start`."""
    edges = np.flatnonzero(np.diff(~body.find_blank_rows(), prepend=False, append=False))
    blocks = edges.reshape(-1, 2).tolist()
    tables = [TableExtent(layout.start - bool(layout.names), layout.start + blocks[0][1])]
    for start, stop in blocks[1:MAX_BLOCKS]:
        rows = body.get_rows(start, min(stop, start + LAYOUT_SAMPLE_ROWS))
        if (header_index := _find_header_index(rows, layout.names)) is not None:
            tables.append(TableExtent(layout.start + start + header_index, layout.start + stop))
        elif max(map(count_nonblank, rows)) > 1:  # otherwise the title of the next table
            tables[-1] = tables[-1]._replace(stop=layout.start + stop)
    return [*tables[:-1], tables[-1]._replace(stop=layout.start + blocks[-1][1])]


def select_table(tables: list[TableExtent], skip: int | None) -> tuple[TableExtent, str]:
    """Return the first table if `skip` is given, or else the dominant one, and a note."""
    sizes = [table.stop - table.start for table in tables]
    table_list = ", ".join(
        f"skip={start} for rows {start + 1} to {stop}" for start, stop in tables[:MAX_LISTED_TABLES]
    )
    if skip is None and max(sizes) < MIN_MAIN_TABLE_SHARE * sum(sizes):
        raise DataError(f"It holds {len(tables)} tables. Select one with skip: {table_list}.")
    table = tables[0 if skip is not None else sizes.index(max(sizes))]
    return table, (
        f"Of {len(tables)} tables, the one in rows {table.start + 1} to {table.stop} is read. "
        f"The option skip selects one: {table_list}."
    )


def _find_header_index(rows: list[tuple[str, ...]], names: Row) -> int | None:
    """Return the index of the row that starts a table in the block `rows`, if any."""
    if len(rows) < 2 or max(map(count_nonblank, rows)) < 2:
        return None
    index = find_first_table_row(dict(enumerate(rows)))
    row, body = rows[index], rows[index + 1 :]
    repeats_names = list(filter(None, row)) == list(filter(None, names))
    is_full_width = bool(body) and count_nonblank(row) >= count_nonblank(body[0]) - 1
    # A title above the row, or a change of width, supports a header over one numeric column.
    is_set_apart = index > 0 or count_nonblank(row) != count_nonblank(names)
    is_header = is_full_width and is_annotation_row(row, body, min_word_count=2 - is_set_apart)
    return index if body and (repeats_names or is_header) else None
