"""The scree plot, the biplot and the map of categories."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy import matplotlib.figure
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import Circle

from mirkinstat.arrays import Floats
from mirkinstat.report.document import PHONE_INCHES, Figure
from mirkinstat.report.figures.axes_helpers import (
    MAX_LABEL_LENGTH,
    add_legend_above,
    add_point_labels,
    draw_origin_lines,
    get_compact_size,
    truncate_label,
)
from mirkinstat.report.palette import (
    GRID_COLOUR,
    MUTED,
    TEXT_COLOUR,
    get_palette_colour,
    get_palette_marker,
)

MAX_LABELLED_BARS, MAX_COMPACT_BARS = 20, 10
MAX_LABELLED_ROWS = 50
ARROW_COLOUR = "#882255"


def build_scree_plot(shares: Floats, kept_count: int) -> Figure:
    """Return a bar chart of `shares`, with the components after `kept_count` in grey."""
    shown = shares[: max(MAX_LABELLED_BARS, min(kept_count + 2, 3 * MAX_LABELLED_BARS))]
    caption = "The share of the scatter that each component explains."
    if len(shown) > kept_count:
        caption += " Grey components were not kept."
    compact = (PHONE_INCHES, 2.2) if len(shown) <= MAX_COMPACT_BARS else None
    numbers = np.arange(1, len(shown) + 1)
    data = pd.DataFrame({"component": numbers, "share": shown, "kept": numbers <= kept_count})
    return Figure(
        "scree", caption, partial(_draw_scree, shown, kept_count), (6.4, 2.8), compact, data=data
    )


def _draw_scree(shares: Floats, kept_count: int, figure: matplotlib.figure.Figure) -> None:
    """Draw the scree plot on `figure`."""
    axes, numbers = figure.add_subplot(), np.arange(1, len(shares) + 1)
    bars = axes.bar(
        numbers,
        100 * shares,
        0.7,
        color=np.where(numbers <= kept_count, get_palette_colour(0), GRID_COLOUR),
    )
    if len(shares) <= MAX_LABELLED_BARS:
        axes.bar_label(bars, fmt="%.1f", size=8, color=MUTED, padding=2)
    axes.set_xticks(numbers[:: -(-len(numbers) // MAX_LABELLED_BARS)])
    axes.set(xlabel="Component", ylabel="% of the scatter", xlim=(0.3, max(len(shares), 5) + 0.7))
    axes.margins(y=0.12)


def build_biplot(
    rows: pd.DataFrame, arrows: pd.DataFrame, names: Sequence[str], row_count: int
) -> Figure:
    """Return a plot of scores and correlations on two components, or a histogram for one.

    After its scores, `rows` may have a categorical column by which to colour them.
    """
    caption = "The rows" if len(rows) >= row_count else f"{len(rows):,} of the {row_count:,} rows"
    data = _build_biplot_data(rows, arrows, len(names))
    if len(names) == 1:
        caption += " along the component."
        draw_histogram = partial(_draw_histogram, rows, names[0])
        return Figure("biplot", caption, draw_histogram, (6.4, 2.8), (PHONE_INCHES, 2.4), data=data)
    caption += " on the first two components."
    if len(arrows):
        caption += " Arrows are the leading features' correlations; the circle is r = 1."
    labels = [*arrows.index, *rows.index[: MAX_LABELLED_ROWS * (len(rows) <= MAX_LABELLED_ROWS)]]
    draw = partial(_draw_biplot, rows, arrows, names)
    return Figure("biplot", caption, draw, (6.4, 5.0), get_compact_size(labels, 3.8), data=data)


def _build_biplot_data(rows: pd.DataFrame, arrows: pd.DataFrame, score_count: int) -> pd.DataFrame:
    """Return a record per drawn row (its scores) and per arrow (its correlations)."""
    columns = ["x", "y"][:score_count]
    data = pd.DataFrame(rows.iloc[:, :score_count].to_numpy(), columns=columns)
    data.insert(0, "label", rows.index)
    data.insert(0, "kind", "row")
    if rows.shape[1] > score_count:
        data["group"] = rows.iloc[:, score_count].array
    if score_count == 1 or arrows.empty:
        return data
    x, y = arrows.to_numpy().T
    features = pd.DataFrame({"kind": "feature", "label": arrows.index.map(str), "x": x, "y": y})
    return pd.concat([data, features], ignore_index=True)


def build_category_map(points: pd.DataFrame, names: Sequence[str]) -> Figure:
    """Return a plot of the mean scores `points`, which are indexed by feature and level."""
    labels = []
    for feature, level in points.index:
        suffix = truncate_label(level, 16)
        labels.append(f"{truncate_label(feature, MAX_LABEL_LENGTH - 1 - len(suffix))}={suffix}")

    def draw_categories(figure: matplotlib.figure.Figure) -> None:
        axes, (x, y) = _create_plane_axes(figure, names), points.to_numpy().T
        axes.scatter(x, y, 22, "white", marker="s", edgecolors=TEXT_COLOUR, zorder=3)
        add_point_labels(axes, x, y, labels)
        axes.margins(0.25, 0.12)

    caption = "The leading categories, each at the mean scores of its rows."
    data = points.set_axis(["x", "y"], axis=1).reset_index()
    return Figure(
        "categories", caption, draw_categories, (6.4, 4.2), get_compact_size(labels, 3.2), data=data
    )


def _create_plane_axes(figure: matplotlib.figure.Figure, names: Sequence[str]) -> Axes:
    """Return equal-aspect axes labelled with the two component `names`."""
    axes = figure.add_subplot(
        xlabel=truncate_label(names[0], 70), ylabel=truncate_label(names[1], 60)
    )
    axes.set_aspect("equal", "datalim")
    draw_origin_lines(axes)
    return axes


def _split_into_groups(rows: pd.DataFrame, score_count: int) -> list[tuple[str, pd.DataFrame, str]]:
    """Return the name, rows and colour of each group in the column after the scores."""
    if rows.shape[1] == score_count:
        return [("", rows, get_palette_colour(0))]
    column = rows.iloc[:, score_count]
    groups = [
        (v, rows[column == v], get_palette_colour(i)) for i, v in enumerate(column.cat.categories)
    ]
    return groups + ([("missing", rows[column.isna()], MUTED)] if column.hasnans else [])


def _add_group_legend(
    figure: matplotlib.figure.Figure, handles: Sequence[Any], rows: pd.DataFrame, score_count: int
) -> None:
    """Add a legend to `figure` if `rows` has a group column."""
    if rows.shape[1] > score_count:
        labels = [truncate_label(name, 18) for name, _, _ in _split_into_groups(rows, score_count)]
        add_legend_above(figure, handles, labels, title=truncate_label(rows.columns[score_count]))


def _draw_histogram(rows: pd.DataFrame, name: str, figure: matplotlib.figure.Figure) -> None:
    """Draw a histogram of the first score, stacked by group."""
    axes, (_, parts, colours) = figure.add_subplot(), zip(*_split_into_groups(rows, 1), strict=True)
    axes.hist([part.iloc[:, 0] for part in parts], 30, stacked=True, color=colours)
    axes.set(xlabel=name, ylabel="Rows")
    _add_group_legend(figure, axes.containers, rows, 1)


def _draw_biplot(
    rows: pd.DataFrame,
    arrows: pd.DataFrame,
    names: Sequence[str],
    figure: matplotlib.figure.Figure,
) -> None:
    """Draw the rows' first two scores and the correlation arrows."""
    axes = _create_plane_axes(figure, names)
    area = float(np.clip(500 / np.sqrt(len(rows)) / 2, 6, 24))
    handles = [
        axes.scatter(
            part.iloc[:, 0],
            part.iloc[:, 1],
            area,
            hue,
            marker=get_palette_marker(i),
            alpha=0.45,
            lw=0,
        )
        for i, (_, part, hue) in enumerate(_split_into_groups(rows, 2))
    ]
    plane = rows.iloc[:, :2].to_numpy()
    if len(arrows):
        radius = np.quantile(np.hypot(*plane.T), 0.98) or 1.0
        axes.add_patch(
            Circle((0, 0), radius, fill=False, color=GRID_COLOUR, linewidth=0.8, zorder=0)
        )
        tips = radius * arrows.to_numpy()
        style = {"arrowstyle": "-|>", "color": ARROW_COLOUR, "lw": 1, "shrinkA": 0, "shrinkB": 0}
        for x, y in tips:
            axes.annotate("", (x, y), (0, 0), arrowprops=style)
        add_point_labels(axes, tips[:, 0], tips[:, 1], arrows.index, rays=True, color=ARROW_COLOUR)
    if len(rows) <= MAX_LABELLED_ROWS:
        add_point_labels(axes, plane[:, 0], plane[:, 1], rows.index, color=MUTED)
    axes.margins(0.3 if len(arrows) else 0.08, 0.04)  # arrows are named beyond their tips
    _add_group_legend(figure, handles, rows, 2)
