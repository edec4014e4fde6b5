"""The raw cells of a text file or worksheet, before layout detection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mirkinstat.arrays import Bools, Ints

# A chunked Arrow array of TEXT or numbers, with nulls in empty cells, and an Arrow table of them.
ArrowColumn = Any
ArrowTable = Any
TEXT = pa.large_string()


@dataclass(frozen=True)
class CellGrid:
    """Columns of equal length, with a row for every row of the file, empty ones too.

    Attributes
    ----------
    row_lengths
        The number of cells that each row had before short rows were padded.
    separator
        Empty for a sheet.
    """

    columns: ArrowTable
    row_lengths: Ints
    separator: str = ""

    def slice_rows(self, start: int, stop: int | None = None) -> CellGrid:
        """Return the rows `start:stop`."""
        return CellGrid(self.columns[start:stop], self.row_lengths[start:stop], self.separator)

    def iter_row(self, row: int) -> Iterator[str]:
        """Return a lazy iterator over the stripped text cells of `row`."""
        values = (column[row].as_py() for column in self.columns.itercolumns())
        return ("" if value is None else str(value).strip() for value in values)

    def get_rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        """Return rows `start:stop` as tuples of stripped text."""
        row_slice = self.columns[start:stop]
        # Concatenate the columns, so that one Arrow call trims them all.
        stacked = pa.chunked_array(
            [
                chunk if chunk.type == TEXT else chunk.cast(TEXT)
                for column in row_slice.columns
                for chunk in column.chunks
            ],
            TEXT,
        )
        cells = pc.utf8_trim_whitespace(stacked.combine_chunks()).fill_null("").to_numpy(False)
        return list(map(tuple, cells.reshape(-1, len(row_slice)).T.tolist()))

    def find_blank_rows(self) -> Bools:
        """Return a mask of shape (rows,) of the rows that hold only whitespace."""
        is_blank = np.ones(len(self.row_lengths), bool)
        for column in self.columns.itercolumns():
            if column.type != TEXT:
                is_blank &= ~find_nonblank_cells(column)
            else:
                is_blank[is_blank] = ~find_nonblank_cells(
                    column if is_blank.all() else column.filter(is_blank)
                )
            if not is_blank.any():
                break
        return is_blank


def find_nonblank_cells(column: ArrowColumn) -> Bools:
    """Return a mask of shape (rows,) of the cells that are neither null nor whitespace."""
    is_blank = pc.utf8_is_space(column).fill_null(True) if column.type == TEXT else column.is_null()
    mask: Bools = ~is_blank.to_numpy()
    return mask


def build_grid(rows: Sequence[Sequence[str]], separator: str = "") -> CellGrid:
    """Return `rows` as a grid, with short rows padded with nulls."""
    cells = pa.array([cell or None for cell in chain.from_iterable(zip_longest(*rows))], TEXT)
    arrays = [cells.slice(start, len(rows)) for start in range(0, len(cells), len(rows) or 1)]
    columns = pa.Table.from_arrays(arrays, list(map(str, range(len(arrays)))))
    return CellGrid(columns, np.fromiter(map(len, rows), np.int32, len(rows)), separator)
