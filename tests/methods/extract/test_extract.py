import numpy as np
import pandas as pd
import pytest

import mirkinstat as ms


def find_sign_pattern(residual):
    return np.sign(residual)


@pytest.mark.parametrize("shape", [(9, 6), (80, 60)])
def test_rank_one_patterns_match_svd(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    singular_values = np.linalg.svd(matrix, compute_uv=False)
    np.testing.assert_allclose(ms.extract(matrix, k=4).intensities, singular_values[:4], rtol=1e-6)


@pytest.mark.parametrize("pattern", ["rank_one", "line", "cell", find_sign_pattern])
def test_decomposition_with_weights_and_missing_values(pattern, tmp_path):
    rng = np.random.default_rng(1)
    matrix, weights = rng.normal(size=(8, 5)), rng.random((8, 5))
    matrix[2, 3] = matrix[5] = np.nan
    result = ms.extract(matrix, pattern, 4, weights=weights)
    result.save(tmp_path / "result.json")
    decomposition, model = (
        result.decomposition,
        ms.load(tmp_path / "result.json").reconstruct().to_numpy(),
    )
    assert decomposition.total == pytest.approx(np.nansum(weights * matrix**2))
    assert decomposition.residual == pytest.approx(np.nansum(weights * (matrix - model) ** 2))
    assert decomposition.explained + decomposition.residual == pytest.approx(decomposition.total)
    assert "4 terms explain" in result.to_html()


def test_rank_one_imputes_missing_cell():
    matrix = np.outer([1.0, 2, 3], [4, 5, 6])
    matrix[1, 1] = np.nan
    assert ms.extract(matrix).reconstruct().loc[1, 1] == pytest.approx(10, rel=1e-3)


def test_line_and_cell_intensities():
    matrix = [[1, 9, 2], [0, 7, 0]]
    assert ms.extract(matrix, "line", 2).intensities.tolist() == pytest.approx([8, 4 / 3])
    assert ms.extract(matrix, "cell", 9).intensities.tolist() == [9, 7, 2, 1]


def test_weights_are_aligned_by_label():
    matrix = pd.DataFrame([[1.0, 2], [3, 4]], ["a", "b"], ["x", "y"])
    result = ms.extract(matrix, weights=matrix.iloc[::-1, ::-1])
    assert result.decomposition.total == 1 + 8 + 27 + 64
    with pytest.raises(ms.DataError, match="row 'a', column 'x' has the weight -1"):
        ms.extract(matrix, weights=matrix - 2)


def test_rejected_term_remains_in_residual():
    result = ms.extract([[10.0, 0.1]], "cell")
    assert (result.k, result.decomposition.residual) == (1, pytest.approx(0.01))


@pytest.mark.parametrize("pattern", [lambda r: None, np.zeros_like])
def test_empty_pattern_yields_no_terms(pattern):
    assert "No term was extracted" in ms.extract([[1, 2]], pattern).to_html()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (np.transpose, r"shape \(2, 1\)"),
        (lambda r: r * np.nan, "missing"),
        (3, "k="),
        (str, "array"),
    ],
)
def test_invalid_pattern_raises(pattern, message):
    with pytest.raises(ms.DataError, match=message):
        ms.extract([[1, 2]], pattern)
