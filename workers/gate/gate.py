"""The one gate: a draft becomes a decision or a critique, and a critique becomes the next draft."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from schemas.errors import ModelError
from schemas.gate import RULES_JUDGE, Attempt, Critique, Decision, Draft, Explanation, Outcome, Verdict
from schemas.rubrics import Rubric
from schemas.settings import Settings
from workers.gate import product_rules
from workers.gate.reviser import revise
from workers.judges.chat import Judge, Judgment, present
from workers.model.client import Model


def first_rubrics(settings: Settings) -> dict[str, Rubric]:
    """Each guideline as version 1 of its rubric."""
    return {name: Rubric(criterion=name, guideline=each.guideline) for name, each in settings.criteria.items()}


class Gate:
    """`rubrics` is looked at for every draft, so a change to it takes effect at once."""

    def __init__(self, settings: Settings, model: Model, rubrics: Mapping[str, Rubric]) -> None:
        settings.require_criteria()
        self._criteria, self._max_revisions = settings.criteria, settings.gate.max_revisions
        self.model, self._rubrics = model, rubrics
        self._rules = product_rules.Rules(settings.gate)
        self._judges: dict[str, Judge] = {}

    async def review(self, draft: Draft) -> Decision | Critique:
        """Judge a draft on every criterion. Raises ModelError if any judge has no verdict."""
        explanation = draft.explanation
        attempt = await self._attempt(draft)
        attempts = [*draft.attempts, attempt]
        if not attempt.failed:
            return _decision(explanation, "revised" if draft.attempts else "served", attempts)
        if attempt.attempt >= self._max_revisions or product_rules.CONTEXT in attempt.failed:
            return _decision(explanation, "dropped", attempts)
        return Critique(explanation=explanation, attempts=attempts)

    async def decide(self, explanation: Explanation, reviser: Callable[[str | None], Model]) -> Decision:
        """The whole way to a decision, with no topics between the steps."""
        step = await self.review(Draft(explanation=explanation))
        while isinstance(step, Critique):
            step = await self.review(await revise(reviser(explanation.generator), step))
        return step

    async def _attempt(self, draft: Draft) -> Attempt:
        explanation, number = draft.explanation, len(draft.attempts)
        text = draft.revision or explanation.text
        about: dict[str, Any] = {"item_id": explanation.id, "attempt": number}
        broken = self._rules.broken(text, explanation.context)
        failed = list(broken)
        verdicts = [
            Verdict(**about, criterion=rule, judge=RULES_JUDGE, label="fail", reason=why)
            for rule, why in broken.items()
        ]
        if not broken:
            judges, presented = [self._judge(name) for name in self._criteria], present(text, explanation.context)
            # All are awaited even if one fails: the others are paid for, and a retry finds them in the cache.
            judgments = await asyncio.gather(*[judge(presented) for judge in judges], return_exceptions=True)
            for judge, judgment in zip(judges, judgments, strict=True):
                name = judge.rubric.criterion
                if isinstance(judgment, ModelError):
                    raise judgment.meaning(f"no verdict on {name}")
                if not isinstance(judgment, Judgment):
                    raise judgment
                verdicts.append(
                    Verdict(
                        **about,
                        criterion=name,
                        judge=self.model.name,
                        rubric_version=judge.rubric.version,
                        label=judgment.label,
                        reason=judgment.reason,
                    )
                )
                if judge.criterion.required and not judge.criterion.passes(judgment.label):
                    failed.append(name)
        author = draft.reviser if number else explanation.generator
        return Attempt(attempt=number, text=text, author=author, verdicts=verdicts, failed=failed)

    def _judge(self, criterion: str) -> Judge:
        rubric = self._rubrics[criterion]
        if criterion not in self._judges or self._judges[criterion].rubric is not rubric:
            self._judges[criterion] = Judge(self.model, rubric, self._criteria[criterion])
        return self._judges[criterion]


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
    )
