"""Rubric versions: their evidence, approval, rejection and rollback, and editing a guideline."""

from contextlib import suppress
from urllib.parse import quote

from aiohttp import web

from jurat.console.forms import form_of, number
from jurat.console.guard import PERSON
from jurat.console.rendering import page, see
from jurat.console.services import services_of
from schemas.errors import BadInput
from schemas.savings import Savings
from workers.rubrics import savings_text
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.text import judging_terms, rubric_diff, rubric_text

_EVENTS_SHOWN = 50

routes = web.RouteTableDef()


@routes.get("/rubrics")
async def get_rubrics(request: web.Request) -> web.Response:
    services = services_of(request)
    history = services.rubrics.history
    events = sorted((event for each in history.lineages.values() for event in each.events), key=lambda event: event.at)
    return await page(
        request,
        "rubrics",
        criteria=[
            (
                each.criterion,
                each.live,
                rubric_text(each.live.rubric) if each.live.rubric.product_rules else each.live.rubric.guideline,
                list(each.versions.values())[::-1],
            )
            for each in history.lineages.values()
        ],
        events=events[::-1][:_EVENTS_SHOWN],
    )


@routes.get(r"/rubrics/{criterion}/{version:\d{1,9}}")
async def get_version(request: web.Request) -> web.Response:
    return await _version_page(request)


async def _version_page(request: web.Request, problem: BadInput | None = None) -> web.Response:
    services, lineage = services_of(request), await _lineage_of(request)
    if not (version := lineage.versions.get(int(request.match_info["version"]))):
        raise web.HTTPNotFound(text="there is no such version")
    previous = None
    with suppress(BadInput):
        previous = lineage.previous().number
    base = lineage.versions.get(version.base or 0)
    share = services.settings.tuning.shadow_share if version.shadow_share is None else version.shadow_share
    return await page(
        request,
        "rubric",
        status=409 if problem else 200,
        problem=problem,
        name=lineage.criterion,
        version=version,
        live=lineage.live.number,
        previous=previous,
        diff=rubric_diff(base.rubric, version.rubric) if base else None,
        text=rubric_text(version.rubric),
        terms=judging_terms(version.rubric),
        savings=_in_words(version.proposal.savings),
        why_stale=lineage.why_stale(version) if version.status == "stale" else None,
        shadow=(await services.shadow.ready()).summary(lineage.criterion, version.number),
        share=share,
    )


def _in_words(savings: Savings | None) -> dict[str, object] | None:
    if savings is None:
        return None
    return {
        "columns": savings_text.COLUMNS,
        "rows": savings_text.rows(savings),
        "notes": savings_text.notes(savings),
        "summary": savings_text.summary(savings),
    }


@routes.post(r"/rubrics/{criterion}/{version:\d{1,9}}")
async def post_version(request: web.Request) -> web.Response:
    store, form = services_of(request).rubrics, await form_of(request)
    name, version = request.match_info["criterion"], int(request.match_info["version"])
    by, note = request[PERSON].name, form.get("note", "")
    try:
        match form.get("action"):
            case "approve":
                return _see(await store.approve(name, version, by, note))
            case "reject":
                return _see(await store.reject(name, version, by, note))
            case "shadow":
                return _see(await store.shadow(name, version, (number(form, "percent") or 0) / 100, by))
            case "rollback":
                return _see(await store.rollback(name, by, note, live=version))
            case "restore":
                return _see(await store.rollback(name, by, note, to=version, live=number(form, "live")))
    except BadInput as problem:
        return await _version_page(request, problem)
    raise BadInput("the form named no action")


@routes.get("/rubrics/edit")
async def get_edit(request: web.Request) -> web.Response:
    live = (await _lineage_of(request)).live.rubric
    return await _edit_page(request, {"guideline": live.guideline, "base": str(live.version), "note": ""})


@routes.post("/rubrics/edit")
async def post_edit(request: web.Request) -> web.Response:
    services, form, by = services_of(request), await form_of(request), request[PERSON].name
    store, lineage = services.rubrics, await _lineage_of(request)
    try:
        guideline, note = form.get("guideline", ""), form.get("note", "")
        version = await store.propose_guideline(lineage.criterion, guideline, by, note, number(form, "base"))
    except BadInput as problem:
        return await _edit_page(request, form | {"base": str(lineage.live.number)}, problem)
    if flag := request.query.get("flag"):
        await (await services.queue.refresh()).close_flag(
            flag, by, f"Became {lineage.criterion} version {version.number}"
        )
    return _see(version)


async def _edit_page(request: web.Request, form: dict[str, str], problem: BadInput | None = None) -> web.Response:
    queue, lineage = await services_of(request).queue.refresh(), await _lineage_of(request)
    flag = next((each for each, _ in queue.flags() if each.id == request.query.get("flag")), None)
    status = 400 if problem else 200
    return await page(request, "edit", status=status, name=lineage.criterion, form=form, flag=flag, problem=problem)


async def _lineage_of(request: web.Request) -> Lineage:
    name = request.match_info.get("criterion") or request.query.get("criterion", "")
    if lineage := services_of(request).rubrics.history.lineages.get(name):
        return lineage
    raise web.HTTPNotFound(text="there is no criterion of that name")


def _see(version: Version) -> web.Response:
    return see(f"/rubrics/{quote(version.rubric.criterion, safe='')}/{version.number}")
