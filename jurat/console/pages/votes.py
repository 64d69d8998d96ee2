"""Voting between two texts, blind, and the leaderboard that the votes give."""

import asyncio
from itertools import groupby
from typing import cast, get_args

from aiohttp import web

from jurat.console.forms import form_of
from jurat.console.guard import PERSON, open_to
from jurat.console.rendering import page, see
from jurat.console.services import CONFIRM_SECONDS, services_of
from monitoring.ranking.methods import METHODS, Method
from schemas.errors import BadInput
from schemas.pairs import Choice
from schemas.topics import Topic

_SKIPS_KEPT = 50
_HEAD_TO_HEAD = 12

routes = web.RouteTableDef()


@routes.get("/vote")
@open_to("rater")
async def get_pair(request: web.Request) -> web.Response:
    """`skipped` lists the pairs passed over at this sitting, `last` is the one just voted on, `pair` one to correct."""
    services, rater, query = services_of(request), request[PERSON].name, request.query
    votes, settings = (await services.votes.ready()), services.settings.pairwise
    skipped = query.get("skipped", "").split()
    if "pair" in query:
        showing = votes.showing(query["pair"], rater)
    else:
        showing = votes.next_pair(rater, settings.votes_per_pair, skipped)
    voted, left = votes.progress(rater, settings.votes_per_pair)
    return await page(
        request,
        "vote",
        showing=showing,
        guideline=settings.guideline,
        voted=voted,
        left=left,
        skipped=" ".join(skipped),
        last=query.get("last"),
        correcting="pair" in query,
    )


@routes.post("/vote")
@open_to("rater")
async def post_vote(request: web.Request) -> web.Response:
    services, form = services_of(request), await form_of(request)
    live, key, skipped = services.votes, form.get("pair", ""), form.get("skipped", "").split()
    if "skip" in form:
        return see("/vote", skipped=" ".join([*skipped, key][-_SKIPS_KEPT:]))
    if form.get("choice") not in get_args(Choice):
        raise BadInput("choose the first text, the second, or a tie")
    if not (vote := (await live.ready()).vote(key, request[PERSON].name, cast(Choice, form["choice"]))):
        raise web.HTTPNotFound(text="this pair is no longer open for voting")
    async with asyncio.timeout(CONFIRM_SECONDS):
        await live.publish(Topic.VOTES, [vote])
    return see("/vote", last=key, skipped=" ".join(skipped) or None)


@routes.get("/leaderboard")
async def get_leaderboard(request: web.Request) -> web.Response:
    figures = services_of(request).figures
    method: Method = next((name for name in METHODS if name == request.query.get("method")), "bradley-terry")
    reading, judge = await figures.leaderboard(method, None).get(), request.query.get("judge")
    if judge and reading.value and judge in reading.value["judges"]:
        reading = await figures.leaderboard(method, judge).get()
    board = reading.value or {"models": [], "head_to_head": []}
    groups = [list(rows) for _, rows in groupby(board["models"], lambda row: row["group"])]
    records = {}
    for each in board["head_to_head"]:
        records[each["model_a"], each["model_b"]] = (each["wins_a"], each["ties"], each["wins_b"])
        records[each["model_b"], each["model_a"]] = (each["wins_b"], each["ties"], each["wins_a"])
    return await page(
        request, "leaderboard", reading=reading, groups=groups, records=records, methods=METHODS, top=_HEAD_TO_HEAD
    )
