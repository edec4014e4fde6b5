"""A binary hierarchy, whose splits are an orthonormal basis."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.errors import DataError
from mirkinstat.results.base import ITEXResult
from mirkinstat.results.tree import Tree

MAX_BASIS_CELLS = 200_000_000


def create_split_index(count: int) -> pd.Index:
    """Return the index 1, …, `count`, named "split"."""
    return pd.RangeIndex(1, count + 1, name="split")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HierarchyResult(ITEXResult):
    """Nested clusters, made by splitting one cluster in two at a time.

    Attributes
    ----------
    tree
        Which node each split divides, and the nodes' weights. The splits' contributions are the
        last of ``decomposition.contributions``.
    """

    kind: ClassVar[str] = "hierarchy"

    tree: Tree

    @property
    def k(self) -> int:
        """The number of leaves."""
        return self.tree.k

    @property
    def labels(self) -> pd.Series:
        """Each entity's leaf."""
        return self.cut(self.k)

    def cut(self, k: int) -> pd.Series:
        """Each entity's cluster after k - 1 splits, from 1 to k in the dendrogram's order."""
        leaves, positions = (
            self._get_leaf_nodes(),
            np.append(self.tree.get_leaf_indices(self._validate_leaf_count(k)), -1),
        )
        numbers: Ints = positions[leaves.to_numpy()] + 1
        labels = pd.Series(numbers, leaves.index, name="cluster")
        return labels if numbers.all() else labels.astype("Int64").mask(numbers == 0)

    @property
    def linkage(self) -> Floats:
        """The tree over the labelled entities in SciPy's form, with heights √(2·contribution).

        For a feature table these are Ward's heights. The entities of one leaf join at height 0.
        """
        nodes = self._get_leaf_nodes().to_numpy()
        return self.tree.linkage(nodes[nodes >= 0], np.sqrt(2 * self._get_split_contributions()))

    @property
    def basis(self) -> pd.DataFrame:
        """The node vectors φ, a column per split, orthonormal under the entities' weights.

        φ is √(n₂/(n·n₁)) on the first child, -√(n₁/(n·n₂)) on the second and 0 elsewhere.
        """
        leaves, sizes = self._get_leaf_nodes(), self.tree.sizes
        if len(leaves) * self.k > MAX_BASIS_CELLS:
            raise DataError(
                f"The basis would have {len(leaves):,} × {self.k - 1:,} cells, and the limit is "
                f"{MAX_BASIS_CELLS:,}. Use cut(k), or grow a smaller tree."
            )
        phi = np.zeros((len(sizes) + 1, self.k - 1))  # the last row is for entities without a leaf
        for t, parent in enumerate(self.tree.parents):
            n, n1, n2 = sizes[parent], sizes[2 * t + 1], sizes[2 * t + 2]
            phi[2 * t + 1 : 2 * t + 3] = phi[parent]
            phi[2 * t + 1 : 2 * t + 3, t] = np.sqrt(n2 / n / n1), -np.sqrt(n1 / n / n2)
        return pd.DataFrame(phi[leaves.to_numpy()], leaves.index, create_split_index(self.k - 1))

    @abstractmethod
    def reconstruct(self, k: int | None = None) -> Any:
        """The model, in the input's shape and units: from all splits, or from the first k - 1."""

    @abstractmethod
    def _get_leaf_nodes(self) -> pd.Series:
        """Return each entity's leaf as a node index (entity_count,), or -1 if it has none."""

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {"k": self.k}

    def _get_assignments(self) -> pd.DataFrame | None:
        """Return a frame (entity_count, 1) of leaf labels."""
        return self.labels.to_frame()

    def _get_split_contributions(self) -> Floats:
        """Return the contributions of the splits, shape (k - 1,)."""
        contributions = np.asarray(self.decomposition.contributions, np.float64)
        return contributions[len(contributions) - self.k + 1 :]

    def _validate_leaf_count(self, k: int | None) -> int:
        """Return `k` validated as a leaf count, or the number of leaves if it is None."""
        if k is None:
            return self.k
        if not pd.api.types.is_integer(k) or not 1 <= k <= self.k:
            raise DataError(
                f"k must be a whole number from 1 to {self.k:,}, the number of leaves; got {k!r}. "
                "For more clusters, grow a larger tree."
            )
        return int(k)
