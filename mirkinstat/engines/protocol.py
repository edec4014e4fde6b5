"""The interface of a fitted partition model, which `predict`, stability and the builder use."""

from typing import Protocol

from mirkinstat.arrays import Floats, Ints
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows


class PartitionModel(Protocol):
    """A frozen model that assigns standardised rows to clusters 0 to k − 1."""

    @property
    def coding(self) -> Coding:
        """The standardisation of the rows."""

    @property
    def cluster_centres(self) -> Floats:
        """The centres in standardised coordinates, (k, coordinates)."""

    @property
    def l1(self) -> bool:
        """Whether the centres are medians, and the scatter is a sum of absolute values."""

    def label_block(self, block: Block) -> Block:
        """Return `block` with cluster labels. Negative labels stay -1."""

    def compute_log_scores(self, rows: Rows) -> Floats:
        """Return the log membership probabilities (rows, k), up to a constant per row."""

    def refit_labels(self, rows: Rows, observation_count: float) -> Ints:
        """Fit the same kind of model with k clusters to `rows`, and return their labels (rows,).

        The fit is the better of one from scratch and one that starts at this model.
        """
