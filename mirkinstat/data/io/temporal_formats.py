"""Dates and durations in SPSS, Stata and SAS files, which store numbers with a display format.

pyreadstat's own conversion wraps durations at 24 hours, overflows after the year 9999 and ignores
Stata's weekly to yearly dates.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.errors import DataError

SECOND, DAY = 10**6, 86_400 * 10**6  # microseconds
SPSS_EPOCH, STATA_EPOCH, SAS_EPOCH = "1582-10-14", "1960-01-01", "1960-01-01"
MAX_MICROSECONDS = 9e18


class TemporalFormat(NamedTuple):
    """The display formats that match `pattern` count units since `epoch`, or a duration if None.

    The unit is `microseconds`, or else one of `periods_per_year`.
    """

    pattern: str
    epoch: str | None
    microseconds: int = 0
    periods_per_year: int = 0


# The first match applies. A format's name is followed by its width, if any.
TEMPORAL_FORMATS = {
    "SPSS": [
        TemporalFormat(r"[DM]?TIME[\d.]*", None, SECOND),
        TemporalFormat(r"([AEJS]?DATE|DATETIME|YMDHMS|[QM]O?YR|WKYR)[\d.]*", SPSS_EPOCH, SECOND),
    ],
    "Stata": [
        TemporalFormat(r"%-?t[cC][Hh][Hh][^CYyNnDd]*", None, 1000),
        TemporalFormat(r"%-?t[cC].*", STATA_EPOCH, 1000),
        TemporalFormat(r"%-?t?d.*", STATA_EPOCH, DAY),
        TemporalFormat(r"%-?tw.*", STATA_EPOCH, periods_per_year=52),
        TemporalFormat(r"%-?tm.*", STATA_EPOCH, periods_per_year=12),
        TemporalFormat(r"%-?tq.*", STATA_EPOCH, periods_per_year=4),
        TemporalFormat(r"%-?th.*", STATA_EPOCH, periods_per_year=2),
        TemporalFormat(r"%-?ty.*", "0000-01-01", periods_per_year=1),
    ],
    "SAS": [
        TemporalFormat(r"(TIME(AMPM)?|HHMM|MMSS|HOUR|TOD|(IS|E|B)8601TM)[\d.]*", None, SECOND),
        TemporalFormat(
            r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM|(IS|E|B)8601D[TNZ])[\d.]*",
            SAS_EPOCH,
            SECOND,
        ),
        TemporalFormat(
            r"(DATE|NLDATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN"
            r"|(WEEK|WORD)DAT[EX]|(IS|E|B)8601DA)[\d.]*",
            SAS_EPOCH,
            DAY,
        ),
    ],
}


def find_temporal_format(program: str, display_format: str | None) -> TemporalFormat | None:
    """Return the entry of `TEMPORAL_FORMATS` that matches `display_format`, if any."""
    matches = (
        candidate
        for candidate in TEMPORAL_FORMATS[program]
        if re.fullmatch(candidate.pattern, display_format or "")
    )
    return next(matches, None)


def decode_temporal(column: pd.Series, temporal_format: TemporalFormat) -> pd.Series:
    """Return the numbers in `column` as durations or dates. A period becomes its first day."""
    _, epoch, microseconds, periods_per_year = temporal_format
    numbers = column.to_numpy(float, na_value=np.nan)
    max_number = MAX_MICROSECONDS / (microseconds or 366 * DAY / periods_per_year)
    for number in numbers[np.abs(numbers) > max_number][:1]:
        raise DataError(
            f"Column {column.name!r} has a date or time format, but its value {number:g} is out "
            "of range. Correct the value or the format."
        )
    if microseconds:
        offsets = np.rint(numbers * microseconds).astype("m8[us]")
        return pd.Series(offsets + np.datetime64(epoch, "us") if epoch else offsets, column.index)
    years, periods = np.divmod(numbers, periods_per_year)
    is_weekly = periods_per_year == 52
    offsets = (periods * (7 if is_weekly else 12 // periods_per_year)).astype(
        "m8[D]" if is_weekly else "m8[M]"
    )
    dates = np.datetime64(epoch, "Y") + years.astype("m8[Y]") + offsets
    return pd.Series(dates.astype("M8[us]"), column.index)


def encode_temporal(column: pd.Series, temporal_format: TemporalFormat) -> pd.Series:
    """Return durations or naive dates as floats: the inverse of `decode_temporal`."""
    values = column.dt.as_unit("us").to_numpy()
    if temporal_format.epoch:
        values = values - np.datetime64(temporal_format.epoch, "us")
    return pd.Series(values / np.timedelta64(temporal_format.microseconds, "us"), column.index)
