"""Base class for dataclasses with read-only arrays and frames."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
lazy import pandas as pd


def make_read_only(value: Any) -> Any:
    """Return a read-only view or a copy-on-write copy of `value`; other types are unchanged."""
    value_type: type = type(value)
    convert = _find_converter(value_type)
    return convert(value) if convert else value


@cache
def _find_converter(value_type: type) -> Callable[[Any], Any] | None:
    """Return the function that protects a `value_type`. Every attribute access looks it up."""
    if issubclass(value_type, np.ndarray):
        return _create_read_only_view
    if issubclass(value_type, (pd.DataFrame, pd.Series)):
        return lambda value: value.copy(deep=False)  # pandas copies on write
    if issubclass(value_type, dict):
        return lambda value: frozendict({key: make_read_only(item) for key, item in value.items()})
    return _protect_tuple if value_type is tuple else None


def _create_read_only_view(array: Any) -> Any:
    """Return a view of `array` that is not writable."""
    view = array.view()
    view.setflags(False)
    return view


def _protect_tuple(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return a tuple of arrays or frames with read-only items; any other is unchanged."""
    if items and isinstance(items[0], (np.ndarray, pd.DataFrame)):
        return tuple(map(make_read_only, items))
    return items


class Frozen:
    """Base for frozen dataclasses, which alone would leave their arrays and frames writable."""

    if not TYPE_CHECKING:  # a type checker would accept any attribute name

        def __getattribute__(self, name):
            value = object.__getattribute__(self, name)
            convert = _find_converter(type(value))
            return convert(value) if convert and not name.startswith("__") else value
