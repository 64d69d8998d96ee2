"""The words that people type for pass and fail. Every route reads a label by them."""

import re
from typing import Any

from schemas.names import folded
from schemas.record import Mark

WORDS: dict[str, Mark] = dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "good", "✓", "✔", "✅"), "pass")
WORDS |= dict.fromkeys(("fail", "failed", "f", "no", "n", "false", "bad", "✗", "✘", "❌"), "fail")

_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,9})(\.0+)?")


def as_mark(value: Any) -> Any:
    """The mark that a JSON value spells, such as "FAIL", false or "3". Any other value is returned as it is."""
    word = folded(str(value)[:32]) if isinstance(value, str | bool | float) else ""
    return int(number[1]) if (number := _WHOLE_NUMBER.fullmatch(word)) else WORDS.get(word, value)
