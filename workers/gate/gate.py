"""The one gate: a draft becomes a decision or a critique, under one set of rubric versions."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from schemas.errors import BadInput, ModelError
from schemas.gate import RULES_JUDGE, SAME_JOB, Attempt, Critique, Decision, Draft, Explanation, Outcome, Verdict
from schemas.rubrics import Rubric
from schemas.settings.gate import ProductRules
from workers.gate import product_rules
from workers.gate.reviser import revise
from workers.gate.same_job import lost_all_words, repeats, same_job_rubric
from workers.gate.spending import Spending, metered
from workers.judges.build import build_judge
from workers.judges.protocol import Judge, Judgment, Subject, failed_in
from workers.model.models import Models


class Gate:
    """Raises BadInput if this process cannot judge by these versions."""

    def __init__(
        self,
        rubrics: Mapping[str, Rubric],
        rules: ProductRules,
        max_revisions: int,
        models: Models,
        spending: Spending | None = None,
    ) -> None:
        if not any(rubric.required for rubric in rubrics.values()):
            raise BadInput("no required criterion is live, so every text would be served unjudged")
        self.rubrics, self.rules = dict(rubrics), rules
        self._max_revisions, self._models, self._rules = max_revisions, models, product_rules.Rules(rules)
        self._spending = spending or Spending()
        self._judges = list(map(self._metered_judge, rubrics.values()))
        in_use = [*self._judges, self._same_job] if max_revisions else self._judges
        self.models = [model for judge in in_use for model in judge.models]

    @cached_property
    def _same_job(self) -> Judge:
        return self._metered_judge(same_job_rubric(self.rubrics, self._models))

    def _metered_judge(self, rubric: Rubric) -> Judge:
        spent = self._spending.criteria[rubric.criterion]
        return build_judge(rubric, self._models, metered(spent.judge), screen_variant=metered(spent.screens))

    @property
    def paused(self) -> str | None:
        """Why a judge is waiting, if that is not for one of `models`."""
        return next((judge.paused for judge in self._judges if judge.paused), None)

    async def review(self, draft: Draft) -> Decision | Critique:
        """Judge a draft on every criterion. Raises ModelError if any judge has no verdict."""
        explanation = draft.explanation
        attempt = await self._attempt(draft)
        self._spending.count(attempt)
        attempts = [*draft.attempts, attempt]
        if not attempt.failed:
            return _decision(explanation, "revised" if draft.attempts else "served", attempts)
        if attempt.attempt >= self._max_revisions or product_rules.CONTEXT in attempt.failed:
            return _decision(explanation, "dropped", attempts)
        return Critique(explanation=explanation, attempts=attempts)

    async def decide(self, explanation: Explanation) -> Decision:
        """The whole way to a decision, with no topics between the steps."""
        step = await self.review(Draft(explanation=explanation))
        while isinstance(step, Critique):
            reviser = self._models.reviser(explanation.generator)
            step = await self.review(await revise(reviser, step, self.rubrics, self.rules))
        return step

    async def _attempt(self, draft: Draft) -> Attempt:
        explanation, number = draft.explanation, len(draft.attempts)
        text = draft.revision or explanation.text
        about: dict[str, Any] = {"item_id": explanation.id, "attempt": number}

        def failing(reasons: Mapping[str, str]) -> tuple[list[Verdict], list[str]]:
            fails = [
                Verdict(**about, criterion=name, judge=RULES_JUDGE, label="fail", reason=why)
                for name, why in reasons.items()
            ]
            return fails, list(reasons)

        broken = self._rules.broken(text, explanation.all_facts())
        if number and not broken and lost_all_words(text, explanation.text):
            broken = {SAME_JOB: "It has no words."}
        verdicts, failed = failing(broken)
        if not failed:
            subject = Subject(text, explanation.context, explanation.prompt, failed_before=failed_in(draft.attempts))
            verdicts, failed = await _judged(self._judges, subject, **about)
        # Asked last, so that a revision that fails anyway costs no further call.
        if number and not failed:
            if repeats(text, draft.attempts):
                more, failed = failing({SAME_JOB: "It repeats a draft that was rejected."})
            else:
                subject = Subject(text, prompt=explanation.prompt, original=explanation.text)
                more, failed = await _judged([self._same_job], subject, **about)
            verdicts += more
        author = draft.reviser if number else explanation.generator
        return Attempt(attempt=number, text=text, author=author, verdicts=verdicts, failed=failed)


async def _judged(judges: list[Judge], subject: Subject, item_id: str, attempt: int) -> tuple[list[Verdict], list[str]]:
    """The verdicts, and the required criteria that failed."""
    # All are awaited even if one fails: the others are paid for, and a retry finds them in the cache.
    judgments = await asyncio.gather(*[judge(subject) for judge in judges], return_exceptions=True)
    verdicts, failed = [], []
    for judge, judgment in zip(judges, judgments, strict=True):
        rubric = judge.rubric
        if isinstance(judgment, ModelError):
            raise judgment.meaning(f"no verdict on {rubric.criterion}")
        if not isinstance(judgment, Judgment):
            raise judgment
        verdicts.append(judgment.verdict(rubric, item_id, attempt))
        if rubric.required and not rubric.passes(judgment.label):
            failed.append(rubric.criterion)
    return verdicts, failed


def _decision(explanation: Explanation, outcome: Outcome, attempts: list[Attempt]) -> Decision:
    return Decision(
        id=explanation.id,
        outcome=outcome,
        text=None if outcome == "dropped" else attempts[-1].text,
        attempts=attempts,
        metadata=explanation.metadata,
        generator=explanation.generator,
        context=explanation.context,
        prompt=explanation.prompt,
        item_added_at=explanation.item_added_at,
        unread_fields=explanation.unread_fields(),
    )
