import dataclasses
import datetime as dt
import json
import pkgutil
import subprocess
import sys
import uuid
import zlib
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.feature import Feature
from mirkinstat.errors import DataError
from mirkinstat.results.serialization import dumps, load, load_record_types, loads

PARIS_TIMES = pd.date_range("2021-10-31", periods=3, freq="h", tz="Europe/Paris")
COLUMNS = {
    "float": pd.array([0.1 + 0.2, np.nan, -np.inf], "float64"),
    "float32": np.array([0.1, 2, np.inf], np.float32),
    "unsigned": np.array([0, 1, 2**64 - 1], np.uint64),
    "signed": np.array([-(2**63), 0, 2**63 - 1]),
    "bool": np.array([True, False, True]),
    "Int": pd.array([2**60 + 1, None, 3], "Int64"),
    "Float": pd.array([0.5, None, np.inf], "Float32"),
    "boolean": pd.array([True, None, False]),
    "str": pd.array(["é", None, "NA"], "str"),
    "string": pd.array(["数", None, ""], "string"),
    "object text": np.array(["a", "b", None], object),
    "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "naive": pd.to_datetime(["1500-01-01", None, "2020-02-29"]).as_unit("s"),
    "zoned": PARIS_TIMES,
    "offset": pd.to_datetime(["2020-01-01 00:00:00.123456789+05:30"] * 3),
    "spans": pd.to_timedelta([1, None, 3], "D"),
    "periods": pd.PeriodIndex(["2020Q1", None, "2021Q4"], freq="Q"),
    "intervals": pd.interval_range(0, 3, closed="left"),
    "arrow": pd.array([1, None, 3], "int32[pyarrow]"),
    "arrow dates": pd.array([dt.date(2020, 1, 1), None, None], pd.ArrowDtype(pa.date32())),
    "mixed": np.array([1.5, "text", PARIS_TIMES[2]], object),
    "tuples": pd.Index([(1, "a"), (2, "b"), (3, "c")], tupleize_cols=False),
}
SCALARS = [
    *(None, True, 10**30, -0.0, 5e-324, float("inf"), "\ud800", b"\x00", (1, (2.5, "a")), [1]),
    *(np.int8(3), np.float32(0.1), np.bool_(True), np.datetime64("2020-01-01"), pd.NA, pd.NaT),
    *(
        PARIS_TIMES[2],
        pd.Timestamp("2020"),
        pd.Timedelta(1),
        pd.Period("2020-03"),
        pd.Interval(0, 1),
    ),
    *(dt.date(2020, 1, 2), dt.time(3, 4), dt.datetime(2020, 1, 2, 3), dt.timedelta(1, 2, 3)),
    *(Decimal("1.10"), uuid.UUID(int=5)),
]


def round_trip(value):
    """Return `value` after serialization to strict JSON and back, as the field of a record."""
    text = dumps(Feature(value, "number"))
    json.loads(text, parse_constant=pytest.fail)
    return loads(text).name


def create_saved_text(body):
    text = json.dumps(body, separators=(",", ":"))
    record = json.loads(dumps(Feature("x", "number")))
    return json.dumps(record | {"result": body, "crc32": zlib.crc32(text.encode())})


@pytest.mark.parametrize("value", SCALARS, ids=ascii)
def test_scalar_round_trip(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("repeats", [0, 1, 1000])
def test_column_round_trip_as_values_and_index(name, repeats):
    values = COLUMNS[name]
    series = pd.Series(values, dtype=object if values.dtype == object else None, name=(name, 1))
    series = series.iloc[np.tile([0, 1, 2], repeats)]
    series.index = pd.Index(series, dtype=series.dtype, name=name, tupleize_cols=False)
    pd.testing.assert_series_equal(
        round_trip(series), series, check_exact=True, check_index_type=True
    )


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS).set_axis(PARIS_TIMES),
        pd.DataFrame(COLUMNS).set_index(["str", "zoned"]),
        pd.DataFrame([[1, "a", 2.5]], columns=[0, 0, ("a", 1)]),
        pd.DataFrame([["a", "b"]], dtype=object),
        pd.DataFrame(np.eye(2), ["a", "a"], pd.MultiIndex.from_tuples([("x", 1), ("x", 2)])),
        pd.DataFrame(index=range(5, 0, -2)),
        pd.DataFrame(),
    ],
)
def test_frame_round_trip(frame):
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_exact=True, check_index_type=True)


@given(st.lists(st.floats(allow_nan=False)), st.sampled_from([1, 3000]))
def test_float_round_trip_is_bit_exact(numbers, repeats):
    array = np.tile(np.array(numbers, float), (repeats, 1)).T
    restored = round_trip({"array": array})["array"]
    assert restored.shape == array.shape
    assert restored.tobytes() == array.tobytes()


def test_labels_take_under_two_bytes_each():
    labels = pd.Series(np.arange(1_000_000) % 9 + 1)
    assert len(dumps(Feature(labels, "number"))) < 2_000_000


def test_record_classes_resolve_in_new_process(tmp_path):
    path = tmp_path / "saved.json"
    path.write_text(dumps(Decomposition(4.0, pd.Series([1.0, 2.0]), 1.0)))
    script = "import sys, mirkinstat; print(mirkinstat.load(sys.argv[1]).share)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "0.75\n"


def test_reformatted_file_loads():
    feature = Feature("é", "ordered", ("a", "b"))
    assert loads(json.dumps(json.loads(dumps(feature)), indent=2, ensure_ascii=False)) == feature


def test_field_with_default_is_optional():
    body = {"record": "Feature", "fields": {"name": "x", "kind": "number"}}
    assert loads(create_saved_text(body)) == Feature("x", "number")


VALID_TEXT = dumps(Feature(1234.5, "number"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VALID_TEXT[:-20], "cut short or damaged"),
        (VALID_TEXT.replace("1234.5", "1234.6"), "cut short or damaged"),
        (VALID_TEXT.replace('"version":1', '"version":"1"'), "cut short or damaged"),
        (VALID_TEXT.replace('"version":1', '"version":2'), "newer format version 2.*Upgrade"),
        (create_saved_text({"record": "Feature", "fields": {"name": {"kind": "?"}}}), "damaged"),
        (
            create_saved_text({"record": "Path", "fields": {}}),
            "'Path' that mirkinstat .* does not know",
        ),
        (create_saved_text({"record": "Feature", "fields": {"novel": 1}}), "does not know"),
        ("", "not a saved mirkinstat result"),
        ("a,b\n1,2\n", "not a saved mirkinstat result"),
        ('{"a": 1}', "not a saved mirkinstat result"),
        ("[" * 100_000, "not a saved mirkinstat result"),
        ("\x80\x04\x95", "not a saved mirkinstat result"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_invalid_file_error_names_path(tmp_path, content, message):
    path = tmp_path / "saved.json"
    path.write_text(content, "latin-1")
    with pytest.raises(DataError, match=f"saved.json.*{message}"):
        load(path)


def test_missing_file_raises(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*absent\.json"):
        load(tmp_path / "absent.json")


def test_unsupported_label_error_names_type():
    with pytest.raises(DataError, match="of type range"):
        dumps(Feature(range(3), "number"))


@pytest.mark.parametrize("name", load_record_types())
def test_saved_name_table_lists_every_field(name):
    entry = load_record_types()[name]
    fields = dataclasses.fields(pkgutil.resolve_name(entry.path))
    assert set(entry.attributes.values()) == {field.name for field in fields if field.init}
