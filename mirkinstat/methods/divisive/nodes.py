"""The nodes of a divisive hierarchy, and what a split of one contributes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import BLOCK_ROWS, Blocks
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines import kernels
from mirkinstat.engines.distances import allocate_cluster_sums, find_nearest_centres
from mirkinstat.methods.divisive.kernels import partition_rows, scatter_rows
from mirkinstat.methods.divisive.split_rule import SplitRule


@dataclass(frozen=True, eq=False)
class Node:
    """A node's ascending row indices, weight and mean.

    `anchor_distances` has each member's distance from the anchor of its side of the parent split.
    Their weighted sum, `scatter_bound`, is an upper bound on the scatter about the mean.
    """

    members: Ints
    weight: float
    centre: Floats
    anchor_distances: Floats
    scatter_bound: float


@dataclass(frozen=True)
class NodeSplit:
    """A split: its rule, its children and its coefficient a = √(n₁n₂/n)(c₁ - c₂)."""

    rule: SplitRule
    children: tuple[Node, Node]
    coefficient: Floats

    @property
    def contribution(self) -> float:
        return float(self.coefficient @ self.coefficient)


def create_root_node(table: FeatureTable) -> tuple[Rows, Node, Ints]:
    """Return the rows sorted by hash, the root, and each input row's sorted index (rows,).

    Sorting by hash makes the tree independent of the input order.
    """
    blocks, dummies = table.blocks.partitions, table.coding.dummies
    order = _argsort_hashes(np.concatenate([block.hashes for block in blocks]))
    row_indices = np.empty(len(order), np.int32)
    row_indices[order] = np.arange(len(order), dtype=np.int32)
    rows = Rows(*(np.empty((len(order), *a.shape[1:]), a.dtype) for a in blocks[0].rows))
    starts = np.cumsum([0, *(len(block.hashes) for block in blocks)])

    def copy_block(b: int) -> None:
        source, targets = blocks[b].rows, row_indices[starts[b] : starts[b + 1]]
        scatter_rows(source.values, targets, rows.values)
        rows.codes[targets], rows.weights[targets] = source.codes, source.weights

    map_in_threads(copy_block, range(len(blocks)))
    members = np.flatnonzero(rows.weights > 0).astype(np.int32)
    origin = np.zeros(len(table.coding.shift))
    assignments = split_into_blocks(members).map(
        lambda indices: find_nearest_centres(rows, origin[None], dummies, row_indices=indices)
    )
    distances = np.concatenate([part.distance for part in assignments])
    return rows, Node(members, table.weight, origin, distances, table.scatter), row_indices


def _argsort_hashes(hashes: NDArray[np.uint64]) -> Ints:
    """Return the argsort (rows,) of `hashes`, several times as fast as `np.argsort`.

    Each half is sorted with the indices packed into the low bits; a stable sort merges them.
    """
    index_mask = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = hashes & ~index_mask | np.arange(len(hashes), dtype=np.uint64)
    map_in_threads(np.ndarray.sort, np.array_split(keys, 2))
    order: Ints = (keys & index_mask).view(np.int64)
    return order[np.argsort(hashes[order], kind="stable")]


def split_into_blocks(members: Ints) -> Blocks[Ints]:
    """Return `members` as an even number of blocks, or as one block if they are few."""
    pair_count = -(-len(members) // (2 * BLOCK_ROWS))
    return Blocks(np.array_split(members, 2 * pair_count if len(members) > BLOCK_ROWS // 2 else 1))


def select_rows(members: Ints, rows: Rows) -> Rows:
    """Return the rows at the ascending indices `members`, as views if they are consecutive."""
    if members[-1] - members[0] == len(members) - 1:
        return Rows._make(array[members[0] : members[-1] + 1] for array in rows)
    return Rows._make(array.take(members, axis=0) for array in rows)


def split_node(node: Node, rows: Rows, rule: SplitRule, coding: Coding) -> NodeSplit | None:
    """Apply `rule` to the node's rows, or return None if one side is empty.

    With missing values, each coordinate has its own n₁ and n₂.
    """
    anchors, dummies = np.array(rule.anchors, order="C"), coding.dummies
    lookup = kernels.build_level_lookup(anchors, *dummies, False)

    def partition_block(members: Ints) -> tuple[Any, ...]:
        fixed_sides = (
            members[:0] if rule.feature is None else rule.assign_sides(rows, coding, members)
        )
        sums = allocate_cluster_sums(rows, 2, dummies)
        return sums, *partition_rows(*rows, members, anchors, lookup, fixed_sides, sums)

    block_sums, *sides, scatters = zip(
        *split_into_blocks(node.members).map(partition_block), strict=True
    )
    sums = np.sum(block_sums, axis=0)
    if not sums[:, -1].all():
        return None
    masses = kernels.get_observed_weights(sums, dummies.bounds)
    centres = np.where(masses > 0, kernels.compute_cluster_means(sums, *dummies), node.centre)
    n1, n2 = masses
    coefficient = np.sqrt(n1 * (n2 / np.where(n1 > 0, n1 + n2, 1))) * (centres[0] - centres[1])

    def create_child(side: int) -> Node:
        members, distances = map(np.concatenate, sides[2 * side : 2 * side + 2])
        scatter = float(sum(pair[side] for pair in scatters))
        return Node(members, float(sums[side, -1]), centres[side], distances, scatter)

    return NodeSplit(rule, (create_child(0), create_child(1)), coefficient)
