"""Patterns that raters flagged. Each is dismissed, or becomes a guideline edit on the rubric's page."""

from aiohttp import web

from jurat.console.forms import form_of
from jurat.console.guard import PERSON
from jurat.console.rendering import page, see
from jurat.console.services import services_of
from monitoring.scorecard.drafts import Reference

_SHOWN = 100

routes = web.RouteTableDef()


@routes.get("/flags")
async def get_flags(request: web.Request) -> web.Response:
    services = services_of(request)
    flags, reviews = (await services.queue.refresh()).flags(), (await services.reviews.ready())
    waiting = [flag for flag, closure in flags if not closure]
    return await page(
        request,
        "flags",
        waiting=[
            (flag, reviews.item(flag.item_id, Reference(flag.attempt, flag.fingerprint), flag.at))
            for flag in waiting[:_SHOWN]
        ],
        total=len(waiting),
        closed=[(flag, closure) for flag, closure in flags if closure][:_SHOWN],
        criteria=list(services.criteria),
    )


@routes.post("/flags/dismiss")
async def post_dismiss(request: web.Request) -> web.Response:
    queue = await services_of(request).queue.refresh()
    await queue.close_flag((await form_of(request)).get("flag", ""), request[PERSON].name, "Dismissed")
    return see("/flags")
