"""Build a method's command from its signature and docstring."""

import inspect
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
import pandas as pd

from mirkinstat.cli import inputs
from mirkinstat.cli.compiling import notify_on_compile
from mirkinstat.cli.options import (
    Command,
    Option,
    build_options,
    collect_option_values,
    get_description,
    parse_parameter_help,
)
from mirkinstat.cli.outputs import (
    LABELS_OPTION,
    OUTPUT_OPTION,
    REPORT_OPTIONS,
    check_outputs,
    write_outputs,
)
from mirkinstat.data.io.read_table import read_table
from mirkinstat.errors import make_unknown_name_error
from mirkinstat.methods import find_method, get_union_members

EXAMPLE_FILES = {
    "data": "survey.csv",
    "matrix": "matrix.csv",
    "table": "counts.csv",
    "array": "image.png",
}
GROUPS_OPTION = Option(
    ["--labels", "groups"],
    metavar="COLUMN",
    help="The groups: a column of FILE; or another file, whose last column holds them unless "
    "FILE:COLUMN names it. They may also follow FILE, without --labels.",
)


def build_method_command(name: str) -> click.Command:
    function = find_method(name)
    parameters = inspect.signature(function).parameters
    input_kind = next(iter(parameters))
    # Where a method takes labels, --labels is that parameter, as in Python, and not an output.
    takes_labels = "labels" in parameters
    method_options = [option for option in build_options(function) if option.name != "labels"]

    def run_method(file: str, **values: Any) -> None:
        groups = _get_groups_reference(values) if takes_labels else ""
        # The weights of a feature table are a column; those of a matrix are a file of their own.
        weights_path = values.get("weights") if input_kind != "data" else None
        input_paths = [file, inputs.split_reference(groups)[0], values.get("init"), weights_path]
        check_outputs(values, filter(None, input_paths))
        data = (inputs.read_array if input_kind == "array" else inputs.read_input_table)(
            file, values
        )
        options = collect_option_values(
            method_options, values, literal_values=getattr(data, "columns", ())
        )
        if takes_labels:
            options["labels"] = _resolve_labels(groups, data)
        if weights_path:
            options["weights"] = read_table(weights_path)
        if "init" in options:
            options["init"] = _resolve_init(options["init"], parameters["init"].annotation)
        with notify_on_compile():
            write_outputs(function(data, **options), values, data)

    arguments = [click.Argument(["file"])]
    arguments += [click.Argument(["column"], required=False)] * takes_labels
    reader_options = [*inputs.READER_OPTIONS, *[inputs.SCHEDULER_OPTION] * (input_kind == "data")]
    output_options = [OUTPUT_OPTION, *[LABELS_OPTION] * (not takes_labels), *REPORT_OPTIONS]
    required_flags = "".join(f" {option.opts[0]} 3" for option in method_options if option.required)
    required_flags += " --labels region" * takes_labels
    example = f"mirkinstat {name} {EXAMPLE_FILES[input_kind]}{required_flags}"
    file_help = parse_parameter_help(function).get(input_kind, "")
    return Command(
        name,
        callback=run_method,
        params=[
            *arguments,
            *[GROUPS_OPTION] * takes_labels,
            *method_options,
            *output_options,
            *reader_options,
        ],
        help=f"{get_description(function)}\n\nFILE: {file_help}",
        epilog=f"\b\nExamples:\n  {example}\n  {example} -o report.html -o saved.json",
    )


def _get_groups_reference(values: dict[str, Any]) -> str:
    """Return the group reference, given either positionally or by --labels."""
    references = [values[key] for key in ("column", "groups") if values[key] is not None]
    if len(references) != 1:
        raise click.UsageError("Name the column of groups once, as in --labels species.")
    return str(references[0])


def _resolve_labels(reference: str, data: Any) -> Any:
    """Return `reference` if it names a column, or else the labels in the file that it names."""
    if reference in data.columns or not Path(inputs.split_reference(reference)[0]).is_file():
        return reference
    labels = inputs.read_labels(reference)
    if not isinstance(data, pd.DataFrame):
        raise click.UsageError("With --scheduler, the labels must be a column of FILE.")
    aligned = inputs.align_labels(labels, inputs.index_by_row_labels(data).index)
    if len(aligned) != len(data):
        return aligned
    return pd.Series(aligned, data.index, name=labels.name)


def _resolve_init(init: str, annotation: Any) -> Any:
    """Return `init` if it names an initialisation strategy, or else the centres in that file."""
    strategies = [
        choice
        for member in get_union_members(annotation)
        if get_origin(member) is Literal
        for choice in get_args(member)
    ]
    if init in strategies:
        return init
    if not Path(init).exists():
        raise make_unknown_name_error("start or file", init, strategies)
    centres = read_table(init)
    is_headerless = list(centres) == [f"V{n + 1}" for n in range(centres.shape[1])]
    return centres.to_numpy() if is_headerless else centres
