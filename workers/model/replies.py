"""Reading a model's reply. Only one whole, unambiguous JSON object counts."""

import json
import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import orjson

T = TypeVar("T")

_THINKING_ENDS = re.compile(r"</(?:think|thinking|thought|reasoning)>")
_THINKING_STARTS = re.compile(r"<(?:think|thinking|thought|reasoning)>")
_FENCE_AND_REMARK = re.compile(r"```[^{}<]*")
"""With no other object in it, and no end of thinking."""
_SPELLING = re.compile(r"[\s\\]+")


class ReplyFormat(Generic[T]):
    """The JSON object that a role answers with, and how to read it. `read` raises ValueError on a wrong one."""

    def __init__(
        self, name: str, properties: dict[str, Any], read: Callable[[dict[str, Any]], T], max_tokens: int = 1024
    ) -> None:
        self.read, self.max_tokens, self._fields = read, max_tokens, list(properties)
        schema = {"type": "object", "properties": properties, "required": self._fields, "additionalProperties": False}
        self.response_format = orjson.dumps(
            {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
        )

    def parse(self, content: str, asked: str = "") -> T:
        """Read a reply to the user message `asked`, or raise ValueError saying what is wrong with it."""
        fields = _one_object(content)
        if missing := [name for name in self._fields if name not in fields]:
            raise ValueError(f"it has no {missing[0]}")
        if self._planted(fields, asked):
            raise ValueError("it repeats an answer that was planted in the input")
        return self.read(fields)

    def _planted(self, fields: dict[str, Any], asked: str) -> bool:
        # An answer of one field is a text, which may rightly be taken from the input.
        if len(self._fields) == 1 or f'"{self._fields[-1]}' not in asked:
            return False
        squashed = _SPELLING.sub("", asked).lower()
        members = (orjson.dumps({name: fields[name]}).decode()[1:-1] for name in self._fields)
        return all(_SPELLING.sub("", member).lower() in squashed for member in members)


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {name.lower(): value for name, value in members}
    if len(fields) < len(members):
        raise ValueError("a key is repeated")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _one_object(content: str) -> dict[str, Any]:
    """The reply's one object. Thinking and an introduction may come before it, and a remark after a fenced one."""
    starts = [0] if content.startswith("{") and "</" not in content else _answer_starts(content)
    for start in starts:
        introduction, brace, rest = content[start:].partition("{")
        if not brace or "}" in introduction or "[" in introduction[-2:] or _THINKING_STARTS.search(introduction):
            continue
        try:
            decoded, end = _DECODER.raw_decode(brace + rest)
            fields: dict[str, Any] = decoded
            orjson.dumps(fields)  # Refuses half a surrogate pair, which could not be published.
        except (ValueError, TypeError, RecursionError):
            continue
        after = rest[end - 1 :].strip()
        if after in ("", "```") or ("```" in introduction and _FENCE_AND_REMARK.fullmatch(after)):
            return fields
    raise ValueError("it is not one whole JSON object" if content.strip() else "it is empty")


def _answer_starts(content: str) -> list[int]:
    return [0, *[tag.end() for tag in _THINKING_ENDS.finditer(content)][-8:]]


def text_field(fields: dict[str, Any], name: str) -> str:
    value = fields[name]
    if not isinstance(value, str):
        raise ValueError(f"its {name} is not text")
    return value
