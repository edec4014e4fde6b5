"""Signals and images as hierarchies of intervals and rectangles."""

from typing import Any, Literal

import numpy as np

from mirkinstat.errors import check_k
from mirkinstat.methods import public_method
lazy from mirkinstat.methods.spatial.figures import Thumbnail
lazy from mirkinstat.methods.spatial.input import read_pixels
lazy from mirkinstat.methods.spatial.result import (
    MAX_TABLE_SPLITS,
    SpatialResult,
    build_tiling_fields,
    compress_tiling,
    compute_squared_error,
)
lazy from mirkinstat.methods.spatial.tiling import Tiling


@public_method
def spatial_hierarchy(
    array: Any,
    k: int | None = None,
    *,
    split: Literal["halving", "adaptive"] = "halving",
    keep: int | None = None,
    target_share: float | None = None,
    levels: int | None = None,
    kind: Literal["signal", "image"] | None = None,
) -> "SpatialResult":
    """Code a signal or image by splitting it into intervals or rectangles, and compress it.

    Each split has the coefficient a = √(n₁n₂/n)(c₁ - c₂), and the squared error of a
    reconstruction is Σ‖a‖² over the dropped ones. By default none is dropped.

    Parameters
    ----------
    array
        A signal, a grey image, or a colour image as height × width × channels.
    k
        Stop at this many pieces, always splitting the one whose split contributes most.
    split
        "halving" gives the Haar basis of a signal and the quad-tree of an image. "adaptive" cuts
        each piece where the cut contributes most.
    keep
        Keep this many of the largest coefficients.
    target_share
        Keep the fewest coefficients that explain this share of the scatter, such as 0.99.
    levels
        Keep only this many levels of the tree. A level of a quad-tree counts as two.
    kind
        Whether two dimensions are a signal with a column per channel, or a grey image. By default
        an image, unless they are a table of at most four columns.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.spatial_hierarchy([4.0, 6.0, 10.0, 12.0], keep=1)
    >>> result.reconstruct().tolist(), result.decomposition.residual
    ([5.0, 5.0, 11.0, 11.0], 4.0)

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck.
    """
    pixels, layout, notes = read_pixels(array, kind)
    size, is_adaptive = pixels.shape[0] * pixels.shape[1], split == "adaptive"
    check_k(k, size, f"the size of the {layout.kind}")
    tiling = Tiling.from_pixels(pixels, adaptive=is_adaptive)
    centred = pixels - tiling.mean
    total = float(np.einsum("ijc,ijc->", centred, centred))
    if is_adaptive:
        tiling = tiling.select_coefficients(tiling.contributions > 0)
    if k is not None:
        tiling = tiling.select_best_first(k - 1)
        if len(tiling.cuts) + 1 < k:
            notes.append(f"The {layout.kind} is constant on each of {len(tiling.cuts) + 1} pieces.")
    tiling = compress_tiling(tiling, total, keep, target_share, levels)
    if is_adaptive and k is None:
        tiling = tiling.select_best_first(size)
    if size > MAX_TABLE_SPLITS:
        notes.append(
            f"Tables list at most {MAX_TABLE_SPLITS:,} splits; the result's splits has all."
        )
    return SpatialResult(
        method="spatial_hierarchy",
        title=f"Spatial hierarchy of {'a signal' if layout.kind == 'signal' else 'an image'}",
        notes=tuple(notes),
        layout=layout,
        is_adaptive=is_adaptive,
        original=Thumbnail.from_pixels(pixels, layout.kind),
        **build_tiling_fields(tiling, total, compute_squared_error(pixels, tiling)),
    )
