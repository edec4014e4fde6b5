"""Figures and summary text for contingency tables."""

import numpy as np
import pandas as pd
lazy import matplotlib.figure
lazy from matplotlib.ticker import MaxNLocator, ScalarFormatter

from mirkinstat.data.matrices.contingency import ContingencyTable
from mirkinstat.report.document import PHONE_INCHES, Figure
from mirkinstat.report.figures.axes_helpers import (
    TICK_POINTS,
    add_point_labels,
    draw_heat_map,
    draw_origin_lines,
    get_compact_size,
    truncate_label,
)
from mirkinstat.report.member_lists import format_member_names
from mirkinstat.report.numbers import format_count, format_number, format_percent
from mirkinstat.report.palette import MUTED, TEXT_COLOUR, get_palette_colour, get_palette_marker

MAX_HEATMAP_SIZE = 60  # categories per axis
MAX_ANNOTATED_SHAPE = (20, 10)  # a heat map up to this shape shows its values
MAX_COMPACT_COLUMNS = 5  # annotated columns that fit a phone screen
MAX_MAP_POINTS, MAX_MAP_LABELS = 1500, 40  # points per axis on a map
MAX_CELL_TEXT_LENGTH = 80  # characters of the cells that are named
MAX_LABEL_CHARACTERS = 500  # total per point set on a map
MIN_NOTABLE_CHI2 = 4.0  # a cell's χ² term at two standard errors


def format_quetelet(q: float) -> str:
    """Format a Quetelet coefficient as a signed percentage."""
    return f"{100 * q:+z,.{int(abs(q) < 0.01)}f}%".replace("-", "−")


def describe_notable_cells(table: ContingencyTable, row: int) -> tuple[str, ...]:
    """Return phrases naming the columns over- and under-represented in `row`."""
    q = table.quetelet[row]
    chi2_terms = table.n * table.weights[row] * q**2
    notable = [
        j for j in np.argsort(-chi2_terms, kind="stable") if chi2_terms[j] >= MIN_NOTABLE_CHI2
    ]
    phrases = []
    for word, sign in ("More", 1), ("Less", -1):
        if cells := [
            f"{table.counts.columns[j]} ({format_quetelet(q[j])})"
            for j in notable
            if sign * q[j] > 0
        ]:
            phrases.append(
                f"{word} often than expected: "
                f"{format_member_names(pd.Index(cells), MAX_CELL_TEXT_LENGTH)}"
            )
    return tuple(phrases)


def select_top_categories(table: ContingencyTable) -> pd.DataFrame:
    """Return the Quetelet coefficients of the `MAX_HEATMAP_SIZE` rows and columns with most χ²."""
    inertias = table.weights * table.quetelet**2
    rows, columns = (np.sort(np.argsort(-inertias.sum(axis))[:MAX_HEATMAP_SIZE]) for axis in (1, 0))
    return table.attach_labels(table.quetelet).iloc[rows, columns]


def build_quetelet_figure(quetelet: pd.DataFrame, shape: tuple[int, ...]) -> Figure:
    """Return a heat map of Quetelet coefficients, a subset of a table of shape `shape`."""

    def draw(figure: matplotlib.figure.Figure) -> None:
        axes = figure.add_subplot()
        values = quetelet.to_numpy()
        colour_limit = min(np.abs(values).max(), 1.0) or 1.0  # -100% is the minimum
        label = "Excess over independence, %"
        draw_heat_map(
            axes,
            100 * quetelet,
            signed=True,
            label=label,
            vmin=-100 * colour_limit,
            vmax=100 * colour_limit,
        )
        if np.less_equal(values.shape, MAX_ANNOTATED_SHAPE).all():
            for (row, column), q in np.ndenumerate(values):
                text_colour = "white" if abs(q) > 0.6 * colour_limit else TEXT_COLOUR
                text = f"{100 * q:+z,.0f}".replace("-", "−")
                axes.text(
                    column,
                    row,
                    text,
                    ha="center",
                    va="center",
                    color=text_colour,
                    size=TICK_POINTS - 1,
                )

    caption = "Quetelet coefficients: blue cells hold more cases than independence implies."
    if quetelet.to_numpy().max() > 1:
        caption += " Colours are full from +100%."
    if quetelet.shape != shape:
        shape_text = " × ".join(map(format_count, quetelet.shape))
        caption += f" Shown are the {shape_text} rows and columns with most of χ²."
    max_label_length = min(max(len(str(label)) for label in quetelet.columns), 20)
    height = float(np.clip(1.4 + 0.07 * max_label_length + 0.26 * len(quetelet), 2.8, 7))
    compact = (
        get_compact_size(quetelet.index, height)
        if quetelet.shape[1] <= MAX_COMPACT_COLUMNS
        else None
    )
    rows, columns = np.indices(quetelet.shape).reshape(2, -1)
    data = pd.DataFrame(
        {
            "row": quetelet.index.to_flat_index()[rows],
            "column": quetelet.columns.to_flat_index()[columns],
            "quetelet": quetelet.to_numpy().ravel(),
        }
    )
    return Figure("quetelet", caption, draw, (6.4, height), compact, data=data)


def build_chi2_curve_figure(merges: pd.DataFrame, steps: int, chi2: float) -> Figure:
    """Return the plot of χ² kept against the number of groups, with step `steps` marked."""
    merged_axes = set(merges["merged_axis"])
    has_both_axes = merged_axes == {"rows", "columns"}
    count_columns = ["row_groups", "column_groups"] if has_both_axes else ["row_groups"]
    sizes = merges[["column_groups"] if merged_axes == {"columns"} else count_columns].sum(axis=1)
    x, y = np.r_[sizes.iloc[0] + 1, sizes], np.r_[chi2, merges["chi2_kept"]]
    data = pd.DataFrame({"groups": x, "chi2_kept": y, "selected": np.arange(len(x)) == steps})

    def draw(figure: matplotlib.figure.Figure) -> None:
        axes = figure.add_subplot()
        axes.plot(
            x, y, color=get_palette_colour(0), marker="o" if len(x) <= 40 else "", markersize=4
        )
        axes.plot(x[steps], y[steps], "o", markersize=11, fillstyle="none", color=TEXT_COLOUR)
        if len(x) > 40:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(ScalarFormatter())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Row groups + column groups" if has_both_axes else "Groups")
        axes.set_ylabel("χ² kept")

    caption = (
        f"χ² kept against the number of groups, of {format_number(chi2)}. The ring marks this "
        "table."
    )
    return Figure("chi2_kept", caption, draw, (6.4, 3.2), (PHONE_INCHES, 2.4), data=data)


def build_correspondence_figure(
    rows: pd.DataFrame, columns: pd.DataFrame, shares: list[float]
) -> Figure:
    """Return the map on the first two axes. Both frames are sorted by decreasing inertia."""

    def draw(figure: matplotlib.figure.Figure) -> None:
        axes = figure.add_subplot()
        draw_origin_lines(axes)
        for position, (name, points) in enumerate((("Rows", rows), ("Columns", columns))):
            points = points.iloc[:MAX_MAP_POINTS]
            name += (
                "" if points.index.name is None else f": {truncate_label(points.index.name, 20)}"
            )
            x = points.iloc[:, 0].to_numpy()
            y = points.iloc[:, 1].to_numpy() if len(shares) > 1 else np.full(len(x), 0.5 - position)
            point_colour, size = (
                get_palette_colour(5 * position),
                22 if len(x) <= MAX_MAP_LABELS else 8,
            )
            axes.scatter(
                x,
                y,
                size,
                color=point_colour,
                marker=get_palette_marker(2 * position),
                label=name,
                lw=0,
            )
            labels = points.index[:MAX_MAP_LABELS]
            label_count = max(
                1,
                int(
                    (labels.astype(str).str.len().to_numpy().cumsum() <= MAX_LABEL_CHARACTERS).sum()
                ),
            )
            add_point_labels(
                axes, x[:label_count], y[:label_count], labels[:label_count], color=point_colour
            )
        axes.margins(0.14)
        axes.set_xlabel(f"Axis 1 ({format_percent(shares[0], 1)} of χ²)")
        if len(shares) > 1:
            axes.set_ylabel(f"Axis 2 ({format_percent(shares[1], 1)} of χ²)")
            axes.set_aspect("equal", adjustable="datalim")
        else:
            axes.set(yticks=[], ylim=(-1.2, 1.2))
        figure.legend(loc="outside lower center", ncols=2, frameon=False, labelcolor=MUTED)

    caption = (
        "The map, in principal coordinates. Rows that lie close have similar profiles, and so have "
        "columns. A row and a column in the same direction from the origin tend to occur "
        "together. Where room is short, those with most of χ² are labelled."
    )
    if max(len(rows), len(columns)) > MAX_MAP_POINTS:
        caption += f" Of each, the {format_count(MAX_MAP_POINTS)} with most of χ² are drawn."
    height = 4.8 if len(shares) > 1 else 3.2
    compact = get_compact_size([*rows.index, *columns.index], 0.8 * height)
    data = pd.concat(
        [_tabulate_points(rows, "row"), _tabulate_points(columns, "column")], ignore_index=True
    )
    return Figure("map", caption, draw, (6.4, height), compact, data=data)


def _tabulate_points(points: pd.DataFrame, point_type: str) -> pd.DataFrame:
    """Return a row per drawn point, with its type, label and one or two coordinates."""
    points = points.iloc[:MAX_MAP_POINTS, :2]
    coordinates = {f"axis_{axis}": values for axis, values in enumerate(points.to_numpy().T, 1)}
    return pd.DataFrame({"type": point_type, "label": points.index.to_flat_index(), **coordinates})
