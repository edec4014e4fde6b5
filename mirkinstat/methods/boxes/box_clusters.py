"""Overlapping boxes of a rectangular matrix."""

from typing import Any

from mirkinstat.errors import check_k
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.data.matrices.labelled_matrix import read_labelled_matrix
lazy from mirkinstat.methods.boxes.builder import (
    build_box_result,
    build_missing_value_notes,
    select_boxes,
)
lazy from mirkinstat.methods.boxes.canonical_form import canonicalise_matrix
lazy from mirkinstat.methods.boxes.model import BoxFitter
lazy from mirkinstat.methods.boxes.result import BoxResult
lazy from mirkinstat.methods.boxes.stopping import (
    MAX_JOINT_BOXES,
    MAX_SEQUENTIAL_BOXES,
    compute_residual_evidence,
)
lazy from mirkinstat.methods.boxes.strategies import extract_sequential_boxes, fit_joint_model
lazy from mirkinstat.report.numbers import format_number


@public_method
@keep_variable_labels
def box_clusters(
    matrix: Any, k: int | None = None, *, background: float | None = None, refit: bool = True
) -> "BoxResult":
    """Find boxes of rows and columns whose cells lie above or below the rest.

    The model is x_ij = μ + Σ λ_k v_ik w_jk + e_ij, with memberships v and w of 0 or 1. Boxes may
    overlap. With T = Σ(x_ij - μ)², T = Σg + L², where a box of m rows and p columns that overlaps
    no other contributes g = λ²mp.

    Parameters
    ----------
    matrix
        Numbers on one scale, with labelled rows and columns. Cells may be missing.
    k
        The number of boxes, up to 50, or 500 without `refit`. By default, as many as stand out from
        noise, which may be none.
    background
        The level μ of a cell that is in no box. By default it is fitted.
    refit
        Fit the boxes jointly, searching each again given the others. If False, each box is
        subtracted for good, λ is its mean residual, and a fitted background is the grand mean.

    Examples
    --------
    >>> import numpy as np
    >>> matrix = np.full((10, 10), 5.0)
    >>> matrix[:4, :3] += 2
    >>> result = box_clusters(matrix)
    >>> result.k, round(result.background, 6), round(result.decomposition.explained, 6)
    (1, 5.0, 48.0)

    References
    ----------
    Mirkin, B., Arabie, P. and Hubert, L. (1995). Additive two-mode clustering: the error-variance
    approach revisited. Journal of Classification, 12, 243-263.
    """
    if refit:
        check_k(k, MAX_JOINT_BOXES, f"the limit with refit=True ({MAX_SEQUENTIAL_BOXES} without)")
    check_k(k, MAX_SEQUENTIAL_BOXES)
    frame, notes = read_labelled_matrix(matrix)
    canonical = canonicalise_matrix(frame, background)
    fitter = BoxFitter(canonical.values, None, fit_background=background is None)
    model = (
        fit_joint_model(fitter, k, compute_residual_evidence) if refit else fitter.refit_boxes([])
    )
    if refit:
        boxes = fitter.order_by_contribution(model)
    else:
        boxes = extract_sequential_boxes(
            fitter, model.level, compute_residual_evidence if k is None else None
        )
    total = fitter.compute_total_scatter(model.level) * canonical.unit**2
    extraction = select_boxes(boxes, total, k)
    fitter.set_subtracted_boxes(extraction.terms)
    level = canonical.origin + model.level * canonical.unit
    if background is None:
        notes.append(
            f"The background was fitted as {format_number(level)}; the scatter is taken about it."
        )
    return build_box_result(
        frame,
        canonical,
        extraction,
        total,
        fitter.residuals.compute_scatter(model.level) * canonical.unit**2,
        method="box_clusters",
        title="Box clusters",
        notes=[*notes, *build_missing_value_notes(frame)],
        background=level,
    )
