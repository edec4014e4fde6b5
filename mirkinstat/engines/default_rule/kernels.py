"""Agreement between many partitions of the same rows."""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel


@kernel
def sum_shared_pairs(labels: Ints, k_values: Ints, weights: Floats) -> Floats:
    """Return the weight of the pairs of rows that both of two partitions join, (m, m).

    `labels` has the shape (m, rows). A row paired with itself is included.
    """
    sums = np.zeros((len(labels), len(labels)))
    for a in range(len(labels)):
        for b in range(a + 1):
            table = np.zeros(k_values[a] * k_values[b])
            for i in range(len(weights)):
                table[np.uint32(labels[a, i] * k_values[b] + labels[b, i])] += weights[i]
            for mass in table:
                sums[a, b] += mass * mass
            sums[b, a] = sums[a, b]
    return sums
