"""Agreement measures for two partitions or two sets of centroids."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.spatial.distance import cdist

from mirkinstat.arrays import Floats, Ints
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.data.sources.source import Source
from mirkinstat.errors import DataError, make_unknown_name_error
from mirkinstat.methods.compare.result import ComparisonResult
from mirkinstat.report.numbers import format_count
from mirkinstat.results.base import ITEXResult

MAX_CELLS = 10_000_000


def compare(a: ITEXResult | ArrayLike, b: ITEXResult | ArrayLike) -> ComparisonResult:
    """Measure the agreement of two partitions of the same rows.

    With p_kl the proportions of the confusion table, the Mirkin–Cherny distance is
    Σp_k² + Σp_l² - 2Σp_kl², and Tchouproff's T² is (Σp_kl²/(p_k p_l) - 1) / √((K-1)(L-1)).

    Parameters
    ----------
    a, b
        Results that have `labels`, Series, or vectors. Two that have an index are aligned by
        it; a vector is matched by position. A row that lacks either label is left out.

    Returns
    -------
    ComparisonResult
        With `confusion`, `ari`, `mirkin_cherny`, `tchouproff` and `overlap`.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> ms.compare([1, 1, 2, 2], ["x", "x", "x", "y"]).mirkin_cherny
    0.375
    """
    first, second = _align_labellings(_extract_labels(a, "a"), _extract_labels(b, "b"))
    is_labelled = first.notna().to_numpy() & second.notna().to_numpy()
    if not is_labelled.any():
        raise DataError("No row has a label in both a and b. Give two labellings of the same rows.")
    confusion = _build_confusion_table(
        first[is_labelled], second[is_labelled], _get_partition_names(a, b)
    )
    counts = confusion.to_numpy(float)
    n, row_totals, column_totals = (
        counts.sum(),
        counts.sum(axis=1, keepdims=True),
        counts.sum(axis=0),
    )
    row_profiles = counts / row_totals
    chi2 = (row_totals * np.square(row_profiles - column_totals / n) * n / column_totals).sum(
        axis=1
    )
    residual = float((counts * (1 - row_profiles) * n / column_totals).sum())
    degrees_of_freedom = (len(row_totals) - 1) * (len(column_totals) - 1)
    notes = [
        "Rows that lack a label in a or b, which are left out: "
        f"{format_count(int((~is_labelled).sum()))}."
    ]
    return ComparisonResult(
        method="compare",
        title="Two partitions compared",
        decomposition=Decomposition(
            float(n * (len(column_totals) - 1)),
            pd.Series(chi2, confusion.index, name="contribution"),
            residual,
        ),
        notes=() if is_labelled.all() else tuple(notes),
        confusion=confusion,
        ari=compute_adjusted_rand_index(confusion.to_numpy()),
        mirkin_cherny=float(
            ((row_totals**2).sum() + (column_totals**2).sum() - 2 * (counts**2).sum()) / n**2
        ),
        tchouproff=float(chi2.sum() / n / np.sqrt(degrees_of_freedom))
        if degrees_of_freedom
        else np.nan,
        overlap=float((counts * (row_profiles + counts / column_totals)).sum() / (2 * n)),
    )


def compute_adjusted_rand_index(counts: Ints) -> float:
    """Return the adjusted Rand index of a (K, L) confusion table, in exact arithmetic."""
    tables = (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    a, b, c, h = (int((n * (n - 1) // 2).sum()) for n in tables)
    return 1.0 if a == b == c else 2 * (a * h - b * c) / ((b + c) * h - 2 * b * c)


def _extract_labels(labelling: Any, name: str) -> Any:
    """Return the labels as a Series if they have an index, else as a pandas array."""
    if isinstance(labelling, ITEXResult):
        if not hasattr(labelling, "labels"):
            raise DataError(
                f"{name} is a result of {labelling.method}, which has no single partition. "
                "Give labels, such as those of a hierarchy's cut(k)."
            )
        labelling = labelling.labels
    if type(labelling).__module__.startswith("dask"):
        labelling = labelling.compute()
    if isinstance(labelling, pd.DataFrame) and labelling.shape[1] == 1:
        labelling = labelling.iloc[:, 0]
    if isinstance(labelling, pd.Series):
        return labelling
    if np.asarray(labelling, object if isinstance(labelling, list | tuple) else None).ndim != 1:
        raise DataError(
            f"{name} must hold one label per row; got a {type(labelling).__name__} that does not. "
            "Give a result, a Series or a vector."
        )
    return convert_to_frame({name: labelling})[name].array


def _get_partition_names(a: Any, b: Any) -> tuple[str, str]:
    """Return each input's method or Series name, or ("a", "b") if the two names are equal."""
    names = (x.method if isinstance(x, ITEXResult) else getattr(x, "name", None) for x in (a, b))
    first, second = (
        x if isinstance(x, str) else fallback for x, fallback in zip(names, "ab", strict=True)
    )
    return ("a", "b") if first == second else (first, second)


def _align_labellings(a: Any, b: Any) -> tuple[pd.Series, pd.Series]:
    """Return two Series in the same row order, matched by index or else by position."""
    if isinstance(a, pd.Series) and isinstance(b, pd.Series):
        if not a.index.equals(b.index) and len(
            unmatched := _find_unmatched_labels(a.index, b.index)
        ):
            raise DataError(
                f"Only one of a and b has the row {unmatched[0]}. Give both the same rows, as in "
                "b.loc[a.index], or pass .to_numpy() to match rows by position."
            )
        return a, _align_series(b, a.index, "b")
    if len(a) != len(b):
        raise DataError(f"a has {len(a):,} labels and b has {len(b):,}. Give one each per row.")
    return pd.Series(a), pd.Series(b)


def _find_unmatched_labels(a: pd.Index, b: pd.Index) -> pd.Index:
    """Return the symmetric difference of two indexes."""
    return a.to_flat_index().symmetric_difference(b.to_flat_index(), sort=False)


def _align_series(series: pd.Series, index: pd.Index, name: str) -> pd.Series:
    """Return `series` reordered to `index`. `name` is the parameter named in errors."""
    source = Source(pd.DataFrame(index=index))
    return source.get_column_sample(source.resolve_column(name, series))


def _build_confusion_table(a: pd.Series, b: pd.Series, names: tuple[str, str]) -> pd.DataFrame:
    """Return the (K, L) table of counts, with sorted labels and axes named by `names`."""
    (row_codes, row_labels), (column_codes, column_labels) = (
        pd.factorize(labels, sort=True) for labels in (a, b)
    )
    if (cell_count := len(row_labels) * len(column_labels)) > MAX_CELLS:
        raise DataError(
            f"a has {len(row_labels):,} distinct labels and b has {len(column_labels):,}: a "
            f"confusion table holds at most {MAX_CELLS:,} cells. Give cluster labels, not ids or "
            "measurements."
        )
    counts = np.bincount(
        row_codes * len(column_labels) + column_codes, minlength=cell_count
    ).reshape(len(row_labels), -1)
    return pd.DataFrame(
        counts,
        pd.Index(row_labels.tolist(), name=names[0]),
        pd.Index(column_labels.tolist(), name=names[1]),
    )


def centroid_distance(
    true: ArrayLike,
    found: ArrayLike,
    true_sizes: ArrayLike | None = None,
    found_sizes: ArrayLike | None = None,
    *,
    norm: Literal["l2", "l1"] = "l2",
) -> float:
    """Measure how far found centroids lie from true ones: assign, measure, average.

    Each true centroid g_k takes its nearest found one, and each found one that is left goes to
    its nearest g_k. With E_k those of g_k, and p and q the clusters' proportions, the distance
    is Σ_k p_k · Σ_{j∈E_k} q_j d(g_k, e_j) / Σ_{j∈E_k} q_j. It is not symmetric.

    Parameters
    ----------
    true, found
        Centroids, a row each, in the same units. Two frames are aligned by column name, and a
        plain vector is centroids of one feature.
    true_sizes, found_sizes
        The clusters' sizes or proportions. By default, equal.
    norm
        "l2" is the squared Euclidean distance, and "l1" the city-block distance.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> round(ms.centroid_distance([0, 10], [1, -2, 13], [0.6, 0.4], [0.3, 0.2, 0.5]), 2)
    4.92
    """
    if norm not in ("l2", "l1"):
        raise make_unknown_name_error("norm", norm, ("l2", "l1"))
    if isinstance(true, pd.DataFrame) and isinstance(found, pd.DataFrame):
        if len(unmatched := _find_unmatched_labels(true.columns, found.columns)):
            raise DataError(
                f"Only one set of centroids has the column {unmatched[0]!r}. Drop or add it."
            )
        found = found[true.columns]
    g, p = _validate_centroids(true, true_sizes, "true")
    e, q = _validate_centroids(found, found_sizes, "found")
    if g.shape[1] != e.shape[1]:
        raise DataError(
            f"true has {g.shape[1]} features and found has {e.shape[1]}. Give both the same."
        )
    distances = cdist(g, e, "sqeuclidean") if norm == "l2" else cdist(g, e, "cityblock")
    assigned = distances.argmin(axis=1)[:, None] == np.arange(len(e))
    unused = np.flatnonzero(~assigned.any(axis=0))
    assigned[distances.argmin(axis=0)[unused], unused] = True
    return float(p @ ((assigned * distances) @ q / (assigned @ q)) / p.sum())


def _validate_centroids(centroids: Any, sizes: Any, name: str) -> tuple[Floats, Floats]:
    """Return the (k, features) centroids and their (k,) positive weights."""
    if isinstance(sizes, pd.Series) and isinstance(centroids, pd.DataFrame):
        sizes = _align_series(sizes, centroids.index, f"{name}_sizes")
    centres = _convert_to_finite_array(centroids, name)
    if centres.ndim not in (1, 2) or not centres.size:
        raise DataError(f"{name} has shape {centres.shape}. Give a row per centroid.")
    weights = (
        np.ones(len(centres)) if sizes is None else _convert_to_finite_array(sizes, f"{name}_sizes")
    )
    if weights.shape != (len(centres),) or (weights <= 0).any():
        raise DataError(
            f"{name}_sizes is {weights}. Give a positive size for each of {len(centres)} centroids."
        )
    return centres.reshape(len(centres), -1), weights


def _convert_to_finite_array(values: Any, name: str) -> Floats:
    """Return `values` as a float array, or raise DataError naming the parameter `name`."""
    try:
        return np.asarray_chkfinite(values, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be finite numbers alone ({error}).") from error
