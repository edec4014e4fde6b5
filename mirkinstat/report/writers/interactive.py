"""The writer of the interactive page: its data, scripts and chart library in one HTML file."""

import base64
import gzip
import json
import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
lazy import vl_convert

from mirkinstat import __version__
from mirkinstat.report import palette
from mirkinstat.report.document import Document
from mirkinstat.report.writers.escaping import replace_control_characters
from mirkinstat.report.writers.jinja import render_document

ASSET_DIRECTORY = Path(__file__).with_name("assets")
SCRIPTS = "state dom charts tree map decomposition contrast cards tables exports main"
MAX_PAGE_BYTES = 2_900_000
# After the report's palette, more of Paul Tol's colours, so that 15 clusters all differ.
COLOURS = (*palette.COLOURS, "#999933", "#44aa99", "#aa4499", "#ddcc77", "#661100", "#117733")
FRAME = Markup(
    '<iframe title="{title}" sandbox="allow-scripts allow-downloads" '
    'style="width:100%;height:820px;border:1px solid #d1d9e0" srcdoc="{page}"></iframe>'
)


def render_page(content: dict[str, Any], fallback: Document) -> str:
    """Return the page for `content`. Viewers that run no scripts show `fallback`."""
    theme = {
        "colours": COLOURS,
        "text": palette.TEXT_COLOUR,
        "muted": palette.MUTED,
        "grid": palette.GRID_COLOUR,
        "positive": palette.POSITIVE,
        "negative": palette.NEGATIVE,
    }
    payload = json.dumps(_convert_to_json(content | {"theme": theme}), separators=(",", ":"))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSET_DIRECTORY),
        autoescape=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html.j2").render(
        title=replace_control_characters(fallback.title),
        version=__version__,
        theme=theme,
        fallback=Markup(render_document(fallback, "html", template="notebook")),
        # Base64 has no character that could end the element, whatever the users' text.
        payload=base64.b64encode(gzip.compress(payload.encode(), 6, mtime=0)).decode(),
        vega_version=vl_convert.get_vega_version(),
        library=Markup(_bundle_vega()),
        style=Markup(_read_asset("page.css")),
        script=Markup("\n".join(_read_asset(f"{name}.js") for name in SCRIPTS.split())),
    )


def embed_page(page: str, title: str) -> str:
    """Return `page` in a sandboxed frame, on one line, which Markdown leaves intact."""
    return str(FRAME.format(title=title, page=page)).replace("\n", "&#10;")


def _read_asset(name: str) -> str:
    """Return the text of the file `name` in `ASSET_DIRECTORY`."""
    return (ASSET_DIRECTORY / name).read_text("utf-8")


@cache
def _bundle_vega() -> str:
    """Return a module that defines `window.vegaEmbed`, from the libraries inside vl-convert."""
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def _convert_to_json(value: Any) -> Any:
    """Return `value` with NumPy values as Python ones, and None for non-finite numbers."""
    if isinstance(value, np.ndarray | np.generic):
        is_finite = value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if is_finite else _convert_to_json(value.tolist())
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_convert_to_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
