"""A sample of rows on the principal plane, for the cluster map."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.eigen import compute_eigenpairs
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.rows import Rows
from mirkinstat.data.features.sample import Sample
from mirkinstat.interpret.summary import ClusterSummary, safe_divide

MAX_POINTS = 1500
MAX_LEVELS = 60  # only the levels of largest variance get a coordinate
MAX_EXACT_COORDINATES = 24  # wider data uses subspace iteration
OVERSAMPLING_AXES = 6
POWER_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class PrincipalPlane(Frozen):
    """Rows and centres on the first two principal axes of a sample.

    Attributes
    ----------
    shares
        Each axis's share of the sample's scatter.
    top_coordinates
        The coordinate with the largest loading on each axis, which is positive.
    is_complete
        Whether the points are all the distinct rows.
    """

    points: Floats
    clusters: Ints
    centres: Floats
    shares: Floats
    top_coordinates: Ints
    is_complete: bool


def project_on_principal_plane(sample: Sample, summary: ClusterSummary) -> PrincipalPlane:
    """Return the projection of `sample`. Missing values are imputed with the grand mean."""
    n = len(sample.labels)
    rows = np.arange(min(n, MAX_POINTS)) * n // min(n, MAX_POINTS)
    y, coordinates, omitted_variance = expand_coordinates(sample.rows.take(rows), summary)
    weights, grand_mean = sample.rows.weights[rows], summary.pooled.centres[0]
    weighted = y * np.sqrt(weights / weights.sum())[:, None]
    variance, axes = _approximate_leading_axes(weighted)
    top_loadings = np.abs(axes).argmax(axis=0)
    axes = axes * np.sign(axes[top_loadings, [0, 1]])
    total = np.square(weighted).sum() + omitted_variance
    centres = (summary.centres - grand_mean)[:, coordinates] @ axes
    is_complete = sample.is_complete and n <= MAX_POINTS
    shares = safe_divide(variance, total, 0)
    return PrincipalPlane(
        y @ axes, sample.labels[rows], centres, shares, coordinates[top_loadings], is_complete
    )


def expand_coordinates(rows: Rows, summary: ClusterSummary) -> tuple[Floats, Ints, float]:
    """Return `rows` as a centred matrix, its columns' coordinates, and the omitted variance."""
    values, codes, _ = rows
    quantitative_count, (bounds, off, on) = values.shape[1], summary.coding.dummies
    p, grand_mean = summary.pooled.shares[0], summary.pooled.centres[0]
    variances = np.square(on - off) * p * (1 - p)
    by_variance = np.argsort(-variances, kind="stable")
    levels = by_variance[:MAX_LEVELS]
    level_codes = codes[:, np.searchsorted(bounds, levels, side="right") - 1]
    dummies = ((level_codes == levels) - p[levels]) * (level_codes >= 0) * (on - off)[levels]
    y = np.hstack(
        [np.where(np.isnan(values), 0, values - grand_mean[:quantitative_count]), dummies]
    )
    coordinates = np.concatenate([np.arange(quantitative_count), quantitative_count + levels])
    return y, coordinates, float(variances[by_variance[MAX_LEVELS:]].sum())


def _approximate_leading_axes(y: Floats) -> tuple[Floats, Floats]:
    """Return the top eigenvalues (2,) and eigenvectors (coordinates, 2) of y'y.

    Wide data uses a few subspace iterations: a figure needs less precision than `pca`, and this
    runs for every partition. `einsum` avoids the BLAS thread start-up, which dominates here.
    """
    columns = np.ascontiguousarray(y.T) / (magnitude := np.abs(y).max() or 1.0)
    basis, projected = np.eye(min(len(columns), MAX_EXACT_COORDINATES)), columns
    if len(columns) > MAX_EXACT_COORDINATES:
        projected = np.random.default_rng(0).standard_normal((2 + OVERSAMPLING_AXES, len(y)))
        for _ in range(POWER_ITERATIONS):
            basis = np.linalg.qr(np.einsum("vi,ai->va", columns, projected)).Q
            projected = np.einsum("va,vi->ai", basis, columns)
    eigenvalues, vectors = compute_eigenpairs(np.einsum("ai,bi->ab", projected, projected))
    variance, axes = np.zeros(2), np.zeros((len(columns), 2))
    axis_count = min(2, len(eigenvalues))
    variance[:axis_count] = np.maximum(eigenvalues[:axis_count], 0) * magnitude**2
    axes[:, :axis_count] = basis @ vectors[:axis_count].T
    return variance, axes
