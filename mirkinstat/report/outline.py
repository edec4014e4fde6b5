"""Assembly of a report, a summary or a standalone table from a result's sections."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import pandas as pd

from mirkinstat.errors import make_unknown_name_error
from mirkinstat.report import glossary
from mirkinstat.report.document import Document, Element, Item, Items, Section, Style, Table
from mirkinstat.report.truncation import MAX_ITEMS, truncate_document, truncate_items

TREATMENT_TITLE = "How the data were treated"
TERM_INDEX_NAMES = {"cluster", "component", "axis", "box", "layer", "term"}
MAX_SUMMARY_ITEMS, MAX_SUMMARY_NOTES, MAX_SUMMARY_ROWS = 25, 5, 30


def assemble_sections(
    finding: tuple[Element, ...], sections: tuple[Section, ...], notes: tuple[str, ...]
) -> tuple[Section, ...]:
    """Return the finding, `sections`, and last the "treatment" section, led by `notes`."""
    treatment = _build_note_list(notes, MAX_ITEMS - 1)
    for section in sections:
        treatment += section.elements if section.name == "treatment" else ()
    return (
        Section("finding", "", finding),
        *(section for section in sections if section.name != "treatment"),
        Section("treatment", TREATMENT_TITLE, treatment, any(s.is_appendix for s in sections)),
    )


def label_tables(sections: tuple[Section, ...], style: Style) -> tuple[Section, ...]:
    """Return `sections` with variable labels in place of the feature names of their tables."""

    def label_element(element: Element) -> Element:
        if not isinstance(element, Table):
            return element
        return replace(element, frame=style.label_features(element.frame))

    return tuple(replace(s, elements=tuple(map(label_element, s.elements))) for s in sections)


def select_sections(
    sections: tuple[Section, ...], names: str | Sequence[str] | None
) -> tuple[Section, ...]:
    """Return the sections in `names`, in that order, or all non-empty ones if it is None."""
    if names is None:
        return _letter_appendices(section for section in sections if section.elements)
    by_name = {section.name: section for section in sections}
    requested = dict.fromkeys([names] if isinstance(names, str) else names)
    for name in requested:
        if name not in by_name:
            raise make_unknown_name_error("section", name, by_name)
    return tuple(replace(by_name[name], is_appendix=False) for name in requested)


def _letter_appendices(sections: Iterable[Section]) -> tuple[Section, ...]:
    """Return `sections` with "Appendix A." and so on before the title of each appendix."""
    letters = iter(ascii_uppercase)
    return tuple(
        replace(s, title=f"Appendix {next(letters)}. {s.title}") if s.is_appendix else s
        for s in sections
    )


def build_summary_document(
    title: str,
    finding: tuple[Element, ...],
    notes: tuple[str, ...],
    sections: tuple[Section, ...] = (),
) -> Document:
    """Return a document of the finding, the "clusters" or else first table, and the first notes."""
    truncated_finding = [
        truncate_items(part, MAX_SUMMARY_ITEMS) if isinstance(part, Items) else part
        for part in finding
    ]
    tables = Document(title, sections).tables
    first_table = [tables["clusters"]] if "clusters" in tables else list(tables.values())[:1]
    parts = (
        Section("finding", "", (*truncated_finding, *first_table)),
        Section("treatment", "Notes", _build_note_list(notes, MAX_SUMMARY_NOTES)),
    )
    return truncate_document(Document(title, parts), MAX_SUMMARY_ROWS)


def get_full_table(
    name: str,
    sections: tuple[Section, ...],
    frames: Mapping[str, pd.DataFrame],
    style: Style,
    caption: str | None,
) -> Table:
    """Return the report's table `name`, or one built from `frames` if it is absent or partial."""
    report_tables = Document("", sections).tables
    if name not in report_tables and name not in frames:
        raise make_unknown_name_error("table", name, {**frames, **report_tables})
    table = report_tables.get(name)
    if table is None or (name in frames and _is_excerpt(table.frame, frames[name])):
        table = _create_default_table(name, frames[name], style)
    return replace(table, caption=caption or table.caption)


def _is_excerpt(displayed: pd.DataFrame, full: pd.DataFrame) -> bool:
    """Return whether `displayed` has the layout of `full` but fewer rows."""
    is_same_layout = displayed.index.nlevels == full.index.nlevels and (
        displayed.shape[1] == full.shape[1] or set(displayed.columns) <= set(full.columns)
    )
    return is_same_layout and len(displayed) < len(full)


def rename_terms(
    frame: pd.DataFrame, get_name: Callable[[Hashable, str], Hashable]
) -> pd.DataFrame:
    """Return `frame` with each cluster or term label replaced by `get_name(label, noun)`."""
    axis: Any
    for axis, labels in enumerate(frame.axes):
        for noun in TERM_INDEX_NAMES.intersection(labels.names):
            level = labels.unique(noun)
            names = {label: get_name(label, noun.capitalize()) for label in level}
            frame = frame.rename(names, axis=axis, level=noun)
    return frame


def _create_default_table(name: str, frame: pd.DataFrame, style: Style) -> Table:
    """Return `frame` as a table with the user's names and a caption derived from `name`."""
    frame = style.label_features(rename_terms(frame, style.get_display_name))
    # Require a majority, since a feature may share its name with a glossary term.
    are_terms = 2 * sum(column in glossary.load_terms() for column in frame) > frame.shape[1]
    total_row_count = 3 if name == "decomposition" else 0
    caption = name.replace("_", " ").capitalize()
    return Table(name, caption, frame, None if are_terms else "", total_rows=total_row_count)


def _build_note_list(notes: tuple[str, ...], max_count: int) -> tuple[Element, ...]:
    """Return a tuple of one list of up to `max_count` notes, or () if there are none."""
    items = Items(tuple(map(Item, notes)))
    return (truncate_items(items, max_count, " in the result’s notes"),) if notes else ()
