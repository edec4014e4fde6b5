"""Kernels for the parts of matrix products that BLAS lacks: nominal codes and missing values."""

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel


@kernel
def add_level_products(codes: Ints, lookup: Floats, products: Floats) -> None:
    """Add to each row of `products` the row of `lookup` for each of its levels."""
    for i in range(len(codes)):
        for f in range(codes.shape[1]):
            j = codes[i, f]
            if j >= 0:
                for t in range(products.shape[1]):
                    products[i, t] += lookup[j, t]


@kernel
def sum_by_level(codes: Ints, columns: Floats, level_count: int) -> Floats:
    """Return the sums (level_count, m) of `columns` (rows, m) over the rows of each level."""
    sums = np.zeros((level_count, columns.shape[1]))
    for i in range(len(codes)):
        for f in range(codes.shape[1]):
            j = codes[i, f]
            if j >= 0:
                for t in range(columns.shape[1]):
                    sums[j, t] += columns[i, t]
    return sums


@kernel
def compute_burt_table(codes: Ints, weights: Floats, level_count: int) -> Floats:
    """Return the weight of the rows with each pair of levels, (level_count, level_count)."""
    pairs = np.zeros((level_count + 1, level_count + 1))  # missing (-1) indexes the padding
    for i in range(len(codes)):
        for f in range(codes.shape[1]):
            for g in range(codes.shape[1]):
                pairs[codes[i, f], codes[i, g]] += weights[i]
    return pairs[:level_count, :level_count]


@kernel
def deflate_scores(
    products: Floats, missing_mask: Bools, gram: Floats, feature_grams: Floats, damping: Floats
) -> None:
    """Convert the products ⟨y, a_t⟩ to scores in place, one component after another.

    `gram[t, s]` is ⟨a_t, a_s⟩. A missing feature f subtracts `feature_grams[f, t, s]` from it.
    """
    k = len(gram)
    observed_gram = np.empty((k, k))
    for i in range(len(products)):
        for t in range(k):
            for s in range(t + 1):
                observed_gram[t, s] = gram[t, s]
        for f in range(missing_mask.shape[1]):
            if missing_mask[i, f]:
                for t in range(k):
                    for s in range(t + 1):
                        observed_gram[t, s] -= feature_grams[f, t, s]
        for t in range(k):
            score = products[i, t]
            for s in range(t):
                score -= observed_gram[t, s] * products[i, s]
            products[i, t] = score / (observed_gram[t, t] + damping[t] * (1 - observed_gram[t, t]))


@kernel
def sum_missing_products(scores: Floats, weights: Floats, missing_mask: Bools) -> Floats:
    """Return Σ w z z′ (features, k, k) over the rows in which each feature is missing."""
    k = scores.shape[1]
    sums = np.zeros((missing_mask.shape[1], k, k))
    for i in range(len(scores)):
        for f in range(missing_mask.shape[1]):
            if missing_mask[i, f]:
                for t in range(k):
                    weighted = weights[i] * scores[i, t]
                    for s in range(k):
                        sums[f, t, s] += weighted * scores[i, s]
    return sums


@kernel
def sum_column_squares(values: Floats, weights: Floats, scores: Floats, loadings: Floats) -> Floats:
    """Return Σ w y² and Σ w (y - Σ z c)² over observed cells, (2, columns)."""
    width = values.shape[1]
    squares, errors, residual = np.zeros(width), np.zeros(width), np.empty(width)
    for i in range(len(values)):
        weight = weights[i]
        for v in range(width):
            residual[v] = values[i, v]
        for t in range(len(loadings)):
            score = scores[i, t]
            for v in range(width):
                residual[v] -= score * loadings[t, v]
        for v in range(width):
            y, e = values[i, v], residual[v]
            squares[v] += weight * y * y if y == y else 0.0
            errors[v] += weight * e * e if y == y else 0.0
    return np.stack((squares, errors))
