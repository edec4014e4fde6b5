"""Truncation of tables, lists and text, which bounds the size of a report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mirkinstat.report.document import Document, Element, Item, Items, Table
from mirkinstat.report.numbers import format_count

MAX_ROWS, MAX_COLUMNS, MAX_ITEMS = 400, 64, 100
MAX_CELLS = 16_000  # in all the tables of a report
MAX_TEXT_LENGTH = 600
MAX_MEAN_CELL_LENGTH = 20  # characters, averaged over the cell limit


def truncate_document(document: Document, max_rows: int = MAX_ROWS) -> Document:
    """Return `document` with long lists and large tables truncated, each with a note."""
    sizes = (
        min(len(table.frame), max_rows) * min(table.frame.shape[1], MAX_COLUMNS)
        for table in document.tables.values()
    )
    max_cells = _compute_size_limit(sorted(sizes), MAX_CELLS)

    def truncate_element(element: Element) -> Element:
        if isinstance(element, Table):
            return _truncate_table(element, max_rows, max_cells)
        if isinstance(element, Items):
            return truncate_items(element, MAX_ITEMS)
        return element

    sections = (
        replace(section, elements=tuple(map(truncate_element, section.elements)))
        for section in document.sections
    )
    return replace(document, sections=tuple(sections))


def truncate_items(items: Items, max_count: int, location: str = "") -> Items:
    """Return the first `max_count` items, followed by one that counts the omitted items."""
    if len(items.items) <= max_count + 1:
        return items
    overflow_item = Item(f"… and {format_count(len(items.items) - max_count)} more{location}.")
    return Items((*items.items[:max_count], overflow_item))


def _compute_size_limit(sorted_sizes: list[int], budget: int) -> int:
    """Return the max-min fair limit on each of the ascending `sorted_sizes`, given `budget`."""
    for index, size in enumerate(sorted_sizes):
        if size > (share := budget // (len(sorted_sizes) - index)):
            return share
        budget -= size
    return MAX_CELLS


def _truncate_table(table: Table, max_rows: int, max_cells: int) -> Table:
    """Return `table` within the row, column, cell and text limits, with a note if truncated."""
    row_count, column_count = table.frame.shape
    columns = _select_leading_indices(column_count, MAX_COLUMNS, table.total_columns)
    rows = _select_leading_indices(
        row_count, min(max_rows, max_cells // max(len(columns), 1)), table.total_rows
    )
    frame = table.frame.iloc[rows, columns]
    truncations = [
        f"the first {format_count(len(kept) - total_count)} of {format_count(n - total_count)} "
        f"{noun}"
        for kept, n, total_count, noun in (
            (rows, row_count, table.total_rows, "rows"),
            (columns, column_count, table.total_columns, "columns"),
        )
        if len(kept) < n
    ]
    lengths = sorted(len(x) for x in frame.to_numpy(object).flat if isinstance(x, str))
    max_length = min(
        MAX_TEXT_LENGTH, _compute_size_limit(lengths, MAX_MEAN_CELL_LENGTH * max_cells)
    )
    if lengths and lengths[-1] > max_length:
        frame = frame.astype(object).map(_truncate_text, max_length=max_length)
        truncations.append("the start of long entries")
    frame = _truncate_labels(_truncate_labels(frame, "index"), "columns")
    if not truncations:
        return replace(table, frame=frame)
    location = f"The whole table is “{table.name}” in the result’s tables and in its Excel file."
    note = f"Only {' and '.join(truncations)} are shown. {location} {table.note}"
    return replace(table, frame=frame, note=note.strip())


def _select_leading_indices(n: int, max_count: int, total_count: int) -> list[int]:
    """Return the leading indices of range(n) and the last `total_count`, up to `max_count`."""
    return [
        *range(max(min(n, max_count), min(n, total_count + 1)) - total_count),
        *range(n - total_count, n),
    ]


def _truncate_text(value: Any, max_length: int = MAX_TEXT_LENGTH) -> Any:
    """Return a string truncated to `max_length` plus an ellipsis; other values unchanged."""
    return f"{value[:max_length]}…" if isinstance(value, str) and len(value) > max_length else value


def _truncate_labels(frame: pd.DataFrame, axis: Any) -> pd.DataFrame:
    """Return `frame` with the labels on `axis` truncated to `MAX_TEXT_LENGTH`."""
    labels = getattr(frame, axis)
    parts = (part for level in range(labels.nlevels) for part in labels.get_level_values(level))
    is_long = any(_truncate_text(part) is not part for part in parts)
    return frame.rename(_truncate_text, axis=axis) if is_long else frame
