"""The axes of a contingency table."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mirkinstat.data.matrices.contingency import read_counts
from mirkinstat.errors import DataError
from mirkinstat.methods.contingency.figures import (
    build_correspondence_figure,
    build_quetelet_figure,
)
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.member_lists import format_member_names
from mirkinstat.report.numbers import (
    format_count,
    format_list,
    format_number,
    format_percent,
    format_plural,
)
from mirkinstat.results.component import ComponentResult
from mirkinstat.results.matrix import MatrixResult

MAX_POLE_TEXT_LENGTH = 60  # characters of category names per pole of an axis
MAX_DESCRIBED_AXES = 4  # in the summary
MAX_TABLE_ROWS = 40  # in the report


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CorrespondenceResult(MatrixResult, ComponentResult):
    """Correspondence analysis, with Φ² = Σσ² + L².

    Attributes
    ----------
    scores, loadings
        The principal coordinates of the rows and of the columns.
    row_fit, column_fit
        Each category's mass, its part of Φ², and the share of that part which the map shows.
    quetelet
        The Quetelet coefficients; of a large table, those of the 60 rows and 60 columns with
        most of χ².
    n
        The total count.
    p_value
        That of the χ² test of independence.
    left_out
        The columns of the input that were empty or totals.
    """

    kind: ClassVar[str] = "correspondence"

    row_fit: pd.DataFrame
    column_fit: pd.DataFrame
    quetelet: pd.DataFrame
    n: float
    p_value: float
    left_out: tuple[str, ...]

    @property
    def chi2(self) -> float:
        """χ² = n·Φ²."""
        return self.n * self.decomposition.total

    def transform(self, data: Any) -> pd.DataFrame:
        """The coordinates of supplementary rows of counts; NaN for a row without any.

        Columns are matched by label, or by position where the data have no labels. A row lies at
        the mean of the columns' standard coordinates, weighted by its counts.
        """
        counts, _ = read_counts(data.to_frame().T if isinstance(data, pd.Series) else data)
        fitted_columns = self.loadings.index.map(str)
        if isinstance(counts.columns, pd.RangeIndex) and counts.shape[1] == len(fitted_columns):
            counts = counts.set_axis(fitted_columns, axis=1)
        counts = counts.rename(columns=str)
        missing = fitted_columns.difference(counts.columns)
        unexpected = counts.columns.difference([*fitted_columns, *self.left_out])
        if len(missing) or len(unexpected):
            problem = (
                f"lack {format_list(missing)}"
                if len(missing)
                else f"also have {format_list(unexpected)}"
            )
            raise DataError(
                f"The new rows {problem}. Give them the columns {format_list(fitted_columns, 12)}."
            )
        profiles = counts[fitted_columns].div(counts[fitted_columns].sum(axis=1), axis=0)
        standard_coordinates = self.loadings.to_numpy() / np.sqrt(
            self.decomposition.contributions.to_numpy()
        )
        return pd.DataFrame(
            profiles.to_numpy() @ standard_coordinates, counts.index, self.loadings.columns
        )

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {"chi2": self.chi2, "p_value": self.p_value}

    def _build_inertia_table(self) -> pd.DataFrame:
        """Return each axis's inertia, part of χ², share and cumulative share."""
        inertias, shares = self.decomposition.contributions, self.decomposition.shares
        return pd.DataFrame(
            {
                "contribution": inertias,
                "chi2_part": self.n * inertias,
                "share": shares,
                "cumulative": shares.cumsum(),
            }
        )

    def _get_point_sets(self) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
        """Return the (coordinates, fit table) of the rows and of the columns."""
        return {"row": (self.scores, self.row_fit), "column": (self.loadings, self.column_fit)}

    def _compute_axis_contributions(self, points: pd.DataFrame, fit: pd.DataFrame) -> pd.DataFrame:
        """Return the (categories, axes) shares of each axis's inertia."""
        return (points**2).mul(fit["mass"], axis=0) / self.decomposition.contributions

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "components": self._build_inertia_table(),
            "scores": self.scores,
            "loadings": self.loadings,
        }
        for point_type, (points, fit) in self._get_point_sets().items():
            tables |= {
                f"{point_type}s": fit,
                f"{point_type}_contributions": self._compute_axis_contributions(points, fit),
            }
        return tables | {"quetelet": self.quetelet}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {format_number(self.p_value, 2)}"
        phi2 = format_number(self.decomposition.total, style.digits)
        lead = (
            f"The {format_count(len(self.scores))} × {format_count(len(self.loadings))} table has "
            f"χ² = {format_number(self.chi2, style.digits)} "
            f"(n = {format_count(self.n)}, Φ² = χ²/n = {phi2}, {p})."
        )
        shares = self._build_inertia_table()["share"]
        if mapped_axes := min(self.k, 2):
            lead += f" The map of {format_plural(mapped_axes, 'axis', 'axes')} shows "
            lead += f"{format_percent(shares.iloc[:2].sum(), 1)} of it."
        if self.p_value > 0.05:
            lead += " The association is no more than sampling error could give."
        items = tuple(
            Item(
                f"{style.get_display_name(axis, 'Axis')} explains "
                f"{format_percent(shares[axis], 1)}.",
                tuple(
                    self._describe_axis_poles(point_type, axis)
                    for point_type in self._get_point_sets()
                ),
            )
            for axis in range(1, min(self.k, MAX_DESCRIBED_AXES) + 1)
        )
        return Paragraph(lead, "lead"), Items(items)

    def _describe_axis_poles(self, point_type: str, axis: int) -> str:
        """Return text naming each pole's top category and those with above-average contribution."""
        points, fit = self._get_point_sets()[point_type]
        contributions = self._compute_axis_contributions(points, fit)[axis]
        poles = []
        for is_on_pole in points[axis] > 0, points[axis] < 0:
            ranked = contributions[is_on_pole].sort_values(ascending=False, kind="stable")
            leading = ranked.index[: max((ranked >= contributions.mean()).sum(), 1)]
            poles.append(format_member_names(leading, MAX_POLE_TEXT_LENGTH))
        return f"{point_type.capitalize()}s: {poles[0]} (+) against {poles[1]} (−)"

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        heatmap = build_quetelet_figure(self.quetelet, (len(self.scores), len(self.loadings)))
        cells = Section("quetelet", "Cells", (heatmap,))
        if not self.k:
            return (cells,)
        ranked, tables, max_rows = [], [], style.get_limit(MAX_TABLE_ROWS)
        for point_type, (points, fit) in self._get_point_sets().items():
            order = np.argsort(-fit["contribution"].to_numpy(), kind="stable")
            ranked.append(points.iloc[order])
            coordinates = (
                points.iloc[:, :2].rename(columns="axis_{}".format).rename_axis(columns=None)
            )
            frame = pd.concat([fit, coordinates], axis=1).iloc[np.sort(order[:max_rows])]
            note = f"The {MAX_TABLE_ROWS} with most of χ² are shown." if len(fit) > max_rows else ""
            tables.append(
                Table(f"{point_type}s", f"The {point_type}s on the map", frame, note=note)
            )
        axes = self._build_inertia_table()
        map_figure = build_correspondence_figure(
            ranked[0], ranked[1], axes["share"].iloc[:2].tolist()
        )
        caption = "The part of Φ², the total inertia, on each axis"
        inertias = Table("components", caption, axes.iloc[:max_rows].rename_axis("Axis"))
        return (
            Section("map", "Map", (map_figure, inertias)),
            Section("categories", "Rows and columns", tuple(tables)),
            cells,
        )
