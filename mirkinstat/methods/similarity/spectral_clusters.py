"""Fuzzy additive spectral clusters of a similarity matrix."""

import numpy as np

from mirkinstat.data.features.options import Shift, TableLike
from mirkinstat.errors import DataError
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.data.matrices.labelled_matrix import MAX_CELLS
lazy from mirkinstat.methods.similarity import spectral
lazy from mirkinstat.methods.similarity.builder import build_overlap_result
lazy from mirkinstat.methods.similarity.input import read_similarity, subtract_shift
lazy from mirkinstat.methods.similarity.overlap_result import OverlapResult
lazy from mirkinstat.methods.similarity.stopping import StoppingCriteria, select_clusters

MAX_LAPIN_CELLS = 25_000_000  # the pseudo-inverse needs a full eigendecomposition


@public_method
@keep_variable_labels
def spectral_clusters(
    matrix: TableLike,
    k: int | None = None,
    *,
    lapin: bool = False,
    shift: float | Shift = "mean",
    distances: bool | None = None,
    min_share: float | None = None,
    target_share: float | None = None,
) -> "OverlapResult":
    """Extract fuzzy clusters from the eigenvectors of a similarity matrix, one at a time.

    The model is B = Σ μ_k u_k u_k′ + E, with unit vectors u_k ≥ 0 (FADDIS). Each u starts as
    the clipped eigenvector of the residual R with the greatest μ = u′Ru, and is improved while
    μ rises. Then T = Σ μ_k² + L². The result's `degrees` are the u_k, and its `members` the
    sets nearest to them.

    Parameters
    ----------
    matrix
        A square matrix of similarities, with or without labels. Cells may be missing.
    k
        The number of clusters. By default, as many as stand out from noise, which may be none.
    lapin
        Analyse the pseudo-inverse of the normalised Laplacian, which suits graphs and
        clusters that are chains of neighbours.
    shift
        What is subtracted first: the "mean" similarity, the "modularity" term
        b_i+·b_+j/b_++, or a number.
    distances
        True converts distances d to max(d) − d. By default the cells are similarities, and a
        matrix that is evidently distances is refused; False accepts it as it is.
    min_share
        Stop before a cluster that explains less than this share of the scatter.
    target_share
        Stop once this share of the scatter is explained.

    Examples
    --------
    >>> import numpy as np
    >>> import mirkinstat as ms
    >>> z = np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]])
    >>> result = ms.spectral_clusters(z.T @ z, 2, shift=0)
    >>> result.intensities.round(6).tolist()
    [3.0, 2.0]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    criteria = StoppingCriteria(k, min_share, target_share)
    if lapin and shift == "modularity":
        raise DataError("lapin=True already allows for the margins. Leave out shift='modularity'.")
    similarity = read_similarity(matrix, distances, MAX_LAPIN_CELLS if lapin else MAX_CELLS)
    values, notes = spectral.compute_lapin(similarity) if lapin else (similarity.values, [])
    shift_value, shift_note = subtract_shift(values, shift)
    total = float(np.nansum(values**2))
    extraction = select_clusters(
        spectral.extract_fuzzy_clusters(values, total), total, criteria, similarity.values
    )
    return build_overlap_result(
        similarity,
        values,
        fit="fuzzy",
        members=[term.members for term in extraction.terms],
        degrees=[term.degrees for term in extraction.terms],
        intensities=[term.intensity for term in extraction.terms],
        contributions=[term.contribution for term in extraction.terms],
        shift=shift_value,
        notes=[*notes, shift_note, extraction.stop_reason],
    )
