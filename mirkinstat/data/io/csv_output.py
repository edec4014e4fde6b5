"""CSV output in which no text is evaluated as a formula by a spreadsheet."""

import pandas as pd

from mirkinstat.data.text.columns import format_cell_value

# Spreadsheets evaluate text with this prefix as a formula.
FORMULA_PREFIX = r"\s*[=+\-@]|[\t\r]"
ESCAPED_FORMULA = f"^'({FORMULA_PREFIX})"


def encode_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """Return the columns of `table` as CSV in UTF-8."""
    table = table.copy(deep=False)
    table.attrs = {}
    for index, (_, column) in enumerate(list(table.items())):
        if column.dtype.kind in "OU":
            table.isetitem(index, _escape_formulas(column).array)
        elif column.dtype.kind == "m":
            table.isetitem(index, column.map(format_cell_value, na_action="ignore").array)
    names = _escape_formulas(pd.Series(table.columns)).tolist() if header else False
    marker = "NA" if table.shape[1] == 1 else ""  # readers skip an empty line
    return table.to_csv(index=False, header=names, na_rep=marker, lineterminator="\n").encode()


def _escape_formulas(cells: pd.Series) -> pd.Series:
    """Return `cells` as text, with an apostrophe before each that matches `FORMULA_PREFIX`."""
    texts = cells.astype("str")
    is_formula = texts.str.match(f"(?:{FORMULA_PREFIX})") & ~texts.str.fullmatch(r"-\d*\.?\d+")
    return texts.mask(is_formula, "'" + texts).str.replace("\r", "\n")
