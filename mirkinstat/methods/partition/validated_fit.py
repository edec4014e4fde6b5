"""The default partition as a result, with the evidence for it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.threads import limit_blas_threads
from mirkinstat.data.features.rows import Rows
from mirkinstat.engines.default_rule.final_fit import FinalFit, select_partition
from mirkinstat.engines.default_rule.search import PartitionSearch
from mirkinstat.engines.distances import compute_cluster_sums, compute_origin_distances
from mirkinstat.engines.kernels import compute_cluster_means
from mirkinstat.engines.kmeans.lloyd import KMeansFit
from mirkinstat.engines.mixture.classifier import MixtureClassifier
from mirkinstat.engines.validation.stability import compute_stability
from mirkinstat.methods.partition.builder import build_partition
from mirkinstat.methods.partition.evidence import Evidence
from mirkinstat.methods.partition.mixture_summary import (
    MixtureSummary,
    build_mixture_notes,
    get_covariance,
)
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.report.numbers import format_list


def build_validated_partition(
    search: PartitionSearch, k: int | None, notes: Sequence[str] = ()
) -> PartitionResult:
    """Return the result of `cluster` for `k` clusters, or for the chosen number if it is None."""
    table = search.table
    fit, structure, test = select_partition(search, k)
    cluster_count = len(fit.classifier.cluster_centres)
    evidence = Evidence(
        structure=structure,
        p_value=test.p_value if test else None,
        k_given=k is not None,
        tested_k=test.k if test else 1,
        tested_on_all=len(search.features) == len(table.coding.features),
        all_nominal=not (search.fitter and search.fitter.sample.rows.values.size),
        path=build_path_table(search),
        references=test.references if test else pd.DataFrame(),
        stability=pd.Series(
            _compute_fit_stability(search, fit),
            pd.RangeIndex(1, cluster_count + 1, name="cluster"),
            name="stability",
        ),
    )
    notes, mixture = [*notes, *_build_search_notes(search, cluster_count)], None
    if fit.mixture and isinstance(fit.classifier, MixtureClassifier):
        notes += build_mixture_notes(table, fit.classifier)
        mixture = MixtureSummary(
            covariance=get_covariance(fit.classifier),
            iterations=fit.mixture.iterations,
            converged=fit.mixture.converged,
        )
    return build_partition(
        table, "cluster", classifier=fit.classifier, mixture=mixture, evidence=evidence, notes=notes
    )


def build_path_table(search: PartitionSearch) -> pd.DataFrame:
    """Return a row per K: its best candidate's share of the sample's scatter, and its score."""
    rows, dummies = search.sample.rows, search.table.coding.dummies

    def compute_explained(labels: Ints, k: int) -> float:
        sums = compute_cluster_sums(rows, labels.astype(np.int32), k, dummies)
        fit = KMeansFit(compute_cluster_means(sums, *dummies), sums)
        return float(fit.compute_contributions(dummies).sum())

    offset = compute_explained(np.zeros(len(rows.weights), int), 1)
    total = (rows.weights * compute_origin_distances(rows, dummies)).sum() - offset
    records = {1: (0.0, np.nan)} | {
        k: ((compute_explained(candidate.labels, k) - offset) / total, score)
        for k, (candidate, score) in search.list_best_by_k().items()
    }
    columns = ["explained_share", "default_score"]
    return pd.DataFrame(list(records.values()), pd.Index(list(records), name="k"), columns)


def _compute_fit_stability(search: PartitionSearch, fit: FinalFit) -> Floats:
    """Return the bootstrap Jaccard score of each cluster on the search sample, (k,)."""
    if search.fitter is None or fit.candidate is None:
        return np.ones(1)
    rows: Rows = search.sample.rows if fit.mixture else search.fitter.kmeans_path.rows
    with limit_blas_threads():
        labels = fit.classifier.compute_log_scores(search.sample.rows).argmax(axis=1)
        return compute_stability(rows, search.counts, labels, fit.classifier)


def _build_search_notes(search: PartitionSearch, cluster_count: int) -> list[str]:
    """Return the notes on unrelated features and on sampling."""
    coding, notes = search.table.coding, []
    unrelated = set(range(len(coding.features))) - set(search.features.tolist())
    if unrelated and cluster_count > 1:
        indices = sorted(unrelated, key=coding.column_indices.__getitem__)
        names = format_list(repr(coding.features[v].name) for v in indices)
        notes.append(f"Unrelated to the other features, and so left out of the search: {names}.")
    if not search.sample.is_complete:
        notes.append(
            f"The search, the structure test and the bootstrap used {len(search.counts):,} rows, "
            "chosen by their content. The clusters were then fitted to all rows."
        )
    return notes
