"""Infer whether a column's distinct texts are numbers, dates, durations or categories."""

import datetime
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools
from mirkinstat.data.text import dates
from mirkinstat.data.text.column_names import (
    CODE_PATTERN,
    ID_PATTERN,
    POSSIBLE_TIMESTAMP_PATTERN,
    TIMESTAMP_PATTERN,
    normalise_name,
)
from mirkinstat.data.text.multiselect import find_choice_separator
from mirkinstat.data.text.numbers import (
    CURRENCY,
    DecimalMark,
    NumberParser,
    Texts,
    is_number,
    parse_numbers,
)
from mirkinstat.data.text.ordinal import find_scale_levels
from mirkinstat.data.text.response_scales import is_nonresponse
from mirkinstat.errors import DataError

# Missing-value markers in numeric and date columns. In nominal columns they are valid levels.
MISSING_MARKERS = frozenset(
    {"", ".", "..", "...", "…", "?", "-", "--", "---", "–", "—", "<na>", "n.a.", "n.d.", "n/d"}
    | {"na", "n/a", "nan", "nat", "null", "none", "missing", "\\n", "#n/a", "#null!", "#div/0!"}
    | {"#value!", "#ref!", "#name?", "#num!", ":"}
)
# Matches the start of a number or a date.
QUANTITY_PREFIX = re.compile(rf"\W*(?:{CURRENCY}\W*|{dates.MONTH}\W+)?\d")
# Three or more groups of digits, as in an IP address or a version number.
DOTTED_CODE_PATTERN = re.compile(r"\d+(?:\.\d+){2,}")
IP_ADDRESS_PATTERN = re.compile(r"[12]\d\d(?:\.[12]\d\d){3}")  # one that is also a number
# 85123A, C536379 or V45.81, but not 1200g.
ALPHANUMERIC_CODE_PATTERN = re.compile(r"[A-Z]{1,2}-?\d{2,}[\w.]*|\d{4,}-?[A-Z]{1,2}|\d{5,}[a-f]")
MAX_CODE_LEVELS = 10
INFERENCE_SAMPLE_SIZE = 1000


@dataclass(frozen=True)
class ParseConventions:
    """Settings for ambiguous values. See `NumberParser.parse` for `default_decimals`."""

    decimal: DecimalMark | None = None
    dayfirst: bool | None = None
    default_decimals: dict[str, DecimalMark] = field(default_factory=lambda: {".": "."})
    text_columns: frozenset[str] = frozenset()

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """The decimal mark of plain numbers, if it is known."""
        return self.decimal or self.default_decimals.get(".") or self.default_decimals.get(",")


@dataclass(frozen=True)
class ParsedQuantities:
    """Texts parsed as numbers, dates or durations. Those in `invalid_mask` are missing values."""

    type_name: str
    values: pd.Series
    invalid_mask: Bools
    notes: list[str]

    @property
    def could_be_codes(self) -> bool:
        """Whether the values are a few integers, as in the categories 0, 1, 2 and 3+."""
        observed = self.values.dropna()
        return (
            self.type_name == "numbers"
            and len(observed) <= MAX_CODE_LEVELS
            and bool((observed % 1 == 0).all())
        )


def format_cell_value(value: object) -> str:
    """Return `value` as text. An integer and the equal float give the same text."""
    if isinstance(value, float | np.floating):
        is_integer = float(value).is_integer() and abs(float(value)) < 1e16
        return f"{value + 0.0:.0f}" if is_integer else str(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        if value < datetime.timedelta(0):
            return f"-{format_cell_value(-value)}"
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def are_padded_codes(texts: list[str]) -> bool:
    """Return whether `texts` are zero-padded codes of one length, such as 00123."""
    is_fixed_width = all(text.isdecimal() and len(text) == len(texts[0]) > 2 for text in texts)
    return is_fixed_width and any(text[0] == "0" for text in texts)


def is_missing_marker(text: str) -> bool:
    """Return whether `text` stands for a missing value among numbers or dates."""
    return text.lower() in MISSING_MARKERS or (text[:1].isalpha() and is_nonresponse(text))


def are_codes(texts: list[str], name: Any) -> bool:
    """Return whether the distinct `texts` of column `name` are codes, though some are numerals."""
    if are_padded_codes(texts):
        return True
    others = [text for text in texts if not text.isdecimal()]
    words = normalise_name(name)
    if CODE_PATTERN.fullmatch(words) or ID_PATTERN.fullmatch(words):
        return not all(map(is_number, others))
    if all(map(DOTTED_CODE_PATTERN.fullmatch, texts)):
        if dates.match_dates(pd.Series(texts, dtype="str")).any():
            return False
        return not all(map(is_number, texts)) or all(map(IP_ADDRESS_PATTERN.fullmatch, texts))
    others = [text for text in others if not is_number(text)]
    code_count = sum(bool(ALPHANUMERIC_CODE_PATTERN.fullmatch(text)) for text in others)
    # One such value may be a typing error, unless all numerals have the same length.
    is_fixed_width = len({len(text) for text in texts if is_number(text)}) == 1
    return code_count >= 2 - is_fixed_width and 2 * code_count >= len(others)


def parse_quantities(
    texts: Texts, name: Any, conventions: ParseConventions
) -> ParsedQuantities | None:
    """Parse a column's distinct `texts` as quantities, or return None if most do not parse."""
    if name in conventions.text_columns:
        return None
    sample = [text.strip() for text in texts.iloc[:: len(texts) // INFERENCE_SAMPLE_SIZE + 1]]
    sample = [text for text in sample if not is_missing_marker(text)]
    if 2 * sum(bool(QUANTITY_PREFIX.match(text)) for text in sample) <= len(sample):
        return None
    if _are_categories(sample, name, conventions) or (
        len(texts) > 10 * INFERENCE_SAMPLE_SIZE and _is_free_text(sample)
    ):
        return None
    texts = texts if texts.str.isascii().all() else texts.str.normalize("NFKC")
    texts = texts.str.strip(" \t\r\n\0")
    words = texts[~texts.str.contains(r"\d") | texts.str.startswith("#")].unique()
    is_marker = texts.isin([word for word in words if is_missing_marker(word)]).to_numpy()
    majority = np.count_nonzero(~is_marker) / 2
    notes = [_format_marker_note(texts[is_marker], name)] if texts[is_marker].any() else []
    values: pd.Series
    if np.count_nonzero(is_valid := dates.match_dates(texts)) > majority:
        try:
            values, order = dates.parse_dates(texts[is_valid], name, conventions.dayfirst)
        except DataError:
            if is_timestamp_text(sample, name):  # it is no feature, so its order is immaterial
                return None
            raise
        type_name, notes = (
            "dates",
            [*notes, f"Column {name!r} is read as dates{order and ', '}{order}."],
        )
    elif np.count_nonzero(is_valid := dates.match_durations(texts)) > majority:
        type_name, values = "times", dates.parse_durations(texts[is_valid])
        notes.append(f"Column {name!r} is read as hours and minutes.")
    elif np.count_nonzero((parser := NumberParser(texts)).valid) > majority:
        numbers, parse_notes = parser.parse(name, conventions.decimal, conventions.default_decimals)
        type_name, values, notes = "numbers", pd.Series(numbers, texts.index), notes + parse_notes
    elif len(parser.units) > 1 and len(texts) > MAX_CODE_LEVELS * len(parser.units):
        # With mixed units, values in any but the most frequent unit are invalid.
        has_main_unit = texts.str.contains(
            rf"(?:^|[^a-zA-Z]){re.escape(parser.units[0])}(?:$|[^a-zA-Z])"
        )
        numbers = parse_numbers(texts.where(has_main_unit, ""))
        type_name, values = f"numbers in {parser.units[0]}", pd.Series(numbers, texts.index)
    else:
        return None
    values = values.reindex(texts.index)
    if not values.notna().any():
        return None
    return ParsedQuantities(type_name, values, values.isna().to_numpy() & ~is_marker, notes)


def is_timestamp_text(texts: list[str], name: Any) -> bool:
    """Return whether `texts` are dates with a time of day, under a timestamp's `name`."""
    words = normalise_name(name)
    has_name = TIMESTAMP_PATTERN.fullmatch(words) or POSSIBLE_TIMESTAMP_PATTERN.fullmatch(words)
    return bool(has_name and texts) and all(re.search(r"\d{4}", t) and ":" in t for t in texts)


def _are_categories(sample: list[str], name: Any, conventions: ParseConventions) -> bool:
    """Return whether `sample` holds codes, the levels of a scale, or multi-select answers."""
    return (
        are_codes(sample, name)
        or bool(find_scale_levels(sample))
        or find_choice_separator(sample) not in (None, conventions.decimal)
    )


def _is_free_text(sample: list[str]) -> bool:
    """Return whether `sample` contains no number, date, duration or unit."""
    texts = pd.Series(sample, dtype="str").str.normalize("NFKC")
    parser = NumberParser(texts)
    is_quantity = parser.valid | dates.match_dates(texts) | dates.match_durations(texts)
    return not is_quantity.any() and not parser.units


def _format_marker_note(markers: Texts, name: Any) -> str:
    """Return the note that lists the missing-value `markers` of column `name`."""
    marker_list = ", ".join(repr(marker) for marker in sorted(set(markers) - {""}))
    return f"In column {name!r}, these count as missing: {marker_list}."
