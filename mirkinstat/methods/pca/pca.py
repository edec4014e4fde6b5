"""Principal component analysis of a weighted, mixed-type table with missing values."""

from typing import Unpack

import numpy as np

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError, check_k
from mirkinstat.methods import public_method
lazy from mirkinstat.core.extraction import accumulate_terms
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.search_sample import draw_search_sample
lazy from mirkinstat.methods.pca.builder import build_pca_result
lazy from mirkinstat.methods.pca.design_matrix import DesignMatrix
lazy from mirkinstat.methods.pca.fit import (
    MAX_DEFAULT_K,
    MIN_DEFAULT_K,
    apply_kaiser_criterion,
    extract_components,
    fit_components,
    orient_components,
)
lazy from mirkinstat.methods.pca.result import PrincipalResult

INITIAL_BATCH_SIZE = 6
MAX_SCORE_CELLS = 1_000_000_000  # the limit on k × (rows + coordinates) in memory


@public_method
def pca(
    data: TableLike,
    k: int | None = None,
    *,
    target_share: float | None = None,
    min_share: float | None = None,
    **options: Unpack[TableOptions],
) -> "PrincipalResult":
    """Extract principal components one by one.

    The model is y_iv = Σ z_it c_tv + e_iv, and T = Σμ² + L², where μ_t² = Σ w_i z_it² c_tv²
    over the observed cells. Under ``scale="poisson"`` this is factor analysis of mixed data,
    whose eigenvalues are μ²/N.

    Parameters
    ----------
    data
        A table with a row per entity.
    k
        The number of components. By default those that explain more than noise would, by the
        empirical Kaiser criterion: at least 2, for a map, and at most 20.
    target_share
        Stop once the components explain this share of the scatter, such as 0.9.
    min_share
        Stop before a component that explains less than this share.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.pca(ms.datasets.load("iris"), supplementary=["Species"], scale="poisson")
    >>> result.tables["components"]["variance"].round(3).tolist()
    [2.918, 0.914]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck.

    Braeken, J. and van Assen, M. (2017). An empirical Kaiser criterion. Psychological Methods 22.
    """
    table = prepare_table(data, options)
    width = len(table.coding.shift)
    max_k = min(width, table.row_count)
    shape = f"{table.row_count:,} rows and {width:,} quantitative features and levels"
    check_k(k, max_k, f"since the table has {shape}")
    if k and table.blocks.in_memory and k * (table.row_count + width) > MAX_SCORE_CELLS:
        limit = MAX_SCORE_CELLS // (table.row_count + width)
        raise DataError(f"The scores would not fit in memory: the limit here is k={limit:,}.")
    matrices = table.rows.transform(DesignMatrix.from_rows, table.coding.dummies).persist()
    is_default = k is None and target_share is None and min_share is None
    terms = extract_components(matrices, table, k or INITIAL_BATCH_SIZE)
    extraction = accumulate_terms(
        apply_kaiser_criterion(terms, table) if is_default else terms,
        table.scatter,
        k=k,
        min_share=min_share,
        target_share=target_share,
        exhausted_reason="no further direction has scatter",
    )
    if k is not None and len(extraction.terms) < k:
        draw_search_sample(table, k)  # raises if k exceeds the number of distinct rows
    fit = extraction.terms[-1].fit if extraction.terms else fit_components(matrices, table, 1)
    kept = orient_components(fit, len(extraction.terms), table.coding)
    spectrum = np.sum(fit.explained, axis=1)
    stop_note = (
        _format_default_stop_note(len(extraction.terms))
        if is_default and extraction.terms
        else extraction.stop_reason
    )
    return build_pca_result(
        table, kept.projection, kept.loadings, kept.explained, spectrum, stop_note
    )


def _format_default_stop_note(k: int) -> str:
    """Return the report note on why the default rule stopped at `k` components."""
    if k == MAX_DEFAULT_K:
        return (
            f"Extraction stopped at {MAX_DEFAULT_K} components, the most by default. "
            "Give k for more."
        )
    minimum_note = f" The first {MIN_DEFAULT_K} are kept in any case, for the map." * (
        k == MIN_DEFAULT_K
    )
    return (
        "Extraction stopped because no further component explains more than noise would, by the "
        f"empirical Kaiser criterion.{minimum_note}"
    )
