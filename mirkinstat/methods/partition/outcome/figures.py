"""Figures of an outcome by cluster."""

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import PercentFormatter

from mirkinstat.report.figures.axes_helpers import add_legend_above, truncate_label
from mirkinstat.report.palette import get_palette_colour, get_palette_marker

LINE_STYLES = ("-", "--", "-.", ":")
MAX_AXIS_LABEL_LENGTH = 50


def draw_estimates(data: pd.DataFrame, outcome: str, figure: Figure) -> None:
    """Draw each estimate and its interval: a row per cluster, or per level with the clusters."""
    axes, groups = figure.add_subplot(), data.groupby("cluster", sort=False)
    has_level_rows = len(data) > groups.ngroups
    names = [truncate_label(name) for name in data["cluster"].unique()]
    for index, (_, rows) in enumerate(groups):
        offset = (index - (len(names) - 1) / 2) / (len(names) + 1)
        y = np.arange(len(rows)) + (offset if has_level_rows else index)
        colour = get_palette_colour(index)
        axes.hlines(y, rows["ci_lower"], rows["ci_upper"], colour, linewidth=1.4)
        axes.plot(rows["estimate"], y, get_palette_marker(index), color=colour, markersize=5)
    ticks = list(map(truncate_label, data["level"].unique())) if has_level_rows else names
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set_ylim(len(ticks) - 0.5, -0.5)
    label = truncate_label(outcome, MAX_AXIS_LABEL_LENGTH)
    if "level" in data:
        level = "" if has_level_rows else f" = {truncate_label(data['level'].iloc[0])}"
        axes.set_xlabel(f"{label}{level} (share of the cluster)")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_xlabel(f"Mean {label}")
    if has_level_rows:
        add_legend_above(figure, axes.lines, names)


def draw_survival_curves(data: pd.DataFrame, outcome: str, figure: Figure) -> None:
    """Draw each cluster's step function and its confidence band."""
    axes = figure.add_subplot()
    for index, (_, rows) in enumerate(data.groupby("cluster", sort=False)):
        colour, style = get_palette_colour(index), LINE_STYLES[index % len(LINE_STYLES)]
        limits = rows["ci_lower"], rows["ci_upper"]
        axes.fill_between(rows["time"], *limits, step="post", color=colour, alpha=0.15, linewidth=0)
        axes.step(rows["time"], rows["estimate"], style, where="post", color=colour, linewidth=1.3)
    axes.set(xlabel=truncate_label(outcome, MAX_AXIS_LABEL_LENGTH), ylabel="Without the event")
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend_above(figure, axes.lines, list(map(truncate_label, data["cluster"].unique())))
