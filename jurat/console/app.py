"""The web application: its routes, its headers, and what a failure looks like."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler

from jurat.console.api import explanations as explanations_api
from jurat.console.api import labels, openapi
from jurat.console.api.answers import Error
from jurat.console.api.bodies import BODY_BYTES
from jurat.console.guard import NO_TOKEN, PERSON, guard, is_api, open_to
from jurat.console.pages import (
    drift,
    entry,
    explanations,
    flags,
    judges,
    overview,
    people,
    pipeline,
    review,
    rounds,
    rubrics,
    votes,
)
from jurat.console.rendering import POLICY, page, sentence
from jurat.console.services import SERVICES, Services
from schemas.errors import BadInput, Unavailable
from workers.stream.health_routes import health_routes

_PAGES = (drift, entry, explanations, flags, judges, overview, people, pipeline, review, rounds, rubrics, votes)
_PAGE_SECONDS = 20
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, browsers send `Origin: null` even with the console's own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def build_app(services: Services) -> web.Application:
    app = web.Application(middlewares=[_explain_failures, guard], client_max_size=BODY_BYTES)
    app[SERVICES] = services
    for route in health_routes(services.runtime, services.kafka):
        app.router.add_get(route.path, open_to("anyone")(route.handler))
    for module in (explanations_api, labels, openapi, *_PAGES):
        app.add_routes(module.routes)
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


@web.middleware
async def _explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    headers: dict[str, str] = {}
    try:
        async with asyncio.timeout(None if is_api(request) else _PAGE_SECONDS):
            return await handler(request)
    except web.HTTPError as error:
        status, cause = error.status, error.text or error.reason
        headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
        if error is request.match_info.http_exception:
            cause = "there is nothing at this address" if status == 404 else f"this address takes no {request.method}"
    except BadInput as error:
        status, cause = 400, str(error)
    except web.RequestPayloadError:
        status, cause = 400, "the body is damaged, or is not what its Content-Encoding says"
    except (TimeoutError, Unavailable):
        status, cause = 503, "Kafka is not answering, or the console is still reading from it; it is safe to try again"
        headers = {"Retry-After": "5"}
    if is_api(request):
        return web.json_response(Error(error=cause).model_dump(), status=status, headers=headers)
    if PERSON in request:
        response = await page(request, "failure", status=status, cause=sentence(cause))
    else:
        response = await page(request, "sign_in", status=status, cause=None if cause == NO_TOKEN else sentence(cause))
    response.headers.update(headers)
    return response
