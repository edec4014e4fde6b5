"""FADDIS: fuzzy clusters from the eigenvectors of the residual, B ≈ Σμuu′."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.errors import DataError
from mirkinstat.methods.similarity.input import Similarity
from mirkinstat.methods.similarity.kernels import subtract_outer_product

MAX_FULL_EIGEN_ENTITIES = 150  # up to this size, all eigenvectors are tried
SUBSPACE_DIMENSION = 16  # leading eigenvectors tried in larger matrices
WARM_UP_ITERATIONS = 2  # subspace iterations before the first cluster
MAX_ITERATIONS = 100
CONVERGENCE_TOLERANCE = 1e-4  # relative increase in μ
ZERO_EIGENVALUE_TOLERANCE = 1e-8


@dataclass(frozen=True)
class FuzzyCluster:
    """A unit vector u ≥ 0 with its μ and its contribution."""

    degrees: Floats
    intensity: float
    contribution: float

    @property
    def members(self) -> Bools:
        """The mask (n,) whose indicator vector has the smallest angle with u."""
        ranked = np.sort(self.degrees)[::-1]
        cosines = ranked.cumsum() / np.sqrt(np.arange(1, len(ranked) + 1))
        return self.degrees >= float(ranked[cosines.argmax()])


def extract_fuzzy_clusters(matrix: Floats, total: float) -> Iterator[FuzzyCluster]:
    """Yield clusters: refine the clipped eigenvector with the greatest u′Ru, and subtract it."""
    entity_count = len(matrix)
    missing_indices = np.nonzero(np.isnan(matrix))
    residual = matrix.copy()
    residual[missing_indices] = 0
    basis = np.eye(entity_count)
    if entity_count > MAX_FULL_EIGEN_ENTITIES:
        basis = np.random.default_rng(0).normal(size=(entity_count, SUBSPACE_DIMENSION))
        for _ in range(WARM_UP_ITERATIONS):
            basis = np.linalg.qr(residual @ basis).Q
    while True:
        image = residual @ basis
        eigenvalues, rotation = np.linalg.eigh(basis.T @ image)
        vectors = (basis @ rotation)[:, eigenvalues > np.sqrt(SCATTER_SHARE_TOLERANCE * total)]
        if not vectors.size:
            return
        candidates = _clip_and_normalise(np.hstack([vectors, -vectors]))
        images = residual @ candidates
        best = (candidates * images).sum(axis=0).argmax()
        u, product = _refine_degrees(residual, candidates[:, best], images[:, best])
        # ⟨s, s⟩ over the observed cells, for s = uu′
        observed_norm = 1 - ((u[missing_indices[0]] * u[missing_indices[1]]) ** 2).sum()
        if product <= np.sqrt(SCATTER_SHARE_TOLERANCE * total):
            return
        yield FuzzyCluster(u, product / observed_norm, product**2 / observed_norm)
        subtract_outer_product(residual, u, product / observed_norm)
        residual[missing_indices] = 0
        if entity_count > MAX_FULL_EIGEN_ENTITIES:
            image -= product / observed_norm * np.outer(u, u @ basis)
            basis = np.linalg.qr(image).Q


def _clip_and_normalise(vectors: Floats) -> Floats:
    """Return the non-negative part of each column of `vectors`, scaled to unit norm."""
    clipped = vectors.clip(min=0)
    return np.asarray(clipped / np.linalg.norm(clipped, axis=0).clip(min=1e-150))


def _refine_degrees(residual: Floats, u: Floats, image: Floats) -> tuple[Floats, float]:
    """Return u (n,) and μ = u′Ru after iterating u ← (Ru + μu/4)₊ to convergence.

    This separates clusters that the eigenvector mixes.
    """
    product = float(u @ image)
    for _ in range(MAX_ITERATIONS):
        trial = _clip_and_normalise(image + product / 4 * u)
        image = residual @ trial
        if (improvement := float(trial @ image) - product) > 0:
            u, product = trial, product + improvement
        if improvement <= CONVERGENCE_TOLERANCE * abs(product):
            break
    return u, product


def compute_lapin(similarity: Similarity) -> tuple[Floats, list[str]]:
    """Return the pseudo-inverse (n, n) of I − D^(−½)BD^(−½), and notes.

    Its null space is that of the connected components. Where there are several, each is put
    back with a weight above every other eigenvalue, so that they are found first.
    """
    similarity.check_complete_pairs("the Laplacian")
    values = np.nan_to_num(similarity.values)
    degrees = values.sum(axis=1)
    for row in np.flatnonzero((values.min(axis=1) < 0) | (degrees == 0))[:1]:
        label, min_value = str(similarity.labels[similarity.order[row]]), values[row].min()
        problem = f"has the similarity {min_value:g}" if min_value else "is similar to nothing"
        raise DataError(
            f"{label!r} {problem}, but the Laplacian needs similarities that are not negative, "
            "with a positive sum in every row. Correct that row, or set lapin=False."
        )
    roots = np.sqrt(degrees)
    eigenvalues, vectors = np.linalg.eigh(np.eye(len(values)) - values / np.outer(roots, roots))
    is_nonzero = eigenvalues >= ZERO_EIGENVALUE_TOLERANCE
    inverse = (vectors[:, is_nonzero] / eigenvalues[is_nonzero]) @ vectors[:, is_nonzero].T
    notes = [
        "The matrix was replaced by the pseudo-inverse of its normalised Laplacian, to which "
        "every reported similarity refers."
    ]
    adjacency = values > ZERO_EIGENVALUE_TOLERANCE * np.outer(roots, roots) / len(values)
    component_count, component = connected_components(adjacency, directed=False)
    if component_count > 1:
        null_vector = roots / np.sqrt(np.bincount(component, degrees))[component]
        weight = 2 / eigenvalues[is_nonzero].min(initial=1)
        inverse += weight * np.outer(null_vector, null_vector) * (component == component[:, None])
        notes.append(
            f"The matrix falls into {component_count:,} unconnected parts, which come first."
        )
    return (inverse + inverse.T) / 2, notes
