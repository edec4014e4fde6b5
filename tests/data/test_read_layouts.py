"""Headers of several rows, flags, summary rows, quotes, stacked tables and merged cells."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mirkinstat as ms

IMPORT_IDS = '"{""ImportId"":""a""}","{""ImportId"":""b""}","{""ImportId"":""c""}"\n'
REGIONS = "N,10,1\nS,20,7\nE,30,3\nW,45,4\n"


def read_text(text, **options):
    return ms.read_table(io.StringIO(text), **options)


def read_workbook(rows, merged_ranges=(), cells=None, **options):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for reference, value in (cells or {}).items():
        book.active[reference] = value
    for merged_range in merged_ranges:
        book.active.merge_cells(merged_range)
    return read_book(book, **options)


def read_book(book, **options):
    book.save(buffer := io.BytesIO())
    return ms.read_table(io.BytesIO(buffer.getvalue()), **options)


@pytest.mark.parametrize("import_row", [IMPORT_IDS, ""])
@pytest.mark.parametrize("answers", [[2, 5, 4], ["Yes", "No", "Yes"]])
def test_qualtrics_header_gives_variable_labels(import_row, answers):
    body = "".join(f"R_{n},{answer},{answer}\n" for n, answer in enumerate(answers))
    table = read_text(f'ResponseId,Q1,Q2\nResponse ID,"Rate\nus, please",2024\n{import_row}{body}')
    assert table["Q1"].tolist() == table["Q2"].tolist() == answers
    expected = {"ResponseId": "Response ID", "Q1": "Rate us, please", "Q2": "2024"}
    assert table.attrs["variable_labels"] == expected


def test_row_of_questions_gives_variable_labels():
    table = read_text("q1,q2\nYour age,Your annual income\n31,40\n45,70\n")
    assert table.to_dict("list") == {"q1": [31, 45], "q2": [40, 70]}
    assert table.attrs["variable_labels"] == {"q1": "Your age", "q2": "Your annual income"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("RespondentID,q0\n,Response\n7,Yes\n9,No\n", ["RespondentID", "q0"]),
        (
            "Respondent ID,Why?,Rate,,,,,\n,Open-Ended Response,A,B,C,D,E,F\n"
            "7,x,1,2,3,4,5,1\n9,y,2,1,4,3,5,2\n",
            ["Respondent ID", "Why?", *(f"Rate - {item}" for item in "ABCDEF")],
        ),
        ("id,Rate,\n,A,B\n7,Good,Bad\n9,Bad,Bad\n", ["id", "Rate - A", "Rate - B"]),
        ("town,Sales,\n,2023,2024\nN,1,2\nS,5,3\n", ["town", "Sales 2023", "Sales 2024"]),
        (",Sales,\ntown,2023,2024\nN,1,2\nS,5,3\n", ["town", "Sales 2023", "Sales 2024"]),
        (
            "Title,,,,\n,Men,,Women,\ntown,n,mean,n,mean\nN,1,2,3,4\nS,5,3,1,1\n",
            ["town", "Men - n", "Men - mean", "Women - n", "Women - mean"],
        ),
        ("Title,,\n,2023,2024\nN,1,2\nS,5,3\n", ["index", "2023", "2024"]),
        ("Staff,Values,\n,low,high\nN,1,2\nS,5,3\n", ["index", "low", "high"]),
        ("a,b,\n,2,3\n4,5,6\n", ["a", "b", "V3"]),
    ],
)
def test_group_headings_join_column_names(text, names):
    table = read_text(text)
    assert (list(table), len(table)) == (names, 2)


def test_surveymonkey_options_become_booleans():
    table = read_text(
        "RespondentID,Travel by,,\n,Bus,Car,Other\n1,Bus,,\n2,Bus,Car,\n3,,,ski\n4,,,"
    )
    assert table["Travel by - Bus"].tolist() == [True, True, False, pd.NA]
    assert table["Travel by - Car"].tolist() == [False, True, False, pd.NA]


@pytest.mark.parametrize("key", ["unit,geo\\time", "freq,geo\\TIME_PERIOD", "country"])
def test_eurostat_flags_are_removed(key):
    table = read_text(
        f"{key}\t2015 \t2016 \nA,XA\t: \t: c\nA,XB\t1.5 b\t-3 ep\nA,XC\t2 s\t4 \nA,XD\t7 \t5 d\n"
    )
    assert list(table) == [key, "2015", "2016"]
    np.testing.assert_array_equal(table.iloc[:, 1:], [[np.nan] * 2, [1.5, -3], [2, 4], [7, 5]])


@pytest.mark.parametrize(
    "body",
    [
        f"{REGIONS}Total,105,15\nMean,26.25,3.75\n",
        f"{REGIONS}Mean,26.25,3.75\nSD,14.93,2.5\nMedian,25,3.5\nMax,45,7\n",
        f"{REGIONS}Total,105,15\n1) Provisional,,\n",
        f"{REGIONS}Total,105,15\nRounded figures,,\n",
        f"{REGIONS}\nAll regions,105,15\n",
        f"{REGIONS},105,15\n",
        f"Total,105,15\n{REGIONS}",
        "N,10,1\nS,20,7\nSubtotal,30,8\nE,30,3\nW,45,4\nSubtotal,75,7\nTotal,105,15\n",
    ],
)
def test_summary_rows_are_dropped(body):
    table = read_text(f"region,n,m\n{body}")
    assert table["n"].tolist() == [10, 20, 30, 45]
    assert any("sums up the others" in note for note in table.attrs["notes"])


@pytest.mark.parametrize("last_row", [",50,9", "Max,12,2", "All Saints,26.25,3.75"])
def test_rows_that_are_not_summaries_are_kept(last_row):
    assert len(read_text(f"region,n,m\n{REGIONS}{last_row}\n")) == 5


@pytest.mark.parametrize("dash", ["-", "–", "--"])
def test_whole_prices_are_positive(dash):
    table = read_text(f"item;price\na;12,{dash}\nb;13,50\nc;1.200,{dash}\nd;3-\n")
    assert table["price"].tolist() == [12, 13.5, 1200, -3]
    assert read_text("price\n12,-\n13,50\n")["price"].tolist() == [12, 13.5]


@pytest.mark.parametrize(
    "body", ['"Big,1\nx,2\n"Small,3\ny,4\n', '",1\nx,2\n",3\ny,4\n', '1,"\n2,"\n3,b\n']
)
@pytest.mark.parametrize("row_count", [1, 100])
def test_stray_quotes_raise_with_line_number(body, row_count):
    with pytest.raises(ms.DataError, match=f"Line {row_count + 2} has a quote"):
        read_text("n,s\n" + "a,0\n" * row_count + body)


@pytest.mark.parametrize("cell", ["x" * 160_000, "a; b; c\n" * 20_000, '5" disk', '"a"\n,b'])
def test_quoted_cell_is_read_whole(cell):
    csv.writer(buffer := io.StringIO()).writerows([["n", "text"], [1, cell], [2, "b"]])
    table = read_text(buffer.getvalue())
    assert table.to_dict("list") == {"n": [1, 2], "text": [" ".join(cell.split()), "b"]}


def test_quotes_that_join_whole_rows_are_noted():
    assert "lines 2 to 4" in read_text('n,s\n"Big,1\nx,2\nSmall",3\ny,4\n').attrs["notes"][0]


def test_column_limit_is_stated():
    with pytest.raises(ms.DataError, match=r"100,001 columns.*limit is 100,000"):
        read_text(("1," * 100_000 + "1\n") * 3)


@pytest.mark.parametrize("read", [read_workbook, None])
def test_dominant_table_is_selected(read):
    def read_rows(rows, **options):
        text = "".join(",".join(map(str, row)) + "\n" for row in rows)
        return read(rows, **options) if read else read_text(text, **options)

    small = [["Town", "Use", "Rate"], ["T3", 12, 4]]
    large = [["Town", "Use", "Share"], *([f"T{n}", n * n, n % 3] for n in range(30))]
    assert read_rows([["Water use"], [], *small, [], [], *large]).shape == (30, 3)
    assert read_rows([*large, [], ["Summary"], [], *small]).shape == (30, 3)
    assert read_rows([*small, [], *large], skip=0)["Rate"].tolist() == [4]
    with pytest.raises(ms.DataError, match=r"2 tables.*skip=32 for rows 33 to 63"):
        read_rows([*large, [], *large])


def test_merged_header_cells():
    rows = [["Report"], ["region", "Sales"], [None, 2023, 2024], ["N", 10, 1], ["S", 20, 7]]
    table = read_workbook(rows, ["A1:C1", "A2:A3", "B2:C2"])
    assert table.to_dict("list") == {
        "region": ["N", "S"],
        "Sales 2023": [10, 20],
        "Sales 2024": [1, 7],
    }


def test_three_merged_header_rows():
    rows = [["id", "Sales"], [None, "EU", None, "US"], [None, 1, 2, 1, 2], ["a", 1, 5, 7, 9]]
    table = read_workbook([*rows, ["b", 3, 1, 4, 1]], ["A1:A3", "B1:E1", "B2:C2", "D2:E2"])
    assert list(table) == ["id", *(f"Sales - {area} {n}" for area in ("EU", "US") for n in (1, 2))]
    assert len(table) == 2


def test_merged_body_cells():
    rows = [["group", "x"], ["A", 1], [None, 2], ["B", 3], [None, 7]]
    assert read_workbook(rows, ["A2:A3", "A4:A5"])["group"].tolist() == list("AABB")
    widened = read_workbook([["n", None, "x"], ["A", None, 1]], ["A1:B1", "A2:B2"])
    assert widened.to_dict("list") == {"n": ["A"], "x": [1]}


def test_stray_cell_is_dropped_or_named():
    rows = [["a", "b"], [1, 2], [3, 5], [4, 9]]
    for reference in ("Z6", "A500", "XFD100"):
        assert read_workbook(rows, cells={reference: "x"}).shape == (3, 2)
    with pytest.raises(ms.DataError, match=r"CA1048576.*limit"):
        read_workbook(rows, cells={"CA1048576": "x"})


def test_hidden_sheet_is_not_read_by_default():
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [["a", "b"], [1, 2]]), (book.create_sheet(), [["x"], [5]])):
        for row in rows:
            sheet.append(row)
    book.worksheets[0].sheet_state = "hidden"
    assert read_book(book).to_dict("list") == {"x": [5]}
    assert list(read_book(book, sheet=1)) == ["a", "b"]


def test_negative_duration_cell():
    durations = pd.to_timedelta([26, -1.5, -0.5], unit="h")
    table = read_workbook([["t", "n"], *([time.to_pytimedelta(), 1] for time in durations)])
    assert table["t"].tolist() == durations.tolist()
