"""Input that was set aside, with its cause."""

import base64
from typing import Literal, Self

from pydantic import Field

from schemas import limits
from schemas.record import Frozen, Moment, Record, now

_KEPT_BYTES = 2 * 1024 * 1024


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
    original: str | None = Field(description="The input's bytes, in `encoding`. Null for a tombstone.")
    encoding: Literal["utf-8", "base64"] = "utf-8"
    truncated: bool = Field(False, description="Only the first 2 MiB are here; the whole is at `source`.")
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
