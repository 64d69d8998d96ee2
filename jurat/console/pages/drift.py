"""Episodes of drift, and what was done about each."""

import json

from aiohttp import web

from jurat.console.rendering import page
from jurat.console.services import services_of

_EPISODES_SHOWN = 100

routes = web.RouteTableDef()


@routes.get("/drift")
async def get_drift(request: web.Request) -> web.Response:
    services = services_of(request)
    events = (await services.reviews.ready()).events()
    lineages = services.rubrics.history.lineages
    ends = {event.episode: event for event in events if event.state == "recovered"}
    answers = {
        episode: event for lineage in lineages.values() for event in lineage.events for episode in event.episodes
    }
    starts = sorted((event for event in reversed(events) if event.state == "drifted"), key=lambda e: e.episode in ends)
    episodes = [
        (each, _rounded(each.evidence), ends.get(each.episode), answers.get(each.episode))
        for each in starts[:_EPISODES_SHOWN]
    ]
    return await page(request, "drift", episodes=episodes, total=len(starts), retunes=services.settings.tuning.retune)


def _rounded(evidence: object) -> object:
    return json.loads(json.dumps(evidence), parse_float=lambda digits: float(f"{float(digits):.3g}"))
