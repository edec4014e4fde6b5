"""Kernels for sampling by row hash.

The low bits of a row's key select one of `BUCKET_COUNT` buckets. The high bits give a uniform
variate in [0, 1).
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.jit import kernel

Keys = NDArray[np.uint64]

BUCKET_COUNT = 1 << 16


@register_jitable
def hash_to_uniform(key: Any) -> Any:
    """Map the top 52 bits of each uint64 `key` to a float in [0, 1), in NumPy or in a kernel."""
    return (key >> np.uint64(12)) * 2.0**-52


def sum_by_bucket(keys: Keys, importance: Floats) -> Floats:
    """Return the total `importance` per bucket, shape (BUCKET_COUNT,)."""
    buckets = (keys & np.uint64(BUCKET_COUNT - 1)).view(np.int64)
    return np.bincount(buckets, importance, BUCKET_COUNT).astype(float, copy=False)


@kernel
def find_rows_below_threshold(keys: Keys, weights: Floats, thresholds: Floats) -> Ints:
    """Return the indices of rows of positive weight whose variate is below the bucket threshold."""
    rows, count = np.empty(len(keys), np.int32), 0
    for i in range(len(keys)):
        rows[count] = i
        count += (weights[i] > 0) & (
            hash_to_uniform(keys[i]) < thresholds[keys[i] % np.uint64(BUCKET_COUNT)]
        )
    return rows[:count].copy()
