"""The agreement of two partitions of the same rows."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.interpret.top_rows import get_top_indices
from mirkinstat.report.document import (
    Element,
    Figure,
    Item,
    Items,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.figures.axes_helpers import draw_heat_map, get_compact_size
from mirkinstat.report.glossary import get_term
from mirkinstat.report.numbers import (
    format_count,
    format_feature_name,
    format_number,
    format_plural,
)
from mirkinstat.results.base import ITEXResult

MAX_REPORTED_CLUSTERS = 30  # per partition; the largest are reported
MEASURE_TITLES = {
    "ari": "Adjusted Rand index",
    "mirkin_cherny": "Mirkin–Cherny distance",
    "tchouproff": "Tchouproff's T²",
    "overlap": "Average overlap",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonResult(ITEXResult):
    """A confusion table, and four measures of agreement.

    The decomposition is of the second partition, as L dummies on the Poisson scale: its scatter
    is N(L - 1), and the clusters of the first contribute χ² between them.

    Attributes
    ----------
    confusion
        The rows in each cluster of the first partition (down) and of the second (across).
    ari
        The adjusted Rand index.
    mirkin_cherny
        The share of the N² ordered pairs that one partition joins and the other parts.
    tchouproff
        T² = φ² / √((K - 1)(L - 1)), not its root. NaN if a partition has one cluster.
    overlap
        The mean share of a row's cluster, in either partition, that is with it in the other.
    """

    kind: ClassVar[str] = "comparison"

    confusion: pd.DataFrame
    ari: float
    mirkin_cherny: float
    tchouproff: float
    overlap: float

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {name: getattr(self, name) for name in MEASURE_TITLES}

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        measures = pd.DataFrame([{name: getattr(self, name) for name in MEASURE_TITLES}])
        return {"confusion": self.confusion, "agreement": measures}

    def _format_partition_names(self) -> tuple[str, str]:
        """Return the display names of the two partitions."""
        first, second = (str(axis.name) for axis in self.confusion.axes)
        return (
            "the first" if first == "a" else format_feature_name(first),
            "the second" if second == "b" else format_feature_name(second),
        )

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        (first_k, second_k), (first, second) = self.confusion.shape, self._format_partition_names()
        rows = format_plural(self.confusion.to_numpy().sum(), "row")
        verdict = "differ" if self.mirkin_cherny else "are the same"
        sizes = (
            f"{format_plural(first_k, 'cluster')} in {first} and {format_count(second_k)} in "
            f"{second}"
        )
        lead = f"The two partitions of {rows} {verdict}, with {sizes}."
        items = [
            Item(
                f"{label}: {format_number(getattr(self, name), style.digits)}",
                (get_term(name).meaning,),
            )
            for name, label in MEASURE_TITLES.items()
        ]
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        counts, max_clusters = self.confusion.to_numpy(), style.get_limit(MAX_REPORTED_CLUSTERS)
        rows, columns = (
            np.sort(get_top_indices(counts.sum(axis), max_clusters)) for axis in (1, 0)
        )
        confusion, (first, second) = (
            self.confusion.iloc[rows, columns],
            self._format_partition_names(),
        )
        confusion = confusion.rename_axis(index={"a": "First"}, columns={"b": "Second"})
        is_truncated = confusion.shape != counts.shape
        note = (
            f"At most the {MAX_REPORTED_CLUSTERS} largest clusters of each partition are shown."
            if is_truncated
            else ""
        )
        caption = f"Rows by their cluster in {first} (down) and in {second} (across)"
        table = Table("confusion", caption, confusion, term="shared_rows", shade="size", note=note)
        compact = get_compact_size([*confusion.index, *confusion.columns], 3.2)
        draw = partial(_draw_confusion, confusion)
        data = pd.DataFrame(
            {
                "first": confusion.index.repeat(len(columns)),
                "second": confusion.columns[np.tile(np.arange(len(columns)), len(rows))],
                "count": confusion.to_numpy().ravel(),
            }
        )
        figure = Figure("confusion", f"{caption}. {note}".strip(), draw, compact=compact, data=data)
        return (Section("confusion", "The confusion table", (table, figure)),)


def _draw_confusion(confusion: pd.DataFrame, figure: matplotlib.figure.Figure) -> None:
    """Draw the confusion table as a heat map."""
    draw_heat_map(figure.add_subplot(), confusion, label="Rows")
