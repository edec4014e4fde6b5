import subprocess

import docx
import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.report.document import Cell, Table
from tests.support.office import convert_documents
from tests.support.reporting import (
    LINE_FIGURE,
    SIZE_TABLE,
    SPECIAL_TEXTS,
    create_large_result,
    create_stub_result,
    create_text_result,
)


@pytest.fixture
def open_report(tmp_path):
    def write_and_open(result, **options):
        result.to_docx(tmp_path / "r.docx", **options)
        return docx.Document(tmp_path / "r.docx")

    return write_and_open


def list_cell_texts(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def list_paragraph_texts(document, style):
    paragraphs = [p._p for p in document.paragraphs if p.style.name == style]
    return ["".join(p.xpath(".//w:t/text()")) for p in paragraphs]


def test_report_has_styles_tables_captions_and_figures(open_report):
    document = open_report(create_stub_result(SIZE_TABLE, LINE_FIGURE), names=["Big", "Small"])
    assert list_paragraph_texts(document, "Title") == ["A report"]
    assert list_paragraph_texts(document, "Lead") == ["Two were found."]
    assert list_paragraph_texts(document, "List Bullet")[:2] == ["Big is here.", "Small is here."]
    assert list_paragraph_texts(document, "Heading 1")[0] == "The body"
    assert list_paragraph_texts(document, "Caption") == ["Table 1. Sizes", "Figure 1. A line"]
    fields = document.element.xpath("//w:fldSimple/@w:instr")
    assert [field.split()[:2] for field in fields] == [["SEQ", "Table"], ["SEQ", "Figure"]]
    (table,) = document.tables
    assert table.style.name == "Report Table"
    expected = [["", "Size", "Share"], ["0", "1,200", "61.2%"], ["1", "34", "30.0%"]]
    assert list_cell_texts(table) == expected
    assert table.rows[0]._tr.xpath(".//w:tblHeader")
    assert document.element.xpath("//wp:docPr/@descr") == ["A line"]


def test_table_option_writes_one_untruncated_table(open_report):
    frame = pd.DataFrame({"size": np.arange(450)})
    document = open_report(create_stub_result(Table("long", "Long", frame)), table="long")
    assert [len(table.rows) for table in document.tables] == [451]
    assert not list_paragraph_texts(document, "Title")


def test_cells_keep_intervals_and_shades(open_report):
    cells = [Cell(12, "mean", (4, 31), shade=1), Cell(5, "mean", (2, 7), shade=-1)]
    table = Table("t", "T", pd.DataFrame({"a": cells}), term="mean")
    document = open_report(create_stub_result(table))
    assert [row[1] for row in list_cell_texts(document.tables[0])[1:]] == ["12 [4, 31]", "5 [2, 7]"]
    positive, negative = map(bytes.fromhex, document.element.xpath("//w:shd/@w:fill"))
    assert positive[2] > positive[0]
    assert negative[0] > negative[2]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_user_text_stays_text(open_report):
    texts = [*SPECIAL_TEXTS, "</w:t></w:r>"]
    document = open_report(create_text_result([*texts, "nul\x00bell\x07"]))
    expected = {*texts, "nul bell "}
    assert expected <= set(list_paragraph_texts(document, "Normal"))
    assert set(texts) <= {row[0] for row in list_cell_texts(document.tables[0])}


def test_wide_table_is_split_within_the_margins(open_report):
    document = open_report(create_large_result(feature_count=4))
    page = document.sections[0]
    widths = [sum(column.width for column in table.columns) for table in document.tables]
    assert max(widths) <= page.page_width - page.left_margin - page.right_margin + 10_000
    assert "Continued: further columns." in list_paragraph_texts(document, "Note")


@pytest.mark.needs("soffice", "pdftotext")
def test_libreoffice_renders_profile_and_appendix(penguins, tmp_path):
    result = ms.kmeans(penguins, 3)
    result.write(path := tmp_path / "r.docx")
    (pdf,) = convert_documents([path], "pdf", tmp_path)
    text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)
    assert any(page.lstrip().startswith("Appendix A.") for page in text.split("\f"))
    for cell in result.formatted("profile").to_numpy().flat:
        assert cell in text
