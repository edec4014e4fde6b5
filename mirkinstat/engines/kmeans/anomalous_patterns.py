"""Anomalous patterns: sequential cluster extraction, seeded at the row farthest from the origin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.data.features.coding import Coding, Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.distances import compute_cluster_sums, find_nearest_centres
from mirkinstat.engines.kernels import compute_cluster_means
from mirkinstat.engines.kmeans.classifier import Classifier
from mirkinstat.engines.kmeans.lloyd import (
    convert_to_centres,
    find_farthest_rows,
    run_kmeans_on_blocks,
)
from mirkinstat.engines.kmeans.medians import MedianSolver


@dataclass(frozen=True)
class AnomalousPattern:
    """A cluster's centre, weight and contribution to the scatter."""

    centre: Floats
    weight: float
    contribution: float


def extract_anomalous_patterns(
    blocks: Blocks[Rows], coding: Coding, *, l1: bool = False
) -> Iterator[AnomalousPattern]:
    """Yield clusters by 2-means between the fixed origin and the remaining row farthest from it.

    Rows at the origin form the last pattern.
    """
    origin, dummies = np.zeros((1, len(coding.shift))), coding.dummies
    max_distance = 0.0
    while True:
        seed, distance = find_farthest_rows(blocks, origin, coding, l1=l1)
        if not len(distance):
            return
        max_distance = max(max_distance, distance[0])
        if distance[0] <= SCATTER_SHARE_TOLERANCE**2 * max_distance:
            yield AnomalousPattern(origin[0], blocks.sum(lambda rows: rows.weights.sum()), 0.0)
            return
        start = np.vstack([origin, convert_to_centres(seed, dummies)])
        if l1:
            pair = MedianSolver(Rows.concatenate(blocks.partitions), dummies).run_k_medians(
                start, fix_first=True
            )
        else:
            pair = run_kmeans_on_blocks(blocks, start, coding, fix_first=True).centres
        splits = blocks.transform(_remove_pattern_rows, pair, dummies, l1).persist()
        weight, contribution = splits.sum(lambda split: split[1])
        if not weight:  # a median can tie with the origin for every row; the seed itself cannot
            pair = start
            splits = blocks.transform(_remove_pattern_rows, pair, dummies, l1)
            weight, contribution = splits.sum(lambda split: split[1])
        yield AnomalousPattern(pair[1], float(weight), float(contribution))
        blocks = splits.transform(lambda split: split[0])


def _remove_pattern_rows(
    rows: Rows, pair: Floats, dummies: Dummies, l1: bool
) -> tuple[Rows, Floats]:
    """Return the remaining rows, and [weight, contribution] of those nearer to `pair[1]`."""
    active = np.flatnonzero(rows.weights > 0)
    assignment = find_nearest_centres(rows, pair, dummies, l1=l1, row_indices=active)
    is_member = assignment.labels == 1
    member_weights = rows.weights[active[is_member]]
    sums = np.array(
        [
            member_weights.sum(),
            (member_weights * (assignment.second_distance - assignment.distance)[is_member]).sum(),
        ]
    )
    if 4 * (len(active) - len(member_weights)) < len(rows.weights):  # compact below 25% active
        return rows.take(active[~is_member]), sums
    weights = rows.weights.copy()
    weights[active[is_member]] = 0
    return rows._replace(weights=weights), sums


def compute_remainder_centre(table: FeatureTable, centres: list[Floats]) -> Floats | None:
    """Return the mean (coordinates,) of the rows in no pattern, or None if there are none."""
    k, dummies = len(centres) + 1, table.coding.dummies
    with_origin = np.array([*centres, np.zeros(len(table.coding.shift))])
    classifier = Classifier(table.coding, with_origin, np.arange(k), sequential=True)
    labelled = table.blocks.transform(classifier.label_block)
    sums = labelled.sum(lambda block: compute_cluster_sums(block.rows, block.labels, k, dummies))
    return compute_cluster_means(sums, *dummies)[-1] if sums[-1, -1] > 0 else None
