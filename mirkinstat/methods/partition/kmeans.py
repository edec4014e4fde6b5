"""Straight K-Means."""

from typing import Literal, Unpack

import numpy as np

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError, check_k
from mirkinstat.methods import public_method
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.kmeans.final_fit import fit_from_centres, require_cluster_count
lazy from mirkinstat.engines.kmeans.initialization import (
    sample_plus_plus_centres,
    sample_random_centres,
    select_anomalous_centres,
    standardise_initial_centres,
)
lazy from mirkinstat.engines.search_sample import MAX_K, draw_search_sample
lazy from mirkinstat.methods.partition.builder import build_partition
lazy from mirkinstat.methods.partition.result import PartitionResult


@public_method
def kmeans(
    data: TableLike,
    k: int,
    init: Literal["k-means++", "random"] | TableLike | None = None,
    *,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Run K-Means from one start until no row moves.

    Each row goes to its nearest centre and each centre to its cluster's mean, which lowers
    L² = Σ w_i d(y_i, c_k). `cluster(data, k)` searches harder, and usually ends lower.

    Parameters
    ----------
    data
        A table with a row per entity.
    k
        The number of clusters.
    init
        The start: "k-means++", "random", or centres in the data's units, a row each. By
        default, the anomalous patterns that contribute most.
    seed
        Seeds a random start.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> ms.kmeans([[0.0], [0.5], [1.0], [8.5], [9.0]], 2).labels.tolist()
    [1, 1, 1, 2, 2]

    References
    ----------
    Hamerly, G. (2010). Making k-means even faster. SIAM International Conference on Data Mining.
    """
    check_k(k, MAX_K)
    table = prepare_table(data, options)
    if init is None:
        initial_centres = select_anomalous_centres(
            draw_search_sample(table, k).rows, table.coding, k
        )
    elif isinstance(init, str):
        initialise = sample_random_centres if init == "random" else sample_plus_plus_centres
        rows = draw_search_sample(table, k).rows
        initial_centres = initialise(rows, table.coding.dummies, k, np.random.default_rng(seed))
    else:
        initial_centres = standardise_initial_centres(
            init, table.coding, list(table.treatment.index)
        )
        if len(initial_centres) != k:
            raise DataError(f"init has {len(initial_centres)} centres, but k is {k}.")
    return build_partition(
        table,
        "kmeans",
        classifier=require_cluster_count(fit_from_centres(table, initial_centres), k),
    )
