"""Leading eigenvectors and singular vectors. Iterative solvers use a fixed start vector."""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, eigsh, svds

from mirkinstat.arrays import Floats

MAX_DENSE_SVD_SIZE = 50  # a full SVD is used if the shorter dimension is at most this


def compute_eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the descending eigenvalues (n,) of a symmetric matrix and its eigenvectors (n, n).

    Eigenvectors are rows, with arbitrary signs.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return eigenvalues[::-1], eigenvectors.T[::-1]


def compute_leading_eigenpairs(
    multiply: Callable[[Floats], Floats], size: int, count: int, tolerance: float
) -> tuple[Floats, Floats]:
    """Return the `count` largest eigenvalues (count,) and eigenvectors (count, size), by Lanczos.

    `multiply` applies a symmetric matrix to a vector (size,). `tolerance` is relative to each
    eigenvalue. The zero matrix, which ARPACK rejects, gives zeros and coordinate axes.
    """
    start = _create_start_vector(size)
    if not multiply(start).any():
        return np.zeros(count), np.eye(count, size)
    operator = LinearOperator((size, size), multiply, dtype=float)
    eigenvalues, eigenvectors = eigsh(operator, count, which="LA", v0=start, tol=tolerance)
    return eigenvalues[::-1], eigenvectors.T[::-1]


def compute_leading_singular_vector(matrix: Floats, tolerance: float) -> Floats:
    """Return the first right singular vector (n,) of a nonzero matrix (m, n)."""
    if min(matrix.shape) <= MAX_DENSE_SVD_SIZE:
        return np.asarray(np.linalg.svd(matrix, full_matrices=False).Vh[0])
    start = _create_start_vector(min(matrix.shape))
    _, _, vectors = svds(matrix / np.abs(matrix).max(), 1, v0=start, tol=tolerance)
    return np.asarray(vectors[0], np.float64)


def _create_start_vector(size: int) -> Floats:
    """Return a standard normal vector (size,) that is identical on every call."""
    return np.random.default_rng(0).normal(size=size)
