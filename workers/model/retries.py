"""Asking until there is an answer, and telling a bad input from a bad server."""

import asyncio
import math
import random
from dataclasses import dataclass
from typing import Generic, TypeVar

from schemas.settings.models import ModelSettings
from workers import metrics
from workers.model.endpoint import Endpoint
from workers.model.faults import Fault, Kind, ModelError, ModelUnavailable
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat
from workers.model.throttle import backoff
from workers.model.usage import Usage

T = TypeVar("T")

_UNUSABLE_REPLIES = 3
_IMPATIENT_TRIES = 7
_MAYBE_THIS_INPUT = (Kind.SERVER_ERROR, Kind.TIMEOUT, Kind.BAD_REQUEST)


@dataclass(slots=True)
class Question(Generic[T]):
    endpoint: Endpoint
    settings: ModelSettings
    prompt: Prompt
    reply: ReplyFormat[T]
    meter: Usage
    background: bool

    async def answer(self) -> tuple[str, T]:
        """The reply and what it says. Waits out the server's faults; raises ModelError for this input's."""
        endpoint, usual_cap = self.endpoint, self.reply.max_tokens
        cap = self.settings.max_tokens or endpoint.token_caps.get(usual_cap, usual_cap)
        unusable = failures = strikes = 0
        answers_before = endpoint.answers
        while True:
            try:
                answer = await self._try(self.prompt, cap)
            except Fault as error:
                fault = error
            else:
                endpoint.answers += 1
                endpoint.note_recovery(failures)
                if unusable:
                    endpoint.token_caps[usual_cap] = max(cap, endpoint.token_caps.get(usual_cap, 0))
                return answer

            if fault.kind is Kind.REJECTED:
                raise self._error(fault)
            if fault.kind in (Kind.UNREADABLE, Kind.CUT_OFF):
                unusable += 1
                if unusable == _UNUSABLE_REPLIES:
                    raise self._error(fault)
                if fault.kind is Kind.CUT_OFF and not self.settings.max_tokens:
                    cap = min(cap * 4, max(usual_cap, 16_384))
                continue
            if fault.kind is Kind.RATE_LIMIT:
                if "request too large" in fault.detail.lower():
                    raise self._error(fault)
                await asyncio.sleep(backoff(1) * random.random() if fault.retry_after is None else 0)
                continue

            failures += 1
            others_succeed = endpoint.answers > answers_before and not endpoint.throttle.paused
            answers_before = endpoint.answers
            # A blank question also lifts a pause that only bad inputs caused.
            blank_succeeds = not others_succeed and failures > 1 and await self._blank_is_answered(readable=False)
            if others_succeed or (blank_succeeds and fault.kind in _MAYBE_THIS_INPUT):
                strikes += 1
                if strikes >= self._strikes_allowed(fault):
                    raise self._error(fault, " on every try, while other calls succeed")
            if not endpoint.patient and failures - strikes >= _IMPATIENT_TRIES:
                raise ModelUnavailable(f"{endpoint.name}: {fault}")
            await asyncio.sleep(backoff(min(failures, 4) if strikes else failures) * random.uniform(0.5, 1))

    async def _try(self, prompt: Prompt, cap: int) -> tuple[str, T]:
        try:
            content = await self.endpoint.call(prompt, self.reply, self.settings, cap, self.meter, self.background)
            try:
                return content, self.reply.parse(content, prompt.user)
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
        usual_cap = self.reply.max_tokens
        cap = self.settings.max_tokens or self.endpoint.token_caps.get(usual_cap, usual_cap)
        try:
            await self._try(Prompt(self.prompt.system, render("blank")), cap)
        except Fault as fault:
            return not readable and fault.kind in (Kind.UNREADABLE, Kind.CUT_OFF)
        self.endpoint.note_recovery(0)
        return True

    def _error(self, fault: Fault, detail: str = "") -> ModelError:
        return ModelError(f"{self.endpoint.name}: {fault}{detail}", self._blank_is_answered)
