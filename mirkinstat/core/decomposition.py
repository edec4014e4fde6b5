"""The scatter decomposition T(X) = Σ contributions + L²."""

from dataclasses import dataclass

import pandas as pd

from mirkinstat.core.frozen import Frozen


@dataclass(frozen=True, eq=False)
class Decomposition(Frozen):
    """The data scatter, split into what each term explains and what is left.

    Attributes
    ----------
    total
        The scatter T of the data.
    contributions
        What each cluster, component, split or box takes from T.
    residual
        L², measured from the residuals and never by subtraction.
    """

    total: float
    contributions: pd.Series
    residual: float

    @property
    def explained(self) -> float:
        """The sum of the contributions."""
        return float(self.contributions.sum())

    @property
    def share(self) -> float:
        """The explained part of T, or 0 when the data have no scatter."""
        return self.explained / self.total if self.total else 0.0

    @property
    def shares(self) -> pd.Series:
        """Each term's part of T."""
        return self.contributions / (self.total or 1.0)

    def to_frame(self) -> pd.DataFrame:
        """A row per term, then the explained, residual and total scatter."""
        names = [*self.contributions.index, "Explained", "Residual", "Total"]
        index = pd.Index(names, name=self.contributions.index.name, dtype=object)
        scatter = pd.Series([*self.contributions, self.explained, self.residual, self.total], index)
        return pd.DataFrame({"contribution": scatter, "share": scatter / (self.total or 1.0)})
