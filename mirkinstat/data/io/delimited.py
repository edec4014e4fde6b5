"""Decode delimited text and parse it into a grid of cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import islice
from mmap import mmap

import numpy as np
import pyarrow as pa
lazy from charset_normalizer import from_bytes
lazy from pyarrow import csv as arrow

from mirkinstat.data.io.cell_grid import TEXT, ArrowTable, CellGrid, build_grid
from mirkinstat.data.io.header import LAYOUT_SAMPLE_ROWS
from mirkinstat.data.io.quotes import check_quotes
from mirkinstat.data.io.separator import detect_separator
from mirkinstat.data.sources.frames import MAX_COLUMNS
from mirkinstat.data.text.numbers import DecimalMark
from mirkinstat.errors import DataError

FileContent = bytes | mmap

# Without this restriction, charset_normalizer detects French text as Baltic.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UTF8_ACCENTED_LETTER = re.compile(rb"\xc3[\xa0-\xbf]")
PADDING_SAMPLE_SIZE = 1 << 18
# The layout sample ends MIN_SAMPLE_ROWS rows after it exceeds MAX_SAMPLE_CELLS cells.
MIN_SAMPLE_ROWS, MAX_SAMPLE_CELLS = 8, 5_000
# Arrow has a fixed cost per column per block, so the block size grows with the column count.
BLOCK_SIZE, BLOCK_SIZE_PER_COLUMN = 1 << 21, 1 << 12


@dataclass(frozen=True)
class DelimitedText:
    """A file's text in UTF-8, and its separator."""

    text: pa.Buffer
    separator: str
    has_quotes: bool
    notes: list[str]

    def read_sample(self, skip: int) -> CellGrid:
        """Return the first `skip` rows and up to `LAYOUT_SAMPLE_ROWS` further non-blank rows."""
        remaining_rows = self._iter_rows()
        rows, nonblank_lengths = list(islice(remaining_rows, skip)), []
        for row in remaining_rows:
            rows.append(row)
            nonblank_lengths += [len(row)] * any(map(str.strip, row))
            if (
                len(nonblank_lengths) == LAYOUT_SAMPLE_ROWS
                or sum(nonblank_lengths[:-MIN_SAMPLE_ROWS]) > MAX_SAMPLE_CELLS
            ):
                break
        if (column_count := max(map(len, rows), default=0)) > MAX_COLUMNS:
            raise DataError(
                f"It has {column_count:,} columns when split at {self.separator!r}, and the limit "
                f"is {MAX_COLUMNS:,}. Select fewer columns, or transpose the table."
            )
        return build_grid(rows, self.separator)

    def slice_from(
        self, start: int, infer_numeric: list[bool], decimal: DecimalMark | None
    ) -> CellGrid:
        """Return the rows from index `start` on.

        A column flagged in `infer_numeric` is numeric if all its cells parse as numbers.
        """
        if (rows := self._parse_with_arrow(start, infer_numeric, decimal)) is None:
            return build_grid(list(self._iter_rows()), self.separator).slice_rows(start)
        return CellGrid(rows, np.full(len(rows), len(infer_numeric), np.int32), self.separator)

    def _iter_rows(self) -> Iterator[list[str]]:
        """Return an iterator over rows of any length, from the standard library's parser."""
        csv.field_size_limit(max(csv.field_size_limit(), min(len(self.text), 2**31 - 1)))
        return csv.reader(_iter_lines(self.text), delimiter=self.separator, skipinitialspace=True)

    def _parse_with_arrow(
        self, start: int, infer_numeric: list[bool], decimal: DecimalMark | None
    ) -> ArrowTable | None:
        """Return the rows from `start` on, or None if Arrow's fast parser cannot handle the text.

        Arrow supports neither ragged rows nor space-padded cells.
        """
        padding = r"\s | \s" if self.separator == " " else re.escape(f'{self.separator} "')
        if re.search(padding.encode(), self.text[:PADDING_SAMPLE_SIZE].to_pybytes()):
            return None
        try:
            rows = arrow.read_csv(
                pa.BufferReader(self.text),
                arrow.ReadOptions(
                    column_names=list(map(str, range(len(infer_numeric)))),
                    skip_rows_after_names=start,
                    block_size=min(
                        BLOCK_SIZE + BLOCK_SIZE_PER_COLUMN * len(infer_numeric), 1 << 30
                    ),
                ),
                arrow.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=self.has_quotes,
                    ignore_empty_lines=False,
                ),
                arrow.ConvertOptions(
                    column_types={
                        str(index): TEXT
                        for index, is_inferred in enumerate(infer_numeric)
                        if not is_inferred
                    },
                    decimal_point=decimal,
                    null_values=[""],
                    true_values=[],
                    false_values=[],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except ValueError:
            return None
        if not rows:
            return None
        for index in np.flatnonzero([dtype == pa.string() for dtype in rows.schema.types]).tolist():
            rows = rows.set_column(index, str(index), rows[index].cast(TEXT))
        return rows


def read_delimited(
    content: FileContent, encoding: str | None, separator: str | None
) -> DelimitedText:
    """Return `content` decoded, with `encoding` and `separator` detected where they are None."""
    codec, text = "utf-8", pa.py_buffer(content)
    if encoding or not _is_utf8(text):
        codec = encoding or _detect_encoding(content)
        text = _transcode_to_utf8(content, codec)
    if "\0" in next(_iter_lines(text), ""):
        raise _build_encoding_error(f"{codec}: its first line has NUL characters")
    if separator is None:
        separator = detect_separator(_iter_lines(text))
    elif len(separator := separator.replace("\\t", "\t")) != 1 or separator in '"\r\n':
        raise DataError(f"separator must be one character, such as ';'; got {separator!r}.")
    note = "The file is read as Windows-1252. If its accents look wrong, give its encoding."
    notes = [note] if not encoding and codec == "cp1252" else []
    if has_quotes := content.find(b'"') >= 0:
        notes += check_quotes(text, separator)
    return DelimitedText(text, separator, has_quotes, notes)


def _detect_encoding(content: FileContent) -> str:
    """Return the member of `ENCODINGS` that decodes `content`."""
    # chunk_size=0 disables language scoring, so the first encoding that decodes is selected.
    match = from_bytes(
        bytes(content), steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _build_encoding_error("UTF-8, UTF-16 or Windows-1252")
    if match.encoding == "cp1252" and UTF8_ACCENTED_LETTER.search(content):
        raise _build_encoding_error("UTF-8 or Windows-1252 throughout")
    return match.encoding


def _transcode_to_utf8(content: FileContent, encoding: str) -> pa.Buffer:
    """Return `content` as validated UTF-8, without a copy if `encoding` is UTF-8."""
    try:
        text = pa.transcoding_input_stream(
            pa.BufferReader(content), encoding, "utf-8"
        ).read_buffer()
    except (ValueError, LookupError) as error:
        raise _build_encoding_error(f"{encoding} throughout") from error
    if not _is_utf8(text):
        raise _build_encoding_error(f"{encoding} throughout")
    return text


def _is_utf8(text: pa.Buffer) -> bool:
    """Return whether `text` is valid UTF-8, without copying it."""
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    try:
        pa.Array.from_buffers(TEXT, 1, [None, offsets, text]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _build_encoding_error(encoding: str) -> DataError:
    """Return the error for a file that does not decode as `encoding`."""
    return DataError(
        f"The file is not text in {encoding}. Give its encoding, such as 'cp1251', 'shift_jis' "
        "or 'utf-16-le', or save it as CSV in UTF-8."
    )


def _iter_lines(text: pa.Buffer) -> Iterator[str]:
    """Return an iterator over the lines, without a BOM or surrounding spaces."""
    return (line.strip(" \n") + "\n" for line in TextIOWrapper(pa.BufferReader(text), "utf-8-sig"))
