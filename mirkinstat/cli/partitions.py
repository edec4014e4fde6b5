"""The commands that call a method of a saved partition."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from mirkinstat.cli import inputs
from mirkinstat.cli.compiling import notify_on_compile
from mirkinstat.cli.options import Command, build_options, collect_option_values, get_description
from mirkinstat.cli.outputs import (
    LABELS_OPTION,
    OUTPUT_OPTION,
    REPORT_OPTIONS,
    check_outputs,
    parse_cluster_names,
    write_outputs,
)
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.results.serialization import load

EXAMPLES = {
    "rename_clusters": ("saved.json --names Small,Large -o named.json --labels clusters.csv",),
    "describe_methods": ("saved.json",),
    "compare_outcome": (
        "saved.json cohort.csv --outcome spend -o spend.html",
        "saved.json cohort.csv --outcome days --event died",
    ),
    "validate_cohort": ("saved.json second_cohort.csv -o validation.docx",),
    "build_short_form": ("saved.json survey.csv --feature-count 6 -o short.html -o short.json",),
    "export_scorer": ("saved.json scorer.sql", "short.json scorer.xlsx --row-count 5000"),
}


def build_partition_command(name: str) -> click.Command:
    """Return the command that calls the method `name`, a key of `EXAMPLES`, of a saved result."""
    method = getattr(PartitionResult, name)
    command_options = build_options(method, first_index=2)

    def load_result(saved: str) -> Any:
        if not hasattr(result := load(saved), name):
            raise DataError(f"{saved} is a result of {result.method}, which is not a partition.")
        return result

    def run_analysis(saved: str, file: str, **values: Any) -> None:
        check_outputs(values, [saved, file])
        result = load_result(saved)
        features = result._get_fitted_features()
        values["text_columns"] += tuple(str(f.name) for f in features if f.numeral_levels)
        data = inputs.read_input_table(file, values)
        options = collect_option_values(command_options, values, literal_values=data.columns)
        with notify_on_compile():
            write_outputs(getattr(result, name)(data, **options), values)

    def run_export(saved: str, file: str, **values: Any) -> None:
        check_outputs({}, [saved], [file])
        load_result(saved).export_scorer(file, **collect_option_values(command_options, values))
        click.echo(f"Wrote {file}", err=True)

    def run_rename(saved: str, **values: Any) -> None:
        names = collect_option_values(REPORT_OPTIONS, values).get("names")
        if names is None:
            raise click.UsageError("Missing option '--names', as in --names Small,Large.")
        values["names"] = ()
        check_outputs(values, [saved])
        result = load_result(saved)
        write_outputs(result.rename_clusters(parse_cluster_names(names, result)), values)

    def run_describe(saved: str) -> None:
        click.echo(load_result(saved).describe_methods())

    scorer_argument = click.Argument(["file"], metavar="OUT.xlsx|OUT.sql")
    table_parameters = [
        click.Argument(["file"]),
        *command_options,
        OUTPUT_OPTION,
        *REPORT_OPTIONS,
        *inputs.READER_OPTIONS,
    ]
    commands: dict[str, tuple[Callable[..., None], Sequence[click.Parameter]]] = {
        "export_scorer": (run_export, [scorer_argument, *command_options]),
        "rename_clusters": (run_rename, [OUTPUT_OPTION, LABELS_OPTION, *REPORT_OPTIONS]),
        "describe_methods": (run_describe, []),
    }
    callback, parameters = commands.get(name, (run_analysis, table_parameters))
    return Command(
        name,
        callback=callback,
        params=[click.Argument(["saved"], metavar="SAVED.json"), *parameters],
        help=get_description(method),
        epilog="\b\nExamples:" + "".join(f"\n  mirkinstat {name} {x}" for x in EXAMPLES[name]),
    )
