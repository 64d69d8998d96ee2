"""The web application: its routes, its failures and its headers."""

from aiohttp import web
from aiohttp.typedefs import Handler

from jurat.console import api
from jurat.console.bodies import BODY_BYTES
from jurat.console.guard import RUNTIME, guard, open_to
from schemas.errors import BadInput, Unavailable
from workers.health import health_routes
from workers.runtime import Runtime


def build_app(runtime: Runtime) -> web.Application:
    app = web.Application(middlewares=[_explain_failures, guard], client_max_size=BODY_BYTES)
    app[RUNTIME] = runtime
    for route in health_routes(runtime):
        app.router.add_get(route.path, open_to("anyone")(route.handler))
    app.add_routes(api.routes)
    return app


@web.middleware
async def _explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        status, cause = error.status, error.text
    except BadInput as error:
        status, cause = 400, str(error)
    except (TimeoutError, Unavailable):
        status, cause = 503, "Kafka is not answering; sending the same again is safe"
    return web.json_response({"error": cause}, status=status)
