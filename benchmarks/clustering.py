"""The speed of `benchmark_kmeans` and `benchmark_cluster` against scikit-learn and faiss."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import mirkinstat as ms
from benchmarks.data import generate_blobs, generate_mixed_table
from benchmarks.harness import measure_time, print_table, run_benchmarks
from benchmarks.sweep import run_silhouette_sweep


def fit_faiss(values, start, iterations):
    peer = faiss.Kmeans(
        values.shape[1], len(start), niter=iterations, max_points_per_centroid=10**8
    )
    peer.train(values, init_centroids=start)
    return peer.assign(values)


def benchmark_kmeans():
    """From the same random rows to convergence. faiss gets float32 and as many steps."""
    ms.kmeans(generate_blobs(100, 2, 2)[0], 2)
    rows = []
    for n, v, k in [(1_000_000, 20, 9), (200_000, 100, 30), (1_000_000, 4, 12), (2_000, 10, 5)]:
        values, _ = generate_blobs(n, v, k, spread=4 / np.sqrt(v) + 0.5)
        start = values[:k].copy()
        own_seconds, result = measure_time(partial(ms.kmeans, values, k, start, scale="none"))
        peers = [
            KMeans(k, init=start, n_init=1, tol=0, max_iter=10_000, algorithm=algorithm)
            for algorithm in ("lloyd", "elkan")
        ]
        peer_seconds = min(measure_time(partial(peer.fit, values))[0] for peer in peers)
        float32_inputs = values.astype(np.float32), start.astype(np.float32)
        faiss_seconds, _ = measure_time(partial(fit_faiss, *float32_inputs, peers[0].n_iter_))
        rows.append(
            {
                "Rows × features, K": f"{n:,} × {v}, {k}",
                "Steps": peers[0].n_iter_,
                "Ours, s": own_seconds,
                "scikit-learn, s": peer_seconds,
                "Times as fast": peer_seconds / own_seconds,
                "faiss, s": faiss_seconds,
                "Times as fast as faiss": faiss_seconds / own_seconds,
                "Same labels": adjusted_rand_score(peers[0].labels_, result.labels) == 1,
            }
        )
    print_table("kmeans from the same start", rows)


def benchmark_cluster():
    """Nominal features are text, as a file gives them."""
    ms.cluster(generate_mixed_table(200, 12, 8)[0])
    rows = []
    for n in (300, 10_000, 100_000, 1_000_000):
        frame, truth = generate_mixed_table(n, 12, 8)
        frame = frame.astype(dict.fromkeys(frame.columns[12:], "str"))
        own_seconds, result = measure_time(partial(ms.cluster, frame))
        peer_seconds, labels = measure_time(partial(run_silhouette_sweep, frame))
        rows.append(
            {
                "Rows": f"{n:,}",
                "Ours, s": own_seconds,
                "scikit-learn sweep, s": peer_seconds,
                "Times as fast": peer_seconds / own_seconds,
                "Our ARI": f"{adjusted_rand_score(truth, result.labels):.4f}",
                "Its ARI": f"{adjusted_rand_score(truth, labels):.4f}",
            }
        )
    print_table("cluster, 12 quantitative and 8 nominal features", rows)


def benchmark_command():
    file = ms.datasets.path("penguins")
    with TemporaryDirectory() as directory:
        report = ["--supplementary", "species", "-o", Path(directory) / "report.html"]
        commands = [["mirkinstat", "cluster", file, *report], ["benchmarks.sweep", file, "species"]]
        runs = [
            partial(
                subprocess.run, [sys.executable, "-m", *arguments], check=True, capture_output=True
            )
            for arguments in commands
        ]
        runs[0]()
        own_seconds, peer_seconds = (measure_time(run)[0] for run in runs)
    row = {
        "With a report, s": own_seconds,
        "scikit-learn script, s": peer_seconds,
        "Ratio": own_seconds / peer_seconds,
    }
    print_table("The whole process on penguins.csv", [row])


if __name__ == "__main__":
    run_benchmarks(kmeans=benchmark_kmeans, cluster=benchmark_cluster, command=benchmark_command)
