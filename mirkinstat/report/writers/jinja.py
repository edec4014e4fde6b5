"""The writers of HTML, LaTeX, Markdown and plain text, which render Jinja templates."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from mirkinstat import __version__
from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.errors import DataError
from mirkinstat.report import palette
from mirkinstat.report.document import Document, Element, Figure, Style, Table
from mirkinstat.report.options import ReportOptions
from mirkinstat.report.tables import page_layout
from mirkinstat.report.tables.formatted_table import SHADE_LEVELS, Grid, format_table
from mirkinstat.report.truncation import truncate_document
from mirkinstat.report.writers import escaping
from mirkinstat.report.writers.registry import Reportable, on_figure_written
from mirkinstat.report.writers.text import render_text_table, wrap_paragraph
lazy from mirkinstat.report.figures import canvas

TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"


@dataclass(frozen=True, eq=False)
class TemplateFormat:
    """An output format that is rendered from the templates ``*.EXTENSION.j2``.

    Attributes
    ----------
    environment_options
        Keyword arguments for `jinja2.Environment`.
    render_figure
        Encodes a figure. If None, the format omits figures.
    figure_extension
        The extension of the figure files next to the report. If None, figures are inline.
    max_bytes
        Above this size the output omits the print panels, which duplicate every cell.
    """

    extension: str
    environment_options: Mapping[str, Any] = field(default_factory=dict)
    render_figure: Callable[[Figure], str | bytes] | None = None
    figure_extension: str | None = None
    max_bytes: int | None = None

    def write(
        self, result: Reportable, path: FilePath | None, options: ReportOptions
    ) -> str | None:
        """Write the report of `result` to `path`, or return its text if `path` is None."""
        document, table_name = result.document(**options), options.get("table")
        return render_document(
            document if table_name is None else document.tables[table_name],
            self.extension,
            path,
            digits=int(options.get("digits") or Style.digits),
            templates=options.get("templates"),
        )


# The lambdas defer the import of matplotlib until a figure is rendered.
HTML = TemplateFormat(
    "html",
    environment_options={"autoescape": True},
    render_figure=lambda figure: canvas.render_svg(figure, figure.compact),
    max_bytes=1_900_000,
)
LATEX = TemplateFormat(
    "tex",
    environment_options={
        "block_start_string": "<%",
        "block_end_string": "%>",
        "variable_start_string": "<<",
        "variable_end_string": ">>",
        "comment_start_string": "<#",
        "comment_end_string": "#>",
    },
    render_figure=lambda figure: canvas.render_pdf(figure),
    figure_extension="pdf",
)
MARKDOWN = TemplateFormat(
    "md", render_figure=lambda figure: canvas.render_svg(figure), figure_extension="svg"
)
TEXT = TemplateFormat("txt")
TEMPLATE_FORMATS = {entry.extension: entry for entry in (HTML, LATEX, MARKDOWN, TEXT)}


def render_document(
    content: Document | Table,
    extension: str,
    path: FilePath | None = None,
    *,
    digits: int = 3,
    templates: FilePath | None = None,
    template: str = "report",
) -> str | None:
    """Write a document or an untruncated table to `path`, or return its text if `path` is None."""
    output_format = TEMPLATE_FORMATS[extension]
    template_directory = None if templates is None else Path(templates).expanduser().resolve()
    if template_directory and not template_directory.is_dir():
        raise DataError(f"templates must be an existing directory; got {str(templates)!r}.")
    figure_files: dict[str, str | bytes] = {}

    def get_figure_source(figure: Figure) -> str | bytes:
        """Return the inline markup, the name of a new entry of `figure_files`, or "" to omit."""
        if output_format.render_figure is None:
            return ""
        if output_format.figure_extension is None:
            return output_format.render_figure(figure)
        if path is None:
            return ""
        stem = _sanitise_name(f"{Path(path).stem}-{figure.name}")
        file_name = f"{stem}.{output_format.figure_extension}"
        figure_files[file_name] = output_format.render_figure(figure)
        return file_name

    context: dict[str, Any]
    if isinstance(content, Table):
        template, context = "table", {"table": format_table(content, digits)}
        context["label"] = _sanitise_name(content.name if path is None else Path(path).stem)
    else:
        context = build_report_context(truncate_document(content), digits, get_figure_source)
    try:
        environment = _create_environment(output_format, template_directory)
        compiled_template = environment.get_template(f"{template}.{extension}.j2")
        text = compiled_template.render(context, print_panels=template != "notebook")
        if output_format.max_bytes and len(text.encode()) > output_format.max_bytes:
            text = compiled_template.render(context, print_panels=False)
    except jinja2.TemplateError as error:
        raise DataError(
            f"Cannot render a template in {templates or TEMPLATE_DIRECTORY}: {error}."
        ) from error
    if path is None:
        return text
    write_file(path, text)
    for file_name, file_content in figure_files.items():
        figure_path = Path(path).with_name(file_name)
        write_file(figure_path, file_content)
        if callback := on_figure_written.get():
            callback(figure_path)
    return None


def build_report_context(
    document: Document, digits: int, get_figure_source: Callable[[Figure], str | bytes]
) -> dict[str, Any]:
    """Return the variables of a report template. Only a term's first table defines it."""
    defined_terms: set[object] = set()
    count_by_kind: Counter[str] = Counter()

    def build_part(element: Element) -> dict[str, Any]:
        kind = type(element).__name__.lower()
        content: Element | Grid = element
        source = get_figure_source(element) if isinstance(element, Figure) else None
        if isinstance(element, Table):
            content = format_table(element, digits)
            content = replace(content, terms=[t for t in content.terms if t not in defined_terms])
            defined_terms.update(content.terms)
        count_by_kind[kind] += 1
        return {"kind": kind, "content": content, "number": count_by_kind[kind], "source": source}

    sections = []
    for section in document.sections:
        parts = [part for part in map(build_part, section.elements) if part["source"] != ""]
        if parts:
            sections.append(
                {
                    "name": section.name,
                    "title": section.title,
                    "parts": parts,
                    "starts_page": section.name == document.first_appendix,
                }
            )
    return {"title": document.title, "sections": sections}


def _sanitise_name(name: str) -> str:
    """Return `name` safe for LaTeX and URLs, with a checksum appended if it was altered."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")
    return name if safe == name else f"{safe}-{zlib.crc32(ascii(name).encode()):08x}"


@cache
def _create_environment(
    output_format: TemplateFormat, template_directory: Path | None
) -> jinja2.Environment:
    """Return an environment that searches `template_directory` before the built-in templates.

    "default/NAME" always resolves to the built-in template.
    """
    builtin_loader = jinja2.FileSystemLoader(TEMPLATE_DIRECTORY)
    loaders = [
        jinja2.FileSystemLoader(template_directory or []),
        builtin_loader,
        jinja2.PrefixLoader({"default": builtin_loader}),
    ]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        cache_size=0 if template_directory else 20,
        **output_format.environment_options,
    )
    environment.filters.update(
        tex=escaping.escape_latex,
        md=escaping.escape_markdown,
        line=escaping.replace_control_characters,
        latex_fallback=escaping.get_latex_fallback,
        code_point=lambda character: f"{ord(character):04X}",
        unsupported_characters=escaping.find_unsupported_characters,
        needs_t1_encoding=escaping.T1_CHARACTER.search,
        non_latin_letters=escaping.find_non_latin_letters,
        wrap=wrap_paragraph,
        text_width=page_layout.estimate_text_width,
        latex_layout=page_layout.compute_latex_layout,
        print_layout=page_layout.compute_print_layout,
        text_table=render_text_table,
    )
    environment.globals.update(
        version=__version__,
        palette=palette,
        shades=SHADE_LEVELS,
        get_colour=palette.get_palette_colour,
    )
    return environment
