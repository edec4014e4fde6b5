"""Residual scatter and feature-score associations, from sums over one pass."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Rows
from mirkinstat.interpret.summary_tables import build_feature_index, get_feature_names
from mirkinstat.methods.pca.design_matrix import DesignMatrix, compute_feature_grams
from mirkinstat.methods.pca.kernels import sum_column_squares


class Associations(NamedTuple):
    """A column per component.

    Attributes
    ----------
    correlations, level_means, level_weights
        r for each quantitative feature; the mean score and the weight of each level.
    determination
        For each feature, r² or η²: the part of the scores' variance that it explains.
    """

    correlations: pd.DataFrame
    level_means: pd.DataFrame
    level_weights: pd.DataFrame
    determination: pd.DataFrame


def build_coordinate_frame(vectors: Floats, rows: pd.Index, coding: Coding) -> pd.DataFrame:
    """Return `vectors` with a column per quantitative feature and level, in the input's order."""
    order = np.argsort(
        np.repeat(coding.column_indices, np.diff(coding.coordinate_offsets)), kind="stable"
    )
    return pd.DataFrame(
        vectors[:, order], rows, build_feature_index(coding.coordinate_names)[order]
    )


def compute_score_sums(
    rows: Rows, matrix: DesignMatrix, scores: Floats, loadings: Floats
) -> tuple[Floats, ...]:
    """Return the arguments of `compute_associations`, then L² per feature. All are additive.

    For supplementary features, `loadings` has shape (0, coordinates).
    """
    quantitative_count, weights = matrix.values.shape[1], matrix.weights
    powers = np.empty((2 * scores.shape[1] + 1, len(weights)))  # w, wz and wz²
    wz, wzz = np.split(powers[1:], 2)
    powers[0] = weights
    np.multiply(np.multiply(scores.T, weights, out=wz), scores.T, out=wzz)
    observed = np.tile(powers.sum(axis=1), (len(matrix.starts) - 1, 1))
    observed[matrix.incomplete_features] -= (powers @ matrix.missing_mask).T
    products = powers[: len(wz) + 1] @ matrix.values
    squares, errors = sum_column_squares(
        rows.values, weights, scores, loadings[:, :quantitative_count].copy()
    )
    if not matrix.codes.shape[1]:
        return observed, products.T, squares, np.zeros((0, len(wz) + 1)), errors
    levels = matrix.sum_by_level(powers[: len(wz) + 1].T.copy())
    nominal = _compute_nominal_residuals(
        matrix, scores[:, : len(loadings)].copy(), loadings, levels[:, 0]
    )
    return observed, products.T, squares, levels, np.append(errors, nominal)


def _compute_nominal_residuals(
    matrix: DesignMatrix, scores: Floats, loadings: Floats, level_weights: Floats
) -> Floats:
    """Return Σ w ‖y - C′z‖² per nominal feature, expanded algebraically to avoid dense dummies."""
    quantitative_count, (bounds, off, on) = matrix.values.shape[1], matrix.dummies
    weights = np.repeat(np.add.reduceat(level_weights, bounds[:-1]), np.diff(bounds))
    squares = level_weights * on**2 + (weights - level_weights) * off**2
    cross_terms = np.sum(matrix.multiply_transposed(scores) * loadings, axis=0)[quantitative_count:]
    features = np.arange(quantitative_count, len(matrix.starts) - 1)
    fitted = compute_feature_grams(
        loadings, matrix.starts, features
    ) * matrix.sum_observed_products(scores, quantitative_count)
    errors: Floats = np.add.reduceat(squares - 2 * cross_terms, bounds[:-1]) + fitted.sum(
        axis=(1, 2)
    )
    return errors


def compute_associations(
    coding: Coding, observed: Floats, products: Floats, squares: Floats, levels: Floats
) -> Associations:
    """Return correlations and correlation ratios over each feature's observed rows."""
    quantitative_count, mass = len(squares), observed[:, :1]
    z, zz = np.split(observed[:, 1:], 2, axis=1)
    y, yz = products[:, :1], products[:, 1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        means = z / mass
        scatter = zz - z * means
        norm_products = np.sqrt(squares[:, None] - y * (y / mass[:quantitative_count])) * np.sqrt(
            scatter[:quantitative_count]
        )
        r = np.clip((yz - y * means[:quantitative_count]) / norm_products, -1, 1)
        level_means, bounds = levels[:, 1:] / levels[:, :1], coding.dummies.bounds
        deviations = level_means - np.repeat(means[quantitative_count:], np.diff(bounds), axis=0)
        between = np.add.reduceat(np.nan_to_num(levels[:, :1] * deviations**2), bounds[:-1])
        eta2 = np.clip(between / scatter[quantitative_count:], 0, 1)
    names = get_feature_names(coding)
    level_names = pd.Index([level for f in coding.nominal for level in f.levels], name="level")
    pairs = pd.MultiIndex.from_arrays(
        [names[quantitative_count:].repeat(np.diff(bounds)), level_names]
    )
    return Associations(
        pd.DataFrame(r, names[:quantitative_count]),
        pd.DataFrame(level_means, pairs),
        pd.DataFrame({"size": levels[:, 0]}, pairs),
        pd.DataFrame(np.vstack([r**2, eta2]), names),
    )
