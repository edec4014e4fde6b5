"""Build command-line options from a function's signature and docstring."""

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

import click
from docstring_parser import DocstringStyle, parse

from mirkinstat.errors import make_unknown_name_error
from mirkinstat.methods import get_union_members

Function = Callable[..., Any]
ValueType = click.ParamType[Any]


class Option(click.Option):
    """An option that is listed under a heading."""

    def __init__(self, names: Sequence[str], heading: str = "Options", **settings: Any) -> None:
        super().__init__(names, **settings)
        self.heading = heading


class Command(click.Command):
    """A command that groups its options by heading and suggests corrections for unknown ones."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.params:
            if isinstance(parameter, Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(parameter.heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            names = [n for p in self.get_params(ctx) for n in p.opts if n.startswith("--")]
            raise click.UsageError(
                str(make_unknown_name_error("option", error.option_name, names))
            ) from error


class CommaSeparatedList(ValueType):
    """Comma-separated values. Splitting is deferred, since a column name may contain a comma."""

    name = "a,b,…"

    def __init__(self, item_type: ValueType = click.STRING) -> None:
        self.item_type = item_type


class KeyValuePairs(ValueType):
    """Pairs KEY=VALUE, repeated or comma-separated. A list value is written KEY=a,b,c.

    Text without "=" has `plain_type`, the type of the parameter's other annotations.
    """

    def __init__(self, value_type: ValueType, plain_type: ValueType | None) -> None:
        self.value_type, self.plain_type = value_type, plain_type
        self.name = "key=a,b,…" if isinstance(value_type, CommaSeparatedList) else "key=value"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        if self.plain_type is None:
            return self.name.upper()
        plain = self.plain_type.get_metavar(param, ctx) or self.plain_type.name.upper()
        return f"[{plain.strip('[]')}|{self.name.upper()}]"

    def parse_texts(self, texts: Sequence[str], option: Option, columns: Collection[Any]) -> Any:
        """Return the mapping in `texts`, or their plain value if none is a pair."""
        if self.plain_type and all("=" not in text or text in columns for text in texts):
            return _convert_texts(self.plain_type, texts, option, columns)
        # Where the plain value is a list of columns, a bare column is a key without a value.
        is_list = isinstance(self.plain_type, CommaSeparatedList)
        keys = dict.fromkeys(text for text in texts if is_list and text in columns)
        texts = [text for text in texts if text not in keys]
        pairs = (pair for text in texts for pair in self._split_pairs(text, option, columns))
        return keys | {
            key: _convert_texts(self.value_type, [text], option, ()) for key, text in pairs
        }

    def _split_pairs(
        self, text: str, option: Option, columns: Collection[Any]
    ) -> list[tuple[str, str]]:
        """Return the (key, value) pairs of `text`. A key in `columns` may contain "," and "="."""
        prefixes = [str(name) for name in columns if text.startswith(f"{name}=")]
        key = max(prefixes, key=len, default=text.partition("=")[0])
        if key == text:
            self.fail(f"expected {self.name.upper()}; got {text!r}.", option)
        value = text[len(key) + 1 :]
        key = key if prefixes else key.strip()
        # Free text and lists may contain commas, so only a column name starts another pair.
        is_scalar = self.value_type is not click.STRING and not isinstance(
            self.value_type, CommaSeparatedList
        )
        for comma in re.finditer(r",\s*", value):
            rest = value[comma.end() :]
            if rest and (is_scalar or any(rest.startswith(f"{name}=") for name in columns)):
                return [(key, value[: comma.start()]), *self._split_pairs(rest, option, columns)]
        return [(key, value)]


def get_description(function: Function) -> str:
    """Return the docstring's text before its first section. Indented paragraphs are not wrapped."""
    introduction = re.split(r"\n\w[\w ]*\n-{3,}\n", inspect.getdoc(function) or "")[0]
    paragraphs = introduction.replace("`", "").split("\n\n")
    return "\n\n".join(f"\b\n{text}" if text.startswith(" ") else text for text in paragraphs)


def parse_parameter_help(function: Function) -> dict[str, str]:
    """Return the docstring's description of each parameter, by name."""
    entries = parse(inspect.getdoc(function) or "", DocstringStyle.NUMPYDOC).params
    return {
        name.strip(): " ".join((entry.description or "").replace("`", "").split())
        for entry in entries
        for name in entry.arg_name.split(",")
    }


def build_options(
    function: Function, heading: str = "Options", *, first_index: int = 1
) -> list[Option]:
    """Return an option for each parameter of `function` from `first_index` on."""
    help_by_parameter = parse_parameter_help(function)
    parameters = list(inspect.signature(function).parameters.values())[first_index:]
    return [
        _build_option(parameter, help_by_parameter.get(parameter.name, ""), heading)
        for parameter in parameters
    ]


def _build_option(parameter: inspect.Parameter, help_text: str, heading: str) -> Option:
    """Return the option for `parameter`, with its default appended to `help_text`."""
    name, default = parameter.name, parameter.default
    flag = f"--{name.replace('_', '-')}"
    names = [f"-{name}", flag] if len(name) == 1 else [flag]
    annotations = [
        member for member in get_union_members(parameter.annotation) if member is not type(None)
    ]
    if default is not parameter.empty and default is not None:
        default_text = ",".join(map(str, default)) if isinstance(default, tuple) else default
        default_text = (
            (flag if default else f"--no-{flag[2:]}") if annotations == [bool] else default_text
        )
        help_text += f"  [default: {default_text}]"
    if annotations == [bool]:
        return Option([f"{flag}/--no-{flag[2:]}"], heading, default=None, help=help_text)
    value_type = _infer_value_type(annotations)
    required = default is parameter.empty
    multiple = isinstance(value_type, CommaSeparatedList | KeyValuePairs)
    return Option(
        names, heading, type=value_type, multiple=multiple, required=required, help=help_text
    )


def _infer_value_type(annotations: list[Any]) -> ValueType:
    """Return the click type for a union of `annotations`."""
    for annotation in annotations:
        if get_origin(annotation) in (Mapping, dict):
            others = [other for other in annotations if other is not annotation]
            return KeyValuePairs(
                _infer_value_type(list(get_union_members(get_args(annotation)[1]))),
                _infer_value_type(others) if others else None,
            )
    for annotation in annotations:
        if get_origin(annotation) in (Sequence, list, tuple):
            return CommaSeparatedList(
                _infer_value_type(list(get_union_members(get_args(annotation)[0])))
            )
    choices = [
        choice
        for annotation in annotations
        if get_origin(annotation) is Literal
        for choice in get_args(annotation)
    ]
    plain_types = {
        annotation
        for annotation in annotations
        if get_origin(annotation) not in (Literal, Callable)
    }
    if not plain_types:
        return click.Choice(choices)
    if plain_types <= {int, float}:
        number_type = click.FLOAT if float in plain_types else click.INT
        return _NumberOrChoice(number_type, choices) if choices else number_type
    return click.STRING


class _NumberOrChoice(ValueType):
    """A parameter type that accepts a number or one of `choices`."""

    def __init__(self, number_type: ValueType, choices: list[str]) -> None:
        self.number_type, self.choices = number_type, choices
        self.name = "|".join([number_type.name, *choices])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value in self.choices else self.number_type.convert(value, param, ctx)


def collect_option_values(
    options: Iterable[Option], values: Mapping[str, Any], literal_values: Collection[Any] = ()
) -> dict[str, Any]:
    """Return the values of `options` that were set. `literal_values` are not split at commas."""
    values_by_name = {}
    for option in options:
        value = values[name := str(option.name)]
        if value is None or value == ():
            continue
        values_by_name[name] = (
            _convert_texts(option.type, value, option, literal_values) if option.multiple else value
        )
    return values_by_name


def _convert_texts(
    value_type: ValueType, texts: Sequence[str], option: Option, literal_values: Collection[Any]
) -> Any:
    """Return the value of the repeated `option`. For a scalar `value_type`, the last text wins."""
    if isinstance(value_type, KeyValuePairs):
        return value_type.parse_texts(texts, option, literal_values)
    if not isinstance(value_type, CommaSeparatedList):
        return value_type.convert(texts[-1], option, None)
    items = (
        item
        for text in texts
        for item in ([text] if text in literal_values else _split_at_commas(text))
    )
    return [value_type.item_type.convert(item, option, None) for item in items]


def _split_at_commas(text: str) -> list[str]:
    """Return the non-empty, stripped items of comma-separated `text`."""
    return [item for item in map(str.strip, text.split(",")) if item]
