"""A sheet of a workbook, as a grid of cells."""

from contextlib import suppress
from functools import cache
from io import BytesIO
from itertools import compress, pairwise
from typing import Any

lazy from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mirkinstat.data.io.cell_grid import CellGrid, build_grid
from mirkinstat.data.io.header import count_nonblank
from mirkinstat.data.io.sheet_extent import check_sheet_extent
from mirkinstat.data.text.columns import format_cell_value
from mirkinstat.errors import DataError, make_unknown_name_error

# `write_table` stores the variable labels in a sheet of this name, with a row per column.
LABEL_SHEET_NAME = "Variable labels"


def read_sheet(
    content: bytes, sheet: str | int | None
) -> tuple[CellGrid, list[str], dict[str, str]]:
    """Return the grid of `sheet`, notes and variable labels.

    The default is the first visible sheet with a table, or else with any value.
    """

    @cache
    def load_sheet(name: str) -> CalamineSheet:
        check_sheet_extent(content, name)
        with suppress(MergedCellsNotSupported):
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        names = workbook.sheet_names
        if sheet is None:
            visible_names = _list_visible_sheets(workbook)
            candidates = (
                candidate
                for min_size in (2, 1, 0)
                for candidate in map(load_sheet, visible_names)
                if min(candidate.width, candidate.height) >= min_size
            )
            selected = next(candidates)
        else:
            selected = load_sheet(_resolve_sheet_name(sheet, names))
        rows = _read_rows(selected)
        has_labels = LABEL_SHEET_NAME in names and selected.name != LABEL_SHEET_NAME
        label_rows = _read_rows(load_sheet(LABEL_SHEET_NAME))[1:] if has_labels else []
    except CalamineError as error:
        raise DataError(f"The file is not a readable workbook ({error}). Save it again.") from error
    other_names = ", ".join(
        repr(name) for name in names if name not in (selected.name, LABEL_SHEET_NAME)
    )
    note = f"Sheet {selected.name!r} is read. The option sheet picks another: {other_names}."
    variable_labels = {row[0]: row[1] for row in label_rows if len(row) > 1 and row[1]}
    return build_grid(rows), [note] if sheet is None and other_names else [], variable_labels


def _list_visible_sheets(workbook: CalamineWorkbook) -> list[str]:
    """Return the names of the visible worksheets, with the sheet of labels only if it is alone."""
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not names:
        raise DataError(f"No worksheet is visible. Pass one of {workbook.sheet_names} as sheet.")
    return [name for name in names if name != LABEL_SHEET_NAME] or names


def _read_rows(sheet: CalamineSheet) -> list[list[str]]:
    """Return the cells as text, with each merged cell's value repeated over its range.

    A cell that spans columns and is alone in its row is a title, a heading or a footnote, and is
    not repeated. A column without values of its own only widens its neighbour, and stays empty.
    """
    rows = [list(map(_format_sheet_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    merged_ranges = []
    with suppress(MergedCellsNotSupported):
        merged_ranges = sheet.merged_cell_ranges
    has_values = [any(column) for column in zip(*rows, strict=True)]
    for (top, left), (bottom, right) in sorted(merged_ranges):
        if top >= len(rows) or left >= len(has_values):
            continue
        if right == left or count_nonblank(rows[top]) > 1:
            for index in compress(range(left, right + 1), has_values[left : right + 1]):
                for row in rows[top : bottom + 1]:
                    row[index] = rows[top][left]
    # Keep one empty column of each run, except the leading run, as a border between headings.
    is_kept = [any(pair) for pair in pairwise([False, *has_values])]
    return rows if all(is_kept) else [list(compress(row, is_kept)) for row in rows]


def _resolve_sheet_name(sheet: str | int, names: list[str]) -> str:
    """Return the member of `names` that `sheet` identifies by name or one-based number."""
    if isinstance(sheet, str) and sheet in names:
        return sheet
    if not str(sheet).isdecimal():
        raise make_unknown_name_error("sheet", sheet, names)
    if not 1 <= int(sheet) <= len(names):
        raise DataError(f"There is no sheet {sheet}: they are numbered from 1 to {len(names)}.")
    return names[int(sheet) - 1]


def _format_sheet_cell(cell: Any) -> str:
    """Return `cell` as text that parses back to the same value."""
    if type(cell) is str:
        return cell
    if type(cell) is not float:
        return format_cell_value(cell)
    text = repr(cell).removesuffix(".0")
    # Append a zero so that a stored 1.234 cannot be parsed as 1234.
    return f"{text}0" if text[-4:-3] == "." else text
