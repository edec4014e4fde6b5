"""Each feature's profile, contributions and distribution, for the interactive page."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.feature import Feature
from mirkinstat.interpret.feature_profiles import FeatureProfile
from mirkinstat.interpret.profile import MAX_UNPOOLED_LEVELS, list_level_lines
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.interpret.summary_tables import to_display_values
from mirkinstat.interpret.table_layout import build_feature_rows
from mirkinstat.interpret.top_rows import get_top_indices
from mirkinstat.methods.partition.explore.sweep import Bins, round_step_up
from mirkinstat.methods.partition.profile_table import STATISTIC_PHRASES
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.methods.partition.summary_text import PartitionText
from mirkinstat.report.document import Table
from mirkinstat.report.numbers import format_number
from mirkinstat.report.tables.formatted_table import Entry, format_table

MAX_TICK_COUNT = 7
EDGE_DIGITS = 12  # removes the rounding error of start + i × step


def build_feature_records(
    partition: PartitionResult,
    text: PartitionText,
    bins: Sequence[Bins],
    histograms: Floats,
    max_features: int,
) -> list[dict[str, Any]]:
    """Return a record for each of the `max_features` features of largest effect, largest first."""
    associations, scatter = partition.associations, partition.scatter
    effects = associations["eta2"].fillna(associations["tau"]).fillna(0)
    codings = partition.active.coding, partition.supplementary.coding
    active_indices = {feature.name: v for v, feature in enumerate(codings[0].features)}
    quantitative = (feature for coding in codings for feature in coding.quantitative)
    bin_indices = {feature.name: v for v, feature in enumerate(quantitative)}
    column_indices = {name: index for index, name in enumerate(text.profiles)}
    records = []
    for index in get_top_indices(effects, max_features):
        name = effects.index[index]
        profile = text.profiles[name]
        if profile.levels:
            distribution = _encode_levels(profile)
        else:
            v = bin_indices[name]
            distribution = _encode_histogram(profile.feature, bins[v], histograms[v])
        record = {
            "id": column_indices[name],
            "name": str(profile.feature.display_name),
            "column": str(name),
            "statistic": _describe_statistic(profile),
            "effect": effects.iloc[index],
            "lines": _build_lines(profile, partition.k),
            "distribution": distribution,
        }
        if name in active_indices:
            v, total = active_indices[name], scatter.total or 1.0
            record["contributions"] = (scatter.explained[:, v] / total).round(7)
            record["residual"] = round(scatter.residual[:, v].sum() / total, 7)
        records.append(record)
    _format_cells([line for record in records for line in record["lines"]], text.style.digits)
    return records


def _describe_statistic(profile: FeatureProfile) -> str:
    """Return the phrase that says what the feature's cells show."""
    if profile.statistic == "count" and profile.positive_level is not None:
        return f"count (%) of {profile.levels[profile.positive_level]}"
    is_rating = profile.battery and profile.statistic == "mean"
    return "mean rating" if is_rating else STATISTIC_PHRASES[profile.statistic]


def _build_lines(profile: FeatureProfile, k: int) -> list[dict[str, Any]]:
    """Return the feature's rows of Table 1, with each cluster's difference from all rows in SDs."""
    differences: list[Floats | None]
    if profile.statistic != "count":
        differences = [profile.compute_differences()]
    elif profile.positive_level is not None:
        differences = [profile.compute_differences(profile.positive_level)]
    else:
        shares = np.array([line.shares for line in list_level_lines(profile)]).reshape(-1, k + 1)
        overall = shares[:, -1:]
        spreads = np.sqrt(np.maximum(overall * (1 - overall), 0))
        differences = [None, *safe_divide(shares - overall, spreads, 0)]
    rows = build_feature_rows(profile, [*range(k), -1])
    return [
        {"label": label.strip(), "cells": cells, "z": None if z is None else z[:k].round(2)}
        for (label, cells), z in zip(rows, [*differences, None], strict=False)
    ]


def _format_cells(lines: list[dict[str, Any]], digits: int) -> None:
    """Replace the `Cell` objects of each of `lines` with [text, aside] pairs."""
    frame = pd.DataFrame([line["cells"] for line in lines], dtype=object)
    grid = format_table(Table("profile", "", frame, term="", units="rows"), digits)
    for line, row in zip(lines, grid.rows, strict=True):
        line["cells"] = list(map(_split_entry, row.entries[1:]))


def _split_entry(entry: Entry) -> list[str]:
    """Return the text and the aside of `entry`. A long date or duration has both in its text."""
    match = re.search(r" [(\[]", entry.text)
    if match is None:
        return [entry.text, entry.aside]
    return [entry.text[: match.start()], entry.text[match.start() + 1 :]]


def _encode_levels(profile: FeatureProfile) -> dict[str, Any]:
    """Return the level names, and their shares in each cluster and then in all rows."""
    levels, shares = profile.levels, profile.shares
    # An ordered scale keeps its unused levels, so that its axis has no gaps.
    is_categorical = profile.feature.kind == "nominal" or len(levels) > MAX_UNPOOLED_LEVELS
    if is_categorical and (lines := list_level_lines(profile)):
        levels = tuple(line.name for line in lines)
        shares = np.column_stack([line.shares for line in lines])
    return {"levels": levels, "shares": np.nan_to_num(shares).round(3)}


def _encode_histogram(feature: Feature, bins: Bins, histogram: Floats) -> dict[str, Any]:
    """Return the formatted edges, the indices of the round ones, and the shares of the bins."""
    weights = np.vstack([histogram, histogram.sum(axis=0)])[:, : bins.count]
    digits = 3 if bins.is_log else EDGE_DIGITS
    edges = np.array([float(f"{edge:.{digits}g}") for edge in bins.edges])
    if not bins.is_log:
        edges[np.abs(edges) < bins.step / 2] = 0
    labels = [
        format_number(edge, EDGE_DIGITS if feature.kind == "number" else 3)
        for edge in to_display_values(feature, edges)
    ]
    multiples = np.rint(bins.start / bins.step + np.arange(bins.count + 1))
    tick_step = round_step_up(bins.step * bins.count / MAX_TICK_COUNT)
    stride = np.ceil(tick_step / bins.step - 1e-9)
    return {
        "edges": labels,
        "ticks": np.flatnonzero(multiples % (5 if stride == 3 else stride) == 0),
        "isLog": bins.is_log,
        "shares": safe_divide(weights, weights.sum(axis=1, keepdims=True), 0).round(3),
    }
