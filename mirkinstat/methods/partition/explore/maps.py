"""One sample of rows, on its principal plane and on each partition's discriminant plane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
lazy from scipy.linalg import eigh
lazy from scipy.special import softmax

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.core.threads import limit_blas_threads
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import Sample, draw_sample
from mirkinstat.data.features.sample_kernels import Keys
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.methods.partition.describe.principal_plane import MAX_POINTS, expand_coordinates
from mirkinstat.methods.partition.result import PartitionResult

MIN_SAMPLED_SHARE = 0.01  # a smaller cluster of the finest partition is oversampled up to it
MAX_COMPONENTS, ROWS_PER_COMPONENT = 60, 10  # limits the overfitting of discriminant axes
RIDGE = 0.3  # times the mean within-cluster variance; a pure category has no such variance
TIE_BREAK = 1e-6  # weight of the total covariance, which selects the axes beyond k - 1
ARROW_COUNT = 8


@dataclass(frozen=True, eq=False)
class Plane(Frozen):
    """A projection of the sample.

    Attributes
    ----------
    points
        Shape (rows, 2).
    shares
        (2,) Each principal axis's share of the sample's scatter, or the share of each
        discriminant axis's variance that lies between the clusters.
    arrow_coordinates, arrows
        The indices of the best represented coordinates, at most one per feature, and their
        (arrows, 2) correlations with the axes times the axes' standard deviations.
    """

    points: Floats
    shares: Floats
    arrow_coordinates: Ints
    arrows: Floats


@dataclass(frozen=True, eq=False)
class Maps(Frozen):
    """A sample of distinct rows, with a plane and a labelling per partition.

    Attributes
    ----------
    weights, counts
        (rows,) The weight that each row represents, and its number of duplicates.
    labels, probabilities
        (partitions, rows) Each row's zero-based cluster, and its probability.
    row_labels
        The label of a row of each point, or () if they were not requested.
    """

    principal: Plane
    discriminant: tuple[Plane, ...]
    weights: Floats
    counts: Floats
    labels: Ints
    probabilities: Floats
    is_complete: bool
    row_labels: tuple[str, ...]


def build_maps(
    table: FeatureTable, partitions: Sequence[PartitionResult], *, with_row_labels: bool
) -> Maps:
    """Return the maps of `partitions`, which are in ascending order of k."""
    finest = partitions[-1]
    sizes = finest.active.weighted.size
    factors = np.maximum(safe_divide(MIN_SAMPLED_SHARE * sizes.sum(), sizes, 0), 1)
    blocks = table.blocks.transform(finest.classifier.label_block).persist()
    sample = _draw_map_sample(blocks, factors)
    weights = sample.rows.weights / sample.rows.weights.sum()
    has_frequencies = table.weight_type == "frequency" and sample.is_complete
    counts = sample.rows.weights if has_frequencies else sample.counts
    y, coordinates, omitted_variance = expand_coordinates(sample.rows, finest.active)
    y = y - weights @ y
    y, omitted_variance = y / (unit := np.abs(y).max() or 1.0), omitted_variance / unit / unit
    features = np.searchsorted(table.coding.coordinate_offsets, coordinates, side="right")

    def build_plane(points: Floats, shares: Floats) -> Plane:
        deviations = np.sqrt(weights @ np.square(y)), np.sqrt(weights @ np.square(points))
        arrows = safe_divide((y.T * weights) @ points, np.outer(*deviations), 0)
        order = np.argsort(-np.square(arrows).sum(axis=1).round(9), kind="stable")
        best = order[np.sort(np.unique(features[order], return_index=True)[1])][:ARROW_COUNT]
        return Plane(points, shares, coordinates[best], arrows[best] * deviations[1])

    with limit_blas_threads():
        _, singular_values, axes = np.linalg.svd(y * np.sqrt(weights)[:, None], False)
        axis_count = np.clip(counts.sum() // ROWS_PER_COMPONENT, 2, MAX_COMPONENTS)
        axes = axes[: int(axis_count)]
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
        scores = np.pad(y @ axes.T, ((0, 0), (0, max(2 - len(axes), 0))))
        total = np.square(singular_values).sum() + omitted_variance
        shares = safe_divide(weights @ np.square(scores[:, :2]), total, 0)
        planes, labels, probabilities = [build_plane(scores[:, :2], shares)], [], []
        for partition in partitions:
            memberships = softmax(partition.classifier.compute_log_scores(sample.rows), axis=1)
            labels.append(memberships.argmax(axis=1))
            probabilities.append(memberships.max(axis=1))
            points, shares = project_on_discriminant_plane(scores, weights, labels[-1])
            # Reflect each axis to agree with the previous plane, so that the view changes little.
            signs = np.where(weights @ (points * planes[-1].points) < 0, -1, 1)
            planes.append(build_plane(points * signs, shares))
    return Maps(
        planes[0],
        tuple(planes[1:]),
        weights,
        counts,
        np.array(labels),
        np.array(probabilities),
        sample.is_complete,
        _find_row_labels(blocks, factors) if with_row_labels else (),
    )


def project_on_discriminant_plane(
    scores: Floats, weights: Floats, labels: Ints, ridge: float = RIDGE
) -> tuple[Floats, Floats]:
    """Return centred `scores` on Fisher's two leading axes, and each axis's between-cluster share.

    The axes maximise v'Bv / v'(W + λI)v, where λ is `ridge` times the mean of W's eigenvalues.
    """
    residuals = scores - compute_centres(scores, weights, labels, labels.max() + 1)[labels]
    total, within = ((x.T * weights) @ x for x in (scores, residuals))
    penalty = ridge * max(np.trace(within), TIE_BREAK * np.trace(total)) / len(total) or 1.0
    regularised = within + penalty * np.eye(len(total))
    axes = eigh(total - within + TIE_BREAK * total, regularised)[1][:, :-3:-1]
    variances, within_variances = (np.diag(axes.T @ matrix @ axes) for matrix in (total, within))
    return scores @ axes, safe_divide(variances - within_variances, variances, 0).clip(0, 1)


def compute_centres(points: Floats, weights: Floats, labels: Ints, k: int) -> Floats:
    """Return the (k, columns) weighted means of `points`, with NaN for a cluster without any."""
    members = (labels == np.arange(k)[:, None]) * weights
    return safe_divide(members @ points, members.sum(axis=1, keepdims=True))


def _draw_map_sample(blocks: Blocks[Block], factors: Floats) -> Sample:
    """Return about `MAX_POINTS` distinct rows. `factors` (k,) multiply the sampling rates."""
    return draw_sample(blocks, MAX_POINTS, partial(_get_sampling_factors, factors))


def _get_sampling_factors(factors: Floats, block: Block) -> Floats:
    """Return the entry of `factors` for each row's label, (rows,)."""
    return factors.take(block.labels)


def _find_row_labels(blocks: Blocks[Block], factors: Floats) -> tuple[str, ...]:
    """Return the label of the first occurrence of each row of the map's sample.

    Sampling ignores the values, so the same draw with hashes as values identifies the rows.
    """
    sample = _draw_map_sample(blocks.transform(_replace_values_with_hashes), factors)
    hashes = sample.rows.values[:, 0].view(np.uint64)
    labels: dict[int, str] = {}
    for block_labels in reversed(blocks.map(_find_block_labels, hashes)):
        labels |= block_labels
    return tuple(labels[key] for key in hashes.tolist())


def _replace_values_with_hashes(block: Block) -> Block:
    """Return `block` with the bits of its hashes as its only quantitative feature."""
    return replace(block, rows=block.rows._replace(values=block.hashes.view(float)[:, None]))


def _find_block_labels(block: Block, hashes: Keys) -> dict[int, str]:
    """Return the label of the block's first fitted row with each of `hashes`."""
    indices = np.flatnonzero(np.isin(block.hashes, hashes) & (block.rows.weights > 0))
    keys, first = np.unique(block.hashes[indices], return_index=True)
    return dict(zip(keys.tolist(), map(str, block.row_names[indices[first]]), strict=True))
