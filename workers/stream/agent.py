"""A Faust agent for roles that call models: many inputs at once, each acked only when Kafka has what came of it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from faust.types import TP

from schemas.errors import BadInput, Unavailable
from schemas.topics import Entry, Topic
from workers.model.admission import Admission
from workers.model.client import Model
from workers.model.faults import ModelError
from workers.runtime import Runtime
from workers.stream.batches import COMMIT_SECONDS, STUCK_SECONDS
from workers.stream.ceiling import Ceiling
from workers.stream.dead_letters import dead_letter
from workers.stream.driver import Batch, Consumer, faust_app
from workers.stream.kafka import Outgoing, close_quickly
from workers.stream.lane import Lane

log = logging.getLogger(__name__)

_GRACE_SECONDS = 8
"""How long calls in flight may take to finish when the process is told to stop."""
_LATE_SECONDS, _GATHER_SECONDS = 0.5, 0.1
"""Outputs of inputs that already had to queue leave together, in a few large requests in place of many small ones."""
_LOOK_BACK = 20_000
"""The most outputs of a partition that are searched for work that its last owner finished."""


@dataclass(frozen=True)
class Job:
    """What an agent does. `source` must be written by Jurat alone, so that its offsets have no gaps."""

    role: str
    source: Topic
    outputs: Sequence[Topic]
    """Where `handle` publishes: topics keyed like `source`, or of one partition."""
    models: Sequence[Model]
    """The models that `handle` calls. Inputs are taken in as fast as these have room."""
    handle: Callable[[bytes], Awaitable[Sequence[Outgoing]]]
    """BadInput or ModelError makes the input a dead letter. Any other error stops the process."""
    replay_to: Topic
    original: Callable[[bytes], bytes] = lambda value: value
    """The record to replay, given one from `source`."""


class Agent:
    def __init__(self, runtime: Runtime, job: Job) -> None:
        self._runtime, self._kafka, self._job = runtime, runtime.kafka, job
        self._topic = runtime.kafka.name(job.source)
        self._app = faust_app(runtime, job.role)
        self._vitals = runtime.vitals(job.role)
        self._vitals.stuck_after, self._vitals.paused = STUCK_SECONDS, self._paused
        self._ceiling = Ceiling()
        self._admission = Admission(job.models)
        self._lanes: dict[int, Lane] = {}
        self._done_before: dict[int, set[bytes]] = {}
        self._committed: dict[int, int] = {}
        self._running: dict[tuple[int, int], asyncio.Task[None]] = {}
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
                if starting.done():
                    await self._commit()
                    await self._watch()
        finally:
            await self._stop(starting)

    async def _read(self, stream: faust.Stream[bytes]) -> None:
        try:
            async for event in stream.noack().events():
                lanes, self._taking = self._lanes, True
                entries = cast(Batch, event.message).entries
                if entries[0].partition not in lanes:
                    await self._open_lane(entries[0], lanes)
                await self._fill_gap(entries[0], lanes)
                for entry in entries:
                    await self._take(entry, lanes)
                self._taking = False
        except Exception as error:
            # Faust would restart the agent and go on past this input.
            self._failure = error
            await asyncio.Event().wait()

    async def _take(self, entry: Entry, lanes: dict[int, Lane]) -> None:
        # What is left of a batch at a rebalance will be fetched again by whoever then has the partition.
        if lanes is not self._lanes:
            return
        partition, offset = entry.partition, entry.offset
        lane, self._last_busy = lanes[partition], time.monotonic()
        if absent := lane.reach(offset):
            log.error("%d records of %s expired before %s read them", absent, self._topic, self._job.role)
        if self._mark(entry) in self._done_before[partition]:
            lane.finish(offset)
        if lane.is_finished(offset) or (partition, offset) in self._running:
            return
        await self._admission.enter()
        if lanes is not self._lanes or self._stopping:
            self._admission.leave()
            return
        task = self._running[partition, offset] = asyncio.create_task(self._work(entry))
        task.add_done_callback(lambda _: self._ended(partition, offset, task))

    async def _work(self, entry: Entry) -> None:
        late = time.time() - entry.timestamp / 1000 > _LATE_SECONDS
        *first, last = await self._outputs(entry)
        if late:
            await asyncio.sleep(_GATHER_SECONDS - time.monotonic() % _GATHER_SECONDS)
        await self._kafka.deliver([*first, last._replace(headers=[*last.headers, ("source", self._mark(entry))])])

    def _ended(self, partition: int, offset: int, task: asyncio.Task[None]) -> None:
        del self._running[partition, offset]
        self._admission.leave()
        if task.cancelled():
            return
        if task.exception():
            self._failure = task.exception()
            return
        self._vitals.beat(1)
        if lane := self._lanes.get(partition):
            lane.finish(offset)

    async def _outputs(self, entry: Entry) -> Sequence[Outgoing]:
        job, value = self._job, entry.value or b""
        tried_before = False
        while True:
            try:
                outputs = await job.handle(value)
            except BadInput as error:
                return [dead_letter(job.role, entry, str(error), job.source)]
            except ModelError as error:
                if await self._ceiling.allows(error, tried_before):
                    return [dead_letter(job.role, entry, str(error), job.replay_to, job.original(value))]
                tried_before = True
            else:
                self._ceiling.succeeded()
                return outputs

    def _mark(self, entry: Entry) -> bytes:
        """Names an input on its output. The time tells it from the same offset of a topic that was made anew."""
        return f"{self._job.role}:{entry.partition}:{entry.offset}:{entry.timestamp}".encode()

    async def _open_lane(self, entry: Entry, lanes: dict[int, Lane]) -> None:
        """Start from the commit, and find the inputs after it whose output is already published."""
        kafka, number = self._kafka, entry.partition
        source = TopicPartition(self._topic, number)
        lanes[number] = Lane((await kafka.unfinished(self._job.role, [source]))[source][0])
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

    async def _fill_gap(self, entry: Entry, lanes: dict[int, Lane]) -> None:
        """Read what lies before an entry and was not delivered. Faust can drop a fetch at a rebalance."""
        lane = lanes[entry.partition]
        gap = {TopicPartition(self._topic, entry.partition): (lane.expected, entry.offset)}
        async for entries in self._kafka.scan(gap):
            for missed in entries:
                await self._take(missed, lanes)

    async def _revoked(self, sender: Any, partitions: set[TP], **_: Any) -> None:
        """Calls in flight go on, since most partitions come back. What is queued is read again after the commit."""
        await close_quickly(self._commit())
        self._lanes, self._committed = {}, {}

    async def _assigned(self, sender: Any, partitions: set[TP], **_: Any) -> None:
        mine = {tp.partition for tp in partitions}
        for (partition, _offset), task in self._running.items():
            if partition not in mine:
                task.cancel()
        log.debug("%s now reads partitions %s", self._job.role, sorted(mine))

    async def _commit(self) -> None:
        committed = self._committed
        offsets = {
            number: lane.commit_to for number, lane in self._lanes.items() if lane.commit_to != committed.get(number)
        }
        if await cast(Consumer, self._app.consumer).commit_offsets(offsets, self._topic):
            committed |= offsets

    async def _watch(self) -> None:
        """Stop the process if work is waiting and none is being done."""
        now = time.monotonic()
        if not self._app.rebalancing:
            self._vitals.beat()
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
        pauses = (
            f"{model.name}: {model.endpoint.throttle.paused}"
            for model in self._job.models
            if model.endpoint.throttle.paused
        )
        return next(pauses, None) or self._ceiling.paused

    async def _stop(self, starting: asyncio.Task[None]) -> None:
        self._stopping = True
        try:
            if self._running and not (self._failure or self._paused()):
                await asyncio.wait(self._running.values(), timeout=_GRACE_SECONDS)
        finally:
            for task in self._running.values():
                task.cancel()
            if self._lanes:
                await close_quickly(self._commit())
            starting.cancel()
            await close_quickly(self._app.stop())
