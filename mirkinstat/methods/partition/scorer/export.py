"""The whole scorer, from input cells to a label, and its output file."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import pandas as pd

from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.core.excel_cells import MAX_ROWS
from mirkinstat.data.features.input_checks import MIN_COVERAGE, InputCheck, generate_pattern_salts
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.scorer.costs import Costs, define_costs, is_lower_cost
from mirkinstat.methods.partition.scorer.expressions import (
    Lookup,
    Program,
    Term,
    apply_operator,
    select_branch,
    select_item,
)
from mirkinstat.methods.partition.scorer.inputs import EncodedCell, encode_feature
from mirkinstat.methods.partition.scorer.sql import format_query
from mirkinstat.methods.partition.scorer.workbook import build_workbook
from mirkinstat.methods.partition.short_form.classifier import LinearClassifier
from mirkinstat.report.numbers import is_number

SCORER_SUFFIXES = (".xlsx", ".sql")
HASH_MODULUS = 2**36  # sums of up to 10,000 such residues are exact in 15 digits


def check_scorer_path(path: FilePath) -> None:
    """Raise `DataError` unless `path` has the suffix of a scorer."""
    if Path(path).suffix.lower() not in SCORER_SUFFIXES:
        raise DataError(f"The path of a scorer must end with .xlsx or .sql; got {str(path)!r}.")


def write_scorer(
    path: FilePath,
    classifier: PartitionModel | LinearClassifier,
    check: InputCheck | None,
    label_values: pd.Index,
    row_count: int | None,
) -> None:
    """Write the scorer in the format of the suffix of `path`. Only a workbook has `row_count`."""
    check_scorer_path(path)
    if row_count is not None and not (is_number(row_count) and row_count in range(1, MAX_ROWS)):
        raise DataError(f"row_count must be from 1 to {MAX_ROWS - 1:,}; got {row_count!r}.")
    program, coding = Program(), classifier.coding
    cells = [encode_feature(program, coding, v) for v in range(len(coding.features))]
    index = _define_best_index(program, define_costs(program, classifier, cells))
    labels = [x if is_number(x) else str(x) for x in label_values.tolist()]
    is_usable = _define_usability(program, cells, check) > 0
    label = select_branch(is_usable, select_item(index, labels), None)
    if Path(path).suffix.lower() == ".sql":
        write_file(path, format_query(program, label))
    else:
        write_file(path, build_workbook(program, label, coding, int(row_count or 0) or None))


def _define_best_index(program: Program, costs: Costs) -> Term:
    """Define the cluster index of the first least cost, by rounds of pairwise comparison."""
    candidates: list[tuple[Term, Term]] = list(costs)
    while len(candidates) > 1:
        winners = []
        for (index, cost), *others in batched(candidates, 2, strict=False):
            for other_index, other_cost in others:
                is_lower = is_lower_cost(other_cost, cost)
                index = program.define_variable("best", select_branch(is_lower, other_index, index))
                if len(candidates) > 2:
                    cost = program.define_variable("min", select_branch(is_lower, other_cost, cost))
            winners.append((index, cost))
        candidates = winners
    return candidates[0][0]


def _define_usability(
    program: Program, cells: Sequence[EncodedCell], check: InputCheck | None
) -> Term:
    """Return a term that is positive if `encode_new_rows` would let the row be labelled."""

    def sum_observed(prefix: str, weights: Sequence[float]) -> Term:
        terms = [cell.observed * weight for cell, weight in zip(cells, weights, strict=True)]
        return program.define_sum(prefix, terms)

    if check is None:
        usability = sum_observed("coverage", [1] * len(cells))
    else:
        is_fitted: Term = 0.0
        if residues := tuple(dict.fromkeys((check.fitted_patterns % HASH_MODULUS).tolist())):
            salts = generate_pattern_salts(len(cells)) % HASH_MODULUS
            total = sum_observed("pattern", salts.astype(float).tolist())
            residue = total - HASH_MODULUS * apply_operator("floor", total / HASH_MODULUS)
            is_fitted = Lookup(residue, residues, (1,) * len(residues), is_step=False)
        coverage = sum_observed("coverage", check.importance.tolist())
        usability = select_branch(coverage < MIN_COVERAGE, is_fitted, 1)
    return usability * (1 - program.define_sum("invalid", [cell.invalid for cell in cells]))
