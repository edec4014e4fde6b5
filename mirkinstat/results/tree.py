"""Binary trees, grown best-first by the contribution of each leaf's best split."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen


class Split[Child](Protocol):
    """A candidate split of a node into two children."""

    @property
    def contribution(self) -> float: ...

    @property
    def children(self) -> tuple[Child, Child]: ...


@dataclass(frozen=True)
class AcceptedSplit[Detail]:
    """An accepted split, with the index of the node that it divides."""

    node: int
    contribution: float
    split: Detail


def grow_tree[Node, S: Split[Any]](
    root: Node, find_best_split: Callable[[Node], S | None], *upper_bounds: Callable[[Node], float]
) -> Iterator[AcceptedSplit[S]]:
    """Yield splits in the order of `Tree`, until `find_best_split` returns None for every leaf.

    `upper_bounds` are successively tighter and more expensive bounds on a leaf's contribution. The
    next bound, and finally the search, is evaluated only for the leaf at the head of the queue.
    """
    leaves: dict[int, Node] = {0: root}
    best_splits: dict[int, S] = {}
    queue = [(-math.inf, 0, len(upper_bounds))]
    last_node = 0
    while queue:
        _, node, stage = heapq.heappop(queue)
        if node in best_splits:
            split = best_splits.pop(node)
            yield AcceptedSplit(node, split.contribution, split)
            for child in split.children:
                last_node += 1
                leaves[last_node] = child
                heapq.heappush(queue, (-math.inf, last_node, 0))
        elif stage < len(upper_bounds):
            heapq.heappush(queue, (-upper_bounds[stage](leaves[node]), node, stage + 1))
        elif (best := find_best_split(leaves.pop(node))) is not None:
            best_splits[node] = best
            heapq.heappush(queue, (-best.contribution, node, stage))


@dataclass(frozen=True, eq=False)
class Tree(Frozen):
    """The root is node 0. Split t, from 0, divides node ``parents[t]`` into 2t + 1 and 2t + 2.

    Attributes
    ----------
    sizes
        The weight of each node.
    """

    parents: Ints
    sizes: Floats

    @property
    def k(self) -> int:
        """The number of leaves."""
        return len(self.parents) + 1

    @property
    def node_parents(self) -> Ints:
        """Each node's parent, shape (2k - 1,). The root is its own parent."""
        return np.append(0, np.repeat(self.parents, 2))

    @property
    def depths(self) -> Ints:
        """The number of splits between the root and each node."""
        return self._sum_along_paths(np.sign(np.arange(len(self.sizes))))

    def get_leaves(self, k: int) -> Ints:
        """Return the node indices (k,) of the leaves after k - 1 splits, in display order."""
        nodes = np.setdiff1d(np.arange(2 * k - 1), self.parents[: k - 1], assume_unique=True)
        offsets = np.zeros(len(self.sizes))
        offsets[2::2] = self.sizes[1::2]
        return np.asarray(nodes[np.argsort(self._sum_along_paths(offsets)[nodes], kind="stable")])

    def get_leaf_indices(self, k: int) -> Ints:
        """Return for each node the index in `get_leaves(k)` of the leaf that contains it, or -1."""
        leaf_numbers = np.zeros(len(self.sizes), int)
        leaf_numbers[self.get_leaves(k)] = np.arange(1, k + 1)
        return np.asarray(self._sum_along_paths(leaf_numbers) - 1)

    def _sum_along_paths(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the sums of `values` (2k - 1,) from the root to each node, by pointer doubling."""
        sums, ancestors = values.copy(), self.node_parents
        sums[0] = 0
        while ancestors.any():
            sums, ancestors = sums + sums[ancestors], ancestors[ancestors]
        return np.asarray(sums + values[0])

    def linkage(self, nodes: Ints, heights: Floats) -> Floats:
        """Return SciPy's linkage (n - 1, 4) for entities in the leaves `nodes` (n,).

        `heights` (k - 1,) are those of the splits. Entities in the same leaf merge at height 0.
        """
        merges, count = [], len(nodes)
        order = np.argsort(nodes, kind="stable")
        groups, leaf_nodes, sizes = order, nodes[order], np.ones(count)
        while True:  # pair neighbours within each leaf, so that the depth is logarithmic
            rank = np.arange(len(leaf_nodes)) - np.searchsorted(leaf_nodes, leaf_nodes)
            if not len(second := np.flatnonzero(rank % 2)):
                break
            first = second - 1
            sizes[first] += sizes[second]
            merges.append(np.c_[groups[first], groups[second], np.zeros(len(first)), sizes[first]])
            groups[first] = count + np.arange(len(first))
            count += len(first)
            groups, leaf_nodes, sizes = (
                array[rank % 2 == 0] for array in (groups, leaf_nodes, sizes)
            )
        cluster_ids, totals = np.zeros(len(self.sizes)), np.zeros(len(self.sizes))
        cluster_ids[leaf_nodes], totals[leaf_nodes] = groups, sizes
        cluster_ids[self.parents[::-1]] = count + np.arange(self.k - 1)
        entity_counts = totals.tolist()
        for t, parent in reversed(list(enumerate(self.parents.tolist()))):
            entity_counts[parent] = entity_counts[2 * t + 1] + entity_counts[2 * t + 2]
        split_merges = np.c_[
            cluster_ids[1::2], cluster_ids[2::2], heights, np.array(entity_counts)[self.parents]
        ]
        return np.vstack([*merges, split_merges[::-1]])
