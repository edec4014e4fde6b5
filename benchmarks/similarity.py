"""Similarity clustering: speed, fit to published matrices, recovery and false positives.

python -m benchmarks.similarity [speed] [fit] [recovery] [noise] [--runs N] [--data DIRECTORY]
"""

import argparse
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table
from mirkinstat.data.matrices.labelled_matrix import read_labelled_matrix
from mirkinstat.methods.similarity.model import AdditiveModel
from mirkinstat.methods.similarity.search import ClusterSearch

PUBLISHED_CLUSTERS = {
    "numbers": "2 4 8, 0 1 2, 3 6 9, 6 7 8 9, 2 3 4 5 6, 1 3 5 7 9, 1 2 3 4, 4 5 6 7 8",
    "consonants": "FA THETA, DA GA, PA KA, BA VA THAT, PA TA KA, MA NA, DA GA VA THAT ZA ZHA, "
    "PA TA KA FA THETA SA",
}
NOISE_GENERATORS = {
    "normal": lambda rng, entity_count: rng.normal(size=(entity_count, entity_count)),
    "uniform": lambda rng, entity_count: rng.random((entity_count, entity_count)),
    "exponential": lambda rng, entity_count: rng.exponential(size=(entity_count, entity_count)),
    "lognormal": lambda rng, entity_count: rng.lognormal(size=(entity_count, entity_count)),
    "binary, 10% ones": lambda rng, entity_count: (
        1.0 * (rng.random((entity_count, entity_count)) < 0.1)
    ),
    "correlations": lambda rng, entity_count: np.corrcoef(
        rng.normal(size=(entity_count, 10 * entity_count))
    ),
}
METHODS = {
    "additive": ms.additive_clusters,
    "sequential": partial(ms.additive_clusters, refit=False),
    "spectral": ms.spectral_clusters,
}


def mirror_upper_triangle(cells):
    """Return the symmetric matrix with the upper triangle of `cells` and a unit diagonal."""
    upper = np.triu(cells, 1)
    return upper + upper.T + np.eye(len(cells))


def generate_planted_matrix(rng, entity_count, k, mean_cluster_size, noise_sd):
    """Return a noisy matrix (n, n) and its `k` clusters (k, n), with intensities in [1, 2]."""
    memberships = np.zeros((k, entity_count), bool)
    for mask in memberships:
        mask[
            rng.choice(
                entity_count, round(mean_cluster_size * rng.uniform(0.8, 1.2)), replace=False
            )
        ] = True
    cells = (memberships.T * rng.uniform(1, 2, k)) @ memberships + rng.normal(
        0, noise_sd, (entity_count, entity_count)
    )
    return mirror_upper_triangle(cells), memberships


def compute_mean_jaccard(memberships, members):
    """The mean, over the planted clusters, of the best Jaccard index with a found one."""
    found = members.to_numpy(float)
    shared = memberships @ found
    return (shared / (memberships.sum(1)[:, None] + found.sum(0) - shared)).max(1, initial=0).mean()


def fit_from_true_clusters(matrix, memberships):
    """Return the memberships (n, k) of the local optimum reached from the true clusters."""
    null_model = AdditiveModel.create_empty(
        np.where(np.eye(len(matrix)), np.nan, matrix), constant=True
    )
    model = ClusterSearch(disjoint=False).refine_clusters(
        reduce(AdditiveModel.try_add_cluster, memberships, null_model)
    )
    return pd.DataFrame(model.clusters.T)


def benchmark_speed():
    from sklearn.cluster import SpectralClustering

    rows = []
    for entity_count, k in (300, 5), (1000, 10), (3000, 10):
        matrix, memberships = generate_planted_matrix(
            np.random.default_rng(entity_count), entity_count, k, entity_count // 8, 0.5
        )
        matrix -= matrix.min()
        baseline = SpectralClustering(k, affinity="precomputed", random_state=0)
        baseline_seconds, _ = measure_time(partial(baseline.fit, matrix))
        calls = {
            "additive_clusters": partial(ms.additive_clusters, matrix, k),
            "additive_clusters, k not given": partial(ms.additive_clusters, matrix),
            "spectral_clusters": partial(ms.spectral_clusters, matrix, k),
        }
        for name, call in calls.items():
            seconds, result = measure_time(call)
            row = {"entities": entity_count, "method": name, "k": result.k, "seconds": seconds}
            row |= {
                "SpectralClustering": baseline_seconds,
                "times faster": baseline_seconds / seconds,
            }
            rows.append(row | {"Jaccard": compute_mean_jaccard(memberships, result.members)})
    print_table("Speed", rows)


def compute_published_vaf(frame, clusters):
    """The VAF of named clusters and a constant, by ordinary least squares."""
    first, second = np.triu_indices(len(frame), 1)
    memberships = np.array([frame.columns.isin(names.split()) for names in clusters.split(",")])
    design = np.c_[(memberships[:, first] & memberships[:, second]).T, np.ones(len(first))]
    cells = frame.to_numpy()[first, second]
    return 1 - np.linalg.lstsq(design, cells)[1][0] / (len(cells) * cells.var())


def benchmark_fit(data_directory):
    rows = []
    for path in sorted(data_directory.glob("*.csv")):
        frame, _ = read_labelled_matrix(ms.read_table(path))
        row = {"matrix": path.stem, "default": f"{ms.additive_clusters(frame, 8).vaf:.4f}"}
        row["refit=False"] = f"{ms.additive_clusters(frame, 8, refit=False).vaf:.4f}"
        if path.stem in PUBLISHED_CLUSTERS:
            row["published clusters"] = (
                f"{compute_published_vaf(frame, PUBLISHED_CLUSTERS[path.stem]):.4f}"
            )
        selected = ms.additive_clusters(frame)
        rows.append(row | {"k chosen": selected.k, "its VAF": selected.vaf})
    print_table("VAF with eight clusters", rows)


def benchmark_recovery(run_count):
    rows = []
    cases = (10, 2, 4, 0.2), (10, 3, 4, 0.2), (20, 4, 6, 0.4), (50, 6, 10, 0.7), (200, 8, 30, 1.5)
    for entity_count, k, members, noise in cases:
        rng, scores = np.random.default_rng(entity_count + k), []
        for _ in range(run_count):
            matrix, memberships = generate_planted_matrix(rng, entity_count, k, members, noise)
            result = ms.additive_clusters(matrix)
            score = compute_mean_jaccard(memberships, result.members)
            oracle_score = compute_mean_jaccard(
                memberships, fit_from_true_clusters(matrix, memberships)
            )
            scores.append(
                (
                    result.k == k,
                    result.k == k and score == 1,
                    score,
                    oracle_score == 1,
                    oracle_score,
                )
            )
        names = "right k", "exact", "Jaccard", "exact from the truth", "Jaccard from the truth"
        means = dict(zip(names, np.mean(scores, axis=0), strict=True))
        rows.append({"entities": entity_count, "k": k, "noise sd": noise} | means)
    print_table(f"Recovery of planted clusters with k not given, {run_count} runs", rows)


def benchmark_false_positives(run_count):
    rows = []
    for name, generate_noise in NOISE_GENERATORS.items():
        for entity_count in 10, 30, 100:
            rng = np.random.default_rng(entity_count)
            matrices = [
                mirror_upper_triangle(generate_noise(rng, entity_count)) for _ in range(run_count)
            ]
            rates = {key: np.mean([f(m).k > 0 for m in matrices]) for key, f in METHODS.items()}
            rows.append({"noise": name, "entities": entity_count} | rates)
    print_table(f"Share of {run_count} runs on noise alone that return a cluster", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "fit", "recovery", "noise"])
    parser.add_argument("--data", type=Path, help="a directory of similarity matrices as CSV files")
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    ms.spectral_clusters(np.eye(4))  # loads the kernels
    if "speed" in arguments.parts:
        benchmark_speed()
    if "fit" in arguments.parts and arguments.data:
        benchmark_fit(arguments.data)
    if "recovery" in arguments.parts:
        benchmark_recovery(arguments.runs)
    if "noise" in arguments.parts:
        benchmark_false_positives(arguments.runs)


if __name__ == "__main__":
    main()
