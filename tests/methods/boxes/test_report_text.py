"""Report text and figures of the boxes family."""

import mirkinstat as ms

STATUS = ms.datasets.load("occupational_status").rename_axis(index="father", columns="son")


def test_heatmap_outline_count_is_limited():
    result = ms.contingency_boxes(STATUS, 9)
    figure = result.plot()
    outlines = figure.axes[0].collections
    assert sum(len(outline.get_paths()) for outline in outlines) <= 12
    assert len(figure.legends[0].get_texts()) == len(outlines)
    assert f"the first {len(outlines)} of 9" in result.document().figures["heat_map"].caption
