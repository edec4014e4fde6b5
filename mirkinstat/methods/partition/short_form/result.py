"""A short form: a few columns and a linear classifier that reproduce a partition."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pandas as pd
lazy import matplotlib.figure
lazy from matplotlib.ticker import MaxNLocator, PercentFormatter

from mirkinstat.core.atomic_write import FilePath
from mirkinstat.data.features.feature import Feature
from mirkinstat.data.features.input_checks import InputCheck, encode_new_rows
from mirkinstat.data.features.options import TableLike
from mirkinstat.data.sources.frames import convert_new_rows
from mirkinstat.interpret.labels import collect_labels
from mirkinstat.methods.partition.short_form.classifier import LinearClassifier
from mirkinstat.methods.partition.short_form.selection import FOLD_COUNT
from mirkinstat.report.document import (
    PHONE_INCHES,
    Element,
    Figure,
    Item,
    Items,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.figures.axes_helpers import add_legend_above
from mirkinstat.report.numbers import format_list, format_percent, format_plural
from mirkinstat.report.palette import MUTED
from mirkinstat.results.base import ITEXResult
lazy from mirkinstat.methods.partition.scorer.export import write_scorer

ACCURACY_RETENTION, RECALL_RETENTION = 0.95, 0.8  # of the most accurate feature count's
METHODS = (
    "Features are added one at a time to a linear discriminant, and a missing value counts as "
    f"average. Accuracy is from {FOLD_COUNT}-fold cross-validation, with the features selected "
    "afresh in each fold. It measures agreement with the full solution, not whether that is right."
)
DEFAULT_RULE = (
    f"This is the shortest form that keeps {ACCURACY_RETENTION:.0%} of the best accuracy, and "
    f"{RECALL_RETENTION:.0%} of each cluster’s recall at that length."
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ShortFormResult(ITEXResult):
    """The fewest columns that reproduce the clusters. The decomposition is of these columns.

    Attributes
    ----------
    features
        The selected columns, in order of selection.
    accuracy
        The cross-validated share of rows that get their cluster from so many columns.
    curve
        A row per feature count: the feature added, the accuracy and the lowest recall.
    recall
        A row per cluster: its share of the rows, and the share of it that is reproduced.
    """

    kind: ClassVar[str] = "short_form"

    features: tuple[Hashable, ...]
    accuracy: float
    curve: pd.DataFrame
    recall: pd.DataFrame
    classifier: LinearClassifier
    label_values: pd.Index
    input_check: InputCheck
    column_labels: Mapping[Hashable, str]
    candidate_count: int
    is_count_given: bool

    @property
    def variable_labels(self) -> dict[Hashable, str]:
        return dict(self.column_labels)

    def predict(self, data: TableLike) -> pd.Series:
        """The cluster of each row, from `features` alone. An array has them in that order."""
        rows = convert_new_rows(data, self.features, self.features)
        blocks = encode_new_rows(rows, self.classifier.coding, self.input_check)
        return collect_labels(blocks.transform(self.classifier.label_block), self.label_values)

    def export_scorer(self, path: FilePath, *, row_count: int | None = None) -> None:
        """Write `predict` as a workbook or a query, as `PartitionResult.export_scorer` does."""
        write_scorer(path, self.classifier, self.input_check, self.label_values, row_count)

    def statistics(self) -> dict[str, float | int | str]:
        headline = {"feature_count": len(self.features), "accuracy": self.accuracy}
        return {**super().statistics(), **headline}

    def _get_fitted_features(self) -> tuple[Feature, ...]:
        return self.classifier.coding.features

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        return {"curve": self.curve, "recall": self.recall}

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        names = format_list(map(style.get_feature_label, self.features), 12)
        lead = (
            f"With {len(self.features)} of {format_plural(self.candidate_count, 'feature')}, "
            f"{format_percent(self.accuracy)} of rows get their cluster in cross-validation. "
            f"The short form has {names}."
        )
        items = (
            Item(f"{style.get_display_name(label)}: {format_percent(x)} reproduced.", (), index)
            for index, (label, x) in enumerate(self.recall["short_form_recall"].items())
        )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        data = self.curve.reset_index()
        draw = partial(_draw_curve, data, len(self.features))
        caption = "Cross-validated accuracy by number of features. The line marks the short form."
        figure = Figure("accuracy", caption, draw, (6.4, 3.2), (PHONE_INCHES, 3), data=data)
        names = self.curve["added_feature"].map(lambda name: str(style.get_feature_label(name)))
        curve = self.curve.assign(added_feature=names).rename_axis("Features")
        recall = self.recall.rename(style.get_display_name)
        colours = {name: index for index, name in enumerate(recall.index)}
        elements = (
            figure,
            Table("curve", "The features in order of selection", curve),
            Table("recall", "Each cluster under the short form", recall, colours=colours),
            Paragraph(METHODS if self.is_count_given else f"{METHODS} {DEFAULT_RULE}"),
        )
        return (Section("accuracy", "Accuracy", elements),)


def _draw_curve(data: pd.DataFrame, feature_count: int, figure: matplotlib.figure.Figure) -> None:
    """Draw the accuracy and the lowest recall against the feature count."""
    axes = figure.add_subplot()
    for column, line_format in (("accuracy", "o-"), ("min_recall", "s--")):
        axes.plot(data["feature_count"], data[column], line_format, markersize=3.5, linewidth=1.2)
    add_legend_above(figure, list(axes.lines), ["All rows", "The worst cluster"])
    axes.axvline(feature_count, color=MUTED, linewidth=0.8, linestyle=":")
    axes.set(xlabel="Number of features", ylabel="Reproduced", ylim=(0, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
