"""The mapping from rows to component scores, shared by fitting and `transform`."""

from dataclasses import dataclass

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.methods.pca.design_matrix import DesignMatrix, compute_feature_grams
from mirkinstat.methods.pca.kernels import deflate_scores

LOADING_TIE_TOLERANCE = 1e-7  # relative; applies when choosing an axis's sign


@dataclass(frozen=True, eq=False)
class Projection(Frozen):
    """A row's score is z = stretch · ⟨r, a⟩ / (q + ρ(1 - q)).

    r is its residual on observed cells after the earlier components, and q is the share of ‖a‖² on
    those cells. A complete row has q = 1. For another, ρ = 0 would be least squares, which is
    unstable when q is small.

    Attributes
    ----------
    axes
        The unit vectors a, a row per component.
    damping
        ρ: the mean variance of the directions still unexplained, over the component's own.
    stretch
        The factor that gives the loadings unit norm: 1 for a table without missing values.
    """

    axes: Floats
    damping: Floats
    stretch: Floats

    def compute_scores(self, matrix: DesignMatrix) -> Floats:
        """Return the scores (rows, k)."""
        axes = self.axes
        scores, gram = matrix.project_rows(axes), axes @ axes.T
        if len(matrix.incomplete_features) or not np.allclose(gram, np.eye(len(axes)), 0, 1e-12):
            feature_grams = compute_feature_grams(axes, matrix.starts, matrix.incomplete_features)
            deflate_scores(scores, matrix.missing_mask, gram, feature_grams, np.array(self.damping))
        return scores if (self.stretch == 1).all() else scores * self.stretch


def get_axis_sign(axis: Floats, coding: Coding) -> float:
    """Return the sign that makes the largest entry of `axis` positive, for any column order.

    Ties go to quantitative features, then to rarer levels, then to the first name.
    """
    magnitudes, starts = np.abs(axis), coding.coordinate_offsets

    def get_sort_key(j: int) -> tuple[float, str]:
        feature = coding.features[np.searchsorted(starts, j, "right") - 1]
        return round(coding.shift[j], 9) if feature.kind == "nominal" else 0.0, str(feature.name)

    largest = min(
        np.flatnonzero(magnitudes >= (1 - LOADING_TIE_TOLERANCE) * magnitudes.max()).tolist(),
        key=get_sort_key,
    )
    return -1.0 if axis[largest] < 0 else 1.0
