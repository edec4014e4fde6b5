"""A partition of the rows of a feature table."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.core.blocks import Blocks
from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.input_checks import InputCheck, encode_new_rows
from mirkinstat.data.features.options import Scale, TableLike, WeightType
from mirkinstat.data.features.rows import Block
from mirkinstat.data.sources.factory import open_source
from mirkinstat.data.sources.frames import convert_new_rows
from mirkinstat.engines.protocol import PartitionModel
from mirkinstat.errors import DataError
from mirkinstat.interpret import summary_tables
from mirkinstat.interpret.distributions import Distributions
from mirkinstat.interpret.feature_profiles import build_feature_profiles
from mirkinstat.interpret.labels import collect_labels
from mirkinstat.interpret.profile import build_profile_frame
from mirkinstat.interpret.scatter import Scatter
from mirkinstat.interpret.summary import ClusterSummary, safe_divide
from mirkinstat.methods.partition.describe.appcod import find_appcod_rules
from mirkinstat.methods.partition.describe.entity_contributions import (
    compute_entity_contributions,
    encode_labelled_rows,
)
from mirkinstat.methods.partition.describe.principal_plane import PrincipalPlane
from mirkinstat.methods.partition.describe.rules import Rule
from mirkinstat.methods.partition.describe.typical_members import TypicalMembers
from mirkinstat.methods.partition.evidence import Evidence
from mirkinstat.methods.partition.memberships import (
    Memberships,
    predict_block_probabilities,
    score_block,
)
from mirkinstat.methods.partition.methods_text import describe_methods
from mirkinstat.methods.partition.mixture_summary import MixtureSummary
from mirkinstat.methods.partition.report import PartitionReport
from mirkinstat.methods.partition.summary_text import PartitionText, build_rule_table
from mirkinstat.report.document import Element, Section, Style
from mirkinstat.report.options import Names
from mirkinstat.results.base import ITEXResult
lazy from mirkinstat.engines.validation.structure_test import Structure
lazy from mirkinstat.methods.partition import renaming
lazy from mirkinstat.methods.partition.cohort.builder import build_cohort_result
lazy from mirkinstat.methods.partition.cohort.result import CohortResult
lazy from mirkinstat.methods.partition.outcome.builder import build_outcome_result
lazy from mirkinstat.methods.partition.outcome.columns import read_outcome
lazy from mirkinstat.methods.partition.outcome.result import OutcomeResult
lazy from mirkinstat.methods.partition.scorer.export import write_scorer
lazy from mirkinstat.methods.partition.short_form.builder import build_short_form_result
lazy from mirkinstat.methods.partition.short_form.result import ShortFormResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PartitionResult(ITEXResult):
    """Clusters of rows, and what makes each one.

    Start with `describe()`, `profile`, `centroids` and `rules`; `tables` has every table. The
    fields not listed here are compact sums, from which a table is made when it is asked for.

    Attributes
    ----------
    labels
        Each row's cluster, on the input's index: 1..K, or the user's own values in `explain`.
    built_from
        The features from which the clusters were made, or in `explain` may have been.
        They are never tested.
    copied_features
        The supplementary features that are monotone copies of those. Nor are they tested.
    mixture
        For a mixture, its `covariance`, EM's `iterations` and whether it `converged`; else None.
    treatment
        A row per input column: its role, kind, levels, missing cells and share of the scatter.
    """

    kind: ClassVar[str] = "partition"

    labels: pd.Series
    label_values: pd.Index
    given_labels: Feature | None
    built_from: tuple[Hashable, ...]
    classifier: PartitionModel
    active: ClusterSummary
    supplementary: ClusterSummary
    scatter: Scatter
    cluster_rules: tuple[Rule, ...]
    members: TypicalMembers
    plane: PrincipalPlane
    scale: Scale
    weight_type: WeightType | None
    treatment: pd.DataFrame
    evidence: Evidence | None
    copied_features: tuple[Hashable, ...] = ()
    input_check: InputCheck | None = None
    distributions: tuple[Distributions | None, ...] = (None, None)  # active, supplementary
    original_label_values: pd.Index | None = None  # before `rename_clusters`
    version: str = "0.1.0"  # of the package that made the fit; its first release did not record it
    mixture: MixtureSummary | None = None
    assignment: Memberships | None = None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.label_values)

    @property
    def clusters(self) -> pd.Index:
        """The clusters' labels, in the order of every table."""
        return self.decomposition.contributions.index

    @property
    def structure(self) -> Structure | None:
        """From `cluster`: "none", "weak" or "clear", by the test whose p-value is `structure_p`."""
        return self.evidence.structure if self.evidence else None

    @property
    def structure_p(self) -> float | None:
        """From `cluster`: the p-value against one population with the data's own marginals."""
        return self.evidence.p_value if self.evidence else None

    @property
    def stability(self) -> pd.Series | None:
        """From `cluster`: each cluster's mean bootstrap Jaccard score."""
        return self.evidence.stability if self.evidence else None

    @property
    def runners_up(self) -> tuple[int, ...]:
        """From `cluster`: the next best numbers of clusters."""
        return self.evidence.runners_up if self.evidence else ()

    @property
    def model(self) -> Literal["kmeans", "mixture"]:
        """How rows are assigned: to the nearest centre, or to the most probable component."""
        return "mixture" if self.mixture else "kmeans"

    @property
    def log_likelihood(self) -> float | None:
        """From `fit_mixture`: the log-likelihood of the data in their original units."""
        return self.mixture.log_likelihood if self.mixture else None

    @property
    def bic(self) -> float | None:
        """From `fit_mixture`: parameters × log n − 2 × log-likelihood. Lower is better."""
        return self.mixture.bic if self.mixture else None

    @property
    def entropy(self) -> float | None:
        """The relative entropy of the memberships: 1 if all are certain, and 0 if all are equal."""
        if self.mixture and self.mixture.entropy is not None:
            return self.mixture.entropy
        return self.assignment.entropy if self.assignment else None

    @property
    def memberships(self) -> pd.DataFrame:
        """Each fitted row's probability of belonging to each cluster."""
        frame: pd.DataFrame = self._require_assignment().build_frame(self.labels, self.clusters)
        return frame

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """B_kv: a row per cluster and a column per active feature."""
        return summary_tables.build_feature_frame(
            self.scatter.explained, self.clusters, self.active.coding
        )

    @cached_property
    def centroids(self) -> pd.DataFrame:
        """The centres in original units: means (medians under least moduli), or the modal level."""
        medians = self.classifier.cluster_centres if self.classifier.l1 else None
        return summary_tables.build_centroid_table(self.active, self.clusters, medians)

    @cached_property
    def associations(self) -> pd.DataFrame:
        """A row per feature: its scatter and contribution, its effect size, and its test.

        `tau` is Goodman–Kruskal tau-b for predicting the category from the cluster. `p_value`
        is adjusted by Holm's method, and is missing for `built_from` and `copied_features`.
        """
        return summary_tables.build_association_table(
            self._summaries, self.scatter, self.built_from + self.copied_features
        )

    @cached_property
    def profile(self) -> pd.DataFrame:
        """The table for a paper: a row per statistic, with the clusters and the total across.

        It holds numbers. `formatted("profile")` and the reports print it as a Table 1.
        """
        profiles = build_feature_profiles(self._summaries, self.distributions)
        return build_profile_frame(profiles.values(), self.clusters, self.associations)

    @cached_property
    def means(self) -> pd.DataFrame:
        """Per cluster and quantitative feature: mean, SD, relative difference and v-test."""
        return summary_tables.build_mean_table(self._summaries, self.scatter, self.clusters)

    @cached_property
    def categories(self) -> pd.DataFrame:
        """Per cluster and level of a nominal feature: its shares, Quetelet index and v-test."""
        return summary_tables.build_category_table(self._summaries, self.clusters)

    @cached_property
    def typical(self) -> pd.DataFrame:
        """The five rows of each cluster that are nearest to its centre."""
        columns = {
            "member": self.members.names.to_flat_index(),
            "to_centre": self.members.distances,
        }
        return pd.DataFrame(columns, self.clusters[self.members.clusters])

    @cached_property
    def rules(self) -> pd.DataFrame:
        """A short conjunction per cluster, with its precision and recall on all rows."""
        return build_rule_table(self.cluster_rules, self.active.coding, self.clusters)

    def describe(self) -> pd.DataFrame:
        """A row per cluster: its size, its contribution, its leading features and a sentence."""
        return self._build_named_tables(Style())["clusters"]

    def predict(self, data: TableLike) -> pd.Series:
        """The cluster of each new row, by the rule of the fit; in `explain`, the nearest centroid.

        Parameters
        ----------
        data
            A table with the active features in any order, an array with them in the order of
            the fit, or one row as a Series or a dict. A row that lacks most of the informative
            features gets a missing label.
        """
        blocks = self._encode_new_rows(data).transform(self.classifier.label_block)
        return collect_labels(blocks, self.label_values)

    def predict_proba(self, data: TableLike) -> pd.DataFrame:
        """Each new row's probability of belonging to each cluster. `data` is as in `predict`."""
        self._require_assignment()
        blocks = self._encode_new_rows(data)
        frame: pd.DataFrame = blocks.collect(
            predict_block_probabilities, self.classifier, self.clusters
        )
        return frame

    def score_rows(self, data: TableLike) -> pd.DataFrame:
        """Each new row's `cluster`, `probability`, `second_cluster`, `distance` and `is_outlier`.

        The distance is to the cluster's centre, in standardised units. An outlier lies more than
        three inter-quartile ranges above the upper quartile of the members' distances.
        """
        limits, coding = self._require_assignment().distance_limits, self.classifier.coding
        infinite = np.full(len(coding.low), np.inf)
        blocks = self._encode_new_rows(data, replace(coding, low=-infinite, high=infinite))
        frame: pd.DataFrame = blocks.collect(score_block, self.classifier, self.clusters, limits)
        return frame

    def entity_contributions(
        self, data: TableLike, *, by_category: bool = False, weights: str | ArrayLike | None = None
    ) -> pd.DataFrame:
        """Each cell's contribution w_i·y_iv·c_kv. A cluster's rows add up to its `contributions`.

        Parameters
        ----------
        data
            The table of the fit, or some of its rows.
        by_category
            Give each level a column of its own, where a nominal feature has more than two.
        weights
            The row weights, if the fit had them as a vector. A column is found by its name.
        """
        coding, centres = self.classifier.coding, self.classifier.cluster_centres
        blocks = self._encode_rows(data, weights)
        cells: pd.DataFrame = blocks.collect(
            compute_entity_contributions, coding, centres, self.classifier.l1, by_category
        )
        return cells

    def appcod(
        self, data: TableLike, *, limit: int = 3, weights: str | ArrayLike | None = None
    ) -> pd.DataFrame:
        """Mirkin's rules, whose conditions are the cluster's own ranges and so miss no member.

        Parameters
        ----------
        data
            The table of the fit.
        limit
            The most conditions in a rule.
        weights
            The row weights, if the fit had them as a vector.
        """
        blocks = self._encode_rows(data, weights).persist()
        rules, false_positives = zip(
            *find_appcod_rules(blocks, self.active, self.scatter.explained, limit), strict=True
        )
        return build_rule_table(rules, self.active.coding, self.clusters).assign(
            false_positives=false_positives
        )

    def compare_outcome(
        self,
        data: TableLike,
        outcome: str | ArrayLike,
        event: str | ArrayLike | None = None,
        *,
        weights: str | ArrayLike | None = None,
        bch: bool = True,
    ) -> OutcomeResult:
        """Compare an outcome between the clusters: estimates, contrasts and an overall test.

        Parameters
        ----------
        data
            The table of the fit, or new rows with its active features.
        outcome
            A numeric or categorical column, or with `event` a censored time.
        event
            The column that is 1, True or "yes" for an event, and 0, False or "no" if censored.
        weights
            The row weights. By default, the weight column of the fit.
        bch
            For a mixture, correct for classification error (Bolck, Croon and Hagenaars).
        """
        if weights is None and self.weight_type:
            weights = _get_weight_column(self.treatment)
        if self.given_labels:
            blocks = self._encode_rows(data, weights)
        else:
            blocks = self._encode_new_rows(data).transform(self.classifier.label_block)
        return build_outcome_result(
            read_outcome(data, outcome, event, weights),
            blocks,
            self.clusters,
            model=self.classifier if bch and self.mixture else None,
            is_sampled=weights is not None and self.weight_type != "frequency",
            untested_features=self.built_from + self.copied_features,
        )

    def validate_cohort(
        self, data: TableLike, *, weights: str | ArrayLike | None = None
    ) -> CohortResult:
        """Test whether the clusters recur in a new cohort, with a verdict for each.

        Parameters
        ----------
        data
            Rows that took no part in the fit, with its active features.
        weights
            The row weights. By default, the weight column of the fit, if `data` has it.
        """
        self._require_assignment()
        if weights is None and self.weight_type:
            names = self.treatment.index[self.treatment["role"] == "weights"]
            weights = next((name for name in names if name in open_source(data).columns), None)
        is_weight_lost = weights is None and self.weight_type is not None
        return build_cohort_result(
            self._encode_new_rows(data, weights=weights).transform(self.classifier.label_block),
            self.classifier,
            self.active,
            self.clusters,
            is_frequency=self.weight_type == "frequency",
            notes=["The fit was weighted, and the new cohort has no weights."] * is_weight_lost,
        )

    def build_short_form(
        self,
        data: TableLike,
        feature_count: int | None = None,
        *,
        weights: str | ArrayLike | None = None,
    ) -> ShortFormResult:
        """Find the fewest columns that reproduce the clusters, with a cross-validated accuracy.

        Parameters
        ----------
        data
            The table of the fit, or new rows with its active features.
        feature_count
            The number of columns. By default, the fewest that keep 95% of the best accuracy.
        weights
            The row weights. By default, the weight column of the fit.
        """
        blocks, coding = self._encode_rows(data, weights), self.classifier.coding
        return build_short_form_result(
            blocks, coding, self.label_values, feature_count, self.weight_type == "frequency"
        )

    def export_scorer(self, path: FilePath, *, row_count: int | None = None) -> None:
        """Write the rule of `predict` as a workbook with live formulas, or as an SQL query.

        Parameters
        ----------
        path
            An .xlsx file, or an .sql file that selects `input_table` with a column `cluster`.
        row_count
            The workbook's rows with formulas. By default up to 1,000; fewer for a large model.
        """
        write_scorer(path, self.classifier, self.input_check, self.label_values, row_count)

    def describe_methods(self) -> str:
        """A methods paragraph for a paper, then a blank line and its references, one per line."""
        style = Style(variable_labels=self.variable_labels)
        paragraph, references = describe_methods(PartitionText(self, style))
        return "\n".join([paragraph, "", *references]).rstrip()

    def rename_clusters(self, names: Names) -> PartitionResult:
        """A new result whose labels, tables, predictions and saved file carry the names.

        Parameters
        ----------
        names
            A list in the order of the clusters, or a mapping from the labels to rename.
        """
        return renaming.rename_clusters(self, names)

    def statistics(self) -> dict[str, float | int | str]:
        structure = {"structure": self.evidence.structure} if self.evidence else {}
        rows = round(self.active.get_power_sums(0).size.sum())
        fit = {"log_likelihood": self.log_likelihood, "bic": self.bic, "entropy": self.entropy}
        likelihood = {name: value for name, value in fit.items() if self.bic and value is not None}
        return {**super().statistics(), "k": self.k, "rows": rows, **structure, **likelihood}

    @property
    def _summaries(self) -> tuple[ClusterSummary, ClusterSummary]:
        """The summaries of the active and of the supplementary features."""
        return self.active, self.supplementary

    def _require_assignment(self) -> Memberships:
        """Return `assignment`, or raise `DataError` for a result that was saved without it."""
        if self.assignment is None:
            raise DataError(
                "This result was saved by mirkinstat 0.1, without probabilities. Fit it again, "
                "or use predict for labels."
            )
        return self.assignment

    def _encode_new_rows(
        self, data: TableLike, coding: Coding | None = None, weights: str | ArrayLike | None = None
    ) -> Blocks[Block]:
        """Return `data` validated and in the fitted coding. Unusable rows have label -1."""
        rows = convert_new_rows(
            data, self.treatment.index.tolist(), self.classifier.coding.input_columns
        )
        return encode_new_rows(rows, coding or self.classifier.coding, self.input_check, weights)

    def _encode_rows(self, data: TableLike, weights: str | ArrayLike | None) -> Blocks[Block]:
        """Return `data` in the fitted coding, with its weights and cluster labels."""
        given_labelling = (
            (self.given_labels, *renaming.restore_labels(self)) if self.given_labels else None
        )
        if weights is None and self.weight_type:
            weights = _get_weight_column(self.treatment)
        return encode_labelled_rows(data, self.classifier, weights, given_labelling)

    def _build_size_table(self) -> pd.DataFrame:
        """Return a row per cluster: size, contribution and, if available, stability."""
        weight, contributions = self.active.weighted.size, self.scatter.explained.sum(axis=1)
        columns = {
            "rows": np.rint(self.active.get_power_sums(0).size).astype(np.int64),
            "size": weight,
            "size_share": weight / weight.sum(),
            "contribution": contributions,
            "share": safe_divide(contributions, self.scatter.total, 0),
        }
        if not self.weight_type:
            columns["size"] = columns["rows"]
        if self.weight_type != "sampling":
            del columns["rows"]
        if self.evidence:
            columns["stability"] = self.evidence.stability.to_numpy()
        return pd.DataFrame(columns, self.clusters)

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the non-empty tables by name."""
        names = "profile centroids contributions associations rules means categories typical"
        tables = {name: getattr(self, name) for name in names.split()}
        return {
            "clusters": self.describe(),
            **{name: table for name, table in tables.items() if len(table)},
            **(self.evidence.build_tables() if self.evidence else {}),
            **(self.mixture.build_tables() if self.mixture else {}),
            "treatment": self.treatment,
        }

    def _build_named_tables(self, style: Style) -> dict[str, pd.DataFrame]:
        """Return the "clusters" table, whose text uses the cluster names of `style`."""
        partition_text, cluster_indices = PartitionText(self, style), range(self.k)
        cluster_table = self._build_size_table().assign(
            leading_features=list(map(partition_text.format_leading_features, cluster_indices)),
            description=list(map(partition_text.format_sentence, cluster_indices)),
        )
        return {"clusters": cluster_table}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        """Return the elements of the summary."""
        return PartitionText(self, style).build_finding()

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        """Return the report sections."""
        return PartitionReport(self, self._build_size_table(), style).build_sections()

    def _build_brief_sections(self, style: Style) -> tuple[Section, ...]:
        return PartitionReport(self, self._build_size_table(), style).build_brief_sections()

    def _get_assignments(self) -> pd.DataFrame:
        """Return the labels as a frame with the columns "cluster" and "probability"."""
        frame = self.labels.to_frame("cluster")
        if self.assignment is None or self.given_labels:
            return frame
        assignments: pd.DataFrame = self.assignment.assign_top_probabilities(frame)
        return assignments


def _get_weight_column(treatment: pd.DataFrame) -> Any:
    """Return the name of the column with role "weights", or raise `DataError`."""
    for name in treatment.index[treatment["role"] == "weights"]:
        return name
    raise DataError("weights is None, but the fit used a weight vector. Pass it as weights=.")
