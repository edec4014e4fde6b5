"""Truncate report tables to their highest-ranked rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mirkinstat.arrays import Ints
from mirkinstat.report.document import Style, Table

MAX_DISPLAYED_ROWS = 60


def get_top_indices(importance: ArrayLike, count: int) -> Ints:
    """Return the indices of the `count` largest values of `importance`, in descending order."""
    return np.argsort(-np.asarray(importance, float), kind="stable")[:count]


def keep_top_rows(table: Table, importance: ArrayLike, style: Style) -> Table:
    """Return `table` with its top rows in their original order, and a note if truncated."""
    rows = np.sort(get_top_indices(importance, style.get_limit(MAX_DISPLAYED_ROWS)))
    if len(rows) == len(table.frame):
        return table
    note = f"The {len(rows)} leading rows of {len(table.frame):,}. {table.note}"
    return replace(table, frame=table.frame.iloc[rows], note=note.strip())
