"""Putting a rubric to labelled examples, with the one judge and the meta-judge."""

import asyncio
import logging
import time
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from monitoring.scorecard.benchmark import Example
from monitoring.scorecard.rubric_score import Answer
from schemas.errors import ModelError
from schemas.rubrics import Rubric
from workers.judges.build import build_judge
from workers.judges.meta_judge import same_reason
from workers.judges.protocol import Judge, subject_of
from workers.model.client import Model
from workers.model.models import Models
from workers.tuning.budget import Budget

log = logging.getLogger(__name__)

TUNING_ROLES = ("meta_judge", "reflector")
"""The tables of [models] that tuning uses, beside the judges' own."""
_PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class TuningModels:
    """The models of a tuning run, which share one cache and one budget."""

    models: Models
    cache: MutableMapping[bytes, str] | None
    budget: Budget
    background: bool
    screened: bool = False
    """Whether a version's screens answer too. Tuning learns from the judge alone."""

    def judge(self, rubric: Rubric) -> Judge:
        return build_judge(rubric if self.screened else rubric.unscreened, self.models, self._metered, self.cache)

    @cached_property
    def meta_judge(self) -> Model:
        return self._metered(self.models.role("meta_judge"))

    @cached_property
    def reflector(self) -> Model:
        return self._metered(self.models.role("reflector"))

    def _metered(self, model: Model) -> Model:
        return replace(model, cache=self.cache, usage=self.budget.usage, background=self.background)


class Examiner:
    def __init__(self, tuning_models: TuningModels) -> None:
        self._tuning_models = tuning_models
        self.errors = 0
        self.seconds: list[float] = []
        """How long each verdict took."""
        self.last_error: ModelError | None = None
        self._told = time.monotonic()

    async def answers(self, rubric: Rubric, examples: Sequence[Example], reasons: bool) -> dict[Example, Answer]:
        """With `reasons`, the meta-judge checks each agreed fail. An example that gave an error is left out."""
        judge, answers = self._tuning_models.judge(rubric), {}

        async def examine(example: Example) -> None:
            try:
                answers[example] = await self._answer(judge, example, reasons)
            except ModelError as error:
                self.errors, self.last_error = self.errors + 1, error
            if time.monotonic() > self._told + _PROGRESS_SECONDS:
                self._told, calls = time.monotonic(), self._tuning_models.budget.usage.calls
                log.info("%s: judged %d of %d; %d calls so far", rubric.criterion, len(answers), len(examples), calls)

        # Calls in flight are paid for, so they finish and reach the cache even if another has ended the run.
        for failure in await asyncio.gather(*map(examine, examples), return_exceptions=True):
            if failure:
                raise failure
        return {example: answers[example] for example in examples if example in answers}

    async def _answer(self, judge: Judge, example: Example, reasons: bool) -> Answer:
        async with self._tuning_models.budget.slot():
            began = time.monotonic()
            judgment = await judge(subject_of(example.item))
            self.seconds.append(time.monotonic() - began)
        answer = Answer(
            judgment.label,
            judgment.reason,
            not judge.rubric.passes(judgment.label),
            None,
            judgment.probability,
            judgment.signals,
        )
        if reasons and answer.fails and example.explained:
            return answer._replace(same_reason=await self._matches(judge.rubric, answer.reason, example.rationales))
        return answer

    async def _matches(self, rubric: Rubric, reason: str, rationales: Sequence[str]) -> bool:
        """Whether the reason matches at least half of the rationales. It asks no more than it needs to."""
        votes: list[bool] = []
        while 2 * sum(votes) < len(rationales) and 2 * votes.count(False) <= len(rationales):
            async with self._tuning_models.budget.slot():
                comparison = await same_reason(
                    self._tuning_models.meta_judge, rubric.guideline, reason, rationales[len(votes)]
                )
            votes.append(comparison.same)
        return 2 * sum(votes) >= len(rationales)
