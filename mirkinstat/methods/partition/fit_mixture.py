"""Latent classes, latent profiles and Gaussian mixtures."""

from typing import Literal, Unpack

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError, check_k
from mirkinstat.methods import document_defaults, public_method
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.engines.mixture.selection import select_mixture
lazy from mirkinstat.methods.partition.builder import build_partition
lazy from mirkinstat.methods.partition.mixture_summary import (
    MixtureSummary,
    build_mixture_notes,
    get_covariance,
)
lazy from mirkinstat.methods.partition.result import PartitionResult

MAX_K = 100


@document_defaults(transform="auto")
@public_method
def fit_mixture(
    data: TableLike,
    k: int | None = None,
    covariance: Literal["auto", "spherical", "diagonal", "tied", "full"] = "auto",
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Fit latent classes or a Gaussian mixture, with each row's membership probabilities.

    The density is Σ π_k·N(x; μ_k, Σ_k)·Π p_kv(level). Quantitative and ordinal features are
    Gaussian, and nominal and two-valued ones are multinomial. Missing cells are marginalised.
    The decomposition and the tables describe the most probable labels.

    Parameters
    ----------
    data
        A table with a row per entity.
    k
        The number of components. By default, that of least BIC.
    covariance
        Σ_k is a multiple of I ("spherical"), "diagonal", the same for all components ("tied") or
        unrestricted ("full"). By default, that of least BIC. "spherical" refers to z-scores,
        unless `scale` is given.
    {table options}

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.fit_mixture(ms.datasets.load("iris"), 3, "full", supplementary="Species")
    >>> round(result.log_likelihood, 1)
    -180.2

    References
    ----------
    Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from incomplete data
    via the EM algorithm. Journal of the Royal Statistical Society B, 39, 1–38.
    """
    check_k(k, MAX_K)
    check_no_feature_weights(options)
    table = prepare_table(data, options, default_transform="auto")
    selection = select_mixture(
        table, k, None if covariance == "auto" else covariance, keep_units="scale" in options
    )
    notes = build_mixture_notes(table, selection.classifier)
    if selection.sample_size:
        notes.append(
            f"The table of candidates is for {selection.sample_size:,} rows, chosen by their "
            "content. The chosen model was then fitted to all rows."
        )
    if not selection.fit.converged:
        notes.append(f"EM stopped after {selection.fit.iterations:,} steps without converging.")
    summary = MixtureSummary(
        covariance=get_covariance(selection.classifier),
        iterations=selection.fit.iterations,
        converged=selection.fit.converged,
        log_likelihood=selection.criteria["log_likelihood"],
        bic=selection.criteria["bic"],
        entropy=selection.criteria["entropy"],
        candidates=selection.candidates,
    )
    return build_partition(
        table, "fit_mixture", classifier=selection.classifier, mixture=summary, notes=notes
    )


def check_no_feature_weights(options: TableOptions) -> None:
    """Raise `DataError` if a feature has a weight other than 0 or 1."""
    if has_feature_weights(options):
        raise DataError(
            "feature_weights other than 0 and 1 do not apply to a mixture, which estimates each "
            'feature\'s spread. Use cluster with model="kmeans", or leave them out.'
        )


def has_feature_weights(options: TableOptions) -> bool:
    """Return whether a feature has a weight other than 0 or 1."""
    return any(
        weight not in (0, 1) for weight in dict(options.get("feature_weights") or {}).values()
    )
