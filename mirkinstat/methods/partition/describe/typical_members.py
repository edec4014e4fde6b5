"""Each cluster's most typical members."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.rows import Block
from mirkinstat.engines.protocol import PartitionModel
lazy from mirkinstat.engines.kernels import build_level_lookup
lazy from mirkinstat.interpret.summary_kernels import find_nearest_members

MEMBERS_PER_CLUSTER = 5


@dataclass(frozen=True, eq=False)
class TypicalMembers(Frozen):
    """Rows by name, with their cluster's position and their distance from its centre."""

    names: pd.Index
    clusters: Ints
    distances: Floats


def find_typical_members(
    blocks: Blocks[Block], classifier: PartitionModel, missing_penalty: Floats
) -> TypicalMembers:
    """Return the rows nearest to their centre, ordered by cluster and distance.

    A missing value adds `missing_penalty[k, v]`, the cluster's mean residual, so that incomplete
    rows are not favoured.
    """
    centres, l1 = np.array(classifier.cluster_centres, order="C"), classifier.l1
    lookup = build_level_lookup(centres, *classifier.coding.dummies, l1)
    names, *block_results = zip(
        *blocks.map(_find_block_members, centres, lookup, missing_penalty, l1), strict=True
    )
    clusters, distances = map(np.concatenate, block_results)
    order = np.lexsort((distances, clusters))
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    selected = order[ranks < MEMBERS_PER_CLUSTER]
    distances = distances[selected] if l1 else np.sqrt(distances[selected])
    return TypicalMembers(names[0].append(list(names[1:]))[selected], clusters[selected], distances)


def _find_block_members(
    block: Block, centres: Floats, lookup: Floats, missing_penalty: Floats, l1: bool
) -> tuple[pd.Index, Ints, Floats]:
    """Return the names, cluster indices and distances of the nearest rows of `block`."""
    distances, rows = find_nearest_members(
        *block.rows, block.labels, centres, lookup, missing_penalty, l1, MEMBERS_PER_CLUSTER
    )
    is_filled = np.isfinite(distances)
    return block.row_names[rows[is_filled]], np.nonzero(is_filled)[0], distances[is_filled]
