"""The dendrogram of a hierarchy."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.arrays import Floats
from mirkinstat.report.document import PHONE_INCHES, Figure
from mirkinstat.report.figures.axes_helpers import compute_max_label_length, truncate_label
from mirkinstat.report.palette import get_palette_colour
from mirkinstat.results.tree import Tree

MAX_LEAVES = 40
MAX_COMPACT_NAME_LENGTH = 20  # characters
MIN_ANNOTATED_SHARE = 0.04  # relative to the largest share; smaller splits are not numbered


def build_dendrogram(tree: Tree, shares: Floats, names: Sequence[str]) -> Figure:
    """Return the figure of `tree`, truncated to `MAX_LEAVES` leaves.

    `shares` (tree.k - 1,) are the splits' shares of the scatter, and `names` (tree.k,) label the
    leaves in display order.
    """
    k = min(tree.k, MAX_LEAVES)
    caption = "The hierarchy. Each numbered split stands at the share of the scatter it explains."
    if k < tree.k:
        caption += f" The first {k - 1} of {tree.k - 1:,} splits are drawn."
    nodes = _compute_node_layout(tree, shares, names, k)
    draw = partial(_draw_dendrogram, nodes, MIN_ANNOTATED_SHARE * shares.max(initial=0))
    height = max(2.2, 0.9 + 0.24 * k)
    is_compact = max(len(str(name)) for name in names) <= MAX_COMPACT_NAME_LENGTH and k == tree.k
    compact = (PHONE_INCHES, 0.85 * height) if is_compact else None
    return Figure("dendrogram", caption, draw, (6.4, height), compact, data=nodes)


def _compute_node_layout(tree: Tree, shares: Floats, names: Sequence[str], k: int) -> pd.DataFrame:
    """Return a frame with a row for each of the 2k - 1 nodes of `tree` cut at `k` leaves.

    A node is drawn at (`share`, `position`). An internal node has the number of its `split`; a
    leaf has split 0 and stands for `leaf_count` leaves of the full tree, the first named `label`.
    """
    node_count, leaves = 2 * k - 1, tree.get_leaves(k)
    node_shares, positions = np.zeros((2, node_count))
    splits, leaf_counts = np.zeros((2, node_count), int)
    positions[leaves] = np.arange(k)
    for t in reversed(range(k - 1)):
        parent = tree.parents[t]
        splits[parent], node_shares[parent] = t + 1, shares[t]
        positions[parent] = positions[2 * t + 1 : 2 * t + 3].mean()
    counts = np.bincount(tree.get_leaf_indices(k)[tree.get_leaves(tree.k)])
    leaf_counts[leaves] = counts
    labels = np.full(node_count, "", object)
    labels[leaves] = [str(names[index]) for index in np.cumsum(counts) - counts]
    return pd.DataFrame(
        {
            "node": np.arange(node_count),
            "parent": tree.node_parents[:node_count],
            "split": splits,
            "share": node_shares,
            "position": positions,
            "label": labels,
            "leaf_count": leaf_counts,
        }
    )


def _draw_dendrogram(
    nodes: pd.DataFrame, annotation_threshold: float, figure: matplotlib.figure.Figure
) -> None:
    """Draw `nodes`, numbering the splits whose share exceeds `annotation_threshold`."""
    axes = figure.add_subplot()
    shares, splits = nodes["share"].to_numpy(), nodes["split"].to_numpy()
    x, y = 100 * shares, nodes["position"].to_numpy()
    for parent in np.argsort(-splits)[: np.count_nonzero(splits)]:
        split = splits[parent]
        children = [2 * split - 1, 2 * split]
        corners = [x[children[0]], x[parent], x[parent], x[children[1]]]
        axes.plot(corners, np.repeat(y[children], 2), color="0.35", linewidth=1, clip_on=False)
        if shares[parent] > annotation_threshold:
            point = x[parent], y[parent]
            axes.annotate(
                str(split), point, (-3, 2), textcoords="offset points", ha="right", size=8
            )
    leaves = nodes[splits == 0].sort_values("position")
    k, counts = len(leaves), leaves["leaf_count"].to_numpy()
    labels = [
        truncate_label(label, compute_max_label_length(figure, 0.35))
        + (f" and {count - 1:,} more" if count > 1 else "")
        for label, count in zip(leaves["label"], counts, strict=True)
    ]
    offsets = np.cumsum(counts) - counts
    colours = [
        get_palette_colour(i) if n == 1 else "0.6" for i, n in zip(offsets, counts, strict=True)
    ]
    axes.scatter(np.zeros(k), np.arange(k), 28, colours, zorder=3, clip_on=False)
    axes.set_yticks(np.arange(k), labels)
    axes.set(xlim=(1.06 * (x.max() or 1), 0), ylim=(k - 0.5, -0.5))
    axes.set_xlabel("Share of the scatter (%)")
    axes.yaxis.tick_right()
    axes.tick_params(axis="y", length=0, pad=7)
    axes.grid(False, axis="y")
    axes.spines[["left", "right", "top"]].set_visible(False)
