"""The format-independent model of a report.

Strings are plain text, which the writers escape. Numbers are unformatted.
"""

import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import pandas as pd
lazy import matplotlib.figure

PHONE_INCHES = 4.4

Statistic = Literal["mean", "median", "count", "top_two"]
Statistics = Statistic | Mapping[Any, Statistic]  # for all features, or by feature name

# An alias is evaluated lazily; in a dataclass field this annotation would import matplotlib.
type DrawFunction = Callable[[matplotlib.figure.Figure], None]


@dataclass(frozen=True)
class Style:
    """The user options that a result needs to build its report."""

    digits: int = 3
    names: Mapping[Hashable, str] = field(default_factory=dict)
    is_untruncated: bool = False  # the option `table` is set, which disables truncation
    named: dict[str, str] = field(default_factory=dict, compare=False)  # display name by label
    variable_labels: Mapping[Hashable, str] = field(default_factory=dict)  # by feature name
    statistics: Statistics | None = None

    def get_feature_label(self, name: Hashable) -> Hashable:
        """Return the feature `name`, or the coordinate "name=level", with its variable label."""
        if isinstance(name, str) and name not in self.variable_labels:
            feature, separator, level = name.partition("=")
            return self.variable_labels.get(feature, feature) + separator + level
        return self.variable_labels.get(name, name)

    def label_features(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with variable labels on each axis level that is named "feature"."""
        axis: Any
        for axis, labels in enumerate(frame.axes):
            if self.variable_labels and "feature" in labels.names:
                level = "feature" if labels.nlevels > 1 else None
                frame = frame.rename(self.get_feature_label, axis=axis, level=level)
        return frame

    def get_limit(self, limit: int) -> int:
        """Return `limit` on a table's rows, columns or cells, or `sys.maxsize` if untruncated."""
        return sys.maxsize if self.is_untruncated else limit

    def get_display_name(self, label: Hashable, noun: str = "Cluster") -> str:
        """Return and record a display name: the user's, else "Cluster 3", else `label`."""
        default_name = f"{noun} {label}" if pd.api.types.is_integer(label) else str(label)
        self.named[str(label)] = name = self.get_custom_name(label) or default_name
        return name

    def get_custom_name(self, label: Hashable) -> str | None:
        """Return the user's name for `label`, or None. Keys from R and the CLI are strings."""
        return self.names.get(label) or self.names.get(str(label))


@dataclass(frozen=True)
class Paragraph:
    """A paragraph. The role "lead" opens the report, and "note" uses a smaller font."""

    text: str
    role: Literal["lead", "body", "note"] = "body"


@dataclass(frozen=True)
class Item:
    """A list item, with lines of detail and the palette index of its colour."""

    text: str
    details: tuple[str, ...] = ()
    colour: int | None = None


@dataclass(frozen=True)
class Items:
    """A list."""

    items: tuple[Item, ...]


@dataclass(frozen=True)
class Cell:
    """A cell with its own glossary term and a secondary value: 217.2 (6.5), or 124 (36%).

    If `aside_term` is None or equals `term`, `aside` has the units and decimals of `value`.
    A pair as `aside` is an interval: 12 [4, 31]. `shade`, from -1 to 1, colours the cell.
    """

    value: object
    term: str
    aside: object = None
    aside_term: str | None = None
    shade: float = 0.0


@dataclass(frozen=True)
class Table:
    """A frame with a caption.

    Attributes
    ----------
    name
        Its key in ``result.tables``, by which a LaTeX fragment is requested.
    frame
        Numbers, text, dates or `Cell`. With a two-level index, the first level heads row groups.
        A row label that starts with an em space is indented.
    term
        The glossary term of all cells, where the columns are data such as features or clusters.
        Without it, each column is named by its glossary term.
    shade
        Shade cells by size: in one hue, or in two by sign. Totals are not shaded.
    total_rows, total_columns
        How many of the last rows and columns are totals, separated by a rule.
    colours
        The palette index of the rows or columns that represent clusters, by label.
    units
        Which numbers are one quantity and so share their decimals. By default all of a shaded
        table, each column where columns are terms, and otherwise whichever vary less in size.
    """

    name: str
    caption: str
    frame: pd.DataFrame
    term: str | None = None
    shade: Literal["size", "sign"] | None = None
    total_rows: int = 0
    total_columns: int = 0
    colours: Mapping[Hashable, int] = field(default_factory=dict)
    note: str = ""
    units: Literal["table", "rows", "columns"] | None = None


@dataclass(frozen=True)
class Figure:
    """A figure, drawn only when an output format needs it.

    Attributes
    ----------
    draw
        Draws on an empty matplotlib figure.
    size
        The width and height in inches.
    compact
        A legible size, `PHONE_INCHES` wide, that HTML uses so that the figure fits a phone.
        If None, the figure scrolls horizontally on narrow screens.
    data
        The tidy frame that `draw` plots, for other renderers such as ggplot2 or a browser.
    """

    name: str
    caption: str
    draw: DrawFunction
    size: tuple[float, float] = (6.4, 4.0)
    compact: tuple[float, float] | None = None
    data: pd.DataFrame = field(kw_only=True, compare=False)


Element = Paragraph | Items | Table | Figure


@dataclass(frozen=True)
class Section:
    """A part of the report, which users select by `name`. Appendices follow the main part."""

    name: str
    title: str
    elements: tuple[Element, ...]
    is_appendix: bool = False


@dataclass(frozen=True)
class Document:
    """A whole report."""

    title: str
    sections: tuple[Section, ...]

    @property
    def first_appendix(self) -> str | None:
        """The name of the appendix that starts a new page after the main part, if there is one."""
        pairs = pairwise(self.sections)
        return next((b.name for a, b in pairs if b.is_appendix and not a.is_appendix), None)

    @property
    def tables(self) -> dict[str, Table]:
        """Its tables by name, in order."""
        return {part.name: part for part in self._list_elements() if isinstance(part, Table)}

    @property
    def figures(self) -> dict[str, Figure]:
        """Its figures by name, in order."""
        return {part.name: part for part in self._list_elements() if isinstance(part, Figure)}

    def _list_elements(self) -> list[Element]:
        """Return the elements of all sections, in order."""
        return [element for section in self.sections for element in section.elements]
