"""The first screen: is the judge sound, what gets through, what waits for me, and is the pipeline keeping up?"""

import asyncio
from typing import NamedTuple

from aiohttp import web

from jurat.console.guard import PERSON, open_to
from jurat.console.pages.judges import gate_judge
from jurat.console.pages.pipeline import pace_of
from jurat.console.rendering import page, see
from jurat.console.services import services_of
from monitoring.scorecard.report_types import CriterionReport, JudgeReport
from workers.rubrics.lineage import Lineage

routes = web.RouteTableDef()


class Standing(NamedTuple):
    name: str
    conclusion: str
    judge: JudgeReport | None = None
    measured_on: str | None = None
    """What the figures are of, if not the live rubric under the gate's model."""


def _standing(lineage: Lineage, figures: CriterionReport | None) -> Standing:
    """Labels on an earlier rubric say nothing of the live one. Those on another model are named as such."""
    name, live = lineage.criterion, lineage.live.number
    model, judge = gate_judge(figures, lineage.model)
    if not judge:
        return Standing(name, "no_labels")
    if judge.rubric_version not in (None, live):
        return Standing(name, "no_labels", judge, f"version {judge.rubric_version}; version {live} is live now")
    if model in lineage.models - {lineage.model}:
        return Standing(name, "no_labels", judge, f"{model}; {lineage.model} judges now")
    return Standing(name, judge.conclusion, judge, None if model == lineage.model else model)


@routes.get("/")
@open_to("rater")
async def get_overview(request: web.Request) -> web.Response:
    services, person = services_of(request), request[PERSON]
    if person.role == "rater":
        return see("/review")
    figures, history = services.figures, services.rubrics.history
    report, status, queue = await asyncio.gather(figures.report.get(), figures.status.get(), services.queue.refresh())
    measured = report.value.criteria if report.value else {}
    criteria = [_standing(history.lineage(name), measured.get(name)) for name in services.criteria]
    return await page(
        request,
        "overview",
        report=report,
        state=status,
        pace=pace_of(status),
        criteria=criteria,
        candidates=history.candidates(),
        drifting=(await services.reviews.ready()).open_episodes(),
        flags=sum(not closure for _, closure in queue.flags()),
        to_label=len(queue.open_to(person.name)),
        rounds=[each for each in queue.progress() if each.state == "open"],
        any_decision=bool((await services.traffic.ready()).recent(1)),
        any_round=bool(queue.rounds),
        console=services.settings.console,
    )
