"""The table options `transform` and `feature_weights`."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mirkinstat as ms
from mirkinstat.data.features.table import prepare_table
from mirkinstat.methods import document_defaults, public_method

LOG_SPEND = {"spend": "log"}


def make_customers(row_count=300):
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=row_count)
    return pd.DataFrame(
        {
            "spend": np.exp(2.5 * group + rng.normal(2, 0.6, row_count)).round(2),
            "age": rng.normal(40 + 3 * group, 9).round(1),
            "region": rng.choice(["north", "south"], row_count),
        }
    )


def fit_transform(values, transform="auto"):
    table = prepare_table(pd.DataFrame({"x": values}), {"transform": transform})
    return table.coding.transforms.get(0)


def test_auto_selects_log_by_skewness_and_sign():
    rng = np.random.default_rng(0)
    skewed, normal = rng.lognormal(size=1000), rng.normal(size=1000)
    assert fit_transform(skewed).name == "log(x)"
    offset = np.quantile(skewed[:900], 0.1, method="inverted_cdf")
    assert fit_transform([*skewed[:900], *[0] * 100]).offset == offset
    assert fit_transform(skewed - 5).offset == pytest.approx(5, abs=0.5)
    assert fit_transform(100 - skewed).name.startswith("−log(100.")
    assert fit_transform([*skewed, -999]).name == "log(x)"
    assert fit_transform(normal) is None
    assert fit_transform([*normal, 50, 60, 70]) is None
    assert fit_transform(np.minimum(skewed.round(), 6)) is None


@pytest.mark.parametrize("name", ["log", "rank", "auto"])
@pytest.mark.parametrize("sign", [1, -1])
def test_transform_is_finite_increasing_and_invertible(name, sign):
    values = sign * np.random.default_rng(0).lognormal(size=1000).round(2)
    transform = fit_transform(values, "auto" if name == "auto" else {"x": name})
    grid = np.geomspace(1e-3, 1e100, 400)
    x = np.concatenate([-grid[::-1], [0], grid])
    t = transform.transform_values(x)
    assert np.isfinite(t).all()
    assert (np.diff(t) > 0).all()
    assert transform.restore_values(t) == pytest.approx(x, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("row_count", "tolerance"), [(150, 1e-12), (3000, 0.05)])
def test_rank_gives_normal_scores(row_count, tolerance):
    values = np.maximum(np.random.default_rng(0).lognormal(0, 2, row_count) - 1, 0)
    expected = stats.norm.ppf((stats.rankdata(values) - 0.5) / row_count)
    transform = fit_transform(values, {"x": "rank"})
    assert len(transform.knots) <= 200
    assert transform.transform_values(values) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("method", [ms.kmeans, ms.divisive, ms.pca])
def test_fit_equals_fit_on_logged_column(method):
    data = make_customers()
    result = method(data, 2, transform=LOG_SPEND)
    expected = method(data.assign(spend=np.log(data["spend"])), 2)
    pd.testing.assert_frame_equal(result.contributions, expected.contributions)
    assert result.decomposition.total == pytest.approx(expected.decomposition.total)
    assert result.treatment["transform"].tolist() == ["log(x)", "", ""]
    assert any("'spend' as log(x)" in note for note in result.notes)


@pytest.mark.parametrize("name", ["log", "rank"])
def test_descriptions_and_tests_use_original_units(name):
    data = make_customers().assign(weight=np.linspace(0.5, 2, 300))
    data.loc[::17, "spend"] = np.nan
    result = ms.explain(data, "region", weights="weight", transform={"spend": name})
    expected = ms.explain(data, "region", weights="weight", scale="range")
    columns = ["mean", "sd", "overall_mean", "overall_sd", "v_test"]
    pd.testing.assert_frame_equal(result.means[columns], expected.means[columns])
    columns = ["test", "p_value"]
    pd.testing.assert_frame_equal(result.associations[columns], expected.associations[columns])
    spend = result.associations.loc["spend"]
    assert spend["eta2"] == pytest.approx(spend["contribution"] / spend["scatter"])


@pytest.mark.parametrize("name", ["log", "rank"])
def test_rule_thresholds_use_original_units(name):
    data = make_customers()[["spend"]]
    result = ms.kmeans(data, 3, transform={"spend": name})
    tree = ms.divisive(data, 3, split="feature", transform={"spend": name})
    for labels, rules in (
        (result.labels, result.rules["rule"]),
        (result.labels, result.appcod(data)["rule"]),
        (tree.predict(data), tree.rules),
    ):
        for label, rule in rules.items():
            is_covered = data.eval(rule.replace("≤", "<=").replace("≥", ">="))
            assert is_covered.tolist() == (labels == label).tolist()
    ranges = result.appcod(data)["rule"].str.findall(r"[\d.]+").explode().astype(float)
    assert set(ranges) <= set(data["spend"])


def test_divisive_and_median_centres_use_original_units():
    data = make_customers()
    tree = ms.divisive(data, 4, transform=LOG_SPEND)
    expected = data["spend"].groupby(tree.cut(2)).transform("mean")
    assert tree.reconstruct(2)["spend"].tolist() == pytest.approx(expected.tolist())
    result = ms.ikmeans(data, norm="l1", transform=LOG_SPEND)
    by_cluster = data["spend"].groupby(result.labels)
    medians = result.centroids["spend"].to_numpy()
    assert (medians >= by_cluster.quantile(0.5, "lower") * (1 - 1e-12)).all()
    assert (medians <= by_cluster.quantile(0.5, "higher") * (1 + 1e-12)).all()


def test_saved_result_predicts_outside_fitted_range(tmp_path):
    data = make_customers()
    result = ms.kmeans(data, 3, transform={"spend": "log", "age": "rank"})
    result.save(tmp_path / "result.json")
    loaded = ms.load(tmp_path / "result.json")
    assert loaded.predict(data).tolist() == result.labels.tolist()
    pd.testing.assert_frame_equal(loaded.profile, result.profile)
    spend = result.centroids["spend"]
    new_rows = data.head(3).assign(spend=[-50, 0, 1e12], age=40.0)
    with pytest.warns(ms.DataWarning, match="other units"):
        labels = loaded.predict(new_rows)
    assert labels.tolist() == [spend.idxmin(), spend.idxmin(), spend.idxmax()]


@pytest.mark.parametrize(("value", "missing_count"), [(812_345, 0), (999_999, 1), (1e200, 1)])
def test_outliers_are_detected_after_transform_except_missing_codes(value, missing_count):
    data = make_customers()
    data.loc[5, "spend"] = value
    result = ms.kmeans(data, 3, transform=LOG_SPEND)
    assert result.treatment.loc["spend", "missing"] == missing_count
    assert sum(f"{value:.10g} in row 5" in note for note in result.notes) == missing_count
    assert result.decomposition.total == pytest.approx(
        result.contributions.sum().sum() + result.decomposition.residual
    )


def test_sampled_transform_is_invariant_to_order_weights_and_dask():
    dd = pytest.importorskip("dask.dataframe")
    data = make_customers(8000).assign(spend=lambda frame: (frame["spend"] - 9).clip(0))
    counts = np.arange(len(data)) % 3
    repeated = data.loc[data.index.repeat(counts)].sample(frac=1, random_state=0, ignore_index=True)

    def get_parameters(table, **options):
        options["transform"] = {"age": "rank"}
        coding = prepare_table(table, options, default_transform="auto").coding
        fitted = {coding.features[v].name: t for v, t in coding.transforms.items()}
        return [fitted["spend"].offset, *fitted["age"].knots, *fitted["age"].scores]

    expected = pytest.approx(get_parameters(data, weights=counts, weight_type="frequency"))
    assert get_parameters(repeated.iloc[:, ::-1]) == expected
    assert get_parameters(dd.from_pandas(repeated, npartitions=3)) == expected


def test_log_jacobian_matches_finite_differences():
    data = make_customers().assign(visits=lambda frame: frame["age"] ** 2)
    options = {"transform": {"spend": "log", "visits": "rank"}, "feature_weights": {"age": 2}}
    coding = prepare_table(data, options).coding
    points = data.assign(spend=data["spend"] - 20, visits=data["visits"] * 1.2345)
    points.loc[0, "age"] = np.nan
    rows = coding.encode_table(points).partitions[0].rows._replace(weights=np.full(300, 2.0))
    expected = []
    for v, feature in enumerate(coding.quantitative):
        x = points[feature.name].dropna().to_numpy()
        steps = coding.standardise_values(v, x + 1e-5) - coding.standardise_values(v, x - 1e-5)
        expected.append(2 * np.log(steps / 2e-5).sum())
    assert coding.sum_log_jacobian(rows) == pytest.approx(expected)


def test_feature_weights_multiply_scatter_and_zero_is_supplementary():
    data = make_customers()
    labels = np.arange(len(data)) % 2
    weights = {"age": 0.5, "region": 3, "spend": 0}
    result = ms.explain(data, labels, feature_weights=weights)
    expected = ms.explain(data, labels, supplementary="spend")
    pd.testing.assert_frame_equal(result.contributions, expected.contributions * [0.5, 3])
    pd.testing.assert_frame_equal(result.profile, expected.profile)
    assert result.treatment["feature_weight"].dropna().to_dict() == {"age": 0.5, "region": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": "log"}, "no transform 'log'"),
        ({"transform": ["spend"]}, "must be a mapping"),
        ({"transform": {"spent": "log"}}, "Did you mean 'spend'"),
        ({"transform": {"spend": "sqrt"}}, "no transform 'sqrt'"),
        ({"transform": {"region": "log"}}, "of kind 'nominal'"),
        ({"transform": LOG_SPEND, "supplementary": "spend"}, "not an active feature"),
        ({"feature_weights": {"age": -1}}, "got -1"),
        ({"feature_weights": {"age": np.nan}}, "got nan"),
        ({"feature_weights": {"age": "high"}}, "got 'high'"),
        ({"feature_weights": {"age": 2}, "features": "spend"}, "not an active feature"),
        ({"feature_weights": {"age": 0, "spend": 0, "region": 0}}, "no usable column"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(ms.DataError, match=message):
        ms.kmeans(make_customers(), 2, **options)


def test_method_can_document_its_own_default():
    method = document_defaults(transform="auto")(public_method(lambda data, **options: options))
    assert inspect.signature(method).parameters["transform"].default == "auto"
    assert method(None, scale="std") == {"scale": "std"}
