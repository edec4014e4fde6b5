import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mirkinstat as ms
from mirkinstat.data.features.feature import MISSING, UNSEEN
from mirkinstat.data.features.inference import infer_feature
from mirkinstat.data.features.record_columns import is_row_label

DAYS = ["1970-01-02", None, "1970-01-11"]


def make_series(values, dtype=None, name="x"):
    return pd.Series(values, dtype=dtype, name=name)


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        *(
            (make_series([1, None, 10], t), "number")
            for t in ("f4", "Int64", "int8[pyarrow]", object)
        ),
        (make_series([1, None, 10], "Sparse[float]"), "number"),
        (make_series([Decimal(1), pd.NA, Decimal(10)]), "number"),
        (make_series(["1", "n/a", " 10.0 "]), "number"),
        (make_series([1, "?", "10"]), "number"),
        (make_series(DAYS), "date"),
        (make_series(DAYS, "datetime64[s]"), "date"),
        (make_series(DAYS, "datetime64[ns, UTC]").dt.tz_convert("Asia/Tokyo"), "date"),
        (make_series(DAYS, "datetime64[s]").astype("date32[pyarrow]"), "date"),
        (make_series(DAYS, "period[D]"), "date"),
        (make_series([datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 11)]), "date"),
        (make_series(pd.to_timedelta([1, None, 10], "D")), "duration"),
        (make_series(["24:00", None, "240:00:00"]), "duration"),
    ],
)
def test_quantitative_dtypes_preserve_missing_values(column, kind):
    feature = infer_feature(column).feature
    assert feature.kind == kind
    np.testing.assert_array_equal(feature.encode_numbers(column), [1, np.nan, 10])


def test_integers_are_quantitative_unless_declared_nominal():
    column = make_series([10, 9, 9, 10])
    assert infer_feature(column)[0].kind == "number"
    feature = infer_feature(column, "nominal").feature
    assert (feature.kind, feature.levels) == ("nominal", ("9", "10"))
    assert feature.encode_levels(make_series([10.0, np.nan, 7.0])).tolist() == [1, MISSING, UNSEEN]


def test_boolean_and_binary_text_columns_are_equivalent(iris):
    is_wide = iris["Sepal.Width"] > 3
    boolean_result, text_result = (
        ms.cluster(iris.assign(wide=w), 3) for w in (is_wide, np.where(is_wide, "y", "n"))
    )
    assert boolean_result.labels.equals(text_result.labels)
    assert boolean_result.decomposition.explained == pytest.approx(
        text_result.decomposition.explained
    )


def test_ordered_levels_encode_as_ranks_and_decode_as_names():
    column = make_series(["high", "low", None], pd.CategoricalDtype(["low", "mid", "high"], True))
    feature = infer_feature(column).feature
    np.testing.assert_array_equal(feature.encode_numbers(column), [3, 1, np.nan])
    assert feature.decode_value(2.2) == "mid"


def test_date_centroids_are_timestamps():
    days = [f"2020-01-0{n}" for n in (1, 2, 3)] + [f"2024-06-1{n}" for n in (1, 2, 3)]
    centroids = ms.cluster(pd.DataFrame({"day": days}), 2).centroids["day"]
    assert sorted(centroids) == [pd.Timestamp("2020-01-02"), pd.Timestamp("2024-06-12")]


def test_spelling_variants_merge_in_fit_and_prediction():
    column = make_series(
        ["Male", "male", " male ", "male", "", "Vatetué", "Vatetue\u0301", "AA", "Aa"]
    )
    feature, notes, *_ = infer_feature(column)
    assert feature.levels == ("AA", "Aa", "Vatetué", "male")
    assert feature.encode_levels(column).tolist() == [3, 3, 3, 3, MISSING, 2, 2, 0, 1]
    assert feature.encode_levels(make_series(["MALE", "aa"])).tolist() == [3, UNSEEN]
    assert "'Male'" in notes[0]
    assert infer_feature(column[::-1])[0] == feature


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (make_series(["Ann", "Bob", "Cy"]), True),
        (make_series(["Ann", "Bob", "Cy"], "category"), True),
        (make_series([f"p{n}" for n in range(99)] + ["p1"]), True),
        (make_series([f"p{n % 50}" for n in range(100)]), False),
        (make_series(["Ann", "Bob", "Cy", None, None, None, None]), False),
        (make_series(np.random.default_rng(0).permutation(20) + 1), True),
        (make_series([1, 2, 3]), False),
        (make_series([1, 2, 3], name="id"), True),
        (make_series([104.0, 7.0, 2900.0], name="respondent_id"), True),
        (make_series([1, 1, 2], name="group_id"), False),
        (make_series([f"remark {n}x" for n in range(30)] + [None] * 70), True),
        (make_series([104, 7, 2900], name="paid"), False),
        (make_series([5, 9, 5], name="Unnamed: 0"), True),
        (make_series([101.5, 99.2, 103.1], name="index"), False),
        (make_series(np.arange(20.0)), False),
        (make_series(["1.5", "2.5", "oops", "4.5"]), False),
        (make_series(["2024-01-01", "2024-01-02", "2024-01-03"]), False),
    ],
)
def test_row_label_detection(column, expected):
    assert is_row_label(column) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.5, 2.5, "oops", 4.5], "'oops' in row 2"),
        ([*(f"{n} kg" for n in range(30)), "500 g"], "'500 g' in row 30"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "'2024-02-30' in row 1"),
        (["01/02/2024", "03/04/2024"], "dayfirst"),
        ([[1], [2]], "lists"),
        ([1j, 2j], "complex"),
    ],
)
def test_invalid_column_raises_data_error(cells, message):
    with pytest.raises(ms.DataError, match=f"'x'.*{message}"):
        ms.cluster(pd.DataFrame({"x": cells}))


def test_numeric_codes_with_text_level_are_nominal():
    feature, notes, *_ = infer_feature(make_series(["0", "1", "2", "other"] * 5))
    assert feature.levels == ("0", "1", "2", "other")
    assert "'other' in row 3" in notes[0]


def test_numeric_encoding_error_names_invalid_text():
    feature = infer_feature(make_series([1.5, 2.5])).feature
    np.testing.assert_array_equal(feature.encode_numbers(make_series(["?", "007"])), [np.nan, 7])
    np.testing.assert_array_equal(feature.encode_numbers(make_series([None])), [np.nan])
    with pytest.raises(ms.DataError, match="'tall' in row 0"):
        feature.encode_numbers(make_series(["tall"]))


VALUE_STRATEGIES = [
    st.floats(),
    st.floats(-5, 5, width=16),
    st.integers(-3, 3),
    st.integers(),
    st.booleans(),
    st.sampled_from(["a", "b", "B ", "NA", "", "1", "2,5", "2024-01-02", "12:30"]),
    st.text(max_size=3),
    st.dates(),
    st.datetimes(),
]


@st.composite
def generate_frames(draw):
    row_count = draw(st.integers(0, 9))
    strategies = draw(
        st.lists(
            st.sampled_from([*VALUE_STRATEGIES, st.one_of(VALUE_STRATEGIES)]),
            min_size=1,
            max_size=4,
        )
    )
    columns = (
        st.lists(strategy | st.none(), min_size=row_count, max_size=row_count)
        for strategy in strategies
    )
    return pd.DataFrame({f"c{n}": draw(column) for n, column in enumerate(columns)})


@settings(max_examples=100)
@given(generate_frames())
def test_random_frame_satisfies_scatter_identity_or_raises(frame):
    try:
        decomposition = ms.cluster(frame).decomposition
    except ms.DataError:
        return
    assert decomposition.explained + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-9, abs=1e-12
    )


def test_time_zone_is_reported_in_notes():
    times = pd.Series(pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"), name="when")
    assert "Asia/Tokyo" in infer_feature(times)[1][0]
