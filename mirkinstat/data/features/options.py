"""Options that several methods share."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypedDict

# A pandas, Polars, Arrow, R or Dask data frame, or a two-dimensional array.
TableLike = Any
# A Series, an array or a list, with a value per row.
Vector = Any
Columns = Sequence[Hashable] | str | None
Scale = Literal["balanced", "range", "std", "poisson", "none"]
WeightType = Literal["sampling", "frequency"]
TransformMode = Literal["auto", "none"]
TransformName = Literal["log", "rank", "none"]
Shift = Literal["mean", "modularity"]


class TableOptions(TypedDict, total=False):
    scale: Scale
    features: Columns
    supplementary: Columns
    nominal: Columns
    ordinal: Columns | Mapping[Any, Sequence[Any] | None]
    weights: str | Vector | None
    weight_type: WeightType
    transform: TransformMode | Mapping[Any, TransformName]
    feature_weights: Mapping[Any, float] | None
    variable_labels: Mapping[Any, str] | None


TABLE_DEFAULTS: dict[str, Any] = dict.fromkeys(TableOptions.__annotations__) | {
    "scale": "balanced",
    "weight_type": "sampling",
    "transform": "none",
}

TABLE_DOC = """\
scale
    How features are made comparable. "balanced" divides by a range that a wild cell cannot
    stretch and keeps nominal features from drowning the others; "range" and "std" divide by
    the range and the standard deviation; "poisson" makes contributions Nη² and χ²; "none"
    only centres.
features
    The columns to analyse. By default, every usable column.
supplementary
    Columns that are described but take no part in the fit.
nominal
    Columns whose values are unordered categories, such as numeric codes.
ordinal
    Columns whose values are ordered levels, or a mapping from a column to its levels in ascending
    order. Common response scales and numeric bands are ordered without it.
weights
    Row weights: a column name, or a vector.
weight_type
    "sampling" weights matter only relative to each other; "frequency" weights count
    identical rows.
transform
    "auto" takes logs of strongly skewed features before scaling, and "none" does not. A mapping
    gives a column "log", "rank" (normal scores) or "none", and leaves the others at the default.
    Means, rules and tests stay in original units.
feature_weights
    A mapping from a column to a multiplier of its squared distances. 0 makes it supplementary.
variable_labels
    A mapping from a column to its name in reports. It adds to the labels that a file declares."""
