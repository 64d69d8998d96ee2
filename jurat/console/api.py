"""The HTTP API, for programs with no Kafka client."""

import asyncio

from aiohttp import web

from jurat.console.bodies import read_body
from jurat.console.guard import open_to, runtime_of
from schemas.gate import Explanation
from workers.submitting import submit

routes = web.RouteTableDef()


@routes.post("/v1/explanations")
@open_to("generator", "this machine")
async def post_explanations(request: web.Request) -> web.Response:
    explanations, _ = await read_body(request, Explanation.admit_fields)
    async with asyncio.timeout(10):
        await submit(runtime_of(request).kafka, explanations)
    return web.json_response({"accepted": len(explanations), "ids": [each.id for each in explanations]}, status=202)
