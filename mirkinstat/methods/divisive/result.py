"""A divisive hierarchy of the rows of a feature table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.input_checks import InputCheck, encode_new_rows
from mirkinstat.data.features.options import Scale, TableLike
from mirkinstat.data.features.rows import Block
from mirkinstat.data.sources.frames import convert_new_rows
from mirkinstat.errors import DataError
from mirkinstat.interpret.labels import collect_labels
from mirkinstat.interpret.summary import ClusterSummary
from mirkinstat.interpret.summary_tables import (
    build_centroid_table,
    build_feature_frame,
    get_feature_names,
)
from mirkinstat.interpret.top_rows import keep_top_rows
from mirkinstat.interpret.treatment_section import build_treatment_section
from mirkinstat.methods.divisive.descriptions import (
    find_split_differences,
    format_leaf_rules,
    format_split_condition,
)
from mirkinstat.methods.divisive.split_rule import SplitRule, find_leaves
from mirkinstat.methods.pca.correlations import build_coordinate_frame
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.numbers import (
    format_count,
    format_distinct_pair,
    format_feature_name,
    format_list,
    format_percent,
    format_plural,
    quote_phrase,
)
from mirkinstat.results.dendrogram import build_dendrogram
from mirkinstat.results.hierarchy import HierarchyResult, create_split_index
from mirkinstat.results.tree import Tree

MAX_DESCRIBED_SPLITS = 7
MAX_NAMED_LEAVES = 2  # a side with more leaves is shown as a range of numbers


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DivisiveResult(HierarchyResult):
    """Nested clusters of rows, and what each split is made of.

    Attributes
    ----------
    nodes
        Each row's leaf, as a node of the tree, or -1.
    fork_rules
        How each split sends a row to one side.
    centres, node_coefficients
        Each node's mean and each split's a, in standardised coordinates.
    active, supplementary
        The features' sums over each leaf.
    within
        Each leaf's part of L².
    is_weighted
        Whether sizes are sums of sampling weights, and so not numbers of rows.
    """

    nodes: pd.Series
    fork_rules: tuple[SplitRule, ...]
    centres: Floats
    node_coefficients: Floats
    active: ClusterSummary
    supplementary: ClusterSummary
    within: Floats
    is_weighted: bool
    scale: Scale
    treatment: pd.DataFrame
    input_check: InputCheck | None = None

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each split's a = √(n₁n₂/n)(c₁ - c₂), in standardised units."""
        return build_coordinate_frame(
            self.node_coefficients, create_split_index(self.k - 1), self.active.coding
        )

    @property
    def contributions(self) -> pd.DataFrame:
        """Split × feature. A row adds up to the split's contribution ‖a‖²."""
        coding = self.active.coding
        parts = coding.sum_by_feature(np.square(self.node_coefficients))
        return build_feature_frame(parts, create_split_index(self.k - 1), coding)

    @property
    def centroids(self) -> pd.DataFrame:
        """The leaves' means in original units, and their most frequent levels."""
        summaries = [s for s in (self.active, self.supplementary) if s.coding.features]
        frame = pd.concat(
            [build_centroid_table(s, self._get_cluster_index(), None) for s in summaries], axis=1
        )
        return frame.iloc[
            :, np.argsort([p for s in summaries for p in sorted(s.coding.column_indices)])
        ]

    @property
    def rules(self) -> pd.Series:
        """The conditions that lead to each leaf of a tree grown with ``split="feature"``."""
        if not self._has_feature_rules():
            raise DataError('Only a tree grown with split="feature" has rules.')
        texts = format_leaf_rules(self.tree, self.fork_rules, self.active.coding)
        return pd.Series(texts, self._get_cluster_index(), name="rule")

    def predict(self, data: TableLike, k: int | None = None) -> pd.Series:
        """The leaf of each new row, or its cluster in ``cut(k)``."""
        coding, k = self.active.coding, self._validate_leaf_count(k)
        rows = convert_new_rows(data, list(self.treatment.index), coding.input_columns)
        blocks = encode_new_rows(rows, coding, self.input_check).transform(
            _label_block, self.tree, self.fork_rules, coding, k
        )
        return collect_labels(blocks, pd.Index(np.arange(1, k + 1), name="cluster"))

    def reconstruct(self, k: int | None = None) -> pd.DataFrame:
        """Each row as the mean of its cluster, in original units, with the most frequent levels."""
        coding, leaves = self.active.coding, self.tree.get_leaves(self._validate_leaf_count(k))
        means, starts = self._compute_node_means()[leaves], coding.coordinate_offsets
        columns: dict[int, Any] = {}
        for v in np.argsort(coding.column_indices).tolist():
            feature, part = coding.features[v], means[:, starts[v] : starts[v + 1]]
            if feature.kind == "nominal":
                columns[v] = [feature.levels[j] for j in part.argmax(axis=1)]
            else:
                columns[v] = [feature.decode_value(x) for x in part[:, 0].tolist()]
        frame = pd.DataFrame(columns, leaves).set_axis(
            get_feature_names(coding)[list(columns)], axis=1
        )
        ancestors = np.append(leaves[self.tree.get_leaf_indices(len(leaves))], -1)
        return (
            frame.reindex(ancestors[self.nodes])
            .set_axis(self.nodes.index)
            .rename_axis(columns=None)
        )

    def _compute_node_means(self) -> Floats:
        """Return each node's means and level shares in original units, (nodes, coordinates)."""
        coding, mass = self.active.coding, self.active.weighted.mass
        means = coding.restore_units(self.centres)
        if columns := list(coding.transforms):
            leaf_sums = np.stack([mass * np.nan_to_num(self.active.means), mass], axis=-1)
            sums = np.zeros((len(means), len(columns), 2))
            sums[self.tree.get_leaves(self.k)] = leaf_sums[:, columns]
            for t, parent in reversed(list(enumerate(self.tree.parents))):
                sums[parent] = sums[2 * t + 1] + sums[2 * t + 2]
            # As in `centres`, a node without observed values has the grand mean.
            sums[:, :] = np.where(sums[..., 1:] > 0, sums, sums[0])
            means[:, columns] = sums[..., 0] / sums[..., 1]
        return means

    def _get_leaf_nodes(self) -> pd.Series:
        """Return each row's leaf node, or -1."""
        return self.nodes

    def _get_cluster_index(self) -> pd.Index:
        """Return the cluster labels 1..k."""
        return pd.RangeIndex(1, self.k + 1, name="cluster")

    def _has_feature_rules(self) -> bool:
        """Return whether every split tests a single feature."""
        return all(rule.feature is not None for rule in self.fork_rules)

    def _format_leaf_ranges(self, style: Style) -> list[str]:
        """Return a label per node for its leaves: a range such as "1–3", or the user's names."""
        first = self.tree.get_leaf_indices(self.k) + 1
        last = first.copy()
        for t, parent in reversed(list(enumerate(self.tree.parents))):
            first[parent], last[parent] = first[2 * t + 1], last[2 * t + 2]
        spans = zip(first.tolist(), last.tolist(), strict=True)
        if not style.names:
            return [str(a) if a == b else f"{a}–{b}" for a, b in spans]
        return [
            format_list(map(style.get_display_name, range(a, b + 1)))
            if b - a < MAX_NAMED_LEAVES
            else f"Clusters {a}–{b}"
            for a, b in spans
        ]

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the result's tables by name."""
        return self._build_named_tables(Style())

    def _build_named_tables(self, style: Style) -> dict[str, pd.DataFrame]:
        """Return the result's tables, with the cluster names of `style`."""
        coding, sizes, sides = self.active.coding, self.tree.sizes, self._format_leaf_ranges(style)
        gains, feature_contributions = self.decomposition.contributions, self.contributions
        shares = self.decomposition.shares
        splits = pd.DataFrame(
            {
                "first_side": pd.array(sides[1::2], "str"),
                "second_side": pd.array(sides[2::2], "str"),
                "first_size": sizes[1::2],
                "second_size": sizes[2::2],
                "contribution": gains,
                "share": shares,
                "cumulative": shares.cumsum(),
                "split_feature": feature_contributions.columns[
                    feature_contributions.to_numpy().argmax(axis=1)
                ].map(str),
            }
        )
        weights = sizes[self.tree.get_leaves(self.k)]
        leaves = {"size": weights, "size_share": weights / sizes[0], "leaf_scatter": self.within}
        clusters = pd.DataFrame(leaves, self._get_cluster_index())
        if self.fork_rules and self._has_feature_rules():
            splits["condition"] = [format_split_condition(rule, coding) for rule in self.fork_rules]
            splits = splits.drop(columns="split_feature")
            clusters["rule"] = self.rules
        return {
            "splits": splits,
            "clusters": clusters,
            "centroids": self.centroids,
            "contributions": feature_contributions,
            "coefficients": self.coefficients,
            "treatment": self.treatment,
        }

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the summary: a lead paragraph and an item per described split."""
        if self.k == 1:
            return (Paragraph("No split was made: the rows form one cluster.", "lead"),)
        share = format_percent(self.decomposition.share, 1)
        verb = "explains" if self.k == 2 else "explain"
        rows = format_plural(int((self.nodes >= 0).sum()), "row")
        table = f"{rows} on {format_plural(len(self.active.coding.features), 'feature')}"
        splits = f"{format_plural(self.k - 1, 'split')} into {self.k:,} clusters"
        lead = f"{splits} {verb} {share} of the scatter of {table}."
        sides = self._format_leaf_ranges(style)
        items = [
            self._describe_split(t, sides, style)
            for t in range(min(self.k - 1, MAX_DESCRIBED_SPLITS))
        ]
        if omitted_count := self.k - 1 - len(items):
            share = format_percent(
                self._get_split_contributions()[-omitted_count:].sum() / self.decomposition.total, 1
            )
            items.append(Item(f"{format_plural(omitted_count, 'later split')}: {share}."))
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _describe_split(self, t: int, sides: list[str], style: Style) -> Item:
        """Return the summary item of the 0-based split `t`."""

        def format_side(node: int) -> str:
            size, name = self.tree.sizes[node], sides[node]
            if not style.names:
                name = style.get_display_name(int(name)) if name.isdigit() else f"Clusters {name}"
            size_text = (
                f"weight {format_count(size)}" if self.is_weighted else format_plural(size, "row")
            )
            return f"{name} ({size_text})"

        coding, rule, a = self.active.coding, self.fork_rules[t], self.node_coefficients[t]
        share = format_percent(a @ a / self.decomposition.total, 1)
        first_side, second_side = format_side(2 * t + 1), format_side(2 * t + 2)
        text = f"Split {t + 1} explains {share}: {first_side} against {second_side}."
        contrasts = []
        for feature, level, x, y in find_split_differences(
            self._compute_node_means()[2 * t + 1 : 2 * t + 3], a, coding
        ):
            name = format_feature_name(feature.display_name)
            if level is None:
                pair = format_distinct_pair(
                    feature.decode_value(x), feature.decode_value(y), style.digits
                )
                contrasts.append(f"{name} ({pair[0]} against {pair[1]})")
            else:
                contrasts.append(
                    f"{name} ({quote_phrase(level)}: {format_percent(x)} against "
                    f"{format_percent(y)})"
                )
        details = (
            [f"The first side has {format_split_condition(rule, coding)}."]
            if rule.feature is not None
            else []
        )
        return Item(text, (*details, f"They differ most in {format_list(contrasts)}."))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the report sections."""
        tables = self._build_named_tables(style)
        names = [
            f"{label}: " * bool(style.get_custom_name(label)) + style.get_display_name(label)
            for label in self._get_cluster_index()
        ]
        colours: dict[Any, int] = {name: index for index, name in enumerate(names)}
        contributions, means = tables["contributions"], tables["centroids"].set_axis(names).T
        caption = "Means and most frequent levels"
        centres = Table(
            "centroids", caption, means, "centroid_value", colours=colours, units="rows"
        )
        clusters = (
            Table("clusters", "The clusters", tables["clusters"].set_axis(names), colours=colours),
            keep_top_rows(centres, contributions.sum().reindex(means.index).fillna(np.inf), style),
        )
        leaves = Section("clusters", "The clusters", clusters)
        treatment = build_treatment_section(self.scale, self.treatment, style)
        if self.k == 1:
            return leaves, treatment
        hidden_columns = [] if style.is_untruncated else ["first_size", "second_size"]
        split_table = tables["splits"].drop(columns=hidden_columns)
        if "split_feature" in split_table:
            split_table["split_feature"] = split_table["split_feature"].map(style.get_feature_label)
        splits = (
            build_dendrogram(
                self.tree, self._get_split_contributions() / self.decomposition.total, names
            ),
            Table("splits", "The splits", split_table),
        )
        shares = (contributions.T / contributions.sum(axis=1)).rename(columns="Split {}".format)
        table = Table(
            "contributions", "Each feature's share of each split", shares, "feature_share", "size"
        )
        return (
            Section("decomposition", "The hierarchy", splits),
            leaves,
            Section(
                "features",
                "What makes each split",
                (keep_top_rows(table, contributions.sum(), style),),
            ),
            treatment,
        )


def _label_block(
    block: Block, tree: Tree, rules: tuple[SplitRule, ...], coding: Coding, k: int
) -> Block:
    """Return `block` with its labels in the cut at `k` clusters. Negative labels stay -1."""
    clusters = tree.get_leaf_indices(k)[find_leaves(block.rows, tree, rules, coding)]
    return replace(block, labels=np.where(block.labels < 0, -1, clusters))
