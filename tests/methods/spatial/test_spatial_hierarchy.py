import numpy as np
import pandas as pd
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.tree import DecisionTreeRegressor

import mirkinstat as ms

SHAPES = [(2,), (37,), (1, 9), (13, 6), (7, 10, 3)]


def generate_noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_halving_matches_haar_coefficients():
    signal = generate_noise(64)
    result = ms.spatial_hierarchy(signal)
    assert_allclose(result.coefficients[1], np.concatenate(pywt.wavedec(signal, "haar")[1:]))
    assert_allclose(signal @ result.basis, result.coefficients[1])


def test_quad_tree_matches_haar_details():
    image = generate_noise(8, 8)
    h, upper, lower = ms.spatial_hierarchy(image).coefficients[1].iloc[:3]
    details = np.ravel(pywt.wavedec2(image, "haar")[1])
    assert_allclose([h, (upper + lower) / 2**0.5, (upper - lower) / 2**0.5], details)
    blocks = image.reshape(4, 2, 4, 2).mean(axis=(1, 3)).repeat(2, 0).repeat(2, 1)
    assert_allclose(ms.spatial_hierarchy(image, levels=4).reconstruct(), blocks)


@pytest.mark.parametrize("split", ["halving", "adaptive"])
@pytest.mark.parametrize("shape", SHAPES)
def test_error_equals_dropped_contributions(shape, split):
    array = generate_noise(*shape)
    lossless = ms.spatial_hierarchy(array, split=split)
    assert_allclose(lossless.reconstruct(), array)
    assert is_valid_linkage(lossless.linkage)
    gains = np.sort(lossless.decomposition.contributions)[::-1]
    for result in (
        ms.spatial_hierarchy(array, split=split, keep=5),
        lossless.compress(7).compress(5),
    ):
        error = np.square(result.reconstruct() - array).sum()
        assert error == pytest.approx(gains[5:].sum())
        assert result.decomposition.residual == pytest.approx(error)
        assert result.decomposition.explained + error == pytest.approx(result.decomposition.total)


def test_target_share_keeps_minimum_coefficients():
    signal = generate_noise(200).cumsum()
    result = ms.spatial_hierarchy(signal, target_share=0.9)
    kept = np.count_nonzero(result.coefficients)
    assert result.decomposition.share >= 0.9 > result.compress(kept - 1).decomposition.share


@pytest.mark.parametrize("shape", [(300, 1, 1), (12, 17, 3)])
def test_adaptive_cuts_match_regression_tree(shape):
    array = generate_noise(*shape).cumsum(axis=0)
    positions, values = np.argwhere(np.ones(shape[:2])), array.reshape(-1, shape[2])
    peer = DecisionTreeRegressor(max_leaf_nodes=9).fit(positions, values).predict(positions)
    for fitted in (
        ms.spatial_hierarchy(array, 9, split="adaptive").reconstruct(),
        ms.spatial_hierarchy(array, split="adaptive").reconstruct(9),
    ):
        assert_allclose(fitted.ravel(), peer.ravel())


def test_step_signal_labels_and_storage():
    lengths = [30, 7, 63]
    result = ms.spatial_hierarchy(np.repeat([0.1, 0.7, 0.3], lengths) + 1e9, split="adaptive")
    assert_array_equal(result.labels, np.repeat([1, 2, 3], lengths))
    expected = {"mean": 1, "coefficients": 2, "tree": 4, "stored": 7, "original": 100}
    assert result.storage.to_dict() == expected


def test_halving_stores_indices_only_for_sparse_coefficients():
    image = generate_noise(16, 16, 3)
    assert ms.spatial_hierarchy(image, levels=4).storage[["stored", "tree"]].tolist() == [48, 0]
    assert ms.spatial_hierarchy(image, keep=10).storage[["stored", "tree"]].tolist() == [43, 10]


def test_alternating_signal_has_bounded_depth():
    signal = np.tile([1.0, -1.0], 5000)
    result = ms.spatial_hierarchy(signal, split="adaptive")
    assert result.splits["tree_level"].max() < 250
    assert_allclose(result.reconstruct(), signal)


def test_uint8_input_does_not_overflow():
    image = np.array([[0, 255], [255, 3]], np.uint8)
    assert_allclose(ms.spatial_hierarchy(image).reconstruct(), image, atol=1e-12)


def test_labels_survive_round_trip(tmp_path):
    days = pd.date_range("2020-01-01", periods=20, name="day")
    table = pd.DataFrame(generate_noise(20, 2), days, ["north", "south"])
    table.to_csv(tmp_path / "signal.csv")
    ms.spatial_hierarchy(ms.read_table(tmp_path / "signal.csv")).save(tmp_path / "signal.json")
    result = ms.load(tmp_path / "signal.json")
    assert list(result.coefficients) == ["north", "south"]
    pd.testing.assert_frame_equal(result.reconstruct(), table, check_freq=False)
    series = table["north"]
    pd.testing.assert_series_equal(ms.spatial_hierarchy(series).reconstruct(), series)


@pytest.mark.parametrize(
    "array", [np.ones(5), generate_noise(40, 30, 3), generate_noise(5000), generate_noise(9, 9, 2)]
)
def test_reports_show_the_reconstruction(array):
    result = ms.spatial_hierarchy(array)
    assert "exactly" in result.summary()
    assert "Original" in result.to_html()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([[1, 2], [np.nan, 4]], r"\[1, 0\] is nan"),
        ([1, np.inf], r"\[1\] is inf"),
        (np.ma.masked_equal([1, 2, 3], 2), r"\[1\] is nan"),
        (["a", "b"], "real numbers"),
        ([1j, 2], "complex"),
        ([1.0], "shape"),
        (np.zeros((2, 2, 2, 2)), "shape"),
        ([0, 1e200], "Rescale"),
        (np.broadcast_to(0.0, (10_000, 10_000)), "limit"),
    ],
)
def test_invalid_input_raises(array, message):
    with pytest.raises(ms.DataError, match=message):
        ms.spatial_hierarchy(array)


def test_truncated_split_table_has_note():
    result = ms.spatial_hierarchy(np.random.default_rng(0).random(10_500))
    assert (len(result.tables["splits"]), len(result.splits)) == (10_000, 10_499)
    assert "at most 10,000 splits" in " ".join(result.notes)
