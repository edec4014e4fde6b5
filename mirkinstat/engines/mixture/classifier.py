"""A fitted mixture as a partition model."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.distances import compute_cluster_sums
from mirkinstat.engines.kernels import compute_cluster_means
from mirkinstat.engines.kmeans.final_fit import build_canonical_classifier
from mirkinstat.engines.mixture.em import (
    Covariance,
    MixtureFamily,
    MixtureFit,
    compute_log_densities,
    encode_sample,
    run_em_on_blocks,
)
from mirkinstat.engines.mixture.emissions import Emissions
from mirkinstat.engines.mixture.initialization import Embedding, bisect_to_k
from mirkinstat.engines.mixture.kernels import Parameters

REFIT_TOLERANCE, REFIT_ITERATIONS = 1e-3, 15


@dataclass(frozen=True, eq=False)
class MixtureClassifier(Frozen):
    """A mixture that assigns each row to its most probable component.

    Attributes
    ----------
    cluster_centres
        The means of the assigned rows in standardised coordinates, (k, coordinates).
    covariance, shrinkage, level_count
        As in `MixtureFamily`.
    proportions, means, covariances, probabilities
        As in `kernels.Parameters`, for rows encoded by `emissions`, in the order of the clusters.
    """

    l1: ClassVar[bool] = False

    coding: Coding
    cluster_centres: Floats
    emissions: Emissions
    covariance: Covariance
    shrinkage: float
    level_count: float
    proportions: Floats
    means: Floats
    covariances: Floats
    probabilities: Floats

    @property
    def parameters(self) -> Parameters:
        """Writable C-ordered copies, as the kernels take them."""
        arrays = (self.proportions, self.means, self.covariances, self.probabilities)
        return Parameters(*(np.array(array, order="C") for array in arrays))

    def compute_log_scores(self, rows: Rows) -> Floats:
        """Return log π_k f_k(x), (rows, k)."""
        return compute_log_densities(self.emissions.encode_rows(rows), self.parameters)

    def label_block(self, block: Block) -> Block:
        """Return `block` with cluster labels. Negative labels stay -1."""
        labels = self.compute_log_scores(block.rows).argmax(axis=1).astype(np.int32)
        labels[block.labels < 0] = -1
        return replace(block, labels=labels)

    def refit_labels(self, rows: Rows, observation_count: float) -> Ints:
        """Return the labels (rows,) of the likelier fit: from K-Means, or from this model."""
        sample = encode_sample(rows, self.emissions, observation_count)
        family = MixtureFamily(self.covariance, self.shrinkage, self.level_count)
        start = bisect_to_k(Embedding(sample).points, sample.rows.weights, len(self.proportions))
        fits = (
            sample.fit_from_parameters(self.parameters, family, REFIT_TOLERANCE, REFIT_ITERATIONS),
            sample.fit_from_labels(start.labels, family, REFIT_TOLERANCE, REFIT_ITERATIONS),
        )
        return sample.assign_labels(max(fits, key=lambda fit: fit.log_likelihood))


def fit_all_rows(
    table: FeatureTable, emissions: Emissions, start: MixtureFit, tolerance: float, limit: int
) -> MixtureFit:
    """Continue EM on the whole table, for at most `limit` iterations."""
    factor = count_observations(table) / table.weight
    return run_em_on_blocks(table.rows, emissions, start, factor, tolerance, limit)


def count_observations(table: FeatureTable) -> float:
    """Return the n of a likelihood: the total frequency weight, or else the number of rows."""
    return table.weight if table.weight_type == "frequency" else table.row_count


def build_classifier(
    table: FeatureTable, emissions: Emissions, fit: MixtureFit
) -> tuple[MixtureClassifier, Floats]:
    """Return the classifier, numbered by descending weight, and its clusters' weights (k,)."""
    dummies = table.coding.dummies
    sums = table.rows.sum(_sum_clusters, table.coding, emissions, fit.parameters)
    centres, weights = compute_cluster_means(sums, *dummies), sums[:, -1]
    order = np.argsort(build_canonical_classifier(table.coding, centres, weights).clusters)
    proportions, means, covariances, probabilities = fit.parameters
    classifier = MixtureClassifier(
        coding=table.coding,
        cluster_centres=centres[order],
        emissions=emissions,
        **vars(fit.family),
        proportions=proportions[order],
        means=means[order],
        covariances=covariances[order] if len(covariances) > 1 else covariances,
        probabilities=probabilities[:, order],
    )
    return classifier, weights[order]


def _sum_clusters(rows: Rows, coding: Coding, emissions: Emissions, fitted: Parameters) -> Floats:
    """Return the cluster sums of standardised `rows` under their most probable labels."""
    densities = compute_log_densities(
        emissions.encode_rows(rows), Parameters(*map(np.array, fitted))
    )
    labels = densities.argmax(axis=1).astype(np.int32)
    return compute_cluster_sums(rows, labels, densities.shape[1], coding.dummies)
