import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

import mirkinstat as ms
from mirkinstat.cli import run_command

SUFFIXES = [".csv", ".xlsx", ".parquet", ".sav", ".dta"]
READERS = {".sav": pyreadstat.read_sav, ".dta": pyreadstat.read_dta}
WRITERS = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta}
FORMULAS = ["=1+1", "{=1+1}", "@SUM(A1)", "+cmd", "-5 to 0"]


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_values_and_variable_labels_round_trip(suffix):
    table = pd.DataFrame(
        {
            "town": ["Sète", None, 'a, "b"'],
            "x": [0.1, np.nan, -1.234],
            "n": [1, 3_000_000_000, -2],
            "day": pd.to_datetime(["2024-02-01", None, "1850-03-25"]),
            "time": pd.to_datetime(["2024-02-01 10:30:05", None, "2024-02-02 00:00:00"]),
            "wait": pd.to_timedelta(["26h", None, "-90min"]),
        }
    )
    table.attrs["variable_labels"] = {"x": "Größe", "absent": "Unused"}
    ms.write_table(table, f"t{suffix}")
    actual = ms.read_table(f"t{suffix}")
    assert_frame_equal(actual, table)
    assert actual.attrs.get("variable_labels") == (None if suffix == ".csv" else {"x": "Größe"})


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("via_parquet", [False, True])
def test_original_codes_are_kept(suffix, via_parquet):
    labels = {"pet": {10: "cat", 20: "dog", 30: "fish"}, "age": {99: "99 or over"}}
    source = pd.DataFrame({"pet": [20, 10, np.nan, 40, 10], "age": [30, 41, 52.5, 99, 18]})
    WRITERS[suffix](source, f"in{suffix}", variable_value_labels=labels)
    table = ms.read_table(f"in{suffix}")
    if via_parquet:
        ms.write_table(table, "t.parquet")
        table = ms.read_table("t.parquet")
    ms.write_table(table.assign(segment=pd.Categorical(list("baaba"))), f"out{suffix}")
    actual, metadata = READERS[suffix](f"out{suffix}")
    assert_frame_equal(actual, source.assign(segment=[2.0, 1, 1, 2, 1]))
    assert metadata.variable_value_labels == labels | {"segment": {1: "a", 2: "b"}}


def test_stata_file_is_read_by_pandas():
    grade = pd.Categorical(["high", "low", None], ["low", "mid", "high"], ordered=True)
    table = pd.DataFrame({"grade": grade, "day": dt.date(2024, 2, 1), "text": "é" * 3000})
    ms.write_table(table, "t.dta")
    actual = pd.read_stata("t.dta")
    assert actual["grade"].tolist()[:2] == ["high", "low"]
    assert (actual["day"][0], actual["text"][0]) == (pd.Timestamp("2024-02-01"), "é" * 3000)


def test_spss_keeps_ordered_levels():
    grade = pd.Categorical(["c", "b"], ["b", "a", "c"], ordered=True)
    ms.write_table({"grade": grade}, "t.sav")
    pd.testing.assert_extension_array_equal(ms.read_table("t.sav")["grade"].array, grade)


@pytest.mark.parametrize("suffix", READERS)
def test_invalid_names_become_variable_labels(suffix):
    names = ["mass (g)", "mass_g", "2024", "with", "é" * 39, "é" * 40, "?"]
    with pytest.warns(ms.DataWarning, match=r"'mass \(g\)' to mass_g_2"):
        ms.write_table(pd.DataFrame([range(len(names))], columns=names), f"t{suffix}")
    actual, metadata = READERS[suffix](f"t{suffix}")
    assert list(actual)[:4] == ["mass_g_2", "mass_g", "v2024", "vwith"]
    assert metadata.column_labels == [None if name == "mass_g" else name for name in names]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_formulas_and_row_names_round_trip(suffix):
    table = pd.DataFrame({"x": 1.5, "text": FORMULAS}, pd.Index(FORMULAS, name="name"))
    ms.write_table(table, f"t{suffix}")
    assert_frame_equal(ms.read_table(f"t{suffix}"), table.reset_index())


def test_formulas_stay_text():
    table = pd.DataFrame({"=A1": FORMULAS})
    table.attrs["variable_labels"] = {"=A1": "=A2"}
    for name in ("t.csv", "t.xlsx"):
        ms.write_table(table, name)
    assert not any(line[0] in "=@+-" for line in Path("t.csv").read_text().splitlines())
    book = openpyxl.load_workbook("t.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_integers_keep_their_digits(suffix):
    ms.write_table({"id": [2**60 + 1, 2**60 + 3], "x": [1, 5]}, f"t{suffix}")
    assert list(map(int, ms.read_table(f"t{suffix}")["id"])) == [2**60 + 1, 2**60 + 3]


@pytest.mark.parametrize(
    ("table", "path", "message"),
    [
        ({"x": [1]}, "t.json", "path must end with"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "t.csv", "named 'x'"),
        ({"x": [np.inf]}, "t.dta", "infinite"),
        ({"x": [1, "a"]}, "t.parquet", "Parquet"),
        (np.zeros((1, 20_000)), "t.xlsx", "16,384"),
    ],
)
def test_invalid_table_raises_and_writes_no_file(table, path, message):
    with pytest.raises(ms.DataError, match=message):
        ms.write_table(table, path)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_labels_option_writes_data_with_cluster_column(suffix):
    Path("in.csv").write_text("x,cluster\n1.5,a\n2.5,a\n3.5,a\n50.5,b\n51.5,b\n")
    assert run_command(["kmeans", "in.csv", "-k", "2", "--labels", f"out{suffix}"]) == 0
    expected = ms.read_table("in.csv").assign(cluster_2=[1, 1, 1, 2, 2])
    assert_frame_equal(ms.read_table(f"out{suffix}").iloc[:, :3], expected, check_dtype=False)


@pytest.mark.parametrize(
    ("suffix", "code", "options"),
    [
        (".sav", -99.0, {"missing_ranges": {"q": [-99]}}),
        (".dta", "a", {"missing_user_values": {"q": ["a"]}}),
    ],
)
def test_labels_option_keeps_declared_missing_codes(suffix, code, options):
    source = pd.DataFrame({"x": [1.5, 2.5, 3.5, 50.5, 51.5], "q": [1.0, 1.0, code, 2.0, 2.0]})
    labels = {"q": {1: "yes", 2: "no", code: "Refused"}}
    WRITERS[suffix](
        source, f"in{suffix}", column_labels=["Size", None], variable_value_labels=labels, **options
    )
    assert run_command(["kmeans", f"in{suffix}", "-k", "2", "--labels", f"out{suffix}"]) == 0
    actual, metadata = READERS[suffix](f"out{suffix}", user_missing=True)
    assert_frame_equal(actual.iloc[:, :3], source.assign(cluster=[1.0, 1, 1, 2, 2]))
    assert (metadata.variable_value_labels, metadata.column_labels[0]) == (labels, "Size")
    assert READERS[suffix](f"out{suffix}")[0]["q"].isna().sum() == 1
