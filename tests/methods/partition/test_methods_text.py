"""`describe_methods` states what was done, and lists exactly the references that it cites."""

import re

import numpy as np
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command
from tests.results.saved.make import SAVED_DIRECTORY

PENGUINS = ms.datasets.load("penguins")
IRIS = ms.datasets.load("iris").drop(columns="Species")
NOISE = np.random.default_rng(0).normal(size=(200, 3))
CASES = {
    "chosen k": (
        lambda: ms.cluster(IRIS),
        ["150 rows on 4 numeric", "silhouette", "copula", "Jaccard"],
        "in advance",
    ),
    "given k": (
        lambda: ms.cluster(IRIS, 2, model="kmeans"),
        ["2, was set in advance", "K-Means"],
        "EM",
    ),
    "named rule": (lambda: ms.cluster(IRIS, "hartigan"), ['rule "hartigan"'], "in advance"),
    "no structure": (lambda: ms.cluster(NOISE), ["no evidence", "kept together"], "Jaccard"),
    "mixture": (
        lambda: ms.fit_mixture(IRIS),
        ["by EM", "covariance structure by the lowest BIC"],
        "K-Means",
    ),
    "given mixture": (
        lambda: ms.fit_mixture(IRIS, 3, "full"),
        ["in advance", "BIC was 580.8"],
        "lowest",
    ),
    "options": (
        lambda: ms.kmeans(
            PENGUINS,
            2,
            supplementary="species",
            weights=np.arange(344) + 1,
            transform={"body_mass_g": "log"},
            feature_weights={"sex": 2},
        ),
        [
            "sampling weights",
            "body_mass_g to log(x)",
            "sex 2",
            "species only",
            "without imputation",
        ],
        "Jaccard",
    ),
    "least moduli": (lambda: ms.ikmeans(IRIS, norm="l1"), ["city-block"], "missing"),
    "anomalous": (lambda: ms.anomalous_clusters(IRIS, 3), ["3 clusters one at a time"], "K-Means"),
    "labels": (
        lambda: ms.explain(PENGUINS, "species", independent_labels=True),
        ["given labels", "Holm"],
        "not tested",
    ),
    "first release": (
        lambda: ms.load(SAVED_DIRECTORY / "cluster.json"),
        ["uniform", "mirkinstat 0.1.0"],
        "copula",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_paragraph_matches_the_fit(case):
    fit, expected_phrases, absent_phrase = CASES[case]
    result = fit()
    paragraph, _, references = result.describe_methods().partition("\n\n")
    assert [phrase for phrase in expected_phrases if phrase not in paragraph] == []
    assert absent_phrase not in paragraph
    cited = set(re.findall(r"\((\w+)(?: et al\.| and \w+)?, (\d{4})\)", paragraph))
    assert cited == set(re.findall(r"(?m)^(\w+), .*?\((\d{4})\)", references))
    assert paragraph in " ".join(result.to_text(sections="methods").split()).replace("- ", "-")


def test_command_prints_paragraph(capsys):
    saved = SAVED_DIRECTORY / "kmeans.json"
    assert run_command(["describe_methods", str(saved)]) == 0
    assert capsys.readouterr().out == ms.load(saved).describe_methods() + "\n"
