"""The result of the simulation study."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from mirkinstat.core.decomposition import Decomposition
from mirkinstat.methods.partition.k_rules.result import RULE_TITLES
from mirkinstat.report.document import (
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
from mirkinstat.report.numbers import format_count, format_fixed, format_list, format_plural
from mirkinstat.results.base import ITEXResult
from mirkinstat.study.figure import draw_recovery
from mirkinstat.study.generator import SETTINGS
from mirkinstat.study.trial import ORACLE_RULE, Design

TITLES = RULE_TITLES | {ORACLE_RULE: "Nearest true centre"}
SHAPE_TITLES = {"spherical": "Spherical", "k": "Covariance k", "k2": "Covariance k²"}
CELL_KEYS = ["shape", "spread", "true_k"]
MEASURES = ["found_k", "k_error", "centroid_distance", "centroid_distance_l1", "ari", "ari_lead"]
STANDARD_ERROR_NOTE = "Means, with standard errors in brackets."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyResult(ITEXResult):
    """How well each rule recovered the simulated clusters.

    The decomposition is the analysis of variance of the rules' adjusted Rand indices: what is
    due to the data set, to the rule, and to the rule's fit with the setting.

    Attributes
    ----------
    design
        The options of the run.
    scores
        A row per data set and rule.
    """

    kind: ClassVar[str] = "study"

    design: Design
    scores: pd.DataFrame

    @property
    def recovery(self) -> pd.DataFrame:
        """The mean and standard error of each measure, by setting, true K and rule."""
        return self._aggregate_scores(CELL_KEYS)

    @property
    def overall(self) -> pd.DataFrame:
        """The same over the whole grid, by rule, with each rule's ARI less the default's."""
        return self._aggregate_scores([]).drop(columns=["found_k", "found_k_se"])

    def _aggregate_scores(self, group_keys: list[str]) -> pd.DataFrame:
        """Return each measure's mean and standard error, by `group_keys` and rule.

        The grid is fixed, so errors come from the variance between replicates in each cell.
        """
        scores = self.scores
        default_ari = scores["ari"].where(scores["rule"] == "default")
        default = default_ari.groupby([scores[key] for key in [*CELL_KEYS, "replicate"]]).transform(
            "max"
        )
        scores = scores.assign(
            k_error=(scores["found_k"] - scores["true_k"]).abs(), ari_lead=scores["ari"] - default
        )
        cells = scores.groupby([*CELL_KEYS, "rule"], sort=False)[MEASURES]
        means, variances = (
            frame.groupby([*group_keys, "rule"], sort=False)
            for frame in (cells.mean(), cells.sem() ** 2)
        )
        errors = (variances.mean() / variances.count()) ** 0.5
        columns = [f"{name}{suffix}" for name in errors for suffix in ("", "_se")]
        return means.mean().join(errors.add_suffix("_se"))[columns]

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        by_setting = self._aggregate_scores(["shape", "spread"])
        return {
            "overall": self.overall,
            "settings": by_setting,
            "recovery": self.recovery,
            "scores": self.scores,
        }

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        overall = self.overall
        ranked = overall.drop(ORACLE_RULE).sort_values("ari", ascending=False, kind="stable")
        best = str(ranked.index[0])
        ari = {rule: format_fixed(value, 3) for rule, value in overall["ari"].items()}
        comparator = str(ranked.index[1]) if best == "default" else "default"
        lead = (
            f"Over {format_plural(len(self.design.list_trials()), 'simulated data set')}, the "
            f"highest mean adjusted Rand index (ARI) is {ari[best]} ({TITLES[best]}), against "
            f"{ari[comparator]} ({TITLES[comparator]}). Giving each row to its nearest true centre "
            f"reaches {ari[ORACLE_RULE]}."
        )
        items = [
            Item(
                f"{TITLES[str(rule)]}: ARI {ari[rule]}, K off by {format_fixed(error, 1)} on "
                "average"
            )
            for rule, error in ranked["k_error"].items()
        ]
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        titles = {key: f"{SHAPE_TITLES[key[0]]}, {key[1]} spread" for key in SETTINGS}
        by_setting = self._aggregate_scores(["shape", "spread"]).rename(TITLES, level="rule")
        panels = {title: _select_rows(by_setting, *key) for key, title in titles.items()}
        figure = Figure(
            "recovery",
            "The mean adjusted Rand index of each rule, with one standard error on either side.",
            partial(draw_recovery, panels),
            (6.4, 5.6),
            data=by_setting[["ari", "ari_se"]].reset_index(),
        )
        overall = Table(
            "overall",
            "Recovery over the whole grid",
            _build_mean_error_cells(self.overall, MEASURES[1:]),
            total_rows=1,
            note=STANDARD_ERROR_NOTE,
        )
        recovery = self.recovery
        ari = pd.DataFrame({title: means["ari"] for title, means in panels.items()})
        caption = "The mean adjusted Rand index, by the clusters' shape and spread"
        summary = Table(
            "ari", caption, ari.rename_axis("Rule"), term="ari", shade="size", total_rows=1
        )
        tables = [
            Table(
                "_".join(key),
                title,
                _format_by_true_k(_select_rows(recovery, *key)),
                note=STANDARD_ERROR_NOTE,
            )
            for key, title in titles.items()
        ]
        return (
            Section("overall", "All settings", (overall, summary, figure)),
            Section("settings", "Setting by setting", tuple(tables)),
            Section("design", "The design", (Paragraph(_describe_design(self.design)),)),
        )


def _select_rows(means: pd.DataFrame, *keys: Hashable) -> pd.DataFrame:
    """Return the rows under the outer index labels `keys`, without those levels."""
    for key in keys:
        means = means[means.index.get_level_values(0) == key].droplevel(0)
    return means


def _format_by_true_k(means: pd.DataFrame) -> pd.DataFrame:
    """Return the report cells of one setting, with a block of rows per true K."""
    measures = ["found_k", "centroid_distance", "centroid_distance_l1", "ari"]
    true_ks = means.index.unique("true_k")
    return pd.concat(
        {
            format_plural(k, "true cluster"): _build_mean_error_cells(
                _select_rows(means, k), measures
            )
            for k in true_ks
        }
    )


def _build_mean_error_cells(means: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """Return a row per rule, and a cell per measure that holds its mean and standard error."""
    cells = {}
    for name in measures:
        pairs = means[[name, f"{name}_se"]].to_numpy()
        cells[name] = [Cell(mean, name, None if np.isnan(se) else se, name) for mean, se in pairs]
    return pd.DataFrame(cells, pd.Index(means.index.map(TITLES), name="Rule"))


def _describe_design(design: Design) -> str:
    """Return the report paragraph that states the design."""
    return (
        f"Each of six settings has {format_plural(design.replicates, 'data set')} of "
        f"{format_count(design.rows)} rows and {format_plural(design.features, 'feature')} with "
        f"each of {format_list(design.clusters, 10)} clusters. Spherical clusters have the "
        f"variance {design.variance:g}; the others have "
        f"{format_plural(design.q, 'latent dimension')} and a covariance that grows as k or k². "
        f"Features are on the {design.scale} scale, in which centroid distances are measured. "
        f"Rules with an index compare K from {design.min_k} to {design.max_k}, with "
        f"{design.starts} random starts each; the default rule and iK-Means are not told this "
        f"range. The seed is {design.seed}."
    )


def build_study_result(design: Design, scores: pd.DataFrame) -> StudyResult:
    """Return the result of a completed grid, with the analysis of variance of its ARI."""
    rules = scores[scores["rule"] != ORACLE_RULE]
    residuals = rules["ari"] - rules["ari"].mean()
    total, contributions = float(residuals @ residuals), {}
    factors = {
        "Data set": [*CELL_KEYS, "replicate"],
        "Rule": ["rule"],
        "Rule × setting": [*CELL_KEYS, "rule"],
    }
    for name, keys in factors.items():
        effect = residuals.groupby([rules[key] for key in keys]).transform("mean")
        residuals, contributions[name] = residuals - effect, float(effect @ effect)
    effects = pd.Series(contributions, name="contribution").rename_axis("source")
    return StudyResult(
        method="study",
        title="Rules for the number of clusters: a simulation study",
        decomposition=Decomposition(total, effects, float(residuals @ residuals)),
        notes=(
            "The design is after Mirkin (2006), but the generator's details are our own, so this "
            "is no replication of published figures.",
            "The nearest true centre is a yardstick, not a bound: where clusters are elongated or "
            "differ in size, a rule can pass it.",
        ),
        design=design,
        scores=scores,
    )
