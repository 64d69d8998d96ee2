"""Patterns that raters flagged. Each is dismissed, or becomes a guideline edit on the rubric's page."""

from aiohttp import web

from jurat.console.desk import desk_of
from jurat.console.forms import form_of
from jurat.console.guard import PERSON, runtime_of
from jurat.console.rendering import page, see
from workers.monitor.following import follow_reviews

_SHOWN = 100

routes = web.RouteTableDef()


@routes.get("/flags")
async def get_flags(request: web.Request) -> web.Response:
    runtime = runtime_of(request)
    flags, reviews = (await desk_of(runtime)).flags(), (await runtime.shared(follow_reviews)).view
    waiting = [flag for flag, closure in flags if not closure]
    return await page(
        request,
        "flags",
        waiting=[(flag, reviews.item(flag.item_id, flag.attempt)) for flag in waiting[:_SHOWN]],
        total=len(waiting),
        closed=[(flag, closure) for flag, closure in flags if closure][:_SHOWN],
        criteria=list(runtime.settings.criteria),
    )


@routes.post("/flags/dismiss")
async def post_dismiss(request: web.Request) -> web.Response:
    desk = await desk_of(runtime_of(request))
    await desk.close_flag((await form_of(request)).get("flag", ""), request[PERSON].name, "Dismissed")
    return see("/flags")
