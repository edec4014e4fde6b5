"""`cluster` and `fit_mixture` as scikit-learn estimators. They need the extra ``[sklearn]``."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mirkinstat.data.features.options import (
    Columns,
    Scale,
    TableLike,
    TransformMode,
    TransformName,
    WeightType,
)
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.errors import DataError
from mirkinstat.methods.partition.cluster import cluster
from mirkinstat.methods.partition.fit_mixture import fit_mixture
from mirkinstat.methods.partition.k_rules.options import KRuleName
lazy from mirkinstat.methods.partition.result import PartitionResult

try:
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "mirkinstat.estimators needs scikit-learn. Install it with: pip install scikit-learn",
        name=error.name,
    ) from error

__all__ = ["ITEXClustering", "ITEXMixture"]

Ordinal = Columns | Mapping[Any, Sequence[Any] | None]
Transform = TransformMode | Mapping[Any, TransformName] | None


class _PartitionEstimator(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]  # untyped bases
    """Fitting and prediction for a method that returns a `PartitionResult`."""

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. Weights are matched to rows by position, and y is ignored."""
        table = self._validate_table(X, is_fitting=True)
        options: Any = {
            "scale": self.scale,
            "features": self.features,
            "supplementary": self.supplementary,
            "nominal": self.nominal,
            "ordinal": self.ordinal,
            "transform": self.feature_transform,
        }
        # A method's defaults depend on which options it is given.
        options = {name: value for name, value in options.items() if value is not None}
        self.result_ = self._fit_table(table, options | self._build_weight_options(sample_weight))
        self._columns = table.columns
        self.labels_ = _convert_to_zero_based(self.result_.labels)
        self.n_clusters_ = self.result_.k
        self.cluster_centers_ = self.result_.centroids.reset_index(drop=True)
        self.inertia_ = self.result_.decomposition.residual
        return self

    def predict(self, X: TableLike) -> NDArray[np.int64]:
        """The cluster of each row of X, which has the columns of the fit in the same order."""
        table = self._validate_new_table(X)
        return _convert_to_zero_based(self.result_.predict(table))

    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        """Each row's probability of each label, or NaN where `predict` gives -1."""
        table = self._validate_new_table(X)
        return self.result_.predict_proba(table).to_numpy(np.float64, copy=True)

    @abstractmethod
    def _fit_table(self, table: pd.DataFrame, options: dict[str, Any]) -> PartitionResult:
        """Return the result of the estimator's method, given the table options that are set."""

    def _validate_new_table(self, X: TableLike) -> pd.DataFrame:
        """Return `X` as a validated frame with the column names of the fit."""
        check_is_fitted(self)
        return self._validate_table(X, is_fitting=False).set_axis(self._columns, axis=1)

    def _validate_table(self, X: TableLike, *, is_fitting: bool) -> pd.DataFrame:
        """Return `X` as a frame after scikit-learn's validation. A frame keeps its dtypes."""
        validated = validate_data(
            self,
            X,
            reset=is_fitting,
            skip_check_array=hasattr(X, "columns"),
            dtype=None,
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if is_fitting else 1,
        )
        return convert_to_frame(validated)

    def _build_weight_options(self, sample_weight: ArrayLike | None) -> dict[str, Any]:
        """Return the `weights` and `weight_type` keywords, or {} without weights."""
        if sample_weight is None:
            return {}
        weights = np.asarray(sample_weight, float)
        if not weights.any():
            raise DataError("Every sample weight is zero. Give at least two rows some weight.")
        inferred_type = "frequency" if (weights == weights.round()).all() else "sampling"
        return {"weights": weights, "weight_type": self.weight_type or inferred_type}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class ITEXClustering(_PartitionEstimator):
    """Find the clusters of a mixed table with missing values, and their number.

    The estimator scales and codes the columns itself, so it needs no scaler, encoder or imputer.

    Parameters
    ----------
    n_clusters
        The `k` of `cluster`: a number, or the name of a rule. By default it is chosen.
    model, min_cluster_size, scale, features, supplementary, nominal, ordinal, feature_weights
        As in `cluster`. The columns of an array are named by their positions.
    feature_transform
        The `transform` of `cluster`, a name that scikit-learn reserves.
    weight_type
        As in `cluster`. By default whole-number weights count repeated rows, as they do across
        scikit-learn, and other weights are sampling weights.
    random_state
        Seeds the random starts of a named rule. Otherwise the result does not depend on it.

    Attributes
    ----------
    labels_
        Each row's cluster, from 0. A row with no observed feature has -1.
    n_clusters_
        The number of clusters found.
    cluster_centers_
        A DataFrame of the centres in original units, a row per label.
    inertia_
        The residual L², in standardised units.
    result_
        The `PartitionResult`, with its tables and reports. Its cluster 1 is label 0.

    Examples
    --------
    >>> from mirkinstat.estimators import ITEXClustering
    >>> model = ITEXClustering(2).fit([[0.0], [0.5], [1.0], [8.5], [9.0]])
    >>> model.labels_.tolist(), model.predict([[7.0]]).tolist()
    ([0, 0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        n_clusters: int | KRuleName | None = None,
        *,
        model: Literal["auto", "kmeans", "mixture"] = "auto",
        min_cluster_size: float | None = None,
        scale: Scale | None = None,
        features: Columns = None,
        supplementary: Columns = None,
        nominal: Columns = None,
        ordinal: Ordinal = None,
        feature_transform: Transform = None,
        feature_weights: Mapping[Any, float] | None = None,
        weight_type: WeightType | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.model = model
        self.min_cluster_size = min_cluster_size
        self.scale = scale
        self.features = features
        self.supplementary = supplementary
        self.nominal = nominal
        self.ordinal = ordinal
        self.feature_transform = feature_transform
        self.feature_weights = feature_weights
        self.weight_type = weight_type
        self.random_state = random_state

    def _fit_table(self, table: pd.DataFrame, options: dict[str, Any]) -> PartitionResult:
        return cluster(
            table,
            self.n_clusters,
            model=self.model,
            min_cluster_size=self.min_cluster_size,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            feature_weights=self.feature_weights,
            **options,
        )


class ITEXMixture(_PartitionEstimator):
    """Fit latent classes or a Gaussian mixture to a mixed table with missing values.

    Its fitted attributes are those of `ITEXClustering`; `result_` has `log_likelihood` and `bic`.

    Parameters
    ----------
    n_clusters, covariance
        The `k` and `covariance` of `fit_mixture`. By default BIC chooses them.
    scale, features, supplementary, nominal, ordinal, feature_transform, weight_type
        As in `ITEXClustering`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        covariance: Literal["auto", "spherical", "diagonal", "tied", "full"] = "auto",
        scale: Scale | None = None,
        features: Columns = None,
        supplementary: Columns = None,
        nominal: Columns = None,
        ordinal: Ordinal = None,
        feature_transform: Transform = None,
        weight_type: WeightType | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance = covariance
        self.scale = scale
        self.features = features
        self.supplementary = supplementary
        self.nominal = nominal
        self.ordinal = ordinal
        self.feature_transform = feature_transform
        self.weight_type = weight_type

    def _fit_table(self, table: pd.DataFrame, options: dict[str, Any]) -> PartitionResult:
        return fit_mixture(table, self.n_clusters, self.covariance, **options)


def _convert_to_zero_based(labels: pd.Series) -> NDArray[np.int64]:
    """Return one-based `labels` as zero-based integers of shape (rows,), with -1 for missing."""
    return labels.fillna(0).to_numpy(np.int64) - 1
