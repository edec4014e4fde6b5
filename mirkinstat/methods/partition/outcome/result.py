"""An outcome compared between the clusters of a partition."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.methods.partition.outcome.columns import OutcomeKind
from mirkinstat.methods.partition.outcome.figures import draw_estimates, draw_survival_curves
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
from mirkinstat.report.numbers import (
    format_number,
    format_percent,
    format_plural,
)
from mirkinstat.results.base import ITEXResult

INTERVAL_COLUMNS = ("estimate", "ci_lower", "ci_upper")
SIGNIFICANCE_LEVEL = 0.05
MAX_LISTED_LEVELS = 4
HEADERS = {
    "rows": "Rows", "events": "Events", "at_risk": "At risk", "ci_lower": "Lower 95%",
    "ci_upper": "Upper 95%", "p_value": "p",
}  # fmt: skip
TERMS = dict.fromkeys(("rows", "events", "at_risk"), "outcome_count") | {"p_value": "contrast_p"}


class Wording(NamedTuple):
    """The names of an outcome kind's statistics, and the description of its methods."""

    estimate: str
    contrast: str
    methods: str


WORDINGS = {
    "numeric": Wording(
        "Mean", "Difference", "Means are compared by t intervals, without assuming equal variances."
    ),
    "categorical": Wording(
        "Share", "Difference", "Shares have Wilson's intervals, and their differences Newcombe's."
    ),
    "censored": Wording(
        "Median",
        "Hazard ratio",
        "Survival is estimated by Kaplan–Meier with log-log intervals, and a dash marks a median "
        "or limit that is not reached. Hazard ratios are from a Cox model with Breslow's ties, "
        "which assumes proportional hazards and needs events in both clusters.",
    ),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OutcomeResult(ITEXResult):
    """An outcome by cluster, with 95% confidence intervals, contrasts and an overall test.

    The decomposition is that of the outcome by assigned cluster: of its dummies if it is
    categorical, and of its martingale residuals if it is censored.

    Attributes
    ----------
    estimates
        Each cluster's mean, share of each level, or median time, with `ci_lower` and `ci_upper`.
    contrasts
        Each cluster minus each earlier `reference`, or their hazard ratio. `p_value` is adjusted
        by Holm's method.
    test, p_value
        The test of any difference between the clusters: "" and NaN if there is none.
    is_corrected
        Whether the BCH correction for classification error was applied.
    survival, curves
        For a censored outcome, the Kaplan–Meier estimate and the rows at risk: at a few round
        times, and at up to 1,000 observed times.
    """

    kind: ClassVar[str] = "outcome"

    outcome: str
    outcome_kind: OutcomeKind
    estimates: pd.DataFrame
    contrasts: pd.DataFrame
    test: str
    p_value: float
    is_sampled: bool
    is_corrected: bool
    survival: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None

    def statistics(self) -> dict[str, float | int | str]:
        headline = {"outcome": self.outcome, "test": self.test}
        return {**super().statistics(), **headline, "p_value": self.p_value}

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        names = ("estimates", "contrasts", "survival", "curves")
        tables = {name: getattr(self, name) for name in names}
        return {name: table for name, table in tables.items() if table is not None}

    def _build_named_tables(self, style: Style) -> dict[str, pd.DataFrame]:
        names = {label: style.get_custom_name(label) or label for label in self._get_names(style)}
        return {"contrasts": self.contrasts.rename(names, level="reference")}

    def _get_names(self, style: Style) -> dict[Hashable, str]:
        """Return the display name of each cluster label."""
        labels = self.decomposition.contributions.index
        return {label: style.get_display_name(label) for label in labels}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        noun = "survival time" if self.outcome_kind == "censored" else "outcome"
        name, names = f"the {noun} “{self.outcome}”", self._get_names(style)
        if self.test:
            p = "p < 0.001" if self.p_value < 0.001 else f"p = {format_number(self.p_value, 2)}"
            verdict = (
                "differ" if self.p_value < SIGNIFICANCE_LEVEL else "do not differ significantly"
            )
            lead = f"The {len(names)} clusters {verdict} in {name} ({self.test}, {p})."
        else:
            lead = f"The {len(names)} clusters are described by {name}, without a test."
        items = []
        for index, (label, display_name) in enumerate(names.items()):
            table = self.estimates[self.estimates.index.get_level_values("cluster") == label]
            counts = [
                format_plural(table[c].iloc[0], c[:-1]) for c in ("rows", "events") if c in table
            ]
            if len(table) > MAX_LISTED_LEVELS:
                table = table.nlargest(MAX_LISTED_LEVELS, "estimate")
            parts = [self._format_estimate(key, row, style.digits) for key, row in table.iterrows()]
            parts += self._format_last_survival(label)
            items.append(
                Item(f"{display_name} ({', '.join(counts)}): {'; '.join(parts)}.", (), index)
            )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _format_last_survival(self, label: Hashable) -> list[str]:
        """Return a phrase on the survival of cluster `label` at its last round time, if any."""
        if self.survival is None:
            return []
        table = self.survival.xs(label, level="cluster").query("time > 0 and at_risk > 0")
        return [
            f"{format_percent(estimate)} without the event at time {time:,.6g}"
            for time, estimate in table["estimate"].dropna().tail(1).items()
        ]

    def _format_estimate(self, key: object, row: pd.Series, digits: int) -> str:
        """Return one row of `estimates` as a phrase. `key` is its index."""
        if not row["rows"]:
            return "no value"
        values, is_censored = row[list(INTERVAL_COLUMNS)], self.outcome_kind == "censored"
        if self.outcome_kind == "categorical" and isinstance(key, tuple):
            estimate, lower, upper = map(format_percent, values)
            return f"“{key[-1]}” in {estimate} (95% CI {lower} to {upper})"
        estimate, lower, upper = (
            "not reached" if is_censored and np.isnan(x) else format_number(x, digits)
            for x in values
        )
        interval = f" (95% CI {lower} to {upper})" if values.iloc[1:].notna().any() else ""
        return f"{WORDINGS[self.outcome_kind].estimate.lower()} {estimate}{interval}"

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        names, wording = self._get_names(style), WORDINGS[self.outcome_kind]
        term = "outcome_share" if self.outcome_kind == "categorical" else "outcome_value"
        build_table = partial(_build_report_table, names)
        caption = f"{wording.estimate} of {self.outcome} in each cluster"
        tables = [build_table("estimates", caption, self.estimates, wording.estimate, term)]
        if self.survival is not None:
            caption = "Survival at round times"
            tables.append(
                build_table("survival", caption, self.survival, "Survival", "outcome_share")
            )
        contrasts = self.contrasts.drop(columns="p_unadjusted").dropna(axis=1, how="all")
        caption = "Each pair of clusters"
        pairs = build_table("contrasts", caption, contrasts, wording.contrast, term)
        return (
            Section("estimates", "By cluster", (self._build_figure(names), *tables)),
            Section(
                "contrasts", "Pairwise contrasts", (pairs, Paragraph(self._describe_methods()))
            ),
        )

    def _build_figure(self, names: dict[Hashable, str]) -> Figure:
        """Return the survival curves, or else the estimates with their intervals."""
        data = (self.estimates if self.curves is None else self.curves).reset_index()
        data["cluster"] = data["cluster"].map(names)
        if self.curves is not None:
            draw = partial(draw_survival_curves, data, self.outcome)
            caption = "Kaplan–Meier curves, with pointwise 95% confidence bands."
            return Figure("outcome", caption, draw, compact=(PHONE_INCHES, 3.4), data=data)
        height = min(1.2 + 0.22 * len(data), 9)
        draw = partial(draw_estimates, data, self.outcome)
        caption = f"{WORDINGS[self.outcome_kind].estimate}s, with 95% confidence intervals."
        return Figure("outcome", caption, draw, (6.4, height), (PHONE_INCHES, height), data=data)

    def _describe_methods(self) -> str:
        """Return the paragraph on the estimators and their assumptions."""
        sentences = [WORDINGS[self.outcome_kind].methods]
        if self.is_corrected:
            if self.outcome_kind == "categorical":
                sentences = ["Shares and their differences have t intervals."]
            sentences.append(
                "Classification error is corrected by the method of Bolck, Croon and Hagenaars "
                "(BCH), with robust variances that treat the error rates as known."
            )
        if self.is_sampled:
            sentences.append(
                "Estimates use sampling weights, with linearised variances and without strata or "
                "sampling clusters."
            )
        return " ".join([*sentences, "Rows are assumed independent; no covariate is adjusted for."])


def _build_report_table(
    names: dict[Hashable, str], name: str, caption: str, frame: pd.DataFrame, header: str, term: str
) -> Table:
    """Return `frame` with display `names`, `header` over its estimates, and these in `term`."""
    keys = frame.index.to_frame(index=False)
    labels = keys["cluster"].map(names)
    if "reference" in keys:
        labels = labels + " vs " + keys["reference"].map(names)
    index: pd.Index
    if "time" in keys:
        index = pd.MultiIndex.from_arrays([labels, keys["time"].map("At {:,.6g}".format)])
    elif "level" in keys:
        index = pd.MultiIndex.from_arrays([keys["level"], labels])
    else:
        index = pd.Index(labels)
    columns = {
        HEADERS.get(str(key), header): [Cell(x, TERMS.get(str(key), term)) for x in column.tolist()]
        for key, column in frame.items()
    }
    table = pd.DataFrame(columns, index.set_names([None] * index.nlevels))
    if "level" in keys:
        table = table.iloc[np.argsort(pd.factorize(keys["level"])[0], kind="stable")]
    colours: dict[Hashable, int] = {
        display_name: position for position, display_name in enumerate(names.values())
    }
    return Table(name, caption, table, term="", colours=colours, units="table")
