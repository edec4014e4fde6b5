"""Lists of member names, limited in length for a summary or a report."""

from collections.abc import Sequence

import pandas as pd

from mirkinstat.report.document import Item, Items, Section
from mirkinstat.report.numbers import format_list, format_plural

SUMMARY_LIST_LENGTH = 120  # characters of members' names in the summary
REPORT_LIST_LENGTH = 3000  # and in the report
MAX_SUMMARY_CLUSTERS = 25  # clusters in the summary


def format_member_names(members: pd.Index, max_length: int = SUMMARY_LIST_LENGTH) -> str:
    """Return as many `members` as fit in `max_length` characters, and a count of the rest."""
    lengths = pd.Series([len(str(name)) + 2 for name in members[:max_length]]).cumsum()
    return format_list(members, max(1, int((lengths <= max_length).sum())))


def format_member_list(
    cluster: str, members: pd.Index, max_length: int = SUMMARY_LIST_LENGTH
) -> str:
    """Return a sentence with the name of a cluster, its size and its first members."""
    return (
        f"{cluster} ({format_plural(len(members), 'member')}): "
        f"{format_member_names(members, max_length)}."
    )


def build_members_section(
    groups: Sequence[tuple[str, pd.Index]], *, all_shown: bool, coloured: bool = True
) -> tuple[Section, ...]:
    """Return a tuple of the "members" section, or () if the summary lists every member."""
    if all_shown and all(
        format_member_names(g) == format_member_names(g, REPORT_LIST_LENGTH) for _, g in groups
    ):
        return ()
    items = (
        Item(
            format_member_list(name, members, REPORT_LIST_LENGTH),
            colour=index if coloured else None,
        )
        for index, (name, members) in enumerate(groups)
    )
    return (Section("members", "Members", (Items(tuple(items)),)),)
