"""Other names and shapes in which tools write a text, its facts and its prompt, for topics, the API and files alike."""

import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BeforeValidator

from schemas.errors import BadInput
from schemas.names import plain

ALIASES = {
    "text": ("explanation", "output", "response", "answer", "completion", "actual_output"),
    "context": ("facts", "contexts", "retrieved_contexts", "retrieval_context"),
    "prompt": ("user_input",),
}
_FIELD_OF = {plain(name): field for field, aliases in ALIASES.items() for name in (field, *aliases)}
_ENVELOPES = ("trace", "span", "headers", "tags")
_MOST_UNREAD = 20
_TOKEN_OR_TIME = re.compile(r"[!-~]{0,128}|\d[\d :+.,/-]{7,40}(Z|UTC|GMT)?")


def with_own_names(fields: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """A record's fields, where each of the `known` ones that is absent or null is taken from its alias."""
    claims: dict[str, list[str]] = {}
    for name, value in fields.items():
        field = None if name in known or value is None else _FIELD_OF.get(plain(name[:64]))
        if field and field in known and fields.get(field) is None:
            claims.setdefault(field, []).append(name)
    fields = dict(fields)
    for field, (name, *others) in claims.items():
        if others:
            raise BadInput(f"`{name[:64]}` and `{others[0][:64]}` could each be {field}; send one as `{field}`")
        if field == "text":
            refuse_turns(name, fields[name])
        fields[field] = fields.pop(name)
    return fields


def refuse_turns(name: str, text: Any) -> None:
    if isinstance(text, list):
        raise BadInput(f"`{name[:64]}` is a list; give the one turn that is to be judged as `text`")


def refuse_unread_facts(fields: dict[str, Any], known: Collection[str]) -> None:
    """For a record with no context."""
    unread = [f"`{name[:64]}`" for name, value in fields.items() if name not in known and _may_be_facts(name, value)]
    if unread:
        raise BadInput(
            f"there is no context, and the judge would not see {', '.join(unread[:5])}; put facts under `context` and "
            'anything else under `metadata`, or send "context": null to have the text judged with no facts'
        )


def unread_names(fields: dict[str, Any]) -> list[str]:
    """Of a record's unknown fields, the first few that hold anything."""
    return [name[:64] for name, value in fields.items() if value not in (None, "", [], {})][:_MOST_UNREAD]


def _may_be_facts(name: str, value: Any) -> bool:
    """Not a number, a flag, a timestamp or one ASCII token such as a trace id, nor an envelope of those."""
    if isinstance(value, str):
        return not _TOKEN_OR_TIME.fullmatch(value)
    if isinstance(value, list | dict) and name in _ENVELOPES:
        return any(_may_be_facts("", each) for each in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, list | dict) and bool(value)


def _spoken(turn: Any) -> str:
    match turn:
        case str():
            return turn
        case list():
            return "\n\n".join(map(_spoken, turn))
        case (
            {"role": str(who), "content": said}
            | {"type": str(who), "content": said}
            | {"from": str(who), "value": said}
        ):
            return f"{who}: {_spoken(said or '')}"
        case {"text": str(said)}:
            return said
    raise ValueError('must be a text, or a list of turns, each a text or {"role", "content"} with text for its content')


def _turns_as_text(prompt: Any) -> Any:
    return _spoken(prompt) if isinstance(prompt, list) else prompt


PromptText = Annotated[str, BeforeValidator(_turns_as_text, json_schema_input_type=str | list[str | dict[str, Any]])]
"""A prompt. A list of turns becomes one text, with a paragraph for each."""
