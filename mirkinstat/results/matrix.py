"""The base class of results on a matrix, whose reports show its columns' variable labels."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self

import pandas as pd

from mirkinstat.data.sources.frames import get_mapping
from mirkinstat.data.text.spellings import normalise_text
from mirkinstat.results.base import ITEXResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MatrixResult(ITEXResult):
    """A result on a matrix, a contingency table or similarities.

    Attributes
    ----------
    column_labels
        The variable label of each input column, or "". None if no column has one.
    """

    column_labels: pd.Series | None = None

    @property
    def variable_labels(self) -> dict[Hashable, str]:
        """The text that reports show for a column, by name. `tables` keep the names."""
        if self.column_labels is None:
            return {}
        return {name: label for name, label in self.column_labels.items() if label}

    def _attach_variable_labels(self, data: Any) -> Self:
        """Return a copy with the variable labels of `data`. A repeated one gets the column name."""
        if not isinstance(data, pd.DataFrame):
            return self
        if not (given := get_mapping(data.attrs, "variable_labels")):
            return self
        names = data.columns.to_flat_index().unique()
        texts = {name: normalise_text(str(given.get(name) or "")) for name in names}
        is_repeated = pd.Index([text or str(name) for name, text in texts.items()]).duplicated(
            False
        )
        labels = [
            f"{text} ({name})" if text and repeated else text
            for (name, text), repeated in zip(texts.items(), is_repeated, strict=True)
        ]
        return replace(self, column_labels=pd.Series(labels, names))

    def _apply_variable_labels(self) -> Self:
        if self.column_labels is None:
            return self
        labels = {name: label or name for name, label in self.column_labels.items()}
        labelled: Self = _relabel_axes(replace(self, column_labels=None), labels)
        return labelled


def _relabel_axes(value: Any, labels: Mapping[Hashable, Hashable]) -> Any:
    """Return `value` with `labels` on each axis that lists input columns, or is named after one."""
    if isinstance(value, pd.Index):
        if value.name in labels:
            return value.rename(labels[value.name])
        is_column_list = all(isinstance(name, str) and name in labels for name in value)
        return value.map(labels.get) if is_column_list else value
    if isinstance(value, pd.DataFrame):
        value = value.set_axis(_relabel_axes(value.columns, labels), axis=1)
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.set_axis(_relabel_axes(value.index, labels))
    if is_dataclass(value) and not isinstance(value, type):
        names = [
            field.name for field in fields(value) if field.name not in ("decomposition", "tree")
        ]
        return replace(value, **{n: _relabel_axes(getattr(value, n), labels) for n in names})
    return value
