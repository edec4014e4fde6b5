"""A signal or image, coded as a tree of rectangles and a coefficient per split."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.frozen import Frozen
from mirkinstat.core.progress import track_progress
from mirkinstat.methods.spatial import kernels

# Deeper boxes are halved, which avoids quadratic time when each best cut separates one pixel.
MAX_ADAPTIVE_DEPTH = 200


@dataclass(frozen=True, eq=False)
class Tiling(Frozen):
    """The tree and coefficients that decompression needs.

    Attributes
    ----------
    parents
        The node that each split divides, as in `Tree`.
    cuts
        The height of each split's first part or, if negative, minus its width.
    mean, coefficients
        The grand mean and each split's a, by channel. A dropped coefficient is 0.
    """

    height: int
    width: int
    parents: Ints
    cuts: Ints
    mean: Floats
    coefficients: Floats

    @staticmethod
    def from_pixels(pixels: Floats, *, adaptive: bool) -> Tiling:
        """Split down to single pixels, level by level. `pixels` is height × width × channels."""
        height, width, channels = pixels.shape
        split_count, empty = height * width - 1, np.zeros((0, 0, 0))
        sums = np.zeros((height + 1, width + 1, channels)) if adaptive else empty
        if adaptive:
            np.subtract(pixels, pixels[height // 2, width // 2], out=sums[1:, 1:])
            np.cumsum(np.cumsum(sums, axis=0, out=sums), axis=1, out=sums)
        boxes = np.empty((2 * split_count + 1, 4), np.int32)
        boxes[0] = 0, 0, height, width
        parents, cuts = np.empty(split_count, np.int32), np.empty(split_count, np.int32)
        start = completed = 0
        for depth in track_progress(range(split_count), "Levels", total=0):
            level_sums, end = sums if depth < MAX_ADAPTIVE_DEPTH else empty, 2 * completed + 1
            start, completed = (
                end,
                kernels.split_level(level_sums, boxes, parents, cuts, start, completed, depth),
            )
            if completed == split_count:
                break
        return Tiling(height, width, parents, cuts, *kernels.encode_pixels(pixels, boxes, parents))

    @property
    def boxes(self) -> Ints:
        """Each node's top, left, height and width."""
        return kernels.compute_node_boxes(self.parents, self.cuts, self.height, self.width)

    @property
    def sizes(self) -> Floats:
        """Each node's pixel count."""
        boxes = self.boxes
        return np.multiply(boxes[:, 2], boxes[:, 3], dtype=float)

    @property
    def contributions(self) -> Floats:
        """Each split's ‖a‖²."""
        gains: Floats = np.einsum("tc,tc->t", self.coefficients, self.coefficients)
        return gains

    @property
    def nonzero_count(self) -> int:
        """The number of splits whose coefficient is not 0."""
        return int(np.count_nonzero(self.contributions))

    def label_pixels(self, k: int | None = None) -> Ints:
        """Return the (height, width) node indices after `k` - 1 splits."""
        return kernels.label_pixels(self.boxes, self.parents[: k - 1 if k else None])

    def decode_pixels(self, k: int | None = None) -> Floats:
        """Return the (height, width, channels) pixels, from all splits or the first `k` - 1."""
        means = kernels.decode_node_means(self.mean, self.coefficients, self.parents, self.sizes)
        return means.take(self.label_pixels(k), axis=0)

    def select_best_first(self, max_splits: int) -> Tiling:
        """Return the tiling of up to `max_splits` splits, in best-first order by contribution."""
        order = kernels.order_best_first(self.parents, self.contributions, max_splits)
        return self._reorder_splits(order, self.coefficients[order])

    def select_coefficients(self, is_kept: Bools) -> Tiling:
        """Return the tiling with the masked coefficients, and zeros for their other ancestors."""
        order = np.flatnonzero(kernels.include_ancestors(self.parents, is_kept))
        return self._reorder_splits(
            order, np.where(is_kept[order, None], self.coefficients[order], 0.0)
        )

    def _reorder_splits(self, order: Ints, coefficients: Floats) -> Tiling:
        """Return the tiling of the splits in `order`, with renumbered nodes."""
        new_indices = np.zeros(2 * len(self.parents) + 1, np.int32)
        new_indices[2 * order + 1] = np.arange(1, 2 * len(order), 2)
        new_indices[2 * order + 2] = np.arange(2, 2 * len(order) + 1, 2)
        parents = new_indices[self.parents[order]]
        return Tiling(self.height, self.width, parents, self.cuts[order], self.mean, coefficients)
