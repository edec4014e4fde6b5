"""Generated tables with known clusters."""

import numpy as np
import pandas as pd


def generate_blobs(rows, columns, k, spread=2.0, seed=0):
    """Gaussian clusters of unit variance, around centres drawn with this deviation."""
    rng = np.random.default_rng([rows, columns, k, seed])
    labels = rng.integers(k, size=rows)
    values = rng.standard_normal((rows, columns))
    for column, centres in zip(values.T, rng.normal(0, spread, (columns, k)), strict=True):
        column += centres[labels]
    return values, labels


def generate_mixed_table(rows, quantitative, nominal, k=9, levels=5, seed=0):
    """Gaussian clusters, with nominal features that follow the cluster in 70% of the rows."""
    values, labels = generate_blobs(rows, quantitative, k, seed=seed)
    frame = pd.DataFrame(values, copy=False).add_prefix("x")
    rng = np.random.default_rng(seed)
    for feature in range(nominal):
        modal_codes = rng.integers(levels, size=k)[labels]
        codes = np.where(rng.random(rows) < 0.7, modal_codes, rng.integers(levels, size=rows))
        names = [f"c{feature} level {level}" for level in range(levels)]
        frame[f"c{feature}"] = pd.Categorical.from_codes(codes, names)
    return frame, labels
