"""How well the default recovers known classes, and how often it reports spurious clusters.

The directory holds CSV files whose last column is the class. Files named sipu_* count as synthetic.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import mirkinstat as ms
from benchmarks.harness import print_table
from benchmarks.simulation import CLUSTERED, UNCLUSTERED, generate_table
from benchmarks.sweep import encode_features, run_silhouette_sweep

FIRST_SEED = 2000  # the default rule was developed on lower seeds


def read_labelled_tables(directory):
    """Yield the kind ("Real" or "Synthetic"), name, features and classes of each file."""
    for file in sorted(directory.glob("*.csv")):
        table = pd.read_csv(file, keep_default_na=False, na_values=[""])
        truth = table.pop(table.columns[-1])
        yield "Synthetic" if file.stem.startswith("sipu") else "Real", file.stem, table, truth


def benchmark_labelled_data(directory):
    records = []
    for kind, name, table, truth in read_labelled_tables(directory):
        k, result = truth.nunique(), ms.cluster(table)
        peer = KMeans(k, n_init=10, random_state=0)
        labellings = {
            "cluster": result.labels.fillna(0),
            "cluster, told K": ms.cluster(table, k).labels.fillna(0),
            "scikit-learn, K by silhouette": run_silhouette_sweep(table, max(20, k + 10)),
            "scikit-learn, told K": peer.fit_predict(encode_features(table)),
        }
        records.append(
            {"Kind": kind, "Set": name, "Classes": k, "K": result.k, "Structure": result.structure}
            | {method: adjusted_rand_score(truth, labels) for method, labels in labellings.items()}
        )
    print_table("Adjusted Rand index, by set", records)
    means = pd.DataFrame(records).groupby("Kind")[list(labellings)].mean()
    print_table("Mean adjusted Rand index", means.T.reset_index(names="Method").to_dict("records"))


def benchmark_simulated_data(families, runs):
    rows = []
    for family in families:
        records = []
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            table, truth = generate_table(family, seed)
            result = ms.cluster(table)
            ari = adjusted_rand_score(truth, result.labels.fillna(0))
            records.append(
                {"ARI": ari, "K = 1": result.k == 1, "Clear": result.structure == "clear"}
            )
        rows.append({"Family": family, **pd.DataFrame(records).mean()})
    print_table(f"Simulated tables, {runs} per family", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=10, help="tables per clustered family")
    arguments = parser.parse_args()
    if arguments.directory:
        benchmark_labelled_data(arguments.directory)
    if arguments.runs:
        benchmark_simulated_data(CLUSTERED, arguments.runs)
        benchmark_simulated_data(UNCLUSTERED, 3 * arguments.runs)
