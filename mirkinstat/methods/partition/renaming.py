"""Replace the cluster labels of a partition with names."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.report.options import Names

if TYPE_CHECKING:
    from mirkinstat.methods.partition.result import PartitionResult


def rename_clusters(result: PartitionResult, names: Names) -> PartitionResult:
    """Return `result` with categorical labels, whose categories are in the order of its tables."""
    texts = _resolve_names(result, names)
    values = pd.CategoricalIndex(texts, texts, name=result.label_values.name)
    clusters = pd.Index(texts, name=result.clusters.name)
    contributions = result.decomposition.contributions.set_axis(clusters)
    evidence, original = result.evidence, result.original_label_values
    return replace(
        result,
        labels=_map_labels(result.labels, result.label_values, values),
        label_values=values,
        original_label_values=result.label_values if original is None else original,
        decomposition=replace(result.decomposition, contributions=contributions),
        evidence=evidence and replace(evidence, stability=evidence.stability.set_axis(clusters)),
    )


def restore_labels(result: PartitionResult) -> tuple[pd.Index, pd.Series]:
    """Return the label values and the row labels that `result` had before any renaming."""
    if (original := result.original_label_values) is None:
        return result.label_values, result.labels
    return original, _map_labels(result.labels, result.label_values, original)


def _resolve_names(result: PartitionResult, names: Names) -> list[str]:
    """Return a distinct name per cluster, or raise `DataError`.

    A cluster that a mapping omits keeps the name that reports give it.
    """
    labels = result.clusters.tolist()
    if isinstance(names, Mapping | pd.Series):
        noun = "Group" if result.given_labels else "Cluster"
        by_key = {str(x): f"{noun} {x}" if pd.api.types.is_integer(x) else str(x) for x in labels}
        for key, name in names.items():
            label = labels[labels.index(key)] if key in labels else key
            if str(label) not in by_key:
                raise make_unknown_name_error("cluster", key, labels)
            by_key[str(label)] = name
        requested = list(by_key.values())
    elif isinstance(names, str) or not isinstance(names, Iterable):
        raise DataError(f"names must be a list or a mapping from labels to names; got {names!r}.")
    elif len(requested := list(names)) != len(labels):
        raise DataError(
            f"names has {len(requested)} entries, but there are {len(labels)} clusters. "
            "Pass a mapping to rename only some."
        )
    for name in requested:
        if not pd.api.types.is_scalar(name) or pd.isna(name) or not str(name).strip():
            raise DataError(f"Each of names must be a non-empty string; got {name!r}.")
    texts = list(map(str, requested))
    for text, count in Counter(texts).most_common(1):
        if count > 1:
            raise DataError(f"names must be unique, but would call two clusters {text!r}.")
    return texts


def _map_labels(labels: Any, old_values: pd.Index, new_values: pd.Index) -> Any:
    """Return the pandas or Dask Series `labels` with `old_values` replaced by `new_values`."""

    def map_partition(partition: pd.Series) -> pd.Series:
        indices = pd.Index(old_values.tolist(), dtype=object).get_indexer(partition.astype(object))
        values = new_values.to_series().convert_dtypes().array.take(indices, allow_fill=True)
        return pd.Series(values, partition.index, name=partition.name)

    if isinstance(labels, pd.Series):
        return map_partition(labels)
    return labels.map_partitions(map_partition, meta=map_partition(labels._meta))
