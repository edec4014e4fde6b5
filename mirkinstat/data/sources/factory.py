"""Selection of the `Source` implementation for an input table."""

from collections.abc import Sequence
from typing import Any

from mirkinstat.data.features.feature import Feature
from mirkinstat.data.sources.frames import convert_to_frame
from mirkinstat.data.sources.source import Source
lazy from mirkinstat.data.sources.dask_source import DaskSource
lazy from mirkinstat.data.sources.r_objects import convert_r_features


def open_source(data: Any, fitted_features: Sequence[Feature] = ()) -> Source:
    """Return a `Source` for any supported table. For prediction, pass `fitted_features`."""
    if type(data).__module__.startswith("rpy2"):
        return Source(convert_r_features(data, fitted_features))
    if type(data).__module__.startswith("dask"):
        return DaskSource(data)
    source = Source(convert_to_frame(data))
    source.restore_codes(fitted_features)
    return source
