"""Cluster search: sequential extraction (ADDI-S), or forward selection with joint refitting."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.methods.similarity.model import AdditiveModel

MAX_EXHAUSTIVE_SEED_ENTITIES = 400  # up to this size, ADDI-S starts from every entity
SEED_BUDGET = 24_000  # seeds × entities in the search for a new cluster of a refitted model
MAX_RESEED_ENTITIES = 64  # up to this size, refinement restarts from every entity
MAX_ENTITIES_WITHOUT_SPLIT = 20  # up to this size, singleton starts find every cluster
SPLIT_SAMPLE_SIZE = 100
MIN_SEEDS = 8
PERTURBATION_BUDGET = 80_000  # stalled iterations × cells
MAX_STALLED_ITERATIONS = 300
MAX_PERTURBED_CLUSTERS = 8
REVISIT_PENALTY = 3  # stalled iterations counted for returning to the best model
ACCEPTANCE_THRESHOLD = 0.2  # accepted relative excess of L² over the best model's


@dataclass(frozen=True)
class SequentialCluster:
    """A cluster taken from the residual, with its λ and λ²m."""

    members: Bools
    intensity: float
    contribution: float


@dataclass(frozen=True)
class ForwardStep:
    """A refitted model, and its gain in explained scatter over the previous model."""

    model: AdditiveModel
    contribution: float


@dataclass(frozen=True)
class ClusterSearch:
    """Local search procedures, with a fixed random seed."""

    disjoint: bool
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def extract_sequentially(self, matrix: Floats) -> Iterator[SequentialCluster]:
        """Yield the best cluster of the residual and subtract its λzz′, without refitting."""
        model = AdditiveModel.create_empty(matrix.copy(), constant=False)
        allowed = np.ones(len(matrix), bool)
        is_large = len(matrix) > MAX_EXHAUSTIVE_SEED_ENTITIES
        while allowed.any():
            seeds = self._select_seeds(
                model, allowed, 4 * MIN_SEEDS if is_large else MAX_EXHAUSTIVE_SEED_ENTITIES
            )
            starts = _create_singletons(seeds, len(matrix))
            gains, products = model.optimise_clusters(starts, allowed, approximate=is_large)
            best = int(np.argmax(gains >= gains.max() - model.tolerance))
            if gains[best] <= model.tolerance:
                return
            members, (cell_count, total) = starts[best], products[best]
            model.matrix[np.ix_(members, members)] -= total / cell_count
            if self.disjoint:
                allowed &= ~members
            yield SequentialCluster(members, total / cell_count, total**2 / cell_count)

    def generate_forward_steps(self, model: AdditiveModel, max_k: int) -> Iterator[ForwardStep]:
        """Yield models with 1 to `max_k` clusters, refining all clusters after each addition."""
        for k in range(1, max_k + 1):
            grown = self.grow_model(model, k)
            if grown is model:
                return
            yield ForwardStep(grown, grown.explained - model.explained)
            model = grown

    def run_iterated_local_search(self, model: AdditiveModel, k: int) -> AdditiveModel:
        """Return the best model found by repeatedly replacing random clusters.

        A trial within `ACCEPTANCE_THRESHOLD` of the best L² becomes the current model. The
        search ends after too many iterations without improvement.
        """
        entity_count = len(model.matrix)
        max_stalled_iterations = min(
            MAX_STALLED_ITERATIONS, PERTURBATION_BUDGET // entity_count**2, 10 * k * (k - 1)
        )
        best, stalled_iterations = model, 0
        while stalled_iterations < max_stalled_iterations and model.k and not self._is_exact(best):
            replaced_count = min(model.k, int(self.rng.integers(2, MAX_PERTURBED_CLUSTERS + 1)))
            trial = model.remove_clusters(
                *self.rng.choice(model.k, replaced_count, replace=False)
            ).drop_nonpositive_clusters()
            for seed in self.rng.integers(entity_count, size=(replaced_count, 1)):
                trial = self._add_best_cluster(trial, _create_singletons(seed, entity_count))
            trial = self.grow_model(self.refine_clusters(trial), k)
            loss = best.explained - trial.explained
            if loss < -best.tolerance:
                best, stalled_iterations = trial, 0
            else:
                stalled_iterations += REVISIT_PENALTY if loss <= best.tolerance else 1
            if loss <= ACCEPTANCE_THRESHOLD * (best.total - best.explained):
                model = trial
        return best

    def refine_clusters(self, model: AdditiveModel) -> AdditiveModel:
        """Return `model` after re-optimising each cluster, given the others, until none changes."""
        entity_count = len(model.matrix)
        singleton_starts = np.eye(
            entity_count if entity_count <= MAX_RESEED_ENTITIES else 0, entity_count, dtype=bool
        )
        cluster_index = unchanged_count = 0
        while unchanged_count < model.k:
            starts = np.concatenate(
                [model.clusters[cluster_index : cluster_index + 1], singleton_starts]
            )
            trial = self._add_best_cluster(
                model.remove_clusters(cluster_index), starts, min_explained=model.explained
            )
            if trial.explained > model.explained + model.tolerance:
                model, unchanged_count = trial, 0
            else:
                cluster_index, unchanged_count = cluster_index + 1, unchanged_count + 1
            cluster_index %= max(model.k, 1)
        return model

    def grow_model(self, model: AdditiveModel, k: int) -> AdditiveModel:
        """Return `model` with clusters added until there are `k` or none has a gain."""
        entity_count = len(model.matrix)
        while model.k < k and not self._is_exact(model):
            seed_count = max(MIN_SEEDS, SEED_BUDGET // entity_count)
            seeds = self._select_seeds(model, self._get_allowed_mask(model), seed_count)
            grown = self._add_best_cluster(model, _create_singletons(seeds, entity_count))
            if grown.explained <= model.explained + model.tolerance:
                break
            if entity_count > MAX_ENTITIES_WITHOUT_SPLIT and not grown.exceeds_noise_threshold(
                grown.clusters[-1], grown.explained - model.explained
            ):
                candidates = (
                    grown,
                    *(
                        self._split_cluster(model, cluster_index)
                        for cluster_index in range(model.k)
                    ),
                )
                grown = max(candidates, key=lambda candidate: candidate.explained)
            model = self.refine_clusters(grown)
        return model

    def _split_cluster(self, model: AdditiveModel, cluster_index: int) -> AdditiveModel:
        """Return `model` with one cluster split along the leading eigenvector of its residuals.

        The union of two clusters explains as much as either, so it is a local optimum.
        """
        members = np.flatnonzero(model.clusters[cluster_index])
        members = members[:: len(members) // SPLIT_SAMPLE_SIZE + 1]
        rows, columns = np.repeat(members, len(members)), np.tile(members, len(members))
        block = np.nan_to_num(model.compute_residuals(rows, columns)).reshape(len(members), -1)
        leading = np.linalg.eigh(block).eigenvectors[:, -1]
        is_positive = leading * leading[np.abs(leading).argmax()] > 0
        halves = np.zeros((2, len(model.matrix)), bool)
        halves[:, members] = is_positive, ~is_positive
        split_model = (
            model.remove_clusters(cluster_index)
            .drop_nonpositive_clusters()
            .try_add_cluster(halves[1])
        )
        split_model = self._add_best_cluster(split_model, halves[:1])
        if split_model.k <= model.k:
            return model
        return self._add_best_cluster(
            split_model.remove_clusters(split_model.k - 2).drop_nonpositive_clusters(), halves[1:]
        )

    def _add_best_cluster(
        self, model: AdditiveModel, starts: Bools, min_explained: float = -np.inf
    ) -> AdditiveModel:
        """Return `model` with the best cluster reached from `starts` (s, n), if it has a gain."""
        allowed = self._get_allowed_mask(model)
        starts &= allowed
        gains, products = model.optimise_clusters(starts, allowed, approximate=True)
        if min_explained == -np.inf and len(allowed) > MAX_RESEED_ENTITIES:
            # A large noise cluster can have a greater gain than a small true cluster.
            is_significant = np.array(
                list(map(model.exceeds_noise_threshold, starts, gains, strict=False)), bool
            )
            gains[~is_significant & is_significant.any()] = -np.inf
        best, threshold = model, max(min_explained, model.explained) + model.tolerance
        # A gain is realised only if no intensity turns negative, so try them in descending order.
        while len(gains) and model.explained + gains.max() > threshold:
            tied = gains >= gains.max() - model.tolerance
            trial = model.append_cluster(starts[tied.argmax()], products[tied.argmax()])
            if trial.explained > threshold:
                best, threshold = trial, trial.explained + model.tolerance
            gains[tied] = -np.inf
        return best

    def _get_allowed_mask(self, model: AdditiveModel) -> Bools:
        """Return a mask (n,) of the entities that a new cluster may contain."""
        return np.asarray(~(model.clusters.any(axis=0) & self.disjoint))

    def _select_seeds(self, model: AdditiveModel, allowed: Bools, seed_count: int) -> Ints:
        """Return up to `seed_count` entities: half by positive residual, half at random."""
        entities = np.flatnonzero(allowed)
        if len(entities) <= seed_count:
            return entities
        ranked = entities[np.argsort(-model.compute_row_statistics()[entities, 3], kind="stable")]
        others = self.rng.choice(ranked[seed_count // 2 :], seed_count // 2, replace=False)
        return np.concatenate([ranked[: seed_count // 2], others])

    @staticmethod
    def _is_exact(model: AdditiveModel) -> bool:
        """Return whether the residual scatter is within rounding error of 0."""
        return model.total - model.explained <= model.tolerance


def _create_singletons(seeds: Ints, entity_count: int) -> Bools:
    """Return a membership matrix (s, n) with one row per entity of `seeds` (s,)."""
    starts: Bools = seeds[:, None] == np.arange(entity_count)
    return starts
