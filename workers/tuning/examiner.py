"""Putting a rubric to labelled examples, with the one judge and the meta-judge."""

import asyncio
import logging
import time
from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from monitoring.scorecard.benchmark import Example
from monitoring.scorecard.rubric_score import Answer
from schemas.errors import ModelError
from schemas.rubrics import Rubric
from schemas.settings.gate import Criterion
from schemas.settings.models import ModelRole
from workers.judges.chat import Judge, present
from workers.judges.meta_judge import same_reason
from workers.model.client import Model
from workers.model.models import Models
from workers.tuning.budget import Budget

log = logging.getLogger(__name__)

TUNING_ROLES: tuple[ModelRole, ...] = ("judge", "meta_judge", "reflector")
_PROGRESS_SECONDS = 10


class TuningModels(NamedTuple):
    """The models of a tuning run, and the budget that they share."""

    judge: Model
    meta_judge: Model
    reflector: Model
    budget: Budget

    @classmethod
    def of(cls, models: Models, cache: MutableMapping[bytes, str] | None, budget: Budget, background: bool) -> Self:
        judge, meta_judge, reflector = (
            replace(models.role(role), cache=cache, usage=budget.usage, background=background) for role in TUNING_ROLES
        )
        return cls(judge, meta_judge, reflector, budget)


class Examiner:
    def __init__(self, cast: TuningModels, criterion: Criterion) -> None:
        self._cast, self._criterion = cast, criterion
        self.errors = 0
        self.last_error: ModelError | None = None
        self._told = time.monotonic()

    async def answers(self, rubric: Rubric, examples: Sequence[Example], reasons: bool) -> dict[Example, Answer]:
        """With `reasons`, the meta-judge checks each agreed fail. An example that gave an error is left out."""
        judge, answers = Judge(self._cast.judge, rubric, self._criterion), {}

        async def examine(example: Example) -> None:
            try:
                answers[example] = await self._answer(judge, example, reasons)
            except ModelError as error:
                self.errors, self.last_error = self.errors + 1, error
            if time.monotonic() > self._told + _PROGRESS_SECONDS:
                self._told, calls = time.monotonic(), self._cast.budget.usage.calls
                log.info("%s: judged %d of %d; %d calls so far", rubric.criterion, len(answers), len(examples), calls)

        # Calls in flight are paid for, so they finish and reach the cache even if another has ended the run.
        for failure in await asyncio.gather(*map(examine, examples), return_exceptions=True):
            if failure:
                raise failure
        return {example: answers[example] for example in examples if example in answers}

    async def _answer(self, judge: Judge, example: Example, reasons: bool) -> Answer:
        async with self._cast.budget.slot():
            judgment = await judge(present(example.item.text, example.item.context))
        answer = Answer(judgment.label, judgment.reason, not self._criterion.passes(judgment.label))
        if reasons and answer.fails and example.explained:
            return answer._replace(same_reason=await self._matches(judge.rubric, answer.reason, example.rationales))
        return answer

    async def _matches(self, rubric: Rubric, reason: str, rationales: Sequence[str]) -> bool:
        """Whether the reason matches at least half of the rationales. It asks no more than it needs to."""
        votes: list[bool] = []
        while 2 * sum(votes) < len(rationales) and 2 * votes.count(False) <= len(rationales):
            async with self._cast.budget.slot():
                comparison = await same_reason(self._cast.meta_judge, rubric.guideline, reason, rationales[len(votes)])
            votes.append(comparison.same)
        return 2 * sum(votes) >= len(rationales)
