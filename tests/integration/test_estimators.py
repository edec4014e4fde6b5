import importlib
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import mirkinstat as ms
from mirkinstat.estimators import ITEXClustering, ITEXMixture


@parametrize_with_checks([ITEXClustering(), ITEXMixture()])
def test_sklearn_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check skips itself
    check(estimator)


def test_weighted_pipeline_matches_cluster(penguins):
    weights = np.random.default_rng(0).uniform(0.2, 5, len(penguins))
    log_transformer = make_column_transformer(
        (FunctionTransformer(np.log), ["body_mass_g"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    pipeline = make_pipeline(log_transformer, ITEXClustering(3, supplementary=["species"]))
    labels = pipeline.fit_predict(penguins, itexclustering__sample_weight=weights)

    logged = penguins.assign(body_mass_g=np.log(penguins["body_mass_g"]))
    expected = ms.cluster(logged, 3, supplementary=["species"], weights=weights)
    assert labels.tolist() == pipeline.predict(penguins).tolist() == (expected.labels - 1).tolist()
    assert pipeline[-1].inertia_ == pytest.approx(expected.decomposition.residual)
    in_first_cluster = labels == 0
    mean = np.ma.average(
        np.ma.masked_invalid(penguins["bill_depth_mm"][in_first_cluster]),
        weights=weights[in_first_cluster],
    )
    assert pipeline[-1].cluster_centers_.loc[0, "bill_depth_mm"] == pytest.approx(mean)


@pytest.mark.parametrize(
    "options", [{}, {"scale": "std"}, {"model": "mixture", "min_cluster_size": 20}], ids=str
)
def test_probabilities_match_cluster(iris, options):
    model = ITEXClustering(3, **options).fit(iris)
    np.testing.assert_allclose(
        model.predict_proba(iris), ms.cluster(iris, 3, **options).memberships
    )


def test_mixture_estimator_matches_fit_mixture(iris):
    transform = {iris.columns[0]: "log"}
    model = ITEXMixture(3, covariance="tied", feature_transform=transform).fit(iris)
    assert model.result_.bic == ms.fit_mixture(iris, 3, "tied", transform=transform).bic
    assert model.predict_proba(iris).argmax(axis=1).tolist() == model.labels_.tolist()


def test_integer_weights_default_to_frequency(iris):
    weights = np.arange(len(iris)) % 3 + 1
    for weight_type, rows in ((None, weights.sum()), ("sampling", len(iris))):
        model = ITEXClustering(2, weight_type=weight_type).fit(iris, sample_weight=weights)
        assert model.result_.statistics()["rows"] == rows


@pytest.mark.parametrize("convert", [pd.DataFrame.to_numpy, pl.from_pandas])
def test_numpy_and_polars_inputs_match_pandas(penguins, convert):
    model = ITEXClustering(3).fit(convert(penguins))
    assert (
        model.predict(convert(penguins)).tolist() == (ms.cluster(penguins, 3).labels - 1).tolist()
    )


@pytest.mark.parametrize("random_state", [None, 7, np.random.RandomState(7)])
def test_default_fit_ignores_random_state(iris, random_state):
    labels = ITEXClustering(random_state=random_state).fit_predict(iris)
    assert labels.tolist() == (ms.cluster(iris).labels - 1).tolist()


def test_predict_matches_array_columns_by_position(iris):
    model = ITEXClustering(3).fit(iris)
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(iris.to_numpy()).tolist() == model.labels_.tolist()


def test_all_missing_row_has_label_minus_one(penguins):
    numbers = penguins.select_dtypes("number")
    model = ITEXClustering(2).fit(numbers)
    is_all_missing = numbers.isna().all(axis=1).to_numpy()
    assert (
        model.labels_[is_all_missing].tolist()
        == model.predict(numbers)[is_all_missing].tolist()
        == [-1, -1]
    )
    assert set(model.labels_[~is_all_missing]) == {0, 1}


def test_missing_sklearn_error_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "mirkinstat.estimators")
    with pytest.raises(ModuleNotFoundError, match="pip install scikit-learn"):
        importlib.import_module("mirkinstat.estimators")
