"""Layout of paragraphs and tables in monospaced text."""

import textwrap
import unicodedata
from itertools import zip_longest

from mirkinstat.report.tables.formatted_table import Column, Entry, Grid
from mirkinstat.report.tables.page_layout import split_into_panels
from mirkinstat.report.writers.escaping import replace_control_characters

LINE_LENGTH, TABLE_WIDTH, CELL_WIDTH, HEADING_WIDTH = 100, 120, 40, 16
COLUMN_SEPARATOR = "  "


def wrap_paragraph(text: str, initial_indent: str = "", subsequent_indent: str = "") -> str:
    """Return `text` wrapped to `LINE_LENGTH`, with the given indents."""
    return "\n".join(_wrap_lines(text, LINE_LENGTH, initial_indent, subsequent_indent))


def render_text_table(grid: Grid) -> str:
    """Return `grid` in panels of up to `TABLE_WIDTH` characters, each after a blank line."""
    header = [_wrap_lines(column.text, HEADING_WIDTH) for column in grid.columns]
    body = [
        [
            _format_cell_lines(entry, column, COLUMN_SEPARATOR * row.indent * (j == 0))
            for j, (entry, column) in enumerate(zip(row.entries, grid.columns, strict=True))
        ]
        for row in grid.rows
    ]
    widths = [
        max((_measure_display_width(line) for cell in cells for line in cell), default=0)
        for cells in zip(header, *body, strict=True)
    ]

    def format_row(cells: list[list[str]], panel: list[int]) -> list[str]:
        return [
            COLUMN_SEPARATOR.join(
                _pad_to_width(text, widths[j], grid.columns[j].is_numeric)
                for text, j in zip(line, panel, strict=True)
            ).rstrip()
            for line in zip_longest(*(cells[j] for j in panel), fillvalue="")
        ]

    lines = []
    for panel in split_into_panels(widths, TABLE_WIDTH, len(COLUMN_SEPARATOR)):
        rule = "-" * len(COLUMN_SEPARATOR.join(" " * widths[j] for j in panel))
        lines += ["", *format_row(header, panel), rule]
        for row, cells in zip(grid.rows, body, strict=True):
            lines += [rule] * row.starts_totals
            lines += _wrap_lines(row.group.text, TABLE_WIDTH) if row.group else []
            lines += format_row(cells, panel)
    return "\n".join(lines)


def _wrap_lines(
    text: str, width: int, initial_indent: str = "", subsequent_indent: str = ""
) -> list[str]:
    """Return the lines of `text` wrapped to `width`, without control characters."""
    return textwrap.wrap(
        replace_control_characters(text),
        width,
        initial_indent=initial_indent,
        subsequent_indent=subsequent_indent,
    )


def _format_cell_lines(entry: Entry, column: Column, indent: str) -> list[str]:
    """Return the lines of a cell: one if the column is numeric, else wrapped to `CELL_WIDTH`."""
    aside = f" {entry.aside:{column.aside_length}}" if column.aside_length else ""
    text = entry.text + " " * entry.padding_length + aside
    return (
        [replace_control_characters(text)]
        if column.is_numeric
        else _wrap_lines(text, CELL_WIDTH, indent, indent)
    )


def _measure_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not _is_combining(c))


def _is_combining(character: str) -> bool:
    """Return whether `character` is a combining mark, which has zero width."""
    return bool(unicodedata.combining(character))


def _pad_to_width(text: str, width: int, align_right: bool) -> str:
    """Return `text` padded with spaces to `width` terminal columns."""
    padding = " " * (width - _measure_display_width(text))
    return padding + text if align_right else text + padding
