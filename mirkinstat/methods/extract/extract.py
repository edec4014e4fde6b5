"""The extraction loop, for any family of patterns."""

from functools import partial
from typing import Literal

import numpy as np
lazy import pandas as pd

from mirkinstat.data.features.options import TableLike
from mirkinstat.errors import DataError
from mirkinstat.methods import public_method
lazy from mirkinstat.core.decomposition import Decomposition
lazy from mirkinstat.core.extraction import accumulate_terms
lazy from mirkinstat.data.matrices.labelled_matrix import (
    align_cell_weights,
    check_magnitude,
    read_labelled_matrix,
)
lazy from mirkinstat.methods.extract.patterns import (
    BUILT_IN_PATTERNS,
    Finder,
    compute_inner_product,
    expand_factors,
    extract_terms,
)
lazy from mirkinstat.methods.extract.result import PatternResult

DEFAULT_MIN_SHARE = 0.01
MAX_TERMS = 1000  # applies when k is None


@public_method
def extract(
    matrix: TableLike,
    pattern: Literal["rank_one", "line", "cell"] | Finder = "rank_one",
    k: int | None = None,
    *,
    weights: TableLike | None = None,
    min_share: float | None = None,
    target_share: float | None = None,
) -> "PatternResult":
    """Take patterns out of a matrix one at a time: the loop behind every ITEX method.

    For a pattern s and the residual R, each step fits λ = ⟨R, s⟩/⟨s, s⟩, subtracts λs and
    credits λ²⟨s, s⟩. So T = Σ contributions + L², whether or not the patterns overlap. Inner
    products run over the observed cells, with their weights. The matrix is not centred.

    Parameters
    ----------
    matrix
        A matrix of numbers, with or without labels. Cells may be missing.
    pattern
        "rank_one" for a product of two vectors, "line" for a whole row or column, or "cell".
        In Python, also a function of the residual: a read-only array with 0 in missing cells.
        It returns an array of that shape, a tuple of a row and a column vector that stands
        for their outer product, or None to stop.
    k
        The maximum number of terms. With no stopping rule given, min_share is 0.01.
    weights
        A weight for each cell: a matrix of the same shape. Weight 0 leaves a cell out.
    min_share
        Stop before a term that explains less than this share of the scatter.
    target_share
        Stop once this share of the scatter is explained.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> def high_cells(residual):
    ...     return residual > residual.max() / 2
    >>> result = ms.extract([[8, 8, 0], [8, 2, 2]], high_cells)
    >>> result.intensities.tolist()
    [8.0, 2.0]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    if not isinstance(pattern, str) and not callable(pattern):
        raise DataError(
            f"pattern must be a function or one of {', '.join(BUILT_IN_PATTERNS)}; "
            f"got {pattern!r:.40}. Give the number of terms as k=."
        )
    frame, notes = read_labelled_matrix(matrix)
    observed = frame.notna().to_numpy()
    weight_matrix = observed * (1.0 if weights is None else align_cell_weights(weights, frame))
    if not weight_matrix.any():
        raise DataError("No cell of matrix has both a value and a positive entry in weights.")
    if not observed.all():
        notes.append(f"Missing cells take no part ({np.count_nonzero(~observed):,} in all).")
    values = np.where(weight_matrix > 0, frame.to_numpy(), 0.0)
    check_magnitude(float(np.abs(values).max()))
    total = compute_inner_product(weight_matrix, values, values)
    if k is None and min_share is None and target_share is None:
        min_share = DEFAULT_MIN_SHARE
    find_pattern = (
        partial(BUILT_IN_PATTERNS[pattern], weights=weight_matrix)
        if isinstance(pattern, str)
        else pattern
    )
    extraction = accumulate_terms(
        extract_terms(values.copy(), weight_matrix, find_pattern),
        total,
        k=k or MAX_TERMS,
        min_share=min_share,
        target_share=target_share,
        exhausted_reason="no further pattern explained anything",
    )
    is_capped = k is None and len(extraction.terms) == MAX_TERMS
    notes.append(
        f"Extraction stopped at the limit of {MAX_TERMS:,} terms."
        if is_capped
        else extraction.stop_reason
    )
    for term in extraction.terms:
        values -= term.coefficient * np.where(weight_matrix > 0, expand_factors(term.factors), 0.0)
    names = pd.RangeIndex(1, len(extraction.terms) + 1, name="term")
    contributions = pd.Series(
        [t.contribution for t in extraction.terms], names, float, "contribution"
    )
    return PatternResult(
        method="extract",
        title="Iterative extraction",
        decomposition=Decomposition(
            total, contributions, compute_inner_product(weight_matrix, values, values)
        ),
        notes=tuple(notes),
        index=frame.index,
        columns=frame.columns,
        factors=tuple(term.factors for term in extraction.terms),
        intensities=pd.Series([t.coefficient for t in extraction.terms], names, float, "intensity"),
    )
