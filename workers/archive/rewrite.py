"""Taking records out of a topic that Kafka can only cut from its start: copy the rest forward, then cut.

The copies are one transaction, so a rewrite that is killed changes nothing, or at worst leaves each record twice.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer, errors
from aiokafka.admin import RecordsToDelete

from schemas import limits
from schemas.errors import Unavailable
from schemas.topics import COPY_OF, Entry, Topic
from workers.stream.kafka import REQUEST_SECONDS, Kafka, close_quickly
from workers.stream.security import explain
from workers.stream.topic_config import own_config, set_config

log = logging.getLogger(__name__)

_MOST_PASSES = 100
_LONGEST_TRANSACTION = 900
"""Seconds: the most that a broker allows by default."""

Scrub = Callable[[bytes | None], bytes | None]
"""The value to keep in a record's place; None drops it."""
Subject = Callable[[bytes | None], Hashable]
"""The order of two records matters only if they have the same subject."""


def _origin(entry: Entry) -> bytes:
    return dict(entry.headers).get(COPY_OF) or b"%d" % entry.offset


async def each_once(kafka: Kafka, topic: Topic, bounds: tuple[int, int]) -> AsyncIterator[Entry]:
    """A permanent topic's records. Of one that a rewrite left twice, the later, which is in its right place."""
    ranges = {kafka.partitions[topic][0]: bounds}
    latest: dict[bytes, int] = {}
    async for entries in kafka.scan(ranges):
        latest |= {_origin(entry): entry.offset for entry in entries if entry.headers}
    async for entries in kafka.scan(ranges):
        for entry in entries:
            if latest.get(_origin(entry), entry.offset) == entry.offset:
                yield entry


async def rewrite(kafka: Kafka, topic: Topic, scrub: Scrub, subject: Subject, seconds_to_read: float) -> None:
    """Keep the order, keys, headers and timestamps of what `scrub` leaves, while others go on publishing."""
    (partition,) = kafka.partitions[topic]
    producer = AIOKafkaProducer(
        **kafka.options,
        transactional_id=kafka.group("erase"),
        # If this process is killed, readers see nothing new on the topic until the transaction times out.
        transaction_timeout_ms=int(1000 * min(_LONGEST_TRANSACTION, 15 + 30 * seconds_to_read)),
        max_batch_size=512 * 1024,
        max_request_size=limits.MESSAGE_BYTES,
    )
    try:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(lambda: close_quickly(producer.stop()))
            # Starting aborts what a killed rewrite left open.
            await asyncio.wait_for(producer.start(), REQUEST_SECONDS)
            cut = await _start_segment(kafka, producer, topic)
            async with producer.transaction():
                await _Copier(kafka, producer, topic, scrub, subject).copy(cut)
        await kafka.insist(kafka.admin.delete_records, {partition: RecordsToDelete(cut)})
    except (errors.KafkaError, TimeoutError) as error:
        cause = explain(error, kafka.settings)
        raise Unavailable(f"{partition.topic} was not rewritten, and has lost nothing; try again: {cause}") from None


class _Copier:
    def __init__(self, kafka: Kafka, producer: AIOKafkaProducer, topic: Topic, scrub: Scrub, subject: Subject) -> None:
        self._kafka, self._producer, self._topic, self._scrub, self._subject = kafka, producer, topic, scrub, subject
        (self._partition,) = kafka.partitions[topic]

    async def copy(self, end: int) -> None:
        """A record that arrives among the copies would be overruled by an older one, so it is copied after them."""
        first, _ = (await self._kafka.bounds([self._partition]))[self._partition]
        entries = each_once(self._kafka, self._topic, (first, end))
        for _ in range(_MOST_PASSES):
            subjects, after = await self._send(entries)
            if not subjects:
                return
            entries, end = self._arrivals(end, after, subjects), after
        raise Unavailable(f"{self._partition.topic} is changing too fast to be rewritten; try again")

    async def _send(self, entries: AsyncIterator[Entry]) -> tuple[set[Hashable], int]:
        """The subjects that were copied, and the offset after the last copy."""
        subjects, receipts = set(), []
        async for entry in entries:
            if (value := self._scrub(entry.value)) is not None:
                subjects.add(self._subject(value))
                headers = [*(each for each in entry.headers if each[0] != COPY_OF), (COPY_OF, _origin(entry))]
                sending = self._producer.send(entry.topic, value, entry.key, 0, entry.timestamp, headers)
                receipts.append(await sending)
        stored = [await receipt for receipt in receipts]
        return subjects, stored[-1].offset + 1 if stored else 0

    async def _arrivals(self, start: int, end: int, subjects: set[Hashable]) -> AsyncIterator[Entry]:
        # They lie behind this open transaction, where a reader of committed records cannot see them.
        async for entries in self._kafka.scan({self._partition: (start, end)}, isolation_level="read_uncommitted"):
            for entry in entries:
                if COPY_OF not in dict(entry.headers) and self._subject(entry.value) in subjects:
                    yield entry


async def _start_segment(kafka: Kafka, producer: AIOKafkaProducer, topic: Topic) -> int:
    """Have the broker begin a new file, and return an offset in it.

    Kafka removes only whole files. If the copies shared one with the old records, those would stay on disk for ever.
    """
    name, (partition,) = kafka.name(topic), kafka.partitions[topic]
    own = {key: value for key, value in (await own_config(kafka, name)).items() if (key, value) != ("segment.ms", "1")}
    if not (allowed := await set_config(kafka, name, own | {"segment.ms": "1"})):
        log.warning("%s may not be altered, so the erased bytes stay in the broker's files, though unreadable", name)
    try:
        # Only an append rolls a file. This one is aborted, and so is never read.
        await producer.begin_transaction()
        filler = await producer.send_and_wait(name, b"{}", partition=0, headers=[(COPY_OF, b"")])
        await producer.abort_transaction()
    finally:
        if allowed:
            await set_config(kafka, name, own)
    async with asyncio.timeout(2 * REQUEST_SECONDS):
        while (end := (await kafka.ends([partition]))[partition]) <= filler.offset:
            await asyncio.sleep(0.02)
    return end
