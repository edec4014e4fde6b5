"""Construction of a `BoxResult` from extracted boxes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Ints
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.core.extraction import Extraction, accumulate_terms
from mirkinstat.methods.boxes.canonical_form import CanonicalMatrix
from mirkinstat.methods.boxes.result import BoxResult
from mirkinstat.methods.boxes.search import Box
from mirkinstat.methods.boxes.stopping import MAX_BOXES
from mirkinstat.report.numbers import format_list, format_plural

HEATMAP_SAMPLE_SIZE = 120  # evenly spaced rows, and columns
MIN_DISPLAYED_MEMBERS = 3  # per box and axis


def select_boxes(boxes: Iterable[Box], total: float, k: int | None) -> Extraction[Box]:
    """Return the first `k` of `boxes`, or all if `k` is None, with the reason for stopping."""
    selected = list(accumulate_terms(boxes, total, k=k).terms)
    if k is not None:
        reason = "nothing was left to explain"
    elif len(selected) < MAX_BOXES:
        reason = "nothing more stood out from noise"
    else:
        reason = f"{MAX_BOXES} is the most that are sought unless k is given"
    return accumulate_terms(selected, total, k=k, exhausted_reason=reason)


def build_missing_value_notes(matrix: pd.DataFrame) -> list[str]:
    """Return the report's notes on missing cells and on empty rows and columns."""
    is_missing = np.isnan(matrix.to_numpy())
    if not is_missing.any():
        return []
    notes = [
        "Left out of every sum, and not imputed: "
        f"{format_plural(int(is_missing.sum()), 'missing cell')}."
    ]
    for noun, labels in (
        ("rows", matrix.index[is_missing.all(1)]),
        ("columns", matrix.columns[is_missing.all(0)]),
    ):
        if len(labels):
            notes.append(f"These {noun} have no values and are in no box: {format_list(labels)}.")
    return notes


def build_box_result(
    displayed: pd.DataFrame,
    canonical: CanonicalMatrix,
    extraction: Extraction[Box],
    total: float,
    residual: float,
    *,
    noun: str = "box",
    notes: Sequence[str],
    **fields: Any,
) -> BoxResult:
    """Return the result, with labels and heat map values from the matrix `displayed`."""
    boxes = [canonical.restore_box(box) for box in extraction.terms]
    box_labels = pd.RangeIndex(1, len(boxes) + 1, name=noun)
    rows = np.array([box.rows for box in boxes], bool).reshape(-1, displayed.shape[0]).T
    columns = np.array([box.columns for box in boxes], bool).reshape(-1, displayed.shape[1]).T
    contributions = pd.Series(
        [box.contribution for box in boxes], box_labels, float, "contribution"
    )
    return BoxResult(
        decomposition=Decomposition(total, contributions, residual),
        notes=(*notes, extraction.stop_reason),
        rows=pd.DataFrame(rows, displayed.index, box_labels),
        columns=pd.DataFrame(columns, displayed.columns, box_labels),
        intensities=pd.Series([box.intensity for box in boxes], box_labels, float, "intensity"),
        picture=displayed.iloc[
            _select_displayed_indices(rows), _select_displayed_indices(columns)
        ].copy(),
        **fields,
    )


def _select_displayed_indices(members: Bools) -> Ints:
    """Return the indices to draw, in Gray code order of `members` (n, k).

    The leading boxes are contiguous in this order.
    """
    code = np.logical_xor.accumulate(members, axis=1)
    order = np.lexsort((np.arange(len(members)), *(~code).T[::-1]))
    is_unassigned = ~members[order].any(axis=1)
    order = np.concatenate([order[~is_unassigned], order[is_unassigned]])
    is_selected = np.zeros(len(order), bool)
    is_selected[np.linspace(0, len(order) - 1, HEATMAP_SAMPLE_SIZE).round().astype(int)] = True
    for box in members[order].T:
        if np.count_nonzero(is_selected & box) < MIN_DISPLAYED_MEMBERS:
            is_selected[np.flatnonzero(box)[:MIN_DISPLAYED_MEMBERS]] = True
    indices: Ints = order[is_selected]
    return indices
