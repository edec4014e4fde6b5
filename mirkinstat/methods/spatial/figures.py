"""A signal or image beside its reconstruction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.methods.spatial.input import Kind
from mirkinstat.methods.spatial.tiling import Tiling
from mirkinstat.report.document import PHONE_INCHES, Figure
from mirkinstat.report.figures.axes_helpers import add_legend_above, truncate_label
from mirkinstat.report.palette import get_palette_colour

MAX_THUMBNAIL_SIDE = 320  # pixels
MAX_SIGNAL_BINS = 600  # each bin is drawn by its minimum and maximum
MAX_DRAWN_CHANNELS = 4


@dataclass(frozen=True, eq=False)
class Thumbnail(Frozen):
    """The downsampled input, quantised to uint8: value = `offset` + `step_size` · `codes`."""

    codes: Ints
    offset: Floats
    step_size: Floats

    @staticmethod
    def from_pixels(pixels: Floats, kind: Kind) -> Thumbnail:
        """Return the thumbnail of a (height, width, channels) array."""
        downsampled = _downsample(pixels, kind)
        offset, value_range = downsampled.min(axis=(0, 1)), np.ptp(downsampled, axis=(0, 1))
        step_size = np.where(value_range > 0, value_range / 255, 1.0)
        return Thumbnail(
            np.rint((downsampled - offset) / step_size).astype(np.uint8), offset, step_size
        )


def _downsample(pixels: Floats, kind: Kind) -> Floats:
    """Return the first channels, downsampled.

    An image gives (height, width, channels) block means. A signal gives (bins, 2, channels) minima
    and maxima.
    """
    pixels = pixels[:, :, :MAX_DRAWN_CHANNELS]
    if kind == "signal":
        starts = _compute_bin_starts(len(pixels), MAX_SIGNAL_BINS)
        return np.hstack(
            [extremum.reduceat(pixels, starts) for extremum in (np.minimum, np.maximum)]
        )
    for axis, length in enumerate(pixels.shape[:2]):
        starts = _compute_bin_starts(length, MAX_THUMBNAIL_SIDE)
        sizes = np.expand_dims(np.diff(starts, append=length), (1 - axis, 2))
        pixels = np.add.reduceat(pixels, starts, axis) / sizes
    return pixels


def _compute_bin_starts(length: int, max_bins: int) -> Ints:
    """Return the start indices of at most `max_bins` equal bins that cover `length`."""
    return np.arange(0, length, -(-length // max_bins))


def build_reconstruction_figure(
    thumbnail: Thumbnail, tiling: Tiling, kind: Kind, title: str, channels: Any
) -> Figure:
    """Return the figure of the input's thumbnail beside the reconstruction from `tiling`."""
    original = thumbnail.offset + thumbnail.step_size * thumbnail.codes
    decoded = _downsample(tiling.decode_pixels(), kind)
    if kind == "signal":
        positions = _compute_bin_starts(tiling.height, MAX_SIGNAL_BINS)
        names = list(channels[:MAX_DRAWN_CHANNELS])
        draw = partial(_draw_signal, original, decoded, positions, title, names)
        height = 1.3 + 1.5 * original.shape[2]
    else:
        aspect = float(np.clip(tiling.height / tiling.width, 0.25, 1.5))
        draw = partial(_draw_image, original, decoded, aspect, title)
        height = 0.5 + 3.1 * aspect
    caption = f"The {kind} and its reconstruction, with the share of the scatter that it keeps."
    drawn_channels = original.shape[2] if kind == "signal" or len(channels) == 3 else 1
    if drawn_channels < len(channels) and not (kind == "image" and len(channels) == 4):
        caption += f" Of {len(channels)} channels, only the first {drawn_channels} can be shown."
    data = _tabulate_values(original, decoded, tiling, kind, channels)
    compact = PHONE_INCHES, 0.75 * height
    return Figure("reconstruction", caption, draw, (6.4, height), compact, data=data)


def _tabulate_values(
    original: Floats, decoded: Floats, tiling: Tiling, kind: Kind, channels: Any
) -> pd.DataFrame:
    """Return a row per drawn value, located by the first sample or pixel of its bin."""
    if kind == "image":
        channel_count = 3 if original.shape[2] >= 3 else 1
        original, decoded = original[:, :, :channel_count], decoded[:, :, :channel_count]
    rows, columns, channel_indices = np.indices(original.shape).reshape(3, -1)
    location: dict[str, Any]
    if kind == "signal":
        location = {
            "position": _compute_bin_starts(tiling.height, MAX_SIGNAL_BINS)[rows],
            "bound": np.array(["min", "max"])[columns],
        }
    else:
        location = {
            "row": _compute_bin_starts(tiling.height, MAX_THUMBNAIL_SIDE)[rows],
            "column": _compute_bin_starts(tiling.width, MAX_THUMBNAIL_SIDE)[columns],
        }
    return pd.DataFrame(
        location
        | {
            "channel": channels.to_flat_index()[channel_indices],
            "original": original.ravel(),
            "reconstructed": decoded.ravel(),
        }
    )


def _draw_signal(
    original: Floats,
    decoded: Floats,
    positions: Ints,
    title: str,
    names: Sequence[object],
    figure: matplotlib.figure.Figure,
) -> None:
    """Draw a panel per channel from (bins, 2, channels) minima and maxima."""
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    x = positions.repeat(2)
    for channel, axes in enumerate(panels):
        axes.plot(x, original[:, :, channel].ravel(), color="0.7", linewidth=0.8, label="Original")
        fitted = decoded[:, :, channel].ravel()
        axes.plot(
            x,
            fitted,
            color=get_palette_colour(0),
            linewidth=1.1,
            drawstyle="steps-mid",
            label=title,
        )
        axes.set_ylabel(truncate_label(names[channel], 20) if len(names) > 1 else "Value")
    panels[-1].set_xlabel("Position")
    add_legend_above(figure, *panels[0].get_legend_handles_labels())


def _draw_image(
    original: Floats, decoded: Floats, aspect: float, title: str, figure: matplotlib.figure.Figure
) -> None:
    """Draw two (height, width, channels) images side by side on a common intensity scale."""
    drawn_channels = slice(3) if original.shape[2] >= 3 else 0
    images = original[:, :, drawn_channels], decoded[:, :, drawn_channels]
    low, high = images[0].min(), images[0].max()
    for axes, image, name in zip(figure.subplots(1, 2), images, ("Original", title), strict=True):
        scaled = np.clip((image - low) / ((high - low) or 1), 0, 1)
        axes.imshow(scaled, "gray", vmin=0, vmax=1, interpolation="none", aspect="auto")
        axes.set_title(name, wrap=True)
        axes.set(xticks=[], yticks=[], box_aspect=aspect)
        axes.spines[:].set_visible(False)
