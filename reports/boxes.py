"""A simulated expression matrix, shuffled and with missing values: are its three boxes found?"""

from pathlib import Path

import numpy as np
import pandas as pd

import mirkinstat as ms

PLANTED_BOXES = [(np.s_[:20, :8], 2.0), (np.s_[14:34, 6:14], 1.5), (np.s_[45:60, 16:22], -2.0)]


def simulate_matrix() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    levels = rng.normal(8, 0.5, (80, 24))
    for box, intensity in PLANTED_BOXES:
        levels[box] += intensity
    levels[rng.random(levels.shape) < 0.03] = np.nan
    matrix = pd.DataFrame(levels).add_prefix("gene ", axis=0).add_prefix("sample ", axis=1)
    return matrix.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)


def main(output_directory: Path) -> None:
    result = ms.box_clusters(simulate_matrix())
    print(result, end="\n\n")
    print("Planted intensities:", [intensity for _, intensity in PLANTED_BOXES])
    print("Fitted intensities:", result.intensities.round(2).tolist())
    result.to_html(output_directory / "boxes.html", title="Boxes in a simulated expression matrix")
