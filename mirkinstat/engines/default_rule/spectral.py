"""Starting partitions from the nearest-neighbour graph, which follows clusters of any shape."""

import numpy as np
lazy from scipy import sparse

from mirkinstat.arrays import Floats, Ints
from mirkinstat.engines.mixture.initialization import bisect_to_k

NEIGHBOUR_COUNT = 15
FILTER_ROUNDS, FILTER_DEGREE = 4, 10
FILTER_EDGE = 0.8  # the Chebyshev filter damps the eigenvalues from -1 to this


def compute_spectral_vectors(points: Floats, count: int) -> Floats:
    """Return about `count` leading eigenvectors of the normalised adjacency matrix, (rows, count).

    Subspace iteration with a Chebyshev filter is accurate enough for a start, and unlike Lanczos it
    finds the repeated eigenvalue of a disconnected graph.
    """
    size = len(points)
    neighbour_count = int(np.clip(size // 6, 1, NEIGHBOUR_COUNT))
    single = points.astype(np.float32)
    distances = np.square(single).sum(axis=1) - (2 * single) @ single.T
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argpartition(distances, neighbour_count - 1, axis=1)[
        :, :neighbour_count
    ].ravel()
    pairs = np.repeat(np.arange(size), neighbour_count), neighbours
    adjacency = sparse.csr_array((np.ones(len(neighbours)), pairs), (size, size))
    adjacency = adjacency + adjacency.T
    scaling = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    normalised = scaling @ adjacency @ scaling
    shifted = sparse.csr_array(
        (2 * normalised + (1 - FILTER_EDGE) * sparse.eye_array(size)) / (1 + FILTER_EDGE)
    )
    vectors = np.random.default_rng(0).standard_normal((size, min(count + 6, size)))
    for _ in range(FILTER_ROUNDS):
        previous, vectors = vectors, shifted @ vectors
        for _ in range(FILTER_DEGREE - 1):
            previous, vectors = vectors, 2 * (shifted @ vectors) - previous
        vectors = np.linalg.qr(vectors)[0]
    rotation = np.linalg.eigh(vectors.T @ (normalised @ vectors))[1]
    return np.asarray(vectors @ rotation[:, ::-1][:, :count])


def cluster_spectral_vectors(vectors: Floats, weights: Floats, k: int) -> Ints:
    """Return the K-Means labels (rows,) of the first `k` vectors, with rows of unit length."""
    leading = vectors[:, :k]
    norms = np.linalg.norm(leading, axis=1, keepdims=True)
    return bisect_to_k(leading / np.maximum(norms, 1e-12), weights, k).labels
