"""`read_table` against pandas, on clean and untidy files: python -m benchmarks.reading [ROWS]."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mirkinstat as ms
from benchmarks.harness import measure_time, print_table


def generate_numeric_table(rows, columns):
    values = np.random.default_rng(0).normal(50, 20, (rows, columns)).round(4)
    return pd.DataFrame(values).add_prefix("x")


def generate_survey_table(rows):
    """Return numbers with missing values, counts, categories and a name for each row."""
    rng = np.random.default_rng(1)
    table = generate_numeric_table(rows, 8).mask(rng.random((rows, 8)) < 0.02)
    for column in range(4):
        table[f"n{column}"] = rng.poisson(10**column, rows)
    for column in range(7):
        table[f"c{column}"] = rng.choice([f"level {n}" for n in range(3 + 4 * column)], rows)
    return table.assign(name=[f"person {n}" for n in range(rows)])


def main(rows=1_000_000):
    cases = {
        "numbers": (partial(generate_numeric_table, rows, 20), {}),
        "survey": (partial(generate_survey_table, rows), {}),
        "survey, decimal commas": (
            partial(generate_survey_table, rows),
            {"sep": ";", "decimal": ","},
        ),
        "small survey": (partial(generate_survey_table, 300), {}),
        "wide": (partial(generate_numeric_table, 200, 5_000), {}),
    }
    records = []
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name, (generate_table, dialect) in cases.items():
            generate_table().to_csv(path, index=False, **dialect)
            own_seconds, table = measure_time(partial(ms.read_table, path))
            peer_seconds, expected = measure_time(partial(pd.read_csv, path, **dialect))
            pd.testing.assert_frame_equal(table, expected)
            shape = "{:,} × {:,}".format(*table.shape)
            times = {
                "read_table, s": own_seconds,
                "read_csv, s": peer_seconds,
                "times as fast": peer_seconds / own_seconds,
            }
            records.append({"file": name, "shape": shape, **times})
    print_table("Reading a CSV file, where only pandas is told the dialect", records)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
