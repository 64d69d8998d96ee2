"""Labels over HTTP."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from aiohttp import web

from jurat.console.api.answers import LabelsAccepted
from jurat.console.api.bodies import json_response, read_body
from jurat.console.guard import PERSON, open_to
from jurat.console.services import CONFIRM_SECONDS, services_of
from schemas.access import Grant
from schemas.errors import BadInput
from schemas.labels import Label
from schemas.names import folded, spelled_as
from schemas.rubrics import Rubric
from schemas.topics import Topic
from workers.review.tasks import fault_in

_SAMPLING = ("attempt", "round", "weight", "unseen", "queue", "generator", "new")

routes = web.RouteTableDef()


@routes.post("/v1/labels")
@open_to("rater")
async def post_labels(request: web.Request) -> web.Response:
    """No decision is looked at, so the answer tells a rater nothing about one."""
    services = services_of(request)
    labels, _ = await read_body(request, partial(_admit_label, request[PERSON], services.criteria))
    async with asyncio.timeout(CONFIRM_SECONDS):
        history = services.rubrics.history
        if erased := next((label.item_id for label in labels if history.erased(label.item_id)), None):
            raise BadInput(f"item_id: {erased!r} was erased, and nothing more may be stored about it")
        await services.kafka.publish_all(Topic.LABELS, labels)
    return json_response(LabelsAccepted(accepted=len(labels)), 202)


def _admit_label(person: Grant, criteria: Mapping[str, Rubric], fields: Any) -> Label:
    label = Label.admit_fields({"rater": person.name} | fields if isinstance(fields, dict) else fields)
    if folded(label.rater) != folded(person.name):
        raise BadInput(f"rater: this token labels as {person.name!r}; leave the field out")
    if person.role == "rater" and (given := [name for name in _SAMPLING if getattr(label, name) is not None]):
        raise BadInput(f"{given[0]}: a rater's token cannot set this; the round that drew the draft supplies it")
    label = label.model_copy(update={"criterion": spelled_as(label.criterion, criteria)})
    if label.criterion not in criteria:
        raise BadInput(f"criterion: must be one of {', '.join(criteria)}")
    if fault := fault_in(criteria[label.criterion], label.label, label.rationale):
        raise BadInput(f"{label.criterion} {fault}")
    told = label.guideline_version or criteria[label.criterion].guideline_version
    return label.model_copy(update={"guideline_version": told})
