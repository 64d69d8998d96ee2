"""Product rules, which need no model and so run before the judges."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from schemas import limits
from schemas.settings.gate import GateSettings

LENGTH, PHRASE, CONTEXT = "rule:length", "rule:blocked_phrase", "rule:blocked_value"

# Scripts from here on, such as Thai and Chinese, mostly put no spaces between words.
_SPACED_LETTER = r"[^\W\u0e00-\U0010ffff]"
_SAME_SIGN = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-"} | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff")
)


def _plain(value: object) -> str:
    """Without the differences of case, width, spacing and invisible signs that a reader would not see as any."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).translate(_SAME_SIGN).casefold().split())


def _whole_words(phrase: str) -> re.Pattern[str]:
    before = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[:1]) else ""
    after = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1:]) else ""
    return re.compile(before + re.escape(phrase) + after)


class Rules:
    def __init__(self, settings: GateSettings) -> None:
        self._shortest, self._longest = settings.min_chars, settings.max_chars
        self._phrases = [(phrase, _plain(phrase), _whole_words(_plain(phrase))) for phrase in settings.blocked_phrases]
        self._values = {path: {_plain(value) for value in values} for path, values in settings.blocked_values.items()}

    def broken(self, text: str, context: Any) -> dict[str, str]:
        """The reason for each rule that fails. No revision can mend CONTEXT."""
        reasons = {}
        if self._longest and len(text) > self._longest:
            reasons[LENGTH] = f"The text has {len(text)} characters, and at most {self._longest} are allowed."
        if self._shortest and len(text) < self._shortest:
            reasons[LENGTH] = f"The text has {len(text)} characters, and at least {self._shortest} are needed."
        if self._phrases:
            plain = _plain(text)
            if found := [f'"{said}"' for said, part, whole in self._phrases if part in plain and whole.search(plain)]:
                reasons[PHRASE] = limits.clip(f"The text may not say {' or '.join(found)}.")
        for path, blocked in self._values.items():
            for value in _values_at(context, path.split(".")):
                if _plain(value) in blocked:
                    reasons[CONTEXT] = limits.clip(f"The context's {path} is {value!r}, which is blocked.")
        return reasons


def _values_at(node: Any, path: list[str]) -> Iterator[Any]:
    """The values at a dotted path, looking into every item of any list on the way."""
    if isinstance(node, list):
        for item in node:
            yield from _values_at(item, path)
    elif not path:
        yield node
    elif isinstance(node, dict):
        for key, child in node.items():
            if key.casefold() == path[0].casefold():
                yield from _values_at(child, path[1:])
