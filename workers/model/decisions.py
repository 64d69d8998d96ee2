"""Typed questions for a decision model, as `client.decisions.create` of the openai package sends them."""

from dataclasses import dataclass
from typing import Any

import orjson

from schemas.settings.models import ModelSettings
from workers.model.dialect import Dialect
from workers.model.prompt import Prompt
from workers.model.transport import DECISIONS

MOST_QUESTIONS = 400
"""In one request."""
_ROUNDING = 0.1
"""How far from one an answer's probabilities may sum."""


@dataclass(frozen=True, slots=True)
class Question:
    instructions: str
    options: tuple[str, ...]
    ordered: bool = False
    """The options are the levels of a scale, lowest first. That is sent as a `score`, and any other as a `choice`."""

    def as_sent(self) -> dict[str, Any]:
        kind, field, key = ("score", "levels", "label") if self.ordered else ("choice", "choices", "value")
        return {"type": kind, "instructions": self.instructions, field: [{key: option} for option in self.options]}

    def read(self, answer: dict[str, Any]) -> dict[str, float] | None:
        """Each option's probability, or None for a refusal."""
        if answer["type"] == "refusal":
            return None
        given = {each["label" if self.ordered else "value"]: each["probability"] for each in answer["probabilities"]}
        if not given.keys() <= set(self.options):
            raise ValueError(f"it has an option that is not one of {', '.join(self.options)}")
        total = sum(given.values())
        if abs(total - 1) > _ROUNDING or min(given.values()) < 0:
            raise ValueError("its probabilities do not sum to one")
        return {option: given.get(option, 0) / total for option in self.options}


@dataclass(slots=True)
class DecisionsRequest:
    input: str
    questions: tuple[Question, ...]
    route = DECISIONS
    max_tokens = 0

    @property
    def prompt(self) -> Prompt:
        return Prompt("".join(question.instructions for question in self.questions), self.input)

    def with_prompt(self, prompt: Prompt) -> "DecisionsRequest":
        return DecisionsRequest(prompt.user, self.questions)

    def blank(self) -> "DecisionsRequest":
        return DecisionsRequest("The input is empty.", self.questions)

    def body(self, dialect: Dialect, settings: ModelSettings, cap: int) -> bytes:
        questions = [question.as_sent() for question in self.questions]
        return orjson.dumps({"model": settings.name, "input": self.input, "questions": questions} | settings.extra_body)

    def content(self, response: dict[str, Any], cap: int) -> str:
        return orjson.dumps(response["answers"]).decode()

    def parse(self, content: str) -> list[dict[str, float] | None]:
        """Answers come in the order of the questions."""
        answers = orjson.loads(content)
        try:
            if len(answers) != len(self.questions):
                raise ValueError(f"it has {len(answers)} answers to {len(self.questions)} questions")
            return [question.read(answer) for question, answer in zip(self.questions, answers, strict=True)]
        except (LookupError, TypeError):
            raise ValueError("it has an answer with no probabilities") from None
