"""The figure of the evidence for the number of clusters."""

import pandas as pd
lazy from matplotlib.figure import Figure

from mirkinstat.report.figures.axes_helpers import add_legend_above
from mirkinstat.report.palette import MUTED, TEXT_COLOUR


def draw_evidence(path: pd.DataFrame, k: int, figure: Figure) -> None:
    """Draw the explained share and the score against K, and mark the tested `k`.

    The figure has no colour, since colours stand for clusters.
    """
    left, right = figure.subplots(1, 2, sharex=True)
    for axes, values, label in (
        (left, 100 * path["explained_share"], "Explained (%)"),
        (right, path["default_score"], "Score"),
    ):
        axes.axvline(k, color=MUTED, linewidth=0.8, linestyle=":", label=f"Tested at K = {k}")
        axes.plot(path.index, values, color=TEXT_COLOUR, linewidth=1, marker=".", markersize=4)
        axes.set(xlabel="Clusters, K", ylabel=label)
        axes.locator_params(axis="x", integer=True, nbins=6)
        axes.locator_params(axis="y", nbins=5)
    add_legend_above(figure, *left.get_legend_handles_labels())
