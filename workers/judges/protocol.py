"""What every kind of judge takes and gives."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from schemas.gate import Attempt, Verdict
from schemas.labels import Item
from schemas.record import Mark
from schemas.rubrics import Rubric
from schemas.screens import Answer
from schemas.settings.gate import Shown
from workers.model.client import Model
from workers.model.prompt import render


@dataclass(slots=True)
class Subject:
    """A draft, with all that a judge may be shown of it."""

    text: str
    context: Any = None
    prompt: str | None = None
    original: str | None = None
    """The first draft, for the judge that compares a revision with it."""
    failed_before: Collection[str] = ()
    """The criteria that earlier drafts of this explanation failed."""
    first_calls: dict[object, asyncio.Event] = field(default_factory=dict)
    """By model and what it is shown: set once a call has put a long context into the server's prefix cache."""
    _shown: dict[tuple[Shown, ...], str] = field(default_factory=dict)

    def shown(self, sees: tuple[Shown, ...]) -> str:
        """As data in a prompt. Criteria that see the same share the work of quoting it."""
        if sees not in self._shown:
            context, prompt = (getattr(self, part) if part in sees else None for part in ("context", "prompt"))
            values = {"text": self.text, "context": context, "prompt": prompt, "original": self.original}
            self._shown[sees] = render("judges/subject", **values)
        return self._shown[sees]


def failed_in(attempts: Sequence[Attempt]) -> Collection[str]:
    return {name for attempt in attempts for name in attempt.failed}


def subject_of(item: Item) -> Subject:
    return Subject(item.text, item.context, item.prompt)


class Judgment(NamedTuple):
    reason: str
    label: Mark
    judge: str
    """The name of the model that answered."""
    confidence: float | None = None
    probability: float | None = None
    """Of a pass, if the judge gives one."""
    signals: Mapping[str, float] | None = None
    """The numbers behind that probability, for tuning and screens to fit."""
    in_place_of: str | None = None
    screens_said: Answer | None = None

    def verdict(self, rubric: Rubric, item_id: str, attempt: int) -> Verdict:
        return Verdict(
            item_id=item_id,
            attempt=attempt,
            criterion=rubric.criterion,
            judge=self.judge,
            rubric_version=rubric.version,
            label=self.label,
            reason=self.reason,
            confidence=self.confidence,
            probability=self.probability,
            in_place_of=self.in_place_of,
            screens_said=self.screens_said,
        )


class Judge(Protocol):
    """Applies one rubric version. The stream, files, tuning, calibration and shadow judging all call one of these."""

    @property
    def rubric(self) -> Rubric: ...

    @property
    def models(self) -> Sequence[Model]:
        """The models on servers that it calls."""

    @property
    def paused(self) -> str | None:
        """Why it is waiting, if that is not for one of `models`."""

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        """Raises ModelError if it has no verdict. Different values of `sample` are separate calls."""
