"""Construction of an `OverlapResult` from extracted clusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.methods.similarity.figures import sample_heatmap_data
from mirkinstat.methods.similarity.input import Similarity
from mirkinstat.methods.similarity.model import compute_row_statistics
from mirkinstat.methods.similarity.overlap_result import Fit, OverlapResult


def build_overlap_result(
    similarity: Similarity,
    matrix: Floats,
    *,
    fit: Fit,
    members: Sequence[Bools] | Bools,
    degrees: Sequence[Floats] | None = None,
    intensities: Sequence[float] | Floats,
    contributions: Sequence[float] | Floats,
    shift: float,
    constant: float = 0.0,
    notes: Sequence[str],
) -> OverlapResult:
    """Return the result for the shifted `matrix` (n, n), whose diagonal is overwritten with NaN."""
    entity_count = len(matrix)
    memberships = np.array(members, bool).reshape(-1, entity_count)
    patterns = np.array(memberships if degrees is None else degrees, float).reshape(
        -1, entity_count
    )
    terms, weights = np.vstack([patterns, np.ones(entity_count)]), np.append(intensities, constant)
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, np.nan)
    cell_count, value_sum, scatter, _ = compute_row_statistics(matrix, terms[:0], weights[:0]).sum(
        axis=0
    )
    residual_scatter = compute_row_statistics(matrix, terms, weights)[:, 2].sum()
    centred_scatter = compute_row_statistics(
        matrix, terms[-1:], np.array([value_sum / cell_count])
    )[:, 2].sum()
    frame = similarity.build_entity_frame(memberships)
    cluster_labels = frame.columns
    return OverlapResult(
        method="additive_clusters" if degrees is None else "spectral_clusters",
        title="Additive clusters" if degrees is None else "Spectral clusters",
        decomposition=Decomposition(
            float(scatter + np.nansum(diagonal**2)),
            pd.Series(np.array(contributions, float), cluster_labels, name="contribution"),
            float(residual_scatter + np.nansum((diagonal - weights @ terms**2) ** 2)),
        ),
        notes=(*similarity.notes, *notes),
        fit=fit,
        members=frame,
        degrees=None if degrees is None else similarity.build_entity_frame(patterns),
        intensities=pd.Series(weights[:-1], cluster_labels, name="intensity"),
        constant=float(shift + constant),
        vaf=float(1 - residual_scatter / centred_scatter) if centred_scatter else 0.0,
        within=pd.Series(
            [shift + _compute_within_mean(matrix, mask) for mask in memberships],
            cluster_labels,
            float,
        ),
        mean=float(shift + value_sum / cell_count),
        picture=sample_heatmap_data(
            similarity, matrix, _compute_seriation_order(memberships), shift
        ),
    )


def _compute_within_mean(matrix: Floats, members: Bools) -> float:
    """Return the mean observed cell among `members` (n,), or NaN if there is none."""
    block = matrix[members].compress(members, axis=1)
    observed = block[~np.isnan(block)]
    return float(observed.mean()) if observed.size else np.nan


def _compute_seriation_order(memberships: Bools) -> Ints:
    """Return an entity order (n,) by the reflected Gray code of `memberships` (k, n).

    The leading clusters are contiguous in this order.
    """
    if not len(memberships):
        return np.arange(memberships.shape[1])
    code = np.logical_xor.accumulate(memberships, axis=0)
    return np.lexsort(~code[::-1])
