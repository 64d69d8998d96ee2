"""The records in a request's body: one JSON object, an array of them, or JSON Lines."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from aiohttp import web
from pydantic_core import to_json

from schemas import limits
from schemas.errors import BadInput

BODY_BYTES = 8 * 1024 * 1024
BODY_RECORDS = 10_000
_INLINE_BYTES = 32 * 1024
_PROBLEMS_NAMED = 10
_NOT_SPACE = re.compile(r"\S")

T = TypeVar("T")


class Body(NamedTuple, Generic[T]):
    records: list[T]
    single: bool
    """One bare object was sent, so one is the answer."""


async def read_body(request: web.Request, admit: Callable[[Any], T]) -> Body[T]:
    """Every record, or BadInput if any is wrong. Content-Type is not trusted: curl calls JSON a form."""
    raw = await request.read()
    body = _parse(raw, admit) if len(raw) <= _INLINE_BYTES else await asyncio.to_thread(_parse, raw, admit)
    return body._replace(single=False) if request.content_type.endswith(("ndjson", "jsonl")) else body


def _parse(raw: bytes, admit: Callable[[Any], T]) -> Body[T]:
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("the body is not UTF-8 text") from None
    values = list(islice(_values(text), BODY_RECORDS + 1))
    if not values:
        raise BadInput("the body holds no records; send a JSON object, an array of them, or JSON Lines")
    if len(values) > BODY_RECORDS:
        raise web.HTTPRequestEntityTooLarge(0, 0, text=f"over the limit of {BODY_RECORDS:,} records in one request")
    single = len(values) == 1 and not text.lstrip().startswith("[")
    records, problems = [], []
    for number, fields in enumerate(values, 1):
        try:
            records.append(admit(fields))
        # Half of a surrogate pair is valid JSON, but cannot be written as UTF-8.
        except (BadInput, ValueError) as error:
            problems.append(str(error) if single else f"record {number}: {error}")
            if len(problems) == _PROBLEMS_NAMED:
                break
    if problems:
        raise BadInput("; ".join(problems) + ("" if single else ". Nothing was published."))
    return Body(records, single)


def _values(text: str) -> Iterator[Any]:
    """Values need no line break between them, because `curl -d @FILE` takes line breaks out."""
    decode, end = json.JSONDecoder(parse_constant=_refuse).raw_decode, 0
    while start := _NOT_SPACE.search(text, end):
        try:
            value, end = decode(text, start.start())
        except ValueError as error:
            raise BadInput(f"the body is not valid JSON: {error}") from None
        except RecursionError:
            raise BadInput(f"nested deeper than the limit of {limits.NESTING} levels") from None
        yield from value if isinstance(value, list) else [value]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def json_response(value: Any, status: int) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")
