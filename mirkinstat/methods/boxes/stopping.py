"""Selection of the number of boxes, with a correction for multiple testing.

The evidence for a box is -log(its p-value × the number of candidate boxes).
"""

from collections.abc import Iterable

import numpy as np

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.combinatorics import compute_log_binomial
from mirkinstat.methods.boxes import kernels
from mirkinstat.methods.boxes.search import Box, ResidualMatrix

MAX_EVIDENCE_DROP = 25.0  # below the best cumulative evidence, at which the search stops
MAX_BOXES = 30  # if k is not given
# Upper bounds on `k`. The time of a joint fit grows at least quadratically with it.
MAX_JOINT_BOXES, MAX_SEQUENTIAL_BOXES, MAX_LAYERS = 50, 500, MAX_BOXES


def compute_permutation_evidence(values: Floats, observed: Bools, box: Box) -> float:
    """Return the distribution-free evidence for `box` against randomly permuted cells."""
    cells = np.ix_(box.rows, box.columns)
    inside = values[cells][observed[cells]]
    centre = float(np.sum(values, where=observed)) / np.count_nonzero(observed)
    excess = float(inside.mean()) - centre if inside.size else 0.0
    if excess == 0:
        return -box.log_candidate_count
    bin_means, counts = kernels.bin_values(values, observed, centre, excess)
    size = float(inside.size)
    log_extreme_count = kernels.bound_log_subset_count(bin_means, counts, size, size)
    return compute_log_binomial(counts.sum(), size) - log_extreme_count - box.log_candidate_count


def compute_residual_evidence(residuals: ResidualMatrix, box: Box) -> float:
    """Return the permutation evidence for `box` in `residuals`."""
    return compute_permutation_evidence(residuals.values, residuals.observed, box)


def compute_count_evidence(counts: Floats, box: Box) -> float:
    """Return the evidence that the excess count of `box` is not sampling error.

    It is half the deviance of the 2 × 2 table that the box makes, were that its only departure
    from independence, scaled down where other boxes have raised its count and so its variance.
    """
    row_sums, column_sums = counts.sum(axis=1), counts.sum(axis=0)
    rows = [row_sums[box.rows].sum(), row_sums[~box.rows].sum()]
    columns = [column_sums[box.columns].sum(), column_sums[~box.columns].sum()]
    expected = np.outer(rows, columns).ravel() / row_sums.sum()
    excess = box.intensity * expected[0]
    fitted = counts[np.ix_(box.rows, box.columns)].sum() - excess
    shifted = np.maximum(expected + excess * np.array([1, -1, -1, 1]), 1e-300)[expected > 0]
    expected = expected[expected > 0]
    deviance = (shifted * np.log(shifted / expected) - shifted + expected).sum()
    return float(deviance * expected[0] / max(expected[0], fitted)) - box.log_candidate_count


def select_box_count(evidence: Iterable[float]) -> tuple[int, bool]:
    """Return the prefix length with the greatest total `evidence`, and whether to stop."""
    totals = np.cumsum([0.0, *evidence])
    box_count = int(np.argmax(totals))
    return box_count, bool(
        totals[-1] < totals[box_count] - MAX_EVIDENCE_DROP or len(totals) > MAX_BOXES
    )
