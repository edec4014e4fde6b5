"""A contingency table with its categories merged."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from mirkinstat.data.matrices.contingency import ContingencyTable
from mirkinstat.methods.contingency.figures import (
    build_chi2_curve_figure,
    build_quetelet_figure,
    describe_notable_cells,
    select_top_categories,
)
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.member_lists import build_members_section, format_member_names
from mirkinstat.report.numbers import format_count, format_number, format_percent, format_plural
from mirkinstat.results.matrix import MatrixResult

MAX_DESCRIBED_GROUPS = 12  # per axis, in the summary
MAX_TABLE_SHAPE = (40, 12)  # rows and columns of a table in the report
MERGE_WINDOW_RADIUS = 10  # merges listed on either side of the last applied merge


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AggregationResult(MatrixResult):
    """Groups A of the rows and B of the columns, with Φ²(I,J) = Φ²(A,B) + L².

    The contributions are those of the row groups to Φ²(A,B).

    Attributes
    ----------
    table
        The summed counts. Its rows and columns are the groups in order, named by their members.
    row_groups, column_groups
        The group of each category, from 1.
    merges
        Every merge down to a single group, with the χ² that it loses and leaves.
    steps
        How many of those merges were made.
    """

    kind: ClassVar[str] = "aggregation"

    table: pd.DataFrame
    row_groups: pd.Series
    column_groups: pd.Series
    merges: pd.DataFrame
    steps: int

    @property
    def n(self) -> float:
        """The total count."""
        return ContingencyTable(self.table).n

    @property
    def chi2(self) -> float:
        """χ² = n·Φ² of the table before merging."""
        return self.n * self.decomposition.total

    @property
    def quetelet(self) -> pd.DataFrame:
        """How much more often each two groups meet than independence implies."""
        merged = ContingencyTable(self.table)
        return merged.attach_labels(merged.quetelet)

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {
            "row_groups": len(self.table),
            "column_groups": self.table.shape[1],
            "chi2": self.chi2,
            "chi2_kept": self.n * self.decomposition.explained,
        }

    def _build_group_table(self) -> pd.DataFrame:
        """Return the size and contribution of each row group."""
        decomposition = self.decomposition
        return pd.DataFrame(
            {
                "categories": np.bincount(self.row_groups)[1:],
                "cases": self.table.to_numpy().sum(axis=1),
                "contribution": decomposition.contributions,
                "chi2_part": self.n * decomposition.contributions,
                "share": decomposition.shares,
            }
        )

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "groups": self._build_group_table(),
            "table": self.table,
            "quetelet": self.quetelet,
            "row_groups": self.row_groups.to_frame(),
            "column_groups": self.column_groups.to_frame(),
            "merges": self.merges,
        }

    def _get_assignments(self) -> pd.DataFrame:
        return self.row_groups.to_frame()

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        original_shape = (
            f"{format_count(len(self.row_groups))} × {format_count(len(self.column_groups))}"
        )
        merged_shape = " × ".join(map(format_count, self.table.shape))
        chi2 = format_number(self.chi2, style.digits)
        chi2_kept = format_number(self.n * self.decomposition.explained, style.digits)
        phi2_text = (
            f"Φ² = χ²/n = {format_number(self.decomposition.total, style.digits)}, n = "
            f"{format_count(self.n)}"
        )
        if not self.steps:
            lead = f"The {original_shape} table is left whole, with χ² = {chi2} ({phi2_text})."
        else:
            lead = (
                f"Merged from {original_shape} to {merged_shape}, the table keeps "
                f"{format_percent(self.decomposition.share, 1)} of its association: "
                f"χ² = {chi2_kept} of {chi2} ({phi2_text})."
            )
        return Paragraph(lead, "lead"), Items(tuple(self._build_group_items(style)))

    def _list_groups_by_axis(
        self, style: Style
    ) -> list[tuple[ContingencyTable, list[tuple[str, pd.Index]]]]:
        """Return (table, named groups) for each merged axis, or for the rows if none is merged.

        The table is transposed for the column axis.
        """
        is_square = "both" in set(self.merges["merged_axis"])
        rows, columns = (
            [groups.index[groups.to_numpy() == group] for group in range(1, groups.max() + 1)]
            for groups in (self.row_groups, self.column_groups)
        )
        noun = "Group" if is_square else "Row group"
        axes = [
            (
                self.table,
                [(style.get_display_name(g, noun), members) for g, members in enumerate(rows, 1)],
            )
        ]
        if not is_square and len(columns) < len(self.column_groups):
            named_columns = [(f"Column group {g}", members) for g, members in enumerate(columns, 1)]
            axes = [*axes[: len(rows) < len(self.row_groups)], (self.table.T, named_columns)]
        return [(ContingencyTable(table), groups) for table, groups in axes]

    def _build_group_items(self, style: Style) -> list[Item]:
        """Return a summary item per leading group. Only the first axis lists notable cells."""
        items = []
        for axis_index, (table, groups) in enumerate(self._list_groups_by_axis(style)):
            for row, (name, members) in enumerate(groups[:MAX_DESCRIBED_GROUPS]):
                if axis_index and len(members) == 1:
                    continue  # an unmerged column
                cases = format_plural(table.counts.iloc[row].sum(), "case")
                cells = () if axis_index else describe_notable_cells(table, row)
                items.append(Item(f"{name} ({cases}): {format_member_names(members)}.", cells))
            if len(groups) > MAX_DESCRIBED_GROUPS:
                items.append(
                    Item(f"And {format_plural(len(groups) - MAX_DESCRIBED_GROUPS, 'more group')}.")
                )
        return items

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        max_rows, max_columns = map(style.get_limit, MAX_TABLE_SHAPE)
        is_truncated = len(self.table) > max_rows or self.table.shape[1] > max_columns
        note = (
            f"At most {max_rows} rows and {max_columns} columns are shown." if is_truncated else ""
        )
        counts, quetelet = (
            table.iloc[:max_rows, :max_columns] for table in (self.table, self.quetelet)
        )
        table = (
            build_quetelet_figure(
                select_top_categories(ContingencyTable(self.table)), self.table.shape
            ),
            Table("table", "Counts after merging", counts, "cases", note=note),
            Table(
                "quetelet",
                "Quetelet coefficients: the excess of each count over what independence implies",
                quetelet,
                "cell_quetelet",
                "sign",
                note=note,
            ),
            Table(
                "groups",
                "What each row group keeps of Φ²",
                self._build_group_table().iloc[:max_rows],
            ),
        )
        radius = style.get_limit(MERGE_WINDOW_RADIUS)
        nearby_merges = self.merges.iloc[max(self.steps - radius, 0) : self.steps + radius]
        merge_elements = (
            build_chi2_curve_figure(self.merges, self.steps, self.chi2),
            Table(
                "merges",
                f"The merges in order, of which {format_plural(self.steps, 'was', 'were')} made",
                nearby_merges.drop(columns="chi2_kept"),
                note="A group goes by its first member.",
            ),
        )
        groups_by_axis = [groups for _, groups in self._list_groups_by_axis(style)]
        merged = [group for groups in groups_by_axis for group in groups if len(group[1]) > 1]
        all_shown = not merged or max(map(len, groups_by_axis)) <= MAX_DESCRIBED_GROUPS
        return (
            Section("table", "The merged table", table),
            Section("merges", "Merges", merge_elements),
            *build_members_section(merged, all_shown=all_shown, coloured=False),
        )
