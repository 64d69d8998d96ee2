"""Waiting for decisions on behalf of many requests, with one reader that runs only while anyone waits."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import cast

from aiokafka.errors import KafkaError

from schemas.errors import BadInput, Unavailable
from schemas.gate import Decision, Explanation
from schemas.topics import Entry, Topic
from workers.gate.submission import Ending, Waiting, submit
from workers.runtime.clock import Clock
from workers.runtime.lifecycle import Runtime
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka
from workers.views.traffic import TrafficView

log = logging.getLogger(__name__)

_LINGER_SECONDS = 30
_BETWEEN_PAUSES = 100


class _Request:
    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self.waiting, self.done = Waiting(explanations), asyncio.Event()
        self.keys = list(self.waiting.by_id)
        self.endings: list[Decision | str | None] = [None] * len(explanations)
        self.take([])

    def take(self, endings: list[Ending]) -> None:
        for index, ending in endings:
            self.endings[index] = ending
        if not self.waiting.by_id:
            self.done.set()


class DecisionWaiter:
    def __init__(self, runtime: Runtime, kafka: Kafka, traffic: Follower[TrafficView], expired_before: Clock) -> None:
        self.expired_before = expired_before
        self._runtime, self._kafka, self._traffic = runtime, kafka, traffic
        self._requests: dict[bytes | None, set[_Request]] = {}
        self._listening: asyncio.Event | None = None
        self._last_asked = 0.0

    async def submit_and_wait(
        self, explanations: Sequence[Explanation], *, confirm_seconds: float, wait_seconds: float
    ) -> list[Decision | str | None]:
        """For each, its decision, its dead letter's cause, or None if it is still on its way."""
        request, self._last_asked = _Request(explanations), time.monotonic()
        for key in request.keys:
            self._requests.setdefault(key, set()).add(request)
        try:
            async with asyncio.timeout(confirm_seconds):
                await self._listen()
                await submit(self._kafka, explanations)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_seconds), asyncio.TaskGroup() as tasks:
                    looking = tasks.create_task(self._look_back(request))
                    await request.done.wait()
                    looking.cancel()
            return request.endings
        finally:
            for key in request.keys:
                self._requests[key].discard(request)
                if not self._requests[key]:
                    del self._requests[key]

    async def _look_back(self, request: _Request) -> None:
        """A repeat of a decided id publishes nothing. Its decision is in the view, or is about to be."""
        traffic = self._traffic
        await traffic.ready()
        for caught_up in (False, True):
            if caught_up:
                await traffic.catch_up()
            for count, key in enumerate(list(request.waiting.by_id), 1):
                if key and (raw := traffic.view.raw_decision(key.decode(), self.expired_before())):
                    with suppress(BadInput):
                        request.take(request.waiting.ended_by(cast(Entry, SimpleNamespace(key=key, value=raw)), True))
                if count % _BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)

    async def _listen(self) -> None:
        """Return once nothing that is published from now on can be missed."""
        if self._listening is None:
            self._listening = asyncio.Event()
            self._runtime.spawn(self._read(self._listening))
        await self._listening.wait()

    async def _read(self, listening: asyncio.Event) -> None:
        kafka = self._kafka
        partitions = [*kafka.partitions[Topic.DECISIONS], *kafka.partitions[Topic.DEAD_LETTERS]]
        try:
            async with kafka.consumer() as consumer:
                consumer.assign(partitions)
                for partition, end in (await kafka.ends(partitions)).items():
                    consumer.seek(partition, end)
                listening.set()
                while self._requests or time.monotonic() - self._last_asked < _LINGER_SECONDS:
                    for partition, entries in (await consumer.getmany(timeout_ms=1000)).items():
                        self._hand_out(entries, kafka.topic(partition.topic))
                self._listening = None
        except (KafkaError, Unavailable) as error:
            log.warning("the console stopped listening for decisions: %s", error)
            self._listening = None

    def _hand_out(self, entries: Sequence[Entry], topic: Topic) -> None:
        for entry in entries:
            for request in self._requests.get(entry.key, ()):
                with suppress(BadInput):
                    request.take(request.waiting.ended_by(entry, topic is Topic.DECISIONS))
