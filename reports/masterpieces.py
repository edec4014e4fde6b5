"""Mirkin's eight novels: what marks each author, down to the single cell?"""

from pathlib import Path

import mirkinstat as ms


def main(output_directory: Path) -> None:
    novels = ms.datasets.load("masterpieces")
    result = ms.explain(novels, "author", scale="std")
    cells = result.entity_contributions(novels, by_category=True)
    print(result, cells.round(2).to_string(), sep="\n\n")
    result.to_html(output_directory / "masterpieces.html", title="Eight novels by three authors")
    cells.to_csv(output_directory / "masterpieces_cells.csv")
