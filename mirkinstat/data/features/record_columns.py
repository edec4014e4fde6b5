"""Detection of the columns that describe the record: ids, timestamps, metadata and weights."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from mirkinstat.data.features.feature import (
    factorize_column,
    get_dtype_kind,
    normalise_dtype,
    parse_distinct_texts,
)
from mirkinstat.data.text import column_names as patterns
from mirkinstat.data.text.column_names import normalise_name
from mirkinstat.data.text.columns import INFERENCE_SAMPLE_SIZE, is_timestamp_text
from mirkinstat.data.text.multiselect import find_choice_separator

# A shorter sequence of consecutive integers may be a measurement.
MIN_ID_SEQUENCE_LENGTH = 8
# Distinct integers are ids if a uniform sample of their range would have this many tied pairs.
MIN_EXPECTED_TIES = 12
# The share of duplicate values allowed in a column of row labels.
MAX_DUPLICATE_SHARE = 0.05
# A column with more distinct strings holds names or comments, even if most values are missing.
MAX_SPARSE_CATEGORY_COUNT = 20
# An id with fewer rows per value identifies the subject of repeated records, not a category.
MIN_ROWS_PER_CATEGORY = 20
WEIGHT_MEAN_TOLERANCE = 0.1  # normalised sampling weights have mean 1
MIN_EXPANSION_WEIGHT_VARIATION = 0.5  # coefficient of variation
DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)

NAME_PATTERNS = (
    patterns.ID_PATTERN,
    patterns.POSSIBLE_ID_PATTERN,
    patterns.CODE_PATTERN,
    patterns.TIMESTAMP_PATTERN,
    patterns.METADATA_PATTERN,
    patterns.POSSIBLE_METADATA_PATTERN,
    patterns.POSSIBLE_WEIGHT_PATTERN,
    patterns.SAMPLING_WEIGHT_PATTERN,
)


class RecordRole(NamedTuple):
    """The role of a column that describes the record, and a note template for the column names."""

    role: Literal["row labels", "supplementary", "left out"]
    note: str


ROW_LABELS = RecordRole("row labels", "Used as row labels, unless named in features=: {}.")
FREE_TEXT = RecordRole("left out", "Left out as free text, unless named in features=: {}.")
REPEATED_ID = RecordRole("left out", "Left out as a repeated id, unless named in features=: {}.")
METADATA = RecordRole("left out", "Left out as survey metadata, unless named in features=: {}.")
TEXT_TIMESTAMP = RecordRole("left out", "Left out as a timestamp, unless named in features=: {}.")
TIMESTAMP = RecordRole(
    "supplementary", "Supplementary as the record's timestamp, unless named in features=: {}."
)
SAMPLING_WEIGHT = RecordRole(
    "supplementary",
    "Supplementary as a likely sampling weight, unless named in weights= or features=: {}.",
)


def is_float_feature(name: Hashable, dtype: Any) -> bool:
    """Return whether `name` and `dtype` identify a numeric feature without reading any values."""
    if not isinstance(dtype, np.dtype) or dtype.kind != "f":
        return False
    return not _is_unnamed(name) and not _matches_name_pattern(_reduce_numbers(name))


def is_platform_export(names: Iterable[Hashable]) -> bool:
    """Return whether at least two of the column `names` are those that a survey platform adds."""
    stems = Counter(map(_reduce_numbers, names))
    is_match = patterns.PLATFORM_PATTERN.fullmatch
    return sum(count for stem, count in stems.items() if is_match(normalise_name(stem))) >= 2


def _reduce_numbers(name: Hashable) -> str:
    """Return `name` with every digit as 0, which no name pattern distinguishes from another.

    The thousands of numbered columns of a wide table reduce to a few names.
    """
    return str(name).translate(DIGITS_TO_ZERO)


@lru_cache(maxsize=1024)
def _matches_name_pattern(name: str) -> bool:
    """Return whether the words of `name` match one of `NAME_PATTERNS`."""
    words = normalise_name(name)
    return any(pattern.fullmatch(words) for pattern in NAME_PATTERNS)


def find_record_role(column: pd.Series, *, is_export: bool) -> RecordRole | None:
    """Return the role of `column` if it describes the record. See `is_platform_export`."""
    words = normalise_name(column.name)
    if patterns.METADATA_PATTERN.fullmatch(words):
        return METADATA
    if role := _find_timestamp_role(column, words):
        return role
    if is_export and patterns.POSSIBLE_METADATA_PATTERN.fullmatch(words):
        return METADATA
    if is_row_label(column):
        return ROW_LABELS if 2 * column.count() > len(column) else FREE_TEXT
    if patterns.ID_PATTERN.fullmatch(words) and (column.dtype.kind != "f" or _is_integral(column)):
        max_category_count = max(MAX_SPARSE_CATEGORY_COUNT, len(column) / MIN_ROWS_PER_CATEGORY)
        return REPEATED_ID if column.nunique() > max_category_count else None
    return SAMPLING_WEIGHT if _is_sampling_weight(column, words) else None


def is_row_label(column: pd.Series) -> bool:
    """Return whether `column` holds row labels: distinct strings, ids, or an unnamed index."""
    column = normalise_dtype(column)
    kind = get_dtype_kind(column)
    if kind == "number":
        return is_id_column(column, column.name, integers=types.is_integer_dtype(column))
    if kind or types.is_bool_dtype(column):
        return False
    if _is_unnamed(column.name):
        return True
    # Fast path: duplicates in the first rows identify a categorical column.
    row_count, head = len(column), column.iloc[: len(column) // 16]
    if head.count() - len(factorize_column(head)[1]) > MAX_DUPLICATE_SHARE * row_count:
        return False
    codes, texts = factorize_column(column)
    observed_count = np.count_nonzero(codes >= 0)
    if (
        observed_count <= max(2, min(row_count / 2, MAX_SPARSE_CATEGORY_COUNT))
        or len(texts) < (1 - MAX_DUPLICATE_SHARE) * observed_count
    ):
        return False
    if patterns.ID_PATTERN.fullmatch(normalise_name(column.name)):
        return True
    if parsed := parse_distinct_texts(texts, column.name):
        return parsed.type_name == "numbers" and is_id_column(
            parsed.values, column.name, integers=True
        )
    return not find_choice_separator(texts[:INFERENCE_SAMPLE_SIZE])


def is_id_column(column: pd.Series, name: Hashable, *, integers: bool) -> bool:
    """Return whether numeric `column` holds distinct integers that are dense or have an id `name`.

    Without an id name, `integers` must be True: whole floats are taken to be measurements.
    """
    words = normalise_name(name)
    has_id_name = bool(patterns.ID_PATTERN.fullmatch(words))
    is_named = has_id_name or _is_unnamed(name) or patterns.POSSIBLE_ID_PATTERN.fullmatch(words)
    if not (is_named or integers):
        return False
    values = column.dropna()
    count = len(values)
    if count < 2 or 2 * count <= len(column):
        return False
    if not is_named:
        span = float(values.max()) - float(values.min()) + 1
        is_sequence = span == count >= MIN_ID_SEQUENCE_LENGTH
        is_dense = count <= span <= count * (count - 1) / (2 * MIN_EXPECTED_TIES)
        if not (is_sequence or is_dense) or not values.iloc[: count // 16].is_unique:
            return False
    max_duplicate_count = MAX_DUPLICATE_SHARE * count if has_id_name else 0
    return _is_integral(values) and (
        name == "Unnamed: 0" or count - values.nunique() <= max_duplicate_count
    )


def is_id_code_column(column: pd.Series) -> bool:
    """Return whether `column` holds integer category codes under a name such as store_id."""
    words = normalise_name(column.name)
    has_code_name = patterns.ID_PATTERN.fullmatch(words) or patterns.CODE_PATTERN.fullmatch(words)
    return bool(has_code_name) and column.dtype.kind in "iuf" and _is_integral(column)


def is_possible_expansion_weight(column: pd.Series, names: Iterable[Hashable]) -> bool:
    """Return whether `column` is a widely varying "weight" in a table without body measures."""
    return (
        bool(patterns.POSSIBLE_WEIGHT_PATTERN.fullmatch(normalise_name(column.name)))
        and _is_nonnegative_measure(column)
        and column.std() > MIN_EXPANSION_WEIGHT_VARIATION * column.mean()
        and not any(patterns.BODY_MEASURE_PATTERN.fullmatch(normalise_name(n)) for n in names)
    )


def _is_unnamed(name: Hashable) -> bool:
    """Return whether `name` is a reader's placeholder for a first column without a header."""
    return bool(patterns.UNNAMED_COLUMN_PATTERN.fullmatch(str(name)))


def _is_integral(column: pd.Series) -> bool:
    """Return whether every observed value of the numeric `column` is a finite integer."""
    values = column.to_numpy(float, na_value=0.0)
    return bool(np.isfinite(values).all() and (values == np.floor(values)).all())


def _is_nonnegative_measure(column: pd.Series) -> bool:
    """Return whether `column` is numeric and non-negative, with over two distinct values."""
    if column.dtype.kind not in "iuf" or column.nunique() <= 2:
        return False
    return bool(column.min() >= 0 and column.max() < np.inf)


def _is_sampling_weight(column: pd.Series, words: str) -> bool:
    """Return whether `column` has a sampling weight's name, or a weight's name and mean 1."""
    if patterns.SAMPLING_WEIGHT_PATTERN.fullmatch(words):
        return _is_nonnegative_measure(column)
    return (
        bool(patterns.POSSIBLE_WEIGHT_PATTERN.fullmatch(words))
        and not patterns.BODY_MEASURE_PATTERN.fullmatch(words)
        and _is_nonnegative_measure(column)
        and abs(column.mean() - 1) < WEIGHT_MEAN_TOLERANCE
    )


def _find_timestamp_role(column: pd.Series, words: str) -> RecordRole | None:
    """Return the role of `column`, whose name has `words`, if it holds the record's time."""
    has_timestamp_name = bool(patterns.TIMESTAMP_PATTERN.fullmatch(words))
    has_possible_name = bool(patterns.POSSIBLE_TIMESTAMP_PATTERN.fullmatch(words))
    times = normalise_dtype(column.iloc[:INFERENCE_SAMPLE_SIZE]).dropna()
    if times.dtype.kind == "O" and (has_timestamp_name or has_possible_name):
        texts = factorize_column(times)[1]
        if parsed := parse_distinct_texts(texts, column.name):
            times = parsed.values.dropna()
        elif is_timestamp_text(texts, column.name):
            return TEXT_TIMESTAMP
    if times.dtype.kind != "M":
        is_epoch = has_timestamp_name and times.dtype.kind in "iuf" and (times > 1e4).all()
        return TIMESTAMP if is_epoch else None
    has_time_of_day = times.dt.time.nunique() > 2  # midnight in UTC shifts with daylight saving
    is_log = has_time_of_day and (has_possible_name or times.is_monotonic_increasing)
    return TIMESTAMP if has_timestamp_name or is_log else None
