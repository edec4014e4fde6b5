"""The input table before standardisation."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks, split_rows
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.sources.frames import MAX_COLUMNS, convert_to_frame, get_mapping, get_notes
from mirkinstat.data.sources.value_labels import are_labels_fitted, convert_labels_to_codes
from mirkinstat.errors import DataError, make_unknown_name_error

HEAD_ROWS = 10_000
MAX_CELLS = 2_000_000_000  # a standardised copy takes 16 GB


class Source:
    """A pandas frame, to which vectors of weights or labels can be added."""

    def __init__(self, frame: Any) -> None:
        attributes = getattr(frame, "attrs", {})
        self.variable_labels = get_mapping(attributes, "variable_labels")
        self.value_labels = get_mapping(attributes, "value_labels")
        self.frame = frame
        if attributes:  # pandas deep-copies `attrs` on every column access
            self.frame = frame.copy(deep=False)
            self.frame.attrs = {}
        self.columns: list[Hashable] = frame.columns.tolist()
        self.notes: tuple[str, ...] = get_notes(frame)
        # Columns already encoded as categoricals. DaskSource ignores them: it encodes samples.
        self.encoded_columns: dict[Hashable, pd.Categorical] = {}
        if frame.shape[1] > MAX_COLUMNS or frame.size > MAX_CELLS:
            raise DataError(
                f"The table has {len(frame):,} rows and {frame.shape[1]:,} columns. The limits are "
                f"{MAX_COLUMNS:,} columns, and {MAX_CELLS:,} cells in memory. Pass fewer columns, "
                "or a Dask DataFrame."
            )
        if not isinstance(frame.columns, pd.MultiIndex) and frame.columns.hasnans:
            raise DataError(f"Column {frame.columns.isna().argmax() + 1} has no name. Give it one.")
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()].tolist()[0]
            raise DataError(f"More than one column is named {name!r}. Rename or drop one.")

    def split_into_blocks(self) -> Blocks[pd.DataFrame]:
        """Return the frame as row blocks, with `encoded_columns` substituted."""
        frame = self.frame.copy(deep=False)
        for name, values in self.encoded_columns.items():
            frame.isetitem(frame.columns.get_loc(name), values)
        return split_rows(frame)

    @cached_property
    def head(self) -> pd.DataFrame:
        """The first `HEAD_ROWS` rows."""
        head: pd.DataFrame = self.frame.iloc[:HEAD_ROWS]
        return head

    def restore_codes(self, fitted_features: Sequence[Feature]) -> None:
        """Replace value labels by their codes in the columns that were fitted as codes."""
        for feature in fitted_features:
            labels = self.value_labels.get(feature.name)
            is_present = labels and feature.name in self.frame
            if labels and is_present and not are_labels_fitted(labels, feature.levels):
                self.frame[feature.name] = convert_labels_to_codes(self.frame[feature.name], labels)

    def get_column_sample(self, name: Hashable, *, nominal: bool = False) -> pd.Series:
        """Return enough values of column `name` to infer its kind and levels."""
        column: pd.Series = self.frame[name]
        return column

    def resolve_column(self, option: str, value: Any) -> Hashable:
        """Return the column name for `value` of `option`. A vector is first added as a column."""
        is_vector = pd.api.types.is_list_like(value) or hasattr(value, "__array__")
        if not is_vector or (isinstance(value, tuple) and value in self.columns):
            if value not in self.columns:
                raise make_unknown_name_error("column", value, self.columns)
            name: Hashable = value
            return name
        name = option
        while name in self.frame.columns:
            name = f"{name}_"
        self._add_vector_column(name, option, value)
        return name

    def _add_vector_column(self, name: str, option: str, vector: Any) -> None:
        """Add `vector` as column `name`. Error messages refer to it as `option`."""
        index = self.frame.index
        if not isinstance(vector, pd.Series):
            if np.ndim(vector) != 1 or len(vector) != len(index):
                raise DataError(
                    f"{option} has shape {np.shape(vector)}, but the table has {len(index)} rows. "
                    "Give one value per row, or a column name."
                )
            vector = convert_to_frame({name: vector})[name].set_axis(index)
        elif not vector.index.equals(index):
            vector = _align_vector(vector, index, option)
        self.frame = self.frame.set_axis(self.frame.columns.to_flat_index(), axis=1)
        self.frame[name] = vector


def _align_vector(vector: pd.Series, index: pd.Index, option: str) -> pd.Series:
    """Return `vector` reindexed to `index`; raise `DataError` if their labels differ."""
    if vector.index.has_duplicates or index.has_duplicates:
        cause = "an index has duplicate labels"
    elif len(missing_labels := index[~index.isin(vector.index)]):
        cause = f"it lacks row {missing_labels[0]}"
    elif len(extra_labels := vector.index[~vector.index.isin(index)]):
        cause = f"the table lacks its row {extra_labels[0]}"
    else:
        return vector.reindex(index)
    raise DataError(
        f"{option} cannot be aligned with the table's index: {cause}. "
        "Give it the table's index, or pass .to_numpy() to match rows by position."
    )


def check_no_infinite_values(
    values: Floats, features: Sequence[Feature], row_names: pd.Index
) -> None:
    """Raise `DataError` with the column and row of the first infinite value, if there is one."""
    if (is_infinite := np.isinf(values)).any():
        row, column = np.argwhere(is_infinite)[0]
        raise DataError(
            f"Column {features[column].name!r} has the value {values[row, column]} in row "
            f"{row_names[row]}. Replace it with a number, or make it missing."
        )
