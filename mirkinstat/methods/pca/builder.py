"""From fitted components to a `PrincipalResult`."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.input_checks import fit_input_check
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.interpret.summary_tables import build_feature_frame
from mirkinstat.methods.pca.correlations import (
    build_coordinate_frame,
    compute_associations,
    compute_score_sums,
)
from mirkinstat.methods.pca.design_matrix import DesignMatrix
from mirkinstat.methods.pca.projection import Projection
from mirkinstat.methods.pca.result import (
    PrincipalResult,
    ScoredBlock,
    build_score_frame,
    score_block,
)
from mirkinstat.results.component import create_component_index

MAX_BIPLOT_ROWS = 2000
MAX_BIPLOT_GROUPS = 9


class _BlockStatistics(NamedTuple):
    active: tuple[Floats, ...]
    supplementary: tuple[Floats, ...]
    has_missing: bool
    biplot_rows: pd.DataFrame


def build_pca_result(
    table: FeatureTable,
    projection: Projection,
    loadings: Floats,
    explained: Floats,
    spectrum: Floats,
    stop_note: str,
) -> PrincipalResult:
    """Score the rows, measure the residual, and relate every feature to the components."""
    coding, supplementary_coding, components = (
        table.coding,
        table.supplementary,
        create_component_index(len(loadings)),
    )
    scored = table.blocks.transform(score_block, coding, projection).persist()
    block_statistics = scored.map(
        _compute_block_statistics,
        loadings,
        supplementary_coding,
        -(-table.row_count // MAX_BIPLOT_ROWS),
    )
    active, supplementary, has_missing, biplot_rows = zip(*block_statistics, strict=True)
    *sums, errors = _sum_over_blocks(active)
    associations = [compute_associations(coding, *sums)]
    if supplementary_coding.features:
        associations.append(
            compute_associations(supplementary_coding, *_sum_over_blocks(supplementary)[:-1])
        )
    correlations, categories, sizes, determination = (
        _concat_in_column_order(frames, table) for frames in zip(*associations, strict=True)
    )
    contributions = pd.Series(explained.sum(axis=1), components, name="contribution")
    has_unit_weights = not any(has_missing) and table.weight_type is None
    return PrincipalResult(
        method="pca",
        title="Principal components",
        decomposition=Decomposition(table.scatter, contributions, float(errors.clip(0).sum())),
        notes=(*table.notes, stop_note),
        scores=scored.collect(build_score_frame),
        loadings=build_coordinate_frame(loadings, components, coding).T,
        contributions=build_feature_frame(coding.sum_by_feature(explained), components, coding),
        correlations=correlations.set_axis(components, axis=1),
        determination=determination.set_axis(components, axis=1),
        categories=categories.set_axis(components, axis=1),
        category_sizes=sizes["size"],
        spectrum=spectrum,
        coding=coding,
        projection=projection,
        entity_weights=None if has_unit_weights else scored.collect(_entity_weights, loadings),
        drawn=pd.concat(biplot_rows),
        size=table.row_count,
        weight=table.weight,
        scale=table.scale,
        treatment=table.treatment,
        input_check=fit_input_check(table.blocks, coding, coding.sum_by_feature(explained.sum(0))),
    )


def _concat_in_column_order(frames: Sequence[pd.DataFrame], table: FeatureTable) -> pd.DataFrame:
    """Return the concatenated `frames`, with rows in the order of the input's columns."""
    if len(frames) == 1 and list(table.coding.column_indices) == sorted(
        table.coding.column_indices
    ):
        return frames[0]
    frame = pd.concat(frames)
    column_indices = table.treatment.index.get_indexer(frame.index.get_level_values("feature"))
    return frame.iloc[np.argsort(column_indices, kind="stable")]


def _sum_over_blocks(block_sums: Sequence[tuple[Floats, ...]]) -> list[Floats]:
    """Return the elementwise sum over blocks of each array in the tuples."""
    return [reduce(np.add, arrays) for arrays in zip(*block_sums, strict=True)]


def _compute_block_statistics(
    scored: ScoredBlock, loadings: Floats, supplementary_coding: Coding, stride: int
) -> _BlockStatistics:
    """Return a block's score sums, whether it has missing values, and its biplot rows."""
    block, matrix, scores = scored
    active = compute_score_sums(block.rows, matrix, scores, loadings)
    supplementary: tuple[Floats, ...] = ()
    if supplementary_coding.features:
        empty_loadings = np.zeros((0, len(supplementary_coding.shift)))
        supplementary = compute_score_sums(
            block.extra,
            DesignMatrix.from_rows(block.extra, supplementary_coding.dummies),
            scores,
            empty_loadings,
        )
    return _BlockStatistics(
        active,
        supplementary,
        len(matrix.incomplete_features) > 0,
        _select_biplot_rows(block, scores, supplementary_coding, stride),
    )


def _select_biplot_rows(
    block: Block, scores: Floats, supplementary_coding: Coding, stride: int
) -> pd.DataFrame:
    """Return the first two scores of every `stride`-th row and of the extreme rows.

    A further column has the first nominal supplementary feature with few enough levels, if any.
    """
    active = np.flatnonzero(block.rows.weights > 0)
    plane = scores[:, :2]
    active_plane = plane if len(active) == len(plane) else plane[active]
    extremes = [
        active[find_extreme(axis)]
        for axis in active_plane.T
        for find_extreme in (np.argmin, np.argmax)
        if len(active)
    ]
    rows = np.union1d(active[::stride], np.array(extremes, int))
    biplot_rows = pd.DataFrame(
        plane[rows], pd.Index(list(map(str, block.row_names[rows].tolist())))
    )
    for f, feature in enumerate(supplementary_coding.nominal):
        if len(feature.levels) <= MAX_BIPLOT_GROUPS:
            codes: Any = np.maximum(
                block.extra.codes[rows, f] - supplementary_coding.dummies.bounds[f], -1
            )
            biplot_rows[str(feature.display_name)] = pd.Categorical.from_codes(
                codes, pd.Index(feature.levels)
            )
            break
    return biplot_rows


def _entity_weights(scored: ScoredBlock, loadings: Floats) -> pd.DataFrame:
    block, matrix, _ = scored
    weights = matrix.compute_coverage(loadings) * matrix.weights[:, None]
    return pd.DataFrame(weights, block.index, create_component_index(len(loadings)), copy=False)
