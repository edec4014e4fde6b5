"""Report text and figures of the spatial family."""

import numpy as np

import mirkinstat as ms
from tests.support.report_inspection import render_text


def test_report_explains_storage_per_channel():
    image = np.random.default_rng(0).random((4, 4, 3))
    assert "take 3 numbers, one per channel" in render_text(ms.spatial_hierarchy(image))
