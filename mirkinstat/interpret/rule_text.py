"""Format the conditions of cluster rules (partitions) and split rules (divisive hierarchies)."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mirkinstat.data.features.feature import Feature
from mirkinstat.report.numbers import TIME_UNITS, format_number, format_plural, quote_phrase

MIN_SCIENTIFIC_MAGNITUDE = 1e7


def join_conditions(conditions: Iterable[str]) -> str:
    """Return the conjunction of `conditions`, or "all rows" if there are none."""
    return " and ".join(conditions) or "all rows"


def format_interval_condition(
    name: str, lower: str | None, upper: str | None, *, include_lower: bool = True
) -> str:
    """Return an inequality on `name`. A bound of None is absent; `upper` is always inclusive."""
    if lower is None:
        return f"{name} ≤ {upper}"
    if upper is None:
        return f"{name} {'≥' if include_lower else '>'} {lower}"
    if include_lower and lower == upper:
        return f"{name} = {lower}"
    return f"{lower} {'≤' if include_lower else '<'} {name} ≤ {upper}"


def format_level_condition(name: str, levels: Sequence[str], *, negate: bool = False) -> str:
    """Return the condition that `name` is one of `levels` or, with `negate`, none of them."""
    if len(levels) == 1:
        return f"{name} {'≠' if negate else '='} {levels[0]}"
    if not levels:
        return f"{name} is known"
    return f"{name} {'not in' if negate else 'in'} {{{', '.join(levels)}}}"


def format_rounded_threshold(feature: Feature, value: float) -> str | None:
    """Return the shortest lossless text of a rounded threshold, or None if it is infinite."""
    if math.isinf(value):
        return None
    if feature.kind == "ordered":
        return quote_phrase(str(feature.decode_value(value)))
    if feature.kind == "duration":
        for unit, seconds in TIME_UNITS.items():
            if (amount := round(value * TIME_UNITS["day"], 6) / seconds).is_integer():
                return format_plural(amount, unit)
    if feature.kind != "number":
        return format_number(feature.decode_value(value), 15)
    decimal = repr(value).removesuffix(".0")
    if abs(value) < MIN_SCIENTIFIC_MAGNITUDE:
        return decimal
    scientific = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
    return min(decimal, scientific, key=len)


def format_split_threshold(feature: Feature, value: float | None) -> str | None:
    """Return a split point at full precision. An ordered feature gives the level below it."""
    if value is None:
        return None
    displayed = feature.decode_value(np.floor(value) if feature.kind == "ordered" else value)
    if isinstance(displayed, pd.Timestamp):
        return str(displayed).removesuffix(" 00:00:00")
    return str(displayed).removesuffix(".0") if feature.kind == "number" else str(displayed)
