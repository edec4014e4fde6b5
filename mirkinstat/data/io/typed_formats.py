"""The files of SPSS, Stata and SAS, which declare types, variable labels and value labels."""

from collections.abc import Collection
from io import BytesIO

import pandas as pd
lazy import pyreadstat

from mirkinstat.data.io.temporal_formats import decode_temporal, find_temporal_format
from mirkinstat.data.sources.value_labels import apply_value_labels, describe_value_labels
from mirkinstat.data.text.columns import format_cell_value
from mirkinstat.errors import DataError

# The program and the pyreadstat function of each file format.
READSTAT_FORMATS = {
    "SPSS": ("SPSS", "read_sav"),
    "Stata": ("Stata", "read_dta"),
    "SAS": ("SAS", "read_sas7bdat"),
    "SAS transport": ("SAS", "read_xport"),
}


def read_labelled_file(
    content: bytes, file_format: str, encoding: str | None, markers: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame, with its variable labels and value labels in `attrs`, and notes.

    A code is missing if it or its label is among `markers`.
    """
    program, function_name = READSTAT_FORMATS[file_format]
    try:
        frame, metadata = getattr(pyreadstat, function_name)(
            BytesIO(content), encoding=encoding, disable_datetime_conversion=True
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"The file is not readable as a file of {program} ({error}).") from error
    value_labels, marked_count = {}, 0
    for name, column in frame.items():
        labels = metadata.variable_value_labels.get(name, {})
        if metadata.readstat_variable_types[name] == "string":
            frame[name] = column.mask(column == "").infer_objects()
        elif temporal := find_temporal_format(program, metadata.original_variable_types[name]):
            frame[name], labels = decode_temporal(column, temporal), {}
        else:
            frame[name] = _narrow_numbers(column)
            # Stata's missing values .a to .z have text keys.
            labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
        if labels:
            value_labels[name] = labels
            is_ordinal = metadata.variable_measure.get(name) == "ordinal"
            unmarked = {
                code: label
                for code, label in labels.items()
                if format_cell_value(code) not in markers and label not in markers
            }
            is_marked = frame[name].isin(labels.keys() - unmarked.keys())
            marked_count += int(is_marked.sum())
            frame[name] = apply_value_labels(
                frame[name].mask(is_marked), unmarked, ordered=is_ordinal
            )
    notes = describe_value_labels(frame, value_labels)
    if marked_count:
        notes.append(f"Labelled codes named in missing, which count as missing: {marked_count:,}.")
    attributes = {
        "variable_labels": {
            name: label for name, label in metadata.column_names_to_labels.items() if label
        },
        "value_labels": value_labels,
    }
    frame.attrs = {key: mapping for key, mapping in attributes.items() if mapping}
    return frame, notes


def _narrow_numbers(column: pd.Series) -> pd.Series:
    """Return `column` as int64 if every value is an integer, or else as float64."""
    column = column.astype(float)
    return column.astype(int) if ((column % 1 == 0) & (column.abs() < 2**53)).all() else column
