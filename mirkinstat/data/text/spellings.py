"""Spellings of one category: Male, male and MALE, but not the genotypes AA, Aa and aa."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

CONTROL_CHARACTERS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
DOUBLED_LETTERS = re.compile(r"(?:(\w)\1+(?!\1))+")
SHORT_WORDS = {"no", "ja", "si", "sí", "ok"}
MAX_EXAMPLES = 3


def normalise_text(text: str) -> str:
    """Return `text` in NFC form, with single spaces and no control characters."""
    return " ".join(unicodedata.normalize("NFC", CONTROL_CHARACTERS.sub("", text)).split())


def compute_spelling_key(text: str) -> str:
    """Return the key shared by all spellings of a category. Short codes are case-sensitive."""
    text = unicodedata.normalize("NFKC", normalise_text(text))
    word = text.casefold().removesuffix(".")
    is_code = (len(word) <= 2 and word not in SHORT_WORDS) or DOUBLED_LETTERS.fullmatch(word)
    return text if is_code else word


def merge_spellings(counts: Mapping[str, int], name: Any) -> tuple[dict[str, str], list[str]]:
    """Return a map from each spelling to its category's most frequent spelling, and notes."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], normalise_text(text))):
        groups[compute_spelling_key(text)].append(text)
    categories = {text: normalise_text(group[0]) for group in groups.values() for text in group}
    merged = [group for group in groups.values() if len(group) > 1]
    if not merged:
        return categories, []
    examples = [" = ".join(map(repr, group[: MAX_EXAMPLES + 1])) for group in merged[:MAX_EXAMPLES]]
    examples += [f"and {len(merged) - MAX_EXAMPLES:,} more"] * (len(merged) > MAX_EXAMPLES)
    return categories, [
        f"In column {name!r}, spellings count as one category: {'; '.join(examples)}."
    ]
