"""Keeping a fold up with its topics, with no consumer group."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Generic, TypeVar

from aiokafka import TopicPartition

from schemas.record import Record
from schemas.topics import Fold, Topic
from workers.runtime.lifecycle import Runtime
from workers.stream.kafka import Kafka

log = logging.getLogger(__name__)

V = TypeVar("V", bound=Fold, covariant=True)


async def resume_points(kafka: Kafka, fold: Fold) -> dict[TopicPartition, int]:
    """The next offset that a fold needs of each partition. One that was built from other topics is emptied first."""
    # The positions are read first: another process that feeds the same file may move them past the bounds.
    read = {TopicPartition(kafka.name(topic), number): last for (topic, number), last in fold.positions().items()}
    bounds = await kafka.bounds([partition for topic in fold.topics for partition in kafka.partitions[topic]])
    foreign = any(partition not in bounds or last.offset >= bounds[partition][1] for partition, last in read.items())
    if not foreign:
        still_there = {
            partition: last.offset for partition, last in read.items() if last.offset >= bounds[partition][0]
        }
        entries = await kafka.entries_at(still_there)
        foreign = any(each not in entries or entries[each].timestamp != read[each].timestamp for each in still_there)
    if foreign:
        log.warning("a local view was not built from the topics that are there now, so it is being rebuilt")
        fold.reset()
        read = {}
    return {each: max(first, read[each].offset + 1) if each in read else first for each, (first, _) in bounds.items()}


class Follower(Generic[V]):
    """Feeds `view` from its topics until the runtime closes.

    With `lazy_seconds`, it rests that long whenever it is up to date, so that busy topics come in large batches.
    """

    def __init__(self, runtime: Runtime, kafka: Kafka, view: V, lazy_seconds: float = 0) -> None:
        self.view, self._kafka, self._lazy_seconds = view, kafka, lazy_seconds
        self._partitions = [partition for topic in view.topics for partition in kafka.partitions[topic]]
        self._next: dict[TopicPartition, int] = {}
        self._polled, self._applied, self._hurry = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._waiting = 0
        self.applied = 0
        """Entries applied so far."""
        self._has_caught_up = False
        runtime.spawn(self._run())

    async def _run(self) -> None:
        self._next = await resume_points(self._kafka, self.view)
        # A fetch returns as soon as there is a record, so a long wait costs a prompt reader nothing.
        async with self._kafka.consumer(fetch_max_wait_ms=250 if self._lazy_seconds else 5000) as consumer:
            consumer.assign(self._partitions)
            for partition, offset in self._next.items():
                consumer.seek(partition, offset)
            self._polled = _fire(self._polled)
            while True:
                fetched = await consumer.getmany(timeout_ms=500)
                if fetched:
                    self.view.apply([(self._kafka.topic(each.topic), entries) for each, entries in fetched.items()])
                    self.applied += sum(map(len, fetched.values()))
                    self._next |= {each: entries[-1].offset + 1 for each, entries in fetched.items()}
                    self._applied = _fire(self._applied)
                else:
                    # Transaction markers and deleted records move a position with no entry to show for it.
                    self._next = {each: await consumer.position(each) for each in self._partitions}
                self._polled = _fire(self._polled)
                behind = any((consumer.highwater(each) or 0) > self._next[each] for each in self._partitions)
                if self._lazy_seconds and not behind and not self._waiting:
                    self._hurry.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._hurry.wait(), self._lazy_seconds)
                else:
                    await asyncio.sleep(0)

    async def catch_up(self) -> None:
        """Return once the fold holds everything that was published before this call."""
        self._waiting += 1
        try:
            self._hurry.set()
            ends = await self._kafka.ends(self._partitions)
            while not self._next or any(self._next[partition] < end for partition, end in ends.items()):
                await self._polled.wait()
            self._has_caught_up = True
        finally:
            self._waiting -= 1

    async def ready(self) -> V:
        """The view, once it has caught up for the first time."""
        if not self._has_caught_up:
            await self.catch_up()
        return self.view

    async def publish(self, topic: Topic, records: Iterable[Record]) -> None:
        """Return once Kafka has the records, and the view has read them back."""
        await self._kafka.publish_all(topic, records)
        await self.catch_up()

    async def changed(self) -> None:
        """Return when the next entries have been applied."""
        await self._applied.wait()

    async def lag(self) -> int:
        ends = await self._kafka.ends(self._partitions)
        return sum(max(0, end - self._next.get(partition, 0)) for partition, end in ends.items())


def _fire(event: asyncio.Event) -> asyncio.Event:
    event.set()
    return asyncio.Event()


async def first_change(*followers: Follower[Fold]) -> None:
    """Return when any of them has applied its next entries."""
    waits = [asyncio.create_task(each.changed()) for each in followers]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in waits:
            each.cancel()
