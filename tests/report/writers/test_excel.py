import numpy as np
import openpyxl
import pandas as pd

from mirkinstat.report.writers import excel
from tests.support.reporting import SIZE_TABLE, SPECIAL_TEXTS, create_stub_result


def export_workbook(result, directory):
    result.to_excel(directory / "r.xlsx")
    return openpyxl.load_workbook(directory / "r.xlsx")


def test_cell_types_are_preserved(tmp_path):
    texts = [*SPECIAL_TEXTS, "{=1+1}", "007", "http://a.b", "<r>a</r>"]
    day = pd.Timestamp("2020-01-02")
    row = {"x": 1 / 3, "gap": np.nan, "day": day, "yes": True, "id": 2**60, "far": np.inf}
    result = create_stub_result(
        words=pd.DataFrame([texts], ["=A1"], texts), kinds=pd.DataFrame([row])
    )
    book = export_workbook(result, tmp_path)
    assert book.sheetnames == list(result.tables)
    header, cells = book["words"].rows
    assert [cell.value for cell in cells] == ["=A1", *texts]
    assert {cell.data_type for cell in header + cells} == {"s"}
    assert list(book["kinds"].values)[1] == (0, 1 / 3, None, day, True, str(2**60), "inf")


def test_names_are_applied(tmp_path):
    create_stub_result().to_excel(tmp_path / "r.xlsx", names={"2": "B"})
    rows = list(openpyxl.load_workbook(tmp_path / "r.xlsx")["decomposition"].values)
    assert [row[:2] for row in rows[1:3]] == [(1, 6), ("B", 3)]


def test_sheet_names_are_valid_and_long_tables_split(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_ROWS", 7)
    tables = dict.fromkeys(["a/b", "A:B", "History", "x" * 40, "x" * 41], SIZE_TABLE.frame)
    book = export_workbook(
        create_stub_result(**tables, long=pd.DataFrame({"n": range(8)})), tmp_path
    )
    names = ["a b", "A B (2)", "History (2)", "x" * 31, "x" * 27 + " (2)", "long", "long (2)"]
    assert book.sheetnames[1:] == names
    assert [row[1] for row in book["long (2)"].values] == ["n", 6, 7]
