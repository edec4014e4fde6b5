"""Codecs for the values in a saved result. Codec names and part names are in the saved format."""

import datetime as dt
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from pandas.tseries.frequencies import to_offset

Parts = dict[str, Any]

MAX_UNPACKED_CELLS = 2_000  # a longer array is packed, as base64 of its little-endian bytes


class Codec(NamedTuple):
    """A pair of functions such that ``decode(**encode(value))`` equals a value of `value_type`."""

    value_type: Any
    encode: Callable[[Any], Parts]
    decode: Callable[..., Any]


def _create_attribute_encoder(*names: str) -> Callable[[Any], Parts]:
    """Return an encoder whose parts are the attributes `names`."""
    return lambda value: {name: getattr(value, name) for name in names}


def _create_text_codec(
    value_type: Any, to_text: Callable[[Any], str], from_text: Callable[[str], Any]
) -> Codec:
    """Return a codec with the single part "text"."""
    return Codec(value_type, lambda value: {"text": to_text(value)}, lambda text: from_text(text))


def _encode_array(array: NDArray[Any]) -> Parts:
    """Return the dtype, shape and flattened cells, in base64 if numeric and long."""
    parts = {"dtype": array.dtype.str, "shape": array.shape}
    cells = array.ravel()
    if cells.dtype.kind in "mM":
        cells = cells.view(np.int64)
    if cells.size <= MAX_UNPACKED_CELLS or cells.dtype.kind not in "biuf":
        return parts | {"cells": tuple(cells.tolist())}
    if cells.dtype.kind in "iu" and cells.min() >= 0:
        cells = cells.astype(np.min_scalar_type(cells.max()))
    cells = cells.astype(cells.dtype.newbyteorder("<"), copy=False)
    return parts | {"packed": cells.dtype.str, "cells": b64encode(cells.tobytes()).decode()}


def _decode_array(dtype: str, shape: tuple[int, ...], cells: Any, packed: str = "") -> NDArray[Any]:
    """Return the array of `shape`. `packed` is the dtype of base64 `cells`, or ""."""
    if packed:
        return np.frombuffer(b64decode(cells), packed).astype(dtype).reshape(shape)
    return np.fromiter(cells, dtype, len(cells)).reshape(shape)


def _get_backing_array(labelled: pd.Series | pd.Index) -> Any:
    """Return the values (n,) as a numpy array, or as an extension array for other dtypes."""
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _encode_series(series: pd.Series) -> Parts:
    """Return the name, index and values of `series`."""
    return {"name": series.name, "index": series.index, "values": _get_backing_array(series)}


def _decode_series(values: Any, index: Any = None, name: Any = None, attrs: Any = ()) -> pd.Series:
    """Return the series with these parts, in the dtype of `values`. Version 0.1 wrote `attrs`."""
    series: pd.Series = pd.Series(values, index, dtype=values.dtype, name=name, copy=False)
    return series


def _encode_frame(frame: pd.DataFrame) -> Parts:
    """Return the axes and values: a matrix if of one numpy dtype, else an array per column."""
    dtypes = set(frame.dtypes)
    is_matrix = len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)
    values = (
        frame.to_numpy()
        if is_matrix
        else tuple(_get_backing_array(cells) for _, cells in frame.items())
    )
    return {"index": frame.index, "columns": frame.columns, "values": values}


def _decode_frame(index: Any, columns: Any, values: Any) -> pd.DataFrame:
    """Return the frame of `values`: a matrix (rows, columns), or a tuple of columns."""
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, index, columns, dtype=values.dtype, copy=False)
    frame = pd.DataFrame(dict(enumerate(map(_decode_series, values))), pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(columns, axis=1)


def _encode_index(index: pd.Index) -> Parts:
    """Return the values and name of `index`, and its frequency if that round-trips."""
    parts = {"values": _get_backing_array(index), "name": index.name}
    is_regular = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq
    if is_regular and to_offset(frequency := index.freqstr) == index.freq:  # type: ignore[attr-defined]
        parts["frequency"] = frequency
    return parts


def _decode_index(values: Any, name: Any, frequency: str = "") -> Any:
    """Return the index with these parts, in the dtype of `values`."""
    index: Any = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _encode_multi_index(index: pd.MultiIndex) -> Parts:
    """Return the levels, codes and names of `index`."""
    return {name: tuple(getattr(index, name)) for name in ("levels", "codes", "names")}


def _encode_time_zone(zone: dt.tzinfo) -> Parts:
    """Return the IANA name of `zone`, or its UTC offset if it has no name."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return {"name": name} if name else {"offset": zone.utcoffset(None) or dt.timedelta()}


def _decode_time_zone(name: str = "", offset: dt.timedelta = dt.timedelta()) -> dt.tzinfo:
    """Return the time zone `name`, or a fixed `offset` if `name` is empty."""
    return ZoneInfo(name) if name else dt.timezone(offset)


def _decode_timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    """Return the instant `utc` in `zone`, or naive if `zone` is None."""
    return pd.Timestamp(utc, tz="UTC").tz_convert(zone)


def _encode_masked_array(array: Any) -> Parts:
    """Return the values (n,) and, as "gaps", the mask (n,) of missing values."""
    return {"values": array.to_numpy(array.dtype.numpy_dtype, na_value=0), "gaps": array.isna()}


def _decode_masked_array(values: NDArray[Any], gaps: NDArray[np.bool_]) -> ExtensionArray:
    """Return the nullable array (n,) of `values`, missing where the mask `gaps` is true."""
    array: ExtensionArray = pd.array(values)
    array[gaps] = pd.NA
    return array


def _encode_extension_array(array: Any) -> Parts:
    """Return the dtype name and the cells as an object array (n,)."""
    return {"dtype": array.dtype.name, "cells": array.to_numpy(object, na_value=None)}


def _decode_extension_array(dtype: str, cells: NDArray[Any]) -> Any:
    """Return `cells` (n,) as an array of `dtype`, or unchanged if pandas cannot parse it."""
    try:
        return pd.Series(cells, dtype=dtype).array
    except NotImplementedError:  # pandas cannot read the names of some Arrow types
        return cells


# The first matching codec is used, so a subclass must precede its base class.
CODECS = {
    "number": Codec(
        np.number | np.bool_ | np.datetime64,
        lambda number: {"value": np.array(number)},
        lambda value: value[()],
    ),
    "float": _create_text_codec(float, repr, float),
    "NA": Codec(type(pd.NA), _create_attribute_encoder(), lambda: pd.NA),
    "NaT": Codec(type(pd.NaT), _create_attribute_encoder(), lambda: pd.NaT),
    "list": Codec(list, lambda items: {"items": tuple(items)}, lambda items: list(items)),
    "dict": Codec(
        Mapping, lambda table: {"items": tuple(table.items())}, lambda items: dict(items)
    ),
    "array": Codec(np.ndarray, _encode_array, _decode_array),
    "Series": Codec(pd.Series, _encode_series, _decode_series),
    "DataFrame": Codec(pd.DataFrame, _encode_frame, _decode_frame),
    "RangeIndex": Codec(
        pd.RangeIndex, _create_attribute_encoder("start", "stop", "step", "name"), pd.RangeIndex
    ),
    "MultiIndex": Codec(pd.MultiIndex, _encode_multi_index, pd.MultiIndex),
    "Index": Codec(pd.Index, _encode_index, _decode_index),
    "Categorical": Codec(
        pd.Categorical,
        _create_attribute_encoder("codes", "categories", "ordered"),
        pd.Categorical.from_codes,
    ),
    "zoned times": Codec(
        pd.arrays.DatetimeArray,
        lambda times: {"utc": times.tz_convert(None).to_numpy(), "zone": times.tz},
        lambda utc, zone: pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array,
    ),
    "periods": Codec(
        pd.arrays.PeriodArray,
        lambda periods: {"ordinals": periods.asi8, "frequency": periods.freqstr},
        lambda ordinals, frequency: pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).array,
    ),
    "intervals": Codec(
        pd.arrays.IntervalArray,
        _create_attribute_encoder("left", "right", "closed"),
        pd.arrays.IntervalArray.from_arrays,
    ),
    "nullable": Codec(
        pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray,
        _encode_masked_array,
        _decode_masked_array,
    ),
    "cells": Codec(ExtensionArray, _encode_extension_array, _decode_extension_array),
    "Timestamp": Codec(
        pd.Timestamp, lambda time: {"utc": time.asm8, "zone": time.tz}, _decode_timestamp
    ),
    "Timedelta": Codec(pd.Timedelta, lambda span: {"value": span.asm8}, pd.Timedelta),
    "Period": Codec(
        pd.Period, lambda period: {"ordinal": period.ordinal, "freq": period.freqstr}, pd.Period
    ),
    "Interval": Codec(
        pd.Interval, _create_attribute_encoder("left", "right", "closed"), pd.Interval
    ),
    "zone": Codec(dt.tzinfo, _encode_time_zone, _decode_time_zone),
    "timedelta": Codec(
        dt.timedelta, _create_attribute_encoder("days", "seconds", "microseconds"), dt.timedelta
    ),
    "datetime": _create_text_codec(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": _create_text_codec(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": _create_text_codec(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "Decimal": _create_text_codec(Decimal, str, Decimal),
    "UUID": _create_text_codec(UUID, str, UUID),
    "bytes": _create_text_codec(bytes, bytes.hex, bytes.fromhex),
}
