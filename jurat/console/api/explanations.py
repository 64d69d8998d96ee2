"""Submitting explanations and reading decisions over HTTP."""

import asyncio

import orjson
from aiohttp import web

from jurat.console.api.answers import Accepted, Pending, Refused
from jurat.console.api.bodies import json_response, read_body
from jurat.console.api.scope import Scope, scope_of
from jurat.console.guard import open_to
from jurat.console.services import CONFIRM_SECONDS, services_of
from schemas.dead_letters import ERASED
from schemas.errors import BadInput
from schemas.gate import Decision
from workers.gate.intake import REUSED_ID
from workers.gate.submission import submit

WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 600
_ID_IN_USE = "the id is already in use, by another generator or with other content; submit under a new id"
_STATUS_OF_CAUSE = {REUSED_ID: 409, ERASED: 410}


routes = web.RouteTableDef()


@routes.post("/v1/explanations")
@open_to("generator", "this machine")
async def post_explanations(request: web.Request) -> web.Response:
    services, wait = services_of(request), _wait_seconds(request.query.get("wait"))
    async with asyncio.timeout(CONFIRM_SECONDS):
        scope, history = scope_of(request), await services.rubrics.follower.ready()
    sent, single = await read_body(request, scope.admit)
    erased = {each.id for each in sent if history.erased(each.id)}
    kept = [each for each in sent if each.id not in erased]
    if single and erased:
        return json_response(Refused(id=sent[0].id, error=ERASED), 410)
    if not wait:
        async with asyncio.timeout(CONFIRM_SECONDS):
            await submit(services.kafka, kept)
        refused = [Refused(id=each.id, error=ERASED) for each in sent if each.id in erased]
        accepted = Accepted(accepted=len(kept), ids=[each.id for each in kept], refused=refused)
        return json_response(accepted.model_dump(exclude_defaults=True), 202 if kept else 410)

    endings = iter(await services.waiter.submit_and_wait(kept, confirm_seconds=CONFIRM_SECONDS, wait_seconds=wait))
    answers = []
    for each in sent:
        ending = ERASED if each.id in erased else next(endings)
        # The id may have been erased during the wait.
        answers.append(_answer(each.id, ERASED if history.erased(each.id) else ending, scope))
    if single:
        return json_response(*answers[0])
    return json_response([body for body, _ in answers], 202 if any(status == 202 for _, status in answers) else 200)


def _answer(id: str, ending: Decision | str | None, scope: Scope) -> tuple[Decision | Pending | Refused, int]:
    if ending is None:
        return Pending(id=id, pending=True), 202
    if isinstance(ending, Decision):
        return (ending, 200) if scope.covers(ending.generator) else _answer(id, REUSED_ID, scope)
    # A generator gets one answer whether or not another's text is the same as its own, so it can confirm no guess.
    error = _ID_IN_USE if ending == REUSED_ID and scope.generators else ending
    return Refused(id=id, error=error), _STATUS_OF_CAUSE.get(ending, 422)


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
        services, scope = services_of(request), scope_of(request)
        if (await services.rubrics.follower.ready()).erased(id):
            raise web.HTTPGone(text=ERASED)
        traffic = services.traffic
        await traffic.ready()
        since = services.waiter.expired_before()
        if not (raw := traffic.view.raw_decision(id, since)):
            await traffic.catch_up()
            raw = traffic.view.raw_decision(id, since)
    if not raw or not scope.covers(orjson.loads(raw).get("generator")):
        raise web.HTTPNotFound(
            text="no decision has this id: it is unknown, on its way, a dead letter, expired, or another generator's"
        )
    return web.Response(body=raw, content_type="application/json")
