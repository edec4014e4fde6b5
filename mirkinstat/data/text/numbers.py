"""Parsing of formatted numbers: 1234.5, 1,234.5, 1 234,5, (12), $3, 45 mm."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats
from mirkinstat.errors import DataError

DecimalMark = Literal[".", ","]
Texts = pd.Series  # of dtype str


def _build_number_pattern(decimal: str, thousands: str) -> str:
    """Return a regex for numbers with the given `decimal` mark and `thousands` separator."""
    grouped = (
        rf"[1-9]\d{{0,2}}(?:(?:[{thousands}]\d\d)*(?:[{thousands}]\d{{3}})+|(?:[ '’]\d{{3}})+)"
    )
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    return rf"[+-]?(?:{digits}|[iI]nf(?:inity)?)"


# A cell such as 1.234 or 1,234 matches both.
DECIMAL_POINT_NUMBER = re.compile(_build_number_pattern(".", ","), re.ASCII)
DECIMAL_COMMA_NUMBER = re.compile(_build_number_pattern(",", "."), re.ASCII)
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₽₩]|[A-Z]{3} )"
UNIT = (
    r"(?: ?[%‰€£$°][A-Z]?| [^\d\s.,+<>=-][^\s]{0,9}|[mckμ]?[mgl]|m?s|h|min|km/h|lbs?|oz|ft|in|yrs?)"
)
AFFIXED_NUMBER = (
    rf"^(?P<sign>[+-]?)(?P<before>{CURRENCY}?) ?(?P<digits>[+-]?[\d.,'’ ]*\d)(?P<after>{UNIT}?)$"
)


def is_number(text: str) -> bool:
    """Return whether `text` is a number without affixes, under either decimal mark."""
    return bool(DECIMAL_POINT_NUMBER.fullmatch(text) or DECIMAL_COMMA_NUMBER.fullmatch(text))


def detect_decimal_marks(texts: Iterable[str]) -> set[DecimalMark]:
    """Return the unambiguous decimal marks in `texts`: a comma for 12,5, none for 1,234."""
    candidates = (text for text in texts if "." in text or "," in text)
    matches = {
        (bool(DECIMAL_POINT_NUMBER.fullmatch(text)), bool(DECIMAL_COMMA_NUMBER.fullmatch(text)))
        for text in candidates
    }
    return {"." if point else "," for point, comma in matches if point != comma}


class NumberParser:
    """A parser of one column's distinct texts. It strips a shared unit and normalises signs."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.units: list[str] = []
        self._match_patterns(texts)
        if not self.valid.all():
            self._match_patterns(self._strip_number_affixes(texts))

    def _match_patterns(self, stripped: Texts) -> None:
        """Store `stripped` and its match masks, of shape (texts,), for each decimal mark."""
        self.stripped = stripped
        self.matches_point: Bools = stripped.str.fullmatch(DECIMAL_POINT_NUMBER.pattern).to_numpy(
            bool
        )
        self.matches_comma: Bools = stripped.str.fullmatch(DECIMAL_COMMA_NUMBER.pattern).to_numpy(
            bool
        )
        self.valid: Bools = self.matches_point | self.matches_comma

    def _strip_number_affixes(self, texts: Texts) -> Texts:
        """Return `texts` with ASCII minus signs and without a shared unit. Set `self.units`."""
        stripped = texts.str.replace("^[−–] ?", "-", regex=True)
        # In a price such as 12,- the dash stands for zero cents.
        stripped = stripped.str.replace(r"(\d[.,]) ?[-–—]{1,2}(\D*)$", r"\g<1>00\2", regex=True)
        if not stripped.str.fullmatch(r"\(.*\)|.*-").all():
            stripped = stripped.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
        has_affix = stripped.str.fullmatch(AFFIXED_NUMBER) & ~self.valid
        units = stripped[has_affix].str.replace(AFFIXED_NUMBER, r"\2\4", regex=True).str.strip()
        self.units = [unit for unit in units.value_counts().index if unit]  # by frequency
        # "1 year" and "2 years" have one unit.
        if len({unit[:-1] if re.fullmatch(r"\w{3,}s", unit) else unit for unit in self.units}) > 1:
            return stripped
        return stripped.mask(has_affix, stripped.str.replace(AFFIXED_NUMBER, r"\1\3", regex=True))

    def parse(
        self, name: Any, decimal: DecimalMark | None, default_decimals: dict[str, DecimalMark]
    ) -> tuple[Floats, list[str]]:
        """Return floats of shape (texts,), with NaN for non-numeric text, and notes.

        An ambiguous cell such as 1,234 follows `decimal` if given, else the column's other cells,
        else `default_decimals`, which maps the mark in the cell to the decimal mark to assume.
        """
        is_ambiguous = (
            self.matches_point
            & self.matches_comma
            & self.stripped.str.contains("[.,]").to_numpy(bool)
        )
        uses_comma = self.matches_comma & ~self.matches_point
        if is_ambiguous.any():
            has_point, has_comma = (
                (self.matches_point & ~self.matches_comma).any(),
                uses_comma.any(),
            )
            if not decimal and has_point != has_comma:
                decimal = "." if has_point else ","
            if not (
                decimal := decimal
                or (
                    None if has_point else self._get_default_decimal(is_ambiguous, default_decimals)
                )
            ):
                raise _build_ambiguity_error(name, self.stripped[is_ambiguous].iloc[0])
            uses_comma = uses_comma | (is_ambiguous & (decimal == ","))
        normalised = self.stripped.str.replace("[ '’,]", "", regex=True)
        if uses_comma.any():
            swapped = self.stripped.str.replace("[ '’.]", "", regex=True).str.replace(",", ".")
            normalised = normalised.mask(uses_comma, swapped)
        values = (
            normalised.where(self.valid).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        )
        is_reformatted = self.valid & (normalised != self.texts).to_numpy(bool)
        # Prefer an ambiguous value as the example.
        examples = [
            *np.flatnonzero(is_reformatted & is_ambiguous)[:1],
            *np.flatnonzero(is_reformatted)[:1],
        ]
        notes = [
            f"In column {name!r}, {self.texts.iloc[index]!r} is read as {values[index]:.15g}."
            for index in examples[:1]
        ]
        return np.asarray(values, np.float64), notes

    def _get_default_decimal(
        self, is_ambiguous: Bools, default_decimals: dict[str, DecimalMark]
    ) -> DecimalMark | None:
        """Return the default decimal mark for the ambiguous cells, or None if they disagree."""
        marks = self.stripped[is_ambiguous].str[-4].unique()
        return default_decimals.get(marks[0]) if len(marks) == 1 else None


def parse_numbers(texts: Texts, decimal: DecimalMark = ".") -> Floats:
    """Return floats of shape (texts,) under the mark `decimal`, with NaN for non-numeric text."""
    return NumberParser(texts.fillna("").str.strip()).parse("", decimal, {})[0]


def _build_ambiguity_error(name: Any, text: str) -> DataError:
    """Return the error for `text` in column `name`, whose decimal mark is ambiguous."""
    as_integer, as_fraction = re.sub("[.,]", "", text), text.replace(",", ".")
    return DataError(
        f"Column {name!r} has the value {text!r}, which could be {as_fraction} or {as_integer}. "
        "Give the decimal mark: decimal='.' or decimal=',' in read_table, "
        "--decimal on the command line."
    )
