"""Rendering of report figures with matplotlib, in the report style and without pyplot."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.ticker import NullFormatter
lazy from matplotlib import pyplot

from mirkinstat.errors import DataError
from mirkinstat.report.document import Figure
from mirkinstat.report.figures.axes_helpers import TICK_POINTS
from mirkinstat.report.numbers import format_number, is_number
from mirkinstat.report.palette import COLOURS, GRID_COLOUR, MUTED, TEXT_COLOUR
from mirkinstat.report.writers.escaping import replace_control_characters

DPI, PNG_DPI = 150, 200
MAX_VECTOR_SHAPES = 1_500
STYLE = {
    "text.parse_math": False,
    "text.color": TEXT_COLOUR,
    "font.size": 9,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": TEXT_COLOUR,
    "axes.titlesize": 9,
    "axes.axisbelow": True,
    "grid.color": GRID_COLOUR,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": TICK_POINTS,
    "svg.fonttype": "none",
} | {
    f"{axis}tick.{name}": value
    for axis in "xy"
    for name, value in {
        "labelsize": TICK_POINTS,
        "color": MUTED,
        "labelcolor": TEXT_COLOUR,
        "major.width": 0.6,
        "major.size": 3,
    }.items()
}

_settings_lock = RLock()


@contextmanager
def _apply_style(settings: dict[str, Any] | None = None) -> Iterator[None]:
    """Apply `STYLE` and `settings` to the global rcParams under a lock, then restore them."""
    with _settings_lock, matplotlib.style.context(["default", STYLE | (settings or {})]):
        yield


class ReportFigure(matplotlib.figure.Figure):
    """A matplotlib figure that displays in a notebook, and in a window with `show`."""

    def draw(self, renderer: RendererBase) -> None:
        """Draw with mathtext disabled, since tick labels are created at draw time."""
        with _settings_lock, matplotlib.rc_context({"text.parse_math": False}):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save with TrueType fonts, since publishers reject matplotlib's default of Type 3."""
        with _settings_lock, matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def show(self, warn: bool = True) -> None:
        """Open the figure in a window of pyplot's."""
        canvas = pyplot.figure(figsize=tuple(self.get_size_inches()), dpi=self.dpi).canvas
        canvas.figure = self
        self.set_canvas(canvas)
        pyplot.show()

    def _repr_png_(self) -> bytes:
        """Return the PNG bytes that a notebook displays."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def draw_figure(figure: Figure, size: tuple[float, float] | None = None) -> ReportFigure:
    """Return `figure` drawn at `size` inches, by default `figure.size`."""
    if size is not None and not (np.shape(size) == (2,) and all(map(_is_valid_length, size))):
        raise DataError(
            f"size must be a width and a height in inches, such as (3.3, 2.6); got {size!r}."
        )
    with _apply_style():
        canvas = ReportFigure(figsize=figure.size if size is None else size, layout="constrained")
        figure.draw(canvas)
        for axes in canvas.axes:
            _rasterise_if_dense(axes)
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() != "linear" and axis.isDefault_majfmt:  # avoid mathtext
                    axis.set_major_formatter(lambda value, _: format_number(float(f"{value:.12g}")))
                    axis.set_minor_formatter(NullFormatter())
    return canvas


def render_svg(figure: Figure, size: tuple[float, float] | None = None) -> str:
    """Return an `svg` element, with ids that are unique to `figure.name` and selectable text."""
    buffer = io.StringIO()
    with _apply_style({"svg.hashsalt": figure.name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        canvas = draw_figure(figure, size)
        canvas.set_dpi(DPI)
        empty_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # savefig would draw the figure twice.
        FigureCanvasSVG(canvas).print_svg(buffer, metadata=empty_metadata)  # type: ignore[no-untyped-call]
    text = buffer.getvalue()
    text = re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
    text = re.sub(r'(<image [^>]*?) id="[^"]*"', r"\1", text)
    # Inline, the style sheet's rule for * would apply to the whole page.
    text = re.sub(r"<style.*?</style>", "", text, count=1)
    return replace_control_characters(
        re.sub(r"\n\s*", " ", text.replace("<svg", '<svg stroke-linejoin="round"', 1))
    )


def render_pdf(figure: Figure) -> bytes:
    """Return `figure` as the bytes of a PDF file."""
    buffer = io.BytesIO()
    with _apply_style():
        draw_figure(figure).savefig(
            buffer, format="pdf", dpi=2 * DPI, metadata={"CreationDate": None}
        )
    return buffer.getvalue()


def render_png(figure: Figure) -> bytes:
    """Return `figure` as the bytes of a PNG file."""
    buffer = io.BytesIO()
    with _apply_style():
        canvas = draw_figure(figure)
        canvas.set_dpi(PNG_DPI)
        FigureCanvasAgg(canvas).print_png(buffer, pil_kwargs={"compress_level": 1})  # type: ignore[no-untyped-call]
    return buffer.getvalue()


def _is_valid_length(inches: object) -> bool:
    """Return whether `inches` is a positive, finite number."""
    return is_number(inches) and 0 < inches < np.inf


def _rasterise_if_dense(axes: Axes) -> None:
    """Rasterise all but the text of `axes` if it has over `MAX_VECTOR_SHAPES` shapes."""
    layers = [*axes.collections, *axes.lines, *axes.patches]
    shape_count = len(axes.patches) + sum(np.size(line.get_xdata()) for line in axes.lines)
    for collection in axes.collections:
        shape_count += max(np.shape(collection.get_offsets())[0], len(collection.get_paths()))
    if shape_count > MAX_VECTOR_SHAPES:
        for layer in layers:
            layer.set_rasterized(True)
