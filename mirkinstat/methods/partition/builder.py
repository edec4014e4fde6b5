"""Build a `PartitionResult` from a labelled table."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mirkinstat import __version__
from mirkinstat.arrays import Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.features.input_checks import fit_input_check
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.sample import Sample, draw_sample
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.kmeans.classifier import Classifier
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError
from mirkinstat.interpret.copies import find_monotone_copies
from mirkinstat.interpret.distributions import summarise_distributions
from mirkinstat.interpret.labels import (
    LABEL_NAME,
    collect_labels,
    encode_given_labels,
)
from mirkinstat.interpret.scatter import decompose_least_moduli, decompose_least_squares
from mirkinstat.interpret.summary import (
    ClusterSummary,
    add_skewness,
    safe_divide,
    summarise_clusters,
)
from mirkinstat.methods.partition.describe.principal_plane import project_on_principal_plane
from mirkinstat.methods.partition.describe.rules import find_rules
from mirkinstat.methods.partition.describe.typical_members import find_typical_members
from mirkinstat.methods.partition.evidence import Evidence
from mirkinstat.methods.partition.memberships import fit_memberships
from mirkinstat.methods.partition.mixture_summary import MixtureSummary
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.report.numbers import format_list, format_plural

TITLES = {
    "cluster": "Cluster analysis",
    "fit_mixture": "Mixture clusters",
    "kmeans": "K-Means clusters",
    "ikmeans": "iK-Means clusters",
    "anomalous_clusters": "Anomalous clusters",
}
SAMPLE_SIZE_RANGE = (2_000, 8_000)
SAMPLE_ROWS_PER_CLUSTER = 40
MAX_SAMPLE_CELLS = 2_000_000
MAX_CATEGORY_CELLS = 2_000_000


def build_partition(
    table: FeatureTable,
    method: str,
    *,
    classifier: PartitionModel | None = None,
    mixture: MixtureSummary | None = None,
    evidence: Evidence | None = None,
    notes: Sequence[str] = (),
    given_labels: pd.Series | None = None,
    independent_labels: bool = False,
) -> PartitionResult:
    """Return the result for the clusters of `classifier` or, if None, the table's own labels.

    `given_labels` contains each value of those labels at least once, in the user's dtype.
    `independent_labels` declares that they were not derived from the features.
    """
    coding = table.coding
    if classifier:
        title = f"{TITLES.get(method, 'Clusters')} of {format_plural(table.row_count, 'row')}"
        blocks = table.blocks.transform(classifier.label_block).persist()
        label_values = pd.Index(np.arange(1, len(classifier.cluster_centres) + 1), name=LABEL_NAME)
    else:
        assert table.given_labels is not None
        assert given_labels is not None
        blocks, label_values, zero_weight_values = encode_given_labels(
            table.blocks, table.given_labels, given_labels
        )
        if zero_weight_values:
            names = format_list(map(repr, zero_weight_values))
            notes = [*notes, f"Groups without a usable row, which are left out: {names}."]
        title = "Groups" if given_labels.name is None else f"Groups by {given_labels.name}"
    k = len(label_values)
    _check_table_size(k, table)
    mean_weight = table.weight / table.row_count if table.weight_type == "sampling" else None
    approximate_centres = classifier.cluster_centres if classifier else None
    active = summarise_clusters(
        blocks, "rows", coding, k, approximate_centres=approximate_centres, mean_weight=mean_weight
    )
    supplementary = summarise_clusters(
        blocks, "extra", table.supplementary, k, mean_weight=mean_weight
    )
    supplementary = add_skewness(supplementary, blocks, "extra")
    sample = _draw_balanced_sample(blocks, active)

    built_from = () if independent_labels else tuple(feature.name for feature in coding.features)
    copies = find_monotone_copies(blocks, coding, table.supplementary) if built_from else ()
    notes = [*notes, *_build_testing_notes(bool(built_from and table.given_labels), copies)]
    if not classifier:
        active = add_skewness(active, blocks, "rows")
        classifier = Classifier(coding, np.array(active.centres), np.arange(k))
    if isinstance(classifier, Classifier):
        classifier = classifier.calibrate(sample.rows, sample.labels)
    if classifier.l1:
        scatter = decompose_least_moduli(active, blocks, classifier.cluster_centres)
    else:
        scatter = decompose_least_squares(active, table.scatter)
    clusters = pd.Index(label_values.tolist(), name="cluster", tupleize_cols=False)
    contributions = pd.Series(scatter.explained.sum(axis=1), clusters, name="contribution")
    missing_penalty = safe_divide(scatter.residual, active.get_observed_weights(active.weighted), 0)
    return PartitionResult(
        method=method,
        title=title,
        decomposition=Decomposition(scatter.total, contributions, float(scatter.residual.sum())),
        notes=(*table.notes, *notes),
        labels=collect_labels(blocks, label_values),
        label_values=label_values,
        given_labels=table.given_labels,
        built_from=built_from,
        classifier=classifier,
        active=active,
        supplementary=supplementary,
        scatter=scatter,
        cluster_rules=find_rules(blocks, sample, coding, scatter.explained, active.weighted.size),
        members=find_typical_members(blocks, classifier, missing_penalty),
        plane=project_on_principal_plane(sample, active),
        scale=table.scale,
        weight_type=table.weight_type,
        treatment=table.treatment,
        evidence=evidence,
        mixture=mixture,
        assignment=fit_memberships(
            blocks, classifier, sample, table.row_count, is_assigned=given_labels is None
        ),
        copied_features=copies,
        version=__version__,
        distributions=(
            summarise_distributions(blocks, "rows", active, table.row_count),
            summarise_distributions(blocks, "extra", supplementary, table.row_count),
        ),
        input_check=fit_input_check(blocks, coding, scatter.explained.sum(axis=0)),
    )


def _check_table_size(k: int, table: FeatureTable) -> None:
    """Raise `DataError` if the table of clusters by categories exceeds `MAX_CATEGORY_CELLS`."""
    features = (*table.coding.features, *table.supplementary.features)
    level_count = sum(len(feature.levels) for feature in features)
    if k * level_count > MAX_CATEGORY_CELLS:
        largest = max(features, key=lambda feature: len(feature.levels))
        raise DataError(
            f"{k:,} groups by {level_count:,} categories make {k * level_count:,} cells, and the "
            f"limit is {MAX_CATEGORY_CELLS:,}. Merge groups, or leave out {largest.name!r}, which "
            f"has {len(largest.levels):,} categories."
        )


def _draw_balanced_sample(blocks: Blocks[Block], summary: ClusterSummary) -> Sample:
    """Return a sample with about equal row counts per cluster, for the rules and the map."""
    sizes = summary.weighted.size
    sample_size = np.clip(SAMPLE_ROWS_PER_CLUSTER * len(sizes), *SAMPLE_SIZE_RANGE)
    max_rows = max(MAX_SAMPLE_CELLS // len(summary.coding.features), 200)
    return draw_sample(
        blocks,
        int(min(sample_size, max_rows)),
        partial(_get_sampling_priorities, safe_divide(1, sizes, 0)),
    )


def _get_sampling_priorities(by_cluster: Floats, block: Block) -> Floats:
    """Return the entry of `by_cluster` for each row's label, shape (rows,)."""
    return by_cluster.take(block.labels)


def _build_testing_notes(has_untested_features: bool, copies: tuple[Hashable, ...]) -> list[str]:
    """Return the notes on withheld p-values. `has_untested_features` applies to given labels."""
    notes = []
    if has_untested_features:
        notes.append(
            "Active features are not tested, since the labels may have been derived from them. "
            "If they were not, enable independent_labels (--independent-labels)."
        )
    if copies:
        names = format_list(map(repr, copies))
        notes.append(f"Not tested, as monotone copies of active features: {names}.")
    return notes
