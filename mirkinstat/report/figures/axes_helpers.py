"""Shared plotting helpers: truncated labels, legends, heat maps and point labels."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.image import AxesImage

from mirkinstat.report.document import PHONE_INCHES
from mirkinstat.report.palette import DIVERGING, GRID_COLOUR, SEQUENTIAL, TEXT_COLOUR
lazy from mirkinstat.report.figures.label_placement import PointLabels, set_tick_labels

TICK_POINTS = 8  # the font size of tick and point labels
CHARACTER_POINTS = 0.62 * TICK_POINTS
MAX_LABEL_LENGTH = 28
MAX_COMPACT_LABEL_COUNT = MAX_COMPACT_LABEL_LENGTH = 18
LABEL_BACKGROUND = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.75}


def truncate_label(label: object, limit: int = MAX_LABEL_LENGTH) -> str:
    """Return `label` on one line of up to `limit` characters, with an ellipsis in the middle."""
    text = " ".join(str(label).split())
    if len(text) <= limit:
        return text
    question, _, item = text.rpartition(" - ")
    if len(question) > limit:  # the items of a survey grid share their question
        item = truncate_label(item, 2 * limit // 3)
        return f"{question[: limit - 1 - len(item)].rstrip()}…{item}"
    suffix_length = (limit - 1) // 3
    suffix = text[len(text) - suffix_length :]
    if text[-suffix_length - 1].isalnum():  # drop a partial token: "item 22" must not end in "…2"
        suffix = re.sub(r"^[^\W_]+[\W_]+(?=.)", "", suffix)
    prefix = text[: limit - 1 - len(suffix)]
    if text[len(prefix)].isdigit():
        prefix = re.sub(r"(?<=\D)\d+$", "", prefix)
    return f"{prefix.rstrip()}…{suffix.lstrip()}"


def get_compact_size(labels: Iterable[object], height: float) -> tuple[float, float] | None:
    """Return the compact figure size, or None if `labels` are too many or too long."""
    lengths = [len(str(label)) for label in labels]
    is_sparse = (
        len(lengths) <= MAX_COMPACT_LABEL_COUNT
        and max(lengths, default=0) <= MAX_COMPACT_LABEL_LENGTH
    )
    return (PHONE_INCHES, height) if is_sparse else None


def draw_origin_lines(axes: Axes) -> None:
    """Draw a horizontal and a vertical line through the origin."""
    axes.axhline(0, color=GRID_COLOUR, linewidth=0.8, zorder=0)
    axes.axvline(0, color=GRID_COLOUR, linewidth=0.8, zorder=0)


def add_legend_above(
    figure: Figure, handles: Sequence[Any], labels: Sequence[str], **options: Any
) -> None:
    """Add a legend above the axes, with as many columns as fit the figure's width."""
    entry_points = (max(map(len, labels)) + 6) * CHARACTER_POINTS
    column_count = int(np.clip(72 * figure.get_figwidth() // entry_points, 1, 5))
    figure.legend(handles, labels, loc="outside upper center", ncols=column_count, **options)


def compute_max_label_length(figure: Figure, share: float) -> int:
    """Return the number of characters that fit in the fraction `share` of the figure's width."""
    return max(8, int(share * 72 * figure.get_figwidth() / CHARACTER_POINTS))


def draw_heat_map(
    axes: Axes,
    frame: pd.DataFrame,
    *,
    signed: bool | None = None,
    label: str | None = "",
    **image_options: Any,
) -> AxesImage:
    """Draw `frame` as a heat map, with as many tick labels as fit, and return the image.

    Parameters
    ----------
    signed
        Whether to use a diverging colour map. By default, if values of both signs occur.
    label
        The label of the colour bar; None for no bar.
    image_options
        For `imshow`, such as `vmin`, `vmax` and `cmap`.
    """
    values = np.ma.masked_invalid(frame.to_numpy(float, na_value=np.nan))
    filled_values = values.filled(0)
    if filled_values.min() < 0 < filled_values.max() if signed is None else signed:
        max_magnitude = np.abs(filled_values).max() or 1.0
        colours = {"cmap": DIVERGING, "vmin": -max_magnitude, "vmax": max_magnitude}
    else:
        colours = {"cmap": SEQUENTIAL}
    options: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", **colours}
    image = axes.imshow(values, **options | image_options)

    columns = [truncate_label(name, 20) for name in frame.columns]
    required_points = (max(map(len, columns)) + 1) * CHARACTER_POINTS * len(columns)
    if required_points > 0.7 * axes.bbox.width * 72 / axes.figure.dpi:
        axes.tick_params("x", labelrotation=90)
    set_tick_labels(axes.xaxis, columns)
    set_tick_labels(axes.yaxis, [truncate_label(name) for name in frame.index])
    axes.tick_params(length=0)
    for axis, name in (axes.xaxis, frame.columns.name), (axes.yaxis, frame.index.name):
        axis.set_label_text("" if name is None else truncate_label(name))
    axes.spines[:].set_visible(False)
    if label is not None:
        colour_bar = axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8, aspect=30)
        colour_bar.ax.spines[:].set_visible(False)
    return image


def add_point_labels(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    labels: Iterable[object],
    *,
    rays: bool = False,
    **text_options: Any,
) -> None:
    """Label points in order of priority, omitting labels that have no free position.

    Labels from all calls on `axes` avoid each other and the labelled points. With `rays`, they also
    avoid the segments from the origin to the points. `text_options` are passed to matplotlib's
    `Text`.
    """
    layer = next((artist for artist in axes.artists if isinstance(artist, PointLabels)), None)
    if layer is None:
        axes.add_artist(layer := PointLabels(axes))
    options = {
        "fontsize": TICK_POINTS,
        "color": TEXT_COLOUR,
        "bbox": LABEL_BACKGROUND,
    } | text_options
    layer.add_labels(np.column_stack([x, y]), map(truncate_label, labels), options, rays)
