"""The commands that are not methods."""

from pathlib import Path
from typing import Any, Unpack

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
)
from mirkinstat.cli.outputs import (
    LABELS_OPTION,
    OUTPUT_OPTION,
    REPORT_OPTIONS,
    check_outputs,
    write_labels,
    write_outputs,
)
from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.data.sources.frames import get_notes
from mirkinstat.errors import DataError
from mirkinstat.methods import public_method
from mirkinstat.report.numbers import format_percent
from mirkinstat.report.writers.escaping import replace_control_characters
from mirkinstat.results.serialization import load
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.methods.compare.compare import compare
lazy from mirkinstat.study import run_study


def _format_examples(*calls: str) -> str:
    """Return a help epilog that lists `calls`."""
    return "\b\nExamples:\n" + "\n".join(f"  mirkinstat {call}" for call in calls)


@public_method
def _format_treatment(data: TableLike, **options: Unpack[TableOptions]) -> str:
    """Each column's role, kind, missing cells and share of the scatter, and the notes.

    Parameters
    ----------
    {table options}
    """
    table = prepare_table(data, options)
    treatment = table.treatment
    formatted = pd.DataFrame(
        {
            **({"label": treatment["variable_label"]} if "variable_label" in treatment else {}),
            "role": treatment["role"],
            "kind": treatment["kind"],
            "levels": treatment["levels"].map("{:,.0f}".format, na_action="ignore"),
            "missing": treatment["missing"].map("{:,.0f}".format, na_action="ignore"),
            "share of scatter": treatment["scatter_share"].map(
                lambda x: format_percent(x, 1), "ignore"
            ),
        }
    ).set_axis(treatment.index.map(replace_control_characters).rename(None))
    heading = (
        f"{table.row_count:,} rows and {len(treatment):,} columns, on the {table.scale} scale."
    )
    notes = "\n".join(f"- {replace_control_characters(note)}" for note in table.notes)
    return "\n\n".join(filter(None, [heading, formatted.to_string(na_rep=""), notes]))


def build_inspect_command() -> click.Command:
    command_options = build_options(_format_treatment)

    def run_inspect(file: str, **values: Any) -> None:
        data = inputs.read_input_table(file, values)
        with notify_on_compile():
            click.echo(
                _format_treatment(
                    data,
                    **collect_option_values(command_options, values, literal_values=data.columns),
                )
            )

    return Command(
        "inspect",
        callback=run_inspect,
        params=[
            click.Argument(["file"]),
            *command_options,
            *inputs.READER_OPTIONS,
            inputs.SCHEDULER_OPTION,
        ],
        epilog=_format_examples(
            "inspect survey.xlsx", "inspect survey.xlsx --nominal region --scale std"
        ),
    )


def build_report_command() -> click.Command:
    def run_report(saved: str, **values: Any) -> None:
        check_outputs(values, [saved])
        write_outputs(load(saved), values)

    return Command(
        "report",
        callback=run_report,
        params=[
            click.Argument(["saved"], metavar="SAVED.json"),
            OUTPUT_OPTION,
            LABELS_OPTION,
            *REPORT_OPTIONS,
        ],
        epilog=_format_examples(
            "report saved.json -o report.html --names Small,Large",
            "report saved.json -o profile.tex --table profile",
        ),
    )


def build_predict_command() -> click.Command:
    def run_predict(saved: str, file: str, **values: Any) -> None:
        check_outputs(values, [saved, file])
        result: Any = load(saved)
        predict = getattr(result, "predict", None) or getattr(result, "transform", None)
        if predict is None:
            raise DataError(
                f"{saved} is a result of {result.method}, which has no predict or transform."
            )
        if not values["scheduler"]:
            features = result._get_fitted_features()
            values["text_columns"] += tuple(str(f.name) for f in features if f.numeral_levels)
        data = inputs.read_input_table(file, values)
        for note in get_notes(data):
            click.echo(f"Note: {replace_control_characters(note)}", err=True)
        with notify_on_compile():
            if getattr(result, "assignment", None):
                output_frame = result.score_rows(data)[["cluster", "probability"]]
            elif (predictions := predict(data)).ndim == 1:
                output_frame = predictions.to_frame("cluster")
            else:
                output_frame = predictions.add_prefix("component_")
            write_labels(output_frame, values["labels"], data)

    output_option = Option(
        ["-o", "--output", "--labels", "labels"],
        default="-",
        metavar="OUT.csv",
        help="Where to write each row's cluster and probability, or its scores. By default, "
        "standard output.",
    )
    arguments = [click.Argument(["saved"], metavar="SAVED.json"), click.Argument(["file"])]
    return Command(
        "predict",
        callback=run_predict,
        params=[*arguments, output_option, *inputs.READER_OPTIONS, inputs.SCHEDULER_OPTION],
        epilog=_format_examples("predict saved.json new.csv --labels new_clusters.csv"),
    )


def build_compare_command() -> click.Command:
    def run_compare(a: str, b: str, **values: Any) -> None:
        check_outputs(values, [inputs.split_reference(reference)[0] for reference in (a, b)])
        first, second = inputs.read_labels(a), inputs.read_labels(b)
        aligned = pd.Series(inputs.align_labels(second, first.index), name=second.name)
        if len(first) != len(aligned):
            raise DataError(f"{a} has {len(first):,} rows, but {b} has {len(aligned):,}.")
        write_outputs(compare(first.reset_index(drop=True), aligned), values)

    return Command(
        "compare",
        callback=run_compare,
        params=[click.Argument(["a"]), click.Argument(["b"]), OUTPUT_OPTION, *REPORT_OPTIONS],
        help="Measure the agreement of two partitions of the same rows.\n\nEach of A and B is a "
        "saved result, a file whose last column holds labels, or FILE:COLUMN. Rows are matched "
        "by name where both have the same names, and otherwise by position.",
        epilog=_format_examples(
            "compare saved.json penguins.csv:species", "compare old.csv new.csv"
        ),
    )


def build_study_command() -> click.Command:
    command_options = build_options(run_study, first_index=0)

    def run_study_command(**values: Any) -> None:
        options = collect_option_values(command_options, values)
        temporary_checkpoint = f"{next(iter(values['output']), 'mirkinstat-study')}.checkpoint.json"
        check_outputs(values, [], [options.setdefault("checkpoint", temporary_checkpoint)])
        with notify_on_compile():
            write_outputs(run_study(**options), values)
        if values["checkpoint"] is None:
            Path(temporary_checkpoint).expanduser().unlink(missing_ok=True)

    return Command(
        "study",
        callback=run_study_command,
        params=[*command_options, OUTPUT_OPTION, *REPORT_OPTIONS],
        help=f"{get_description(run_study)}\n\nAfter Ctrl-C, the same command resumes the study.",
        epilog=_format_examples("study -o study.html", "study --replicates 2 --clusters 6,9"),
    )
