"""The writer of Excel workbooks, with a sheet per table."""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import count, product
from typing import Any

import pandas as pd
import xlsxwriter

from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.core.excel_cells import (
    MAX_COLUMNS,
    MAX_ROWS,
    WORKBOOK_OPTIONS,
    add_cell_formats,
    write_cell,
)
from mirkinstat.report.document import Cell
from mirkinstat.report.numbers import is_number
from mirkinstat.report.options import ReportOptions
from mirkinstat.report.tables.cell_formats import format_label
from mirkinstat.report.writers.registry import Reportable

MAX_SHEET_NAME_LENGTH = 31


def write_workbook(result: Reportable, path: FilePath, options: ReportOptions) -> None:
    """Write the tables of `result` to `path`. Only the options `names` and `table` apply."""
    write_file(path, _build_workbook(result._get_export_tables(options)))


def _build_workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return the bytes of a workbook of `tables` at full precision, splitting oversized ones."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, WORKBOOK_OPTIONS) as book:
        formats = add_cell_formats(book)
        used_names = {"history"}  # reserved by Excel
        for name, table in tables.items():
            for part in _split_table(table):
                _write_sheet(
                    book.add_worksheet(_reserve_sheet_name(name, used_names)), part, formats
                )
    return buffer.getvalue()


def _split_table(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the blocks of `table` that each fit one sheet."""
    height, width = MAX_ROWS - 1, MAX_COLUMNS - table.index.nlevels
    row_offsets, column_offsets = (
        range(0, len(table) or 1, height),
        range(0, table.shape[1] or 1, width),
    )
    for top, left in product(row_offsets, column_offsets):
        yield table.iloc[top : top + height, left : left + width]


def _reserve_sheet_name(name: str, used_names: set[str]) -> str:
    """Return a valid, unique sheet name based on `name`, and add it to `used_names`."""
    sanitised = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).strip() or "table"
    suffixes = (f" ({n})" if n > 1 else "" for n in count(1))
    names = (sanitised[: MAX_SHEET_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    unique_name = next(candidate for candidate in names if candidate.lower() not in used_names)
    used_names.add(unique_name.lower())
    return unique_name


def _write_sheet(sheet: Any, table: pd.DataFrame, formats: dict[str, Any]) -> None:
    """Write the headings, index and cells of `table` to `sheet`."""
    levels = range(table.index.nlevels)
    headings = ["" if name is None else format_label(name) for name in (*table.index.names, *table)]
    columns = [table.index.get_level_values(level).tolist() for level in levels]
    columns += [column.tolist() for _, column in table.items()]
    sheet.freeze_panes(1, len(levels))
    for j, (heading, cells) in enumerate(zip(headings, columns, strict=True)):
        texts = [heading, *(str(cell) for cell in cells[:200] if not is_number(cell))]
        sheet.set_column(j, j, min(60, max(10, *map(len, texts)) + 2))
        sheet.write_string(0, j, heading, formats["heading"])
    for i, row in enumerate(zip(*columns, strict=True), 1):
        for j, cell in enumerate(row):
            value = cell.value if isinstance(cell, Cell) else cell
            is_label = isinstance(value, tuple | list)
            write_cell(sheet, i, j, format_label(value) if is_label else value, formats)
