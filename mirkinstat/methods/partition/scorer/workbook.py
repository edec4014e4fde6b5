"""The printer of a scorer as a workbook. Users' text is stored in cells, never in formulas."""

import io
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from mirkinstat import __version__
from mirkinstat.core.excel_cells import MAX_COLUMNS, WORKBOOK_OPTIONS, add_cell_formats, write_cell
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.errors import join_truncated
from mirkinstat.methods.partition.scorer.expressions import (
    OPERATORS,
    Call,
    Input,
    Lookup,
    Node,
    Program,
    Variable,
    check_size,
)

MAX_DEFAULT_ROWS = 1_000
MAX_DEFAULT_FORMULAS = 30_000
MAX_DEFAULT_CHARACTERS = 3_000_000
MAX_FORMULAS = 20_000_000
MAX_LISTED_LEVELS = 30
ROW_PLACEHOLDER = "#"
INSTRUCTIONS = (
    "Type or paste one row per case on the sheet Scorer, in the order of its headings. "
    "The column cluster then shows the result.",
    "Leave a missing value blank. An unknown category, a missing-value code or a number outside "
    "the outlier bounds of the fit also counts as missing.",
    "The cluster stays blank if too many informative values are missing, or if a number or date "
    "is stored as text.",
    "Formulas fill {row_count:,} rows. For more, copy a whole row down, with its hidden helper "
    "columns. Do not cut cells, and do not edit the sheet Parameters.",
    f"Made with mirkinstat {__version__}.",
)


@dataclass
class FormulaPrinter:
    """Prints nodes, and collects their constants for the sheet "Parameters".

    Attributes
    ----------
    columns
        The column letters of each input name and `Variable`.
    parameters
        The cells of column A of that sheet.
    """

    columns: dict[Hashable, str]
    parameters: list[Any] = field(default_factory=list)
    ranges: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def format_node(self, node: Node) -> str:
        """Return the formula of `node`, with `ROW_PLACEHOLDER` for the row number."""
        match node:
            case None:
                return '""'
            case str():
                return self._store_parameters((node,))
            case Input() | Variable():
                return (
                    self.columns[node.name if isinstance(node, Input) else node] + ROW_PLACEHOLDER
                )
            case Call():
                return OPERATORS[node.operator].excel.format(*map(self.format_node, node.arguments))
            case Lookup():
                argument = self.format_node(node.argument)
                keys, values = map(self._store_parameters, (node.keys, node.values))
                if node.is_step:
                    return f"INDEX({values},MATCH({argument},{keys},1))"
                if not isinstance(node.keys[0], str):
                    return f"SUMPRODUCT(({keys}={argument})*{values})"
                # MATCH would ignore case, and read * and ? as wildcards.
                return f"SUMPRODUCT(EXACT({keys},{argument})*{values})"
        return f"({node})".upper() if str(node).startswith("-") else str(node).upper()

    def _store_parameters(self, values: tuple[Any, ...]) -> str:
        """Return the absolute range that holds `values`, and append them if they are new."""
        if values not in self.ranges:
            first_row = len(self.parameters) + 1
            self.parameters += values
            last_cell = f":$A${len(self.parameters)}" * (len(values) > 1)
            self.ranges[values] = f"Parameters!$A${first_row}{last_cell}"
        return self.ranges[values]


def build_workbook(program: Program, label: Node, coding: Coding, row_count: int | None) -> bytes:
    """Return a workbook whose first sheet has the inputs, `label`, and hidden helper columns."""
    features = [coding.features[v] for v in np.argsort(coding.column_indices, kind="stable")]
    inputs = {feature.column: feature for feature in features}
    keys = [*inputs, object(), *program.variables]  # the anonymous key is the label's column
    check_size(len(keys), MAX_COLUMNS, "worksheet columns")
    printer = FormulaPrinter({key: xl_col_to_name(j) for j, key in enumerate(keys)})
    nodes = [label, *(variable.definition for variable in program.variables)]
    formulas = [f"={printer.format_node(node)}" for node in nodes]
    row_count = row_count or min(
        MAX_DEFAULT_ROWS,
        MAX_DEFAULT_FORMULAS // len(formulas),
        1 + MAX_DEFAULT_CHARACTERS // sum(map(len, formulas)),
    )
    check_size(row_count * len(formulas), MAX_FORMULAS, f"formulas for row_count={row_count}")

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, WORKBOOK_OPTIONS) as book:
        formats = add_cell_formats(book)
        sheet, guide, parameters = map(book.add_worksheet, ("Scorer", "Guide", "Parameters"))
        sheet.freeze_panes(1, 0)
        text_format, label_format = map(book.add_format, ({"num_format": "@"}, {"bold": True}))
        for j, (name, feature) in enumerate(inputs.items()):
            cell_format = {"date": formats["day"]}.get(feature.kind)
            width = min(30, max(12, len(str(name)) + 2))
            sheet.set_column(j, j, width, text_format if feature.numeral_levels else cell_format)
        sheet.set_column(len(inputs), len(inputs), 20, label_format)
        sheet.set_column(len(inputs) + 1, len(keys) - 1, options={"hidden": True, "level": 1})
        headings = [*map(str, inputs), "cluster", *(v.name for v in program.variables)]
        for j, heading in enumerate(headings):
            sheet.write_string(0, j, heading, formats["heading"])
        for i in range(1, row_count + 1):
            for j, formula in enumerate(formulas, len(inputs)):
                # Without a cached value, LibreOffice calculates the cell on loading.
                sheet.write_formula(i, j, formula.replace(ROW_PLACEHOLDER, str(i + 1)), value="")
        for i, value in enumerate(printer.parameters):
            write_cell(parameters, i, 0, value, formats)
        _write_guide(guide, list(inputs.values()), row_count, formats)
    return buffer.getvalue()


def _write_guide(sheet: Any, features: list[Feature], row_count: int, formats: Any) -> None:
    """Write `INSTRUCTIONS`, then the expected values of each input column."""
    sheet.set_column(0, 2, 36)
    for i, instruction in enumerate(INSTRUCTIONS):
        sheet.write_string(i, 0, instruction.format(row_count=row_count))
    sheet.write_row(len(INSTRUCTIONS) + 1, 0, ["Column", "Label", "Values"], formats["heading"])
    for i, feature in enumerate(features, len(INSTRUCTIONS) + 2):
        if feature.choice:
            values = f"options separated by {feature.choice.separator.strip() or 'spaces'}"
        else:
            values = join_truncated(feature.levels, MAX_LISTED_LEVELS) or f"a {feature.kind}"
        for j, text in enumerate((str(feature.column), feature.label, values)):
            sheet.write_string(i, j, text)
