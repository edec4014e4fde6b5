"""How often the tests of `explain` reject a true null hypothesis at the 5% level."""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

import mirkinstat as ms
from benchmarks.harness import print_table
from mirkinstat.interpret.inference import run_tests

FEATURE_COUNT = 200  # independent features per table, each of which is one trial


@dataclass(frozen=True)
class Design:
    """Groups of these sizes, with weights that are absent, unrelated to the data, or needed."""

    sizes: tuple[int, ...]
    weights: str = "none"


DESIGNS = [
    Design((100, 100, 100)),
    Design((400, 150, 40)),
    Design((200, 10)),
    Design((30, 12, 6)),
    Design((5, 5, 5)),
    Design((12,) * 20),
    Design((200, 120, 60, 2, 1)),
    Design((400, 150, 50), "log-normal"),
    Design((60, 30, 20), "log-normal"),
    Design((400, 150, 50), "informative"),
]
DISTRIBUTIONS = ["normal", "unequal variances", "exponential", "log-normal", "rare flag"]
DISTRIBUTIONS += ["3 levels", "rare level", "60 levels"]


def generate_null_data(design: Design, kind: str, rng: np.random.Generator) -> tuple[Any, ...]:
    """Return data, groups and weights, with equal weighted means or shares in every group."""
    groups = np.repeat(np.arange(len(design.sizes)), design.sizes)
    shape = (len(groups), FEATURE_COUNT)
    uniform, weights = rng.random(shape), None
    if design.weights == "log-normal":
        weights = rng.lognormal(0, 0.7, len(groups))
    elif design.weights == "informative":
        # Each group samples the upper half of every feature at its own rate.
        rate = np.linspace(0.75, 0.25, len(design.sizes))[groups]
        upper = rng.random(len(groups)) < rate
        weights = np.where(upper, 0.5 / rate, 0.5 / (1 - rate))
        uniform = (uniform + upper[:, None]) / 2
    return pd.DataFrame(_transform_uniforms(kind, uniform, groups)), groups, weights


def _transform_uniforms(kind: str, uniform: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return (rows, features) values or level codes of the distribution `kind`."""
    match kind:
        case "normal":
            return ndtri(uniform)
        case "unequal variances":
            return ndtri(uniform) * (1 + 2 * groups / groups.max())[:, None]
        case "exponential":
            return -np.log(uniform)
        case "log-normal":
            return np.exp(1.5 * ndtri(uniform))
        case "rare flag":
            return (uniform < 0.05) * 1.0
    cuts = {"3 levels": [0.3, 0.6], "rare level": [0.6, 0.98]}.get(kind)
    return np.searchsorted(cuts or np.sqrt(np.arange(1, 60) / 60), uniform)


def compute_rejection_rate(design: Design, kind: str, tables: int, seed: int = 0) -> float:
    """Return the share of unadjusted p-values below 0.05."""
    rng, p_values = np.random.default_rng(seed), []
    for _ in range(tables):
        data, groups, weights = generate_null_data(design, kind, rng)
        nominal = list(data) if "level" in kind else None
        summary = ms.explain(data, groups, weights=weights, nominal=nominal, scale="range").active
        p_values += [
            test.p for test in run_tests(summary, list(range(len(summary.coding.features))))
        ]
    return float(np.mean(np.array(p_values) < 0.05))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20, help=f"of {FEATURE_COUNT} features each")
    tables = parser.parse_args().tables
    rows = []
    for design in DESIGNS:
        sizes = design.sizes
        groups = f"{len(sizes)} of {sizes[0]}" if len(set(sizes)) == 1 else str(sizes)[1:-1]
        rates = {
            kind: f"{compute_rejection_rate(design, kind, tables):.1%}" for kind in DISTRIBUTIONS
        }
        rows.append({"groups": groups, "weights": design.weights, **rates})
    print_table(f"Rejections at the 5% level, in {tables * FEATURE_COUNT:,} trials each", rows)


if __name__ == "__main__":
    main()
