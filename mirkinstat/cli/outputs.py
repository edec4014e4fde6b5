"""Command outputs: reports and labels. No output may overwrite an input or another output."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, get_args

import click
import pandas as pd

from mirkinstat.cli.inputs import find_row_label_column
from mirkinstat.cli.options import (
    CommaSeparatedList,
    KeyValuePairs,
    Option,
    collect_option_values,
    parse_parameter_help,
)
from mirkinstat.core.atomic_write import write_file
from mirkinstat.data.io.csv_output import encode_csv
from mirkinstat.data.io.typed_output import PROGRAM_BY_SUFFIX, append_variables
from mirkinstat.data.io.write_table import check_table_path, write_table
from mirkinstat.errors import DataError
from mirkinstat.report.document import Statistic
from mirkinstat.report.options import ReportOptions, validate_report_options
from mirkinstat.report.writers.registry import WRITERS, get_writer, on_figure_written
from mirkinstat.results.base import ITEXResult

_FORMAT_LIST = ", ".join(f"{suffix} ({writer.description})" for suffix, writer in WRITERS.items())
OUTPUT_OPTION = Option(
    ["-o", "--output"],
    "Output",
    multiple=True,
    metavar="PATH",
    help=f"A file to write, in the format of its suffix: {_FORMAT_LIST}. Repeat it for several.",
)
LABELS_OPTION = Option(
    ["--labels"],
    "Output",
    metavar="OUT.csv",
    help="What each row was given: its cluster, scores or memberships. - is standard output. "
    "A .sav, .dta, .xlsx or .parquet file gets the whole table, with these columns added.",
)
_STATISTIC_TYPE = click.Choice(get_args(Statistic))
_REPORT_OPTION_TYPES = {
    "digits": click.INT,
    "names": CommaSeparatedList(),
    "statistics": KeyValuePairs(_STATISTIC_TYPE, _STATISTIC_TYPE),
    "sections": CommaSeparatedList(),
}
_REPORT_OPTION_HELP = parse_parameter_help(ITEXResult.write) | {
    "names": "Names for the clusters: Small,Large in their order, or 2=Large.",
    "table": "The name of one table, such as profile: that table alone, and whole.",
}
REPORT_OPTIONS = [
    Option(
        [f"--{name}"],
        "Output",
        type=_REPORT_OPTION_TYPES.get(name),
        multiple=isinstance(_REPORT_OPTION_TYPES.get(name), CommaSeparatedList | KeyValuePairs),
        help=_REPORT_OPTION_HELP[name],
    )
    for name in ReportOptions.__annotations__
]


def check_outputs(
    values: dict[str, Any], input_paths: Iterable[str], extra_outputs: Iterable[str] = ()
) -> None:
    """Raise `DataError` if an output is invalid, unwritable, or conflicts with another path."""
    reports, labels = values.get("output", ()), values.get("labels")
    for path in reports:
        try:
            get_writer(path)
        except DataError as error:
            raise DataError(f"{error} Use --labels for a CSV file of labels.") from error
    if labels not in (None, "-"):
        check_table_path(labels, "--labels")
        if values.get("scheduler") and not _is_csv_path(labels):
            raise DataError(f"With --scheduler, --labels must end with .csv; got {labels!r}.")
    if "output" in values:
        _check_report_options(collect_option_values(REPORT_OPTIONS, values), reports)
    role_by_file = {_get_file_id(path): "the input" for path in input_paths}
    for path in (*reports, *([labels] if labels not in (None, "-") else []), *extra_outputs):
        _check_writable(path)
        for candidate in (path, *_resolve_path(path).parents):
            if role := role_by_file.get(_get_file_id(candidate)):
                conflict = "replace" if candidate is path else "lie within"
                raise DataError(f"The output {path} would {conflict} {role}. Choose another name.")
        role_by_file[_get_file_id(path)] = "another output"


def _check_report_options(options: Any, reports: Iterable[str]) -> None:
    """Raise `DataError` if `options` are invalid, or are set without any `reports`."""
    validate_report_options(options)
    if options and not reports:
        raise DataError(f"--{next(iter(options))} requires --output, as in -o report.html.")
    if "templates" in options and not _resolve_path(options["templates"]).is_dir():
        raise DataError(f"--templates {options['templates']} is not a directory.")


def _resolve_path(path: str | Path) -> Path:
    """Return `path` as an absolute path, with ~ and symbolic links resolved."""
    return Path(os.path.realpath(Path(path).expanduser()))


def _get_file_id(path: str | Path) -> object:
    """Return `(device, inode)`, or the case-folded resolved path if the file does not exist."""
    try:
        file_stat = os.fstat(0) if path == "-" else _resolve_path(path).stat()
    except OSError:
        return str(_resolve_path(path)).casefold()
    return file_stat.st_dev, file_stat.st_ino


def _check_writable(path: str) -> None:
    """Raise `DataError` unless `path` can be written as a regular file."""
    target = _resolve_path(path)
    if not target.parent.is_dir():
        cause = f"there is no directory {target.parent}"
    elif target.exists() and not target.is_file():
        cause = "it is not a regular file"
    elif not all(
        os.access(candidate, os.W_OK) for candidate in (target, target.parent) if candidate.exists()
    ):
        cause = "permission denied"
    else:
        return
    raise DataError(f"Cannot write {path}: {cause}.")


def write_outputs(result: ITEXResult, values: dict[str, Any], data: Any = None) -> None:
    """Print the summary and write the outputs. JSON goes first, since report options may raise."""
    labels = values.get("labels")
    click.echo(result.summary(), err=labels == "-")
    options: Any = collect_option_values(REPORT_OPTIONS, values)
    if "names" in options:
        options["names"] = parse_cluster_names(options["names"], result)
    for path in sorted(values["output"], key=lambda path: not path.lower().endswith(".json")):
        with on_figure_written.set(_report_written_file):
            result.write(path, **options)
        _report_written_file(path)
    if labels is not None:
        if (assignments := result._get_assignments()) is None:
            raise DataError(f"{result.method} gives the rows no labels. Leave out --labels.")
        write_labels(assignments, labels, data)


def _report_written_file(path: str | Path) -> None:
    """Print `path` to standard error."""
    click.echo(f"Wrote {path}", err=True)


def parse_cluster_names(names: list[str], result: ITEXResult) -> Any:
    """Return `names` unchanged, or as a dict by cluster label if all have the form LABEL=NAME."""
    if not all("=" in name[1:] for name in names):
        return names
    labels = {str(label): label for label in result.decomposition.contributions.index}
    pairs = (name.split("=", 1) for name in names)
    return {labels.get(key, int(key) if key.isdecimal() else key): name for key, name in pairs}


def _is_csv_path(path: str) -> bool:
    return path == "-" or Path(path).suffix.lower() == ".csv"


def write_labels(assignments: Any, path: str, data: Any) -> None:
    """Write one row per input row: in CSV after its row label, and otherwise after its `data`."""
    if not _is_csv_path(path):
        _write_with_data(assignments, path, data)
        _report_written_file(path)
        return
    if isinstance(assignments, pd.DataFrame):
        same_rows = isinstance(data, pd.DataFrame) and assignments.index.equals(data.index)
        if same_rows and (name := find_row_label_column(data)) is not None:
            assignments = assignments.set_axis(pd.Index(data[name]))
        partitions: Iterable[pd.DataFrame] = [assignments]
    else:
        partitions = (partition.compute() for partition in assignments.partitions)
    chunks = _encode_csv(partitions, renumber=not isinstance(partitions, list))
    if path == "-":
        sys.stdout.buffer.writelines(chunks)
    else:
        write_file(path, chunks)
        _report_written_file(path)


def _encode_csv(partitions: Iterable[pd.DataFrame], *, renumber: bool) -> Iterator[bytes]:
    """Yield one UTF-8 CSV chunk per partition. Only the first has a header."""
    start = 0
    for partition_index, partition in enumerate(partitions):
        if renumber and partition.index.name is None:  # each partition's index starts at 0
            partition = partition.set_axis(pd.RangeIndex(start, start := start + len(partition)))
        names = [name or "row" for name in partition.index.names]
        table = partition.reset_index(names=names, allow_duplicates=True)
        yield encode_csv(table, header=partition_index == 0)


def _write_with_data(assignments: pd.DataFrame, path: str, data: Any) -> None:
    """Write `data` with the columns of `assignments`, or these alone if their rows differ.

    A name that `data` already has gets a number, as in cluster_2.
    """
    if not isinstance(data, pd.DataFrame) or not assignments.index.equals(data.index):
        write_table(assignments, path)
        return
    used_names = {str(name).casefold() for name in data.columns}
    columns = {}
    for name, column in assignments.items():
        candidates = (f"{name}_{number}" if number > 1 else str(name) for number in count(1))
        columns[next(n for n in candidates if n.casefold() not in used_names)] = column
    parameters = click.get_current_context().params
    source = Path(parameters.get("file", "")).expanduser()
    suffix = Path(path).suffix.lower()
    if suffix in PROGRAM_BY_SUFFIX and source.suffix.lower() == suffix:
        program, encoding = PROGRAM_BY_SUFFIX[suffix], parameters.get("encoding")
        write_file(path, append_variables(source, pd.DataFrame(columns), program, encoding))
    else:
        write_table(data.assign(**columns), path)
