"""Sending a failed draft back to the model that wrote it."""

from collections.abc import Mapping
from typing import Any

from schemas import limits
from schemas.errors import ModelError
from schemas.gate import Critique, Draft
from schemas.rubrics import Rubric
from schemas.settings.gate import ProductRules
from workers.gate.same_job import repeats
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


_RETRY_TEMPERATURE = 0.9
"""At 0, a model that repeated a rejected draft would most likely do so again."""

_REVISION = ReplyFormat("revision", {"text": {"type": "string"}}, _read, max_tokens=2048)


async def revise(model: Model, critique: Critique, rubrics: Mapping[str, Rubric], rules: ProductRules) -> Draft:
    """The next draft, written in sight of the generator's prompt, the guidelines, the earlier drafts and reasons."""
    explanation = critique.explanation
    drafts = [
        (
            each.text,
            {verdict.criterion: verdict.reason for verdict in each.verdicts if verdict.criterion in each.failed},
        )
        for each in critique.attempts
    ]
    required = [rubric for rubric in rubrics.values() if rubric.required]
    system = render("gate/revise_system", prompt=explanation.prompt, rubrics=required, rules=rules)

    async def ask(writer: Model, repeated: bool) -> str:
        user = render(
            "gate/revise_user", prompt=explanation.prompt, context=explanation.context, drafts=drafts, repeated=repeated
        )
        return await writer.ask(Prompt(system, user), _REVISION)

    try:
        text = await ask(model, repeated=False)
        if repeats(text, critique.attempts):
            text = await ask(model.at(max(model.settings.temperature, _RETRY_TEMPERATURE)), repeated=True)
    except ModelError as error:
        raise error.meaning("no revision") from None
    return Draft(explanation=explanation, attempts=critique.attempts, revision=text, reviser=model.name)
