"""`fit_mixture`, and the probability column of `--labels` and `predict`."""

import shlex

import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms
from mirkinstat.cli import run_command


@pytest.fixture
def result(iris, tmp_path, monkeypatch):
    """The saved result of a command that also wrote labels.csv."""
    monkeypatch.chdir(tmp_path)
    iris.iloc[:, :4].to_csv("iris.csv", index=False)
    command = "fit_mixture iris.csv -k 3 --covariance full -o fit.json --labels labels.csv"
    assert run_command(shlex.split(command)) == 0
    return ms.load("fit.json")


def test_labels_and_predict_write_probability(result):
    assert result.log_likelihood == pytest.approx(-180.186, abs=0.01)  # mclust's VVV
    assert run_command(shlex.split("predict fit.json iris.csv -o predicted.csv")) == 0
    written = pd.read_csv("labels.csv")
    assert list(written) == ["row", "cluster", "probability"]
    np.testing.assert_allclose(written["probability"], result.memberships.max(axis=1), atol=1e-6)
    pd.testing.assert_frame_equal(pd.read_csv("predicted.csv"), written)


def test_labels_file_is_read_without_probability(result):
    assert run_command(shlex.split("compare fit.json labels.csv -o agreement.json")) == 0
    assert ms.load("agreement.json").ari == 1
