"""Conversion of R vectors, matrices and data frames to pandas, preserving every NA."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import prod
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.record_columns import is_id_column
from mirkinstat.data.sources.r_embedded import Node, encode_r_object
from mirkinstat.data.sources.value_labels import (
    apply_value_labels,
    are_labels_fitted,
    convert_codes_to_labels,
    describe_value_labels,
)
from mirkinstat.errors import DataError

NA_INTEGER = np.iinfo(np.int32).min
SECONDS_PER_UNIT = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_get_time_zones = cache(available_timezones)  # each call scans the time zone directories

# Calls the R function with the given index on a tuple of arguments.
type FunctionCaller = Callable[[int, tuple[Any, ...]], RObject]


@dataclass(frozen=True)
class RObject:
    """An R object: its type, its elements, and its attributes."""

    type: str
    values: Any
    attributes: dict[str, RObject]

    def get_attribute(self, name: str) -> list[Any]:
        """Return the elements of the attribute `name`, or an empty list."""
        return list(self.attributes[name].values) if name in self.attributes else []

    def inherits(self, name: str) -> bool:
        return name in self.get_attribute("class")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.get_attribute("dim"))) or (len(self.values),)


def convert_r_frame(r_object: Any) -> pd.DataFrame:
    """Convert an rpy2 data frame, matrix, table or dist. Unnamed rows are numbered from 1."""
    return convert_table(parse_node(encode_r_object(r_object)))


def convert_r_features(r_object: Any, fitted: Sequence[Feature]) -> pd.DataFrame:
    """Convert an rpy2 feature table. `fitted` has the features of an earlier fit, if any."""
    return convert_logicals_to_factors(convert_table(parse_node(encode_r_object(r_object)), fitted))


def convert_logicals_to_factors(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the categories FALSE and TRUE in its logical columns."""
    converted = table.copy(deep=False)
    for position in np.flatnonzero([dtype.kind == "b" for dtype in table.dtypes]).tolist():
        codes = table.iloc[:, position].astype("Int8").to_numpy(np.int8, na_value=-1)
        values = pd.Categorical.from_codes(codes, pd.Index(["FALSE", "TRUE"]))
        converted.isetitem(position, values.remove_unused_categories())
    return converted


def parse_node(node: Node, call_function: FunctionCaller | None = None) -> RObject:
    """Decode the buffers of `node`. A closure's value is `call_function` bound to its index."""
    r_type, payload, attributes = node
    values = payload
    if r_type == "list":
        values = [parse_node(item, call_function) for item in payload]
    elif r_type == "character":
        distinct = payload[0].decode(errors="backslashreplace").split("\0")[:-1]
        values = pd.array(distinct, "str").take(_convert_codes(payload[1]), allow_fill=True)
    elif r_type in ("logical", "integer", "double"):
        values = np.frombuffer(payload, "<f8" if r_type == "double" else "<i4")
    elif r_type == "closure" and call_function is not None:
        values = partial(call_function, int.from_bytes(payload, "little"))
    parsed_attributes = {name: parse_node(item) for name, item in dict(attributes).items()}
    return RObject(r_type, values, parsed_attributes)


def convert_table(
    table: RObject, fitted: Sequence[Feature] = (), nominal: Collection[Any] = ()
) -> pd.DataFrame:
    """Convert a data frame or a matrix. An array's last dimension gives the columns.

    The features `fitted` earlier and the column names in `nominal` determine whether a
    haven-labelled column is nominal.
    """
    if table.inherits("data.frame"):
        return _convert_data_frame(table, fitted, nominal)
    if len(table.shape) < 2 or table.type == "list":
        raise DataError(f"Expected an R data frame or matrix; got a {table.type} vector.")
    *row_axes, columns = (_get_axis_labels(table, axis) for axis in range(len(table.shape)))
    values = convert_array(table).reshape(prod(table.shape[:-1]), len(columns))
    rows = pd.MultiIndex.from_product(row_axes) if len(row_axes) > 1 else None
    index = row_axes[0] if rows is None else pd.Index([".".join(map(str, row)) for row in rows])
    frame = pd.DataFrame(values, index, columns, copy=False)
    if table.inherits("dist"):
        frame.attrs["distances"] = True
    return frame


def convert_array(array: RObject) -> NDArray[Any]:
    """Convert a vector, matrix or array, without its labels. Missing numbers become NaN."""
    return pd.Series(convert_column(array), copy=False).to_numpy().reshape(array.shape, order="F")


def convert_column(vector: RObject, feature: Feature | None = None, nominal: bool = False) -> Any:
    """Return the elements of `vector` in the dtype that corresponds to its class.

    `feature` and `nominal` apply to a haven-labelled vector: see `_convert_labelled`.
    """
    values = vector.values
    if vector.type == "list":
        return _convert_list(values)
    if vector.inherits("factor"):
        levels = vector.attributes["levels"].values.fillna("<NA>")
        return pd.Categorical.from_codes(_convert_codes(values), levels, vector.inherits("ordered"))
    if vector.inherits("integer64"):
        return _mask_missing(values.view("<i8"), np.int64)
    if vector.type in ("logical", "integer"):
        values = _mask_missing(values, np.bool_ if vector.type == "logical" else np.int64)
    elif vector.type == "double" and np.isnan(values.max(initial=0)):
        values = np.where(np.isnan(values), np.nan, values)  # numpy warns of R's signalling NaN
    if vector.inherits("haven_labelled"):
        return _convert_labelled(vector, pd.Series(values), feature, nominal).array
    return _convert_times(vector, values)


def _convert_codes(codes: Any) -> Any:
    """Return R's 1-based `codes` as 0-based indices, with -1 for NA."""
    return np.maximum(np.frombuffer(codes, "<i4"), 0) - 1


def _mask_missing(values: NDArray[Any], dtype: type) -> Any:
    is_missing = values == np.iinfo(values.dtype).min
    nullable = pd.arrays.BooleanArray if dtype is np.bool_ else pd.arrays.IntegerArray
    return nullable(values.astype(dtype), is_missing) if is_missing.any() else values.astype(dtype)


def _convert_list(items: list[RObject]) -> NDArray[Any]:
    values = (list(convert_column(item)) if item.type != "NULL" else [None] for item in items)
    return np.fromiter(
        (value[0] if len(value) == 1 else value for value in values), object, len(items)
    )


def _get_value_labels(vector: RObject) -> dict[Any, str]:
    """Return the label of each code in haven's attribute of `vector`, except for tagged NAs."""
    if not (codes := vector.attributes.get("labels")) or "names" not in codes.attributes:
        return {}
    pairs = zip(convert_column(codes).tolist(), codes.get_attribute("names"), strict=True)
    return {code: label for code, label in pairs if not pd.isna(code)}


def _convert_labelled(
    vector: RObject, column: pd.Series, feature: Feature | None, is_nominal: bool
) -> pd.Series:
    """Return a haven-labelled column, with its declared missing codes masked.

    The fitted `feature` determines the type if it is given, because a few new rows cannot.
    """
    column = column.mask(column.isin(vector.get_attribute("na_values")))
    if bounds := vector.get_attribute("na_range"):
        column = column.mask(column.between(*bounds).fillna(False))
    labels = _get_value_labels(vector)
    if feature and not are_labels_fitted(labels, feature.levels):
        return column
    if feature or is_nominal:
        return convert_codes_to_labels(column, labels)
    return apply_value_labels(column, labels)


def _collect_attributes(frame: RObject, table: pd.DataFrame) -> dict[Hashable, Any]:
    """Return the `attrs` of `table`: the notes, variable labels and value labels of `frame`."""
    columns = dict(zip(frame.get_attribute("names"), frame.values, strict=True))
    variable_labels = {
        name: label
        for name, column in columns.items()
        for label in column.get_attribute("label")[:1]
    }
    value_labels: dict[Hashable, dict[Any, str]] = {
        name: labels for name, column in columns.items() if (labels := _get_value_labels(column))
    }
    converted = {n: v for n, v in value_labels.items() if columns[n].inherits("haven_labelled")}
    notes = [*frame.get_attribute("notes"), *describe_value_labels(table, converted)]
    if names := [
        repr(name)
        for name, column in columns.items()
        if {"na_values", "na_range"} & {*column.attributes}
    ]:
        notes.append(f"The codes that are declared missing count as missing in {', '.join(names)}.")
    attributes = {
        "notes": tuple(notes),
        "variable_labels": variable_labels,
        "value_labels": value_labels,
    }
    return {key: value for key, value in attributes.items() if value}


def _convert_times(vector: RObject, values: Any) -> Any:
    """Return `values` as dates, times or durations if `vector` has such a class."""
    if not any(map(vector.inherits, ("Date", "POSIXct", "difftime"))):
        return values
    units = vector.get_attribute("units") or ["days" if vector.inherits("Date") else "secs"]
    seconds = pd.Series(values).to_numpy(float, na_value=np.nan) * SECONDS_PER_UNIT[units[0]]
    durations = np.where(np.isfinite(seconds), np.rint(seconds * 1e6), np.nan).astype("m8[us]")
    if vector.inherits("difftime"):
        return durations
    times = pd.DatetimeIndex(durations.view("M8[us]"))
    if vector.inherits("Date"):
        return times.array
    zone = next(iter(vector.get_attribute("tzone")), "")
    return times.tz_localize("UTC").tz_convert(zone if zone in _get_time_zones() else "UTC").array


def _convert_data_frame(
    frame: RObject, fitted: Sequence[Feature], nominal: Collection[Any]
) -> pd.DataFrame:
    index = _convert_row_names(frame.attributes["row.names"])
    named = list(_iterate_columns(frame, fitted, nominal))
    columns = {position: values for position, (_, values) in enumerate(named)}
    table = pd.DataFrame(columns, pd.RangeIndex(len(index)), copy=False)
    table = table.set_axis(index).set_axis([name for name, _ in named], axis=1)
    table.attrs = _collect_attributes(frame, table)
    return table


def _convert_row_names(names: RObject) -> pd.Index[Any]:
    """Return the row index. R stores 1..n as (NA, ±n).

    Integers that include 0 become text, to distinguish them from pandas' default index.
    """
    if names.type == "integer" and NA_INTEGER in names.values[:1]:
        return pd.RangeIndex(1, abs(names.values[1]) + 1)
    index: pd.Index[Any] = pd.Index(names.values)
    return index.astype(str) if names.type == "integer" and 0 in names.values else index


def _iterate_columns(
    frame: RObject, fitted: Sequence[Feature], nominal: Collection[Any]
) -> Iterator[tuple[str, Any]]:
    """Yield names and values. A matrix or frame column, as `scale` creates, is flattened."""
    features = {feature.name: feature for feature in fitted}
    for name, column in zip(frame.get_attribute("names"), frame.values, strict=True):
        if column.inherits("data.frame") or len(column.shape) > 1:
            inner = convert_table(column)
            for part, values in inner.items():
                yield (name if inner.shape[1] == 1 else f"{name}.{part}"), values.array
        else:
            values = convert_column(column, features.get(name), name in nominal)
            yield name, _convert_id_sequence(values)


def _convert_id_sequence(values: Any) -> Any:
    """Return whole doubles that form an id as integers, so that they are detected as one."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f" or not len(values):
        return values
    is_exact = values[0].is_integer() and np.abs(values).max() < 2**53
    is_id = is_exact and is_id_column(pd.Series(values, copy=False), "x", integers=True)
    return values.astype(np.int64) if is_id else values


def _get_axis_labels(array: RObject, axis: int) -> pd.Index[Any]:
    dimnames = array.attributes.get("dimnames")
    if dimnames is None or dimnames.values[axis].type == "NULL":
        return pd.RangeIndex(1, array.shape[axis] + 1)
    axis_names = dimnames.get_attribute("names")
    labels = dimnames.values[axis].values.fillna("<NA>")
    index: pd.Index[Any] = pd.Index(labels, name=(axis_names and axis_names[axis]) or None)
    return index
