"""The study's figure."""

from collections.abc import Mapping

import pandas as pd
lazy from matplotlib.figure import Figure

from mirkinstat.report.palette import GRID_COLOUR, MUTED, get_palette_colour


def draw_recovery(settings: Mapping[str, pd.DataFrame], figure: Figure) -> None:
    """Draw a panel of mean ARI per setting. The default rule is first and the oracle last."""
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, (title, means) in zip(panels.flat, settings.items(), strict=True):
        colours = [get_palette_colour(5), *[get_palette_colour(0)] * (len(means) - 2), MUTED]
        axes.errorbar(
            means["ari"], means.index, xerr=means["ari_se"].fillna(0), fmt="none", c=MUTED
        )
        axes.scatter(means["ari"], means.index, 14, colours, zorder=3, clip_on=False)
        axes.set_title(title.replace(", ", ",\n"), fontsize=9)
        axes.grid(axis="y", color=GRID_COLOUR, lw=0.5)
        axes.tick_params(labelsize=8)
    axes.set(xlim=(-0.05, 1.05), xticks=(0, 0.5, 1))
    axes.invert_yaxis()
    figure.supxlabel("Adjusted Rand index", fontsize=9)
