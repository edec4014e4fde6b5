"""The heat map of a similarity matrix, reordered by cluster."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.methods.similarity.input import Similarity
from mirkinstat.report.document import Figure
from mirkinstat.report.figures.axes_helpers import TICK_POINTS, draw_heat_map, get_compact_size
from mirkinstat.report.palette import GRID_COLOUR, SEQUENTIAL, get_palette_colour

MAX_DISPLAYED_ENTITIES = 120
MAX_DISPLAYED_CLUSTERS = 25
MAX_COMPACT_CLUSTERS = 4


@dataclass(frozen=True, eq=False)
class HeatmapData(Frozen):
    """Heat map data: the input indices (m,) of sampled entities, and their similarities (m, m)."""

    entities: Ints
    values: Floats


def sample_heatmap_data(
    similarity: Similarity, matrix: Floats, order: Ints, shift: float
) -> HeatmapData:
    """Return the similarities of evenly spaced entities of `order`, with `shift` added back."""
    displayed = order[
        np.linspace(0, len(order) - 1, min(len(order), MAX_DISPLAYED_ENTITIES)).astype(int)
    ]
    values = matrix[np.ix_(displayed, displayed)] + shift
    np.fill_diagonal(values, np.nan)
    return HeatmapData(similarity.order[displayed], values)


def build_matrix_figure(heatmap: HeatmapData, members: pd.DataFrame) -> Figure:
    """Return the heat map figure, with a membership bar per cluster."""
    k = members.shape[1]
    caption = "The similarities between entities"
    caption += ", reordered by cluster. The bars mark each cluster's members." if k else "."
    caption += " Grey cells are the diagonal or missing."
    if len(heatmap.entities) < len(members):
        caption += f" An even sample of {len(heatmap.entities)} of {len(members):,} is drawn."
    if k > MAX_DISPLAYED_CLUSTERS:
        caption += f" The first {MAX_DISPLAYED_CLUSTERS} of {k} clusters are marked."
    displayed = members.iloc[heatmap.entities, :MAX_DISPLAYED_CLUSTERS]
    compact = get_compact_size(displayed.index, 3.5) if k <= MAX_COMPACT_CLUSTERS else None
    draw = partial(_draw_matrix, heatmap.values, displayed)
    data = _build_cell_frame(heatmap.values, displayed)
    return Figure("matrix", caption, draw, (6.4, 4.8), compact, data=data)


def _build_cell_frame(values: Floats, members: pd.DataFrame) -> pd.DataFrame:
    """Return a row per cell of `values` (m, m), in drawing order.

    Each `cluster_k` column says whether the cell's row entity is in that cluster.
    """
    rows, columns = np.indices(values.shape).reshape(2, -1)
    labels = members.index.to_flat_index()
    memberships = {f"cluster_{label}": mask.to_numpy()[rows] for label, mask in members.items()}
    cells = {"row": labels[rows], "column": labels[columns], "similarity": values.ravel()}
    return pd.DataFrame(cells | memberships)


def _draw_matrix(values: Floats, members: pd.DataFrame, figure: matplotlib.figure.Figure) -> None:
    """Draw `values` (m, m) as a heat map and `members` (m, k) as bars on `figure`."""
    k = members.shape[1]
    grid = figure.add_gridspec(1, 2, width_ratios=[1, min(0.045 * k, 0.6) + 0.01])
    axes = figure.add_subplot(grid[0] if k else grid[:])
    frame = pd.DataFrame(values, members.index, members.index).rename_axis(index=None, columns=None)
    image = draw_heat_map(axes, frame, signed=False, label=None, cmap=SEQUENTIAL)
    axes.set_facecolor(GRID_COLOUR)
    membership_axes = axes
    if k:
        membership_axes = figure.add_subplot(grid[1])
        for position, (_, mask) in enumerate(members.items()):
            edges = np.flatnonzero(np.diff(mask.to_numpy(int), prepend=0, append=0))
            membership_axes.axvline(position, color=GRID_COLOUR, linewidth=0.5, zorder=0)
            heights = edges[1::2] - edges[::2]
            membership_axes.bar(
                position, heights, 0.7, edges[::2] - 0.5, color=get_palette_colour(position)
            )
        step = 1 if k < 10 else 2 + k // 10
        membership_axes.set_xticks(range(0, k, step), members.columns[::step])
        membership_axes.set(xlim=(-0.6, k - 0.4), ylim=axes.get_ylim(), yticks=[])
        membership_axes.set_title(
            "Cluster", loc="center", fontsize=TICK_POINTS, fontweight="normal"
        )
        membership_axes.tick_params(length=0)
        membership_axes.grid(False)
        membership_axes.spines[:].set_visible(False)
    colorbar = figure.colorbar(
        image, ax=[axes, membership_axes], label="Similarity", shrink=0.8, aspect=30
    )
    colorbar.ax.spines[:].set_visible(False)
