"""A result as an S3 object: a plain list that prints, tidies and knits without Python."""

import re
from dataclasses import is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.cluster.hierarchy import leaves_list

from mirkinstat.errors import DataError
from mirkinstat.methods.partition.memberships import MAX_STORED_CELLS
from mirkinstat.methods.partition.result import PartitionResult
from mirkinstat.r.nodes import (
    EncodedNode,
    encode_data_frame,
    encode_value,
    format_labels,
    is_row_counter,
    set_attributes,
)
from mirkinstat.report.writers import escaping
from mirkinstat.report.writers.jinja import render_document
from mirkinstat.results.base import ITEXResult
from mirkinstat.results.serialization import dumps, loads

# The attributes that are copied to the R list where defined. itex_get() reads any other.
FIELDS = """
    k labels centroids contributions associations profile rules structure stability runners_up
    built_from scores loadings members intensities vaf rows columns table row_groups column_groups
    choices indices confusion ari mirkin_cherny tchouproff overlap recovery overall
    estimates contrasts verdicts agreement is_replicated features accuracy
    model memberships structure_p log_likelihood bic entropy recommended_k k_values solutions
""".split()  # noqa: SIM905
# The fields and methods that return cluster labels, which become factors.
FACTOR_MEMBERS = {"labels", "row_groups", "column_groups", "predict", "cut", "assign"}
LABEL_COLUMNS = ("cluster", "second_cluster", "group")
INPUT_FIELDS = ("labels", "scores", "nodes")  # indexed like the input
ROW_NUMBER_PATTERN = re.compile(r"(?<=\bin row )\d+\b")
SYMBOLS = {  # pdflatex, the default of R Markdown, lacks them
    symbol: command
    for symbol, command in (escaping.LATEX | escaping.GREEK).items()
    if not symbol.isascii()
}
ENCODED_SYMBOLS = set_attributes(encode_value(list(SYMBOLS.values())), {"names": list(SYMBOLS)})
RAW_SYMBOLS = {ord(symbol): f"`{command}`{{=latex}}" for symbol, command in SYMBOLS.items()}


def build_s3_object(result: ITEXResult) -> EncodedNode:
    """Return the "itex_result" list. Without the R package, it prints as a "listof"."""
    if any(hasattr(type(field), "__dask_graph__") for field in vars(result).values()):
        result = loads(dumps(result))  # computes the Dask collections
    assignments = result._get_assignments()
    result = _renumber_rows(result, assignments)
    decomposition = result.decomposition
    tables = dict(result.tables)
    if (treatment := getattr(result, "treatment", None)) is not None:
        tables["treatment"] = treatment  # R reads the columns' roles from it
    tables["decomposition"] = tables.pop("decomposition")  # the main table comes first
    fields = {name: _get_field(result, name) for name in FIELDS}
    items = {
        "method": result.method,
        **{
            name: convert_member(result, name, field)
            for name, field in fields.items()
            if field is not None
        },
        "decomposition": {
            "total": decomposition.total,
            "explained": decomposition.explained,
            "residual": decomposition.residual,
            "contributions": decomposition.contributions.set_axis(
                format_labels(decomposition.contributions.index)
            ),
        },
        "statistics": pd.DataFrame([result.statistics()]),
        "tables": {name: _encode_tidy_table(result, table) for name, table in tables.items()},
        "notes": result.notes,
    }
    markdown = _render_markdown(result)
    pdf = markdown.translate(RAW_SYMBOLS).replace("&emsp;", r"`\quad{}`{=latex}")
    attributes = {
        "text": {"plain": result.summary(), "markdown": markdown, "pdf": pdf},
        "symbols": ENCODED_SYMBOLS,
        "assignments": _encode_assignments(result, assignments),
        "record": dumps(result).encode(),
        "class": [*_list_class_names(result), "itex_result", "listof"],
    }
    return set_attributes(encode_value(items), attributes)


def convert_member(result: ITEXResult, name: str, value: Any) -> Any:
    """Return the `value` of the field or method `name`, with cluster labels as a factor."""
    if name == "score_rows":
        return _convert_label_columns(result, value)
    if name not in FACTOR_MEMBERS or not isinstance(value, pd.Series):
        return value
    if shape := _get_image_shape(result):
        return set_attributes(
            encode_value(_convert_to_factor(result, _reorder_column_major(value, shape))),
            {"dim": shape},
        )
    return _convert_to_factor(result, value)


def build_hclust(result: Any) -> EncodedNode:
    """Return a hierarchy's linkage as an object of R's class hclust."""
    linkage = result.linkage
    leaf_count = len(linkage) + 1
    children = linkage[:, :2].astype(np.int64)
    names = result.labels.dropna().index
    items = {
        "merge": np.where(children < leaf_count, -children - 1, children - leaf_count + 1),
        "height": linkage[:, 2],
        "order": leaves_list(linkage) + 1,
        "labels": None if is_row_counter(names) else format_labels(names),
        "method": result.method,
    }
    return set_attributes(encode_value(items), {"class": "hclust"})


def _list_class_names(result: ITEXResult) -> list[str]:
    """Return an S3 class for the kind of `result` and for each kind that it inherits."""
    kinds = (vars(parent).get("kind") for parent in type(result).__mro__)
    return [f"itex_{kind}" for kind in kinds if kind]


def _get_field(result: ITEXResult, name: str) -> Any:
    """Return the field `name`, or None if it is absent, empty or an internal dataclass."""
    cell_count = len(result.labels) * result.k if isinstance(result, PartitionResult) else 0
    if name == "memberships" and cell_count > MAX_STORED_CELLS:
        return None  # itex_get() builds it on request
    try:
        field = getattr(result, name, None)
    except DataError:  # such as the rules of a tree that was not split by features
        return None
    return None if is_dataclass(field) or (isinstance(field, tuple) and not field) else field


def _renumber_rows(result: ITEXResult, rows: pd.DataFrame | None) -> ITEXResult:
    """Return `result` with pandas' 0-based row numbers converted to R's 1-based ones."""
    if rows is None or not rows.index.equals(pd.RangeIndex(len(rows))):
        return result
    if result.method == "spatial_hierarchy":
        return result
    if (treatment := getattr(result, "treatment", None)) is None:
        note = "The rows were numbered in Python: what is called 0 here is R's row 1."
        return result if note in result.notes else replace(result, notes=(*result.notes, note))
    if (treatment["role"] == "row labels").any():
        return result
    notes = tuple(ROW_NUMBER_PATTERN.sub(lambda row: str(int(row[0]) + 1), n) for n in result.notes)
    changes: dict[str, Any] = {
        name: field.set_axis(rows.index + 1)
        for name, field in vars(result).items()
        if name in INPUT_FIELDS and isinstance(field, pd.Series | pd.DataFrame)
    }
    if isinstance(result, PartitionResult):
        changes["members"] = replace(result.members, names=result.members.names + 1)
    return replace(result, notes=notes, **changes)


def _encode_tidy_table(result: ITEXResult, table: pd.DataFrame) -> EncodedNode:
    """Return `table` in tidy form, with clusters as a factor that joins with the labels."""
    if isinstance(result, PartitionResult) and table.index.names[0] == result.clusters.name:
        return encode_data_frame(table, tidy=True, groups=result.clusters)
    return encode_data_frame(table, tidy=True)


def _encode_assignments(result: ITEXResult, frame: pd.DataFrame | None) -> EncodedNode | None:
    if frame is None:
        return None
    if shape := _get_image_shape(result):
        frame = _reorder_column_major(frame, shape)
    frame = _convert_label_columns(result, frame)
    if frame.index.nlevels > 1 or not frame.index.is_unique or frame.index.hasnans:
        frame = frame.reset_index(drop=True)
    return encode_data_frame(frame.rename_axis(None))


def _convert_label_columns(result: ITEXResult, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with its columns of cluster labels as categoricals."""
    names = [name for name in LABEL_COLUMNS if name in frame]
    return frame.assign(**{name: _convert_to_factor(result, frame[name]) for name in names})


def _convert_to_factor(result: ITEXResult, labels: pd.Series[Any]) -> pd.Series[Any]:
    """Return `labels` as a categorical whose levels include unused clusters."""
    levels = getattr(result, "label_values", None)
    if levels is None or isinstance(labels.dtype, pd.CategoricalDtype):
        return labels.astype("category")
    return pd.Series(pd.Categorical.from_codes(levels.get_indexer(labels), levels), labels.index)


def _get_image_shape(result: Any) -> tuple[int, ...]:
    is_image = result.method == "spatial_hierarchy" and result.layout.kind == "image"
    return (*result.layout.shape, 1)[:2] if is_image else ()


def _reorder_column_major(pixels: Any, shape: tuple[int, ...]) -> Any:
    """Return the row-major `pixels` in R's column-major order."""
    return pixels.iloc[np.arange(len(pixels)).reshape(shape).ravel("F")].reset_index(drop=True)


def _render_markdown(result: ITEXResult) -> str:
    """Return the summary and the first table, without headings or table numbers."""
    brief = result._build_brief_document()
    text = re.sub(r"(?m)^#+ (.*)", r"**\1**", str(render_document(brief, "md")))
    return re.sub(r"(?m)^\*\*Table \d+\.\*\* ", "", text)
