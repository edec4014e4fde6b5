"""Boxes: sets of rows and columns whose cells lie above or below the rest."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from mirkinstat.methods.boxes.figures import build_heatmap_figure
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.member_lists import format_member_names
from mirkinstat.report.numbers import format_count, format_number, format_percent, format_plural
from mirkinstat.results.matrix import MatrixResult

MAX_DESCRIBED_BOXES = 10
MAX_MEMBER_LIST_CHARACTERS = 450  # per cell of the member table


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BoxResult(MatrixResult):
    """Boxes or plaid layers, which may overlap, with T = Σg + L².

    Attributes
    ----------
    rows, columns
        Membership: True or False, with a column per box.
    intensities
        λ, what each box adds to its cells; for a plaid layer, its mean μ.
    background
        The level of a cell that is in no box.
    row_effects, column_effects
        For plaid, α and β: a column for the background (0) and one per layer, NaN outside it.
    n
        For a contingency table, its total count. T is then Φ², and χ² = n·Φ².
    counts
        For a contingency table, each box's observed and expected count and own Quetelet index.
    picture
        The rows and columns that the heat map shows, in its order.
    """

    kind: ClassVar[str] = "box"

    rows: pd.DataFrame
    columns: pd.DataFrame
    intensities: pd.Series
    picture: pd.DataFrame
    background: float = 0.0
    row_effects: pd.DataFrame | None = None
    column_effects: pd.DataFrame | None = None
    n: float | None = None
    counts: pd.DataFrame | None = None

    @property
    def k(self) -> int:
        """The number of boxes."""
        return len(self.intensities)

    @property
    def _term_name(self) -> str:
        """ "box" or "layer", as the report calls a term."""
        return str(self.intensities.index.name)

    def reconstruct(self) -> pd.DataFrame:
        """The matrix as the model has it; for a contingency table, its Quetelet coefficients."""
        rows, columns = self.rows.to_numpy(float), self.columns.to_numpy(float)
        fitted = self.background + (rows * self.intensities.to_numpy()) @ columns.T
        if self.row_effects is not None and self.column_effects is not None:
            alpha, beta = (e.fillna(0).to_numpy() for e in (self.row_effects, self.column_effects))
            fitted += alpha[:, :1] + beta[:, 0] + alpha[:, 1:] @ columns.T + rows @ beta[:, 1:].T
        return pd.DataFrame(fitted, self.rows.index, self.columns.index)

    def statistics(self) -> dict[str, float | int | str]:
        specific = {"background": self.background} if self.n is None else {"chi2": self._chi2}
        return super().statistics() | {"k": self.k} | specific

    @property
    def _chi2(self) -> float:
        """χ² = n·Φ² for a contingency table, otherwise 0."""
        return (self.n or 0.0) * self.decomposition.total

    def _build_box_table(self) -> pd.DataFrame:
        """Return a row per box, with its size, intensity and contribution."""
        decomposition = self.decomposition
        shares = decomposition.shares
        return pd.DataFrame(
            {
                "box_rows": self.rows.sum().astype(int),
                "box_columns": self.columns.sum().astype(int),
                **(
                    {}
                    if self.counts is None
                    else {name: self.counts[name] for name in self.counts.columns}
                ),
                "box_intensity": self.intensities,
                "contribution": decomposition.contributions,
                **({} if self.n is None else {"chi2_part": self.n * decomposition.contributions}),
                "share": shares,
                "cumulative": shares.cumsum(),
            }
        )

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the box and membership tables and, for plaid, the effects."""
        tables = {"boxes": self._build_box_table(), "rows": self.rows, "columns": self.columns}
        if self.row_effects is not None and self.column_effects is not None:
            tables |= {"row_effects": self.row_effects, "column_effects": self.column_effects}
        return tables

    def _get_assignments(self) -> pd.DataFrame:
        """Return the row memberships (n, k)."""
        return self.rows.rename(columns=f"{self._term_name}_{{}}".format).rename_axis(columns=None)

    def _get_member_labels(self, box: int) -> list[pd.Index]:
        """Return the row labels and the column labels of `box`."""
        return [side.index[side[box]] for side in (self.rows, self.columns)]

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the lead paragraph and the box descriptions."""
        size = f"{format_count(len(self.rows))} × {format_count(len(self.columns))}"
        if self.n is not None:
            chi2 = format_number(self._chi2, style.digits)
            subject = (
                f"the association in the {size} table (χ² = {chi2}, n = {format_count(self.n)})"
            )
        elif self.row_effects is not None:
            subject = f"the scatter that row and column effects leave in the {size} matrix"
        else:
            level = format_number(self.background, style.digits)
            subject = f"the scatter of the {size} matrix about its background of {level}"
        if not self.k:
            return (Paragraph(f"No {self._term_name} was found in {subject}.", "lead"),)
        verb = "explains" if self.k == 1 else "explain"
        share = format_percent(self.decomposition.share)
        lead = f"{format_plural(self.k, self._term_name)} {verb} {share} of {subject}."
        if self.k > MAX_DESCRIBED_BOXES:
            lead += f" The first {MAX_DESCRIBED_BOXES} are described."
        items = tuple(
            self._build_box_item(box, style) for box in self.intensities.index[:MAX_DESCRIBED_BOXES]
        )
        return Paragraph(lead, "lead"), Items(items)

    def _build_box_item(self, box: int, style: Style) -> Item:
        """Return the list item that describes `box`."""
        value = self.intensities[box]
        if self.counts is not None:
            observed, expected = self.counts["observed"][box], self.counts["expected"][box]
            description = (
                f"{format_plural(observed, 'case')} where independence would give "
                f"{format_number(expected, style.digits)}"
            )
            if (value > 0) != (observed > expected):
                description += (
                    f", yet {'more' if value > 0 else 'fewer'} than the earlier boxes imply"
                )
        else:
            direction = "raised" if value > 0 else "lowered"
            average = "" if self.row_effects is None else " on average"
            description = f"{direction} by {format_number(abs(value), style.digits)}{average}"
        size = (
            f"{format_plural(self.rows[box].sum(), 'row')} × "
            f"{format_plural(self.columns[box].sum(), 'column')}"
        )
        share = format_percent(self.decomposition.contributions[box] / self.decomposition.total)
        details = []
        for noun, members, effects in zip(
            ("Rows", "Columns"),
            self._get_member_labels(box),
            (self.row_effects, self.column_effects),
            strict=True,
        ):
            if effects is not None and len(members) > 1:
                low, high = (format_number(x, 2) for x in effects[box].agg(["min", "max"]))
                noun += f", with effects from {low} to {high}"
            details.append(f"{noun}: {format_member_names(members)}")
        name = style.get_display_name(box, self._term_name.capitalize())
        return Item(
            f"{name} ({size}): {description}; explains {share}.",
            tuple(details),
            colour=box - 1,
        )

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the box and member sections."""
        names = [
            style.get_display_name(box, self._term_name.capitalize())
            for box in range(1, self.k + 1)
        ]
        if self.n is not None:
            quantity, centre = "Quetelet coefficient", 0.0
        elif self.row_effects is not None:
            quantity, centre = "Value less background", 0.0
        else:
            quantity, centre = "Value", self.background
        max_range = math.inf if self.n is None else 1.0  # no Quetelet coefficient is below -1
        figure = build_heatmap_figure(
            self.picture, self.rows, self.columns, names, quantity, centre, max_range
        )
        title = "Boxes" if self._term_name == "box" else "Layers"
        if not self.k:
            return (Section("boxes", title, (figure,)),)
        index = pd.Index(names, name=self._term_name.capitalize())
        colours: dict[Hashable, int] = dict(zip(index, range(self.k), strict=True))
        members = pd.DataFrame(
            [
                [
                    format_member_names(members, style.get_limit(MAX_MEMBER_LIST_CHARACTERS))
                    for members in self._get_member_labels(box)
                ]
                for box in range(1, self.k + 1)
            ],
            index,
            ["member_rows", "member_columns"],
        )
        hidden_columns = (
            []
            if self.n is None or style.is_untruncated
            else ["box_rows", "box_columns", "cumulative"]
        )
        boxes = Table(
            "boxes",
            f"The size, intensity and contribution of each {self._term_name}",
            self._build_box_table().drop(columns=hidden_columns).set_axis(index),
            colours=colours,
            note=f"A contribution is what the {self._term_name} adds to those above it.",
        )
        member_table = Table(
            "members", f"The members of each {self._term_name}", members, colours=colours
        )
        return Section("boxes", title, (figure, boxes)), Section(
            "members", "Members", (member_table,)
        )
