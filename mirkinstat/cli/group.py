"""The root command group. Subcommands are built on demand."""

import click

from mirkinstat import __version__, methods
from mirkinstat.errors import make_unknown_name_error
lazy from mirkinstat.cli import tools
lazy from mirkinstat.cli.analysis import build_method_command
lazy from mirkinstat.cli.partitions import build_partition_command

PARTITION_SUMMARIES = {
    "rename_clusters": "Name the clusters of a saved result.",
    "describe_methods": "Print the methods paragraph of a saved result.",
    "compare_outcome": "Compare an outcome between the clusters of a saved result.",
    "validate_cohort": "Test whether the clusters of a saved result recur in new rows.",
    "build_short_form": "Find the fewest columns that reproduce a saved result's clusters.",
    "export_scorer": "Write a saved result's rule as a workbook or an SQL query.",
}
TOOL_SUMMARIES = {
    "inspect": "Show how each column will be treated, before any analysis.",
    "report": "Write the report of a saved result.",
    "predict": "Give new rows their clusters or scores from a saved result.",
    "compare": "Measure the agreement of two partitions.",
    **PARTITION_SUMMARIES,
    "study": "Run the simulation study of rules for the number of clusters.",
}
PRIMARY_METHODS = ["cluster", "explain"]
EXAMPLES = """\b
Examples:
  mirkinstat inspect survey.xlsx
  mirkinstat cluster penguins.csv --supplementary species -o report.html
  mirkinstat cluster penguins.csv -k 3 -o saved.json --labels clusters.csv
  mirkinstat explain penguins.csv --labels species -o report.tex
  mirkinstat predict saved.json new.csv

"mirkinstat COMMAND --help" explains a command and its options."""


def _list_method_names() -> list[str]:
    """Return the method names: `PRIMARY_METHODS` first, then the rest alphabetically."""
    return PRIMARY_METHODS + sorted(set(methods.list_method_names()) - set(PRIMARY_METHODS))


def _get_summary(name: str) -> str:
    """Return the first line of the docstring of method `name`."""
    return (methods.find_method(name).__doc__ or "").partition("\n")[0]


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_list_method_names(), *TOOL_SUMMARIES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        name = cmd_name.replace("-", "_")
        if name not in (command_names := self.list_commands(ctx)):
            raise click.UsageError(str(make_unknown_name_error("command", cmd_name, command_names)))
        if name not in TOOL_SUMMARIES:
            return build_method_command(name)
        if name in PARTITION_SUMMARIES:
            return build_partition_command(name)
        command: click.Command = getattr(tools, f"build_{name}_command")()
        command.help = command.help or TOOL_SUMMARIES[name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Methods"):
            formatter.write_dl([(name, _get_summary(name)) for name in _list_method_names()])
        with formatter.section("Tools"):
            formatter.write_dl(list(TOOL_SUMMARIES.items()))


@click.group(
    cls=LazyCommandGroup,
    epilog=EXAMPLES,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "token_normalize_func": lambda option: option.replace("_", "-"),
    },
)
@click.version_option(__version__, prog_name="mirkinstat", message="%(prog)s %(version)s")
def root_command() -> None:
    """Find the clusters of a table, say what makes each one, and write a report.

    FILE is delimited text, xlsx, Parquet, SPSS or Stata, or - for standard input. Numbers,
    categories, dates and missing cells may be mixed.
    """
