"""What a form or a query string sent."""

from collections.abc import Mapping

from aiohttp import web

from schemas.errors import BadInput


async def form_of(request: web.Request) -> dict[str, str]:
    """The text fields, trimmed, with line ends as they were typed."""
    try:
        fields = await request.post()
    except (ValueError, LookupError):
        raise BadInput("the form is damaged, or is not UTF-8") from None
    return {name: value.replace("\r\n", "\n").strip() for name, value in fields.items() if isinstance(value, str)}


def number(fields: Mapping[str, str], name: str) -> int | None:
    """None if the field is empty."""
    given = fields.get(name, "")
    if given and not (given.isdecimal() and len(given) < 10):
        raise BadInput(f"{name} must be a whole number")
    return int(given) if given else None
