"""A Dask DataFrame as a source. Only its first rows and value counts reach the client."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, cast

import dask
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import make_meta

from mirkinstat.core.dask_blocks import DaskBlocks
from mirkinstat.data.features.inference import infer_feature
from mirkinstat.data.features.record_columns import is_row_label
from mirkinstat.data.sources.source import HEAD_ROWS, Source
from mirkinstat.errors import DataError


class DaskSource(Source):
    """The partitions of a Dask DataFrame. `frame` is an empty frame with its columns."""

    def __init__(self, data: Any) -> None:
        if not hasattr(data, "divisions"):
            raise DataError(f"A Dask {type(data).__name__} is not a table. Pass a Dask DataFrame.")
        data = data.to_frame() if data.ndim == 1 else data
        super().__init__(cast(Any, make_meta)(data))
        self.blocks: DaskBlocks[pd.DataFrame] = DaskBlocks(data.to_delayed(), data.divisions)
        self.value_counts: dict[Hashable, pd.Series] = {}

    def split_into_blocks(self) -> DaskBlocks[pd.DataFrame]:
        return self.blocks

    @cached_property
    def head(self) -> pd.DataFrame:
        """The first `HEAD_ROWS` rows, read from as many partitions as necessary."""
        heads: list[pd.DataFrame] = []
        for partition in self.blocks.partitions:
            if (remaining_count := HEAD_ROWS - sum(map(len, heads))) > 0:
                heads.append(partition.head(remaining_count).compute())
        return pd.concat(heads)

    def get_column_sample(self, name: Hashable, *, nominal: bool = False) -> pd.Series:
        """Return the head of a quantitative column, or else a proportional sample of all values."""
        column: pd.Series = self.head[name]
        if not nominal and not self._has_levels(name):
            return column
        if name not in self.value_counts:
            names = [
                name,
                *(n for n in self.head if n not in self.value_counts and self._has_levels(n)),
            ]
            block_counts = self.blocks.map(_count_values, names)
            for index, column_name in enumerate(names):
                all_counts = pd.concat([counts[index] for counts in block_counts])
                self.value_counts[column_name] = all_counts.groupby(level=0, sort=False).sum()
        counts = self.value_counts[name]
        sampling_rate = min(1.0, 10 * HEAD_ROWS / max(counts.sum(), 1))
        repeats = np.minimum(counts, np.ceil(counts * sampling_rate).astype(int) + 1)
        values = pd.Series(counts.index.repeat(repeats), name=name)
        dtype = self.frame[name].dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return values.astype(pd.CategoricalDtype(counts.index.tolist(), dtype.ordered))
        return values.astype(dtype)

    def _has_levels(self, name: Hashable) -> bool:
        """Return whether the head of column `name` is nominal or ordered."""
        column = self.head[name]
        if column.dtype.kind in "iufMm" or is_row_label(column):
            return False
        try:
            return infer_feature(column).feature.kind in ("nominal", "ordered")
        except DataError:
            return True  # if the column is used, inference on all its values raises the error

    def _add_vector_column(self, name: str, option: str, vector: Any) -> None:
        """Add the Dask Series `vector` as column `name`, partition by partition."""
        partitions = self.blocks.partitions
        if getattr(vector, "npartitions", None) != len(partitions) or vector.ndim != 1:
            raise DataError(
                f"On Dask, {option} must be a column name, or a Dask Series with the table's "
                f"{len(partitions)} partitions."
            )
        add_column = cast(Any, dask).delayed(_add_partition_column)
        pairs = zip(partitions, vector.to_delayed(), strict=True)
        partitions = [
            add_column(partition, name, option, vector_partition)
            for partition, vector_partition in pairs
        ]
        self.blocks = DaskBlocks(partitions, self.blocks.divisions)
        self.frame = self.frame.assign(**{name: cast(Any, make_meta)(vector)})
        vars(self).pop("head", None)


def _count_values(frame: pd.DataFrame, names: list[Hashable]) -> list[pd.Series]:
    """Return the value counts of each column in `names`, with an object index."""
    counts = [frame[name].value_counts(sort=False) for name in names]
    return [count.set_axis(count.index.astype(object)) for count in counts]


def _add_partition_column(frame: pd.DataFrame, name: str, option: str, vector: Any) -> Any:
    """Return the partition `frame` with `vector` added as column `name`."""
    source = Source(frame)
    source._add_vector_column(name, option, vector)
    return source.frame
