"""The judge that asks the embedded entailment model whether the context supports the text. It reads no guideline."""

import asyncio
import logging
from collections.abc import MutableMapping

import orjson

from monitoring.screens.linear import Features, probability, score
from schemas import limits
from schemas.errors import BadInput, ModelError, Unavailable
from schemas.gate import fingerprint
from schemas.rubrics import Rubric
from workers.judges.protocol import Judgment, Subject
from workers.model.checker import CannotCheck, Checked, Checker
from workers.model.faults import ModelUnavailable

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10


class CheckerJudge:
    models = ()

    def __init__(
        self, checker: Checker, rubric: Rubric, cache: MutableMapping[bytes, str] | None, retry_forever: bool
    ) -> None:
        if rubric.scale or "context" not in rubric.sees:
            raise BadInput("the checker needs to see the context, and has no scale")
        self.rubric, self._checker, self._cache, self._retry_forever = rubric, checker, cache, retry_forever
        self.paused: str | None = None

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        # What a request says is taken as given, as the context is.
        with_prompt = "prompt" in self.rubric.sees and subject.prompt and subject.context is not None
        checked = await self._cached(
            subject.text, [subject.prompt, subject.context] if with_prompt else subject.context
        )
        chance = checked.probability
        if self.rubric.weights:
            if (log_odds := score(self.rubric.weights, Features(checked.signals))) is None:
                raise ModelError(f"{self._checker.model} gave none of the signals that its weights were fitted on")
            chance = probability(log_odds)
        if chance > self.rubric.cut:
            return Judgment("The context supports it.", "pass", self._checker.model, chance, chance, checked.signals)
        return Judgment(limits.clip(checked.reason), "fail", self._checker.model, 1 - chance, chance, checked.signals)

    async def _cached(self, text: str, context: object) -> Checked:
        if self._cache is None:
            return await self._check(text, context)
        key = f"{self._checker.model} {fingerprint(text, context)}".encode()
        if key not in self._cache:
            self._cache[key] = orjson.dumps(list(await self._check(text, context))).decode()
        return Checked(*orjson.loads(self._cache[key]))

    async def _check(self, text: str, context: object) -> Checked:
        """A model that cannot be loaded is no fault of the text's, so a worker waits for it."""
        while True:
            try:
                checked = await self._checker.check(text, context)
            except CannotCheck as error:
                self.paused = None
                raise ModelError(f"{self._checker.model}: {error}", _is_well, rejected=True) from None
            except (BadInput, Unavailable) as error:
                cause = f"{self._checker.model}: {error}"
                if not self._retry_forever:
                    raise ModelUnavailable(cause) from None
                if cause != self.paused:
                    log.warning("the checker is paused: %s", cause)
                self.paused = cause
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self.paused = None
                return checked


async def _is_well() -> bool:
    return True
