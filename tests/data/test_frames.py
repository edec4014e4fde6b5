import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.errors import DataError

DAYS = [datetime.date(2024, 1, 2), None, datetime.date(2024, 3, 4)]
GRADES = ["low", "mid", "high"]


def test_float_array_is_not_copied():
    array = np.arange(6.0).reshape(3, 2)
    assert np.shares_memory(convert_to_frame(array).to_numpy(), array)


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2.5], [None, 4]],
        ((1, 2.5), (np.nan, 4)),
        [{"a": 1, "b": 2.5}, {"b": 4}],
        {"a": [1, None], "b": np.array([2.5, 4])},
        {"a": pl.Series([1, None]), "b": pa.chunked_array([[2.5, 4]])},
        np.ma.masked_equal([[1, 2.5], [9, 4]], 9),
        np.array([[1, 2.5], [np.nan, 4]], ">f8"),
        np.array([[1, 2.5], [np.nan, 4]], object),
        np.array([(1, 2.5), (np.nan, 4)], [("a", "f8"), ("b", "f4")]),
        np.ma.array([(1, 2.5), (9, 4)], "i8,f8", mask=[(0, 0), (1, 0)]),
        pl.LazyFrame({"a": [1, None], "b": [2.5, 4]}),
    ],
)
def test_containers_convert_to_equal_frames(data):
    frame = convert_to_frame(data)
    assert all(dtype.kind == "f" for dtype in frame.dtypes)
    np.testing.assert_array_equal(frame, [[1, 2.5], [np.nan, 4]])


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame(
            {"day": DAYS, "grade": pl.Series(["high", None, "low"], dtype=pl.Enum(GRADES))}
        ),
        pa.table(
            {
                "day": DAYS,
                "grade": pa.DictionaryArray.from_arrays([2, None, 0], GRADES, ordered=True),
            }
        ),
    ],
)
def test_polars_and_arrow_preserve_level_order_nulls_and_dates(table):
    frame = convert_to_frame(table)
    assert frame["grade"].dtype == pd.CategoricalDtype(GRADES, ordered=True)
    assert frame["grade"].cat.codes.tolist() == [2, -1, 0]
    assert frame["day"].tolist() == [pd.Timestamp("2024-01-02"), pd.NaT, pd.Timestamp("2024-03-04")]


def test_polars_categorical_is_unordered():
    frame = convert_to_frame(pl.Series("colour", ["red", "blue"], dtype=pl.Categorical))
    assert not frame["colour"].cat.ordered


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("survey.csv", "read_table"),
        (Path("survey.csv"), "read_table"),
        (None, "got NoneType"),
        ([1, 2, 3], "list of rows"),
        ([[1, 2], [3]], "Row 1 has 1 values"),
        ([{"a": 1}, [3]], "only one is a dict"),
        ({"a": [1, 2], "b": [3]}, "one value per row"),
        (np.zeros(3), "reshape"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (scipy.sparse.eye_array(2), "toarray"),
    ],
)
def test_unsupported_input_raises_data_error(data, message):
    with pytest.raises(DataError, match=message):
        convert_to_frame(data)


def test_dask_error_lists_supported_methods(iris):
    import dask.dataframe

    with pytest.raises(DataError, match=r"cannot run on Dask.*kmeans"):
        convert_to_frame(dask.dataframe.from_pandas(iris, npartitions=2))
