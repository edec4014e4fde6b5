"""Clusters of a similarity matrix, which may overlap."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import pandas as pd

from mirkinstat.methods.similarity.figures import HeatmapData, build_matrix_figure
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.member_lists import (
    MAX_SUMMARY_CLUSTERS,
    build_members_section,
    format_member_list,
)
from mirkinstat.report.numbers import format_list, format_number, format_percent, format_plural
from mirkinstat.results.matrix import MatrixResult

Fit = Literal["refitted", "sequential", "fuzzy"]
DECOMPOSITION_NOTES = {
    "refitted": "The intensities were fitted together. A cluster contributes its intensity times "
    "the sum of the shifted similarities inside it, which is negative if they are below the shift.",
    "sequential": "Each cluster was fitted to what the earlier ones left, and contributes its "
    "squared intensity times the number of its cells.",
    "fuzzy": "Each cluster was fitted to what the earlier ones left, and contributes the "
    "scatter that it took from that.",
}
SCATTER_VERSUS_VAF_NOTE = (
    "The two shares have different bases. The scatter, which the table divides, is that of all "
    "fitted cells, including any diagonal, about the shift that was subtracted. The variance (VAF) "
    "leaves out the diagonal and is taken about the mean."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OverlapResult(MatrixResult):
    """A similarity as a constant plus the intensities of the clusters that hold both entities.

    Attributes
    ----------
    fit
        How the intensities were found, and so which identity the decomposition has.
    members
        Entity × cluster: whether the entity belongs.
    degrees
        For spectral clusters, the fuzzy memberships: a unit vector per cluster.
    intensities
        λ for an additive cluster, μ for a spectral one.
    constant
        The model's similarity for entities that share no cluster.
    vaf
        The share of the variance between different entities that the model accounts for.
    within, mean
        The mean similarity between different entities: in each cluster, and overall.
    picture
        The reordered matrix, or a sample of it, for the figure.
    """

    kind: ClassVar[str] = "overlap"

    fit: Fit
    members: pd.DataFrame
    degrees: pd.DataFrame | None
    intensities: pd.Series
    constant: float
    vaf: float
    within: pd.Series
    mean: float
    picture: HeatmapData

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.intensities)

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {"k": self.k, "vaf": self.vaf}

    def _get_assignments(self) -> pd.DataFrame:
        """Return the 0/1 memberships (n, k)."""
        return self.members.astype(int).add_prefix("cluster_").rename_axis(columns=None)

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the cluster, member and, for fuzzy clusters, degree tables."""
        decomposition = self.decomposition
        clusters = {
            "size": self.members.sum().astype(int),
            "similarity_intensity": self.intensities,
            "similarity_within": self.within,
            "contribution": decomposition.contributions,
            "share": decomposition.shares,
        }
        tables = {"clusters": pd.DataFrame(clusters), "members": self.members}
        return tables if self.degrees is None else tables | {"degrees": self.degrees}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the lead paragraph and the member lists."""
        entities = format_plural(len(self.members), "entity")
        if not self.k:
            return (Paragraph(f"No cluster was found among the {entities}.", "lead"),)
        memberships = self.members.sum(axis=1)
        verb = "accounts" if self.k == 1 else "account"
        share, vaf = format_percent(self.decomposition.share), format_percent(self.vaf)
        denominator_name = "variance" if share == vaf else "scatter"
        lead = (
            f"{format_plural(self.k, 'cluster')} {verb} for {share} of the {denominator_name} of "
            f"the similarities between {entities}"
        )
        if share != vaf:
            lead += f", and for {vaf if self.vaf > 0 else 'none'} of their variance"
        lead += "."
        overlap_counts = {
            "several clusters": (memberships > 1).sum(),
            "none": memberships.eq(0).sum(),
        }
        if count_phrases := [
            f"{format_plural(n, 'is', 'are')} in {category}"
            for category, n in overlap_counts.items()
            if n
        ]:
            lead += f" Of the entities, {format_list(count_phrases)}."
        if self.k > MAX_SUMMARY_CLUSTERS:
            lead += f" The first {MAX_SUMMARY_CLUSTERS} clusters are listed."
        items = tuple(
            self._build_cluster_item(label, style)
            for label in range(1, min(self.k, MAX_SUMMARY_CLUSTERS) + 1)
        )
        finding = Paragraph(lead, "lead"), Items(items)
        return finding if share == vaf else (*finding, Paragraph(SCATTER_VERSUS_VAF_NOTE, "note"))

    def _build_cluster_item(self, label: int, style: Style) -> Item:
        """Return the list item that describes cluster `label`."""
        intensity = format_number(self.intensities[label], style.digits)
        detail = f"Intensity {intensity}."
        if pd.notna(self.within[label]):
            within, mean = (format_number(x, style.digits) for x in (self.within[label], self.mean))
            detail = f"Intensity {intensity}; mean similarity {within}, against {mean} overall."
        return Item(
            format_member_list(style.get_display_name(label), self._get_member_labels(label)),
            (detail,),
            label - 1,
        )

    def _get_member_labels(self, label: int) -> pd.Index:
        """Return the member labels of cluster `label`, by descending degree if it is fuzzy."""
        strength = (self.members if self.degrees is None else self.degrees)[label]
        return strength[self.members[label]].sort_values(ascending=False, kind="stable").index

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the matrix, cluster and member sections."""
        figure = build_matrix_figure(self.picture, self.members)
        if not self.k:
            return (Section("matrix", "The matrix", (figure,)),)
        names = {label: style.get_display_name(label) for label in range(1, self.k + 1)}
        table = Table(
            "clusters",
            "The clusters, their intensities and their contributions to the scatter",
            self._build_tables()["clusters"].rename(names).rename_axis(None),
            colours={name: label - 1 for label, name in names.items()},
            note=DECOMPOSITION_NOTES[self.fit],
        )
        term_description = "the intensity of each cluster that holds both"
        if self.degrees is not None:
            term_description = "each cluster's intensity times their two degrees of membership"
        decomposition = self.decomposition
        total, explained, residual, constant = (
            format_number(x, style.digits)
            for x in (
                decomposition.total,
                decomposition.explained,
                decomposition.residual,
                self.constant,
            )
        )
        model = Paragraph(
            f"The similarity of two entities is modelled as {constant} plus {term_description}. "
            f"Of the scatter of the shifted matrix, {total}, the clusters explain {explained} and "
            f"leave {residual}."
        )
        groups = [(name, self._get_member_labels(label)) for label, name in names.items()]
        return (
            Section("matrix", "The matrix", (figure,)),
            Section("clusters", "The clusters", (model, table)),
            *build_members_section(groups, all_shown=self.k <= MAX_SUMMARY_CLUSTERS),
        )
