"""The base class of all results."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, Unpack, overload

import pandas as pd
lazy import matplotlib.figure

from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.feature import Feature
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.report import outline
from mirkinstat.report.document import Document, Element, Section, Statistics, Style
from mirkinstat.report.options import (
    Names,
    ReportOptions,
    create_style,
    validate_names,
    validate_report_options,
)
from mirkinstat.report.writers.registry import WRITERS, get_writer
lazy from mirkinstat.report.figures.canvas import draw_figure
lazy from mirkinstat.report.tables.formatted_table import format_table
lazy from mirkinstat.report.writers.jinja import HTML, LATEX, MARKDOWN, TEXT, render_document
lazy from mirkinstat.results.serialization import dumps


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ITEXResult(Frozen, ABC):
    """A decomposition T = Σ contributions + L², and the tables that explain it.

    Attributes
    ----------
    method
        The name of the function that made the result.
    title
        The default title of its report.
    decomposition
        The scatter, the contributions and the residual.
    notes
        Everything that was dropped, converted or assumed, a sentence each.
    """

    kind: ClassVar[str]

    method: str
    title: str
    decomposition: Decomposition
    notes: tuple[str, ...]

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Every table of the result, by name."""
        return {"decomposition": self.decomposition.to_frame(), **self._build_tables()}

    @property
    def variable_labels(self) -> dict[Hashable, str]:
        """The text that reports show for a feature, by column name. `tables` keep the names."""
        labels = getattr(self, "treatment", {}).get("variable_label", {})
        return {name: label for name, label in labels.items() if label}

    def formatted(
        self,
        table: str,
        *,
        digits: int | None = None,
        names: Names | None = None,
        statistics: Statistics | None = None,
    ) -> pd.DataFrame:
        """A table as the report prints it, in a frame of text to display, copy or export.

        `formatted("profile")` has cells such as "3,711 (436)" and "44 (20.0%)". `table` is a key
        of `tables`, and the options are those of `write`.
        """
        document = self.document(table=table, digits=digits, names=names, statistics=statistics)
        return format_table(document.tables[table], int(digits or Style.digits)).to_frame()

    def statistics(self) -> dict[str, float | int | str]:
        """The result in one row: its headline figures, by name."""
        decomposition = self.decomposition
        return {
            "method": self.method,
            "total": decomposition.total,
            "explained": decomposition.explained,
            "residual": decomposition.residual,
            "share": decomposition.share,
        }

    def summary(self) -> str:
        """The finding in a few lines."""
        style = Style(variable_labels=self.variable_labels)
        finding = self._apply_variable_labels()._build_finding(style)
        document = outline.build_summary_document(self.title, finding, self.notes)
        return str(render_document(document, "txt")).rstrip()

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str | None:
        """Return the HTML that a notebook displays: the finding, first table and notes."""
        return render_document(self._build_brief_document(), "html", template="notebook")

    def _build_brief_document(self) -> Document:
        """Return the document of the finding, the first table and the first notes."""
        style = Style(variable_labels=self.variable_labels)
        labelled = self._apply_variable_labels()
        finding, sections = labelled._build_finding(style), labelled._build_brief_sections(style)
        return outline.build_summary_document(
            self.title, finding, self.notes, outline.label_tables(sections, style)
        )

    def plot(
        self,
        name: str | None = None,
        *,
        names: Names | None = None,
        statistics: Statistics | None = None,
        size: tuple[float, float] | None = None,
    ) -> matplotlib.figure.Figure:
        """One figure of the report, by default the first, as a matplotlib figure.

        The names are the keys of `document().figures`: for a partition, "profile", "map",
        "contributions" and "evidence". In a notebook it displays as a cell's last line.
        In a script, call its `show()` or `savefig(path)`.
        `size` is its width and height in inches; its text keeps its size in points.
        """
        figures = self.document(names=names, statistics=statistics).figures
        if not figures:
            raise DataError("This result has nothing to plot. Its summary says what was found.")
        if name is not None and name not in figures:
            raise make_unknown_name_error("figure", name, figures)
        return draw_figure(figures[name or next(iter(figures))], size)

    def document(self, **options: Unpack[ReportOptions]) -> Document:
        """What the report says, before any format. With `table`, it holds that table alone."""
        style, sections = self._build_styled_sections(options)
        title = options.get("title")
        if (name := options.get("table")) is not None:
            table = outline.get_full_table(name, sections, self.tables, style, title)
            return Document(table.caption, (Section(name, "", (table,)),))
        return Document(
            title or self.title, outline.select_sections(sections, options.get("sections"))
        )

    @overload
    def to_html(self, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
    @overload
    def to_html(self, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
    def to_html(self, path: FilePath | None = None, **options: Unpack[ReportOptions]) -> str | None:
        """The report as one self-contained page.

        The options, as in `write`: title, digits, names, statistics, sections, table, templates.
        """
        return HTML.write(self, path, options)

    @overload
    def to_latex(self, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
    @overload
    def to_latex(self, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
    def to_latex(
        self, path: FilePath | None = None, **options: Unpack[ReportOptions]
    ) -> str | None:
        """The report as a LaTeX document, or one table to input.

        The options, as in `write`: title, digits, names, statistics, sections, table, templates.
        """
        return LATEX.write(self, path, options)

    @overload
    def to_markdown(self, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
    @overload
    def to_markdown(self, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
    def to_markdown(
        self, path: FilePath | None = None, **options: Unpack[ReportOptions]
    ) -> str | None:
        """The report in Markdown. See `write` for the options."""
        return MARKDOWN.write(self, path, options)

    @overload
    def to_text(self, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
    @overload
    def to_text(self, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
    def to_text(self, path: FilePath | None = None, **options: Unpack[ReportOptions]) -> str | None:
        """The report as plain text, without figures. See `write` for the options."""
        return TEXT.write(self, path, options)

    def to_docx(self, path: FilePath, **options: Unpack[ReportOptions]) -> None:
        """Write the report as a Word document. See `write` for the options."""
        WRITERS[".docx"].write(self, path, options)

    def to_excel(self, path: FilePath, *, names: Names | None = None) -> None:
        """Write a workbook with a sheet for each of `tables`, whole and at full precision."""
        WRITERS[".xlsx"].write(self, path, {"names": names})

    def save(self, path: FilePath) -> None:
        """Write the result as JSON, which `mirkinstat.load` reads back."""
        write_file(path, dumps(self))

    def write(self, path: FilePath, **options: Unpack[ReportOptions]) -> None:
        """Write the format that the path ends with: .html, .docx, .tex, .md, .txt, .xlsx or .json.

        A workbook takes only `names` and `table`, and the saved result no option.

        Parameters
        ----------
        title
            The title of the report, or the caption of the table.
        digits
            Significant digits; 3 by default.
        names
            Names for the clusters: a mapping from their labels, or a list in their order.
        statistics
            For a partition's profile: "mean", "median", "count" or "top_two", by feature or for
            all features that have it.
        sections
            The names of the sections to keep, in the order given.
        table
            A key of `tables`: that table alone, and whole.
        templates
            A directory of templates that replace the package's own.
        """
        validate_report_options(options)
        get_writer(path).write(self, path, options)

    def _build_styled_sections(self, options: ReportOptions) -> tuple[Style, tuple[Section, ...]]:
        """Validate `options`, and return their `Style` and all sections of the report."""
        validate_report_options(options)
        if options.get("statistics") and self.kind != "partition":
            raise DataError(f"statistics applies to a partition's profile, not to {self.method}.")
        terms = self.decomposition.contributions.index
        style = replace(create_style(options, terms), variable_labels=self.variable_labels)
        labelled = self._apply_variable_labels()
        sections = outline.assemble_sections(
            labelled._build_finding(style), labelled._build_sections(style), self.notes
        )
        validate_names(style, terms)
        return style, outline.label_tables(sections, style)

    def _get_export_tables(self, options: ReportOptions) -> Mapping[str, pd.DataFrame]:
        """Return the unformatted tables, with the options `names` and `table` applied."""
        tables = self.tables
        if (names := options.get("names")) is not None:
            style, _ = self._build_styled_sections({"names": names})
            tables = {
                key: outline.rename_terms(
                    table, lambda label, _: style.get_custom_name(label) or label
                )
                for key, table in {**tables, **self._build_named_tables(style)}.items()
            }
        if (name := options.get("table")) is not None:
            if name not in tables:
                raise make_unknown_name_error("table", name, tables)
            tables = {name: tables[name]}
        return tables

    @abstractmethod
    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the untruncated tables by name. The first has a row per term."""

    @abstractmethod
    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the lead paragraph and list that state the finding. They form the summary."""

    @abstractmethod
    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the sections between the finding and the notes. `plot` draws the first figure."""

    def _apply_variable_labels(self) -> Self:
        """Return the result to report. By default `Style` applies the labels, so it is `self`."""
        return self

    def _build_brief_sections(self, style: Style) -> tuple[Section, ...]:
        """Return sections that include the table of the brief document; by default, all."""
        return self._build_sections(style)

    def _build_named_tables(self, style: Style) -> dict[str, pd.DataFrame]:
        """Return the `tables` whose cells mention clusters, with the names in `style` applied."""
        return {}

    def _get_fitted_features(self) -> Sequence[Feature]:
        """Return the features against which new rows are encoded, if the result accepts any."""
        coding = getattr(getattr(self, "active", self), "coding", None)
        return coding.features if coding else ()

    def _get_assignments(self) -> pd.DataFrame | None:
        """Return the label, scores or memberships of each input row, on its index, or None."""
        return None
