"""Formatting of numbers, dates and lists for sentences and table cells."""

import datetime as dt
import math
from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

MISSING = "–"
MINUS = "−"
MIN_FIXED_MAGNITUDE, MAX_FIXED_MAGNITUDE = 1e-4, 1e15  # other magnitudes use an exponent
FULL_DIGITS = 17  # enough to distinguish any two float64 values
TIME_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def is_number(value: object) -> TypeGuard[float]:
    """Return whether `value` is a real number other than NaN, a boolean or a duration."""
    is_real = isinstance(value, int | float | np.integer | np.floating)
    return is_real and not isinstance(value, bool | np.timedelta64) and value == value


def count_decimals(magnitude: float, digits: int) -> int:
    """Return the number of decimals that shows `digits` significant digits of `magnitude`."""
    return max(0, digits - 1 - int(f"{magnitude:.{digits - 1}e}".partition("e")[2] or 0))


def format_fixed(x: float, decimals: int) -> str:
    """Format `x` to `decimals` decimals, with thousands separators and a Unicode minus."""
    return f"{x:z,.{decimals}f}".replace("-", MINUS)


def format_number(x: Any, digits: int = 3) -> str:
    """Format `x` to `digits` significant digits, without rounding the integer part.

    >>> [format_number(x) for x in (5076.02, 14.98, 0.5, 1.234e-12, "text")]
    ['5,076', '15.0', '0.5', '1.23e−12', 'text']
    """
    if not is_number(x):
        return _format_non_numeric(x, digits)
    if math.isinf(x):
        return "∞" if x > 0 else f"{MINUS}∞"
    if x and not MIN_FIXED_MAGNITUDE <= abs(x) < MAX_FIXED_MAGNITUDE:
        mantissa, _, exponent = f"{x:.{digits - 1}e}".partition("e")
        is_exact = float(f"{mantissa}e{exponent}") == x
        text = f"{_strip_trailing_zeros(mantissa, is_exact)}e{int(exponent)}"
        return text.replace("-", MINUS)
    decimals = count_decimals(x, digits)
    return _strip_trailing_zeros(format_fixed(x, decimals), round(float(x), decimals) == x)


def format_distinct_pair(a: Any, b: Any, digits: int = 3) -> tuple[str, str]:
    """Format `a` and `b` with at least `digits` digits, and enough to distinguish them.

    >>> format_distinct_pair(2008.08, 2008.03)
    ('2,008.1', '2,008.0')
    """
    for digit_count in range(digits, FULL_DIGITS + 1):
        first, second = format_number(a, digit_count), format_number(b, digit_count)
        if _strip_trailing_zeros(first, True) != _strip_trailing_zeros(second, True):
            return first, second
    return format_number(a, digits), format_number(b, digits)


def format_percent(share: float, decimals: int = 0) -> str:
    """Format `share` as a percentage; 0% and 100% appear only if exact to rounding error.

    >>> [format_percent(share) for share in (0.364, 0.001, 0.999, 1)]
    ['36%', '<1%', '>99%', '100%']
    """
    if not is_number(share):
        return MISSING
    value, step = 100 * share, 10.0**-decimals
    if not abs(value) < MAX_FIXED_MAGNITUDE:
        return f"{format_number(value)}%"
    rounded = round(value, decimals)
    if rounded in (0, 100) and abs(value - rounded) > 1e-10:
        if rounded == 0:
            return (
                f"<{format_fixed(step, decimals)}%"
                if value > 0
                else f">{format_fixed(-step, decimals)}%"
            )
        return f">{format_fixed(100 - step if value < 100 else 100, decimals)}%"
    return f"{format_fixed(value, decimals)}%"


def format_count(n: float) -> str:
    """Format a count or a sum of weights: 1,234 or 12.5."""
    return format_number(
        round(n) if is_number(n) and abs(n) < MAX_FIXED_MAGNITUDE and _is_near_integer(n) else n
    )


def format_plural(n: float, noun: str, irregular_plural: str | None = None) -> str:
    """Format `n` followed by `noun` in the singular or plural.

    >>> format_plural(1, "row"), format_plural(1200, "box"), format_plural(2, "category")
    ('1 row', '1,200 boxes', '2 categories')
    """
    if format_count(n) == "1":
        return f"1 {noun}"
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        regular = f"{noun[:-1]}ies"
    else:
        regular = noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
    return f"{format_count(n)} {irregular_plural or regular}"


def format_list(items: Iterable[object], limit: int = 5, conjunction: str = "and") -> str:
    """Join the first `limit` items into a phrase, with a count of the rest.

    >>> format_list("abc"), format_list("abcdef", 2)
    ('a, b and c', 'a, b and 4 more')
    """
    names = [str(item) for item in items]
    if len(names) > limit:
        names[limit:] = [f"{format_count(len(names) - limit)} more"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if names[1:] else "".join(names)


def format_feature_name(name: object) -> str:
    """Format a feature's name, quoted or prefixed if it could be misread in a sentence."""
    if pd.api.types.is_integer(name):
        return f"column {name}"
    return quote_phrase(name) if str(name)[:1].isalpha() else f"“{name}”"


def quote_phrase(text: object) -> str:
    """Return `text` as a string, in quotation marks if it contains a space."""
    return f"“{text}”" if " " in str(text) else str(text)


def _is_near_integer(n: float) -> bool:
    """Return whether `n` is an integer to a relative tolerance of 1e-9."""
    return math.isclose(n, round(n), rel_tol=1e-9)


def _strip_trailing_zeros(text: str, is_exact: bool) -> str:
    """Return `text` without trailing decimal zeros if `is_exact`, since they imply rounding."""
    return text.rstrip("0").rstrip(".") if is_exact and "." in text and "e" not in text else text


def _format_non_numeric(value: Any, digits: int) -> str:
    """Return the text of a string, missing value, timestamp, duration or other object."""
    if isinstance(value, str):
        return value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING
    if isinstance(value, dt.datetime | np.datetime64):
        return _format_timestamp(pd.Timestamp(value), digits)
    if isinstance(value, dt.timedelta | np.timedelta64):
        seconds = pd.Timedelta(value) / pd.Timedelta(seconds=1)
        unit = next((unit for unit, span in TIME_UNITS.items() if abs(seconds) >= span), "second")
        amount = format_number(seconds / TIME_UNITS[unit], digits)
        return f"{amount} {unit}{'' if amount == '1' else 's'}"
    return str(value)


def _format_timestamp(time: pd.Timestamp, digits: int) -> str:
    """Return the date alone at midnight, else with the time at a precision set by `digits`."""
    precision: Any = "minutes" if digits <= 4 else "seconds" if digits <= 6 else "auto"
    text = time.tz_localize(None).isoformat(" ", precision)
    day, _, time_of_day = text.partition(" ")
    return text if time_of_day.strip("0:.") else day
