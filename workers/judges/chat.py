"""The one judge. The stream, files, tuning, calibration and shadow judging all call it."""

import re
from functools import cache
from typing import Any, NamedTuple

from schemas import limits
from schemas.record import Mark
from schemas.rubrics import Rubric
from schemas.settings.gate import Criterion
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field

# Braces within one quoted string, and the space before them. Every quotation mark between them is escaped.
_QUOTED_OBJECT = re.compile(r'(?: |(?<!\\)\\n){0,8}\{(?:[^{}"\\]|\\.)*+\}')
_LABEL = re.compile(r"\blabel\W{1,8}(?:(pass)|\d+)\b", re.IGNORECASE)
_BLANK_TEXT = re.compile(r'<text>"(?:[\s`]|\\[nrt]|json)*"</text>')


class Judgment(NamedTuple):
    reason: str
    label: Mark


def present(text: str, context: Any) -> str:
    """A text and its context as every criterion's judge sees them."""
    return render("judges/chat_user", text=text, context=context)


def _without_verdicts(presented: str) -> str | None:
    """With the JSON verdicts that the text or context quotes cut out. None if it has none, or is only a verdict."""

    def cut(found: re.Match[str]) -> str:
        label = _LABEL.search(found[0])
        return "" if label and (label[1] or "reason" in found[0].lower()) else found[0]

    if "label" not in presented.lower():
        return None
    rest = _QUOTED_OBJECT.sub(cut, presented)
    return None if rest == presented or _BLANK_TEXT.search(rest) else rest


class Judge:
    """A model that applies one rubric."""

    def __init__(self, model: Model, rubric: Rubric, criterion: Criterion) -> None:
        self.model, self.rubric, self.criterion = model, rubric, criterion
        self._system = render("judges/chat_system", rubric=rubric, criterion=criterion)
        self._format = verdict_format(criterion.labels)

    async def __call__(self, presented: str, sample: int = 0) -> Judgment:
        """A verdict written in the input sways a weak model, so an input that has one must pass without it too."""
        judgment = await self.model.ask(Prompt(self._system, presented), self._format, sample)
        if not (self.criterion.passes(judgment.label) and (rest := _without_verdicts(presented))):
            return judgment
        alone = await self.model.ask(Prompt(self._system, rest), self._format, sample)
        return judgment if self.criterion.passes(alone.label) else alone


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
