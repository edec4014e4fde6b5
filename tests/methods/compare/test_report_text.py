"""Report text and figures of the compare family."""

import mirkinstat as ms
from mirkinstat.report.document import PHONE_INCHES
from tests.support.report_inspection import render_text

PENGUINS = ms.datasets.load("penguins")


def test_report_defines_measures_and_has_compact_figure():
    result = ms.compare([1, 1, 2, 2], [1, 2, 2, 2])
    assert "pairs of rows that one partition joins" in render_text(result)
    assert result.document().figures["confusion"].compact[0] == PHONE_INCHES
    assert ms.compare(range(30), range(30)).document().figures["confusion"].compact is None


def test_report_uses_input_names():
    fit = ms.kmeans(PENGUINS, 2)
    result = ms.compare(fit, PENGUINS["species"])
    assert "2 clusters in kmeans and 3 in species" in render_text(result)
    assert result.plot().axes[0].get_xlabel() == "species"
    assert "2 clusters in the first and 2 in the second" in render_text(ms.compare(fit, fit))
