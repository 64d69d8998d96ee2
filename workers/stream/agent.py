"""A Faust agent for roles that call models: many inputs at once, each acked only when Kafka has what came of it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

import faust
from aiokafka import TopicPartition
from faust.types import TP

from schemas.errors import BadInput, ModelError, Unavailable
from schemas.topics import Entry, Topic, admitted_header
from workers.runtime.lifecycle import Runtime
from workers.stream.batches import COMMIT_SECONDS, STUCK_SECONDS
from workers.stream.dead_letter_breaker import DeadLetterBreaker
from workers.stream.dead_letters import Erased, dead_letter, erased_letter, expiry_letter
from workers.stream.driver import Batch, Consumer, faust_app
from workers.stream.kafka import Kafka, Outgoing, close_quickly
from workers.stream.offset_tracker import OffsetTracker

log = logging.getLogger(__name__)

_GRACE_SECONDS = 8
"""How long calls in flight may take to finish when the process is told to stop."""
_LATE_SECONDS, _GATHER_SECONDS = 0.5, 0.1
"""Outputs of inputs that already had to queue leave together, in a few large requests in place of many small ones."""
_LOOK_BACK = 20_000
"""The most outputs of a partition that are searched for work that its last owner finished."""


class Capacity(Protocol):
    """How fast an agent may take inputs in."""

    async def enter(self) -> None:
        """Wait until there is room for one more input."""

    def leave(self) -> None:
        """An input is done."""

    def paused(self) -> str | None:
        """Why work is waiting, if it is."""


@dataclass(frozen=True)
class Job:
    """What an agent does. `source` must be written by Jurat alone, so that its offsets have no gaps."""

    role: str
    source: Topic
    outputs: Sequence[Topic]
    """Where `handle` publishes: topics keyed like `source`, or of one partition."""
    capacity: Capacity
    handle: Callable[[bytes], Awaitable[Sequence[Outgoing]]]
    """BadInput or ModelError makes the input a dead letter. Any other error stops the process."""
    replay_to: Topic
    original: Callable[[bytes], bytes] = lambda value: value
    """The record to replay, given one from `source`."""
    erased: Erased = lambda id: False
    """Asked of each input's key, which is its id. An erased input is not handled, or stops being handled."""


class Agent:
    def __init__(self, runtime: Runtime, kafka: Kafka, job: Job, folder: Path) -> None:
        """`folder` is for Faust's own files."""
        self._kafka, self._job = kafka, job
        self._topic = kafka.name(job.source)
        self._app = faust_app(kafka, job.role, folder)
        self._health = runtime.health(job.role)
        self._health.stuck_after, self._health.paused = STUCK_SECONDS, self._paused
        self._breaker = DeadLetterBreaker()
        self._trackers: dict[int, OffsetTracker] = {}
        self._done_before: dict[int, set[bytes]] = {}
        self._committed: dict[int, int] = {}
        self._running: dict[tuple[int, int], asyncio.Task[None]] = {}
        self._handling: dict[asyncio.Timeout, str] = {}
        """The id of each input that is being handled, by the timeout that interrupts its handling."""
        self._failure: BaseException | None = None
        self._stopping = self._taking = False
        self._waiting: dict[TopicPartition, int] = {}
        self._last_busy = time.monotonic()

    async def run(self) -> None:
        """Run until cancelled."""
        app: Any = self._app
        # Faust acks what it skips at a rebalance and commits past what is unfinished, so its acks are off.
        topic = app.topic(self._topic, key_serializer="raw", value_serializer="raw", acks=False, allow_empty=True)
        app.agent(topic, name=self._job.role)(self._read)
        app.on_partitions_revoked.connect(self._revoked)
        app.on_partitions_assigned.connect(self._assigned)
        starting = asyncio.create_task(app.start())
        try:
            while True:
                await asyncio.sleep(COMMIT_SECONDS)
                if failure := self._failure or app.crash_reason or (starting.done() and starting.exception()):
                    raise failure
                self._interrupt_erased()
                if starting.done():
                    await self._commit()
                    await self._watch()
        finally:
            await self._stop(starting)

    async def _read(self, stream: faust.Stream[bytes]) -> None:
        try:
            async for event in stream.noack().events():
                trackers, self._taking = self._trackers, True
                entries = cast(Batch, event.message).entries
                if entries[0].partition not in trackers:
                    await self._open_tracker(entries[0], trackers)
                await self._fill_gap(entries[0], trackers)
                for entry in entries:
                    await self._take(entry, trackers)
                self._taking = False
        except Exception as error:
            # Faust would restart the agent and go on past this input.
            self._failure = error
            await asyncio.Event().wait()

    async def _take(self, entry: Entry, trackers: dict[int, OffsetTracker]) -> None:
        # What is left of a batch at a rebalance will be fetched again by whoever then has the partition.
        if trackers is not self._trackers:
            return
        partition, offset = entry.partition, entry.offset
        tracker, self._last_busy = trackers[partition], time.monotonic()
        if offset > tracker.expected:
            await self._report_expired(partition, range(tracker.expected, offset))
        tracker.reach(offset)
        if self._mark(entry) in self._done_before[partition]:
            tracker.finish(offset)
        if tracker.is_finished(offset) or (partition, offset) in self._running:
            return
        await self._job.capacity.enter()
        if trackers is not self._trackers or self._stopping:
            self._job.capacity.leave()
            return
        task = self._running[partition, offset] = asyncio.create_task(self._work(entry))
        task.add_done_callback(lambda _: self._ended(partition, offset, task))

    async def _work(self, entry: Entry) -> None:
        late = time.time() - entry.timestamp / 1000 > _LATE_SECONDS
        *first, last = await self._unless_erased(entry)
        if late:
            await asyncio.sleep(_GATHER_SECONDS - time.monotonic() % _GATHER_SECONDS)
        headers = [*last.headers, *admitted_header(entry), ("source", self._mark(entry))]
        await self._kafka.deliver([*first, last._replace(headers=headers)])

    def _ended(self, partition: int, offset: int, task: asyncio.Task[None]) -> None:
        del self._running[partition, offset]
        self._job.capacity.leave()
        if task.cancelled():
            return
        if task.exception():
            self._failure = task.exception()
            return
        self._health.beat(1)
        if tracker := self._trackers.get(partition):
            tracker.finish(offset)

    async def _unless_erased(self, entry: Entry) -> Sequence[Outgoing]:
        job, id = self._job, (entry.key or b"").decode(errors="replace")
        if not job.erased(id):
            try:
                async with asyncio.timeout(None) as handling:
                    self._handling[handling] = id
                    outputs = await self._outputs(entry)
                if not job.erased(id):
                    return outputs
            except TimeoutError:
                if not handling.expired():
                    raise
            finally:
                del self._handling[handling]
        return [erased_letter(job.role, entry, id, job.replay_to)]

    def _interrupt_erased(self) -> None:
        """An input can wait for its model for hours, and must not be sent once it has been erased."""
        for handling, id in self._handling.items():
            if not handling.expired() and self._job.erased(id):
                handling.reschedule(0)

    async def _report_expired(self, partition: int, offsets: range) -> None:
        source = TopicPartition(self._topic, partition)
        await self._kafka.deliver([expiry_letter(self._kafka, self._job.role, source, offsets)])

    async def _outputs(self, entry: Entry) -> Sequence[Outgoing]:
        job, value = self._job, entry.value or b""
        tried_before = False
        while True:
            try:
                outputs = await job.handle(value)
            except BadInput as error:
                return [dead_letter(job.role, entry, str(error), job.source)]
            except ModelError as error:
                if await self._breaker.allows(error, tried_before):
                    return [dead_letter(job.role, entry, str(error), job.replay_to, job.original(value))]
                tried_before = True
            else:
                self._breaker.succeeded()
                return outputs

    def _mark(self, entry: Entry) -> bytes:
        """Names an input on its output. The time tells it from the same offset of a topic that was made anew."""
        return f"{self._job.role}:{entry.partition}:{entry.offset}:{entry.timestamp}".encode()

    async def _open_tracker(self, entry: Entry, trackers: dict[int, OffsetTracker]) -> None:
        """Start from the commit, and find the inputs after it whose output is already published."""
        kafka, number = self._kafka, entry.partition
        source = TopicPartition(self._topic, number)
        progress = (await kafka.progress(self._job.role, [source]))[source]
        if progress.expired:
            await self._report_expired(number, progress.expired)
        trackers[number] = OffsetTracker(progress.start)
        ranges = {}
        for topic in (*self._job.outputs, Topic.DEAD_LETTERS):
            output = kafka.partitions[topic][number % len(kafka.partitions[topic])]
            if (start := await kafka.offset_at(output, entry.timestamp)) is not None:
                end = (await kafka.ends([output]))[output]
                ranges[output] = max(start, end - _LOOK_BACK), end
        self._done_before[number] = {
            value
            async for entries in kafka.scan(ranges)
            for entry in entries
            for name, value in entry.headers
            if name == "source"
        }

    async def _fill_gap(self, entry: Entry, trackers: dict[int, OffsetTracker]) -> None:
        """Read what lies before an entry and was not delivered. Faust can drop a fetch at a rebalance."""
        tracker = trackers[entry.partition]
        gap = {TopicPartition(self._topic, entry.partition): (tracker.expected, entry.offset)}
        async for entries in self._kafka.scan(gap):
            for missed in entries:
                await self._take(missed, trackers)

    async def _revoked(self, sender: Any, partitions: set[TP], **_: Any) -> None:
        """Calls in flight go on, since most partitions come back. What is queued is read again after the commit."""
        await close_quickly(self._commit())
        self._trackers, self._committed = {}, {}

    async def _assigned(self, sender: Any, partitions: set[TP], **_: Any) -> None:
        mine = {tp.partition for tp in partitions}
        for (partition, _offset), task in self._running.items():
            if partition not in mine:
                task.cancel()
        log.debug("%s now reads partitions %s", self._job.role, sorted(mine))

    async def _commit(self) -> None:
        committed = self._committed
        offsets = {
            number: tracker.commit_to
            for number, tracker in self._trackers.items()
            if tracker.commit_to != committed.get(number)
        }
        if await cast(Consumer, self._app.consumer).commit_offsets(offsets, self._topic):
            committed |= offsets

    async def _watch(self) -> None:
        """Stop the process if work is waiting and none is being done."""
        now = time.monotonic()
        if not self._app.rebalancing:
            self._health.beat()
        if self._running or self._taking:
            self._last_busy = now
        elif now - self._last_busy > STUCK_SECONDS / 3:
            self._last_busy = now
            mine = [TopicPartition(*tp) for tp in self._app.consumer.assignment()]
            before = await self._kafka.unfinished(self._job.role, mine) if mine else {}
            waiting = {each: start for each, (start, end) in before.items() if start < end}
            if waiting and waiting.items() & self._waiting.items():
                raise Unavailable(f"{self._job.role} is stuck: {self._topic} has records that it is not being given")
            self._waiting = waiting

    def _paused(self) -> str | None:
        return self._job.capacity.paused() or self._breaker.paused

    async def _stop(self, starting: asyncio.Task[None]) -> None:
        self._stopping = True
        try:
            if self._running and not (self._failure or self._paused()):
                await asyncio.wait(self._running.values(), timeout=_GRACE_SECONDS)
        finally:
            for task in self._running.values():
                task.cancel()
            if self._trackers:
                await close_quickly(self._commit())
            starting.cancel()
            await close_quickly(self._app.stop())
