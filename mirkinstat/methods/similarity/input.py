"""Input of a similarity matrix: label alignment, symmetrisation and canonical ordering."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.options import Shift
from mirkinstat.data.matrices.labelled_matrix import (
    MAX_CELL_MAGNITUDE,
    MAX_CELLS,
    check_magnitude,
    read_labelled_matrix,
)
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.errors import DataError
from mirkinstat.methods.similarity.kernels import (
    compute_row_keys,
    permute_matrix,
    symmetrise_matrix,
)

DISTANCE_CHECK_SAMPLE_SIZE = 80  # entities


@dataclass(frozen=True)
class Similarity:
    """Similarities between entities.

    Attributes
    ----------
    labels
        The entities, in the order of the input's rows.
    order
        For each row of `values`, its position in `labels`. The order follows from the
        similarities, so that no search depends on how the input was sorted.
    values
        A symmetric (n, n) copy that the caller may modify, with NaN for missing values.
    """

    labels: pd.Index
    order: Ints
    values: Floats
    notes: tuple[str, ...]

    def build_entity_frame(self, terms: Any) -> pd.DataFrame:
        """Return `terms` (k, n) in canonical order as a frame (n, k) in input order."""
        cluster_labels = pd.RangeIndex(1, len(terms) + 1, name="cluster")
        return pd.DataFrame(terms.T[np.argsort(self.order)], self.labels, cluster_labels)

    def check_complete_pairs(self, method_name: str) -> None:
        """Raise `DataError` if an off-diagonal cell is missing."""
        missing = np.isnan(self.values)
        np.fill_diagonal(missing, False)
        for pair in np.argwhere(missing)[:1]:
            first, second = (str(label) for label in self.labels[self.order[pair]])
            raise DataError(
                f"There is no similarity between {first!r} and {second!r}, and {method_name} needs "
                "every pair. Fill it in, or use additive_clusters, which allows missing values."
            )


def read_similarity(matrix: Any, distances: bool | None, max_cells: int = MAX_CELLS) -> Similarity:
    """Align, symmetrise and validate a square `matrix`, converting it if `distances` is true."""
    if type(matrix).__module__.startswith("rpy2"):
        matrix = convert_to_frame(matrix)
    if distances is None and isinstance(matrix, pd.DataFrame):
        distances = matrix.attrs.get("distances")  # set for R's dist objects
    frame, notes = read_labelled_matrix(matrix, max_cells)
    frame = _align_columns(frame, notes)
    values = _build_symmetric_copy(frame.to_numpy(), notes)
    min_value, max_value = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    check_magnitude(max(-min_value, max_value))
    if distances:
        values = np.subtract(max_value, values, out=values)
        notes.append(f"Each distance d was converted to the similarity {max_value:g} − d.")
        min_value, max_value = 0.0, max_value - min_value
    elif distances is None and min_value >= 0 and _is_distance_matrix(values):
        raise DataError(
            "The matrix looks like distances: no entity is apart from itself, and entities that "
            "are alike have small values. Set distances=True to convert it, or distances=False "
            "if larger values do mean more similar."
        )
    order = _compute_canonical_order(values, frame.index, min_value, max_value - min_value or 1.0)
    return Similarity(frame.index, order, permute_matrix(values, order), tuple(notes))


def subtract_shift(values: Floats, shift: float | Shift) -> tuple[float, str]:
    """Subtract `shift` from `values` in place. Return the constant subtracted and a note."""
    if shift == "modularity":
        margins = np.nansum(values, axis=1)
        if np.nanmin(values) < 0 or not margins.any():
            raise DataError(
                "The modularity shift needs similarities that are not negative and not all zero; "
                f"the minimum is {np.nanmin(values):g}. Use shift='mean'."
            )
        values -= np.outer(margins, margins) / margins.sum()
        return 0.0, (
            "Each similarity was reduced by the product of its margins over the total, and is "
            "reported as reduced."
        )
    if shift != "mean":
        if abs(shift) > MAX_CELL_MAGNITUDE:
            raise DataError(
                f"shift={shift:g} is too large: its magnitude must not exceed "
                f"{MAX_CELL_MAGNITUDE:g}."
            )
        values -= shift
        return shift, f"The shift {shift:g} was subtracted from every similarity."
    diagonal = values.diagonal().copy()
    offset = values[0, 1] if np.isfinite(values[0, 1]) else 0.0  # keeps equal cells exactly equal
    values -= offset
    np.fill_diagonal(values, 0.0)
    mean = values.sum() / (values.size - len(values))
    np.fill_diagonal(values, np.nan)
    if np.isnan(mean):
        mean = np.nanmean(values)
    values -= mean
    np.fill_diagonal(values, diagonal - offset - mean)
    shift_value = float(offset + mean)
    return shift_value, f"The mean similarity between entities, {shift_value:.4g}, was subtracted."


def _align_columns(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `frame` with its columns in the order of its rows, and append to `notes`."""
    entity_count = len(frame)
    if entity_count != frame.shape[1] or entity_count < 2:
        raise DataError(
            f"A similarity matrix is square, with two entities or more, but this one is "
            f"{entity_count} × {frame.shape[1]}. For a table of features use cluster; for a "
            "rectangular matrix, box_clusters."
        )
    for normalise in (str, _normalise_label):
        rows, columns = (pd.Index(list(map(normalise, axis))) for axis in frame.axes)
        if columns.is_unique and set(rows) == set(columns):
            if rows.equals(columns):
                return frame
            notes.append("The columns were put in the order of the rows, by label.")
            return frame.iloc[:, columns.get_indexer(rows)]
    unlabelled = [axis.equals(pd.RangeIndex(entity_count)) for axis in frame.axes]
    if any(unlabelled) or (not rows.isin(columns).any() and _is_symmetric(frame.to_numpy())):
        notes.append("Rows and columns were matched by position, as they share no set of labels.")
        return frame.set_axis(frame.columns) if unlabelled[0] else frame
    if (
        rows[:-1].equals(columns[1:])
        and np.isnan(frame.to_numpy()[np.triu_indices(entity_count, 1)]).all()
    ):
        labels = frame.index.insert(0, frame.columns[0])  # a triangle printed without its diagonal
        cells = np.pad(frame.to_numpy(), ((1, 0), (0, 1)), constant_values=np.nan)
        return pd.DataFrame(cells, labels, labels)
    unmatched_label = frame.index[int(np.argmin(rows.isin(columns) & ~rows.duplicated()))]
    raise DataError(
        f"Row {str(unmatched_label)!r} has no column of that name. The rows and columns of a "
        "similarity matrix are the same entities: give them the same labels."
    )


def _normalise_label(label: object) -> str:
    """Return `label` without the characters that R's `make.names` alters ("1 a" to "X1.a")."""
    return re.sub(r"^X(?=\d)|[\W_]", "", str(label).removesuffix(".0")).casefold()


def _is_symmetric(values: Floats) -> bool:
    """Return whether `values` (n, n) equals its transpose, up to rounding."""
    return bool(np.allclose(values, values.T, atol=0, equal_nan=True))


def _build_symmetric_copy(original: Floats, notes: list[str]) -> Floats:
    """Return a symmetric copy (n, n). A triangle of NaN or zeros is filled from the other."""
    if original.flags.f_contiguous:
        original = original.T  # the result is the same, and no copy is needed
    values = np.empty(original.shape)
    max_asymmetry = symmetrise_matrix(np.require(original, requirements="C"), values)
    if max_asymmetry and (
        _is_upper_triangle_empty(original) or _is_upper_triangle_empty(original.T)
    ):
        symmetrise_matrix(np.where(original == 0, original.T, original), values)
        notes.append("One triangle of the matrix held only zeros, and was filled from the other.")
    elif max_asymmetry and max_asymmetry > 1e-12 * np.nanmax(np.abs(values)):
        notes.append(
            "The matrix was asymmetric, and was symmetrised by averaging each cell with its "
            f"mirror image; the two differed by up to {max_asymmetry:.4g}."
        )
    missing_diagonal_count = int(np.isnan(original.diagonal()).sum())
    if (input_missing_count := np.count_nonzero(np.isnan(original)) - missing_diagonal_count) > 0:
        missing_count = np.count_nonzero(np.isnan(values)) - missing_diagonal_count
        if missing_count == values.size - len(values):
            raise DataError("No pair of entities has a similarity. Fill in at least one triangle.")
        if input_missing_count > missing_count:
            notes.append(
                "The matrix was symmetrised by filling empty cells from their mirror images "
                f"({input_missing_count - missing_count:,} in all)."
            )
        if missing_count:
            notes.append(f"Pairs with no similarity take no part ({missing_count // 2:,} in all).")
    return values


def _is_upper_triangle_empty(values: Floats) -> bool:
    """Return whether every cell above the diagonal is 0 or NaN."""
    return not any((np.abs(row[i + 1 :]) > 0).any() for i, row in enumerate(values))


def _is_distance_matrix(values: Floats) -> bool:
    """Return whether non-negative `values` has a zero diagonal and a distance-like spectrum.

    The square roots must also nearly satisfy the triangle inequality.

    Once row and column means are removed, similarities have their large eigenvalues on the
    positive side and distances on the negative. In noise their skewness has a standard
    deviation of √(6/N³).
    """
    if (values.diagonal() > 1e-6 * np.nanmax(values[0], initial=0)).any() or len(values) < 4:
        return False
    sample_indices = np.linspace(
        0, len(values) - 1, min(len(values), DISTANCE_CHECK_SAMPLE_SIZE)
    ).astype(int)
    block, entity_count = values[np.ix_(sample_indices, sample_indices)], len(sample_indices)
    if (block > 0).mean() < 0.5:  # a sparse graph
        return False
    block = np.nan_to_num(block, nan=np.nanmean(block))
    np.fill_diagonal(block, 0)
    root = np.sqrt(block)  # squared distances count too
    if (root[:, None, :] > (root[:, :, None] + root) * (1 + 1e-9)).mean() > 0.01:
        return False
    margins = block.sum(axis=1) / (entity_count - 2)
    centred = block - margins - margins[:, None] + margins.sum() / (entity_count - 1)
    np.fill_diagonal(centred, 0)
    spectrum = np.linalg.eigvalsh(centred / block.max())
    skewness_threshold = min(0.25, 4 * np.sqrt(6 / entity_count**3))
    return bool((spectrum**3).sum() < -skewness_threshold * (spectrum**2).sum() ** 1.5 - 1e-20)


def _compute_canonical_order(
    values: Floats, labels: pd.Index, min_value: float, value_range: float
) -> Ints:
    """Return an order (n,) by row values, with ties broken by neighbours' ranks, then by label."""
    ranks = np.zeros(len(values), np.int64)
    for _ in range(4):
        class_count = ranks.max() + 1
        ranks = np.unique(
            compute_row_keys(values, min_value, value_range, ranks), return_inverse=True
        )[1]
        if ranks.max() + 1 in (class_count, len(values)):
            break
    return np.lexsort((np.array([str(label) for label in labels]), ranks))
