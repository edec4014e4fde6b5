"""The default partitions of a feature table for several numbers of clusters."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, Literal, Unpack

import numpy as np

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError
from mirkinstat.methods import document_defaults, public_method
lazy from mirkinstat.engines.default_rule.final_fit import select_partition
lazy from mirkinstat.engines.default_rule.search import SAMPLE_SIZE_RANGE, PartitionSearch
lazy from mirkinstat.engines.search_sample import MAX_K, ROWS_PER_CLUSTER
lazy from mirkinstat.methods.partition.explore.maps import build_maps
lazy from mirkinstat.methods.partition.explore.result import ExplorationResult
lazy from mirkinstat.methods.partition.explore.snippets import format_arguments
lazy from mirkinstat.methods.partition.explore.sweep import sweep_partitions
lazy from mirkinstat.methods.partition.result import PartitionResult
lazy from mirkinstat.methods.partition.search_setup import create_search, prepare_search_table
lazy from mirkinstat.methods.partition.validated_fit import build_validated_partition
lazy from mirkinstat.report.numbers import format_plural

DEFAULT_SOLUTION_COUNT, MAX_SOLUTION_COUNT = 7, 30
MIN_FINER_SOLUTIONS = 2  # in the default range, above the recommended K


@document_defaults(transform="auto")
@public_method
def explore_clusters(
    data: TableLike,
    k_values: Sequence[int] | None = None,
    *,
    model: Literal["auto", "kmeans", "mixture"] = "auto",
    min_cluster_size: float | None = None,
    row_labels: bool = False,
    **options: Unpack[TableOptions],
) -> "ExplorationResult":
    """Compare the solutions for several numbers of clusters, in one interactive page.

    The solutions come from one search, and each is the one that `cluster` gives for its K. The
    HTML report is a page with a cluster tree, a map, the decomposition and the profile.

    Parameters
    ----------
    data
        A table with a row per entity: numbers, categories and dates, with or without missing cells.
    k_values
        The numbers of clusters. By default, seven that include the recommended one.
    model
        The kind of candidate to choose from, as in `cluster`.
    min_cluster_size
        The fewest rows in a cluster or, below 1, the smallest share of the weight.
    row_labels
        Let the page name the rows on its map and list the notes, which can quote rows and values.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.explore_clusters(ms.datasets.load("iris"), [2, 3, 4], supplementary="Species")
    >>> result.recommended_k, result.get_partition(4).k
    (3, 4)
    """
    requested = None if k_values is None else _validate_k_values(k_values)
    table = prepare_search_table(data, options)
    build_search = partial(create_search, table, options, model, min_cluster_size)
    search = build_search(None)
    recommended_k = len(select_partition(search, None)[0].classifier.cluster_centres)
    scores = {k: score for k, (_, score) in search.list_best_by_k().items()}
    fit_partition = _create_partition_fitter(search, build_search)
    partitions, notes = [], []
    for k in requested or _list_default_k_values(recommended_k):
        try:
            partitions.append(fit_partition(k))
        except DataError as error:
            if requested or k == recommended_k:
                raise
            notes.append(f"A solution is left out: {str(error).partition('. ')[0].rstrip('.')}.")
    selected = max(partitions, key=lambda p: (p.k == recommended_k, scores.get(p.k, -np.inf)))
    overlaps, bins, histograms = sweep_partitions(table, partitions)
    settings = {"model": None if model == "auto" else model, "min_cluster_size": min_cluster_size}
    return ExplorationResult(
        method="explore_clusters",
        title=f"Cluster solutions for {format_plural(table.row_count, 'row')}",
        decomposition=selected.decomposition,
        notes=(*selected.notes, *notes),
        recommended_k=recommended_k,
        k=selected.k,
        partitions=tuple(partitions),
        overlaps=overlaps,
        bins=bins,
        histograms=histograms,
        maps=build_maps(table, partitions, with_row_labels=row_labels),
        arguments=format_arguments({n: v for n, v in settings.items() if v} | dict(options)),
    )


def _validate_k_values(k_values: Any) -> list[int]:
    """Return the distinct `k_values` in ascending order, or raise `DataError`."""
    values = list(k_values) if isinstance(k_values, Iterable) else [k_values]
    for k in values or [k_values]:
        if isinstance(k, bool) or not isinstance(k, numbers.Real) or k not in range(1, MAX_K + 1):
            raise DataError(f"k_values must be whole numbers from 1 to {MAX_K}; got {k_values!r}.")
    distinct = sorted(set(map(int, values)))
    if len(distinct) > MAX_SOLUTION_COUNT:
        raise DataError(f"k_values has {len(distinct)} values; the limit is {MAX_SOLUTION_COUNT}.")
    return distinct


def _list_default_k_values(recommended_k: int) -> range:
    """Return `DEFAULT_SOLUTION_COUNT` consecutive values that include `recommended_k`."""
    lowest = recommended_k + MIN_FINER_SOLUTIONS + 1 - DEFAULT_SOLUTION_COUNT
    start = max(min(recommended_k, 2), lowest)
    return range(start, start + DEFAULT_SOLUTION_COUNT)


def _create_partition_fitter(
    search: PartitionSearch, build_search: Callable[[int], PartitionSearch]
) -> Callable[[int], PartitionResult]:
    """Return a function of k that equals `cluster(data, k)`, and reuses `search` where it can."""

    @cache
    def get_shared_search() -> PartitionSearch:
        # In the user's own units, a given k disables the screening of features.
        is_screened = len(search.features) < len(search.table.coding.features)
        return build_search(1) if search.keep_units and is_screened else search

    def fit_partition(k: int) -> PartitionResult:
        shared = get_shared_search()
        # A k without candidates would extend the search, and a large k needs a larger sample.
        is_covered = k == 1 or any(candidate.k == k for candidate in shared.rank())
        is_shared = is_covered and k * ROWS_PER_CLUSTER <= SAMPLE_SIZE_RANGE[0]
        return build_validated_partition(shared if is_shared else build_search(k), k)

    return fit_partition
