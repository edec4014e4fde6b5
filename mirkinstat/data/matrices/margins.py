"""Detection of totals and subtotals among the rows or columns of a contingency table."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Sequence

import numpy as np

from mirkinstat.arrays import Floats

TOTAL_LABEL_PATTERN = re.compile(
    r"\b((sub|grand)?[- ]?tot(al|als|ale|aal|aux)?|sum|summe|suma|somme|all|overall|margin|"
    r"gesamt|insgesamt|ensemble|итого|всего)\b",
    re.IGNORECASE,
)
LABELLED_TOTAL_TOLERANCE = 0.02  # relative error allowed in a row labelled as a total
MAX_CHANCE_PROBABILITY = 1e-5  # a sum with a higher chance probability is treated as data


def find_sum_rows(
    values: Floats, labels: Sequence[Hashable], prior_factor: float = 1
) -> dict[int, bool]:
    """Map each row of `values` (rows, columns) that sums adjacent rows to whether it is a total.

    It is a total if its label says so, or if the probability of a chance match, multiplied by
    `prior_factor`, is below `MAX_CHANCE_PROBABILITY`.
    """
    has_total_label = [bool(TOTAL_LABEL_PATTERN.search(str(label))) for label in labels]
    is_total_by_row: dict[int, bool] = {}
    for order in (range(len(values)), reversed(range(len(values)))):
        rows = [row for row in order if not is_total_by_row.get(row)]
        for row, probability in _find_trailing_sums(
            values, rows, has_total_label, prior_factor
        ).items():
            is_total_by_row[row] = probability < MAX_CHANCE_PROBABILITY
    return is_total_by_row


def _find_trailing_sums(
    values: Floats, rows: list[int], has_total_label: list[bool], prior_factor: float
) -> dict[int, float]:
    """Map each row that sums the data rows directly before it to its chance probability."""
    row_sums = values.sum(axis=1).tolist()
    data_rows: list[int] = []
    prefix_sums = [0.0]
    probabilities = {}
    for row in rows:
        tolerance = (LABELLED_TOTAL_TOLERANCE if has_total_label[row] else 1e-9) * row_sums[row]
        target_prefix = prefix_sums[-1] - row_sums[row]
        start = bisect_left(prefix_sums, target_prefix - tolerance)
        if start < len(data_rows) - 1 and prefix_sums[start] <= target_prefix + tolerance:
            addends = values[data_rows[start:]]
            if np.abs(addends.sum(axis=0) - values[row]).sum() <= tolerance:
                candidate_count = 1 if len(addends) == len(rows) - 1 else len(rows)
                probabilities[row] = (
                    0.0
                    if has_total_label[row]
                    else prior_factor * candidate_count * estimate_match_probability(addends)
                )
        if probabilities.get(row, 1.0) >= MAX_CHANCE_PROBABILITY:
            data_rows.append(row)
            prefix_sums.append(prefix_sums[-1] + row_sums[row])
    return probabilities


def estimate_match_probability(addends: Floats) -> float:
    """Estimate the probability that Poisson counts equal the sum of `addends` (rows, columns).

    Two counts of mean n are equal with probability 1/√(4πn). Proportional columns count once, and
    integer counts are divided by their greatest common divisor.
    """
    totals = addends.sum(axis=0)
    addends, totals = addends[:, totals > 0], totals[totals > 0]
    _, distinct_columns = np.unique((addends / totals).round(9), axis=1, return_index=True)
    if len(distinct_columns) == 1:
        return 1.0
    are_integers = (addends % 1 == 0).all() and addends.max() < 2**53
    scaled_totals = (
        totals / np.gcd.reduce(addends.astype(np.int64), axis=None)
        if are_integers
        else totals + 1e3
    )
    return float(np.exp(-0.5 * np.log(4 * np.pi * scaled_totals[distinct_columns]).sum()))
