"""Membership probabilities and row scores, for any partition model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import Sample
from mirkinstat.engines.protocol import PartitionModel
lazy from mirkinstat.engines.distances import compute_centre_distances
lazy from mirkinstat.methods.partition.membership_kernels import (
    compute_log_ratios,
    select_top_scores,
)

MAX_STORED_CELLS = 2_500_000  # of rows × clusters; beyond it, a row keeps its likeliest clusters
MIN_STORED_CLUSTERS = 3
MIN_LOG_RATIO = -80.0  # exp is slow where its result is subnormal
PROBABILITY_DECIMALS = 6  # the precision of float32
OUTLIER_FENCE = 3.0  # inter-quartile ranges above the upper quartile: Tukey's "far out"
MIN_FENCE_ROWS = 20  # a smaller cluster uses the fence of all rows


@dataclass(frozen=True, eq=False)
class Memberships(Frozen):
    """The fitted rows' probabilities, in a size that does not grow with the number of clusters.

    Attributes
    ----------
    ranks
        Per row, m cluster indices by descending probability, then their probabilities, which are
        NaN in a row without a label. The other clusters share the remainder equally.
    entropy
        1 − H/(n log k) for the rows' total entropy H, estimated from a sample.
    distance_limits
        (k) The distance from a cluster's centre beyond which a row is an outlier.
    """

    ranks: Any
    entropy: float
    distance_limits: Floats

    def assign_top_probabilities(self, frame: Any) -> Any:
        """Return `frame` with each row's greatest probability, matched by position."""
        if isinstance(self.ranks, pd.DataFrame):
            return _assign_top_probabilities(frame, self.ranks)
        meta = frame._meta.assign(probability=0.0)
        return frame.map_partitions(_assign_top_probabilities, self.ranks, meta=meta)

    def build_frame(self, labels: Any, clusters: pd.Index) -> Any:
        """Return the probabilities as a frame of rows by `clusters`, on the index of `labels`."""
        if isinstance(self.ranks, pd.DataFrame):
            return _expand_ranks(self.ranks, clusters).set_axis(labels.index)
        meta = _expand_ranks(self.ranks._meta, clusters)
        return self.ranks.map_partitions(_expand_ranks, tuple(clusters), meta=meta)


def fit_memberships(
    blocks: Blocks[Block],
    model: PartitionModel,
    sample: Sample,
    row_count: int,
    *,
    is_assigned: bool,
) -> Memberships:
    """Rank the clusters for each row. If `is_assigned`, `model` gave `blocks` their labels."""
    k = len(model.cluster_centres)
    depth = k if row_count * k <= MAX_STORED_CELLS else min(k, MIN_STORED_CLUSTERS)
    ranks = blocks.collect(_rank_block, model, depth, is_assigned)
    squared = compute_centre_distances(sample.rows, model.cluster_centres, model.coding.dummies)
    distances = np.sqrt(squared[sample.labels, np.arange(len(sample.labels))])
    pooled = _compute_fence(distances, sample.rows.weights)
    masks = (sample.labels == cluster for cluster in range(k))
    limits = [
        _compute_fence(distances[mask], sample.rows.weights[mask])
        if mask.sum() >= MIN_FENCE_ROWS
        else pooled
        for mask in masks
    ]
    scores = model.compute_log_scores(sample.rows)
    scores -= scores.max(axis=1, keepdims=True)
    totals = np.exp(scores).sum(axis=1)
    entropies = np.log(totals) - (np.exp(scores) * scores).sum(axis=1) / totals
    return Memberships(
        ranks.reset_index(drop=True) if blocks.in_memory else ranks,
        float(1 - np.average(entropies, weights=sample.rows.weights) / np.log(k))
        if k > 1
        else np.nan,
        np.array(limits),
    )


def predict_block_probabilities(
    block: Block, model: PartitionModel, clusters: pd.Index
) -> pd.DataFrame:
    """Return the probabilities of new rows, as a frame of rows by `clusters`."""
    return _expand_ranks(
        _rank_block(model.label_block(block), model, len(clusters), True), clusters
    )


def score_block(
    block: Block, model: PartitionModel, clusters: pd.Index, distance_limits: Floats
) -> pd.DataFrame:
    """Return the frame of `PartitionResult.score_rows` for one block.

    `block` keeps the values beyond the coding's outlier bounds: they count in the distance, but not
    in the assignment.
    """
    coding, values = model.coding, block.rows.values.copy()
    for v in np.flatnonzero(np.isfinite(coding.low) | np.isfinite(coding.high)).tolist():
        original = coding.restore_values(v, values[:, v])
        values[(original < coding.low[v]) | (original > coding.high[v]), v] = np.nan
    labelled = model.label_block(replace(block, rows=block.rows._replace(values=values)))
    k, labels = len(clusters), labelled.labels
    ranks = _rank_block(labelled, model, k, True)
    squared = compute_centre_distances(block.rows, model.cluster_centres, coding.dummies)
    distance = np.where(labels < 0, np.nan, np.sqrt(squared[labels, np.arange(len(labels))]))
    second = np.where(labels < 0, -1, ranks[1].to_numpy(int) if k > 1 else -1)
    names = pd.array(clusters.to_numpy())
    columns = {
        "cluster": names.take(labels, allow_fill=True),
        "probability": ranks[k].to_numpy(float).round(PROBABILITY_DECIMALS),
        "second_cluster": names.take(second, allow_fill=True),
        "distance": distance,
        "is_outlier": distance > distance_limits[labels],
    }
    return pd.DataFrame(columns, block.index)


def _assign_top_probabilities(frame: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the column "probability", from the same rows of `ranks`."""
    top = ranks.iloc[:, ranks.shape[1] // 2].to_numpy(float)
    return frame.assign(probability=top.round(PROBABILITY_DECIMALS))


def _compute_fence(distances: Floats, weights: Floats) -> float:
    """Return the upper fence of weighted `distances`. With no spread, it is their maximum."""
    lower, upper = np.quantile(distances, [0.25, 0.75], weights=weights, method="inverted_cdf")
    fence = upper + OUTLIER_FENCE * (upper - lower) if upper > lower else distances.max()
    return float(fence + 1e-9)


def _rank_block(block: Block, model: PartitionModel, depth: int, is_assigned: bool) -> pd.DataFrame:
    """Return the rows of `Memberships.ranks` for `block`, with `depth` clusters each."""
    scores = np.ascontiguousarray(model.compute_log_scores(block.rows).T)
    labels = np.maximum(block.labels, 0) if is_assigned else scores.argmax(axis=0)
    log_ratios = compute_log_ratios(scores, labels.astype(np.int32, copy=False))
    totals = sum(np.exp(np.maximum(ratios, MIN_LOG_RATIO)) for ratios in log_ratios)
    totals = np.where(block.labels < 0, np.nan, totals)
    indices, top_ratios = select_top_scores(log_ratios, depth)
    columns = [*indices.astype(np.min_scalar_type(len(scores))), *np.exp(top_ratios) / totals]
    return pd.DataFrame(dict(enumerate(columns)), block.index, copy=False)


def _expand_ranks(ranks: pd.DataFrame, clusters: Any) -> pd.DataFrame:
    """Return the probabilities (rows, clusters) that `ranks` encodes."""
    depth = ranks.shape[1] // 2
    stored = ranks.iloc[:, depth:].to_numpy(float)
    remainders = (1 - stored.sum(axis=1)) / max(len(clusters) - depth, 1)
    probabilities = np.empty((len(ranks), len(clusters)))
    probabilities[:] = np.clip(remainders, 0, stored[:, -1])[:, None]
    np.put_along_axis(probabilities, ranks.iloc[:, :depth].to_numpy(int), stored, axis=1)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    columns = pd.Index(list(clusters), name="cluster", tupleize_cols=False)
    return pd.DataFrame(probabilities, ranks.index, columns, copy=False)
