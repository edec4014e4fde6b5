"""Conversion of in-memory tables to pandas DataFrames."""

from collections.abc import Hashable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
lazy import pyarrow

from mirkinstat.errors import DataError
lazy from mirkinstat.data.sources.r_objects import convert_r_frame

MAX_COLUMNS = 100_000


def convert_to_frame(data: Any) -> pd.DataFrame:
    """Return `data` as a DataFrame. It may share memory with `data`, so do not mutate it."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    library = type(data).__module__.partition(".")[0]
    if library == "rpy2":
        return convert_r_frame(data)
    if library == "dask":
        raise DataError(
            "This method cannot run on Dask: only cluster, kmeans, ikmeans, explain, pca and "
            "predict can, on a Dask DataFrame. Pass data.compute() if it fits in memory."
        )
    if isinstance(data, str | bytes | PathLike):
        raise DataError(
            f"Expected a table, but got the text or path {data!r:.80}. "
            "Read a file first, with mirkinstat.read_table(path)."
        )
    if library == "polars":
        return _convert_polars(data)
    if hasattr(data, "__arrow_c_stream__"):
        return _convert_arrow(data)
    if isinstance(data, Mapping):
        return _convert_columns(data)
    if isinstance(data, list | tuple):
        return _convert_rows(data)
    if hasattr(data, "__array__"):
        return _convert_array(np.asanyarray(data))
    advice = "Pass data.toarray()." if hasattr(data, "toarray") else "Pass a DataFrame or an array."
    raise DataError(f"Expected a table, but got {type(data).__name__}. {advice}")


def get_notes(data: Any) -> tuple[str, ...]:
    """Return the texts in `data.attrs["notes"]`, which a user may have set to any value."""
    notes = getattr(data, "attrs", {}).get("notes")
    candidates = notes if isinstance(notes, list | tuple) else [notes]
    return tuple(note for note in candidates if isinstance(note, str) and note)


def get_mapping(attributes: Mapping[Hashable, Any], key: str) -> Mapping[Hashable, Any]:
    """Return the mapping by column in `attributes[key]`, or {} if it is absent or another type."""
    mapping = attributes.get(key)
    return mapping if isinstance(mapping, Mapping) else {}


def convert_new_rows(
    data: Any, columns: Sequence[Hashable], required_columns: Sequence[Hashable]
) -> Any:
    """Convert `data` for prediction by a fit on `columns` that uses `required_columns`.

    A Series or a dict of scalars is one row, and array columns are matched by position. Any other
    table is returned unchanged.
    """
    if isinstance(data, pd.Series) and set(required_columns) <= set(data.index):
        return data.to_frame().T
    if isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values())):
        return _convert_rows([data])
    if not isinstance(data, np.ndarray | list | tuple):
        return data
    frame = convert_to_frame(data)
    if not isinstance(frame.columns, pd.RangeIndex):
        return frame
    for names in (columns, required_columns):
        if len(names) == frame.shape[1]:
            return frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    raise DataError(
        f"The rows have {frame.shape[1]} unnamed columns, but the fit used "
        f"{len(required_columns)} of a table of {len(columns)}. Give its columns in their order, "
        "or a DataFrame."
    )


def _convert_polars(data: Any) -> pd.DataFrame:
    """Return a Polars frame or Series as a DataFrame, with Enums as ordered categoricals."""
    table = data.to_frame() if hasattr(data, "to_frame") else data.lazy().collect()
    # Arrow has no 128-bit integers.
    for name, dtype in table.schema.items():
        if type(dtype).__name__ in ("Int128", "UInt128"):
            narrowed = table[name].cast(int, strict=False)
            is_exact = narrowed.null_count() == table[name].null_count()
            table = table.with_columns(narrowed if is_exact else table[name].cast(float))
    frame = _convert_arrow(table.to_arrow())
    for name, dtype in table.schema.items():
        if type(dtype).__name__ == "Enum":
            frame[name] = frame[name].cat.set_categories(dtype.categories.to_list(), ordered=True)
    return frame


def _convert_arrow(data: Any) -> pd.DataFrame:
    """Return an Arrow stream or chunked array as a DataFrame."""
    is_column = isinstance(data, pyarrow.ChunkedArray)
    table = pyarrow.table({"0": data} if is_column else data)
    frame: pd.DataFrame = table.to_pandas(date_as_object=False)
    return frame


def _convert_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """Return a DataFrame from a mapping of column names to vectors."""

    def convert_column(values: Any) -> Any:
        is_polars_or_arrow = type(values).__module__.partition(".")[0] in ("polars", "pyarrow")
        return (
            convert_to_frame(values).iloc[:, 0].array
            if is_polars_or_arrow and _is_arrow_stream(values)
            else values
        )

    try:
        return pd.DataFrame({name: convert_column(values) for name, values in columns.items()})
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Cannot convert the dict to a table: {error}. Give each column one value per row."
        ) from error


def _is_arrow_stream(values: Any) -> bool:
    """Return whether `values` implements the Arrow C stream interface."""
    return hasattr(values, "__arrow_c_stream__")


def _convert_rows(rows: list[Any] | tuple[Any, ...]) -> pd.DataFrame:
    """Return a DataFrame from a sequence of dicts or of equal-length sequences."""
    for row_index, row in enumerate(rows):
        if not pd.api.types.is_list_like(row, allow_sets=False):
            raise DataError(
                f"Row {row_index} is the single value {row!r:.40}, but a table is a list of rows. "
                "Write one feature as [[1], [2], [3]], and one row as [[1, 2, 3]]."
            )
        if isinstance(row, Mapping) != isinstance(rows[0], Mapping):
            raise DataError(f"Of rows 0 and {row_index}, only one is a dict. Use one row type.")
        if not isinstance(row, Mapping) and len(row) != len(rows[0]):
            raise DataError(
                f"Row {row_index} has {len(row)} values, but row 0 has {len(rows[0])}. "
                "Use None for missing values."
            )
    return pd.DataFrame(list(rows))


def _convert_array(array: Any) -> pd.DataFrame:
    """Return a DataFrame from a 2-D array or a 1-D structured array."""
    if array.dtype.names and array.ndim == 1:
        return _convert_columns({name: _normalise_array(array[name]) for name in array.dtype.names})
    if array.ndim != 2 or array.dtype.names:
        raise DataError(
            f"Expected a table of rows and columns, but got an array of shape {array.shape}. "
            "Use reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
        )
    frame = pd.DataFrame(_normalise_array(array), copy=False)
    return frame.infer_objects() if array.dtype == object else frame


def _normalise_array(array: Any) -> Any:
    """Return `array` in a dtype that pandas supports: str for bytes, and native byte order."""
    if array.dtype.kind == "S":
        return array.astype(str)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())
