"""How fast the console answers with much stored, in a `jurat run` process that hosts every role.

python -m benchmarks.console [DECISIONS]

It stores that many decisions (a million takes a few minutes), ten labelled rounds of 300, and the demo's simulated
history. The model is scripted and answers at once.
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
import tomllib
from uuid import NAMESPACE_OID, uuid5

import aiohttp
import uvloop

from benchmarks.rig import explanations, own_broker, print_table
from jurat.cli.roles import console_services
from jurat.cli.versions import open_rubrics
from jurat.example import CONFIG
from jurat.example.simulation.history import publish_history
from jurat.example.simulation.texts import CRITERIA
from schemas.labels import Label
from schemas.topics import Topic
from tests.support.console import Visitor, decision
from tests.support.scripted import ScriptedModel
from tests.support.site import Site, eventually
from workers.review.rounds import start_round
from workers.stream.kafka import Outgoing

ROUNDS, REPEATS = 10, 20
OUTCOMES = ["served"] * 16 + ["revised"] * 3 + ["dropped"]
PAGES = [
    "judge",
    "disagreements",
    "drift",
    "flags",
    "rubrics",
    "rubrics/grounded/2",
    "pipeline",
    "explanations",
    "leaderboard",
    "rounds",
    "people",
    "review",
    "vote",
]


def item_id(number):
    return str(uuid5(NAMESPACE_OID, str(number)))


async def store(process, count):
    """The decisions come in parts, each sampled by a round. All rounds but the last are labelled."""
    dice, sample = random.Random(0), next(explanations(1))
    blanks = {
        each: decision("@id", sample["text"], each, sample["context"], criteria=CRITERIA).encode() for each in OUTCOMES
    }
    for part in range(ROUNDS + 1):
        numbers = range(part * count // (ROUNDS + 1), (part + 1) * count // (ROUNDS + 1))
        for start in range(0, len(numbers), 2000):
            ids = ((item_id(n).encode(), OUTCOMES[n % 20]) for n in numbers[start : start + 2000])
            await process.kafka.deliver([Outgoing(Topic.DECISIONS, blanks[o].replace(b"@id", id), id) for id, o in ids])
        round = await start_round(process.scorecard, process.runtime.now)
        labels = [
            Label(
                **drawn.model_dump(include={"item_id", "attempt", "weight"}),
                round=round.id,
                criterion=criterion,
                rater=f"simulated-rater-{rater}",
                label="fail" if (drawn.stratum == "dropped") != (dice.random() < 0.05) else "pass",
            )
            for drawn in (round.items if part < ROUNDS else ())
            for criterion in CRITERIA
            for rater in (1, 2, 3)
        ]
        await process.kafka.publish_all(Topic.LABELS, labels)


async def timed(what, request, pause=0.0):
    times = []
    for number in range(REPEATS):
        began = time.perf_counter()
        reply = await request(number)
        times.append(1000 * (time.perf_counter() - began))
        assert reply.status in (200, 202), (what, reply.status, reply.html[:300])
        await asyncio.sleep(pause)
    return what, *(f"{each:.0f}" for each in (times[0], statistics.median(times), max(times)))


async def measure(editor, count):
    old, fresh = item_id(count // 2), explanations(10**6)
    for page in ("", *PAGES, f"explanations?id={old}", f"v1/decisions/{old}"):
        yield await timed(f"GET /{page.replace(old, 'ID')}", lambda _, page=page: editor.get(f"/{page}"))

    page, answers = await editor.get("/review"), {f"label.{name}": "pass" for name in CRITERIA}

    async def label(_):
        nonlocal page
        page = await editor.post(page.task, answers)
        return page

    async def overview_after_a_label(number):
        await editor.post("/v1/labels", json={"item_id": item_id(number), "criterion": "clear", "label": "pass"})
        return await editor.get("/")

    yield await timed("Save a label and get the next text", label, 0.1)
    yield await timed("Post a label, then GET /", overview_after_a_label, 0.1)
    repeat = {"id": item_id(count // 40 * 20), **{key: next(explanations(1))[key] for key in ("text", "context")}}
    for what, query, body in (
        ("POST one explanation", "", lambda: next(fresh)),
        ("POST one with `wait`, through the whole gate", "?wait", lambda: next(fresh)),
        ("POST one with `wait`, decided long ago", "?wait", lambda: repeat),
        ("POST a batch of 500", "", lambda: [repeat] * 500),
    ):
        yield await timed(what, lambda _, q=query, b=body: editor.post(f"/v1/explanations{q}", json=b()), 0.05)


async def main(count):
    with tempfile.TemporaryDirectory() as folder:
        async with (
            own_broker() as broker,
            ScriptedModel().serving() as model,
            Site(folder, broker.bootstrap, model.url) as site,
        ):
            site.configure(criteria=tomllib.loads(CONFIG.read_text())["criteria"])
            site.configure(monitor={"samples": 1, "rejudge_hours": 0}, tuning={"retune": False})
            async with site.runtime() as process:
                await publish_history(process.kafka, process.scorecard, await open_rubrics(process))
                await store(process, count)
                _, token = await console_services(process).tokens.grant("editor-1", "approver", None)
            running = await site.start()
            await running.says("The console is at")
            async with aiohttp.ClientSession() as session:
                editor = Visitor(session, site.settings.console.url, token)

                async def warm():
                    return "still being worked out" not in (await editor.get("/")).html

                await eventually(warm)
                print(f"{count:,} decisions are stored. Milliseconds, over {REPEATS} requests each.\n")
                print_table(("Request", "First", "Median", "Slowest"), [row async for row in measure(editor, count)])


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000))
