"""The rule that assigns a row to one side of a split, shared by fitting and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.distances import find_nearest_centres
from mirkinstat.results.tree import Tree


@dataclass(frozen=True, eq=False)
class SplitRule(Frozen):
    """Assigns a row by `feature` if that is set and observed, else to the nearer anchor.

    Attributes
    ----------
    anchors
        Two points in standardised coordinates.
    feature
        An index into the coding's features.
    value
        The first side has the rows up to this value in original units, or those of this level.
    swapped
        Whether the first anchor represents the second side. Ties go to the first anchor.
    """

    anchors: Floats
    feature: int | None = None
    value: float = 0.0
    swapped: bool = False

    def assign_sides(self, rows: Rows, coding: Coding, indices: Ints) -> Ints:
        """Return the side, 0 or 1, of each row in `indices`."""
        if self.feature is None:
            return (
                find_nearest_centres(rows, self.anchors, coding.dummies, row_indices=indices).labels
                ^ self.swapped
            )
        v, quantitative_count = self.feature, rows.values.shape[1]
        if v < quantitative_count:
            cells = rows.values[indices, v]
            is_second, is_missing = (
                cells > coding.standardise_values(v, self.value),
                np.isnan(cells),
            )
        else:
            codes = rows.codes[indices, v - quantitative_count]
            is_second, is_missing = (
                codes != coding.coordinate_offsets[v] - quantitative_count + self.value,
                codes < 0,
            )
        sides: Ints = is_second.astype(np.int32)
        if is_missing.any():
            sides[is_missing] = find_nearest_centres(
                rows, self.anchors, coding.dummies, row_indices=indices[is_missing]
            ).labels
        return sides


def find_leaves(rows: Rows, tree: Tree, rules: Sequence[SplitRule], coding: Coding) -> Ints:
    """Return the leaf node (rows,) that each row reaches from the root."""
    nodes = np.zeros(len(rows.weights), np.int32)
    members_by_node = {0: np.arange(len(nodes))}
    for t, (parent, rule) in enumerate(zip(tree.parents.tolist(), rules, strict=True)):
        if len(members := members_by_node.pop(parent, nodes[:0])):
            sides = rule.assign_sides(rows, coding, members)
            nodes[members] = 2 * t + 1 + sides
            members_by_node |= {2 * t + 1: members[sides == 0], 2 * t + 2: members[sides == 1]}
    return nodes
