"""Plaid layers of a rectangular matrix."""

from typing import Any

import numpy as np
lazy import pandas as pd

from mirkinstat.errors import check_k
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.data.matrices.labelled_matrix import read_labelled_matrix
lazy from mirkinstat.methods.boxes.builder import (
    build_box_result,
    build_missing_value_notes,
    select_boxes,
)
lazy from mirkinstat.methods.boxes.canonical_form import canonicalise_matrix
lazy from mirkinstat.methods.boxes.plaid_model import decompose_scatter
lazy from mirkinstat.methods.boxes.plaid_search import fit_plaid
lazy from mirkinstat.methods.boxes.result import BoxResult
lazy from mirkinstat.methods.boxes.stopping import MAX_LAYERS


@public_method
@keep_variable_labels
def plaid(matrix: Any, k: int | None = None) -> "BoxResult":
    """Find layers: boxes in which each row and each column has an effect of its own.

    A layer adds θ_ij = μ + α_i + β_j to its cells, over a background of the same form that covers
    the matrix. With T the scatter about that background, T = Σg + L², where a complete layer of m
    rows and p columns that overlaps no other contributes g = mpμ² + pΣα² + mΣβ².

    Parameters
    ----------
    matrix
        Numbers on one scale, with labelled rows and columns. Cells may be missing.
    k
        The number of layers besides the background, up to 30. By default, as many as stand out
        from noise.

    Examples
    --------
    >>> import numpy as np
    >>> matrix = np.add.outer(np.arange(12.0), np.arange(10.0))
    >>> matrix[:4, :3] += [5, 6, 7]
    >>> result = plaid(matrix)
    >>> result.intensities.round(3).tolist(), round(result.decomposition.explained, 3)
    ([6.0], 440.0)

    References
    ----------
    Lazzeroni, L. and Owen, A. (2002). Plaid models for gene expression data. Statistica Sinica,
    12, 61-86.
    """
    check_k(k, MAX_LAYERS)
    frame, notes = read_labelled_matrix(matrix)
    canonical = canonicalise_matrix(frame)
    model = fit_plaid(canonical.values, k)
    total, layers, residual = decompose_scatter(model)
    background = model.layers[0]
    level = canonical.origin + background.intensity * canonical.unit

    def build_effect_table(axis: int) -> pd.DataFrame:
        columns = [
            canonical.expand_to_input(layer.compute_centred_effects()[axis], axis, np.nan)
            for layer in [background, *layers]
        ]
        table = pd.DataFrame(np.column_stack(columns) * canonical.unit, frame.axes[axis])
        return table.rename_axis(columns="layer")

    alpha, beta = build_effect_table(0), build_effect_table(1)
    notes.append("The scatter is taken about a background with an effect for each row and column.")
    return build_box_result(
        frame - (level + np.add.outer(alpha[0].to_numpy(), beta[0].to_numpy())),
        canonical,
        select_boxes((layer.box for layer in layers), total, k),
        total * canonical.unit**2,
        residual * canonical.unit**2,
        noun="layer",
        method="plaid",
        title="Plaid layers",
        notes=[*notes, *build_missing_value_notes(frame)],
        background=level,
        row_effects=alpha,
        column_effects=beta,
    )
