"""The label, format and meaning of every statistic, from the TOML files in this directory."""

import tomllib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

Format = Literal[
    "number",
    "amount",
    "coefficient",
    "rating",
    "likelihood",
    "share",
    "signed_share",
    "count",
    "integer",
    "p",
    "text",
]


@dataclass(frozen=True)
class Term:
    """A statistic's column label, cell format and definition."""

    label: str
    format: Format = "number"
    meaning: str = ""


@cache
def load_topics() -> Mapping[str, Mapping[str, Term]]:
    """Return the terms by name, for each TOML file by its stem."""
    return {
        path.stem: {
            name: Term(**fields) for name, fields in tomllib.loads(path.read_text("utf-8")).items()
        }
        for path in sorted(Path(__file__).parent.glob("*.toml"))
    }


@cache
def load_terms() -> Mapping[Hashable, Term]:
    """Return the terms of all topics, by name."""
    return {name: entry for topic in load_topics().values() for name, entry in topic.items()}


def get_term(name: Hashable) -> Term:
    """Return the term `name`, or a default term labelled `name` if there is none."""
    return load_terms().get(name) or Term(str(name))
