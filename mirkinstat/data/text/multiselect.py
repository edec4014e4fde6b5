"""Detection of multi-select answers, such as "Apple;Pear" or "1,2,4"."""

import re
from collections.abc import Sequence

from mirkinstat.data.text.spellings import compute_spelling_key, normalise_text

SEPARATORS = ";|,"
MAX_CHOICES = 60
OPTION_CODE_PATTERN = re.compile(r"[1-9]\d?")
OPTION_NAME_PATTERN = re.compile(r"\d\d?|[^\W\d][\w-]*")
DECIMAL_FRACTIONS = {"5", "25", "75"}


def split_choices(text: str, separator: str) -> list[str]:
    """Return the options in `text`. A `separator` inside parentheses is part of an option."""
    parts = re.split(rf"{re.escape(separator)}(?![^(]*\))", text)
    return [choice for part in parts if (choice := normalise_text(part))]


def find_choice_separator(texts: Sequence[str]) -> str | None:
    """Return the separator if the distinct `texts` are lists from one set of options, or None."""
    for separator in SEPARATORS:
        if any(separator in text for text in texts):
            answers = [
                [compute_spelling_key(choice) for choice in choices]
                for text in texts
                if (choices := split_choices(text, separator))
            ]
            if _are_choice_lists(answers) and not (separator == "," and _are_numbers(answers)):
                return separator
    return " " if _are_space_separated_lists(texts) else None


def _are_space_separated_lists(texts: Sequence[str]) -> bool:
    """Return whether `texts` list one-word options, as in ODK exports, and are not phrases.

    The words of phrases also recur, so some answer must have three options, and either most
    options occur alone or the combinations far outnumber them.
    """
    options: set[str] = set()
    for text in texts:
        options.update(text.split())
        if len(options) > MAX_CHOICES:
            return False
    answers = [words for text in texts if (words := text.split())]
    single_count = sum(len(answer) == 1 for answer in answers)
    return (
        all(OPTION_NAME_PATTERN.fullmatch(option) for option in options)
        and any(len(answer) > 2 for answer in answers)
        and (2 * single_count > len(options) or len(answers) >= 4 * len(options))
        and _are_choice_lists(answers)
    )


def _are_choice_lists(answers: list[list[str]]) -> bool:
    """Return whether few options recur in varying positions, unlike the parts of "Lyon, France"."""
    combined = {choice for answer in answers if len(answer) > 1 for choice in answer}
    leading = {answer[0] for answer in answers}
    trailing = {choice for answer in answers for choice in answer[1:]}
    return (
        len(leading | trailing) <= min(MAX_CHOICES, len(answers))
        and all(len(set(answer)) == len(answer) for answer in answers)
        and 2 * len(leading & trailing) >= len(combined) > 0
    )


def _are_numbers(answers: list[list[str]]) -> bool:
    """Return whether `answers`, split at commas, have decimal commas or thousands separators."""
    combinations = [answer for answer in answers if len(answer) > 1]
    choices = {choice for answer in combinations for choice in answer}
    if not all(re.fullmatch(r"\W*\d[\d.]*\W*", choice) for choice in choices):
        return False
    if not all(map(OPTION_CODE_PATTERN.fullmatch, choices)):
        return True
    if any(len(answer) > 2 for answer in combinations):
        return False
    # Exports list option codes in ascending order.
    return {second for _, second in combinations} <= DECIMAL_FRACTIONS or any(
        int(first) > int(second) for first, second in combinations
    )
