"""Weighted medians of clusters."""

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel

MEDIAN_TOLERANCE = 1e-12  # a cumulative weight share this close to 0.5 counts as 0.5


@kernel
def compute_column_medians(
    values: Floats, order: Ints, weights: Floats, labels: Ints, mass: Floats
) -> Floats:
    """Return each cluster's weighted median (k,) of the column `values`.

    `order` sorts `values`, and `mass` is each cluster's observed weight. If exactly half of the
    weight lies on each side of an interval, the median is its midpoint.
    """
    lower, upper = np.zeros(len(mass)), np.zeros(len(mass))
    cumulative = np.zeros(len(mass))
    for i in order:
        k = labels[i]
        if k >= 0 and weights[i] > 0 and cumulative[k] <= (0.5 + MEDIAN_TOLERANCE) * mass[k]:
            if values[i] != values[i]:
                break
            if cumulative[k] < (0.5 - MEDIAN_TOLERANCE) * mass[k]:
                lower[k] = values[i]
            upper[k] = values[i]
            cumulative[k] += weights[i]
    return (lower + upper) / 2
