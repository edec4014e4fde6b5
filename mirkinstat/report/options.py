"""Report options and their validation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, get_args

import pandas as pd

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.report.document import Statistic, Statistics, Style
from mirkinstat.report.numbers import FULL_DIGITS, format_list

Names = Mapping[Any, str] | Sequence[str]


class ReportOptions(TypedDict, total=False):
    """The keywords of every format, which `ITEXResult.write` documents."""

    title: str | None
    digits: int | None
    names: Names | None
    statistics: Statistics | None
    sections: str | Sequence[str] | None
    table: str | None
    templates: FilePath | None


def validate_report_options(options: ReportOptions) -> None:
    """Raise `DataError` for an unknown option, or an invalid `digits`, `names` or `statistics`."""
    for name in options.keys() - ReportOptions.__annotations__.keys():
        raise make_unknown_name_error("report option", name, ReportOptions.__annotations__)
    if (digits := options.get("digits")) not in (None, *range(1, FULL_DIGITS + 1)):
        raise DataError(f"digits must be a whole number from 1 to {FULL_DIGITS}, not {digits!r}.")
    if isinstance(names := options.get("names"), str):
        raise DataError(f"names must be a list or a mapping, such as {{1: {names!r}}}.")
    if (statistics := options.get("statistics")) is not None:
        for statistic in statistics.values() if isinstance(statistics, Mapping) else [statistics]:
            if statistic not in get_args(Statistic):
                raise make_unknown_name_error("statistic", statistic, get_args(Statistic))


def create_style(options: ReportOptions, terms: Iterable[Hashable]) -> Style:
    """Return the `Style` for `options`.

    A list of `names` maps to `terms` in order if the lengths match, else to the labels 1, 2, …
    """
    names, labels = options.get("names"), list(terms)
    if isinstance(names, Mapping | pd.Series):
        pairs = list(names.items())
    else:
        name_list = [] if names is None else list(names)
        keys = labels if len(name_list) == len(labels) else range(1, len(name_list) + 1)
        pairs = list(zip(keys, name_list, strict=True))
    digits = int(options.get("digits") or Style.digits)
    name_by_label = {label: str(name) for label, name in pairs}
    return Style(
        digits,
        name_by_label,
        is_untruncated=options.get("table") is not None,
        statistics=options.get("statistics"),
    )


def validate_names(style: Style, terms: Iterable[Hashable]) -> None:
    """Raise `DataError` for an unused or duplicate name. Call it after building the sections."""
    if not style.names:
        return
    if not style.named:
        raise DataError("This report has no clusters to name; omit the option names.")
    terms = list(terms)
    labels = dict.fromkeys([*map(str, terms), *style.named])
    use_counts = Counter(style.named.values())
    for label, name in style.names.items():
        if str(label) not in labels and label not in terms:
            raise DataError(
                f"names gives {name!r} to {label!r}, but no cluster has that label. "
                f"The labels are {format_list(labels, 15)}."
            )
        if use_counts[name] > 1:
            raise DataError(f"names must be unique, but would call two clusters {name!r}.")
