"""Report text and figures of the similarity family."""

import numpy as np
import pytest

import mirkinstat as ms
from tests.support.report_inspection import render_text


def generate_similarities(diagonal=2):
    members = np.repeat(np.eye(2), 6, axis=1)
    noise = np.random.default_rng(0).normal(0, 0.1, (12, 12))
    return members.T @ members + noise + noise.T + diagonal * np.eye(12)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("spectral_clusters", {}),
        ("additive_clusters", {"diagonal": "fitted"}),
        ("additive_clusters", {"shift": 0}),
    ],
)
def test_summary_explains_difference_between_share_and_vaf(method, options):
    result = getattr(ms, method)(generate_similarities(), 2, **options)
    text, share = render_text(result), result.tables["clusters"]["share"].sum()
    assert f"account for {share:.0%} of the scatter" in text
    assert f"{result.vaf:.0%} of their variance" in text
    assert "different bases" in text


def test_diagonal_only_fit_reports_zero_variance():
    assert "none of their variance" in render_text(
        ms.spectral_clusters(generate_similarities(12), 2)
    )


def test_summary_has_one_share_when_vaf_is_equal():
    text = render_text(result := ms.additive_clusters(generate_similarities(), 2))
    assert f"{result.vaf:.0%} of the variance" in text
    assert "different bases" not in text
