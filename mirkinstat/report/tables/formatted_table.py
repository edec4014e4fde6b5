"""Formatted tables, common to all writers: cell text, decimal alignment and shading."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.report import glossary
from mirkinstat.report.document import Cell, Table
from mirkinstat.report.numbers import MISSING, is_number
from mirkinstat.report.palette import get_palette_colour
from mirkinstat.report.tables.cell_formats import create_formatter, format_label

SHADE_LEVELS = 9
MAX_UNWRAPPED_LENGTH = 16  # characters
INDENT = "\u2003"
INTEGER_PART = re.compile(r"[<>+−]*[\d,]*")
DIGIT_WIDTHS = {".": 0.5, "%": 1.55}


@dataclass
class Entry:
    """A formatted cell.

    `padding_length` characters, or `padding_width` digit widths, after it align its decimal point.
    """

    text: str = ""
    aside: str = ""
    shade: int = 0  # from -SHADE_LEVELS to SHADE_LEVELS
    colour: str | None = None
    padding_length: int = 0
    padding_width: float = 0
    wraps: bool = False  # long non-numeric text, including its aside, which may wrap


@dataclass
class Column:
    """A column's heading, and the length of its longest aside."""

    text: str
    is_numeric: bool = False
    starts_totals: bool = False
    colour: str | None = None
    aside_length: int = 0


@dataclass
class Row:
    """An entry per column, the label first; `group` is set where a group of rows begins."""

    entries: list[Entry]
    group: Entry | None = None
    indent: int = 0
    is_total: bool = False
    starts_totals: bool = False


@dataclass
class Grid:
    """The formatted table that a template receives. Column 0 holds the row labels."""

    name: str
    caption: str
    columns: list[Column]
    rows: list[Row]
    note: str
    terms: list[glossary.Term] = field(default_factory=list)

    def to_frame(self) -> pd.DataFrame:
        """Return the cell texts as a frame, with an index level per depth of indentation."""
        depth = 1 + max((row.indent for row in self.rows), default=0)
        keys: list[tuple[str, ...]] = []
        path: list[str] = []
        for row in self.rows:
            ancestors = [row.group.text] if row.group else path
            path = [*ancestors[: row.indent], row.entries[0].text]
            keys.append((*path, *[""] * (depth - len(path))))
        stub, *headings = (column.text for column in self.columns)
        cells = [[f"{e.text} {e.aside}".strip() for e in row.entries[1:]] for row in self.rows]
        if depth > 1:
            return pd.DataFrame(cells, pd.MultiIndex.from_tuples(keys), headings)
        return pd.DataFrame(cells, pd.Index([key for (key,) in keys], name=stub or None), headings)


def format_table(table: Table, digits: int) -> Grid:
    """Return `table` formatted to `digits` significant digits."""
    frame = table.frame
    terms = [name if table.term is None else table.term for name in frame.columns]
    cells = [
        [cell if isinstance(cell, Cell) else Cell(cell, name) for cell in column.tolist()]
        for name, (_, column) in zip(terms, frame.items(), strict=True)
    ]
    entries = _format_entries(table, cells, digits)
    if table.shade:
        _assign_shades(table, cells, entries)

    columns = [Column(_format_stub_heading(frame.index))]
    first_total = len(cells) - table.total_columns
    for j, name in enumerate(frame.columns):
        is_total = j >= first_total
        is_term = table.term is None and not isinstance(name, tuple)
        heading = glossary.get_term(name).label if is_term else format_label(name)
        is_numeric = glossary.get_term(terms[j]).format != "text" and _align_decimal_points(
            cells[j], entries[j]
        )
        aside_length = max((len(entry.aside) for entry in entries[j]), default=0)
        swatch = None if is_total else _get_label_colour(table, name)
        columns.append(Column(heading, is_numeric, j == first_total, swatch, aside_length))

    used_terms = (
        name for column in cells for cell in column for name in (cell.term, cell.aside_term)
    )
    defined_terms = [
        term for term in map(glossary.get_term, dict.fromkeys(used_terms)) if term.meaning
    ]
    return Grid(
        table.name, table.caption, columns, _build_rows(table, entries), table.note, defined_terms
    )


def _format_entries(table: Table, cells: list[list[Cell]], digits: int) -> list[list[Entry]]:
    """Return an entry per cell, indexed [column][row], with one formatter per quantity."""
    units = table.units or _infer_units(table, cells)
    entries = [[Entry() for _ in column] for column in cells]
    quantities: dict[tuple[Any, ...], list[tuple[Entry, Cell]]] = defaultdict(list)
    for j, column in enumerate(cells):
        for i, cell in enumerate(column):
            unit = {"table": 0, "rows": i, "columns": j}[units]
            quantities[cell.term, unit].append((entries[j][i], cell))

    def create_term_formatter(name: str, values: Iterable[object]) -> Callable[[Any], str]:
        return create_formatter(glossary.get_term(name).format, values, digits, bool(table.shade))

    for (name, _), members in quantities.items():
        format_value = create_term_formatter(
            name, _select_precision_values([cell for _, cell in members])
        )
        aside_formatters = {
            term: create_term_formatter(
                term, (cell.aside for _, cell in members if cell.aside_term == term)
            )
            for term in {cell.aside_term for _, cell in members}
            if term and term != name
        }
        for entry, cell in members:
            entry.text = format_value(cell.value)
            format_aside = aside_formatters.get(cell.aside_term or "", format_value)
            entry.aside = _format_aside(cell.aside, format_aside)
            entry.shade = round(SHADE_LEVELS * cell.shade)
            if not is_number(cell.value) and len(entry.text + entry.aside) > MAX_UNWRAPPED_LENGTH:
                nonbreaking_aside = entry.aside.replace(" ", "\N{NO-BREAK SPACE}")
                entry.text = (
                    f"{entry.text} {nonbreaking_aside}" if nonbreaking_aside else entry.text
                )
                entry.aside, entry.wraps = "", True
    return entries


def _format_aside(aside: object, format_value: Callable[[Any], str]) -> str:
    """Return a value in parentheses, a pair in square brackets, or "" if it is missing."""
    is_interval = isinstance(aside, tuple)
    texts = [format_value(value) for value in (aside if isinstance(aside, tuple) else [aside])]
    if texts[0] in ("", MISSING):
        return ""
    return f"[{', '.join(texts)}]" if is_interval else f"({texts[0]})"


def _select_precision_values(cells: list[Cell]) -> list[object]:
    """Return the values that determine the decimals, including any SD larger than all means."""
    values = [cell.value for cell in cells]
    values += [bound for cell in cells if isinstance(cell.aside, tuple) for bound in cell.aside]
    largest = max((abs(x) for x in values if is_number(x)), default=0)
    deviations = (cell.aside for cell in cells if cell.aside_term in (None, cell.term))
    return [*values, *(x for x in deviations if is_number(x) and x > largest)]


def _infer_units(table: Table, cells: list[list[Cell]]) -> str:
    """Return which cells share their decimals: "table", "rows" or "columns"."""
    if table.term is None and all(name in glossary.load_terms() for name in table.frame.columns):
        return "columns"
    if table.shade:
        return "table"
    magnitudes = np.abs(_extract_numbers(cells))
    orders = np.ma.log10(np.ma.masked_invalid(magnitudes))
    if not orders.count() or orders.max() - orders.min() < 1:
        return "table"
    return "rows" if 0 < orders.std(axis=0).mean() < orders.std(axis=1).mean() else "columns"


def _extract_numbers(cells: list[list[Cell]]) -> Any:
    """Return a float array (column_count, row_count), with NaN for non-numeric cells."""
    rows = [[c.value if is_number(c.value) else np.nan for c in column] for column in cells]
    return np.array(rows, float, ndmin=2)


def _assign_shades(table: Table, cells: list[list[Cell]], entries: list[list[Entry]]) -> None:
    """Set each entry's `shade` relative to the largest magnitude of its term, except totals."""
    row_count, column_count = table.frame.shape
    entries_by_term: dict[str, list[tuple[Entry, Any]]] = defaultdict(list)
    for j in range(column_count - table.total_columns):
        for i, cell in enumerate(cells[j][: row_count - table.total_rows]):
            if is_number(value := cell.value) and math.isfinite(value):
                entries_by_term[cell.term].append((entries[j][i], value))
    for members in entries_by_term.values():
        largest = max(abs(value) for _, value in members) or 1
        for entry, value in members:
            level = round(SHADE_LEVELS * (value / largest))
            entry.shade = level if table.shade == "sign" else abs(level)


def _align_decimal_points(cells: list[Cell], entries: list[Entry]) -> bool:
    """Return whether a column is mostly numeric, and if so set the padding of its `entries`."""
    numbers = [entry for cell, entry in zip(cells, entries, strict=True) if is_number(cell.value)]
    if 2 * len(numbers) < sum(entry.text not in ("", MISSING) for entry in entries):
        return False
    if any(entry.aside for entry in entries):  # align on the parentheses instead
        return True
    suffixes = [INTEGER_PART.sub("", entry.text, count=1) for entry in numbers]
    widths = [sum(DIGIT_WIDTHS.get(character, 1) for character in suffix) for suffix in suffixes]
    max_length, max_width = max(map(len, suffixes), default=0), max(widths, default=0)
    for entry, suffix, width in zip(numbers, suffixes, widths, strict=True):
        entry.padding_length, entry.padding_width = (
            max_length - len(suffix),
            round(max_width - width, 2),
        )
    return True


def _build_rows(table: Table, entries: list[list[Entry]]) -> list[Row]:
    """Return a `Row` per row of `table`, with its label, group heading and indentation."""
    index = table.frame.index
    keys = [key if isinstance(index, pd.MultiIndex) else (key,) for key in index]
    first_total = len(keys) - table.total_rows
    rows = []
    for i, (first, *rest) in enumerate(keys):
        name = ", ".join(text for text in map(format_label, rest) if text not in ("", MISSING))
        is_first = i == 0 or format_label(keys[i - 1][0]) != format_label(first)
        is_singleton = is_first and (
            i + 1 == len(keys) or format_label(keys[i + 1][0]) != format_label(first)
        )
        stub = Entry(
            name or format_label(first),
            colour=_get_label_colour(table, rest[-1] if name else first),
        )
        row = Row([stub, *(column[i] for column in entries)], is_total=i >= first_total)
        row.starts_totals = i == first_total
        if name and format_label(first) and not (is_singleton and name == format_label(first)):
            row.group = (
                Entry(format_label(first), colour=_get_label_colour(table, first))
                if is_first
                else None
            )
            row.indent = 1
        row.indent += stub.text.startswith(INDENT)
        stub.text = stub.text.removeprefix(INDENT)
        rows.append(row)
    return rows


def _format_stub_heading(index: pd.Index) -> str:
    """Return the heading of the label column: the index names, capitalised if in lower case."""
    text = ", ".join(str(name) for name in index.names if name is not None)
    return text.capitalize() if text.replace(", ", "").isalpha() and text.islower() else text


def _get_label_colour(table: Table, key: Hashable) -> str | None:
    """Return the colour of the row or column `key`, or None if it is not a cluster."""
    return get_palette_colour(table.colours[key]) if key in table.colours else None
