"""When the next call to one model server may start."""

import asyncio
import logging
import math
from collections import deque

from schemas.settings.models import ModelSettings
from workers.model.faults import LASTING, Fault, Kind, ModelUnavailable

log = logging.getLogger(__name__)

_LONGEST_BACKOFF = 10.0
_LONGEST_RETRY_AFTER = 3600.0
_FAILURES_TO_SLOW, _FAILURES_TO_PAUSE = 3, 5
"""In a row, with no answer between them."""
_ROUNDS_TO_GIVE_UP = 6
_SECONDS_TO_GIVE_UP = 120.0
_ANSWERS_PER_REFUSAL = 100
"""Each refusal must be made up for by this many answers before the limit rises again, by one for each answer."""


def backoff(failures: int) -> float:
    return min(_LONGEST_BACKOFF, 0.125 * 2.0 ** min(failures, 10))


class Throttle:
    """Slots, rate limits and pauses.

    Live calls go before background ones, which never take the last half of the slots. While paused, one call at a
    time tries the server. Without `retry_forever`, a long pause fails the calls that wait.
    """

    def __init__(self, settings: ModelSettings, retry_forever: bool = True) -> None:
        self._settings, self._retry_forever = settings, retry_forever
        self._loop = asyncio.get_running_loop()
        self.limit = self._trusted_limit = settings.concurrency
        self.in_flight = 0
        self.paused: Fault | None = None
        self.failing = False
        """Whether a call has failed since the last answer, other than for a rate limit. A pause takes several."""
        self._background_in_flight = 0
        self._live: deque[tuple[asyncio.Future[None], float]] = deque()
        self._background: deque[tuple[asyncio.Future[None], float]] = deque()
        self._room = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._not_before = self._next_request = self._next_token = 0.0
        self._failures = self._rounds = self._answers_owed = 0
        self._failing_since = self._round_started = self._refused_at = -math.inf

    async def acquire(self, tokens: float = 0, background: bool = False) -> None:
        if self._gave_up() and self._loop.time() < self._not_before:
            raise self._unavailable()
        if not (self._live or background) and self._start(tokens, background):
            return
        waiter = self._loop.create_future()
        (self._background if background else self._live).append((waiter, tokens))
        self._dispatch()
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled() and not waiter.exception():
                self.release(background)
            raise

    def release(self, background: bool = False) -> None:
        self.in_flight -= 1
        self._background_in_flight -= background
        if self._live or self._background:
            self._dispatch()

    async def room(self) -> None:
        """Wait until few calls are queued, so that work is taken in no faster than the model does it."""
        while len(self._live) > self._queue_allowed():
            self._room.clear()
            await self._room.wait()

    def used(self, extra_tokens: float) -> None:
        """Correct the estimate that a call was admitted on."""
        if self._settings.tokens_per_minute:
            self._next_token += 60 * extra_tokens / self._settings.tokens_per_minute

    def answered(self) -> None:
        """The server answered a call."""
        told_to_wait = self.paused and self.paused.retry_after and self._loop.time() < self._not_before
        if self.paused and not told_to_wait:
            log.info("%s is answering again", self._settings.name)
            self.paused, self._not_before = None, 0
        self._failures = self._rounds = 0
        self.failing = False
        if self._answers_owed:
            self._answers_owed -= 1
        elif self.limit < self._settings.concurrency:
            self.limit += 1
        else:
            self._trusted_limit = self.limit

    def failed(self, fault: Fault, started: float) -> None:
        """A call that began at `started`, and still holds its slot, failed for a reason that may hit others too."""
        now = self._loop.time()
        if not self._failures:
            self._failing_since = started
        self._failures += 1
        self.failing |= fault.kind is not Kind.RATE_LIMIT
        wait = min(fault.retry_after or 0, _LONGEST_RETRY_AFTER)
        self._not_before = max(self._not_before, now + wait)
        if fault.kind in (Kind.RATE_LIMIT, Kind.TIMEOUT) and not self.paused:
            self._slow_down(fault, started, now)
        # A burst of refusals while accepted calls still run is a full server, not an absent one.
        busy = fault.kind is Kind.RATE_LIMIT and self.in_flight > 1
        enough = 2 if fault.kind in LASTING else _FAILURES_TO_PAUSE
        if wait > _LONGEST_BACKOFF or (self._failures >= enough and not busy):
            self._pause(fault, started, now)

    def _slow_down(self, fault: Fault, started: float, now: float) -> None:
        """Lower the limit to the calls that the server accepted. A stray refusal can only take back a raise."""
        accepted, fresh = self.in_flight - 1, started > self._refused_at
        if fault.kind is Kind.TIMEOUT:
            lower = self.limit // 2 if self._failures >= _FAILURES_TO_SLOW and fresh else self.limit
        elif self._failures >= _FAILURES_TO_SLOW:
            lower = max(accepted, self.limit // 2)
        else:
            # A limit on the rate lets a raise overshoot by its burst, which one slot a refusal would be slow to undo.
            lower = max(min(accepted, int(self.limit * 0.97)), self._trusted_limit)
        if max(1, lower) >= self.limit:
            return
        self.limit = max(1, lower)
        self._trusted_limit = min(self._trusted_limit, self.limit)
        # Calls that were sent before the last refusal was known are part of the same mistake.
        if fresh:
            self._answers_owed = min(self._answers_owed + _ANSWERS_PER_REFUSAL, 3 * _ANSWERS_PER_REFUSAL)
        self._refused_at = now

    def _pause(self, fault: Fault, started: float, now: float) -> None:
        if not self.paused or self.paused.kind is not fault.kind:
            log.warning("%s is paused: %s", self._settings.name, fault)
        if fault.kind is Kind.RATE_LIMIT and self.in_flight == 1:
            # Refusing everything says nothing of how much the server takes once it is back.
            self._answers_owed = 0
        self.paused = fault
        if started >= self._round_started:
            self._round_started = now
            self._rounds += 3 if fault.kind in LASTING else 1
            self._not_before = max(self._not_before, now + backoff(self._rounds))
        if self._gave_up():
            for queue in (self._live, self._background):
                while queue:
                    if not (waiter := queue.popleft()[0]).done():
                        waiter.set_exception(self._unavailable())
            self._room.set()

    def _gave_up(self) -> bool:
        if self._retry_forever or not self.paused:
            return False
        # A rate limit is given the minute that it is counted over.
        rounds = _ROUNDS_TO_GIVE_UP * (2 if self.paused.kind is Kind.RATE_LIMIT else 1)
        return self._rounds >= rounds or self._not_before - self._failing_since > _SECONDS_TO_GIVE_UP

    def _unavailable(self) -> ModelUnavailable:
        return ModelUnavailable(f"{self._settings.name}: {self.paused}")

    def _queue_allowed(self) -> int:
        return self.limit // 4

    def _start(self, tokens: float, background: bool) -> bool:
        """Take a slot if a call may start now; otherwise make sure that the queue is looked at again."""
        if self.in_flight >= (1 if self.paused else self.limit):
            return False
        if background and self._background_in_flight >= max(1, self.limit // 2):
            return False
        now = self._loop.time()
        wait = max(self._not_before, self._next_request, self._next_token) - now
        if wait > 0:
            self._look_again(wait)
            return False
        # Starts are spaced evenly. A late timer may be made up for, but idle time is not saved for a burst.
        if per_minute := self._settings.requests_per_minute:
            self._next_request = max(self._next_request, now - 0.05) + 60 / per_minute
        if per_minute := self._settings.tokens_per_minute:
            self._next_token = max(self._next_token, now - 0.05) + 60 * tokens / per_minute
        self.in_flight += 1
        self._background_in_flight += background
        return True

    def _look_again(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(max(delay, 0.001), self._dispatch)

    def _dispatch(self) -> None:
        while queue := self._live or self._background:
            waiter, tokens = queue[0]
            if not waiter.done():
                if not self._start(tokens, queue is self._background):
                    break
                waiter.set_result(None)
            queue.popleft()
        if len(self._live) <= self._queue_allowed():
            self._room.set()
