"""The content of the interactive page: aggregates, their formatted text, and map coordinates."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mirkinstat.arrays import Floats
from mirkinstat.data.features.coding import Coding
from mirkinstat.methods.partition.evidence import MIN_STABILITY
from mirkinstat.methods.partition.explore.maps import Plane, compute_centres
from mirkinstat.methods.partition.explore.page_features import build_feature_records
from mirkinstat.methods.partition.methods_text import describe_methods
from mirkinstat.methods.partition.summary_text import PartitionText
from mirkinstat.report.document import Items, Paragraph, Style
from mirkinstat.report.numbers import format_count, format_percent, format_plural
from mirkinstat.report.options import ReportOptions
from mirkinstat.report.writers.interactive import MAX_PAGE_BYTES, render_page

if TYPE_CHECKING:
    from mirkinstat.methods.partition.explore.result import ExplorationResult

MAX_FEATURE_CELLS = 60_000  # features × clusters of all solutions
MIN_CERTAIN_PROBABILITY = 0.8
COORDINATE_RANGE = 1000  # map coordinates are integers of at most this magnitude


def render_exploration(result: ExplorationResult, options: ReportOptions) -> str:
    """Return the page, without the features of least effect if it would exceed its size limit."""
    style_options: Any = {**options, "statistics": None}
    style, _ = result._build_styled_sections(style_options)
    # The notes, which can quote rows, are not in these sections.
    fallback = result.document(**style_options | {"sections": ["finding", "solutions"]})
    names = [style.get_custom_name(label) for label in result.get_partition().clusters]
    style = replace(style, names={}, statistics=options.get("statistics"))
    content = _build_content(result, style, MAX_FEATURE_CELLS // sum(result.k_values))
    content["names"] = names
    while len((page := render_page(content, fallback)).encode()) > MAX_PAGE_BYTES:
        if max(len(solution["features"]) for solution in content["solutions"]) == 1:
            break
        for solution in content["solutions"]:
            del solution["features"][max(len(solution["features"]) * 3 // 4, 1) :]
    return page


def _build_content(result: ExplorationResult, style: Style, max_features: int) -> dict[str, Any]:
    """Return the page's data. Only `rowLabels` and `notes` can identify a row."""
    maps, tree, first = result.maps, result._build_tree(), result.partitions[0]
    solutions = [
        _build_solution(result, level, style, max(max_features, 1))
        for level in range(len(result.partitions))
    ]
    for node in tree.nodes.to_dict("records"):
        cluster = solutions[node["level"]]["clusters"][node["cluster"]]
        cluster |= {name: node[name] for name in ("left", "width", "colour", "identity")}
    sample_size = format_count(len(maps.counts))
    return {
        "k": result.k,
        "recommendedK": result.recommended_k,
        "recommendation": result._format_recommendation(),
        "solutions": solutions,
        "links": tree.links.to_dict("records"),
        "activeFeatureCount": len(first.active.coding.features),
        "sizeUnit": "weight" if first.weight_type == "sampling" else "rows",
        "principal": _encode_plane(maps.principal, first.active.coding, style),
        "sample": "All rows." if maps.is_complete else f"A sample of {sample_size} rows.",
        "pointCounts": maps.counts.astype(int),
        "minCertainPercent": round(100 * MIN_CERTAIN_PROBABILITY),
        "rowLabels": maps.row_labels,
        "notes": result.notes if maps.row_labels else (),
        "arguments": dict(result.arguments),
        "tables": {
            name: table.reset_index().to_dict("split", index=False)
            for name, table in result._build_tables().items()
        },
    }


def _build_solution(
    result: ExplorationResult, level: int, style: Style, max_features: int
) -> dict[str, Any]:
    """Return the data of the partition with index `level`."""
    partition, maps = result.partitions[level], result.maps
    text, decomposition = PartitionText(partition, style), partition.decomposition
    lead, *finding = text.build_finding()
    assert isinstance(lead, Paragraph)
    assert partition.evidence is not None
    details = {
        item.colour: [detail for detail in item.details if not detail.startswith("Rule")]
        for element in finding
        if isinstance(element, Items)
        for item in element.items
    }
    rules, stability = partition.rules.to_dict("records"), partition.evidence.stability.to_numpy()
    clusters = [
        {
            "rows": format_plural(text.rows[k], "row"),
            "share": format_percent(text.shares[k]),
            "contribution": decomposition.shares.iloc[k],
            "stability": stability[k],
            "isUnstable": bool(stability[k] < MIN_STABILITY),
            "description": text.format_sentence(k).partition("): ")[2],
            "details": details.get(k, []),
            "rule": rules[k]["rule"] if partition.cluster_rules[k].conditions else "",
            "precision": format_percent(rules[k]["precision"]),
            "recall": format_percent(rules[k]["recall"]),
        }
        for k in range(partition.k)
    ]
    planes = {"principal": maps.principal, "discriminant": maps.discriminant[level]}
    centres = {
        name: compute_centres(plane.points, maps.weights, maps.labels[level], partition.k)
        for name, plane in planes.items()
    }
    statistics = result.solutions.loc[partition.k]
    return {
        "k": partition.k,
        "lead": lead.text,
        "verdict": " ".join(partition.evidence.format_sentences(style)[:1]),
        "methods": describe_methods(text)[0],
        "explained": decomposition.share,
        "residual": decomposition.residual / (decomposition.total or 1.0),
        "total": decomposition.total,
        "minStability": statistics["min_stability"],
        "entropy": statistics["entropy"],
        "clusters": clusters,
        "discriminant": _encode_plane(planes["discriminant"], partition.active.coding, style),
        "centres": {name: _quantise(centres[name], planes[name]) for name in planes},
        "pointClusters": maps.labels[level],
        "pointPercents": np.floor(100 * maps.probabilities[level] + 1e-9).astype(int),
        "featureCount": len(text.profiles),
        "features": build_feature_records(
            partition, text, result.bins, result.histograms[level], max_features
        ),
    }


def _quantise(points: Floats, plane: Plane) -> Floats:
    """Return `points` rounded, in units that put `plane` within ±`COORDINATE_RANGE`."""
    rounded: Floats = np.rint(points / (np.abs(plane.points).max() or 1.0) * COORDINATE_RANGE)
    return rounded


def _encode_plane(plane: Plane, coding: Coding, style: Style) -> dict[str, Any]:
    """Return the coordinates, the axes' shares and the labelled arrows of `plane`."""
    names = coding.coordinate_names
    x, y = _quantise(plane.points, plane).astype(int).T
    arrows = [
        {"label": str(style.get_feature_label(names[j])), "x": arrow[0], "y": arrow[1]}
        for j, arrow in zip(plane.arrow_coordinates, _quantise(plane.arrows, plane), strict=True)
    ]
    return {"x": x, "y": y, "shares": list(map(format_percent, plane.shares)), "arrows": arrows}
