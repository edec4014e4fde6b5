"""Deterministic starting partitions for EM, from K-Means on a dense embedding of the rows."""

from functools import cached_property

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.coding import Dummies
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.kmeans.solution_path import Solution, SolutionPath
from mirkinstat.engines.mixture.em import MixtureSample

MAX_DIMENSIONS = 30
MAX_EMBEDDED_LEVELS = 300  # of all multinomial features together; the most frequent are kept
NO_DUMMIES = Dummies(np.zeros(1, np.int64), np.zeros(0), np.zeros(0))


class Embedding:
    """The leading principal components of a sample's Gaussian values and centred dummies.

    Missing cells are at the mean here. That affects starts and signals, and never a likelihood.

    Attributes
    ----------
    points
        (rows, dimensions)
    axes
        The direction of each dimension among the Gaussian values, then the dummies.
    """

    def __init__(self, sample: MixtureSample) -> None:
        rows, emissions = sample.rows, sample.emissions
        shares = emissions.level_shares
        levels = np.sort(np.argsort(-shares, kind="stable")[:MAX_EMBEDDED_LEVELS])
        codes = rows.codes[:, np.searchsorted(emissions.level_bounds, levels, "right") - 1]
        dummies = np.where(codes < 0, 0, (codes == levels) - shares[levels])
        # A feature whose variance is mostly its floor is discrete, and counts as dummies do.
        scales = 1 / np.sqrt(1 + 2 * np.minimum(emissions.variance_floors, 1))
        expanded = np.hstack([np.nan_to_num(rows.values) * scales, dummies])
        self.weights = rows.weights
        weighted = expanded * np.sqrt(self.weights)[:, None]
        _, deviations, axes = np.linalg.svd(weighted, full_matrices=False)
        self.axes: Floats = axes[deviations > 1e-6 * deviations.max(initial=0)][:MAX_DIMENSIONS].T
        self.points: Floats = expanded @ self.axes

    @cached_property
    def path(self) -> SolutionPath:
        """The K-Means solutions of `points`."""
        return create_path(self.points, self.weights)

    def cluster_low_kurtosis_axes(self, k: int) -> Ints:
        """Return K-Means labels on the k − 1 axes of least kurtosis, along which clusters lie.

        They are eigenvectors of the fourth moments of the whitened points, and so do not depend on
        a dominant common factor.
        """
        points, _ = whiten_within(self.points, self.weights, np.zeros(len(self.weights), int))
        norms = np.square(points).sum(axis=1)
        scaled = points * np.sqrt(self.weights)[:, None]
        scaled /= np.sqrt(np.square(scaled).sum(axis=0))
        axes = np.linalg.eigh((scaled.T * norms) @ scaled)[1][:, : k - 1]
        return bisect_to_k(points @ axes, self.weights, k).labels

    def split_in_fitted_metric(self, labels: Ints) -> Ints:
        """Return labels with one more cluster: the best split, in the Mahalanobis metric."""
        points, centres = whiten_within(self.points, self.weights, labels)
        path = create_path(points, self.weights)
        return path.split_clusters(path.run_kmeans(centres, self.weights.sum())).labels


def create_path(points: Floats, weights: Floats) -> SolutionPath:
    """Return a K-Means solution path for dense `points` (rows, dimensions)."""
    codes = np.zeros((len(points), 0), np.int32)
    return SolutionPath(Rows(np.ascontiguousarray(points), codes, weights), NO_DUMMIES)


def bisect_to_k(points: Floats, weights: Floats, k: int) -> Solution:
    """Return a quick K-Means solution of `points`, with at most `k` clusters."""
    path = create_path(points, weights)
    return path.split_to_k(path.best_by_k[1], k, growth_rate=0.5)


def whiten_within(points: Floats, weights: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return `points` and the non-empty clusters' centres, with unit within-cluster covariance."""
    members = (labels == np.flatnonzero(np.bincount(labels))[:, None]) * weights
    masses = members.sum(axis=1)
    centres = members @ points / masses[:, None]
    total, dimensions = masses.sum(), points.shape[1]
    within = ((points.T * weights) @ points - (centres.T * masses) @ centres) / total
    ridge = np.trace(within) / (4 * (total + dimensions)) + 1e-3
    whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(dimensions))).T
    return points @ whitening, centres @ whitening
