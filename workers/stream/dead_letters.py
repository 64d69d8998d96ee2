"""Setting input aside."""

import logging

from pydantic_core import from_json

from schemas import limits
from schemas.dead_letters import DeadLetter, Source
from schemas.topics import Entry, Topic
from workers.runtime import metrics
from workers.stream.kafka import Outgoing

log = logging.getLogger(__name__)


def dead_letter(role: str, entry: Entry, cause: str, replay_to: Topic, original: bytes | None = None) -> Outgoing:
    """The dead letter for an entry. `original` is the input that it came from, if that is not the entry itself."""
    original = entry.value if original is None else original
    source = Source(role=role, topic=entry.topic, partition=entry.partition, offset=entry.offset)
    letter = DeadLetter.of(original, cause=cause, source=source, replay_to=replay_to, id=_id_in(original))
    log.warning("%s set aside %s: %s", role, repr(letter.id) if letter.id else "a record", letter.cause)
    metrics.DEAD_LETTERS.labels(role).inc()
    key = letter.id.encode() if letter.id else None
    return Outgoing(Topic.DEAD_LETTERS, letter.encode(), key, [("role", role.encode())])


def _id_in(raw: bytes | None) -> str | None:
    """The id of a record that may be broken, or too long to parse, further on."""
    try:
        fields = from_json((raw or b"")[: limits.RECORD_BYTES], allow_partial=True)
    except ValueError:
        return None
    found = fields.get("id", fields.get("item_id")) if isinstance(fields, dict) else None
    return str(found)[: limits.NAME_CHARS] if type(found) in (str, int) else None
