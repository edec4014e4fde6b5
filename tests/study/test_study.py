import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import mirkinstat as ms
from mirkinstat.core import threads
from mirkinstat.study import experiment, generate, run_study, trial

SMALL_DESIGN = {
    "replicates": 2,
    "clusters": [3],
    "rows": 60,
    "features": 6,
    "q": 2,
    "min_k": 2,
    "max_k": 4,
    "starts": 3,
    "scale": "range",
}


@pytest.fixture(scope="module")
def study():
    return run_study(**SMALL_DESIGN)


@pytest.mark.parametrize(("shape", "power"), [("spherical", 0), ("k", 1), ("k2", 2)])
def test_cluster_covariance_matches_specification(shape, power):
    mixture = generate(3, shape, rows=200_000, features=4, q=2, variance=0.5)
    elongated = np.array([[1, 0, 1, 1], [0, 1, 1, 1], [1, 1, 2, 2], [1, 1, 2, 2]]) + np.eye(4) / 10
    for k in (1, 2, 3):
        members = (mixture.data[mixture.labels == k] - mixture.centres[k - 1]) / k ** (power / 2)
        expected = elongated if power else np.eye(4) / 2
        np.testing.assert_allclose(members.T @ members / len(members), expected, atol=0.06)


@pytest.mark.parametrize(
    ("shape", "large", "small"), [("spherical", 2, 0.2), ("k", 10, 0.5), ("k2", 10, 2)]
)
def test_centre_spread_matches_specification_and_clusters_are_nonempty(shape, large, small):
    for spread, expected in (("large", large), ("small", small)):
        mixture = generate(500, shape, spread)
        assert mixture.centres.std() == pytest.approx(expected, rel=0.03)
        assert set(mixture.labels) == set(range(1, 501))


def test_spherical_clusters_need_no_latent_dimensions():
    assert generate(3, features=2).data.shape == (1000, 2)
    with pytest.raises(ms.DataError, match="q must be"):
        generate(3, "k", features=2)


def test_scores_match_public_methods(study, monkeypatch):
    mixture = generate(3, "k", "small", rows=60, features=6, q=2)
    monkeypatch.setattr(trial, "generate", lambda *args, **kwargs: mixture)
    scores = pd.DataFrame(trial.run_trial(study.design, study.design.list_trials()[0])).set_index(
        "rule"
    )
    span = np.ptp(mixture.data, axis=0)
    data, centres = mixture.data / span, mixture.centres / span
    partitions = {
        "default": ms.cluster(mixture.data, scale="range").labels,
        "ikmeans": ms.ikmeans(mixture.data, scale="range").labels,
        "ikmeans_l1": ms.ikmeans(mixture.data, norm="l1", scale="range").labels,
        "ceiling": pairwise_distances_argmin(data, centres),
    }
    for rule, labels in partitions.items():
        groups = pd.DataFrame(data).groupby(np.asarray(labels))
        sizes = np.bincount(mixture.labels)[1:], groups.size()
        expected = {
            "found_k": len(groups),
            "ari": adjusted_rand_score(mixture.labels, labels),
            "centroid_distance": ms.centroid_distance(centres, groups.mean(), *sizes),
        }
        assert scores.loc[rule, list(expected)].to_dict() == pytest.approx(expected)


def test_means_and_standard_errors_match_replicates(study):
    scores = study.scores.query("rule == 'silhouette'")
    first, second = (scores.query(f"replicate == {r}")["ari"].to_numpy() for r in (1, 2))
    errors = np.abs(first - second) / 2
    cells = study.recovery.xs("silhouette", level="rule")
    np.testing.assert_allclose(
        cells[["ari", "ari_se"]].T, [(first + second) / 2, errors], atol=1e-12
    )
    overall = study.overall
    assert overall.loc["silhouette", "ari_se"] == pytest.approx(np.linalg.norm(errors) / 6)
    np.testing.assert_allclose(
        overall["ari_lead"], overall["ari"] - overall.loc["default", "ari"], atol=1e-12
    )


def test_decomposition_matches_anova(study):
    scores = study.scores.query("rule != 'ceiling'").eval("cell = shape + spread", engine="python")
    scores["data_set"] = scores["cell"] + scores["replicate"].astype(str)
    additive = anova_lm(ols("ari ~ data_set + rule", scores).fit())["sum_sq"]
    full = ols("ari ~ data_set + rule", scores).fit().resid.groupby([scores.cell, scores.rule])
    residual = (full.var() * (full.count() - 1)).sum()
    decomposition = study.decomposition
    np.testing.assert_allclose(decomposition.contributions, additive - [0, 0, residual])
    assert (decomposition.residual, decomposition.total) == pytest.approx(
        (residual, additive.sum())
    )


def test_trial_depends_only_on_seed_and_grid_point(study, monkeypatch):
    monkeypatch.setattr(threads, "get_thread_count", lambda: 1)
    single_replicate = SMALL_DESIGN | {"replicates": 1}
    assert_frame_equal(run_study(**single_replicate).scores, study.scores.query("replicate == 1"))
    assert not run_study(**single_replicate, seed=1).scores.equals(
        study.scores.query("replicate == 1")
    )


def test_interrupted_study_resumes(study, tmp_path, monkeypatch):
    path, run_replicates = tmp_path / "checkpoint.json", []

    def interrupt_second_replicate(design, grid_point):
        if grid_point.replicate == 2:
            raise KeyboardInterrupt
        return trial.run_trial(design, grid_point)

    def record_trial(design, grid_point):
        run_replicates.append(grid_point.replicate)
        return trial.run_trial(design, grid_point)

    monkeypatch.setattr(experiment, "run_trial", interrupt_second_replicate)
    with pytest.raises(KeyboardInterrupt):
        run_study(**SMALL_DESIGN, checkpoint=path)
    with pytest.raises(ms.DataError, match="starts was 3, not 4"):
        run_study(**SMALL_DESIGN | {"starts": 4}, checkpoint=path)
    monkeypatch.setattr(experiment, "run_trial", record_trial)
    assert_frame_equal(
        run_study(**SMALL_DESIGN, checkpoint=path).scores, study.scores, check_exact=True
    )
    assert run_replicates == [2] * 6


def test_non_checkpoint_file_is_rejected_and_unchanged(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x\n1\n")
    with pytest.raises(ms.DataError, match="checkpoint"):
        run_study(**SMALL_DESIGN, checkpoint=path)
    assert path.read_text() == "x\n1\n"


@pytest.mark.parametrize(
    "options",
    [{"replicates": 0}, {"clusters": [2.5]}, {"clusters": [0]}, {"q": 7}, {"variance": 0}],
)
def test_invalid_option_is_named_in_error(options):
    with pytest.raises(ms.DataError, match=next(iter(options))):
        run_study(**SMALL_DESIGN | options)


def test_result_round_trips_and_renders(study, tmp_path):
    study.save(tmp_path / "study.json")
    saved = ms.load(tmp_path / "study.json")
    assert_frame_equal(saved.recovery, study.recovery)
    assert f"{study.overall.loc['default', 'ari']:.3f}" in str(saved.summary())
    for name in ("study.html", "study.tex"):
        saved.write(tmp_path / name)
        assert "Nearest true centre" in (tmp_path / name).read_text()
