"""Divisive clustering, as the extraction of an orthonormal basis."""

from operator import attrgetter
from typing import Literal, Unpack

import numpy as np

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError, check_k
from mirkinstat.methods import public_method
lazy from mirkinstat.core.extraction import accumulate_terms
lazy from mirkinstat.data.features.table import FeatureTable, prepare_table
lazy from mirkinstat.engines.default_rule.search import PartitionSearch
lazy from mirkinstat.methods.divisive.builder import build_divisive_result
lazy from mirkinstat.methods.divisive.nodes import create_root_node
lazy from mirkinstat.methods.divisive.result import DivisiveResult
lazy from mirkinstat.methods.divisive.split_rule import find_leaves
lazy from mirkinstat.methods.divisive.split_search import SplitFinder
lazy from mirkinstat.results.tree import Tree, grow_tree

MAX_LEAVES = 20_000
MAX_CENTRE_CELLS = 20_000_000  # the limit on leaves × coordinates
ZERO_SCATTER_TOLERANCE = 1e-24  # a share of the scatter below this is rounding error
MIN_TESTABLE_ROWS = 20  # the structure test has no power below this row count


@public_method
def divisive(
    data: TableLike,
    k: int | None = None,
    *,
    split: Literal["2-means", "principal", "principal-zero", "feature"] = "2-means",
    target_share: float | None = None,
    min_share: float | None = None,
    **options: Unpack[TableOptions],
) -> "DivisiveResult":
    """Grow a hierarchy by always splitting the leaf whose best split contributes most.

    Splitting a node into parts of weight n₁ and n₂ with means c₁ and c₂ contributes
    (n₁n₂/n)·d(c₁, c₂), and T = Σ contributions + L², the scatter within the leaves.

    Parameters
    ----------
    data
        A table with a row per entity.
    k
        The number of leaves. By default as many as `cluster` finds clusters, which is one if they
        explain no more than those of noise. Fewer than 20 rows are split without that test.
    split
        "2-means"; "principal", the best cut of the node's principal direction; "principal-zero",
        its cut at the mean; or "feature", a threshold or category of one feature, which makes a
        tree that can be read as rules.
    target_share
        Stop once the splits explain this share of the scatter, such as 0.8.
    min_share
        Stop before a split that explains less than this share.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> iris = ms.datasets.load("iris").drop(columns="Species")
    >>> result = ms.divisive(iris, 2, split="feature", scale="none")
    >>> result.rules[1], round(result.decomposition.share, 6)
    ('Petal.Length ≤ 3.3', 0.77641)

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck.
    """
    table = prepare_table(data, options)
    table.require_in_memory("divisive")
    width = len(table.coding.shift)
    max_leaves = min(MAX_LEAVES, MAX_CENTRE_CELLS // width)
    check_k(k, max_leaves, "the limit for this table")
    if k and k > table.row_count:
        raise DataError(f"k is {k}, but there are at most {table.row_count} distinct rows.")
    is_default = k is None and target_share is None and min_share is None
    leaf_count, reason = _select_leaf_count(table) if is_default else (k or max_leaves, "")
    rows, root, row_indices = create_root_node(table)
    splitter = SplitFinder(rows, table.coding, split, ZERO_SCATTER_TOLERANCE * table.scatter)
    extraction = accumulate_terms(
        grow_tree(
            root,
            splitter.find_best_split,
            attrgetter("scatter_bound"),
            splitter.estimate_gain_bound,
        ),
        table.scatter,
        k=min(leaf_count, max_leaves) - 1,
        min_share=min_share,
        target_share=target_share,
        exhausted_reason="the rows of each leaf agree wherever they are observed",
    )
    forks, stop_note = extraction.terms, extraction.stop_reason
    if is_default and len(forks) + 1 == leaf_count:
        stop_note = f"{reason} Give k for a tree of another size."
    elif k is None and len(forks) + 1 == max_leaves:
        stop_note = f"Extraction stopped at the limit of {max_leaves:,} leaves."
    elif k and len(forks) + 1 < k and target_share is None and min_share is None:
        raise DataError(f"k is {k}, but there are only {len(forks) + 1} distinct rows.")

    nodes = [root, *(child for fork in forks for child in fork.split.children)]
    tree = Tree(np.array([fork.node for fork in forks], int), np.array([n.weight for n in nodes]))
    rules = tuple(fork.split.rule for fork in forks)
    row_leaves = np.full(len(row_indices), -1, np.int32)
    for leaf in tree.get_leaves(tree.k):
        row_leaves[nodes[leaf].members] = leaf
    zero_weight_rows = np.flatnonzero(row_leaves < 0)
    row_leaves[zero_weight_rows] = find_leaves(
        rows.take(zero_weight_rows), tree, rules, table.coding
    )
    centres = np.array([node.centre for node in nodes])
    coefficients = np.array([fork.split.coefficient for fork in forks]).reshape(-1, width)
    return build_divisive_result(
        table, tree, rules, row_leaves[row_indices], centres, coefficients, stop_note
    )


def _select_leaf_count(table: FeatureTable) -> tuple[int, str]:
    """Return the K that `cluster` selects, and the report note that explains it."""
    search = PartitionSearch(table, "kmeans", keep_units=True)
    ranked = search.rank()
    structure, k = (search.assess_structure(ranked[0])[0], ranked[0].k) if ranked else ("none", 1)
    prefix = "The tree has as many leaves as cluster finds clusters with K-Means in these units"
    if structure != "none":
        return k, f"{prefix}. The evidence for those clusters is {structure}."
    if table.effective_size < MIN_TESTABLE_ROWS:
        note = "The rule of cluster chose the number of leaves, but so few rows could be noise."
        return k, note
    return 1, "No split is made, since cluster finds no more structure here than in noise."
