"""Who may make which request. A route that says nothing is for approvers alone."""

import hmac
from collections.abc import Callable
from typing import Literal, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from jurat.console.forms import form_of
from jurat.console.services import services_of
from schemas.access import AccessRole, Grant
from schemas.settings.console import is_loopback

PERSON = web.RequestKey("person", Grant)
FORM_KEY = web.RequestKey("form_key", str)
"""Goes in every form. Another site can make a browser send the cookie, but cannot read this."""

Audience = AccessRole | Literal["anyone", "this machine"]
H = TypeVar("H", bound=Callable[..., object])

NO_TOKEN = "send a token as `Authorization: Bearer TOKEN`"

_READS = ("GET", "HEAD")
_COOKIE_SECONDS = 90 * 86_400


def open_to(*audiences: Audience) -> Callable[[H], H]:
    """Let these in, beside approvers. `this machine` needs no token while the console is bound to loopback."""

    def mark(handler: H) -> H:
        handler.audiences = audiences  # type: ignore[attr-defined]
        return handler

    return mark


def is_api(request: web.Request) -> bool:
    return request.path.startswith("/v1/")


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    audiences: tuple[Audience, ...] = getattr(request.match_info.handler, "audiences", ())
    _refuse_other_sites(request)
    if "anyone" in audiences:
        return await handler(request)
    api = is_api(request)
    if api and request.match_info.http_exception and _from_this_machine(request):
        raise request.match_info.http_exception
    if "token" in request.query and request.method in _READS and not api:
        # The link becomes a cookie at once, so no page ever has a token in its address.
        known = request.match_info.http_exception is None
        return await sign_in(
            request, request.query["token"], request.rel_url.without_query_params("token") if known else "/"
        )

    bearer = _bearer(request)
    token = bearer or (None if api and request.method not in _READS else request.cookies.get(_cookie_name(request)))
    if bearer is None and "this machine" in audiences and _from_this_machine(request):
        return await handler(request)
    if not token:
        raise _unauthorized(NO_TOKEN)
    person = request[PERSON] = await _holder(request, token)
    request[FORM_KEY] = hmac.new(token.encode(), b"form", "sha256").hexdigest()
    if person.role != "approver" and person.role not in audiences:
        raise web.HTTPForbidden(text=f"a {person.role}'s token does not open this")
    if not bearer and request.method not in _READS:
        sent = (await form_of(request)).get("form_key", "")
        if not hmac.compare_digest(sent.encode(errors="replace"), request[FORM_KEY].encode()):
            raise web.HTTPForbidden(text="this form is from another site or an earlier sign-in; reload the page")
    return await handler(request)


async def sign_in(request: web.Request, token: str, then: URL | str = "/") -> web.Response:
    await _holder(request, token)
    response = web.Response(status=303, headers={"Location": str(then)})
    secure = (services_of(request).settings.console.public_url or "").startswith("https:")
    response.set_cookie(
        _cookie_name(request), token, max_age=_COOKIE_SECONDS, httponly=True, samesite="Lax", secure=secure
    )
    return response


def sign_out(request: web.Request) -> web.Response:
    response = web.Response(status=303, headers={"Location": "/"})
    response.del_cookie(_cookie_name(request))
    return response


def _refuse_other_sites(request: web.Request) -> None:
    """A page elsewhere can make a browser call this machine, under that page's own host name too (DNS rebinding)."""
    console = services_of(request).settings.console
    try:
        host = request.url.host or ""
    except ValueError:
        raise web.HTTPBadRequest(text="the Host header is not a host") from None
    if is_loopback(console.host) and not is_loopback(host) and host != URL(console.url).host:
        raise web.HTTPForbidden(text="the Host header names another site; behind a proxy, set console.public_url")
    own = (None, f"http://{request.host}", f"https://{request.host}", console.public_url)
    if request.headers.get("Origin") not in own:
        raise web.HTTPForbidden(text="the Origin header names another site; behind a proxy, set console.public_url")


def _from_this_machine(request: web.Request) -> bool:
    proxied = any(header in request.headers for header in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
    return services_of(request).settings.console.local and not proxied


def _bearer(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


async def _holder(request: web.Request, token: str) -> Grant:
    tokens = services_of(request).tokens
    if person := await tokens.holder(token):
        return person
    raise _unauthorized("this token is unknown or was revoked")


def _unauthorized(why: str) -> web.HTTPException:
    return web.HTTPUnauthorized(text=why, headers={"WWW-Authenticate": "Bearer"})


def _cookie_name(request: web.Request) -> str:
    """Browsers share cookies between the ports of a host."""
    return f"jurat-{services_of(request).settings.console.port}"
