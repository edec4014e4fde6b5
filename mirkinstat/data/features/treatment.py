"""Selection of usable columns, and the notes and treatment table that report it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.column_statistics import ColumnStatistics
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.roles import Roles
from mirkinstat.errors import DataError, join_truncated


class ColumnSummary(NamedTuple):
    """The statistics that determine whether a column is used."""

    feature: Feature
    observed_count: int
    varies: bool
    weight_sum: float
    deviation: float = 0.0
    unused_levels: tuple[str, ...] = ()


def summarise_columns(
    features: Sequence[Feature], statistics: ColumnStatistics
) -> dict[Hashable, ColumnSummary]:
    """Return the summary of each feature, keyed by column name."""
    quantitative_count = len(statistics.mean)
    columns = list(
        map(
            ColumnSummary,
            features[:quantitative_count],
            statistics.count.astype(int).tolist(),
            (statistics.maximum > statistics.minimum).tolist(),
            statistics.weight_sum.tolist(),
            statistics.deviation.tolist(),
            strict=True,
        )
    )
    for feature, weights, count in zip(
        features[quantitative_count:],
        statistics.level_weights,
        statistics.nominal_counts,
        strict=True,
    ):
        unused_levels = tuple(feature.levels[level] for level in np.flatnonzero(weights == 0))
        columns.append(
            ColumnSummary(
                feature,
                int(count),
                len(feature.levels) - len(unused_levels) > 1,
                weights.sum(),
                0,
                unused_levels,
            )
        )
    return {column.feature.name: column for column in columns}


def select_usable_columns(
    roles: Roles, columns: dict[Hashable, ColumnSummary], notes: list[str]
) -> set[Hashable]:
    """Return the names of non-constant columns, and append exclusions to `notes`.

    If every active column is constant, the rows are identical and those columns are retained.
    """
    retained_names = {name for name, column in columns.items() if column.varies}
    active = {feature.name for feature in roles.active}
    if not retained_names & active:
        retained_names |= {name for name in active if columns[name].observed_count > 1}
        notes.append("All rows are identical in every active feature.")
    if not retained_names & active:
        raise DataError(
            "The table has no usable column: each is empty, names the rows or has another role. "
            "Name the columns to analyse in features."
        )
    for cause, has_values in (("constant", True), ("wholly missing", False)):
        names = [
            n
            for n, c in columns.items()
            if n not in retained_names and (c.observed_count > 0) == has_values
        ]
        if names:
            notes.append(f"Left out as {cause}: {', '.join(map(repr, names))}.")
    for name, column in columns.items():
        if column.unused_levels and name in retained_names:
            level_list = join_truncated([repr(level) for level in column.unused_levels], 10)
            notes.append(f"Unused levels of {name!r} are left out: {level_list}.")
    return retained_names


def format_row_notes(
    *, missing_count: int, unlabelled_count: int, zero_weight_count: int, all_missing_count: int
) -> list[str]:
    """Return a report note for each nonzero count."""
    notes = [
        (
            missing_count,
            "Missing cells: {:,}. Nothing is imputed: sums run over the observed cells.",
        ),
        (unlabelled_count, "Rows without a label, which are left out: {:,}."),
        (zero_weight_count, "Rows of weight 0, which take no part in the fit: {:,}."),
        (all_missing_count, "Rows with no observed feature, which get no label: {:,}."),
    ]
    return [text.format(count) for count, text in notes if count]


def compute_feature_scatter(
    coding: Coding, columns: dict[Hashable, ColumnSummary]
) -> dict[Hashable, float]:
    """Return each feature's weighted sum of squares after standardisation, keyed by name."""
    p = coding.shift[len(coding.quantitative) :]
    deviations = [*(columns[f.name].deviation for f in coding.quantitative), *np.sqrt(p * (1 - p))]
    variances = coding.sum_by_feature(np.square(deviations / coding.unit))
    pairs = zip(coding.features, variances.tolist(), strict=True)
    return {f.name: float(columns[f.name].weight_sum * variance) for f, variance in pairs}


def build_treatment_table(
    names: list[Hashable],
    roles: Roles,
    columns: dict[Hashable, ColumnSummary],
    retained_names: set[Hashable],
    row_count: int,
    scatter: dict[Hashable, float],
) -> pd.DataFrame:
    """Return one row per input column: role, kind, level count, missing count and scatter share.

    If any feature has a variable label, the labels are the first column.
    """
    total = sum(scatter.values()) or 1.0
    non_feature_roles = dict.fromkeys(roles.row_labels, "row labels")
    non_feature_roles |= {
        f.name: role for f, role in ((roles.weights, "weights"), (roles.labels, "labels")) if f
    }
    records: list[tuple[str, str, float, float, float]] = []
    for name in names:
        if column := columns.get(name):
            role = (
                "active"
                if name in scatter
                else "supplementary"
                if name in retained_names
                else "left out"
            )
            levels = len(column.feature.levels) - len(column.unused_levels) or np.nan
            share = scatter.get(name, np.nan) / total
            records.append(
                (role, column.feature.kind, levels, row_count - column.observed_count, share)
            )
        else:
            records.append((non_feature_roles.get(name, "left out"), "", np.nan, np.nan, np.nan))
    fields = ["role", "kind", "levels", "missing", "scatter_share"]
    table = pd.DataFrame(records, pd.Index(names, name="column", tupleize_cols=False), fields)
    labels = [columns[name].feature.label if name in columns else "" for name in names]
    if any(labels):
        table.insert(0, "variable_label", labels)
    return table
