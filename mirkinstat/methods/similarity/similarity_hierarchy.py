"""A divisive hierarchy of a similarity matrix."""

import numpy as np
lazy import pandas as pd

from mirkinstat.data.features.options import Shift, TableLike
from mirkinstat.errors import check_k
from mirkinstat.methods import keep_variable_labels, public_method
lazy from mirkinstat.core.decomposition import Decomposition
lazy from mirkinstat.core.extraction import accumulate_terms
lazy from mirkinstat.methods.similarity.figures import sample_heatmap_data
lazy from mirkinstat.methods.similarity.hierarchy_result import SimilarityHierarchyResult
lazy from mirkinstat.methods.similarity.input import read_similarity, subtract_shift
lazy from mirkinstat.methods.similarity.model import compute_row_statistics
lazy from mirkinstat.methods.similarity.splits import generate_splits
lazy from mirkinstat.methods.similarity.stopping import select_supported_terms
lazy from mirkinstat.results.tree import Tree


@public_method
@keep_variable_labels
def similarity_hierarchy(
    matrix: TableLike,
    k: int | None = None,
    *,
    shift: float | Shift = "mean",
    distances: bool | None = None,
    min_share: float | None = None,
    target_share: float | None = None,
) -> "SimilarityHierarchyResult":
    """Split the entities of a similarity matrix in two, again and again.

    The model is B = Σ μ φφ′ + E, over the constant vector and a three-valued vector φ per split.
    A split into parts of n₁ and n₂ entities has μ = (n₁n₂/n)(b̄₁₁ + b̄₂₂ − 2b̄₁₂), with block
    means that include the diagonal, and T = Σ μ² + L². If B = YY′, μ is Ward's distance.

    Parameters
    ----------
    matrix
        A square matrix of similarities, with or without labels. Every pair needs a value.
    k
        The number of leaves. By default, as many as stand out from noise.
    shift
        What is subtracted first: the "mean" similarity, the "modularity" term
        b_i+·b_+j/b_++, or a number.
    distances
        True converts distances d to max(d) − d. By default the cells are similarities, and a
        matrix that is evidently distances is refused; False accepts it as it is.
    min_share
        Stop before a split that explains less than this share of the scatter.
    target_share
        Stop once the splits explain this share of the scatter.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> b = [[9, 8, 7, 1, 2], [8, 9, 8, 2, 1], [7, 8, 9, 1, 1], [1, 2, 1, 9, 6], [2, 1, 1, 6, 9]]
    >>> ms.similarity_hierarchy(b, 2).labels.tolist()
    [1, 1, 1, 2, 2]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    similarity = read_similarity(matrix, distances)
    similarity.check_complete_pairs("a hierarchy")
    values, notes, entity_count = similarity.values, list(similarity.notes), len(similarity.labels)
    check_k(k, entity_count, "the number of entities")
    if (is_missing := np.isnan(values.diagonal())).any():
        values[is_missing, is_missing] = max_value = np.nanmax(values)
        notes.append(
            f"Empty cells of the diagonal were set to the largest similarity, {max_value:g}."
        )
    shift_value, shift_note = subtract_shift(values, shift)
    total = float(np.vdot(values, values))
    forks = generate_splits(values)
    if k is None and min_share is None and target_share is None:
        entity_indices = np.arange(entity_count)
        extraction = select_supported_terms(
            forks, values, lambda f: [np.isin(entity_indices, c) for c in f.split.children]
        )
    else:
        extraction = accumulate_terms(
            forks,
            total,
            k=None if k is None else k - 1,
            min_share=min_share,
            target_share=target_share,
            exhausted_reason="every entity stood alone",
        )
    node_members = [
        np.arange(entity_count),
        *(child for fork in extraction.terms for child in fork.split.children),
    ]
    tree = Tree(
        np.array([fork.node for fork in extraction.terms], int),
        np.array([float(len(p)) for p in node_members]),
    )
    nodes = np.zeros(entity_count, int)
    for node, members in enumerate(node_members):
        nodes[members] = node
    phi = np.array(
        [
            np.full(entity_count, entity_count**-0.5),
            *(f.split.compute_vector(entity_count) for f in extraction.terms),
        ]
    )
    mu = pd.Series(
        [values.sum() / entity_count, *(f.split.contrast for f in extraction.terms)],
        name="intensity",
    )
    residual = float(compute_row_statistics(values, phi, np.array(mu))[:, 2].sum())
    terms = pd.Index(["Constant", *range(1, tree.k)], name="split")
    order = np.argsort(tree.get_leaf_indices(tree.k)[nodes], kind="stable")
    return SimilarityHierarchyResult(
        method="similarity_hierarchy",
        title="Similarity hierarchy",
        decomposition=Decomposition(
            total, (mu**2).set_axis(terms).rename("contribution"), residual
        ),
        notes=(*notes, shift_note, extraction.stop_reason),
        tree=tree,
        nodes=pd.Series(nodes[np.argsort(similarity.order)], similarity.labels, dtype=int),
        intensities=mu.rename_axis("split"),
        shift=shift_value,
        picture=sample_heatmap_data(similarity, values, order, shift_value),
    )
