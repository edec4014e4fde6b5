"""Eurostat's observation flags, as in `31.5 bp`, and its missing-value marker, a colon."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from mirkinstat.data.io.cell_grid import TEXT
from mirkinstat.data.io.layout import RawTable
from mirkinstat.data.text.columns import MISSING_MARKERS

# The bulk download's first column name, such as unit,geo\time or freq,geo\TIME_PERIOD.
KEY_COLUMN_PATTERN = re.compile(r"(?i)[\w,]+\\(time(_period)?|geo)")
FLAGS = r"(?:(?: +| *\()(?:[bcdefimnprsuz]{1,4}|\|?@?[CN])\)?|@[CN])?"
FLAGGED_VALUE = rf"^\s*(?:(-?\d[\d.,]*)|:)?{FLAGS}\s*$"
# Other flags, such as d and s, could be units.
UNAMBIGUOUS_FLAG_PATTERN = re.compile(r"-?\d[\d.,]* ([bepu]{1,3})")
MISSING_VALUE_PATTERN = re.compile(f":{FLAGS}")


def uses_flags(names: Sequence[str], sample: Iterable[Sequence[str]]) -> bool:
    """Return whether `names` or the columns in `sample` follow Eurostat's conventions."""
    cells = [cell for column in sample for cell in column]
    flags = {match[1] for match in map(UNAMBIGUOUS_FLAG_PATTERN.fullmatch, cells) if match}
    return (
        len(flags) > 1
        or any(map(KEY_COLUMN_PATTERN.fullmatch, names[:1]))
        or any(map(MISSING_VALUE_PATTERN.fullmatch, cells))
    )


def strip_flags(table: RawTable) -> RawTable:
    """Return `table` without flags in the columns that otherwise hold only numbers."""
    columns, flagged_count, missing_count = table.columns.columns, 0, 0
    markers = pa.array(MISSING_MARKERS, TEXT)
    for index, column in enumerate(columns):
        if column.type != TEXT:
            continue
        is_marker = pc.is_in(pc.utf8_lower(column), markers)
        is_value = pc.and_(
            pc.match_substring_regex(column, FLAGGED_VALUE),
            pc.match_substring_regex(column, r"[\d:]|^\s*$"),
        )
        if pc.all(pc.or_(is_value, is_marker)).as_py():
            numbers = pc.replace_substring_regex(column, FLAGGED_VALUE, r"\1")
            columns[index] = pc.if_else(pc.equal(numbers, ""), None, numbers)
            flagged_count += pc.count_substring_regex(column, r"\d[ (]*[a-z]").to_pandas().sum()
            missing_count += pc.count_substring(column, ":").to_pandas().sum()
    count_by_description = {
        "Values whose flag is removed, as in '31 b'": flagged_count,
        "Cells that read ':', which count as missing": missing_count,
    }
    notes = [f"{text}: {count:,.0f}." for text, count in count_by_description.items() if count]
    columns = pa.table(columns, table.columns.column_names)
    return replace(table, columns=columns, notes=table.notes + notes)
