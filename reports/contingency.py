"""Fathers' and sons' occupational status: three views of one table's χ²."""

from pathlib import Path

import mirkinstat as ms


def main(output_directory: Path) -> None:
    counts = ms.datasets.load("occupational_status")
    results = {
        "axes": ms.correspondence(counts, 2),
        "classes": ms.aggregate(counts, 4, square=True, ordered=True),
        "boxes": ms.contingency_boxes(counts, 4),
    }
    for name, result in results.items():
        print(result, end="\n\n")
        result.to_html(
            output_directory / f"contingency_{name}.html", title=f"Occupational status: {name}"
        )
