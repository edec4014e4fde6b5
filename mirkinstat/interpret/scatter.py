"""The scatter by cluster and feature, under least squares or least moduli."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.rows import Block
from mirkinstat.interpret.summary import ClusterSummary
lazy from mirkinstat.interpret.summary_kernels import sum_cluster_moments


@dataclass(frozen=True, eq=False)
class Scatter(Frozen):
    """T = Σ explained + Σ residual, with a row per cluster and a column per active feature."""

    total: float
    explained: Floats
    residual: Floats


def compute_cell_contribution(y: Floats, c: Floats, l1: bool) -> Floats:
    """Return a cell's term of B_kv: y·c or, if `l1`, 2·min(|y|, |c|)·[y·c > 0] - |c|."""
    if l1:
        shared: Floats = np.minimum(np.abs(y), np.abs(c)) * (y * c > 0)
        return 2 * shared - np.abs(c)
    return y * c


def decompose_least_squares(summary: ClusterSummary, total: float) -> Scatter:
    """Return B_kv = N_kv·c_kv² and the squared residuals, each (k, features)."""
    centres = summary.centres
    _, off, on = summary.coding.dummies
    c = centres[:, len(summary.coding.quantitative) :]
    levels = _sum_over_dummies(summary, np.square(off - c), np.square(on - c))
    parts = summary.mass * np.square(centres), np.hstack([summary.weighted.within, levels])
    return Scatter(total, *map(summary.coding.sum_by_feature, parts))


def decompose_least_moduli(
    summary: ClusterSummary, blocks: Blocks[Block], medians: Floats
) -> Scatter:
    """Return the decomposition Σ|y| = ΣB_kv + Σ|y - c_kv| about the cluster `medians`."""
    quantitative_count = len(summary.coding.quantitative)
    _, off, on = summary.coding.dummies
    c = medians[:, quantitative_count:]
    quantitative_sums = blocks.sum(_sum_l1_terms, medians[:, :quantitative_count])
    total, explained, residual = (
        summary.coding.sum_by_feature(np.hstack([sums, _sum_over_dummies(summary, at_off, at_on)]))
        for sums, at_off, at_on in zip(
            quantitative_sums, _compute_l1_terms(off, c), _compute_l1_terms(on, c), strict=True
        )
    )
    return Scatter(float(total.sum()), explained, residual)


def _sum_over_dummies(summary: ClusterSummary, at_off: Floats, at_on: Floats) -> Floats:
    """Return weighted sums, shape (k, levels), of a term with given values at dummy 0 and 1."""
    level_weights = summary.level_mass
    return (
        level_weights * at_on
        + (summary.mass[:, len(summary.coding.quantitative) :] - level_weights) * at_off
    )


def _compute_l1_terms(y: Floats, c: Floats) -> tuple[Floats, ...]:
    """Return the elementwise total, explained and residual terms of the L1 decomposition."""
    return np.abs(y), compute_cell_contribution(y, c, l1=True), np.abs(y - c)


def _sum_l1_terms(block: Block, medians: Floats) -> tuple[Floats, ...]:
    """Return the total, explained and residual L1 sums, each (k, quantitative features)."""
    values, _, weights = block.rows
    terms, origin = _compute_l1_terms(values, medians[block.labels]), np.zeros(medians.shape)
    return tuple(sum_cluster_moments(part, weights, block.labels, origin)[1] for part in terms)
