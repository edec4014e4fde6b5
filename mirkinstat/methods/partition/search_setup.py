"""How the options of `cluster` determine the table, the models and the units of its search."""

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.data.features.table import FeatureTable, prepare_table
from mirkinstat.engines.default_rule.search import Model, PartitionSearch
from mirkinstat.engines.mixture.classifier import count_observations
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.fit_mixture import check_no_feature_weights, has_feature_weights


def prepare_search_table(data: TableLike, options: TableOptions) -> FeatureTable:
    """Return the standardised table, with skewed features logged unless `scale` is given."""
    return prepare_table(data, options, default_transform="none" if "scale" in options else "auto")


def create_search(
    table: FeatureTable,
    options: TableOptions,
    model: Model,
    min_cluster_size: float | None,
    k: int | None,
) -> PartitionSearch:
    """Return the search. Units that the user chose mean K-Means, unless `model` is "mixture"."""
    if model == "mixture":
        check_no_feature_weights(options)
    keep_units = "scale" in options or has_feature_weights(options)
    if min_cluster_size is not None and min_cluster_size < 1:
        if min_cluster_size <= 0:
            raise DataError(f"min_cluster_size must be positive; got {min_cluster_size:g}.")
        min_cluster_size *= count_observations(table)
    model = "kmeans" if keep_units and model == "auto" else model
    return PartitionSearch(table, model, min_cluster_size, keep_units=keep_units, k=k)
