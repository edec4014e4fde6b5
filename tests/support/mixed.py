"""A mixed-type table with missing values, and a reference Poisson standardisation."""

import numpy as np
import pandas as pd


def make_mixed_table(row_count, missing_rate, seed=0):
    """Return a table of 3 numeric and 2 nominal columns, and its (row_count,) weights."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=row_count)
    table = pd.DataFrame(
        {
            "a": 2 * group + rng.normal(size=row_count),
            "colour": np.array(["red", "green", "blue", "grey"])[
                group + rng.integers(2, size=row_count)
            ],
            "b": 30 * (group == 1) + 10 * rng.normal(size=row_count),
            "c": rng.normal(size=row_count).round(1) - group / 2,
            "shape": np.where(rng.random(row_count) < 0.2 + 0.2 * group, "round", "square"),
        }
    )
    is_missing = rng.random(table.shape) < missing_rate
    is_missing[is_missing.all(axis=1)] = False
    return table.mask(is_missing), rng.uniform(0.5, 2, row_count)


def standardise_poisson(table, weights):
    """Return `table` under scale="poisson", with an explicit dummy column per level."""
    columns = {}
    for name, column in table.items():
        w = weights * column.notna()
        if pd.api.types.is_numeric_dtype(column):
            centred = column - (w * column).sum() / w.sum()
            columns[name] = centred / np.sqrt((w * centred**2).sum() / w.sum())
            continue
        for level in column.dropna().unique():
            dummy = (column == level).astype(float).where(column.notna())
            p = (w * dummy).sum() / w.sum()
            columns[f"{name}={level}"] = (dummy - p) / np.sqrt(p)
    return pd.DataFrame(columns)
