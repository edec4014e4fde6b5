"""Boxes of a contingency table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from mirkinstat.errors import check_k
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.data.matrices.contingency import ContingencyTable, build_contingency_table
lazy from mirkinstat.methods.boxes.builder import build_box_result, select_boxes
lazy from mirkinstat.methods.boxes.canonical_form import canonicalise_matrix
lazy from mirkinstat.methods.boxes.model import BoxFitter
lazy from mirkinstat.methods.boxes.result import BoxResult
lazy from mirkinstat.methods.boxes.search import Box, ResidualMatrix
lazy from mirkinstat.methods.boxes.stopping import MAX_SEQUENTIAL_BOXES, compute_count_evidence
lazy from mirkinstat.methods.boxes.strategies import extract_sequential_boxes


@public_method
@keep_variable_labels
def contingency_boxes(
    table: Any,
    k: int | None = None,
    *,
    cross: Sequence[str] | None = None,
    weights: str | None = None,
    keep_totals: bool = False,
) -> "BoxResult":
    """Find sets of rows and columns that meet more, or less, often than independence implies.

    Boxes are taken one by one from the Quetelet coefficients q_ij = p_ij/(r_i·c_j) - 1, with cell
    weights r_i·c_j. A box V × W with mean residual λ contributes g = λ²·r_V·c_W, and Φ² = Σg + L².
    The first λ is the box's own Quetelet index.

    Parameters
    ----------
    table
        Counts with labelled rows and columns, or a table of cases.
    k
        The number of boxes, up to 500. By default, as many as stand out from sampling error.
    cross
        Two columns of a table of cases, to be counted against each other. Not needed if the table
        has just two nominal columns.
    weights
        With a table of cases, the column that holds the count or weight of each.
    keep_totals
        Keep rows and columns that are totals of others, which are otherwise left out.

    Examples
    --------
    >>> result = contingency_boxes([[60, 20, 20], [40, 180, 180]], 1)
    >>> result.intensities.round(6).tolist(), round(result.decomposition.share, 2)
    ([2.0], 0.64)

    References
    ----------
    Mirkin, B. (1996). Mathematical Classification and Clustering. Kluwer.
    """
    check_k(k, MAX_SEQUENTIAL_BOXES)
    contingency = build_contingency_table(table, cross, weights, keep_totals=keep_totals)
    canonical = canonicalise_matrix(contingency.counts, 0.0)
    ordered = ContingencyTable(contingency.counts.iloc[canonical.rows, canonical.columns])
    canonical = canonical.replace_values(ordered.quetelet)
    fitter = BoxFitter(canonical.values, ordered.margins, fit_background=False)
    counts = ordered.counts.to_numpy()

    def compute_evidence(_: ResidualMatrix, box: Box) -> float:
        return compute_count_evidence(counts, box)

    boxes = extract_sequential_boxes(fitter, 0.0, compute_evidence if k is None else None)
    extraction = select_boxes(boxes, contingency.phi2, k)
    fitter.set_subtracted_boxes(extraction.terms)
    cells = [np.ix_(box.rows, box.columns) for box in extraction.terms]
    observed = np.array([counts[box].sum() for box in cells])
    expected = np.array([contingency.n * ordered.weights[box].sum() for box in cells])
    return build_box_result(
        contingency.attach_labels(contingency.quetelet),
        canonical,
        extraction,
        contingency.phi2,
        fitter.residuals.compute_scatter(),
        method="contingency_boxes",
        title="Boxes of a contingency table",
        notes=contingency.notes + contingency.get_sampling_notes(),
        n=contingency.n,
        counts=pd.DataFrame(
            {"observed": observed, "expected": expected, "box_quetelet": observed / expected - 1},
            pd.RangeIndex(1, len(cells) + 1, name="box"),
        ),
    )
