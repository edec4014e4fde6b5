"""Partitions of one table for several numbers of clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Unpack, overload

import numpy as np
import pandas as pd

from mirkinstat.arrays import Floats
from mirkinstat.core.atomic_write import FilePath, write_file
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.explore.maps import Maps
from mirkinstat.methods.partition.explore.sweep import Bins
from mirkinstat.methods.partition.explore.tree import Tree, build_tree, draw_tree
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.report.document import (
    PHONE_INCHES,
    Element,
    Figure,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.numbers import format_list, format_plural
from mirkinstat.report.options import ReportOptions, validate_report_options
from mirkinstat.report.writers.registry import WRITERS, get_writer
from mirkinstat.results.base import ITEXResult
lazy from mirkinstat.methods.partition.explore.page import render_exploration
lazy from mirkinstat.report.writers.interactive import embed_page

STATIC_OPTIONS = ("table", "sections", "templates")  # any of them makes `to_html` script-free


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExplorationResult(ITEXResult):
    """Solutions side by side. Its HTML is an interactive page.

    Attributes
    ----------
    recommended_k
        The number of clusters that `cluster` chooses. It is 1 if there is no structure.
    k
        `recommended_k` if it is among `k_values`, or else the best-scoring of them. The
        decomposition and the report option `names` refer to this solution.
    """

    kind: ClassVar[str] = "exploration"

    recommended_k: int
    k: int
    partitions: tuple[PartitionResult, ...]
    overlaps: tuple[Floats, ...]
    bins: tuple[Bins, ...]
    histograms: tuple[Floats, ...]
    maps: Maps
    arguments: Mapping[str, tuple[str, ...]]

    @property
    def k_values(self) -> tuple[int, ...]:
        """The numbers of clusters compared, in ascending order."""
        return tuple(partition.k for partition in self.partitions)

    @property
    def treatment(self) -> pd.DataFrame:
        """A row per input column, as in a partition."""
        return self.partitions[0].treatment

    @cached_property
    def solutions(self) -> pd.DataFrame:
        """A row per K: its explained share, stability, entropy, smallest cluster and model."""
        by_k = self.sizes.groupby("k")
        columns = {
            "explained_share": [partition.decomposition.share for partition in self.partitions],
            "mean_stability": by_k["stability"].mean(),
            "min_stability": by_k["stability"].min(),
            "entropy": np.array([partition.entropy for partition in self.partitions], float),
            "min_size_share": by_k["size_share"].min(),
            "model": [partition.model for partition in self.partitions],
            "is_recommended": np.equal(self.k_values, self.recommended_k),
        }
        return pd.DataFrame(columns, pd.Index(self.k_values, name="k"))

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """A row per cluster of each K: its size, contribution and stability."""
        tables = {partition.k: partition._build_size_table() for partition in self.partitions}
        return pd.concat(tables, names=["k"]).reset_index("cluster")

    @cached_property
    def flows(self) -> pd.DataFrame:
        """The rows, or their weight, that a cluster of one K shares with a cluster of the next."""
        k_values, records = self.k_values, []
        for k, next_k, overlap in zip(k_values, k_values[1:], self.overlaps, strict=False):
            records += [
                (k, i + 1, next_k, j + 1, overlap[i, j], overlap[i, j] / overlap[i].sum())
                for i, j in np.argwhere(overlap > 0).tolist()
            ]
        columns = ["k", "cluster", "next_k", "next_cluster", "size", "flow_share"]
        flows = pd.DataFrame(records, columns=columns).set_index("k")
        return flows if self.partitions[0].weight_type else flows.astype({"size": np.int64})

    def get_partition(self, k: int | None = None) -> PartitionResult:
        """The result of `cluster(data, k)`.

        Parameters
        ----------
        k
            One of `k_values`. By default, the attribute `k`.
        """
        k = self.k if k is None else k
        if k not in self.k_values:
            raise DataError(f"k must be one of k_values={list(self.k_values)}; got {k!r}.")
        return self.partitions[self.k_values.index(k)]

    @overload
    def to_html(self, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
    @overload
    def to_html(self, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
    def to_html(self, path: FilePath | None = None, **options: Unpack[ReportOptions]) -> str | None:
        """The interactive page, as one self-contained file.

        It takes title, digits, names and statistics, as in `write`. With table, sections or
        templates, the output is a report without scripts.
        """
        if any(options.get(name) is not None for name in STATIC_OPTIONS):
            text = super().to_html(None, **options)
        else:
            text = render_exploration(self, options)
        if path is None:
            return text
        write_file(path, text)
        return None

    def to_iframe(self, **options: Unpack[ReportOptions]) -> str:
        """The page as an `<iframe>` element for another document. The options are `to_html`'s."""
        return embed_page(self.to_html(**options), options.get("title") or self.title)

    def write(self, path: FilePath, **options: Unpack[ReportOptions]) -> None:
        validate_report_options(options)
        if get_writer(path) == WRITERS[".html"]:
            self.to_html(path, **options)
        else:
            super().write(path, **options)

    def statistics(self) -> dict[str, float | int | str]:
        return {**super().statistics(), "k": self.k, "recommended_k": self.recommended_k}

    def _repr_html_(self) -> str:
        """Return the page in a frame, and the summary for notebooks that remove frames."""
        summary = f"<details><summary>Summary</summary>{super()._repr_html_()}</details>"
        return self.to_iframe() + summary

    def _build_tree(self) -> Tree:
        """Return the layout of the cluster tree."""
        sizes = [partition.active.weighted.size for partition in self.partitions]
        return build_tree(sizes, self.overlaps, self.k_values.index(self.k))

    def _format_recommendation(self) -> str:
        """Return the sentence that states `recommended_k`."""
        if self.recommended_k == 1:
            return (
                "There is no evidence of clusters, so the recommended number is 1. "
                "The other solutions cut one population into segments."
            )
        absence = ", which is not among those compared" * (self.k != self.recommended_k)
        return f"The recommended number of clusters is {self.recommended_k}{absence}."

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        flows = {"flows": self.flows} if self.overlaps else {}
        return {"solutions": self.solutions, "sizes": self.sizes, **flows}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        lead = (
            f"Compared {format_plural(len(self.partitions), 'solution')}, with K = "
            f"{format_list(self.k_values, len(self.partitions))}. {self._format_recommendation()}"
        )
        first, *others = self.get_partition()._build_finding(style)
        assert isinstance(first, Paragraph)
        return Paragraph(lead, "lead"), replace(first, role="body"), *others

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        tree, height = self._build_tree(), 0.5 + 0.5 * len(self.partitions)
        nodes = tree.nodes.assign(k=self.sizes.index, cluster=self.sizes["cluster"].to_numpy())
        figure = Figure(
            "tree",
            "The cluster tree. A bar is a cluster, as wide as its share of the rows. Ribbons show "
            "where the rows go in the next solution. A star marks the recommended K.",
            partial(draw_tree, tree, self.k_values, self.recommended_k),
            (6.4, height),
            (PHONE_INCHES, 0.8 * height),
            data=nodes[["k", "cluster", "left", "width", "colour"]],
        )
        captions = {
            "solutions": "The solutions side by side",
            "sizes": "The clusters of each solution",
            "flows": "The rows that the clusters of consecutive solutions share",
        }
        solutions, *details = (
            Table(name, captions[name], frame.rename_axis("K"))
            for name, frame in self._build_tables().items()
        )
        return (
            Section("solutions", "How many clusters?", (figure, solutions)),
            Section("details", "Sizes and flows", tuple(details)),
        )

    def _get_assignments(self) -> pd.DataFrame:
        """Return the labels as a frame with a column "cluster_K" per solution."""
        first, *others = self.partitions
        frame = first.labels.to_frame(f"cluster_{first.k}")
        return frame.assign(**{f"cluster_{other.k}": other.labels for other in others})
