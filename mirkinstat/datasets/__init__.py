"""Small public example tables. SOURCES.md in this directory credits each."""

from pathlib import Path

import pandas as pd

from mirkinstat.errors import make_unknown_name_error

DATA_DIRECTORY = Path(__file__).parent
DATASETS_WITH_ROW_LABELS = {"masterpieces", "occupational_status", "smoke", "titanic"}


def names() -> list[str]:
    """The names of the example tables."""
    return sorted(file.stem for file in DATA_DIRECTORY.glob("*.csv"))


def path(name: str) -> Path:
    """The CSV file of an example table."""
    if name not in names():
        raise make_unknown_name_error("example table", name, names())
    return DATA_DIRECTORY / f"{name}.csv"


def load(name: str) -> pd.DataFrame:
    """An example table, such as "penguins"."""
    return pd.read_csv(path(name), index_col=0 if name in DATASETS_WITH_ROW_LABELS else None)
