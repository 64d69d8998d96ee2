"""Asking until there is an answer, and telling a bad input from a bad server."""

import asyncio
import math
import random
import time
from dataclasses import dataclass
from typing import Generic, TypeVar

from schemas.errors import ModelError
from schemas.settings.models import ModelSettings
from workers.model import metrics
from workers.model.endpoint import Endpoint
from workers.model.faults import Fault, Kind, ModelUnavailable, cap_that_fits
from workers.model.request import Request
from workers.model.throttle import backoff
from workers.model.usage import Usage

T = TypeVar("T")

_UNUSABLE_REPLIES = 3
_TRIES_IN_A_COMMAND = 7
_MAYBE_THIS_INPUT = (Kind.SERVER_ERROR, Kind.TIMEOUT, Kind.BAD_REQUEST)
_BENEFIT_OF_DOUBT_SECONDS = 300
"""Any other fault speaks of the server, and is laid to an input only after it has failed alone for this long."""
_HIGHEST_CAP = 16_384


@dataclass(slots=True)
class Retries(Generic[T]):
    """The tries of one request."""

    endpoint: Endpoint
    settings: ModelSettings
    request: Request[T]
    meter: Usage
    background: bool
    _unusable: int = 0
    _failures: int = 0
    _strikes: int = 0
    """Failures that came while the server answered others."""
    _answers_seen: int = 0
    _failing_since: float = 0

    async def answer(self) -> tuple[str, T]:
        """The reply and what it says. Waits out the server's faults; raises ModelError for this input's."""
        endpoint, usual_cap = self.endpoint, self.request.max_tokens
        cap = learnt_cap = self._cap()
        self._answers_seen = endpoint.answers
        while True:
            try:
                answer = await self._try(self.request, cap)
            except Fault as fault:
                cap = await self._before_next_try(fault, cap)
                continue
            endpoint.answers += 1
            endpoint.note_recovery(self._failures)
            if cap > learnt_cap:
                endpoint.token_caps[usual_cap] = cap
            return answer

    def _cap(self) -> int:
        usual_cap = self.request.max_tokens
        return self.settings.max_tokens or self.endpoint.token_caps.get(usual_cap, usual_cap)

    async def _before_next_try(self, fault: Fault, cap: int) -> int:
        """Give up, or wait as long as the fault calls for and return the next try's cap on tokens."""
        usual_cap = self.settings.max_tokens or self.request.max_tokens
        if fault.kind in (Kind.UNREADABLE, Kind.CUT_OFF):
            self._unusable += 1
            if self._unusable == _UNUSABLE_REPLIES:
                raise self.error(fault)
            grows = fault.kind is Kind.CUT_OFF and not self.settings.max_tokens
            return min(cap * 4, max(usual_cap, _HIGHEST_CAP)) if grows else cap
        if fault.kind is Kind.REJECTED:
            if fitting := cap_that_fits(fault, cap):
                return fitting
            # Some servers count the cap against the context, so one that was raised for another input may be the cause.
            if cap > usual_cap and not self._unusable and "token" in fault.detail:
                return usual_cap
            raise self.error(fault)
        if fault.kind is Kind.RATE_LIMIT:
            await asyncio.sleep(backoff(1) * random.random() if fault.retry_after is None else 0)
        else:
            await self._blame(fault)
            await asyncio.sleep(
                backoff(min(self._failures, 4) if fault.kind in _MAYBE_THIS_INPUT else self._failures)
                * random.uniform(0.5, 1)
            )
        return cap

    async def _blame(self, fault: Fault) -> None:
        """Raise if the failures are this input's own, or if a command has waited for long enough."""
        endpoint, now = self.endpoint, time.monotonic()
        self._failures, self._failing_since = self._failures + 1, self._failing_since or now
        others_succeed, self._answers_seen = endpoint.answers > self._answers_seen, endpoint.answers
        # A blank question also lifts a pause that only bad inputs caused.
        self._strikes += others_succeed or (self._failures > 1 and await self._blank_is_answered(readable=False))
        may_be_the_input = fault.kind in _MAYBE_THIS_INPUT or now - self._failing_since > _BENEFIT_OF_DOUBT_SECONDS
        if may_be_the_input and self._strikes >= self._strikes_allowed(fault):
            raise self.error(fault, " on every try, while other calls succeed")
        if not endpoint.retry_forever and self._failures - self._strikes * may_be_the_input >= _TRIES_IN_A_COMMAND:
            raise ModelUnavailable(f"{endpoint.name}: {fault}")

    async def _try(self, request: Request[T], cap: int) -> tuple[str, T]:
        try:
            content = await self.endpoint.call(request, self.settings, cap, self.meter, self.background)
            try:
                return content, request.parse(content)
            except ValueError as error:
                raise Fault(Kind.UNREADABLE, str(error)) from None
        except Fault as fault:
            metrics.MODEL_ERRORS.labels(self.endpoint.name, fault.kind).inc()
            raise

    def _strikes_allowed(self, fault: Fault) -> float:
        """Enough failures that a server failing at random gives as many to one input in ten million."""
        if fault.kind is Kind.BAD_REQUEST:
            return 2
        return max(6.0, math.log(1e-7) / math.log(min(max(self.endpoint.failure_share, 0.01), 0.9)))

    async def _blank_is_answered(self, readable: bool = True) -> bool:
        """Ask the same kind of question with nothing of this input in it."""
        try:
            await self._try(self.request.blank(), self._cap())
        except Fault as fault:
            return not readable and fault.kind in (Kind.UNREADABLE, Kind.CUT_OFF)
        self.endpoint.note_recovery(0)
        return True

    def error(self, fault: Fault, detail: str = "") -> ModelError:
        return ModelError(
            f"{self.endpoint.name}: {fault}{detail}", self._blank_is_answered, fault.kind is Kind.REJECTED
        )
