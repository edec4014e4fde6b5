"""Results from Dask worker processes on loopback equal the in-memory results."""

import os
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mirkinstat as ms
from mirkinstat.core.dask_blocks import DaskBlocks


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    group = np.sort(rng.integers(4, size=30_000))
    values = 4 * rng.normal(size=(4, 3))[group] + rng.normal(size=(len(group), 3))
    values[rng.random(values.shape) < 0.05] = np.nan
    values[25_000, 0] = 999_999
    frame = pd.DataFrame(values, columns=["a", "b", "c"])
    # Levels differ between partitions, and the last partition has a second spelling.
    frame["colour"] = np.array(["red", "green", "blue", "Blue"])[group]
    frame["size"] = pd.Categorical.from_codes(group // 2, ["small", "large"], ordered=True)
    frame["name"] = [f"row {i}" for i in range(len(group))]
    frame["group"] = group * 10
    frame["w"] = rng.uniform(0.5, 2, len(group))
    return frame


@pytest.fixture(scope="module")
def dask_table(table, client):
    return dd.from_pandas(table, npartitions=4)


OPTIONS = {"weights": "w", "supplementary": "group"}
CALLS = {
    "cluster": lambda data: ms.cluster(data, **OPTIONS),
    "kmeans": lambda data: ms.kmeans(data, 4, **OPTIONS),
    "fit_mixture": lambda data: ms.fit_mixture(data, 4, "full", **OPTIONS),
    "ikmeans": lambda data: ms.ikmeans(data, features=["a", "colour"], weights="w"),
    "explain": lambda data: ms.explain(data, "group", weights="w"),
}


@pytest.mark.parametrize("method", CALLS)
def test_partition_matches_in_memory(method, table, dask_table):
    expected, actual = CALLS[method](table), CALLS[method](dask_table)
    assert isinstance(actual.labels, dd.Series)
    pd.testing.assert_series_equal(actual.labels.compute(), expected.labels, check_dtype=False)
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood)
    pd.testing.assert_frame_equal(actual.memberships.compute(), expected.memberships, atol=1e-6)
    scores = actual.score_rows(dask_table).compute()
    pd.testing.assert_frame_equal(scores, expected.score_rows(table), atol=1e-6)
    pd.testing.assert_frame_equal(actual.contributions, expected.contributions)
    pd.testing.assert_frame_equal(actual.rules, expected.rules)
    assert actual.decomposition.residual == pytest.approx(expected.decomposition.residual)
    assert actual.notes == expected.notes


def test_pca_matches_in_memory(table, dask_table):
    expected, actual = (ms.pca(data, 2, **OPTIONS) for data in (table, dask_table))
    pd.testing.assert_frame_equal(actual.loadings, expected.loadings, atol=1e-6)
    pd.testing.assert_frame_equal(actual.scores.compute(), expected.scores, atol=1e-6)


def test_explain_accepts_lazy_predictions(table, dask_table):
    fitted = ms.kmeans(table, 4, **OPTIONS)
    labels = fitted.predict(dask_table)
    assert isinstance(labels, dd.Series)
    assert labels.compute().tolist() == fitted.labels.tolist()
    explained = ms.explain(dask_table, labels, **OPTIONS)
    assert explained.decomposition.explained == pytest.approx(fitted.decomposition.explained)


def test_dask_result_renders_and_saves(table, dask_table, tmp_path):
    result = ms.kmeans(dask_table, 4, **OPTIONS)
    assert result.summary() == ms.kmeans(table, 4, **OPTIONS).summary()
    assert "Cluster 4" in result.to_html()
    result.save(tmp_path / "fit.json")
    restored = ms.load(tmp_path / "fit.json")
    assert restored.predict(table).tolist() == result.labels.compute().tolist()


def test_empty_partitions_are_supported(table, dask_table):
    expected = ms.kmeans(table[table["group"] >= 20], 2, features=["a", "b", "c"])
    actual = ms.kmeans(dask_table[dask_table["group"] >= 20], 2, features=["a", "b", "c"])
    assert actual.labels.compute().tolist() == expected.labels.tolist()


def test_client_transfer_is_bounded(client, monkeypatch):
    from dask.sizeof import sizeof

    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(200_000, 8)).cumsum(axis=1))
    result_sizes, original = [], DaskBlocks.map

    def record_result_size(self, *args, **kwargs):
        result_sizes.append(sizeof(results := original(self, *args, **kwargs)))
        return results

    monkeypatch.setattr(DaskBlocks, "map", record_result_size)
    ms.kmeans(dd.from_pandas(frame, npartitions=4), 2)
    assert 0 < max(result_sizes) < frame.to_numpy().nbytes / 10


def test_fit_reads_each_partition_once():
    frame = pd.DataFrame(np.random.default_rng(2).lognormal(size=(30_000, 3))).add_prefix("x")
    frame.iloc[::50, 0] = -999
    read_starts = []

    def read_partition(start):
        read_starts.append(start)
        return frame.iloc[start : start + 10_000]

    lazy_frame = dd.from_map(read_partition, [0, 10_000, 20_000], meta=frame.iloc[:0])
    with dask.config.set(scheduler="synchronous"):
        labels = ms.kmeans(lazy_frame, 3, transform="auto").labels.compute()
    assert read_starts.count(10_000) == read_starts.count(20_000) == 1
    assert labels.tolist() == ms.kmeans(frame, 3, transform="auto").labels.tolist()


def test_result_is_unchanged_after_worker_failure(table, dask_table, client, monkeypatch):
    function_names, original = [], DaskBlocks.sum_with_state
    worker_pid = next(iter(client.run(os.getpid).values()))

    def kill_worker_on_second_step(self, function, *args, **kwargs):
        function_names.append(function.__name__)
        if len(function_names) == 2:
            os.kill(worker_pid, signal.SIGKILL)
        return original(self, function, *args, **kwargs)

    monkeypatch.setattr(DaskBlocks, "sum_with_state", kill_worker_on_second_step)
    actual = ms.kmeans(dask_table, 4, **OPTIONS).labels.compute()
    assert worker_pid not in client.run(os.getpid).values()
    assert actual.tolist() == ms.kmeans(table, 4, **OPTIONS).labels.tolist()


@pytest.mark.parametrize(
    "call",
    [
        ms.divisive,
        ms.anomalous_clusters,
        ms.additive_clusters,
        lambda data: ms.ikmeans(data, norm="l1"),
    ],
)
def test_unsupported_methods_raise(call, dask_table):
    with pytest.raises(ms.DataError, match="cannot run on Dask"):
        call(dask_table)
