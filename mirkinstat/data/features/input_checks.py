"""Validation of new rows against a fit, shared by every `predict`, `assign` and `transform`."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirkinstat.arrays import Bools, Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block, Rows
from mirkinstat.errors import DataError, DataWarning, join_truncated
lazy from mirkinstat.data.features.column_kernels import find_extremes

MIN_COVERAGE = 0.25  # a row's observed importance, relative to the mean fitted row's
RANGE_MARGIN = 0.1  # of the fitted range, added at each end
MIN_LARGE_SAMPLE = 30
MAX_OUTSIDE_SHARES = (0.5, 0.1)  # of the nonzero values: below `MIN_LARGE_SAMPLE`, and from it
MAX_MAGNITUDE_RATIO = 5  # of the fitted centre to the largest new magnitude
MAX_LISTED_COLUMNS = 5


@dataclass(frozen=True, eq=False)
class InputCheck(Frozen):
    """The properties of the fitted table that new rows are checked against.

    Attributes
    ----------
    minimum, maximum
        The range of each quantitative feature in original units.
    importance
        Each feature's contribution per observed value. The mean fitted row has a total of 1.
    fitted_patterns
        Hashes of the missing-value patterns below `MIN_COVERAGE` that the fit labelled. They are
        still labelled, so that `predict` reproduces the labels of the fitted table.
    """

    minimum: Floats
    maximum: Floats
    importance: Floats
    fitted_patterns: NDArray[np.uint64]


def fit_input_check(blocks: Blocks[Block], coding: Coding, contributions: Floats) -> InputCheck:
    """Return the check for a fit on `blocks` with these `contributions`, shape (features,)."""
    row_count, observed_counts, minimum, maximum = _summarise_blocks(blocks, coding)
    importance = np.maximum(contributions, 0)
    importance = importance / importance.sum() if importance.any() else importance + 1
    importance *= row_count / np.maximum(observed_counts, 1)
    patterns = [np.empty(0, np.uint64)]
    if observed_counts.min() < row_count:
        patterns += blocks.map(_hash_sparse_patterns, importance)
    return InputCheck(minimum, maximum, importance, np.unique(np.concatenate(patterns)))


def encode_new_rows(
    data: Any, coding: Coding, check: InputCheck | None, weights: Any = None
) -> Blocks[Block]:
    """Return `data` in `coding`. A row with too few informative values has label -1.

    Warns of such rows, and of features that are wholly missing or appear to be in other units.
    Raises `DataError` if no row is usable. `check` is None in a result saved by version 0.1.
    """
    blocks = coding.encode_table(data, weights)
    row_count, observed_counts, minimum, maximum = _summarise_blocks(blocks, coding)
    if not row_count:
        return blocks
    usable_count = row_count
    if observed_counts.min() < row_count:
        blocks = blocks.transform(_exclude_sparse_rows, check) if check else blocks
        usable_count = blocks.sum(_count_usable_rows)
    missing_columns = _format_column_names(coding, observed_counts == 0)
    missing_message = f"Columns of the fit without a usable value in data: {missing_columns}."
    if not usable_count:
        raise DataError(
            "No row of data has enough of the informative features to be labelled or scored. "
            + (missing_message if missing_columns else "Supply more of the fitted features.")
        )
    messages = [f"{missing_message} The other columns decide."] if missing_columns else []
    if check:
        messages += _check_units(blocks, coding, check, minimum, maximum)
    if usable_count < row_count:
        messages.append(
            f"{row_count - usable_count:,} of {row_count:,} rows lack too many of the informative "
            "features, and are left unlabelled and unscored."
        )
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=3)
    return blocks


def _format_column_names(coding: Coding, is_selected: Bools) -> str:
    """Return the quoted names of the first features in the mask `is_selected`."""
    names = [repr(coding.features[v].name) for v in np.flatnonzero(is_selected)]
    return join_truncated(names, MAX_LISTED_COLUMNS)


def _get_observed_mask(rows: Rows) -> Bools:
    """Return whether each value is observed, shape (rows, features)."""
    return np.hstack([~np.isnan(rows.values), rows.codes >= 0])


def _summarise_blocks(blocks: Blocks[Block], coding: Coding) -> tuple[int, Ints, Floats, Floats]:
    """Return the row count, the observed count per feature, and the original minima and maxima."""
    row_counts, observed_counts, minima, maxima = zip(*blocks.map(_summarise_block), strict=True)
    minimum, maximum = coding.restore_units(
        np.array([np.fmin.reduce(minima), np.fmax.reduce(maxima)])
    )
    return sum(row_counts), sum(observed_counts[1:], observed_counts[0]), minimum, maximum


def _summarise_block(block: Block) -> tuple[int, Ints, Floats, Floats]:
    """Return the statistics of `_summarise_blocks` for one block, with standardised limits."""
    values, codes, weights = block.rows
    extremes = find_extremes(values, np.ones(len(weights)), 1)[..., 0]
    extremes[extremes == -np.inf] = np.nan
    observed_counts = np.full(values.shape[1] + codes.shape[1], len(weights))
    if np.isnan(values.min(initial=0)) or codes.min(initial=0) < 0:
        observed_counts = _get_observed_mask(block.rows).sum(axis=0)
    return len(weights), observed_counts, -extremes[0], extremes[1]


def generate_pattern_salts(feature_count: int) -> NDArray[np.uint64]:
    """Return a salt per feature. A pattern's hash is the sum of its observed features' salts."""
    return np.random.PCG64(0).random_raw(feature_count)


def _find_sparse_rows(block: Block, importance: Floats) -> tuple[Bools, NDArray[np.uint64]]:
    """Return the mask of usable rows below `MIN_COVERAGE`, and the hashes of their patterns."""
    is_observed = _get_observed_mask(block.rows)
    coverage = np.einsum("iv,v->i", is_observed, importance)
    is_sparse = (coverage < MIN_COVERAGE) & (block.labels >= 0)
    salts = generate_pattern_salts(len(importance))
    return is_sparse, (is_observed[is_sparse] * salts).sum(axis=1)


def _hash_sparse_patterns(block: Block, importance: Floats) -> NDArray[np.uint64]:
    """Return the distinct hashes from `_find_sparse_rows`."""
    return np.unique(_find_sparse_rows(block, importance)[1])


def _exclude_sparse_rows(block: Block, check: InputCheck) -> Block:
    """Return `block` with label -1 for the sparse rows whose pattern was not in the fit."""
    is_sparse, patterns = _find_sparse_rows(block, check.importance)
    is_sparse[is_sparse] = ~np.isin(patterns, check.fitted_patterns)
    return replace(block, labels=np.where(is_sparse, np.int32(-1), block.labels))


def _count_usable_rows(block: Block) -> int:
    """Return the number of rows whose label is not -1."""
    return int(np.count_nonzero(block.labels >= 0))


def _check_units(
    blocks: Blocks[Block], coding: Coding, check: InputCheck, minimum: Floats, maximum: Floats
) -> list[str]:
    """Return a warning if numeric features with this new range appear to be in other units.

    That is when many values lie outside the fitted range, or all are far nearer to zero than the
    fitted centre. Zeros are ignored, since they are the same in every unit.
    """
    margin = RANGE_MARGIN * (check.maximum - check.minimum)
    low, high = check.minimum - margin, check.maximum + margin
    low = np.where(check.minimum > 0, np.maximum(low, check.minimum / 2), low)
    magnitudes = np.fmax(np.abs(minimum), np.abs(maximum))
    centres = coding.restore_units(np.zeros(len(low)))
    is_small = (magnitudes > 0) & (MAX_MAGNITUDE_RATIO * magnitudes < np.abs(centres))
    candidates = [
        v
        for v in np.flatnonzero((minimum < low) | (maximum > high) | is_small).tolist()
        if coding.features[v].kind == "number"
    ]
    if not candidates:
        return []
    limits = [coding.standardise_values(v, np.array([low[v], high[v], 0.0])) for v in candidates]
    outside_counts, counts = blocks.sum(_count_outside_values, candidates, np.transpose(limits))
    is_large_sample = counts >= MIN_LARGE_SAMPLE
    max_shares = np.take(MAX_OUTSIDE_SHARES, is_large_sample.astype(int))
    is_rescaled = np.zeros(len(low), bool)
    is_rescaled[candidates] = (outside_counts > max_shares * counts) | (
        is_small[candidates] & is_large_sample
    )
    if not is_rescaled.any():
        return []
    v = int(is_rescaled.argmax())
    return [
        f"Columns that appear to be in other units than in the fit: "
        f"{_format_column_names(coding, is_rescaled)}. {coding.features[v].name!r} ranges from "
        f"{minimum[v]:.6g} to {maximum[v]:.6g} in data, and from {check.minimum[v]:.6g} to "
        f"{check.maximum[v]:.6g} in the fit. Convert them before using the result."
    ]


def _count_outside_values(block: Block, columns: list[int], limits: Floats) -> Floats:
    """Return (2, columns): the counts of nonzero values outside the range, and of all of them.

    `limits` holds the standardised low end, high end and zero of each column.
    """
    values, (low, high, zero) = block.rows.values[:, columns], limits
    is_nonzero = np.abs(values - zero) > 1e-12
    is_outside = is_nonzero & ((values < low) | (values > high))
    return np.array([is_outside.sum(axis=0), is_nonzero.sum(axis=0)])
