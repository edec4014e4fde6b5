"""The four signals that score a candidate, and the choice among scored candidates."""

from collections.abc import Sequence

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.threads import map_in_threads
from mirkinstat.engines.default_rule.candidates import Candidate, CandidateFitter
from mirkinstat.engines.default_rule.kernels import sum_shared_pairs
from mirkinstat.engines.mixture.initialization import whiten_within

# `python -m benchmarks.rule_weights` refits and cross-validates these. The optimum is flat: its
# silhouette weight ranges from 9 to 18 with small changes to the candidates.
SIGNAL_WEIGHTS = frozendict(agreement=15.0, silhouette=18.0, elbow=3.6, likelihood=1.7)
# Likelihood favours too many clusters, which is no fault once K is given.
FIXED_K_WEIGHTS = SIGNAL_WEIGHTS | {"likelihood": 3 * SIGNAL_WEIGHTS["likelihood"]}
ARI_TOLERANCE = 0.005
LIKELIHOOD_SCALE = 0.1  # the shortfall per observation at which that signal turns logarithmic


def compute_ari_matrix(candidates: Sequence[Candidate], weights: Floats) -> Floats:
    """Return the adjusted Rand index of each pair of candidates, (m, m), for rows of `weights`."""
    labels = np.array([candidate.labels for candidate in candidates], np.int32)
    shared = sum_shared_pairs(labels, np.array([c.k for c in candidates]), weights / weights.sum())
    own = shared.diagonal()
    expected = np.outer(own, own)
    return np.asarray(
        (shared - expected) / np.maximum(np.add.outer(own, own) / 2 - expected, 1e-12)
    )


def compute_signals(
    fitter: CandidateFitter, candidates: Sequence[Candidate], ari: Floats
) -> Floats:
    """Return the signals (m, 4) in the order of `SIGNAL_WEIGHTS`. Starts get NaN."""
    k_values = np.array([candidate.k for candidate in candidates])
    # Fine partitions resemble each other, so their votes count less.
    votes = (1 - np.eye(len(candidates))) / k_values
    agreement = (ari * votes).sum(axis=1) / np.maximum(votes.sum(axis=1), 1e-12)

    points, weights, count = (
        jitter_points(fitter),
        fitter.embedding.weights,
        fitter.sample.observation_count,
    )
    silhouettes = map_in_threads(
        lambda c: _compute_silhouette(points, weights, c.labels) if c.fit else np.nan, candidates
    )
    elbows = {k: fitter.compute_elbow(k) for k in set(k_values.tolist())}

    # ICL with half of BIC's penalty, per observation.
    criteria = np.full(len(candidates), np.nan)
    for index, fit in enumerate(candidate.fit for candidate in candidates):
        if fit:
            penalty = fit.family.count_parameters(fitter.emissions, fit.k) * np.log(count) / 4
            criteria[index] = (fit.log_likelihood - fit.entropy - penalty) / count
    likelihood = -np.log1p((np.nanmax(criteria) - criteria) / LIKELIHOOD_SCALE)
    return np.column_stack([agreement, silhouettes, [elbows[k] for k in k_values], likelihood])


def rank_candidates(scores: Floats, ari: Floats, is_eligible: Bools) -> Ints:
    """Return the eligible indices by descending expected ARI with the right partition.

    Each eligible candidate is taken to be right with a probability proportional to exp(score).
    Among those within `ARI_TOLERANCE` of the best, the highest score comes first.
    """
    indices = np.flatnonzero(is_eligible)
    probabilities = np.exp(scores[indices] - scores[indices].max(initial=-np.inf))
    expected = ari[np.ix_(indices, indices)] @ probabilities / probabilities.sum()
    expected = np.minimum(expected, expected.max(initial=0) - ARI_TOLERANCE)
    return indices[np.lexsort([-scores[indices].round(9), -expected.round(9)])]


def jitter_points(fitter: CandidateFitter) -> Floats:
    """Return the embedding with discrete values spread over their steps, (rows, dimensions).

    Otherwise a split on any discrete feature would look perfectly separated.
    """
    embedding, floors = fitter.embedding, fitter.unprojected.emissions.variance_floors
    variances = np.full(len(embedding.axes), 1 / 12)
    variances[: len(floors)] = floors / (1 + 2 * np.minimum(floors, 1))
    noise = np.random.default_rng(0).standard_normal((len(embedding.points), len(variances)))
    return np.asarray(embedding.points + (noise * np.sqrt(variances)) @ embedding.axes)


def _compute_silhouette(points: Floats, weights: Floats, labels: Ints) -> float:
    """Return the mean silhouette by distances to centres, in the within-cluster metric."""
    points, centres = whiten_within(points, weights, labels)
    distances = np.square(centres).sum(axis=1) - 2 * points @ centres.T
    norms, indices = np.einsum("ij,ij->i", points, points), np.arange(len(labels))
    own = np.sqrt(np.maximum(distances[indices, labels] + norms, 0))
    distances[indices, labels] = np.inf
    # A row is measured to the mean of the others in its cluster, or small clusters would win.
    shrinkage = 1 - np.minimum(weights, 1) / np.bincount(labels, weights)[labels]
    other = np.sqrt(np.maximum(distances.min(axis=1) + norms, 0)) * shrinkage
    return float(weights @ ((other - own) / np.maximum(own, other).clip(1e-12)) / weights.sum())
