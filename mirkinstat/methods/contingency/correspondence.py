"""Correspondence analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from scipy.special import chdtrc

from mirkinstat.arrays import Floats
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.core.decomposition import Decomposition
lazy from mirkinstat.core.eigen import compute_eigenpairs
lazy from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE, accumulate_terms
lazy from mirkinstat.data.matrices.contingency import ContingencyTable, build_contingency_table
lazy from mirkinstat.methods.contingency.correspondence_result import CorrespondenceResult
lazy from mirkinstat.methods.contingency.figures import select_top_categories
lazy from mirkinstat.results.component import create_component_index


@dataclass(frozen=True, eq=False)
class PrincipalAxis:
    """The standard coordinates of the rows and columns, and the inertia σ²."""

    rows: Floats
    columns: Floats
    contribution: float


@public_method
@keep_variable_labels
def correspondence(
    table: Any,
    k: int | None = None,
    *,
    cross: Sequence[str] | None = None,
    weights: str | None = None,
    keep_totals: bool = False,
) -> "CorrespondenceResult":
    """Map the rows and columns of a contingency table on the axes that carry most of χ².

    With UΣV′ the singular value decomposition of √(r_i·c_j)·q_ij, where q_ij = p_ij/(r_i·c_j) - 1,
    Φ² = Σσ² + L². The principal coordinates are σ·u_i/√r_i and σ·v_j/√c_j.

    Parameters
    ----------
    table
        Counts with labelled rows and columns, or a table of cases.
    k
        The number of axes. By default, all.
    cross
        Two columns of a table of cases, to be counted against each other. Not needed if the table
        has just two nominal columns.
    weights
        With a table of cases, the column that holds the count or weight of each.
    keep_totals
        Keep rows and columns that are totals of others, which are otherwise left out.

    Examples
    --------
    >>> from mirkinstat import datasets
    >>> result = correspondence(datasets.load("smoke"))
    >>> result.decomposition.contributions.round(6).tolist(), round(result.chi2, 4)
    ([0.074759, 0.010017, 0.000414], 16.4416)

    References
    ----------
    Greenacre, M. (2017). Correspondence Analysis in Practice, 3rd edition. Chapman & Hall.
    """
    contingency = build_contingency_table(table, cross, weights, keep_totals=keep_totals)
    extraction = accumulate_terms(
        _generate_axes(contingency),
        contingency.phi2,
        k=k,
        exhausted_reason="the table has no more axes",
    )
    axes, (n, m) = extraction.terms, contingency.counts.shape
    index = create_component_index(len(axes))
    inertias = pd.Series([axis.contribution for axis in axes], index, float, "contribution")
    sigma = np.sqrt(inertias.to_numpy())
    rows = np.reshape([axis.rows for axis in axes], (-1, n)).T
    columns = np.reshape([axis.columns for axis in axes], (-1, m)).T
    scores = pd.DataFrame(rows * sigma, contingency.counts.index, index)
    loadings = pd.DataFrame(columns * sigma, contingency.counts.columns, index)
    residual = contingency.compute_scatter(contingency.quetelet - (rows * sigma) @ columns.T)
    return CorrespondenceResult(
        method="correspondence",
        title="Correspondence analysis",
        decomposition=Decomposition(contingency.phi2, inertias, residual),
        notes=(*contingency.notes, *contingency.get_sampling_notes(), extraction.stop_reason),
        scores=scores,
        loadings=loadings,
        row_fit=_build_fit_table(contingency, scores, 0),
        column_fit=_build_fit_table(contingency, loadings, 1),
        quetelet=select_top_categories(contingency),
        n=contingency.n,
        p_value=float(chdtrc((n - 1) * (m - 1), contingency.n * contingency.phi2)),
        left_out=contingency.dropped_columns,
    )


def _generate_axes(contingency: ContingencyTable) -> Iterator[PrincipalAxis]:
    """Yield axes by decreasing inertia, with the largest absolute column coordinate positive."""
    r, c = contingency.margins
    residuals = np.sqrt(contingency.weights) * contingency.quetelet
    is_wide = len(r) < len(c)
    tall = residuals.T if is_wide else residuals
    # The eigenvectors of the shorter side cost a third of a whole SVD, or less.
    _, eigenvectors = compute_eigenpairs(tall.T @ tall)
    for short_vector in eigenvectors[:-1]:
        long_vector = tall @ short_vector
        if (
            inertia := float(long_vector @ long_vector)
        ) <= SCATTER_SHARE_TOLERANCE * contingency.phi2:
            return
        u, v = (
            (short_vector, long_vector / np.sqrt(inertia))
            if is_wide
            else (long_vector / np.sqrt(inertia), short_vector)
        )
        rows, columns = u / np.sqrt(r), v / np.sqrt(c)
        sign = np.sign(columns[np.abs(columns).round(9).argmax()])
        yield PrincipalAxis(sign * rows, sign * columns, inertia)


def _build_fit_table(
    contingency: ContingencyTable, points: pd.DataFrame, axis: int
) -> pd.DataFrame:
    """Return each category's mass, inertia, share of Φ² and quality on the first two axes."""
    mass = contingency.margins[axis]
    inertia = (contingency.weights * contingency.quetelet**2).sum(axis=1 - axis)
    mapped_inertia = mass * (points.to_numpy()[:, :2] ** 2).sum(axis=1)
    return pd.DataFrame(
        {
            "mass": mass,
            "contribution": inertia,
            "share": inertia / (contingency.phi2 or 1.0),
            "map_quality": np.divide(
                mapped_inertia, inertia, out=np.ones(len(inertia)), where=inertia > 0
            ),
        },
        points.index,
    )
