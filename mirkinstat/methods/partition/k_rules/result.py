"""The result of `choose_k`."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.input_checks import InputCheck, encode_new_rows
from mirkinstat.data.features.options import TableLike
from mirkinstat.engines.kmeans.classifier import Classifier
from mirkinstat.errors import DataError
from mirkinstat.interpret.labels import collect_labels
from mirkinstat.methods.partition.k_rules.figures import (
    build_index_data,
    draw_indices,
    get_indices_figure_size,
)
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
from mirkinstat.report.numbers import format_list, format_percent, format_plural
from mirkinstat.results.base import ITEXResult

HARTIGAN_THRESHOLD = 10
# Each rule's title, and how it chooses.
RULE_TEXTS = {
    "default": ("Default rule", "as cluster() does"),
    "hartigan": ("Hartigan", f"first K with an index below {HARTIGAN_THRESHOLD}"),
    "calinski_harabasz": ("Calinski–Harabasz", "largest index"),
    "jump": ("Jump", "largest index"),
    "silhouette": ("Silhouette", "largest mean width"),
    "gap": ("Gap", "first K within one error of the next"),
    "consensus_area": ("Consensus area", "largest relative rise in area"),
    "consensus_monti": ("Consensus area (Monti)", "largest relative rise in area"),
    "consensus_mean": ("Consensus mean", "largest relative fall in disagreement"),
    "ikmeans": ("iK-Means, least squares", "anomalous patterns of two rows or more"),
    "ikmeans_l1": ("iK-Means, least moduli", "the same, with medians"),
    "ikmeans_adjusted": ("iK-Means, adjusted", "largest patterns, capped by Hartigan's K"),
}
RULE_TITLES = {rule: title for rule, (title, _) in RULE_TEXTS.items()}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChoiceResult(ITEXResult):
    """The number of clusters that each rule chooses.

    The first contribution is all that the least K explains, and each later one is
    W_{K-1} - W_K. The residual is W at the largest K.

    Attributes
    ----------
    choices
        The K that each rule chooses.
    indices
        A row per K: the least W found, the share of the scatter explained, and each index.
    centres
        The best centres for each K, in the standardised coordinates of `coding`.
    """

    kind: ClassVar[str] = "choice"

    choices: pd.Series
    indices: pd.DataFrame
    coding: Coding
    centres: tuple[Floats, ...]
    input_check: InputCheck | None = None

    def assign(self, data: TableLike, k: int) -> pd.Series:
        """The rows' clusters in the best partition that was found for this K."""
        k_values = self.indices.index.tolist()
        if k not in k_values:
            raise DataError(
                f"k must be among those compared, {k_values[0]} to {k_values[-1]}; got {k!r}."
            )
        centres = self.centres[k_values.index(k)]
        classifier = Classifier(self.coding, centres, np.arange(len(centres)))
        clusters = pd.Index(np.arange(1, len(centres) + 1), name="cluster")
        blocks = encode_new_rows(data, self.coding, self.input_check).transform(
            classifier.label_block
        )
        return collect_labels(blocks, clusters)

    def statistics(self) -> dict[str, float | int | str]:
        return super().statistics() | {f"k_{rule}": int(k) for rule, k in self.choices.items()}

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the "indices" and "choices" tables."""
        return {"indices": self.indices, "choices": self.choices.to_frame()}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the lead paragraph and an item per chosen K, most frequent first."""
        rules_by_k: dict[int, list[str]] = {}
        for rule, k in self.choices.sort_values(kind="stable").items():
            rules_by_k.setdefault(k, []).append(RULE_TITLES[str(rule)])
        items = [
            Item(f"K = {k}{self._format_explained_share(k)}", ("; ".join(titles),))
            for k, titles in sorted(rules_by_k.items(), key=lambda pair: -len(pair[1]))
        ]
        return Paragraph(_format_agreement(rules_by_k), "lead"), Items(tuple(items))

    def _format_explained_share(self, k: Hashable) -> str:
        """Return the clause on the share explained at `k`, or "" if `k` is out of range."""
        share = self.indices["explained_share"].get(k)
        return "" if share is None else f" explains {format_percent(share)} of the scatter"

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the sections "choices" and "indices"."""
        rules = [str(rule) for rule in self.choices.index]
        choices = pd.DataFrame(
            {"chosen_k": self.choices.to_numpy(), "chosen_by": [RULE_TEXTS[r][1] for r in rules]},
            pd.Index([RULE_TITLES[rule] for rule in rules], name="Rule"),
        )
        columns = {rule: "default_score" if rule == "default" else rule for rule in rules}
        panels = {
            column: (RULE_TITLES[rule], int(self.choices[rule]))
            for rule, column in columns.items()
            if column in self.indices and self.indices[column].notna().any()
        }
        figure = Figure(
            "indices",
            "The share of the scatter explained, and each rule's index, by K. "
            "A dashed line marks the rule's choice.",
            partial(draw_indices, self.indices, panels, HARTIGAN_THRESHOLD),
            get_indices_figure_size(len(panels)),
            data=build_index_data(self.indices, panels),
        )
        caution = (
            "The rules are not independent votes, and most must name a K even where the data "
            "have no clusters."
        )
        by_k = self.indices.rename_axis("K")
        consensus = by_k.filter(like="consensus")
        tables = [Table("by_k", "The indices by K", by_k.drop(columns=consensus.columns))]
        if not consensus.empty:
            tables.append(Table("consensus", "The consensus indices by K", consensus))
        return (
            Section(
                "choices",
                "The rules' choices",
                (Table("choices", "The K that each rule chooses", choices, note=caution),),
            ),
            Section("indices", "The indices", (figure, *tables)),
        )


def _format_agreement(rules_by_k: dict[int, list[str]]) -> str:
    """Return the sentence on how far the rules agree."""
    rule_counts = [len(titles) for titles in rules_by_k.values()]
    if len(rules_by_k) == 1:
        subject = "The rule chooses" if rule_counts == [1] else f"All {rule_counts[0]} rules choose"
        return f"{subject} {format_plural(min(rules_by_k), 'cluster')}."
    range_text = (
        f"The {sum(rule_counts)} rules choose from {min(rules_by_k)} to {max(rules_by_k)} clusters"
    )
    if max(rule_counts) == 1:
        return f"{range_text}, and no two agree."
    modal_k_values = [k for k, titles in rules_by_k.items() if len(titles) == max(rule_counts)]
    suffix = " each" if modal_k_values[1:] else ""
    return (
        f"{range_text}, most often {format_list(modal_k_values, 6)} ({max(rule_counts)} "
        f"rules{suffix})."
    )
