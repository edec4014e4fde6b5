"""The principal components of a feature table."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.input_checks import InputCheck, encode_new_rows
from mirkinstat.data.features.options import Scale, TableLike
from mirkinstat.data.features.rows import Block
from mirkinstat.data.sources.frames import convert_new_rows
from mirkinstat.interpret.top_rows import get_top_indices, keep_top_rows
from mirkinstat.interpret.treatment_section import build_treatment_section
from mirkinstat.methods.pca.design_matrix import DesignMatrix
from mirkinstat.methods.pca.figures import build_biplot, build_category_map, build_scree_plot
from mirkinstat.methods.pca.projection import Projection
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
from mirkinstat.report.numbers import (
    format_feature_name,
    format_fixed,
    format_list,
    format_percent,
    format_plural,
    quote_phrase,
)
from mirkinstat.results.component import ComponentResult, create_component_index

MAX_SHOWN_COMPONENTS = 8
MAX_NAMED_FEATURES = 5
MAX_FEATURE_LIST_LENGTH = 100  # characters; a longer list is replaced by a count
MAX_ARROWS, MAX_MAPPED_CATEGORIES = 8, 16
SYMBOL_NOTE = (
    "r is a quantitative feature's correlation with the component; η² is the share of the "
    "component's variance that lies between a nominal feature's categories."
)
MIN_DETERMINATION = 0.1  # the minimum r² or η² at which a supplementary feature is named


class ScoredBlock(NamedTuple):
    """A block and its rows' scores."""

    block: Block
    matrix: DesignMatrix
    scores: Floats


def score_block(block: Block, coding: Coding, projection: Projection) -> ScoredBlock:
    """Return `block` with its design matrix and scores (rows, k)."""
    matrix = DesignMatrix.from_rows(block.rows, coding.dummies)
    return ScoredBlock(block, matrix, projection.compute_scores(matrix))


def build_score_frame(scored: ScoredBlock) -> pd.DataFrame:
    """Return the scores on the input's index, with NaN for rows with no observed feature."""
    block, _, scores = scored
    if block.labels.min(initial=0) < 0:
        scores = np.where(block.labels[:, None] < 0, np.nan, scores)
    return pd.DataFrame(scores, block.index, create_component_index(scores.shape[1]), copy=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PrincipalResult(ComponentResult):
    """Principal components: the standardised table is ``scores @ loadings.T`` plus a residual.

    Attributes
    ----------
    loadings
        Unit vectors, with a row per quantitative feature and per level, as "feature=level".
    contributions
        Component × active feature. A row adds up to the component's μ².
    correlations
        Of each quantitative feature, active or supplementary, with the scores.
    categories, category_sizes
        The mean scores and the weight of each level of each nominal feature.
    determination
        Each feature's r² or η² with the scores.
    spectrum
        The contributions of all components that were computed, kept or not.
    entity_weights
        A row's weight times the part of ‖c‖² on its observed cells. None where all are 1.
    drawn
        The first two scores of the rows in the biplot, and a feature to colour them by.
    """

    contributions: pd.DataFrame
    correlations: pd.DataFrame
    categories: pd.DataFrame
    category_sizes: pd.Series
    determination: pd.DataFrame
    spectrum: Floats
    coding: Coding
    projection: Projection
    entity_weights: pd.DataFrame | None
    drawn: pd.DataFrame
    size: int
    weight: float
    scale: Scale
    treatment: pd.DataFrame
    input_check: InputCheck | None = None

    def transform(self, data: TableLike) -> pd.DataFrame:
        """The scores of new rows, which need the active features. Values may be missing."""
        rows = convert_new_rows(data, list(self.treatment.index), self.coding.input_columns)
        blocks = encode_new_rows(rows, self.coding, self.input_check)
        scored = blocks.transform(score_block, self.coding, self.projection)
        scores: pd.DataFrame = scored.collect(build_score_frame)
        return scores

    def entity_contributions(self) -> pd.DataFrame:
        """Each row's w·z² on its observed cells. A column adds up to the component's μ²."""
        squares = self.scores**2
        return squares if self.entity_weights is None else squares * self.entity_weights

    def _build_component_table(self) -> pd.DataFrame:
        """Return a row per component: contribution, variance, share and cumulative share."""
        contributions, shares = self.decomposition.contributions, self.decomposition.shares
        components = {
            "contribution": contributions,
            "variance": contributions / self.weight,
            "share": shares,
            "cumulative": shares.cumsum(),
        }
        return pd.DataFrame(components)

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the result's tables by name."""
        return {
            "components": self._build_component_table(),
            "loadings": self.loadings,
            "contributions": self.contributions,
            "correlations": self.correlations,
            "categories": self.categories,
            "determination": self.determination,
            "treatment": self.treatment,
        }

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the summary: a lead paragraph, an item per component and a note on symbols."""
        table = (
            f"{format_plural(self.size, 'row')} on "
            f"{format_plural(len(self.coding.features), 'feature')}"
        )
        if not self.k:
            return (Paragraph(f"No component was extracted from the {table}.", "lead"),)
        verb = "explains" if self.k == 1 else "explain"
        share = format_percent(self.decomposition.share, 1)
        lead = f"{format_plural(self.k, 'component')} {verb} {share} of the scatter of {table}."
        items = [
            self._describe_component(t, style) for t in self.loadings.columns[:MAX_SHOWN_COMPONENTS]
        ]
        if self.k > MAX_SHOWN_COMPONENTS:
            omitted_share = format_percent(
                self.decomposition.shares.iloc[MAX_SHOWN_COMPONENTS:].sum(), 1
            )
            items.append(
                Item(f"The other {self.k - MAX_SHOWN_COMPONENTS:,} together: {omitted_share}.")
            )
        return Paragraph(lead, "lead"), Items(tuple(items)), Paragraph(SYMBOL_NOTE, "note")

    def _describe_component(self, t: Any, style: Style) -> Item:
        """Return the item of component `t`, naming the features with 75% of its contribution."""
        shares = self.contributions.iloc[t - 1].sort_values(ascending=False, kind="stable")
        shares /= shares.sum()
        leading = shares[shares.cumsum() - shares < 0.75].iloc[:MAX_NAMED_FEATURES]
        verb = "gives" if len(leading) == 1 else "give"
        feature_list = format_list(_format_names(leading.index, style))
        if len(feature_list) > MAX_FEATURE_LIST_LENGTH:
            feature_list = format_plural(len(leading), "feature")
        text = (
            f"{style.get_display_name(t, 'Component')} explains "
            f"{format_percent(self.decomposition.shares[t], 1)}; {feature_list} {verb} "
            f"{format_percent(leading.sum())} of that."
        )
        details = self._describe_associations(t, leading.index, style)
        supplementary = self.determination[t][~self.determination.index.isin(shares.index)]
        notable = supplementary[supplementary >= MIN_DETERMINATION].nlargest(2).index
        details += [
            f"Supplementary. {line}" for line in self._describe_associations(t, notable, style)
        ]
        return Item(text, tuple(details))

    def _describe_associations(self, t: Any, features: pd.Index, style: Style) -> list[str]:
        """Return sentences on the association of `features` with component `t`."""
        r = self.correlations[t].reindex(features).dropna()
        r.index = pd.Index(_format_names(r.index, style))
        lines = [
            f"{verb} with "
            f"{format_list(f'{name} (r = {format_fixed(x, 2)})' for name, x in part.items())}."
            for verb, part in (("Rises", r[r > 0]), ("Falls", r[r < 0]))
            if len(part)
        ]
        for name in features[features.isin(self.categories.index.get_level_values(0))]:
            means, sizes = self.categories[t].xs(name), self.category_sizes.xs(name)
            deviations = (means - (means * sizes).sum() / sizes.sum()) * sizes**0.5
            (label,) = _format_names([name], style)
            eta2 = format_fixed(self.determination[t][name], 2)
            lines.append(
                f"High where {label} is {quote_phrase(deviations.idxmax())}, "
                f"low where it is {quote_phrase(deviations.idxmin())} (η² = {eta2})."
            )
        return lines

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the report sections."""
        treatment = build_treatment_section(self.scale, self.treatment, style)
        if not self.k:
            return (treatment,)
        names = [style.get_display_name(t, "Component") for t in self.loadings.columns]
        spectrum = build_scree_plot(self.spectrum / self.decomposition.total, self.k)
        overview = Table(
            "components", "The components", self._build_component_table().set_axis(names)
        )
        return (
            Section("map", "The map", self._build_maps(names, style)),
            Section("decomposition", "The decomposition", (spectrum, overview)),
            Section(
                "features", "What makes each component", self._build_feature_tables(names, style)
            ),
            treatment,
        )

    def _build_feature_tables(self, names: list[str], style: Style) -> tuple[Table, ...]:
        """Return the nonempty feature tables, truncated to the limits of `style`."""
        names = names[: style.get_limit(MAX_SHOWN_COMPONENTS)]
        note = f"The first {len(names)} of {self.k:,} components." if len(names) < self.k else ""
        shares = self.contributions.T / self.decomposition.contributions
        tables = (
            Table(
                "contributions", "Each feature's share of each component", shares, "feature_share"
            ),
            Table("correlations", "Correlations with the scores", self.correlations, "component_r"),
            Table("categories", "Mean score of each category", self.categories, "mean_score"),
            Table("loadings", "Loadings", self.loadings, "loading"),
        )

        def format_table(table: Table) -> Table:
            frame = table.frame.iloc[:, : len(names)].set_axis(names, axis=1)
            importance = (frame**2).max(axis=1)
            if table.name == "categories":
                importance *= self.category_sizes.to_numpy()
            shade: Any = "size" if table.name == "contributions" else "sign"
            table = replace(table, frame=frame, shade=shade, note=note)
            return keep_top_rows(table, importance, style)

        return tuple(format_table(table) for table in tables if len(table.frame))

    def _build_maps(self, names: list[str], style: Style) -> tuple[Figure, ...]:
        """Return the biplot, and the category map if there are categories and two components."""
        pairs = zip(names[:2], self.decomposition.shares, strict=False)
        axes = [f"{name} ({format_percent(share, 1)})" for name, share in pairs]
        arrows, points = self.correlations.iloc[:, :2], self.categories.iloc[:, :2]
        importance = (points**2).sum(axis=1) * self.category_sizes.to_numpy()
        points = points.iloc[get_top_indices(importance, MAX_MAPPED_CATEGORIES)].dropna()
        arrows = arrows.iloc[get_top_indices((arrows**2).sum(axis=1), MAX_ARROWS)].dropna()
        arrows, points = style.label_features(arrows), style.label_features(points)
        rows = build_biplot(self.drawn, arrows, axes, self.size)
        return (rows, build_category_map(points, axes)) if len(points) and self.k > 1 else (rows,)


def _format_names(names: Any, style: Style) -> list[str]:
    """Return the features `names` as they appear in a sentence."""
    return [format_feature_name(style.get_feature_label(name)) for name in names]
