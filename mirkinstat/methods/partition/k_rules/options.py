"""The names of the rules for K, and their options."""

from dataclasses import dataclass
from typing import Literal, get_args

from mirkinstat.errors import DataError

KRuleName = Literal[
    "default",
    "hartigan",
    "calinski_harabasz",
    "jump",
    "silhouette",
    "gap",
    "consensus_area",
    "consensus_monti",
    "consensus_mean",
    "ikmeans",
    "ikmeans_l1",
    "ikmeans_adjusted",
]
K_RULE_NAMES: tuple[KRuleName, ...] = get_args(KRuleName)
MAX_K = 250  # labels are stored as uint8


@dataclass(frozen=True, kw_only=True)
class KSelectionOptions:
    """The search options of `choose_k`."""

    min_k: int = 2
    max_k: int | None = None
    starts: int = 20
    references: int = 20
    sample_size: int = 5000
    seed: int = 0

    def __post_init__(self) -> None:
        minimums = {"min_k": 1, "starts": 2, "references": 2, "sample_size": 100}
        for name, minimum in minimums.items():
            if (value := getattr(self, name)) < minimum:
                raise DataError(f"{name} must be at least {minimum}; got {value}.")
        if self.max_k is not None and self.max_k < self.min_k:
            raise DataError(f"max_k is {self.max_k}, below min_k, which is {self.min_k}.")
        if (largest_k := self.max_k or self.min_k) > MAX_K:
            raise DataError(f"min_k and max_k must be at most {MAX_K}; got {largest_k:,}.")
