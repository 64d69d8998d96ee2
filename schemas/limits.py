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
MESSAGE_BYTES = 4 * 1024 * 1024


def too_deep(value: Any) -> bool:
    """Whether lists and objects nest more than NESTING levels."""
    level = [value]
    for _ in range(NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return False
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return True


def fits(text: str, limit: int) -> bool:
    """Whether the text takes at most `limit` bytes in JSON, where one character takes up to six."""
    return len(text) * 6 <= limit or len(to_json(text)) - 2 <= limit


def clip(text: str, limit: int = REASON_BYTES) -> str:
    """The text itself if it fits, else its start and an ellipsis."""
    while not fits(text, limit):
        text = text[: min(limit, len(text) * 3 // 4)] + "…"
    return text
