"""Sending a failed draft back to the model that wrote it."""

from typing import Any

from schemas import limits
from schemas.errors import ModelError
from schemas.gate import Critique, Draft
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field


def _read(fields: dict[str, Any]) -> str:
    text = text_field(fields, "text").strip()
    if not text:
        raise ValueError("its text is blank")
    if not limits.fits(text, limits.TEXT_BYTES):
        raise ValueError(f"its text is over the size limit of {limits.TEXT_BYTES:,} bytes")
    return text


_REVISION = ReplyFormat("revision", {"text": {"type": "string"}}, _read, max_tokens=2048)


async def revise(model: Model, critique: Critique) -> Draft:
    """The next draft, written in sight of the generator's own prompt, the earlier drafts and the reasons."""
    explanation = critique.explanation
    drafts = [
        (
            each.text,
            {verdict.criterion: verdict.reason for verdict in each.verdicts if verdict.criterion in each.failed},
        )
        for each in critique.attempts
    ]
    prompt = Prompt(
        render("gate/revise_system", prompt=explanation.prompt),
        render("gate/revise_user", context=explanation.context, drafts=drafts),
    )
    try:
        text = await model.ask(prompt, _REVISION)
    except ModelError as error:
        raise error.meaning("no revision") from None
    return Draft(explanation=explanation, attempts=critique.attempts, revision=text, reviser=model.name)
