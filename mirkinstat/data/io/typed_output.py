"""SPSS and Stata output, with variable labels and value labels."""

import re
import warnings
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import pyreadstat

from mirkinstat.data.io.temporal_formats import encode_temporal, find_temporal_format
from mirkinstat.data.text.columns import format_cell_value
from mirkinstat.errors import DataError, DataWarning, join_truncated

MAX_INT32 = 2_147_483_620  # Stata reserves the values above for missing values
MAX_EXACT_INTEGER = 2**53
MAX_LISTED_NAMES = 5


class Dialect(NamedTuple):
    """A program's rules for names, its size limits in bytes, and its display formats."""

    invalid_characters: str
    invalid_names: str
    max_name_size: int
    max_label_size: int
    max_value_label_size: int
    date_format: str
    datetime_format: str
    duration_format: str


PROGRAM_BY_SUFFIX = {".sav": "SPSS", ".dta": "Stata"}
DIALECTS = {
    "SPSS": Dialect(
        r"[^\w.@#$]+",
        r"(?i)[\W\d_].*|all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|",
        *(64, 255, 120),
        *("DATE11", "DATETIME20", "TIME11"),
    ),
    "Stata": Dialect(
        r"\W+",
        r"\d.*|_(all|b|coef|cons|n|N|pi|pred|rc|skip)|byte|double|float|if|in|int|long|str\d*L?"
        r"|using|with|",
        *(32, 80, 32_000),
        *("%td", "%tc", "%tcHH:MM:SS"),
    ),
}


class _Variable(NamedTuple):
    """A column in a dtype that pyreadstat writes, with its metadata."""

    values: pd.Series
    value_labels: dict[Any, str] | None = None
    display_format: str | None = None
    measure: str | None = None


def encode_labelled_file(
    table: pd.DataFrame,
    variable_labels: Mapping[str, str],
    value_labels: Mapping[str, Mapping[Any, str]],
    program: str,
) -> bytes:
    """Return `table` as a file of `program`. A column with an invalid name is renamed."""
    return _encode_variables(
        *_convert_table(table, variable_labels, value_labels, program), program
    )


def append_variables(
    source: Path, table: pd.DataFrame, program: str, encoding: str | None
) -> bytes:
    """Return the file `source` of `program` with the columns of `table` added.

    Unlike a table from `read_table`, it keeps the codes of missing answers and display formats.
    """
    read_file = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    frame, metadata = read_file(
        source, encoding=encoding, user_missing=True, disable_datetime_conversion=True
    )
    added_frame, options = _convert_table(table, {}, {}, program)
    options["column_labels"] |= metadata.column_names_to_labels
    options["variable_value_labels"] |= metadata.variable_value_labels
    options["variable_format"] |= metadata.original_variable_types
    options["file_label"] = metadata.file_label or ""
    if program == "SPSS":
        options["variable_measure"] |= metadata.variable_measure
        options["variable_display_width"] = metadata.variable_display_width
        options["missing_ranges"] = metadata.missing_ranges
    else:
        options["missing_user_values"] = _list_missing_tags(frame, metadata)
    return _encode_variables(frame.join(added_frame.set_axis(frame.index)), options, program)


def _list_missing_tags(frame: pd.DataFrame, metadata: Any) -> dict[str, list[str]]:
    """Return the tags, a to z, that occur among the values or labels of each Stata variable."""
    tags_by_name = {}
    for name in frame.columns:
        codes = [
            *metadata.missing_user_values.get(name, ()),
            *metadata.variable_value_labels.get(name, ()),
        ]
        if tags := sorted({code for code in codes if isinstance(code, str)}):
            tags_by_name[name] = tags
    return tags_by_name


def _convert_table(
    table: pd.DataFrame,
    variable_labels: Mapping[str, str],
    value_labels: Mapping[str, Mapping[Any, str]],
    program: str,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the frame and the keyword arguments for pyreadstat's writer."""
    dialect = DIALECTS[program]
    new_names = _make_valid_names(list(table.columns), program)
    variables = {
        new_names[name]: _convert_column(table[name], value_labels.get(name, {}), program)
        for name in table.columns
    }
    options: dict[str, Any] = {
        "column_labels": {
            new_name: _truncate(variable_labels.get(name, name), dialect.max_label_size)
            for name, new_name in new_names.items()
            if name in variable_labels or name != new_name
        },
        "variable_value_labels": {
            name: {
                code: _truncate(str(label), dialect.max_value_label_size)
                for code, label in variable.value_labels.items()
            }
            for name, variable in variables.items()
            if variable.value_labels
        },
        "variable_format": {n: v.display_format for n, v in variables.items() if v.display_format},
    }
    if program == "SPSS":
        options["variable_measure"] = {n: v.measure for n, v in variables.items() if v.measure}
    return pd.DataFrame({name: variable.values for name, variable in variables.items()}), options


def _encode_variables(frame: pd.DataFrame, options: Mapping[str, Any], program: str) -> bytes:
    """Return the file that pyreadstat, which needs a path, writes for `frame` and `options`."""
    write_file = pyreadstat.write_sav if program == "SPSS" else pyreadstat.write_dta
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table"
        try:
            write_file(frame, path, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise DataError(f"The table does not fit a file of {program}: {error}.") from error
        return path.read_bytes()


def _truncate(text: str, max_size: int) -> str:
    """Return the longest prefix of `text` that has at most `max_size` bytes in UTF-8."""
    return text.encode()[:max_size].decode(errors="ignore")


def _make_valid_names(names: list[str], program: str) -> dict[str, str]:
    """Map each of `names` to a distinct name that `program` accepts, and warn of changes."""
    dialect = DIALECTS[program]

    def sanitise_name(name: str) -> str:
        name = "_".join(filter(None, re.split(dialect.invalid_characters, name)))
        name = f"v{name}" if re.fullmatch(dialect.invalid_names, name) else name
        return _truncate(name, dialect.max_name_size).rstrip(".")

    get_key = str.casefold if program == "SPSS" else str
    new_names, used_keys = {}, set()
    for name in sorted(names, key=lambda name: sanitise_name(name) != name):  # valid names first
        stem = sanitise_name(name)
        numbered = (
            _truncate(stem, dialect.max_name_size - len(f"_{n}")) + f"_{n}" for n in count(2)
        )
        new_names[name] = next(n for n in chain([stem], numbered) if get_key(n) not in used_keys)
        used_keys.add(get_key(new_names[name]))
    if changes := [f"{name!r} to {new_names[name]}" for name in names if name != new_names[name]]:
        warnings.warn(
            f"Columns are renamed for {program}: {join_truncated(changes, MAX_LISTED_NAMES)}. "
            "A column without a variable label has its old name as the label.",
            DataWarning,
            skip_file_prefixes=(str(Path(__file__).parent),),
        )
    return new_names


def _convert_column(column: pd.Series, labels: Mapping[Any, str], program: str) -> _Variable:
    """Return `column` as numbers or text. `labels` has the label of each code, if known."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _convert_categorical(column, labels, program)
    if column.dtype.kind in "Mm":
        return _convert_temporal(column, program)
    is_long = column.dtype.kind in "iu" and (column.abs() > MAX_EXACT_INTEGER).any()
    if column.dtype.kind not in "biuf" or is_long:
        text_labels = {code: label for code, label in labels.items() if isinstance(code, str)}
        texts = column.astype("str").fillna("")
        return _Variable(texts, text_labels if program == "SPSS" else None)
    numbers = pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
    if np.isinf(numbers).any():
        raise DataError(f"Column {column.name!r} has an infinite value, which {program} lacks.")
    # Stata labels only integers.
    number_labels = {
        float(code): label
        for code, label in labels.items()
        if not isinstance(code, str) and (program == "SPSS" or code % 1 == 0)
    }
    is_integer = (numbers.dropna() % 1 == 0).all()
    width = max(8, len(f"{numbers.abs().max():.0f}") + 1)
    display_format = f"F{width}.0" if program == "SPSS" else f"%{width}.0f"
    return _Variable(numbers, number_labels, display_format if is_integer and width < 20 else None)


def _convert_categorical(column: pd.Series, labels: Mapping[Any, str], program: str) -> _Variable:
    """Return the codes in `labels` if they cover the levels, or else codes from 1."""
    levels = column.cat.categories
    if levels.dtype.kind in "iuf":
        variable = _convert_column(column.astype(float), labels, program)
    else:
        code_by_label = {label: code for code, label in reversed(list(labels.items()))}
        # `read_table` names the level of an unlabelled code by that code.
        codes = pd.to_numeric(
            pd.Series([code_by_label.get(level, level) for level in levels], dtype=object),
            errors="coerce",
        ).to_numpy(float)
        is_valid = (codes % 1 == 0) & (np.abs(codes) <= MAX_INT32)
        if not labels or not is_valid.all() or len(set(codes)) < len(codes):
            codes = np.arange(1.0, len(levels) + 1)
            labels = dict(zip(codes, map(format_cell_value, levels), strict=True))
        values = pd.Series(np.append(codes, np.nan)[column.cat.codes], column.index)
        variable = _convert_column(values, labels, program)
    return variable._replace(measure="ordinal" if column.cat.ordered else "nominal")


def _convert_temporal(column: pd.Series, program: str) -> _Variable:
    """Return naive dates or durations as numbers with a display format."""
    dialect = DIALECTS[program]
    if column.dtype.kind == "m":
        display_format = dialect.duration_format
    elif (column.dropna() == column.dropna().dt.normalize()).all():
        display_format = dialect.date_format
    else:
        display_format = dialect.datetime_format
    temporal_format = find_temporal_format(program, display_format)
    assert temporal_format is not None
    return _Variable(encode_temporal(column, temporal_format), display_format=display_format)
