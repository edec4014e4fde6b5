"""The contract of `PartitionModel`, for each implementation."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import mirkinstat as ms
from mirkinstat.data.features.table import prepare_table
from mirkinstat.results.serialization import dumps, loads
from tests.support.mixtures import generate_clusters

K = 3
FRAME, CLASSES = generate_clusters(300, K, 8, nominal_count=1)


@pytest.fixture(scope="module", params=["kmeans", "fit_mixture"])
def result(request):
    return getattr(ms, request.param)(FRAME, K, transform="none")


@pytest.fixture(scope="module")
def block():
    return prepare_table(FRAME, {}).blocks.partitions[0]


def test_labels_are_argmax_of_finite_log_scores(result, block):
    scores = result.classifier.compute_log_scores(block.rows)
    assert scores.shape == (len(FRAME), K)
    assert np.isfinite(scores).all()
    labels = result.classifier.label_block(block).labels
    assert labels.tolist() == scores.argmax(axis=1).tolist() == (result.labels - 1).tolist()


def test_negative_labels_are_preserved(result, block):
    is_excluded = np.arange(len(FRAME)) % 7 == 0
    labelled = result.classifier.label_block(replace(block, labels=-is_excluded.astype(np.int32)))
    assert ((labelled.labels == -1) == is_excluded).all()


def test_centres_are_cluster_means(result, block):
    values = block.rows.values
    expected = [values[result.labels == label].mean(axis=0) for label in result.clusters]
    assert not result.classifier.l1
    np.testing.assert_allclose(result.classifier.cluster_centres[:, : values.shape[1]], expected)


def test_refit_on_subset_recovers_labels(result, block):
    labels = result.classifier.refit_labels(block.rows.take(np.arange(200)), 200)
    assert adjusted_rand_score(labels, result.labels[:200]) > 0.95


def test_scoring_leaves_rows_unchanged(result, block):
    before = [array.copy() for array in block.rows]
    result.classifier.compute_log_scores(block.rows)
    result.classifier.refit_labels(block.rows, len(FRAME))
    np.testing.assert_equal(list(block.rows), before)


def test_saved_model_gives_identical_scores(result, block):
    np.testing.assert_array_equal(
        loads(dumps(result)).classifier.compute_log_scores(block.rows),
        result.classifier.compute_log_scores(block.rows),
    )
