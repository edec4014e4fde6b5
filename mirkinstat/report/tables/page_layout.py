"""Page layout of a table: text wrapping, and the split of its columns into panels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mirkinstat.report.tables.formatted_table import Grid
from mirkinstat.report.writers.escaping import BREAK_OPPORTUNITY, insert_break_opportunities

# Widths are in ems: the greater of Computer Modern's and of DejaVu Serif's at 82%.
CHARACTER_EMS = {
    character: width
    for characters, width in {
        ".,:;!'|[]ijl": 0.29,
        " -f": 0.34,
        "()rstI²": 0.41,
        "cez": 0.47,
        "0123456789ago–/": 0.51,
        "mw%+−<>=&#@×≥≤±_": 0.84,
        "MWЖШЩЮжшщюфы…—→": 1.05,
    }.items()
    for character in characters
}
# The LaTeX command of each font, and its em in a 10-point document. Only stacked tables use the
# last two.
FONT_POINTS = {
    "small": 9.25,
    "footnotesize": 8.5,
    "scriptsize": 8.0,
    r"fontsize{6}{7.5}\selectfont": 7.35,
}
DIGIT_EMS = 0.5
COLUMN_GAP = 1.0
SWATCH_EMS = INDENT_EMS = 1.0
MIN_TEXT_EMS, MIN_LABEL_EMS, MIN_HEADING_EMS = 8, 13, 4
PAGE_LINES, MAX_FLOATS = 42, 4
PRINT_WIDTH_EMS = 57  # across an A4 page, in the font of HTML tables
CH_EMS = 0.62  # the CSS unit of an aside's width, in a wide sans-serif font
MIN_PRINT_SCALE = 0.8  # a table that would print smaller than this is split
# A stacked table has each aside under its value, and narrower gaps and labels.
STACKED_COLUMN_GAP, STACKED_LABEL_EMS = 0.5, 9
STACKED_SCALE_FACTOR = 0.8  # multiplies the minimum scale


@dataclass(frozen=True)
class LatexLayout:
    """The LaTeX layout of a table. Each panel maps column indices to widths in ems."""

    font: str
    em: float
    panels: list[dict[int, float]]
    is_long: bool
    shrinks: bool
    asides: list[float]
    is_stacked: bool = False

    @property
    def gap(self) -> float:
        """The space between columns, in ems."""
        return STACKED_COLUMN_GAP if self.is_stacked else COLUMN_GAP

    @property
    def points(self) -> float:
        """The width of the widest panel, in points."""
        return self.em * max(sum(p.values()) + self.gap * (len(p) - 1) for p in self.panels)


class PrintLayout(NamedTuple):
    """A browser's print layout: the unsplit table's scale, the panels, and their scale."""

    scale: float
    panels: list[list[int]]
    panel_scale: float
    is_stacked: bool = False


def estimate_text_width(text: str) -> float:
    """Return an upper estimate of the width of `text`, in ems."""
    return sum(CHARACTER_EMS.get(c) or (0.56 if c.islower() else 0.78) for c in text)


def compute_latex_layout(
    grid: Grid, points: float, max_lines: int, min_scale: float
) -> LatexLayout:
    """Return the layout for a page `points` wide. Above `max_lines` it is a longtable.

    A table that is too wide takes a smaller font, wraps its text, scales down to `min_scale` or
    stacks its asides if that keeps it in one panel, and only then is split.
    """
    layout = _fit_latex_layout(grid, points, max_lines, min_scale, is_stacked=False)
    if len(layout.panels) == 1 or not any(layout.asides):
        return layout
    min_scale *= STACKED_SCALE_FACTOR if min_scale < 1 else 1
    stacked = _fit_latex_layout(grid, points, max_lines, min_scale, is_stacked=True)
    return stacked if len(stacked.panels) == 1 else layout


def _fit_latex_layout(
    grid: Grid, points: float, max_lines: int, min_scale: float, *, is_stacked: bool
) -> LatexLayout:
    """Return the layout of `compute_latex_layout`, with asides under or beside their values."""
    natural_widths, min_widths = _measure_columns(grid, is_stacked)
    gap = STACKED_COLUMN_GAP if is_stacked else COLUMN_GAP
    total_gap = gap * (len(natural_widths) - 1)
    large_font, *small_fonts = list(FONT_POINTS)[: None if is_stacked else 2]
    font = next(
        (
            font
            for font in small_fonts
            if (sum(min_widths) + total_gap) * FONT_POINTS[font] <= points
        ),
        small_fonts[0],
    )
    if (sum(natural_widths) + total_gap) * FONT_POINTS[large_font] <= points:
        font = large_font
    available_width = points / FONT_POINTS[font]
    min_widths = [min(width, (available_width - gap) / 2) for width in min_widths]
    required_width, single_panel = sum(min_widths) + total_gap, dict(enumerate(min_widths))
    scale = available_width / required_width
    shrinks = min_scale <= scale < 1 and (
        _count_lines(grid, single_panel, is_stacked) <= PAGE_LINES / (scale if is_stacked else 1)
    )
    panels = [
        _distribute_width(
            columns, natural_widths, min_widths, available_width - gap * (len(columns) - 1)
        )
        for columns in split_into_panels(min_widths, available_width, gap)
    ]
    is_long = len(panels) > MAX_FLOATS or any(
        _count_lines(grid, part, is_stacked) > max_lines for part in panels
    )
    if shrinks:
        panels, is_long = [single_panel], False
    asides = [0.0] * len(min_widths) if is_stacked else _measure_asides(grid)
    return LatexLayout(font, FONT_POINTS[font], panels, is_long, shrinks, asides, is_stacked)


def _count_lines(grid: Grid, panel: dict[int, float], is_stacked: bool) -> int:
    """Return the number of body lines in `panel` after wrapping."""
    return sum(
        bool(row.group)
        + max(
            math.ceil(estimate_text_width(row.entries[j].text) / (panel[j] + 0.01))
            + (is_stacked and bool(row.entries[j].aside))
            for j in panel
        )
        for row in grid.rows
    )


def compute_print_layout(grid: Grid) -> PrintLayout:
    """Return the layout of `grid` on an A4 page printed by a browser."""
    natural_widths, min_widths = _measure_columns(grid, is_stacked=False)
    widths = [
        2 * COLUMN_GAP
        + min(natural_width, max(min_width, 9) if column.is_numeric else 26)
        + max(CH_EMS * (column.aside_length - 0.6) - aside_width, 0)
        for natural_width, min_width, aside_width, column in zip(
            natural_widths, min_widths, _measure_asides(grid), grid.columns, strict=True
        )
    ]

    def compute_scale(columns: Iterable[int]) -> float:
        return round(min(1, PRINT_WIDTH_EMS / sum(widths[j] for j in columns)), 2)

    panels = split_into_panels(widths, PRINT_WIDTH_EMS / MIN_PRINT_SCALE, 0)
    scale = compute_scale(range(len(widths)))
    if len(panels) > 1 and any(column.aside_length for column in grid.columns):
        widths_if_stacked = _measure_columns(grid, is_stacked=True)[1]
        stacked_scale = PRINT_WIDTH_EMS / sum(width + COLUMN_GAP for width in widths_if_stacked)
        if stacked_scale >= STACKED_SCALE_FACTOR * MIN_PRINT_SCALE:
            stacked_scale = round(min(stacked_scale, 1), 2)
            return PrintLayout(stacked_scale, [list(range(len(widths)))], stacked_scale, True)
    return PrintLayout(scale, panels, min(map(compute_scale, panels)))


def _measure_longest_word(text: str) -> float:
    """Return the width in ems of the widest unbreakable part of `text`."""
    return max(
        map(
            estimate_text_width,
            insert_break_opportunities(text).replace(BREAK_OPPORTUNITY, " ").split(),
        ),
        default=0,
    )


def _measure_asides(grid: Grid) -> list[float]:
    """Return the width in ems of each column's widest aside."""
    return [
        round(max((estimate_text_width(row.entries[j].aside) for row in grid.rows), default=0), 2)
        for j in range(len(grid.columns))
    ]


def _measure_columns(grid: Grid, is_stacked: bool) -> tuple[list[float], list[float]]:
    """Return the natural and the minimum width of each column, in ems."""
    natural_widths, min_widths, asides = [], [], _measure_asides(grid)
    min_label_width = STACKED_LABEL_EMS if is_stacked else MIN_LABEL_EMS
    for j, column in enumerate(grid.columns):
        margin = SWATCH_EMS * any(row.entries[j].colour for row in grid.rows)
        aside = 0 if is_stacked else asides[j] and asides[j] + estimate_text_width(" ")
        body_width = unbreakable_width = asides[j] * is_stacked
        for row in grid.rows:
            entry, indent = row.entries[j], INDENT_EMS * row.indent * (j == 0)
            extra_width = indent + DIGIT_EMS * entry.padding_width + (0 if entry.wraps else aside)
            is_unbreakable = column.is_numeric and not entry.wraps
            body_width = max(body_width, extra_width + estimate_text_width(entry.text))
            unbreakable_width = max(
                unbreakable_width,
                extra_width
                + (estimate_text_width if is_unbreakable else _measure_longest_word)(entry.text),
            )
        heading_width = estimate_text_width(column.text) + SWATCH_EMS * bool(column.colour)
        natural_widths.append(max(body_width + margin, heading_width, 1))
        body_width = min(
            body_width,
            max(
                unbreakable_width,
                min_label_width if j == 0 else MIN_TEXT_EMS,
                math.sqrt(2 * body_width),
            ),
        )
        word_width = max(
            _measure_longest_word(column.text), MIN_HEADING_EMS, math.sqrt(heading_width)
        )
        min_widths.append(
            max(
                body_width + margin,
                min(heading_width, word_width + SWATCH_EMS * bool(column.colour)),
                1,
            )
        )
    return natural_widths, min_widths


def split_into_panels(
    widths: Sequence[float], available_width: float, gap: float
) -> list[list[int]]:
    """Return the column indices of the fewest balanced panels, each starting with column 0."""

    def pack_columns(max_columns: int) -> list[list[int]]:
        panels = [[0]]
        for j in range(1, len(widths)):
            used_width = sum(widths[i] + gap for i in panels[-1])
            if len(panels[-1]) > 1 and (
                used_width + widths[j] > available_width or len(panels[-1]) > max_columns
            ):
                panels.append([0])
            panels[-1].append(j)
        return panels

    greedy = pack_columns(len(widths))
    balanced = pack_columns(math.ceil((len(widths) - 1) / len(greedy)))
    return balanced if len(balanced) == len(greedy) else greedy


def _distribute_width(
    columns: list[int], natural_widths: list[float], min_widths: list[float], available_width: float
) -> dict[int, float]:
    """Return widths by column index, allocating spare width to the smallest deficits first."""
    remaining_width = available_width - sum(min_widths[j] for j in columns)
    widths = {}
    for rank, j in enumerate(sorted(columns, key=lambda j: natural_widths[j] - min_widths[j])):
        extra = min(natural_widths[j] - min_widths[j], remaining_width / (len(columns) - rank))
        widths[j] = min_widths[j] + extra
        remaining_width -= extra
    return {j: widths[j] for j in columns}
