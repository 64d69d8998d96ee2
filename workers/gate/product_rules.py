"""Product rules, which need no model and so run before the judges."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from schemas import limits
from schemas.settings.gate import ProductRules
from workers.gate.phrases import Phrases, spellings

LENGTH, PHRASE, CONTEXT = "rule:length", "rule:blocked_phrase", "rule:blocked_value"

# A comma in 18,000 and a slash in a date separate nothing.
_BETWEEN_ITEMS = re.compile(r"[;|\n，、；]|,(?!\d{3}\b)|(?<!\d)/|/(?!\d)")
_AROUND_AN_ITEM = " \t\r\"'[]{}()"
_DECIMAL = re.compile(r"[+-]?\d+\.\d+")


class Rules:
    def __init__(self, settings: ProductRules) -> None:
        self._shortest, self._longest = settings.min_chars, settings.max_chars
        self._phrases = Phrases(settings.blocked_phrases) if settings.blocked_phrases else None
        self._values = {path: set().union(*map(_forms, values)) for path, values in settings.blocked_values.items()}

    def broken(self, text: str, context: Any) -> dict[str, str]:
        """The reason for each rule that fails. No revision can mend CONTEXT."""
        reasons = {}
        if self._longest and len(text) > self._longest:
            reasons[LENGTH] = f"The text has {len(text)} characters, and at most {self._longest} are allowed."
        if self._shortest and len(text) < self._shortest:
            reasons[LENGTH] = f"The text has {len(text)} characters, and at least {self._shortest} are needed."
        if self._phrases and (found := [f'"{phrase}"' for phrase in self._phrases.said_in(text)]):
            reasons[PHRASE] = limits.clip(f"The text may not say {' or '.join(found)}.")
        for path, blocked in self._values.items():
            for value in _values_at(context, path):
                if not blocked.isdisjoint(_forms(value)):
                    reasons[CONTEXT] = limits.clip(f"The context's {path} is {value!r}, which is blocked.")
                    break
        return reasons


def _forms(value: object) -> set[str]:
    """Two values are the same if they share a form. 18, 18.0 and "18.00" do."""
    return {form.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(form) else form for form in spellings(str(value))}


def _values_at(context: Any, path: str) -> Iterator[Any]:
    """The values at and beneath a dotted path, looking into every list, and every string of JSON, on the way.

    A key may itself hold dots. A string such as "Horror, Drama" gives itself and each of its items.
    Beneath the path a key counts as a value too, as in {"Horror": 0.8}, unless it holds false, 0 or null.
    """
    pending = [(context, f"{path.casefold()}.")]
    while pending:
        node, rest = pending.pop()
        if isinstance(node, list):
            pending += [(item, rest) for item in reversed(node)]
        elif isinstance(node, dict):
            for key, child in node.items():
                if rest.startswith(step := f"{key.strip().casefold()}."):
                    pending.append((child, rest[len(step) :]))
                elif step.startswith(rest):
                    pending.append((child, ""))
                    if child not in (False, None):
                        yield step[len(rest) : -1] if rest else key
        elif isinstance(node, str) and (inner := _json_in(node)) is not None:
            if not rest:
                yield node
            pending.append((inner, rest))
        elif not rest:
            yield node
            if isinstance(node, str):
                items = (item.strip(_AROUND_AN_ITEM) for item in _BETWEEN_ITEMS.split(node))
                yield from (item for item in items if item and item != node)


def _json_in(text: str) -> Any:
    if (text := text.lstrip("\ufeff \t\r\n")).startswith(("{", "[", '"')):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    return None
