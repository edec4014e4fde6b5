"""Principal cluster analysis."""

from typing import Unpack

import numpy as np

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.methods import public_method
lazy from mirkinstat.core.extraction import accumulate_terms
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.kmeans.anomalous_patterns import (
    compute_remainder_centre,
    extract_anomalous_patterns,
)
lazy from mirkinstat.engines.kmeans.classifier import Classifier
lazy from mirkinstat.methods.partition.builder import build_partition
lazy from mirkinstat.methods.partition.result import PartitionResult


@public_method
def anomalous_clusters(
    data: TableLike,
    k: int | None = None,
    *,
    min_share: float | None = None,
    target_share: float | None = None,
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Take out one cluster at a time, the most anomalous first.

    A cluster S starts at the remaining row farthest from the grand mean, and holds the rows
    that are nearer to its centre c than to that mean. It contributes N_S·d(c, 0) to the
    scatter. Clusters are numbered as they are found. If extraction stops early, the rows that
    remain are the last cluster.

    Parameters
    ----------
    data
        A table with a row per entity.
    k
        Stop at this many clusters. By default, go on until no row remains.
    min_share
        Stop before a cluster that explains less than this share of the scatter.
    target_share
        Stop once this share of the scatter is explained.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> ms.anomalous_clusters([[0.0], [0.5], [1.0], [9.0]]).labels.tolist()
    [2, 2, 2, 1]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    table = prepare_table(data, options)
    table.require_in_memory("anomalous_clusters")
    extraction = accumulate_terms(
        extract_anomalous_patterns(table.rows, table.coding),
        table.scatter,
        k=None if k is None else k - 1,
        min_share=min_share,
        target_share=target_share,
        exhausted_reason="no row remained",
    )
    # Rows at the origin belong to no pattern, so they join the remainder cluster.
    centres = [pattern.centre for pattern in extraction.terms if pattern.contribution > 0]
    notes = [extraction.stop_reason]
    if (remainder_centre := compute_remainder_centre(table, centres)) is not None:
        centres.append(remainder_centre)
        notes.append("The last cluster holds the rows that remained.")
    classifier = Classifier(
        table.coding, np.array(centres), np.arange(len(centres)), sequential=True
    )
    return build_partition(table, "anomalous_clusters", classifier=classifier, notes=notes)
