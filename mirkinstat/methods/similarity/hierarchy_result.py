"""A hierarchy of the entities of a similarity matrix."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from mirkinstat.methods.similarity.figures import HeatmapData, build_matrix_figure
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.member_lists import (
    MAX_SUMMARY_CLUSTERS,
    build_members_section,
    format_member_list,
)
from mirkinstat.report.numbers import format_percent, format_plural
from mirkinstat.results.dendrogram import build_dendrogram
from mirkinstat.results.hierarchy import HierarchyResult, create_split_index
from mirkinstat.results.matrix import MatrixResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SimilarityHierarchyResult(MatrixResult, HierarchyResult):
    """B ≈ shift + Σμφφ′, over the constant vector φ₀ and a node vector per split.

    Attributes
    ----------
    nodes
        The number of each entity's leaf among the tree's nodes.
    intensities
        μ for φ₀, at 0, and for each split.
    shift
        The constant that was subtracted from the matrix.
    picture
        The reordered matrix, or a sample of it, for the figure.
    """

    kind: ClassVar[str] = "similarity_hierarchy"

    nodes: pd.Series
    intensities: pd.Series
    shift: float
    picture: HeatmapData

    def reconstruct(self, k: int | None = None) -> pd.DataFrame:
        """The model's similarities: from all splits, or from the first k - 1."""
        split_count, mu = self._validate_leaf_count(k) - 1, self.intensities.to_numpy()
        phi, entities = self.basis.to_numpy()[:, :split_count], self.nodes.index
        model = (phi * mu[1 : split_count + 1]) @ phi.T + mu[0] / len(entities) + self.shift
        return pd.DataFrame(model, entities, entities)

    def _get_leaf_nodes(self) -> pd.Series:
        """Return each entity's leaf node index (n,)."""
        return self.nodes

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the table of splits."""
        contributions, sizes = self._get_split_contributions(), self.tree.sizes.astype(int)
        shares = contributions / (self.decomposition.total or 1.0)
        columns = {
            "first_part": sizes[1::2],
            "second_part": sizes[2::2],
            "similarity_contrast": self.intensities.to_numpy()[1:],
            "contribution": contributions,
            "share": shares,
            "cumulative": np.cumsum(shares),
        }
        return {"splits": pd.DataFrame(columns, create_split_index(self.k - 1))}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the lead paragraph and the member lists."""
        entities = format_plural(len(self.nodes), "entity")
        if self.k == 1:
            return (Paragraph(f"The {entities} were left as one cluster.", "lead"),)
        share = format_percent(self._build_tables()["splits"]["share"].sum())
        lead = (
            f"The {entities} fall into {self.k:,} clusters by "
            f"{format_plural(self.k - 1, 'split')}, explaining {share} of the scatter of their "
            "similarities."
        )
        if self.k > MAX_SUMMARY_CLUSTERS:
            lead += f" The first {MAX_SUMMARY_CLUSTERS} clusters are listed."
        labels = self.labels
        items = (
            Item(
                format_member_list(style.get_display_name(label), labels.index[labels == label]),
                colour=label - 1,
            )
            for label in range(1, min(self.k, MAX_SUMMARY_CLUSTERS) + 1)
        )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the hierarchy, matrix and member sections."""
        members = pd.get_dummies(self.labels)
        matrix = build_matrix_figure(self.picture, members if self.k > 1 else members.iloc[:, :0])
        if self.k == 1:
            return (Section("matrix", "The matrix", (matrix,)),)
        splits = self._build_tables()["splits"]
        names = [style.get_display_name(label) for label in range(1, self.k + 1)]
        tree = build_dendrogram(self.tree, splits["share"].to_numpy(), names)
        table = Table(
            "splits",
            "The splits, in the order in which they were made. Each contributes μ².",
            splits,
        )
        entities, labels = members.index, self.labels.to_numpy()
        groups = [(name, entities[labels == label]) for label, name in enumerate(names, 1)]
        return (
            Section("hierarchy", "The hierarchy", (tree, table)),
            Section("matrix", "The matrix", (matrix,)),
            *build_members_section(groups, all_shown=self.k <= MAX_SUMMARY_CLUSTERS),
        )
