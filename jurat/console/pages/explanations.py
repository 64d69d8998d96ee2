"""Any explanation's drafts, verdicts and labels, by id."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from aiohttp import web

from jurat.console.rendering import page
from jurat.console.services import services_of
from monitoring.scorecard.join import Join
from schemas.gate import Verdict
from schemas.labels import Item, Label
from workers.runtime.clock import milliseconds
from workers.views.joined import records_of

_RECENT = 30
_FRESH_SECONDS = 0.1

routes = web.RouteTableDef()


class _Shown(NamedTuple):
    item: Item
    verdicts: list[Verdict]
    labels: list[Label]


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
    join, decision = Join(records_of(id, reviews, traffic, live.rubrics.view.scales)), traffic.decision(id)
    if not join.drafts.known:
        return await page(request, "explanations", status=404 if id else 200, id=id, recent=traffic.recent(_RECENT))
    submissions: defaultdict[datetime | None, list[_Shown]] = defaultdict(list)
    for item, _ in sorted(join.records.items, key=lambda each: each[0].attempt):
        draft = join.drafts.known[item.fingerprint]
        # Labels stand once, under the latest of the copies that have this text.
        labels = [answer.label for answer in join.answers_on(draft)] if item is draft.item else []
        verdicts = [each for own in draft.verdicts.values() for each in own.values()]
        submissions[item.decided_at].append(_Shown(item, verdicts if item is draft.item else item.verdicts, labels))
    return await page(
        request,
        "explanation",
        id=id,
        decision=decision,
        submissions=[submissions[at] for at in sorted(submissions, key=milliseconds, reverse=True)],
        unmatched=[answer.label for answer in join.answers.values() if not answer.draft.copies],
        criteria=services.criteria,
    )
