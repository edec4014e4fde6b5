"""The best split of a node: by 2-means, along its principal direction, or by one feature."""

from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context
from typing import Literal, NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.threads import map_in_threads
from mirkinstat.data.features.coding import Coding, Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines import kernels
from mirkinstat.engines.distances import compute_cluster_sums, find_nearest_centres
from mirkinstat.engines.kmeans.lloyd import (
    convert_to_centres,
    run_kmeans_on_blocks,
    run_kmeans_on_rows,
)
from mirkinstat.methods.divisive.kernels import (
    MIN_IMPROVEMENT_FACTOR,
    draw_systematic_sample,
    find_best_cut,
)
from mirkinstat.methods.divisive.nodes import (
    Node,
    NodeSplit,
    select_rows,
    split_into_blocks,
    split_node,
)
from mirkinstat.methods.divisive.split_rule import SplitRule
from mirkinstat.methods.pca.design_matrix import DesignMatrix
from mirkinstat.methods.pca.fit import compute_leading_axes
from mirkinstat.methods.pca.projection import get_axis_sign

SplitMethod = Literal["2-means", "principal", "principal-zero", "feature"]

MAX_UNSAMPLED_ROWS = 1000  # a larger node is split on a sample of at least this size first
SAMPLE_SHARE, MAX_SAMPLE_SIZE = 1 / 16, 4000
START_AXIS_COUNT = 3
# 2-means on all rows of a sampled node stops at this centre shift, relative to the RMS radius.
REFINEMENT_TOLERANCE = 0.0015
SAMPLE_TOLERANCE = 0.004  # the same for the sample, whose sampling error is larger than this
# Refinement on all rows runs only if more than MIN_BOUNDARY_SHARE of the weight lies within
# BOUNDARY_WIDTH radii of the decision boundary, which is about the sampling error of a centre.
BOUNDARY_WIDTH, MIN_BOUNDARY_SHARE = 0.02, 0.002
# A sampled node is split only once its estimated gain times this factor is the largest.
GAIN_BOUND_FACTOR = 1.25


class _SplitEstimate(NamedTuple):
    centres: Floats
    gain: float
    radius: float
    boundary_share: float


@dataclass(frozen=True)
class SplitFinder:
    """Finds the best split of a node. A node with scatter up to `min_scatter` is not split."""

    rows: Rows
    coding: Coding
    method: SplitMethod
    min_scatter: float
    estimates: dict[Node, _SplitEstimate | None] = field(default_factory=dict)

    @property
    def dummies(self) -> Dummies:
        return self.coding.dummies

    def _sample_rows(self, node: Node) -> Rows:
        """Return the node's rows, or a weighted systematic sample of a large node.

        Half of the sampling probability is proportional to distance, so that small, distant
        clusters are represented.
        """
        if len(node.members) <= MAX_UNSAMPLED_ROWS:
            return select_rows(node.members, self.rows)
        mean_distance = node.scatter_bound / node.weight or 1.0
        size = np.clip(SAMPLE_SHARE * len(node.members), MAX_UNSAMPLED_ROWS, MAX_SAMPLE_SIZE)
        step = (node.weight + node.scatter_bound / mean_distance) / size
        indices, weights = draw_systematic_sample(
            self.rows.weights, node.members, node.anchor_distances, mean_distance, step
        )
        return select_rows(indices, self.rows)._replace(weights=weights)

    def find_best_split(self, node: Node) -> NodeSplit | None:
        """Return the node's best split, or None if no split contributes."""
        if len(node.members) < 2:
            return None
        if self.method == "2-means":
            split = self._split_by_two_means(node)
        else:
            rows = select_rows(node.members, self.rows)
            rule = (
                self._find_feature_rule(rows)
                if self.method == "feature"
                else self._find_principal_rule(node, rows)
            )
            split = split_node(node, self.rows, rule, self.coding) if rule else None
        if split is None or split.contribution <= self.min_scatter:
            return None
        return split if self.method == "feature" else self._order_children(split)

    def _order_children(self, split: NodeSplit) -> NodeSplit:
        """Return `split` with the heavier child first. The coefficient's sign breaks ties."""
        first_weight, second_weight = (child.weight for child in split.children)
        is_tie = max(first_weight, second_weight) <= MIN_IMPROVEMENT_FACTOR * min(
            first_weight, second_weight
        )
        if (
            get_axis_sign(split.coefficient, self.coding) > 0
            if is_tie
            else first_weight > second_weight
        ):
            return split
        return NodeSplit(
            replace(split.rule, swapped=True), split.children[::-1], -split.coefficient
        )

    def estimate_gain_bound(self, node: Node) -> float:
        """Return an estimated upper bound on the split's contribution, or inf without a sample."""
        if self.method != "2-means" or len(node.members) <= MAX_UNSAMPLED_ROWS:
            return np.inf
        self.estimates[node] = estimate = self._estimate_split(node)
        return GAIN_BOUND_FACTOR * estimate.gain if estimate else 0.0

    def _split_by_two_means(self, node: Node) -> NodeSplit | None:
        """Return the 2-means split, refined on all rows if many are near the boundary, or None."""
        estimate = (
            self.estimates.pop(node) if node in self.estimates else self._estimate_split(node)
        )
        if estimate is None:
            return None
        centres = estimate.centres
        if len(node.members) > MAX_UNSAMPLED_ROWS and estimate.boundary_share > MIN_BOUNDARY_SHARE:
            blocks: Blocks[Rows] = split_into_blocks(node.members).transform(select_rows, self.rows)
            tolerance = REFINEMENT_TOLERANCE * estimate.radius
            centres = run_kmeans_on_blocks(
                blocks, centres, self.coding, tolerance=tolerance
            ).centres
        return split_node(node, self.rows, SplitRule(centres), self.coding)

    def _estimate_split(self, node: Node) -> _SplitEstimate | None:
        """Return the best 2-means fit on the node's sample, or None if it has no scatter.

        The starts are the best cut of each leading axis and a pair of distant rows.
        """
        rows, dummies = self._sample_rows(node), self.dummies
        distance = find_nearest_centres(rows, node.centre[None], dummies).distance
        if (scatter := float(rows.weights @ distance)) <= self.min_scatter:
            return None
        radius, farthest = np.sqrt(scatter / node.weight), self._get_farthest_row(rows, distance)
        tolerance = radius * (SAMPLE_TOLERANCE if len(node.members) > MAX_UNSAMPLED_ROWS else 1e-12)

        matrix = DesignMatrix.from_rows(rows, dummies, node.centre)

        def run_two_means(axis: Floats | None) -> _SplitEstimate | None:
            if axis is None:
                start = np.vstack(
                    [
                        farthest,
                        self._get_farthest_row(
                            rows, find_nearest_centres(rows, farthest, dummies).distance
                        ),
                    ]
                )
            else:
                start = self._compute_anchors(rows, matrix, node, axis, radius)
            fit, _ = run_kmeans_on_rows(rows, start, dummies, tolerance)
            assignment = find_nearest_centres(rows, fit.centres, dummies)
            gain = scatter - float(rows.weights @ assignment.distance)
            is_near_boundary = (
                np.sqrt(assignment.second_distance) - np.sqrt(assignment.distance)
                < BOUNDARY_WIDTH * radius
            )
            boundary_share = float(rows.weights @ is_near_boundary) / node.weight
            return (
                None
                if len(fit.empty_clusters)
                else _SplitEstimate(fit.centres, gain, radius, boundary_share)
            )

        starts, best = [*self._compute_axes(matrix, node, START_AXIS_COUNT), None], None
        for estimate in map_in_threads(run_two_means, starts, parallel=rows.is_large):
            if estimate and (best is None or estimate.gain > best.gain * MIN_IMPROVEMENT_FACTOR):
                best = estimate
        return best

    def _get_farthest_row(self, rows: Rows, distance: Floats) -> Floats:
        """Return the first row of maximum `distance` as a centre, (1, coordinates)."""
        row = np.argmax(distance >= distance.max() * kernels.TIE_FACTOR)
        return convert_to_centres(rows.take(np.array([row])), self.dummies)

    def _compute_axes(self, matrix: DesignMatrix, node: Node, count: int) -> list[Floats]:
        """Return up to `count` principal axes about the node's centre, each (coordinates,)."""
        eigenvalues, axes = compute_leading_axes(
            Blocks([matrix]), len(node.centre), len(matrix.weights), count
        )
        nonzero_axes = axes[:count][
            eigenvalues[:count] > max(self.min_scatter, 1e-9 * eigenvalues[0])
        ]
        return [axis * get_axis_sign(axis, self.coding) for axis in nonzero_axes]

    def _find_principal_rule(self, node: Node, rows: Rows) -> SplitRule | None:
        """Return the rule that cuts the first principal axis, or None if there is no axis."""
        distance = find_nearest_centres(rows, node.centre[None], self.dummies).distance
        radius = float(np.sqrt(rows.weights @ distance / node.weight))
        matrix = DesignMatrix.from_rows(rows, self.dummies, node.centre)
        axes = self._compute_axes(matrix, node, 1)
        return (
            SplitRule(self._compute_anchors(rows, matrix, node, axes[0], radius)) if axes else None
        )

    def _compute_anchors(
        self, rows: Rows, matrix: DesignMatrix, node: Node, axis: Floats, radius: float
    ) -> Floats:
        """Return two points (2, coordinates) on `axis` whose midpoint is the threshold.

        The threshold is the node's centre for "principal-zero", and the best cut otherwise.
        """
        threshold = 0.0
        if self.method != "principal-zero":
            coverage = np.maximum(matrix.compute_coverage(axis[None])[:, 0], 1e-12)
            # Round the keys so that rounding error cannot separate rows with equal scores.
            keys = np.round(matrix.project_rows(axis[None])[:, 0] / coverage / radius, 9)
            _, low, high = self._scan_thresholds(rows, keys)
            threshold = (low + high) / 2
        return node.centre + np.outer([threshold - 1, threshold + 1], radius * axis)

    def _scan_thresholds(
        self,
        rows: Rows,
        keys: Floats,
        one_versus_rest: bool = False,
        total_sums: Floats | None = None,
    ) -> tuple[float, float, float]:
        """Return the best cut's contribution and the keys on each side. NaN keys are skipped."""
        dummies, quantitative_count = self.dummies, rows.values.shape[1]
        is_missing = np.isnan(keys)
        order = np.argsort(keys)[: len(keys) - np.count_nonzero(is_missing)]
        if total_sums is None or is_missing.any():
            total_sums = compute_cluster_sums(rows, -is_missing.astype(np.int32), 1, dummies)
        masses = total_sums[0, quantitative_count + len(dummies.on) : -1]
        divisors = np.repeat(
            np.where(masses > 0, masses, 1), np.diff(self.coding.coordinate_offsets)
        )
        means, keys = total_sums[0, : len(divisors)] / divisors, keys[order]
        squared_steps = np.square(dummies.on - dummies.off)
        gain, index = find_best_cut(
            *rows, order, keys, means, masses, dummies.bounds, squared_steps, one_versus_rest
        )
        return (
            (gain, keys[index], keys[min(index + 1, len(keys) - 1)])
            if index >= 0
            else (0.0, 0.0, 0.0)
        )

    def _find_feature_rule(self, rows: Rows) -> SplitRule | None:
        """Return the best threshold or category rule, or None. Ties go to the first name."""
        coding, quantitative_count = self.coding, rows.values.shape[1]
        total_sums = compute_cluster_sums(
            rows, np.zeros(len(rows.weights), np.int32), 1, coding.dummies
        )
        frequency_order: Ints = np.argsort(
            -coding.shift[quantitative_count:].round(9), kind="stable"
        )
        ranks = np.append(np.argsort(frequency_order), np.nan)

        def scan_feature(v: int) -> tuple[float, float, float]:
            keys = (
                rows.values[:, v].copy()
                if v < quantitative_count
                else ranks[rows.codes[:, v - quantitative_count]]
            )
            return self._scan_thresholds(rows, keys, v >= quantitative_count, total_sums)

        cuts = map_in_threads(scan_feature, range(len(coding.features)))
        max_gain = max(gain for gain, _, _ in cuts)
        if max_gain <= self.min_scatter:
            return None
        v = next(
            v for v in coding.name_order.tolist() if cuts[v][0] * MIN_IMPROVEMENT_FACTOR >= max_gain
        )
        _, low, high = cuts[v]
        if v < quantitative_count:
            value, column = (
                _round_threshold(low, high, coding, v),
                rows.values[:, v],
            )
            sides = np.where(np.isnan(column), -1, column > low)
        else:
            level, codes = frequency_order[int(low)], rows.codes[:, v - quantitative_count]
            value, sides = (
                level + quantitative_count - coding.coordinate_offsets[v],
                np.where(codes < 0, -1, codes != level),
            )
        anchors = kernels.compute_cluster_means(
            compute_cluster_sums(rows, sides.astype(np.int32), 2, coding.dummies), *coding.dummies
        )
        return SplitRule(anchors, v, float(value))


def _round_threshold(low: float, high: float, coding: Coding, v: int) -> float:
    """Return the number with the fewest digits, in original units, within [`low`, `high`)."""
    value = float(coding.restore_values(v, low))
    for digits in range(1, 18):
        for rounding in (ROUND_HALF_EVEN, ROUND_CEILING):
            candidate = float(Context(digits, rounding).create_decimal(value))
            if low <= coding.standardise_values(v, candidate) < high:
                return candidate
    return float(coding.restore_values(v, (low + high) / 2))
