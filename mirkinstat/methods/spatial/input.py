"""Read a signal or an image from an array or a table."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.matrices.labelled_matrix import check_magnitude, read_labelled_matrix
from mirkinstat.errors import DataError

MAX_VALUES = 40_000_000
MAX_SIGNAL_CHANNELS = 4  # a table with more columns defaults to an image

Kind = Literal["signal", "image"]


@dataclass(frozen=True, eq=False)
class Layout(Frozen):
    """The shape and labels of the input, which a reconstruction restores.

    Attributes
    ----------
    index, columns
        The labels of a table. A Series has its name as its one column, and a shape of length 1.
    """

    kind: Kind
    shape: tuple[int, ...]
    index: pd.Index | None = None
    columns: pd.Index | None = None

    def build_channel_index(self, channel_count: int) -> pd.Index:
        """Return the column labels of a multichannel signal, or else numbers from 1."""
        if self.kind == "signal" and self.columns is not None and channel_count > 1:
            return self.columns.rename("channel")
        return pd.RangeIndex(1, channel_count + 1, name="channel")

    def build_entity_index(self) -> pd.Index:
        """Return the labels of a signal's samples, or the row and column of each pixel."""
        rows = pd.RangeIndex(self.shape[0]) if self.index is None else self.index
        if self.kind == "signal":
            return rows
        width = (*self.shape, 1)[1]
        columns = pd.RangeIndex(width) if self.columns is None else self.columns
        return pd.MultiIndex.from_product([rows, columns], names=["row", "column"])

    def restore_shape(self, pixels: Floats) -> Any:
        """Return (height, width, channels) `pixels` in the input's shape and container type."""
        values = pixels.reshape(self.shape)
        if self.columns is None:
            return values
        if values.ndim == 1:
            return pd.Series(values, self.index, name=self.columns[0])
        return pd.DataFrame(values, self.index, self.columns)


def read_pixels(array: Any, kind: Kind | None) -> tuple[Floats, Layout, list[str]]:
    """Return (height, width, channels) values, their layout and notes. A signal has width 1."""
    notes: list[str] = []
    index = columns = None
    if (
        size := np.prod([n for n in getattr(array, "shape", ()) if isinstance(n, int)])
    ) > MAX_VALUES:
        raise DataError(
            f"The input has {size:,} values, and the limit is {MAX_VALUES:,}. Analyse it in parts."
        )
    if isinstance(array, pd.Series):
        values, index, columns = (
            _convert_to_floats(array),
            array.index,
            pd.Index([array.name], dtype=object),
        )
    elif isinstance(array, np.ndarray | list | tuple) or hasattr(array, "__array_interface__"):
        values = _convert_to_floats(array)
    else:
        frame, notes = read_labelled_matrix(array, MAX_VALUES)
        values, index, columns = frame.to_numpy(), frame.index, frame.columns
        if kind is None:
            kind = "signal" if len(columns) <= MAX_SIGNAL_CHANNELS else "image"
            if len(columns) > 1:
                alternative = "image" if kind == "signal" else "signal"
                description = (
                    "a grey image"
                    if alternative == "signal"
                    else "a signal with a column per channel"
                )
                notes.append(
                    f'The table is taken for {description}; kind="{alternative}" says otherwise.'
                )
    _validate_values(values, index)
    kind = kind or ("signal" if values.shape[1:] in ((), (1,)) else "image")
    if kind == "signal" and values.ndim == 3:
        raise DataError("A signal has one dimension, or two with its channels. This input has 3.")
    width = 1 if kind == "signal" else (*values.shape, 1)[1]
    pixels = np.ascontiguousarray(values.reshape(len(values), width, -1))
    return pixels, Layout(kind, values.shape, index, columns), notes


def _convert_to_floats(array: Any) -> Floats:
    """Return `array` as floats of the same shape, with NaN for masked values."""
    try:
        if np.iscomplexobj(array):
            raise TypeError("it holds complex numbers")
        return np.ma.filled(np.asanyarray(array, float), np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"A signal or image must be an array of real numbers: {error}.") from error


def _validate_values(values: Floats, index: pd.Index | None) -> None:
    """Raise DataError for an unsupported shape, a non-finite value or an extreme range."""
    if not 1 <= values.ndim <= 3 or not 2 <= values.size <= MAX_VALUES:
        raise DataError(
            f"Expected a signal, a grey image or height × width × channels, with from 2 to "
            f"{MAX_VALUES:,} values; got the shape {values.shape}."
        )
    value_range = float(values.max()) - float(values.min())
    if not np.isfinite(value_range) and len(invalid_indices := np.argwhere(~np.isfinite(values))):
        row, *rest = invalid_indices[0].tolist()
        location = ", ".join(map(str, [row if index is None else index[row], *rest]))
        raise DataError(
            f"The value at [{location}] is {values[row, *rest]}, and a signal or image needs every "
            "value. Impute it, or crop the input."
        )
    check_magnitude(value_range, "differences between the values")
