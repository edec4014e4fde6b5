"""Select each row's likeliest clusters."""

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel

MAX_LOG_RATIO = -1e-6  # keeps the assigned cluster the likeliest at a tie, also in float32


@kernel
def compute_log_ratios(scores: Floats, labels: Ints) -> NDArray[np.float32]:
    """Return `scores` (k, rows) less each row's score at its label, which becomes the greatest."""
    log_ratios, top = np.empty(scores.shape, np.float32), np.empty(len(labels))
    for i in range(len(labels)):
        top[i] = scores[labels[i], i]
    for k in range(len(scores)):
        for i in range(len(labels)):
            log_ratios[k, i] = np.fmin(scores[k, i] - top[i], MAX_LOG_RATIO) * (labels[i] != k)
    return log_ratios


@kernel
def select_top_scores(scores: NDArray[np.float32], depth: int) -> tuple[Ints, NDArray[np.float32]]:
    """Return the indices and values (depth, rows) of each row's greatest `scores` (k, rows).

    `scores` is overwritten. The inner loops run over rows, so that they vectorise.
    """
    row_count = scores.shape[1]
    indices = np.zeros((depth, row_count), np.int32)
    values = np.full((depth, row_count), -np.inf, np.float32)
    for rank in range(depth):
        index, value = indices[rank], values[rank]
        for k in range(len(scores)):
            for i in range(row_count):
                # Maxima, unlike conditional assignments, avoid slow masked stores.
                index[i] = max(index[i], np.int32(k * (scores[k, i] > value[i])))
                value[i] = np.fmax(value[i], scores[k, i])
        for i in range(row_count):
            scores[index[i], i] = -np.inf
    return indices, values
