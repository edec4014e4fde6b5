"""The sections of a partition's report."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mirkinstat.interpret.inference import BROWN_FORSYTHE, CORRECTED, PEARSON, SCORE, WELCH
from mirkinstat.interpret.profile import make_unique_name
from mirkinstat.interpret.salient_features import select_salient_features
from mirkinstat.interpret.summary_tables import build_feature_index
from mirkinstat.interpret.table_layout import (
    blank_missing_values,
    build_salient_row,
    format_salient_label,
)
from mirkinstat.interpret.top_rows import get_top_indices
from mirkinstat.interpret.treatment_section import build_treatment_section
from mirkinstat.methods.partition.figures import (
    build_bar_data,
    build_map_data,
    count_legend_rows,
    draw_cluster_map,
    draw_contribution_bars,
)
from mirkinstat.methods.partition.methods_text import build_methods_section
from mirkinstat.methods.partition.profile_figure import build_profile_figure
from mirkinstat.methods.partition.profile_table import build_profile_table
from mirkinstat.methods.partition.protocol import PartitionView
from mirkinstat.methods.partition.summary_text import (
    MAX_DETAILED_CLUSTERS,
    MAX_LISTED_CLUSTERS,
    PartitionText,
)
from mirkinstat.report.document import (
    PHONE_INCHES,
    Element,
    Figure,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.numbers import format_count, format_list, format_plural

MAX_TABLE_ROWS = 200
MAX_FEATURES = 80
MAX_BARS = 20
MAX_SALIENT_FEATURES = 5
TEST_DESCRIPTIONS = {
    WELCH: "Welch's F compares means without assuming equal variances",
    BROWN_FORSYTHE: "Brown and Forsythe's F compares means in small groups of unequal variance",
    SCORE: "the score χ² compares means of a skewed feature, assuming one spread in all groups",
    PEARSON: "Pearson's χ² compares the shares of the levels",
    CORRECTED: "the corrected χ² compares shares, allowing for weights and small expected counts",
}


class PartitionReport:
    """Build report sections, truncated to the largest clusters and the largest effects."""

    def __init__(self, result: PartitionView, sizes: pd.DataFrame, style: Style) -> None:
        self.result, self.sizes, self.style = result, sizes, style
        self.partition_text = partition_text = PartitionText(result, style)
        self.noun, self.displayed_clusters = (
            partition_text.noun,
            partition_text.get_largest_clusters(style.get_limit(MAX_LISTED_CLUSTERS)),
        )
        self.names = [partition_text.names[k] for k in self.displayed_clusters]
        self.colours: dict[Hashable, int] = {name: k for k, name in enumerate(partition_text.names)}
        self.max_features = style.get_limit(MAX_FEATURES)
        self.associations = associations = result.associations
        self.effects = associations["eta2"].fillna(associations["tau"])
        self.has_tests = bool(associations["p_value"].notna().any())

    def build_sections(self) -> tuple[Section, ...]:
        """Return the main part, which has the profile and the methods, then the appendices."""
        result, text = self.result, self.partition_text
        profile = (build_profile_figure(text), self._build_profile_table())
        appendices = [*self._build_cluster_sections()]
        appendices += result.mixture.build_sections() if result.mixture else ()
        appendices += [result.evidence.build_section()] if result.evidence else []
        appendices.append(
            build_treatment_section(
                result.scale, result.treatment, self.style, is_mixture=bool(result.mixture)
            )
        )
        return (
            Section("profile", "Profile", profile),
            build_methods_section(text),
            *(replace(section, is_appendix=True) for section in appendices),
        )

    def build_brief_sections(self) -> tuple[Section, ...]:
        """Return a section with only the table of sizes or, if `k` is 1, the profile."""
        table = self._build_size_table() if self.result.k > 1 else self._build_profile_table()
        return (Section(table.name, "", (table,)),)

    def _build_cluster_sections(self) -> tuple[Section, ...]:
        """Return the sections on the clusters' geometry, contributions and associations."""
        if self.result.k == 1:
            return (Section("clusters", "The rows", (self._build_map_figure(),)),)
        tables = (
            self._build_size_table(),
            *self._build_salient_tables(),
            self._build_rule_table(),
            self._build_typical_table(),
        )
        return (
            Section("clusters", f"The {self.noun}s in detail", (self._build_map_figure(), *tables)),
            Section(
                "decomposition",
                "Where the scatter goes",
                (self._build_bar_figure(), self._build_contribution_table()),
            ),
            Section(
                "associations",
                f"How each feature follows the {self.noun}s",
                self._build_test_elements(),
            ),
        )

    def _build_cluster_table(
        self, name: str, caption: str, frame: pd.DataFrame, note: str = ""
    ) -> Table:
        """Return `frame`, which has a row per cluster, as a table of the largest clusters."""
        selected = self.partition_text.get_largest_clusters(self.style.get_limit(MAX_TABLE_ROWS))
        index = pd.Index([self.partition_text.names[k] for k in selected], name=self.noun.title())
        note = f"{note} {self._format_truncation_note(name, clusters=len(selected))}".strip()
        return Table(
            name, caption, frame.iloc[selected].set_axis(index), colours=self.colours, note=note
        )

    def _format_truncation_note(
        self, table: str, *, clusters: int | None = None, features: int = 0
    ) -> str:
        """Return the note on omissions, given the `clusters` shown and the `features` omitted."""
        omitted = [(self.result.k - (clusters or self.result.k), f"smaller {self.noun}")]
        parts = [
            format_plural(n, noun)
            for n, noun in (*omitted, (features, "less telling feature"))
            if n
        ]
        reference = f"The whole table is “{table}” in the result’s tables and in its Excel file."
        return f"Not shown: {format_list(parts)}. {reference}" if parts else ""

    def _build_size_table(self) -> Table:
        """Return the table of cluster sizes and contributions."""
        return self._build_cluster_table(
            "clusters", "Sizes and contributions", blank_missing_values(self.sizes)
        )

    def _build_salient_tables(self) -> tuple[Table, ...]:
        """Return the table of salient features, or an empty tuple if there are none."""
        salient_features = select_salient_features(
            self.result.active, MAX_SALIENT_FEATURES, self.result.scatter.explained
        )
        listed = [
            (self.partition_text.names[k], salient)
            for k in self.displayed_clusters
            for salient in salient_features[k]
        ]
        if not listed:
            return ()
        index = pd.MultiIndex.from_tuples(
            [(name, format_salient_label(salient)) for name, salient in listed]
        )
        headers = [f"In the {self.noun}", "Overall", "Relative difference"]
        frame = pd.DataFrame(
            [build_salient_row(salient) for _, salient in listed], index, headers, dtype=object
        )
        frame = frame.dropna(axis=1, how="all")
        caption = "The leading features, in order of contribution"
        return (Table("traits", caption, frame, term="", colours=self.colours, units="rows"),)

    def _build_rule_table(self) -> Table:
        """Return the table of cluster rules."""
        note = "Measured on the rows that the rules were made from. A missing cell fails a rule."
        return self._build_cluster_table(
            "rules", f"A short rule for each {self.noun}", self.result.rules, note
        )

    def _build_typical_table(self) -> Table:
        """Return the table of typical members."""
        members = self.result.members
        names = np.array([str(name) for name in members.names], object)
        listed = [", ".join(names[members.clusters == k]) for k in range(self.result.k)]
        frame = pd.DataFrame({"typical_members": listed})
        return self._build_cluster_table("typical", "The most typical members", frame)

    def _build_map_figure(self) -> Figure:
        """Return the figure of the sampled rows on the principal plane."""
        plane, coding = self.result.plane, self.result.active.coding
        rows = (
            "The rows"
            if plane.is_complete
            else f"A sample of {format_count(len(plane.points))} rows"
        )
        caption = f"{rows} on the principal plane, the flat view that keeps most scatter."
        if self.result.k > 1:
            caption += (
                f" Ringed dots are the centres. {self.noun.title()}s that overlap here may be "
                "apart in other directions."
            )
        coordinates = coding.coordinate_names
        leading = [self.style.get_feature_label(coordinates[j]) for j in plane.top_coordinates]
        draw = partial(
            draw_cluster_map, plane=plane, names=self.partition_text.names, leading=leading
        )
        compact = (PHONE_INCHES, 3.6) if self.result.k <= MAX_DETAILED_CLUSTERS else None
        size = (6.4, 4.4 + 0.15 * count_legend_rows(self.partition_text.names))
        data = build_map_data(plane, self.partition_text.names)
        return Figure("map", caption, draw, size, compact, data=data)

    def _build_profile_table(self) -> Table:
        """Return the profile table, with its notes on tests and on omissions."""
        profiles = self.partition_text.profiles
        names = self.effects.index[get_top_indices(self.effects, self.max_features)]
        table, feature_count = build_profile_table(
            self.partition_text, self.displayed_clusters, names, self.effects
        )
        notes = [
            table.note,
            self._format_testing_note() * (self.result.k > 1),
            self._format_truncation_note(
                "profile",
                clusters=len(self.displayed_clusters),
                features=len(profiles) - feature_count,
            ),
        ]
        return replace(table, colours=self.colours, note=" ".join(filter(None, notes)))

    def _format_testing_note(self) -> str:
        """Return the profile's note on p-values, or "" if none applies."""
        if self.result.built_from:
            return f"Features that the {self.noun}s {self._get_source_verb()} from get no p-value."
        return "The p-values assume labels made without these features." * self.has_tests

    def _get_source_verb(self) -> str:
        """Return the verb for the untested features. The origin of given labels is unknown."""
        return "may have been built" if self.result.given_labels else "were built"

    def _get_top_contributions(self, limit: int) -> pd.DataFrame:
        """Return up to `limit` active features by k + 2 columns: each cluster, explained, total."""
        active = self.associations[self.associations["role"] == "active"]
        cells = np.column_stack([self.result.contributions.T, active[["contribution", "scatter"]]])
        selected = np.sort(get_top_indices(cells[:, -2], limit))
        return pd.DataFrame(cells, active.index).iloc[selected]

    def _build_bar_figure(self) -> Figure:
        """Return the figure of each feature's explained and residual share."""
        contributions = self.style.label_features(self._get_top_contributions(MAX_BARS))
        shares = contributions / (self.result.scatter.total or 1.0)
        caption = (
            f"Each feature's share of the scatter, and the part that the {self.noun}s explain."
        )
        if len(shares) < len(self.result.active.coding.features):
            caption += f" These are the {MAX_BARS} features that contribute most."
        draw = partial(draw_contribution_bars, shares=shares, names=self.partition_text.names)
        sizes = (6.4, 1.5 + 0.24 * len(shares)), (PHONE_INCHES, 1.1 + 0.19 * len(shares))
        data = build_bar_data(shares, self.partition_text.names)
        return Figure("contributions", caption, draw, *sizes, data=data)

    def _build_contribution_table(self) -> Table:
        """Return the table of contributions by feature and cluster, with margins."""
        scatter, features = self.result.scatter, self._get_top_contributions(self.max_features)
        by_cluster = scatter.explained.sum(axis=1)
        cells = np.vstack([features, [*by_cluster, by_cluster.sum(), scatter.total]])
        explained, total = cells[:, -2], cells[:, -1]
        cells = np.column_stack(
            [cells[:, self.displayed_clusters], explained, total - explained, total]
        )
        margins = [
            make_unique_name(name, self.names) for name in ("Explained", "Residual", "Total")
        ]
        index = build_feature_index(
            [*features.index, make_unique_name("All features", features.index)]
        )
        formula = "its size times its squared standardised mean"
        if self.result.classifier.l1:
            formula = "the absolute deviation that its median removes"
        omitted = self._format_truncation_note(
            "contributions",
            clusters=len(self.displayed_clusters),
            features=scatter.explained.shape[1] - len(features),
        )
        return Table(
            "contributions",
            f"Contributions by feature and {self.noun}",
            pd.DataFrame(np.maximum(cells, 0), index, [*self.names, *margins]),
            term="contribution",
            shade="size",
            total_rows=1,
            total_columns=3,
            colours=self.colours,
            note=f"A {self.noun} contributes {formula}. {omitted}".strip(),
        )

    def _build_test_elements(self) -> tuple[Element, ...]:
        """Return the table of effect sizes and tests, and the paragraph on their assumptions."""
        order = np.sort(get_top_indices(self.effects, self.max_features))
        frame = self.associations.iloc[order].drop(columns="p_unadjusted")
        if not self.style.is_untruncated:  # keep the table within the width of a page
            frame = frame.assign(eta2=self.effects.iloc[order].to_numpy())
            frame = frame.drop(columns=["scatter", "chi2", "tau"])
            frame = frame.rename(columns={"eta2": "effect_size"})
        frame = blank_missing_values(frame.assign(test=frame["test"].mask(frame["test"] == "")))
        if (roles := frame.pop("role")).nunique() > 1:
            groups = [f"{role.title()} features" for role in roles]
            labels = self.style.label_features(frame).index
            frame.index = pd.MultiIndex.from_arrays([groups, labels], names=[None, None])
            frame = frame.iloc[np.argsort(groups, kind="stable")]
        note = self._format_truncation_note(
            "associations", features=len(self.associations) - len(frame)
        )
        table = Table(
            "associations", "Effect sizes" + " and tests" * self.has_tests, frame, note=note
        )
        return table, Paragraph(self._format_assumptions())

    def _format_assumptions(self) -> str:
        """Return the text that names the tests used and their assumptions."""
        result, text = self.result, []
        if result.built_from:
            text.append(
                f"A feature that the {self.noun}s {self._get_source_verb()} from is not tested: "
                "it would come out significant even in pure noise."
            )
        if not self.has_tests:
            return " ".join(text) or f"The {self.noun}s are too small to test any feature."
        used_tests = set(self.associations["test"])
        descriptions = "; ".join(
            description for test, description in TEST_DESCRIPTIONS.items() if test in used_tests
        )
        text += [
            f"{descriptions[0].upper()}{descriptions[1:]}.",
            "The tests assume independent rows, and labels that were made without the tested "
            "feature: otherwise they are void.",
            "Holm's method adjusts them for their number.",
        ]
        if result.weight_type == "sampling":
            text.append(
                "The weights are taken as sampling weights, without strata or sampling clusters. "
                "Their unit scales χ² and the contributions, but no p-value."
            )
        return " ".join(text)
