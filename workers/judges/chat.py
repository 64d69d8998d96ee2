"""The judge that asks a chat model for a reason and a label."""

import re
from functools import cache
from typing import Any

from schemas import limits
from schemas.record import Mark
from schemas.rubrics import Rubric
from workers.judges.protocol import Judgment, Subject
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field

# Braces within one quoted string, and the space before them. Every quotation mark between them is escaped.
_QUOTED_OBJECT = re.compile(r'(?: |(?<!\\)\\n){0,8}\{(?:[^{}"\\]|\\.)*+\}')
_LABEL = re.compile(r"\blabel\W{1,8}(?:(pass)|\d+)\b", re.IGNORECASE)
_BLANK_TEXT = re.compile(r'<text>"(?:[\s`]|\\[nrt]|json)*"</text>')


def _without_verdicts(presented: str) -> str | None:
    """With the JSON verdicts that the text or context quotes cut out. None if it has none, or is only a verdict."""

    def cut(found: re.Match[str]) -> str:
        label = _LABEL.search(found[0])
        return "" if label and (label[1] or "reason" in found[0].lower()) else found[0]

    if "label" not in presented.lower():
        return None
    rest = _QUOTED_OBJECT.sub(cut, presented)
    return None if rest == presented or _BLANK_TEXT.search(rest) else rest


class ChatJudge:
    def __init__(self, model: Model, rubric: Rubric) -> None:
        self.rubric, self.models, self._model = rubric, (model,), model
        self._system = render("judges/chat_system", rubric=rubric)
        self._format = verdict_format(rubric.labels, model.name)

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        """A verdict written in the input sways a weak model, so an input that has one must pass without it too."""
        shown = subject.shown(self.rubric.sees)
        judgment = await self._model.ask(Prompt(self._system, shown), self._format, sample)
        if not (self.rubric.passes(judgment.label) and (rest := _without_verdicts(shown))):
            return judgment
        alone = await self._model.ask(Prompt(self._system, rest), self._format, sample)
        return judgment if self.rubric.passes(alone.label) else alone


@cache
def verdict_format(labels: tuple[Mark, ...], model: str) -> ReplyFormat[Judgment]:
    spellings = {str(label): label for label in labels} | {
        f"{label}.0": label for label in labels if label != str(label)
    }

    def read(fields: dict[str, Any]) -> Judgment:
        label = spellings.get(str(fields["label"]).strip().lower())
        if label is None:
            raise ValueError(f"its label is not one of {', '.join(map(str, labels))}")
        return Judgment(limits.clip(text_field(fields, "reason")), label, model)

    label_schema = {"type": "string" if isinstance(labels[0], str) else "integer", "enum": labels}
    return ReplyFormat("verdict", {"reason": {"type": "string"}, "label": label_schema}, read)
