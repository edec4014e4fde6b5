"""The WordprocessingML of a formatted table."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.sax.saxutils import escape

from docx.oxml.ns import nsdecls

from mirkinstat.report import palette
from mirkinstat.report.tables import page_layout
from mirkinstat.report.tables.formatted_table import SHADE_LEVELS, Entry, Grid, Row
from mirkinstat.report.writers.escaping import replace_control_characters

TWIPS_PER_POINT = 20
TABLE_POINTS = 9
MIN_TABLE_SCALE = 0.9
MAX_UNBROKEN_ROWS = 30  # a table with no more rows stays on one page
MAX_SHADE_OPACITY = 0.48
NAMESPACE = nsdecls("w")
RULE = 'w:val="single" w:sz="4" w:color="8C959F"'
NEXT_ROW = "</w:tr><w:tr><w:trPr><w:cantSplit/></w:trPr>"


def format_panels(grid: Grid, page_points: float) -> list[str]:
    """Return a `w:tbl` element for each panel of columns that fits the width `page_points`."""
    points = page_points - TABLE_POINTS  # the outer margins of the cells
    layout = page_layout.compute_latex_layout(grid, points, 0, MIN_TABLE_SCALE)
    em_points = layout.em * min(1, points / layout.points)
    printers = (PanelPrinter(grid, panel, layout, em_points) for panel in layout.panels)
    return ["".join(printer.generate_xml()) for printer in printers]


@dataclass(frozen=True)
class PanelPrinter:
    """Prints the columns `widths` (in ems) as XML. python-docx's cell objects are too slow."""

    grid: Grid
    widths: dict[int, float]
    layout: page_layout.LatexLayout
    em_points: float

    def generate_xml(self) -> Iterator[str]:
        """Yield the parts of the element `w:tbl`."""
        grid, margin = self.grid, f'w:w="{self._convert_ems(self.layout.gap / 2)}" w:type="dxa"'
        widths = [self._convert_ems(width + self.layout.gap) for width in self.widths.values()]
        yield (
            f'<w:tbl {NAMESPACE}><w:tblPr><w:tblStyle w:val="ReportTable"/>'
            f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
            f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar>"
            '<w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr><w:tblGrid>'
        )
        yield from (f'<w:gridCol w:w="{width}"/>' for width in widths)
        yield "</w:tblGrid><w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>"
        for j in self.widths:
            yield self._format_cell(j, Entry(grid.columns[j].text, colour=grid.columns[j].colour))
        is_short = sum(1 + bool(row.group) for row in grid.rows) <= MAX_UNBROKEN_ROWS
        for row in grid.rows:
            if row.group:
                yield NEXT_ROW + self._format_cell(0, row.group, span=len(widths))
            keeps = is_short and row is not grid.rows[-1]
            yield NEXT_ROW
            yield from (self._format_cell(j, row.entries[j], row, keeps) for j in self.widths)
        yield "</w:tr></w:tbl>"

    def _convert_ems(self, ems: float) -> int:
        """Return `ems` in twips."""
        return round(ems * self.em_points * TWIPS_PER_POINT)

    def _format_cell(
        self, j: int, entry: Entry, row: Row | None = None, keeps: bool = True, span: int = 1
    ) -> str:
        """Return a cell of `row`, or else a heading. `keeps` forbids a page break after it."""
        column, layout = self.grid.columns[j], self.layout
        width = span * layout.gap + (sum(self.widths.values()) if span > 1 else self.widths[j])
        rules = {"top": row and row.starts_totals, "left": column.starts_totals}
        borders = "".join(f"<w:{side} {RULE}/>" for side, has_rule in rules.items() if has_rule)
        indent = self._convert_ems(row.indent) if row and not j else 0
        padding = self._convert_ems(_measure_right_padding(entry, layout.asides[j])) if row else 0
        is_centred = bool(column.aside_length) and (not row or layout.is_stacked)
        alignment = "left" if not column.is_numeric else "center" if is_centred else "right"
        style = "TableText" if row else "TableHeading"
        size = f'<w:sz w:val="{int(2 * self.em_points)}"/>' * (self.em_points < TABLE_POINTS)
        return (
            f'<w:tc><w:tcPr><w:tcW w:w="{self._convert_ems(width)}" w:type="dxa"/>'
            + f'<w:gridSpan w:val="{span}"/>' * (span > 1)
            + (borders and f"<w:tcBorders>{borders}</w:tcBorders>")
            + _format_shading(entry.shade)
            + f'<w:vAlign w:val="{"center" if row else "bottom"}"/></w:tcPr><w:p><w:pPr>'
            + f'<w:pStyle w:val="{style}"/>{"<w:keepNext/>" * keeps}'
            + f'<w:ind w:left="{indent}" w:right="{padding}"/><w:jc w:val="{alignment}"/>'
            + f"<w:rPr>{size}</w:rPr></w:pPr>{_format_runs(entry, size, layout.is_stacked)}"
            + "</w:p></w:tc>"
        )


def _measure_right_padding(entry: Entry, max_aside_ems: float) -> float:
    """Return the right indent in ems that aligns the decimal point or parenthesis of `entry`."""
    if entry.wraps or not max_aside_ems:
        return page_layout.DIGIT_EMS * entry.padding_width
    measure = page_layout.estimate_text_width
    return max_aside_ems - (measure(entry.aside) or -measure(" "))


def _format_runs(entry: Entry, properties: str, is_stacked: bool) -> str:
    """Return the XML of the swatch, text and aside of `entry`, with these run `properties`."""

    def format_run(text: str, colour: str = "", prefix: str = "") -> str:
        content = f'<w:t xml:space="preserve">{escape(replace_control_characters(text))}</w:t>'
        colour = colour and f'<w:color w:val="{colour[1:]}"/>'
        return f"<w:r><w:rPr>{colour}{properties}</w:rPr>{prefix}{content}</w:r>"

    swatch = format_run("■\N{NO-BREAK SPACE}", entry.colour) if entry.colour else ""
    if is_stacked and entry.aside:
        return swatch + format_run(entry.text) + format_run(entry.aside, prefix="<w:br/>")
    return swatch + format_run(f"{entry.text} {entry.aside}".strip())


def _format_shading(shade: int) -> str:
    """Return the XML of the fill for the level `shade`, or "" if it is 0."""
    if not shade:
        return ""
    channels = bytes.fromhex((palette.POSITIVE if shade > 0 else palette.NEGATIVE)[1:])
    opacity = MAX_SHADE_OPACITY * abs(shade) / SHADE_LEVELS
    fill = bytes(round(255 + opacity * (channel - 255)) for channel in channels).hex()
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{fill}"/>'
