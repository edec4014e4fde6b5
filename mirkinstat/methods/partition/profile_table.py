"""A journal's Table 1: a row per feature or level, and a column per cluster."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from mirkinstat.interpret.feature_profiles import FeatureProfile
from mirkinstat.interpret.profile import make_unique_name
from mirkinstat.interpret.rating_text import format_scale_notes
from mirkinstat.interpret.table_layout import build_feature_rows, is_shaded
from mirkinstat.methods.partition.summary_text import PartitionText
from mirkinstat.report.document import Cell, Table
from mirkinstat.report.numbers import format_list, format_plural

MAX_PROFILE_CELLS = 8_000
MARGIN_HEADERS = ("Total", "Effect size", "p")
STATISTIC_PHRASES = {
    "mean": "mean (SD)",
    "median": "median [Q1, Q3]",
    "count": "count (%)",
    "top_two": "the percentage in the top two answers",
}


def build_profile_table(
    text: PartitionText, clusters: list[int], ranked_names: Iterable[Hashable], effects: pd.Series
) -> tuple[Table, int]:
    """Return the table for the cluster indices `clusters`, and the number of features in it.

    Features are taken from `ranked_names` until the table has `MAX_PROFILE_CELLS` cells.
    """
    result, is_split = text.result, text.result.k > 1
    column_indices = [*clusters, -1] if is_split else [-1]
    rows_by_feature, cell_count = {}, 0
    for name in ranked_names:
        rows = build_feature_rows(text.profiles[name], column_indices)
        cell_count += len(rows) * (len(column_indices) + 2)
        if cell_count > text.style.get_limit(MAX_PROFILE_CELLS):
            break
        rows_by_feature[name] = rows
    profiles = [profile for name, profile in text.profiles.items() if name in rows_by_feature]

    p_values = result.associations["p_value"]
    tests = dict(zip(effects.index, zip(effects, p_values, strict=True), strict=True))
    counts, shares = [*text.rows, text.rows.sum()], [*text.shares, None]
    labels = [("", "Rows")]
    body: list[list[Cell | None]] = [
        [Cell(counts[k], "", shares[k], "percent" if is_split else None) for k in column_indices]
    ]
    for profile in profiles:
        rows, (effect, p) = rows_by_feature[profile.feature.name], tests[profile.feature.name]
        rows[0][1].extend(
            [Cell(effect, "effect_size"), None if np.isnan(p) else Cell(p, "p_value")]
        )
        labels += [(f"{profile.role.title()} features", label) for label, _ in rows]
        body += [cells for _, cells in rows]

    has_tests = is_split and bool(p_values.notna().any())
    names = [text.names[k] for k in clusters]
    margins = [make_unique_name(name, names) for name in MARGIN_HEADERS[: 1 + is_split + has_tests]]
    headers = [*names * is_split, *margins]
    index = pd.MultiIndex.from_tuples(labels)
    frame = pd.DataFrame(
        [[*row, None, None][: len(headers)] for row in body],
        index if result.supplementary.coding.features else index.droplevel(0),
        headers,
        dtype=object,
    )
    has_tested_medians = has_tests and any(
        profile.statistic != "mean"
        and profile.means is not None
        and profile.positive_level is None
        and not np.isnan(tests[profile.feature.name][1])
        for profile in profiles
    )
    notes = [
        *_format_statistic_notes(profiles, is_split),
        "Counts are of rows; the rest is weighted." * (result.weight_type == "sampling"),
        "For numbers and ordered answers, the p-value compares means." * has_tested_medians,
    ]
    table = Table(
        "profile",
        f"Each {text.noun} in original units" if is_split else "The rows in original units",
        frame,
        term="",
        units="rows",
        total_columns=len(margins) * is_split,
        note=" ".join(filter(None, notes)),
    )
    return table, len(profiles)


def _format_statistic_notes(profiles: list[FeatureProfile], is_split: bool) -> list[str]:
    """Return the sentences that say what the cells of `profiles` show."""
    shown = {p.statistic for p in profiles if not (p.battery and p.statistic == "mean")}
    phrases = [phrase for name, phrase in STATISTIC_PHRASES.items() if name in shown]
    phrases += ["a mean rating"] * any(p.battery and p.statistic == "mean" for p in profiles)
    notes = [f"Cells give {format_list(phrases, conjunction='or')}."] * bool(phrases)
    if any(p.positive_level is not None and p.statistic == "count" for p in profiles):
        notes.append("A yes/no or 0/1 feature counts its yes or 1.")
    if any(
        p.feature.levels and not p.battery and p.statistic in ("mean", "median") for p in profiles
    ):
        notes.append("Ordered answers are scored 1, 2, 3 and so on.")
    notes += format_scale_notes(profiles)
    if items := list(filter(is_shaded, profiles)):
        notes.append("Blue is above the total and red below it." * is_split)
        if (missing_count := max(item.missing[-1] for item in items)) > 0.5:
            notes.append(f"Each rating lacks at most {format_plural(missing_count, 'answer')}.")
    return notes
