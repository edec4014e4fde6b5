import gzip
import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import mirkinstat as ms
from mirkinstat.data.io.delimited import DelimitedText, read_delimited
from mirkinstat.data.io.header import LAYOUT_SAMPLE_ROWS

CLEAN = """town,région,rain,people
Brest,Côte,1210.5,139000
Nice,Côte,733.25,342000
Le Puy,Massif,-0.5,850
Gap,Massif,861,41000
"""
EXPECTED = pd.read_csv(io.StringIO(CLEAN))
FRENCH = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


def read_content(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return ms.read_table(io.BytesIO(content), **options)


def join_notes(table):
    return " ".join(table.attrs["notes"])


def read_column(*cells, separator="\t", **options):
    rows = [f"{cell}{separator}x" for cell in cells]
    return read_content("\n".join([f"a{separator}b", *rows]), **options)["a"]


EQUIVALENT_FILES = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " ").replace("Le Puy", '"Le Puy"'),
    "aligned": CLEAN.replace(",", "   ").replace("Le Puy", '"Le Puy"').replace("\n", " \n  "),
    "space after commas": CLEAN.replace(",", ", ").replace("Côte", '"Côte"'),
    "decimal commas": FRENCH,
    "thousands commas": CLEAN.replace("139000", '"139,000"').replace("1210.5", '"1,210.5"'),
    "thousands points": FRENCH.replace("000", ".000").replace("1210", "1.210"),
    "thousands spaces": FRENCH.replace("000", "\u202f000").replace("1210", "1\u00a0210"),
    "thousands apostrophes": CLEAN.replace("000", "'000"),
    "typographic minus": CLEAN.replace("-0.5", "−0.5"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)"),
    "units in cells": CLEAN.replace("5,", "5 mm,"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "NUL after a text": CLEAN.replace("Nice", "Nice\0").replace("850", "850\0"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": f"Rain in France, 2024\n\n{CLEAN}",
    "padded title": f"Rain in France,,,\n,,,\n{CLEAN}",
    "export details": f"Source,Météo\nDate,2024-01-02\n\n{CLEAN}",
    "comments": f"# Made by hand\n# in May\n{CLEAN}",
    "groups above names": f"Place,Place,Measures,Measures\n{CLEAN}",
    "units below names": f"{HEADER}\n,,mm,persons\n{BODY}",
    "empty rows": CLEAN.replace("\nNice", "\n\n  \n,,,\nNice") + ",,,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separators after rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "totals": f"{CLEAN}Total,,2804.25,522850\n",
    "footnotes": f"{CLEAN}\nSource: Météo\nProvisional figures\n",
}


@pytest.mark.parametrize("content", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_format_variants_parse_identically(content):
    assert_frame_equal(read_content(content), EXPECTED)


@pytest.mark.parametrize(
    ("name", "expected_note"),
    [
        ("decimal commas", "decimal comma"),
        ("thousands points", "'139.000' is read as 139000"),
        ("Windows-1252", "Windows-1252"),
        ("title", "starts in row 3"),
        ("units below names", "Row 2 holds units"),
        ("empty rows", "Empty rows are left out: 3"),
        ("totals", "'Total'"),
        ("footnotes", "Source: Météo"),
    ],
)
def test_reader_notes_propagate_to_result(name, expected_note):
    assert expected_note in " ".join(ms.cluster(read_content(EQUIVALENT_FILES[name]), 2).notes)


def test_clean_file_has_no_notes():
    assert read_content(CLEAN).attrs["notes"] == ()


@pytest.mark.parametrize("name", ["penguins", "iris"])
def test_datasets_match_pandas(name):
    assert_frame_equal(ms.read_table(ms.datasets.path(name)), ms.datasets.load(name))


@pytest.mark.parametrize(
    "options",
    [{}, {"sep": ";", "decimal": ","}, {"sep": " ", "na_rep": "NA"}, {"lineterminator": "\r\n"}],
)
@pytest.mark.parametrize("footer", ["", "\n", "\nSource: a simulation\n"])
def test_long_file_round_trips(options, footer):
    rng, n = np.random.default_rng(0), 3 * LAYOUT_SAMPLE_ROWS
    table = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "n": rng.integers(-5, 5, n),
            "late": np.append(np.ones(n - 2), [np.nan, 2.5]),
            "word": rng.choice(["a, b", 'say "hi"', "plain"], n),
        }
    )
    text = table.to_csv(index=False, **options) + footer
    assert_frame_equal(read_content(text), table, check_exact=True)


@pytest.mark.parametrize("missing_marker", ["", "NA"])
@pytest.mark.parametrize(
    "late_text",
    ["a,1.5,2", "a,,2", "a,NA,2", "a,1.5,2.5", "a,oops,2", ",1.5,2", ",,", "NA,NA,NA", "Note: a,,"],
)
@pytest.mark.parametrize("tail", ["", "b,2.5,3\n"])
def test_arrow_and_csv_parsers_agree(missing_marker, late_text, tail, monkeypatch):
    text = (
        f"Title\n\nword,x,n\nb,{missing_marker},1\n"
        + "a,0.5,3\nb,1.5,4\n" * LAYOUT_SAMPLE_ROWS
        + f"{late_text}\n{tail}"
    )
    arrow_table = read_content(text)
    monkeypatch.setattr(DelimitedText, "_parse_with_arrow", lambda *_: None)
    csv_table = read_content(text)
    assert_frame_equal(arrow_table, csv_table)
    assert arrow_table.attrs == csv_table.attrs


def test_total_row_is_dropped_in_long_file():
    table = read_content(
        "word,x\n" + "a,0.5\n" * 2 * LAYOUT_SAMPLE_ROWS + f"Total,{LAYOUT_SAMPLE_ROWS}\n"
    )
    assert table["x"].tolist() == [0.5] * 2 * LAYOUT_SAMPLE_ROWS


@pytest.mark.parametrize("rows", [5, 3 * LAYOUT_SAMPLE_ROWS])
def test_dtypes_are_inferred_per_column(rows):
    n = np.arange(rows)
    columns = {"x": n + 0.5, "n": n - 2, "code": [f"{i:04}" for i in n], "whole": n * 1.0}
    expected = pd.DataFrame(columns | {"long": n + 2**60 + 1, "incomplete": np.where(n, n, np.nan)})
    table = read_content(expected.to_csv(index=False))
    assert_frame_equal(table, expected, check_exact=True)
    table.iloc[0, [0, 1, 3, 4, 5]] = 7  # no column is read-only


@given(st.text(st.characters(categories=["L", "S", "P"]), min_size=1, max_size=12))
def test_utf8_is_always_detected(text):
    text = text.replace('"', "")
    assert read_delimited(f"{text}\tb\n".encode(), None, "\t").read_sample(0).get_rows(0, 1) == [
        (text, "b")
    ]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8-sig", "utf-16-le", "shift_jis"])
def test_explicit_encoding(encoding):
    content = "город,x\nТверь,1\nОмск,2\n".encode(encoding)
    assert read_content(content, encoding=encoding)["город"].tolist() == ["Тверь", "Омск"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encoding_detection_scans_whole_file(encoding):
    plain = "town,x\n" + "Gap,1\n" * 100_000
    town = "Sète €"
    table = read_content(f"{plain}{town},2\n".encode(encoding))
    assert table["town"].unique().tolist() == ["Gap", town]


@pytest.mark.parametrize(("encoding", "byte"), [("utf-8", b"\xe9"), ("cp1252", b"\x81")])
def test_mixed_encoding_raises(encoding, byte):
    content = ("town,x\n" + "Sète,1\n" * 100_000).encode(encoding)
    with pytest.raises(ms.DataError, match="Give its encoding"):
        read_content(content + b"Al" + byte + b"s,2\n")


@pytest.mark.parametrize("missing_marker", ["", "NA"])
def test_zero_padded_code_after_sample_stays_text(missing_marker):
    codes = [str(35000 + n) for n in range(3 * LAYOUT_SAMPLE_ROWS)] + ["06001"]
    assert read_column(missing_marker, *codes).tolist()[1:] == codes


@pytest.mark.parametrize("late_text", ["true", "2024-01-02", "12:30"])
def test_invalid_number_after_sample_is_reported(late_text):
    table = read_content("x,y\n" + "0,a\n1,b\n" * LAYOUT_SAMPLE_ROWS + f"{late_text},c\n")
    assert table["x"].tolist() == ["0", "1"] * LAYOUT_SAMPLE_ROWS + [late_text]
    assert f"{late_text!r} in row {2 * LAYOUT_SAMPLE_ROWS + 2} of the file" in join_notes(table)


def test_row_offset_with_quoted_newlines_and_blank_rows():
    text = "\n" * 2 * LAYOUT_SAMPLE_ROWS + f'"Rain,\nby town",,,\n{CLEAN}'.replace(
        "rain", '"rain\nfall"'
    )
    assert_frame_equal(
        read_content(text, separator=","), EXPECTED.rename(columns={"rain": "rain fall"})
    )


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"007" 1.5 2\n"2001" 2.5 3\n',
        "x,y\n007,1.5,2\n2001,2.5,3\n",
        '"","x","y"\n"007",1.5,2\n"2001",2.5,3\n',
    ],
)
def test_unnamed_first_column_becomes_row_labels(text):
    table = read_content(text)
    assert table.to_dict("list") == {"index": ["007", "2001"], "x": [1.5, 2.5], "y": [2, 3]}
    assert ms.cluster(table).treatment.loc["index", "role"] == "row labels"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,2.9,virginica\n", ["V1", "V2", "V3"]),
        ("1,2\n3,4\n5,6\n", ["V1", "V2"]),
        ("0.5\n0.25\n0.75\n", ["V1"]),
        ("1,inf\n2,3\n4,5\n", ["V1", "V2"]),
        ("country,2019,2020\nChad,5,6\nPeru,7,8\n", ["country", "2019", "2020"]),
        ("0,1,2\n0.5,0.1,0.7\n0.3,0.9,0.2\n", ["0", "1", "2"]),
        ("0,1\n0.1,0.7\n0.3,0.9\n", ["0", "1"]),
        ("name,1,2,3\na,4,5,9\nb,7,1,3\n", ["name", "1", "2", "3"]),
        ("height\n1.5\n1.75\n", ["height"]),
        ("Heights\n\nname,height\nAnn,1.5\nBob,1.75\n", ["name", "height"]),
        ("Heights\nname,height\nAnn,1.5\nBob,1.75\n", ["name", "height"]),
        ("Survey\n\nsex,smokes\nmale,yes\nfemale,no\n", ["sex", "smokes"]),
        ("Date,today\n\nsex,smokes,town\nmale,yes,A\nfemale,no,B\n", ["sex", "smokes", "town"]),
        ("sex,smokes\n\nmale,yes\nfemale,no\nmale,no\n", ["sex", "smokes"]),
        ("# of legs,mass\n2,1.5\n4,1.75\n", ["# of legs", "mass"]),
        ("x\na 1.5\nb 2.5\nc 4\n", ["index", "x"]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "V2", "c"]),
        ("a,b,c,d,e\n1,,,,\n,2,,,\n,,3,,\n1,2,3,4,5\n", list("abcde")),
        ("a,b,c\nn/a,?,n/a\n1,2,3\n4,5,7\n", list("abc")),
    ],
)
def test_header_detection(text, names):
    assert list(read_content(text).columns) == names


def test_skip_and_header_override_detection():
    assert list(read_content("a,b\n7,3\n1,2\n5,9\n", skip=1, header=True).columns) == ["7", "3"]
    assert read_content("a,b\nc,d\n", header=False).shape == (2, 2)


def test_data_rows_resembling_totals_or_units_are_kept():
    firms = read_content("firm,sales\nShell,10\nBP,20\nEni,5\nTotal,14\n")
    assert firms["firm"].tolist()[-1] == "Total"
    assert len(read_content("a,b,c\n-,-,-\n1,2,3\n4,5,7\n")) == 3
    assert len(read_content("name,a,b\nAnn,absent,absent\nBob,2,3\nCy,5,7\n")) == 3


def test_spellings_merge_except_in_codes():
    table = read_content("sex,gene\nMale,AA\nmale,Aa\n male ,aa\nFemale,AaBb\nmale,AABB\n")
    assert table["sex"].tolist() == ["male", "male", "male", "Female", "male"]
    assert table["gene"].tolist() == ["AA", "Aa", "aa", "AaBb", "AABB"]
    assert "'male' = 'Male'" in join_notes(table)


@pytest.mark.parametrize("marker", ["NA", "n/a", ".", "?", "-", "NULL", "#DIV/0!", ""])
def test_numeric_missing_markers(marker):
    np.testing.assert_array_equal(read_column(1.5, marker, 2), [1.5, np.nan, 2])


def test_invalid_number_is_reported():
    cells = [f"{n / 7:.2f}" for n in range(150)]
    cells[40] = "see note"
    table = read_content("x,y\n" + "".join(f"{cell},{n % 3}\n" for n, cell in enumerate(cells)))
    assert "'see note' in row 42 of the file" in join_notes(table)
    with pytest.raises(ms.DataError, match=r"'x'.*'see note'"):
        ms.cluster(table)
    assert ms.cluster(table, 3, features="y").k == 3


def test_default_and_custom_missing_markers():
    text = "pet,age\nNone,1\nnull,-99\nNA,3\ncat,-99.0\n"
    table = read_content(text)
    assert table["pet"].fillna("missing").tolist() == ["None", "null", "missing", "cat"]
    assert "'NA', which count as missing: 1" in join_notes(table)
    table = read_content(text, missing=["null", -99])
    assert table["pet"].fillna("missing").tolist() == ["None", "missing", "NA", "cat"]
    assert table["age"].isna().tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1.234", "850"], {"separator": ","}, [1.234, 850]),
        (['"1,234"', "850"], {"separator": ","}, [1234, 850]),
        (["1.234", "850"], {"separator": ";", "decimal": ","}, [1234, 850]),
        (["1.234", "850"], {"separator": ";", "decimal": "."}, [1.234, 850]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["$1,200.50", "-$3"], {}, [1200.5, -3]),
        (["12%", "7.5%"], {}, [12, 7.5]),
        (["00123", "10001"], {}, ["00123", "10001"]),
        (["00123", "10001", "nan"], {}, ["00123", "10001", "nan"]),
        (["1st", "2nd"], {}, ["1st", "2nd"]),
        (["1-5", "6-10"], {}, ["1-5", "6-10"]),
    ],
)
def test_number_formats(cells, options, values):
    assert read_column(*cells, **options).tolist() == values


@pytest.mark.parametrize("cell", ["1.234", "1,234"])
def test_ambiguous_number_raises(cell):
    with pytest.raises(ms.DataError, match=rf"'a'.*'{cell}'.*1\.234 or 1234.*decimal"):
        read_column(cell, 850, separator=";")


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-03-25"),
        ("2024/2/1", "2024/3/25"),
        ("01/02/2024", "25/03/2024"),
        ("2/1/24", "3/25/24"),
        ("01.02.2024 00:00", "25.03.2024 00:00"),
        ("2/1/2024 12:00 AM", "3/25/2024 12:00 AM"),
        ("1 Feb 2024", "25-Mar-24"),
        ("February 1, 2024", "March 25, 2024"),
        ("2024-02-01T01:00+01:00", "2024-03-25T00:00Z"),
    ],
)
def test_date_formats(cells):
    assert read_column(*cells).tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-25")]


def test_ambiguous_dates_require_dayfirst():
    with pytest.raises(ms.DataError, match=r"'a'.*'01/02/2024'.*dayfirst"):
        read_column("01/02/2024", "03/04/2024")
    assert read_column("01/02/2024", "03/04/2024", dayfirst=True).dt.month.tolist() == [2, 4]
    assert read_column("01/02/2024", "03/04/2024", dayfirst=False).dt.month.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        (CLEAN.replace("Le Puy", "Puy, Le"), {}, "Row 4 has 5 cells"),
        (CLEAN.replace("Le Puy", '"Le Puy'), {}, "Line 4 has a quote that is not closed"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", {}, "Row 3 has 2 cells"),
        ("a b c\n1 2 3\n4 6 \n7 8 9\n", {}, "Row 3 has 2 cells"),
        ("x\n1,5\n2,5\n", {"separator": ","}, "right separator"),
        ("a,b\n13/01/2024,1\n01/13/2024,2\n", {}, "in one order"),
        (b"a,b\n\x81\x8d,1\n", {}, "encoding"),
        ("x,y\n" + "1,a\n" * 99 + '2,"b\n3,c\n', {}, "Line 101 has a quote that is not closed"),
        (CLEAN.encode("utf-16-le"), {}, "utf-16-le"),
        (CLEAN, {"encoding": "klingon"}, "klingon"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"decimal": "x"}, "decimal must be"),
        (CLEAN, {"sheet": "Data"}, "no sheets"),
        (b"PK\x03\x04 cut short", {}, "workbook"),
        (b"PAR1\x15 cut short", {}, "Parquet"),
        (b"$FL2 cut short", {}, "SPSS"),
    ],
)
def test_malformed_file_error_gives_cause(content, options, message):
    with pytest.raises(ms.DataError, match=message):
        read_content(content, **options)


@given(st.text('ab1,;\t" \n.-/', max_size=60))
def test_fuzzed_text_raises_only_data_error(text):
    try:
        assert len(read_content(text)) > 0
    except ms.DataError:
        return


def test_compressed_and_nonexistent_paths(tmp_path):
    (tmp_path / "rain.CSV.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_frame_equal(ms.read_table(tmp_path / "rain.CSV.gz"), EXPECTED)
    with pytest.raises(ms.DataError, match=r"absent\.csv: No such file"):
        ms.read_table(tmp_path / "absent.csv")


def test_sheet_selection(tmp_path):
    path = tmp_path / "rain.xlsx"
    table = EXPECTED.assign(ratio=[1.234, 2.345, 3.456, 4], day=pd.date_range("2024", periods=4))
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["The data follow."]}).to_excel(book, index=False)
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"].write(0, 0, "Rain in France")
        table[:2].to_excel(book, sheet_name="2023", index=False)
    assert_frame_equal(ms.read_table(path, decimal=","), table)
    assert "Sheet 'Data' is read" in join_notes(ms.read_table(path))
    assert [len(ms.read_table(path, sheet=sheet)) for sheet in ("2023", 3, "2")] == [2, 2, 4]
    with pytest.raises(ms.DataError, match="Did you mean 'Data'"):
        ms.read_table(path, sheet="Dta")


def test_parquet_files_and_directories(tmp_path):
    EXPECTED[:2].to_parquet(tmp_path / "a.parquet", index=False)
    EXPECTED[2:].to_parquet(tmp_path / "b.parquet", index=False)
    assert_frame_equal(ms.read_table(tmp_path / "a.parquet"), EXPECTED[:2])
    assert_frame_equal(ms.read_table(tmp_path), EXPECTED)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_become_categories(tmp_path, suffix):
    path = tmp_path / f"survey.{suffix}"
    table = pd.DataFrame({"answer": [2, 1, np.nan, 2], "age": [30, 41, 52, 99.0]})
    labels = {"answer": {1: "yes", 2: "no"}, "age": {99: "refused"}}
    getattr(pyreadstat, f"write_{suffix}")(table, path, variable_value_labels=labels)
    actual = ms.read_table(path)
    assert actual["answer"].cat.categories.tolist() == ["yes", "no"]
    assert actual["answer"].cat.codes.tolist() == [1, 0, -1, 1]
    assert actual["age"].isna().tolist() == [False] * 3 + [True]
    assert "99 = 'refused'" in join_notes(actual)


def test_spss_ordinal_scales_and_declared_missing_values(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"grade": [3.0, 1, 9, 2]}),
        tmp_path / "survey.sav",
        variable_value_labels={"grade": {1: "low", 2: "mid", 3: "high", 9: "refused"}},
        variable_measure={"grade": "ordinal"},
        missing_ranges={"grade": [9]},
    )
    grade = ms.read_table(tmp_path / "survey.sav")["grade"]
    assert grade.dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    assert grade.cat.codes.tolist() == [2, 0, -1, 1]


@pytest.mark.parametrize("name", ["ascii.csv", "utf-8.csv", "utf-16.csv", "t.parquet", "t.xlsx"])
def test_memory_mapped_file_round_trips(name, tmp_path, monkeypatch):
    monkeypatch.setattr("mirkinstat.data.io.read_table.MMAP_THRESHOLD", 0)
    table = pd.concat([EXPECTED] * LAYOUT_SAMPLE_ROWS, ignore_index=True)
    path = tmp_path / name
    if path.stem == "ascii":
        table = table.drop(columns="région")
    write = {".parquet": table.to_parquet, ".xlsx": table.to_excel}.get(path.suffix)
    write(path, index=False) if write else table.to_csv(path, index=False, encoding=path.stem)
    assert_frame_equal(ms.read_table(path), table)


def test_numeric_marker_is_matched_as_text():
    commas = ms.read_table(io.StringIO("x;y\n1,5;2,5\n2,5;-99,0\n3,5;4,5\n"), missing="-99,0")
    assert commas["y"].isna().tolist() == [False, True, False]
    codes = ms.read_table(io.StringIO("x,y\n1,06001\n2,-9\n3,10115\n4,06001\n"), missing=-9)
    assert codes["y"].dropna().tolist() == ["06001", "10115", "06001"]
    assert sum("count as missing" in note for note in codes.attrs["notes"]) == 1


@pytest.mark.parametrize("token", ["0x1F", "007"])
def test_nonstandard_integer_parsing_ignores_position(token):
    rows = "1,5\n2,17\n" * 50
    early_values, late_values = (
        ms.read_table(io.StringIO(f"x,y\n{text}"))["y"].sort_values().tolist()
        for text in (f"3,{token}\n{rows}", f"{rows}3,{token}\n")
    )
    assert early_values == late_values
    assert 31 not in late_values
