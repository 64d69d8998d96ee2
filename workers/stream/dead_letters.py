"""Setting input aside."""

import logging
from collections.abc import Callable

from aiokafka import TopicPartition

from schemas.dead_letters import ERASED, DeadLetter, Source, ids_in
from schemas.topics import Entry, Topic
from workers.runtime import metrics
from workers.stream.kafka import Kafka, Outgoing

log = logging.getLogger(__name__)

Erased = Callable[[str], bool]
"""Whether an id has been erased."""


def dead_letter(
    role: str,
    entry: Entry,
    cause: str,
    replay_to: Topic,
    original: bytes | None = None,
    erased: Erased = lambda id: False,
) -> Outgoing:
    """The dead letter for an entry. `original` is the input that it came from, if that is not the entry itself."""
    original = entry.value if original is None else original
    ids = ids_in(replay_to, original)
    if gone := next(filter(erased, ids), None):
        return erased_letter(role, entry, gone, replay_to)
    id = ids[0] if ids else None
    letter = DeadLetter.of(original, cause=cause, source=_source(role, entry), replay_to=replay_to, id=id)
    log.warning("%s set aside %s: %s", role, repr(id) if id else "a record", letter.cause)
    metrics.DEAD_LETTERS.labels(role).inc()
    return Outgoing(Topic.DEAD_LETTERS, letter.encode(), id.encode() if id else None, [("role", role.encode())])


def erased_letter(role: str, entry: Entry, id: str, replay_to: Topic) -> Outgoing:
    """How the input of an erased id ends. It holds nothing of the input but the id, and counts as no fault."""
    log.info("%s refused a record of an erased id", role)
    letter = DeadLetter.of(None, cause=ERASED, source=_source(role, entry), replay_to=replay_to, id=id)
    return Outgoing(Topic.DEAD_LETTERS, letter.encode(), id.encode())


def expiry_letter(kafka: Kafka, role: str, partition: TopicPartition, offsets: range) -> Outgoing:
    """One dead letter for a run of records that the broker deleted before `role` read them."""
    cause = f"{len(offsets):,} records of {partition.topic} expired before {role} read them"
    log.error("%s", cause)
    metrics.EXPIRED.labels(role).inc(len(offsets))
    source = Source(role=role, topic=partition.topic, partition=partition.partition, offset=offsets.start)
    letter = DeadLetter(
        cause=cause, source=source, replay_to=kafka.topic(partition.topic), original=None, expired=len(offsets)
    )
    return Outgoing(Topic.DEAD_LETTERS, letter.encode())


def _source(role: str, entry: Entry) -> Source:
    return Source(role=role, topic=entry.topic, partition=entry.partition, offset=entry.offset)
