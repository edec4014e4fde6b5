"""The options of a call, as Python and R source text."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# R's parser rejects literal bidirectional controls.
BIDIRECTIONAL_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")
R_CONSTANTS = {"None": "NULL", "True": "TRUE", "False": "FALSE"}


def format_arguments(options: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return the keyword arguments by language. A weight vector becomes the variable `weights`."""
    python, r = [], []
    for name, value in options.items():
        if name == "weights" and not (value is None or np.isscalar(value)):
            python.append("weights=weights")
            r.append("weights = weights")
        else:
            python.append(f"{name}={_format_python_value(value)}")
            r.append(f"{name} = {_format_r_value(value)}")
    return {"python": tuple(python), "r": tuple(r)}


def _format_scalar(value: Any) -> str:
    """Return the Python literal of `value`. That of a string is also valid in R."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, int | float):
        return repr(value)
    literal = json.dumps(str(value), ensure_ascii=False)
    return BIDIRECTIONAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", literal)


def _format_python_value(value: Any) -> str:
    """Return a scalar, sequence or mapping as a Python literal."""
    if isinstance(value, Mapping):
        pairs = (f"{_format_scalar(key)}: {_format_python_value(x)}" for key, x in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(_format_python_value, value))}]"
    return _format_scalar(value)


def _format_r_value(value: Any) -> str:
    """Return a scalar, sequence or mapping as an R expression."""
    if isinstance(value, Mapping):
        pairs = (f"{_format_scalar(str(key))} = {_format_r_value(x)}" for key, x in value.items())
        return f"list({', '.join(pairs)})"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"c({', '.join(map(_format_r_value, value))})"
    return R_CONSTANTS.get(literal := _format_scalar(value), literal)
