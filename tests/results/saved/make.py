"""Save a result for each method that has no file yet. Existing files pin the saved format."""

import json
from functools import cache
from inspect import signature
from pathlib import Path

import numpy as np

import mirkinstat as ms
from mirkinstat.methods import find_method, list_method_names
from mirkinstat.study import run_study
from tests.results.saved.snapshot import create_snapshot

SAVED_DIRECTORY = Path(__file__).parent
METHOD_NAMES = [*list_method_names(), "compare", "study"]
OPTIONS = {
    "explain": {"labels": "author"},
    "aggregate": {"rows": 3},
    "choose_k": {"max_k": 4, "starts": 5},
    "explore_clusters": {"k_values": [2, 3]},
}


@cache
def load_inputs():
    return {
        "data": ms.datasets.load("masterpieces"),
        "matrix": ms.datasets.load("iris").iloc[:, :4].corr(),
        "table": ms.datasets.load("smoke"),
        "array": np.arange(16.0).reshape(4, 4) ** 2,
    }


def fit_example(name):
    if name == "compare":
        return ms.compare(load_inputs()["data"]["author"], load_inputs()["data"]["narrative"])
    if name == "study":
        return run_study(replicates=1, clusters=[3], rows=60, min_k=2, max_k=4, starts=2)
    method = find_method(name)
    input_parameter, *other_parameters = signature(method).parameters
    return method(
        load_inputs()[input_parameter],
        **OPTIONS.get(name, {"k": 2} if "k" in other_parameters else {}),
    )


if __name__ == "__main__":
    for name in METHOD_NAMES:
        if not (path := SAVED_DIRECTORY / f"{name}.json").exists():
            fit_example(name).save(path)
            snapshot = json.dumps(create_snapshot(path), separators=(",", ":"))
            (SAVED_DIRECTORY / "expected" / path.name).write_text(snapshot + "\n")
