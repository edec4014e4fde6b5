"""Build a `ShortFormResult` from labelled rows."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.threads import limit_blas_threads
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.input_checks import fit_input_check
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.engines.distances import expand_dummies
from mirkinstat.errors import DataError
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.methods.partition.labelled_rows import decompose_scatter, draw_labelled_sample
from mirkinstat.methods.partition.short_form.classifier import LinearClassifier
from mirkinstat.methods.partition.short_form.result import (
    ACCURACY_RETENTION,
    RECALL_RETENTION,
    ShortFormResult,
)
from mirkinstat.methods.partition.short_form.selection import (
    FOLD_COUNT,
    Design,
    Discriminant,
    cross_validate,
    select_groups,
)
from mirkinstat.report.numbers import format_list, format_plural, is_number

SAMPLE_SIZE_RANGE = (2_000, 10_000)
MAX_SAMPLE_CELLS = 2_000_000
MIN_SAMPLED_CLUSTER_SIZE = 100
MAX_CURVE_LENGTH = 30
MAX_LEVELS = 100  # a nominal feature with more levels is no candidate


def build_short_form_result(
    blocks: Blocks[Block],
    coding: Coding,
    label_values: pd.Index,
    feature_count: int | None,
    is_frequency: bool,
) -> ShortFormResult:
    """Return the short form of the labelled `blocks`, whose rows are in `coding`."""
    k, features_by_column, notes = len(label_values), *_list_candidates(coding)
    columns = list(features_by_column)
    if k < 2:
        raise DataError("build_short_form needs at least 2 clusters; the partition has 1.")
    if feature_count is not None and not (
        is_number(feature_count) and feature_count in range(1, len(columns) + 1)
    ):
        raise DataError(f"feature_count must be from 1 to {len(columns)}; got {feature_count!r}.")
    sample_size = int(np.clip(MAX_SAMPLE_CELLS // len(coding.features), *SAMPLE_SIZE_RANGE))
    rows, labels = draw_labelled_sample(
        blocks, k, sample_size, is_frequency, MIN_SAMPLED_CLUSTER_SIZE
    )
    if len(labels) < 2 * FOLD_COUNT or len(np.unique(labels)) < k:
        raise DataError(
            f"data must have at least {2 * FOLD_COUNT} labelled rows and all {k} clusters; it has "
            f"{len(labels)} rows in {len(np.unique(labels))}. Pass the table of the fit."
        )
    design = _build_design(rows, labels, coding, features_by_column, k)
    max_count = int(max(min(len(columns), MAX_CURVE_LENGTH), feature_count or 0))
    with limit_blas_threads():
        is_correct, selections = cross_validate(design, max_count)
        order = select_groups(design, max_count)
        memberships = (labels[:, None] == np.arange(k)) * rows.weights[:, None]
        sizes = memberships.sum(axis=0)
        recalls = safe_divide(is_correct @ memberships, sizes)
        accuracies = recalls @ sizes / sizes.sum()
        count = int(feature_count or _choose_feature_count(accuracies, recalls))
        selected = sorted(v for group in order[:count] for v in features_by_column[columns[group]])
        classifier = _fit_classifier(rows, labels, coding, selected, k)

    short_blocks = blocks.transform(_select_block_features, coding, selected)
    clusters = pd.Index(label_values.tolist(), name="cluster", tupleize_cols=False)
    _, scatter, decomposition = decompose_scatter(short_blocks, classifier.coding, clusters)
    curve = {
        "added_feature": [columns[group] for group in order],
        "accuracy": accuracies,
        "min_recall": recalls.min(axis=1),
        "selection_rate": [(selections[:, :count] == g).any(axis=1).mean() for g in order],
    }
    return ShortFormResult(
        method="build_short_form",
        title=f"A short form of {format_plural(count, 'feature')}",
        decomposition=decomposition,
        notes=(f"Selection and cross-validation used {format_plural(len(labels), 'row')}.", *notes),
        features=tuple(columns[group] for group in order[:count]),
        accuracy=float(accuracies[count - 1]),
        curve=pd.DataFrame(curve, pd.RangeIndex(1, max_count + 1, name="feature_count")),
        recall=pd.DataFrame(
            {"size_share": sizes / sizes.sum(), "short_form_recall": recalls[count - 1]}, clusters
        ),
        classifier=classifier,
        label_values=label_values,
        input_check=fit_input_check(short_blocks, classifier.coding, scatter.explained.sum(axis=0)),
        column_labels={f.column: f.label for f in coding.features if f.label and not f.choice},
        candidate_count=len(columns),
        is_count_given=feature_count is not None,
    )


def _list_candidates(coding: Coding) -> tuple[dict[Hashable, list[int]], list[str]]:
    """Return the feature indices of each candidate column, and a note on the other columns."""
    features_by_column: dict[Hashable, list[int]] = {}
    excluded = []
    for v in np.argsort(coding.column_indices, kind="stable").tolist():
        feature = coding.features[v]
        if feature.kind == "nominal" and len(feature.levels) > MAX_LEVELS:
            excluded.append(repr(feature.name))
        else:
            features_by_column.setdefault(feature.column, []).append(v)
    note = f"Not considered, with over {MAX_LEVELS} categories: {format_list(excluded)}."
    if not features_by_column:
        raise DataError(f"No feature can enter a short form. {note}")
    return features_by_column, [note] * bool(excluded)


def _choose_feature_count(accuracies: Floats, recalls: Floats) -> int:
    """Return the least count that retains enough of the best count's accuracy and recalls."""
    best = accuracies.argmax()
    is_sufficient = accuracies >= ACCURACY_RETENTION * accuracies[best]
    is_sufficient &= (recalls >= RECALL_RETENTION * recalls[best]).all(axis=1)
    return int(is_sufficient.argmax()) + 1


def _build_design(
    rows: Rows, labels: Ints, coding: Coding, features_by_column: dict[Hashable, list[int]], k: int
) -> Design:
    """Return `rows` as a dense matrix with a group of coordinates per column."""
    parts = [
        expand_dummies(_select_features(rows, coding, v), _select_coding(coding, v).dummies)
        for v in map(sorted, features_by_column.values())
    ]
    values, widths = np.hstack(parts), [part.shape[1] for part in parts]
    is_observed = np.column_stack([~np.isnan(part).all(axis=1) for part in parts])
    groups = np.split(np.arange(values.shape[1]), np.cumsum(widths)[:-1])
    return Design(np.nan_to_num(values), is_observed, labels, rows.weights, groups, k)


def _fit_classifier(
    rows: Rows, labels: Ints, coding: Coding, selected: list[int], k: int
) -> LinearClassifier:
    """Return the discriminant on the ascending feature indices `selected`."""
    design = _build_design(rows, labels, coding, {"all": selected}, k)
    model = Discriminant.from_design(design, design.groups[0])
    intercepts, slopes = model.compute_coefficients(design.values.shape[1])
    short_coding = _select_coding(coding, selected)
    count, (bounds, off, on) = len(short_coding.quantitative), short_coding.dummies
    # A level's score is that of its dummy at `on` and its feature's other dummies at `off`.
    at_off = short_coding.sum_by_feature(slopes * np.concatenate([np.zeros(count), off]))[:, count:]
    slopes[:, count:] = slopes[:, count:] * (on - off) + np.repeat(at_off, np.diff(bounds), axis=1)
    return LinearClassifier(short_coding, intercepts, slopes)


def _select_coding(coding: Coding, selected: list[int]) -> Coding:
    """Return the coding of the ascending feature indices `selected`."""
    offsets, quantitative = coding.coordinate_offsets, [v for v in selected if v < len(coding.low)]
    coordinates = np.concatenate([np.arange(offsets[v], offsets[v + 1]) for v in selected])
    return Coding(
        tuple(coding.features[v] for v in selected),
        tuple(coding.column_indices[v] for v in selected),
        coding.shift[coordinates],
        coding.unit[coordinates],
        coding.low[quantitative],
        coding.high[quantitative],
        {i: coding.transforms[v] for i, v in enumerate(selected) if v in coding.transforms},
    )


def _select_features(rows: Rows, coding: Coding, selected: list[int]) -> Rows:
    """Return the standardised `rows` in the coding `_select_coding(coding, selected)`."""
    indices, count, bounds = np.array(selected), len(coding.low), coding.dummies.bounds
    nominal = indices[indices >= count] - count
    widths, codes = np.diff(bounds)[nominal], rows.codes.take(nominal, axis=1)
    codes = np.where(codes < 0, -1, codes - bounds[nominal] + np.cumsum(widths) - widths)
    values = rows.values.take(indices[indices < count], axis=1)
    return Rows(values, codes.astype(np.int32), rows.weights)


def _select_block_features(block: Block, coding: Coding, selected: list[int]) -> Block:
    """Return `block` with the `selected` features. Its labels are unchanged."""
    return replace(block, rows=_select_features(block.rows, coding, selected))
