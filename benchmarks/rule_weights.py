"""Fit the signal weights of the default rule, and cross-validate them by table.

The weights maximise the expected ARI when a candidate is drawn with a probability proportional to
exp(score). All tables of a simulated family share a fold. The ARI is on all rows, and is 0 where
the structure test finds nothing.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import print_table
from benchmarks.quality import read_labelled_tables
from benchmarks.simulation import CLUSTERED, generate_table
from mirkinstat.data.features.table import prepare_table
from mirkinstat.engines.default_rule.search import PartitionSearch
from mirkinstat.engines.default_rule.signals import SIGNAL_WEIGHTS, rank_candidates
from mirkinstat.engines.distances import find_nearest_centres
from mirkinstat.engines.mixture.em import compute_log_densities

FOLD_COUNT, SEED_COUNT = 5, 3
KIND_WEIGHTS = {"Real": 2.3, "Simulated": 1.3, "Synthetic": 0.25}
RIDGE = 4e-4
TEMPERATURE = 2.5  # the expected-ARI choice gains from flatter probabilities than the fit gives


class Example(NamedTuple):
    """A table's eligible candidates: signals, pairwise ARI, and ARI with the true classes."""

    kind: str
    source: str
    family: str
    signals: np.ndarray
    pairwise_ari: np.ndarray
    true_ari: np.ndarray
    has_structure: bool


def build_example(kind, source, family, data, truth):
    table = prepare_table(data, {}, default_transform="auto")
    search, rows = PartitionSearch(table), table.gather_rows("The benchmark")
    ranked, scored, fitter = search.rank(), search.scored, search.fitter
    indices = [[c is candidate for c in scored.candidates].index(True) for candidate in ranked]
    encoded, classes = fitter.emissions.encode_rows(rows), pd.factorize(np.asarray(truth))[0]

    def assign_labels(candidate):
        if candidate.model == "mixture":
            return compute_log_densities(encoded, candidate.fit.parameters).argmax(axis=1)
        centres = fitter.kmeans_path.best_by_k[candidate.k].fit.centres
        return find_nearest_centres(rows, centres, table.coding.dummies).labels

    return Example(
        kind,
        source,
        family,
        scored.signals[indices],
        scored.ari[np.ix_(indices, indices)],
        np.array([adjusted_rand_score(classes, assign_labels(c)) for c in ranked]),
        search.assess_structure(ranked[0])[0] != "none",
    )


def fit_weights(examples):
    counts = pd.Series([example.kind for example in examples]).value_counts()
    deviations = np.vstack([e.signals - e.signals.mean(axis=0) for e in examples]).std(axis=0)

    def compute_loss(weights):
        loss, gradient = RIDGE * weights @ weights, 2 * RIDGE * weights
        for example in examples:
            signals = example.signals / deviations
            probabilities = softmax(signals @ weights)
            mean, share = (
                probabilities @ example.true_ari,
                KIND_WEIGHTS[example.kind] / counts[example.kind],
            )
            loss -= share * mean
            gradient -= share * (probabilities * (example.true_ari - mean)) @ signals
        return loss, gradient

    return minimize(compute_loss, np.zeros(len(deviations)), jac=True).x / deviations / TEMPERATURE


def cross_validate(examples):
    families = np.random.default_rng(0).permutation(sorted({e.family for e in examples}))
    folds = {family: index % FOLD_COUNT for index, family in enumerate(families)}
    records = []
    for fold in range(FOLD_COUNT):
        weights = fit_weights([e for e in examples if folds[e.family] != fold])
        for example in (e for e in examples if folds[e.family] == fold):
            is_eligible = np.ones(len(example.true_ari), bool)
            best = rank_candidates(example.signals @ weights, example.pairwise_ari, is_eligible)[0]
            ari = example.true_ari[best] * example.has_structure
            records.append({"Source": example.source, "Kind": example.kind, "ARI": ari})
    return pd.DataFrame(records).groupby(["Source", "Kind"])["ARI"].agg(["size", "mean"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, help="of labelled CSV files")
    examples = [
        build_example(kind, directory.name, name, table, truth)
        for directory in parser.parse_args().directories
        for kind, name, table, truth in read_labelled_tables(directory)
    ] + [
        build_example("Simulated", "simulation", family, *generate_table(family, seed))
        for family in CLUSTERED
        for seed in range(SEED_COUNT)
    ]
    print_table("Weights", [dict(zip(SIGNAL_WEIGHTS, fit_weights(examples), strict=True))])
    print_table("Cross-validated ARI", cross_validate(examples).reset_index().to_dict("records"))
