"""Detection of numeric missing-value codes, such as -999 among positive measurements."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.column_statistics import RowsAttribute, find_column_extremes
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.options import Scale
from mirkinstat.data.features.roles import Roles, format_column_list
from mirkinstat.data.features.rows import Block
from mirkinstat.data.text.columns import format_cell_value

_MAGNITUDES = [
    float(text)
    for nines in ("9" * length for length in range(1, 10))
    for text in (
        *(
            nines + suffix
            for suffix in ("6", "7", "8", "9", "9.9", "9.99", ".9", ".99", "90", "900")
        ),
        *((nines + "9").replace("9", digit) for digit in "78"),
    )
    if float(text) > 70
]
# The gap that makes a code certain, and that makes it doubtful, in ranges of the other values.
CERTAIN_GAP, DOUBTFUL_GAP = 3.0, 0.25
# These are certain only if negative in an otherwise non-negative column; -1 is never certain.
SHORT_CODES = np.array([7.0, 8.0, 9.0])
MISSING_CODES = np.array([-1, *_MAGNITUDES, *SHORT_CODES, *-np.append(_MAGNITUDES, SHORT_CODES)])
RETAINING_SCALES = ("range", "none")


class Candidate(NamedTuple):
    """A possible code in a column of the active (`part="rows"`) or supplementary values."""

    part: RowsAttribute
    column_index: int
    code: float
    is_certain: bool


def mask_missing_codes(
    blocks: Blocks[Block], roles: Roles, scale: Scale
) -> tuple[Blocks[Block], dict[RowsAttribute, Floats]]:
    """Return the raw `blocks` with NaN for missing-value codes, and record those in `roles`.

    Also returns `find_column_extremes` of each part after masking. A doubtful code is kept and
    named in the notes, as is any under one of `RETAINING_SCALES`.
    """
    features: dict[RowsAttribute, list[Feature]] = {
        "rows": roles.active,
        "extra": roles.supplementary,
    }
    extremes = {part: find_column_extremes(blocks, part, features[part]) for part in features}
    candidates = [
        candidate
        for part, part_features in features.items()
        for candidate in _find_candidates(extremes[part], part, part_features)
    ]
    if not candidates:
        return blocks, extremes
    masked: list[Candidate] = []
    groups: dict[tuple[bool, str], list[tuple[Hashable, int, object]]] = {}
    counts, first_rows = blocks.sum(_locate_cells, candidates)
    first_row = dict(reversed(first_rows))
    for candidate, count in zip(candidates, counts.tolist(), strict=True):
        part, index, code, is_certain = candidate
        feature, text = features[part][index], format_cell_value(code)
        if is_masked := is_certain and scale not in RETAINING_SCALES:
            masked.append(candidate)
            features[part][index] = replace(feature, aliases=(*feature.aliases, (text, "")))
        if is_certain or count > 1:
            groups.setdefault((is_masked, text), []).append(
                (feature.name, count, first_row[candidate])
            )
    for (is_masked, text), group in groups.items():
        names, cell_counts, rows = zip(*group, strict=True)
        cells = f"{format_column_list(names)}: {text} in row {rows[0]}"
        if (other_count := sum(cell_counts) - 1) > 0:
            cells += f" and in {other_count:,} more cell{'s' * (other_count > 1)}"
        roles.notes.append(
            f'A code counts as missing in {cells}. scale="range" keeps it as a value.'
            if is_masked
            else f"A possible missing-value code is kept in {cells}. To remove it, name it in "
            "missing= when reading the file."
        )
    if masked:
        blocks = blocks.make_writable().transform(_mask_cells, masked).persist()
    for part in {candidate.part for candidate in masked}:
        extremes[part] = find_column_extremes(blocks, part, features[part])
    return blocks, extremes


def _find_candidates(
    extreme_values: Floats, part: RowsAttribute, features: Sequence[Feature]
) -> list[Candidate]:
    """Return the possible codes at either end of each numeric feature's range."""
    if not any(feature.kind == "number" for feature in features):
        return []
    extremes = np.array([-extreme_values[0], extreme_values[1]])
    ends = np.array([extremes[0].min(axis=1), extremes[1].max(axis=1)])
    return [
        Candidate(part, index, code, is_certain)
        for index in np.flatnonzero(np.isin(ends, MISSING_CODES).any(axis=0)).tolist()
        if features[index].kind == "number"
        for code, is_certain in classify_codes(extremes[:, index][np.isfinite(extremes[:, index])])
    ]


def classify_codes(extreme_values: Floats) -> list[tuple[float, bool]]:
    """Return `(code, is_certain)` for the codes among a column's smallest and largest values."""
    values = np.unique(extreme_values)
    is_code = np.isin(values, MISSING_CODES)
    # The codes 7 and 8 occur only with 9, and none of them below a code such as 99.
    is_code &= ~np.isin(values, SHORT_CODES) | (values[-1] == SHORT_CODES[-1])
    ordinary = values[~is_code]
    if len(ordinary) < 2 or np.mean(np.floor(ordinary) % 10 == 9) > 0.5:  # prices: 19, 49, 99
        return []
    low, high = float(ordinary[0]), float(ordinary[-1])
    codes = []
    for tail, edge in ((values[values < low][::-1], low), (values[values > high], high)):
        # A code is as isolated as the widest gap between it and the ordinary values.
        gaps = np.maximum.accumulate(np.abs(np.diff(tail, prepend=edge)))
        for code, gap in zip(tail.tolist(), gaps.tolist(), strict=True):
            has_opposite_sign = code < 0 <= low and (gap > 1 or high > SHORT_CODES[-1])
            is_isolated = gap > CERTAIN_GAP * (high - low) and abs(code) > SHORT_CODES[-1]
            if is_isolated or has_opposite_sign or gap > max(DOUBTFUL_GAP * (high - low), 1):
                codes.append((code, is_isolated or (has_opposite_sign and code < -1)))
    return codes


def _locate_cells(
    block: Block, candidates: Sequence[Candidate]
) -> tuple[Ints, list[tuple[Candidate, object]]]:
    """Return each candidate's count in rows of positive weight, and its first row if it has one."""
    counts, first_rows = [], []
    for candidate in candidates:
        column = getattr(block, candidate.part).values[:, candidate.column_index]
        rows = np.flatnonzero((column == candidate.code) & (block.rows.weights > 0))
        counts.append(len(rows))
        first_rows += [(candidate, block.row_names[row]) for row in rows[:1]]
    return np.array(counts), first_rows


def _mask_cells(block: Block, candidates: Sequence[Candidate]) -> Block:
    """Return `block` with NaN, in place, in the cells that hold `candidates`."""
    for part, index, code, _ in candidates:
        column = getattr(block, part).values[:, index]
        column[column == code] = np.nan
    return block
