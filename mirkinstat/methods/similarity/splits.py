"""Three-valued splits of a similarity matrix: B ≈ Σμφφ′."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.eigen import compute_eigenpairs, compute_leading_eigenpairs
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.methods.similarity.kernels import permute_matrix
from mirkinstat.results.tree import AcceptedSplit, grow_tree

MAX_DENSE_EIGEN_ENTITIES = 100  # up to this size, the full eigendecomposition is faster


@dataclass(frozen=True)
class Split:
    """Two parts of a node, the larger first, and their μ = φ′Bφ."""

    children: tuple[Ints, Ints]
    contrast: float

    @property
    def contribution(self) -> float:
        """μ² with the sign of μ, the split's priority: a negative μ separates similar entities."""
        return self.contrast * abs(self.contrast)

    def compute_vector(self, entity_count: int) -> Floats:
        """Return φ (n,): √(n₂/(n·n₁)) on the first part, −√(n₁/(n·n₂)) on the second, else 0."""
        (first, second), phi = self.children, np.zeros(entity_count)
        n1, n2 = len(first), len(second)
        phi[first], phi[second] = np.sqrt(n2 / (n1 + n2) / n1), -np.sqrt(n1 / (n1 + n2) / n2)
        return phi


def generate_splits(matrix: Floats) -> Iterator[AcceptedSplit[Split]]:
    """Yield the split of the leaf with the greatest μ, with contribution μ², repeatedly."""
    for fork in grow_tree(np.arange(len(matrix)), partial(_find_best_split, matrix)):
        yield AcceptedSplit(fork.node, abs(fork.contribution), fork.split)


def _find_best_split(matrix: Floats, node: Ints) -> Split | None:
    """Return the best split found for the entities `node`, or None for a single entity.

    The leading eigenvector is cut at its best threshold, then entities are flipped while μ
    increases.

    On the double-centred block C, a part S of m entities has μ = n·A/(m(n − m)), A = Σ_S c_ij.
    """
    n = len(node)
    if n < 2:
        return None
    block = permute_matrix(matrix, node)
    means = block.mean(axis=0)
    block -= means
    block -= (means - means.mean())[:, None]
    scale = float(np.linalg.norm(block))

    def compute_contrast(total: Floats, m: Ints) -> Floats:
        return np.where(m % n > 0, n * total / np.maximum(m * (n - m), 1), -np.inf)

    order = np.argsort(
        _compute_leading_eigenvector(block / scale) if scale else node, kind="stable"
    )
    increments = [2 * block[i, order[:m]].sum() + block[i, i] for m, i in enumerate(order)]
    prefix_contrasts = compute_contrast(np.cumsum(increments), np.arange(1, n + 1))
    inside = np.isin(np.arange(n), order[: prefix_contrasts.argmax() + 1])
    links, best = block @ inside, float(prefix_contrasts.max())
    while True:
        signs = np.where(inside, -1, 1)
        totals = links @ inside + 2 * signs * links + block.diagonal()
        trials = compute_contrast(totals, inside.sum() + signs)
        if trials[i := trials.argmax()] <= best + SCATTER_SHARE_TOLERANCE * scale:
            break
        links += signs[i] * block[i]
        inside[i], best = not inside[i], float(trials[i])
    first, second = sorted((node[inside], node[~inside]), key=lambda part: (-len(part), part[0]))
    return Split((first, second), best)


def _compute_leading_eigenvector(block: Floats) -> Floats:
    """Return the leading non-constant eigenvector (n,) of a unit-norm `block`, modifying it."""
    block -= 2 / len(block)
    if len(block) <= MAX_DENSE_EIGEN_ENTITIES:
        _, eigenvectors = compute_eigenpairs(block)
        return np.asarray(eigenvectors[0])
    block[np.diag_indices_from(block)] += 2  # away from 0, where a relative tolerance fails
    _, eigenvectors = compute_leading_eigenpairs(block.dot, len(block), 1, tolerance=1e-4)
    return np.asarray(eigenvectors[0])
