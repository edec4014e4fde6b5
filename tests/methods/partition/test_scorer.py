"""Scorers are run in SQLite and LibreOffice, and compared with `predict`."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.engines.mixture.emissions import fit_emissions
from mirkinstat.methods.partition.scorer import expressions
from tests.support.mixed import make_mixed_table
from tests.support.office import convert_documents

pytestmark = pytest.mark.filterwarnings("ignore::mirkinstat.DataWarning")

ROW_COUNT = 120
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SPECIAL_LEVELS = ["=1+1", "O'Brien", 'a "b"', "*", "AA", "Aa", "École", "x -- y; z"]
SPECIAL_NAMES = ["=SUM(A1)", "it's", "#1 {0}"]


def make_survey(row_count, missing_rate, seed):
    """Return a table with every kind of feature."""
    table, _ = make_mixed_table(row_count, 0, seed)
    rng, signal = np.random.default_rng(seed), table["a"].to_numpy()

    def draw_levels(levels):
        indices = np.rint(signal * len(levels) / 5 + rng.normal(size=row_count))
        return np.array(levels, object)[indices.clip(0, len(levels) - 1).astype(int)]

    days = pd.to_timedelta((300 * signal + rng.normal(0, 300, row_count)).round(), "D")
    table = table.assign(
        income=np.exp(signal / 2 + rng.normal(size=row_count)).round(2),
        score=100 - np.exp(signal / 2 + rng.normal(size=row_count)),
        rating=draw_levels(AGREEMENT),
        flag=1.0 * (signal + rng.normal(size=row_count) > 2),
        member=draw_levels([False, True]),
        region=draw_levels([10, 20, 30.5]).astype(float),
        fruit=draw_levels(["Fig", "Fig;Pear", "Pear; Plum", "Plum;Fig", "Plum", "Pear"]),
        joined=pd.Timestamp("1999-06-01 06:00") + days,
        age=(40 + 4 * signal + rng.normal(0, 5, row_count)).round(),
    )
    table['odd "name"'] = draw_levels(SPECIAL_LEVELS)
    table.loc[::15, "age"] = -999
    table.loc[3, "b"] = 1e7
    return table.mask(rng.random(table.shape) < missing_rate)


def make_new_rows():
    """Return rows with missing, unseen, respelt and extreme values, and nearly empty rows."""
    table = make_survey(ROW_COUNT, 0.3, seed=1)
    table.loc[:9, "colour"] = ["RED", " blue ", "Green.", "mauve", "r*"] * 2
    table.loc[10:14, "rating"] = ["agree", "Don't know", "STRONGLY AGREE", "", "7"]
    table.loc[15:18, "fruit"] = ["plum ; fig", "Don't know", "Kiwi", "Figs"]
    table.loc[19:22, "income"] = [-5, 0, 0.001, 900]
    table.loc[23:26, "c"] = [-9, 9, -5, 5]
    table.loc[27:29, 'odd "name"'] = ["aa", "ÉCOLE", "o'brien"]
    is_dropped = np.random.default_rng(2).random(table.shape) < 0.8
    is_dropped[:80], is_dropped[-1] = False, True
    return table.mask(is_dropped)


@pytest.fixture(scope="module")
def cases():
    """The fitted result and the rows to score, by name."""
    table, new_rows = make_survey(400, 0.05, seed=0), make_new_rows()
    options = {"nominal": ["region"], "transform": {"income": "log", "c": "rank"}}
    kmeans = ms.kmeans(table, 5, **options)
    sparse = make_mixed_table(ROW_COUNT, 0.6)[0]
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(ROW_COUNT, 70))).add_prefix("x")
    grid = pd.DataFrame(rng.integers(5, size=(ROW_COUNT, 2)), columns=["x", "y"])
    corners = pd.DataFrame({"x": [0, 4, 0] * 4, "y": [0, 0, 4] * 4})
    results = {
        "kmeans": kmeans,
        "l1": replace(kmeans, classifier=replace(kmeans.classifier, l1=True)),
        "auto_transform": ms.kmeans(table, 3, transform="auto").rename_clusters(SPECIAL_NAMES),
        "short_form": kmeans.build_short_form(table, 8),
        **{
            covariance: ms.fit_mixture(table, 3, covariance=covariance, **options)
            for covariance in ("spherical", "diagonal", "tied", "full")
        },
    }
    return {name: (result, new_rows) for name, result in results.items()} | {
        "fitted_patterns": (ms.kmeans(sparse[:60], 3), sparse),
        "sequential": (ms.anomalous_clusters(sparse), sparse),
        "wide": (ms.kmeans(wide, 2), wide[:15]),
        "ties": (ms.kmeans(corners, 3), grid),
        "one_cluster": (ms.kmeans(grid, 1), grid),
    }


def format_labels(labels):
    return ["" if pd.isna(label) else str(label).removesuffix(".0") for label in labels]


def run_query(result, table, directory):
    """Return the frame that the SQL scorer of `result` selects from `table`."""
    result.export_scorer(path := directory / "scorer.sql")
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("input_table", connection, index=False)
        return pd.read_sql(path.read_text("utf-8"), connection)


def fill_workbook(path, table):
    """Enter the rows of `table` under the headings of the scorer at `path`."""
    book = openpyxl.load_workbook(path)
    sheet = book["Scorer"]
    for heading in sheet[1]:
        for row, value in table.get(heading.value, pd.Series()).dropna().items():
            cell = sheet.cell(row + 2, heading.column, value)
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.save(path)


def test_query_matches_predict(cases, tmp_path, subtests):
    for name, (result, table) in cases.items():
        with subtests.test(name):
            selected = run_query(result, table, tmp_path)
            assert selected.columns.tolist() == [*table.columns, "cluster"]
            assert format_labels(selected["cluster"]) == format_labels(result.predict(table))


@pytest.mark.needs("soffice")
def test_workbook_matches_predict(cases, tmp_path, subtests):
    paths = [tmp_path / f"{name}.xlsx" for name in cases]
    for path, (result, table) in zip(paths, cases.values(), strict=True):
        result.export_scorer(path, row_count=len(table))
        fill_workbook(path, table)
    cases["kmeans"][0].export_scorer(blank_path := tmp_path / "blank.xlsx", row_count=3)
    *converted, blank = convert_documents([*paths, blank_path], "xlsx", tmp_path / "calculated")
    for path, (result, table) in zip(converted, cases.values(), strict=True):
        with subtests.test(path.stem):
            labels = read_workbook_labels(path)
            assert format_labels(labels) == format_labels(result.predict(table))
    assert set(format_labels(read_workbook_labels(blank))) == {""}


def read_workbook_labels(path):
    headings, *rows = openpyxl.load_workbook(path, read_only=True, data_only=True)["Scorer"].values
    return [row[headings.index("cluster")] for row in rows]


def test_query_matches_projected_mixture_with_gaussian_flags(tmp_path):
    table, new_rows = make_survey(400, 0.05, seed=0), make_new_rows()
    result = ms.fit_mixture(table, 3, covariance="tied")
    rows = result._encode_new_rows(table).partitions[0].rows
    emissions = fit_emissions(
        rows, rows.weights, result.classifier.coding.dummies, gaussian_flags=True, max_levels=3
    ).project(rows, 4)
    rng = np.random.default_rng(0)
    classifier = replace(
        result.classifier,
        emissions=emissions,
        means=rng.normal(size=(3, 4)),
        covariances=np.array([np.cov(rng.normal(size=(4, 20))) for _ in range(3)]),
        probabilities=rng.uniform(0.1, 0.9, (emissions.level_bounds[-1], 3)),
    )
    result = replace(result, classifier=classifier)
    labels = run_query(result, new_rows, tmp_path)["cluster"]
    assert format_labels(labels) == format_labels(result.predict(new_rows))
    assert labels.nunique() == 3


def test_cases_cover_every_treatment(cases):
    result, table = cases["kmeans"]
    features = result.classifier.coding.features
    assert {feature.kind for feature in features} == {"number", "ordered", "date", "nominal"}
    assert any(f.choice for f in features)
    assert any(f.kind == "number" and f.missing_codes == [-999] for f in features)
    assert np.isfinite(result.classifier.coding.high).any()
    assert 5 < result.predict(table).isna().sum() < ROW_COUNT / 2
    assert cases["sequential"][0].classifier.sequential
    assert len(cases["fitted_patterns"][0].input_check.fitted_patterns)


def test_number_stored_as_formatted_text_gets_no_label(tmp_path):
    result = ms.kmeans(pd.DataFrame({"x": [0, 1, 1200, 1300], "y": [0, 1, 8, 9]}), 2)
    table = pd.DataFrame({"x": ["1250", "Don't know", "$1,250"], "y": [1, 9, 9]})
    expected = [*format_labels(result.predict(table[:2])), ""]
    assert format_labels(run_query(result, table, tmp_path)["cluster"]) == expected


def test_query_reads_calendar_dates():
    dates = pd.date_range("1899-12-01 13:45:30", "2101-03-01", freq="29D")
    expression = expressions.OPERATORS["date"].sql.format("day")
    with closing(sqlite3.connect(":memory:")) as connection:
        pd.DataFrame({"day": dates}).to_sql("dates", connection)
        days = pd.read_sql(f"SELECT {expression} AS days FROM dates", connection)["days"]
    np.testing.assert_allclose(days, (dates - pd.Timestamp(0)) / pd.Timedelta(days=1), atol=1e-9)


def test_workbook_stores_user_text_only_as_text(cases, tmp_path):
    cases["auto_transform"][0].export_scorer(path := tmp_path / "scorer.xlsx", row_count=1)
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    formulas = [cell.value for cell in cells if cell.data_type == "f"]
    assert {*SPECIAL_LEVELS, *SPECIAL_NAMES} <= {c.value for c in cells if c.data_type == "s"}
    assert not any('"' in formula.replace('""', "") for formula in formulas)
    assert max(map(len, formulas)) <= 8192


def test_invalid_arguments_and_oversized_scorer_raise(cases, tmp_path, monkeypatch):
    result = cases["full"][0]
    with pytest.raises(ms.DataError, match=r"\.xlsx or \.sql"):
        result.export_scorer(tmp_path / "scorer.csv")
    with pytest.raises(ms.DataError, match=r"row_count.*got 0"):
        result.export_scorer(tmp_path / "scorer.xlsx", row_count=0)
    monkeypatch.setattr(expressions, "MAX_VARIABLES", 100)
    with pytest.raises(ms.DataError, match=r"more than 100 helper columns.*build_short_form"):
        result.export_scorer(tmp_path / "scorer.sql")
    assert not list(tmp_path.iterdir())
