"""Build a `CohortResult` from a fitted model and the labelled rows of a new cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.threads import limit_blas_threads
from mirkinstat.data.features.rows import Block
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError
from mirkinstat.interpret.summary import ClusterSummary, safe_divide
from mirkinstat.methods.partition.cohort.result import (
    MIN_CLUSTER_ROWS,
    MIN_CLUSTER_Z_SCORE,
    MIN_COHORT_Z_SCORE,
    SUFFICIENT_Z_SCORE,
    CohortResult,
    Verdict,
)
from mirkinstat.methods.partition.cohort.separation import compute_separation_z_scores
from mirkinstat.methods.partition.evidence import MIN_STABILITY
from mirkinstat.methods.partition.labelled_rows import (
    count_observations,
    decompose_scatter,
    draw_labelled_sample,
)
from mirkinstat.report.numbers import format_plural

SAMPLE_SIZE_RANGE = (1_000, 4_000)
MAX_SAMPLE_CELLS = 200_000


def build_cohort_result(
    blocks: Blocks[Block],
    model: PartitionModel,
    fitted: ClusterSummary,
    clusters: pd.Index,
    *,
    is_frequency: bool,
    notes: Sequence[str],
) -> CohortResult:
    """Compare `blocks`, labelled by `model`, with the summary `fitted` of the original rows."""
    k, coding = len(clusters), model.coding
    if k < 2:
        raise DataError("validate_cohort needs at least 2 clusters; the partition has 1.")
    sample_size = int(np.clip(MAX_SAMPLE_CELLS // len(coding.features), *SAMPLE_SIZE_RANGE))
    rows, labels = draw_labelled_sample(blocks, k, sample_size, is_frequency)
    if len(labels) < MIN_CLUSTER_ROWS * k:
        raise DataError(
            f"data must have at least {MIN_CLUSTER_ROWS * k} usable rows for {k} clusters; "
            f"it has {len(labels)}."
        )
    summary, _, decomposition = decompose_scatter(blocks, coding, clusters)
    counts = blocks.sum(count_observations, k, is_frequency)
    with limit_blas_threads():
        refitted = model.refit_labels(rows, len(labels))
        z_scores = compute_separation_z_scores(model, rows, labels)
    confusion = np.bincount(labels * k + refitted, rows.weights, k * k).reshape(k, k)
    has_rows = np.bincount(labels, minlength=k) >= MIN_CLUSTER_ROWS
    matched = _match_clusters(confusion, has_rows)
    shared = matched.diagonal()
    jaccard = safe_divide(shared, matched.sum(axis=0) + matched.sum(axis=1) - shared, 0)
    min_z_score = MIN_CLUSTER_Z_SCORE if z_scores[-1] >= MIN_COHORT_Z_SCORE else SUFFICIENT_Z_SCORE
    verdicts = map(_classify_cluster, has_rows, jaccard, z_scores[:-1] >= min_z_score, strict=True)
    columns = {
        "fitted_share": fitted.weighted.size / fitted.weighted.size.sum(),
        "cohort_share": summary.weighted.size / summary.weighted.size.sum(),
        "cohort_rows": np.rint(counts).astype(np.int64),
        "refit_jaccard": jaccard,
        "separation_z": np.where(has_rows, z_scores[:-1], np.nan),
        "verdict": list(verdicts),
    }
    if len(labels) < round(counts.sum()):
        sample = format_plural(len(labels), "row")
        notes = [*notes, f"The refit and the comparison with noise used a sample of {sample}."]
    return CohortResult(
        method="validate_cohort",
        title=f"The clusters in a new cohort of {format_plural(round(counts.sum()), 'row')}",
        decomposition=decomposition,
        notes=tuple(notes),
        verdicts=pd.DataFrame(columns, clusters),
        agreement=float(shared.sum() / confusion.sum()),
        separation_z=float(z_scores[-1]),
        fitted=fitted,
        active=summary,
    )


def _match_clusters(confusion: Floats, has_rows: Bools) -> Floats:
    """Return `confusion` (predicted, refitted) with each column added to its matching cluster's.

    Clusters with rows are matched one to one. The refit has split a cluster for each absent one,
    so the remaining columns join their majority.
    """
    matches = confusion.argmax(axis=0)
    rows, columns = linear_sum_assignment(confusion[has_rows], maximize=True)
    matches[columns] = np.flatnonzero(has_rows)[rows]
    return np.asarray(confusion @ (matches[:, None] == np.arange(len(confusion))))


def _classify_cluster(has_rows: bool, jaccard: float, is_separated: bool) -> Verdict:
    """Return the first criterion that a cluster fails, or "replicated"."""
    if not has_rows:
        return "too few rows"
    if jaccard < MIN_STABILITY:
        return "not recovered"
    return "replicated" if is_separated else "not separated"
