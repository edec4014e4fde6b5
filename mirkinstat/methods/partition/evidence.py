"""Why `cluster` chose its number of clusters, and how far to trust them."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from mirkinstat.core.frozen import Frozen
from mirkinstat.methods.partition.evidence_figure import draw_evidence
from mirkinstat.report.document import (
    PHONE_INCHES,
    Element,
    Figure,
    Paragraph,
    Section,
    Style,
    Table,
)
from mirkinstat.report.numbers import format_list
lazy from mirkinstat.engines.validation.structure_test import Structure

RUNNER_UP_COUNT = 2
MIN_STABILITY = 0.6  # below this Jaccard score a cluster should not be trusted (Hennig, 2007)
MIN_PRINTED_P_VALUE = 0.001
# Results of format version 1 from release 0.1 have the last two null models.
REFERENCE_LABELS = {
    "data": "The data",
    "copula": "One population",
    "gaussian": "Gaussian cloud",
    "uniform": "Uniform cloud",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence(Frozen):
    """The scores over K, the structure test, and the bootstrap.

    Attributes
    ----------
    k_given
        Whether the user set K or named a rule for it.
    tested_k
        The K at which the data were compared with the null model, or 1 if there was no test.
    tested_on_all
        False if the test left out the features that are unrelated to the others.
    all_nominal
        Whether the null model is independence, since no feature is quantitative.
    path
        A row per K: the share explained on the searched rows, and the score of the default rule.
    references
        The fit at `tested_k` to the data, and its mean over draws from the null model.
    stability
        Each cluster's bootstrap Jaccard score.
    p_value
        Of the structure test, or None if there was none.
    """

    structure: Structure
    k_given: bool
    tested_k: int
    tested_on_all: bool
    all_nominal: bool
    path: pd.DataFrame
    references: pd.DataFrame
    stability: pd.Series
    p_value: float | None = None

    @property
    def runners_up(self) -> tuple[int, ...]:
        """The best-scoring other values of K."""
        scores = self.path["default_score"].drop(len(self.stability), errors="ignore").dropna()
        return tuple(scores.nlargest(RUNNER_UP_COUNT).index.tolist())

    def format_sentences(self, style: Style) -> tuple[str, ...]:
        """Return the sentences that follow the lead."""
        if self.tested_k == 1:
            return ()
        sentences = [self._format_verdict()]
        if len(self.stability) == 1:
            k = self.tested_k
            offer = f"The best segmentation has {k} groups; to get it, pass k={k}."
            return (*sentences, offer)
        unstable = self.stability.index[self.stability < MIN_STABILITY]
        if names := [style.get_display_name(label) for label in unstable]:
            sentences.append(f"Not stable under resampling: {format_list(names)}.")
        if self.runners_up and not self.k_given:
            sentences.append(f"The next best numbers of clusters: {format_list(self.runners_up)}.")
        return tuple(sentences)

    def _format_verdict(self) -> str:
        """Return the sentence that states the result of the structure test."""
        verdict = {
            "clear": "The structure is clear",
            "weak": "The structure is weak",
            "none": "There is no evidence of cluster structure",
        }[self.structure]
        if self.p_value is None:
            return f"{verdict}."
        null = "independent features" if self.all_nominal else "one population"
        p = f"= {self.p_value:.2g}" if self.p_value >= MIN_PRINTED_P_VALUE else "< 0.001"
        is_overlapping = self.structure == "weak" and self.p_value < MIN_PRINTED_P_VALUE
        return f"{verdict} (p {p} against {null}){', as the clusters overlap' * is_overlapping}."

    def build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables by name."""
        references = self.references.assign(k=self.tested_k)
        return {"number_of_clusters": self.path, "references": references}

    def build_section(self) -> Section:
        """Return the report section."""
        if self.tested_k == 1:
            parts: tuple[Element, ...] = (Paragraph("There are too few distinct rows to compare."),)
        else:
            features = "the features" if self.tested_on_all else "the related features"
            parts = (
                Figure(
                    "evidence",
                    "The explained share (left) and the score (right) of the best partition for "
                    "each number of clusters. The score is high where different methods agree, "
                    "the clusters stand apart, the gains level off and the model fits.",
                    partial(draw_evidence, self.path, self.tested_k),
                    (6.4, 2.6),
                    (PHONE_INCHES, 2.4),
                    data=self.path.rename_axis("k").reset_index(),
                ),
                Table(
                    "references",
                    f"How well {self.tested_k} groups fit, with and without structure",
                    self.references.rename(index=REFERENCE_LABELS),
                    note=f"Tables without clusters were simulated from {features}, with their "
                    "correlations, missing cells and category frequencies. All rows come from the "
                    "same short search, so the data's share differs from the final one.",
                ),
            )
        return Section("evidence", "How many clusters?", parts)
