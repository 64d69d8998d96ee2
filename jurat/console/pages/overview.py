"""The first screen: is the judge sound, what gets through, what waits for me, and is the pipeline keeping up?"""

import asyncio

from aiohttp import web

from jurat.console.desk import desk_of
from jurat.console.figures import Figures
from jurat.console.guard import PERSON, open_to, runtime_of
from jurat.console.pages.judges import gate_judge
from jurat.console.pages.pipeline import pace_of
from jurat.console.rendering import page, see
from workers.monitor.following import follow_reviews
from workers.rubrics import rubric_book

routes = web.RouteTableDef()


@routes.get("/")
@open_to("rater")
async def get_overview(request: web.Request) -> web.Response:
    runtime, person = runtime_of(request), request[PERSON]
    if person.role == "rater":
        return see("/review")
    figures, history = await runtime.shared(Figures.open), (await runtime.shared(rubric_book)).history
    report, status, desk = await asyncio.gather(figures.report.get(), figures.status.get(), desk_of(runtime))
    measured = report.value["criteria"] if report.value else {}
    criteria = [
        (name, history.lineage(name).live.number, gate_judge(measured.get(name), history.lineage(name).model))
        for name in runtime.settings.criteria
    ]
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
