"""Signing in and out, and the files that every page needs."""

import mimetypes

from aiohttp import web

from jurat.console.forms import form_of
from jurat.console.guard import open_to, sign_in, sign_out
from jurat.console.rendering import STATIC

routes = web.RouteTableDef()


@routes.post("/sign-in")
@open_to("anyone")
async def post_sign_in(request: web.Request) -> web.Response:
    """Takes a token, or the whole link that held it."""
    return await sign_in(request, (await form_of(request)).get("token", "").rpartition("token=")[2])


@routes.post("/sign-out")
@open_to("rater", "generator")
async def post_sign_out(request: web.Request) -> web.Response:
    return sign_out(request)


@routes.get("/static/{name}")
@open_to("rater", "generator")
async def get_static(request: web.Request) -> web.Response:
    if (name := request.match_info["name"]) not in STATIC:
        raise web.HTTPNotFound(text="there is nothing at this address")
    # Pages name each file with a hash of its content.
    headers = {"Cache-Control": "private, max-age=31536000"}
    return web.Response(body=STATIC[name], content_type=mimetypes.guess_type(name)[0], charset="utf-8", headers=headers)
