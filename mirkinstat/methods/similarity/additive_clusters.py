"""Additive clusters of a similarity matrix."""

from typing import Literal

import numpy as np

from mirkinstat.data.features.options import Shift, TableLike
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.methods.similarity.builder import build_overlap_result
lazy from mirkinstat.methods.similarity.input import read_similarity, subtract_shift
lazy from mirkinstat.methods.similarity.model import AdditiveModel
lazy from mirkinstat.methods.similarity.overlap_result import OverlapResult
lazy from mirkinstat.methods.similarity.search import ClusterSearch
lazy from mirkinstat.methods.similarity.stopping import (
    StoppingCriteria,
    fit_joint_model,
    select_clusters,
)


@public_method
@keep_variable_labels
def additive_clusters(
    matrix: TableLike,
    k: int | None = None,
    *,
    refit: bool = True,
    disjoint: bool = False,
    diagonal: Literal["ignored", "fitted"] = "ignored",
    shift: float | Shift = "mean",
    distances: bool | None = None,
    min_share: float | None = None,
    target_share: float | None = None,
) -> "OverlapResult":
    """Find overlapping clusters whose intensities add up to the similarities.

    The model is b_ij = c + Σ λ_k z_ik z_jk + e_ij, with z_ik = 1 if cluster k holds entity i.
    By default all λ are refitted together, each cluster is searched again given the others,
    and T = Σ λ_k h_k + L², where h_k sums the shifted matrix over cluster k. Without refitting,
    clusters are subtracted one at a time (ADDI-S), and T = Σ λ_k² m_k + L² for m_k cells.

    Parameters
    ----------
    matrix
        A square matrix of similarities, with or without labels. Cells may be missing.
    k
        The number of clusters. By default, as many as stand out from noise, which may be none.
    refit
        Refit the intensities and search each cluster again. False gives plain ADDI-S.
    disjoint
        Let no entity be in two clusters.
    diagonal
        Whether an entity's similarity to itself is "ignored" or "fitted".
    shift
        What is subtracted first: the "mean" similarity, the "modularity" term
        b_i+·b_+j/b_++, or a number. A number also fixes the constant c; larger ones tend to
        give smaller clusters.
    distances
        True converts distances d to max(d) − d. By default the cells are similarities, and a
        matrix that is evidently distances is refused; False accepts it as it is.
    min_share
        Stop before a cluster that adds less than this share of the scatter.
    target_share
        Stop once this share of the scatter is explained.

    Examples
    --------
    >>> import numpy as np
    >>> import mirkinstat as ms
    >>> z = np.array([[1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1, 0]])
    >>> result = ms.additive_clusters(z.T @ np.diag([3, 2]) @ z + 1)
    >>> result.members.T.astype(int).to_numpy().tolist()
    [[1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1, 0]]
    >>> result.intensities.round(6).tolist()
    [3.0, 2.0]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    criteria = StoppingCriteria(k, min_share, target_share)
    similarity = read_similarity(matrix, distances)
    values = similarity.values
    shift_value, shift_note = subtract_shift(values, shift)
    notes = [shift_note, f"The diagonal was {diagonal}."]
    if diagonal == "ignored":
        np.fill_diagonal(values, np.nan)
    elif missing_count := np.isnan(values.diagonal()).sum():
        notes[-1] = f"The diagonal was fitted, except where it is empty ({missing_count:,} in all)."
    search = ClusterSearch(disjoint)
    if not refit:
        extraction = select_clusters(
            search.extract_sequentially(values), float(np.nansum(values**2)), criteria, values
        )
        return build_overlap_result(
            similarity,
            values,
            fit="sequential",
            members=[term.members for term in extraction.terms],
            intensities=[term.intensity for term in extraction.terms],
            contributions=[term.contribution for term in extraction.terms],
            shift=shift_value,
            notes=[*notes, extraction.stop_reason],
        )
    has_constant = isinstance(shift, str)
    if has_constant and (shift, diagonal) != ("mean", "ignored"):
        mean = float(np.nanmean(values))  # centring makes the constant's contribution 0
        values -= mean
        shift_value += mean
        notes.append(f"The mean of the fitted cells, {mean:.4g}, was then subtracted too.")
    model, stop_reason = fit_joint_model(
        AdditiveModel.create_empty(values, constant=has_constant), search, criteria
    )
    intensities = model.intensities[model.constant_count :]
    contributions = intensities * model.sums[model.constant_count :]
    ranking = np.argsort(-(contributions / (model.total or 1.0)).round(10), kind="stable")
    return build_overlap_result(
        similarity,
        values,
        fit="refitted",
        members=model.clusters[ranking],
        intensities=intensities[ranking],
        contributions=contributions[ranking],
        shift=shift_value,
        constant=model.intensities[: model.constant_count].sum(),
        notes=[*notes, stop_reason],
    )
