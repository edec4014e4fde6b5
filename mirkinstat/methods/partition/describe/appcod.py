"""Mirkin's APPCOD: conjunctions of within-cluster ranges, which cover every member."""

import math

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block
from mirkinstat.interpret.summary import ClusterSummary
from mirkinstat.methods.partition.describe.rules import Condition, Rule, round_threshold

MAX_CANDIDATE_FEATURES = 12  # per cluster; rows are counted in 2**12 bitmask bins


def find_appcod_rules(
    blocks: Blocks[Block], summary: ClusterSummary, contributions: Floats, limit: int
) -> list[tuple[Rule, float]]:
    """Return each cluster's rule of at most `limit` conditions, and its false-positive weight."""
    coding, quantitative_count = summary.coding, len(summary.coding.quantitative)
    lows, highs = zip(*blocks.map(_compute_cluster_ranges, len(contributions)), strict=True)
    ranges = np.fmin.reduce(lows), np.fmax.reduce(highs)
    allowed, bounds = summary.level_mass > 0, coding.dummies.bounds
    observed = summary.get_observed_weights(summary.weighted) > 0
    rules = []
    for k, ranked_features in enumerate(np.argsort(-contributions, axis=1, kind="stable")):
        features = ranked_features[observed[k, ranked_features]][:MAX_CANDIDATE_FEATURES]
        low, high = (extremes[k] for extremes in ranges)
        non_member_weights, member_weights = blocks.sum(
            _sum_weights_by_mask, k, features, low, high, allowed[k]
        )
        selected = _select_conditions(non_member_weights, len(features), limit)
        conditions = []
        for v in features[selected].tolist():
            if v < quantitative_count:
                conditions.append(
                    Condition(
                        v, _restore_bound(coding, v, low, -1), _restore_bound(coding, v, high, 1)
                    )
                )
            else:
                levels = np.flatnonzero(
                    allowed[k, bounds[v - quantitative_count] : bounds[v - quantitative_count + 1]]
                )
                conditions.append(Condition(v, levels=tuple(levels.tolist())))
        true_positives, false_positives = (
            _sum_covered_weight(member_weights, selected),
            _sum_covered_weight(non_member_weights, selected),
        )
        scores = (
            (
                true_positives / (true_positives + false_positives),
                true_positives / member_weights.sum(),
            )
            if true_positives
            else (0.0, 0.0)
        )
        rules.append((Rule(tuple(conditions), *map(float, scores)), false_positives))
    return rules


def _restore_bound(coding: Coding, v: int, bounds: Floats, outward: int) -> float:
    """Return `bounds[v]` in original units, rounded in the direction `outward` (-1 or 1)."""
    offset, shift = float(bounds[v] * coding.unit[v]), float(coding.shift[v])
    # A transform adds rounding error of its own, which is absolute near t = 0.
    magnitude = abs(offset) + abs(shift) + (v in coding.transforms)
    errors = outward * 4 * math.ulp(magnitude) * np.array([-1, 1000])
    inner, outer = coding.restore_values(v, bounds[v] + errors / coding.unit[v]).tolist()
    return round_threshold(coding.features[v], inner, outer)


def _select_conditions(non_member_weights: Floats, count: int, limit: int) -> list[int]:
    """Return the indices of at most `limit` conditions, by stepwise selection.

    The forward pass adds conditions that reduce false positives. The backward pass drops those
    that are redundant or exceed `limit`.
    """
    selected: list[int] = []
    for index in range(count):
        if _sum_covered_weight(non_member_weights, [*selected, index]) < _sum_covered_weight(
            non_member_weights, selected
        ) * (1 - 1e-12):
            selected.append(index)
    while selected:
        subsets = ([other for other in selected if other != index] for index in reversed(selected))
        best_subset = min(subsets, key=lambda rule: _sum_covered_weight(non_member_weights, rule))
        adds_errors = _sum_covered_weight(non_member_weights, best_subset) > _sum_covered_weight(
            non_member_weights, selected
        ) * (1 + 1e-12)
        if adds_errors and len(selected) <= limit:
            break
        selected = best_subset
    return selected


def _sum_covered_weight(mask_weights: Floats, selected: list[int]) -> float:
    """Return the total of `mask_weights` over the bitmasks that include all `selected` bits."""
    bits = sum(1 << index for index in selected)
    return float(mask_weights[np.arange(len(mask_weights)) & bits == bits].sum())


def _compute_cluster_ranges(block: Block, k: int) -> tuple[Floats, Floats]:
    """Return the minima and maxima of `block`, each (k, quantitative features)."""
    values, _, weights = block.rows
    members = [values[(block.labels == cluster) & (weights > 0)] for cluster in range(k)]
    lows, highs = (
        np.array([reduction.reduce(rows, axis=0, initial=np.nan) for rows in members])
        for reduction in (np.fmin, np.fmax)
    )
    return lows, highs


def _sum_weights_by_mask(
    block: Block, k: int, features: Ints, low: Floats, high: Floats, allowed: Floats
) -> Floats:
    """Return non-member and member weights by bitmask of conditions met, shape (2, 2**features)."""
    values, codes, weights = block.rows
    bits = (block.labels == k).astype(np.int64) << len(features)
    for index, v in enumerate(features):
        if v < len(low):
            passes = (values[:, v] >= low[v]) & (values[:, v] <= high[v])
        else:
            passes = np.append(allowed, False)[codes[:, v - len(low)]]
        bits |= passes.astype(np.int64) << index
    counts = np.bincount(bits, weights * (block.labels >= 0), 2 << len(features))
    return counts.astype(float).reshape(2, -1)
