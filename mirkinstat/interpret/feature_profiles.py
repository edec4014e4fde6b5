"""The statistic that describes each feature in a report, and its values by cluster."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.transforms import MIN_SKEWNESS
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.interpret.distributions import Distributions
from mirkinstat.interpret.summary import ClusterSummary, safe_divide
from mirkinstat.report.document import Statistic, Statistics
from mirkinstat.report.numbers import format_list

ROLES = ("active", "supplementary")
MIN_BATTERY_SIZE = 3
MIN_RATING_LEVELS = 4
BINARY_LEVELS = {("0", "1"), ("false", "true"), ("no", "yes")}  # negative, positive


class RatingScale(NamedTuple):
    """The scores of a scale's two ends, and their names if the feature is ordered."""

    low: int
    high: int
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class FeatureProfile:
    """One feature's statistics. Arrays have a row per cluster, then one for all rows.

    Attributes
    ----------
    statistic
        The statistic that reports show.
    means, deviations, quartiles
        In original units, with ranks for ordered levels. `quartiles` is (k + 1, 3).
    levels, weights, counts
        The categories or small integers, and their (k + 1, levels) weights and row counts.
    positive_level
        For a 0/1 or yes/no feature, the index in `levels` of 1 or yes.
    battery
        The scale that the feature shares with the other items of a battery of ratings.
    """

    role: str
    feature: Feature
    missing: Floats
    statistic: Statistic
    means: Floats | None = None
    deviations: Floats | None = None
    quartiles: Floats | None = None
    levels: tuple[str, ...] = ()
    weights: Floats | None = None
    counts: Floats | None = None
    positive_level: int | None = None
    battery: RatingScale | None = None

    @property
    def shares(self) -> Floats:
        """Each level's share of the observed weight, shape (k + 1, levels)."""
        assert self.weights is not None
        return safe_divide(self.weights, self.weights.sum(axis=1, keepdims=True))

    @property
    def scale(self) -> RatingScale | None:
        """The battery's scale, else the feature's own if it is ordered or has small integers."""
        if self.battery or self.feature.kind == "nominal" or len(self.levels) <= 2:
            return self.battery
        if self.feature.kind == "ordered":
            return RatingScale(1, len(self.levels), self.levels)
        return RatingScale(int(self.levels[0]), int(self.levels[-1]))

    @property
    def available_statistics(self) -> list[Statistic]:
        """The statistics that can be selected for this feature."""
        sources: dict[Statistic, object] = {
            "mean": self.means,
            "median": self.quartiles,
            "count": self.weights,
            "top_two": self.scale,
        }
        return [name for name, source in sources.items() if source is not None]

    def get_values(self) -> Floats:
        """Return the (k + 1,) medians, top-two shares or, for any other `statistic`, means."""
        if self.statistic == "top_two" and (scale := self.scale):
            lowest_score = 1 if scale.levels else int(self.levels[0])
            is_top = lowest_score + np.arange(len(self.levels)) >= scale.high - 1
            return self.shares @ is_top
        if self.statistic == "median" and self.quartiles is not None:
            return self.quartiles[:, 1]
        assert self.means is not None
        return self.means

    def compute_differences(self, level: int | None = None) -> Floats:
        """Return the values, or the shares of `level`, minus those of all rows, in pooled SDs.

        A median's SD is that of a normal distribution with the same interquartile range.
        """
        values = self.get_values() if level is None else self.shares[:, level]
        if level is not None or self.statistic == "top_two":
            spread = np.sqrt(max(values[-1] * (1 - values[-1]), 0))
        else:
            assert self.deviations is not None
            spread = self.deviations[-1]
            if self.statistic == "median" and self.quartiles is not None:
                spread = np.ptp(self.quartiles[-1]) / 1.349 or spread
        return safe_divide(values - values[-1], spread, 0)


def build_feature_profiles(
    summaries: Sequence[ClusterSummary],
    distributions: Sequence[Distributions | None],
    statistics: Statistics | None = None,
) -> dict[Hashable, FeatureProfile]:
    """Return the profiles of the active, then the supplementary features, in column order."""
    profiles = {
        profile.feature.name: profile
        for arguments in zip(ROLES, summaries, distributions, strict=True)
        for profile in _generate_profiles(*arguments)
    }
    for name, scale in _find_batteries(profiles).items():
        profiles[name] = replace(profiles[name], statistic="mean", battery=scale)
    for name, statistic in _resolve_statistics(statistics or {}, profiles).items():
        profiles[name] = replace(profiles[name], statistic=statistic)
    return profiles


def _append_total(table: Floats) -> Floats:
    """Return the (k, columns) `table` with a last row of column sums."""
    return np.vstack([table, table.sum(axis=0)])


def _generate_profiles(
    role: str, summary: ClusterSummary, distributions: Distributions | None
) -> Iterator[FeatureProfile]:
    """Yield a profile per feature of `summary`, with the default statistic of a single feature."""
    coding, row_counts, level_slices = (
        summary.coding,
        summary.get_power_sums(0),
        summary.level_slices,
    )
    means = np.vstack([summary.means, summary.pooled.means])
    deviations = np.vstack([summary.standard_deviations, summary.pooled.standard_deviations])
    missing = _append_total(row_counts.size[:, None] - summary.get_observed_weights(row_counts))
    weights, counts = _append_total(summary.weighted.levels), _append_total(row_counts.levels)
    value_tables = distributions.value_tables if distributions else {}
    for v in np.argsort(coding.column_indices).tolist():
        feature = coding.features[v]
        profile = FeatureProfile(role, feature, missing[:, v], "mean")
        if feature.kind != "nominal":
            profile = replace(profile, means=means[:, v], deviations=deviations[:, v])
        if feature.kind != "nominal" and distributions:
            is_skewed = v in coding.transforms or abs(distributions.skewness[v]) > MIN_SKEWNESS
            is_skewed &= feature.kind != "date"
            quartiles = distributions.quantiles[:, v, 1:-1]
            profile = replace(
                profile, quartiles=quartiles, statistic="median" if is_skewed else "mean"
            )
        if v in level_slices:
            columns = level_slices[v]
            profile = _add_levels(profile, feature.levels, weights[:, columns], counts[:, columns])
        elif v in value_tables:
            low, high = np.flatnonzero(value_tables[v][0].sum(axis=0))[[0, -1]]
            tables = map(_append_total, value_tables[v][..., low : high + 1])
            profile = _add_levels(profile, tuple(map(str, range(low, high + 1))), *tables)
        yield profile


def _add_levels(
    profile: FeatureProfile, levels: tuple[str, ...], weights: Floats, counts: Floats
) -> FeatureProfile:
    """Return `profile` with its table of levels. Categorical and 0/1 features get counts."""
    keys = [level.casefold() for level in levels]
    positive_level = keys.index(max(keys)) if tuple(sorted(keys)) in BINARY_LEVELS else None
    is_counted = profile.feature.levels or positive_level is not None
    return replace(
        profile,
        statistic="count" if is_counted else profile.statistic,
        levels=levels,
        weights=weights,
        counts=counts,
        positive_level=positive_level,
    )


def _find_batteries(profiles: Mapping[Hashable, FeatureProfile]) -> dict[Hashable, RatingScale]:
    """Return the scale of each feature that shares it with enough others to form a battery.

    A numeric item that does not reach one end of the scale, by one point, also belongs to it.
    """
    scales = {name: scale for name, profile in profiles.items() if (scale := profile.scale)}
    batteries = [
        scale
        for scale, item_count in Counter(scales.values()).most_common()
        if item_count >= MIN_BATTERY_SIZE
        and (scale.levels or (scale.low <= 1 and scale.high - scale.low + 1 >= MIN_RATING_LEVELS))
    ]
    batteries.sort(key=lambda scale: scale.low - scale.high)
    items = {}
    for name, own in scales.items():
        for scale in batteries:
            shortfalls = {own.low - scale.low, scale.high - own.high}
            if own.levels == scale.levels and shortfalls in ({0}, {0, 1}):
                items[name] = scale
                break
    return items


def _resolve_statistics(
    statistics: Statistics, profiles: Mapping[Hashable, FeatureProfile]
) -> dict[Hashable, Statistic]:
    """Return the requested statistic by feature name, or raise `DataError`.

    A single statistic applies to every feature that has it, except 0/1 and yes/no features.
    "top_two" applies only to ordered features and the items of batteries.
    """
    if isinstance(statistics, str):
        return {
            name: statistics
            for name, profile in profiles.items()
            if statistics in profile.available_statistics
            and profile.positive_level is None
            and (statistics != "top_two" or profile.battery or profile.feature.levels)
        }
    names = {str(name): name for name in profiles}  # keys from R and the CLI are strings
    for key, statistic in statistics.items():
        if str(key) not in names:
            raise make_unknown_name_error("feature in statistics", key, profiles)
        if statistic not in (available := profiles[names[str(key)]].available_statistics):
            raise DataError(
                f"statistics[{key!r}] must be {format_list(map(repr, available), 5, 'or')} for "
                f"this feature and result; got {statistic!r}."
            )
    return {names[str(key)]: statistic for key, statistic in statistics.items()}
