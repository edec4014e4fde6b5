"""The table of output formats. To add a format, write one module and add one row to `WRITERS`.

A writer's module is imported on first use, so importing this one is cheap.
"""

import pkgutil
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Unpack

lazy import pandas as pd

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.errors import DataError
lazy from mirkinstat.report.document import Document
lazy from mirkinstat.report.options import ReportOptions

# Called with the path of each figure file that a writer creates or replaces beside a report.
on_figure_written = ContextVar[Callable[[Path], None] | None]("on_figure_written", default=None)


class Reportable(Protocol):
    """The interface of a result that writers depend on. `ITEXResult` implements it."""

    def document(self, **options: Unpack[ReportOptions]) -> Document: ...

    def save(self, path: FilePath) -> None: ...

    def _get_export_tables(self, options: ReportOptions) -> Mapping[str, pd.DataFrame]: ...


@dataclass(frozen=True)
class Writer:
    """An output format.

    Attributes
    ----------
    description
        A noun phrase for help texts.
    entry_point
        The "module:name" of a callable with the parameters of `write`.
    """

    description: str
    entry_point: str

    def write(self, result: Reportable, path: FilePath, options: ReportOptions) -> None:
        """Write `result` to `path`. Options that do not apply to the format are ignored."""
        pkgutil.resolve_name(self.entry_point)(result, path, options)


WRITERS: Mapping[str, Writer] = {
    ".html": Writer("HTML report", f"{__package__}.jinja:HTML.write"),
    ".htm": Writer("HTML report", f"{__package__}.jinja:HTML.write"),
    ".tex": Writer("LaTeX report", f"{__package__}.jinja:LATEX.write"),
    ".md": Writer("Markdown report", f"{__package__}.jinja:MARKDOWN.write"),
    ".txt": Writer("plain-text report", f"{__package__}.jinja:TEXT.write"),
    ".docx": Writer("Word report", f"{__package__}.docx:write_docx"),
    ".xlsx": Writer("Excel workbook of the tables", f"{__package__}.excel:write_workbook"),
    ".json": Writer("saved result", f"{__package__}.saved_result:write_saved_result"),
}


def get_writer(path: FilePath) -> Writer:
    """Return the writer for the suffix of `path`, ignoring case, or raise `DataError`."""
    suffix = Path(path).suffix
    if suffix.lower() not in WRITERS:
        raise DataError(
            f"Cannot tell which format {path} should have: its suffix is {suffix!r}, "
            f"expected one of {', '.join(WRITERS)}."
        )
    return WRITERS[suffix.lower()]
