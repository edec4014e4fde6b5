"""Expressions that standardise input cells, as `Coding.encode_table` does."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.feature import NUMERAL_PATTERN, Choice, Feature
from mirkinstat.data.features.transforms import LogTransform, Transform
from mirkinstat.data.text.spellings import compute_spelling_key
from mirkinstat.methods.partition.scorer.expressions import (
    Input,
    Lookup,
    Node,
    Program,
    Term,
    apply_operator,
    select_branch,
)

BOUND_TOLERANCE = 1e-13  # relative; a workbook keeps 15 digits
BOOLEAN_CODES = {"True": "1", "False": "0"}
# The common matches of `is_nonresponse`, whose regular expression has no portable equivalent.
NONRESPONSES = (
    "", "don't know", "don’t know", "do not know", "i don't know", "can't say", "declined", "dk",
    "missing", "n/a", "na", "no answer", "no opinion", "no response", "not answered",
    "not applicable", "not asked", "not stated", "not sure", "prefer not to answer",
    "prefer not to say", "refused", "skipped", "unknown", "unsure",
)  # fmt: skip


class EncodedCell(NamedTuple):
    """One feature of a row.

    Attributes
    ----------
    value
        The standardised number or the 1-based level of a nominal feature; 0 if it is missing.
    observed
        1 if the value is observed, else 0.
    invalid
        1 if the cell is a text that `predict` would parse as a number, such as "$1,200".
    """

    value: Term
    observed: Term
    invalid: Term = 0.0


def encode_feature(program: Program, coding: Coding, v: int) -> EncodedCell:
    """Define the variables of feature `v` of `coding`."""
    feature, cell = coding.features[v], Input(coding.features[v].column)
    invalid: Term = 0.0
    if feature.levels:
        x = _encode_level(program, feature)
        observed: Term = select_branch(x > 0, 1, 0)
        if feature.kind == "nominal":
            return EncodedCell(x, program.define_variable("observed", observed))
    else:
        kind = "date" if feature.kind == "date" else "number"
        is_parsed = apply_operator(f"is_{kind}", cell)
        x = program.define_variable("x", select_branch(is_parsed, apply_operator(kind, cell), 0))
        observed = select_branch(is_parsed, 1, 0)
        invalid = select_branch(
            is_parsed, 0, select_branch(apply_operator("has_digit", cell), 1, 0)
        )
        if codes := tuple(dict.fromkeys(feature.missing_codes)):
            observed *= 1 - Lookup(x, codes, (1,) * len(codes), is_step=False)
    observed = program.define_variable(
        "observed", observed * build_range_indicator(x, coding.low[v], coding.high[v])
    )
    t = _transform_value(program, coding.transforms[v], x) if v in coding.transforms else x
    y = select_branch(observed > 0, (t - coding.shift[v]) / coding.unit[v], 0)
    return EncodedCell(program.define_variable("y", y), observed, invalid)


def build_range_indicator(x: Term, low: float, high: float) -> Term:
    """Return 1 if `x` is from `low` to `high`, else 0. Either bound may be infinite."""
    indicator: Term = 1.0
    if math.isfinite(low):
        indicator = select_branch(x < low - BOUND_TOLERANCE * abs(low), 0, indicator)
    if math.isfinite(high):
        indicator = select_branch(x > high + BOUND_TOLERANCE * abs(high), 0, indicator)
    return indicator


def _transform_value(program: Program, transform: Transform, x: Term) -> Term:
    """Return the expression of `transform.transform_values(x)`."""
    if isinstance(transform, LogTransform):
        u, lower = transform.sign * x + transform.offset, transform.lower
        reflected = 2 * math.log(lower) - apply_operator("log", 2 * lower - u)
        return transform.sign * select_branch(u < lower, reflected, apply_operator("log", u))
    knots, scores, unit = transform.knots, transform.scores, transform.tail_unit
    slopes = np.diff(scores) / np.diff(knots)
    knot, score, slope = (
        Lookup(x, tuple(knots[:-1]), tuple(values), is_step=True)
        for values in (knots[:-1], scores[:-1], slopes)
    )
    below = float(scores[0]) - apply_operator("log", 1 + (float(knots[0]) - x) / unit)
    above = apply_operator("log", 1 + (x - knots[-1]) / unit) + scores[-1]
    inside = select_branch(x > knots[-1], above, score + slope * (x - knot))
    return program.define_variable("t", select_branch(x < knots[0], below, inside))


def _encode_level(program: Program, feature: Feature) -> Term:
    """Define the 1-based level of the cell, or 0: by exact match, else ignoring case."""
    text = program.define_variable("text", apply_operator("text", Input(feature.column)))
    if feature.choice:
        return program.define_variable("level", _encode_choice(feature, feature.choice, text))
    exact, lower_case = _list_spellings(feature)
    level: Term = Lookup(text, tuple(exact), tuple(exact.values()), is_step=False)
    if lower_case:
        level = program.define_variable("exact_level", level)
        folded = apply_operator("lower", text)
        fallback = Lookup(folded, tuple(lower_case), tuple(lower_case.values()), is_step=False)
        level = select_branch(level > 0, level, fallback)
    return program.define_variable("level", level)


def _list_spellings(feature: Feature) -> tuple[dict[str, int], dict[str, int]]:
    """Return the 1-based level of each exact spelling, and of each case-insensitive one."""
    texts = [*feature.levels, *(code for code, _ in feature.aliases)]
    # SQLite's LOWER converts only ASCII letters.
    texts += [f(text) for text in texts if not text.isascii() for f in (str.upper, str.capitalize)]
    words = [text.lower().removesuffix(".") + end for text in texts for end in ("", ".")]
    words = [w for w in words if compute_spelling_key(w.upper()) == compute_spelling_key(w)]
    words = [word for word in words if word != word.upper()]

    def find_levels(candidates: list[str]) -> dict[str, int]:
        codes = feature.encode_levels(pd.Series(candidates, dtype="str")).tolist()
        return {text: code + 1 for text, code in zip(candidates, codes, strict=True) if code >= 0}

    exact = find_levels(texts)
    for text, level in list(exact.items()):
        if NUMERAL_PATTERN.fullmatch(text):  # as a number is printed, with either decimal mark
            forms = (repr(float(text)), f"{float(text):.15g}")
            exact = {f.replace(".", mark): level for f in forms for mark in ".,"} | exact
        elif text in BOOLEAN_CODES:
            exact.setdefault(BOOLEAN_CODES[text], level)
    return exact, find_levels(words)


def _encode_choice(feature: Feature, choice: Choice, text: Term) -> Term:
    """Return the level of a multi-select option: 2 if `text` lists it, 1 if not, 0 if missing."""
    separator, option = choice.separator, choice.option
    lower_text = answer = apply_operator("lower", text)
    if not option.isascii() or compute_spelling_key(option.upper()) == option.upper():
        answer = apply_operator("text", Input(feature.column))
    else:
        option = option.lower()
    padded: Node = apply_operator(
        "concatenate", apply_operator("concatenate", separator, answer), separator
    )
    for spaced in (f"{separator} ", f" {separator}"):
        padded = apply_operator("replace", padded, spaced, separator)
        option = option.replace(spaced, separator)
    is_listed = apply_operator("contains", padded, f"{separator}{option}{separator}")
    is_missing = Lookup(lower_text, NONRESPONSES, (1,) * len(NONRESPONSES), is_step=False)
    return select_branch(is_missing > 0, 0, select_branch(is_listed, 2, 1))
