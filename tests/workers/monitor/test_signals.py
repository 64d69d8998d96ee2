import asyncio
import json
import random

import pytest

from schemas.record import now
from schemas.topics import ADMITTED, Topic
from tests.support.panels import decision
from tests.support.scripted import ScriptedModel, by_marker, error
from tests.support.site import GATE, eventually
from workers.monitor.signals import SignalWatch
from workers.runtime.clock import milliseconds
from workers.stream.kafka import Outgoing


def batch(name, size, failing):
    flawed = set(random.Random(name).sample(range(size), round(size * failing)))
    return [{"id": f"{name}-{n}", "text": f"Text {name}-{n}. {'FLAW' * (n in flawed)}"} for n in range(size)]


def watch_of(process, measured_up_to=lambda: 0):
    return SignalWatch(process.kafka, process.scorecard, measured_up_to, now)


async def look(process, watch):
    await process.scorecard.catch_up()
    await watch.work()


@pytest.fixture
async def revising(site):
    """The reviser has a server of its own, and answers only while this event is set."""
    event = asyncio.Event()

    async def script(call):
        await event.wait()
        return by_marker(call)

    async with ScriptedModel(script).serving() as reviser:
        site.configure(models={"generator": {"base_url": reviser.url}})
        yield event


async def test_a_slow_reviser_raises_no_alarm_and_a_real_fall_is_told_as_one(site, revising):
    decided = 0
    async with site.runtime(*GATE) as process:
        watch = watch_of(process)
        for name, size, failing in (("steady", 600, 0.27), ("better", 400, 0.04)):
            assert not await site.read("drift")
            revising.clear()
            await site.publish("explanations", *batch(name, size, failing))
            await site.read("decisions", decided + round(size * (1 - failing)))
            looking = asyncio.create_task(look(process, watch))
            await asyncio.wait([looking], timeout=1)
            assert not looking.done()
            revising.set()
            await looking
            decided += size
            assert len(await site.read("decisions")) == decided
            await look(process, watch)
    (event,) = await site.read("drift")

    assert event["evidence"] == pytest.approx({"before": 0.27, "after": 0.04}, abs=0.04)
    assert "went from {before:.0%} to {after:.0%}".format_map(event["evidence"]) in event["summary"]


async def test_an_error_and_a_measured_confidence_keep_the_time_at_which_their_text_was_admitted(site, model):
    site.configure(monitor={"confidence_share": 1})
    model.script = lambda call: error(400) if "BROKEN" in call.text else by_marker(call)
    async with site.runtime(*GATE, "monitor") as process:
        view = process.scorecard.traffic.view

        def times(signal):
            return sorted(view.latest(signal, 0, milliseconds(now()), 100))

        async def is_measured():
            await site.publish("explanations", {"id": str(now()), "text": "Sound."})
            return times("confidence")

        await eventually(is_measured)
        await site.publish("explanations", {"id": "revised", "text": "A FLAW."}, {"id": "lost", "text": "BROKEN."})
        await eventually(lambda: view.verdicts("revised") and any(value for _, value in times("error_rate")))
        drafts = {entry.key: dict(entry.headers)[ADMITTED] async for entry in process.kafka.read(Topic.DRAFTS)}

        assert (int(drafts[b"lost"]), 1) in times("error_rate")
        assert (int(drafts[b"revised"]), 1) in times("first_draft_fail_rate")
        assert (int(drafts[b"revised"]), 1) in times("confidence")


async def decide(site, outcomes, admitted=lambda n: None):
    messages = [
        Outgoing(
            Topic.DECISIONS, json.dumps(decision(n, outcome)).encode(), None, [(ADMITTED, b"%d" % at)] if at else []
        )
        for n, outcome in enumerate(outcomes)
        for at in [admitted(n)]
    ]
    await (await site.kafka()).deliver(messages)


@pytest.mark.parametrize("admitted", [None, 1_000], ids=["as 0.1.0 wrote them", "all in one millisecond"])
async def test_decisions_that_cannot_be_put_in_order_raise_no_alarm(site, admitted):
    await decide(site, (["served"] * 219 + ["revised"] * 81) * 5, lambda n: admitted)
    async with site.runtime() as process:
        await look(process, watch_of(process))

    assert await site.read("drift") == []


async def test_confidence_is_read_only_once_all_of_it_has_been_measured(site):
    site.configure(monitor={"confidence_share": 1})
    await decide(site, ["served"])
    said = {"criterion": "grounded", "judge": "model-a", "label": "pass"}
    verdicts = [json.dumps(said | {"item_id": n, "confidence": 1 if n < 400 else 0.6}).encode() for n in range(800)]
    measured = 0
    await (await site.kafka()).deliver(
        [Outgoing(Topic.VERDICTS, one, None, [(ADMITTED, b"%d" % (n + 1))]) for n, one in enumerate(verdicts)]
    )
    async with site.runtime() as process:
        watch = watch_of(process, lambda: measured)
        await look(process, watch)
        assert await site.read("drift") == []
        measured = 1
        await look(process, watch)
    (event,) = await site.read("drift")

    assert "confidence went from 100% to 60%" in event["summary"]


async def test_a_shift_in_traffic_asks_for_a_review_and_not_a_retune(site):
    site.configure(review={"size": 50})
    await decide(site, ["served" if n % (10 if n < 1000 else 2) else "dropped" for n in range(1800)], lambda n: n + 1)
    async with site.runtime("monitor"):
        (round,) = await site.read("rounds", 1)
    (event,) = await site.read("drift")

    assert (event["metric"], event["action"], round["cause"]) == ("first_draft_fail_rate", "review", "monitor")
    assert "went from 10% to 50%" in event["summary"]
