"""Parquet files, and directories of Parquet files whose schemas differ."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet
lazy from pyarrow.dataset import HivePartitioning

from mirkinstat.data.io.cell_grid import ArrowColumn
from mirkinstat.data.sources.frames import convert_to_frame, get_mapping
from mirkinstat.errors import DataError

# Metadata is JSON, whose keys are text, so value labels are stored as pairs of code and label.
VALUE_LABELS_KEY = "value_label_pairs"


def read_parquet(source: bytes | Path) -> tuple[pd.DataFrame, list[str]]:
    """Return the table in a Parquet file or a directory of Parquet files, and notes."""
    try:
        if isinstance(source, bytes):
            table, notes = parquet.read_table(pa.BufferReader(source)), list[str]()
        else:
            options, notes = unify_file_schemas(source)
            table = parquet.read_table(source, **options)
    except pa.ArrowException as error:
        raise DataError(f"The file is not readable as Parquet ({error}).") from error
    frame = convert_to_frame(table)
    for field in table.schema:
        if pa.types.is_dictionary(field.type) and field.type.ordered and field.name in frame:
            levels = _merge_level_orders(table[field.name], field.name)
            frame[field.name] = frame[field.name].cat.reorder_categories(levels, ordered=True)
    for name, pairs in get_mapping(frame.attrs, VALUE_LABELS_KEY).items():
        frame.attrs.setdefault("value_labels", {})[name] = dict(pairs)
    frame.attrs.pop(VALUE_LABELS_KEY, None)
    return frame, notes


def encode_parquet(
    table: pd.DataFrame,
    variable_labels: Mapping[str, str],
    value_labels: Mapping[str, Mapping[Any, str]],
) -> bytes:
    """Return `table` as Parquet, with its labels in the metadata that pandas reads as `attrs`."""
    label_pairs = {
        name: [(np.asarray(code).item(), str(label)) for code, label in labels.items()]
        for name, labels in value_labels.items()
    }
    attributes = {"variable_labels": dict(variable_labels), VALUE_LABELS_KEY: label_pairs}
    table = table.copy(deep=False)
    table.attrs = {key: mapping for key, mapping in attributes.items() if mapping}
    try:
        return table.to_parquet(index=False)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"The table does not fit a Parquet file: {error}.") from error


def unify_file_schemas(directory: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the Arrow dataset options that read every column in `directory`, and notes."""
    dataset = parquet.ParquetDataset(directory)
    schemas = [fragment.physical_schema for fragment in dataset.fragments]
    if not schemas:
        raise DataError("The directory has no Parquet files.")
    if all(schema.equals(schemas[0]) for schema in schemas):
        return {}, []
    partition_fields = [field for field in dataset.schema if field.name not in schemas[0].names]
    schema = pa.unify_schemas([*schemas, pa.schema(partition_fields)], promote_options="permissive")
    shared_names = set.intersection(*(set(each.names) for each in schemas))
    shared_names |= {field.name for field in partition_fields}
    name_list = ", ".join(repr(name) for name in schema.names if name not in shared_names)
    note = f"Some files lack these columns, whose cells count as missing there: {name_list}."
    # Without a partitioning object, Dask would read each file with its own schema.
    partitioning = dataset.partitioning if partition_fields else HivePartitioning(pa.schema([]))
    options = {"schema": schema, "partitioning": partitioning}
    return options, [note] if name_list else []


def _merge_level_orders(column: ArrowColumn, name: str) -> list[Any]:
    """Return the levels of an ordered dictionary `column`, in an order that suits every chunk."""
    sorter = TopologicalSorter[Any]()
    for levels in dict.fromkeys(tuple(chunk.dictionary.to_pylist()) for chunk in column.chunks):
        for lower, higher in pairwise(levels):
            sorter.add(higher, lower)
        for level in levels[:1]:
            sorter.add(level)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise DataError(
            f"The files order the levels {error.args[1][1:]} of column {name!r} differently. "
            "Write every file with the same levels."
        ) from error
