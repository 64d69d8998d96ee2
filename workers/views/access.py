"""The tokens that were granted, and which of them still work."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from schemas.access import Grant, GrantEvent
from schemas.topics import Entry, Topic
from workers.runtime.clock import Clock
from workers.views.memory import MemoryView

_RECORDS: TypeAdapter[Grant | GrantEvent] = TypeAdapter(Annotated[Grant | GrantEvent, Field(discriminator="kind")])

State = Literal["unused", "active", "lapsed", "revoked"]


class AccessView(MemoryView):
    topics = (Topic.ACCESS,)

    def __init__(self, now: Clock) -> None:
        self._now = now
        super().__init__()

    def clear(self) -> None:
        self._grants: dict[str, Grant] = {}
        self._events: set[tuple[str, str]] = set()

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            with suppress(ValidationError):
                record = _RECORDS.validate_json(entry.value or b"")
                if isinstance(record, Grant):
                    self._grants.setdefault(record.digest, record)
                else:
                    self._events.add((record.id, record.kind))

    def state(self, grant: Grant) -> State:
        if (grant.id, "revoked") in self._events:
            return "revoked"
        if (grant.id, "used") in self._events:
            return "active"
        return "lapsed" if grant.lapses_at and grant.lapses_at < self._now() else "unused"

    def works(self, grant: Grant) -> bool:
        return self.state(grant) in ("unused", "active")

    def find(self, digest: str) -> Grant | None:
        return self._grants.get(digest)

    def grants(self, ended: bool = False) -> list[Grant]:
        """Oldest first. With `ended`, those that no longer work too."""
        return [grant for grant in self._grants.values() if ended or self.works(grant)]
