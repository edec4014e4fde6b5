"""The cluster map and the contribution bars."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from mirkinstat.methods.partition.describe.principal_plane import PrincipalPlane
from mirkinstat.report.figures.axes_helpers import (
    add_legend_above,
    add_point_labels,
    compute_max_label_length,
    truncate_label,
)
from mirkinstat.report.numbers import format_percent
from mirkinstat.report.palette import (
    COLOURS,
    GRID_COLOUR,
    MARKERS,
    MUTED,
    TEXT_COLOUR,
    get_palette_colour,
    get_palette_marker,
)

MAX_LABELLED_CENTRES = 60
LEGEND_K_RANGE = range(13, 31)  # cluster counts that may get a legend
LEGEND_COLUMNS = 2
MAX_INLINE_NAME_LENGTH = 12  # characters
MIN_SINGLE_LINE_INCHES = 4  # axis labels wrap on shorter sides


def count_legend_rows(names: Sequence[str]) -> int:
    """Return the row count of the map's legend, or 0 if the centres are labelled by name."""
    has_legend = len(names) in LEGEND_K_RANGE and max(map(len, names)) > MAX_INLINE_NAME_LENGTH
    return -(-len(names) // LEGEND_COLUMNS) * has_legend


def build_map_data(plane: PrincipalPlane, names: Sequence[str]) -> pd.DataFrame:
    """Return a row per point and per centre: `kind`, `cluster`, `axis_1` and `axis_2`."""
    coordinates = np.vstack([plane.points, plane.centres])
    columns = {
        "kind": np.repeat(["row", "centre"], [len(plane.points), len(names)]),
        "cluster": [*(names[k] for k in plane.clusters), *names],
        "axis_1": coordinates[:, 0],
        "axis_2": coordinates[:, 1],
    }
    return pd.DataFrame(columns)


def build_bar_data(shares: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return a row per bar segment: `feature`, `component` and `share` of the total scatter.

    `shares` has a row per feature, and a column per cluster, then the explained and total share.
    """
    values = shares.to_numpy()
    components, explained = names, values[:, :-2]
    if len(names) > len(COLOURS):
        components, explained = ["Explained"], values[:, -2:-1]
    columns = {
        "feature": np.repeat([str(name) for name in shares.index], len(components) + 1),
        "component": [*components, "Residual"] * len(shares),
        "share": np.column_stack([explained, values[:, -1] - values[:, -2]]).ravel(),
    }
    return pd.DataFrame(columns)


def draw_cluster_map(
    figure: Figure, plane: PrincipalPlane, names: Sequence[str], leading: Sequence[Hashable]
) -> None:
    """Draw the rows on the principal plane or, if it has rank 1, as a strip per cluster."""
    axes = figure.subplots()
    points, centres, clusters = np.array(plane.points), np.array(plane.centres), plane.clusters
    is_collinear = plane.shares[1] < 1e-12
    if is_collinear:
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(points))
        points[:, 1], centres[:, 1] = jitter - clusters, -np.arange(len(names))
        axes.set_yticks([])
    else:
        axes.set_aspect("equal", "datalim")  # preserve distances
    marker_size = np.clip(6000 / len(points), 7, 36) * figure.get_figwidth() / 6.4
    styles = clusters % (len(COLOURS) * len(MARKERS))  # the period of the palette
    for k in np.unique(styles):
        x, y = points[styles == k].T
        axes.scatter(
            x,
            y,
            marker_size,
            get_palette_colour(k),
            marker=get_palette_marker(k),
            alpha=0.6,
            linewidths=0,
        )
    if count_legend_rows(names):
        handles = [
            axes.scatter([], [], 20, get_palette_colour(k), marker=get_palette_marker(k))
            for k in range(len(names))
        ]
        max_label_length = compute_max_label_length(figure, 0.42)
        entries = [
            f"{k}: {truncate_label(name, max_label_length)}" for k, name in enumerate(names, 1)
        ]
        figure.legend(
            handles, entries, loc="outside lower center", ncols=LEGEND_COLUMNS, labelspacing=0.3
        )
        names = [str(k + 1) for k in range(len(names))]
    if len(names) > 1:
        labelled = np.argsort(-np.bincount(clusters, minlength=len(names)))[:MAX_LABELLED_CENTRES]
        x, y = centres[labelled].T
        fills = [get_palette_colour(k) for k in labelled]
        axes.scatter(x, y, 55, fills, edgecolors=TEXT_COLOUR, linewidths=1.2, zorder=3)
        add_point_labels(axes, x, y, [names[k] for k in labelled])
    labels = [
        f"Axis {a + 1} ({format_percent(plane.shares[a])}),"
        + (" " if inches > MIN_SINGLE_LINE_INCHES else "\n")
        + f"led by {truncate_label(leading[a])}"
        for a, inches in enumerate(figure.get_size_inches())
    ]
    axes.set(xlabel=labels[0], ylabel="" if is_collinear else labels[1])


def draw_contribution_bars(figure: Figure, shares: pd.DataFrame, names: Sequence[str]) -> None:
    """Draw a stacked bar per feature. `shares` is as in `build_bar_data`."""
    axes = figure.subplots()
    shares = shares.iloc[np.argsort(shares.iloc[:, -2].to_numpy(), kind="stable")]
    percentages, y_positions = 100 * shares.to_numpy(), np.arange(len(shares))
    segments: list[tuple[str, Any, str]] = [("Explained", percentages[:, -2], MUTED)]
    if len(names) <= len(COLOURS):
        segments = [
            (truncate_label(name, 18), percentages[:, k], get_palette_colour(k))
            for k, name in enumerate(names)
        ]
    segments.append(("Residual", percentages[:, -1] - percentages[:, -2], GRID_COLOUR))
    left, bars = np.zeros(len(shares)), []
    for _, widths, fill in segments:
        bars.append(axes.barh(y_positions, widths, 0.7, left, color=fill)[0])
        left = left + widths
    axes.set_yticks(
        y_positions,
        [truncate_label(name, compute_max_label_length(figure, 0.45)) for name in shares.index],
    )
    axes.set(xlabel="Share of the scatter (%)", xlim=(0, None), ylim=(-0.6, len(shares) - 0.4))
    add_legend_above(figure, bars, [name for name, _, _ in segments])
