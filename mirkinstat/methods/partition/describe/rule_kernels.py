"""The search for a rule's next condition, and the count of the rows that rules cover.

A rule is scored by F = 2·TP / (covered + members), the harmonic mean of precision and recall.
"""

from typing import Any

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel

TILE_SIZE = 72  # not a power of two, so that a row's cells fall in different cache sets
MAX_RELATIVE_ROUNDING_LOSS = 0.1  # share of min(F, 1 - F) that rounding may lose
MAX_ROUNDING_LOSS = 0.01
COMPLEXITY_PENALTY = 1.002  # minimum ratio of F over that of a simpler condition
MAX_LISTED_LEVELS = 3  # per condition


@kernel
def find_best_threshold(
    columns: Floats,
    orders: Ints,
    features: Ints,
    covered: Floats,
    true_positives: Floats,
    member_weight: float,
) -> tuple[float, int, int, float, float]:
    """Return (F, feature, side, inner, outer) of the best condition side·y ≥ side·t.

    `columns[v]` is sorted with missing values last, and `orders[v]` holds its row indices. Any t
    from `inner` (inclusive) to `outer` (exclusive) is within the rounding loss of the best F.
    """
    best = (0.0, -1, 1, 0.0, 0.0)
    y, weight = np.empty(len(covered) + 1), np.zeros(len(covered) + 2)
    tp, scores = np.zeros(len(covered) + 2), np.empty(len(covered))
    for v in features:
        n, total, total_tp = 0, 0.0, 0.0
        for index in range(len(covered)):
            i, value = np.uint32(orders[v, index]), columns[v, index]
            if covered[i] > 0 and value == value:
                n += n == 0 or value > y[n - 1]
                total, total_tp = total + covered[i], total_tp + true_positives[i]
                y[n - 1], weight[n - 1], tp[n - 1] = value, total, total_tp
        for side in (1, -1):
            start, start_tp = (total, total_tp) if side == 1 else (0.0, 0.0)
            for cut in range(n - 1):
                inside = start - side * weight[cut]
                scores[cut] = 2 * (start_tp - side * tp[cut]) / (inside + member_weight)
            best_score, low = best[0] * (1 + 1e-9), -1
            for cut in range(n - 1):
                if scores[cut] > best_score:
                    best_score, low = scores[cut], cut
            if low >= 0:
                high, min_score = (
                    low,
                    best_score
                    - min(
                        MAX_RELATIVE_ROUNDING_LOSS * min(best_score, 1 - best_score),
                        MAX_ROUNDING_LOSS,
                    ),
                )
                while low > 0 and scores[low - 1] >= min_score:
                    low -= 1
                while high < n - 2 and scores[high + 1] >= min_score:
                    high += 1
                inner, outer = (y[high + 1], y[low]) if side == 1 else (y[low], y[high + 1])
                best = (best_score, v, side, inner, outer)
    return best


@kernel
def find_best_levels(
    codes: Ints,
    bounds: Ints,
    features: Ints,
    covered: Floats,
    true_positives: Floats,
    member_weight: float,
) -> tuple[float, int, Ints]:
    """Return (F, feature, included levels) of the best condition on a nominal feature.

    A condition includes or excludes a few levels. A level raises F if 2·TP - F·covered is
    positive, so levels are tried in that order, in two passes with F updated in between.
    """
    best = (0.0, -1, np.empty(0, np.int64))
    for f in features:
        level_count = bounds[f + 1] - bounds[f]
        weight, tp = np.zeros(level_count), np.zeros(level_count)
        for i in range(len(covered)):
            if covered[i] > 0 and codes[i, f] >= 0:
                weight[codes[i, f] - bounds[f]] += covered[i]
                tp[codes[i, f] - bounds[f]] += true_positives[i]
        best_score = 2 * tp.sum() / (weight.sum() + member_weight)
        for _ in range(2):
            loss = best_score * weight - 2 * tp
            # A literal count would compile a signature per call.
            included = _find_smallest_indices(loss, np.int64(MAX_LISTED_LEVELS), 1.0)
            excluded = _find_smallest_indices(loss, np.int64(MAX_LISTED_LEVELS - 1), -1.0)
            for levels, negate in ((included, False), (excluded, True)):
                inside, inside_tp = (weight.sum(), tp.sum()) if negate else (0.0, 0.0)
                for count, j in enumerate(levels):
                    inside += -weight[j] if negate else weight[j]
                    inside_tp += -tp[j] if negate else tp[j]
                    score = 2 * inside_tp / (inside + member_weight)
                    best_score = max(best_score, score)
                    if score > best[0] * COMPLEXITY_PENALTY:
                        level_mask = np.full(level_count, negate)
                        for level in levels[: count + 1]:
                            level_mask[level] = not negate
                        best = (score, f, np.nonzero(level_mask)[0])
    return best


@kernel
def _find_smallest_indices(loss: Floats, count: Any, sign: float) -> Ints:
    """Return the indices of the `count` smallest sign·loss values, at most len(loss) - 1."""
    indices: Ints = np.zeros(min(count, len(loss) - 1), np.int64)
    used = np.zeros(len(loss), np.bool_)
    for index in range(len(indices)):
        minimum = np.inf
        for j in range(len(loss)):
            if not used[j] and sign * loss[j] < minimum:
                minimum, indices[index] = sign * loss[j], j
        used[indices[index]] = True
    return indices


@kernel
def sum_rule_coverage(
    values: Floats,
    codes: Ints,
    weights: Floats,
    labels: Ints,
    features: Ints,
    limits: Floats,
    allowed: Bools,
) -> tuple[Floats, Floats]:
    """Return each rule's covered weight and true-positive weight, each (k, TILE_SIZE).

    Rule k requires each of `features[k]` (padded with -1) to be within `limits[k]` or, if nominal,
    in `allowed[k]`, whose column 0 is the missing value. The caller sums over axis 1.
    """
    quantitative_count = values.shape[1]
    is_used = np.zeros(quantitative_count, np.bool_)
    for v in features.ravel():
        if 0 <= v < quantitative_count:
            is_used[v] = True
    columns = np.nonzero(is_used)[0].astype(np.uint32)
    # Each row of a tile maps to a SIMD lane with its own accumulators.
    y, w, tile_labels = (
        np.zeros((quantitative_count, TILE_SIZE)),
        np.zeros(TILE_SIZE),
        np.zeros(TILE_SIZE),
    )
    passing = np.zeros(TILE_SIZE)
    covered, true_positives = (
        np.zeros((len(features), TILE_SIZE)),
        np.zeros((len(features), TILE_SIZE)),
    )
    for start in range(0, len(labels), TILE_SIZE):
        count = min(TILE_SIZE, len(labels) - start)
        w[count:] = 0.0
        for t in range(count):
            i = np.uint32(start + t)
            w[t], tile_labels[t] = weights[i], labels[i]
            for index in range(len(columns)):
                y[columns[index], t] = values[i, columns[index]]
        for k in range(len(features)):
            for t in range(TILE_SIZE):
                passing[t] = w[t]
            for index in range(features.shape[1]):
                if features[k, index] >= quantitative_count:
                    f = np.uint32(features[k, index] - quantitative_count)
                    for t in range(count):
                        passing[t] *= allowed[k, np.uint32(codes[np.uint32(start + t), f] + 1)]
                elif features[k, index] >= 0:
                    column = np.uint32(features[k, index])
                    low, high = limits[k, index, 0], limits[k, index, 1]
                    for t in range(TILE_SIZE):
                        passing[t] *= (y[column, t] >= low) & (y[column, t] <= high)
            for t in range(TILE_SIZE):
                covered[k, t] += passing[t]
                true_positives[k, t] += passing[t] * (tile_labels[t] == k)
    return covered, true_positives
