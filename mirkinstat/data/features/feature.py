"""A feature, and the encoding of a column's values as its levels or numbers."""

import re
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.text.columns import (
    ParseConventions,
    ParsedQuantities,
    format_cell_value,
    is_missing_marker,
    parse_quantities,
)
from mirkinstat.data.text.multiselect import split_choices
from mirkinstat.data.text.response_scales import is_nonresponse
from mirkinstat.data.text.spellings import compute_spelling_key, normalise_text
from mirkinstat.errors import DataError, DataWarning

Kind = Literal["number", "ordered", "date", "duration", "nominal"]

MISSING = -1
UNSEEN = -2
EPOCH = pd.Timestamp(0, unit="us")
DAY = pd.Timedelta(days=1)
KIND_BY_DTYPE: dict[str, Kind] = {
    "i": "number", "u": "number", "f": "number", "M": "date", "m": "duration"
}  # fmt: skip
NUMERAL_PATTERN = re.compile(r"[+-]?\d+(?:\.\d*)?(?:[eE]\d\d?)?", re.ASCII)
CHOICE_LEVELS = ("no", "yes")


@dataclass(frozen=True)
class Choice:
    """One option of a multi-select column."""

    column: Hashable
    separator: str
    option: str

    def encode_text(self, text: str) -> int:
        """Return 1 if the answer `text` lists the option, 0 if it does not, or MISSING."""
        keys = [compute_spelling_key(choice) for choice in split_choices(text, self.separator)]
        if not keys or is_nonresponse(text):
            return MISSING
        return int(compute_spelling_key(self.option) in keys)


@dataclass(frozen=True)
class Feature:
    """A column's name and kind, and its levels if it is ordered or nominal.

    Attributes
    ----------
    label
        The variable label, or "".
    aliases
        `(code, level)` pairs, as from value labels. The level "" marks a missing-value code.
    choice
        For the yes/no feature of a multi-select option, its input column and option.
    """

    name: Hashable
    kind: Kind
    levels: tuple[str, ...] = ()
    label: str = ""
    aliases: tuple[tuple[str, str], ...] = ()
    choice: Choice | None = None

    @property
    def column(self) -> Hashable:
        """The name of the input column."""
        return self.choice.column if self.choice else self.name

    @property
    def display_name(self) -> Hashable:
        """The name in reports: the variable label, if there is one."""
        return self.label or self.name

    @property
    def missing_codes(self) -> list[float]:
        """The codes that stand for a missing value in a feature of numbers."""
        return [float(code) for code, _ in self.aliases]

    @property
    def numeral_levels(self) -> dict[str, str]:
        """The levels that parsing as numbers would alter, such as "01", by their parsed form."""
        numerals = filter(NUMERAL_PATTERN.fullmatch, self.levels)
        pairs = ((format_cell_value(float(level)), level) for level in numerals)
        return {parsed: level for parsed, level in pairs if parsed != level}

    def encode_levels(self, column: pd.Series) -> Ints:
        """Return the (n,) level index of each value of `column`, or MISSING, or UNSEEN."""
        array = column.array
        if isinstance(array, pd.Categorical) and tuple(array.categories.tolist()) == self.levels:
            return array.codes.astype(np.int32)
        codes, texts = factorize_column(column)
        if column.dtype.kind in "iuf" and (numerals := self.numeral_levels):
            levels = set(self.levels)
            texts = [text if text in levels else numerals.get(text, text) for text in texts]
        indices = map(self.choice.encode_text, texts) if self.choice else self._find_levels(texts)
        return np.array([*indices, MISSING], np.int32)[codes]

    def _find_levels(self, texts: list[str]) -> list[int]:
        """Return the level index of each text: by exact match, else by spelling, else by code."""
        index_by_level = {level: index for index, level in enumerate(self.levels)}
        if unmatched := set(texts) - index_by_level.keys():
            index_by_level[""] = MISSING
            aliases = [*self.aliases, *zip(index_by_level, index_by_level, strict=True)]
            index_by_key = {
                compute_spelling_key(text): index_by_level.get(level, UNSEEN)
                for text, level in aliases
            }
            for text in unmatched:
                default = MISSING if self.kind == "ordered" and is_nonresponse(text) else UNSEEN
                index_by_level[text] = index_by_key.get(compute_spelling_key(text), default)
        return [index_by_level[text] for text in texts]

    def encode_numbers(self, column: pd.Series) -> Floats:
        """Return (n,) floats: 1-based ranks for levels, days for dates, NaN if missing."""
        if self.kind == "ordered":
            codes = self.encode_levels(column)
            return np.where(codes < 0, np.nan, codes + 1.0)
        values = normalise_dtype(column)
        if get_dtype_kind(values) != self.kind:
            values = self._parse_text(values)
        if values.dtype.kind == "M":
            values = (values.dt.tz_convert(None) if values.dt.tz else values) - EPOCH
        if values.dtype.kind == "m":
            values = values / DAY
        numbers = np.asarray(values.to_numpy(np.float64, na_value=np.nan))
        return (
            np.where(np.isin(numbers, self.missing_codes), np.nan, numbers)
            if self.aliases
            else numbers
        )

    def _parse_text(self, column: pd.Series) -> pd.Series:
        """Return the (n,) values of `column` parsed as `self.kind`, or raise `DataError`."""
        codes, texts = factorize_column(column)
        parsed = parse_distinct_texts(texts, self.name)
        if parsed and get_dtype_kind(parsed.values) == self.kind:
            values, is_invalid = parsed.values, parsed.invalid_mask
        else:
            # In a numeric feature, parse zero-padded codes such as 007 as numbers.
            digits = [
                text if text.isdecimal() and self.kind == "number" else None for text in texts
            ]
            values = pd.Series(digits, dtype=float)
            is_invalid = values.isna().to_numpy() & np.array(
                [not is_missing_marker(normalise_text(t)) for t in texts], bool
            )
        if is_invalid.any():
            cell = describe_invalid_cell(column, codes, is_invalid)
            raise DataError(
                f"Column {self.name!r} must hold {self.kind}s, but has {cell}. "
                "Correct that cell, or make it missing."
            )
        return values.reindex(codes)

    def decode_value(self, value: float) -> object:
        """Convert an encoded number to the nearest level name, a date or a duration."""
        if self.kind == "number" or np.isnan(value):
            return value
        if self.kind == "ordered":
            return self.levels[int(np.clip(round(value), 1, len(self.levels))) - 1]
        duration = pd.Timedelta(round(value * 86400e6), "us")
        return EPOCH + duration if self.kind == "date" else duration


def warn_missing_codes(feature: Feature, column: pd.Series) -> None:
    """Issue a `DataWarning` if `column` holds a missing-value code of the numeric `feature`."""
    for row, value in column[column.isin(feature.missing_codes)].iloc[:1].items():
        message = (
            f"Column {feature.name!r} has missing-value codes of the fit, such as "
            f"{format_cell_value(value)} in row {row}. They count as missing."
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def normalise_dtype(column: Any) -> Any:
    """Return `column` with a period, sparse, Arrow temporal or object dtype converted to NumPy."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.SparseDtype):
        return pd.Series(column.to_numpy(), column.index, name=column.name)
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "Mm":
        if getattr(column.dtype.pyarrow_dtype, "tz", None):
            column = column.dt.tz_convert("UTC").dt.tz_localize(None)
        return column.astype(f"{column.dtype.kind}8[us]")
    if column.dtype != object:
        return column
    inferred_type = types.infer_dtype(column)
    if inferred_type in ("integer", "floating", "mixed-integer-float", "integer-na", "decimal"):
        return column.where(column.notna(), np.nan).astype(float)
    if inferred_type in ("date", "datetime", "datetime64"):
        return pd.to_datetime(column, utc=True)
    return pd.to_timedelta(column) if inferred_type in ("timedelta", "timedelta64") else column


def get_dtype_kind(column: pd.Series) -> Kind | None:
    """Return the quantitative kind that the dtype of `column` implies, or None."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordered" if column.dtype.ordered else None
    if column.dtype.kind == "c":
        raise DataError(
            f"Column {column.name!r} holds complex numbers. Split it into real columns."
        )
    return KIND_BY_DTYPE.get(column.dtype.kind)


def factorize_column(column: pd.Series) -> tuple[Ints, list[str]]:
    """Return the (n,) indices into the distinct values (-1 if missing), and those as strings."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes.astype(np.intp), column.dtype.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError) as error:
            raise DataError(
                f"Column {column.name!r} holds lists or other collections. Give each cell a "
                "single value, or leave the column out with features."
            ) from error
    return codes, [format_cell_value(value) for value in values.tolist()]


def parse_distinct_texts(texts: list[str], name: Hashable) -> ParsedQuantities | None:
    """Return `texts` parsed as numbers, dates or durations, or None if they are none of these."""
    return parse_quantities(pd.Series(texts, dtype="str"), name, ParseConventions())


def describe_invalid_cell(column: pd.Series, codes: Ints, is_invalid: Any) -> str:
    """Return the first invalid value and its row label. `is_invalid` is per distinct value."""
    row = int(np.argmax(np.append(is_invalid, False)[codes]))
    return f"{format_cell_value(column.iloc[row])!r:.60} in row {column.index[row]}"
