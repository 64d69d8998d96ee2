"""From a template and its values to a page."""

import asyncio
import base64
import hashlib
import re
import threading
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from aiohttp import web
from cachetools import LRUCache, cached
from markupsafe import Markup, escape
from pydantic_core import to_json
from yarl import URL

from jurat.console.guard import FORM_KEY, PERSON
from jurat.console.services import services_of
from jurat.report import charts, wording
from jurat.report.wording import duration
from schemas.record import now

STATIC = {name: (files("jurat.console") / "static" / name).read_bytes() for name in ("console.css", "console.js")}

_DIGESTS = {name: hashlib.sha256(content).digest() for name, content in STATIC.items()}

# The sign-in page carries the style sheet inside it, because nothing can be fetched before a token is shown.
_STYLE = f"'sha256-{base64.b64encode(_DIGESTS['console.css']).decode()}'"
POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_STYLE}; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Paging(NamedTuple):
    start: int
    step: int
    total: int


def sentence(cause: object) -> str:
    text = str(cause)
    names_a_file = "." in text.partition(" ")[0]
    return (text if names_a_file else text[:1].upper() + text[1:]) + ("" if text.endswith((".", "?")) else ".")


def link(path: str, **query: object) -> str:
    return str(URL(path).with_query({name: str(value) for name, value in query.items() if value is not None}))


def see(path: str, **query: object) -> web.Response:
    """After a form, so that a reload sends nothing twice."""
    return web.Response(status=303, headers={"Location": link(path, **query)})


def _count(number: int, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 or not noun else plural or noun + 's'}".strip()


def _ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    if seconds < 120:
        return "just now"
    return f"{duration(seconds)} ago" if seconds < 2 * 86_400 else f"{moment.day} {moment:%b %Y}"


def _with_code(message: str) -> Markup:
    """Jurat's messages put commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cached(LRUCache(128), key=lambda *arguments: hashlib.sha256(to_json(arguments)).digest(), lock=threading.Lock())
def _chart(name: str, *data: Any) -> str | None:
    uri: str | None = getattr(charts, name)(*data)
    return uri


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jurat.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "count": _count,
    "ago": _ago,
    "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    "duration": duration,
    "sentence": sentence,
    "with_code": _with_code,
    "spaced": lambda name: str(name).replace("_", " "),
}
_TEMPLATES.globals |= {
    "link": link,
    "chart": _chart,
    "words": wording,
    "static": lambda name: f"/static/{name}?{_DIGESTS[name].hex()[:8]}",
    "style_sheet": STATIC["console.css"].decode(),
}


async def compile_templates() -> None:
    for name in _TEMPLATES.list_templates():
        await asyncio.to_thread(_TEMPLATES.get_template, name)


async def page(request: web.Request, template: str, *, status: int = 200, **values: Any) -> web.Response:
    """Rendered in a thread, since the gate may share this event loop. So pass plain values, never a view."""
    values |= {
        "person": request.get(PERSON),
        "form_key": request.get(FORM_KEY),
        "path": request.path,
        "notice": services_of(request).settings.console.notice,
    }
    html = await asyncio.to_thread(lambda: _TEMPLATES.get_template(f"{template}.html").render(values))
    return web.Response(body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")
