"""The one judge. The stream, files, tuning, calibration and shadow judging all call it."""

from functools import cache
from typing import Any, NamedTuple

from schemas import limits
from schemas.record import Mark
from schemas.rubrics import Rubric
from schemas.settings.gate import Criterion
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field


class Judgment(NamedTuple):
    reason: str
    label: Mark


def present(text: str, context: Any) -> str:
    """A text and its context as every criterion's judge sees them."""
    return render("judge_user", text=text, context=context)


class Judge:
    """A model that applies one rubric."""

    def __init__(self, model: Model, rubric: Rubric, criterion: Criterion) -> None:
        self.model, self.rubric, self.criterion = model, rubric, criterion
        self._system = render("judge_system", rubric=rubric, criterion=criterion)
        self._format = verdict_format(criterion.labels)

    async def __call__(self, presented: str, sample: int = 0) -> Judgment:
        return await self.model.ask(Prompt(self._system, presented), self._format, sample)


@cache
def verdict_format(labels: tuple[Mark, ...]) -> ReplyFormat[Judgment]:
    spellings = {str(label): label for label in labels} | {
        f"{label}.0": label for label in labels if label != str(label)
    }

    def read(fields: dict[str, Any]) -> Judgment:
        label = spellings.get(str(fields["label"]).strip().lower())
        if label is None:
            raise ValueError(f"its label is not one of {', '.join(map(str, labels))}")
        return Judgment(limits.clip(text_field(fields, "reason")), label)

    label_schema = {"type": "string" if isinstance(labels[0], str) else "integer", "enum": labels}
    return ReplyFormat("verdict", {"reason": {"type": "string"}, "label": label_schema}, read)
