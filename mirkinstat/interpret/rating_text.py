"""The text that explains the scores of rating scales."""

from collections import defaultdict
from collections.abc import Iterable

from mirkinstat.interpret.feature_profiles import FeatureProfile, RatingScale
from mirkinstat.report.numbers import format_feature_name, format_list

MAX_NAMED_ITEMS = 2


def _format_scale_range(scale: RatingScale) -> str:
    """Return the two ends of `scale`: "from 1 (“Never”) to 5 (“Always”)"."""
    if not scale.levels:
        return f"from {scale.low} to {scale.high}"
    return f"from {scale.low} (“{scale.levels[0]}”) to {scale.high} (“{scale.levels[-1]}”)"


def format_scale_notes(profiles: Iterable[FeatureProfile]) -> list[str]:
    """Return a sentence per battery. If there are several, each names its first items."""
    items_by_scale: dict[RatingScale, list[str]] = defaultdict(list)
    for profile in profiles:
        if profile.battery and profile.statistic != "count":
            items_by_scale[profile.battery].append(
                format_feature_name(profile.feature.display_name)
            )
    if len(items_by_scale) == 1:
        return [f"Ratings run {_format_scale_range(scale)}." for scale in items_by_scale]
    return [
        f"Ratings of {format_list(items, MAX_NAMED_ITEMS)} run {_format_scale_range(scale)}."
        for scale, items in items_by_scale.items()
    ]
