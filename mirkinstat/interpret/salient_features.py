"""Select the features that best characterise each cluster."""

from typing import NamedTuple

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.contrasts import compute_contrasts
from mirkinstat.interpret.summary import ClusterSummary, safe_divide

SMALL_EFFECT = 0.2  # Cohen's d: standard deviations from the grand mean
MEDIUM_EFFECT, LARGE_EFFECT = 0.5, 0.8
MIN_SHARE_INCREASE = 0.05  # minimum increase in a level's share for it to be salient
MIN_TAIL_EXCESS_RATIO = 0.5  # of the largest excess share at any cut of an ordered scale


class OrdinalTail(NamedTuple):
    """The share of a cluster, and of all rows, at an ordered level or beyond it."""

    level: str
    is_end: bool
    share: float
    overall: float


class SalientFeature(NamedTuple):
    """A cluster's mean, or its share of a level, against that of all rows.

    Attributes
    ----------
    observed_share
        The share of the cluster in which the feature is observed.
    is_slight
        Whether the cluster differs from the other rows by less than a medium effect.
    tail
        For an ordered feature, the levels at one end of its scale in which the cluster differs
        most, or None if it differs mainly in the middle of the scale.
    """

    feature: Feature
    level: str | None
    value: float
    overall: float
    relative: float
    observed_share: float
    is_slight: bool
    tail: OrdinalTail | None


def select_salient_features(
    summary: ClusterSummary, limit: int, contributions: Floats | None
) -> list[list[SalientFeature]]:
    """Return up to `limit` salient features per cluster, ranked by contribution.

    If `contributions` is None they are ranked by v-test, and must exceed the expected maximum
    under the null. A nominal feature is represented by its most over-represented level. If none is
    selected, one with a large effect is added beyond `limit`.
    """
    coding, contrast = summary.coding, compute_contrasts(summary)
    features, starts, quantitative_count = (
        coding.features,
        coding.coordinate_offsets,
        len(coding.quantitative),
    )
    k = len(contrast.value)
    coordinates = np.tile(starts[:-1], (k, 1))
    increase = np.nan_to_num(contrast.value - contrast.overall)
    row_counts = summary.get_power_sums(0)
    is_singleton = (row_counts.levels[:, : starts[-1] - quantitative_count] <= 1) & (
        row_counts.size[:, None] > 1
    )
    increase[:, quantitative_count:][is_singleton] = 0  # ignore levels that occur in a single row
    for v in range(quantitative_count, len(features)):
        coordinates[:, v] += increase[:, starts[v] : starts[v + 1]].argmax(axis=1)
    difference, z = (
        np.abs(np.nan_to_num(np.take_along_axis(part, coordinates, axis=1)))
        for part in (contrast.difference, contrast.z)
    )
    is_salient = difference >= SMALL_EFFECT
    is_salient[:, quantitative_count:] &= (
        np.take_along_axis(increase, coordinates[:, quantitative_count:], axis=1)
        >= MIN_SHARE_INCREASE
    )
    if contributions is None:
        is_salient &= z >= np.sqrt(2 * np.log(max(20 * contrast.z.size, 1)))
    score = np.where(is_salient, z if contributions is None else contributions, -np.inf)

    # A relative difference is undefined if any cluster mean is negative.
    relative = np.where((contrast.value < 0).any(axis=0), np.nan, contrast.relative)
    observed = summary.get_observed_weights(summary.weighted)
    observed_share = observed / summary.weighted.size[:, None]
    is_slight = difference < MEDIUM_EFFECT * (1 - safe_divide(observed, observed.sum(axis=0)))

    def build_salient_feature(cluster: int, v: int) -> SalientFeature:
        j = coordinates[cluster, v]
        level = features[v].levels[j - starts[v]] if v >= quantitative_count else None
        value, overall = float(contrast.value[cluster, j]), float(contrast.overall[j])
        ordered = features[v].kind == "ordered"
        return SalientFeature(
            features[v],
            level,
            value,
            overall,
            relative=float(relative[cluster, j]),
            observed_share=float(observed_share[cluster, v]),
            is_slight=bool(is_slight[cluster, v]),
            tail=_find_ordinal_tail(summary, cluster, v, high=value > overall) if ordered else None,
        )

    salient_features = []
    is_large_nominal = (
        is_salient & (difference >= LARGE_EFFECT) & (np.arange(len(features)) >= quantitative_count)
    )
    for c, order in enumerate(np.argsort(-score, axis=1, kind="stable")):
        selected = [v for v in order[:limit] if is_salient[c, v]]
        if max(selected, default=quantitative_count) < quantitative_count:
            selected += order[is_large_nominal[c, order]][:1].tolist()
        salient_features.append([build_salient_feature(c, v) for v in selected])
    return salient_features


def _find_ordinal_tail(
    summary: ClusterSummary, cluster: int, v: int, *, high: bool
) -> OrdinalTail | None:
    """Return the upper (`high`) or lower tail of feature `v` most over-represented in `cluster`.

    A tail stays within its half of the scale, so that its level agrees with "high" or "low".
    """
    level_order = slice(None, None, -1 if high else 1)
    weights = summary.weighted.levels[:, summary.level_slices[v]][:, level_order]
    cluster_shares, overall_shares = (
        np.cumsum(part) / part.sum() for part in (weights[cluster], weights.sum(axis=0))
    )
    excess = cluster_shares - overall_shares
    j = int(np.argmax(excess[: max(len(excess) // 2, 1)]))
    if excess[j] < MIN_TAIL_EXCESS_RATIO * excess.max():
        return None
    level = summary.coding.features[v].levels[level_order][j]
    return OrdinalTail(
        level, not weights[:, :j].any(), float(cluster_shares[j]), float(overall_shares[j])
    )
