"""Round trips of complete results, and loading of stored files in format version 1."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from mirkinstat.results.serialization import dumps, loads
from tests.results.saved.make import METHOD_NAMES, SAVED_DIRECTORY, fit_example

STORED_FILES = sorted(SAVED_DIRECTORY.glob("*.json"))


@pytest.mark.parametrize("name", METHOD_NAMES)
def test_result_round_trip(name):
    result = fit_example(name)
    loaded = loads(dumps(result))
    assert type(loaded) is type(result)
    assert loaded.to_text() == result.to_text()
    for table, frame in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[table], frame, check_exact=True)


def test_every_method_has_stored_file():
    assert set(METHOD_NAMES) <= {path.stem for path in STORED_FILES}


@pytest.mark.parametrize("path", STORED_FILES, ids=lambda path: path.stem)
def test_stored_file_matches_expected_tables_in_new_process(path):
    output = subprocess.check_output([sys.executable, SAVED_DIRECTORY / "snapshot.py", path])
    actual = json.loads(output)
    for table, columns in json.loads(
        (SAVED_DIRECTORY / "expected" / path.name).read_bytes()
    ).items():
        for column, cells in columns.items():
            expected = [c if isinstance(c, str) else pytest.approx(c, rel=1e-9) for c in cells]
            assert actual[table][column] == expected, (table, column)
