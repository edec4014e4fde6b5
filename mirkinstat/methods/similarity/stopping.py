"""Stopping rules: the user's `k` or shares, or otherwise model selection."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice, tee
from typing import Protocol

import numpy as np

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.extraction import Extraction, Term, accumulate_terms
from mirkinstat.errors import check_k
from mirkinstat.methods.similarity.evidence import select_best_model
from mirkinstat.methods.similarity.model import AdditiveModel
from mirkinstat.methods.similarity.search import ClusterSearch

EXHAUSTED_REASON = "no further cluster explained anything"
NOT_SIGNIFICANT_NOTE = "Extraction stopped because no further cluster stood out from noise."
MAX_CLUSTERS = 200


class ExtractedCluster(Protocol):
    """A cluster taken from the residual."""

    @property
    def members(self) -> Bools: ...

    @property
    def contribution(self) -> float: ...


@dataclass(frozen=True)
class StoppingCriteria:
    """The user's stopping rules."""

    k: int | None
    min_share: float | None
    target_share: float | None

    def __post_init__(self) -> None:
        check_k(self.k, MAX_CLUSTERS)

    @property
    def is_specified(self) -> bool:
        """Whether any rule is set."""
        return any(rule is not None for rule in vars(self).values())


def select_clusters[F: ExtractedCluster](
    terms: Iterable[F], total: float, criteria: StoppingCriteria, matrix: Floats
) -> Extraction[F]:
    """Return the leading clusters of a sequential method, tested for significance on `matrix`."""
    terms = islice(terms, MAX_CLUSTERS)
    if criteria.is_specified:
        extraction = accumulate_terms(
            terms, total, **vars(criteria), exhausted_reason=EXHAUSTED_REASON
        )
    else:
        extraction = select_supported_terms(terms, matrix, lambda term: [term.members])
    return Extraction(
        extraction.terms, _get_stop_note(len(extraction.terms), criteria, extraction.stop_reason)
    )


def select_supported_terms[T: Term](
    terms: Iterable[T], matrix: Floats, get_memberships: Callable[[T], Iterable[Bools]]
) -> Extraction[T]:
    """Return the prefix of `terms` whose memberships give the best additive model of `matrix`."""
    evaluated_terms, returned_terms = tee(terms)
    null_model = _create_off_diagonal_model(matrix)

    def generate_models(model: AdditiveModel) -> Iterator[AdditiveModel]:
        for term in evaluated_terms:
            yield (model := reduce(AdditiveModel.try_add_cluster, get_memberships(term), model))

    step_count = select_best_model(
        null_model, generate_models(null_model), max_stalled_steps=2
    ).step_count
    return Extraction(tuple(islice(returned_terms, step_count)), NOT_SIGNIFICANT_NOTE)


def fit_joint_model(
    null_model: AdditiveModel, search: ClusterSearch, criteria: StoppingCriteria
) -> tuple[AdditiveModel, str]:
    """Return the best jointly fitted model found, and a note on why extraction stopped."""
    if not criteria.is_specified and not np.isnan(null_model.matrix.diagonal()).all():
        # The diagonal carries no information on memberships, so select k without it.
        k = fit_joint_model(_create_off_diagonal_model(null_model.matrix), search, criteria)[0].k
        return search.run_iterated_local_search(
            search.grow_model(null_model, k), k
        ), _get_stop_note(k, criteria, NOT_SIGNIFICANT_NOTE)
    steps = search.generate_forward_steps(null_model, MAX_CLUSTERS)
    if not criteria.is_specified:
        model = select_best_model(
            null_model, (step.model for step in steps), max_stalled_steps=1
        ).model
        return search.refine_clusters(model), _get_stop_note(
            model.k, criteria, NOT_SIGNIFICANT_NOTE
        )
    extraction = accumulate_terms(
        steps, null_model.total, **vars(criteria), exhausted_reason=EXHAUSTED_REASON
    )
    k = len(extraction.terms)
    model = (
        search.run_iterated_local_search(search.grow_model(extraction.terms[-1].model, k), k)
        if k
        else null_model
    )
    stop_note = (
        extraction.stop_reason
        if model.k == k
        else f"Extraction stopped because {EXHAUSTED_REASON}."
    )
    return model, _get_stop_note(k, criteria, stop_note)


def _create_off_diagonal_model(matrix: Floats) -> AdditiveModel:
    """Return the constant-only model of a copy of `matrix` (n, n) with a NaN diagonal."""
    cells = matrix.copy()
    np.fill_diagonal(cells, np.nan)
    return AdditiveModel.create_empty(cells, constant=True)


def _get_stop_note(cluster_count: int, criteria: StoppingCriteria, stop_note: str) -> str:
    """Return `stop_note`, or a note on the limit if `MAX_CLUSTERS` ended the extraction."""
    is_capped = cluster_count == MAX_CLUSTERS != criteria.k
    return (
        f"Extraction stopped at the limit of {MAX_CLUSTERS} clusters." if is_capped else stop_note
    )
