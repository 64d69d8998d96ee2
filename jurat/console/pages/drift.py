"""Episodes of drift, and what was done about each."""

import json

from aiohttp import web

from jurat.console.guard import runtime_of
from jurat.console.rendering import page
from workers.monitor.following import follow_reviews
from workers.rubrics import rubric_book

_EPISODES_SHOWN = 100

routes = web.RouteTableDef()


@routes.get("/drift")
async def get_drift(request: web.Request) -> web.Response:
    runtime = runtime_of(request)
    events = (await runtime.shared(follow_reviews)).view.events()
    lineages = (await runtime.shared(rubric_book)).history.lineages
    ends = {event.episode: event for event in events if event.state == "recovered"}
    answers = {
        episode: event for lineage in lineages.values() for event in lineage.events for episode in event.episodes
    }
    starts = sorted((event for event in reversed(events) if event.state == "drifted"), key=lambda e: e.episode in ends)
    episodes = [
        (each, _rounded(each.evidence), ends.get(each.episode), answers.get(each.episode))
        for each in starts[:_EPISODES_SHOWN]
    ]
    return await page(request, "drift", episodes=episodes, total=len(starts), retunes=runtime.settings.tuning.retune)


def _rounded(evidence: object) -> object:
    return json.loads(json.dumps(evidence), parse_float=lambda digits: float(f"{float(digits):.3g}"))
