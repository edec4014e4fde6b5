"""Trees of rectangles. A box is top, left, height and width; a signal is one pixel wide.

A cut is the height of a box's first part or, if negative, minus its width.
"""

import heapq

import numpy as np

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.jit import kernel

# A cut further from the middle must be better by this factor, so rounding cannot break a tie.
MIN_GAIN_RATIO = 1 + 1e-9


@kernel
def _set_child_boxes(boxes: Ints, node: int, cut: int, t: int) -> None:
    """Write the boxes of split `t`'s two children into `boxes`, which is (nodes, 4)."""
    for side in range(4):
        boxes[2 * t + 1, side] = boxes[2 * t + 2, side] = boxes[node, side]
    axis, size = (0, cut) if cut > 0 else (1, -cut)
    boxes[2 * t + 1, 2 + axis] = size
    boxes[2 * t + 2, axis] += size
    boxes[2 * t + 2, 2 + axis] -= size


@kernel
def _find_best_cut(sums: Floats, top: int, left: int, height: int, width: int, halving: int) -> int:
    """Return the cut that maximises n‖u‖²/(m(n - m)), from summed areas. Ties go to `halving`."""
    bottom, right = top + height, left + width
    best_cut, max_gain = halving, 0.0
    for candidate in range(height + width - 1):
        cut = (
            halving
            if candidate == 0
            else candidate
            if candidate < height
            else height - 1 - candidate
        )
        y, x, fraction = (
            (top + cut, right, cut / height) if cut > 0 else (bottom, left - cut, -cut / width)
        )
        gain = 0.0
        for c in range(sums.shape[2]):
            corner = sums[top, left, c]
            box_sum = sums[bottom, right, c] - sums[bottom, left, c] - sums[top, right, c] + corner
            u = sums[y, x, c] - sums[y, left, c] - sums[top, x, c] + corner - fraction * box_sum
            gain += u * u
        gain /= fraction * (1 - fraction)
        if gain > max_gain * MIN_GAIN_RATIO:
            best_cut, max_gain = cut, gain
    return best_cut


@kernel
def split_level(
    sums: Floats, boxes: Ints, parents: Ints, cuts: Ints, start: int, t: int, depth: int
) -> int:
    """Split the nodes from `start` to 2`t`, and return the new number of splits.

    Without `sums`, boxes are halved: horizontally at even depths and vertically at odd ones.
    """
    for node in range(start, 2 * t + 1):
        top, left, height, width = boxes[node, 0], boxes[node, 1], boxes[node, 2], boxes[node, 3]
        if height > 1 or width > 1:
            is_horizontal = width == 1 or (height > 1 and depth % 2 == 0)
            cut = (height + 1) // 2 if is_horizontal else -((width + 1) // 2)
            if len(sums) and height + width > 3:
                cut = _find_best_cut(sums, top, left, height, width, cut)
            parents[t], cuts[t] = node, cut
            _set_child_boxes(boxes, node, cut, t)
            t += 1
    return t


@kernel
def compute_node_boxes(parents: Ints, cuts: Ints, height: int, width: int) -> Ints:
    """Return the (2·splits + 1, 4) boxes of all nodes."""
    boxes = np.zeros((2 * len(cuts) + 1, 4), np.int32)
    boxes[0, 2], boxes[0, 3] = height, width
    for t in range(len(cuts)):
        _set_child_boxes(boxes, parents[t], cuts[t], t)
    return boxes


@kernel
def encode_pixels(pixels: Floats, boxes: Ints, parents: Ints) -> tuple[Floats, Floats]:
    """Return the (channels,) grand mean and (splits, channels) values a = √(n₁n₂/n)(c₁ - c₂)."""
    channels = pixels.shape[2]
    means, coefficients = np.empty((len(boxes), channels)), np.empty((len(parents), channels))
    for node in range(len(boxes)):
        for c in range(channels):
            means[node, c] = pixels[boxes[node, 0], boxes[node, 1], c]
    for t in range(len(parents) - 1, -1, -1):
        first, second = 2 * t + 1, 2 * t + 2
        n1, n2 = (
            boxes[first, 2] * float(boxes[first, 3]),
            boxes[second, 2] * float(boxes[second, 3]),
        )
        fraction = n2 / (n1 + n2)
        for c in range(channels):
            difference = means[first, c] - means[second, c]
            coefficients[t, c] = np.sqrt(n1 * fraction) * difference
            means[parents[t], c] = means[first, c] - fraction * difference
    return means[0].copy(), coefficients


@kernel
def decode_node_means(mean: Floats, coefficients: Floats, parents: Ints, sizes: Floats) -> Floats:
    """Return the (nodes, channels) means: c₁ = c + √(n₂/(n·n₁))·a, c₂ = c - √(n₁/(n·n₂))·a."""
    means = np.empty((2 * len(parents) + 1, len(mean)))
    means[0] = mean
    for t in range(len(parents)):
        n1, n2 = sizes[2 * t + 1], sizes[2 * t + 2]
        step = np.sqrt(n2 / (n1 + n2) / n1)
        for c in range(len(mean)):
            means[2 * t + 1, c] = means[parents[t], c] + step * coefficients[t, c]
            means[2 * t + 2, c] = means[parents[t], c] - step * n1 / n2 * coefficients[t, c]
    return means


@kernel
def label_pixels(boxes: Ints, parents: Ints) -> Ints:
    """Return the (height, width) leaf indices of the tree that has only the splits in `parents`."""
    is_leaf = np.ones(2 * len(parents) + 1, np.bool_)
    for parent in parents:
        is_leaf[parent] = False
    leaves = np.empty((boxes[0, 2], boxes[0, 3]), np.int32)
    for node in range(len(is_leaf)):
        if is_leaf[node]:
            for y in range(boxes[node, 0], boxes[node, 0] + boxes[node, 2]):
                for x in range(boxes[node, 1], boxes[node, 1] + boxes[node, 3]):
                    leaves[y, x] = node
    return leaves


@kernel
def include_ancestors(parents: Ints, is_kept: Bools) -> Bools:
    """Return a (splits,) mask of the kept splits and their ancestors."""
    is_required = is_kept.copy()
    for t in range(len(parents) - 1, 0, -1):
        if is_required[t]:
            is_required[(parents[t] - 1) // 2] = True
    return is_required


@kernel
def order_best_first(parents: Ints, gains: Floats, max_splits: int) -> Ints:
    """Return up to `max_splits` split indices, in best-first order by contribution."""
    split_of = np.full(2 * len(parents) + 1, -1)
    for t in range(len(parents)):
        split_of[parents[t]] = t
    order = np.zeros(min(max_splits, len(parents)), np.int64)
    queue = [(0.0, 0)]
    for rank in range(len(order)):
        order[rank] = t = heapq.heappop(queue)[1]
        for child_split in split_of[2 * t + 1 : 2 * t + 3]:
            if child_split >= 0:
                heapq.heappush(queue, (-float(gains[child_split]), int(child_split)))
    return order
