"""Confidence, measured by asking the judge several times above temperature 0."""

import asyncio

from monitoring.statistics.calibration import confidence_in
from schemas.gate import Verdict
from schemas.labels import Item
from workers.judges.protocol import Judge, Judgment, subject_of


async def sample(judge: Judge, item: Item, samples: int) -> list[Judgment]:
    """Separate calls, because servers do not agree on `n`. A judge that gives a probability is asked once."""
    subject, samples = subject_of(item), samples if judge.rubric.api == "chat" else 1
    answers = await asyncio.gather(*(judge(subject, index) for index in range(samples)), return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    return [answer for answer in answers if isinstance(answer, Judgment)]


async def with_confidence(judge: Judge, item: Item, verdict: Verdict, samples: int) -> Verdict:
    """The verdict that was acted on stands; its confidence is the share of the samples that repeat it."""
    marks = [answer.label for answer in await sample(judge, item, samples)]
    return verdict.model_copy(update={"confidence": confidence_in(verdict.label, marks)})


async def sampled_verdict(judge: Judge, name: str, item: Item, samples: int) -> Verdict:
    """The commonest answer, with its share. A tie goes to the harsher answer, as the gate would have it."""
    answers = await sample(judge, item, samples)
    marks = [answer.label for answer in answers]
    best = min(answers, key=lambda answer: (-marks.count(answer.label), answer.label))
    return Verdict(
        item_id=item.item_id,
        attempt=item.attempt,
        criterion=judge.rubric.criterion,
        judge=name,
        label=best.label,
        reason=best.reason,
        confidence=confidence_in(best.label, marks) if len(marks) > 1 else best.confidence,
        probability=best.probability,
    )
