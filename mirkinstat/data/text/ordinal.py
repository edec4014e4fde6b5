"""Detection of ordinal text: response scales, numbered labels and numeric bands."""

import math
import re
from collections.abc import Hashable, Sequence
from itertools import pairwise

from mirkinstat.data.text.response_scales import (
    MIN_SCALE_POINTS,
    is_nonresponse,
    normalise_phrase,
    order_response_scale,
    sort_scale_points,
)

MAX_SCALE_POINTS = 30
# "1 - Not at all", "(2) Poor", "3", "Very much (7)".
NUMBERED_LABEL_PATTERN = re.compile(
    r"[(\[]?(?P<number>[+-]?\d\d?)(?:(?:\s*[-–—.:=)\](]\s*|\s+)(?P<label>[^\W\d].*))?"
    r"|(?P<leading_label>[^\W\d]\D*?)\s*[-–=(\[ ]\s*(?P<trailing_number>\d\d?)[)\]]?"
)
# Under these column names, numbered labels are a code list.
NOMINAL_NAME_PATTERN = re.compile(
    r"(?i)region|race|ethnic|religi|party|marital|occupation|industry|country|gender|brand|type"
    r"|department|language|colou?r|reason"
)
BAND_NUMBER_PATTERN = re.compile(r"((?:(?<![\w%)])-)?\d+(?:\.\d+)?)([km]\b)?")
UPPER_BOUND_PATTERN = re.compile(
    r"<|≤|\b(?:under|below|less|fewer|up to|younger|lower|at most|no more than)\b"
)
LOWER_BOUND_PATTERN = re.compile(
    r">|≥|\+|\b(?:over|above|more|older|greater|higher|longer|plus|at least|and up)\b"
)
RANGE_PATTERN = re.compile(
    r"[^#]*#[^#]*(?:[-–—<]|\b(?:to|and|or|but)\b)[^#]*#[^#]*|[(\[]#, ?#[)\]]"
)
BAND_WORDS = {"to", "and", "or", "but", "than", "between", "from", "a", "per", "old", "of"}
MULTIPLIERS = {"": 1, "k": 1e3, "m": 1e6}
MINUTES_PER_UNIT = {
    "min": 1,
    "hour": 60,
    "day": 1440,
    "week": 10080,
    "month": 43800,
    "year": 525600,
}
TIME_UNIT_PATTERN = re.compile(rf"\b({'|'.join(MINUTES_PER_UNIT)})(?:ute)?s?\b")
NUMBER_WORDS = {"none": "0", "never": "0", "once": "1", "twice": "2"}
MAX_BAND_UNIT_WORDS = 2


def find_scale_levels(
    texts: Sequence[str], name: Hashable = "", *, numbered: bool = True
) -> list[str] | None:
    """Return the ascending levels of the scale of the distinct `texts` of column `name`, or None.

    Unused points are included where they are known. Nonresponse answers are excluded.
    With `numbered=False`, the numbers of labels such as "1. North" imply no order.
    """
    if len(texts) > MAX_SCALE_POINTS:
        return None
    points = [text for text in texts if not is_nonresponse(text)]
    levels = order_response_scale(points) or _order_bands(points) or _order_anchored_numbers(points)
    return levels or (_order_numbered_labels(points, name) if numbered else None)


def strip_label_number(text: str) -> str:
    """Return the label of a numbered label such as "1. Poor", or else `text`."""
    match = NUMBERED_LABEL_PATTERN.fullmatch(text)
    return (match and (match["label"] or match["leading_label"])) or text


def _order_numbered_labels(texts: Sequence[str], name: Hashable) -> list[str] | None:
    """Return `texts` by their distinct numbers, with unused numbers filled in, or None."""
    text_by_number, labels = {}, []
    for text in texts:
        if not (match := NUMBERED_LABEL_PATTERN.fullmatch(text)):
            return None
        text_by_number[int(match["number"] or match["trailing_number"])] = text
        if label := match["label"] or match["leading_label"]:
            labels.append(normalise_phrase(label).removesuffix("s"))
    # A repeated label is a unit ("2 years") or a prefix ("Site-2").
    is_labelled = len(set(labels)) == len(labels) > 0
    if not is_labelled or len(text_by_number) < max(len(texts), MIN_SCALE_POINTS):
        return None
    numbers = range(min(text_by_number), max(text_by_number) + 1)
    is_code_list = len(labels) == len(texts) and NOMINAL_NAME_PATTERN.search(str(name))
    if len(numbers) > 2 * len(texts) or (is_code_list and not order_response_scale(labels)):
        return None
    return [text_by_number.get(number, str(number)) for number in numbers]


def _order_anchored_numbers(texts: Sequence[str]) -> list[str] | None:
    """Return the levels of a scale such as Never, 2, 3, 4, Always, or None."""
    numbers = sorted(int(text) for text in texts if re.fullmatch(r"0|[1-9][0-9]?", text))
    words = [text for text in texts if not text.isdecimal()]
    if len(words) != 2 or len(numbers) != len(texts) - 2 or not numbers:
        return None
    interior = range(numbers[0], numbers[-1] + 1)
    ends = sort_scale_points(words) if len(interior) <= 2 * len(numbers) else None
    return ends and [ends[0], *map(str, interior), ends[1]]


def _order_bands(texts: Sequence[str]) -> list[str] | None:
    """Return `texts` in ascending order if they are disjoint intervals, or None."""
    intervals, words = [], set[str]()
    for text in texts:
        if not (band := _parse_band(text)):
            return None
        intervals.append((*band[:2], text))
        words |= band[2]
    intervals.sort()
    values = [lower for lower, upper, _ in intervals if lower == upper]
    # Single values are counts, as in 0, 1, 2, 3+; otherwise the column has censored measurements.
    steps = [second - first for first, second in pairwise(values)]
    are_counts = len(values) < len(texts) and set(steps) <= {1, 2, *MINUTES_PER_UNIT.values()}
    are_counts |= 2 * len(values) <= len(texts)  # 0%, 1-49%, 50-99%, 100%
    is_disjoint = all(a[1] <= b[0] and a[:2] != b[:2] for a, b in pairwise(intervals))
    is_scale = len(texts) >= MIN_SCALE_POINTS and len(words) <= MAX_BAND_UNIT_WORDS
    return [text for *_, text in intervals] if is_scale and is_disjoint and are_counts else None


def _parse_band(text: str) -> tuple[float, float, set[str]] | None:
    """Return the lower bound, the upper bound and the unit words of `text`, or None."""
    text = text.casefold()
    text = NUMBER_WORDS.get(text, text)
    if not text.startswith(("(", "[")):
        text = re.sub(r"(?<=\d)[,' ](?=\d{3}\b)", "", text)  # thousands separators
        text = re.sub(r"(?<=\d) -(?=\d)", "-", text)
    text = re.sub(r"(?<=than )(?:an?|one)\b", "1", text)
    matches = BAND_NUMBER_PATTERN.findall(text)
    if len(matches) not in (1, 2):
        return None
    bounds = [float(number) * MULTIPLIERS[suffix] for number, suffix in matches]
    if not matches[0][1] and (scaled := bounds[0] * MULTIPLIERS[matches[-1][1]]) < bounds[-1]:
        bounds[0] = scaled  # "10-20k"
    template = BAND_NUMBER_PATTERN.sub("#", text)
    # A unit after "a" or "per" is the denominator of a rate.
    if units := TIME_UNIT_PATTERN.findall(re.sub(r"\b(?:a|per) \w+", "", template)):
        bounds = [bounds[0] * MINUTES_PER_UNIT[units[0]], bounds[-1] * MINUTES_PER_UNIT[units[-1]]]
    lower, upper = bounds[0], bounds[-1]
    if len(matches) == 2:
        if lower >= upper or not RANGE_PATTERN.fullmatch(template):
            return None
    elif UPPER_BOUND_PATTERN.search(template):
        lower = -math.inf
    elif LOWER_BOUND_PATTERN.search(template):
        upper = math.inf
    for pattern in (UPPER_BOUND_PATTERN, LOWER_BOUND_PATTERN, TIME_UNIT_PATTERN):
        template = pattern.sub(" ", template)
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", template)}
    return lower, upper, words - BAND_WORDS
