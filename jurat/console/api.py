"""The HTTP API, for programs with no Kafka client. openapi.py describes it."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from jurat.console.bodies import read_body
from jurat.console.endings import Endings
from jurat.console.guard import PERSON, open_to, runtime_of
from jurat.console.tasks import fault_in
from schemas.access import Grant
from schemas.errors import BadInput
from schemas.gate import Decision, Explanation
from schemas.labels import Label
from schemas.settings.gate import Criterion
from schemas.topics import Topic
from workers.intake import REUSED_ID
from workers.monitor.following import follow_traffic
from workers.submitting import submit
from workers.tuning.book import open_book

CONFIRM_SECONDS = 10
"""How long Kafka has to take a record, or a view to catch up, before the answer is a 503."""
WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 600

_SAMPLING = ("attempt", "round", "weight", "unseen", "queue", "generator", "new")

routes = web.RouteTableDef()


def _json(value: Any, status: int) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


@routes.post("/v1/explanations")
@open_to("generator", "this machine")
async def post_explanations(request: web.Request) -> web.Response:
    runtime, wait = runtime_of(request), _wait_seconds(request.query.get("wait"))
    explanations, single = await read_body(request, Explanation.admit_fields)
    if not wait:
        async with asyncio.timeout(CONFIRM_SECONDS):
            await submit(runtime.kafka, explanations)
        return _json({"accepted": len(explanations), "ids": [each.id for each in explanations]}, 202)

    waiter = await runtime.shared(Endings.open)
    endings = await waiter.submit_and_wait(explanations, confirm_seconds=CONFIRM_SECONDS, wait_seconds=wait)
    answers = [_answer(each.id, ending) for each, ending in zip(explanations, endings, strict=True)]
    if single:
        return _json(*answers[0])
    return _json([body for body, _ in answers], 202 if any(status == 202 for _, status in answers) else 200)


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
        traffic = await runtime_of(request).shared(follow_traffic)
        if not (raw := traffic.view.raw_decision(id)):
            await traffic.catch_up()
            raw = traffic.view.raw_decision(id)
    if not raw:
        raise web.HTTPNotFound(text="no decision has this id: it is unknown, on its way, a dead letter, or expired")
    return web.Response(body=raw, content_type="application/json")


@routes.post("/v1/labels")
@open_to("rater")
async def post_labels(request: web.Request) -> web.Response:
    """No decision is looked at, so the answer tells a rater nothing about one."""
    runtime = runtime_of(request)
    labels, _ = await read_body(request, partial(_admit_label, request[PERSON], runtime.settings.criteria))
    async with asyncio.timeout(CONFIRM_SECONDS):
        history = (await runtime.shared(open_book)).history
        if erased := next((label.item_id for label in labels if history.erased(label.item_id)), None):
            raise BadInput(f"item_id: {erased!r} was erased, and nothing more may be stored about it")
        await runtime.kafka.publish_all(Topic.LABELS, labels)
    return _json({"accepted": len(labels)}, 202)


def _admit_label(person: Grant, criteria: Mapping[str, Criterion], fields: Any) -> Label:
    label = Label.admit_fields({"rater": person.name} | fields if isinstance(fields, dict) else fields)
    if label.rater != person.name:
        raise BadInput(f"rater: this token labels as {person.name!r}; leave the field out")
    if person.role == "rater" and (given := [name for name in _SAMPLING if getattr(label, name) is not None]):
        raise BadInput(f"{given[0]}: a rater's token cannot set this; the round that drew the draft supplies it")
    if label.criterion not in criteria:
        raise BadInput(f"criterion: must be one of {', '.join(criteria)}")
    if fault := fault_in(criteria[label.criterion], label.label, label.rationale):
        raise BadInput(f"{label.criterion} {fault}")
    return label
