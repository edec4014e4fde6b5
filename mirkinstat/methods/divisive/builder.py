"""From a grown tree to a `DivisiveResult`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.input_checks import fit_input_check
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.interpret.scatter import decompose_least_squares
from mirkinstat.interpret.summary import summarise_clusters
from mirkinstat.methods.divisive.result import DivisiveResult
from mirkinstat.methods.divisive.split_rule import SplitRule
from mirkinstat.results.hierarchy import create_split_index
from mirkinstat.results.tree import Tree


def build_divisive_result(
    table: FeatureTable,
    tree: Tree,
    rules: tuple[SplitRule, ...],
    nodes: Ints,
    centres: Floats,
    coefficients: Floats,
    stop_note: str,
) -> DivisiveResult:
    """Summarise the leaves and measure the residual. `nodes` has the leaf of each input row."""
    input_blocks, coding, k = table.blocks.partitions, table.coding, tree.k
    nodes = np.where(np.concatenate([block.labels for block in input_blocks]) < 0, -1, nodes)
    labels = np.append(tree.get_leaf_indices(k), -1).astype(np.int32)[nodes]
    block_labels = np.split(labels, np.cumsum([len(block.labels) for block in input_blocks])[:-1])
    labelled = [
        replace(b, labels=piece) for b, piece in zip(input_blocks, block_labels, strict=True)
    ]
    blocks: Blocks[Block] = Blocks(labelled)
    active = summarise_clusters(
        blocks, "rows", coding, k, approximate_centres=centres[tree.get_leaves(k)]
    )
    scatter = decompose_least_squares(active, table.scatter)
    within = scatter.residual.sum(axis=1)
    gains = pd.Series(
        np.square(coefficients).sum(axis=1), create_split_index(k - 1), name="contribution"
    )
    notes = [*table.notes, stop_note]
    if any(rule.feature is not None for rule in rules) and table.treatment["missing"].any():
        notes.append("A row that lacks a split's feature goes to the side whose mean is nearer.")
    return DivisiveResult(
        method="divisive",
        title="Divisive hierarchy",
        decomposition=Decomposition(table.scatter, gains, float(within.sum())),
        notes=tuple(notes),
        tree=tree,
        nodes=pd.Series(
            nodes, input_blocks[0].index.append([block.index for block in input_blocks[1:]])
        ),
        fork_rules=rules,
        centres=centres,
        node_coefficients=coefficients,
        active=active,
        supplementary=summarise_clusters(blocks, "extra", table.supplementary, k),
        within=within,
        is_weighted=table.weight_type == "sampling",
        scale=table.scale,
        treatment=table.treatment,
        input_check=fit_input_check(blocks, coding, scatter.explained.sum(axis=0)),
    )
