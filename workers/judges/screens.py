"""Screens: cheap opinions on a draft. `learned` reads its words, and any other is a judge on a cheaper model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from monitoring.screens.linear import Features, probability_signals
from monitoring.screens.overlap import suspect_words, text_features
from schemas import limits
from schemas.rubrics import JudgeModel, Rubric
from schemas.screens import LEARNED
from workers.judges.protocol import Judge, Subject

_WORDS_NAMED = 8


class Opinion(NamedTuple):
    features: Features
    objection: str | None = None
    """Why the screen would fail the text, if it would and can say why."""


def as_screen(rubric: Rubric, model: JudgeModel) -> Rubric:
    """The rubric, put to another model, with nothing that was fitted to the judge."""
    unfitted = {field: Rubric.model_fields[field].default for field in ("cut", "weights", "screens")}
    return rubric.model_copy(update=unfitted | {"judge": model})


async def model_opinion(screen: Judge, subject: Subject) -> Opinion:
    """Raises ModelError if the model has none."""
    judgment = await screen(subject)
    passes = screen.rubric.passes(judgment.label)
    explains = screen.rubric.api in ("chat", "checker")
    features = Features(judgment.signals or probability_signals(float(passes)))
    return Opinion(features, judgment.reason if explains and not passes else None)


def learned_opinion(rubric: Rubric, subject: Subject) -> Opinion:
    return Opinion(text_features(subject.text, facts_seen(rubric, subject)))


def facts_seen(rubric: Rubric, subject: Subject) -> list[Any]:
    """What the judge is shown beside the text."""
    return [seen for part in rubric.sees if (seen := getattr(subject, part)) is not None]


def reason_to_fail(rubric: Rubric, subject: Subject, opinions: Mapping[str, Opinion]) -> str:
    """For the reviser: the screens' own objections, or else the guideline and the words that count against the text."""
    if objections := [each.objection for each in opinions.values() if each.objection]:
        return limits.clip(" ".join(objections))
    reason = "It is very like the texts that the judge fails."
    learned = rubric.screens.model if rubric.screens and LEARNED in opinions else None
    if learned and (suspects := suspect_words(learned, subject.text, facts_seen(rubric, subject))):
        reason += f" The words that count most against it are: {', '.join(suspects[:_WORDS_NAMED])}."
    return limits.clip(f"{reason} Change whatever goes against this: {rubric.guideline}")
