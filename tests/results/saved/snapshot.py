"""Print the tables and predictions of a saved result as JSON, independently of the saved format."""

import json
import sys

import mirkinstat as ms

# Sentences may be reworded in a later release.
PROSE_COLUMNS = {"description", "leading_features"}


def encode_frame(frame):
    columns = {
        str(name): [
            cell if isinstance(cell, float) and cell == cell else str(cell) for cell in cells
        ]
        for name, cells in frame.items()
        if name not in PROSE_COLUMNS
    }
    return {"index": list(map(str, frame.index))} | columns


def create_snapshot(path):
    result = ms.load(path)
    frames = dict(result.tables)
    apply = getattr(result, "predict", None) or getattr(result, "transform", None)
    if hasattr(result, "treatment") and apply:
        name = "penguins" if "island" in result.treatment.index else "masterpieces"
        predicted = apply(ms.datasets.load(name))
        frames["predictions"] = predicted.to_frame() if predicted.ndim == 1 else predicted
    result.to_text()
    return {name: encode_frame(frame) for name, frame in frames.items()}


if __name__ == "__main__":
    print(json.dumps(create_snapshot(sys.argv[1]), separators=(",", ":")))
