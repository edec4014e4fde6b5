"""A short conjunction of conditions for each cluster."""

import math
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import Sample
from mirkinstat.interpret.summary import safe_divide
lazy from mirkinstat.methods.partition.describe.rule_kernels import (
    COMPLEXITY_PENALTY,
    find_best_levels,
    find_best_threshold,
    sum_rule_coverage,
)

MAX_CONDITIONS = 4
MAX_CANDIDATE_FEATURES = 10  # features per cluster, by contribution
MIN_RELATIVE_GAIN = 0.02  # in F per added condition, unless it halves 1 - F
UNITS_PER_DAY = (1, 24, 1440, 86_400)  # days, hours, minutes and seconds
THRESHOLD_TOLERANCE = 1e-12  # absorbs the rounding error of standardisation


@dataclass(frozen=True)
class Condition:
    """low ≤ x ≤ high in original units, or x among some levels. A missing cell fails."""

    feature: int
    low: float = -math.inf
    high: float = math.inf
    levels: tuple[int, ...] = ()


@dataclass(frozen=True)
class Rule:
    """A conjunction of conditions, with its precision and recall on all rows.

    Attributes
    ----------
    precision, recall
        The weighted share of the covered rows that are members, and of members that are covered.
    """

    conditions: tuple[Condition, ...]
    precision: float
    recall: float


def find_rules(
    blocks: Blocks[Block], sample: Sample, coding: Coding, contributions: Floats, sizes: Floats
) -> tuple[Rule, ...]:
    """Return a rule per cluster, selected on `sample` and scored on all rows of `blocks`."""
    if len(sizes) == 1:
        return (Rule((), 1.0, 1.0),)
    search = _RuleSearch(sample, coding)
    candidate_features = np.argsort(-contributions, axis=1, kind="stable")[
        :, :MAX_CANDIDATE_FEATURES
    ]
    conditions = [
        search.find_conditions(k, features) for k, features in enumerate(candidate_features)
    ]
    covered, true_positives = blocks.sum(_sum_block_coverage, *search.encode_rules(conditions))
    scores = np.minimum(
        [safe_divide(true_positives, covered, 0), safe_divide(true_positives, sizes, 0)], 1
    ).tolist()
    return tuple(map(Rule, conditions, *scores, strict=False))


def round_threshold(feature: Feature, inner: float, outer: float) -> float:
    """Return the roundest value of `feature` from `inner` (inclusive) to `outer` (exclusive)."""
    if feature.kind == "ordered":
        return float(round(inner))
    if feature.kind == "number":
        return find_roundest_number(inner, outer)
    for per_day in UNITS_PER_DAY:
        if (ticks := find_roundest_number(inner * per_day, outer * per_day)).is_integer():
            break
    return ticks / per_day


def find_roundest_number(inner: float, outer: float) -> float:
    """Return the number with the fewest digits in [inner, outer); ties go to the most central."""
    margin = 1e-7 * abs(outer - inner) + 2 * math.ulp(inner)
    offset = math.copysign(margin, inner - outer)
    low, high = sorted((inner + offset, outer + offset))
    coarsest = -math.floor(math.log10(high - low or margin)) - 1
    for digits in range(coarsest, coarsest + 3):
        for step in (1, 2):  # whole digits, then halves
            candidate = round(round((low / 2 + high / 2) * step, digits) / step, digits + 1)
            if low <= candidate <= high:
                return candidate + 0.0
    return inner


class _RuleSearch:
    """Greedy forward selection on a sample, whose columns are sorted once."""

    def __init__(self, sample: Sample, coding: Coding) -> None:
        self.rows, self.labels = sample.rows, sample.labels
        self.features: tuple[Feature, ...] = coding.features
        self.coding = coding
        self.bounds = coding.dummies.bounds
        self.columns = np.ascontiguousarray(self.rows.values.T)
        self.orders = np.argsort(self.columns, axis=1)
        self.sorted = np.take_along_axis(self.columns, self.orders, axis=1)
        self.tolerance = THRESHOLD_TOLERANCE * np.fmax.reduce(
            np.abs(self.columns), axis=1, initial=0
        )

    def find_conditions(self, k: int, features: Ints) -> tuple[Condition, ...]:
        """Return the conditions of cluster `k`, re-optimising earlier ones after each addition."""
        weights, is_member = self.rows.weights, self.labels == k
        member_weight = float(weights[is_member].sum())
        score = float(2 * member_weight / (weights.sum() + member_weight))
        selected: list[tuple[Condition, Bools]] = []

        def find_best(
            candidates: Ints, others: list[tuple[Condition, Bools]]
        ) -> tuple[float, Condition]:
            covered = weights
            for _, mask in others:
                covered = covered * mask
            return self._find_best_condition(
                candidates, covered, covered * is_member, member_weight
            )

        while len(selected) < MAX_CONDITIONS and score < 1 - 1e-9:
            new_score, condition = find_best(features, selected)
            min_gain = min(MIN_RELATIVE_GAIN * score, (1 - score) / 2) if selected else 1e-9
            if new_score <= score + min_gain:
                break
            score = new_score
            selected.append((condition, self._evaluate_condition(condition)))
            for index, (earlier, _) in enumerate(selected[:-1]):
                others = selected[:index] + selected[index + 1 :]
                new_score, condition = find_best(np.array([earlier.feature]), others)
                if new_score > score * (1 + 1e-9):
                    score, selected[index] = (
                        new_score,
                        (condition, self._evaluate_condition(condition)),
                    )
        return tuple(
            map(
                self._simplify_to_equality,
                _merge_conditions([condition for condition, _ in selected]),
            )
        )

    def _find_best_condition(
        self, candidates: Ints, covered: Floats, true_positives: Floats, member_weight: float
    ) -> tuple[float, Condition]:
        """Return F and the best condition on `candidates`. The weight arrays have shape (rows,)."""
        quantitative_count, weighting = len(self.columns), (covered, true_positives, member_weight)
        quantitative, nominal = (
            candidates[candidates < quantitative_count],
            candidates[candidates >= quantitative_count] - quantitative_count,
        )
        level_score, f, levels = find_best_levels(self.rows.codes, self.bounds, nominal, *weighting)
        score, v, side, inner, outer = find_best_threshold(
            self.sorted, self.orders, quantitative, *weighting
        )
        if level_score * COMPLEXITY_PENALTY >= score:
            return level_score, Condition(quantitative_count + f, levels=tuple(levels.tolist()))
        inner, outer = self.coding.restore_values(v, np.array([inner, outer])).tolist()
        cut_point = round_threshold(self.features[v], inner, outer)
        return score, Condition(v, low=cut_point) if side > 0 else Condition(v, high=cut_point)

    def _simplify_to_equality(self, condition: Condition) -> Condition:
        """Return x = t if it covers the same rows as the inequality, else `condition`."""
        if not condition.levels:
            for bound in filter(math.isfinite, (condition.low, condition.high)):
                equality = Condition(condition.feature, bound, bound)
                if np.array_equal(
                    self._evaluate_condition(equality), self._evaluate_condition(condition)
                ):
                    return equality
        return condition

    def _standardise_limits(self, condition: Condition) -> tuple[float, float]:
        """Return the (low, high) bounds in standardised units, widened by the tolerance."""
        v = condition.feature
        low, high = self.coding.standardise_values(v, np.array([condition.low, condition.high]))
        return low - self.tolerance[v], high + self.tolerance[v]

    def _get_level_columns(self, condition: Condition) -> Ints:
        """Return the columns of the condition's levels in a mask whose column 0 means missing."""
        start = int(self.bounds[condition.feature - len(self.columns)])
        return np.array([start + level + 1 for level in condition.levels])

    def _evaluate_condition(self, condition: Condition) -> Bools:
        """Return the mask of sample rows that satisfy `condition`, shape (rows,)."""
        if condition.levels:
            allowed = np.zeros(self.bounds[-1] + 1, bool)
            allowed[self._get_level_columns(condition)] = True
            return allowed[self.rows.codes[:, condition.feature - len(self.columns)] + 1]
        low, high = self._standardise_limits(condition)
        column: Floats = self.columns[condition.feature]
        return (column >= low) & (column <= high)

    def encode_rules(self, rules: list[tuple[Condition, ...]]) -> tuple[Ints, Floats, Bools]:
        """Return the `features`, `limits` and `allowed` arguments of `sum_rule_coverage`."""
        features = np.full((len(rules), MAX_CONDITIONS), -1)
        limits = np.zeros((len(rules), MAX_CONDITIONS, 2))
        allowed = np.zeros((len(rules), self.bounds[-1] + 1), bool)
        for k, rule in enumerate(rules):
            for index, condition in enumerate(rule):
                features[k, index] = condition.feature
                if condition.levels:
                    allowed[k, self._get_level_columns(condition)] = True
                else:
                    limits[k, index] = self._standardise_limits(condition)
        return features, limits, allowed


def _merge_conditions(conditions: list[Condition]) -> tuple[Condition, ...]:
    """Return one condition per feature: the intersection of its `conditions`."""
    merged: dict[int, Condition] = {}
    for new in conditions:
        old = merged.get(new.feature, new)
        levels = tuple(sorted({*old.levels} & {*new.levels}))
        low, high = max(old.low, new.low), min(old.high, new.high)
        merged[new.feature] = Condition(new.feature, low, high, levels)
    return tuple(merged.values())


def _sum_block_coverage(block: Block, features: Ints, limits: Floats, allowed: Bools) -> Floats:
    """Return the covered and the true-positive weight of each rule, shape (2, k)."""
    sums: Floats = np.sum(
        sum_rule_coverage(*block.rows, block.labels, features, limits, allowed), axis=2
    )
    return sums
