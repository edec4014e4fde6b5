"""Writing a table to a file."""

from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
lazy import xlsxwriter

from mirkinstat.core import excel_cells
from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.data.io.csv_output import encode_csv
from mirkinstat.data.io.layout import ROW_LABEL_COLUMN
from mirkinstat.data.io.parquet import encode_parquet
from mirkinstat.data.io.typed_output import PROGRAM_BY_SUFFIX, encode_labelled_file
from mirkinstat.data.io.workbook import LABEL_SHEET_NAME
from mirkinstat.data.sources.frames import convert_to_frame, get_mapping
from mirkinstat.errors import DataError
lazy from mirkinstat.data.features.feature import normalise_dtype

type VariableLabels = Mapping[str, str]
type ValueLabels = Mapping[str, Mapping[Any, str]]


def write_table(table: Any, path: FilePath) -> None:
    """Write a table as CSV, xlsx, Parquet, SPSS or Stata, with its labels.

    In SPSS and Stata files, categories become codes with value labels, and a table from
    `read_table` keeps its original codes. Every format but CSV keeps the variable labels. Text
    is never written as a formula.

    Parameters
    ----------
    table
        A table in memory. ``attrs["variable_labels"]`` maps a column to its label, and
        ``attrs["value_labels"]`` maps a column to the label of each code. Row names, unless they
        are unnamed integers, become the first column.
    path
        The file, whose suffix selects the format: .csv, .xlsx, .parquet, .sav or .dta.

    Examples
    --------
    >>> import tempfile
    >>> import mirkinstat as ms
    >>> table = ms.datasets.load("penguins")
    >>> table["cluster"] = ms.kmeans(table, 3).labels
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     ms.write_table(table, f"{directory}/penguins.sav")
    """
    check_table_path(path)
    frame = convert_to_frame(table)
    variable_labels = {
        _format_name(name): str(label)
        for name, label in get_mapping(frame.attrs, "variable_labels").items()
        if name in frame and label
    }
    value_labels = {
        _format_name(name): labels
        for name, labels in get_mapping(frame.attrs, "value_labels").items()
        if name in frame and isinstance(labels, Mapping)
    }
    frame, suffix = _flatten_axes(frame), Path(path).suffix.lower()
    if suffix != ".parquet":
        frame = pd.DataFrame({name: _normalise_column(column) for name, column in frame.items()})
    write_file(path, ENCODERS[suffix](frame, variable_labels, value_labels))


def check_table_path(path: Any, name: str = "path") -> None:
    """Raise `DataError` unless `path`, the value of the option `name`, has a supported suffix."""
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in ENCODERS:
        raise DataError(f"{name} must end with one of {', '.join(ENCODERS)}; got {path!r:.200}.")


def _format_name(name: Any) -> str:
    return " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _flatten_axes(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` without `attrs`, with distinct text names and its row names as columns."""
    frame = frame.set_axis(list(map(_format_name, frame.columns)), axis=1)
    frame.attrs = {}
    index = frame.index
    is_counter = index.name is None and index.dtype.kind in "iu"
    if is_counter or (index.name in frame and index.equals(pd.Index(frame[index.name]))):
        frame = frame.reset_index(drop=True)
    else:
        default_names = [ROW_LABEL_COLUMN + "_" * level for level in range(index.nlevels)]
        names = [
            str(name or default) for name, default in zip(index.names, default_names, strict=True)
        ]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    for name in frame.columns[frame.columns.duplicated()][:1]:
        raise DataError(f"More than one column is named {name!r}. Rename or drop one.")
    if frame.columns.empty:
        raise DataError("table has no columns.")
    return frame


def _normalise_column(column: pd.Series) -> pd.Series:
    """Return `column` in a NumPy dtype where it has one, with dates in UTC and no time zone."""
    normalised: pd.Series = normalise_dtype(column)
    is_aware = isinstance(normalised.dtype, pd.DatetimeTZDtype)
    return normalised.dt.tz_convert(None) if is_aware else normalised


def _encode_workbook(
    table: pd.DataFrame, variable_labels: VariableLabels, value_labels: ValueLabels
) -> bytes:
    """Return a workbook with a sheet of data, and a sheet of variable labels if there are any."""
    if len(table) >= excel_cells.MAX_ROWS or table.shape[1] > excel_cells.MAX_COLUMNS:
        raise DataError(
            f"table has {len(table):,} rows and {table.shape[1]:,} columns, and a sheet holds "
            f"{excel_cells.MAX_ROWS - 1:,} and {excel_cells.MAX_COLUMNS:,}. Use another format."
        )
    sheets = {"Data": table}
    if variable_labels:
        sheets[LABEL_SHEET_NAME] = pd.DataFrame(
            variable_labels.items(), columns=["variable", "label"]
        )
    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer, excel_cells.WORKBOOK_OPTIONS) as book:
        formats = excel_cells.add_cell_formats(book)
        for sheet_name, frame in sheets.items():
            sheet = book.add_worksheet(sheet_name)
            sheet.freeze_panes(1, 0)
            for column_index, (name, column) in enumerate(frame.items()):
                width = max(len(str(value)) for value in [name, *column[:20]])
                sheet.set_column(column_index, column_index, min(60, width + 2))
                sheet.write_string(0, column_index, name, formats["heading"])
            rows = zip(*(column.astype(object) for _, column in frame.items()), strict=True)
            for row_index, row in enumerate(rows, 1):
                for column_index, value in enumerate(row):
                    excel_cells.write_cell(sheet, row_index, column_index, value, formats)
    return buffer.getvalue()


ENCODERS: dict[str, Callable[[pd.DataFrame, VariableLabels, ValueLabels], bytes]] = {
    ".csv": lambda table, *_: encode_csv(table),
    ".xlsx": _encode_workbook,
    ".parquet": encode_parquet,
    **{
        suffix: partial(encode_labelled_file, program=program)
        for suffix, program in PROGRAM_BY_SUFFIX.items()
    },
}
