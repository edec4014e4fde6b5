"""Whether the clusters of a partition recur in a new cohort."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
lazy import matplotlib.figure

from mirkinstat.arrays import Floats
from mirkinstat.interpret.summary import ClusterSummary
from mirkinstat.methods.partition.evidence import MIN_STABILITY
from mirkinstat.report.document import (
    PHONE_INCHES,
    Cell,
    Element,
    Figure,
    Item,
    Items,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.figures.axes_helpers import add_legend_above, truncate_label
from mirkinstat.report.numbers import format_percent
from mirkinstat.report.palette import MUTED, get_palette_colour, get_palette_marker
from mirkinstat.results.base import ITEXResult

Verdict = Literal["replicated", "not separated", "not recovered", "too few rows"]

MIN_CLUSTER_ROWS = 5
MIN_CLUSTER_Z_SCORE, MIN_COHORT_Z_SCORE = 1.0, 3.0  # both are required
SUFFICIENT_Z_SCORE = 4.0  # of a cluster, whatever the cohort's
EXPLANATIONS = {
    "replicated": "replicates",
    "not separated": "does not stand out from noise",
    "not recovered": "is not found again by a fresh fit",
    "too few rows": "has too few rows to judge",
}
METHODS = (
    "The new rows were assigned by the original model, and also clustered afresh with the same "
    "kind of model, scaling and number of clusters. A cluster replicates if the fresh fit finds "
    f"it again (Jaccard ≥ {MIN_STABILITY}), and fewer of its rows lie near a boundary than in "
    "simulated cohorts with the same distributions and correlations but no clusters "
    f"(z ≥ {SUFFICIENT_Z_SCORE:g}, or z ≥ {MIN_CLUSTER_Z_SCORE:g} if the whole cohort has "
    f"z ≥ {MIN_COHORT_Z_SCORE:g}). A small cohort can fail for lack of rows."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CohortResult(ITEXResult):
    """The clusters of a fit in a new cohort. The decomposition is that of the new cohort.

    Attributes
    ----------
    verdicts
        A row per cluster: its share of each cohort, its Jaccard similarity to the refit, its
        separation, and a `verdict`: "replicated", "not separated", "not recovered" or
        "too few rows".
    agreement
        The share of the new rows whose predicted and refitted clusters match.
    separation_z
        The whole cohort's separation, in standard deviations above data without clusters.
    """

    kind: ClassVar[str] = "cohort"

    verdicts: pd.DataFrame
    agreement: float
    separation_z: float
    fitted: ClusterSummary
    active: ClusterSummary

    @property
    def is_replicated(self) -> bool:
        """Whether every cluster has the verdict "replicated"."""
        return bool((self.verdicts["verdict"] == "replicated").all())

    @property
    def variable_labels(self) -> dict[Hashable, str]:
        return {f.name: f.label for f in self.active.coding.features if f.label}

    @cached_property
    def profile(self) -> pd.DataFrame:
        """Per cluster and feature: its mean, or a category's share, in both cohorts.

        An ordered feature has its mean rank, and a date its mean in days since 1970.
        """
        coding, clusters = self.active.coding, self.verdicts.index
        keys = [(f.name, "") for f in coding.quantitative]
        keys += [(f.name, level) for f in coding.nominal for level in f.levels]
        column_indices = np.repeat(coding.column_indices, np.diff(coding.coordinate_offsets))
        order = np.argsort(column_indices, kind="stable")
        index = pd.MultiIndex.from_tuples(
            [(cluster, *keys[j]) for cluster in clusters for j in order],
            names=["cluster", "feature", "level"],
        )
        summaries = {"fitted_value": self.fitted, "cohort_value": self.active}
        columns = {
            n: np.hstack([s.means, s.shares])[:, order].ravel() for n, s in summaries.items()
        }
        return pd.DataFrame(columns, index)

    def statistics(self) -> dict[str, float | int | str]:
        return {
            **super().statistics(),
            "k": len(self.verdicts),
            "replicated": int((self.verdicts["verdict"] == "replicated").sum()),
            "agreement": self.agreement,
            "separation_z": self.separation_z,
        }

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        return {"verdicts": self.verdicts, "profile": self.profile}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        k, count = len(self.verdicts), self.statistics()["replicated"]
        subject = "Both" if k == 2 else f"All {k}"
        subject = subject if count == k else f"{count or 'None'} of the {k}"
        lead = (
            f"{subject} clusters {'replicates' if count in (0, 1) else 'replicate'} in the new "
            f"cohort. A fresh fit agrees with the predicted cluster for "
            f"{format_percent(self.agreement)} of its rows"
        )
        is_noise = not count and self.separation_z < MIN_COHORT_Z_SCORE
        lead += ". The clusters are no more distinct there than in noise." if is_noise else "."
        items = (
            Item(
                f"{style.get_display_name(label)} {EXPLANATIONS[row['verdict']]}. It holds "
                f"{format_percent(row['cohort_share'])} of the new cohort, against "
                f"{format_percent(row['fitted_share'])} of the original.",
                colour=index,
            )
            for index, (label, row) in enumerate(self.verdicts.iterrows())
        )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        verdicts = self.verdicts.rename(style.get_display_name)
        names = verdicts.index.tolist()
        colours = {name: index for index, name in enumerate(names)}
        table = Table("verdicts", "Each cluster in the new cohort", verdicts, colours=colours)
        profile = Table(
            "profile",
            "Each cluster’s profile in the new cohort, with the original in parentheses",
            self._build_profile_cells(names),
            term="",
            colours=colours,
            note="Means, mean ranks of ordered features, and shares of categories. Assignment "
            "by the original model makes profiles similar even in noise.",
            units="rows",
        )
        return (
            Section("verdicts", "Verdicts", (table, Paragraph(METHODS))),
            Section("profile", "Profiles in both cohorts", (self._build_figure(names), profile)),
        )

    def _build_profile_cells(self, names: list[str]) -> pd.DataFrame:
        """Return `profile` with a column per cluster, whose cells hold both cohorts' values."""
        features = {feature.name: feature for feature in self.active.coding.features}
        cells = []
        for (_, name, level), fitted, new in self.profile.itertuples():
            if features[name].kind in ("date", "duration"):
                fitted, new = map(features[name].decode_value, (fitted, new))
            cells.append(Cell(new, "percent" if level else "mean", fitted))
        index = self.profile.droplevel("cluster").index[: len(cells) // len(names)]
        table = np.array(cells, object).reshape(len(names), -1).T
        return pd.DataFrame(table, index.set_names(["feature", None]), names)

    def _build_figure(self, names: list[str]) -> Figure:
        """Return the standardised centres of the new cohort against the original ones."""
        coordinates = self.active.coding.coordinate_names
        data = pd.DataFrame(
            {
                "cluster": np.repeat(names, len(coordinates)),
                "feature": coordinates * len(names),
                "fitted": _get_observed_centres(self.fitted).ravel(),
                "cohort": _get_observed_centres(self.active).ravel(),
            }
        )
        caption = (
            "Each cluster’s standardised mean of each feature, in both cohorts. "
            "A point on the line is the same in both."
        )
        draw = partial(_draw_centres, data)
        return Figure("profile", caption, draw, (5.2, 4.2), (PHONE_INCHES, 4), data=data)


def _get_observed_centres(summary: ClusterSummary) -> Floats:
    """Return the standardised centres (k, coordinates), with NaN where no value is observed."""
    return np.where(summary.mass > 0, summary.centres, np.nan)


def _draw_centres(data: pd.DataFrame, figure: matplotlib.figure.Figure) -> None:
    """Draw a point per cluster and coordinate, and the line of equality."""
    axes, groups = figure.add_subplot(), data.groupby("cluster", sort=False)
    for index, (_, rows) in enumerate(groups):
        marker, colour = get_palette_marker(index), get_palette_colour(index)
        axes.plot(rows["fitted"], rows["cohort"], marker, color=colour, markersize=4.5, alpha=0.85)
    add_legend_above(figure, list(axes.lines), list(map(truncate_label, data["cluster"].unique())))
    axes.axline((0, 0), slope=1, color=MUTED, linewidth=0.8, zorder=0)
    axes.set(xlabel="Original cohort", ylabel="New cohort")
