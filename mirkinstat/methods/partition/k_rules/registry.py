"""The rules for the number of clusters, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import cast

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.default_rule.final_fit import select_partition
from mirkinstat.engines.default_rule.search import PartitionSearch
from mirkinstat.engines.kmeans.anomalous_patterns import extract_anomalous_patterns
from mirkinstat.engines.kmeans.final_fit import fit_from_patterns
from mirkinstat.engines.kmeans.medians import centre_on_median
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.methods.partition.k_rules import indices
from mirkinstat.methods.partition.k_rules.gap import compute_gap_statistic
from mirkinstat.methods.partition.k_rules.kmeans_runs import KMeansRuns, SelectionSample, run_kmeans
from mirkinstat.methods.partition.k_rules.options import K_RULE_NAMES, KRuleName, KSelectionOptions
from mirkinstat.methods.partition.k_rules.result import HARTIGAN_THRESHOLD, RULE_TITLES
from mirkinstat.methods.partition.validated_fit import build_path_table
from mirkinstat.report.numbers import format_count

MAXIMISED_INDICES: dict[KRuleName, Callable[[KMeansRuns], pd.Series]] = {
    "calinski_harabasz": indices.compute_calinski_harabasz,
    "jump": indices.compute_jump,
    "silhouette": indices.compute_silhouette,
    "consensus_area": indices.compute_consensus_area,
    "consensus_monti": indices.compute_consensus_monti,
    "consensus_mean": indices.compute_consensus_mean,
}
MAX_PATTERN_RATIO = 1.15  # adjusted iK-Means: patterns per cluster of Hartigan's K


@dataclass(frozen=True)
class KChoice:
    """The clustering that a rule selects.

    Attributes
    ----------
    centres
        In the table's standardised coordinates.
    indices
        What the rule ranked K by, if anything: a row per K.
    l1
        Whether rows go to these centres by city-block distance.
    model
        What assigns the rows, if they need not go to the nearest centre.
    """

    centres: Floats
    indices: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
    l1: bool = False
    model: PartitionModel | None = None


class KSelector:
    """Apply the rules to one table, sharing a lazily computed sample and K-Means runs."""

    def __init__(self, table: FeatureTable, options: KSelectionOptions) -> None:
        self.table = table
        self.get_sample = get_sample = cache(partial(SelectionSample.draw_from, table, options))
        self.get_runs = cache(lambda: run_kmeans(get_sample(), options))

    def apply_rule(self, rule: KRuleName) -> KChoice:
        """Return the clustering that `rule` selects."""
        match rule:
            case "default":
                return _choose_by_default_rule(self.table)
            case "hartigan":
                return _choose_by_hartigan(self.get_runs())
            case "gap":
                return _choose_by_gap(self.get_runs())
            case "ikmeans" | "ikmeans_l1":
                return _choose_by_ikmeans(self.get_sample(), l1=rule == "ikmeans_l1")
            case "ikmeans_adjusted":
                return _choose_by_ikmeans(
                    self.get_sample(),
                    max_patterns=MAX_PATTERN_RATIO
                    * len(_choose_by_hartigan(self.get_runs()).centres),
                )
            case _:
                return _choose_by_maximum(rule, self.get_runs())

    def build_notes(self) -> tuple[str, ...]:
        """Return the notes on sampling and on the effective sample size."""
        points, notes = self.get_sample(), []
        if not points.is_complete:
            notes.append(
                f"The rules ran on a sample of {format_count(len(points.entity_weights))} of the "
                f"{format_count(self.table.row_count)} rows, weighted to stand for all. "
                "The indices and the scatter are those of the sample."
            )
        elif self.table.weight_type == "sampling":
            notes.append(
                f"In the indices, N is the effective size, {format_count(round(points.size))}."
            )
        return tuple(notes)


def parse_rule_names(names: Sequence[str] | str) -> tuple[KRuleName, ...]:
    """Return `names` validated and deduplicated, in their given order."""
    rules = list(names) if pd.api.types.is_list_like(names) else [names]
    if not rules:
        raise DataError(f"rules is empty. Choose from: {', '.join(K_RULE_NAMES)}.")
    for name in rules:
        if not isinstance(name, str) or name not in K_RULE_NAMES:
            raise make_unknown_name_error("rule", name, K_RULE_NAMES)
    return cast(tuple[KRuleName, ...], tuple(dict.fromkeys(rules)))


def _choose_by_default_rule(table: FeatureTable) -> KChoice:
    """Return the clustering that `cluster` selects."""
    search = PartitionSearch(table)
    fit, structure, _ = select_partition(search, None)
    note = "The default rule finds no more structure than noise would have, and takes one cluster."
    return KChoice(
        fit.classifier.cluster_centres,
        build_path_table(search)[["default_score"]],
        (note,) if structure == "none" else (),
        model=fit.classifier,
    )


def _choose_by_maximum(rule: KRuleName, runs: KMeansRuns) -> KChoice:
    """Return the clustering at the K that maximises the index of `rule`."""
    index = MAXIMISED_INDICES[rule](runs).reindex(runs.k_values)
    k = int(runs.k_values[int(index.fillna(-np.inf).round(10).argmax())])
    is_at_boundary = k == runs.k_values[-1] and k + 1 in runs.best and len(runs.k_values) > 1
    note = f"{RULE_TITLES[rule]} peaks at {k}, the largest K tried: it may rise further."
    return KChoice(
        runs.best[k].fit.centres, index.to_frame(rule), (note,) if is_at_boundary else ()
    )


def _choose_by_hartigan(runs: KMeansRuns) -> KChoice:
    """Return the clustering at the first K with an index below the threshold, else the minimum."""
    index = indices.compute_hartigan(runs).reindex(runs.k_values)
    meets_criterion = index < HARTIGAN_THRESHOLD
    k = int(
        runs.k_values[int(meets_criterion.argmax() if meets_criterion.any() else index.argmin())]
    )
    note = (
        f"Hartigan's index never falls below {HARTIGAN_THRESHOLD}, so its rule takes the K where "
        f"it is least, {k}."
    )
    return KChoice(
        runs.best[k].fit.centres,
        index.to_frame("hartigan"),
        () if meets_criterion.any() else (note,),
    )


def _choose_by_gap(runs: KMeansRuns) -> KChoice:
    """Return the clustering at the first K with Gap(K) ≥ Gap(K+1) - s(K+1), else the last K."""
    frame = compute_gap_statistic(runs)
    stops = ~(frame["gap"] < (frame["gap"] - frame["gap_error"]).shift(-1))
    meets_criterion = stops.reindex(runs.k_values)
    k = int(runs.k_values[int(meets_criterion.argmax()) if meets_criterion.any() else -1])
    notes = []
    if not meets_criterion.any():
        notes.append(f"The gap statistic is still rising at {k}, the largest K tried.")
    if (preceding_k := int(runs.k_values[0]) - 1) and stops.get(preceding_k, False):
        notes.append(f"The gap statistic would already stop at K = {preceding_k}, below the range.")
    return KChoice(runs.best[k].fit.centres, frame.reindex(runs.k_values), tuple(notes))


def _choose_by_ikmeans(
    points: SelectionSample, *, l1: bool = False, max_patterns: float = np.inf
) -> KChoice:
    """Return iK-Means from the largest non-singleton patterns, at most `max_patterns`."""
    table = centre_on_median(points.to_table()) if l1 else points.to_table()
    patterns = list(extract_anomalous_patterns(table.rows, table.coding, l1=l1))
    sizes = np.floor([pattern.weight / points.row_weight + 1e-9 for pattern in patterns])
    max_discarded_size = (
        max(1, np.sort(sizes)[::-1][int(max_patterns)]) if len(sizes) > max_patterns else 1
    )
    large_patterns = [
        pattern for pattern, size in zip(patterns, sizes, strict=True) if size > max_discarded_size
    ]
    centres = fit_from_patterns(
        table, large_patterns or [patterns[np.argmax(sizes)]], l1=l1
    ).centres
    origin = (table.coding.shift - points.source.coding.shift) / table.coding.unit
    return KChoice(centres + origin, l1=l1)
