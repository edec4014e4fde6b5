"""Command inputs: tables, images, label files, and Parquet directories on Dask."""

import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
lazy from dask.dataframe import read_parquet
lazy from distributed import Client
lazy from PIL import Image

from mirkinstat.cli.options import Option, build_options, collect_option_values
from mirkinstat.data.features.record_columns import is_row_label
from mirkinstat.data.io.parquet import unify_file_schemas
from mirkinstat.data.io.read_table import read_table
from mirkinstat.errors import DataError, MirkinstatError, make_unknown_name_error
lazy from mirkinstat.results.serialization import load

READER_OPTIONS = build_options(read_table, "Reading FILE")
SCHEDULER_OPTION = Option(
    ["--scheduler"],
    "Reading FILE",
    metavar="ADDRESS",
    help="A Dask scheduler, whose workers then read FILE as Parquet and do the work.",
)
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".webp"}


def read_input_table(file: str, values: dict[str, Any]) -> Any:
    """Return the table in `file`: a pandas DataFrame, or a Dask one with --scheduler."""
    options = collect_option_values(READER_OPTIONS, values)
    if address := values.get("scheduler"):
        for name in options:
            raise DataError(f"--{name} does not apply to Parquet on Dask. Leave it out.")
        return _read_on_dask(file, address)
    return read_table(sys.stdin.buffer if file == "-" else file, **options)


def _read_on_dask(file: str, address: str) -> Any:
    """Return `file` as a Dask DataFrame, and connect to `address` until the command ends."""
    try:
        # These assignments resolve the lazy imports.
        create_client: Any = Client
        read_frame = read_parquet
    except ImportError as error:
        raise MirkinstatError("--scheduler needs Dask: pip install 'mirkinstat[dask]'.") from error
    try:
        # Use an absolute path, since workers may have different working directories.
        path = file if "://" in file else Path(file).expanduser().absolute()
        is_directory = isinstance(path, Path) and path.is_dir()
        # Dask would take the columns of the first file only.
        frame = read_frame(path, dataset=unify_file_schemas(Path(path))[0] if is_directory else {})
    except (OSError, TypeError, ValueError) as error:
        raise DataError(f"With --scheduler, {file} must be Parquet files: {error}") from error
    try:
        client = create_client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise MirkinstatError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    click.get_current_context().with_resource(client)
    if not client.nthreads():
        click.echo(f"Waiting for a worker to join the scheduler at {address}.", err=True)
    return frame


def read_array(file: str, values: dict[str, Any]) -> Any:
    """Return an image as grey levels of shape (height, width), or any other `file` as a table."""
    if Path(file).suffix.lower() not in IMAGE_SUFFIXES:
        return read_input_table(file, values)
    try:
        with Image.open(file) as image:
            if image.mode not in ("1", "L", "F") and not image.mode.startswith("I"):
                click.echo(f"{file} is in colour. Its grey levels are analysed.", err=True)
            return np.asarray(image.convert("F"), float)
    except (OSError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read {file} as an image: {error}") from error


def find_row_label_column(frame: pd.DataFrame) -> Hashable | None:
    """Return the name of the first row-label column that is over half non-missing, or None."""
    candidates = ((name, column) for name, column in frame.items() if is_row_label(column))
    return next((name for name, column in candidates if 2 * column.count() > len(column)), None)


def split_reference(reference: str) -> tuple[str, str | None]:
    """Return `(file, column)` for FILE:COLUMN, or `(reference, None)` if it has no column."""
    for position, character in enumerate(reference):
        if character == ":" and Path(reference[:position]).is_file():
            return reference[:position], reference[position + 1 :]
    return reference, None


def read_labels(reference: str) -> pd.Series:
    """Return a saved result's labels, or a file's column: the last, unless given as FILE:COLUMN."""
    file, name = split_reference(reference)
    if Path(file).suffix.lower() == ".json":
        result = load(file)
        if not isinstance(labels := getattr(result, "labels", None), pd.Series):
            raise DataError(
                f"{file} is a result of {result.method}, which has no single partition."
            )
        return labels
    frame = read_table(file)
    if name is not None and name not in frame:
        raise make_unknown_name_error("column", name, frame.columns)
    if list(frame.columns[-2:]) == ["cluster", "probability"] and name is None:  # from --labels
        frame = frame.iloc[:, :-1]
    name = name or frame.columns[-1]
    return (
        index_by_row_labels(frame.drop(columns=name))
        .assign(labels=frame[name].array)["labels"]
        .rename(name)
    )


def index_by_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` indexed by its row-label column, if it has one."""
    name = find_row_label_column(frame)
    return frame if name is None else frame.set_index(name)


def align_labels(labels: pd.Series, index: pd.Index) -> Any:
    """Return `labels` as an array, reordered by `index` if both identify the same rows."""
    if labels.index.is_unique and len(labels) == len(index) and index.isin(labels.index).all():
        return labels.reindex(index).array
    if labels.index.name is not None and labels.index.name == index.name and index.is_unique:
        for name in index.symmetric_difference(labels.index)[:1]:
            raise DataError(f"Only one of the files has the row {name!r}. Give both the same rows.")
    return labels.array
