"""Cluster assignment, shared by fitting and `predict`."""

from dataclasses import dataclass, replace

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.engines.distances import compute_centre_distances, find_nearest_centres
lazy from mirkinstat.engines.kmeans.solution_path import SolutionPath


@dataclass(frozen=True, eq=False)
class Classifier(Frozen):
    """Centres in standardised coordinates, and the assignment rule.

    Attributes
    ----------
    centres
        In the order of the fit, by which exact ties are broken.
    clusters
        Each centre's cluster, as a 0-based index.
    l1
        Whether distances are city-block and centres are medians.
    sequential
        Whether a row joins the first centre that is nearer than the origin, as in extraction
        one cluster at a time. Any other row joins the last cluster.
    temperature
        Membership probabilities are proportional to exp(−d/temperature), for the squared distance
        d. None until `calibrate` sets it.
    """

    coding: Coding
    centres: Floats
    clusters: Ints
    l1: bool = False
    sequential: bool = False
    temperature: float | None = None

    @property
    def cluster_centres(self) -> Floats:
        """The centres in the order of the clusters."""
        return self.centres[np.argsort(self.clusters)]

    def label_block(self, block: Block) -> Block:
        """Return `block` with cluster labels. Negative labels stay -1."""
        if self.sequential:
            centre_indices = self._assign_sequentially(block.rows)
        else:
            centre_indices = find_nearest_centres(
                block.rows, self.centres, self.coding.dummies, l1=self.l1
            ).labels
        labels = self.clusters.astype(np.int32)[centre_indices]
        labels[block.labels < 0] = -1
        return replace(block, labels=labels)

    def compute_log_scores(self, rows: Rows) -> Floats:
        """Return −d/temperature for the squared distance d to each centre, (rows, k)."""
        distances = compute_centre_distances(rows, self.cluster_centres, self.coding.dummies)
        distances *= -1 / (self.temperature or 1.0)
        return distances.T

    def calibrate(self, rows: Rows, labels: Ints) -> Classifier:
        """Return the classifier with the temperature of a labelled sample.

        A row's margin is its squared distance to the centre nearest to its own, less that to its
        own. For Gaussian margins of mean m and variance s², the log-odds are margin × 2m/s². s² is
        measured on the side away from the neighbour, which assignment does not truncate.
        """
        centres, k = self.cluster_centres, len(self.centres)
        gram = np.einsum("aj,bj->ab", centres, centres)
        separations = np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram
        neighbours = (separations + np.diag(np.full(k, np.inf))).argmin(axis=1)
        distances = compute_centre_distances(rows, centres, self.coding.dummies)
        indices = np.arange(len(labels))
        margins = distances[neighbours[labels], indices] - distances[labels, indices]
        masses = np.maximum(np.bincount(labels, rows.weights, k), 1e-300)
        means = (np.bincount(labels, rows.weights * margins, k) / masses)[labels]
        is_outer = (margins >= means) & (means > 0)
        if not is_outer.any():
            return replace(self, temperature=1.0)
        ratios = (margins - means)[is_outer] ** 2 / (2 * means[is_outer])
        temperature = np.average(ratios, weights=rows.weights[is_outer])
        return replace(self, temperature=float(max(temperature, 1e-6 * means[is_outer].min())))

    def refit_labels(self, rows: Rows, observation_count: float) -> Ints:
        """Return the K-Means labels (rows,) of lower W: from bisections, or from these centres."""
        path = SolutionPath(rows, self.coding.dummies)
        bisected = path.split_to_k(path.best_by_k[1], len(self.centres), growth_rate=0.5)
        continued = path.run_kmeans(self.cluster_centres, bisected.within)
        return min(bisected, continued, key=lambda solution: solution.within).labels

    def _assign_sequentially(self, rows: Rows) -> Ints:
        """Return the index (rows,) of the first centre nearer than the origin, else the last."""
        dummies = self.coding.dummies
        centre_indices = np.full(len(rows.weights), len(self.centres) - 1)
        unassigned = np.arange(len(centre_indices))
        for index, centre in enumerate(self.centres[:-1]):
            pair = np.array([np.zeros_like(centre), centre])
            is_member = (
                find_nearest_centres(rows, pair, dummies, l1=self.l1, row_indices=unassigned).labels
                == 1
            )
            centre_indices[unassigned[is_member]] = index
            unassigned = unassigned[~is_member]
        return centre_indices
