"""Digits on a seven-segment display: which families do their shared strokes make?

Two digits are as similar as the number of strokes that both light. So the matrix is exactly a sum
of seven overlapping clusters, one for each stroke, and the method is told nothing of them.
"""

from pathlib import Path

import pandas as pd

import mirkinstat as ms

STROKES = {
    "top": "02356789",
    "upper left": "045689",
    "upper right": "01234789",
    "middle": "2345689",
    "lower left": "0268",
    "lower right": "013456789",
    "bottom": "0235689",
}


def main(output_directory: Path) -> None:
    incidence = pd.DataFrame({name: dict.fromkeys(digits, 1.0) for name, digits in STROKES.items()})
    incidence = incidence.fillna(0).sort_index()
    result = ms.additive_clusters(incidence @ incidence.T, len(STROKES))
    recovered = {"".join(incidence.index[members]) for _, members in result.members.items()}
    print(result, end="\n\n")
    print(f"Strokes recovered: {len(recovered & set(STROKES.values()))} of {len(STROKES)}")
    result.to_html(output_directory / "similarity.html", title="Digits that share strokes")
