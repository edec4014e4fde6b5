"""Selection of the number of clusters of a similarity matrix.

Models are scored by minimum description length (MDL): the saving on the cells, minus the cost
of encoding the memberships. MDL assumes normal noise, so each cluster must also be significant
under permutation of the cells, which covers skewed, heavy-tailed and sparse noise.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.combinatorics import compute_log_binomial
from mirkinstat.methods.similarity.model import AdditiveModel
from mirkinstat.methods.similarity.search import ClusterSearch

LOOKAHEAD_STEPS = 4  # steps tried beyond the best model, since unfitted clusters inflate the noise
MAX_EXPECTED_FALSE_POSITIVES = 0.1  # sets as cohesive as a cluster, in permuted cells
MIN_PAIR_INTENSITY_RATIO = 2.0  # a pair's intensity over the largest residual
MAX_TRANSITIVE_STEPS = 12  # steps in which an unpruned model's gain extends the search
TRANSITIVITY_Z_THRESHOLD = 2.5  # a z-score
LOCAL_NOISE_RATIO_THRESHOLD = 1.25  # a ratio of standard deviations
MAX_SMALL_MATRIX_ENTITIES = 20  # entities
PERMUTATION_COUNT = 39
ENTITY_SAMPLE_SIZE = 200
PAIR_SAMPLE_SIZE = 10_000
# θ, in units of its optimum for a normal sample. The likeliest to prove significance is first.
CHERNOFF_TILTS = 2.0 ** np.array([0, 1, -1, 2, -2, 3, -3, 4, 5, 6])


@dataclass(frozen=True)
class SelectedModel:
    """The selected model and its number of forward steps."""

    model: AdditiveModel
    step_count: int


def select_best_model(
    null_model: AdditiveModel, path: Iterable[AdditiveModel], max_stalled_steps: int
) -> SelectedModel:
    """Return the pruned model on `path` with the greatest MDL gain.

    `path` yields growing models of the off-diagonal cells. The search ends after
    `LOOKAHEAD_STEPS` steps without improvement, or `max_stalled_steps` if a large matrix is
    being overfitted.
    """
    pairs = _sample_pairs(np.arange(len(null_model.matrix)))
    is_transitive = _compute_transitivity_score(null_model.matrix) > TRANSITIVITY_Z_THRESHOLD
    best, best_gain = SelectedModel(null_model, 0), 0.0
    fallbacks, best_unpruned_gain, last_improved_step = [], 0.0, 0
    for step_count, model in enumerate(path, 1):
        pruned = _prune_model(model, null_model, pairs, retest=not is_transitive)
        if (gain := _compute_mdl_gain(pruned, null_model)) > best_gain + 1e-6:
            best, best_gain, last_improved_step = (
                SelectedModel(pruned, step_count),
                gain,
                step_count,
            )
        elif (
            is_transitive
            and (gain := _compute_mdl_gain(model, null_model)) > best_unpruned_gain
            and step_count < MAX_TRANSITIVE_STEPS
        ):
            best_unpruned_gain, last_improved_step = gain, step_count
        if model.explained - null_model.explained >= (null_model.total - null_model.explained) / 2:
            fallbacks.append(SelectedModel(model, step_count))
        # In a large matrix, a falling MDL gain means that the model is fitting noise.
        is_overfitting = (
            len(null_model.matrix) > ENTITY_SAMPLE_SIZE
            and _compute_mdl_gain(model, null_model) < best_gain
        )
        if step_count >= last_improved_step + (
            max_stalled_steps if is_overfitting else LOOKAHEAD_STEPS
        ):
            break
    if fallbacks and not best.step_count and _passes_permutation_test(null_model):
        # The structure is significant, but no cluster saves its encoding cost on so few cells.
        return max(fallbacks, key=lambda fallback: _compute_mdl_gain(fallback.model, null_model))
    return best


def _passes_permutation_test(null_model: AdditiveModel) -> bool:
    """Return whether n/3 clusters fit a small matrix better than every permutation tried."""
    entity_count = len(null_model.matrix)
    if entity_count > MAX_SMALL_MATRIX_ENTITIES:
        return False

    def compute_explained(matrix: Floats) -> float:
        """Return the scatter of `matrix` (n, n) that n/3 clusters explain."""
        model = AdditiveModel.create_empty(matrix, constant=bool(null_model.constant_count))
        return ClusterSearch(disjoint=False).grow_model(model, entity_count // 3).explained

    rng, (first, second) = np.random.default_rng(0), np.triu_indices(entity_count, 1)
    permuted, observed = null_model.matrix.copy(), compute_explained(null_model.matrix)
    for _ in range(PERMUTATION_COUNT):
        cells = rng.permutation(null_model.matrix[first, second])
        permuted[first, second] = permuted[second, first] = cells
        if compute_explained(permuted) >= observed - null_model.tolerance:
            return False
    return True


def _compute_transitivity_score(matrix: Floats) -> float:
    """Return the z-score of Σ r_ij·r_jk·r_ki over the centred ranks of `matrix` (n, n)."""
    sample_indices = np.linspace(0, len(matrix) - 1, min(len(matrix), ENTITY_SAMPLE_SIZE)).astype(
        int
    )
    block = matrix[np.ix_(sample_indices, sample_indices)]
    ranks = pd.Series(block.ravel()).rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy().reshape(block.shape)
    squares = scores**2
    variance = max((squares @ squares * squares).sum(), math.perm(len(block), 3), 1)
    return float((scores @ scores * scores).sum() / np.sqrt(6 * variance))


def _compute_mdl_gain(model: AdditiveModel, null_model: AdditiveModel) -> float:
    """Return (M − K − 1)/2 · log(L₀²/L²) − Σ log(N·C(N, n_k)) + log K!, for M pairs."""
    if not model.k:
        return 0.0
    residual_scatter = max(model.total - model.explained, model.tolerance)
    degrees_of_freedom = model.cell_count / 2 - len(model.sets)
    entity_count = len(model.matrix)
    cost = sum(
        compute_log_binomial(entity_count, n) + math.log(entity_count)
        for n in model.clusters.sum(axis=1).tolist()
    )
    saving = (
        degrees_of_freedom
        / 2
        * math.log(max((null_model.total - null_model.explained) / residual_scatter, 1))
    )
    return saving - cost + math.lgamma(model.k + 1)


def _prune_model(
    model: AdditiveModel, null_model: AdditiveModel, pairs: tuple[Ints, Ints], *, retest: bool
) -> AdditiveModel:
    """Return `model` without the clusters that are not significant or lower the MDL gain.

    Spurious clusters absorb large cells and so bias each other's tests. With `retest`, the test
    is repeated after each removal, and several two-entity clusters are rejected as outliers. In
    a large matrix it is also repeated for a cluster nested in a high-variance one.
    """
    if model.total - model.explained <= model.tolerance and (model.gram.diagonal() > 2).all():
        return model  # only clusters of two entities can fit noise exactly
    is_first_pass, is_large = True, len(model.matrix) > MAX_SMALL_MATRIX_ENTITIES
    while model.k:
        residuals = model.compute_residuals(*pairs)
        tested = [
            k
            for k in range(model.k)
            if is_first_pass
            or retest
            or (
                is_large
                and _compute_local_noise_ratio(model, model.constant_count + k, pairs, residuals)
                > LOCAL_NOISE_RATIO_THRESHOLD
            )
        ]
        rejected = [k for k in tested if not _is_cluster_significant(model, k, pairs, residuals)]
        is_pair = model.gram.diagonal()[model.constant_count :] <= 2
        if retest and not rejected and is_pair.sum() > 1:
            rejected = np.flatnonzero(is_pair).tolist()
        model, is_first_pass = model.remove_clusters(*rejected).drop_nonpositive_clusters(), False
        if not rejected:
            break
    while model.k:
        candidate = max(
            model.list_reduced_models(), key=lambda other: _compute_mdl_gain(other, null_model)
        )
        if _compute_mdl_gain(candidate, null_model) < _compute_mdl_gain(model, null_model):
            break
        model = candidate
    return model


def _is_cluster_significant(
    model: AdditiveModel, k: int, pairs: tuple[Ints, Ints], residuals: Floats
) -> bool:
    """Return whether cluster `k` is more cohesive than any set of its size in permuted cells."""
    members: Bools = model.clusters[k]
    set_index, member_count = model.constant_count + k, int(members.sum())
    intensity, pair_count = model.intensities[set_index], model.gram[set_index, set_index] / 2
    outside = residuals[~(members[pairs[0]] & members[pairs[1]]) & ~np.isnan(residuals)]
    outside = outside * _compute_local_noise_ratio(model, set_index, pairs, residuals)
    if pair_count <= 1:  # permutation preserves a single cell, so require it to be an outlier
        has_only_pairs = model.clusters.sum(axis=1).max() <= 2
        return bool(
            intensity > MIN_PAIR_INTENSITY_RATIO ** (1 + has_only_pairs) * outside.max(initial=0)
        )
    inside = model.compute_residuals(
        *_sample_pairs(np.flatnonzero(members), PAIR_SAMPLE_SIZE // 10)
    )
    inside = inside[~np.isnan(inside)] + intensity
    if not len(inside) or not len(outside):
        return False
    share = 2 * pair_count / model.cell_count
    counts = [len(inside), len(outside)]
    weights = np.repeat(np.array([share, 1 - share]) / counts, counts)
    log_set_count = compute_log_binomial(len(members), member_count)
    return any(
        log_set_count - pair_count * rate < math.log(MAX_EXPECTED_FALSE_POSITIVES)
        for rate in _generate_chernoff_rates(np.concatenate([inside, outside]), weights, intensity)
    )


def _compute_local_noise_ratio(
    model: AdditiveModel, set_index: int, pairs: tuple[Ints, Ints], residuals: Floats
) -> float:
    """Return the greatest ratio (≥ 1) of an enclosing cluster's RMS residual to the overall one.

    An enclosing cluster is larger than set `set_index` and contains over half of its cells.
    """
    cell_counts, ratio = model.gram.diagonal(), 1.0
    is_enclosing = (cell_counts > cell_counts[set_index]) & (
        model.gram[set_index] > cell_counts[set_index] / 2
    )
    for enclosing in model.clusters[is_enclosing[model.constant_count :]]:
        squares = np.where(np.isnan(residuals), 0.0, residuals**2)
        if (local := squares[enclosing[pairs[0]] & enclosing[pairs[1]]]).any():
            ratio = max(ratio, math.sqrt(local.mean() / squares.mean()))
    return ratio


def _generate_chernoff_rates(values: Floats, weights: Floats, threshold: float) -> Iterator[float]:
    """Yield rates I, one per tilt: P(mean of m draws from `values` ≥ `threshold`) ≤ exp(−m·I)."""
    mean = weights @ values
    variance = weights @ (values - mean) ** 2
    if threshold <= mean or not variance:
        return
    tilts = CHERNOFF_TILTS * min((threshold - mean) / variance, 1 / (threshold - mean))
    max_value = values.max()
    for tilt in tilts:
        moment = np.exp(np.maximum(tilt * (values - max_value), -200)) @ weights
        yield float(tilt * (threshold - max_value) - np.log(moment))


def _sample_pairs(entities: Ints, max_pairs: int = PAIR_SAMPLE_SIZE) -> tuple[Ints, Ints]:
    """Return two index arrays (m,): all pairs of `entities`, or a seeded sample of `max_pairs`."""
    first, second = _sample_index_pairs(len(entities), max_pairs)
    return entities[first], entities[second]


@lru_cache(maxsize=32)
def _sample_index_pairs(entity_count: int, max_pairs: int) -> tuple[Ints, Ints]:
    """Return the pairs of `_sample_pairs` as indices below `entity_count`."""
    if entity_count * (entity_count - 1) <= 2 * max_pairs:
        first, second = np.triu_indices(entity_count, 1)
        return first, second
    rng = np.random.default_rng(0)
    first = rng.integers(entity_count, size=max_pairs)
    return first, (first + rng.integers(1, entity_count, size=max_pairs)) % entity_count
