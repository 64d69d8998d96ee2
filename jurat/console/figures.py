"""Figures that can take a while, so that no page waits long for them."""

import asyncio
import logging
import math
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

from monitoring.ranking.methods import Method
from schemas.dead_letters import DeadLetter
from schemas.record import now
from workers.pairwise.live_leaderboard import LiveLeaderboard
from workers.review.live_scorecard import Disagreement, LiveScorecard
from workers.runtime.lifecycle import Runtime
from workers.stream.dead_letter_index import DeadLetterIndex
from workers.stream.kafka import Kafka
from workers.stream.status import Status, read_status

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS = 0.06
_FIRST_PATIENCE_SECONDS = 3
_STATUS_SECONDS = 20
_DEAD_LETTERS_SHOWN = 25


@dataclass(frozen=True)
class Reading(Generic[T]):
    value: T | None = None
    at: datetime | None = None
    behind: bool = True
    """A newer one is still being worked out."""

    @property
    def age(self) -> float:
        return (now() - self.at).total_seconds() if self.at else math.inf


class Latest(Generic[T]):
    """A fresh reading if one comes quickly, else the last, marked as behind."""

    def __init__(self, runtime: Runtime, read: Callable[[], Awaitable[T]], keeps_seconds: float = 0) -> None:
        self._runtime, self._read, self._keeps_seconds = runtime, read, keeps_seconds
        self._last: Reading[T] = Reading()
        self._read_at = -math.inf
        self._reading: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        if not self._reading or self._reading.done():
            self._reading = self._runtime.spawn(self._refresh())
        return self._reading

    async def get(self) -> Reading[T]:
        asked = time.monotonic()
        if asked - self._read_at > self._keeps_seconds:
            await asyncio.wait([self.start()], timeout=_PATIENCE_SECONDS if self._last.at else _FIRST_PATIENCE_SECONDS)
        if self._read_at + self._keeps_seconds >= asked:
            return self._last
        return Reading(self._last.value, self._last.at)

    async def _refresh(self) -> None:
        began = time.monotonic()
        try:
            value = await self._read()
        # Whatever went wrong with a figure, the gate in this process must go on.
        except Exception:
            log.exception("the console could not work out a figure")
        else:
            self._last, self._read_at = Reading(value, now(), behind=False), began


class Figures:
    def __init__(self, runtime: Runtime, kafka: Kafka, scorecard: LiveScorecard, votes: LiveLeaderboard) -> None:
        self._runtime, self._votes = runtime, votes
        self.report = Latest(runtime, scorecard.report)
        self.disagreements: Latest[list[Disagreement]] = Latest(
            runtime, partial(scorecard.disagreements, limit=sys.maxsize)
        )
        letters = DeadLetterIndex(kafka)
        self.status: Latest[Status] = Latest(runtime, partial(read_status, kafka, letters), 2)
        self.dead_letters = Latest(runtime, partial(_latest_dead_letters, letters), 2)
        self._boards: dict[tuple[Method, str | None], Latest[dict[str, Any]]] = {}

    async def keep_warm(self) -> None:
        """So that the first page of the day does not show yesterday's pipeline."""
        for figure in (self.report, self.disagreements, self.dead_letters):
            figure.start()
        while True:
            self.status.start()
            await asyncio.sleep(_STATUS_SECONDS)

    def leaderboard(self, method: Method, judge: str | None) -> Latest[dict[str, Any]]:
        async def rank() -> dict[str, Any]:
            return await self._votes.leaderboard(method, judge)

        return self._boards.setdefault((method, judge), Latest(self._runtime, rank))


async def _latest_dead_letters(index: DeadLetterIndex) -> list[DeadLetter]:
    """Newest first."""
    latest = index.read((await index.refresh())[-_DEAD_LETTERS_SHOWN:])
    return [each.model_copy(update={"original": (each.original or "")[:1000]}) async for _, each in latest][::-1]
