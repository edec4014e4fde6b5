"""pca and divisive against scikit-learn, and spatial_hierarchy beside PyWavelets.

Run as ``python -m benchmarks.components [pca] [divisive] [spatial]``.
"""

from functools import partial

import numpy as np
import pywt
from sklearn.cluster import BisectingKMeans
from sklearn.datasets import load_sample_image
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table, run_benchmarks


def generate_blobs(rows, width, clusters, spread, seed=0):
    rng = np.random.default_rng(seed)
    centres = spread * rng.normal(size=(clusters, width))
    return centres[rng.integers(clusters, size=rows)] + rng.normal(size=(rows, width))


def benchmark_pca():
    ms.pca(generate_blobs(100, 4, 3, 2), 2)
    records = []
    for rows, width, k in (
        (1_000_000, 20, 5),
        (100_000, 100, 10),
        (10_000, 50, 5),
        (5_000, 2_000, 10),
        (200, 10_000, 10),
    ):
        data = generate_blobs(rows, width, 12, 1)
        peer = make_pipeline(StandardScaler(), PCA(k, random_state=0))
        own_seconds, result = measure_time(partial(ms.pca, data, k, scale="poisson"))
        peer_seconds, _ = measure_time(partial(peer.fit_transform, data))
        records.append(
            {
                "table": f"{rows:,} × {width:,}, k = {k}",
                "pca (s)": own_seconds,
                "scaler and PCA (s)": peer_seconds,
                "times as fast": peer_seconds / own_seconds,
                "explained": f"{result.decomposition.share:.5f}",
                "by the peer": f"{peer[-1].explained_variance_ratio_.sum():.5f}",
            }
        )
    print_table("pca", records)


def benchmark_divisive():
    ms.divisive(generate_blobs(40_000, 4, 3, 2), 3)
    records = []
    for rows, clusters, spread in (
        (1_000_000, 16, 3),
        (1_000_000, 40, 1),
        (1_000_000, 1, 0),
        (20_000, 16, 1),
    ):
        data = generate_blobs(rows, 20, clusters, spread)
        own_seconds, result = measure_time(partial(ms.divisive, data, 16, scale="none"))
        peer_seconds, peer = measure_time(partial(BisectingKMeans(16, random_state=0).fit, data))
        records.append(
            {
                "table": f"{rows:,} × 20, {clusters} planted",
                "divisive (s)": own_seconds,
                "BisectingKMeans (s)": peer_seconds,
                "times as fast": peer_seconds / own_seconds,
                "explained": f"{result.decomposition.share:.5f}",
                "by the peer": f"{1 - peer.inertia_ / result.decomposition.total:.5f}",
            }
        )
    print_table("divisive, 16 leaves", records)


def compress_with_haar(image, keep):
    """Compress and decompress by the largest Haar coefficients."""
    values, slices = pywt.coeffs_to_array(pywt.wavedec2(image, "haar"))
    values[np.abs(values) < np.partition(np.abs(values), -keep, axis=None)[-keep]] = 0
    return pywt.waverec2(pywt.array_to_coeffs(values, slices, "wavedec2"), "haar")


def benchmark_spatial():
    photo = load_sample_image("china.jpg").mean(axis=2)
    image, keep = np.pad(photo, ((0, 597), (0, 384)), "symmetric"), 10_000
    seconds, fitted = measure_time(partial(compress_with_haar, image, keep))
    records = [{"coder": "PyWavelets", "seconds": seconds, "RMS error": np.std(fitted - image)}]
    for split in ("halving", "adaptive"):
        ms.spatial_hierarchy(image[:8, :8], split=split, keep=3)
        seconds, result = measure_time(partial(ms.spatial_hierarchy, image, split=split, keep=keep))
        error, stored = result.statistics()["rms_error"], int(result.storage["stored"])
        records.append({"coder": split, "seconds": seconds, "RMS error": error, "stored": stored})
    print_table("spatial_hierarchy, 1,024 × 1,024 pixels, 10,000 coefficients", records)


if __name__ == "__main__":
    run_benchmarks(pca=benchmark_pca, divisive=benchmark_divisive, spatial=benchmark_spatial)
