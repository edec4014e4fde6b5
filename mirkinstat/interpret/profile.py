"""The profile table: a row per feature statistic, and a column per cluster plus the total."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.feature_profiles import FeatureProfile
from mirkinstat.interpret.summary_tables import build_feature_index, to_display_values

MAX_UNPOOLED_LEVELS = 30
TOP_LEVEL_COUNT = 12  # levels listed when a feature exceeds MAX_UNPOOLED_LEVELS


class LevelLine(NamedTuple):
    """The row counts and the weighted shares of a level or of pooled levels, each (k + 1,)."""

    name: str
    counts: Floats
    shares: Floats


def compute_moments(profile: FeatureProfile) -> tuple[Any, Any]:
    """Return the (k + 1,) means and SDs in the feature's type. The SD of a date is a duration."""
    assert profile.means is not None
    assert profile.deviations is not None
    feature = get_value_feature(profile)
    sd_feature = feature if feature.kind == "number" else Feature(feature.name, "duration")
    return to_display_values(feature, profile.means), to_display_values(
        sd_feature, profile.deviations
    )


def compute_quartiles(profile: FeatureProfile) -> list[Any]:
    """Return the lower quartiles, medians and upper quartiles, each (k + 1,), in its type."""
    assert profile.quartiles is not None
    values = to_display_values(get_value_feature(profile), profile.quartiles.ravel())
    return [values[index::3] for index in range(3)]


def get_value_feature(profile: FeatureProfile) -> Feature:
    """Return the feature that decodes means and quartiles. Ranks of ordered levels stay numbers."""
    feature = profile.feature
    return Feature(feature.name, "number") if feature.kind == "ordered" else feature


def list_level_lines(profile: FeatureProfile) -> list[LevelLine]:
    """Return a line per observed level. A feature with many levels has the rarest ones pooled."""
    weights, counts, shares = profile.weights, profile.counts, profile.shares
    assert counts is not None
    assert weights is not None
    listed_levels = np.flatnonzero(counts[-1])
    pooled_levels = listed_levels[:0]
    if len(listed_levels) > MAX_UNPOOLED_LEVELS:
        # Rank levels by Σ weight·share, which favours frequent or concentrated ones.
        order = np.argsort(-np.nansum(shares * weights, axis=0)[listed_levels], kind="stable")
        top_levels = listed_levels[order[counts[-1, listed_levels[order]] > 1][:TOP_LEVEL_COUNT]]
        listed_levels, pooled_levels = np.sort(top_levels), np.setdiff1d(listed_levels, top_levels)
    groups = [(profile.levels[j], [j]) for j in listed_levels]
    if len(pooled_levels):
        groups.append(
            (f"({len(pooled_levels):,} {'other ' * bool(groups)}levels)", pooled_levels.tolist())
        )
    return [
        LevelLine(name, counts[:, j].sum(axis=1), shares[:, j].sum(axis=1)) for name, j in groups
    ]


def _generate_statistics(profile: FeatureProfile) -> Iterator[tuple[str, str, Any]]:
    """Yield (level, statistic name, (k + 1,) values) for each row of the feature."""
    if not profile.feature.levels:
        yield from zip(("", ""), ("mean", "sd"), compute_moments(profile), strict=True)
        if profile.quartiles is not None:
            q1, median, q3 = compute_quartiles(profile)
            yield from (("", "median", median), ("", "q1", q1), ("", "q3", q3))
    if profile.feature.levels or profile.positive_level is not None:
        for line in list_level_lines(profile):
            yield from (
                (line.name, "rows", line.counts),
                (line.name, "share_in_cluster", line.shares),
            )
    if profile.missing[-1] > 0.5:
        yield "", "missing", profile.missing


def make_unique_name(name: str, existing_names: Iterable[Hashable]) -> str:
    """Return `name` with underscores appended until it is not in `existing_names`."""
    names = set(existing_names)
    while name in names:
        name = f"{name}_"
    return name


def build_profile_frame(
    profiles: Iterable[FeatureProfile], clusters: pd.Index, associations: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per statistic, with the feature's effect size, p-value and role."""
    features, levels, statistics, cells = zip(
        *(
            (profile.feature.name, *row)
            for profile in profiles
            for row in _generate_statistics(profile)
        ),
        strict=True,
    )
    names = build_feature_index(features)
    numeric = all(isinstance(values, np.ndarray) for values in cells)
    columns = build_feature_index([*clusters, make_unique_name("Total", clusters)], "cluster")
    index = pd.MultiIndex.from_arrays(
        [names, levels, statistics], names=["feature", "level", "statistic"]
    )
    frame = pd.DataFrame(np.array(cells, float if numeric else object), index, columns)
    feature_associations = associations.iloc[associations.index.get_indexer(names)]
    extra_columns = (
        feature_associations["eta2"].fillna(feature_associations["tau"]),
        feature_associations["p_value"],
        feature_associations["role"],
    )
    for name, column in zip(("effect_size", "p_value", "role"), extra_columns, strict=True):
        frame[make_unique_name(name, clusters)] = column.array
    return frame
