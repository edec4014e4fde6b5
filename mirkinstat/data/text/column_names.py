"""Patterns of the column names that identify ids, codes, timestamps, metadata and weights.

Except for `UNNAMED_COLUMN_PATTERN`, they match the output of `normalise_name` in full.
"""

import re
from collections.abc import Hashable

# The names that `read_table`, pandas and readr give to a first column without a header.
UNNAMED_COLUMN_PATTERN = re.compile(r"index_*|Unnamed: 0|\.\.\.1|")

ENTITY = (
    r"(?:cust(?:omer)?|client|pat(?:ient)?|pt|u?subj(?:ect)?|resp(?:ondent|onse)?|user|pers(?:on)?"
    r"|case|hh|household|emp(?:loyee)?|student|rec(?:ord)?|participant|member|acct|account|order"
    r"|invoice|sample|study|serial|row|id)"
)
ID_PATTERN = re.compile(
    rf"(?:.* )?(?:id|uuid|guid|seqn|mrn|ssn|identifier|{ENTITY} ?(?:id|no|nr|nbr|number|code|key))"
    r"|id .*"
)
# These denote an id only if the values are distinct. English words that end in "id" are excluded.
POSSIBLE_ID_PATTERN = re.compile(
    rf"{ENTITY}(?: ?num)?(?<!account)(?<!order)|index|no|nr|key|seq"
    r"|(?!.*(?:a|ac|lip|val|hum|cov|gr|b|u|o|sol|rap|m|k|br)id$).*id|[hpu]id\w?"
)
CODE_PATTERN = re.compile(r"(?:.* )?(?:(?:zip|post|bar|stock|item|product)?code|zip|sku|fips)")

TIMESTAMP_PATTERN = re.compile(
    r"(?:.* )?(?:time ?stamp|datestamp)(?: .*)?|(?:date |time )?(?:submitted|created|modified)"
    r"|(?:submi(?:t|tted|ssion)|recorded|created|updated|modified) ?(?:at|on|date|time)(?: .*)?"
)
# These denote a timestamp only if the values have a time of day.
POSSIBLE_TIMESTAMP_PATTERN = re.compile(
    r"(?:date |time )?(?:start|end|finish|complet|interview|response|entry)(?:ed|ion)?"
    r" ?(?:at|on|date|time)?|date ?time|date|time"
)
METADATA_PATTERN = re.compile(
    r"ip ?addr(?:ess)?|duration in seconds|recipient (?:last name|first name|email)|collector id"
    r"|external (?:data )?reference|location (?:latitude|longitude)|distribution channel"
    r"|user language|user agent|q (?:recaptcha|relevant id|ballot box).*|lastpage|startlanguage"
    r"|redcap (?:survey identifier|repeat .*)|instance ?id|validation status|network id"
    r"|custom data \d|.* (?:first click|last click|page submit|click count)"
)
# These denote metadata only in a table with two columns that a survey platform adds.
POSSIBLE_METADATA_PATTERN = re.compile(
    r"status|progress|finished|response type|seed|token|(?:first |last )?name|email(?: address)?"
    r"|(?:start|end|recorded) date"
)
PLATFORM_PATTERN = re.compile(
    rf"{METADATA_PATTERN.pattern}|(?:start|end|recorded|submit) ?date|respon(?:se|dent) id"
    r"|completion time"
)

WEIGHT = r"(?:weights?|wgt|wght|wt)"
SAMPLING_WEIGHT_PATTERN = re.compile(
    r"(?:.* )?(?:sampling|survey|svy|design|final|fnl|fin|post ?strat\w*|raked?|raking"
    rf"|rep(?:licate)?|person|per|hh|household|case|pop(?:ulation)?|psp|llcp) ?{WEIGHT} ?\d*"
    r"|(?:p|d|an)weight|wt(?:mec|int|saf|dr|ss|fa)\w*"
)
POSSIBLE_WEIGHT_PATTERN = re.compile(rf"(?:.* )?\w*{WEIGHT}\d*(?: .*)?")
BODY_MEASURE_PATTERN = re.compile(
    r".*(?:height|length|width|size|bmi|\bh?g?ht\b|\b(?:kg|g|lbs?)\b).*"
)


def normalise_name(name: Hashable) -> str:
    """Return the words of `name` in lower case: "respondent id" for RespondentID."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()
