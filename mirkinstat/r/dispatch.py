"""Dispatch of the R package's calls to functions and to members of results."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import pandas as pd

from mirkinstat.data.sources.r_embedded import Node
from mirkinstat.data.sources.r_objects import RObject
from mirkinstat.errors import DataError, MirkinstatError, make_unknown_name_error
from mirkinstat.methods import find_method
from mirkinstat.r.arguments import convert_arguments, convert_value
from mirkinstat.r.nodes import EncodedNode, encode_value, set_attributes
from mirkinstat.r.results import build_hclust, build_s3_object, convert_member
from mirkinstat.results.base import ITEXResult
lazy from mirkinstat.r.drawing import record_figure

# The functions other than methods that have an itex_* wrapper.
FUNCTIONS = {
    "compare": ("mirkinstat", "compare"),
    "centroid_distance": ("mirkinstat", "centroid_distance"),
    "read_table": ("mirkinstat", "read_table"),
    "write_table": ("mirkinstat", "write_table"),
    "load": ("mirkinstat", "load"),
    "example": ("mirkinstat.datasets", "load"),
    "study": ("mirkinstat.study", "run_study"),
}


def find_function(name: str) -> Callable[..., Any]:
    """Return the Python function of ``itex_NAME``."""
    if name not in FUNCTIONS:
        return find_method(name)
    module, attribute = FUNCTIONS[name]
    function: Callable[..., Any] = getattr(import_module(module), attribute)
    return function


def handle_request(name: RObject, arguments: RObject, result: RObject) -> Node:
    """Call the function `name`, or that member of `result` unless it is NULL.

    Return the encoded reply: a value or an error, and any warnings.
    """
    reply: dict[str, Any]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            value = _call_function(convert_value(name), arguments, convert_value(result))
            reply = {"type": "return", "value": _encode_return_value(value)}
        except DataError as error:
            reply = {"type": "error", "message": str(error), "class": "mirkinstat_data_error"}
        except MirkinstatError as error:
            reply = {"type": "error", "message": str(error)}
        except Exception as error:
            reply = {"type": "error", "message": f"{type(error).__name__}: {error}"}
    reply["warnings"] = list(dict.fromkeys(str(warning.message) for warning in caught))
    return encode_value(reply)


def _call_function(name: str, r_arguments: RObject, result: ITEXResult | None) -> Any:
    if result is None:
        function = find_function(name)
        return function(**convert_arguments(function, r_arguments))
    value = _get_member(result, name)
    if callable(value):
        arguments = convert_arguments(value, r_arguments, result)
        if isinstance(names := arguments.get("names"), dict):
            arguments["names"] = _convert_label_keys(names, result)
        value = value(**arguments)
    elif r_arguments.values:
        raise DataError(f"{name!r} is an attribute of the result, and takes no arguments.")
    return convert_member(result, name, value)


def _get_member(result: ITEXResult, name: str) -> Any:
    if name == "drawing":
        return partial(_record_drawing, result)
    if name == "figure":
        return partial(_describe_figure, result)
    if name == "hclust":
        return build_hclust(result)
    public = [attribute for attribute in dir(result) if not attribute.startswith("_")]
    if name not in public:
        raise make_unknown_name_error(f"member of a result of {result.method} named", name, public)
    return getattr(result, name)


def _convert_label_keys(names: dict[str, str], result: ITEXResult) -> dict[Any, str]:
    """Return `names` keyed by cluster label: R's names are text, but labels may be integers."""
    labels = result.decomposition.contributions.index
    return {int(k) if k.isdecimal() and k not in labels else k: name for k, name in names.items()}


def _record_drawing(
    result: ITEXResult,
    inches: list[float],
    has_unicode: bool = False,
    name: str | None = None,
    names: Any = None,
    statistics: Any = None,
) -> dict[str, Any]:
    """Return the vector shapes of a figure of size `inches`."""
    figure = result.plot(name, names=names, statistics=statistics)
    return record_figure(figure, inches, has_unicode)


def _describe_figure(
    result: ITEXResult, name: str | None = None, names: Any = None, statistics: Any = None
) -> dict[str, Any]:
    """Return a figure's tidy `data`, and its `labels` by ggplot2 aesthetic."""
    canvas = result.plot(name, names=names, statistics=statistics)
    figures = result.document(names=names, statistics=statistics).figures
    labels = {"x": canvas.axes[0].get_xlabel() or None, "y": canvas.axes[0].get_ylabel() or None}
    for legend in canvas.legends:
        labels |= dict.fromkeys(("colour", "fill"), legend.get_title().get_text() or None)
    return {"data": figures[name or next(iter(figures))].data, "labels": labels}


def _encode_return_value(value: Any) -> EncodedNode:
    if isinstance(value, ITEXResult):
        return build_s3_object(value)
    if not isinstance(value, pd.DataFrame):
        return set_attributes(encode_value(value), {})
    node = set_attributes(encode_value(value), {"notes": value.attrs.get("notes") or None})
    variable_labels, value_labels = (
        value.attrs.get(key, {}) for key in ("variable_labels", "value_labels")
    )
    # The attribute names are haven's. Index columns, if any, precede the frame's own.
    for index, name in enumerate(value.columns, -value.shape[1]):
        labels = value_labels.get(name)
        codes = pd.Series(list(labels), list(labels.values())) if labels else None
        attributes = {"label": variable_labels.get(name), "labels": codes}
        node[1][index] = set_attributes(node[1][index], attributes)
    return node
