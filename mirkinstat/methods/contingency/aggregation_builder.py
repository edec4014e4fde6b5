"""Build an `AggregationResult` from a sequence of merges."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.matrices.contingency import ContingencyTable
from mirkinstat.methods.contingency.aggregation_result import AggregationResult
from mirkinstat.methods.contingency.merging import COLUMNS, ROWS, Merge, assign_groups

MAX_GROUP_NAME_LENGTH = 60  # characters; a longer list of members is abbreviated


def build_aggregation_result(
    contingency: ContingencyTable, merges: Sequence[Merge], step_count: int, notes: Sequence[str]
) -> AggregationResult:
    """Return the result for the table after the first `step_count` merges."""
    counts = contingency.counts
    row_groups, column_groups = (
        assign_groups(counts.shape[axis], merges[:step_count], axis) for axis in (ROWS, COLUMNS)
    )
    summed = _sum_rows_by_group(
        _sum_rows_by_group(counts.to_numpy(), row_groups).T, column_groups
    ).T
    merged = ContingencyTable(
        pd.DataFrame(
            summed,
            _build_group_index(counts.index, row_groups),
            _build_group_index(counts.columns, column_groups),
        )
    )
    contributions = (merged.weights * merged.quetelet**2).sum(axis=1)
    return AggregationResult(
        method="aggregate",
        title="Aggregation of a contingency table",
        decomposition=Decomposition(
            contingency.phi2,
            pd.Series(contributions, merged.counts.index.rename("group"), name="contribution"),
            contingency.compute_scatter(
                contingency.quetelet - merged.quetelet[row_groups][:, column_groups]
            ),
        ),
        notes=tuple(notes),
        table=merged.counts,
        row_groups=pd.Series(row_groups + 1, counts.index, name="group"),
        column_groups=pd.Series(column_groups + 1, counts.columns, name="group"),
        merges=_build_merge_table(contingency, merges),
        steps=step_count,
    )


def _sum_rows_by_group(values: Floats, labels: Ints) -> Floats:
    """Return the (groups, columns) sums of the rows of `values` that share a label."""
    order = np.argsort(labels, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(labels[order], prepend=-1)))


def _build_group_index(labels: pd.Index, group_codes: Ints) -> pd.Index:
    """Return a unique name per group, or `labels` itself if nothing was merged."""
    if group_codes.max() + 1 == len(labels):
        return labels
    members: list[list[str]] = [[] for _ in range(group_codes.max() + 1)]
    for label, code in zip(labels, group_codes.tolist(), strict=True):
        members[code].append(str(label))
    names = pd.Index([_format_group_name(parts) for parts in members], name=labels.name)
    if names.is_unique:
        return names
    return pd.Index([f"{i}: {name}" for i, name in enumerate(names, 1)], name=labels.name)


def _format_group_name(members: list[str]) -> str:
    """Return the members joined by " + ", or the first member and a count if that is too long."""
    joined = " + ".join(members)
    is_short = len(joined) <= MAX_GROUP_NAME_LENGTH or len(members) <= 2
    return joined if is_short else f"{members[0]} + {len(members) - 1:,} more"


def _build_merge_table(contingency: ContingencyTable, merges: Sequence[Merge]) -> pd.DataFrame:
    """Return a row per merge. A group is labelled by its first member."""
    labels = [[str(label) for label in axis] for axis in contingency.counts.axes]
    axes = np.array([merge.axis for merge in merges], dtype=int)
    losses = np.array([sum(merge.losses) for merge in merges])
    kept = np.cumsum(losses[::-1])[::-1] - losses  # the last merge leaves Φ² = 0
    return pd.DataFrame(
        {
            "merged_axis": np.array(["rows", "columns", "both"])[axes],
            "merged_into": [labels[merge.axis % 2][merge.kept] for merge in merges],
            "merged_from": [labels[merge.axis % 2][merge.absorbed] for merge in merges],
            "row_groups": len(labels[ROWS]) - np.cumsum(axes != COLUMNS),
            "column_groups": len(labels[COLUMNS]) - np.cumsum(axes != ROWS),
            "chi2_lost": contingency.n * losses,
            "chi2_kept": contingency.n * kept,
            "share_kept": kept / (contingency.phi2 or 1.0),
        },
        pd.RangeIndex(1, len(merges) + 1, name="step"),
    )
