"""The judge that asks its screens first, and the version's own model only where they are unsure."""

import asyncio
import logging
import random
import time
from collections.abc import Mapping

from monitoring.screens.answers import answer
from schemas import limits
from schemas.errors import ModelError, Unavailable
from schemas.rubrics import Rubric
from schemas.screens import LEARNED
from workers.judges.protocol import Judge, Judgment, Subject
from workers.judges.screens import Opinion, learned_opinion, model_opinion, reason_to_fail

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 10.0
_REST_SECONDS = 30.0
_UNPREDICTABLE = random.SystemRandom()
"""A generator that could tell which drafts are audited could behave well on those alone."""


class CascadeJudge:
    """`models` and `paused` are the judge's alone, so a screen that is down never holds up the intake of drafts."""

    def __init__(self, rubric: Rubric, judge: Judge, model_screens: Mapping[str, Judge]) -> None:
        assert rubric.screens
        self.rubric, self.models, self._judge, self._fitted = rubric, judge.models, judge, rubric.screens
        self._model_screens = {name: _ModelScreen(each) for name, each in model_screens.items()}
        self._name = "+".join(self._fitted.names)[: limits.NAME_CHARS]
        self._judge_erred = False

    @property
    def paused(self) -> str | None:
        return self._judge.paused

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        # Otherwise a reviser could change a text until a screen passes it, with its fault still there.
        if self.rubric.criterion in subject.failed_before:
            return await self._ask_judge(subject, sample)
        opinions = await self._opinions(subject)
        said = answer(self._fitted, {name: each.features for name, each in opinions.items()})
        if _UNPREDICTABLE.random() < self._fitted.audit_share:
            return (await self._ask_judge(subject, sample))._replace(screens_said=said)
        if said == "unsure" or self._cannot_audit():
            return await self._ask_judge(subject, sample)
        if said == "fail":
            reason = reason_to_fail(self.rubric, subject, opinions)
        else:
            reason = "It is very like the texts that the judge passes."
        return Judgment(reason, said, self._name, in_place_of=self.rubric.model)

    def _cannot_audit(self) -> bool:
        """While the judge gives no verdicts, nothing could stop screens that have slipped."""
        throttles = (model.endpoint.throttle for model in self.models)
        return bool(self._judge_erred or self.paused or any(each.failing or each.paused for each in throttles))

    async def _ask_judge(self, subject: Subject, sample: int) -> Judgment:
        try:
            judgment = await self._judge(subject, sample)
        except ModelError:
            self._judge_erred = True
            raise
        self._judge_erred = False
        return judgment

    async def _opinions(self, subject: Subject) -> dict[str, Opinion]:
        """None at all if one is missing, because the score needs every screen."""
        if any(each.resting for each in self._model_screens.values()):
            return {}
        given = await asyncio.gather(*(each.opinion(subject) for each in self._model_screens.values()))
        opinions = {name: each for name, each in zip(self._model_screens, given, strict=True) if each}
        if LEARNED in self._fitted.names and all(given):
            opinions[LEARNED] = learned_opinion(self.rubric, subject)
        return opinions


class _ModelScreen:
    """A circuit breaker: a screen that is down or slow rests, and then one draft at a time tries it again."""

    def __init__(self, screen: Judge) -> None:
        self._screen = screen
        self._seconds = min([_LONGEST_WAIT_SECONDS, *(model.settings.timeout_seconds for model in screen.models)])
        self._rests_until: float | None = None

    @property
    def resting(self) -> bool:
        return self._rests_until is not None and time.monotonic() < self._rests_until

    async def opinion(self, subject: Subject) -> Opinion | None:
        if self.resting:
            return None
        if on_trial := self._rests_until is not None:
            self._rests_until = time.monotonic() + self._seconds
        rubric, opinion = self._screen.rubric, None
        try:
            async with asyncio.timeout(self._seconds):
                opinion = await model_opinion(self._screen, subject)
        except ModelError as error:
            log.debug("%s: a screen gave no opinion: %s", rubric.criterion, error)
        except (TimeoutError, Unavailable) as error:
            if self._rests_until is None:
                cause = str(error) or f"{rubric.model} gave no answer in {self._seconds:g} s"
                log.warning("%s: the judge is asked in the place of a screen: %s", rubric.criterion, cause)
            self._rests_until = time.monotonic() + _REST_SECONDS
            return None
        if on_trial:
            log.info("%s: the screen %s is answering again", rubric.criterion, rubric.model)
            self._rests_until = None
        return opinion
