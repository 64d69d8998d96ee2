"""A consumer group for roles that call no model: read a batch, publish what comes of it, and only then commit."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from schemas.topics import PERMANENT, Entry, Topic
from workers.runtime.lifecycle import Runtime
from workers.stream.dead_letters import expiry_letter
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
        commits = _Commits(kafka, role, consumer)
        consumer.subscribe([kafka.name(topic)], listener=commits)
        committing = runtime.spawn(commits.keep_committing())
        try:
            while True:
                fetched = await consumer.getmany(timeout_ms=1000)
                handled = commits.handled
                for partition in await commits.open_new_partitions():
                    fetched.pop(partition, None)
                starts = {each: entries[0].offset for each, entries in fetched.items()} or await commits.positions()
                outputs = [] if topic in PERMANENT else await _expired(kafka, role, handled, starts)
                if fetched:
                    outputs += await handle(list(fetched.values()))
                await kafka.deliver(outputs)
                handled |= starts | {partition: entries[-1].offset + 1 for partition, entries in fetched.items()}
                health.beat(sum(map(len, fetched.values())))
        finally:
            committing.cancel()
            await close_quickly(commits.commit())


async def _expired(
    kafka: Kafka, role: str, handled: Mapping[TopicPartition, int], starts: Mapping[TopicPartition, int]
) -> list[Outgoing]:
    """A dead letter for each run of offsets that was passed over because the broker had deleted it."""
    passed = [each for each, start in starts.items() if start > handled.get(each, start)]
    bounds = await kafka.bounds(passed) if passed else {}
    runs = {each: range(handled[each], min(first, starts[each])) for each, (first, _) in bounds.items()}
    return [expiry_letter(kafka, role, each, run) for each, run in runs.items() if run]


class _Commits(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, kafka: Kafka, role: str, consumer: AIOKafkaConsumer) -> None:
        self._kafka, self._role, self._consumer = kafka, role, consumer
        self._committed: dict[TopicPartition, int] = {}
        self.handled: dict[TopicPartition, int] = {}
        """Replaced at each rebalance, so that a batch from before it is not committed after it."""

    async def open_new_partitions(self) -> list[TopicPartition]:
        """Note the commit of each newly assigned partition. Those with an outdated one are rewound, and returned."""
        handled = self.handled
        if not (new := [each for each in self._consumer.assignment() if each not in handled]):
            return []
        progress = await self._kafka.progress(self._role, new)
        handled |= {each: found.committed for each, found in progress.items()}
        outdated = [each for each, found in progress.items() if found.outdated]
        with suppress(errors.IllegalStateError):
            for each in outdated:
                self._consumer.seek(each, progress[each].first)
        return outdated

    async def positions(self) -> dict[TopicPartition, int]:
        """These are past transaction markers and aborted records, which would otherwise count as lag for ever."""
        found = {}
        with suppress(errors.IllegalStateError, TimeoutError):
            async with asyncio.timeout(1):
                for partition in self._consumer.assignment() & self.handled.keys():
                    found[partition] = await self._consumer.position(partition)
        return found

    async def keep_committing(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self.commit()

    async def commit(self) -> None:
        offsets = {each: offset for each, offset in self.handled.items() if offset != self._committed.get(each)}
        if not offsets:
            return
        try:
            await self._consumer.commit(self._kafka.stamped(offsets))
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
