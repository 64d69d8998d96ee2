"""The judge against the raters: its figures, and the drafts on which they disagree."""

from collections.abc import Mapping

from aiohttp import web

from jurat.console.forms import number
from jurat.console.rendering import Paging, page
from jurat.console.services import services_of
from monitoring.scorecard.report_types import CriterionReport, JudgeReport, Scores
from schemas.labels import Round

_DISAGREEMENTS_ON_A_PAGE = 20

routes = web.RouteTableDef()


def gate_judge(criterion: CriterionReport | None, model: str | None) -> tuple[str | None, JudgeReport | None]:
    """The name and the figures of the gate's own model. Until it has any, those of the most labelled judge."""
    judges = criterion.judges if criterion else {}
    name = model if model in judges else max(judges, key=lambda name: judges[name].items, default=None)
    return name, None if name is None else judges[name]


@routes.get("/judge")
async def get_judge(request: web.Request) -> web.Response:
    services = services_of(request)
    report = await services.figures.report.get()
    measured = report.value.criteria if report.value else {}
    names = list(dict.fromkeys([*services.criteria, *measured]))
    name = request.query.get("criterion") or next(iter(names), "")
    if names and name not in names:
        raise web.HTTPNotFound(text="there is no criterion of that name")
    lineage = services.rubrics.history.lineages.get(name)
    model, judge = gate_judge(measured.get(name), request.query.get("judge") or (lineage.model if lineage else None))
    by_date = _by_date(judge.rounds if judge else {}, (await services.queue.refresh()).rounds)
    return await page(
        request,
        "judge",
        report=report,
        names=names,
        name=name,
        criterion=measured.get(name),
        model=model,
        judge=judge,
        by_date=by_date,
    )


def _by_date(figures: Mapping[str, Scores], rounds: Mapping[str, Round]) -> Mapping[str, Scores]:
    """Each round's figures under its day, if that tells them all apart; else under its id."""
    dated = {f"{rounds[id].created_at:%d %b %y}".lstrip("0"): own for id, own in figures.items() if id in rounds}
    return dated if len(dated) == len(figures) else figures


@routes.get("/disagreements")
async def get_disagreements(request: web.Request) -> web.Response:
    services, step = services_of(request), _DISAGREEMENTS_ON_A_PAGE
    reading = await services.figures.disagreements.get()
    name, start = request.query.get("criterion") or None, number(request.query, "start") or 0
    found = [each for each in reading.value or () if name in (None, each.criterion)]
    return await page(
        request,
        "disagreements",
        reading=reading,
        rows=[(each, each.case.item) for each in found[start : start + step]],
        name=name,
        criteria=services.criteria,
        paging=Paging(start, step, len(found)),
    )
