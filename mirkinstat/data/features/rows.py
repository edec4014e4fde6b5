"""Row data in the array layout that the kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.data.features.feature import Feature

MIN_PARALLEL_CELLS = 25_000


class Rows(NamedTuple):
    """Three C-ordered arrays with a row per entity.

    Attributes
    ----------
    values
        The quantitative features, with NaN for missing values.
    codes
        The nominal features as int32, with -1 for missing values. After standardisation, a code
        is an index into the concatenated levels of all nominal features.
    weights
        The row weights: 0 for a row that is excluded from the fit.
    """

    values: Floats
    codes: Ints
    weights: Floats

    @property
    def is_large(self) -> bool:
        """Whether a few K-Means iterations on these rows outweigh the interpreter overhead."""
        return self.values.size + self.codes.size > MIN_PARALLEL_CELLS

    def take(self, indices: Ints | Bools) -> Rows:
        """Return the rows selected by an index array or a boolean mask."""
        return Rows(self.values[indices], self.codes[indices], self.weights[indices])

    @staticmethod
    def concatenate(row_groups: Sequence[Rows]) -> Rows:
        """Return the concatenation of `row_groups`."""
        return Rows(*(np.concatenate(arrays) for arrays in zip(*row_groups, strict=True)))


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a table.

    Attributes
    ----------
    index
        Their index in the input.
    row_names
        The row names: the input's column of row labels, or else its index.
    rows, extra
        The active and the supplementary features. Both have the same weights.
    labels
        Zero-based int32 cluster indices, with -1 for an unlabelled row. Before clustering, every
        row with an observed value has label 0.
    hashes
        A hash of each row's active values, invariant to column order.
    """

    index: pd.Index
    row_names: pd.Index
    rows: Rows
    extra: Rows
    labels: Ints
    hashes: NDArray[np.uint64]

    def __sizeof__(self) -> int:
        """Return the size in bytes, which Dask uses to decide what to spill to disk."""
        arrays = (*self.rows, *self.extra[:2], self.labels, self.hashes, self.index, self.row_names)
        return sum(array.nbytes for array in arrays)


def read_rows(frame: pd.DataFrame, features: Sequence[Feature], weights: Floats) -> Rows:
    """Return the values of `features` in original units, in newly allocated arrays."""
    quantitative = [feature for feature in features if feature.kind != "nominal"]
    nominal = [feature for feature in features if feature.kind == "nominal"]
    values = np.empty((len(frame), len(quantitative)))
    codes = np.empty((len(frame), len(nominal)), np.int32)
    if not features:
        return Rows(values, codes, weights)
    dtypes = frame.dtypes.tolist()
    column_indices: dict[Any, int] = {
        name: index for index, name in enumerate(frame.columns.tolist())
    }
    source_indices = [column_indices[feature.column] for feature in quantitative]
    numeric_columns: dict[int, int] = {}
    for column, (feature, source_index) in enumerate(
        zip(quantitative, source_indices, strict=True)
    ):
        dtype = dtypes[source_index]
        is_numeric = isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        if feature.kind == "number" and is_numeric and not feature.aliases:
            numeric_columns[column] = source_index
        else:
            values[:, column] = feature.encode_numbers(frame[feature.column])
    if selected := list(numeric_columns.values()):
        is_whole_frame = selected == list(range(len(dtypes)))
        targets = slice(None) if len(selected) == len(quantitative) else list(numeric_columns)
        values[:, targets] = (frame if is_whole_frame else frame.take(selected, axis=1)).to_numpy()
    for column, feature in enumerate(nominal):
        codes[:, column] = feature.encode_levels(frame[feature.column])
    return Rows(values, codes, weights)
