"""Lay out the rows of a partition's report tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.interpret.feature_profiles import FeatureProfile
from mirkinstat.interpret.profile import compute_moments, compute_quartiles, list_level_lines
from mirkinstat.interpret.salient_features import SalientFeature
from mirkinstat.interpret.summary_tables import to_display_values
from mirkinstat.report.document import Cell

INDENT = "\N{EM SPACE}"
FULL_SHADE_DIFFERENCE = 1.2  # standard deviations from the value of all rows


def blank_missing_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` without all-NaN columns, and with None for the remaining NaN values."""
    frame = frame.dropna(axis=1, how="all")
    return frame.astype(object).where(frame.notna(), None)


def build_feature_rows(
    profile: FeatureProfile, column_indices: list[int]
) -> list[tuple[str, list[Cell | None]]]:
    """Return (label, cells) pairs: the feature's own row, then its levels and missing count."""
    label, cells, level_rows = str(profile.feature.display_name), None, []
    if profile.statistic != "count":
        cells = _build_statistic_cells(profile)
    elif (j := profile.positive_level) is not None and profile.counts is not None:
        cells = _build_count_cells(profile.counts[:, j], profile.shares[:, j])
    else:
        level_rows = [
            (INDENT + line.name, _build_count_cells(line.counts, line.shares))
            for line in list_level_lines(profile)
        ]
    if profile.missing[-1] > 0.5 and not is_shaded(profile):
        level_rows.append((INDENT + "(missing)", [Cell(count, "") for count in profile.missing]))
    return [
        (name, [row[k] if row else None for k in column_indices])
        for name, row in [(label, cells), *level_rows]
    ]


def is_shaded(profile: FeatureProfile) -> bool:
    """Return whether the feature is shown as a rating: one shaded row, without missing counts."""
    return profile.battery is not None and profile.statistic != "count"


def _build_count_cells(counts: Floats, shares: Floats) -> list[Cell]:
    """Return a cell n (%) per entry of `counts`."""
    return [Cell(count, "", share, "percent") for count, share in zip(counts, shares, strict=True)]


def _build_statistic_cells(profile: FeatureProfile) -> list[Cell]:
    """Return the k + 1 cells of a mean, a median or a top-two share."""
    if profile.statistic == "top_two":
        cells = [Cell(share, "percent") for share in profile.get_values()]
    elif profile.statistic == "median":
        cells = [
            Cell(x, "", (q1, q3)) for q1, x, q3 in zip(*compute_quartiles(profile), strict=True)
        ]
    elif profile.battery:
        cells = [Cell(mean, "mean_rating") for mean in profile.get_values()]
    else:
        cells = [Cell(mean, "", sd) for mean, sd in zip(*compute_moments(profile), strict=True)]
    if not is_shaded(profile):
        return cells
    shades = np.clip(np.nan_to_num(profile.compute_differences()) / FULL_SHADE_DIFFERENCE, -1, 1)
    return [replace(cell, shade=shade) for cell, shade in zip(cells, shades.tolist(), strict=True)]


def format_salient_label(salient: SalientFeature) -> str:
    """Return the feature's name, followed by "= level" if it is nominal."""
    return f"{salient.feature.display_name}" + (
        "" if salient.level is None else f" = {salient.level}"
    )


def build_salient_row(salient: SalientFeature) -> list[Cell | None]:
    """Return three cells: the cluster's value, the overall value and the relative difference."""
    values = np.array([salient.value, salient.overall])
    if salient.feature.kind == "ordered":
        cells = [Cell(salient.feature.decode_value(rank), "", rank, "mean_rank") for rank in values]
    elif salient.level is None:
        cells = [Cell(value, "") for value in to_display_values(salient.feature, values)]
    else:
        cells = [Cell(value, "percent") for value in values]
    relative = None if np.isnan(salient.relative) else Cell(salient.relative, "relative_difference")
    return [*cells, relative]
