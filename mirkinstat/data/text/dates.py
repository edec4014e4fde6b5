"""Parsing of dates and durations in common formats."""

from typing import Any

import pandas as pd

from mirkinstat.arrays import Bools
from mirkinstat.data.text.numbers import Texts
from mirkinstat.errors import DataError

TIME_OF_DAY = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
TIME_SUFFIX = (
    rf"(?:(?:T|,? ){TIME_OF_DAY}(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
)
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
YEAR = r"[12]\d{3}"
YEAR_FIRST = rf"{YEAR}[-/.]\d\d?[-/.]\d\d?{TIME_SUFFIX}"
# With points, a short year needs a padded day and month, or it could be a version number.
YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]{YEAR}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d){TIME_SUFFIX}"
NAMED_MONTH = (
    rf"(?:\d\d?[- ]?{MONTH}[- ,]*(?:{YEAR}|\d\d)|{MONTH}(?: \d\d?,?)?[- ]{YEAR}){TIME_SUFFIX}"
    rf"|{YEAR}-(?:0[1-9]|1[0-2])"
)
DURATION = r"-?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"


def match_dates(texts: Texts) -> Bools:
    """Return a mask of shape (texts,) of the values that match a date pattern."""
    return texts.str.fullmatch(f"(?:{YEAR_FIRST}|{YEAR_LAST}|{NAMED_MONTH})").to_numpy(bool)


def match_durations(texts: Texts) -> Bools:
    """Return a mask of shape (texts,) of the values that match `DURATION`."""
    return texts.str.fullmatch(DURATION).to_numpy(bool)


def parse_durations(texts: Texts) -> pd.Series:
    """Return the timedeltas of `texts` in H:MM or H:MM:SS format."""
    return pd.to_timedelta(texts.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True))


def parse_dates(texts: Texts, name: Any, dayfirst: bool | None) -> tuple[pd.Series, str]:
    """Return UTC dates (NaT if invalid), and "day first", "month first" or "" if unambiguous."""
    order = ""
    if (is_year_last := texts.str.fullmatch(YEAR_LAST)).any():
        parts = texts[is_year_last].str.extract(r"^(\d+)\D(\d+)\D(\d+)(.*)")
        first, second, year, time = (parts[position] for position in range(4))
        if dayfirst is None:
            dayfirst = _infer_dayfirst(first.astype(int), second.astype(int), texts, name)
        day, month = (first, second) if dayfirst else (second, first)
        century = year.map({f"{n:02}": "19" if n > 68 else "20" for n in range(100)}).fillna("")
        texts = texts.mask(
            is_year_last, century.astype("str") + year + "-" + month + "-" + day + time
        )
        order = "day first" if dayfirst else "month first"
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if (is_unparsed := dates.isna() & texts.str.contains("[a-zA-Z,]{2}|,")).any():
        dates[is_unparsed] = pd.to_datetime(
            texts[is_unparsed], format="mixed", errors="coerce", utc=True
        )
    return dates.dt.tz_localize(None), order


def _infer_dayfirst(first: pd.Series, second: pd.Series, texts: Texts, name: Any) -> bool:
    """Return whether the `first` field is the day. Raise if it is ambiguous or inconsistent."""
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first != month_first or (first == second).all():
        return bool(day_first)
    if day_first:
        day_example, month_example = (texts[part.index[part > 12][0]] for part in (first, second))
        raise DataError(
            f"Column {name!r} has dates with the day first ({day_example!r}) and with the month "
            f"first ({month_example!r}). Write them in one order."
        )
    ambiguous_text = texts[first.index[first != second][0]]
    raise DataError(
        f"Column {name!r} has the date {ambiguous_text!r}, which could be day "
        "first or month first. Say which: dayfirst=True or False in read_table, --dayfirst or "
        "--no-dayfirst on the command line."
    )
