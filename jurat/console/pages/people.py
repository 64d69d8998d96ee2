"""Inviting people and programs, and revoking their tokens."""

from aiohttp import web

from jurat.console.forms import form_of
from jurat.console.guard import PERSON
from jurat.console.rendering import page, see
from jurat.console.services import services_of
from jurat.console.tokens import sign_in_link
from schemas.access import Grant
from schemas.errors import BadInput

routes = web.RouteTableDef()


@routes.get("/people")
async def get_people(request: web.Request) -> web.Response:
    return await _show(request)


async def _show(
    request: web.Request, problem: BadInput | None = None, invited: tuple[Grant, str] | None = None
) -> web.Response:
    services = services_of(request)
    view = await services.access.ready()
    grants = [(each, view.state(each)) for each in sorted(view.grants(), key=lambda each: (each.role, each.name))]
    status, local = 400 if problem else 200, services.settings.console.local
    return await page(request, "people", status=status, grants=grants, problem=problem, invited=invited, local=local)


@routes.post("/people")
async def post_invitation(request: web.Request) -> web.Response:
    """The answer is the one place where the token ever shows, so it is a page and not a redirect."""
    services, form = services_of(request), await form_of(request)
    tokens = services.tokens
    try:
        grant, token = await tokens.grant(form.get("name", ""), form.get("role", ""), request[PERSON].name)
    except BadInput as problem:
        return await _show(request, problem)
    url = services.settings.console.public_url or str(request.url.origin())
    return await _show(request, invited=(grant, token if grant.role == "generator" else sign_in_link(url, token)))


@routes.post("/people/revoke")
async def post_revocation(request: web.Request) -> web.Response:
    tokens, person, id = (
        services_of(request).tokens,
        request[PERSON],
        (await form_of(request)).get("id", ""),
    )
    try:
        if id.lower() in (person.id, person.name.lower()):
            raise BadInput("you cannot revoke the token that you are signed in with")
        await tokens.revoke(id, person.name)
    except BadInput as problem:
        return await _show(request, problem)
    return see("/people")
