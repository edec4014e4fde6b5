"""The linear classifier of a short form."""

from dataclasses import dataclass, replace

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block


@dataclass(frozen=True, eq=False)
class LinearClassifier(Frozen):
    """Assigns a row to the cluster of the highest score. A missing cell adds nothing to it.

    Attributes
    ----------
    intercepts
        The score of a row at the grand mean, (k,).
    slopes
        (k, coordinates): the score per standardised unit of a quantitative feature, then the
        score of each level of the nominal features.
    """

    coding: Coding
    intercepts: Floats
    slopes: Floats

    def label_block(self, block: Block) -> Block:
        """Return `block` with cluster labels. Negative labels stay -1."""
        values, codes, _ = block.rows
        slopes, level_scores = np.split(self.slopes.T, [values.shape[1]])
        level_scores = np.vstack([level_scores, np.zeros_like(self.intercepts)])  # for code -1
        scores = np.einsum("iv,vk->ik", np.nan_to_num(values), slopes) + self.intercepts
        for column in codes.T:
            scores += level_scores[column]
        labels = np.where(block.labels < 0, -1, scores.argmax(axis=1))
        return replace(block, labels=labels.astype(np.int32))
