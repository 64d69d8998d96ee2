"""Comparing words as a reader would, whatever way they were typed."""

import html
import re
import unicodedata

import regex

_APOSTROPHES, _QUOTES, _DASHES = "’‘‚‛ʼʻʹ′´`＇", "“”„‟«»″", "‐‑‒–—―−﹘﹣－"
_SAME_SIGN = str.maketrans(dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys(_QUOTES, '"') | dict.fromkeys(_DASHES, "-"))
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Normalising a run of marks takes quadratic time. Unicode's stream-safe format (UAX 15) allows 30.
_EXCESS_MARKS = regex.compile(r"([\p{M}\p{Grapheme_Extend}]{30})[\p{M}\p{Grapheme_Extend}]+")

_SHOWN_AS_A_GAP = r"(?i:</?(?:br|p|div|li|td)\b[^<>]*+>)|[\u200b™℠¹²³⁰⁴-⁹]"
# HTML tags, a Markdown link's target, emphasis, and the optional vowels and stretching of Arabic and Hebrew.
_NOT_READ = r"</?[a-zA-Z][^<>]*+>|\]\([^()]*+\)|[*_~`\[\]\\\u0640\u064b-\u0652\u05b0-\u05bc]"
_MARKUP = regex.compile(rf"(?P<entity>&#?\w{{1,32}};)|(?P<gap>{_SHOWN_AS_A_GAP})|{_NOT_READ}")
_ASCII_MARKUP = re.compile(r"[\n&<*_~`\[\]\\]")
"""Most texts have none of these, and are spared the slower patterns."""
_HYPHENATION = regex.compile(r"-[ \t]*+\r?\n\s*+")

# These scripts put no spaces between words or, as Korean does, join particles to them.
_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Line_Break=Complex_Context}"
# `regex` gives \w its Unicode meaning (UTS 18), in which vowel signs and accents are part of a word.
_IN_A_WORD = rf"[\w--[[{_UNSPACED}]--\p{{Inherited}}]]"


def plain(text: str) -> str:
    """Without the differences of case, width, spacing and punctuation style that a reader would not see as any."""
    if text.isascii():
        text = text.lower().replace("`", "'")
    else:
        text = _EXCESS_MARKS.sub(r"\1", _INVISIBLE.sub("", text)).translate(_SAME_SIGN)
        # Turkish İ folds to an i with a second dot.
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("i\u0307", "i")
    return " ".join(text.split()).replace("--", "-").replace("- ", "-")


def spellings(text: str) -> set[str]:
    """The plain text and, since a capital I is a dotless ı in Turkish, its Turkish reading."""
    return {plain(text), plain(text.replace("I", "ı"))} if "I" in text else {plain(text)}


class Phrases:
    """Finds which of some phrases a text says, as whole words."""

    def __init__(self, phrases: list[str]) -> None:
        self._patterns = [(each, part, _whole_words(part)) for each in phrases for part in spellings(each) if part]
        self._turkish = any("ı" in part for _, part, _ in self._patterns)

    def said_in(self, text: str) -> list[str]:
        """The text is read both as typed and as a page would show it."""
        versions = {text}
        if not text.isascii() or _ASCII_MARKUP.search(text):
            shown = _MARKUP.sub(_as_shown, text)
            versions |= {shown, _HYPHENATION.sub("", shown)}
        readings = set().union(*map(spellings, versions)) if self._turkish else map(plain, versions)
        # No reading holds a line break, so no phrase is found across two of them.
        lines = "\n".join(readings)
        found = [phrase for phrase, part, whole in self._patterns if part in lines and whole.search(lines)]
        return list(dict.fromkeys(found))


def _as_shown(markup: regex.Match[str]) -> str:
    if markup["entity"]:
        return html.unescape(markup["entity"])
    return " " if markup["gap"] else ""


def _whole_words(phrase: str) -> regex.Pattern[str]:
    starts_a_word, ends_a_word = (regex.match(_IN_A_WORD, edge, regex.V1) for edge in (phrase[0], phrase[-1]))
    before = f"(?<!{_IN_A_WORD})" if starts_a_word else ""
    # "won" is not in "won't", though "Ann" is in "Ann's".
    after = rf"(?!{_IN_A_WORD}|'t\b)" if ends_a_word else r"(?!\p{M})"
    # Nor is 18 in 18.5 or in 0.18.
    before += r"(?<!\d[.,])" if phrase[0].isdigit() else ""
    after += r"(?![.,]\d)" if phrase[-1].isdigit() else ""
    return regex.compile(before + regex.escape(phrase) + after, regex.V1)
