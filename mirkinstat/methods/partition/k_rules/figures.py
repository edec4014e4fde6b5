"""The indices of the rules for K."""

from collections.abc import Mapping
from math import ceil

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator, PercentFormatter

from mirkinstat.report.document import PHONE_INCHES
from mirkinstat.report.palette import MUTED, get_palette_colour

GRID_COLUMNS = 2
EXPLAINED_PANEL = {"explained_share": ("Scatter explained", 0)}  # 0: no K is marked


def get_indices_figure_size(panel_count: int) -> tuple[float, float]:
    """Return the size in inches for the explained share and `panel_count` indices."""
    return PHONE_INCHES, 0.4 + 1.3 * ceil((panel_count + 1) / GRID_COLUMNS)


def build_index_data(indices: pd.DataFrame, panels: Mapping[str, tuple[str, int]]) -> pd.DataFrame:
    """Return a row per panel and K: `panel`, `k`, `value`, `error` (gap only) and `is_chosen`."""
    frames = [
        pd.DataFrame(
            {
                "panel": title,
                "k": indices.index,
                "value": indices[column].replace(np.inf, np.nan),
                "error": indices["gap_error"] if column == "gap" else np.nan,
                "is_chosen": indices.index == chosen_k,
            }
        )
        for column, (title, chosen_k) in {**EXPLAINED_PANEL, **panels}.items()
    ]
    return pd.concat(frames, ignore_index=True)


def draw_indices(
    indices: pd.DataFrame, panels: Mapping[str, tuple[str, int]], threshold: float, figure: Figure
) -> None:
    """Draw a panel per index. `panels` maps a column to its title and chosen K.

    Hartigan's panel has a line at the `threshold`.
    """
    all_panels = {**EXPLAINED_PANEL, **panels}
    grid = ceil(len(all_panels) / GRID_COLUMNS), min(GRID_COLUMNS, len(all_panels))
    figure.set_layout_engine("constrained", hspace=0.08, wspace=0.04)
    for position, (column, (title, chosen_k)) in enumerate(all_panels.items(), 1):
        axes = figure.add_subplot(*grid, position)
        values = indices[column].replace(np.inf, np.nan)
        errors = indices["gap_error"] if column == "gap" else None
        axes.errorbar(
            indices.index, values, errors, color=get_palette_colour(0), marker="o", ms=2.5, lw=1
        )
        if chosen_k in indices.index:
            axes.axvline(chosen_k, color=get_palette_colour(5), linestyle="--", lw=1)
        if column == "hartigan":
            axes.set_yscale("symlog", linthresh=1)
            axes.margins(y=0.1)
            axes.axhline(threshold, color=MUTED, linestyle=":", lw=1)
        if column == "explained_share":
            axes.set_ylim(0, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_title(f"{title}: {chosen_k}" if chosen_k else title)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    figure.supxlabel("Number of clusters, K", fontsize=9)
