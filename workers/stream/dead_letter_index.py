"""Which dead letters may be shown, and which of those were replayed. Every list and count of them comes from here."""

import asyncio
from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from aiokafka import TopicPartition

from schemas.dead_letters import DeadLetter, Replayed, Source, ids_in
from schemas.errors import BadInput
from schemas.labels import Erasure, id_digest
from schemas.topics import Entry, Topic
from workers.stream.kafka import Kafka


class Indexed(NamedTuple):
    """A dead letter, without its input."""

    offset: int
    timestamp: int
    id: str | None
    digests: tuple[str, ...]
    source: Source
    expired: int


class DeadLetterIndex:
    """It leaves out the letters of erased ids, and the repeats that a worker publishes if it dies before its commit."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka, self._refreshing = kafka, asyncio.Lock()
        (self._partition,) = kafka.partitions[Topic.DEAD_LETTERS]
        self._next: dict[TopicPartition, int] = {}
        self._letters: dict[Hashable, Indexed] = {}
        self._replayed_at: dict[int, int] = {}
        self._erasures: set[str] = set()

    async def refresh(self) -> list[Indexed]:
        """Read what is new on the topics, and return the letters, oldest first."""
        kafka = self._kafka
        async with self._refreshing:
            bounds = await kafka.bounds(
                [self._partition, *kafka.partitions[Topic.REPLAYS], *kafka.partitions[Topic.RUBRICS]]
            )
            new = {each: (max(first, self._next.get(each, 0)), end) for each, (first, end) in bounds.items()}
            async for entries in kafka.scan(new, fetch_max_wait_ms=20):
                for entry in entries:
                    with suppress(BadInput):
                        self._take(kafka.topic(entry.topic), entry)
            self._next = {each: end for each, (_, end) in bounds.items()}
            first = bounds[self._partition][0]
            self._letters = {
                key: each
                for key, each in self._letters.items()
                if each.offset >= first and self._erasures.isdisjoint(each.digests)
            }
            return list(self._letters.values())

    def _take(self, topic: Topic, entry: Entry) -> None:
        if topic is Topic.DEAD_LETTERS:
            letter = DeadLetter.decode(entry.value)
            ids = ids_in(letter.replay_to, letter.original_bytes()) or ([letter.id] if letter.id else [])
            digests = tuple(id_digest(id).hex() for id in ids)
            indexed = Indexed(entry.offset, entry.timestamp, letter.id, digests, letter.source, letter.expired or 0)
            # A recreated topic uses its offsets again, so the source alone does not make a repeat.
            self._letters.setdefault((letter.source, hash(letter.original), letter.expired), indexed)
        elif topic is Topic.REPLAYS:
            self._replayed_at[Replayed.decode(entry.value).offset] = entry.timestamp
        elif b'"erasure"' in (entry.value or b""):
            self._erasures.add(Erasure.decode(entry.value).digest)

    def replayed(self, letter: Indexed) -> bool:
        """A mark that is older than the letter is of one that had its offset before the topic was recreated."""
        return self._replayed_at.get(letter.offset, -1) >= letter.timestamp

    async def read(self, letters: Iterable[Indexed]) -> AsyncIterator[tuple[Indexed, DeadLetter]]:
        """The whole records of these letters, oldest first."""
        if wanted := {each.offset: each for each in letters}:
            async for entries in self._kafka.scan(
                {self._partition: (min(wanted), max(wanted) + 1)}, fetch_max_wait_ms=20
            ):
                for entry in entries:
                    if entry.offset in wanted:
                        yield wanted[entry.offset], DeadLetter.decode(entry.value)
