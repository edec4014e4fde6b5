"""SPSS, Stata, SAS and Parquet files, and dtypes of frames that need conversion."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import mirkinstat as ms
from mirkinstat.data.io.parquet import unify_file_schemas

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}


@pytest.fixture
def write_and_read(tmp_path):
    def write_and_read_file(suffix, values, **options):
        WRITERS[suffix](pd.DataFrame({"x": values}), tmp_path / f"table.{suffix}", **options)
        return ms.read_table(tmp_path / f"table.{suffix}")

    return write_and_read_file


@pytest.mark.parametrize("suffix", WRITERS)
def test_variable_labels_are_read(write_and_read, suffix):
    table = write_and_read(suffix, [1.5, 2], column_labels=["Trust in office A"])
    assert table["x"].tolist() == [1.5, 2]
    assert table.attrs["variable_labels"] == {"x": "Trust in office A"}


def test_sas7bdat_is_read():
    table = ms.read_table(REFERENCE_DIRECTORY / "visits.sas7bdat")
    assert table["weight"].tolist() == [61.5, 80.25]
    assert table["day"].tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("1959-12-31")]
    assert table.attrs["variable_labels"] == {"weight": "Body weight"}


@pytest.mark.parametrize(
    ("suffix", "display_format", "number", "expected"),
    [
        ("dta", "%tm", 770, "2024-03-01"),
        ("dta", "%tmMon_CCYY", -1, "1959-12-01"),
        ("dta", "%tq", 5, "1961-04-01"),
        ("dta", "%th", 3, "1961-07-01"),
        ("dta", "%tw", 53, "1961-01-08"),
        ("dta", "%ty", 2024, "2024-01-01"),
        ("dta", "%tdDD/NN/CCYY", 366, "1961-01-01"),
        ("dta", "%tc", 90_000, "1960-01-01T00:01:30"),
        ("dta", "%td", 25 * 146_097, "11960-01-01"),  # 400 years have 146,097 days
        ("sav", "ADATE10", 86_400, "1582-10-15"),
        ("xpt", "DATE9.", 31, "1960-02-01"),
        ("xpt", "DATETIME20.", 3_600, "1960-01-01T01:00"),
    ],
)
def test_date_formats_are_decoded(write_and_read, suffix, display_format, number, expected):
    table = write_and_read(suffix, [number, np.nan], variable_format={"x": display_format})
    np.testing.assert_array_equal(table["x"], np.array([expected, "NaT"], "M8[us]"))


@pytest.mark.parametrize(("suffix", "display_format"), [("sav", "DTIME11"), ("xpt", "TIME8.")])
def test_durations_do_not_wrap(write_and_read, suffix, display_format):
    hours = np.array([2.0, 26, 50, -1])
    table = write_and_read(suffix, hours * 3600, variable_format={"x": display_format})
    np.testing.assert_array_equal(table["x"] / pd.Timedelta(hours=1), hours)


def test_dates_after_9999_are_reported(write_and_read):
    table = write_and_read("dta", [1.0, 2, 3, 4e6, 4e6 + 1], variable_format={"x": "%td"})
    result = ms.kmeans(table, 2)
    assert result.labels.tolist() == [1, 1, 1, 2, 2]
    assert "12911-" in result.to_html()


def test_tagged_missing_values_are_missing(write_and_read):
    table = write_and_read(
        "dta",
        [*range(20, 40), 99, "a"],
        missing_user_values={"x": ["a"]},
        variable_value_labels={"x": {99: "99+", "a": "Refused"}},
    )
    np.testing.assert_array_equal(table["x"], [*range(20, 40), 99, np.nan])


def test_parquet_directory_schemas_are_unified(tmp_path):
    def write_part(name, levels, **columns):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        grade = pd.Categorical(levels[-1:], levels, ordered=True)
        pd.DataFrame({"grade": grade, **columns}).to_parquet(tmp_path / name)

    write_part("wave=1/a.parquet", ["mid", "high"], x=[1])
    write_part("wave=2/a.parquet", ["low", "mid"], x=[2.5], added=["new"])
    table = ms.read_table(tmp_path)
    assert table["grade"].cat.categories.tolist() == ["low", "mid", "high"]
    assert table.astype(object).fillna("").to_dict("list") == {
        "grade": ["high", "mid"],
        "x": [1, 2.5],
        "added": ["", "new"],
        "wave": [1, 2],
    }
    write_part("wave=2/b.parquet", ["high", "low"])
    with pytest.raises(ms.DataError, match="'grade' differently"):
        ms.read_table(tmp_path)


def test_dask_reads_columns_of_every_parquet_file(tmp_path):
    pd.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [2.5], "y": [3.0]}).to_parquet(tmp_path / "b.parquet")
    table = dd.read_parquet(tmp_path, dataset=unify_file_schemas(tmp_path)[0]).compute()
    np.testing.assert_array_equal(table, [[1, np.nan], [2, np.nan], [2.5, 3]])


def test_arrow_time_zone_is_converted_to_utc():
    times = pd.Series(pd.date_range("2020", periods=3, tz="Europe/Paris"))
    table = pd.DataFrame({"t": times.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Paris")))})
    assert ms.kmeans(table, 1).centroids["t"].tolist() == [pd.Timestamp("2020-01-01 23:00")]


@pytest.mark.parametrize("scale", [1, 2**100])
def test_polars_int128_is_numeric(scale):
    table = pl.DataFrame({"x": pl.Series([scale, scale, 4 * scale], dtype=pl.Int128)})
    assert ms.kmeans(table, 1).centroids["x"].tolist() == pytest.approx([2 * scale])


@pytest.mark.parametrize("method", [ms.pca, ms.correspondence, ms.plaid])
@pytest.mark.parametrize(("notes", "expected"), [("wave 3", ["wave 3"]), (3, [])])
def test_user_notes_attribute_is_not_split(method, notes, expected):
    table = pd.DataFrame([[4, 2, 3], [1, 9, 7], [8, 1, 1], [3, 3, 9]], columns=list("abc"))
    baseline = list(method(table).notes)
    table.attrs["notes"] = notes
    assert sorted(method(table).notes) == sorted(expected + baseline)
