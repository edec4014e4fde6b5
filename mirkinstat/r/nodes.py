"""Encoding of Python values as the nodes that R's decoder reads."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from mirkinstat.data.features.feature import DAY, EPOCH
from mirkinstat.data.sources.r_embedded import Node
from mirkinstat.data.sources.r_objects import NA_INTEGER, SECONDS_PER_UNIT

NA_REAL = 0x7FF00000000007A2  # the bits of R's NA_real_
MAX_UNFACTORIZED_LENGTH = 100
NULL: Node = ["NULL", bytearray(), {}]


class EncodedNode(list[Any]):
    """A node that `encode_value` passes through unchanged."""


def encode_value(value: Any) -> Node:
    """Encode a frame as a data frame, a Series as a named vector, a mapping as a named list."""
    if value is None:
        return NULL
    if isinstance(value, EncodedNode):
        return value
    if isinstance(value, pd.DataFrame):
        return encode_data_frame(value)
    if isinstance(value, pd.Series):
        names = None if is_row_counter(value.index) else format_labels(value.index)
        return set_attributes(_encode_column(value), {"names": names})
    if isinstance(value, Mapping):
        return set_attributes(encode_list(list(value.values())), {"names": format_labels(value)})
    if isinstance(value, np.ndarray):
        shape = value.shape if value.ndim > 1 else None
        return set_attributes(_encode_column(pd.Series(value.ravel("F"))), {"dim": shape})
    if isinstance(value, pd.Index):
        return _encode_column(pd.Series(value.to_flat_index()))
    if isinstance(value, bytes):
        return ["raw", bytearray(value), {}]
    if isinstance(value, float):
        return _encode_numbers(np.array([value], "<f8"), "f")
    if not isinstance(value, tuple | list):
        value = [value]
    if all(isinstance(item, str) for item in value):
        return _encode_text(value, np.arange(len(value)))
    if any(types.is_list_like(item) for item in value):
        return encode_list(value)
    return _encode_column(pd.Series(list(value)))


def encode_list(items: Any) -> Node:
    return ["list", [encode_value(item) for item in items], {}]


def set_attributes(node: Node, attributes: Mapping[str, Any]) -> EncodedNode:
    kind, payload, existing = node
    added = {name: encode_value(value) for name, value in attributes.items() if value is not None}
    return EncodedNode([kind, payload, existing | added])


def is_row_counter(index: pd.Index[Any]) -> bool:
    """Return whether `index` is the consecutive integers from 0 or from 1."""
    ranges = (pd.RangeIndex(start, start + len(index)) for start in (0, 1))
    return index.dtype.kind in "iu" and any(map(index.equals, ranges))


def encode_data_frame(
    frame: pd.DataFrame, *, tidy: bool = False, groups: Any = None
) -> EncodedNode:
    """Encode `frame`. Its index becomes row names, or columns if `tidy` or if it is not unique.

    The first index column is a factor if all its values are in `groups`.
    """
    index = frame.index
    is_default_index = is_row_counter(index) and index.name is None
    can_name_rows = index.nlevels == 1 and not index.hasnans and index.is_unique
    row_names: Any = np.array([NA_INTEGER, -len(frame)], "<i4")
    row_names = EncodedNode(["integer", bytearray(row_names.data if len(frame) else b""), {}])
    names = format_labels(frame.columns)
    if all(dtype == np.float64 for dtype in frame.dtypes):  # a Series per column is slower
        columns = [_encode_numbers(values, "f") for values in frame.to_numpy().T]
    else:
        columns = [_encode_column(values) for _, values in frame.items()]
    if not is_default_index and (tidy or not can_name_rows):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        keys = [_encode_index_level(levels[0], groups), *map(_encode_index_level, levels[1:])]
        names = _make_names_unique([name or "term" for name in index.names], names) + names
        columns = [*keys, *columns]
    elif not is_row_counter(index):
        row_names = format_labels(index)
    attributes = {"names": names, "row.names": row_names, "class": "data.frame"}
    return set_attributes(["list", columns, {}], attributes)


def _encode_index_level(level: pd.Index[Any], groups: pd.Index[Any] | None = None) -> Node:
    """Encode `level` as a factor if all its values are in `groups`, and otherwise as a column."""
    if groups is not None and (codes := groups.get_indexer(level)).min(initial=0) >= 0:
        return _encode_factor(codes, groups, "factor")
    if isinstance(level.dtype, pd.StringDtype):
        return _encode_strings(level.array)
    return _encode_column(pd.Series(level))


def _encode_factor(codes: Any, levels: pd.Index[Any], classes: str | list[str]) -> Node:
    node = ["integer", _encode_codes(codes), {}]
    return set_attributes(node, {"levels": format_labels(levels), "class": classes})


def _encode_strings(strings: Any) -> Node:
    """Encode a pandas string array. A short one is not factorized, which has a fixed cost."""
    if len(strings) > MAX_UNFACTORIZED_LENGTH:
        indices, distinct = strings.factorize()
        return _encode_text(distinct.tolist(), indices)
    values = strings.tolist()
    indices = [index if isinstance(value, str) else -1 for index, value in enumerate(values)]
    return _encode_text(list(map(str, values)), np.array(indices, int))


def _make_names_unique(names: Sequence[Any], reserved: Any) -> list[str]:
    """Return `names`, prefixed with dots until they are distinct and not in `reserved`."""
    unique_names: list[str] = []
    for name in map(str, names):
        while name in reserved or name in unique_names:
            name = f".{name}"
        unique_names.append(name)
    return unique_names


def format_labels(labels: Iterable[Any]) -> list[str]:
    """Return `labels` as R formats them. The parts of a tuple are joined by dots."""
    listed = labels.tolist() if isinstance(labels, pd.Index) else labels
    return [label if type(label) is str else _format_label(label) for label in listed]


def _format_label(label: Any) -> str:
    if isinstance(label, tuple):
        return ".".join(filter(None, format_labels(label)))
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _encode_text(distinct: Sequence[str], indices: Any) -> Node:
    text = "".join([f"{value.replace(chr(0), ' ')}\0" for value in distinct])
    return ["character", [bytearray(text, "utf-8", "backslashreplace"), _encode_codes(indices)], {}]


def _encode_column(column: pd.Series[Any]) -> Node:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _encode_numbers(column.to_numpy().astype("<f8", copy=False), column.dtype.kind)
    if isinstance(column.dtype, pd.StringDtype):
        return _encode_strings(column.array)
    if column.dtype == object:
        column = _infer_column_dtype(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        classes = ["ordered", "factor"] if column.cat.ordered else "factor"
        return _encode_factor(column.cat.codes.to_numpy(), column.cat.categories, classes)
    if types.is_datetime64_any_dtype(column):
        return _encode_times(column)
    if types.is_timedelta64_dtype(column):
        days = _encode_column(column.dt.total_seconds() / SECONDS_PER_UNIT["days"])
        return set_attributes(days, {"units": "days", "class": "difftime"})
    if not types.is_numeric_dtype(column):
        text = column if isinstance(column.dtype, pd.StringDtype) else column.astype("str")
        return _encode_strings(text.array)
    return _encode_numbers(column.to_numpy("<f8", na_value=np.nan), column.dtype.kind)


def _encode_numbers(values: NDArray[Any], dtype_kind: str) -> Node:
    """Return the float64 `values` as the R type for `dtype_kind`. Large integers are doubles."""
    is_missing = np.isnan(values)
    if dtype_kind == "f" or (np.abs(values) >= -NA_INTEGER).any():
        return ["double", bytearray(np.where(is_missing, NA_REAL, values.view("<i8")).data), {}]
    r_type = "logical" if dtype_kind == "b" else "integer"
    return [r_type, bytearray(np.where(is_missing, NA_INTEGER, values).astype("<i4").data), {}]


def _infer_column_dtype(column: pd.Series[Any]) -> pd.Series[Any]:
    """Return an object `column` in a dtype that holds all its values, if one exists."""
    kind = types.infer_dtype(column.dropna())
    if kind == "date":
        return pd.to_datetime(column)
    if kind.startswith("mixed"):
        column = column.map(_convert_to_days)
    if kind != "string" and kind != "boolean":
        are_numbers = [isinstance(value, numbers.Real) for value in column.dropna()]
        if kind != "integer" and all(are_numbers):
            return pd.to_numeric(column).astype(float)
    return column.convert_dtypes()


def _convert_to_days(value: Any) -> Any:
    """Return a date or duration in days, so that a column mixed with numbers stays numeric."""
    if isinstance(value, pd.Timestamp):
        value = value.tz_localize(None) - EPOCH
    return value / DAY if isinstance(value, pd.Timedelta) else value


def _encode_codes(indices: Any) -> bytearray:
    """Return 0-based `indices` as R's 1-based codes, with NA for -1."""
    codes = np.add(indices, 1, dtype="<i4")
    codes[indices < 0] = NA_INTEGER
    return bytearray(codes.data)


def _encode_times(column: pd.Series[Any]) -> Node:
    zone = column.dt.tz
    since_epoch = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    seconds = since_epoch.dt.total_seconds()
    if zone is None and not (seconds % SECONDS_PER_UNIT["days"]).any():
        return set_attributes(_encode_column(seconds / SECONDS_PER_UNIT["days"]), {"class": "Date"})
    attributes = {"tzone": getattr(zone, "key", "UTC"), "class": ["POSIXct", "POSIXt"]}
    return set_attributes(_encode_column(seconds), attributes)
