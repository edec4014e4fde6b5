"""Build an `OutcomeResult` from labelled rows and an outcome."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.rows import Block
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError
from mirkinstat.interpret.copies import MAX_SAMPLE_ROWS, is_monotone_copy, stack_columns
from mirkinstat.interpret.inference import UNTESTED, adjust_p_values
from mirkinstat.interpret.summary import safe_divide
from mirkinstat.methods.partition.memberships import predict_block_probabilities
from mirkinstat.methods.partition.outcome import survival
from mirkinstat.methods.partition.outcome.columns import Outcome
from mirkinstat.methods.partition.outcome.groups import Groups, Interval, compute_bch_correction
from mirkinstat.methods.partition.outcome.means import Comparison, compare_levels, compare_means
from mirkinstat.methods.partition.outcome.result import INTERVAL_COLUMNS, OutcomeResult
from mirkinstat.report.numbers import format_plural

MAX_CLUSTERS = 50
MAX_CURVE_TIMES = 1_000
MAX_LANDMARK_COUNT = 6
NO_TEST_NOTE = (
    "The clusters were or may have been built from this outcome or a monotone copy of it, so the "
    "tests and the contrasts' intervals are withheld. Make it supplementary in the fit."
)


def build_outcome_result(
    outcome: Outcome,
    blocks: Blocks[Block],
    clusters: pd.Index,
    *,
    model: PartitionModel | None,
    is_sampled: bool,
    untested_features: Collection[Hashable],
) -> OutcomeResult:
    """Compare `outcome` between the labels of `blocks`, BCH-corrected if there is a `model`.

    `untested_features` is empty if the labels are independent of the features.
    """
    if not 2 <= (k := len(clusters)) <= MAX_CLUSTERS:
        raise DataError(f"compare_outcome needs 2 to {MAX_CLUSTERS} clusters; the result has {k}.")
    labels = np.concatenate(blocks.map(_get_labels)).astype(np.int64)
    is_labelled = (labels >= 0) & (outcome.weights > 0)
    is_included = is_labelled & ~np.isnan(outcome.values + outcome.events)
    if len(np.unique(labels[is_included])) < 2:
        name = outcome.features[0].name
        raise DataError(f"The outcome {name!r} has values in fewer than 2 clusters.")
    weights = outcome.weights / (outcome.weights[is_included].mean() if is_sampled else 1)
    correction = None
    if model is not None:
        probabilities = np.vstack(blocks.map(predict_block_probabilities, model, clusters))
        correction = compute_bch_correction(
            labels[is_labelled], probabilities[is_labelled], weights[is_labelled]
        )
    groups = Groups(labels[is_included], weights[is_included], k, is_sampled, correction)
    if model is not None and min(groups.row_counts.min(), groups.sizes.min()) <= 0:
        raise DataError(
            "Cannot correct for classification error: a cluster has too few values of "
            f"{outcome.features[0].name!r}. Pass bch=False to use the labels as they are."
        )
    comparison, responses, survival_fields = _run_comparison(outcome, groups, is_included, clusters)
    notes = [*outcome.notes]
    if excluded_count := int(np.count_nonzero(~is_included)):
        rows = format_plural(excluded_count, "row")
        notes.append(f"Left out for a missing outcome, a missing cluster or weight 0: {rows}.")
    if untested_features and _is_circular(outcome, blocks, untested_features):
        withheld = np.full_like(comparison.p_values, np.nan)
        contrasts = comparison.contrasts._replace(lower=withheld, upper=withheld)
        comparison = Comparison(comparison.estimates, contrasts, withheld, UNTESTED)
        notes.append(NO_TEST_NOTE)
    estimates, contrast_table = _build_tables(comparison, groups, clusters, outcome.levels)
    if outcome.kind == "censored":
        frequencies = outcome.events[is_included] * (1 if is_sampled else groups.weights)
        estimates.insert(1, "events", np.bincount(groups.labels, frequencies, k).astype(np.int64))
    name = str(outcome.features[0].display_name)
    return OutcomeResult(
        method="compare_outcome",
        title=f"{'Survival' if outcome.kind == 'censored' else 'Outcome'} by cluster: {name}",
        decomposition=_decompose_responses(groups, responses, clusters),
        notes=tuple(notes),
        outcome=name,
        outcome_kind=outcome.kind,
        estimates=estimates,
        contrasts=contrast_table,
        test=comparison.test.test,
        p_value=comparison.test.p,
        is_sampled=is_sampled,
        is_corrected=correction is not None,
        **survival_fields,
    )


def _get_labels(block: Block) -> Ints:
    """Return the labels of `block`."""
    return block.labels


def _run_comparison(
    outcome: Outcome, groups: Groups, is_included: Bools, clusters: pd.Index
) -> tuple[Comparison, Floats, dict[str, Any]]:
    """Return the comparison, the responses (rows, m) to decompose, and any survival tables."""
    values = outcome.values[is_included]
    if outcome.kind == "numeric":
        return compare_means(groups, values), values[:, None], {}
    if outcome.kind == "categorical":
        codes, level_count = values.astype(np.int64), len(outcome.levels)
        return compare_levels(groups, codes, level_count), np.eye(level_count)[codes], {}
    sets = survival.RiskSets.from_rows(groups, values, outcome.events[is_included] > 0)
    curves = survival.estimate_survival(sets)
    medians = Interval(*(survival.find_median_times(sets.times, curve) for curve in curves))
    comparison = Comparison(
        medians, *survival.estimate_hazard_ratios(sets), survival.run_log_rank_test(sets)
    )
    curve_indices = np.linspace(0, len(sets.times) - 1, MAX_CURVE_TIMES).round().astype(int)
    tables = {
        name: _build_survival_table(sets, curves, times, clusters)
        for name, times in (
            ("curves", np.union1d(0.0, sets.times[curve_indices])),
            ("survival", _select_landmark_times(sets.times[-1])),
        )
    }
    return comparison, survival.compute_martingale_residuals(sets)[:, None], tables


def _select_landmark_times(max_time: float) -> Floats:
    """Return evenly spaced round times from 0 to at most `max_time`."""
    min_step = max_time / MAX_LANDMARK_COUNT or 1.0
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(min_step))
    step = steps[steps >= min_step][0]
    times: Floats = np.arange(max_time // step + 1) * step
    return times


def _build_survival_table(
    sets: survival.RiskSets, curves: Interval, times: Floats, clusters: pd.Index
) -> pd.DataFrame:
    """Return the rows at risk and the survival of each cluster at `times`."""
    groups = sets.groups
    exits = sets.sum_rows(np.ones(len(groups.labels)) if groups.is_sampled else groups.weights)
    at_risk = groups.row_counts - np.cumsum(exits, axis=0) + exits
    columns: dict[str, Any] = {
        "at_risk": at_risk[np.searchsorted(sets.times, times)].astype(np.int64)
    }
    for name, curve in zip(INTERVAL_COLUMNS, curves, strict=True):
        columns[name] = np.insert(curve, 0, 1, axis=0)[np.searchsorted(sets.times, times, "right")]
    index = pd.MultiIndex.from_product([clusters, times], names=["cluster", "time"])
    return pd.DataFrame({name: cells.T.ravel() for name, cells in columns.items()}, index)


def _build_tables(
    comparison: Comparison, groups: Groups, clusters: pd.Index, levels: tuple[str, ...]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the estimates and the contrasts. Of two `levels`, only the second is tabulated."""
    selected = slice(1, 2) if len(levels) == 2 else slice(None)

    def build_table(keys: dict[str, pd.Index], columns: dict[str, Any]) -> pd.DataFrame:
        if levels:
            row_count, names = len(keys["cluster"]), levels[selected]
            keys = {name: key.repeat(len(names)) for name, key in keys.items()}
            keys["level"] = pd.Index(names * row_count)
            columns = {
                name: np.broadcast_to(cells.T, (len(levels), row_count))[selected].T.ravel()
                for name, cells in columns.items()
            }
        return pd.DataFrame(keys | columns).set_index(list(keys))

    estimates = build_table(
        {"cluster": clusters},
        {"rows": groups.row_counts.astype(np.int64)}
        | dict(zip(INTERVAL_COLUMNS, comparison.estimates, strict=True)),
    )
    contrasts = build_table(
        {"cluster": clusters[groups.pairs[0]], "reference": clusters[groups.pairs[1]]},
        dict(zip(INTERVAL_COLUMNS, comparison.contrasts, strict=True))
        | {"p_unadjusted": comparison.p_values},
    )
    return estimates, contrasts.assign(
        p_value=adjust_p_values(contrasts["p_unadjusted"].to_numpy())
    )


def _decompose_responses(groups: Groups, responses: Floats, clusters: pd.Index) -> Decomposition:
    """Return the scatter of `responses` (rows, m) between and within the assigned clusters."""
    weights = groups.weights
    responses = responses - np.average(responses, axis=0, weights=weights)
    sizes = np.bincount(groups.labels, weights, groups.k)
    sums = np.array([np.bincount(groups.labels, weights * y, groups.k) for y in responses.T])
    means = safe_divide(sums, sizes, 0).T
    return Decomposition(
        float(np.sum(weights @ np.square(responses))),
        pd.Series(sizes * np.square(means).sum(axis=1), clusters, name="contribution"),
        float(np.sum(weights @ np.square(responses - means[groups.labels]))),
    )


def _is_circular(outcome: Outcome, blocks: Blocks[Block], names: Collection[Hashable]) -> bool:
    """Return whether the outcome or event is in `names` or a monotone copy of an active feature."""
    if any(feature.name in names for feature in outcome.features):
        return True
    step = -(-len(outcome.values) // MAX_SAMPLE_ROWS)
    samples, row_counts, quantitative_counts = zip(*blocks.map(_sample_block, step), strict=True)
    block_values = np.split(outcome.values, np.cumsum(row_counts)[:-1])
    return is_monotone_copy(
        np.concatenate([values[::step] for values in block_values]),
        outcome.features[0].kind == "nominal",
        np.vstack(samples),
        quantitative_counts[0],
    )


def _sample_block(block: Block, step: int) -> tuple[Floats, int, int]:
    """Return every `step`-th active row, the row count and the number of quantitative features."""
    rows = block.rows.take(np.arange(0, len(block.labels), step))
    return stack_columns(rows), len(block.labels), rows.values.shape[1]
