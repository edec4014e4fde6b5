"""Conversion of any table to a numeric matrix with row and column labels."""

import math
import numbers
from collections.abc import Hashable, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mirkinstat.arrays import Floats
from mirkinstat.data.sources.frames import convert_to_frame, get_notes
from mirkinstat.errors import DataError

MAX_CELLS = 100_000_000  # 800 MB a copy
MAX_CELL_MAGNITUDE = 1e70
LABEL_HEADERS = {"", "index", "unnamed: 0", "id"}
MIN_SEQUENTIAL_ID_ROWS = 8  # a shorter run of consecutive integers may be data


def read_labelled_matrix(data: Any, max_cells: int = MAX_CELLS) -> tuple[pd.DataFrame, list[str]]:
    """Return `data` as a float frame with NaN for missing values, and notes on assumptions.

    The frame may share memory with the input: copy its values before writing to them.
    """
    check_matrix_size(data, max_cells)
    frame = convert_to_frame(data.toarray() if hasattr(type(data), "toarray") else data)
    check_matrix_size(frame, max_cells)
    notes = list(get_notes(frame))
    frame = _resolve_text_column(frame, notes)
    if _has_label_column(frame):
        header = frame.columns[0]
        is_named = str(header).lower() not in LABEL_HEADERS
        labels = pd.Index(frame.iloc[:, 0].tolist(), name=header if is_named else None)
        frame = frame.iloc[:, 1:].set_axis(labels)
        notes.append(f"{f'Column {header!r}' if is_named else 'The first column'} names the rows.")
    if frame.empty:
        raise DataError(
            f"The matrix has {len(frame)} rows and {frame.shape[1]} columns of numbers. "
            "It needs at least one of each."
        )
    rows, columns = (
        _validate_labels(frame.index, "row", notes),
        _validate_labels(frame.columns, "column", notes),
    )
    values = _convert_to_floats(frame)
    if (is_infinite := np.isinf(values)).any():
        row, column = np.argwhere(is_infinite)[0]
        raise DataError(
            f"{_describe_cell(rows[row], columns[column])} is {values[row, column]}. "
            "Replace it with a finite number, or leave it empty."
        )
    return pd.DataFrame(values, rows, columns, copy=False), notes


def check_matrix_size(data: Any, max_cells: int = MAX_CELLS) -> None:
    """Raise `DataError` if the shape of `data` exceeds `max_cells`, before any copy is made."""
    shape: tuple[Any, ...] = getattr(data, "shape", ())
    if isinstance(data, list | tuple) and data and isinstance(data[0], Sized):
        shape = (len(data), len(data[0]))
    has_known_shape = len(shape) == 2 and all(isinstance(side, numbers.Integral) for side in shape)
    if (
        has_known_shape and int(shape[0]) * (int(shape[1]) - 1) > max_cells
    ):  # a column may hold labels
        side = math.isqrt(max_cells)
        raise DataError(
            f"The matrix is {shape[0]:,} × {shape[1]:,}, too large for this method, which holds "
            f"every cell in memory. The limit is {max_cells:,} cells, such as {side:,} × {side:,}. "
            "Analyse a part of it."
        )


def check_magnitude(
    magnitude: float, description: str = "cells", bound: float = MAX_CELL_MAGNITUDE
) -> None:
    """Raise `DataError` if nonzero `magnitude` is outside (1/bound, bound), to protect squares."""
    if magnitude and not 1 / bound < magnitude < bound:
        raise DataError(
            f"The {description} are of the order of {magnitude:.0e}, too extreme to square and "
            "add up. Rescale them."
        )


def align_cell_weights(weights: Any, frame: pd.DataFrame) -> Floats:
    """Return weights of `frame.shape`, aligned by label on each labelled axis of `weights`."""
    weight_frame, _ = read_labelled_matrix(weights)
    if weight_frame.shape != frame.shape:
        raise DataError(
            f"The weights are {len(weight_frame)} × {weight_frame.shape[1]}, but the matrix is "
            f"{len(frame)} × {frame.shape[1]}. Give one weight for each cell."
        )
    for axis, weight_labels, expected_labels in zip(
        (0, 1), weight_frame.axes, frame.axes, strict=True
    ):
        if isinstance(weights, pd.DataFrame) or not weight_labels.equals(
            pd.RangeIndex(len(weight_labels))
        ):
            positions = weight_labels.get_indexer(expected_labels)
            for label in expected_labels[positions < 0][:1]:
                raise DataError(
                    f"The weights have no {('row', 'column')[axis]} {str(label)!r}. Give them the "
                    "labels of the matrix, or pass a plain array."
                )
            weight_frame = weight_frame.iloc[:, positions] if axis else weight_frame.iloc[positions]
    values = np.where(frame.isna(), 0.0, weight_frame.to_numpy())
    for row, column in np.argwhere(~(values >= 0))[:1]:
        raise DataError(
            f"{_describe_cell(frame.index[row], frame.columns[column])} has the weight "
            f"{values[row, column]:g}. A weight must be a number, not negative."
        )
    check_magnitude(float(values.max()), "weights")
    return values


def _has_label_column(frame: pd.DataFrame) -> bool:
    """Return whether the first column has no header, or holds names, dates or sequential IDs."""
    if frame.empty or not types.is_integer_dtype(frame.index):
        return False
    header, column = frame.columns[0], frame.iloc[:, 0]
    if str(header).lower() in LABEL_HEADERS:
        return True
    if types.is_datetime64_any_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if not types.is_numeric_dtype(column):
        # A mostly numeric column is data with invalid cells, unless it matches the headers.
        is_text = pd.to_numeric(column, errors="coerce").isna() & column.notna()
        return bool(is_text.mean() >= 0.5) or _matches_headers(frame)
    if not isinstance(header, str):
        return False
    is_sequential = types.is_integer_dtype(column) and _is_consecutive(column)
    could_be_data = len(frame) < MIN_SEQUENTIAL_ID_ROWS or len(frame) == frame.shape[1]
    return (is_sequential and not could_be_data) or _matches_headers(frame)


def _is_consecutive(column: pd.Series) -> bool:
    """Return whether each value of `column` is the previous one plus 1."""
    return bool((np.diff(column.to_numpy(np.float64, na_value=np.nan)) == 1).all())


def _matches_headers(frame: pd.DataFrame) -> bool:
    """Return whether the first column lists the other columns' names, as in a square matrix."""
    return sorted(map(str, frame.iloc[:, 0])) == sorted(map(str, frame.columns[1:]))


def _resolve_text_column(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `frame` with its one non-leading text column moved first, or dropped if labelled."""
    text_indices = [
        position
        for position, dtype in enumerate(frame.dtypes)
        if position and dtype.kind == "O" and _is_text_only(frame.iloc[:, position])
    ]
    if len(text_indices) != 1 or frame.shape[1] < 3:
        return frame
    (text_index,) = text_indices
    other_indices = [position for position in range(frame.shape[1]) if position != text_index]
    if _has_label_column(frame) or not isinstance(frame.index, pd.RangeIndex):
        notes.append(f"Column {frame.columns[text_index]!r} holds no number, and is left out.")
        return frame.iloc[:, other_indices]
    return (
        frame.iloc[:, [text_index, *other_indices]]
        if frame.iloc[:, text_index].is_unique
        else frame
    )


def _is_text_only(column: pd.Series) -> bool:
    """Return whether `column` has values and none starts with a number."""
    cells = column.dropna().astype(str)
    return bool(len(cells) and not cells.str.contains(r"^\W*\d").any())


def _validate_labels(labels: pd.Index, axis_name: str, notes: list[str]) -> pd.Index:
    """Return `labels` as a flat index without missing values. Raise for duplicates."""
    if isinstance(labels, pd.MultiIndex):
        labels = pd.Index([" / ".join(map(str, parts)) for parts in labels])
    for position in np.flatnonzero(labels.isna())[:1]:  # often a name that was read as missing
        labels = labels.astype(object).fillna("NA")
        notes.append(f"{axis_name.capitalize()} {position + 1} had no label, and is called 'NA'.")
    for position in np.flatnonzero(labels.duplicated())[:1]:
        first = np.flatnonzero(labels == labels[position])[0]
        raise DataError(
            f"{axis_name.capitalize()}s {first + 1} and {position + 1} are both labelled "
            f"{str(labels[position])!r}. Give each {axis_name} its own label."
        )
    return labels


def _convert_to_floats(frame: pd.DataFrame) -> Floats:
    """Return the cells as floats of `frame.shape`. Raise for a non-numeric cell."""
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        has_numpy_dtypes = all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
        return (
            frame.to_numpy(np.float64)
            if has_numpy_dtypes
            else frame.to_numpy(np.float64, na_value=np.nan)
        )
    values = np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        cells = column.to_numpy(object) if column.dtype.kind not in "mMc" else column.map(str)
        parsed = pd.to_numeric(pd.Series(cells, frame.index), errors="coerce")
        for row in np.flatnonzero(parsed.isna() & column.notna())[:1]:
            raise DataError(
                f"{_describe_cell(frame.index[row], name)} holds {str(column.iloc[row])!r}, "
                "which is not a real number. Correct it, leave it empty, or drop the column."
            )
        values[:, position] = parsed.to_numpy(np.float64, na_value=np.nan)
    return values


def _describe_cell(row: Hashable, column: Hashable) -> str:
    """Return the phrase that identifies a cell in an error message."""
    return f"The cell in row {str(row)!r}, column {str(column)!r}"
