"""Intelligent K-Means."""

from typing import Literal, Unpack

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.methods import public_method
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.kmeans.anomalous_patterns import extract_anomalous_patterns
lazy from mirkinstat.engines.kmeans.final_fit import fit_from_patterns
lazy from mirkinstat.engines.kmeans.medians import centre_on_median
lazy from mirkinstat.methods.partition.builder import build_partition
lazy from mirkinstat.methods.partition.result import PartitionResult


@public_method
def ikmeans(
    data: TableLike,
    min_size: int = 2,
    norm: Literal["l2", "l1"] = "l2",
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Run K-Means from the anomalous patterns, which also give the number of clusters.

    This is Mirkin's iK-Means. It tends to find too many clusters in real data and too few
    where there are dozens, so `cluster` is the better default.

    Parameters
    ----------
    data
        A table with a row per entity.
    min_size
        Patterns of fewer rows seed no cluster.
    norm
        "l2" is least squares. "l1" is least moduli: city-block distances and medians, with
        Σ|y| as the scatter.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> ms.ikmeans([[0.0], [0.5], [1.0], [8.5], [9.0]]).labels.tolist()
    [1, 1, 1, 2, 2]

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    table = prepare_table(data, options)
    l1 = norm == "l1"
    if l1:
        table = centre_on_median(table)
    patterns = list(extract_anomalous_patterns(table.rows, table.coding, l1=l1))
    min_weight = (min_size - 1e-9) * table.row_weight
    large_patterns = [pattern for pattern in patterns if pattern.weight >= min_weight]
    notes = [
        f"Anomalous patterns: {len(patterns)}, "
        f"of which {len(large_patterns)} have {min_size} or more rows."
    ]
    if not large_patterns:
        notes.append("With no pattern to start from, all rows are one cluster.")
    classifier = fit_from_patterns(table, large_patterns or patterns[:1], l1=l1)
    return build_partition(table, "ikmeans", classifier=classifier, notes=notes)
