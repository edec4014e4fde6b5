"""The extraction loop that every sequential method shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from mirkinstat.core.progress import track_progress
from mirkinstat.errors import DataError

SCATTER_SHARE_TOLERANCE = 1e-12  # a smaller share of the scatter is treated as rounding error


class Term(Protocol):
    """One extracted term: a cluster, component, split or box."""

    @property
    def contribution(self) -> float: ...


@dataclass(frozen=True)
class Extraction[T: Term]:
    """The accepted terms, and a report sentence that gives the reason for stopping."""

    terms: tuple[T, ...]
    stop_reason: str


def accumulate_terms[T: Term](
    terms: Iterable[T],
    total: float,
    *,
    k: int | None = None,
    min_share: float | None = None,
    target_share: float | None = None,
    exhausted_reason: str = "nothing more could be extracted",
) -> Extraction[T]:
    """Take terms from a generator until a stopping rule holds.

    Parameters
    ----------
    terms
        Yields the terms in order. No term is requested once a count or target is reached.
    total
        The scatter T to which shares refer.
    k
        Stop after this many terms.
    min_share
        Stop before a term that contributes less than this share of T.
    target_share
        Stop once the terms explain this share of T.
    exhausted_reason
        The stop reason to record when `terms` is exhausted.
    """
    for name, share in (("min_share", min_share), ("target_share", target_share)):
        if share is not None and not 0 <= share <= 1:
            raise DataError(f"{name} must be a share between 0 and 1, not {share!r}.")
    accepted: list[T] = []
    explained = 0.0
    term_iterator = iter(track_progress(terms, "Extracting", total=k))
    while True:
        if k is not None and len(accepted) >= k:
            reason = "the number asked for was reached"
        elif (
            target_share is not None
            and explained >= (target_share - SCATTER_SHARE_TOLERANCE) * total
        ):
            reason = f"the target of {100 * target_share:g}% of the scatter was reached"
        elif (term := next(term_iterator, None)) is None:
            reason = exhausted_reason
        elif min_share is not None and term.contribution < min_share * total:
            reason = f"the next term would explain less than {100 * min_share:g}% of the scatter"
        else:
            accepted.append(term)
            explained += term.contribution
            continue
        return Extraction(tuple(accepted), f"Extraction stopped because {reason}.")
