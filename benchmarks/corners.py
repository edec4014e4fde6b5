"""The workloads where fixed costs or a specialised peer make us slowest, each beside that peer.

Name workloads on the command line to run only those. A ratio is the peer's time over ours.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.cluster import BisectingKMeans, KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mirkinstat as ms
from benchmarks.data import generate_blobs
from benchmarks.harness import measure_time, print_table, run_benchmarks
from benchmarks.similarity import generate_planted_matrix

PEER_SCRIPT = """
import sys, matplotlib.pyplot as plt, pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
values = scale(pd.read_csv(sys.argv[1]).select_dtypes("number").dropna())
plt.scatter(values[:, 0], values[:, 1], c=KMeans(3, random_state=0).fit_predict(values))
plt.savefig(sys.argv[2])
"""


def generate_frame(row_count, column_count, k):
    """Return Gaussian clusters as a frame with named columns."""
    return pd.DataFrame(generate_blobs(row_count, column_count, k)[0]).add_prefix("x")


def compare_times(name, own_call, peer_call, repeats=3):
    """Return a table row of minimum times, from interleaved calls that follow a warm-up."""
    own_call(), peer_call()
    times = [[measure_time(call, 1)[0] for call in (own_call, peer_call)] for _ in range(repeats)]
    return build_row(name, *np.min(times, axis=0).tolist())


def build_row(name, own_seconds, peer_seconds):
    """Return a table row with both times and their ratio."""
    return {
        "work": name,
        "ours (ms)": 1000 * own_seconds,
        "peer (ms)": 1000 * peer_seconds,
        "ratio": peer_seconds / own_seconds,
    }


def benchmark_predict():
    rows = []
    for column_count, k in (7, 3), (40, 8):
        frame = generate_frame(400, column_count, k)
        own, row = ms.kmeans(frame, k), frame.iloc[:1]
        for name, peer in (
            ("KMeans", KMeans(k, random_state=0)),
            ("scaler and KMeans", make_pipeline(StandardScaler(), KMeans(k, random_state=0))),
        ):
            calls = partial(own.predict, row), partial(peer.fit(frame).predict, row)
            rows.append(compare_times(f"1 × {column_count}, beside {name}", *calls, 200))
    print_table("predict", rows)


def benchmark_kmeans():
    rows = []
    for *shape, k, repeats in (400, 7, 4, 50), (3000, 12, 6, 20), (120_000, 80, 24, 2):
        frame = generate_frame(*shape, k)
        calls = partial(ms.kmeans, frame, k), partial(KMeans(k, random_state=0).fit, frame)
        rows.append(compare_times(f"{shape[0]:,} × {shape[1]}, K = {k}", *calls, repeats))
    print_table("kmeans beside KMeans", rows)


def benchmark_command():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        data = ms.datasets.path("penguins")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
        own_call, peer_call = (
            partial(subprocess.run, command, check=True, capture_output=True, env=environment)
            for command in (
                [sys.executable, "-m", "mirkinstat", "cluster", data, "-o", directory / "a.html"],
                [sys.executable, "-c", PEER_SCRIPT, data, directory / "plot.png"],
            )
        )
        first_seconds, _ = measure_time(own_call, 1)
        row = compare_times("penguins to HTML", own_call, peer_call, 2)
    first_row = build_row("first run", first_seconds, row["peer (ms)"] / 1000)
    print_table("The command beside a script with KMeans and one plot", [row, first_row])


def benchmark_pca():
    rows = []
    for shape in (250_000, 24), (400, 6000):
        frame = generate_frame(*shape, 12)
        own_call = partial(ms.pca, frame, 5)
        for name, peer in (
            ("PCA", PCA(5, random_state=0)),
            ("scaler and PCA", make_pipeline(StandardScaler(), PCA(5, random_state=0))),
        ):
            label = f"{shape[0]:,} × {shape[1]:,}, beside {name}"
            rows.append(compare_times(label, own_call, partial(peer.fit_transform, frame)))
    print_table("pca, 5 components", rows)


def benchmark_divisive():
    rows = []
    for *shape, k in (30_000, 16, 8), (8000, 40, 16):
        frame = generate_frame(*shape, k)
        peer = BisectingKMeans(k, random_state=0)
        calls = partial(ms.divisive, frame, k), partial(peer.fit, frame)
        rows.append(compare_times(f"{shape[0]:,} × {shape[1]}, {k} leaves", *calls))
    print_table("divisive beside BisectingKMeans", rows)


def benchmark_additive():
    rows = []
    for size, k in (300, 5), (1000, 10):
        matrix, _ = generate_planted_matrix(np.random.default_rng(size), size, k, size // 8, 0.5)
        matrix -= matrix.min()
        peer = SpectralClustering(k, affinity="precomputed", random_state=0)
        calls = partial(ms.additive_clusters, matrix), partial(peer.fit, matrix)
        rows.append(compare_times(f"{size:,} entities", *calls))
    print_table("additive_clusters without k beside SpectralClustering", rows)


def benchmark_dask():
    frame, rows = generate_frame(2_000_000, 10, 6), []
    with tempfile.TemporaryDirectory() as directory:
        dd.from_pandas(frame, npartitions=8).to_parquet(directory)
        for name, fit in ("kmeans", partial(ms.kmeans, k=6)), ("cluster", ms.cluster):
            fit(frame[:20_000])
            own_seconds, _ = measure_time(lambda fit=fit: fit(dd.read_parquet(directory)), 1)
            peer_seconds, _ = measure_time(lambda fit=fit: fit(pd.read_parquet(directory)), 1)
            rows.append(build_row(f"{name}, {len(frame):,} × 10", own_seconds, peer_seconds))
    print_table("On Dask, beside the Parquet read and the same fit in memory", rows)


if __name__ == "__main__":
    run_benchmarks(
        predict=benchmark_predict,
        kmeans=benchmark_kmeans,
        command=benchmark_command,
        pca=benchmark_pca,
        divisive=benchmark_divisive,
        additive=benchmark_additive,
        dask=benchmark_dask,
    )
