"""Splits a text into the sentences to check, and a context into the sentences that may support them."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from sentencex import segment

# A longer sentence is cut between words, so that it and a window of the context fit in the model together.
MAX_SENTENCE_CHARS = 500
MAX_PATH_CHARS = 100
# A list of values up to this long, such as a cast, reads best as one sentence.
SHORT_VALUE_CHARS = 60

_LIST_MARKER = re.compile(r"^\s*(?:[-*•+]|#+|\d{1,2}[.)])\s+")
_WRAPPED_LINE = re.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[a-z])")


class Fact(NamedTuple):
    """One sentence of a context, and the keys that lead to it. A plain string has an empty path."""

    path: str
    sentence: str


def sentences(text: str, language: str) -> Iterator[str]:
    """A line break ends a sentence too, unless the next line carries on in lower case.

    List markers, and lines with no letter or digit, are left out.
    """
    for line in _WRAPPED_LINE.sub(" ", text).splitlines():
        for sentence in segment(language, _LIST_MARKER.sub("", line)):
            if any(character.isalnum() for character in sentence):
                yield from textwrap.wrap(" ".join(sentence.split()), MAX_SENTENCE_CHARS, break_on_hyphens=False)


def facts(context: Any, language: str, path: str = "") -> Iterator[Fact]:
    """Any JSON value as sentences, which entailment models read better than they read JSON."""
    if isinstance(context, dict):
        for key, value in context.items():
            yield from facts(value, language, _longer(path, str(key).replace("_", " ")))
    elif isinstance(context, list) and all(map(_is_short_value, context)):
        yield from facts(", ".join(map(str, context)), language, path)
    elif isinstance(context, list):
        for number, value in enumerate(context, 1):
            yield from facts(value, language, _longer(path, str(number)))
    elif context is not None:
        yield from (Fact(path, sentence) for sentence in sentences(str(context), language))


def _longer(path: str, key: str) -> str:
    return " ".join(f"{path} {key}".split())[-MAX_PATH_CHARS:]


def _is_short_value(value: Any) -> bool:
    return isinstance(value, str | int | float) and len(str(value)) <= SHORT_VALUE_CHARS
