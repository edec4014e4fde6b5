"""Options annotated with `Mapping` on the command line."""

from collections.abc import Mapping, Sequence
from typing import Literal

import click
import pytest

from mirkinstat.cli.options import build_options, collect_option_values

COLUMNS = ["spend", "age", "cost, net", "a=b"]


def run_method(
    data: object,
    transform: Literal["auto"] | Mapping[str, Literal["log", "rank"]] = "auto",
    multipliers: Mapping[str, float] | None = None,
    levels: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    titles: Mapping[str, str] | None = None,
) -> None:
    """A signature with each kind of mapping."""


def parse_arguments(arguments):
    options = build_options(run_method)
    context = click.Command("test", params=list(options)).make_context("test", arguments)
    return collect_option_values(options, context.params, COLUMNS)


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("transform", ["auto"], "auto"),
        ("transform", ["spend=log", "age=rank"], {"spend": "log", "age": "rank"}),
        ("multipliers", ["age=0.5, cost, net=2,a=b=3"], {"age": 0.5, "cost, net": 2, "a=b": 3}),
        ("levels", ["age,spend", "a=b"], ["age", "spend", "a=b"]),
        ("levels", ["age=<=30,>30,spend=low"], {"age": ["<=30", ">30"], "spend": ["low"]}),
        ("titles", ["age=Age, 1=young"], {"age": "Age, 1=young"}),
    ],
)
def test_mapping_option_is_parsed(name, texts, expected):
    assert parse_arguments([f"--{name}={text}" for text in texts]) == {name: expected}


@pytest.mark.parametrize(
    "argument", ["--transform=age=sqrt", "--multipliers=age", "--multipliers=age=high"]
)
def test_invalid_pair_is_a_usage_error(argument):
    with pytest.raises(click.BadParameter):
        parse_arguments([argument])
