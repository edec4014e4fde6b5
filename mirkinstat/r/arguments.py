"""Conversion of the arguments of a call from R to Python values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from inspect import Parameter, signature
from typing import Any, get_origin

import numpy as np
import pandas as pd

from mirkinstat.data.features.feature import Feature
from mirkinstat.data.io.write_table import write_table
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.data.sources.r_objects import (
    RObject,
    convert_array,
    convert_column,
    convert_logicals_to_factors,
    convert_table,
)
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.methods import get_union_members
from mirkinstat.r.nodes import format_labels, is_row_counter
from mirkinstat.results.base import ITEXResult
from mirkinstat.results.serialization import loads

PER_ROW_PARAMETERS = ("labels", "weights", "outcome", "event", "a", "b")
WEIGHT_COLUMN = "(weights)"  # as in R's model frames


def convert_arguments(
    function: Callable[..., Any], r_object: RObject, result: ITEXResult | None = None
) -> dict[str, Any]:
    """Return the R list `r_object` as keyword arguments. Unnamed items match by position."""
    parameters = signature(function).parameters
    names = r_object.get_attribute("names") or [""] * len(r_object.values)
    unassigned = (name for name in parameters if name not in names)
    named = {
        name or next(unassigned, ""): value
        for name, value in zip(names, r_object.values, strict=True)
    }
    if all(parameter.kind is not Parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in named.keys() - parameters.keys():
            raise make_unknown_name_error("option", name, parameters)
    if function is write_table and named.keys() == parameters.keys():
        path = convert_value(named["path"])
        return {"table": _convert_output_table(named["table"], path), "path": path}
    fitted = result._get_fitted_features() if result else ()
    nominal = named["nominal"].values if "nominal" in named else ()
    arguments: dict[str, Any] = {
        name: convert_logicals_to_factors(_convert_feature_table(value, fitted, list(nominal)))
        if name == "data"
        else _convert_argument(name, value, parameters.get(name))
        for name, value in named.items()
    }
    if isinstance(data := arguments.get("data", arguments.get("table")), pd.DataFrame):
        for name in PER_ROW_PARAMETERS:
            if isinstance(arguments.get(name), pd.Series):
                arguments[name] = _align_with_rows(arguments[name], data.index)
        if arguments.get("cross") and isinstance(arguments.get("weights"), pd.Series):
            # The contingency methods take weights only as a column.
            arguments["table"] = data.assign(**{WEIGHT_COLUMN: arguments["weights"]})
            arguments["weights"] = WEIGHT_COLUMN
    elif "a" in arguments and "b" in arguments:
        arguments |= _align_label_pair(arguments["a"], arguments["b"])
    return arguments


def convert_value(r_object: RObject) -> Any:
    """Return the simplest Python equivalent: 3 is an int, and c("a", "b") a list."""
    if r_object.type == "NULL":
        return None
    if r_object.type == "raw":
        return _load_result(bytes(r_object.values))
    if r_object.type == "closure":
        return partial(_run_callback, r_object.values)
    if r_object.inherits("data.frame") or (
        len(r_object.shape) > 1 and "dimnames" in r_object.attributes
    ):
        return convert_table(r_object)
    if len(r_object.shape) > 1:
        return convert_array(r_object)
    names = r_object.get_attribute("names")
    if r_object.type == "list":
        items = [convert_value(item) for item in r_object.values]
        return dict(zip(names, items, strict=True)) if names else items
    values = _convert_vector(r_object).tolist()
    return values[0] if len(values) == 1 else values


@lru_cache(maxsize=1)
def _load_result(record: bytes) -> Any:
    """Return the result saved in `record`, cached for consecutive calls on one result."""
    return loads(record, "This object")


def _run_callback(function: Callable[[tuple[Any, ...]], RObject], *arguments: Any) -> Any:
    """Return the value of the R `function`. A list becomes a tuple of arrays."""
    returned = function(arguments)
    if returned.type == "list" and not returned.inherits("data.frame"):
        return tuple(map(convert_array, returned.values))
    return convert_value(returned)


def _convert_argument(name: str, r_object: RObject, parameter: Parameter | None) -> Any:
    is_vector = r_object.type in ("logical", "integer", "double", "character")
    if name in ("matrix", "table") and len(r_object.shape) > 1:
        return convert_table(r_object)
    if name == "table" and r_object.inherits("data.frame"):
        return convert_logicals_to_factors(convert_table(r_object))
    if name == "array" and is_vector:
        return _convert_signal(r_object)
    if (
        name in PER_ROW_PARAMETERS
        and is_vector
        and len(r_object.shape) == 1
        and r_object.shape != (1,)
    ):
        vector = _convert_vector(r_object)
        is_logical = r_object.type == "logical"
        return (
            convert_logicals_to_factors(vector.to_frame())[0].rename(None) if is_logical else vector
        )
    members = get_union_members(parameter.annotation) if parameter else ()
    is_mapping = any(get_origin(member) is Mapping for member in members)
    expects_mapping = name in ("names", "statistics") or (is_vector and is_mapping)
    if expects_mapping and r_object.get_attribute("names"):
        return dict(zip(r_object.get_attribute("names"), convert_column(r_object), strict=True))
    value = convert_value(r_object)
    expects_list = name == "names" or (parameter and get_origin(parameter.annotation) is Sequence)
    return [value] if expects_list and is_vector and len(r_object.values) == 1 else value


def _convert_output_table(table: RObject, path: Any) -> pd.DataFrame:
    """Return the table to write to `path`. For SPSS and Stata, haven's columns keep their codes."""
    if table.inherits("data.frame") and str(path).lower().endswith((".sav", ".dta")):
        columns = [
            replace(column, attributes={k: v for k, v in column.attributes.items() if k != "class"})
            if column.inherits("haven_labelled")
            and column.attributes.keys().isdisjoint({"na_values", "na_range"})
            else column
            for column in table.values
        ]
        table = replace(table, values=columns)
    return convert_table(table)


def _convert_signal(r_object: RObject) -> Any:
    """Return the array. A missing value is rejected here, to report its 1-based index."""
    array = convert_array(r_object)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        index = (np.argwhere(~np.isfinite(array))[0] + 1).tolist()
        raise DataError(f"The value at {index} is missing or infinite. Impute it or crop array.")
    return array


def _convert_feature_table(
    r_object: RObject, fitted: Sequence[Feature], nominal: Sequence[Any]
) -> pd.DataFrame:
    if r_object.inherits("dist"):
        raise DataError(
            "A dist object has no features. Give the table that it came from, or use "
            "itex_similarity_hierarchy, itex_additive_clusters or itex_spectral_clusters."
        )
    if r_object.type == "character" and len(r_object.values) == 1:
        raise DataError(
            f"Expected a table; got {r_object.values[0]!r}. Read it with itex_read_table."
        )
    if r_object.type in ("NULL", "raw", "closure"):
        raise DataError(f"data must be a data frame or a matrix; got type {r_object.type!r}.")
    if len(r_object.shape) == 1 and not r_object.inherits("data.frame"):
        items = r_object.values if r_object.type == "list" else [r_object]
        names = r_object.get_attribute("names") if r_object.type == "list" else []
        names = names or [f"V{index + 1}" for index in range(len(items))]
        frame = convert_to_frame(dict(zip(names, map(convert_column, items), strict=True)))
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    frame = convert_table(r_object, fitted, nominal)
    if not frame.index.is_unique:  # a matrix may repeat its row names
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    return frame.add_prefix("V") if isinstance(frame.columns, pd.RangeIndex) else frame


def _convert_vector(r_object: RObject) -> pd.Series[Any]:
    """Return a Series, of integers if all values are whole: R's literals are doubles."""
    names = r_object.attributes["names"].values if "names" in r_object.attributes else None
    vector: pd.Series[Any] = pd.Series(convert_column(r_object), names, copy=False)
    if vector.dtype.kind == "f" and (vector.abs() < 2**53).all() and not (vector % 1).any():
        vector = vector.astype(int)
    return vector


def _align_with_rows(vector: pd.Series[Any], rows: pd.Index[Any]) -> Any:
    """Return `vector` aligned by name if it shares names with `rows`, else by position."""
    if not is_row_counter(rows) and _is_named(vector):
        labels = format_labels(rows)
        if vector.index.isin(labels).any():
            return vector.rename(dict(zip(labels, rows, strict=True)))
    return vector.set_axis(rows) if len(vector) == len(rows) else vector.array


def _align_label_pair(a: Any, b: Any) -> dict[str, Any]:
    """Return `a` and `b` without indexes, or no replacement if they share names."""
    if _is_named(a) and _is_named(b) and a.index.isin(b.index).any():
        return {}
    return {"a": getattr(a, "array", a), "b": getattr(b, "array", b)}


def _is_named(vector: Any) -> bool:
    is_series = isinstance(vector, pd.Series)
    return is_series and vector.index.is_unique and not isinstance(vector.index, pd.RangeIndex)
