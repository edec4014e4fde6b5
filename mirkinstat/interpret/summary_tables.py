"""A summary's tables, in original units and in the input's order of columns."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.contrasts import (
    compute_contrasts,
    compute_effect_sizes,
    compute_level_v_tests,
)
from mirkinstat.interpret.feature_profiles import ROLES
from mirkinstat.interpret.inference import UNTESTED, adjust_p_values, run_tests
from mirkinstat.interpret.scatter import Scatter
from mirkinstat.interpret.summary import ClusterSummary, safe_divide


def build_feature_index(names: Iterable[Hashable], name: str = "feature") -> pd.Index:
    """Return a flat index of `names`; tuples do not become a MultiIndex."""
    return pd.Index(list(names), name=name, tupleize_cols=False)


def get_feature_names(coding: Coding) -> pd.Index:
    """Return the names of the features of `coding`, in coding order."""
    return build_feature_index(feature.name for feature in coding.features)


def build_feature_frame(cells: Floats, rows: pd.Index, coding: Coding) -> pd.DataFrame:
    """Return `cells`, shape (rows, features), as a frame in the input's column order."""
    order = np.argsort(coding.column_indices)
    return pd.DataFrame(cells[:, order], rows, get_feature_names(coding)[order])


def to_display_values(feature: Feature, values: Floats) -> Any:
    """Return `values` in the feature's type. Dates spanning over 10 days are floored to days."""
    if feature.kind == "number":
        return values
    if feature.kind == "date" and np.nansum(np.abs(np.diff(values[~np.isnan(values)]))) > 10:
        values = np.floor(values + 1e-6)
    return [feature.decode_value(value) for value in values.tolist()]


def build_centroid_table(
    summary: ClusterSummary, clusters: pd.Index, medians: Floats | None
) -> pd.DataFrame:
    """Return a row per cluster: means (or `medians`), and the mode of each nominal feature."""
    coding, shares = summary.coding, summary.shares
    centres, quantitative_count = summary.means, len(coding.quantitative)
    if medians is not None:
        centres = np.where(
            np.isnan(centres), np.nan, coding.restore_units(medians)[:, :quantitative_count]
        )
    columns: list[Any] = [
        values if feature.kind == "number" else list(map(feature.decode_value, values.tolist()))
        for feature, values in zip(coding.quantitative, centres.T, strict=True)
    ]
    for feature, part in zip(coding.nominal, _split_by_feature(shares, coding), strict=True):
        modes = np.where(np.isnan(part[:, 0]), -1, part.argmax(axis=1))
        columns.append(pd.array(list(feature.levels), "str").take(modes, allow_fill=True))
    order = np.argsort(coding.column_indices)
    frame = pd.DataFrame({v: columns[v] for v in order}, clusters)
    return frame.set_axis(get_feature_names(coding)[order], axis=1)


def _split_by_feature(by_level: Floats, coding: Coding) -> list[Floats]:
    """Return a (k, levels) array per nominal feature, from the columns of `by_level`."""
    return np.split(by_level, coding.dummies.bounds[1:], axis=1)[:-1]


def build_association_table(
    summaries: Sequence[ClusterSummary], scatter: Scatter, built_from: Iterable[Hashable]
) -> pd.DataFrame:
    """Return a row per feature: scatter, effect size and, unless in `built_from`, its test."""
    untested, parts = set(built_from), []
    for role, summary in zip(ROLES, summaries, strict=True):
        features = summary.coding.features
        explained = feature_scatter = np.full(len(features), np.nan)
        if role == "active":
            explained = scatter.explained.sum(axis=0)
            feature_scatter = explained + scatter.residual.sum(axis=0)
        tested = [v for v, feature in enumerate(features) if feature.name not in untested]
        results_by_feature = dict(zip(tested, run_tests(summary.original, tested), strict=True))
        tests = [results_by_feature.get(v, UNTESTED) for v in range(len(features))]
        parts.append(
            {
                "role": np.full(len(features), role),
                "scatter": feature_scatter,
                "scatter_share": safe_divide(feature_scatter, scatter.total),
                "contribution": explained,
                **compute_effect_sizes(summary),
                "test": np.array([test_result.test for test_result in tests], str),
                "p_value": np.array([test_result.p for test_result in tests], float),
            }
        )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["p_unadjusted"] = columns["p_value"]
    columns["p_value"] = adjust_p_values(columns["p_value"])
    names = build_feature_index(f.name for summary in summaries for f in summary.coding.features)
    column_indices = [
        column_index for summary in summaries for column_index in summary.coding.column_indices
    ]
    return pd.DataFrame(columns, names).iloc[np.argsort(column_indices)]


def build_mean_table(
    summaries: Sequence[ClusterSummary], scatter: Scatter, clusters: pd.Index
) -> pd.DataFrame:
    """Return a row per cluster and quantitative feature. Dates are in days, levels in ranks."""
    parts = []
    for role, summary in zip(ROLES, summaries, strict=True):
        quantitative_count, contrast = len(summary.coding.quantitative), compute_contrasts(summary)
        index = (
            compute_relative_contributions(scatter)[:, :quantitative_count]
            if role == "active"
            else np.nan
        )
        columns = {
            "role": role,
            "mean": summary.means,
            "overall_mean": summary.pooled.means,
            "sd": summary.standard_deviations,
            "overall_sd": summary.pooled.standard_deviations,
            "relative_difference": contrast.relative[:, :quantitative_count],
            "relative_contribution": index,
            "v_test": contrast.z[:, :quantitative_count],
        }
        features = np.arange(quantitative_count)
        parts.append(_build_long_columns(summary.coding, len(clusters), features, columns))
    return _build_long_frame(parts, clusters, ["feature"])


def build_category_table(summaries: Sequence[ClusterSummary], clusters: pd.Index) -> pd.DataFrame:
    """Return a row per cluster and nominal level."""
    parts = []
    for role, summary in zip(ROLES, summaries, strict=True):
        coding, pooled = summary.coding, summary.pooled
        level_counts = np.diff(coding.dummies.bounds)
        columns = {
            "level": np.array([level for f in coding.nominal for level in f.levels], object),
            "role": role,
            "rows": summary.get_power_sums(0).levels[:, : level_counts.sum()],
            "share_in_cluster": summary.shares,
            "share_of_category": safe_divide(summary.level_mass, pooled.level_mass),
            "overall_share": pooled.shares,
            "quetelet": safe_divide(summary.shares, pooled.shares) - 1,
            "v_test": compute_level_v_tests(summary),
        }
        features = len(coding.quantitative) + np.repeat(np.arange(len(level_counts)), level_counts)
        parts.append(_build_long_columns(coding, len(clusters), features, columns))
    return _build_long_frame(parts, clusters, ["feature", "level"])


def compute_relative_contributions(scatter: Scatter) -> Floats:
    """Return (B_kv / Σ_v B_kv) / (T_v / T), shape (k, features)."""
    explained = scatter.explained
    feature_shares = safe_divide((explained + scatter.residual).sum(axis=0), scatter.total)
    return safe_divide(safe_divide(explained, explained.sum(axis=1, keepdims=True)), feature_shares)


def _build_long_columns(
    coding: Coding, k: int, features: Ints, columns: dict[str, Any]
) -> dict[str, Any]:
    """Return `columns` and the keys `feature` and `column_index`, each of shape (k, features)."""
    keys = {
        "feature": get_feature_names(coding).to_numpy(object)[features],
        "column_index": np.array(coding.column_indices, np.int64)[features],
    }
    shape = (k, len(features))
    return {name: np.broadcast_to(cells, shape) for name, cells in (keys | columns).items()}


def _build_long_frame(
    parts: list[dict[str, Any]], clusters: pd.Index, index: list[str]
) -> pd.DataFrame:
    """Return `parts` with a row per cluster and feature in input order, by cluster and `index`."""
    columns = {name: np.hstack([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(columns.pop("column_index")[0], kind="stable")
    levels = [build_feature_index(columns.pop(name)[:, order].ravel(), name) for name in index]
    rows = pd.MultiIndex.from_arrays([clusters.repeat(len(order)).rename("cluster"), *levels])
    return pd.DataFrame({name: cells[:, order].ravel() for name, cells in columns.items()}, rows)
