import re
from datetime import timedelta

import aiohttp
import pytest

from jurat.console.app import build_app
from tests.support.console import Visitor, open_console

RECORD = '{"id": "a", "text": "A."}'
ANYONE = {"/healthz", "/metrics"}
LOCAL = {"/v1/explanations", "/openapi.json", "/v1/openapi.json"}
SIGNED_IN = ANYONE | {"/openapi.json", "/v1/openapi.json", "/sign-out", "/static/1"}
RATER = SIGNED_IN | {"/", "/review", "/review/1", "/review/answers", "/vote", "/v1/labels"}
GENERATOR = SIGNED_IN | {"/v1/explanations", "/v1/decisions/1"}


async def opened_by(visitor, console):
    """The paths, out of all that the console has, that do not turn this visitor away."""
    opened = set()
    for route in build_app(console.services).router.routes():
        path = re.sub(r"\{\w+\}", "1", route.resource.canonical)
        if (await visitor.request(route.method, path, allow_redirects=False)).status not in (401, 403):
            opened.add(path)
    return opened


async def test_each_role_opens_only_its_own_routes(site):
    async with open_console(site) as console:
        assert await opened_by(console.stranger, console) == ANYONE | LOCAL
        assert await opened_by(await console.visitor("rater-1", "rater"), console) == RATER
        assert await opened_by(await console.visitor("writer", "generator"), console) == GENERATOR
        assert await opened_by(Visitor(console.stranger.session, console.url, "jurat_guess"), console) == ANYONE


@pytest.mark.parametrize("reach", [{"host": "0.0.0.0"}, {"public_url": "https://jurat.example"}])
async def test_when_others_can_reach_it_only_health_and_metrics_are_open(site, reach, monkeypatch):
    listen = aiohttp.web.TCPSite
    # The settings say every address; the test's own socket stays on loopback.
    monkeypatch.setattr(
        aiohttp.web, "TCPSite", lambda runner, host, *rest, **more: listen(runner, "127.0.0.1", *rest, **more)
    )
    site.configure(console=reach)
    async with open_console(site) as console:
        assert await opened_by(console.stranger, console) == ANYONE
        generator = await console.visitor("writer", "generator")
        headers = {"Host": "jurat.example", "Origin": "https://jurat.example"}
        assert (await generator.post("/v1/explanations", RECORD, headers=headers)).status == 202


async def test_on_loopback_other_sites_and_proxied_strangers_are_refused(site):
    port = site.settings.console.port
    statuses = {
        ("Host", f"localhost:{port}"): 202,
        ("Origin", f"http://127.0.0.1:{port}"): 202,
        ("Host", f"rebound.example:{port}"): 403,
        ("Host", "127.0.0.1.rebound.example"): 403,
        ("Origin", "https://other.example"): 403,
        ("Origin", "http://127.0.0.1:1"): 403,
        ("Origin", "null"): 403,
        ("X-Forwarded-For", "192.0.2.1"): 401,
    }
    async with open_console(site) as console:
        for header, status in statuses.items():
            assert (await console.stranger.post("/v1/explanations", RECORD, headers=dict([header]))).status == status
    assert len(await site.read("explanations")) == 2


async def test_a_link_becomes_a_cookie_and_forms_need_their_key(site):
    async with open_console(site) as console, aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as jar:
        token, browser = (await console.visitor("editor-1", "approver")).token, Visitor(jar, console.url)
        entered = await browser.get(f"/people?token={token}&x=1", allow_redirects=False)
        assert (entered.status, entered.headers["Location"]) == (303, "/people?x=1")
        assert {"HttpOnly", "SameSite=Lax"} <= set(entered.headers["Set-Cookie"].split("; "))
        assert (await browser.get(f"//other.example/?token={token}", allow_redirects=False)).headers["Location"] == "/"

        page, invitation = await browser.get("/people"), {"name": "rater-1", "role": "rater"}
        assert token not in page.html
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert (await browser.post("/people", invitation)).status == 403
        assert (await browser.post("/v1/labels", "{}")).status == 401
        signed = invitation | {"form_key": page.field("form_key")}
        assert (await browser.post("/people", signed, headers={"Origin": "https://other.example"})).status == 403
        assert "Send this link to rater-1" in (await browser.post("/people", signed)).words

        assert (await browser.post("/sign-out", signed)).status == 401
        assert "Overview" in (await browser.post("/sign-in", {"token": f" {console.url}/?token={token} "})).words


async def test_an_approver_invites_and_revokes(site):
    async with open_console(site) as console:
        editor = await console.visitor("editor-1", "approver")
        invited = await editor.post("/people", {"name": " Rater  1 ", "role": "rater"})
        rater = Visitor(editor.session, console.url, re.search(r"token=([\w-]+)", invited.html)[1])
        assert "Rater 1" in (await rater.get("/")).words
        assert "link to Rater 1" in (await editor.post("/people", {"name": "RATER 1", "role": "rater"})).words
        assert (await editor.post("/people", {"name": "", "role": "rater"})).status == 400
        assert (await editor.post("/people/revoke", {"id": "editor-1"})).status == 400
        await editor.post("/people/revoke", {"id": "rater 1"})
        assert (await rater.get("/review")).status == 401


async def test_a_start_up_link_that_nobody_opened_lapses(site):
    async with open_console(site) as console:
        tokens = console.tokens
        _, token = await tokens.grant("late", "approver", None, lapses=timedelta(seconds=-1))
        assert await tokens.holder(token) is None


async def test_tokens_from_the_command_line_work_at_once_until_revoked(site):
    async with open_console(site) as console:
        created = await site.run("token", "create", "rater-1", "--role", "rater")
        rater = Visitor(console.stranger.session, console.url, created.out.strip())
        assert f"{console.url}/?token={rater.token}" in created.err
        assert (await rater.get("/review")).status == 200
        listed = await site.run("token", "list", "--json")
        assert [each["state"] for each in listed.json if each["name"] == "rater-1"] == ["active"]
        assert (await site.run("token", "revoke", "rater-1")).code == 0
        assert (await rater.get("/review")).status == 401

        # A restored backup repeats the grant after its revocation.
        await site.publish("access", *(each for each in await site.read("access") if each["kind"] == "grant"))
        await console.visitor("editor-1", "approver")
        assert (await rater.get("/review")).status == 401
