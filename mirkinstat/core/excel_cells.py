"""Typed cells of an Excel worksheet. Text is never written as a formula or a link."""

import datetime as dt
import math
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.errors import DataError

MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 1_048_576, 16_384, 32_767
EXACT_INTEGER_LIMIT = 10**15  # Excel stores 15 digits; longer integers are written as text
MIN_DATE = dt.datetime(1900, 3, 1)
WORKBOOK_OPTIONS = {"constant_memory": True, "use_zip64": True}
CELL_FORMATS = {
    "heading": {"bold": True, "bottom": 1},
    "day": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "duration": {"num_format": "[h]:mm:ss"},
}


def add_cell_formats(book: Any) -> dict[str, Any]:
    """Register `CELL_FORMATS` with the XlsxWriter workbook `book`, and return them by name."""
    return {name: book.add_format(options) for name, options in CELL_FORMATS.items()}


def write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[str, Any]) -> None:
    """Write `value` in its Excel type. A missing value stays blank."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT_LENGTH:
            raise DataError(
                f"Row {row} of the table {sheet.name!r} has a text of {len(value):,} characters, "
                f"and an Excel cell holds {MAX_TEXT_LENGTH:,}. Write that table as CSV instead."
            )
        sheet.write_string(row, column, value)
    elif isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, value)
    elif _is_exact_number(value):
        sheet.write_number(row, column, value)
    elif pd.api.types.is_scalar(value) and pd.isna(value):
        return
    elif (
        isinstance(value, dt.datetime) and not value.tzinfo and MIN_DATE <= value <= dt.datetime.max
    ):
        cell_format = formats["day" if value.time() == dt.time() else "time"]
        sheet.write_datetime(row, column, value, cell_format)
    elif isinstance(value, dt.timedelta):
        sheet.write_number(row, column, value / dt.timedelta(days=1), formats["duration"])
    else:
        write_cell(sheet, row, column, str(value), formats)


def _is_exact_number(value: Any) -> bool:
    """Return whether `value` is a number that Excel stores without loss."""
    if isinstance(value, int | np.integer):
        return abs(int(value)) < EXACT_INTEGER_LIMIT
    return isinstance(value, float | np.floating) and math.isfinite(value)
