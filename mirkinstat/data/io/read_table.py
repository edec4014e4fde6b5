"""Reading a table from a file."""

from collections.abc import Sequence
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal

import pandas as pd
import pyarrow as pa

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.data.io.cell_grid import CellGrid
from mirkinstat.data.io.convert_columns import (
    TYPE_SAMPLE_SIZE,
    can_infer_numeric,
    convert_table,
    infer_default_decimals,
)
from mirkinstat.data.io.delimited import DelimitedText, FileContent, read_delimited
from mirkinstat.data.io.flags import strip_flags, uses_flags
from mirkinstat.data.io.header import MAX_SAMPLE_COLUMNS
from mirkinstat.data.io.header_rows import convert_option_columns
from mirkinstat.data.io.layout import detect_header, extract_table
from mirkinstat.data.io.parquet import read_parquet
from mirkinstat.data.io.stacked_tables import find_tables, select_table
from mirkinstat.data.io.typed_formats import READSTAT_FORMATS, read_labelled_file
from mirkinstat.data.io.workbook import read_sheet
from mirkinstat.data.text.columns import ParseConventions, format_cell_value
from mirkinstat.data.text.numbers import is_number
from mirkinstat.errors import DataError, make_unknown_name_error

# Formats are detected by magic bytes, so a stream needs no file name.
SIGNATURES = {
    "workbook": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    "Parquet": (b"PAR1\x15",),
    "SPSS": (b"$FL2", b"$FL3"),
    "Stata": (b"<stata_dta>", *(bytes([v, order, 1]) for v in range(104, 116) for order in (1, 2))),
    "SAS": (bytes(12) + b"\xc2\xea\x81\x60",),
    "SAS transport": (b"HEADER RECORD*******LIB",),
}
MMAP_THRESHOLD = 1 << 22  # bytes
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
BINARY_SUFFIXES = {".xlsx", ".parquet", ".sav", ".dta", ".sas7bdat", ".xpt"}
UNSUPPORTED_SUFFIXES = {
    ".json",
    ".html",
    ".xml",
    ".pdf",
    ".png",
    ".jpg",
    ".rds",
    ".rdata",
    ".pkl",
    ".npy",
}


def read_table(
    source: FilePath | IO[bytes] | IO[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Sequence[str | float] | str | None = None,
    dayfirst: bool | None = None,
    skip: int | None = None,
    header: bool | None = None,
    text_columns: Sequence[str] | str | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, a workbook, or a Parquet, SPSS, Stata or SAS file.

    Titles, empty rows, totals and footnotes are left out, and text becomes numbers or dates
    where it holds them. A first column without a header is called "index", and names the rows.

    Parameters
    ----------
    source
        A path or an open file. A directory is read as Parquet.
    sheet
        The sheet of a workbook: its name, or its number from 1. By default, the first that
        holds a table.
    encoding
        The encoding of a file that is not in UTF-8, UTF-16 or Windows-1252.
    separator
        The character between cells. By default it is found from the text.
    decimal
        The decimal mark, where the file leaves values such as 1,234 in doubt.
    missing
        The markers of a missing cell, in place of NA. Among numbers, n/a, ? and the like are
        always missing.
    dayfirst
        Whether 01/02/2024 is in February, where the other dates leave it in doubt.
    skip
        The number of rows above the table. By default they are found from the text.
    header
        Whether the first row names the columns. By default it does, unless it looks like data.
    text_columns
        Columns of a text file or workbook that stay text, such as the codes 01 and 02.

    Returns
    -------
    DataFrame
        Its ``attrs["notes"]`` say what was left out, converted or assumed. Every method copies
        them into its own notes. ``attrs["variable_labels"]`` and ``attrs["value_labels"]`` hold
        the labels that the file declares, by column.

    Examples
    --------
    >>> import io
    >>> import mirkinstat as ms
    >>> table = ms.read_table(io.StringIO("town;rain\\nBrest;1.210,5\\nNice;733,0\\n"))
    >>> table["rain"].tolist()
    [1210.5, 733.0]
    """
    _check_options(decimal=decimal, dayfirst=dayfirst, skip=skip, header=header)
    user_markers = [missing] if isinstance(missing, str | int | float) else missing
    markers = (
        ["NA"]
        if user_markers is None
        else [format_cell_value(marker).strip() for marker in user_markers]
    )
    text_names = frozenset([text_columns] if isinstance(text_columns, str) else text_columns or ())
    conventions = ParseConventions(decimal, dayfirst, text_columns=text_names)
    source_name = str(source if isinstance(source, str | PathLike) else "the input")
    try:
        content, encoding = _load_content(source, encoding)
        file_format = "Parquet" if isinstance(content, Path) else _detect_format(content)
        if sheet is not None and file_format != "workbook":
            raise DataError(f"sheet={sheet!r} requires a workbook; this file has no sheets.")
        if isinstance(content, Path) or file_format == "Parquet":
            frame, notes = read_parquet(content if isinstance(content, Path) else content[:])
        elif file_format in READSTAT_FORMATS:
            frame, notes = read_labelled_file(
                content[:], file_format, encoding, [] if user_markers is None else markers
            )
        else:
            cells: CellGrid | DelimitedText
            variable_labels: dict[str, str] = {}
            if file_format:
                cells, notes, variable_labels = read_sheet(content[:], sheet)
            else:
                cells = read_delimited(content, encoding, separator)
                notes = cells.notes
            frame, conversion_notes = _parse_cells(cells, markers, conventions, skip, header)
            notes += conversion_notes
            if variable_labels:
                frame.attrs["variable_labels"] = variable_labels
    except OSError as error:
        raise DataError(f"Cannot read {source_name}: {error.strerror or error}.") from error
    except DataError as error:
        raise DataError(f"Cannot read {source_name}. {error}") from error
    for name in sorted(text_names.difference(frame.columns)):
        raise make_unknown_name_error("column", name, frame.columns)
    if user_markers is not None:
        notes += _mask_markers(frame, markers)
    frame.attrs["notes"] = tuple(notes)
    return frame


def _parse_cells(
    cells: CellGrid | DelimitedText,
    markers: list[str],
    conventions: ParseConventions,
    skip: int | None,
    header: bool | None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the typed frame and notes, after layout detection and type inference."""
    leading_rows = cells if isinstance(cells, CellGrid) else cells.read_sample(skip or 0)
    layout = detect_header(leading_rows, skip=skip, header=header)
    sample = list(
        zip(*leading_rows.get_rows(layout.start, layout.start + TYPE_SAMPLE_SIZE), strict=True)
    )
    for index, name in enumerate(layout.names):
        if not name or name in conventions.text_columns:  # an unnamed column may hold row labels
            sample[index] = ()
    conventions = replace(
        conventions, default_decimals=infer_default_decimals(sample, leading_rows.separator)
    )
    if isinstance(cells, CellGrid):
        body = cells.slice_rows(layout.start)
    else:
        # A marker such as -99 must be matched as text, before numeric inference.
        can_infer = bool(conventions.decimal_mark) and not any(map(is_number, markers))
        infer_numeric = [can_infer and can_infer_numeric(column) for column in sample]
        body = cells.slice_from(layout.start, infer_numeric, conventions.decimal_mark)
    if len(tables := find_tables(layout, body)) > 1:
        table_extent, note = select_table(tables, skip)
        if table_extent != tables[0]:
            frame, notes = _parse_cells(cells, markers, conventions, table_extent.start, header)
            return frame, [note, *notes]
        body = body.slice_rows(0, table_extent.stop - layout.start)
        layout = replace(layout, notes=[*layout.notes, note])
    table = extract_table(layout, body)
    if uses_flags(layout.names, sample[:MAX_SAMPLE_COLUMNS]):
        table = strip_flags(table)
    frame, notes = convert_table(table, markers, conventions)
    if header_rows := layout.header_rows:
        notes += convert_option_columns(frame, header_rows.options_by_heading)
        if header_rows.variable_labels:
            frame.attrs["variable_labels"] = header_rows.variable_labels
    return frame, notes


def _check_options(*, decimal: Any, dayfirst: Any, skip: Any, header: Any) -> None:
    """Raise `DataError` for an option of invalid type or value."""
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ','; got {decimal!r}.")
    if skip is not None and (not pd.api.types.is_integer(skip) or skip < 0):
        raise DataError(f"skip must be a non-negative integer; got {skip!r}.")
    for name, flag in (("dayfirst", dayfirst), ("header", header)):
        if flag is not None and not pd.api.types.is_bool(flag):
            raise DataError(f"{name} must be True or False; got {flag!r}.")


def _load_content(source: Any, encoding: str | None) -> tuple[FileContent | Path, str | None]:
    """Return the decompressed bytes of `source`, or its path if a directory, and the encoding."""
    if hasattr(source, "read"):
        content = source.read()
        return (content.encode(), "utf-8") if isinstance(content, str) else (content, encoding)
    if not isinstance(source, str | PathLike):
        raise DataError(f"source must be a path or an open file, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if path.is_dir():
        if not any(path.iterdir()):
            raise DataError("The directory is empty.")
        return path, encoding
    content, suffix = _read_or_map_file(path), path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise DataError(
            f"Unsupported suffix {suffix}. Give a CSV, TSV, xlsx, Parquet, SPSS, Stata or SAS file."
        )
    if suffix in COMPRESSIONS:
        return pa.input_stream(pa.py_buffer(content), COMPRESSIONS[suffix]).read(), encoding
    if suffix in BINARY_SUFFIXES and not _detect_format(content):
        raise DataError(f"The content does not match the suffix {suffix}. Save it again.")
    return content, encoding


def _read_or_map_file(path: Path) -> FileContent:
    """Return the file's bytes, memory-mapped if its size exceeds `MMAP_THRESHOLD`."""
    with path.open("rb") as file:
        is_large = path.stat().st_size > MMAP_THRESHOLD
        return mmap(file.fileno(), 0, access=ACCESS_READ) if is_large else file.read()


def _detect_format(content: FileContent) -> str | None:
    """Return the key of `SIGNATURES` that matches `content`, or None for delimited text."""
    prefix = content[:64]
    return next(
        (
            file_format
            for file_format, signatures in SIGNATURES.items()
            if prefix.startswith(signatures)
        ),
        None,
    )


def _mask_markers(frame: pd.DataFrame, markers: list[str]) -> list[str]:
    """Set typed cells equal to a marker to missing, in place, and return notes.

    The marker -99 matches -99.0, and a value label matches its category.
    """
    numbers = pd.to_numeric(pd.Series(markers, dtype=object), errors="coerce").dropna().tolist()
    masked_count = 0
    for position, (_, column) in enumerate(list(frame.items())):
        is_marker = column.isin(numbers if column.dtype.kind in "iuf" else markers)
        if is_marker.any():
            masked_count += int(is_marker.sum())
            column = column.mask(is_marker)
            if isinstance(column.dtype, pd.CategoricalDtype):
                column = column.cat.remove_categories(column.dtype.categories.intersection(markers))
            frame.isetitem(position, column.array)
    marker_list = " or ".join(map(repr, markers))
    return (
        [f"Values of {marker_list}, which count as missing: {masked_count:,}."]
        if masked_count
        else []
    )
