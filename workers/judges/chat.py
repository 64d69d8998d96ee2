"""The judge that asks a chat model for a reason and a label."""

import asyncio
from collections.abc import Awaitable
from functools import cache
from typing import Any

from schemas import limits
from schemas.record import Mark
from schemas.rubrics import Rubric
from workers.judges.planted import without_verdicts
from workers.judges.protocol import Judgment, Subject
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field

_LONG_CHARACTERS = 3500
"""Providers discount a cached prefix only from about 1,024 tokens."""


class ChatJudge:
    """The part of the prompt that recurs comes first, for servers' prefix caches: the rubric, or a long context."""

    paused = None

    def __init__(self, model: Model, rubric: Rubric) -> None:
        self.rubric, self.models, self._model = rubric, (model,), model
        self._system = render("judges/chat_system", rubric=rubric)
        self._format = verdict_format(rubric.labels, model.name)

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        shown = subject.shown(self.rubric.sees)
        if len(shown) < _LONG_CHARACTERS:
            judgment = await self._ask(shown, sample)
        else:
            judgment = await self._ask_in_turn(subject, shown, sample)
        if not (self.rubric.passes(judgment.label) and (rest := without_verdicts(shown))):
            return judgment
        alone = await self._ask(rest, sample)
        return judgment if self.rubric.passes(alone.label) else alone

    def _ask(self, shown: str, sample: int) -> Awaitable[Judgment]:
        if len(shown) < max(_LONG_CHARACTERS, len(self._system)):
            return self._model.ask(Prompt(self._system, shown), self._format, sample)
        user = render("judges/chat_long_user", shown=shown, rubric=self.rubric)
        return self._model.ask(Prompt(render("judges/chat_long_system"), user), self._format, sample)

    async def _ask_in_turn(self, subject: Subject, shown: str, sample: int) -> Judgment:
        """A server caches a prefix only once it has read it, so the other criteria wait for the first."""
        same = (self._model.endpoint, self.rubric.sees)
        if first := subject.first_calls.get(same):
            await first.wait()
        try:
            subject.first_calls.setdefault(same, asyncio.Event())
            return await self._ask(shown, sample)
        finally:
            subject.first_calls[same].set()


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
