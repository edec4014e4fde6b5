"""The standardised feature table, which is the input of every feature-based method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.column_kernels import hash_rows
from mirkinstat.data.features.column_statistics import (
    ColumnStatistics,
    compute_column_statistics,
    generate_salts,
)
from mirkinstat.data.features.feature import MISSING, Feature
from mirkinstat.data.features.feature_options import (
    describe_feature_options,
    fit_transforms,
    resolve_feature_weights,
    resolve_transform_names,
)
from mirkinstat.data.features.missing_codes import mask_missing_codes
from mirkinstat.data.features.options import (
    TABLE_DEFAULTS,
    Scale,
    TableLike,
    TableOptions,
    TransformMode,
    WeightType,
)
from mirkinstat.data.features.roles import Roles, assign_roles
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.data.features.scaling import fit_coding
from mirkinstat.data.features.treatment import (
    build_treatment_table,
    compute_feature_scatter,
    format_row_notes,
    select_usable_columns,
    summarise_columns,
)
from mirkinstat.data.sources.factory import open_source
from mirkinstat.errors import DataError


@dataclass(frozen=True, kw_only=True)
class FeatureTable:
    """Standardised rows in blocks, with their coding and summary statistics.

    Attributes
    ----------
    coding, supplementary
        The coding of the blocks' `rows` and of their `extra`.
    row_count, weight, squared_weight
        The number of rows in the fit, their Σw and their Σw².
    observed_cell_count
        The count of observed active values in those rows.
    scatter
        T, the weighted sum of squares of the active features.
    weight_type
        None when no weights were given.
    given_labels
        The user-supplied labelling. A block's labels are indices into its levels.
    treatment
        A row per input column: its kind, role, levels, missing cells and share of the scatter.
    """

    blocks: Blocks[Block]
    coding: Coding
    supplementary: Coding
    scale: Scale
    row_count: int
    weight: float
    squared_weight: float
    observed_cell_count: int
    scatter: float
    weight_type: WeightType | None
    given_labels: Feature | None
    treatment: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size, or the total weight for frequency weights."""
        if self.weight_type == "frequency":
            return self.weight
        return self.weight / self.squared_weight * self.weight

    @property
    def row_weight(self) -> float:
        """The weight of one row: the minimum if all weights are multiples of it, else the mean."""
        if self.weight_type != "sampling":
            return 1.0
        min_weight = min(self.blocks.map(_find_min_weight))
        return (
            self.weight / self.row_count
            if self.blocks.sum(_count_non_multiples, min_weight)
            else min_weight
        )

    @property
    def rows(self) -> Blocks[Rows]:
        """The blocks of active features."""
        return self.blocks.transform(attrgetter("rows"))

    def gather_rows(self, method: str) -> Rows:
        """Return a concatenated copy of the active rows, for a `method` that cannot use blocks."""
        self.require_in_memory(method)
        return Rows.concatenate([block.rows for block in self.blocks.partitions])

    def require_in_memory(self, method: str) -> None:
        """Raise `DataError`, naming `method`, if the blocks are on Dask."""
        if not self.blocks.in_memory:
            raise DataError(
                f"{method} cannot run on Dask. Pass data.compute(), or use cluster, kmeans, "
                "ikmeans with least squares, explain or pca."
            )


def prepare_table(
    data: TableLike,
    options: TableOptions,
    *,
    labels: Any = None,
    default_transform: TransformMode = "none",
) -> FeatureTable:
    """Infer the features of `data`, validate and standardise them.

    `labels` is a column name or a vector. `default_transform` applies to the columns for which
    `options` gives no transform.
    """
    settings: dict[str, Any] = TABLE_DEFAULTS | dict(options)
    scale = settings["scale"]
    source = open_source(data)
    roles = assign_roles(source, options, labels)
    feature_weights = resolve_feature_weights(settings["feature_weights"], roles, source.columns)
    transform_names = resolve_transform_names(
        options.get("transform"), default_transform, roles.active, source.columns
    )
    raw_blocks = source.split_into_blocks().transform(roles.read_block).persist()
    counts = raw_blocks.sum(_count_rows)
    row_count, positive_weight_count, fractional_weight_count, unlabelled_count = (
        int(count) for count in counts[:4]
    )
    _check_row_counts(
        row_count, positive_weight_count, fractional_weight_count, settings["weight_type"]
    )
    raw_blocks, extremes = mask_missing_codes(raw_blocks, roles, scale)
    notes = [*source.notes, *roles.notes]
    column_indices = {name: index for index, name in enumerate(source.columns)}

    active_statistics = compute_column_statistics(
        raw_blocks, "rows", roles.active, extremes["rows"], detect_outliers=scale == "balanced"
    )
    if transforms := fit_transforms(raw_blocks, roles.active, active_statistics, transform_names):
        active_statistics = compute_column_statistics(
            raw_blocks,
            "rows",
            roles.active,
            extremes["rows"],
            detect_outliers=scale == "balanced",
            transforms=transforms,
        )
    supplementary_statistics = compute_column_statistics(
        raw_blocks,
        "extra",
        roles.supplementary,
        extremes["extra"],
        detect_outliers=scale == "balanced",
    )
    columns = summarise_columns(roles.active, active_statistics) | summarise_columns(
        roles.supplementary, supplementary_statistics
    )
    retained_names = select_usable_columns(roles, columns, notes)
    coding, supplementary = (
        fit_coding(
            features,
            statistics,
            scale,
            retained_names=retained_names,
            column_indices=column_indices,
            integer_weights=not fractional_weight_count,
            transforms=feature_transforms,
            feature_weights=feature_weights,
        )
        for features, statistics, feature_transforms in (
            (roles.active, active_statistics, transforms),
            (roles.supplementary, supplementary_statistics, {}),
        )
    )
    salts = generate_salts(roles.active, active_statistics, retained_names)
    blocks = (
        raw_blocks.make_writable()
        .transform(_standardise_block, roles, coding, supplementary, active_statistics, salts)
        .persist()
    )
    _, size, _, final_unlabelled_count, weight, squared_weight = blocks.sum(_count_rows)

    missing_counts = {
        name: positive_weight_count - column.observed_count
        for name, column in columns.items()
        if name in retained_names
    }
    notes += active_statistics.notes + supplementary_statistics.notes
    notes += format_row_notes(
        missing_count=sum(missing_counts.values()),
        unlabelled_count=unlabelled_count,
        zero_weight_count=row_count - positive_weight_count - unlabelled_count,
        all_missing_count=int(final_unlabelled_count) - unlabelled_count,
    )
    scatter = compute_feature_scatter(coding, columns)
    treatment = build_treatment_table(
        source.columns, roles, columns, retained_names, positive_weight_count, scatter
    )
    treatment, option_notes = describe_feature_options(
        treatment,
        {coding.features[v].name: transform.name for v, transform in coding.transforms.items()},
        feature_weights,
    )
    return FeatureTable(
        blocks=blocks,
        coding=coding,
        supplementary=supplementary,
        scale=scale,
        row_count=int(size),
        weight=float(weight),
        squared_weight=float(squared_weight),
        observed_cell_count=sum(
            columns[feature.name].observed_count for feature in coding.features
        ),
        scatter=sum(scatter.values()),
        weight_type=settings["weight_type"] if roles.weights else None,
        given_labels=roles.labels,
        treatment=treatment,
        notes=(*notes, *option_notes),
    )


def _find_min_weight(block: Block) -> float:
    """Return the block's minimum positive weight, or inf if it has none."""
    return float(block.rows.weights.min(initial=np.inf, where=block.rows.weights > 0))


def _count_non_multiples(block: Block, unit: float) -> int:
    """Return the number of weights in the block that are not integer multiples of `unit`."""
    multiples = block.rows.weights / unit
    return int(np.count_nonzero(np.abs(multiples - multiples.round()) > 1e-9))


def _count_rows(block: Block) -> Floats:
    """Return (6,): counts of all, positive-weight, fractional-weight, unlabelled rows; Σw; Σw²."""
    weights = block.rows.weights
    masks = (weights > 0, weights != np.floor(weights), block.labels < 0)
    counts = [np.count_nonzero(mask) for mask in masks]
    return np.array([len(weights), *counts, weights.sum(), np.square(weights).sum()])


def _check_row_counts(
    row_count: int,
    positive_weight_count: int,
    fractional_weight_count: int,
    weight_type: WeightType,
) -> None:
    """Raise `DataError` for fewer than 2 usable rows, or for fractional frequency weights."""
    if row_count < 2:
        description = "only one row" if row_count else "no rows"
        raise DataError(f"The table has {description}. At least two are needed.")
    if positive_weight_count < 2:
        raise DataError(
            f"Only {positive_weight_count} of the {row_count} rows can be used: the others have "
            "weight 0 or no label. At least two rows are needed."
        )
    if fractional_weight_count and weight_type == "frequency":
        raise DataError(
            f"Frequency weights must be whole numbers, but {fractional_weight_count} are not. "
            'Use weight_type="sampling".'
        )


def _standardise_block(
    block: Block,
    roles: Roles,
    coding: Coding,
    supplementary: Coding,
    statistics: ColumnStatistics,
    salts: Any,
) -> Block:
    """Return the block standardised in place, with row hashes; unlabelled rows get weight 0."""
    raw = _restrict_to_coding(block.rows, roles.active, coding)
    quantitative_indices = _find_feature_indices(roles.active, coding.quantitative)
    hashes = hash_rows(
        raw.values,
        raw.codes,
        statistics.minimum[quantitative_indices],
        statistics.maximum[quantitative_indices],
        salts,
    )
    rows, labels = coding.standardise_rows(raw)
    extra, _ = supplementary.standardise_rows(
        _restrict_to_coding(block.extra, roles.supplementary, supplementary)
    )
    # A row with a given label is a member of its group even without an observed value.
    labels = block.labels if roles.labels else labels
    rows.weights[labels < 0] = 0
    return replace(block, rows=rows, extra=extra, labels=labels, hashes=hashes)


def _find_feature_indices(features: Sequence[Feature], subset: Sequence[Feature]) -> list[int]:
    """Return the indices in `features` of the features whose names occur in `subset`."""
    names = {feature.name for feature in subset}
    return [index for index, feature in enumerate(features) if feature.name in names]


def _restrict_to_coding(raw: Rows, features: Sequence[Feature], coding: Coding) -> Rows:
    """Return `raw` without the features and levels that `coding` excludes."""
    quantitative_count = raw.values.shape[1]
    quantitative_indices = _find_feature_indices(features, coding.quantitative)
    values = (
        raw.values
        if len(quantitative_indices) == quantitative_count
        else raw.values.take(quantitative_indices, axis=1)
    )
    nominal_indices = _find_feature_indices(features, coding.nominal)
    codes = raw.codes
    if len(nominal_indices) < codes.shape[1]:
        codes = codes.take(np.array(nominal_indices, int) - quantitative_count, axis=1)
    for column, (index, feature) in enumerate(zip(nominal_indices, coding.nominal, strict=True)):
        if len(levels := features[index].levels) > len(feature.levels):
            code_map: Ints = np.append(
                pd.Index(feature.levels).get_indexer(pd.Index(levels)), MISSING
            )
            codes[:, column] = code_map[np.maximum(codes[:, column], MISSING)]
    return Rows(values, codes, raw.weights)
