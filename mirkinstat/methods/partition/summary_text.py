"""The summary text of a partition: the finding, a sentence per cluster, and its rule."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.contrasts import compute_effect_sizes
from mirkinstat.interpret.feature_profiles import FeatureProfile, build_feature_profiles
from mirkinstat.interpret.profile import get_value_feature
from mirkinstat.interpret.rating_text import format_scale_notes
from mirkinstat.interpret.rule_text import (
    format_interval_condition,
    format_level_condition,
    format_rounded_threshold,
    join_conditions,
)
from mirkinstat.interpret.salient_features import SalientFeature, select_salient_features
from mirkinstat.interpret.summary_tables import to_display_values
from mirkinstat.interpret.top_rows import get_top_indices
from mirkinstat.methods.partition.describe.rules import Condition, Rule
from mirkinstat.methods.partition.protocol import PartitionView
from mirkinstat.report.document import Element, Item, Items, Paragraph, Style
from mirkinstat.report.numbers import (
    format_distinct_pair,
    format_feature_name,
    format_list,
    format_percent,
    format_plural,
    quote_phrase,
)

MAX_SALIENT_FEATURES = 3
MAX_SUPPLEMENTARY_FEATURES = 2
MAX_LISTED_CLUSTERS = 25
MAX_DETAILED_CLUSTERS = 12  # above it, rules and supplementary features appear only in tables
MIN_RULE_PRECISION_RECALL = 0.8  # for a rule to appear in the finding
MIN_REPORTED_EFFECT = 0.06  # Cohen's medium η²
MAJORITY_SHARE = 0.5
DIRECTIONS = {"date": ("early", "late"), "duration": ("short", "long")}


class PartitionText:
    """Format the sentences of a result in a `Style`. Clusters are identified by index."""

    def __init__(self, result: PartitionView, style: Style) -> None:
        self.result, self.style = result, style
        self.noun = "group" if result.given_labels else "cluster"
        self.names = [style.get_display_name(label, self.noun.title()) for label in result.clusters]
        self.rows = result.active.get_power_sums(0).size
        self.shares = result.active.weighted.size / result.active.weighted.size.sum()
        self.profiles = build_feature_profiles(
            (result.active, result.supplementary), result.distributions, style.statistics
        )
        self.salient_features = select_salient_features(
            result.active, MAX_SALIENT_FEATURES, result.scatter.explained
        )

    def get_largest_clusters(self, limit: int) -> list[int]:
        """Return the indices of the `limit` largest clusters, in ascending order."""
        return sorted(get_top_indices(self.shares, limit).tolist())

    def build_finding(self) -> tuple[Element, ...]:
        """Return the lead paragraph, an item per listed cluster, and an explanatory note."""
        result = self.result
        opening = [Paragraph(self._format_lead(), "lead")]
        if result.evidence and (sentences := result.evidence.format_sentences(self.style)):
            opening.append(Paragraph(" ".join(sentences)))
        if result.k == 1:
            return tuple(opening)
        listed = self.get_largest_clusters(MAX_LISTED_CLUSTERS)
        items = Items(
            tuple(Item(self.format_sentence(k), self._format_details(k), k) for k in listed)
        )
        note = (
            "Scatter is the total spread of the standardised data. "
            f"Brackets give the {self.noun}'s mean or share, unless a median is named, against "
            "that of all rows."
        )
        note = " ".join([note, *format_scale_notes(self.profiles.values())])
        if any(detail.startswith("Rule") for item in items.items for detail in item.details):
            note += (
                " Precision is the part of a rule's rows that are members; recall, the part of the"
                " members that meet it."
            )
        if result.k > len(listed):
            note += (
                f" These are the {len(listed)} largest; the table “clusters” has all {result.k:,}."
            )
        return (*opening, items, Paragraph(note, "note"))

    def format_sentence(self, k: int) -> str:
        """Return the sentence with the size and salient features of cluster `k`."""
        rows = format_plural(self.rows[k], "row")
        if self.result.k == 1:
            return f"{self.names[k]} holds all {rows}."
        weighted = " by weight" if self.result.weight_type == "sampling" else ""
        salient_features = (
            self._format_salient_features(k, self.salient_features[k])
            or "near the average in every feature"
        )
        return (
            f"{self.names[k]} ({rows}, {format_percent(self.shares[k])}{weighted}): "
            f"{salient_features}."
        )

    def format_leading_features(self, k: int) -> str:
        """Return the salient features of cluster `k`, with their relative differences."""
        return ", ".join(map(_format_relative_difference, self.salient_features[k]))

    def _format_lead(self) -> str:
        """Return the opening sentences: the explained share and the largest effects."""
        result, features = self.result, self.result.active.coding.features
        rows, feature_count_text = (
            format_plural(self.rows.sum(), "row"),
            format_plural(len(features), "feature"),
        )
        if result.k == 1:
            return (
                f"The {rows} stay together as one {self.noun}, described by {feature_count_text}."
            )
        scatter = "absolute scatter" if result.classifier.l1 else "scatter"
        lead = (
            f"The split of {rows} into {format_plural(result.k, self.noun)} explains "
            f"{format_percent(result.decomposition.share)} of the {scatter} in "
            f"{feature_count_text}."
        )
        if result.evidence and result.evidence.structure != "clear":
            lead += " These may be segments of one continuous population."
        sizes = compute_effect_sizes(result.active)
        effects = np.nan_to_num(np.fmax(sizes["eta2"], sizes["tau"]))
        names = [
            format_feature_name(features[v].display_name)
            for v in get_top_indices(effects, MAX_SALIENT_FEATURES)
            if effects[v] >= MIN_REPORTED_EFFECT
        ]
        if not names:
            return f"{lead} They differ little in any one feature."
        return f"{lead} They differ most in {format_list(names)}." if len(features) > 1 else lead

    @cached_property
    def _supplementary_salient_features(self) -> list[list[SalientFeature]]:
        """The salient supplementary features of each cluster."""
        return select_salient_features(self.result.supplementary, MAX_SUPPLEMENTARY_FEATURES, None)

    def _format_details(self, k: int) -> tuple[str, ...]:
        """Return the supplementary, missing-value and rule lines of cluster `k`."""
        result, details = self.result, []
        is_detailed = result.k <= MAX_DETAILED_CLUSTERS
        if is_detailed and (salient_features := self._supplementary_salient_features[k]):
            details.append(f"Supplementary: {self._format_salient_features(k, salient_features)}.")
        if is_detailed and (missing_features := self._list_missing_features(k)):
            details.append(
                f"Mostly missing: {format_list(missing_features, MAX_SALIENT_FEATURES)}."
            )
        rule = result.cluster_rules[k]
        if (
            is_detailed
            and rule.conditions
            and min(rule.precision, rule.recall) >= MIN_RULE_PRECISION_RECALL
        ):
            details.append(
                f"Rule: {format_rule(rule, result.active.coding)} "
                f"(precision {format_percent(rule.precision)}, recall "
                f"{format_percent(rule.recall)})."
            )
        return tuple(details)

    def _list_missing_features(self, k: int) -> list[str]:
        """Return the features mostly missing in cluster `k` and mostly observed elsewhere."""
        summary = self.result.active
        missing, sizes = self._missing_weights, summary.weighted.size
        missing_share, missing_elsewhere = missing[k] / sizes[k], missing.sum(axis=0) - missing[k]
        is_observed_elsewhere = missing_elsewhere < MAJORITY_SHARE * (sizes.sum() - sizes[k])
        features = summary.coding.features
        return [
            f"{format_feature_name(features[v].display_name)} ({format_percent(missing_share[v])})"
            for v in np.flatnonzero((missing_share > MAJORITY_SHARE) & is_observed_elsewhere)
        ]

    @cached_property
    def _missing_weights(self) -> Floats:
        """The weight of the missing values, shape (k, features)."""
        summary = self.result.active
        return summary.weighted.size[:, None] - summary.get_observed_weights(summary.weighted)

    def _format_salient_features(self, k: int, salient_features: list[SalientFeature]) -> str:
        """Return the phrases of `salient_features` for cluster `k`, joined by commas."""
        return ", ".join(self._format_salient_feature(k, salient) for salient in salient_features)

    def _format_salient_feature(self, k: int, salient: SalientFeature) -> str:
        """Return a phrase that compares the value of cluster `k` with the overall value."""
        feature, value, overall = salient.feature, salient.value, salient.overall
        profile = self.profiles[feature.name]
        observed_note = (
            f"; known for {format_percent(salient.observed_share)}"
            if salient.observed_share < MAJORITY_SHARE
            else ""
        )
        if profile.positive_level is not None:
            share, overall_share = map(
                format_percent, profile.shares[[k, -1], profile.positive_level]
            )
            name = format_feature_name(feature.display_name)
            return f"{name} in {share} (against {overall_share}{observed_note})"
        if salient.level is not None:
            share = "all" if value * salient.observed_share > 1 - 1e-12 else format_percent(value)
            name = _format_salient_name(salient)
            return f"{share} with {name} (against {format_percent(overall)}{observed_note})"
        direction = "slightly " * salient.is_slight
        direction += DIRECTIONS.get(feature.kind, ("low", "high"))[value > overall]
        comparison = self._format_comparison(k, salient, profile)
        return (
            f"{direction} {format_feature_name(feature.display_name)} ({comparison}{observed_note})"
        )

    def _format_comparison(self, k: int, salient: SalientFeature, profile: FeatureProfile) -> str:
        """Return "A against B" in the profile's statistic, if that has the sign of the means."""
        is_high, digits = salient.value > salient.overall, self.style.digits
        if (tail := salient.tail) and profile.statistic == "count":
            extent = "" if tail.is_end else " or above" if is_high else " or below"
            share, overall_share = format_percent(tail.share), format_percent(tail.overall)
            return f"{share} “{tail.level}”{extent}, against {overall_share}"
        pair, prefix, suffix = np.array([salient.value, salient.overall]), "", ""
        values = profile.get_values()[[k, -1]]
        if np.sign(values[0] - values[1]) == (1 if is_high else -1):
            if profile.statistic == "top_two":
                share, overall_share = map(format_percent, values)
                return f"{share} in the top two answers, against {overall_share}"
            if profile.statistic == "median":
                pair, prefix = values, "median "
        if scale := profile.battery or (profile.feature.levels and profile.scale):
            digits = max(digits - 1, 1)
            suffix = "" if profile.battery else f", on a scale from 1 to {scale.high}"
        pair = to_display_values(get_value_feature(profile), pair)
        value, overall = format_distinct_pair(pair[0], pair[1], digits)
        return f"{prefix}{value} against {overall}{suffix}"


def _format_salient_name(salient: SalientFeature) -> str:
    """Return the feature's name, followed by "= level" if it is nominal."""
    return format_feature_name(salient.feature.display_name) + (
        "" if salient.level is None else f" = {quote_phrase(salient.level)}"
    )


def _format_relative_difference(salient: SalientFeature) -> str:
    """Return the name with its signed relative difference, or its direction if that is NaN."""
    name = _format_salient_name(salient)
    if math.isnan(salient.relative):
        return f"{name} ({'above' if salient.value > salient.overall else 'below'} average)"
    return f"{name} ({'+' if salient.relative > 0 else '−'}{format_percent(abs(salient.relative))})"


def build_rule_table(rules: Sequence[Rule], coding: Coding, clusters: pd.Index) -> pd.DataFrame:
    """Return a row per cluster: the rule's text, precision and recall."""
    records = [(format_rule(rule, coding), rule.precision, rule.recall) for rule in rules]
    return pd.DataFrame(records, clusters, ["rule", "precision", "recall"])


def format_rule(rule: Rule, coding: Coding) -> str:
    """Return the rule as a conjunction in original units."""
    return join_conditions(
        _format_condition(condition, coding.features[condition.feature])
        for condition in rule.conditions
    )


def _format_condition(condition: Condition, feature: Feature) -> str:
    """Return one condition. A nominal one lists its levels, or their complement if shorter."""
    name = format_feature_name(feature.display_name)
    if included := [quote_phrase(feature.levels[j]) for j in condition.levels]:
        excluded = [
            quote_phrase(level)
            for j, level in enumerate(feature.levels)
            if j not in condition.levels
        ]
        negate = len(excluded) < len(included)
        return format_level_condition(name, excluded if negate else included, negate=negate)
    lower, upper = (format_rounded_threshold(feature, x) for x in (condition.low, condition.high))
    return format_interval_condition(name, lower, upper)
