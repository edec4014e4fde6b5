"""The interpretation of a labelling that the user brings."""

from typing import Any, Unpack

from numpy.typing import ArrayLike
lazy import pandas as pd

from mirkinstat.data.features.options import TableLike, TableOptions
from mirkinstat.errors import DataError
from mirkinstat.methods import public_method
lazy from mirkinstat.data.features.roles import assign_roles
lazy from mirkinstat.data.features.table import prepare_table
lazy from mirkinstat.data.sources.factory import open_source
lazy from mirkinstat.data.sources.frames import convert_to_frame
lazy from mirkinstat.data.sources.source import Source
lazy from mirkinstat.methods.partition.builder import build_partition
lazy from mirkinstat.methods.partition.result import PartitionResult

MAX_MEAN_OFFSET = 0.5  # in standard deviations


@public_method
def explain(
    data: TableLike,
    labels: str | ArrayLike,
    *,
    independent_labels: bool = False,
    **options: Unpack[TableOptions],
) -> "PartitionResult":
    """Say what sets apart the groups of any labelling.

    With c_kv the standardised mean of feature v in group k, of size N_k, the scatter splits as
    T = Σ N_k·c_kv² + L². A quantitative feature contributes η² times its scatter, and a nominal
    one χ² or the numerator of Goodman–Kruskal tau-b, according to the scale.

    Parameters
    ----------
    data
        A table with a row per entity.
    labels
        The groups: a column name, or a vector with a label per row. A fitted scikit-learn model
        or a partition stands for its labels.
    independent_labels
        Declare that the labels were not derived from the features, as with a trial's arms. Only
        then are the active features tested.
    {table options}

    Returns
    -------
    PartitionResult
        The groups, and what sets each one apart.

    References
    ----------
    Mirkin, B. (2006). Iterative Extraction (ITEX SEFIT (1990)): Extensions of Principal
    Component Analysis. Birkbeck.

    Examples
    --------
    >>> import mirkinstat as ms
    >>> result = ms.explain(ms.datasets.load("masterpieces"), "author", scale="std")
    >>> result.decomposition.contributions.round(2).to_dict()
    {'Dickens': 6.01, 'Tolstoy': 9.24, 'Twain': 7.15}
    """
    if labels is None:
        raise DataError("labels is None. Give a column name, or a vector with a label per row.")
    source = open_source(data)
    labels = _extract_labels(labels, source, options)
    given_labels = source.get_column_sample(source.resolve_column("labels", labels), nominal=True)
    if given_labels.name not in source.columns:
        given_labels = given_labels.rename(getattr(labels, "name", None))
    return build_partition(
        prepare_table(data, options, labels=labels),
        "explain",
        given_labels=given_labels,
        independent_labels=independent_labels,
    )


def _extract_labels(labels: Any, source: Source, options: TableOptions) -> Any:
    """Return the label vector of a partition, a fitted model or a single-column table."""
    if isinstance(labels, PartitionResult):
        return labels.labels
    if getattr(labels, "shape", ())[1:] == (1,):
        return (
            labels.iloc[:, 0]
            if hasattr(labels, "iloc")
            else convert_to_frame(labels).iloc[:, 0].array
        )
    if hasattr(labels, "fit") and hasattr(labels, "labels_"):
        return labels.labels_
    if hasattr(labels, "fit") and hasattr(labels, "predict"):
        return _predict_labels(labels, source, options)
    return labels


def _predict_labels(model: Any, source: Source, options: TableOptions) -> Any:
    """Return the labels from a scikit-learn `model` that stores none, such as a mixture."""
    remedy = "Pass model.predict(X) as labels, where X is the table that it was fitted on."
    if not isinstance(frame := source.frame, pd.DataFrame):
        raise DataError(f"labels cannot be a {type(model).__name__} on Dask. {remedy}")
    try:
        if hasattr(model, "feature_names_in_"):
            inputs = frame[list(model.feature_names_in_)]
        else:
            inputs = frame.select_dtypes(["number", "bool"])
            if inputs.shape[1] != getattr(model, "n_features_in_", None):
                roles = assign_roles(open_source(frame), options)
                inputs = inputs.loc[:, inputs.columns.isin([f.name for f in roles.active])]
        labels = model.predict(inputs if hasattr(model, "feature_names_in_") else inputs.to_numpy())
    except (KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"labels cannot predict the rows of data: {cause}. {remedy}") from error
    if hasattr(model, "means_") and hasattr(model, "weights_"):
        # A mixture's overall mean equals that of its input, which reveals any rescaling.
        offsets = (inputs.mean() - model.weights_ @ model.means_).abs()
        for name in inputs.columns[offsets > MAX_MEAN_OFFSET * inputs.std() + 1e-6][:1]:
            raise DataError(f"labels was fitted on another scale of column {name!r}. {remedy}")
    return labels
