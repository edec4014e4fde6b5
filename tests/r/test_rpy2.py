"""The rpy2 bridge."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from mirkinstat.data.sources.r_objects import convert_table, parse_node
from mirkinstat.r.nodes import encode_value
from tests.r.sessions import run_command


def test_rpy2_suite_passes(rpy2_environment, tmp_path):
    """The dynamic loader reads R's library path at start-up, so the suite needs a new process."""
    suite = Path(__file__).with_name("rpy2_suite.py")
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'suite'}"]
    output = run_command(
        [sys.executable, "-m", "pytest", *options, suite], tmp_path, **rpy2_environment
    )
    assert " passed" in output
    assert " skipped" not in output


def test_unsupported_dtypes_are_widened_and_duplicate_index_becomes_column():
    frame = pd.DataFrame({"big": [2**40, 1], "mixed": [1, "a"], 3: [1, 2.5]}, ["same", "same"])
    decoded = convert_table(parse_node(encode_value(frame.astype({3: object}))))
    expected = {"term": ["same"] * 2, "big": [2**40, 1], "mixed": ["1", "a"], "3": [1, 2.5]}
    assert decoded.to_dict("list") == expected


def test_missing_rpy2_error_names_the_extra():
    code = """
import sys
sys.modules["rpy2"] = None
import mirkinstat as ms
try:
    ms.r.to_r(ms.compare([1, 2], [1, 2]))
except ms.MirkinstatError as error:
    print(error)
"""
    assert "extra [r]" in subprocess.check_output([sys.executable, "-c", code], text=True)
