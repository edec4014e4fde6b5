"""The splits of a divisive hierarchy, in original units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.rule_text import (
    format_interval_condition,
    format_level_condition,
    format_split_threshold,
    join_conditions,
)
from mirkinstat.methods.divisive.split_rule import SplitRule
from mirkinstat.results.tree import Tree

MAX_LISTED_FEATURES = 3


@dataclass(frozen=True)
class _FeatureConstraint:
    """The constraint on one feature along a path: lower < x ≤ upper, or a set of levels."""

    lower: float | None = None
    upper: float | None = None
    level: int | None = None
    excluded_levels: tuple[int, ...] = ()

    def intersect(self, feature: Feature, value: float, is_second: bool) -> _FeatureConstraint:
        """Return this constraint intersected with one side of a split at `value`."""
        if feature.kind != "nominal":
            return replace(self, lower=value) if is_second else replace(self, upper=value)
        if is_second:
            return replace(self, excluded_levels=(*self.excluded_levels, int(value)))
        return replace(self, level=int(value))

    def format_condition(self, feature: Feature) -> str:
        """Return the constraint as a condition on `feature`."""
        name, levels = str(feature.display_name), feature.levels
        if self.level is not None:
            return format_level_condition(name, [levels[self.level]])
        if self.excluded_levels:
            remaining = [level for j, level in enumerate(levels) if j not in self.excluded_levels]
            if len(remaining) == 1:
                return format_level_condition(name, remaining)
            return join_conditions(
                format_level_condition(name, [levels[j]], negate=True) for j in self.excluded_levels
            )
        lower, upper = (format_split_threshold(feature, x) for x in (self.lower, self.upper))
        return format_interval_condition(name, lower, upper, include_lower=False)


def format_split_condition(rule: SplitRule, coding: Coding) -> str:
    """Return the condition for the first child of a single-feature split."""
    feature = coding.features[rule.feature or 0]
    constraint = _FeatureConstraint().intersect(feature, rule.value, is_second=False)
    return constraint.format_condition(feature)


def format_leaf_rules(tree: Tree, rules: Sequence[SplitRule], coding: Coding) -> list[str]:
    """Return the conjunction along the path to each leaf, with one constraint per feature."""
    paths: list[dict[int, _FeatureConstraint]] = [{}]
    for parent, rule in zip(tree.parents, rules, strict=True):
        v, path = rule.feature or 0, paths[parent]
        constraint = path.get(v, _FeatureConstraint())
        paths += [
            path | {v: constraint.intersect(coding.features[v], rule.value, is_second)}
            for is_second in (False, True)
        ]
    return [
        join_conditions(
            constraint.format_condition(coding.features[v]) for v, constraint in paths[leaf].items()
        )
        for leaf in tree.get_leaves(tree.k)
    ]


def find_split_differences(
    means: Floats, coefficient: Floats, coding: Coding
) -> Iterator[tuple[Feature, str | None, float, float]]:
    """Yield (feature, level, first child's mean, second child's mean) for the top features."""
    contributions, starts = coding.sum_by_feature(np.square(coefficient)), coding.coordinate_offsets
    order = np.argsort(-contributions, kind="stable")
    is_selected = np.cumsum(contributions[order]) - contributions[order] < 0.8 * contributions.sum()
    for v in order[is_selected][:MAX_LISTED_FEATURES]:
        feature, (first, second) = coding.features[v], means[:, starts[v] : starts[v + 1]]
        j = int(np.argmax(np.abs(first - second) + 1e-9 * first))
        level = feature.levels[j] if feature.kind == "nominal" else None
        yield feature, level, float(first[j]), float(second[j])
