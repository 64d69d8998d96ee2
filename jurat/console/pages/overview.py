"""The first screen: is the judge sound, what gets through, what waits for me, and is the pipeline keeping up?"""

import asyncio
from typing import Any, NamedTuple

from aiohttp import web

from jurat.console.desk import desk_of
from jurat.console.figures import Figures
from jurat.console.guard import PERSON, open_to, runtime_of
from jurat.console.pages.judges import gate_judge
from jurat.console.pages.pipeline import pace_of
from jurat.console.rendering import page, see
from monitoring.lineage import Lineage
from workers.monitor.following import follow_reviews
from workers.rubrics import rubric_book

routes = web.RouteTableDef()


class Standing(NamedTuple):
    name: str
    conclusion: str
    judge: dict[str, Any] | None = None
    measured_on: str | None = None
    """What the figures are of, if not the live rubric under the gate's model."""


def _standing(lineage: Lineage, figures: dict[str, Any] | None) -> Standing:
    """Labels on an earlier rubric say nothing of the live one. Those on another model are named as such."""
    name, live = lineage.criterion, lineage.live.number
    if not (judge := gate_judge(figures, lineage.model)):
        return Standing(name, "no_labels")
    if judge["rubric_version"] not in (None, live):
        return Standing(name, "no_labels", judge, f"version {judge['rubric_version']}; version {live} is live now")
    if any(event.model == judge["name"] != lineage.model for event in lineage.events):
        return Standing(name, "no_labels", judge, f"{judge['name']}; {lineage.model} judges now")
    return Standing(name, judge["conclusion"], judge, None if judge["name"] == lineage.model else judge["name"])


@routes.get("/")
@open_to("rater")
async def get_overview(request: web.Request) -> web.Response:
    runtime, person = runtime_of(request), request[PERSON]
    if person.role == "rater":
        return see("/review")
    figures, history = await runtime.shared(Figures.open), (await runtime.shared(rubric_book)).history
    report, status, desk = await asyncio.gather(figures.report.get(), figures.status.get(), desk_of(runtime))
    measured = report.value["criteria"] if report.value else {}
    criteria = [_standing(history.lineage(name), measured.get(name)) for name in runtime.settings.criteria]
    return await page(
        request,
        "overview",
        report=report,
        state=status,
        pace=pace_of(status),
        criteria=criteria,
        candidates=history.candidates(),
        drifting=(await runtime.shared(follow_reviews)).view.open_episodes(),
        flags=sum(not closure for _, closure in desk.flags()),
        to_label=len(desk.open_to(person.name)),
        rounds=[each for each in desk.progress() if each.state == "open"],
        any_round=bool(desk.rounds),
        console=runtime.settings.console,
    )
