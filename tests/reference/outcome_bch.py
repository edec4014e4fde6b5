"""Writes outcome_bch.json with StepMix 3.0: python tests/reference/outcome_bch.py"""

import json
from pathlib import Path

import pandas as pd
from stepmix.stepmix import StepMix

DIRECTORY = Path(__file__).parent

data = pd.read_csv(DIRECTORY / "outcome.csv").iloc[::3]
features, outcomes = data[["x", "z"]].to_numpy(), data[["score", "relapse"]].to_numpy(float)
model = StepMix(
    3,
    n_steps=3,
    measurement="gaussian_diag",
    structural="gaussian_unit",
    assignment="modal",
    correction="BCH",
    n_init=10,
    random_state=0,
    progress_bar=0,
).fit(features, outcomes)
reference = {
    "memberships": model.predict_proba_class(features).round(9).tolist(),
    "means": model.get_parameters()["structural"]["means"].tolist(),
}
(DIRECTORY / "outcome_bch.json").write_text(json.dumps(reference) + "\n")
