"""The order of English response scales, such as agreement, frequency and quality."""

import re
from collections.abc import Sequence
from functools import lru_cache

NONRESPONSE_PATTERN = re.compile(
    r"(?:i )?(?:(?:do ?n[o']?t|did not|can ?n?[o']?t) (?:know|say|choose|remember|recall|answer)"
    r"|(?:would )?(?:prefer|rather) not\b.*|refus(?:ed|al)(?: to answer)?|declined?(?: to \w+)?"
    r"|no (?:answer|response|opinion)|not (?:applicable|answered|asked|stated|ascertained|sure)"
    r"|does ?n[o']?t apply|inapplicable|unsure|unknown|missing|skipped|dk|na|n/a|iap|nap)"
    r"(?: ?[/,(].*| or .*)?"
)


def _split_phrases(text: str) -> tuple[str, ...]:
    """Return the comma-separated phrases of `text`."""
    return tuple(text.split(", "))


# Each table is in ascending order. The empty intensifier is the stem alone, as in "Agree".
INTENSIFIERS = _split_phrases(
    "a little, a bit, slightly, mildly, tend to, partly, partially, somewhat, moderately, fairly, "
    "rather, probably, mostly, , quite, a lot, much, very, highly, strongly, very much, "
    "very strongly, extremely, definitely, totally, completely, absolutely"
)
NEGATIONS = _split_phrases(
    "not at all, definitely not, not, probably not, not very, not so, not too"
)
MIDPOINT_PATTERN = re.compile(
    r"neither\b.*|neutral|undecided|uncertain|no change|(?:about )?the same"
    r"|average|fair|ok(?:ay)?|mixed|moderate|maybe|might or might not|about right"
)
NEGATIVE_PREFIXES = ("dis", "un", "in", "im")
ANTONYMS = {
    "disagree": "agree", "dissatisfied": "satisfied", "unlikely": "likely", "bad": "good",
    "poor": "good", "difficult": "easy", "hard": "easy", "oppose": "support", "worse": "better",
    "negative": "positive", "false": "true", "no": "yes", "low": "high", "lower": "higher",
    "less": "more", "weak": "strong", "liberal": "conservative", "badly": "well",
}  # fmt: skip
PHRASE_ORDERS = tuple(
    map(
        _split_phrases,
        (
            "never, none of the time, not at all, almost never, hardly ever, very rarely, rarely, "
            "seldom, a little of the time, once in a while, several days, occasionally, sometimes, "
            "some of the time, about half the time, more than half the days, fairly often, "
            "regularly, often, frequently, very often, very frequently, usually, most of the time, "
            "nearly every day, almost always, nearly always, all of the time, all the time, always",
            "not at all important, not important, unimportant, of little importance, "
            "slightly important, somewhat important, of average importance, moderately important, "
            "important, very important, extremely important, essential, absolutely essential",
            "terrible, awful, very poor, very bad, poor, bad, below average, fair, middling, "
            "neutral, ok, okay, acceptable, adequate, satisfactory, average, above average, good, "
            "very good, great, excellent, outstanding",
            "not at all, none, none at all, not really, very little, not much, not very much, "
            "a little, a little bit, slightly, some, somewhat, to some extent, a moderate amount, "
            "moderately, a fair amount, quite a bit, quite a lot, a lot, very, very much, "
            "a great deal, extremely, completely",
            "none, absent, minimal, very low, low, mild, medium, moderate, high, severe, "
            "very high, very severe, extreme",
            "definitely not, very unlikely, probably not, unlikely, possibly, maybe, "
            "might or might not, likely, probably, probably yes, very likely, very probably, "
            "definitely, definitely yes",
        ),
    )
)
# The first scale that contains every observed point supplies the unused levels.
STANDARD_SCALES = tuple(
    map(
        _split_phrases,
        (
            "Strongly disagree, Disagree, Agree, Strongly agree",
            "Strongly disagree, Disagree, Neutral, Agree, Strongly agree",
            "Strongly disagree, Somewhat disagree, Somewhat agree, Strongly agree",
            "Strongly disagree, Somewhat disagree, Neutral, Somewhat agree, Strongly agree",
            "Very dissatisfied, Dissatisfied, Satisfied, Very satisfied",
            "Very dissatisfied, Dissatisfied, Neutral, Satisfied, Very satisfied",
            "Very unlikely, Unlikely, Likely, Very likely",
            "Very unlikely, Unlikely, Neutral, Likely, Very likely",
            "Not at all important, Slightly important, Moderately important, Very important, "
            "Extremely important",
            "Never, Rarely, Sometimes, Often, Always",
            "Very poor, Poor, Fair, Good, Very good",
            "Poor, Fair, Good, Excellent",
            "Poor, Fair, Good, Very good, Excellent",
        ),
    )
)
MODIFIERS = sorted(filter(None, INTENSIFIERS + NEGATIONS), key=len, reverse=True)
MODIFIED_STEM_PATTERN = re.compile(
    r"(?:(?P<before>{0}) )?(?P<stem>.+?)(?: (?P<after>{0}|at all))?".format("|".join(MODIFIERS))
)
RATE_PATTERN = re.compile(
    r"(?P<bound>less than|less often than|almost|nearly|more than)? ?(?:about |at least )?"
    r"(?P<count>\d+|once|twice|a few|a couple of|several|many|most)?.*?"
    r"\b(?:(?<=a )|(?<=per )|(?<=every )|(?<=most )|(?=\w+ly))"
    r"(?P<period>hour|da[iy]|week|fortnight|month|quarter|year|annual)(?:ly|s)?(?: or \w+)?"
)
PERIODS_PER_YEAR = {
    "hour": 8760, "day": 365, "dai": 365, "week": 52, "fortnight": 26, "month": 12, "quarter": 4,
    "year": 1, "annual": 1,
}  # fmt: skip
COUNT_WORDS = {"twice": 2, "a couple of": 2, "a few": 3, "several": 3.5, "many": 3.9, "most": 0.8}
RATE_WORDS = {"never": 0, "rarely": 0.1, "less often": 0.2, "almost constantly": 1e5}
RATE_FACTORS = {
    "less than": 0.5,
    "less often than": 0.5,
    "almost": 0.9,
    "nearly": 0.9,
    "more than": 1.5,
}
# Between two points of a declared scale, these nonresponses are its midpoint.
MIDPOINT_NONRESPONSES = ("not sure", "unsure", "no opinion")
MIN_SCALE_POINTS = 3


@lru_cache(maxsize=4096)
def normalise_phrase(text: str) -> str:
    """Return `text` in lower case, with single spaces between words and no final full stop."""
    return " ".join(re.sub(r"[_-]", " ", text.casefold().replace("’", "'")).split()).rstrip(".")


def is_nonresponse(text: str) -> bool:
    """Return whether `text` is an answer such as "Don't know", with or without a leading code."""
    return bool(NONRESPONSE_PATTERN.fullmatch(normalise_phrase(text).lstrip("0123456789.:=() ")))


def is_scale_point(text: str) -> bool:
    """Return whether `text` is a phrase of a listed scale, or has an intensifier or negation."""
    phrase = normalise_phrase(text)
    return bool(_split_modifier(phrase)[0]) or any(phrase in order for order in PHRASE_ORDERS)


def order_response_scale(texts: Sequence[str]) -> list[str] | None:
    """Return `texts` in ascending order with any unused standard levels, or None if no scale."""
    phrases = [normalise_phrase(text) for text in texts]
    if len(set(phrases)) < max(len(phrases), 2):
        return None
    # Two single words, such as Good and Poor, are a binary feature.
    if len(phrases) >= MIN_SCALE_POINTS or any(" " in phrase for phrase in phrases):
        text_by_phrase = {
            "neutral" if phrase.startswith(("neither", "undecided")) else phrase: text
            for phrase, text in zip(phrases, texts, strict=True)
        }
        for scale in STANDARD_SCALES:
            if len(text_by_phrase.keys() & map(str.lower, scale)) == len(texts):
                return [text_by_phrase.get(level.lower(), level) for level in scale]
    return sort_scale_points(texts) if len(texts) >= MIN_SCALE_POINTS else None


def sort_scale_points(texts: Sequence[str]) -> list[str] | None:
    """Return `texts` in ascending order if they are distinct points of one scale, or None."""
    phrases = [normalise_phrase(text) for text in texts]
    ranks = _rank_phrases(phrases)
    prefixes, _, nouns = zip(*(phrase.rpartition(" ") for phrase in phrases), strict=True)
    if ranks is None and all(prefixes) and len(set(nouns)) == 1:  # "low risk", "high risk"
        ranks = _rank_phrases(prefixes)
    if ranks is None or len(set(ranks)) < len(ranks):
        return None
    return [text for _, text in sorted(zip(ranks, texts, strict=True))]


def _rank_phrases(phrases: Sequence[str]) -> Sequence[float] | None:
    """Return the ranks of `phrases` in a listed order, as rates or as modified stems, or None."""
    for order in PHRASE_ORDERS:
        if set(phrases) <= set(order):
            return [order.index(phrase) for phrase in phrases]
    return _compute_annual_rates(phrases) or _rank_modified_stems(phrases)


def _compute_annual_rates(phrases: Sequence[str]) -> list[float] | None:
    """Return the times per year of each phrase, such as "twice a week", or None if one has none."""
    rates = []
    for phrase in phrases:
        if phrase in RATE_WORDS:
            rates.append(RATE_WORDS[phrase])
        elif match := RATE_PATTERN.fullmatch(phrase):
            bound, count, period = (group or "" for group in match.groups())
            multiplier = int(count) if count.isdecimal() else COUNT_WORDS.get(count, 1)
            rates.append(RATE_FACTORS.get(bound, 1) * multiplier * PERIODS_PER_YEAR[period])
        else:
            return None
    return rates


def _split_modifier(phrase: str) -> tuple[str, str]:
    """Return the intensifier or negation of `phrase` ("" if it has none), and its stem."""
    match = MODIFIED_STEM_PATTERN.fullmatch(phrase)
    if match is None:
        return "", phrase
    modifier = " ".join(filter(None, match.group("before", "after")))
    return (modifier, match["stem"]) if modifier in MODIFIERS else ("", phrase)


def _rank_modified_stems(phrases: Sequence[str]) -> list[int] | None:
    """Return signed ranks if `phrases` modify one stem or its antonym; the midpoint has rank 0."""
    points = {p: _split_modifier(p) for p in phrases if not MIDPOINT_PATTERN.fullmatch(p)}
    stems = {stem for _, stem in points.values()}
    negative_stems = (stems & ANTONYMS.keys()) | (
        stems & {prefix + stem for prefix in NEGATIVE_PREFIXES for stem in stems}
    )
    positive_stems = stems - negative_stems
    if len(positive_stems) > 1 or len(negative_stems) > 1:
        return None
    for negative in negative_stems:
        for positive in positive_stems:
            if ANTONYMS.get(negative) != positive and not negative.endswith(positive):
                return None
    ranks = dict.fromkeys(phrases, 0)
    for phrase, (modifier, stem) in points.items():
        rank = (
            NEGATIONS.index(modifier) - len(NEGATIONS)
            if modifier in NEGATIONS
            else INTENSIFIERS.index(modifier) + 1
        )
        ranks[phrase] = -rank if stem in negative_stems else rank
    return list(ranks.values())
