"""A matrix as a sum of patterns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.arrays import Floats, Ints
from mirkinstat.errors import DataError
from mirkinstat.methods.extract.patterns import Factors, expand_factors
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
from mirkinstat.report.figures.axes_helpers import draw_heat_map
from mirkinstat.report.member_lists import format_member_names
from mirkinstat.report.numbers import format_number, format_percent, format_plural
from mirkinstat.results.base import ITEXResult

MAX_DESCRIBED_TERMS = 10  # terms in the summary
MAX_HEATMAP_SIZE = 120  # rows, and columns


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PatternResult(ITEXResult):
    """X = Σ λ_k s_k + E.

    Attributes
    ----------
    index, columns
        The labels of the matrix.
    factors
        Each pattern as it was given: a matrix, or a vector for the rows and one for the columns.
    intensities
        Each pattern's λ.
    """

    kind: ClassVar[str] = "patterns"

    index: pd.Index
    columns: pd.Index
    factors: tuple[Factors, ...]
    intensities: pd.Series

    @property
    def k(self) -> int:
        """The number of terms."""
        return len(self.factors)

    def pattern(self, term: int) -> pd.DataFrame:
        """The pattern s of a term, counted from 1."""
        if term not in self.intensities.index:
            raise DataError(
                f"There is no term {term!r}; the result has {format_plural(self.k, 'term')}."
            )
        return pd.DataFrame(expand_factors(self.factors[int(term) - 1]), self.index, self.columns)

    def reconstruct(self) -> pd.DataFrame:
        """The model Σ λ_k s_k, with a value in the missing cells too."""
        return self._reconstruct_submatrix(np.arange(len(self.index)), np.arange(len(self.columns)))

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {"k": self.k}

    def _reconstruct_submatrix(self, rows: Ints, columns: Ints) -> pd.DataFrame:
        """Return the model at the given indices, (len(rows), len(columns))."""
        model = np.zeros((len(rows), len(columns)))
        for intensity, factors in zip(self.intensities, self.factors, strict=True):
            if len(factors) == 2:
                model += intensity * np.outer(factors[0][rows], factors[1][columns])
            else:
                model += intensity * factors[0][np.ix_(rows, columns)]
        return pd.DataFrame(model, self.index[rows], self.columns[columns])

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the result's tables by name."""
        decomposition = self.decomposition
        shares = decomposition.shares
        cell_counts = [np.prod([np.count_nonzero(part) for part in term]) for term in self.factors]
        terms = {
            "pattern_cells": pd.Series(cell_counts, shares.index, int),
            "pattern_coefficient": self.intensities,
            "contribution": decomposition.contributions,
            "share": shares,
            "cumulative": shares.cumsum(),
        }
        return {"terms": pd.DataFrame(terms)}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the summary: a lead paragraph and an item per described term."""
        matrix = f"the {len(self.index):,} × {len(self.columns):,} matrix"
        if not self.k:
            return (Paragraph(f"No term was extracted from {matrix}.", "lead"),)
        lead = (
            f"{format_plural(self.k, 'term')} {'explains' if self.k == 1 else 'explain'} "
            f"{format_percent(self.decomposition.share)} of the scatter of {matrix}."
        )
        if self.k > MAX_DESCRIBED_TERMS:
            lead += f" The first {MAX_DESCRIBED_TERMS} are described."
        items = (
            self._describe_term(term, style)
            for term in self.intensities.index[:MAX_DESCRIBED_TERMS]
        )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _describe_term(self, term: int, style: Style) -> Item:
        """Return the summary item of the 1-based `term`."""
        factors = self.factors[term - 1]
        if len(factors) == 1:
            factors = tuple(np.nan_to_num(np.abs(factors[0])).sum(axis) for axis in (1, 0))
        share = format_percent(self.decomposition.contributions[term] / self.decomposition.total, 1)
        intensity = format_number(self.intensities[term], style.digits)
        details = (
            _describe_support("Rows", self.index, factors[0]),
            _describe_support("Columns", self.columns, factors[1]),
        )
        return Item(
            f"{style.get_display_name(term, 'Term')} explains {share}, with λ = {intensity}.",
            details,
        )

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the report sections."""
        figure_caption = "The model: the sum of the terms."
        if max(len(self.index), len(self.columns)) > MAX_HEATMAP_SIZE:
            figure_caption += (
                f" At most {MAX_HEATMAP_SIZE} evenly spaced rows and columns are drawn."
            )
        elements: list[Element] = [self._build_model_figure(figure_caption)]
        if self.k:
            caption = "The terms in the order of extraction, and their contributions"
            elements.append(Table("terms", caption, self._build_tables()["terms"]))
        return (Section("terms", "The terms", tuple(elements)),)

    def _build_model_figure(self, caption: str) -> Figure:
        """Return a heatmap of the model on up to `MAX_HEATMAP_SIZE` rows and columns."""
        rows, columns = (
            np.linspace(0, size - 1, min(size, MAX_HEATMAP_SIZE)).astype(int)
            for size in (len(self.index), len(self.columns))
        )
        model = self._reconstruct_submatrix(rows, columns)
        data = pd.DataFrame(
            {
                "row": model.index.to_flat_index().repeat(len(columns)),
                "column": model.columns.to_flat_index()[
                    np.tile(np.arange(len(columns)), len(rows))
                ],
                "value": model.to_numpy().ravel(),
            }
        )

        def draw_model(figure: matplotlib.figure.Figure) -> None:
            draw_heat_map(figure.add_subplot(), model, label="Model")

        return Figure("model", caption, draw_model, data=data)


def _describe_support(noun: str, labels: pd.Index, factor: Floats) -> str:
    """Return a sentence listing the `labels` where `factor` is nonzero, by descending magnitude."""
    magnitudes = np.nan_to_num(np.abs(factor))
    is_uniform = np.ptp(magnitudes[magnitudes > 0]) == 0
    if is_uniform and magnitudes.all():
        return f"{noun}: all."
    ranked = labels[np.argsort(-magnitudes, kind="stable")[: np.count_nonzero(magnitudes)]]
    return (
        f"{noun}{'' if is_uniform else ', the strongest first'}: {format_member_names(ranked, 80)}."
    )
