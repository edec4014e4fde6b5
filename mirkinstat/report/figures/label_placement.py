"""Tick and point labels whose positions are computed at draw time, from the size of the axes."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import Locator
from matplotlib.transforms import Bbox, IdentityTransform
from numpy.typing import NDArray

from mirkinstat.report.palette import MUTED

MAX_LABELS = 80  # per call of `add_labels`
GAP_POINTS = 5
TICK_SPACING_POINTS = 10  # the extent of a tick label along its axis
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
OFFSET_FACTORS = (1, 3, 5.5, 8)  # multiples of GAP_POINTS


class _StridedLocator(Locator):
    """Locates ticks in range(tick_count) at the smallest stride at which labels do not overlap."""

    def __init__(self, owner: Axis, tick_count: int) -> None:
        self.owner, self.tick_count = owner, tick_count

    def __call__(self) -> Sequence[float]:
        box = self.owner.axes.bbox
        length = box.width if isinstance(self.owner, XAxis) else box.height
        points = max(length * 72 / self.owner.axes.figure.dpi, 1)
        return range(0, self.tick_count, math.ceil(self.tick_count * TICK_SPACING_POINTS / points))


def set_tick_labels(axis: Axis, names: Sequence[str]) -> None:
    """Label the positions 0, 1, … of `axis` with as many of `names` as fit."""
    by_position = dict(enumerate(names))
    axis.set_major_locator(_StridedLocator(axis, len(names)))
    axis.set_major_formatter(lambda position, _: by_position.get(round(position), ""))


class PointLabels(Artist):
    """Draws each label at the nearest free position, with a leader line if it is distant."""

    zorder = 5

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self.owner = axes
        self.labels: list[tuple[NDArray[Any], Text]] = []
        self.rays: list[NDArray[Any]] = []

    def add_labels(
        self, points: NDArray[Any], labels: Iterable[str], options: dict[str, Any], rays: bool
    ) -> None:
        """Append `labels` for `points` (n, 2), at a lower priority than the existing labels."""
        self.rays += list(points) * rays
        for point, label in islice(zip(points, labels, strict=True), MAX_LABELS):
            text = Text(text=label, ha="center", va="center", parse_math=False, **options)
            text.set(figure=self.owner.figure, transform=IdentityTransform())
            self.labels.append((point, text))

    def draw(self, renderer: RendererBase) -> None:
        """Draw the labels that have a free position."""
        gap, to_screen = GAP_POINTS * self.owner.figure.dpi / 72, self.owner.transData.transform
        legend = self.owner.get_legend()
        occupied_boxes = [legend.get_window_extent(renderer)] if legend else []
        anchors = [to_screen(point) for point, _ in self.labels]
        marker_boxes = [Bbox([anchor - 0.8 * gap, anchor + 0.8 * gap]) for anchor in anchors]
        lines = [Path(to_screen(np.outer((0, 1), tip))) for tip in self.rays]
        for anchor, (point, text) in zip(anchors, self.labels, strict=True):
            half_size = np.array(text.get_window_extent(renderer).size) / 2
            outward_scores = DIRECTIONS @ point / np.hypot(*DIRECTIONS.T)
            directions = (
                DIRECTIONS[np.argsort(-outward_scores, kind="stable")] if self.rays else DIRECTIONS
            )
            for offset_factor, direction in product(OFFSET_FACTORS, directions):
                end = anchor + direction * offset_factor * gap
                box = Bbox([end + (direction - 1) * half_size, end + (direction + 1) * half_size])
                if self.owner.bbox.count_contains(box.corners()) < 4:
                    continue
                if box.count_overlaps(occupied_boxes + marker_boxes) or _any_intersects(
                    lines, [box]
                ):
                    continue
                if offset_factor > 1:
                    ends = np.array([anchor + 0.6 * gap * direction, end])
                    if _any_intersects([Path(ends)], occupied_boxes):
                        continue
                    lines.append(Path(ends))
                    Line2D(*ends.T, color=MUTED, linewidth=0.5).draw(renderer)
                occupied_boxes.append(box.padded(gap / 4))
                text.set_position(end + direction * half_size)
                text.draw(renderer)
                break


def _any_intersects(lines: list[Path], boxes: list[Bbox]) -> bool:
    """Return whether any of `lines` intersects any of `boxes`."""
    return any(line.intersects_bbox(box, filled=False) for line, box in product(lines, boxes))
