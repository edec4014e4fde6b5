"""Escaping of user text for Markdown, LaTeX and the terminal."""

import re
import unicodedata

CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
MARKDOWN_SPECIAL = re.compile(
    r"[\\`*\[\]|$~^#{}@]|<(?![\d ])|&(?=[\w#])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    r"|^[-+=:](?![\d])|^>"
)
LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")

GREEK_WORD = re.compile("[\u0370-\u03ff]{3}|[ά-ΰϊ-ώ]")
LONG_WORD = re.compile(r"\S{16,}")
BREAK_OPPORTUNITY = "\u200b"  # zero-width space
ZERO_WIDTH_NON_JOINER = "\u200c"  # prevents ligatures such as --
WORD_SEGMENT = re.compile(r"[^_/.\-]{1,10}[_/.\-]?|.")


def _map_to_math_commands(characters: str, commands: str) -> dict[str, str]:
    """Return the math-mode LaTeX for each character, from whitespace-separated `commands`."""
    pairs = zip(characters, commands.split(), strict=True)
    return {character: rf"\ensuremath{{{command}}}" for character, command in pairs}


GREEK = _map_to_math_commands(
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩϕ",
    r"""\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi
    \pi \rho \sigma \tau \upsilon \varphi \chi \psi \omega \Gamma \Delta \Theta \Lambda \Xi \Pi
    \Sigma \Phi \Psi \Omega \phi""",
)
LATEX = (
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # else an argument of \\ or \item
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "…": r"\dots{}",
        "–": r"\textendash{}",
        "\u00a0": "~",
        "\u2002": r"\enspace{}",
        "\u2003": r"\quad{}",
        ZERO_WIDTH_NON_JOINER: r"\kern0pt{}",
        BREAK_OPPORTUNITY: r"\penalty2000{}",
    }
    | dict.fromkeys("\u2009\u202f", r"\,")
    | _map_to_math_commands(
        "−×±≥≤≠≈√∞→←↔↑↓∑·∈∩∪′‖∝≡⊂∅∂",
        r"""{-} {\times} {\pm} {\geq} {\leq} {\neq} {\approx} \surd \infty {\rightarrow}
        {\leftarrow} {\leftrightarrow} {\uparrow} {\downarrow} \Sigma {\cdot} {\in} {\cap} {\cup}
        {}' \| {\propto} {\equiv} {\subset} \emptyset \partial""",
    )
    | _map_to_math_commands(
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵀ", " ".join(f"{{}}^{{{mark}}}" for mark in "0123456789+-nT")
    )
    | _map_to_math_commands(
        "₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼₖᵥ", " ".join(f"{{}}_{{{mark}}}" for mark in "0123456789+-ijkv")
    )
)
LIGATURE = re.compile(r"([-',<>])(?=\1)")
LATIN_TRANSLATION, GREEK_TRANSLATION = str.maketrans(LATEX | GREEK), str.maketrans(LATEX)
COMBINING_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030c\u0323"
ACCENTS = dict(zip(COMBINING_MARKS, "`'^~=u.\"vd", strict=True))
CURRENCY_CODES = {
    "₹": "INR", "₽": "RUB", "₺": "TRY", "₴": "UAH", "₪": "ILS", "₸": "KZT", "₿": "BTC",
}  # fmt: skip
# Latin characters that LaTeX's default font encoding, OT1, lacks.
T1_CHARACTER = re.compile("[ĄąĘęĮįŲųǪǫÐðĐđÞþŊŋ«»‹›„‚]")


def replace_control_characters(text: object) -> str:
    """Return `text` with control characters and line breaks replaced by spaces."""
    return CONTROL_CHARACTER.sub(" ", str(text))


def escape_markdown(text: object) -> str:
    """Return `text` escaped for Markdown, including its mathematics extensions."""
    escaped = MARKDOWN_SPECIAL.sub(r"\\\g<0>", replace_control_characters(text).strip())
    return LIST_NUMBER.sub(r"\1\\\2", escaped)


def insert_break_opportunities(text: str) -> str:
    """Return `text` with `BREAK_OPPORTUNITY` inserted into long words, such as column names."""
    return LONG_WORD.sub(lambda word: BREAK_OPPORTUNITY.join(WORD_SEGMENT.findall(word[0])), text)


def escape_latex(text: object) -> str:
    """Return `text` escaped for LaTeX. Greek letters become symbols unless they form words."""
    normalised = insert_break_opportunities(
        unicodedata.normalize("NFC", replace_control_characters(text))
    )
    without_ligatures = LIGATURE.sub(rf"\1{ZERO_WIDTH_NON_JOINER}", normalised)
    return without_ligatures.translate(
        GREEK_TRANSLATION if GREEK_WORD.search(normalised) else LATIN_TRANSLATION
    )


def find_non_latin_letters(text: str) -> list[str]:
    """Return the sorted non-Latin letters of `text`, which LaTeX's default fonts lack."""
    letters = sorted(letter for letter in set(text) if letter > "ž" and letter.isalpha())
    return [letter for letter in letters if not unicodedata.name(letter, "").startswith("LATIN")]


def find_unsupported_characters(text: str) -> list[str]:
    """Return the sorted non-ASCII characters of `text` that pdflatex may not define."""
    return sorted(c for c in set(text) if c > "~" and c not in "‘’“”—€" and not "¡" <= c <= "ÿ")


def get_latex_fallback(character: str) -> str:
    """Return the pdflatex fallback for `character`: accents, a currency code or a code point."""
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if not (letter.isascii() and letter.isalpha() and set(marks) <= ACCENTS.keys()):
        return (GREEK | CURRENCY_CODES).get(character, f"{{[}}U+{ord(character):04X}]")
    for mark in reversed(marks):
        letter = f"\\{ACCENTS[mark]}{{{letter}}}"
    return letter
