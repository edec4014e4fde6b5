"""Which features are tested, and the type I error rate of the tests."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import chi2
from sklearn.cluster import AgglomerativeClustering
from sklearn.mixture import GaussianMixture
from statsmodels.stats.contingency_tables import Table

import mirkinstat as ms
from benchmarks.inference import Design, compute_rejection_rate

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
R_REFERENCE = json.loads((REFERENCE_DIRECTORY / "explain.json").read_text())

explain_independent = partial(ms.explain, independent_labels=True)


@pytest.fixture
def noise():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))


@pytest.fixture
def survey(penguins):
    data = penguins.dropna()
    row = np.arange(1, len(data) + 1)
    return data.assign(noise=row * 37 % 101 * 1.0, w=1 + row * 7 % 5)


def test_p_values_match_r(penguins):
    actual = explain_independent(penguins, "species").associations
    for column, expected in (
        ("p_unadjusted", R_REFERENCE["unadjusted"]),
        ("p_value", R_REFERENCE["holm"]),
    ):
        assert actual[column].to_dict() == approx(expected, rel=1e-8, abs=0)


def test_weighted_results_match_r_survey(survey):
    result, expected = explain_independent(survey, "species", weights="w"), R_REFERENCE["survey"]
    gentoo = result.means.loc[("Gentoo", "body_mass_g")]
    assert gentoo["mean"] == approx(expected["gentoo_mass"])
    assert gentoo["sd"] == approx(expected["gentoo_mass_sd"])
    p = result.associations["p_unadjusted"]
    assert p[["noise", "sex"]].tolist() == approx([expected["noise"], expected["sex"]], abs=0.01)


@pytest.mark.parametrize("factor", [1000, 1e-3])
def test_p_values_are_invariant_to_sampling_weight_scale(survey, factor):
    unscaled, scaled = (
        explain_independent(survey, "species", weights=survey["w"] * f) for f in (1, factor)
    )
    for table, column in [
        ("associations", "p_value"),
        ("means", "v_test"),
        ("categories", "v_test"),
    ]:
        expected = unscaled.tables[table][column].drop("w", errors="ignore").dropna()
        actual = scaled.tables[table][column][expected.index]
        assert actual.to_numpy() == approx(expected.to_numpy(), rel=1e-6, abs=0)


def test_clustering_tests_only_supplementary_features(noise):
    p = ms.kmeans(noise, 3, supplementary="c").associations["p_value"]
    assert p[["a", "b"]].isna().all()
    assert p["c"] > 0.05


LABEL_SOURCES = {
    "kmeans": lambda data: ms.kmeans(data, 3),
    "divisive": lambda data: ms.divisive(data, 3).labels,
    "ward": lambda data: AgglomerativeClustering(3).fit(data),
    "mixture": lambda data: GaussianMixture(3, random_state=0).fit(data),
    "threshold": lambda data: data["a"] > 0,
}


@pytest.mark.parametrize("source", LABEL_SOURCES)
def test_explain_tests_only_supplementary_features(noise, source):
    labels = LABEL_SOURCES[source](noise[["a", "b"]])
    result = ms.explain(noise, labels, supplementary="c")
    assert result.associations["p_value"].isna().tolist() == [True, True, False]
    assert "independent_labels" in result.notes[-1]
    assert result.labels.attrs == {}


COPIES = {
    "exponential": lambda data: np.exp(data["a"]),
    "reversed ranks": lambda data: (-data["a"]).rank(),
    "rounded": lambda data: data["a"].round(),
    "ordered bins": lambda data: pd.qcut(data["a"], 4, labels=list("wxyz")),
    "nominal bins": lambda data: pd.qcut(data["a"], 3, labels=list("yzx")).astype(str),
    "threshold": lambda data: data["a"] > 1,
    "incomplete": lambda data: (3 * data["a"]).where(data["b"] > 0),
    "recoded": lambda data: data["town"].map({"u": 2.5, "v": 0.5, "w": 1.5, "x": 9.0}),
}


@pytest.mark.parametrize("kind", COPIES)
def test_monotone_copy_of_active_feature_is_not_tested(noise, kind):
    data = noise.assign(town=list("uvwx") * 100, copy=COPIES[kind])
    result = ms.kmeans(data, 3, supplementary=["c", "copy"])
    assert result.copied_features == ("copy",)
    assert result.associations["p_value"].dropna().index.tolist() == ["c"]


def test_related_supplementary_features_are_tested(noise):
    group = np.arange(400) % 2
    data = noise.assign(
        a=noise["a"] + 12 * group,
        flag=noise.index < 10,
        separated=np.where(group, "u", "v"),
        correlated=noise["b"] + 0.1 * noise["c"],
        exclusive_flag=noise.index > 390,
    )
    result = ms.kmeans(data, 2, supplementary=["separated", "correlated", "exclusive_flag"])
    assert result.associations["p_value"].count() == 3


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_explain_predicts_labels_from_gaussian_mixture(noise, convert):
    model = GaussianMixture(3, random_state=0).fit(inputs := convert(noise[["a", "b"]]))
    result = ms.explain(noise.assign(town=list("uvwx") * 100), model, supplementary="c")
    assert result.labels.tolist() == model.predict(inputs).tolist()


def test_explain_rejects_mixture_fitted_on_other_input(noise):
    with pytest.raises(ms.DataError, match="another scale of column 'a'"):
        ms.explain(noise + 50, GaussianMixture(2, random_state=0).fit(noise))
    with pytest.raises(ms.DataError, match=r"not fitted.*model\.predict"):
        ms.explain(noise, GaussianMixture(2))


def test_weighted_welch_test_applies_from_30_rows():
    cohort = pd.read_csv(REFERENCE_DIRECTORY / "outcome.csv")  # groups of 400, 150 and 50
    expected = json.loads((REFERENCE_DIRECTORY / "outcome.json").read_text())["weighted"]
    result = explain_independent(cohort, "group", features=["score", "plan"], weights="w")
    assert result.associations["test"].tolist() == ["Welch F", "Corrected χ²"]
    p = result.associations["p_unadjusted"]
    # survey's Wald test has the same statistic, but n - k denominator degrees of freedom.
    assert expected["wald_p"] < p["score"] < 0.01
    assert p["plan"] == approx(expected["plan_p"], abs=0.02)


def test_pearson_tests_match_statsmodels(penguins):
    actual = explain_independent(penguins, "species").associations
    for name in ("island", "sex"):
        counts = pd.crosstab(penguins["species"], penguins[name])
        expected = Table(counts, shift_zeros=False).test_nominal_association()
        assert actual.loc[name, "chi2"] == approx(expected.statistic, rel=1e-10)
        assert actual.loc[name, "p_unadjusted"] == approx(expected.pvalue, rel=1e-10, abs=1e-15)


def test_separated_groups_are_tested(noise):
    labels = np.arange(len(noise)) % 3 + 1
    assert (
        explain_independent(noise.add(20 * labels, axis=0), labels).associations["p_value"].max()
        < 1e-50
    )


def test_singleton_groups_are_not_tested():
    assert (
        explain_independent([[1.0], [2.5], [4.0]], list("abc")).associations["p_value"].isna().all()
    )


@pytest.mark.parametrize(
    ("design", "kind"),
    [
        (Design((400, 150, 40)), "unequal variances"),
        (Design((200, 120, 60, 2, 1)), "unequal variances"),
        (Design((400, 150, 50), "log-normal"), "3 levels"),
        (Design((400, 150, 50), "informative"), "normal"),
        (Design((400, 150, 50), "informative"), "3 levels"),
        (Design((400, 150, 40)), "60 levels"),
    ],
)
def test_type_1_error_is_nominal(design, kind):
    assert 0.025 < compute_rejection_rate(design, kind, tables=5) < 0.075


@pytest.mark.parametrize("sizes", [(300, 60, 40), (200, 10)])
def test_type_1_error_is_nominal_for_skewed_features(sizes):
    rng, shape = np.random.default_rng(0), (sum(sizes), 500)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    for data in (rng.lognormal(0, 1.5, shape), (rng.random(shape) < 0.05) + rng.random(shape) / 99):
        p = explain_independent(data, labels, scale="range").associations["p_unadjusted"]
        assert 0.02 < (p < 0.05).mean() < 0.08


@pytest.mark.parametrize("ones", [(0, 20), (3, 2)])
def test_binary_score_test_matches_n_minus_1_pearson(ones):
    flag = np.r_[np.arange(80) < ones[0], np.arange(20) < ones[1]]
    labels = np.repeat(["a", "b"], [80, 20])
    actual = explain_independent({"x": flag * 1.0}, labels).associations.loc["x"]
    pearson = Table(pd.crosstab(labels, flag), shift_zeros=False).test_nominal_association()
    assert actual["test"] == "Score χ²"
    assert actual["p_value"] == approx(chi2.sf(pearson.statistic * 99 / 100, 1), rel=1e-8, abs=0)
