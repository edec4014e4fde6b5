"""Cell formatters, which give all values of one quantity the same precision."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mirkinstat.report.glossary import Format
from mirkinstat.report.numbers import (
    MAX_FIXED_MAGNITUDE,
    MIN_FIXED_MAGNITUDE,
    MINUS,
    MISSING,
    count_decimals,
    format_count,
    format_fixed,
    format_number,
    format_percent,
    is_number,
)

ROUNDING_ERROR = 1e-14  # relative to the largest number of a quantity


def format_label(value: Any) -> str:
    """Format a name, a category or a sequence of them, without rounding."""
    if isinstance(value, tuple | list):
        return ", ".join(map(format_label, value))
    return str(value) if is_number(value) else format_number(value, 9)


def create_formatter(
    cell_format: Format, values: Iterable[Any], digits: int, is_shaded: bool
) -> Callable[[Any], str]:
    """Return a function that formats any of `values` in `cell_format`."""
    share_decimals = max(0, digits - 2)
    formatters: dict[Format, Callable[[float], str]] = {
        "share": lambda x: format_percent(x, share_decimals),
        "signed_share": lambda x: _format_signed_percent(x, share_decimals),
        "coefficient": lambda x: format_fixed(x, digits),
        "rating": lambda x: format_fixed(x, digits - 1),
        "likelihood": lambda x: format_fixed(x, max(2, digits - 1)),
        "integer": format_count,
        "p": lambda p: _format_p_value(p, max(digits, 3)),
        "text": format_label,
    }
    format_numeric = formatters.get(cell_format) or _create_uniform_formatter(
        values, digits, is_shaded or cell_format == "amount"
    )

    def format_cell(value: Any) -> str:
        if is_number(value):
            return format_numeric(value)
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        text = (
            format_label(value) if isinstance(value, tuple | list) else format_number(value, digits)
        )
        is_missing = text == MISSING and not isinstance(value, str)
        return "" if value is None or (is_missing and cell_format == "text") else text

    return format_cell


def _format_signed_percent(share: float, decimals: int) -> str:
    """Return `share` as a percentage with an explicit sign, unless it rounds to zero."""
    if not abs(share) < MAX_FIXED_MAGNITUDE:
        return format_percent(share)
    text = f"{format_fixed(100 * share, decimals)}%"
    return text if text.startswith(MINUS) or not text.strip("0.%") else f"+{text}"


def _format_p_value(p: float, decimals: int) -> str:
    """Return `p` to `decimals` decimals, or an upper bound such as "<0.001"."""
    min_value = 10.0**-decimals
    return f"<{format_fixed(min_value, decimals)}" if p < min_value else format_fixed(p, decimals)


def _create_uniform_formatter(
    values: Iterable[Any], digits: int, has_common_unit: bool
) -> Callable[[float], str]:
    """Return a function that formats `values` with a common number of decimals.

    A value that would round to zero keeps two significant digits, unless `has_common_unit`. The
    form "<0.001" is reserved for p-values.
    """
    finite = [float(x) for x in values if is_number(x) and math.isfinite(x)]
    magnitudes = [abs(x) for x in finite if x] or [1.0]
    largest = max(magnitudes)
    if not 10 * MIN_FIXED_MAGNITUDE <= largest < MAX_FIXED_MAGNITUDE:
        return lambda x: format_number(x, digits)
    tolerance = ROUNDING_ERROR * largest
    smallest = min(size for size in magnitudes if size > tolerance)
    min_decimals = count_decimals(largest, digits)
    preferred_decimals = count_decimals(smallest, digits) - (
        largest < 1
    )  # 0.955 and 0.100, not 0.9547
    decimals = min(max(min_decimals, preferred_decimals), min_decimals + 1)
    value_range = max(finite, default=0) - min(finite, default=0)
    if value_range > math.sqrt(ROUNDING_ERROR) * largest:  # so that 2008.03 and 2008.08 differ
        decimals = max(decimals, count_decimals(value_range, 1))
    # Recorded values, such as the medians 16.2 and 5.2, get no zeros beyond `min_decimals`.
    if all(round(x, min_decimals) == x for x in finite):
        decimals = min_decimals
    are_integers = all(abs(x - round(x)) <= tolerance for x in finite)

    def format_numeric(x: float) -> str:
        if are_integers and abs(x) < MAX_FIXED_MAGNITUDE and abs(x - round(x)) <= tolerance:
            return format_fixed(x, 0)
        rounds_to_zero = (
            count_decimals(x, 1) > decimals and abs(x) > tolerance and not has_common_unit
        )
        return (
            format_number(x, min(digits, 2))
            if rounds_to_zero or math.isinf(x)
            else format_fixed(x, decimals)
        )

    return format_numeric
