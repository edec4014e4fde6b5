"""Writes mixture.csv, and mixture.json with scikit-learn and StepMix 3.0.

Run ``python tests/reference/mixture.py``, then mixture.R.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix

DIRECTORY = Path(__file__).parent
ROW_COUNT, K = 400, 3
GAUSSIAN, NOMINAL = ["x", "y", "z"], ["a", "b", "c", "d", "e"]


def generate_table():
    """Return three overlapping classes. Each column has a copy with missing cells."""
    rng = np.random.default_rng(1)
    labels = rng.choice(K, ROW_COUNT, p=[0.5, 0.3, 0.2])
    factors = np.eye(3) + rng.normal(0, 0.3, (K, 3, 3))
    values = np.einsum("iv,ivw->iw", rng.normal(size=(ROW_COUNT, 3)), factors[labels])
    values += np.array([[0, 0, 0], [4, 1, -2], [1, 4, 3]])[labels]
    frame = pd.DataFrame((values * [1, 2, 0.7] + 20).round(4), columns=GAUSSIAN)
    for name in NOMINAL:
        is_typical = rng.random(ROW_COUNT) < 0.55
        frame[name] = np.where(is_typical, rng.permutation(K)[labels], rng.choice(K, ROW_COUNT))
    incomplete = frame.mask(rng.random(frame.shape) < 0.1).add_suffix("_missing")
    return frame.join(incomplete).assign(weight=rng.integers(1, 5, ROW_COUNT))


def fit_sklearn(values, covariance):
    options = {"n_init": 20, "tol": 1e-12, "max_iter": 5000, "reg_covar": 0, "random_state": 0}
    models = (
        GaussianMixture(K, covariance_type=covariance, init_params=start, **options).fit(values)
        for start in ("kmeans", "random")
    )
    model = max(models, key=lambda model: model.score(values))
    return {
        "log_likelihood": model.score(values) * len(values),
        "bic": model.bic(values),
        "top_probabilities": model.predict_proba(values[:20]).max(axis=1).tolist(),
    }


def fit_stepmix(values, measurement, weights=None):
    options = {"n_init": 20, "abs_tol": 1e-12, "max_iter": 5000, "random_state": 0}
    model = StepMix(K, measurement=measurement, progress_bar=0, **options)
    model.fit(values, sample_weight=weights)
    count = len(values) if weights is None else weights.sum()
    return {
        "log_likelihood": model.score(values, sample_weight=weights) * count,
        "parameters": int(model.n_parameters),
    }


table = generate_table()
table.to_csv(DIRECTORY / "mixture.csv", index=False)
incomplete = table.filter(like="_missing").to_numpy()
mixed = {
    "gaussian": {"model": "gaussian_diag", "n_columns": len(GAUSSIAN)},
    "nominal": {"model": "categorical", "n_columns": len(NOMINAL)},
}
reference = {
    "sklearn": {
        name.replace("diag", "diagonal"): fit_sklearn(table[GAUSSIAN].to_numpy(), name)
        for name in ("spherical", "diag", "tied", "full")
    },
    "stepmix": {
        "nominal": fit_stepmix(table[NOMINAL].to_numpy(), "categorical"),
        "missing": fit_stepmix(incomplete[:, len(GAUSSIAN) :], "categorical_nan"),
        "weighted": fit_stepmix(
            table[NOMINAL].to_numpy(), "categorical", table["weight"].to_numpy()
        ),
        "mixed": fit_stepmix(table[GAUSSIAN + NOMINAL].to_numpy(), mixed),
    },
}
(DIRECTORY / "mixture.json").write_text(json.dumps(reference, indent=1) + "\n")
