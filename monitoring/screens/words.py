"""Cutting a text or a JSON context into words, in any script, with no dictionary."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han have no spaces. Hangul has, but joins particles to its words.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Python's \w leaves out combining marks, which are the vowels of Indic scripts, Arabic and Hebrew.
_MARKS = "".join(char for char in map(chr, range(0x300, 0xE00)) if unicodedata.category(char).startswith("M"))
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_TOKEN = re.compile(
    rf"({_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*)"
    r"|(\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?)"
    r"|(\d+(?:[.,]\d+)?)"
    rf"|([{_UNSPACED}]+)"
)
# Normalising takes quadratic time on a run of combining marks, so it takes pieces, which end at a space if they can.
_PIECE = re.compile(r".{1,500}(?!\S)|.{500}", re.DOTALL)
_STEM_LETTERS = 5


def words(text: str) -> list[str]:
    """The words, in their own case. A number has one spelling, so 1,200.50 is 1200.5.

    A script with no spaces gives each pair of neighbouring characters as a word.
    """
    found = []
    text = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
    for word, with_thousands, number, unspaced in _TOKEN.findall(text):
        if word:
            found.append(word)
        elif unspaced:
            found += [unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1))]
        else:
            found.append(_plain_number(with_thousands.replace(",", "") or number.replace(",", ".")))
    return found


def is_number(word: str) -> bool:
    return word[0].isdecimal()


def stem(word: str) -> str:
    """What two forms of a word are likely to share. A number is kept whole."""
    return word if is_number(word) else word.casefold()[:_STEM_LETTERS]


def context_words(context: Any) -> list[str]:
    """The words of any JSON value, keys included, in the order in which they are written."""
    return words("\n".join(_strings(context)))


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [part for pair in reversed(value.items()) for part in reversed(pair)]
        elif isinstance(value, list):
            waiting += reversed(value)
        elif value is not None:
            yield str(value)


def _plain_number(number: str) -> str:
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(char, char)) for char in number)
    whole, _, fraction = number.partition(".")
    return f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")
