"""A consumer group for roles that call no model: read a batch, publish what comes of it, and only then commit."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from schemas.topics import Entry, Topic
from workers.runtime.lifecycle import Runtime
from workers.stream.kafka import Kafka, Outgoing, close_quickly, passing

log = logging.getLogger(__name__)

COMMIT_SECONDS = 0.5
STUCK_SECONDS = 90
NEVER_MS = 2**31 - 1
"""A worker that waits out an outage must not be taken for dead, so only missed heartbeats end its membership."""

Handler = Callable[[Sequence[Sequence[Entry]]], Awaitable[Sequence[Outgoing]]]
"""Takes a list of entries for each partition that has any, and returns what to publish."""


def commit_can_wait(error: BaseException) -> bool:
    """A commit that meets a rebalance or an absent broker only means that some records will be read again."""
    moved = (errors.CommitFailedError, errors.IllegalStateError, errors.UnknownMemberIdError)
    return passing(error) or isinstance(error, (*moved, errors.IllegalGenerationError, errors.RebalanceInProgressError))


def group_options(kafka: Kafka, role: str) -> dict[str, Any]:
    session_ms = int(kafka.settings.session_timeout_seconds * 1000)
    return {
        "group_id": kafka.group(role),
        "session_timeout_ms": session_ms,
        "heartbeat_interval_ms": min(1000, session_ms // 3),
        "rebalance_timeout_ms": session_ms,
        "max_poll_interval_ms": NEVER_MS,
    }


async def consume(runtime: Runtime, kafka: Kafka, role: str, topic: Topic, handle: Handler) -> None:
    """Run until cancelled. Every entry is handled at least once, in order within its partition."""
    health = runtime.health(role)
    health.stuck_after = STUCK_SECONDS
    async with kafka.consumer(**group_options(kafka, role), fetch_max_wait_ms=1000) as consumer:
        commits = _Commits(consumer)
        consumer.subscribe([kafka.name(topic)], listener=commits)
        committing = runtime.spawn(commits.keep_committing())
        try:
            while True:
                fetched = await consumer.getmany(timeout_ms=1000)
                handled = commits.handled
                if fetched:
                    await kafka.deliver(await handle(list(fetched.values())))
                    handled |= {partition: entries[-1].offset + 1 for partition, entries in fetched.items()}
                else:
                    await commits.note_positions()
                health.beat(sum(map(len, fetched.values())))
        finally:
            committing.cancel()
            await close_quickly(commits.commit())


class _Commits(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self._committed: dict[TopicPartition, int] = {}
        self.handled: dict[TopicPartition, int] = {}
        """Replaced at each rebalance, so that a batch from before it is not committed after it."""

    async def note_positions(self) -> None:
        """Step over transaction markers and aborted records, which would otherwise count as lag for ever."""
        handled = self.handled
        with suppress(errors.IllegalStateError, TimeoutError):
            async with asyncio.timeout(1):
                for partition in self._consumer.assignment():
                    handled[partition] = await self._consumer.position(partition)

    async def keep_committing(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self.commit()

    async def commit(self) -> None:
        offsets = {each: offset for each, offset in self.handled.items() if offset != self._committed.get(each)}
        if not offsets:
            return
        try:
            await self._consumer.commit(offsets)
        except errors.KafkaError as error:
            if not commit_can_wait(error):
                raise
            log.debug("a commit was put off: %r", error)
        else:
            self._committed |= offsets

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        await close_quickly(self.commit())

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.handled, self._committed = {}, {}
