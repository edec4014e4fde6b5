"""Fitting of principal components, and selection of their number."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.eigen import compute_eigenpairs, compute_leading_eigenpairs
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.progress import track_progress
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.errors import DataError
from mirkinstat.methods.pca.design_matrix import DesignMatrix
from mirkinstat.methods.pca.projection import Projection, get_axis_sign

MAX_DENSE_WIDTH = 1200  # up to this many coordinates, Y′WY is decomposed densely
# Alternating least squares for missing values: the iteration limit and the loading tolerance.
MAX_ALS_ITERATIONS, ALS_TOLERANCE = 25, 1e-7
MAX_INCOMPLETE_CELLS = 50_000_000  # the limit on features × k² with missing values
MIN_DEFAULT_K, MAX_DEFAULT_K = 2, 20  # components kept by default


@dataclass(frozen=True)
class Components:
    """A row per component: its unit loadings, and its contributions by coordinate."""

    projection: Projection
    loadings: Floats
    explained: Floats


@dataclass(frozen=True)
class Component:
    """A term of the extraction, and the fit of which it is part."""

    contribution: float
    fit: Components


def count_dimensions(coding: Coding) -> Floats:
    """Return the number of dimensions that each feature spans, (features,)."""
    return np.maximum(np.diff(coding.coordinate_offsets) - 1.0, 1.0)


def _get_scatter_shares(table: FeatureTable) -> Floats:
    """Return each active feature's share of the scatter, (features,)."""
    return table.treatment["scatter_share"].to_numpy(float)[list(table.coding.column_indices)]


def compute_effective_dimensions(table: FeatureTable) -> float:
    """Return T²/Σλ² for uncorrelated features: the dimension count if all λ are equal."""
    return float(
        1 / (np.sum(np.square(_get_scatter_shares(table)) / count_dimensions(table.coding)) or 1.0)
    )


def compute_leading_axes(
    matrices: Blocks[DesignMatrix], width: int, row_count: int, count: int
) -> tuple[Floats, Floats]:
    """Return m ≥ `count` descending eigenvalues (m,) of Y′WY and eigenvectors (m, width)."""
    if width <= min(MAX_DENSE_WIDTH, max(100, 2 * row_count)) or 2 * count >= width:
        eigenvalues, vectors = compute_eigenpairs(matrices.sum(DesignMatrix.compute_gram))
    else:

        def multiply_gram(axis: Floats) -> Floats:
            return matrices.sum(DesignMatrix.multiply_gram, axis.reshape(1, -1)).ravel()

        eigenvalues, vectors = compute_leading_eigenpairs(
            multiply_gram, width, count, tolerance=1e-10
        )
    return eigenvalues, np.ascontiguousarray(vectors)


def fit_components(matrices: Blocks[DesignMatrix], table: FeatureTable, count: int) -> Components:
    """Fit `count` components: fewer if the rank is lower, more if the dense solver returns them."""
    coding, total, dimension_count = (
        table.coding,
        table.scatter,
        compute_effective_dimensions(table),
    )
    eigenvalues, axes = compute_leading_axes(matrices, len(coding.shift), table.row_count, count)
    has_missing = matrices.sum(DesignMatrix.sum_incomplete_weight) > 0
    count = int(
        np.count_nonzero(
            eigenvalues[: count if has_missing else None] > SCATTER_SHARE_TOLERANCE * total
        )
    )
    eigenvalues, axes, stretch = eigenvalues[:count], axes[:count], np.ones(count)
    projection = Projection(axes, _compute_damping(eigenvalues, total, dimension_count), stretch)
    if not has_missing or not count:
        return Components(projection, axes, eigenvalues[:, None] * np.square(axes))
    if len(coding.features) * count**2 > MAX_INCOMPLETE_CELLS:
        max_k = int(np.sqrt(MAX_INCOMPLETE_CELLS / len(coding.features)))
        raise DataError(
            f"k must be at most {max_k:,} for a table with missing values and "
            f"{len(coding.features):,} features; {count:,} components were requested."
        )
    for _ in track_progress(range(MAX_ALS_ITERATIONS), "Fitting the observed cells"):
        slopes, explained = _regress_on_scores(
            *matrices.sum(_compute_regression_sums, projection), coding
        )
        axes, damping, norms = projection.axes, projection.damping, np.linalg.norm(slopes, axis=1)
        loadings = np.divide(slopes, norms[:, None], out=axes.copy(), where=norms[:, None] > 0)
        if np.abs(loadings - axes).max() < ALS_TOLERANCE:
            break
        projection = Projection(
            loadings, _compute_damping(explained.sum(axis=1), total, dimension_count), stretch
        )
    return Components(Projection(axes, damping, norms), loadings, explained)


def _compute_regression_sums(matrix: DesignMatrix, projection: Projection) -> tuple[Floats, Floats]:
    """Return Z′WY (k, coordinates) and Σ w z z′ over observed rows (features, k, k)."""
    scores = projection.compute_scores(matrix)
    return matrix.multiply_transposed(scores), matrix.sum_observed_products(scores)


def _regress_on_scores(
    cross_products: Floats, products: Floats, coding: Coding
) -> tuple[Floats, Floats]:
    """Return slopes c = ⟨R, s⟩/⟨s, s⟩ and contributions c²⟨s, s⟩, each (k, coordinates).

    Each score s is fitted in turn to the residual R of the earlier ones.
    """
    slopes, explained = np.zeros_like(cross_products), np.zeros_like(cross_products)
    for t in range(len(cross_products)):
        overlap = np.repeat(products[:, t, : t + 1], np.diff(coding.coordinate_offsets), axis=0).T
        inner, norm = cross_products[t] - np.sum(overlap[:t] * slopes[:t], axis=0), overlap[t]
        np.divide(inner, norm, out=slopes[t], where=norm > SCATTER_SHARE_TOLERANCE * norm.max())
        explained[t] = np.square(slopes[t]) * norm
    return slopes, explained


def _compute_mean_residual(contributions: Floats, total: float, dimension_count: float) -> Floats:
    """Return the unexplained scatter per dimension before each component, (k,)."""
    unexplained = total - np.cumsum(contributions) + contributions
    mean: Floats = unexplained / np.maximum(dimension_count - np.arange(len(unexplained)), 1)
    return mean


def _compute_damping(contributions: Floats, total: float, dimension_count: float) -> Floats:
    """Return the damping ρ of `Projection`, (k,)."""
    clipped = np.maximum(contributions, SCATTER_SHARE_TOLERANCE * total)
    return np.clip(
        _compute_mean_residual(contributions, total, dimension_count) / clipped,
        SCATTER_SHARE_TOLERANCE,
        1,
    )


def extract_components(
    matrices: Blocks[DesignMatrix], table: FeatureTable, count: int
) -> Iterator[Component]:
    """Yield the components in order. They are fitted in batches, from `count` and doubling."""
    max_k, yielded_count = min(int(count_dimensions(table.coding).sum()), table.row_count), 0
    while yielded_count < max_k:
        count = min(max(count, 2 * yielded_count), max_k)
        fit = fit_components(matrices, table, count)
        for contribution in fit.explained.sum(axis=1)[yielded_count:]:
            if contribution <= SCATTER_SHARE_TOLERANCE * table.scatter:
                return
            yielded_count += 1
            yield Component(float(contribution), fit)
        if yielded_count < count:
            return


def apply_kaiser_criterion(terms: Iterable[Component], table: FeatureTable) -> Iterator[Component]:
    """Yield `terms` while they exceed the mean scatter per dimension and the noise bound.

    This is the empirical Kaiser criterion. The bound is (1 + √(d/n))² times the unexplained scatter
    per dimension: the mean, or that of the component's own features if larger, so that a feature's
    high variance alone makes no component.
    """
    total, dimension_count, coding = (
        table.scatter,
        compute_effective_dimensions(table),
        table.coding,
    )
    if not total:
        return
    observed = table.observed_cell_count / (table.row_count * len(coding.features))
    pair_count = table.effective_size * observed**2  # the rows that have two given features
    noise_factor = (1 + np.sqrt(dimension_count / pair_count)) ** 2
    widths = np.diff(coding.coordinate_offsets)
    variances = np.append(
        np.ones(len(coding.quantitative)), -coding.dummies.on * coding.dummies.off
    )
    coordinate_scatters = variances * np.repeat(
        total * _get_scatter_shares(table) / coding.sum_by_feature(variances), widths
    )
    per_direction = np.repeat(widths / count_dimensions(coding), widths)
    for t, term in enumerate(terms):
        explained = term.fit.explained[: t + 1]
        unexplained = (coordinate_scatters - explained[:t].sum(axis=0)) * per_direction
        mean = _compute_mean_residual(explained.sum(axis=1), total, dimension_count)[t]
        noise = noise_factor * max(mean, unexplained @ np.square(term.fit.loadings[t]))
        if t >= MIN_DEFAULT_K and term.contribution <= max(noise, total / dimension_count):
            return
        yield term
        if t + 1 == MAX_DEFAULT_K:
            return


def orient_components(fit: Components, k: int, coding: Coding) -> Components:
    """Return the first `k` components, each with its largest loading positive."""
    signs = np.array([get_axis_sign(loading, coding) for loading in fit.loadings[:k]]).reshape(k, 1)
    original = fit.projection
    projection = Projection(original.axes[:k] * signs, original.damping[:k], original.stretch[:k])
    return Components(projection, fit.loadings[:k] * signs, fit.explained[:k])
