"""The default partition of a feature table."""

from typing import Literal, Unpack

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import check_k
from mirkinstat.methods import document_defaults, public_method
from mirkinstat.methods.partition.k_rules.options import KRuleName, KSelectionOptions
lazy from mirkinstat.engines.search_sample import MAX_K
lazy from mirkinstat.methods.partition.k_rules.registry import KSelector
lazy from mirkinstat.methods.partition.result import PartitionResult
lazy from mirkinstat.methods.partition.search_setup import create_search, prepare_search_table
lazy from mirkinstat.methods.partition.validated_fit import build_validated_partition


@document_defaults(transform="auto")
@public_method
def cluster(
    data: TableLike,
    k: int | KRuleName | None = None,
    *,
    model: Literal["auto", "kmeans", "mixture"] = "auto",
    min_cluster_size: float | None = None,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Find the clusters of a table, choose their number, and explain them.

    Skewed features are logged, and K-Means and mixture models are fitted for a range of K. Each
    candidate is scored by its agreement with the others, its silhouette, the elbow at its K and its
    likelihood. If one population with the same marginals and correlations would fit as well, the
    answer is one cluster. T = Σ N_kv·c_kv² + W_K, over the observed cells.

    Parameters
    ----------
    data
        A table with a row per entity: numbers, categories and dates, with or without missing cells.
    k
        The number of clusters, or the name of a rule from `choose_k`. By default it is chosen
        from the data.
    model
        The kind of candidate to choose from. With `scale`, `feature_weights` or a named rule,
        "auto" is "kmeans". `scale` and a named rule also make "none" the default `transform`.
    min_cluster_size
        The fewest rows in a cluster or, below 1, the smallest share of the weight.
    seed
        Seeds the random starts of a named rule. Otherwise the answer does not depend on it.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.cluster(ms.datasets.load("iris"), supplementary="Species")
    >>> result.k, result.structure, result.model
    (3, 'clear', 'mixture')

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck, University of London.
    """
    check_k(None if isinstance(k, str) else k, MAX_K)
    if k == "default":
        k = None
    if isinstance(k, str):
        options.setdefault("scale", "balanced")
    table = prepare_search_table(data, options)
    notes: tuple[str, ...] = ()
    if isinstance(k, str):
        selector = KSelector(table, KSelectionOptions(seed=seed))
        choice = selector.apply_rule(k)
        notes = (f'K was chosen by the rule "{k}".', *selector.build_notes(), *choice.notes)
        k = len(choice.centres)
    search = create_search(table, options, model, min_cluster_size, k)
    return build_validated_partition(search, k, notes)
