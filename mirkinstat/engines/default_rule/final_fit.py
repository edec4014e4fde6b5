"""Fit the best eligible candidate to all rows."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.rows import Block
from mirkinstat.engines.default_rule.candidates import Candidate
from mirkinstat.engines.default_rule.search import PartitionSearch
from mirkinstat.engines.default_rule.signals import ARI_TOLERANCE, compute_ari_matrix
from mirkinstat.engines.kmeans.final_fit import fit_from_centres
from mirkinstat.engines.mixture.classifier import build_classifier, count_observations, fit_all_rows
from mirkinstat.engines.mixture.em import MixtureFit
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.engines.validation.structure_test import Structure, StructureTest
from mirkinstat.errors import DataError

TOLERANCE, MAX_ITERATIONS = 1e-3, 40
MAX_ATTEMPTS = 5


@dataclass(frozen=True)
class FinalFit:
    """A model of all rows, the candidate behind it, and for a mixture its EM run."""

    classifier: PartitionModel
    candidate: Candidate | None
    mixture: MixtureFit | None = None


def select_partition(
    search: PartitionSearch, k: int | None
) -> tuple[FinalFit, Structure, StructureTest | None]:
    """Return the partition with `k` clusters, its structure, and the test behind that.

    If `k` is None it is chosen, and is 1 when the test finds no structure.
    """
    ranked = search.rank(None if k == 1 else k)
    tested = ranked or _rank_without_min_size(search)
    structure: Structure
    structure, test = search.assess_structure(tested[0]) if tested else ("none", None)
    is_single = k == 1 or (k is None and structure == "none")
    fit = None if is_single else _fit_best_candidate(search, ranked)
    if fit is None and not is_single and (k or search.min_size):
        raise DataError(_explain_failure(search, k))
    return fit or _fit_one_cluster(search), structure, test


def _rank_without_min_size(search: PartitionSearch) -> list[Candidate]:
    """Return the candidates that `search.min_size` excludes, if it is set, best first."""
    if not search.min_size:
        return []
    unconstrained = copy(search)
    unconstrained.min_size = None
    return unconstrained.rank()


def _explain_failure(search: PartitionSearch, k: int | None) -> str:
    """Return the error message for a `k` that has no eligible candidate."""
    if search.min_size:
        cause = f"no partition found has min_cluster_size={search.min_size:g} rows in every cluster"
    elif search.model == "mixture":
        cause = f"no mixture has {k} components that are each the most probable for some row"
    else:
        cause = (
            "there are too few distinct rows, counting rows that agree in their observed cells, "
            "or differ too little beside a huge value, as one"
        )
    if k is None:
        return f"The data have clusters, but {cause}. Lower min_cluster_size."
    return f"k is {k}, but {cause}. Ask for fewer clusters."


def _fit_one_cluster(search: PartitionSearch) -> FinalFit:
    """Return the partition with a single cluster."""
    origin = np.zeros((1, len(search.table.coding.shift)))
    return FinalFit(fit_from_centres(search.table, origin), None)


def _fit_best_candidate(search: PartitionSearch, ranked: list[Candidate]) -> FinalFit | None:
    """Return the first of `ranked` whose clusters stay non-empty and large enough on all rows."""
    table = search.table
    ranked = [*_find_equivalent_kmeans(search, ranked), *ranked]
    for candidate in ranked[:MAX_ATTEMPTS]:
        fit, weights = _fit_candidate(search, candidate)
        if weights is None and search.min_size:
            weights = table.blocks.sum(_sum_cluster_weights, fit.classifier)
        sizes = (
            np.ones(1) if weights is None else weights * count_observations(table) / table.weight
        )
        is_large_enough = sizes.min() > 0 and sizes.min() >= (search.min_size or 0) - 1e-6
        if is_large_enough and len(fit.classifier.cluster_centres) == candidate.k:
            return fit
    return None


def _find_equivalent_kmeans(search: PartitionSearch, ranked: list[Candidate]) -> list[Candidate]:
    """Return the K-Means candidate that has the best one's partition, if the table was sampled.

    K-Means is several times cheaper than EM on all rows.
    """
    if search.sample.is_complete or len(search.features) < len(search.table.coding.features):
        return []
    weights = search.sample.rows.weights
    return [
        candidate
        for candidate in ranked
        if (candidate.model, candidate.k) == ("kmeans", ranked[0].k)
        and compute_ari_matrix([candidate, ranked[0]], weights)[0, 1] >= 1 - ARI_TOLERANCE
    ]


def _fit_candidate(search: PartitionSearch, candidate: Candidate) -> tuple[FinalFit, Floats | None]:
    """Return the fit to all rows, and its clusters' weights (k,) if they are already known."""
    table, fitter, fit = search.table, search.fitter, candidate.fit
    assert fitter is not None
    assert fit is not None
    if candidate.model == "kmeans":
        centres = fitter.kmeans_path.best_by_k[candidate.k].fit.centres
        if search.model == "kmeans":
            centres = fitter.kmeans_path.copy().refine_solution(candidate.k).fit.centres
        return FinalFit(fit_from_centres(table, centres), candidate), None
    if not search.sample.is_complete:
        fit = fit_all_rows(table, fitter.emissions, fit, TOLERANCE, MAX_ITERATIONS)
    classifier, weights = build_classifier(table, fitter.emissions, fit)
    return FinalFit(classifier, candidate, fit), weights


def _sum_cluster_weights(block: Block, model: PartitionModel) -> Floats:
    """Return the weight of each cluster in `block`, (k,)."""
    labels = model.label_block(block).labels
    return np.bincount(labels + 1, block.rows.weights, len(model.cluster_centres) + 1)[1:].astype(
        float
    )
