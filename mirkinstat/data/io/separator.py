"""Separator detection for delimited text.

`csv.Sniffer` needs 90% of the lines to agree, which titles and footnotes prevent. It also splits
at decimal commas, and has no result for a single column.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from mirkinstat.data.io.header import LAYOUT_SAMPLE_ROWS, MAX_SAMPLE_COLUMNS
from mirkinstat.data.text.numbers import is_number

# In order of precedence, for equal scores.
SEPARATORS = "\t;,| "
PUNCTUATION_SEPARATOR = re.compile(r"[\t;,|]")
# A quoted cell may continue past the end of the sample.
QUOTED_TEXT = re.compile(r'(?<![^\t;,| \n])"(?:[^"]++|"")*+(?:"|\Z)')


def detect_separator(lines: Iterable[str]) -> str:
    """Return the highest-scoring separator in the first `LAYOUT_SAMPLE_ROWS` non-empty lines.

    For a single column, return a tab, which leaves its lines unsplit.
    """
    sample = QUOTED_TEXT.sub("text", "".join(islice(filter(str.strip, lines), LAYOUT_SAMPLE_ROWS)))
    rows = sample.removesuffix("\n").split("\n")
    scores = {separator: _score_separator(rows, separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _score_single_column(rows) else "\t"


def _score_separator(rows: list[str], separator: str) -> int:
    """Score the rows that share a cell count: 2 if every cell is a single value, otherwise 1."""
    score_by_cell_count = Counter[int]()
    for row in rows:
        cells = list(filter(None, row.split(" "))) if separator == " " else row.split(separator)
        if len(cells) > 1:
            score_by_cell_count[len(cells)] += 1 + all(
                map(_is_single_value, cells[:MAX_SAMPLE_COLUMNS])
            )
    return max(score_by_cell_count.values(), default=0)


def _score_single_column(rows: list[str]) -> int:
    """Score the rows that are a single value: 2, or 1 if a space could be a separator."""
    return sum(1 if " " in row else 2 for row in rows if _is_single_value(row))


def _is_single_value(cell: str) -> bool:
    """Return whether `cell` is a number, such as 1,5 or 12,-, or has no separator but spaces."""
    return not PUNCTUATION_SEPARATOR.search(cell) or is_number(cell.strip(" ").rstrip("-–"))
