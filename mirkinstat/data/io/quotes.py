"""Validation of quotes in delimited text. A stray quote would merge several rows into one cell."""

import re

import numpy as np
import pyarrow as pa

from mirkinstat.errors import DataError

QUOTE, LINE_FEED = ord('"'), ord("\n")


def check_quotes(text: pa.Buffer, separator: str) -> list[str]:
    """Raise `DataError` if a quote opens a cell that spans lines and does not close it.

    Return a note if a closed cell spans lines that each have as many cells as the header.
    """
    if not _has_unpaired_quote(text):
        return []
    escaped = re.escape(separator)
    cell_start = rf"(?:(?<![^{escaped}\r\n])|(?<=\A\xef\xbb\xbf)) *+"
    # Two cells that each hold only a ditto mark would also form a valid quoted cell.
    ditto_marks = (
        rf'(?:{escaped}[^"\r\n]*+[\r\n][^"]*+(?<=[{escaped}\r\n])'
        rf'|[\r\n][^"]*+(?<={escaped}))"(?!")'
    )
    closed_cell = rf'(?!{ditto_marks})(?:[^"]++|"")*+"(?= *(?:[{escaped}\r\n]|\Z))'
    closed_within_line = r'(?:[^"\r\n]++|"")*+"'
    pattern = rf'{cell_start}"(?:{closed_cell}|{closed_within_line}|(?P<stray>))'
    content = text.to_pybytes()
    separator_count = content.partition(b"\n")[0].count(separator.encode())
    notes: list[str] = []
    for match in re.finditer(pattern.encode(), content):
        if match["stray"] is not None:
            line_number = len(content[: match.end()].splitlines())
            raise DataError(
                f"Line {line_number} has a quote that is not closed at the end of its cell. "
                'Close it, remove it, or write it as "" within a quoted cell.'
            )
        counts = {line.count(separator.encode()) for line in match[0].splitlines()[1:-1]}
        if separator_count and counts == {separator_count} and not notes:
            first, last = (
                len(content[:end].splitlines()) for end in (match.start() + 1, match.end())
            )
            notes.append(
                f"Quotes join lines {first} to {last} into one row. Check that they belong."
            )
    return notes


def _has_unpaired_quote(text: pa.Buffer) -> bool:
    """Return whether a line has an odd number of quotes."""
    codes = np.frombuffer(text, np.uint8)
    line_starts = np.append(0, np.flatnonzero(codes == LINE_FEED))
    return len(line_starts) == 1 or bool(
        np.bitwise_xor.reduceat((codes == QUOTE).view(np.uint8), line_starts).any()
    )
