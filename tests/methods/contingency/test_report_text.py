"""Report text and figures of the contingency family."""

import re

import mirkinstat as ms
from tests.support.report_inspection import render_text

STATUS = ms.datasets.load("occupational_status").rename_axis(index="father", columns="son")


def test_report_names_variables_and_defines_phi():
    result = ms.correspondence(STATUS)
    cells = result.plot("quetelet").axes[0]
    assert (cells.get_ylabel(), cells.get_xlabel()) == ("father", "son")
    assert result.plot("map").legends[0].get_texts()[1].get_text() == "Columns: son"
    assert "Φ² = χ²/n" in render_text(result)


def test_summary_omits_unmerged_columns():
    assert re.findall(r"Column group \d .*", str(ms.aggregate(STATUS, 7, 7))) == [
        "Column group 4 (703 cases): 4 and 5."
    ]
