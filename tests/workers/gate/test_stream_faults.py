import asyncio
import resource
import signal

import psutil
import pytest
from aiokafka.admin import NewPartitions, NewTopic

from schemas.errors import BadInput
from schemas.gate import Attempt, Decision
from schemas.topics import Topic
from tests.support.scripted import by_marker, error, never
from tests.support.site import GATE, eventually
from workers.gate import ledger
from workers.stream import agent, dead_letter_breaker
from workers.stream.driver import Consumer
from workers.stream.status import backlog, read_status


def texts(count, name="t"):
    return [{"id": f"{name}{number}", "text": f"Text {name}{number}."} for number in range(count)]


def proposed(process, id, outcome, text="Words."):
    attempt = Attempt(attempt=0, text=text, author=None, verdicts=[], failed=[])
    return ledger.proposal(process.kafka, Decision(id=id, outcome=outcome, text=None, attempts=[attempt]))


async def role_status(site, role):
    return next(each for each in (await read_status(await site.kafka())).roles if each.role == role)


async def paused(site, role="judge"):
    async def why():
        status = await role_status(site, role)
        return status.workers and status.paused

    return await eventually(why)


async def test_kill_9_loses_no_slow_input_and_repeats_no_finished_one(site, model):
    """Fails if a partition is committed past its first unfinished input."""
    site.configure(kafka={"partitions": 1})
    model.script = lambda call: never(call) if call.text == "Text t1." else by_marker(call)
    async with site.runtime("intake", "ledger") as process:
        judge = await site.start("judge")
        await site.publish("explanations", *texts(50))
        await site.read("decisions", 49)

        async def committed():
            return (await backlog(process.kafka, "judge")).lag < 50

        await eventually(committed)
        await judge.stop(signal.SIGKILL)
        model.script = by_marker
        await site.start("judge")
        assert len({each["id"] for each in await site.read("decisions", 50, seconds=30)}) == 50
    assert len(model.calls) == 51


async def test_the_first_proposal_wins_through_a_restart_with_no_view(site):
    """Fails if the ledger publishes what judges propose."""
    async with site.runtime("ledger") as process:
        await process.kafka.deliver([proposed(process, "a", "dropped"), proposed(process, "a", "served")])
        await site.read("decisions", 1)
    site.configure(data_dir="elsewhere")
    async with site.runtime("ledger") as process:
        await process.kafka.deliver([proposed(process, "a", "served"), proposed(process, "a", "served", "Other.")])
        (letter,) = await site.read("dead-letters", 1)
    assert {each["outcome"] for each in await site.read("decisions")} == {"dropped"}
    assert "already in use" in letter["cause"]


async def test_sigterm_lets_calls_in_flight_finish(site, model):
    release = asyncio.Event()

    async def script(call):
        await release.wait()
        return by_marker(call)

    model.script = script
    async with site.runtime("intake", "ledger") as process:
        judge = await site.start("judge")
        await site.publish("explanations", *texts(5))
        await eventually(lambda: model.in_flight == 5)
        stopping = asyncio.create_task(judge.stop())
        asyncio.get_running_loop().call_later(0.5, release.set)
        assert await stopping == 0
        assert (await backlog(process.kafka, "judge")).lag == 0


async def test_an_outage_pauses_says_why_survives_a_rebalance_and_ends_by_itself(site, model):
    model.script = lambda call: error(429, "No quota left.", "insufficient_quota")
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(300))
        assert "quota" in await paused(site)
        # Only the newcomer's calls are answered, so whatever it decides was handed back by the worker that is waiting.
        model.script = lambda call: by_marker(call) if 777 in call.body.values() else error(503)
        await site.start("judge", environment={"JURAT_MODELS__JUDGE__MAX_TOKENS": "777"})
        await site.read("decisions", 100)
        model.script = by_marker
        assert len({each["id"] for each in await site.read("decisions", 300)}) == 300
    assert await site.read("dead-letters") == []


async def test_an_input_that_always_gets_a_500_does_not_block_its_partition(site, model):
    site.configure(kafka={"partitions": 1})
    model.script = lambda call: error(500) if call.text == "Text t0." else by_marker(call)
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(100))
        assert len(await site.read("decisions", 99)) == 99
        (letter,) = await site.read("dead-letters", 1)
    assert (letter["id"], letter["source"]["role"]) == ("t0", "judge")
    assert "500" in letter["cause"]


async def test_a_model_that_fails_nearly_everything_pauses_the_work(site, model, monkeypatch):
    monkeypatch.setattr(dead_letter_breaker, "_LOOK_AGAIN_SECONDS", 0.2)
    model.script = lambda call: "I cannot help with that."
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(400))
        assert "nearly every input" in await paused(site)
        model.script = by_marker
        decisions = await site.read("decisions", 350)
        set_aside = len(await site.read("dead-letters"))
        assert set_aside <= 50
        decisions = await site.read("decisions", 400 - set_aside)
    assert len(decisions) == 400 - set_aside


async def test_a_long_run_of_inputs_that_are_too_long_holds_up_nothing(site, model):
    too_long = error(400, "Too many tokens.", "context_length_exceeded")
    model.script = lambda call: too_long if "long" in call.text else by_marker(call)
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(400, "long"), *texts(1))
        assert len(await site.read("dead-letters", 400, seconds=30)) == 400
        assert len(await site.read("decisions", 1)) == 1


async def test_a_damaged_view_is_rebuilt(site):
    async with site.runtime() as process:
        (process.views_dir / "ledger-0.v1.sqlite").write_bytes(b"junk" * 2000)
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(1))
        assert len(await site.read("decisions", 1)) == 1


async def test_a_fetch_that_faust_drops_is_read_again(site, monkeypatch):
    fetch, dropped = Consumer._getmany, []

    async def drop_the_first(*args, **kwargs):
        fetched = await fetch(*args, **kwargs)
        if fetched and not dropped:
            dropped.append(fetched)
            return {}
        return fetched

    monkeypatch.setattr(Consumer, "_getmany", drop_the_first)
    site.configure(kafka={"partitions": 1})
    async with site.runtime(*GATE):
        await site.publish("explanations", *texts(3, "dropped"))
        await eventually(lambda: dropped)
        await site.publish("explanations", *texts(1))
        assert len(await site.read("decisions", 4)) == 4


async def test_a_judge_that_is_given_nothing_while_work_waits_stops(site, monkeypatch):
    async def nothing(*args, **kwargs):
        await asyncio.sleep(0.1)
        return {}

    monkeypatch.setattr(agent, "STUCK_SECONDS", 1)
    monkeypatch.setattr(Consumer, "_getmany", nothing)
    await site.publish("explanations", *texts(1))
    with pytest.RaisesGroup(pytest.RaisesExc(match="judge is stuck"), flatten_subgroups=True):
        async with site.runtime(*GATE):
            await asyncio.Event().wait()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
async def test_a_ledger_that_cannot_write_stops_and_loses_nothing(site):
    async with site.runtime("intake", "judge"):
        full = await site.start("ledger")
        await site.publish("explanations", *texts(1, "before"))
        await site.read("decisions", 1)
        psutil.Process(full.process.pid).rlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        await site.publish("explanations", *texts(20))
        assert await full.process.wait() == 1
        assert "disk" in full.log
        await site.start("ledger")

        async def all_decided():
            return len({each["id"] for each in await site.read("decisions")}) == 21

        await eventually(all_decided)


@pytest.mark.parametrize(
    ("topic", "partitions", "config", "cause"),
    [
        ("labels", 1, {"retention.ms": "604800000"}, "labels has a retention of 7 days"),
        ("rubrics", 3, {"retention.ms": "-1"}, "rubrics has 3 partitions"),
        ("proposals", 2, {"cleanup.policy": "compact"}, "proposals is compacted"),
        ("drafts", 2, {"max.message.bytes": "100000"}, "drafts would refuse a large record"),
    ],
)
async def test_an_existing_topic_that_would_lose_records_is_refused_by_name(site, topic, partitions, config, cause):
    kafka = await site.kafka()
    site.configure(kafka={"prefix": f"{site.prefix}-old"})
    await kafka.admin.create_topics([NewTopic(f"{site.prefix}-old.{topic}", partitions, 1, topic_configs=config)])
    with pytest.raises(BadInput, match=f"{site.prefix}-old.{cause}"):
        async with site.runtime():
            pass
    await kafka.admin.delete_topics([f"{site.prefix}-old.{each}" for each in Topic])


async def test_added_partitions_are_refused(site):
    async with site.runtime() as process:
        await process.kafka.deliver([proposed(process, "a", "served")])
        keyed = (Topic.DRAFTS, Topic.CRITIQUES, Topic.PROPOSALS)
        await process.kafka.admin.create_partitions({process.kafka.name(topic): NewPartitions(3) for topic in keyed})
    result = await site.run("run", "ledger")
    assert result.code == 2
    assert "could be decided twice" in result.err
