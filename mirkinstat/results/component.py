"""Components: terms of rank one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from mirkinstat.results.base import ITEXResult


def create_component_index(count: int) -> pd.Index:
    """Return the index 1, …, `count`, named "component"."""
    return pd.RangeIndex(1, count + 1, name="component")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComponentResult(ITEXResult):
    """Axes along which the rows differ most, with T = Σμ² + L².

    Attributes
    ----------
    scores
        The rows' principal coordinates, a column per component.
    loadings
        How the columns of the input make each component.
    """

    kind: ClassVar[str] = "component"

    scores: pd.DataFrame
    loadings: pd.DataFrame

    @property
    def k(self) -> int:
        """The number of components."""
        return len(self.decomposition.contributions)

    @abstractmethod
    def transform(self, data: Any) -> pd.DataFrame:
        """The scores of new rows."""

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {"k": self.k}

    def _get_assignments(self) -> pd.DataFrame:
        """Return the scores (row_count, k), with the columns "component_1", …"""
        return self.scores.rename(columns="component_{}".format).rename_axis(columns=None)
