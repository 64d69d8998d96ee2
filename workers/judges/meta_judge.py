"""The meta-judge: were two fails given for the same reason?"""

from typing import Any, NamedTuple

from schemas import limits
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field


class Comparison(NamedTuple):
    reason: str
    same: bool


def _read(fields: dict[str, Any]) -> Comparison:
    same = {"true": True, "false": False}.get(str(fields["same"]).strip().lower())
    if same is None:
        raise ValueError("its `same` is not true or false")
    return Comparison(limits.clip(text_field(fields, "reason")), same)


_FORMAT = ReplyFormat("comparison", {"reason": {"type": "string"}, "same": {"type": "boolean"}}, _read)


async def same_reason(model: Model, guideline: str | None, one: str, other: str) -> Comparison:
    """The model is not told which reason is a person's."""
    first, second = sorted((limits.clip(one), limits.clip(other)))
    prompt = Prompt(
        render("judges/meta_judge_system", guideline=guideline),
        render("judges/meta_judge_user", first=first, second=second),
    )
    return await model.ask(prompt, _FORMAT)
