"""Edge-case inputs for every method that takes a feature table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mirkinstat as ms
from mirkinstat.data.features.sample import draw_sample
from mirkinstat.data.features.table import prepare_table
from tests.support.mixed import make_mixed_table

METHODS = {
    "cluster": ms.cluster,
    "kmeans": lambda data, **options: ms.kmeans(data, 3, **options),
    "ikmeans": ms.ikmeans,
    "least moduli": lambda data, **options: ms.ikmeans(data, norm="l1", **options),
    "anomalous_clusters": ms.anomalous_clusters,
    "divisive": lambda data, **options: ms.divisive(data, 3, **options),
    "pca": lambda data, **options: ms.pca(data, 2, **options),
}
PARTITION_METHODS = [name for name in METHODS if name != "pca"]
parametrize_methods = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
parametrize_partition_methods = pytest.mark.parametrize(
    "method", [METHODS[n] for n in PARTITION_METHODS], ids=PARTITION_METHODS
)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [50, 40, 30])
    values = np.array([[5, 0], [7, 9], [12, 2]])[group] + rng.normal(0, 0.5, (120, 2))
    return pd.DataFrame(values, columns=["x", "y"]).assign(kind=np.array(list("abb"))[group])


def get_assignments(result):
    return result._get_assignments().astype(float)


def assert_same_assignments(actual, expected):
    pd.testing.assert_frame_equal(get_assignments(actual), get_assignments(expected), atol=1e-3)


def join_notes(result):
    return " ".join(result.notes)


@parametrize_methods
@pytest.mark.parametrize("scale", ["balanced", "range", "std", "poisson", "none"])
def test_missing_values_and_weights_preserve_rows_and_scatter_identity(method, scale):
    table, weights = make_mixed_table(60, 0.2)
    result = method(table, weights=weights, scale=scale)
    decomposition = result.decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-9
    )
    assert get_assignments(result).notna().all(axis=None)
    assert f"Missing cells: {table.isna().sum().sum()}" in join_notes(result)


@parametrize_methods
def test_all_missing_row_is_unlabelled(method, table):
    result = method(table.reindex(range(121)))
    assert get_assignments(result).isna().all(axis=1).tolist() == [False] * 120 + [True]
    assert "no observed feature, which get no label: 1" in join_notes(result)


@parametrize_methods
def test_uninformative_columns_are_excluded_and_reported(method, table):
    padded = table.assign(
        flat=3.0,
        same="yes",
        empty=np.nan,
        kind=pd.Categorical(table["kind"], ["unused", "a", "b"]),
        name=[f"person {i}" for i in range(120)],
        number=np.arange(1, 121),
    )
    result = method(padded)
    assert_same_assignments(result, method(table))
    for name in ("flat", "same", "empty", "unused", "name", "number"):
        assert repr(name) in join_notes(result)


@parametrize_methods
def test_shared_level_names_do_not_collide(method, table):
    other = np.where(table["x"] > 9, "a", "b")
    renamed = np.where(table["x"] > 9, "c", "d")
    assert_same_assignments(method(table.assign(other=other)), method(table.assign(other=renamed)))


@parametrize_methods
@pytest.mark.parametrize("outliers", [[999_999], [-9_999, 999_999, 999_999], [400, 7e5, 1e300]])
def test_outliers_are_reported_and_treated_as_missing(method, outliers, table):
    rows = [3, 60, 100][: len(outliers)]
    with_outliers, with_missing = table.copy(), table.copy()
    with_outliers.loc[rows, "x"], with_missing.loc[rows, "x"] = outliers, np.nan
    result = method(with_outliers)
    assert_same_assignments(result, method(with_missing))
    assert f"'x': {outliers[0]} in row 3" in join_notes(result)


def test_predict_masks_outlier_and_fit_retains_distant_cluster(table):
    table.loc[3, "x"] = 999_999
    result = ms.cluster(table)
    assert result.labels.tolist() == [1] * 50 + [2] * 40 + [3] * 30
    with pytest.warns(ms.DataWarning, match="999999 in row 3"):
        assert result.predict(table).equals(result.labels)
    table.loc[:3, "x"] = [500.0, 500.5, 501.0, 501.5]
    assert ms.cluster(table, scale="balanced", min_cluster_size=2).labels.value_counts().min() == 4
    assert ms.cluster(table).labels[4:].tolist() == [1] * 46 + [2] * 40 + [3] * 30


@pytest.mark.parametrize(("value", "expected_missing_count"), [(999, 10), (-9998, 10), (500, 0)])
def test_repeated_extreme_value_is_outlier_only_if_missing_code(
    value, expected_missing_count, table
):
    table.loc[:9, "x"] = value
    assert ms.kmeans(table, 2).treatment["missing"]["x"] == expected_missing_count


def test_supplementary_outlier_is_reported_and_retained(table):
    table.loc[3, "y"] = 812_345
    result = ms.cluster(table, supplementary="y")
    assert "'y': 812345 in row 3" in join_notes(result)
    assert result.treatment["missing"]["y"] == 0


@pytest.mark.parametrize("n_levels", [2, 3])
def test_discrete_noise_feature_does_not_change_labels(n_levels, table):
    flag = np.random.default_rng(1).integers(n_levels, size=120)
    assert ms.cluster(table.assign(flag=flag)).labels.equals(ms.cluster(table).labels)


def test_binary_integers_and_booleans_have_equal_scatter(table):
    flag = np.arange(120) % 3 == 0
    totals = [ms.kmeans(table.assign(flag=f), 3).decomposition.total for f in (flag, 1 * flag)]
    assert totals[0] == pytest.approx(totals[1])


@pytest.mark.parametrize("extreme_value", [1e12, -1e12])
def test_retained_extreme_value_causes_no_hash_collisions(extreme_value):
    data = np.append(np.linspace(0, 1, 50) + 8 * (np.arange(50) >= 20), extreme_value)[:, None]
    result = ms.kmeans(data, 3, data[[0, 30, 50]], scale="none")
    assert result.labels.value_counts().tolist() == [30, 20, 1]
    assert ms.kmeans(data, 3, "random", scale="none").k == 3


def test_tuple_column_names_are_accepted(table):
    table = table.assign(w=2.0).set_axis(
        pd.MultiIndex.from_product([["a", "b"], ["c", "d"]]), axis=1
    )
    result = ms.cluster(table, weights=("b", "d"), supplementary=("b", "c"))
    assert result.treatment["role"].tolist() == ["active", "active", "supplementary", "weights"]


@parametrize_methods
@pytest.mark.parametrize(("factor", "offset"), [(1e-2, 1e9), (1e200, 0), (1e-200, 0)])
def test_result_is_invariant_to_units(method, factor, offset, table):
    assert_same_assignments(method(table.assign(x=table["x"] * factor + offset)), method(table))


@parametrize_methods
def test_result_is_invariant_to_row_and_column_order(method, table):
    actual = get_assignments(method(table.sample(frac=1, random_state=0).iloc[:, ::-1]))
    pd.testing.assert_frame_equal(actual.sort_index(), get_assignments(method(table)))


@pytest.mark.parametrize("name", ["ikmeans", "least moduli", "anomalous_clusters"])
@pytest.mark.parametrize("seed", range(4))
def test_seed_tie_breaking_is_invariant_to_column_order(name, seed):
    """In binary data, many distinct rows have the same city-block distance from the median."""
    flags = pd.DataFrame(np.random.default_rng(seed).random((60, 5)) < 0.4, columns=list("abcde"))
    flags = flags.astype(float)
    assert METHODS[name](flags.iloc[:, ::-1]).labels.equals(METHODS[name](flags).labels)


@parametrize_methods
@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (lambda t: t.replace(t.loc[7, "y"], np.inf), {}, "'y' has the value inf in row 7"),
        (lambda t: t.assign(w=np.where(t.index == 9, -1, 1)), {"weights": "w"}, "'w'.*-1 in row 9"),
        (lambda t: t.assign(w=t["x"].where(t.index != 9)), {"weights": "w"}, "no value in row 9"),
        (lambda t: t.set_axis(["x", "x", "kind"], axis=1), {}, "column is named 'x'"),
        (lambda t: t.set_axis(["x", np.nan, "kind"], axis=1), {}, "Column 2 has no name"),
        (lambda t: t, {"features": ["x", "knd"]}, "'knd'. Did you mean 'kind'"),
        (lambda t: t, {"scale": "rnage"}, "'rnage'. Did you mean 'range'"),
        (lambda t: t, {"weights": pd.Series(1.0, range(1, 121))}, "aligned.*lacks row 0"),
        (lambda t: t, {"weights": [1, 2]}, "120 rows"),
        (lambda t: t, {"weights": "x", "weight_type": "frequency"}, "whole numbers"),
        (lambda t: t, {"weights": np.full(120, 1e200)}, "1e\\+200 in row 0"),
        (lambda t: t[:1], {}, "only one row"),
        (lambda t: t[["x"]] * np.nan, {}, "no usable column"),
        (lambda t: t.assign(x=t["x"] * 1e200), {"scale": "none"}, "'x' has a range"),
    ],
)
def test_invalid_table_raises_data_error(method, transform, options, message, table):
    with pytest.raises(ms.DataError, match=message):
        method(transform(table), **options)


@pytest.mark.parametrize("method", [ms.cluster, ms.kmeans, ms.divisive])
def test_k_above_distinct_row_count_raises(method):
    with pytest.raises(ms.DataError, match="distinct rows"):
        method(pd.DataFrame({"x": [1.0, 2.0, 4.0] * 5}), 4)


@pytest.mark.parametrize("method", [ms.cluster, ms.ikmeans, ms.anomalous_clusters, ms.divisive])
def test_identical_rows_form_one_cluster(method):
    result = method(pd.DataFrame({"x": [1.5] * 6, "kind": "a"}))
    assert get_assignments(result).iloc[:, 0].tolist() == [1] * 6
    assert "identical" in result.to_html()


@parametrize_methods
@pytest.mark.parametrize("shape", ["wide", "nominal", "1,000 levels"])
def test_scatter_identity_holds_for_extreme_shapes(method, shape):
    rng = np.random.default_rng(0)
    table = {
        "wide": lambda: pd.DataFrame(rng.normal(size=(9, 200))),
        "nominal": lambda: pd.DataFrame(rng.choice(list("abc"), (40, 4))),
        "1,000 levels": lambda: pd.DataFrame(
            {"x": np.repeat([0, 1.5, 20], 1000), "code": [f"c{i}" for i in range(1000)] * 3}
        ),
    }[shape]()
    decomposition = method(table).decomposition
    assert decomposition.explained + decomposition.residual == pytest.approx(
        decomposition.total, rel=1e-9
    )


@parametrize_methods
def test_series_weights_are_aligned_by_index(method, table):
    weights = pd.Series(np.linspace(0.5, 3, 120))
    assert_same_assignments(
        method(table, weights=weights[::-1]), method(table, weights=weights.to_numpy())
    )


@parametrize_partition_methods
def test_predict_accepts_single_row_and_reordered_columns(method, table):
    result = method(table)
    batch = result.predict(table)
    assert batch.tolist() == get_assignments(result).iloc[:, 0].tolist()
    for row in (0, 70, 119):
        assert result.predict(table.iloc[[row], ::-1]).to_dict() == {row: batch[row]}


@parametrize_partition_methods
def test_unseen_category_is_treated_as_missing(method, table):
    result = method(table)
    with pytest.warns(ms.DataWarning, match="'kind'.*'new'"):
        actual = result.predict(table.assign(kind="new"))
    assert actual.equals(result.predict(table.assign(kind=None)))


def test_scale_divisors_match_documentation():
    table = pd.DataFrame({"x": [1.0, 2.0, 4.0, 9.0], "kind": list("aabc")})
    squares, p = 38.0, np.array([0.5, 0.25, 0.25])
    gini = 4 * (1 - p @ p)
    expected = {
        "balanced": [squares / 8**2, gini / 32],
        "range": [squares / 8**2, gini / 3],
        "std": [3, 3],
        "poisson": [4, 4 * 2],
        "none": [squares, gini],
    }
    for scale, scatter in expected.items():
        actual = ms.explain(table, [1, 1, 2, 2], scale=scale).associations["scatter"]
        assert actual.tolist() == pytest.approx(scatter)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: np.broadcast_to(0.0, (10**9, 3)), "2,000,000,000 cells"),
        (lambda: np.broadcast_to(0.0, (3, 10**5 + 1)), "100,000 columns"),
        (lambda: {"code": [f"c{i}" for i in range(20_001)] * 2}, "'code' has 20,001 categories"),
    ],
)
def test_input_above_size_limit_raises(data, message):
    with pytest.raises(ms.DataError, match=message):
        ms.cluster(data())


@given(st.lists(st.tuples(*[st.sampled_from([-1.5, 0.0, 0.25, 3.0, np.nan])] * 3), min_size=2))
def test_sample_merges_only_identical_rows(rows):
    table = pd.DataFrame([*rows, (-1.5,) * 3, (3.0,) * 3]).dropna(how="all")
    sample = draw_sample(prepare_table(table, {}).blocks, 1000)
    assert sorted(sample.counts) == sorted(table.value_counts(dropna=False))


def test_repeated_id_is_nominal_and_free_text_is_excluded(table):
    comments = [f"said thing {i}" if i % 4 == 0 else None for i in range(120)]
    result = ms.cluster(table.assign(comment=comments, store_id=1000 + np.arange(120) % 7))
    assert result.treatment.loc["store_id", "kind"] == "nominal"
    assert result.treatment.loc["comment", "role"] == "left out"


def test_predict_error_suggests_closest_column_name(table):
    with pytest.raises(ms.DataError, match=r"no column 'kind'. Did you mean 'Kind'"):
        ms.kmeans(table, 2).predict(table.rename(columns={"kind": "Kind"}))


def test_sample_excludes_zero_weight_rows():
    table = pd.DataFrame({"x": [-50.0, np.nan, 1.0, 2.0], "y": [0.0, 0.0, 1.0, 3.0]})
    sample = draw_sample(prepare_table(table, {"weights": [0, 1, 1, 1]}).blocks, 1000)
    assert np.isnan(sample.rows.values[:, 0]).sum() == 1


@pytest.mark.parametrize("k", [4, 5])
def test_kmeans_converges_with_tied_distances(k):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.integers(3, size=(55, 3))).mask(rng.random((55, 3)) < 0.6)
        result = ms.kmeans(table, k, scale="poisson")
        assert result.predict(table).equals(result.labels)
