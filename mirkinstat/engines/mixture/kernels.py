"""EM steps for a mixture of Gaussian and multinomial emissions, with weights and missing cells.

Shapes use n rows, p Gaussian features, l levels of all nominal features and k components.
Covariances have the shape (c, r, p): c is 1 if they are tied and k otherwise, and r is p if they
are dense and 1 if they are diagonal. Rows are processed in tiles, with rows in the vector lanes.

Under a dense covariance Σ with precision P, a row with the missing features m is scored with zeros
in m, and then corrected. With d = x − μ and g = (Pd)_m, the observed cells have the squared
distance d′Pd − g′P_mm⁻¹g and the log-determinant log|Σ| + log|P_mm|. The missing cells have the
conditional mean −P_mm⁻¹g and the conditional covariance P_mm⁻¹.
"""

from typing import Any, NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel, summing_kernel

TILE_SIZE = 128
MIN_LOG_RATIO = -23.0  # a component this far below a row's best one has responsibility 0
MIN_MASS = 1e-10
LOG_2PI = float(np.log(2 * np.pi))


class Parameters(NamedTuple):
    """Proportions (k), means (k, p), covariances (c, r, p) and level probabilities (l, k)."""

    proportions: Floats
    means: Floats
    covariances: Floats
    probabilities: Floats


class Statistics(NamedTuple):
    """Additive sufficient statistics, in the shapes of `Parameters`.

    `products` holds lower triangles. `totals` holds the log-likelihood and the entropy.
    """

    masses: Floats
    sums: Floats
    products: Floats
    level_masses: Floats
    totals: Floats


class Prior(NamedTuple):
    """What the M-step needs besides the statistics.

    Attributes
    ----------
    variance_floors
        (p) The minimum variance of each feature, given the features before it.
    level_counts
        (l) The pseudo-count of each level.
    level_bounds
        Nominal feature f has the levels ``level_bounds[f]:level_bounds[f + 1]``.
    shrinkage
        The pseudo-observations, per Gaussian feature, that pull each component's covariance
        towards the pooled one.
    is_spherical
        Whether the features of a component share one variance.
    """

    variance_floors: Floats
    level_counts: Floats
    level_bounds: Ints
    shrinkage: float
    is_spherical: bool


@summing_kernel
def _factorize(
    matrix: Floats, size: int, floors: Floats, whitening: Floats, inverse: Floats
) -> float:
    """Return the log-determinant of the leading `size` block of `matrix`, and write its inverses.

    `whitening` receives the inverse Cholesky factor. A pivot below its entry in `floors` is raised,
    and the diagonal of `matrix` with it.
    """
    log_determinant = 0.0
    factor = inverse
    for a in range(size):
        for b in range(a + 1):
            value = matrix[a, b]
            for j in range(b):
                value -= factor[a, j] * factor[b, j]
            if b < a:
                factor[a, b] = value / factor[b, b]
            else:
                pivot = max(value, floors[a])
                matrix[a, a] += pivot - value
                factor[a, a] = np.sqrt(pivot)
                log_determinant += np.log(pivot)
    for a in range(size):
        for b in range(size):
            whitening[a, b] = 1.0 if a == b else 0.0
        for j in range(a):
            coefficient = factor[a, j]
            for b in range(j + 1):
                whitening[a, b] -= coefficient * whitening[j, b]
        scale = 1 / factor[a, a]
        for b in range(a + 1):
            whitening[a, b] *= scale
    for a in range(size):
        for b in range(size):
            inverse[a, b] = 0.0
        for j in range(a, size):
            coefficient = whitening[j, a]
            for b in range(j + 1):
                inverse[a, b] += coefficient * whitening[j, b]
    return log_determinant


@summing_kernel
def _score_diagonal(x: Floats, size: int, means: Floats, variances: Floats, scores: Floats) -> None:
    """Add the log-density of the observed cells of tile `x` (p, tile) to `scores` (k, tile)."""
    for k in range(len(means)):
        for v in range(len(x)):
            variance = variances[min(k, len(variances) - 1), 0, v]
            mean, scale, offset = means[k, v], -0.5 / variance, -0.5 * (np.log(variance) + LOG_2PI)
            for t in range(size):
                d = x[v, t] - mean
                scores[k, t] += offset + scale * d * d if d == d else 0.0


@summing_kernel
def _score_dense(
    x: Floats, size: int, means: Floats, whitening: Floats, buffer: Floats, scores: Floats
) -> None:
    """Subtract half the squared Mahalanobis distances of tile `x` from `scores` (k, tile)."""
    for a in range(len(x)):
        for k in range(len(means)):
            c = min(k, len(whitening) - 1)
            if k == c:
                remainder = (a + 1) % 4
                for t in range(size):
                    buffer[t] = 0.0
                for b in range(remainder):
                    w0 = whitening[c, a, b]
                    for t in range(size):
                        buffer[t] += w0 * x[b, t]
                for group in range((a + 1) // 4):
                    b = remainder + 4 * group
                    w0, w1 = whitening[c, a, b], whitening[c, a, b + 1]
                    w2, w3 = whitening[c, a, b + 2], whitening[c, a, b + 3]
                    x0, x1, x2, x3 = x[b], x[b + 1], x[b + 2], x[b + 3]
                    for t in range(size):
                        buffer[t] += w0 * x0[t] + w1 * x1[t] + w2 * x2[t] + w3 * x3[t]
            centre = 0.0
            for b in range(a + 1):
                centre += whitening[c, a, b] * means[k, b]
            for t in range(size):
                scores[k, t] -= 0.5 * (buffer[t] - centre) ** 2


@summing_kernel
def _marginalise(
    row: Floats,
    means: Floats,
    precisions: Floats,
    work: Floats,
    missing: Ints,
    scores: Floats,
    statistics: Statistics,
    accumulate: np.bool_,
) -> None:
    """Correct the zero-filled terms of one `row` (p) for its missing cells.

    Without `accumulate`, correct its log-densities `scores` (k). With it, `scores` holds weighted
    responsibilities, and `statistics` is corrected.
    """
    count: Any = np.int64(0)  # a literal would compile `_factorize` twice
    for v in range(len(row)):
        missing[count] = v
        count += row[v] != row[v]
    block, covariance, vectors = work[0], work[1], work[3]
    floors, gradient, expected = vectors[0], vectors[1], vectors[2]
    factorized, log_determinant = -1, 0.0
    for k in range(len(means)):
        if accumulate and scores[k] == 0:
            continue
        c = min(k, len(precisions) - 1)
        if c != factorized:
            for a in range(count):
                floors[a] = 1e-12 * precisions[c, missing[a], missing[a]]
                for b in range(a + 1):
                    block[a, b] = precisions[c, missing[a], missing[b]]
            factorized, log_determinant = c, _factorize(block, count, floors, work[2], covariance)
        for a in range(count):
            total, line = 0.0, precisions[c, missing[a]]
            for v in range(len(row)):
                total += line[v] * ((row[v] if row[v] == row[v] else 0.0) - means[k, v])
            gradient[a] = total
        correction = count * LOG_2PI - log_determinant
        for a in range(count):
            total = 0.0
            for b in range(count):
                total -= covariance[a, b] * gradient[b]
            expected[a] = total
            correction -= total * gradient[a]
        if not accumulate:
            scores[k] += 0.5 * correction
            continue
        for a in range(count):
            m, term = missing[a], scores[k] * expected[a]
            statistics.sums[k, m] += term
            for v in range(len(row)):
                if row[v] == row[v]:
                    statistics.products[c, max(m, v), min(m, v)] += term * row[v]
            for b in range(a + 1):
                product = term * expected[b] + scores[k] * covariance[a, b]
                statistics.products[c, m, missing[b]] += product


@summing_kernel
def _add_products(x: Floats, size: int, weights: Floats, buffer: Floats, products: Floats) -> None:
    """Add the weighted products of the features of tile `x` to the lower triangle `products`."""
    for a in range(len(x)):
        for t in range(size):
            buffer[t] = weights[t] * x[a, t]
        remainder = (a + 1) % 4
        for b in range(remainder):
            s0 = 0.0
            for t in range(size):
                s0 += buffer[t] * x[b, t]
            products[a, b] += s0
        for group in range((a + 1) // 4):
            b = remainder + 4 * group
            x0, x1, x2, x3 = x[b], x[b + 1], x[b + 2], x[b + 3]
            s0 = s1 = s2 = s3 = 0.0
            for t in range(size):
                s0, s1 = s0 + buffer[t] * x0[t], s1 + buffer[t] * x1[t]
                s2, s3 = s2 + buffer[t] * x2[t], s3 + buffer[t] * x3[t]
            products[a, b] += s0
            products[a, b + 1] += s1
            products[a, b + 2] += s2
            products[a, b + 3] += s3


@kernel
def _score_levels(codes: Ints, size: int, log_probabilities: Floats, scores: Floats) -> None:
    """Add the log-probabilities (l + 1, k) of the levels `codes` (tile, features) to `scores`."""
    for group in range(len(scores) // 4):
        k = 4 * group
        for t in range(size):
            s0 = s1 = s2 = s3 = 0.0
            for f in range(codes.shape[1]):
                i = np.uint32(codes[t, f] + 1)
                s0, s1 = s0 + log_probabilities[i, k], s1 + log_probabilities[i, k + 1]
                s2, s3 = s2 + log_probabilities[i, k + 2], s3 + log_probabilities[i, k + 3]
            scores[k, t] += s0
            scores[k + 1, t] += s1
            scores[k + 2, t] += s2
            scores[k + 3, t] += s3


@kernel
def _add_levels(codes: Ints, size: int, masses: Floats, level_masses: Floats) -> None:
    """Add the weighted responsibilities `masses` (k, tile) to `level_masses` (l + 1, k)."""
    for group in range(len(masses) // 4):
        k = 4 * group
        for t in range(size):
            m0, m1, m2, m3 = masses[k, t], masses[k + 1, t], masses[k + 2, t], masses[k + 3, t]
            for f in range(codes.shape[1]):
                i = np.uint32(codes[t, f] + 1)
                level_masses[i, k] += m0
                level_masses[i, k + 1] += m1
                level_masses[i, k + 2] += m2
                level_masses[i, k + 3] += m3


@kernel
def _normalise_scores(
    scores: Floats, size: int, weights: Floats, work: Floats, totals: Floats
) -> None:
    """Replace log-densities `scores` (k, tile) with weighted responsibilities; add to `totals`.

    exp(r) is the Taylor polynomial at r/256 to the 256th power, which vectorises, unlike `np.exp`.
    Its relative error is below 1e-10.
    """
    best, total, mean_ratio = work[0], work[1], work[2]
    for t in range(size):
        best[t], total[t], mean_ratio[t] = scores[0, t], 0.0, 0.0
    for k in range(len(scores)):
        for t in range(size):
            best[t] = scores[k, t] if scores[k, t] > best[t] else best[t]
    for k in range(len(scores)):
        for t in range(size):
            ratio = scores[k, t] - best[t]
            r = ratio / 256
            value = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
            value = (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * value)))) ** 256
            scores[k, t] = value if ratio > MIN_LOG_RATIO else 0.0
            total[t] += scores[k, t]
            mean_ratio[t] += scores[k, t] * ratio
    log_likelihood = entropy = 0.0
    for t in range(size):
        log_total, total[t] = np.log(total[t]), weights[t] / total[t]
        log_likelihood += weights[t] * (best[t] + log_total)
        entropy += weights[t] * log_total - total[t] * mean_ratio[t]
    totals[0] += log_likelihood
    totals[1] += entropy
    for k in range(len(scores)):
        for t in range(size):
            scores[k, t] *= total[t]


@summing_kernel
def run_e_step(
    values: Floats,
    codes: Ints,
    weights: Floats,
    parameters: Parameters,
    labels: Ints,
    log_densities: Floats,
) -> Statistics:
    """Return the sufficient statistics of the rows under `parameters`.

    `labels` (n), unless empty, replaces the responsibilities, to start EM from a partition.
    `log_densities` (n, k), unless empty, receives log π_k f_k(x), and the statistics are skipped.
    """
    proportions, means, covariances, probabilities = parameters
    component_count, p = means.shape
    is_dense, is_tied = covariances.shape[1] > 1, len(covariances) < component_count
    statistics = Statistics(
        np.zeros(component_count),
        np.zeros(means.shape),
        np.zeros(covariances.shape),
        np.zeros(probabilities.shape),
        np.zeros(2),
    )
    # The level tables have a row 0 for missing cells, and a multiple of 4 columns.
    padded_count = (component_count + 3) // 4 * 4
    log_probabilities = np.zeros((len(probabilities) + 1, padded_count))
    level_masses, offsets = np.zeros(log_probabilities.shape), np.zeros(component_count)
    for k in range(component_count):
        offsets[k] = np.log(proportions[k])
        for level in range(len(probabilities)):
            log_probabilities[level + 1, k] = np.log(probabilities[level, k])
    whitening, precisions = np.zeros(covariances.shape), np.zeros(covariances.shape)
    work, missing = np.zeros((4, max(covariances.shape[1], 3), p)), np.zeros(p + 1, np.int64)
    log_determinant = 0.0
    for k in range(component_count if is_dense else 0):
        if k < len(covariances):
            log_determinant = _factorize(covariances[k], p, work[3, 0], whitening[k], precisions[k])
        offsets[k] -= 0.5 * (log_determinant + p * LOG_2PI)

    x, selected = np.zeros((p, TILE_SIZE)), np.zeros((p, TILE_SIZE))
    scores, row_totals = np.zeros((padded_count, TILE_SIZE)), np.zeros((3, TILE_SIZE))
    buffer, masses = np.zeros(TILE_SIZE), np.zeros(TILE_SIZE)
    members = np.zeros(TILE_SIZE, np.uint32)
    for start in range(0, len(weights), TILE_SIZE):
        size = min(TILE_SIZE, len(weights) - start)
        tile_values, tile_codes, incomplete_count = values[start:], codes[start:], 0
        for t in range(size):
            has_missing = False
            for v in range(p):
                value = tile_values[t, v]
                is_filled = is_dense & (value != value)
                x[v, t] = 0.0 if is_filled else value
                has_missing |= is_filled
            members[incomplete_count] = t
            incomplete_count += has_missing
        for k in range(component_count):
            for t in range(size):
                scores[k, t] = offsets[k]
        if is_dense:
            _score_dense(x, size, means, whitening, buffer, scores)
        else:
            _score_diagonal(x, size, means, covariances, scores)
        if codes.shape[1]:
            _score_levels(tile_codes, size, log_probabilities, scores)
        for t in members[:incomplete_count]:
            row, column = tile_values[t], scores[:, t]
            _marginalise(row, means, precisions, work, missing, column, statistics, np.False_)
        if len(log_densities):
            for t in range(size):
                for k in range(component_count):
                    log_densities[start + t, k] = scores[k, t]
            continue
        for k in range(component_count if len(labels) else 0):
            for t in range(size):
                scores[k, t] = 0.0 if k == labels[start + t] else 2 * MIN_LOG_RATIO
        _normalise_scores(
            scores[:component_count], size, weights[start:], row_totals, statistics.totals
        )

        for t in members[:incomplete_count]:
            row, column = tile_values[t], scores[:, t]
            _marginalise(row, means, precisions, work, missing, column, statistics, np.True_)
        if codes.shape[1]:
            _add_levels(tile_codes, size, scores, level_masses)
        for k in range(component_count):
            c, mass = min(k, len(covariances) - 1), 0.0
            for t in range(size):
                mass += scores[k, t]
            statistics.masses[k] += mass
            for v in range(p):
                first = second = 0.0
                if is_dense:
                    for t in range(size):
                        first += scores[k, t] * x[v, t]
                else:
                    mean = means[k, v]
                    square = mean * mean + covariances[c, 0, v]
                    for t in range(size):
                        value = x[v, t]
                        first += scores[k, t] * (value if value == value else mean)
                        second += scores[k, t] * (value * value if value == value else square)
                    statistics.products[c, 0, v] += second
                statistics.sums[k, v] += first
            if is_dense and not is_tied:
                count: Any = np.int64(0)  # a literal would compile `_add_products` twice
                for t in range(size):
                    members[count], masses[count] = t, scores[k, t]
                    count += scores[k, t] > 0
                for v in range(p):
                    for t in range(count):
                        selected[v, t] = x[v, members[t]]
                _add_products(selected, count, masses, buffer, statistics.products[k])
        if is_dense and is_tied:
            _add_products(x, size, weights[start:], buffer, statistics.products[0])
    for level in range(len(probabilities)):
        for k in range(component_count):
            statistics.level_masses[level, k] = level_masses[level + 1, k]
    return statistics


@kernel
def run_m_step(statistics: Statistics, prior: Prior) -> Parameters:
    """Return the parameters that maximise the expected log-likelihood, regularised by `prior`.

    A covariance from fewer than two observations per dimension is completed with
    pseudo-observations: of the pooled covariance for a component, and of the diagonal for the pool.
    """
    component_count, p = statistics.sums.shape
    covariances, means = statistics.products.copy(), statistics.sums.copy()
    covariance_count, row_count = covariances.shape[:2]
    proportions, pooled = np.zeros(component_count), np.zeros((row_count, p))
    total = 0.0
    for k in range(component_count):
        total += statistics.masses[k]
    for k in range(component_count):
        mass = max(statistics.masses[k], MIN_MASS * total)
        proportions[k] = mass / total
        for v in range(p):
            means[k, v] /= mass
        for a in range(p):
            if row_count == 1:
                covariances[min(k, covariance_count - 1), 0, a] -= mass * means[k, a] ** 2
            for b in range(a + 1 if row_count > 1 else 0):
                covariances[min(k, covariance_count - 1), a, b] -= mass * means[k, a] * means[k, b]
    min_mass = 2.0 * (row_count + 1)
    diagonal_mass = max(min_mass + component_count - total, 0.25 * prior.shrinkage * row_count)
    for a in range(row_count):
        for b in range(p):
            for c in range(covariance_count):
                pooled[a, b] += covariances[c, a, b]
            pooled[a, b] /= total + (diagonal_mass if row_count > 1 and a != b else 0.0)
    whitening, inverse = np.zeros((row_count, p)), np.zeros((row_count, p))
    for c in range(covariance_count):
        mass = statistics.masses[c] if covariance_count > 1 else 0.0
        pooled_mass = max(min_mass - mass, prior.shrinkage * min_mass)
        mean_variance = 0.0
        for a in range(row_count):
            for b in range(a + 1 if row_count > 1 else p):
                own = covariances[c, a, b] if covariance_count > 1 else 0.0
                covariances[c, a, b] = (own + pooled_mass * pooled[a, b]) / (mass + pooled_mass)
                mean_variance += covariances[c, a, b] / p
                if row_count > 1:
                    covariances[c, b, a] = covariances[c, a, b]
        if row_count > 1:
            _factorize(covariances[c], p, prior.variance_floors, whitening, inverse)
        for v in range(p if row_count == 1 else 0):
            variance = mean_variance if prior.is_spherical else covariances[c, 0, v]
            covariances[c, 0, v] = max(variance, prior.variance_floors[v])

    probabilities, bounds = statistics.level_masses.copy(), prior.level_bounds
    for f in range(len(bounds) - 1):
        for k in range(component_count):
            mass = 0.0
            for level in range(bounds[f], bounds[f + 1]):
                probabilities[level, k] += prior.level_counts[level]
                mass += probabilities[level, k]
            for level in range(bounds[f], bounds[f + 1]):
                probabilities[level, k] /= mass
    return Parameters(proportions, means, covariances, probabilities)


@kernel
def iterate_em(
    values: Floats,
    codes: Ints,
    weights: Floats,
    parameters: Parameters,
    prior: Prior,
    tolerance: float,
    max_iterations: int,
) -> tuple[Parameters, Statistics, int]:
    """Run EM until the log-likelihood changes by `tolerance` at most, without taking the GIL.

    Return the parameters, the statistics under them, and the number of M-steps.
    """
    no_labels, no_log_densities = np.zeros(0, np.int32), np.zeros((0, 0))
    previous, iteration = -np.inf, 0
    while True:
        statistics = run_e_step(values, codes, weights, parameters, no_labels, no_log_densities)
        if abs(statistics.totals[0] - previous) <= tolerance or iteration == max_iterations:
            return parameters, statistics, iteration
        previous, iteration = statistics.totals[0], iteration + 1
        parameters = run_m_step(statistics, prior)
