"""`fit_mixture` against scikit-learn, mclust, StepMix and brute force."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import entr
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import adjusted_rand_score

import mirkinstat as ms
from mirkinstat.core import threads
from mirkinstat.engines.mixture import selection
from mirkinstat.errors import DataError
from mirkinstat.results.serialization import dumps, loads
from tests.support.mixtures import generate_clusters

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"
REFERENCE = json.loads((REFERENCE_DIRECTORY / "mixture.json").read_text())
TABLE = pd.read_csv(REFERENCE_DIRECTORY / "mixture.csv")
GAUSSIAN, NOMINAL = ["x", "y", "z"], ["a", "b", "c", "d", "e"]
INCOMPLETE_NOMINAL = [f"{name}_missing" for name in NOMINAL]
COVARIANCES = ["spherical", "diagonal", "tied", "full"]
MIXED, MIXED_CLASSES = generate_clusters(400, 3, 4, nominal_count=2, missing_share=0.05)


@pytest.fixture(scope="module")
def mixed_result():
    return ms.fit_mixture(MIXED)


def assert_same_fit(actual, expected):
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-4)
    assert actual.bic == pytest.approx(expected.bic, abs=1e-3)
    pd.testing.assert_frame_equal(
        actual.predict_proba(MIXED), expected.predict_proba(MIXED), atol=1e-3
    )


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_gaussian_fit_matches_sklearn(covariance):
    result = ms.fit_mixture(TABLE[GAUSSIAN], 3, covariance, scale="none", transform="none")
    expected = REFERENCE["sklearn"][covariance]
    assert result.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert result.bic == pytest.approx(expected["bic"], abs=2e-3)
    top_probabilities = result.memberships.max(axis=1)[:20].tolist()
    assert top_probabilities == pytest.approx(expected["top_probabilities"], abs=2e-3)
    assert result.mixture.converged
    assert result.mixture.iterations > 0


def test_candidates_match_mclust():
    result = ms.fit_mixture(TABLE[GAUSSIAN], scale="none", transform="none")
    expected = pd.read_csv(REFERENCE_DIRECTORY / "mixture_mclust.csv", index_col=[0, 1])
    candidates = result.tables["candidates"]
    actual = candidates.loc[expected.index]
    assert actual["parameters"].tolist() == expected["parameters"].tolist()
    np.testing.assert_allclose(actual["log_likelihood"], expected["log_likelihood"], atol=0.1)
    assert (result.mixture.covariance, result.k) == expected["bic"].idxmin()
    assert result.bic == pytest.approx(expected["bic"].min(), abs=2e-3)
    assert result.bic == pytest.approx(candidates["bic"].min())


@pytest.mark.parametrize(
    ("case", "columns", "options"),
    [
        ("nominal", NOMINAL, {}),
        ("missing", INCOMPLETE_NOMINAL, {}),
        ("weighted", NOMINAL, {"weights": TABLE["weight"], "weight_type": "frequency"}),
        ("mixed", GAUSSIAN + NOMINAL, {"covariance": "diagonal", "transform": "none"}),
    ],
)
def test_latent_classes_match_stepmix(case, columns, options):
    nominal = [name for name in columns if name not in GAUSSIAN]
    result = ms.fit_mixture(TABLE[columns], 3, nominal=nominal, **options)
    expected = REFERENCE["stepmix"][case]
    assert result.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.01)
    assert result.tables["candidates"]["parameters"].item() == expected["parameters"]


def test_missing_cells_match_direct_maximum_likelihood():
    frame = TABLE[["x_missing", "y_missing"]].dropna(how="all")
    complete, (x, y) = frame.dropna(), frame.to_numpy().T

    def compute_deviance(theta):
        mean, factor = theta[:2], np.array([[theta[2], 0], theta[3:]])
        covariance = factor @ factor.T
        return -2 * (
            multivariate_normal.logpdf(complete, mean, covariance).sum()
            + norm.logpdf(x[np.isnan(y)], mean[0], covariance[0, 0] ** 0.5).sum()
            + norm.logpdf(y[np.isnan(x)], mean[1], covariance[1, 1] ** 0.5).sum()
        )

    expected = -minimize(compute_deviance, [*frame.mean(), 2, 0, 4]).fun / 2
    result = ms.fit_mixture(frame, 1, "full", transform="none")
    assert result.log_likelihood == pytest.approx(expected, abs=1e-4)


def test_criteria_follow_from_memberships(mixed_result):
    memberships = mixed_result.memberships.to_numpy()
    total_entropy = entr(memberships).sum()
    row = mixed_result.tables["candidates"].loc[mixed_result.mixture.covariance, 3]
    assert mixed_result.k == 3
    assert mixed_result.entropy == pytest.approx(1 - total_entropy / (400 * np.log(3)), abs=1e-5)
    assert row["icl"] == pytest.approx(row["bic"] + 2 * total_entropy, abs=1e-3)
    assert row["smallest_class"] == pytest.approx(memberships.mean(axis=0).min(), abs=1e-4)


def test_decomposition_is_that_of_most_probable_labels(mixed_result):
    expected = ms.explain(MIXED, mixed_result.memberships.idxmax(axis=1))
    np.testing.assert_allclose(mixed_result.contributions, expected.contributions)
    decomposition = mixed_result.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)


def test_single_gaussian_selects_k_1():
    result = ms.fit_mixture(generate_clusters(300, 2, 0)[0])
    assert result.k == 1
    assert (result.memberships == 1).all(axis=None)


def test_auto_transform_reports_original_units():
    logs, classes = generate_clusters(400, 2, 7)
    frame = np.exp(logs)
    result = ms.fit_mixture(frame, 2, "diagonal")
    assert adjusted_rand_score(result.labels, classes) > 0.95
    assert any("x0" in note and "log" in note for note in result.notes)
    pd.testing.assert_series_equal(result.predict(frame), result.labels)
    np.testing.assert_allclose(result.centroids, frame.groupby(result.labels).mean())
    logged = ms.fit_mixture(frame, 2, "diagonal", transform=dict.fromkeys(frame, "log"))
    expected = ms.fit_mixture(logs, 2, "diagonal", transform="none").log_likelihood
    assert logged.log_likelihood == pytest.approx(expected - logs.sum(axis=None), abs=1e-3)


def build_degenerate_tables():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    return {
        "tied_values": {"a": np.where(x < 0.5, 0, x), "b": rng.integers(3, size=60)},
        "constant": {"a": x, "b": 1.0},
        "collinear": {"a": x, "b": 2 * x + 1, "c": rng.normal(size=60)},
        "tiny_cluster": {"a": [*x, 6, 6], "b": [*x[::-1], 6, 6]},
        "wide": rng.normal(size=(8, 30)),
        "three_rows": {"a": [0.0, 1, 5], "b": [2.0, 0, 1]},
        "two_distinct_rows": {"a": [0.0, 1] * 10, "b": ["u", "v"] * 10},
        "disjoint_columns": {"a": np.where(x < 0, x, np.nan), "b": np.where(x < 0, np.nan, x)},
        "extreme_units": {"a": 1e12 + 1e3 * x, "b": 1e-12 * x[::-1]},
    }


@pytest.mark.parametrize("name", build_degenerate_tables())
@pytest.mark.parametrize("covariance", [*COVARIANCES, "auto"])
def test_degenerate_table_gives_finite_fit(name, covariance):
    frame = pd.DataFrame(build_degenerate_tables()[name])
    result = ms.fit_mixture(frame, None if covariance == "auto" else 2, covariance)
    assert np.isfinite(result.tables["candidates"][["log_likelihood", "bic", "icl"]]).all(axis=None)
    assert result.labels.nunique() == result.k
    np.testing.assert_allclose(result.memberships.sum(axis=1), 1)


def test_rating_scale_does_not_collapse_on_tied_values():
    ratings = np.random.default_rng(0).normal(3, 1, (500, 4)).round().clip(1, 5)
    result = ms.fit_mixture(ratings)
    assert result.k == 1
    assert (result.tables["candidates"]["log_likelihood"] < 0).all()


@pytest.mark.parametrize("outlier_count", [1, 3, 5])
@pytest.mark.parametrize("distance", [30, 1e4])
@pytest.mark.parametrize("k", [None, 3])
def test_far_outliers_do_not_take_a_cluster(outlier_count, distance, k):
    frame, classes = generate_clusters(150, 3, 8)
    frame.iloc[:outlier_count, -1] = distance + np.arange(outlier_count)
    result = ms.fit_mixture(frame, k, transform="none")
    assert result.k == 3
    assert adjusted_rand_score(result.labels, classes) > 0.95
    assert any("'x3'" in note for note in result.notes)


def test_distant_group_is_a_cluster():
    frame, _ = generate_clusters(1_000, 2, 8)
    frame.iloc[:15] = np.random.default_rng(1).normal([0, 0, 50], size=(15, 3))
    labels = ms.fit_mixture(frame, transform="none").labels
    assert (labels == 3).tolist() == [True] * 15 + [False] * 985


@pytest.mark.parametrize("axis", [0, 1], ids=["rows", "columns"])
def test_fit_is_invariant_to_order(mixed_result, axis):
    result = ms.fit_mixture(MIXED.sample(frac=1, axis=axis, random_state=1))
    assert_same_fit(result, mixed_result)
    pd.testing.assert_frame_equal(result.tables["candidates"], mixed_result.tables["candidates"])


def test_fit_is_invariant_to_thread_count(monkeypatch):
    frame, _ = generate_clusters(20_000, 3, 3, nominal_count=1, missing_share=0.02)
    records = []
    for thread_count in (1, 3):
        monkeypatch.setattr(threads, "get_thread_count", lambda count=thread_count: count)
        result = ms.fit_mixture(frame, 3)
        records.append((result.log_likelihood, result.memberships.to_numpy().tobytes()))
    assert records[0] == records[1]


def test_frequency_weights_equal_repeated_rows():
    weights = np.arange(len(MIXED)) % 4
    weighted = ms.fit_mixture(MIXED, weights=weights, weight_type="frequency")
    assert_same_fit(weighted, ms.fit_mixture(MIXED.loc[MIXED.index.repeat(weights)]))


def test_sampling_weights_are_scale_invariant():
    weights = np.random.default_rng(0).uniform(0.5, 2, len(MIXED))
    assert_same_fit(*(ms.fit_mixture(MIXED, 3, weights=w) for w in (weights, 1_000 * weights)))


def test_search_on_sample_reaches_fit_to_all_rows(monkeypatch):
    frame, _ = generate_clusters(3_000, 3, 4, nominal_count=1)
    expected = ms.fit_mixture(frame, 3, "full")
    monkeypatch.setattr(selection, "COMPARISON_ROWS", 300)
    monkeypatch.setattr(selection, "REFINEMENT_ROWS", 600)
    result = ms.fit_mixture(frame, 3, "full")
    assert result.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-2)
    assert result.tables["candidates"]["log_likelihood"].item() == result.log_likelihood
    assert any("The table of candidates is for" in note for note in ms.fit_mixture(frame).notes)


def test_iteration_limit_is_reported(monkeypatch):
    monkeypatch.setattr(selection, "MAX_ITERATIONS", 1)
    result = ms.fit_mixture(generate_clusters(300, 3, 2)[0], 3, "full")
    assert not result.mixture.converged
    assert any("without converging" in note for note in result.notes)


def test_saved_result_keeps_model(mixed_result):
    loaded = loads(dumps(mixed_result))
    assert (loaded.model, loaded.bic) == ("mixture", mixed_result.bic)
    pd.testing.assert_frame_equal(loaded.memberships, mixed_result.memberships)
    pd.testing.assert_frame_equal(loaded.score_rows(MIXED), mixed_result.score_rows(MIXED))


def test_report_prints_criteria_with_two_decimals(mixed_result):
    text = mixed_result.to_text()
    assert f"{mixed_result.bic:,.2f}" in text
    assert f"−{-mixed_result.log_likelihood:,.2f}" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": 101}, "100"),
        ({"k": 9}, "only 8 distinct rows"),
        ({"covariance": "ful"}, "full"),
        ({"feature_weights": {"x": 2}}, "feature_weights"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(DataError, match=message):
        ms.fit_mixture(TABLE[GAUSSIAN][:8], **options)
