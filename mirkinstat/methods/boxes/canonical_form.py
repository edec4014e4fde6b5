"""Canonical order and scale of a matrix, which make the search invariant to both."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.matrices.labelled_matrix import check_magnitude
from mirkinstat.errors import DataError
from mirkinstat.methods.boxes.kernels import hash_rows_and_columns
from mirkinstat.methods.boxes.search import Box

MAX_MAGNITUDE = 1e150  # beyond this, squares overflow


@dataclass(frozen=True, eq=False)
class CanonicalMatrix:
    """values = (matrix[rows][:, columns] - origin)/unit, without empty rows and columns."""

    values: Floats
    rows: Ints
    columns: Ints
    shape: tuple[int, int]
    origin: float
    unit: float

    def replace_values(self, values: Floats) -> CanonicalMatrix:
        """Return a copy with `values`, in the same order, with origin 0 and unit 1."""
        return replace(self, values=values, origin=0.0, unit=1.0)

    def restore_box(self, box: Box) -> Box:
        """Return `box` in the order and unit of the input."""
        return replace(
            box,
            rows=self.expand_to_input(box.rows, 0, False),
            columns=self.expand_to_input(box.columns, 1, False),
            intensity=box.intensity * self.unit,
            contribution=box.contribution * self.unit**2,
        )

    def expand_to_input(self, values: np.ndarray, axis: int, fill_value: float) -> np.ndarray:
        """Return `values` in input order along `axis`, with `fill_value` at dropped indices."""
        expanded = np.full(self.shape[axis], fill_value, dtype=values.dtype)
        expanded[self.columns if axis else self.rows] = values
        return expanded


def canonicalise_matrix(matrix: pd.DataFrame, origin: float | None = None) -> CanonicalMatrix:
    """Return `matrix` sorted by content hash, then label. `origin` defaults to a sample median."""
    values = np.ascontiguousarray(matrix.to_numpy())
    observed = ~np.isnan(values)
    if not observed.any():
        raise DataError("Every cell of the matrix is missing.")
    rows, columns = (
        _compute_canonical_order(hashes, labels, observed.any(axis=axis))
        for hashes, labels, axis in zip(
            hash_rows_and_columns(values.view(np.uint64), 3), matrix.axes, (1, 0), strict=True
        )
    )
    values = values.take(rows, axis=0).take(columns, axis=1)
    if origin is None:
        origin = float(np.nanmedian(values[:: len(rows) // 64 + 1]))
    values -= origin
    max_magnitude = max(np.nanmax(values), -np.nanmin(values))
    check_magnitude(max_magnitude, "differences between the cells", MAX_MAGNITUDE)
    unit = float(np.ldexp(1.0, np.frexp(max_magnitude)[1]))
    values /= unit
    return CanonicalMatrix(values, rows, columns, matrix.shape, origin, unit)


def _compute_canonical_order(hashes: Ints, labels: pd.Index, is_used: np.ndarray) -> Ints:
    """Return the indices where `is_used`, sorted by `hashes`, with ties broken by `labels`."""
    has_ties = len(np.unique(hashes)) < len(hashes)
    order = (
        np.lexsort((np.array(list(map(str, labels))), hashes)) if has_ties else np.argsort(hashes)
    )
    indices: Ints = order[is_used[order]]
    return indices
