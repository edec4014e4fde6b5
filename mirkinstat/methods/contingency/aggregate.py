"""Merging the categories of a contingency table."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Literal

from mirkinstat.errors import DataError
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.data.matrices.contingency import ContingencyTable, build_contingency_table
lazy from mirkinstat.methods.contingency.aggregation_builder import build_aggregation_result
lazy from mirkinstat.methods.contingency.aggregation_result import AggregationResult
lazy from mirkinstat.methods.contingency.merging import Merge, Merger, compute_critical_chi2
lazy from mirkinstat.report.numbers import format_number

MAX_CATEGORIES = 10_000  # per merged axis, because all pairwise distances are held in memory
AXIS_NAMES = ("rows", "columns")


@public_method
@keep_variable_labels
def aggregate(
    table: Any,
    rows: int | None = None,
    columns: int | None = None,
    *,
    axis: Literal["both", "rows", "columns"] = "both",
    square: bool = False,
    ordered: bool | Literal["rows", "columns", "both"] = False,
    cross: Sequence[str] | None = None,
    weights: str | None = None,
    keep_totals: bool = False,
) -> "AggregationResult":
    """Merge the rows and columns of a contingency table, keeping as much of χ² as possible.

    Merging rows a and b loses δ = r_a·r_b/(r_a + r_b) · Σ_j (p_aj/r_a - p_bj/r_b)²/c_j, and the
    cheapest pair of rows or columns merges first. For groups A and B, Φ²(I,J) = Φ²(A,B) + L².

    Parameters
    ----------
    table
        Counts with labelled rows and columns, or a table of cases.
    rows
        The number of row groups. Given alone, it leaves the columns whole.
    columns
        The number of column groups. Given alone, it leaves the rows whole.
    axis
        What to merge when no number is given. Merging then stops before the first loss that is
        too large for sampling error.
    square
        Make one partition for both axes of a table whose rows and columns are the same categories.
    ordered
        Merge only neighbours: on the axis named, or on "both", which True also means.
    cross
        Two columns of a table of cases, to be counted against each other. Not needed if the table
        has just two nominal columns.
    weights
        With a table of cases, the column that holds the count or weight of each.
    keep_totals
        Keep rows and columns that are totals of others, which are otherwise left out.

    Examples
    --------
    >>> from mirkinstat import datasets
    >>> result = aggregate(datasets.load("occupational_status"), 4, square=True)
    >>> result.row_groups.tolist(), round(result.decomposition.share, 4)
    ([1, 2, 3, 3, 3, 4, 4, 4], 0.8138)

    References
    ----------
    Greenacre, M. (1988). Clustering the rows and columns of a contingency table. Journal of
    Classification, 5, 39-51.
    """
    contingency = build_contingency_table(
        table, cross, weights, keep_totals=keep_totals, square=square
    )
    is_automatic = rows is None and columns is None
    if axis != "both" and (square or not is_automatic):
        raise DataError(f"axis={axis!r} goes with neither square=True nor a number of groups.")
    if square:
        if rows is not None and columns not in (None, rows):
            raise DataError(f"A square table has one partition, but {rows=} and {columns=}.")
        rows = columns = columns if rows is None else rows
    is_merged = (
        (axis != "columns", axis != "rows")
        if is_automatic
        else (rows is not None, columns is not None)
    )
    _validate_group_counts(contingency, (rows, columns), is_merged)
    is_ordered = (ordered in (True, "both", "rows"), ordered in (True, "both", "columns"))
    if square:
        is_ordered = (bool(ordered), bool(ordered))

    n, m = contingency.counts.shape
    merger = Merger(contingency.quetelet, contingency.margins, is_merged, is_ordered)
    if square:
        merges = merger.merge_jointly()
        step_count = n - (rows or n)
    else:
        merges = merger.merge_to_shape(rows or n, columns or m)
        step_count = len(merges)
        merges += merger.merge_to_shape(1 if is_merged[0] else n, 1 if is_merged[1] else m)
    notes = [*contingency.notes, *contingency.get_sampling_notes()]
    notes += [
        f"Only neighbouring {axis_name} were merged, in the order of the table."
        for axis_name, *conditions in zip(AXIS_NAMES, is_ordered, is_merged, strict=True)
        if all(conditions)
    ]
    if is_automatic:
        step_count, reason = _count_insignificant_merges(contingency, merges)
        notes.append(reason)
    return build_aggregation_result(contingency, merges, step_count, notes)


def _validate_group_counts(
    contingency: ContingencyTable,
    requested: tuple[int | None, int | None],
    merged_axes: tuple[bool, bool],
) -> None:
    """Raise DataError if a requested group count or the size of a merged axis is out of range."""
    for axis_name, size, group_count, is_merged in zip(
        AXIS_NAMES, contingency.counts.shape, requested, merged_axes, strict=True
    ):
        if group_count is not None and not 1 <= group_count <= size:
            raise DataError(
                f"{axis_name}={group_count}, but the table has {size} {axis_name} to merge. "
                f"Ask for 1 to {size} groups."
            )
        if is_merged and size > MAX_CATEGORIES:
            raise DataError(
                f"The table has {size:,} {axis_name}, and the limit for merging is "
                f"{MAX_CATEGORIES:,}. Pool the rarest first."
            )


def _count_insignificant_merges(
    contingency: ContingencyTable, merges: list[Merge]
) -> tuple[int, str]:
    """Return how many leading merges lose at most the critical χ², and a note for the report."""
    critical_value = compute_critical_chi2(*contingency.counts.shape)
    step_count = len(
        list(takewhile(lambda merge: contingency.n * max(merge.losses) <= critical_value, merges))
    )
    return step_count, (
        f"No number of groups was given, so merging went on while a step lost no more than "
        f"χ² = {format_number(critical_value)}, which sampling error alone passes one time in "
        "twenty."
    )
