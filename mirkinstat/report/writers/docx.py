"""The writer of Word documents. Formatting is in named styles, which a user can redefine."""

import io
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor

from mirkinstat import __version__
from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.report import palette
from mirkinstat.report.document import Figure, Items, Style
from mirkinstat.report.options import ReportOptions
from mirkinstat.report.tables.formatted_table import Grid, format_table
from mirkinstat.report.truncation import truncate_document
from mirkinstat.report.writers.docx_tables import NAMESPACE, TABLE_POINTS, format_panels
from mirkinstat.report.writers.escaping import replace_control_characters
from mirkinstat.report.writers.jinja import build_report_context
from mirkinstat.report.writers.registry import Reportable
lazy from mirkinstat.report.figures.canvas import render_png

PAGE_WIDTH, PAGE_HEIGHT, MARGIN = Mm(210), Mm(297), Mm(20)
TEXT_POINTS = PAGE_WIDTH.pt - 2 * MARGIN.pt
MAX_FIGURE_INCHES = (TEXT_POINTS / 72, 8.8)
FIGURE_SCALE = 0.85  # makes the labels of a figure as large as the text of a table
# Font size, space before and space after in points, then boldness and colour.
PARAGRAPH_STYLES = {
    "Normal": (10.5, 7, 4, False, palette.TEXT_COLOUR),
    "Title": (22, 0, 12, True, palette.TEXT_COLOUR),
    "Heading 1": (14, 18, 6, True, palette.TEXT_COLOUR),
    "Lead": (12, 0, 4, False, palette.TEXT_COLOUR),
    "List Bullet": (10.5, 3, 2, False, palette.TEXT_COLOUR),
    "List Continue": (9.5, 0, 1, False, palette.MUTED),
    "Caption": (9.5, 10, 5, False, palette.TEXT_COLOUR),
    "Figure": (10.5, 10, 0, False, palette.TEXT_COLOUR),
    "Note": (8.5, 3, 2, False, palette.MUTED),
    "Table Text": (TABLE_POINTS, 1.5, 1.5, False, palette.TEXT_COLOUR),
    "Table Heading": (TABLE_POINTS, 2, 1.5, True, palette.TEXT_COLOUR),
    "Footer": (8.5, 0, 0, False, palette.MUTED),
}
STYLE_BY_ROLE = {"lead": "Lead", "body": "Normal", "note": "Note"}
TABLE_STYLE = f"""<w:style {NAMESPACE} w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="Report Table"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/>
</w:tblBorders></w:tblPr><w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders>
<w:bottom w:val="single" w:sz="4"/></w:tcBorders></w:tcPr></w:tblStylePr></w:style>"""


def write_docx(result: Reportable, path: FilePath, options: ReportOptions) -> None:
    """Write the report of `result` to `path`. The option `templates` does not apply."""
    document, digits = result.document(**options), int(options.get("digits") or Style.digits)
    output = _create_document(document.title)
    if (table_name := options.get("table")) is not None:
        _add_table(output, format_table(document.tables[table_name], digits), 1)
    else:
        _add_paragraph(output, document.title, "Title")
        context = build_report_context(truncate_document(document), digits, _render_figure)
        for section in context["sections"]:
            if section["title"]:
                heading = _add_paragraph(output, section["title"], "Heading 1")
                heading.paragraph_format.page_break_before = section["starts_page"] or None
            for part in section["parts"]:
                _add_part(output, **part)
    output.save(buffer := io.BytesIO())
    write_file(path, buffer.getvalue())


def _render_figure(figure: Figure) -> bytes:
    """Return `figure` as PNG bytes. Only this call imports matplotlib."""
    return render_png(figure)


def _create_document(title: str) -> Any:
    """Return an empty A4 document with the report's styles, properties and footer."""
    output: Any = docx.Document()
    properties = output.core_properties
    properties.title = replace_control_characters(title)[:255]  # the limit of a property
    properties.author, properties.comments = "", f"Made with mirkinstat {__version__}"
    properties.created = properties.modified = datetime.now(UTC)
    for setting in output.settings.element.xpath('//*[@w:name="compatibilityMode"]'):
        setting.set(qn("w:val"), "15")  # Word opens an earlier version in compatibility mode
    for name, (size, before, after, is_bold, colour) in PARAGRAPH_STYLES.items():
        if name not in output.styles:
            style = output.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            style.base_style = output.styles["Normal"]
        style = output.styles[name]
        for inherited in style.element.xpath("w:rPr | .//w:pBdr | .//w:contextualSpacing"):
            inherited.getparent().remove(inherited)
        font, spacing = style.font, style.paragraph_format
        font.name, font.size, font.bold = "Calibri", Pt(size), is_bold
        font.color.rgb = RGBColor.from_string(colour[1:])
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    output.styles.element.append(parse_xml(TABLE_STYLE))
    page = output.sections[0]
    page.page_width, page.page_height = PAGE_WIDTH, PAGE_HEIGHT
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = MARGIN
    page.footer_distance = MARGIN // 2
    footer = page.footer.paragraphs[0]
    footer.add_run(f"{properties.comments}. Page ")
    _add_field(footer, "PAGE", 1)
    return output


def _add_part(output: Any, kind: str, content: Any, number: int, source: bytes | None) -> None:
    """Append one part from `build_report_context`."""
    if isinstance(content, Grid):
        _add_table(output, content, number)
    elif isinstance(content, Figure):
        _add_figure(output, content, number, source or b"")
    elif isinstance(content, Items):
        for item in content.items:
            colour = None if item.colour is None else palette.get_palette_colour(item.colour)
            paragraph = _add_paragraph(output, item.text, "List Bullet")
            if colour:  # the bullet has the formatting of the paragraph mark
                mark = f'<w:rPr {NAMESPACE}><w:color w:val="{colour[1:]}"/></w:rPr>'
                paragraph._p.pPr.append(parse_xml(mark))
            for detail in item.details:
                paragraph.paragraph_format.keep_with_next = True
                paragraph = _add_paragraph(output, detail, "List Continue")
    else:
        _add_paragraph(output, content.text, STYLE_BY_ROLE[content.role])


def _add_paragraph(output: Any, text: str, style: str) -> Any:
    """Append and return a paragraph of `text` in the style named `style`."""
    paragraph = output.add_paragraph(replace_control_characters(text))
    paragraph._p.style = style.replace(" ", "")  # assignment by name searches all styles
    return paragraph


def _add_field(paragraph: Any, instruction: str, value: int, run_properties: str = "") -> None:
    """Append a field that shows `value` until Word updates it."""
    run = f"<w:r><w:rPr>{run_properties}</w:rPr><w:t>{value}</w:t></w:r>"
    field = f'<w:fldSimple {NAMESPACE} w:instr="{instruction}">{run}</w:fldSimple>'
    paragraph._p.append(parse_xml(field))


def _add_caption(output: Any, noun: str, number: int, text: str) -> Any:
    """Append and return a caption, numbered by a field that cross-references can use."""
    paragraph = _add_paragraph(output, "", "Caption")
    paragraph.add_run(f"{noun} ").bold = True
    _add_field(paragraph, rf"SEQ {noun} \* ARABIC", number, "<w:b/>")
    paragraph.add_run(". ").bold = True
    paragraph.add_run(replace_control_characters(text))
    return paragraph


def _add_figure(output: Any, figure: Figure, number: int, image: bytes) -> None:
    """Append the PNG `image`, scaled to fit the page, with its alternative text and caption."""
    scale = min(
        FIGURE_SCALE, *(limit / x for limit, x in zip(MAX_FIGURE_INCHES, figure.size, strict=True))
    )
    paragraph = _add_paragraph(output, "", "Figure")
    paragraph.paragraph_format.keep_with_next = True
    picture = paragraph.add_run().add_picture(io.BytesIO(image), Inches(scale * figure.size[0]))
    picture._inline.docPr.set("descr", replace_control_characters(figure.caption))
    _add_caption(output, "Figure", number, figure.caption)


def _add_table(output: Any, grid: Grid, number: int) -> None:
    """Append the caption, the panels of columns that fit the page, and the notes of `grid`."""
    heading = _add_caption(output, "Table", number, grid.caption)
    for index, panel in enumerate(format_panels(grid, TEXT_POINTS)):
        if index:
            heading = _add_paragraph(output, "Continued: further columns.", "Note")
        heading.paragraph_format.keep_with_next = True
        heading._p.addnext(parse_xml(panel))
    if grid.note or not grid.terms:  # a paragraph must separate a table from what follows
        _add_paragraph(output, grid.note, "Note")
    for term in grid.terms:
        paragraph = _add_paragraph(output, "", "Note")
        paragraph.add_run(f"{term.label}: ").bold = True
        paragraph.add_run(term.meaning)
