"""Type inference: convert text columns to numbers, dates and categories."""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mirkinstat.arrays import Ints
from mirkinstat.data.io.cell_grid import TEXT, ArrowColumn
from mirkinstat.data.io.csv_output import ESCAPED_FORMULA
from mirkinstat.data.io.layout import RawTable
from mirkinstat.data.text.columns import MISSING_MARKERS, ParseConventions, parse_quantities
from mirkinstat.data.text.multiselect import find_choice_separator
from mirkinstat.data.text.numbers import DecimalMark, detect_decimal_marks, is_number
from mirkinstat.data.text.spellings import merge_spellings, normalise_text

TYPE_SAMPLE_SIZE = 30
MAX_SERIAL_ROWS = 20_000
# A column with more distinct values is free text, and its spellings are not merged.
MAX_CATEGORIES = 20_000
ISO_DATE_PATTERN = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*)?")


class _ConvertedColumn(NamedTuple):
    """A converted column, the number of missing-value markers in it, and notes."""

    column: ArrowColumn
    marker_count: int = 0
    notes: Sequence[str] = ()


def convert_table(
    table: RawTable, missing: Collection[str], conventions: ParseConventions
) -> tuple[pd.DataFrame, list[str]]:
    """Return `table` as a typed frame, and the notes from layout detection and conversion."""
    markers = set(missing) - {""}
    names = [normalise_text(re.sub(ESCAPED_FORMULA, r"\1", name)) for name in table.names]

    def convert_column(index: int, column: ArrowColumn) -> _ConvertedColumn:
        if column.type != TEXT:
            return _ConvertedColumn(column)
        if index == 0 and table.has_row_labels:
            return _normalise_row_labels(_unescape_formulas(column))
        if names[index] in conventions.text_columns:
            return _parse_text_column(column, names[index], markers, conventions, table.row_numbers)
        sample = [
            cell
            for cell in column[:TYPE_SAMPLE_SIZE].to_pylist()
            if cell and cell not in markers and cell.lower() not in MISSING_MARKERS
        ]
        return (
            _cast_numeric(column, sample, markers, conventions.decimal_mark)
            or _cast_iso_dates(column, sample, markers, names[index])
            or _parse_text_column(column, names[index], markers, conventions, table.row_numbers)
        )

    # Use Arrow's thread count, to avoid importing numba.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        map_columns = pool.map if len(table.row_numbers) > MAX_SERIAL_ROWS else map
        results = list(map_columns(convert_column, range(len(names)), table.columns.itercolumns()))
    columns = pa.table([result.column for result in results], table.columns.column_names)
    frame = columns.to_pandas().set_axis(names, axis=1)
    notes = [note for result in results for note in result.notes]
    if conventions.default_decimals.get(",") == "," and not conventions.decimal:
        notes.insert(0, "Numbers are read with a decimal comma.")
    if marker_count := sum(result.marker_count for result in results):
        marker_list = " or ".join(map(repr, missing))
        notes.append(f"Cells that read {marker_list}, which count as missing: {marker_count:,}.")
    return frame, table.notes + notes


def can_infer_numeric(cells: Sequence[str]) -> bool:
    """Return whether the sample `cells` are numbers, but not all integers, which may be codes."""
    nonblank = list(filter(None, cells))
    return not _are_integers(nonblank) and all(map(is_number, nonblank))


def _are_integers(cells: Sequence[str]) -> bool:
    """Return whether every cell is a string of digits with an optional minus sign."""
    return all(cell.removeprefix("-").isdecimal() for cell in cells)


def infer_default_decimals(
    columns: Sequence[Sequence[str]], separator: str
) -> dict[str, DecimalMark]:
    """Map the mark in an ambiguous number (1.234 or 1,234) to the decimal mark to assume."""
    columns = [cells for cells in columns[:200] if not find_choice_separator(sorted(set(cells)))]
    marks = detect_decimal_marks(cell for cells in columns for cell in cells)
    if separator == "," and marks == {","}:
        return {",": ","}
    if len(marks) == 1:
        return dict.fromkeys(".,", marks.pop())
    if separator == ",":
        return {".": "."} if marks else {".": ".", ",": "."}
    return {} if marks or separator == ";" else {".": "."}


def _normalise_row_labels(column: ArrowColumn) -> _ConvertedColumn:
    """Return the labels normalised, or unchanged if there are more than `MAX_CATEGORIES`."""
    if len(column) > MAX_CATEGORIES:
        return _ConvertedColumn(column)
    return _ConvertedColumn(
        pa.array([cell and normalise_text(cell) for cell in column.to_pylist()], TEXT)
    )


def _unescape_formulas(texts: ArrowColumn) -> ArrowColumn:
    """Return `texts` without the apostrophe that `encode_csv` writes before a formula."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, ESCAPED_FORMULA, r"\1")


def _mask_markers(column: ArrowColumn, markers: Collection[str]) -> tuple[ArrowColumn, int]:
    """Return `column` with nulls for `markers`, and their count."""
    cells = column
    for marker in markers:
        if pc.any(is_missing := pc.equal(cells, pa.scalar(marker, TEXT))).as_py():
            cells = pc.if_else(is_missing, pa.scalar(None, TEXT), cells)
    return cells, cells.null_count - column.null_count


def _cast_iso_dates(
    column: ArrowColumn, sample: list[str], markers: Collection[str], name: str
) -> _ConvertedColumn | None:
    """Return `column` as dates, or None if Arrow cannot cast a non-marker cell."""
    if sample and all(map(ISO_DATE_PATTERN.fullmatch, sample)):
        cells, marker_count = _mask_markers(column, markers)
        with suppress(pa.ArrowInvalid):
            dates = cells.cast(pa.timestamp("us"))
            return _ConvertedColumn(dates, marker_count, [f"Column {name!r} is read as dates."])
    return None


def _cast_numeric(
    column: ArrowColumn,
    sample: list[str],
    markers: Collection[str],
    decimal_mark: DecimalMark | None,
) -> _ConvertedColumn | None:
    """Return `column` as int64 or float64, or None if Arrow cannot cast a non-marker cell."""
    if not all(map(is_number, sample[:2])):
        return None
    cells, marker_count = _mask_markers(column, markers)
    if _are_integers(sample):
        is_long = pc.greater(pc.binary_length(cells), 2)
        # A code such as 06001 is zero-padded.
        if pc.any(is_long).as_py() and pc.any(pc.and_(is_long, pc.starts_with(cells, "0"))).as_py():
            return None
        with suppress(pa.ArrowInvalid):
            return _ConvertedColumn(cells.cast(pa.int64()), marker_count)
    if decimal_mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            with_decimal_point = (
                pc.replace_substring(cells, ",", ".") if decimal_mark == "," else cells
            )
            return _ConvertedColumn(with_decimal_point.cast(pa.float64()), marker_count)
    return None


def _parse_text_column(
    column: ArrowColumn,
    name: str,
    missing: Collection[str],
    conventions: ParseConventions,
    row_numbers: Ints,
) -> _ConvertedColumn:
    """Return `column` as numbers, dates, durations or categories, parsing distinct values once."""
    is_low_cardinality = len(column[: MAX_CATEGORIES + 1].unique()) <= MAX_CATEGORIES
    distinct, counts = (
        column.value_counts().flatten() if is_low_cardinality else (column, pa.array([]))
    )

    def expand_to_rows(values: Any) -> ArrowColumn:
        """Return one value per row, given `values` with one per distinct text."""
        return values.take(pc.index_in(column, distinct)) if is_low_cardinality else values

    stripped = pc.utf8_trim_whitespace(distinct)
    is_marker = pc.is_in(stripped, pa.array(missing, TEXT))
    marker_count = pc.sum(
        counts.filter(is_marker) if is_low_cardinality else is_marker, min_count=0
    ).as_py()
    is_missing = pc.or_(is_marker, pc.equal(stripped, "")).fill_null(True)
    if pc.all(is_missing).as_py():
        return _ConvertedColumn(pa.nulls(len(column), pa.float64()), marker_count)
    texts = pc.if_else(is_missing, None, distinct) if pc.any(is_missing).as_py() else distinct
    texts = _unescape_formulas(texts)
    parsed, notes = parse_quantities(texts.to_pandas().fillna(""), name, conventions), []
    if parsed and not parsed.invalid_mask.any():
        values = parsed.values
        if (
            parsed.type_name == "numbers"
            and (values.abs().lt(2**53) & values.eq(values.round())).all()
        ):
            values = values.astype(np.int64)
        return _ConvertedColumn(expand_to_rows(pa.array(values)), marker_count, parsed.notes)
    if parsed:
        row = pc.index(expand_to_rows(pa.array(parsed.invalid_mask)), True).as_py()
        notes.append(
            f"Column {name!r} stays text, since among {parsed.type_name} it has "
            f"{column[row].as_py()!r:.60} in row {row_numbers[row]} of the file."
        )
    if len(texts) <= MAX_CATEGORIES:
        spellings = texts.to_pylist()
        count_by_spelling = {
            text: count for text, count in zip(spellings, counts.to_pylist(), strict=True) if text
        }
        merged, merge_notes = merge_spellings(count_by_spelling, name)
        texts, notes = (
            pa.array([merged.get(text) or None for text in spellings], TEXT),
            notes + merge_notes,
        )
    return _ConvertedColumn(
        column if is_low_cardinality and texts.equals(distinct) else expand_to_rows(texts),
        marker_count,
        notes,
    )
