"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints

from docstring_parser import DocstringStyle, parse

import mirkinstat as ms
from mirkinstat import estimators, study
from mirkinstat.data.features.options import TABLE_DEFAULTS, TABLE_DOC
from mirkinstat.methods import list_method_names

PAGE_PATH = Path(__file__).parents[1] / "api.md"
PAGE_HEADER = """# API reference

Names are in the `mirkinstat` package, imported here as `ms`, unless a module is given.
`make docs` writes this page from the docstrings, which `help()` shows with their references.
"""


def render_page() -> str:
    """The reference in Markdown."""
    public = {name: getattr(ms, name) for name in ms.__all__}
    classes = {name: value for name, value in public.items() if inspect.isclass(value)}
    errors = {name: cls for name, cls in classes.items() if issubclass(cls, Exception)}
    results = {name: cls for name, cls in classes.items() if name not in errors}
    functions = {name: value for name, value in public.items() if inspect.isfunction(value)}
    methods = {name: functions.pop(name) for name in list_method_names()}
    for name in ("names", "load", "path"):
        functions[f"datasets.{name}"] = getattr(ms.datasets, name)
    modules = {
        f"{module.__name__}.{name}": value
        for module in (estimators, ms.r, study)
        for name in module.__all__
        if callable(value := getattr(module, name))
    }
    sections = {
        "Methods": methods,
        "Other functions": functions,
        "Results": {"ITEXResult": ms.ITEXResult} | results | _find_unexported_results(results),
        "scikit-learn, R and the simulation study": modules,
        "Errors": errors,
    }
    parts = [PAGE_HEADER, "| Part | Names |\n|---|---|"]
    for title, entries in sections.items():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name in entries)
        parts[-1] += f"\n| {title} | {', '.join(links)} |"
    parts += ["## Table options", "Every method on a feature table takes these keywords."]
    table_options = _parse_docstring(f"Shared.\n\nParameters\n----------\n{TABLE_DOC}").params
    parts.append(_render_table("Option", {p.arg_name: p.description for p in table_options}))
    for title, entries in sections.items():
        parts.append(f"## {title}")
        parts += [part for name, value in entries.items() for part in _render_entry(name, value)]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _find_unexported_results(results: dict[str, type]) -> dict[str, type]:
    """Return the result classes of the methods and `compare` that are not in `results`."""
    functions = [getattr(ms, name) for name in [*list_method_names(), "compare"]]
    return_types = (_get_return_type(function) for function in functions)
    return {cls.__name__: cls for cls in return_types if cls not in results.values()}


def _render_entry(name: str, value: Any) -> Iterator[str]:
    """Yield the Markdown blocks that document the function or class `value`."""
    doc = _parse_docstring(inspect.getdoc(value))
    parameter_help = {p.arg_name: p.description for p in doc.params if p.args[0] == "param"}
    yield f"### `{name}`"
    if inspect.isfunction(value) or parameter_help:
        signature = _format_signature(name.rpartition(".")[2], value)
        yield f"```text\n{textwrap.fill(signature, 96, subsequent_indent='    ')}\n```"
    yield from (doc.short_description or "", doc.long_description or "")
    if _takes_table_options(value):
        parameter_help = {n: text for n, text in parameter_help.items() if n not in TABLE_DEFAULTS}
        parameter_help["**options"] = "The [table options](#table-options)."
    yield _render_table("Parameter", parameter_help)
    if inspect.isclass(value):
        parent = next((base for base in value.__mro__[1:] if base.__name__ in ms.__all__), object)
        if issubclass(parent, ms.ITEXResult):
            yield f"It also has all of [`{parent.__name__}`](#{parent.__name__.lower()})."
        fields = {p.arg_name: p.description for p in doc.params if p.args[0] == "attribute"}
        yield _render_table("Member", fields | dict(_iter_members(value)))
    lines = (text for e in doc.examples for text in (e.snippet, e.description) if text)
    if example := "\n".join(lines):
        yield f"```pycon\n{example}\n```"


def _iter_members(cls: type) -> Iterator[tuple[str, str]]:
    """Yield `(name or signature, description)` for each documented public member of `cls`."""
    for name, member in vars(cls).items():
        is_attribute = isinstance(member, property | cached_property)
        is_own = inspect.isfunction(member) and member.__module__ == cls.__module__
        if name[0] != "_" and (is_attribute or is_own) and member.__doc__:
            doc = _parse_docstring(inspect.getdoc(member))
            texts = [doc.short_description, doc.long_description]
            texts += [f"<br>`{p.arg_name}`: {p.description}" for p in doc.params]
            yield (
                name if is_attribute else _format_signature(name, member),
                " ".join(filter(None, texts)),
            )


def _takes_table_options(value: Any) -> bool:
    """Return whether the docstring of `value` includes the shared table options."""
    return TABLE_DOC in (value.__doc__ or "")


def _format_signature(name: str, function: Any) -> str:
    """Return the signature without annotations, with the table options as `**options`."""
    signature, has_table_options = inspect.signature(function), _takes_table_options(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and not (has_table_options and parameter.name in TABLE_DEFAULTS)
    ]
    parameters += [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)] * has_table_options
    return_type = _get_return_type(function)
    is_result = inspect.isclass(return_type) and issubclass(return_type, ms.ITEXResult)
    arrow = f" -> {return_type.__name__}" if is_result else ""
    return f"{name}{inspect.Signature(parameters)}{arrow}"


def _get_return_type(function: Any) -> Any:
    """Return the resolved return annotation of `function`, or None."""
    return get_type_hints(function).get("return")


def _render_table(heading: str, rows: dict[str, Any]) -> str:
    """Return a two-column Markdown table of `rows`, or "" if there are none."""
    cells = {
        name: " ".join((text or "").split()).replace("|", r"\|") for name, text in rows.items()
    }
    lines = [f"| `{name}` | {text} |" for name, text in cells.items()]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if lines else ""


def _parse_docstring(docstring: str | None) -> Any:
    """Return `docstring` parsed as numpydoc."""
    return parse(docstring or "", DocstringStyle.NUMPYDOC)


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), "utf-8")
