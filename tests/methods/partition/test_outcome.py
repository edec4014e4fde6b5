"""`compare_outcome` against R's stats, survey and survival packages, and StepMix."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import mirkinstat as ms
from mirkinstat.cli import run_command
from mirkinstat.methods.partition.outcome import survival
from mirkinstat.methods.partition.outcome.groups import Groups, compute_bch_correction
from mirkinstat.methods.partition.outcome.means import compare_levels, compare_means

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"
R_REFERENCE = json.loads((REFERENCE_DIRECTORY / "outcome.json").read_text())
COHORT = pd.read_csv(REFERENCE_DIRECTORY / "outcome.csv")
INTERVAL = ["estimate", "ci_lower", "ci_upper"]
OUTCOMES = [("score",), ("relapse",), ("plan",), ("time", "died")]


def fit_groups(data=COHORT, **options):
    return ms.explain(data, "group", features=["x", "z"], **options)


def compute_kish_sizes():
    return COHORT.groupby("group")["w"].agg(lambda w: w.sum() ** 2 / (w**2).sum()).to_numpy()


def test_numeric_outcome_matches_r():
    result = fit_groups().compare_outcome(COHORT, "score")
    assert result.estimates.loc[3, INTERVAL].tolist() == approx(R_REFERENCE["mean_3"])
    contrast = result.contrasts.loc[(3, 1), [*INTERVAL, "p_unadjusted"]]
    assert contrast.tolist() == approx(R_REFERENCE["mean_3_vs_1"])
    assert result.p_value == approx(R_REFERENCE["welch_p"])
    assert result.contrasts["p_value"].min() == approx(3 * result.contrasts["p_unadjusted"].min())


def test_categorical_outcome_matches_r():
    result = fit_groups().compare_outcome(COHORT, "relapse")
    assert result.estimates.loc[(3, "1"), INTERVAL[1:]].tolist() == approx(R_REFERENCE["share_3"])
    contrast, counts = result.contrasts.loc[(3, 1, "1")], COHORT.groupby("group")["relapse"].sum()
    assert contrast["p_unadjusted"] == approx(R_REFERENCE["share_3_vs_1_p"])
    expected = confint_proportions_2indep(counts[3], 50, counts[1], 400, method="newcomb")
    assert contrast[INTERVAL[1:]].tolist() == approx(expected)
    by_plan = fit_groups().compare_outcome(COHORT, "plan")
    assert by_plan.p_value == approx(R_REFERENCE["plan_p"])
    shares = pd.crosstab(COHORT["group"], COHORT["plan"], normalize="index").stack()
    assert by_plan.estimates["estimate"].to_dict() == approx(shares.to_dict())


def test_weighted_outcomes_match_r_survey():
    fit, expected, sizes = fit_groups(weights="w"), R_REFERENCE["weighted"], compute_kish_sizes()
    means = fit.compare_outcome(COHORT, "score").estimates
    assert means["estimate"].tolist() == approx(expected["means"])
    errors = (means["ci_upper"] - means["estimate"]) / stats.t.ppf(0.975, sizes - 1)
    assert errors.tolist() == approx(expected["mean_errors"])
    shares, p = fit.compare_outcome(COHORT, "relapse").estimates, np.array(expected["shares"])
    n = p * (1 - p) / np.square(expected["share_errors"])
    limits = proportion_confint(p * n, n, method="wilson")
    assert shares[INTERVAL].to_numpy() == approx(np.column_stack([p, *limits]))
    assert fit.compare_outcome(COHORT, "plan").p_value == approx(expected["plan_p"], abs=0.02)


@pytest.mark.parametrize("weights", [None, "w"])
def test_censored_outcome_matches_r_survival(weights):
    expected = (R_REFERENCE["weighted"] if weights else R_REFERENCE)["survival"]
    result = fit_groups(weights=weights).compare_outcome(COHORT, "time", "died")
    assert result.estimates[INTERVAL].to_numpy() == approx(np.array(expected["medians"]))
    at_10 = result.survival.xs(10, level="time")
    assert at_10[INTERVAL].to_numpy() == approx(np.array(expected["at_10"]))
    assert (
        at_10["at_risk"].tolist() == (COHORT["time"] >= 10).groupby(COHORT["group"]).sum().tolist()
    )
    ratios = result.contrasts.xs(1, level="reference")[INTERVAL]
    assert ratios.to_numpy() == approx(np.array(expected["ratios"]))
    assert result.p_value == approx(expected["p"])


def test_curves_match_statsmodels():
    curve = fit_groups().compare_outcome(COHORT, "time", "died").curves.loc[2, "estimate"]
    rows = COHORT[COHORT["group"] == 2]
    expected = SurvfuncRight(rows["time"], rows["died"])
    assert curve[expected.surv_times].to_numpy() == approx(expected.surv_prob)


def test_bch_estimates_match_stepmix():
    reference = json.loads((REFERENCE_DIRECTORY / "outcome_bch.json").read_text())
    memberships, expected = np.array(reference["memberships"]), np.array(reference["means"])
    labels, rows, weights = memberships.argmax(axis=1), COHORT[::3], np.ones(len(memberships))
    correction = compute_bch_correction(labels, memberships, weights)
    groups = Groups(labels, weights, 3, correction=correction)
    assert compare_means(groups, rows["score"].to_numpy()).estimates[0] == approx(expected[:, 0])
    shares = compare_levels(groups, rows["relapse"].to_numpy(), 2).estimates[0]
    assert shares[:, 1] == approx(expected[:, 1])


def test_bch_removes_attenuation_of_mixture_outcome():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=6_000)
    data = pd.DataFrame(rng.normal(1.2 * classes[:, None], size=(6_000, 3)), columns=list("abc"))
    fit, outcome = ms.fit_mixture(data, 2), rng.normal(3 * classes)
    corrected, naive = (fit.compare_outcome(data, outcome, bch=bch) for bch in (True, False))
    assert (corrected.is_corrected, naive.is_corrected) == (True, False)
    assert corrected.contrasts["estimate"].abs().item() == approx(3, abs=0.2)
    assert naive.contrasts["estimate"].abs().item() < 2.4
    with pytest.raises(ms.DataError, match="fewer than 2 clusters"):
        fit.compare_outcome(data, np.where(fit.labels == 1, outcome, np.nan))


def test_bch_intervals_cover_true_contrasts():
    rng, is_covered, size = np.random.default_rng(0), [], 600
    for _ in range(200):
        classes = rng.integers(2, size=size)
        posterior = 1 / (1 + np.exp(-2 * rng.normal(2 * classes - 1.0)))
        labels, weights = (posterior > 0.5) * 1, rng.lognormal(0, 0.5, size)
        correction = compute_bch_correction(labels, np.c_[1 - posterior, posterior], weights)
        groups = Groups(labels, weights, 2, True, correction)
        flags = (rng.random(size) < 0.3 + 0.3 * classes) * 1
        times = rng.exponential(1 / (1 + classes))
        sets = survival.RiskSets.from_rows(groups, np.minimum(times, 1), times < 1)
        assert np.nanmax(np.diff(survival.estimate_survival(sets).estimate, axis=0)) <= 0
        intervals = (
            (compare_means(groups, rng.normal(classes)).contrasts, 1),
            (compare_levels(groups, flags, 2).contrasts, 0.3),
            (survival.estimate_hazard_ratios(sets)[0], 2),
        )
        is_covered.append([i.lower.flat[-1] < true < i.upper.flat[-1] for i, true in intervals])
    assert np.mean(is_covered, axis=0) == approx(0.95, abs=0.04)


@pytest.mark.parametrize("columns", OUTCOMES)
def test_frequency_weights_equal_repeated_rows(columns):
    data = COHORT.assign(w=COHORT.index % 3)
    repeated = data.loc[data.index.repeat(data["w"])].reset_index(drop=True)
    actual = fit_groups(data, weights="w", weight_type="frequency").compare_outcome(data, *columns)
    expected = fit_groups(repeated).compare_outcome(repeated, *columns)
    assert actual.p_value == approx(expected.p_value)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(actual.tables[name], table)


@pytest.mark.parametrize("columns", OUTCOMES)
def test_result_decomposes_saves_and_reports(columns, tmp_path):
    result = ms.kmeans(COHORT, 3, features=["x", "z"]).compare_outcome(COHORT, *columns)
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == approx(decomposition.total)
    result.save(tmp_path / "r.json")
    assert ms.load(tmp_path / "r.json").to_text() == result.to_text()
    html = result.to_html(names=["<A>", "B", "C"])
    assert "<svg" in html
    assert "B vs &lt;A&gt;" in html


@pytest.mark.parametrize("outcome", ["x", np.exp(COHORT["x"]), COHORT["x"] > 2])
def test_clustered_outcome_is_not_tested(outcome):
    result = ms.kmeans(COHORT, 3, features=["x", "z"]).compare_outcome(COHORT, outcome)
    assert np.isnan(result.p_value)
    assert result.contrasts[["ci_lower", "p_value"]].isna().all(axis=None)
    assert result.estimates["estimate"].notna().all()
    assert fit_groups(independent_labels=True).compare_outcome(COHORT, outcome).p_value < 1e-6


@pytest.mark.parametrize("columns", OUTCOMES)
def test_cluster_without_outcome_is_left_out(columns):
    is_kept = COHORT["group"] != 2
    data = COHORT.assign(**{columns[0]: COHORT[columns[0]].where(is_kept)})
    actual = fit_groups().compare_outcome(data, *columns)
    expected = fit_groups(data[is_kept]).compare_outcome(data[is_kept], *columns)
    assert actual.p_value == approx(expected.p_value)
    assert actual.contrasts.dropna().to_numpy() == approx(expected.contrasts.to_numpy())
    assert "150 rows" in actual.notes[-1]
    assert "no value" in actual.to_html()


def test_missing_value_code_in_outcome_is_left_out():
    is_valid = COHORT.index % 10 > 0
    result = fit_groups().compare_outcome(COHORT, COHORT["score"].where(is_valid, -999))
    expected = COHORT[is_valid].groupby("group")["score"].mean()
    assert result.estimates["estimate"].tolist() == approx(expected.tolist())
    assert "-999 counts as missing" in result.notes[0]


def test_dask_table_gives_same_result():
    table, fit = dd.from_pandas(COHORT, npartitions=3), ms.kmeans(COHORT, 3, features=["x", "z"])
    for columns in OUTCOMES:
        actual, expected = (fit.compare_outcome(data, *columns) for data in (table, COHORT))
        assert actual.summary() == expected.summary()


def test_cluster_without_events_has_no_hazard_ratio():
    died = (COHORT["died"] == 1) & (COHORT["group"] != 3)
    result = fit_groups().compare_outcome(COHORT, "time", died.map({True: "yes", False: "no"}))
    assert result.contrasts["estimate"].isna().tolist() == [False, True, True]
    assert result.p_value < 1e-4
    assert "median not reached; 100% without the event at" in " ".join(result.summary().split())


@pytest.mark.parametrize("columns", [("constant",), ("time", "constant")])
def test_constant_outcome_is_not_tested(columns):
    result = fit_groups().compare_outcome(COHORT.assign(constant=0), *columns)
    assert np.isnan(result.p_value)
    assert "without a test" in result.to_html()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("scor",), "Did you mean 'score'"),
        (("time", COHORT["died"] + 1), "has 1, 2"),
        (("score", "died"), "must be ≥ 0"),
        (("plan", "died"), "holds categories"),
        ((COHORT["score"].where(COHORT["group"] == 1),), "fewer than 2 clusters"),
    ],
)
def test_invalid_outcome_is_rejected(columns, message):
    with pytest.raises(ms.DataError, match=message):
        fit_groups().compare_outcome(COHORT, *columns)


def test_command_matches_python_api(tmp_path, capsys):
    (fit := fit_groups(weights="w")).save(saved := str(tmp_path / "fit.json"))
    arguments = [saved, str(REFERENCE_DIRECTORY / "outcome.csv"), "--outcome", "time"]
    assert run_command(["compare_outcome", *arguments, "--event", "died"]) == 0
    assert capsys.readouterr().out.strip() == fit.compare_outcome(COHORT, "time", "died").summary()
