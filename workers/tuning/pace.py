"""Keeping background model calls out of the way of live ones, in whichever process those are made."""

import asyncio

from schemas.settings import Settings
from schemas.topics import Topic
from workers.runtime.lifecycle import Runtime
from workers.stream.kafka import Kafka

_LOOK_SECONDS = 1


class Pace:
    """Call it for how many background calls may be in flight: one while drafts queue for the judges.

    Within a process the model client puts live calls first, but it cannot see the calls of another process.
    """

    def __init__(self, runtime: Runtime, kafka: Kafka, settings: Settings) -> None:
        self._kafka, self._settings = kafka, settings
        self._gate_is_behind = True
        runtime.spawn(self._keep_looking())

    def __call__(self) -> int:
        return 1 if self._gate_is_behind else self._settings.tuning.concurrency

    async def _keep_looking(self) -> None:
        judge = self._settings.models.table("judge")
        while True:
            unjudged = await self._kafka.unfinished("judge", self._kafka.partitions[Topic.DRAFTS])
            self._gate_is_behind = sum(end - start for start, end in unjudged.values()) > judge.concurrency
            await asyncio.sleep(_LOOK_SECONDS)
