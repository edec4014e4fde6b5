"""The heat map of a matrix, with its boxes outlined."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
lazy import matplotlib.figure
lazy from matplotlib.collections import PatchCollection
lazy from matplotlib.patches import Patch, Rectangle
lazy from matplotlib.patheffects import withStroke

from mirkinstat.arrays import Bools
from mirkinstat.report.document import Figure
from mirkinstat.report.figures.axes_helpers import draw_heat_map, truncate_label
from mirkinstat.report.numbers import format_count, format_number
from mirkinstat.report.palette import COLOURS, get_palette_colour

MAX_OUTLINE_RECTANGLES = 12  # more would obscure the cells
SATURATION_QUANTILE = 0.995  # of the distance from the centre of the colour scale


def build_heatmap_figure(
    displayed: pd.DataFrame,
    rows: pd.DataFrame,
    columns: pd.DataFrame,
    names: Sequence[str],
    quantity: str,
    centre: float,
    max_range: float,
) -> Figure:
    """Return a diverging heat map of `displayed` about `centre`, with the leading boxes outlined.

    Colours saturate at most `max_range` from `centre`.
    """
    distances = np.abs(displayed.to_numpy(float) - centre)
    colour_range = (
        np.nanquantile(distances, SATURATION_QUANTILE, method="lower") or np.nanmax(distances) or 1
    )
    colour_range = min(colour_range, max_range)
    in_rows = rows.to_numpy(bool)[rows.index.get_indexer(displayed.index)]
    in_columns = columns.to_numpy(bool)[columns.index.get_indexer(displayed.columns)]
    box_spans = [
        list(product(_find_runs(in_rows[:, box]), _find_runs(in_columns[:, box])))
        for box in range(min(len(names), len(COLOURS)))
    ]
    outlined_count = int(
        (np.cumsum([len(spans) for spans in box_spans]) <= MAX_OUTLINE_RECTANGLES).sum()
    )

    def draw(figure: matplotlib.figure.Figure) -> None:
        axes = figure.add_subplot()
        draw_heat_map(
            axes,
            displayed,
            signed=True,
            label=quantity,
            vmin=centre - colour_range,
            vmax=centre + colour_range,
        )
        axes.set_facecolor("0.8")
        halo = withStroke(linewidth=2.8, foreground="white")
        for box in reversed(range(outlined_count)):
            # A different inset per box keeps shared edges distinguishable.
            dy, dx = np.minimum(0.004 * (1 + box % 4) * np.array(displayed.shape), 0.3)
            rectangles = [
                Rectangle((x - 0.5 + dx, y - 0.5 + dy), width - 2 * dx, height - 2 * dy)
                for (y, height), (x, width) in box_spans[box]
            ]
            outline = PatchCollection(
                rectangles, facecolor="none", edgecolor=get_palette_colour(box), linewidth=1.6
            )
            outline.set_path_effects([halo])
            axes.add_collection(outline, autolim=False)
        if legend_labels := [truncate_label(name, 18) for name in names[:outlined_count]]:
            handles = [
                Patch(fill=False, edgecolor=get_palette_colour(i), linewidth=1.6)
                for i in range(len(legend_labels))
            ]
            legend_columns = 5 if max(map(len, legend_labels)) < 10 else 3
            figure.legend(
                handles,
                legend_labels,
                loc="outside lower center",
                ncols=legend_columns,
                frameon=False,
            )

    caption = f"{quantity}, cell by cell."
    if np.nanmax(distances) > 2 * colour_range:
        caption += (
            f" Colours are full beyond ±{format_number(colour_range, 2)} from "
            f"{format_number(centre, 2)}."
        )
    if names:
        caption += " Rows and columns are ordered by membership; an outline may come in pieces."
    if len(names) > outlined_count:
        caption += f" Outlined: the first {outlined_count} of {format_count(len(names))}."
    if displayed.shape != (len(rows), len(columns)):
        caption += (
            f" Shown: {format_count(len(displayed))} of {format_count(len(rows))} rows and "
            f"{format_count(displayed.shape[1])} of {format_count(len(columns))} columns."
        )
    if displayed.isna().any(axis=None):
        caption += " Grey cells are missing."
    size = (6.4, float(np.clip(2.4 + 0.16 * len(displayed), 3.4, 6)))
    data = _build_cell_frame(displayed, in_rows[:, :outlined_count], in_columns[:, :outlined_count])
    return Figure("heat_map", caption, draw, size, data=data)


def _build_cell_frame(displayed: pd.DataFrame, in_rows: Bools, in_columns: Bools) -> pd.DataFrame:
    """Return a row per cell of `displayed` (n, m), in drawing order.

    Each `box_k` column says whether the cell is in that box, by `in_rows` (n, k) and
    `in_columns` (m, k).
    """
    rows, columns = np.indices(displayed.shape).reshape(2, -1)
    cells = {
        "row": displayed.index.to_flat_index()[rows],
        "column": displayed.columns.to_flat_index()[columns],
        "value": displayed.to_numpy(float).ravel(),
    }
    masks = (in_rows[rows] & in_columns[columns]).T
    return pd.DataFrame(cells | {f"box_{label}": mask for label, mask in enumerate(masks, 1)})


def _find_runs(members: np.ndarray) -> list[tuple[int, int]]:
    """Return the (start, length) of each run of True in `members` (n,)."""
    edges = np.flatnonzero(np.diff(members, prepend=False, append=False))
    return [(start, stop - start) for start, stop in edges.reshape(-1, 2).tolist()]
