"""Other names and shapes in which tools write a text, its facts and its prompt, for topics, the API and files alike."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator

from schemas import limits
from schemas.errors import BadInput
from schemas.names import plain

ALIASES = {
    "text": ("explanation", "output", "response", "answer", "completion", "actual_output"),
    "context": ("facts", "contexts", "retrieved_contexts", "retrieval_context"),
    "prompt": ("user_input", "question", "input", "query"),
}
PART_OF = re.compile(r"(context|metadata)\s*[.:]\s*(.+)", re.IGNORECASE)
"""A name such as `context.watched.genres`, which holds one key of the context or the metadata."""

_FIELD_OF = {plain(name): field for field, aliases in ALIASES.items() for name in (field, *aliases)}
_RANK = dict.fromkeys(ALIASES, 0) | {"facts": 1}
"""A field's own name in another letter case goes first, then `facts`, and then every other alias."""
_ENVELOPES = ("trace", "span", "headers", "tags")
_MOST_UNREAD = 20
_TOKEN_OR_TIME = re.compile(r"[!-~]{0,128}|\d[\d :+.,/-]{7,40}(Z|UTC|GMT)?")


def field_of(name: str) -> str | None:
    """The field that this is a name of: `text`, `context` or `prompt`."""
    return _FIELD_OF.get(plain(name[:64]))


def is_empty(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def with_own_names(fields: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """A record's fields, where each of the `known` ones that is absent, null or empty is taken from its alias."""
    claims: dict[str, list[str]] = {}
    for name, value in fields.items():
        if name not in known and value is not None and (field := field_of(name)) and field in known:
            claims.setdefault(field, []).append(name)
    fields = dict(fields)
    for field, names in claims.items():
        filled = [name for name in names if not is_empty(fields[name])]
        # A blank text is the generator's fault, and no other field is served in its place.
        if fields.get(field) is not None and (field == "text" or not filled or not is_empty(fields[field])):
            continue
        ranks = {name: _RANK.get(plain(name[:64]), 2) for name in filled or names[:1]}
        first = min(ranks.values())
        name, *others = best = [name for name, rank in ranks.items() if rank == first]
        if field == "prompt":
            fields[field] = _one_prompt({name: fields.pop(name) for name in best})
            continue
        if others:
            raise BadInput(f"`{name[:64]}` and `{others[0][:64]}` could each be {field}; send one as `{field}`")
        if field == "text":
            refuse_turns(name, fields[name])
        fields[field] = fields.pop(name)
    return fields


def with_parts_nested(fields: dict[str, Any]) -> dict[str, Any]:
    """A record's fields, where each that is `PART_OF` the context or the metadata has moved into it."""
    parts = {name: part for name in fields if (part := PART_OF.fullmatch(name))}
    nested = {name: value for name, value in fields.items() if name not in parts}
    for field in {part[1].lower() for part in parts.values()}:
        given = nested.get(field)
        nested[field] = given if isinstance(given, dict) else {} if is_empty(given) else {field: given}
    for name, part in parts.items():
        *above, last = f"{part[1].lower()}.{part[2]}".split(".", limits.NESTING + 1)
        into: Any = nested
        for key in above:
            into = into.setdefault(key, {}) if isinstance(into, dict) else None
        if not isinstance(into, dict) or into.setdefault(last, fields[name]) != fields[name]:
            raise BadInput(f"two fields give a value to {name[:64]}, or to a key above it; rename one")
    return nested


def refuse_turns(name: str, text: Any) -> None:
    if isinstance(text, list):
        raise BadInput(f"`{name[:64]}` is a list; give the one turn that is to be judged as `text`")


def refuse_unread_facts(sent: dict[str, Any], read: dict[str, Any], known: Collection[str]) -> None:
    """For a record with no context, as it was sent and as it was read.

    `input` counts though it is read as the prompt, since tools also give that name to the source of a summary.
    """
    unknown = {n: value for n, value in sent.items() if n not in known and (n in read or plain(n[:64]) == "input")}
    unread = [f"`{name[:64]}`" for name, value in unknown.items() if _may_be_facts(name, value)]
    if unread:
        raise BadInput(
            f"there is no context, and the judge would not see {', '.join(unread[:5])}; put facts under `context` and "
            'anything else under `metadata`, or send "context": null to have the text judged with no facts'
        )


def unread_names(fields: dict[str, Any]) -> list[str]:
    """Of a record's unknown fields, the first few that hold anything."""
    return [name[:64] for name, value in fields.items() if not is_empty(value)][:_MOST_UNREAD]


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


def _one_prompt(given: dict[str, Any]) -> str:
    """Any of several may be the question, so where they differ the prompt holds each under its name."""
    texts = {_any_as_text(value): name for name, value in sorted(given.items())}
    return next(iter(texts)) if len(texts) == 1 else "\n\n".join(f"{name}: {text}" for text, name in texts.items())


def _any_as_text(value: Any) -> str:
    if limits.too_deep(value):
        raise BadInput(f"nested deeper than the limit of {limits.NESTING} levels")
    if isinstance(value, str | list):
        with suppress(ValueError):
            return _spoken(value)
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _turns_as_text(prompt: Any) -> Any:
    return _spoken(prompt) if isinstance(prompt, list) else prompt


PromptText = Annotated[str, BeforeValidator(_turns_as_text, json_schema_input_type=str | list[str | dict[str, Any]])]
"""A prompt. A list of turns becomes one text, with a paragraph for each."""
