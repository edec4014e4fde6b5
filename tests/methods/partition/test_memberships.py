"""`memberships`, `predict_proba` and `score_rows`, for K-Means and mixtures."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import mirkinstat as ms
from mirkinstat.errors import DataError
from mirkinstat.methods.partition import memberships
from tests.results.saved.make import SAVED_DIRECTORY
from tests.support.mixtures import generate_clusters

FRAME, CLASSES = generate_clusters(300, 3, 4, nominal_count=1, missing_share=0.02)
FRAME.index = [f"row {index}" for index in FRAME.index]
FITS = {
    "kmeans": lambda: ms.kmeans(FRAME, 3),
    "ikmeans": lambda: ms.ikmeans(FRAME),
    "anomalous_clusters": lambda: ms.anomalous_clusters(FRAME),
    "cluster": lambda: ms.cluster(FRAME, 3),
    "fit_mixture": lambda: ms.fit_mixture(FRAME, 3),
    "explain": lambda: ms.explain(FRAME, np.array(["u", "v", "w"])[CLASSES]),
}


@pytest.fixture(scope="module", params=FITS)
def result(request):
    return FITS[request.param]()


def assert_calibrated(result, classes):
    """Compare the mean top probability with the accuracy under the best matching of labels."""
    counts = pd.crosstab(result.labels, classes).to_numpy()
    accuracy = counts[linear_sum_assignment(-counts)].sum() / counts.sum()
    assert result.memberships.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_memberships_equal_predict_proba(result):
    frame = result.memberships
    assert frame.index.equals(FRAME.index)
    assert frame.columns.equals(result.clusters)
    np.testing.assert_allclose(frame.sum(axis=1), 1)
    pd.testing.assert_frame_equal(frame, result.predict_proba(FRAME))
    assert frame.idxmax(axis=1).tolist() == result.predict(FRAME).tolist()


def test_score_rows_agrees_with_predict_proba(result):
    scores, probabilities = result.score_rows(FRAME), result.predict_proba(FRAME)
    assert list(scores) == ["cluster", "probability", "second_cluster", "distance", "is_outlier"]
    assert scores["cluster"].tolist() == result.predict(FRAME).tolist()
    np.testing.assert_allclose(scores["probability"], probabilities.max(axis=1), atol=1e-6)
    indices = probabilities.columns.get_indexer(scores["second_cluster"])
    second = probabilities.to_numpy()[np.arange(len(FRAME)), indices]
    np.testing.assert_allclose(second, np.sort(probabilities, axis=1)[:, -2])


@pytest.mark.filterwarnings("ignore::UserWarning")  # new rows outside the fitted range
def test_score_rows_flags_far_row_and_skips_empty_row(result):
    rows = FRAME.copy()
    rows.iloc[0, 0], rows.iloc[1] = 60, np.nan
    scores = result.score_rows(rows)
    assert scores["is_outlier"].iloc[:2].tolist() == [True, False]
    assert scores["is_outlier"].mean() < 0.03
    assert scores.iloc[1, :4].isna().all()
    assert result.predict_proba(rows).iloc[1].isna().all()


def test_distance_is_euclidean_in_standardised_units():
    frame, _ = generate_clusters(100, 2, 5)
    result = ms.kmeans(frame, 2, scale="none")
    expected = np.linalg.norm(frame - frame.groupby(result.labels).transform("mean"), axis=1)
    np.testing.assert_allclose(result.score_rows(frame)["distance"], expected)


@pytest.mark.parametrize("method", ["kmeans", "fit_mixture"])
@pytest.mark.parametrize(("k", "separation"), [(2, 2), (2, 4), (5, 3), (5, 5)])
@pytest.mark.parametrize("options", [{}, {"nominal_count": 2}, {"missing_share": 0.1}], ids=str)
def test_probabilities_are_calibrated(method, k, separation, options):
    frame, classes = generate_clusters(3_000, k, separation, **options)
    assert_calibrated(getattr(ms, method)(frame, k), classes)


def test_mixture_is_calibrated_under_heavy_overlap():
    frame, classes = generate_clusters(3_000, 5, 2)
    assert_calibrated(ms.fit_mixture(frame, 5), classes)


def test_assigned_cluster_is_likeliest_at_tie():
    result = ms.kmeans([[-2.0], [-1.0], [1.0], [2.0]], 2)
    probabilities = result.predict_proba([[0.0]])
    assert probabilities.to_numpy() == pytest.approx(0.5, abs=1e-5)
    assert probabilities.idxmax(axis=1).item() == result.predict([[0.0]]).item()


@pytest.mark.parametrize("method", ["kmeans", "fit_mixture"])
def test_large_table_stores_three_likeliest_clusters(method, monkeypatch):
    monkeypatch.setattr(memberships, "MAX_STORED_CELLS", 100)
    frame, _ = generate_clusters(600, 6, 3)
    result = getattr(ms, method)(frame, 6)
    stored, exact = result.memberships, result.predict_proba(frame)
    assert result.assignment.ranks.memory_usage(index=False).sum() <= 16 * len(frame)
    np.testing.assert_allclose(stored.sum(axis=1), 1)
    np.testing.assert_allclose(np.sort(stored)[:, -3:], np.sort(exact)[:, -3:], atol=1e-6)
    assert stored.idxmax(axis=1).tolist() == result.labels.tolist()


def test_result_saved_without_probabilities_raises():
    with pytest.raises(DataError, match="without probabilities"):
        ms.load(SAVED_DIRECTORY / "kmeans.json").predict_proba(ms.datasets.load("masterpieces"))
