import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from reports.__main__ import NAMES
from reports._simulate import SIMULATORS

# The names that each job should give to the simulated segments 0, 1, ….
SEGMENT_NAMES = {
    "survey": ["Drivers", "Greens", "Savers", "Cautious"],
    "patients": ["Mild", "Renal", "Shock"],
    "customers": ["Regulars", "Bargain hunters", "Lapsed", "Premium"],
}


def test_reports_build_and_recover_ground_truth(tmp_path):
    command = [sys.executable, "-m", "reports", tmp_path / "out", "--quick"]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], text=True, capture_output=True)
    assert process.returncode == 0, process.stderr
    assert {page.stem.partition("_")[0] for page in tmp_path.glob("out/*.html")} == set(NAMES)

    lines = dict(line.split(": ", 1) for line in process.stdout.splitlines() if ": " in line)
    assert lines["Strokes recovered"] == "7 of 7"
    assert json.loads(lines["Fitted intensities"]) == pytest.approx(
        json.loads(lines["Planted intensities"]), abs=0.15
    )

    for name, segment_names in SEGMENT_NAMES.items():
        table, segments = SIMULATORS[name]()
        labels = ms.load(tmp_path / "out" / f"{name}.json").predict(table)
        assert (labels == np.take(segment_names, segments)).mean() > 0.95, name
        assert (tmp_path / "out" / f"{name}.docx").is_file()


@pytest.mark.parametrize("name", SIMULATORS)
def test_example_table_equals_its_simulation(name):
    pd.testing.assert_frame_equal(ms.datasets.load(name), SIMULATORS[name]()[0], check_dtype=False)
