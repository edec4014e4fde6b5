"""The rows' clusters and weights, with the BCH correction for classification error."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.errors import DataError
from mirkinstat.interpret.summary import safe_divide

TAIL_PROBABILITY = 0.025  # of a two-sided 95% confidence interval
MAX_CONDITION_NUMBER = 1e6  # of the classification error matrix


class Interval(NamedTuple):
    """Estimates and their 95% confidence limits, as arrays of one shape."""

    estimate: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Groups:
    """The rows that enter a comparison.

    Attributes
    ----------
    labels, weights
        Each row's 0-based assigned cluster and its positive weight, shape (rows,).
    is_sampled
        Whether `weights` are sampling weights. Otherwise they are frequencies.
    correction
        The matrix from `compute_bch_correction`, or None to treat `labels` as exact.
    """

    labels: Ints
    weights: Floats
    k: int
    is_sampled: bool = False
    correction: Floats | None = None

    @property
    def needs_robust_variance(self) -> bool:
        """Whether the weighted sums differ from counts of independent rows."""
        return self.is_sampled or self.correction is not None

    @cached_property
    def class_weights(self) -> Floats:
        """The weight in each cluster (columns) of a row with each label (rows), shape (k, k)."""
        return np.eye(self.k) if self.correction is None else self.correction

    @cached_property
    def variance_weights(self) -> Floats:
        """The factor of each row's squared influence in a variance, shape (rows,)."""
        return np.square(self.weights) if self.is_sampled else self.weights

    @cached_property
    def row_counts(self) -> Floats:
        """The number of rows with each label, shape (k,). Frequency weights count as rows."""
        frequencies = None if self.is_sampled else self.weights
        return np.bincount(self.labels, frequencies, self.k).astype(float)

    @cached_property
    def sizes(self) -> Floats:
        """The total weight of each cluster, shape (k,)."""
        return np.bincount(self.labels, self.weights, self.k) @ self.class_weights

    @cached_property
    def effective_sizes(self) -> Floats:
        """Kish's effective sample size of each cluster, shape (k,)."""
        squares = np.bincount(self.labels, self.variance_weights, self.k)
        return safe_divide(np.square(self.sizes), squares @ np.square(self.class_weights), 0)

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The indices (cluster, reference) of all pairs, with the reference first in order."""
        references, clusters = np.triu_indices(self.k, 1)
        return clusters, references

    def sum_by_code(self, codes: Ints, code_count: int, values: Floats) -> Floats:
        """Return the sum of `values` by row code and label, shape (code_count, k)."""
        sums = np.bincount(codes * self.k + self.labels, values, code_count * self.k)
        return sums.reshape(code_count, self.k).astype(float)

    def compute_contrast_variances(self, covariance: Floats) -> Floats:
        """Return the variance of the difference within each of `pairs`, from (k, k)."""
        a, b = self.pairs
        return np.maximum(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b], 0)


def compute_bch_correction(labels: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """Return the inverse (k, k) of D, where D[c, s] = P(label s | cluster c).

    `probabilities` are the posterior memberships, shape (rows, k). This is the correction of Bolck,
    Croon and Hagenaars for modal assignment.
    """
    joint = (probabilities * weights[:, None]).T @ np.eye(probabilities.shape[1])[labels]
    errors = safe_divide(joint, joint.sum(axis=1, keepdims=True), 0)
    if not np.linalg.cond(errors) < MAX_CONDITION_NUMBER:
        raise DataError(
            "Cannot correct for classification error: a cluster has no assigned row in data, or "
            "cannot be distinguished from the others. Pass bch=False to use the labels as they are."
        )
    return np.linalg.inv(errors)


def compute_wald_statistic(contrasts: Floats, covariance: Floats) -> tuple[float, int]:
    """Return the quadratic form of `contrasts` (m,) in `covariance` (m, m), and its rank."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    is_positive = eigenvalues > 1e-12 * eigenvalues.max(initial=0)
    projections = contrasts @ eigenvectors[:, is_positive]
    return float(np.sum(projections**2 / eigenvalues[is_positive])), int(is_positive.sum())
