"""What a result records of its mixture: convergence, fit statistics and the candidates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirkinstat.core.frozen import Frozen
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.errors import join_truncated
from mirkinstat.report.document import Element, Paragraph, Section, Table
lazy from mirkinstat.engines.mixture.classifier import MixtureClassifier
lazy from mirkinstat.engines.mixture.outliers import list_outlier_cells

COVARIANCE_PHRASES = {
    "spherical": "one variance per cluster",
    "diagonal": "independent features within each cluster",
    "tied": "one covariance matrix shared by all clusters",
    "full": "a covariance matrix per cluster",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class MixtureSummary(Frozen):
    """The EM run behind a partition.

    Attributes
    ----------
    covariance
        None for latent classes, which have no Gaussian feature.
    log_likelihood, bic, entropy, candidates
        From `fit_mixture` alone: `cluster` regularises its mixtures, and may leave features out.
    """

    covariance: str | None
    iterations: int
    converged: bool
    log_likelihood: float | None = None
    bic: float | None = None
    entropy: float | None = None
    candidates: pd.DataFrame | None = None

    @property
    def description(self) -> str:
        """The model as a noun phrase."""
        if self.covariance is None:
            return "a latent class model"
        return f"a Gaussian mixture with {COVARIANCE_PHRASES[self.covariance]}"

    def build_tables(self) -> dict[str, pd.DataFrame]:
        """Return the table of candidates by name, if there is one."""
        return {} if self.candidates is None else {"candidates": self.candidates}

    def build_sections(self) -> tuple[Section, ...]:
        """Return the report section on the candidates, if there are any."""
        if self.candidates is None:
            return ()
        state = "converged" if self.converged else "stopped without converging"
        is_chosen = len(self.candidates) > 1
        elements: tuple[Element, ...] = (
            Paragraph(
                f"The model is {self.description}. EM {state} after {self.iterations:,} steps."
            ),
            Table(
                "candidates",
                "The models that were compared" if is_chosen else "The fit of the model",
                self.candidates,
                note="The lowest BIC is chosen." if is_chosen else "",
            ),
        )
        return (Section("model", "Which model?", elements),)


def get_covariance(classifier: MixtureClassifier) -> str | None:
    """Return the covariance structure, or None if no feature is Gaussian."""
    return classifier.covariance if np.size(classifier.means) else None


def build_mixture_notes(table: FeatureTable, classifier: MixtureClassifier) -> list[str]:
    """Return the notes on outlier cells and on principal components."""
    notes, emissions = [], classifier.emissions
    cells, count = list_outlier_cells(table, emissions)
    if count:
        notes.append(
            "Outliers, which count as missing when rows are assigned but stay in the profiles: "
            f"{join_truncated(cells, len(cells), count)}."
        )
    if emissions.projection is not None:
        feature_count, component_count = emissions.projection.shape
        notes.append(
            f"The mixture was fitted to the first {component_count} principal components of "
            f"{feature_count:,} quantitative features, in which a missing cell counts as the mean."
        )
    return notes
