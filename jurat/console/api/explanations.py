"""Submitting explanations and reading decisions over HTTP."""

import asyncio

from aiohttp import web

from jurat.console.api.bodies import json_response, read_body
from jurat.console.guard import open_to
from jurat.console.services import CONFIRM_SECONDS, services_of
from schemas.errors import BadInput
from schemas.gate import Decision, Explanation
from workers.gate.intake import REUSED_ID
from workers.gate.submission import submit

WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 600


routes = web.RouteTableDef()


@routes.post("/v1/explanations")
@open_to("generator", "this machine")
async def post_explanations(request: web.Request) -> web.Response:
    services, wait = services_of(request), _wait_seconds(request.query.get("wait"))
    explanations, single = await read_body(request, Explanation.admit_fields)
    if not wait:
        async with asyncio.timeout(CONFIRM_SECONDS):
            await submit(services.kafka, explanations)
        return json_response({"accepted": len(explanations), "ids": [each.id for each in explanations]}, 202)

    waiter = services.waiter
    endings = await waiter.submit_and_wait(explanations, confirm_seconds=CONFIRM_SECONDS, wait_seconds=wait)
    answers = [_answer(each.id, ending) for each, ending in zip(explanations, endings, strict=True)]
    if single:
        return json_response(*answers[0])
    return json_response([body for body, _ in answers], 202 if any(status == 202 for _, status in answers) else 200)


def _answer(id: str, ending: Decision | str | None) -> tuple[object, int]:
    if ending is None:
        return {"id": id, "pending": True}, 202
    if isinstance(ending, str):
        return {"id": id, "error": ending}, 409 if ending == REUSED_ID else 422
    return ending, 200


def _wait_seconds(given: str | None) -> float:
    if given is None or given.lower() in ("false", "no"):
        return 0
    if given.lower() in ("", "true", "yes", "1"):
        return WAIT_SECONDS
    if given.replace(".", "", 1).isdecimal() and float(given) <= LONGEST_WAIT_SECONDS:
        return float(given)
    raise BadInput(f"wait: must be true, false, or a number of seconds up to {LONGEST_WAIT_SECONDS}")


@routes.get(r"/v1/decisions/{id:[\s\S]+}")
@open_to("generator")
async def get_decision(request: web.Request) -> web.Response:
    id = request.match_info["id"]
    async with asyncio.timeout(CONFIRM_SECONDS):
        traffic = services_of(request).traffic
        await traffic.ready()
        if not (raw := traffic.view.raw_decision(id)):
            await traffic.catch_up()
            raw = traffic.view.raw_decision(id)
    if not raw:
        raise web.HTTPNotFound(text="no decision has this id: it is unknown, on its way, a dead letter, or expired")
    return web.Response(body=raw, content_type="application/json")
