"""Choosing one process of a role to do what must not be done twice at once."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition

from schemas.topics import Topic
from workers.runtime.lifecycle import Runtime
from workers.stream.batches import group_options
from workers.stream.kafka import Kafka


class _Leadership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, runtime: Runtime, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._runtime, self._work = runtime, work
        self._task: asyncio.Task[None] | None = None

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The work goes on through a rebalance, which may well leave this process the leader."""

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        if not assigned:
            await self.leave()
        elif self._task is None:
            self._task = self._runtime.spawn(self._work())

    async def leave(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
            await asyncio.wait([task], timeout=3)


async def lead(runtime: Runtime, kafka: Kafka, role: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `work` while this process leads: while the role's consumer group gives it a topic's only partition.

    A leader that was frozen learns of its successor only after it wakes, so `work` must be safe to repeat.
    """
    leadership = _Leadership(runtime, work)
    async with kafka.consumer(
        **group_options(kafka, role), auto_offset_reset="latest", fetch_max_wait_ms=5000
    ) as consumer:
        consumer.subscribe([kafka.name(Topic.REPLAYS)], listener=leadership)
        try:
            while True:
                await consumer.getmany(timeout_ms=1000)
        finally:
            await leadership.leave()
