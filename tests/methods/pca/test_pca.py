from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import mirkinstat as ms
from mirkinstat.methods.pca import fit
from tests.support.mixed import make_mixed_table, standardise_poisson

FAMD = pd.read_csv(
    Path(__file__).parents[2] / "reference" / "famd.csv", index_col=[0, 1, 2]
).sort_index()


def make_low_rank_data(n, width, rank, noise, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(width, rank)))[0].T * np.sqrt(width)
    return rng.normal(size=(n, rank)) @ axes + noise * rng.normal(size=(n, width))


@pytest.mark.parametrize("case", ["plain", "weighted"])
def test_agrees_with_factominer(penguins, case):
    table = penguins.dropna().reset_index(drop=True)
    weights = 1 + np.arange(len(table)) % 4 / 2 if case == "weighted" else None
    extra = ["species", "bill_depth_mm"]
    result = ms.pca(table, 3, scale="poisson", supplementary=extra, weights=weights)
    reference = FAMD.loc[case]
    signs = np.sign(reference.loc["scores"].iloc[0].to_numpy() * result.scores.iloc[0].to_numpy())
    percent = 100 / result.decomposition.contributions
    assert_allclose(result.tables["components"]["variance"], reference.loc["variance"].iloc[0])
    assert_allclose(result.scores[:5] * signs, reference.loc["scores"])
    entities = result.entity_contributions()[:5] * percent
    assert_allclose(entities, reference.loc["entity_percent"])
    for part, actual in {
        "feature_percent": result.contributions.T * percent,
        "correlations": result.correlations * signs,
        "categories": result.categories.droplevel("feature") * signs,
    }.items():
        assert_allclose(actual.sort_index(), reference.loc[part], atol=1e-9)


@pytest.mark.parametrize("shape", [(40_000, 6), (30, 400), (300, 700)])
def test_agrees_with_scikit_learn(shape):
    data = make_low_rank_data(*shape, rank=2, noise=1)
    reference = PCA(4, svd_solver="full")
    scores = reference.fit_transform(StandardScaler().fit_transform(data))
    result = ms.pca(data, 4, scale="poisson")
    assert_allclose(result.loadings.T, reference.components_, atol=1e-7)
    assert_allclose(result.scores, scores, atol=1e-6)
    assert result.decomposition.share == pytest.approx(reference.explained_variance_ratio_.sum())


@pytest.mark.parametrize("missing_rate", [0, 0.2])
def test_residual_matches_reconstruction_error(missing_rate):
    table, weights = make_mixed_table(200, missing_rate)
    result = ms.pca(table, 4, scale="poisson", weights=weights)
    y = standardise_poisson(table, weights)[result.loadings.index]
    decomposition = result.decomposition
    residual = (y - result.scores @ result.loadings.T).pow(2).mul(weights, axis=0).sum().sum()
    assert decomposition.total == pytest.approx(y.pow(2).mul(weights, axis=0).sum().sum())
    assert decomposition.residual == pytest.approx(residual)
    assert decomposition.explained + residual == pytest.approx(decomposition.total, rel=1e-11)
    assert_allclose(result.entity_contributions().sum(), decomposition.contributions)
    assert_allclose(result.contributions.sum(axis=1), decomposition.contributions)
    assert_allclose(result.loadings.pow(2).sum(), 1)


def test_associations_use_observed_cells():
    table, _ = make_mixed_table(200, 0.2)
    result = ms.pca(table, 2, supplementary=["b", "shape"])
    z = result.scores[2]
    assert_allclose(result.correlations[2], table[["a", "b", "c"]].corrwith(z))
    for name in ("colour", "shape"):
        observed = z[table[name].notna()].dropna()
        eta2 = observed.groupby(table[name]).transform("mean").var() / observed.var()
        assert result.determination.loc[name, 2] == pytest.approx(eta2)


def test_missing_values_do_not_shrink_scores():
    data = make_low_rank_data(500, 12, 1, 0.02)
    truth = ms.pca(data, 1, scale="none").scores[1]
    data[np.random.default_rng(1).random(data.shape) < 0.3] = np.nan
    result = ms.pca(data, 1, scale="none")
    assert result.decomposition.share > 0.99
    assert np.median(np.abs(result.scores[1] / truth - 1)) < 0.06


def test_low_coverage_score_is_damped():
    data = np.c_[make_low_rank_data(300, 5, 1, 0.3), np.random.default_rng(2).normal(size=300)]
    data[0] = [np.nan] * 5 + [3]
    scores = ms.pca(data, 1, scale="std").scores[1]
    assert abs(scores[0]) < scores.std()


@pytest.mark.parametrize("missing_rate", [0, 0.2])
def test_transform_reproduces_scores(missing_rate):
    table, weights = make_mixed_table(120, missing_rate)
    table.loc[5] = np.nan
    weights[7] = 0
    result = ms.pca(table, 3, weights=weights)
    assert result.scores.isna().any(axis=1).to_numpy().nonzero()[0].tolist() == [5]
    pd.testing.assert_frame_equal(result.transform(table.iloc[:, ::-1]), result.scores)
    pd.testing.assert_frame_equal(result.transform(table.iloc[[9]]), result.scores.iloc[[9]])
    with pytest.warns(ms.DataWarning, match="colour"):
        unseen = result.transform(table.assign(colour="mauve"))
    pd.testing.assert_frame_equal(unseen, result.transform(table.assign(colour=None)))


@pytest.mark.parametrize("columns", [["a", "b"], ["colour", "shape"], ["a", "b", "c", "shape"]])
@pytest.mark.parametrize("missing_rate", [0, 0.1])
def test_scores_are_permutation_invariant(columns, missing_rate):
    table = make_mixed_table(150, missing_rate)[0][columns]
    first = ms.pca(table, 2, scale="std")
    second = ms.pca(table.sample(frac=1, random_state=0).iloc[:, ::-1], 2, scale="std")
    assert_allclose(second.scores.sort_index(), first.scores, atol=1e-6)


def test_integer_weights_equal_repeated_rows():
    table, _ = make_mixed_table(80, 0.1)
    counts = np.arange(80) % 3 + 1
    weighted = ms.pca(table, 3, weights=counts)
    assert_allclose(
        weighted.loadings, ms.pca(table.loc[table.index.repeat(counts)], 3).loadings, atol=1e-7
    )


def test_leading_components_are_independent_of_k():
    table, _ = make_mixed_table(150, 0.15)
    assert_allclose(ms.pca(table, 2).scores, ms.pca(table, 5).scores[[1, 2]], atol=1e-5)


def test_iterative_and_dense_solvers_agree(monkeypatch):
    table, weights = make_mixed_table(150, 0.1)
    direct = ms.pca(table, 2, weights=weights)
    monkeypatch.setattr(fit, "MAX_DENSE_WIDTH", 0)
    assert_allclose(ms.pca(table, 2, weights=weights).scores, direct.scores, atol=1e-7)


def test_high_cardinality_feature():
    table, _ = make_mixed_table(15_000, 0)
    result = ms.pca(table.assign(postcode=[f"p{i % 5000}" for i in range(len(table))]))
    decomposition = result.decomposition
    assert len(result.categories.loc["postcode"]) == 5000
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)
    assert result.k <= 6


@pytest.mark.parametrize(("rank", "expected_k"), [(1, 2), (3, 3), (8, 8)])
@pytest.mark.parametrize("missing_rate", [0, 0.1])
def test_default_k_recovers_rank(rank, expected_k, missing_rate):
    data = make_low_rank_data(400, 30, rank, 1)
    data[np.random.default_rng(3).random(data.shape) < missing_rate] = np.nan
    assert ms.pca(data).k == expected_k


def test_stopping_by_share(iris):
    # R: cumsum(prcomp(iris[1:4], scale. = TRUE)$sdev^2) / 4 is 0.730, 0.958, 0.995, 1
    options = {"scale": "std", "supplementary": "Species"}
    assert ms.pca(iris, target_share=0.99, **options).k == 3
    assert ms.pca(iris, min_share=0.25, **options).k == 1


@pytest.mark.parametrize("rescale", [lambda x: x * 1e200, lambda x: x * 1e-2 + 1e9])
def test_scores_are_affine_invariant(rescale):
    data = make_low_rank_data(100, 4, 2, 0.3)
    assert_allclose(ms.pca(rescale(data), 2).scores, ms.pca(data, 2).scores, atol=1e-4)


def test_identical_rows_have_no_component():
    result = ms.pca(pd.DataFrame({"x": [1.0] * 5, "y": "a"}))
    assert result.scores.shape == (5, 0)
    assert "No component" in result.to_html()


@pytest.mark.parametrize(("k", "message"), [(0, "at least 1"), (7, "between"), (4, "3 distinct")])
def test_invalid_k_raises(k, message):
    with pytest.raises(ms.DataError, match=message):
        ms.pca(np.tile(make_low_rank_data(3, 6, 2, 1), (4, 1)), k)


def test_summary_names_leading_features(penguins, tmp_path):
    result = ms.pca(penguins, supplementary="species", scale="poisson")
    first = " ".join(result.summary().split()).partition("Component 2")[0]
    assert "Rises with flipper_length_mm" in first
    assert "High where species is Gentoo" in first
    result.save(tmp_path / "pca.json")
    loaded = ms.load(tmp_path / "pca.json")
    pd.testing.assert_frame_equal(loaded.transform(penguins), result.scores)
    assert loaded.to_text() == result.to_text()


def test_default_k_ignores_empty_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 4)).repeat(5, axis=1))
    table += rng.normal(0, 0.5, table.shape)
    assert ms.pca(table.reindex(range(400))).k == ms.pca(table).k == 4
