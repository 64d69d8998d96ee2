"""Any explanation's drafts, verdicts and labels, by id."""

import asyncio
from contextlib import suppress

from aiohttp import web

from jurat.console.rendering import page
from jurat.console.services import services_of
from schemas.labels import Item

_RECENT = 30
_FRESH_SECONDS = 0.1

routes = web.RouteTableDef()


@routes.get("/explanations")
async def get_explanations(request: web.Request) -> web.Response:
    services, id = services_of(request), request.query.get("id", "")
    live = services.scorecard
    traffic, reviews = await live.traffic.ready(), await live.reviews.ready()
    if not (id and traffic.raw_decision(id)):
        with suppress(TimeoutError):
            await asyncio.wait_for(live.traffic.catch_up(), _FRESH_SECONDS)
    # An id is taken as it is, or else without the spaces that pasting adds.
    id = next((each for each in (id, id.strip()) if each and (traffic.raw_decision(each) or reviews.items(each))), id)
    decision = traffic.decision(id)
    decided = [Item.of(decision, each.attempt) for each in decision.attempts] if decision else []
    drafts = sorted({each.attempt: each for each in (*reviews.items(id), *decided) if each}.items()) if id else []
    if not drafts:
        return await page(request, "explanations", status=404 if id else 200, id=id, recent=traffic.recent(_RECENT))
    kept = [verdict for finding in reviews.findings(id) for verdict in finding.verdicts]
    verdicts = {
        (each.attempt, each.criterion, each.judge, each.rubric_version): each
        for each in (*(verdict for _, draft in drafts for verdict in draft.verdicts), *traffic.verdicts(id), *kept)
    }
    return await page(
        request,
        "explanation",
        id=id,
        decision=decision,
        drafts=[draft for _, draft in drafts],
        verdicts=list(verdicts.values()),
        labels=reviews.labels(id),
        criteria=services.settings.criteria,
    )
