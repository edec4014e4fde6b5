"""A contingency table, from counts or from two columns of a table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mirkinstat.arrays import Floats
from mirkinstat.data.features.inference import infer_feature
from mirkinstat.data.matrices.labelled_matrix import check_matrix_size, read_labelled_matrix
from mirkinstat.data.matrices.margins import estimate_match_probability, find_sum_rows
from mirkinstat.data.sources.frames import convert_to_frame, get_notes
from mirkinstat.errors import DataError, join_truncated, make_unknown_name_error

MAX_LISTED_LABELS = 8  # labels that a note lists
COUNT_NAMES = {"n", "count", "counts", "freq", "frequency"}  # count columns in R and pandas
MAX_SMALL_EXPECTED_SHARE = 0.2  # Cochran's rule, for expected counts below 5


@dataclass(frozen=True, eq=False)
class ContingencyTable:
    """Counts n_ij, with P = counts/n and its margins r and c."""

    counts: pd.DataFrame
    notes: tuple[str, ...] = ()
    dropped_columns: tuple[str, ...] = ()  # columns of the input

    @cached_property
    def n(self) -> float:
        return float(self.counts.to_numpy().sum())

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        counts = self.counts.to_numpy()
        return counts.sum(axis=1) / self.n, counts.sum(axis=0) / self.n

    @cached_property
    def weights(self) -> Floats:
        """r_i·c_j."""
        return np.outer(*self.margins)

    @cached_property
    def quetelet(self) -> Floats:
        """q_ij = p_ij/(r_i·c_j) - 1, or 0 if a margin is 0 or |q_ij| is rounding error."""
        shares, weights = self.counts.to_numpy() / self.n, self.weights
        q: Floats = np.divide(shares, weights, out=np.ones(shares.shape), where=weights > 0) - 1
        q[np.abs(q) < 1e-13] = 0
        return q

    @cached_property
    def phi2(self) -> float:
        """Φ² = Σ r_i·c_j·q_ij² = χ²/n."""
        return self.compute_scatter(self.quetelet)

    def compute_scatter(self, values: Floats) -> float:
        """Return Σ r_i·c_j·values_ij² for `values` of shape (rows, columns)."""
        return float(np.einsum("ij,ij,ij->", self.weights, values, values))

    def attach_labels(self, values: Floats) -> pd.DataFrame:
        """Return `values` (rows, columns) as a frame with the labels of `counts`."""
        return pd.DataFrame(values, self.counts.index, self.counts.columns)

    def get_sampling_notes(self) -> tuple[str, ...]:
        """Return notes on violated assumptions of the χ² test."""
        if (self.counts.to_numpy() % 1).any():
            return ("Some cells are not whole numbers. χ² treats them as counts all the same.",)
        if (small_share := np.mean(self.n * self.weights < 5)) > MAX_SMALL_EXPECTED_SHARE:
            return (
                f"{small_share:.0%} of the expected counts are below 5, so tests by χ² are rough.",
            )
        return ()


def build_contingency_table(
    table: Any,
    cross: Sequence[Hashable] | None = None,
    weights: Hashable | None = None,
    *,
    keep_totals: bool = False,
    square: bool = False,
) -> ContingencyTable:
    """Return the counts without empty or total rows and columns. `square` aligns both axes."""
    counts, notes = read_counts(table, cross, weights)
    columns = counts.columns
    is_crossed = counts.attrs.get("crossed", False)
    if square:
        counts = _align_columns(counts, is_crossed, notes)
    counts = _drop_empty(counts, square, notes)
    if not (keep_totals or is_crossed or counts.empty):
        counts = _drop_totals(counts, notes)
    if square:
        counts = _reindex_square(counts)
    if min(counts.shape) < 2:
        raise DataError(
            f"The table has counts in {len(counts)} of its rows and {counts.shape[1]} of its "
            "columns. An association needs at least two of each."
        )
    return ContingencyTable(
        counts, tuple(notes), tuple(map(str, columns[~columns.isin(counts.columns)]))
    )


def read_counts(
    table: Any, cross: Sequence[Hashable] | None = None, weights: Hashable | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the unfiltered counts of `table`, and notes on how it was read."""
    check_matrix_size(table)
    frame = convert_to_frame(table.toarray() if hasattr(type(table), "toarray") else table)
    if cross is None:
        cross, weights = _infer_crosstab_columns(frame, weights)
    if cross is not None:
        return _cross_tabulate(frame, cross, weights)
    counts, notes = read_labelled_matrix(frame)
    values = counts.to_numpy()
    for row, column in np.argwhere(~(values >= 0))[:1]:
        value = values[row, column]
        hint = "Write 0 for no cases." if np.isnan(value) else "Counts cannot be negative."
        raise DataError(
            f"The cell in row {str(counts.index[row])!r}, column {str(counts.columns[column])!r} "
            f"is {'empty' if np.isnan(value) else format(value, 'g')}. {hint}"
        )
    return counts, notes


def _infer_crosstab_columns(
    frame: pd.DataFrame, weights: Hashable | None
) -> tuple[list[Hashable] | None, Hashable | None]:
    """Return the two nominal columns and the weight column, or (None, None) for a count table."""
    if weights is not None:
        weights = _get_column(frame, weights).name
    leading = frame.iloc[:, :4]
    nominal = [name for name, column in leading.items() if _is_nominal(column)]
    others = [name for name in frame.columns if name not in nominal]
    if weights is None and len(others) == 1 and str(others[0]).lower() in COUNT_NAMES:
        weights = others[0] if len(nominal) == 2 else None
    if len(nominal) == 2 and others == ([] if weights is None else [weights]):
        return nominal, weights
    if weights is not None or len(nominal) > 1:
        raise DataError(
            "The input is not a table of counts, nor just two nominal columns. Name the two "
            "columns with cross=[first, second], and any column of counts with weights."
        )
    return None, None


def _is_nominal(column: pd.Series) -> bool:
    """Return whether `column` is boolean, categorical or mostly non-numeric text."""
    if types.is_bool_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if types.is_numeric_dtype(column):
        return False
    values = pd.Series(column.dropna().unique())
    return types.infer_dtype(values) == "boolean" or bool(
        pd.to_numeric(values, errors="coerce").isna().mean() > 0.5
    )


def _get_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the one column of `frame` whose label equals `name` as text."""
    if not types.is_hashable(name):
        raise DataError(f"Expected the name of a column, but got a {type(name).__name__}.")
    positions = [
        position for position, label in enumerate(frame.columns) if str(label) == str(name)
    ]
    if not positions:
        raise make_unknown_name_error("column", name, frame.columns)
    if len(positions) > 1:
        raise DataError(f"{len(positions)} columns are named {name!r}. Give each its own name.")
    return frame.iloc[:, positions[0]]


def _cross_tabulate(
    frame: pd.DataFrame, cross: Sequence[Hashable], weights: Hashable | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the weighted cross-tabulation of the two `cross` columns, and notes."""
    if not types.is_list_like(cross) or len(cross) != 2 or len(set(cross)) != 2:
        raise DataError(f"cross must name two different columns; got {cross!r}.")
    notes = list(get_notes(frame))
    first, second = (_convert_to_categorical(_get_column(frame, name), notes) for name in cross)
    names = list(cross)
    shape = len(first.categories), len(second.categories)
    check_matrix_size(SimpleNamespace(shape=shape))
    case_weights = np.ones(len(frame)) if weights is None else _read_case_weights(frame, weights)
    is_complete = (first.codes >= 0) & (second.codes >= 0) & ~np.isnan(case_weights)
    flat_indices = first.codes[is_complete].astype(np.int64) * shape[1] + second.codes[is_complete]
    counts = pd.DataFrame(
        np.bincount(flat_indices, case_weights[is_complete], shape[0] * shape[1])
        .astype(float)
        .reshape(shape),
        first.categories.rename(names[0]),
        second.categories.rename(names[1]),
    )
    counts.attrs["crossed"] = True
    weight_clause = "" if weights is None else f", weighted by {weights!r}"
    notes.append(f"The table counts {names[0]!r} by {names[1]!r}{weight_clause}.")
    if dropped_count := int((~is_complete).sum()):
        notes.append(f"Rows with a missing value there were left out: {dropped_count:,}.")
    return counts, notes


def _convert_to_categorical(column: pd.Series, notes: list[str]) -> pd.Categorical:
    """Return `column` as a categorical, with spellings merged as in a feature table."""
    if isinstance(column.dtype, pd.CategoricalDtype) or types.infer_dtype(column) != "string":
        return pd.Categorical(column)
    _, column_notes, cells, _ = infer_feature(column, "nominal")
    notes += column_notes
    return pd.Categorical(np.asarray(cells))


def _read_case_weights(frame: pd.DataFrame, name: Hashable) -> Floats:
    """Return column `name` as floats of shape (rows,). Raise for an invalid weight."""
    column = _get_column(frame, name)
    case_weights: Floats = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(column.notna() & ~((case_weights >= 0) & np.isfinite(case_weights)))[
        :1
    ]:
        raise DataError(
            f"Column {name!r} holds {column.iloc[row]!s} in row {frame.index[row]!s}. "
            "A weight must be a finite number, not negative."
        )
    return case_weights


def _format_labels(axis_name: str, labels: Sequence[Hashable]) -> str:
    """Return a phrase such as "rows 'a', 'b'"."""
    label_list = join_truncated([repr(str(label)) for label in labels], MAX_LISTED_LABELS)
    return f"{axis_name}{'s' * (len(labels) > 1)} {label_list}"


def _drop_empty(counts: pd.DataFrame, square: bool, notes: list[str]) -> pd.DataFrame:
    """Return `counts` without all-zero rows and columns, and append to `notes`."""
    values = counts.to_numpy()
    rows, columns = (np.asarray(values.any(axis=axis)) for axis in (1, 0))
    if square:  # a category stays while either axis uses it
        rows, columns = (
            rows | counts.index.isin(counts.columns[columns]),
            columns | counts.columns.isin(counts.index[rows]),
        )
    for axis_name, labels in (("row", counts.index[~rows]), ("column", counts.columns[~columns])):
        if len(labels):
            notes.append(
                f"Left out for having no counts: {_format_labels(axis_name, list(labels))}."
            )
    return counts.loc[rows, columns]


def _drop_totals(counts: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `counts` without total rows and columns, and append to `notes`."""
    values = counts.to_numpy()
    axes = [("row", values, list(counts.index)), ("column", values.T, list(counts.columns))]
    kept_indices = []
    for axis_name, vectors, labels in axes:
        # A final row of sums is more probably a margin if the other axis also has one.
        other_axis = vectors.T[:-1]
        has_other_margin = len(other_axis) > 1 and np.allclose(
            other_axis.sum(axis=0), vectors.T[-1], 1e-9, 0
        )
        sums = find_sum_rows(
            vectors, labels, estimate_match_probability(other_axis) if has_other_margin else 1
        )
        if totals := [labels[index] for index in sorted(sums) if sums[index]]:
            notes.append(
                f"Left out as a total of others, which would count cases twice: "
                f"{_format_labels(axis_name, totals)}. keep_totals=True keeps such {axis_name}s."
            )
        if possible_totals := [labels[index] for index in sorted(sums) if not sums[index]]:
            notes.append(
                f"Kept, though equal to a sum of others, since that may be chance: "
                f"{_format_labels(axis_name, possible_totals)}. "
                "Remove a total, or label it 'Total'."
            )
        kept_indices.append([index for index in range(len(labels)) if not sums.get(index)])
    return counts.iloc[kept_indices[0], kept_indices[1]]


def _align_columns(counts: pd.DataFrame, is_crossed: bool, notes: list[str]) -> pd.DataFrame:
    """Return `counts` with each column relabelled as the row that it matches as text."""
    rows = {str(label): label for label in counts.index}
    columns = pd.Index(
        [rows.get(str(label), label) for label in counts.columns], name=counts.columns.name
    )
    is_shared = columns.isin(counts.index)
    if not is_shared.any() and len(columns) == len(rows) and not is_crossed:
        notes.append("Rows and columns have different labels, so they were matched by position.")
        return counts.set_axis(counts.index.rename(columns.name), axis=1)
    if not is_shared.any():
        raise DataError(
            "square=True needs the same categories on both axes, but no row label is a column "
            f"label: {_format_labels('row', list(counts.index))}; "
            f"{_format_labels('column', list(columns))}."
        )
    if list(columns[is_shared]) != list(counts.index[counts.index.isin(columns)]):
        notes.append("The columns were put in the order of the rows.")
    if unmatched := [*counts.index[~counts.index.isin(columns)], *columns[~is_shared]]:
        notes.append(
            f"On one axis only, with no cases on the other: {_format_labels('label', unmatched)}."
        )
    return counts.set_axis(columns, axis=1)


def _reindex_square(counts: pd.DataFrame) -> pd.DataFrame:
    """Return `counts` with every category on both axes, in the order of the longer axis."""
    longer_axis = counts.index if len(counts) >= counts.shape[1] else counts.columns
    labels = pd.Index(list(dict.fromkeys([*longer_axis, *counts.index, *counts.columns])))
    rows, columns = labels.rename(counts.index.name), labels.rename(counts.columns.name)
    return counts.reindex(index=rows, columns=columns, fill_value=0.0)
