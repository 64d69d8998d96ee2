"""Input that was set aside, with its cause."""

import base64
import re
from typing import Literal, Self

from pydantic import Field
from pydantic_core import from_json

from schemas import limits
from schemas.record import Frozen, Moment, Record, now
from schemas.topics import Topic

ERASED = "the id has been erased"

_KEPT_BYTES = 2 * 1024 * 1024
_ID_FIELDS: dict[str, tuple[str, ...]] = {
    Topic.LABELS: ("item_id", "id"),
    Topic.VERDICTS: ("item_id", "id"),
    Topic.ITEMS: ("item_id",),
    Topic.ROUNDS: ("item_id",),
    Topic.VOTES: ("pair_id",),
}
"""The first of these that a record has names its text. An `id` beside it is the record's own, such as a row number."""
_VALUE = rb'"%b"\s*:\s*("(?:[^"\\]|\\.){1,2048}"|-?\d{1,256})'


def ids_in(topic: str, raw: bytes | None) -> list[str]:
    """The id of the text that a record is about. One that is not a JSON object gives each value that could be it."""
    fields = _parsed(raw or b"")
    for name in _ID_FIELDS.get(topic, ("id", "item_id")):
        values = (
            [fields.get(name)]
            if isinstance(fields, dict)
            else map(_parsed, re.findall(_VALUE % name.encode(), raw or b""))
        )
        if ids := [str(value)[: limits.NAME_CHARS] for value in values if type(value) in (str, int)]:
            return ids
    return []


def _parsed(raw: bytes) -> object:
    try:
        return from_json(raw)
    except ValueError:
        return None


class Source(Frozen):
    role: str
    topic: str
    partition: int
    offset: int


class DeadLetter(Record):
    """Input that ended in no decision. It does not claim its id."""

    id: str | None = None
    cause: str
    source: Source = Field(description="The record that was being read when this happened.")
    replay_to: str = Field(description="The topic, without its prefix, that takes `original` again.")
    original: str | None = Field(description="The input's bytes, in `encoding`. Null if there are none to keep.")
    encoding: Literal["utf-8", "base64"] = "utf-8"
    truncated: bool = Field(False, description="Only the first 2 MiB are here; the whole is at `source`.")
    expired: int | None = Field(None, description="So many records, from `source` on, were deleted before being read.")
    at: Moment = Field(default_factory=now)

    @classmethod
    def of(cls, raw: bytes | None, *, cause: str, source: Source, replay_to: str, id: str | None = None) -> Self:
        kept = (raw or b"")[:_KEPT_BYTES]
        text = kept.decode(errors="replace")
        readable = text.encode() == kept and limits.fits(text, _KEPT_BYTES * 3 // 2)
        return cls(
            id=id,
            cause=limits.clip(cause),
            source=source,
            replay_to=replay_to,
            original=None if raw is None else text if readable else base64.b64encode(kept).decode(),
            encoding="utf-8" if readable else "base64",
            truncated=len(raw or b"") > len(kept),
        )

    def original_bytes(self) -> bytes | None:
        if self.original is None:
            return None
        return self.original.encode() if self.encoding == "utf-8" else base64.b64decode(self.original)


class Replayed(Record):
    """Marks a dead letter as sent in again, so that the next replay leaves it alone."""

    partition: int
    offset: int
