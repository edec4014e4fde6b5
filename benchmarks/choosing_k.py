"""The silhouette and Calinski–Harabasz sweep against scikit-learn's, and `choose_k` at scale."""

import argparse
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table
from mirkinstat.arrays import Floats
from mirkinstat.study import generate

RULES = ["silhouette", "calinski_harabasz"]
K_RANGE = range(2, 11)
STARTS = 10


def run_choose_k_sweep(data: Floats) -> Floats:
    """Return both indices by K, computed on every row."""
    result = ms.choose_k(
        data, rules=RULES, max_k=K_RANGE[-1], starts=STARTS, sample_size=len(data), scale="none"
    )
    return result.indices[RULES].to_numpy()


def run_sklearn_sweep(data: Floats) -> Floats:
    """Return both indices by K, with as many random starts, each run to convergence."""
    fits = (
        KMeans(k, init="random", n_init=STARTS, tol=0, random_state=0).fit(data) for k in K_RANGE
    )
    scores = (silhouette_score, calinski_harabasz_score)
    return np.array([[score(data, fit.labels_) for score in scores] for fit in fits])


def benchmark_sweep(rows: int, shape: str, spread: str) -> dict[str, object]:
    data = generate(7, shape, spread, rows=rows).data
    own_seconds, own_indices = measure_time(partial(run_choose_k_sweep, data))
    peer_seconds, peer_indices = measure_time(partial(run_sklearn_sweep, data))
    chosen = [
        " and ".join(str(K_RANGE[i]) for i in x.argmax(0)) for x in (own_indices, peer_indices)
    ]
    return {
        "table": f"{rows:,} × 20, {shape}, {spread} spread",
        "mirkinstat, s": own_seconds,
        "scikit-learn, s": peer_seconds,
        "times as fast": peer_seconds / own_seconds,
        "our K": chosen[0],
        "their K": chosen[1],
    }


def benchmark_defaults(rows: int) -> dict[str, object]:
    seconds, result = measure_time(partial(ms.choose_k, generate(7, rows=rows).data))
    return {"rows": f"{rows:,}", "seconds": seconds, "commonest K": result.choices.mode()[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="the rows of the larger sweeps")
    rows = parser.parse_args().rows
    warm_up = generate(3, rows=200).data
    ms.choose_k(warm_up)
    run_sklearn_sweep(warm_up)
    tables = [
        (rows // 10, "spherical", "large"),
        (rows, "spherical", "large"),
        (rows, "k", "small"),
    ]
    print_table(
        f"Silhouette and Calinski–Harabasz, K = {K_RANGE[0]} to {K_RANGE[-1]}, {STARTS} random "
        "starts",
        [benchmark_sweep(*table) for table in tables],
    )
    print_table(
        "choose_k with its defaults: every rule, 20 features, 7 clusters",
        [benchmark_defaults(size) for size in (rows // 20, 50 * rows)],
    )


if __name__ == "__main__":
    main()
