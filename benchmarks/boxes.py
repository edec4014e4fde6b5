"""Boxes, plaid and aggregation: speed, recovery, false positives and search effort.

python -m benchmarks.boxes [speed] [recovery] [noise] [steps] [--runs N]
"""

import argparse
from functools import partial
from unittest.mock import patch

import numpy as np

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table
from mirkinstat.methods.boxes.model import BoxFitter

# Shape, then each box as (first row, end row, first column, end column, intensity).
LAYOUTS = {
    "10 × 10, one box": ((10, 10), [(0, 4, 0, 4, 1)]),
    "10 × 10, two signs": ((10, 10), [(0, 3, 0, 3, 1), (5, 9, 5, 8, -1)]),
    "10 × 10, two overlapping": ((10, 10), [(0, 5, 0, 5, 1), (3, 8, 3, 8, 1)]),
    "100 × 60, three overlapping": (
        (100, 60),
        [(0, 25, 0, 15, 1), (15, 40, 9, 24, 1), (35, 55, 20, 32, -1)],
    ),
}
NOISE_GENERATORS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "Student's t, 3 df": lambda rng, shape: rng.standard_t(3, shape),
    "binary, 15% ones": lambda rng, shape: 1.0 * (rng.random(shape) < 0.15),
}


def generate_planted_matrix(rng, shape, boxes, noise, effects=0.0):
    """Return a permuted matrix, and its boxes as a set of (rows, columns)."""
    rows, columns = rng.permutation(shape[0]), rng.permutation(shape[1])
    matrix, expected = noise * rng.normal(size=shape), set()
    for top, bottom, left, right, intensity in boxes:
        v, w = rows[top:bottom], columns[left:right]
        layer = rng.normal(size=(len(v), 1)) + rng.normal(size=len(w))
        matrix[np.ix_(v, w)] += intensity + effects * layer
        expected.add((frozenset(v.tolist()), frozenset(w.tolist())))
    return matrix, expected


def get_box_sets(result):
    """Return the boxes of `result` as a set of (rows, columns)."""
    sides = result.rows, result.columns
    return {tuple(frozenset(s.index[s[box]]) for s in sides) for box in result.intensities.index}


def compute_consensus_score(expected, boxes):
    """Return the sum of the cell Jaccard indices of matched boxes, over the larger box count."""
    from scipy.optimize import linear_sum_assignment

    def compute_jaccard(a, b):
        shared = len(a[0] & b[0]) * len(a[1] & b[1])
        return shared / (len(a[0]) * len(a[1]) + len(b[0]) * len(b[1]) - shared)

    scores = np.array([[compute_jaccard(a, b) for b in boxes] for a in expected])
    return float(scores[linear_sum_assignment(-scores)].sum() / max(scores.shape))


def generate_independent_counts(rng, shape, per_cell):
    rows, columns = (rng.dirichlet(np.full(size, 3.0)) for size in shape)
    return rng.poisson(per_cell * np.prod(shape) * np.outer(rows, columns))


def benchmark_speed():
    from scipy.cluster.hierarchy import linkage
    from sklearn.cluster import SpectralBiclustering

    rng = np.random.default_rng(0)
    ms.box_clusters(generate_planted_matrix(rng, *LAYOUTS["10 × 10, two overlapping"], 0.1)[0])
    ms.aggregate(generate_independent_counts(rng, (6, 5), 20), 2, 2)

    def compare_timings(name, run_method, run_baseline):
        (seconds, result), (baseline_seconds, _) = (
            measure_time(run_method),
            measure_time(run_baseline),
        )
        return {
            "case": name,
            "seconds": seconds,
            "peer": baseline_seconds,
            "times faster": baseline_seconds / seconds,
        }, result

    rows = []
    for name, stride in ("scattered", None), ("chained", (120, 35)), ("noise alone", (0, 0)):
        matrix, expected = rng.normal(size=(2000, 500)), set()
        for box in range(10 * (stride != (0, 0))):
            v, w = rng.choice(2000, 200, replace=False), rng.choice(500, 50, replace=False)
            if stride:
                v, w = stride[0] * box + np.arange(200), stride[1] * box + np.arange(50)
            matrix[np.ix_(v, w)] += rng.choice([-1, 1]) * rng.uniform(1, 3)
            expected.add((frozenset(v.tolist()), frozenset(w.tolist())))
        baseline = SpectralBiclustering(10, method="log", random_state=0)
        row, result = compare_timings(
            name, partial(ms.box_clusters, matrix, 10), partial(baseline.fit, matrix)
        )
        rows.append(
            row
            | {"match": compute_consensus_score(expected, get_box_sets(result)) if expected else ""}
        )
    print_table("box_clusters against SpectralBiclustering: 2,000 × 500, 10 boxes", rows)

    profiles = rng.dirichlet(np.ones(200), 12)[rng.integers(12, size=1000)]
    table = rng.poisson(rng.uniform(500, 3000, (1000, 1)) * profiles)
    scaled = table / table.sum(axis=1, keepdims=True) / np.sqrt(table.sum(axis=0) / table.sum())
    ward = partial(linkage, scaled, "ward")
    cases = {"rows": (12,), "rows and columns": (12, 12)}
    rows = [
        compare_timings(name, partial(ms.aggregate, table, *k), ward)[0]
        for name, k in cases.items()
    ]
    print_table("aggregate against SciPy's Ward linkage of the rows: 1,000 × 200", rows)


def benchmark_recovery(run_count):
    rng = np.random.default_rng(1)
    rows = []
    for method, noise, effects in (ms.box_clusters, 0.2, 0.0), (ms.plaid, 0.1, 0.1):
        for name, layout in LAYOUTS.items():
            sd = noise * (2.5 if layout[0][0] > 10 else 1)
            cases = [generate_planted_matrix(rng, *layout, sd, effects) for _ in range(run_count)]
            scores = np.array(
                [
                    compute_consensus_score(expected, get_box_sets(method(matrix)))
                    for matrix, expected in cases
                ]
            )
            quality = {"match": scores.mean(), "exact": np.mean(scores == 1)}
            rows.append({"method": method.__name__, "layout": name, "noise": sd} | quality)
    print_table(f"Planted boxes of intensity ±1, k not given, {run_count} runs", rows)


def benchmark_false_positives(run_count):
    rng = np.random.default_rng(2)
    sources = [
        (m, *noise) for m in (ms.box_clusters, ms.plaid) for noise in NOISE_GENERATORS.items()
    ]
    sources += [
        (ms.contingency_boxes, f"{n} per cell", partial(generate_independent_counts, per_cell=n))
        for n in (1, 30)
    ]
    rows = [
        {"method": method.__name__, "noise": name}
        | {
            f"{n} × {m}": np.mean(
                [method(generate_noise(rng, (n, m))).k == 0 for _ in range(run_count)]
            )
            for n, m in ((10, 10), (40, 20), (200, 100))
        }
        for method, name, generate_noise in sources
    ]
    print_table(f"Share of {run_count} runs on noise alone that return no box", rows)


def benchmark_search_steps():
    """Print the search effort for a small `k` on a table that supports many more boxes."""
    from sklearn.datasets import load_iris

    rows, refit = [], BoxFitter.refit_boxes
    for k in 1, 3, 5:
        with patch.object(BoxFitter, "refit_boxes", autospec=True, side_effect=refit) as spy:
            ms.box_clusters(load_iris().data, k)
        sizes = [len(call.args[1]) for call in spy.call_args_list]
        rows.append({"k": k, "refits": len(sizes), "boxes in the largest model": max(sizes)})
    print_table("Search effort of box_clusters on iris", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "recovery", "noise", "steps"])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    if "speed" in arguments.parts:
        benchmark_speed()
    if "recovery" in arguments.parts:
        benchmark_recovery(arguments.runs)
    if "noise" in arguments.parts:
        benchmark_false_positives(arguments.runs)
    if "steps" in arguments.parts:
        benchmark_search_steps()


if __name__ == "__main__":
    main()
