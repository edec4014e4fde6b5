"""A matplotlib figure as a list of vector shapes, which r_bridge/R/plot.R draws on any device."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path

from mirkinstat.arrays import Floats
from mirkinstat.r.nodes import EncodedNode, set_attributes

DPI = 300  # the resolution of flattened curves and of embedded images
ALIGNMENTS = {"left": 0.0, "center": 0.5, "right": 1.0}
MAX_LATIN_1 = "\xff"  # the fonts of R's pdf() device end here
MAX_DASH_LENGTH = 15  # R's line type has one hexadecimal digit per dash or gap
SEPARATOR = np.full((1, 2), np.nan)  # between subpaths, as R's lines() and polypath() expect


class Shape(NamedTuple):
    """One drawing operation, on the vertices `start` to `end`, which count from 1.

    The clipping rectangle is in inches. `size` is a line width or a font size in points.
    """

    kind: str
    start: int
    end: int
    left: float
    bottom: float
    right: float
    top: float
    colour: str = ""
    size: float = 0.0
    line_type: str = "solid"
    text: str = ""
    angle: float = 0.0
    alignment: float = 0.0
    font: int = 1
    image: int = 0


def record_figure(figure: Figure, inches: list[float], has_unicode: bool) -> dict[str, Any]:
    """Return the shapes, vertices and images of `figure`, laid out for a size of `inches`.

    Unless R's device `has_unicode`, text beyond Latin-1 is recorded as glyph outlines.
    """
    # Below its default size the labels would overlap, so the figure is scaled down instead.
    scale = min(1.0, *np.divide(inches, figure.get_size_inches()))
    figure.set_dpi(DPI * scale)
    figure.set_size_inches(*np.divide(inches, scale))
    renderer = ShapeRenderer(figure, has_unicode)
    with warnings.catch_warnings():
        if has_unicode:
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the device has its own fonts
        figure.draw(renderer)
    x, y = np.vstack(renderer.vertices).T / DPI
    images = EncodedNode(["list", renderer.images, {}])
    return {"shapes": pd.DataFrame(renderer.shapes), "x": x, "y": y, "images": images}


class ShapeRenderer(RendererBase):
    """Records paths, text and images. The base class reduces all other artists to paths."""

    def __init__(self, figure: Figure, has_unicode: bool) -> None:
        super().__init__()
        self.figure, self.has_unicode = figure, has_unicode
        self.shapes: list[Shape] = []
        self.vertices: list[Floats] = []
        self.images: list[EncodedNode] = []

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self.figure.bbox.width, self.figure.bbox.height

    def points_to_pixels(self, points: Any) -> Any:
        return points * self.figure.dpi / 72

    def draw_path(
        self,
        gc: GraphicsContextBase,
        path: Path,
        transform: Any,
        rgbFace: Any = None,
    ) -> None:
        subpaths = [np.asarray(part) for part in path.to_polygons(transform, closed_only=False)]
        if rgbFace is not None:
            colour = to_hex((rgbFace, gc.get_alpha()) if gc.get_forced_alpha() else rgbFace, True)
            self._add_shape("fill", gc, [p for p in subpaths if len(p) > 2], colour=colour)
        if width := gc.get_linewidth():
            dashes = gc.get_dashes()[1]
            lengths = np.clip(np.rint(np.divide(dashes or (), width)), 1, MAX_DASH_LENGTH)
            self._add_shape(
                "stroke",
                gc,
                subpaths,
                colour=to_hex(gc.get_rgb(), True),
                size=self._scale_points(width),
                line_type="".join(f"{int(length):X}" for length in lengths) or "solid",
            )

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        """Record `s` as text if the device can encode it, and otherwise as glyph outlines."""
        text = s.replace("\N{MINUS SIGN}", "-")
        if not self.has_unicode and max(text, default="") > MAX_LATIN_1:
            super().draw_text(gc, x, y, s, prop, angle, ismath)
            return
        # R's font has other widths, so the text is anchored where it is aligned.
        alignment = ALIGNMENTS[mtext.get_horizontalalignment()] if mtext else 0.5
        offset = alignment * self.get_text_width_height_descent(s, prop, False)[0]
        direction = np.array([[np.cos(np.radians(angle)), np.sin(np.radians(angle))]])
        self._add_shape(
            "text",
            gc,
            [(x, y) + offset * direction],
            colour=to_hex(gc.get_rgb(), True),
            size=self._scale_points(prop.get_size_in_points()),
            text=text,
            angle=angle,
            alignment=alignment,
            font=1 + (prop.get_weight() == "bold") + 2 * (prop.get_style() == "italic"),
        )

    def draw_image(
        self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None
    ) -> None:
        """Record the RGBA pixels `im`, whose first row is the lowest, as R's nativeRaster."""
        height, width = im.shape[:2]
        attributes = {"dim": (height, width), "class": "nativeRaster", "channels": 4}
        self.images.append(set_attributes(["integer", bytearray(im[::-1].data), {}], attributes))
        corners = np.array([[x, y], [x + width, y + height]], float)
        self._add_shape("image", gc, [corners], image=len(self.images))

    def _scale_points(self, points: float) -> float:
        """Return the size in points on R's device of `points` in the figure."""
        return points * self.figure.dpi / DPI

    def _add_shape(
        self, kind: str, gc: GraphicsContextBase, subpaths: list[Floats], **style: Any
    ) -> None:
        """Append a shape, unless `subpaths` is empty or its colour is transparent."""
        if not subpaths or style.get("colour", "").endswith("00"):
            return
        vertices = np.vstack([part for subpath in subpaths for part in (SEPARATOR, subpath)][1:])
        offset = self.shapes[-1].end if self.shapes else 0
        clip_box = gc.get_clip_rectangle() or self.figure.bbox
        left, bottom, right, top = (pixels / DPI for pixels in clip_box.extents)
        self.vertices.append(vertices)
        self.shapes.append(
            Shape(kind, offset + 1, offset + len(vertices), left, bottom, right, top, **style)
        )
