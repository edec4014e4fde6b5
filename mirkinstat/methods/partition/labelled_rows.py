"""Labelled rows outside a fit: a seeded sample of them, and their scatter decomposition."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.engines.distances import compute_origin_distances
from mirkinstat.interpret.scatter import Scatter, decompose_least_squares
from mirkinstat.interpret.summary import ClusterSummary, summarise_clusters


def decompose_scatter(
    blocks: Blocks[Block], coding: Coding, clusters: pd.Index
) -> tuple[ClusterSummary, Scatter, Decomposition]:
    """Return the summary of the labelled rows, and their scatter about the origin of `coding`."""
    blocks = blocks.transform(_exclude_unlabelled_rows)
    summary = summarise_clusters(blocks, "rows", coding, len(clusters))
    scatter = decompose_least_squares(summary, blocks.sum(_sum_squares, coding))
    contributions = pd.Series(scatter.explained.sum(axis=1), clusters, name="contribution")
    return (
        summary,
        scatter,
        Decomposition(scatter.total, contributions, float(scatter.residual.sum())),
    )


def _exclude_unlabelled_rows(block: Block) -> Block:
    """Return `block` with weight 0 where the label is -1."""
    return replace(
        block, rows=block.rows._replace(weights=block.rows.weights * (block.labels >= 0))
    )


def _sum_squares(block: Block, coding: Coding) -> float:
    """Return the weighted sum of the squared distances of `block` from the origin."""
    return float((block.rows.weights * compute_origin_distances(block.rows, coding.dummies)).sum())


def draw_labelled_sample(
    blocks: Blocks[Block], k: int, size: int, is_frequency: bool, min_cluster_size: int = 0
) -> tuple[Rows, Ints]:
    """Return about `size` observations in random order, or all, and their labels (rows,).

    Under frequency weights a row is that many observations. A small cluster is sampled at a higher
    rate, up to `min_cluster_size` observations, and its weights are reduced to match.
    """
    counts = blocks.sum(count_observations, k, is_frequency)
    rates = np.clip(min_cluster_size / np.maximum(counts, 1), size / max(counts.sum(), size), 1)
    row_groups, label_groups = zip(*blocks.map(_sample_block, rates, is_frequency), strict=True)
    labels = np.concatenate(label_groups)
    order = np.random.default_rng(0).permutation(len(labels))
    return Rows.concatenate(row_groups).take(order), labels[order]


def _get_observation_counts(block: Block, is_frequency: bool) -> Floats:
    """Return the number of observations that each row stands for: 0 if it is unlabelled."""
    weights = block.rows.weights
    return np.where(block.labels < 0, 0.0, weights if is_frequency else weights > 0)


def count_observations(block: Block, k: int, is_frequency: bool) -> Floats:
    """Return the number of observations in each cluster, (k,)."""
    counts = _get_observation_counts(block, is_frequency)
    return np.bincount(block.labels + 1, counts, k + 1)[1:].astype(float)


def _sample_block(block: Block, rates: Floats, is_frequency: bool) -> tuple[Rows, Ints]:
    """Return the rows and labels that are drawn at their cluster's entry of `rates`."""
    expected = _get_observation_counts(block, is_frequency) * rates[block.labels]
    repeats = (expected + np.random.default_rng(1).random(len(expected))).astype(np.int64)
    indices = np.repeat(np.arange(len(repeats)), repeats)
    rows, labels = block.rows.take(indices), block.labels[indices]
    return rows._replace(weights=(1 if is_frequency else rows.weights) / rates[labels]), labels
