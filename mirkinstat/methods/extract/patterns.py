"""The common step of ITEX: fit a multiple of a pattern to the residual, and subtract it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.eigen import compute_leading_singular_vector
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.core.frozen import make_read_only
from mirkinstat.errors import DataError

Factors = tuple[Floats, ...]  # a matrix, or the two vectors of an outer product
Finder = Callable[[Floats], Any]
MAX_ALS_ITERATIONS = 500


@dataclass(frozen=True)
class PatternTerm:
    """A pattern s with λ = ⟨R, s⟩/⟨s, s⟩ and its contribution λ²⟨s, s⟩."""

    factors: Factors
    coefficient: float
    contribution: float


def expand_factors(factors: Factors) -> Floats:
    """Return the pattern as a matrix (rows, columns)."""
    return np.outer(factors[0], factors[1]) if len(factors) == 2 else factors[0]


def extract_terms(residual: Floats, weights: Floats, find_pattern: Finder) -> Iterator[PatternTerm]:
    """Yield terms until `find_pattern` returns None or a pattern with zero contribution.

    `residual` is zero where `weights` is zero. A term is subtracted from it, in place, only when
    the next term is requested.
    """
    min_contribution = SCATTER_SHARE_TOLERANCE**2 * compute_inner_product(
        weights, residual, residual
    )
    while (
        compute_inner_product(weights, residual, residual) > min_contribution
        and (returned := find_pattern(make_read_only(residual))) is not None
    ):
        factors = _validate_factors(returned, residual.shape)
        pattern = np.where(weights > 0, expand_factors(factors), 0.0)
        if not np.isfinite(norm := compute_inner_product(weights, pattern, pattern)):
            raise DataError(
                "The pattern function returned a value that is missing, infinite or too large to "
                "square. Return finite numbers, with 0 outside the pattern."
            )
        coefficient = compute_inner_product(weights, residual, pattern) / norm if norm else 0.0
        if coefficient**2 * norm <= min_contribution:
            return
        yield PatternTerm(factors, coefficient, coefficient**2 * norm)
        residual -= coefficient * pattern


def compute_inner_product(weights: Floats, a: Floats, b: Floats) -> float:
    """Return ⟨a, b⟩ = Σ w_ij a_ij b_ij."""
    return float(np.einsum("ij,ij,ij->", weights, a, b))


def find_rank_one_pattern(residual: Floats, weights: Floats) -> Factors:
    """Return unit vectors by alternating least squares: the first singular pair if unweighted."""
    weighted = weights * residual
    v = compute_leading_singular_vector(np.sqrt(weights) * residual, tolerance=1e-4)
    fit = 0.0
    for _ in range(MAX_ALS_ITERATIONS):
        u = _normalise_vector(_divide_or_zero(weighted @ v, weights @ v**2))
        sums = u @ weighted
        v = _divide_or_zero(sums, u**2 @ weights)
        fit, previous_fit = float(v @ sums), fit
        v = _normalise_vector(v)
        if fit - previous_fit <= 1e-9 * fit:
            break
    sign = np.sign(v[np.abs(v).argmax()])
    return sign * u, sign * v


def find_line_pattern(residual: Floats, weights: Floats) -> Factors:
    """Return the factors of the row or column whose mean has the largest contribution."""
    weighted = weights * residual
    rows, columns = (_divide_or_zero(weighted.sum(axis) ** 2, weights.sum(axis)) for axis in (1, 0))
    if rows.max() >= columns.max():
        return _encode_argmax(rows), np.ones(len(columns))
    return np.ones(len(rows)), _encode_argmax(columns)


def find_cell_pattern(residual: Floats, weights: Floats) -> Factors:
    """Return the factors of the cell with the largest weighted square."""
    squares = weights * residual**2
    rows = squares.max(axis=1)
    return _encode_argmax(rows), _encode_argmax(squares[rows.argmax()])


BUILT_IN_PATTERNS = {
    "rank_one": find_rank_one_pattern,
    "line": find_line_pattern,
    "cell": find_cell_pattern,
}


def _encode_argmax(scores: Floats) -> Floats:
    """Return a one-hot vector, shaped like `scores`, that marks the maximum."""
    return np.asarray(np.arange(len(scores)) == scores.argmax(), np.float64)


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    """Return the elementwise quotient, or 0 where `denominator` is only rounding error."""
    return np.asarray(
        numerator
        / np.where(
            denominator > SCATTER_SHARE_TOLERANCE**2 * denominator.max(), denominator, np.inf
        )
    )


def _normalise_vector(vector: Floats) -> Floats:
    """Return `vector` scaled to unit norm. A zero vector is unchanged."""
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))


def _validate_factors(returned: Any, shape: tuple[int, ...]) -> Factors:
    """Return a float copy of a pattern function's output: one array of `shape`, or two vectors."""
    hint = (
        f"Return a {shape[0]} × {shape[1]} array, a tuple of a vector for the rows and one for "
        "the columns, or None to stop."
    )
    try:
        factors = tuple(
            np.array(part, float)
            for part in (returned if isinstance(returned, tuple) else [returned])
        )
    except (TypeError, ValueError) as error:
        raise DataError(f"The pattern function returned {returned!r:.60}. {hint}") from error
    shapes = [factor.shape for factor in factors]
    if shapes not in ([shape], [shape[:1], shape[1:]]):
        actual = " and ".join(map(str, shapes))
        raise DataError(f"The pattern function returned the shape {actual}. {hint}")
    return factors
