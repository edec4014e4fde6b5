"""The profile figure: a heat map of the clusters by their leading features."""

import textwrap
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from mirkinstat.interpret.feature_profiles import FeatureProfile
from mirkinstat.interpret.profile import get_value_feature
from mirkinstat.interpret.rating_text import format_scale_notes
from mirkinstat.interpret.salient_features import select_salient_features
from mirkinstat.interpret.summary_tables import to_display_values
from mirkinstat.interpret.top_rows import get_top_indices
from mirkinstat.methods.partition.summary_text import MAX_LISTED_CLUSTERS, PartitionText
from mirkinstat.report.document import Figure
from mirkinstat.report.figures.axes_helpers import (
    CHARACTER_POINTS,
    TICK_POINTS,
    compute_max_label_length,
    truncate_label,
)
from mirkinstat.report.numbers import format_number, format_percent
from mirkinstat.report.palette import DIVERGING, TEXT_COLOUR
from mirkinstat.report.tables.cell_formats import create_formatter

MAX_ROWS = 14
MAX_DIFFERENCE = 2.0  # standard deviations, at the ends of the colour scale
MIN_DARK_DIFFERENCE = 1.25  # beyond it, a cell's text is white
LABEL_WIDTH_SHARE = 0.36
MIN_CELL_POINTS = 5.0  # the smallest font for cell values
MIN_HEADING_SCALE = 0.8  # headings whose words need a smaller font are rotated
COLOUR_BAR_POINTS = 68
MAX_SHORT_NAME_LENGTH = 10
STATISTIC_SUFFIXES = {"median": ", median", "top_two": ", top two"}


def build_profile_figure(text: PartitionText) -> Figure:
    """Return the figure. Its data has a row per cell, with the value of all rows in `overall`."""
    clusters = text.get_largest_clusters(MAX_LISTED_CLUSTERS)
    rows = _select_rows(text, clusters)
    frames = [_build_row_data(text, clusters, text.profiles[name], j) for name, j in rows]
    # Group the rows by the cluster in which they are highest.
    peaks = np.nan_to_num([frame["difference"] for frame in frames]).round(9)
    order = np.lexsort((-peaks.max(axis=1), peaks.argmax(axis=1)))
    data = pd.DataFrame({key: [x for i in order for x in frames[i][key]] for key in frames[0]})
    profiles = [text.profiles[name] for name, _ in rows]
    is_complete = len({name for name, _ in rows}) == len(text.result.active.coding.features)
    subject = "their features" if is_complete else "the features that set them apart most"
    if len(clusters) < text.result.k:
        subject = f"The {len(clusters)} largest {text.noun}s, by {subject}"
    else:
        subject = (
            f"The {text.noun}s and their sizes, by {subject}"
            if clusters[1:]
            else "All rows together"
        )
    sentences = [
        f"{subject}. Cells give means or percentages in original units, unless marked.",
        *format_scale_notes(profiles),
        *["Blue is above all rows and red below, in standard deviations (SDs)."]
        * (len(clusters) > 1),
    ]
    headings = [(text.names[k], format_percent(text.shares[k])) for k in clusters]
    draw = partial(draw_profile, data=data, headings=[*headings, ("All", format_percent(1))])
    heading_inches = 0.5 * any(len(name) > MAX_SHORT_NAME_LENGTH for name, _ in headings)
    size = (6.4 if len(clusters) <= 8 else 7.2, max(0.55 + 0.25 * len(rows), 2.0) + heading_inches)
    return Figure("profile", " ".join(sentences), draw, size, data=data)


def _select_rows(text: PartitionText, clusters: list[int]) -> list[tuple[Hashable, int | None]]:
    """Return (feature name, level index) pairs: each cluster's leading features in turn.

    Spare rows go to the other active features, in order of contribution.
    """
    result = text.result
    ranked = select_salient_features(result.active, MAX_ROWS, result.scatter.explained)
    leading = [
        (salient.feature, salient.level)
        for same_rank in zip_longest(*(ranked[k] for k in clusters))
        for salient in filter(None, same_rank)
    ]
    names = {feature.name for feature, _ in leading}
    top_indices = get_top_indices(result.scatter.explained.sum(axis=0), MAX_ROWS)
    features = [result.active.coding.features[v] for v in top_indices]
    leading += [(feature, None) for feature in features if feature.name not in names]
    rows = [(f.name, _get_level_index(text.profiles[f.name], level)) for f, level in leading]
    return list(dict.fromkeys(rows))[:MAX_ROWS]


def _get_level_index(profile: FeatureProfile, level: str | None) -> int | None:
    """Return the level whose share represents the feature, or None if it has a mean or median."""
    if profile.positive_level is not None and profile.statistic == "count":
        return profile.positive_level
    if profile.feature.kind != "nominal":
        return None
    if level is None or len(profile.levels) == 2:  # the other level's row would mirror this one
        return int(np.nan_to_num(profile.shares[-1]).argmax())
    return profile.levels.index(level)


def _has_tied_medians(profile: FeatureProfile) -> bool:
    """Return whether the feature has only small integers, or the same median in all clusters."""
    medians = profile.get_values()[:-1]
    return bool(profile.levels) or (len(medians) > 1 and bool((medians == medians[0]).all()))


def _build_row_data(
    text: PartitionText, clusters: list[int], profile: FeatureProfile, level: int | None
) -> dict[str, list[object]]:
    """Return the columns of the figure's data for one feature or level, an entry per cluster."""
    # Tied medians would hide the difference for which the feature was selected.
    if profile.statistic == "median" and not text.style.statistics and _has_tied_medians(profile):
        profile = replace(profile, statistic="mean")
    label, digits = str(profile.feature.display_name), text.style.digits
    statistic: str = profile.statistic.replace("count", "mean")
    if level is None:
        values, label = profile.get_values(), label + STATISTIC_SUFFIXES.get(statistic, "")
        if not profile.battery and profile.feature.levels and statistic != "top_two":
            label += f" (1–{len(profile.levels)})"
    else:
        values, statistic = profile.shares[:, level], "share"
        label += "" if level == profile.positive_level else f": {profile.levels[level]}"
    values = values[[*clusters, -1]]
    if statistic in ("share", "top_two"):
        texts = [format_percent(value, max(digits - 3, 0)) for value in values]
    else:
        displayed = to_display_values(get_value_feature(profile), values)
        if profile.battery or profile.feature.levels:
            format_value = create_formatter("rating", displayed, max(digits - 1, 1), False)
        elif statistic == "median":
            format_value = partial(format_number, digits=digits)
        else:
            format_value = create_formatter("number", displayed, digits, False)
        texts = list(map(format_value, displayed))
    constants = {
        "feature": str(profile.feature.display_name),
        "level": None if level is None else profile.levels[level],
        "label": label,
        "statistic": statistic,
        "overall": values[-1],
        "overall_text": texts[-1],
    }
    return {
        "cluster": [text.names[k] for k in clusters],
        **{name: [value] * len(clusters) for name, value in constants.items()},
        "value": values[:-1].tolist(),
        "text": [*texts[:-1]],
        "difference": profile.compute_differences(level)[clusters].tolist(),
    }


def draw_profile(figure: Canvas, data: pd.DataFrame, headings: list[tuple[str, str]]) -> None:
    """Draw `data`. `headings` has a name and a size per cluster, then those of all rows."""
    axes, k = figure.subplots(), len(headings) - 1
    differences = np.ma.masked_invalid(data["difference"].to_numpy(float).reshape(-1, k))
    texts = np.column_stack([data["text"].to_numpy().reshape(-1, k), data["overall_text"][::k]])
    colour_scale: dict[str, Any] = {
        "cmap": DIVERGING,
        "vmin": -MAX_DIFFERENCE,
        "vmax": MAX_DIFFERENCE,
    }
    mesh = axes.pcolormesh(differences, edgecolors="white", linewidth=1, **colour_scale)
    axes.set(xlim=(0, k + 1), ylim=(len(texts), 0))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)

    line_length = compute_max_label_length(figure, LABEL_WIDTH_SHARE)
    labels = [_wrap_label(label, line_length, 2) for label in data["label"][::k]]
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels, linespacing=1.0)
    label_length = max(len(line) for label in labels for line in label.split("\n"))
    margin_points = 0.9 * CHARACTER_POINTS * label_length + COLOUR_BAR_POINTS
    column_points = (72 * figure.get_figwidth() - margin_points) / (k + 1)
    _set_headings(axes, headings, column_points)

    for i, row in enumerate(texts):
        fit = column_points / (CHARACTER_POINTS * max(map(len, row)) + 2)
        points = TICK_POINTS * min(fit, 1)
        for j, cell_text in enumerate(row if points >= MIN_CELL_POINTS else ()):
            is_dark = j < k and abs(differences.filled(0)[i, j]) > MIN_DARK_DIFFERENCE
            colour = "white" if is_dark else TEXT_COLOUR
            options = {"ha": "center", "va": "center_baseline", "in_layout": False}
            axes.text(j + 0.5, i + 0.5, cell_text, options, size=points, color=colour)
    if k > 1:
        bar = figure.colorbar(mesh, shrink=0.7, aspect=25, pad=0.01, ticks=range(-2, 3))
        bar.set_label("SDs from all rows", fontsize=TICK_POINTS)
        bar.ax.spines[:].set_visible(False)


def _set_headings(axes: Axes, headings: list[tuple[str, str]], column_points: float) -> None:
    """Write each (name, size) above its column: wrapped, or rotated if a word does not fit."""
    positions, line_length = np.arange(len(headings)) + 0.5, column_points / CHARACTER_POINTS
    longest_word = max(len(word) for heading in headings for word in " ".join(heading).split())
    if (scale := min(line_length / longest_word, 1)) >= MIN_HEADING_SCALE:
        line_length = max(int(line_length), longest_word)
        titles = [f"{_wrap_label(name, line_length, 3)}\n{size}" for name, size in headings]
        axes.set_xticks(positions, titles, fontsize=TICK_POINTS * scale)
    else:
        titles = [f"{truncate_label(name, 22)}, {size}" for name, size in headings]
        rotation = 30 if column_points > 3 * TICK_POINTS else 60
        axes.set_xticks(positions, titles, rotation=rotation, ha="left", rotation_mode="anchor")


def _wrap_label(label: str, line_length: int, max_lines: int) -> str:
    """Return `label` in up to `max_lines` lines, of which the last is truncated if necessary."""
    lines = textwrap.wrap(" ".join(label.split()), line_length)
    last_line = truncate_label(" ".join(lines[max_lines - 1 :]), line_length)
    return "\n".join([*lines[: max_lines - 1], last_line]).rstrip()
