"""Limits on input. Together they keep an accepted record under MESSAGE_BYTES on every later topic."""

from typing import Any

from pydantic_core import to_json

NAME_CHARS = 256
"""An id, or the name of a generator, criterion, judge or rater."""
RECORD_BYTES = 512 * 1024
TEXT_BYTES = 64 * 1024
"""One draft, as JSON spells it."""
REASON_BYTES = 4 * 1024
NESTING = 64
CRITERIA = 24
REVISIONS = 10
MOST_POINTS = 101
"""On one scale."""
LARGEST_POINT = 10**9
MOST_NAMES = 200
"""Of criteria, and of judges, in one report. More than this is surely the wrong column."""
MESSAGE_BYTES = 4 * 1024 * 1024

_NESTING_TYPES = (dict, list)


def too_deep(value: Any) -> bool:
    """Whether lists and objects nest more than NESTING levels."""
    level: list[Any] = [[value]]
    for _ in range(NESTING + 1):
        children = (item.values() if type(item) is dict else item for item in level)
        level = [child for some in children for child in some if type(child) in _NESTING_TYPES]
        if not level:
            return False
    return True


def fits(text: str, limit: int) -> bool:
    """Whether the text takes at most `limit` bytes in JSON, where one character takes up to six."""
    return len(text) * 6 <= limit or len(to_json(text)) - 2 <= limit


def clip(text: str, limit: int = REASON_BYTES) -> str:
    """The text itself if it fits, else its start and an ellipsis."""
    while not fits(text, limit):
        text = text[: min(limit, len(text) * 3 // 4)] + "…"
    return text


def too_long(text: str) -> str | None:
    """Why a rationale or a note is refused, if it is."""
    return None if fits(text, REASON_BYTES) else f"is over the limit of {REASON_BYTES:,} bytes"
