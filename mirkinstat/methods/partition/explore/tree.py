"""The cluster tree: an alluvial layout of consecutive partitions, and its static figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure
lazy from scipy.optimize import linear_sum_assignment

from mirkinstat.arrays import Floats, Ints
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.report.palette import TEXT_COLOUR, get_palette_colour

GAP_SHARE = 0.14  # of the width, for all the gaps of the finest partition
MIN_IDENTITY_JACCARD = 0.9
BAR_HEIGHT = 0.36  # relative to the distance between two partitions
MIN_LABELLED_WIDTH = 0.025


@dataclass(frozen=True)
class Tree:
    """Horizontal positions, from 0 to 1. `level` indexes the partitions, `cluster` their clusters.

    Attributes
    ----------
    nodes
        Columns level, cluster, left, width, colour and identity. `colour` is a palette index.
        Consecutive clusters share an `identity` if they have almost the same rows.
    links
        Columns level, source, target, weight, source_left, target_left and width.
    """

    nodes: pd.DataFrame
    links: pd.DataFrame


def build_tree(sizes: Sequence[Floats], overlaps: Sequence[Floats], anchor_level: int) -> Tree:
    """Return the layout. At `anchor_level`, the colours are those of that partition's report."""
    colours = _assign_colours(overlaps, anchor_level, len(sizes[anchor_level]))
    gap, scale = GAP_SHARE / max(len(sizes[-1]) - 1, 1), (1 - GAP_SHARE) / sizes[0].sum()
    lefts = [_compute_lefts(sizes[0] * scale, np.arange(len(sizes[0])), gap)]
    identities, new_identities = [list(range(len(sizes[0])))], count(len(sizes[0]))
    links = []
    for level, overlap in enumerate(overlaps):
        centres = lefts[-1] + sizes[level] * scale / 2
        order = np.argsort(safe_divide(centres @ overlap, overlap.sum(axis=0), 0), kind="stable")
        lefts.append(_compute_lefts(sizes[level + 1] * scale, order, gap))
        jaccard = safe_divide(overlap, sizes[level][:, None] + sizes[level + 1] - overlap, 0)
        identities.append(
            [
                identities[-1][column.argmax()]
                if column.max() >= MIN_IDENTITY_JACCARD
                else next(new_identities)
                for column in jaccard.T
            ]
        )
        widths, (sources, targets) = overlap * scale, lefts[-2:]
        source_lefts = sources[:, None] + widths @ (targets[:, None] < targets)
        target_lefts = targets + (sources < sources[:, None]) @ widths
        links += [
            (level, i, j, overlap[i, j], source_lefts[i, j], target_lefts[i, j], widths[i, j])
            for i, j in np.argwhere(overlap > 0)
        ]
    nodes = [
        (level, i, lefts[level][i], size * scale, colours[level][i], identities[level][i])
        for level, level_sizes in enumerate(sizes)
        for i, size in enumerate(level_sizes)
    ]
    link_columns = ["level", "source", "target", "weight", "source_left", "target_left", "width"]
    return Tree(
        pd.DataFrame(nodes, columns=["level", "cluster", "left", "width", "colour", "identity"]),
        pd.DataFrame(links, columns=link_columns),
    )


def _compute_lefts(widths: Floats, order: Ints, gap: float) -> Floats:
    """Return the left edges of bars of `widths` that are placed in `order`, and centred."""
    lefts, steps = np.empty(len(widths)), widths[order] + gap
    lefts[order] = steps.cumsum() - steps + (1 - steps.sum() + gap) / 2
    return lefts


def _assign_colours(overlaps: Sequence[Floats], anchor_level: int, k: int) -> dict[int, Ints]:
    """Return each level's palette indices, by maximum-overlap matching from `anchor_level`."""
    colours: dict[int, Ints] = {anchor_level: np.arange(k)}
    for level in range(anchor_level, len(overlaps)):
        colours[level + 1] = _match_colours(colours[level], overlaps[level])
    for level in reversed(range(anchor_level)):
        colours[level] = _match_colours(colours[level + 1], overlaps[level].T)
    return colours


def _match_colours(colours: Ints, overlap: Floats) -> Ints:
    """Return a colour per column of `overlap`: that of its matched row, or else an unused one."""
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    matched = np.full(overlap.shape[1], -1)
    matched[columns] = colours[rows]
    unused = np.setdiff1d(np.arange(len(matched) + len(colours)), colours)
    matched[matched < 0] = unused[: len(matched) - len(rows)]
    return matched


def draw_tree(tree: Tree, k_values: Sequence[int], recommended_k: int, figure: Figure) -> None:
    """Draw a row of bars per partition, joined by ribbons in the colour of their target."""
    axes = figure.subplots()
    colours = tree.nodes.set_index(["level", "cluster"])["colour"].map(get_palette_colour)
    t = np.linspace(0, 1, 17)
    for link in tree.links.to_dict("records"):
        left = link["source_left"] + (link["target_left"] - link["source_left"]) * t**2 * (
            3 - 2 * t
        )
        y = link["level"] + BAR_HEIGHT / 2 + t * (1 - BAR_HEIGHT)
        colour = colours[link["level"] + 1, link["target"]]
        axes.fill_betweenx(y, left, left + link["width"], color=colour, alpha=0.3, linewidth=0)
    nodes = tree.nodes
    axes.barh(nodes["level"], nodes["width"], BAR_HEIGHT, nodes["left"], color=list(colours))
    label_box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0}
    for node in nodes[nodes["width"] >= MIN_LABELLED_WIDTH].to_dict("records"):
        x, y, label = node["left"] + node["width"] / 2, node["level"], str(node["cluster"] + 1)
        axes.text(x, y, label, ha="center", va="center", color=TEXT_COLOUR, size=7, bbox=label_box)
    labels = [f"{'★ ' * (k == recommended_k)}K = {k}" for k in k_values]
    axes.set(xlim=(0, 1), ylim=(len(k_values) - 0.6, -0.4), xticks=[])
    axes.set_yticks(range(len(k_values)), labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
