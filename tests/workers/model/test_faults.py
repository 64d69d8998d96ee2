import asyncio
import json
import random
import time
from pathlib import Path

import pytest
from aiohttp import web

from schemas.errors import ModelError
from tests.support.scripted import Reply, ScriptedModel, by_marker, error, never
from tests.support.site import eventually, free_port
from workers.model import retries
from workers.model.faults import Kind, ModelUnavailable

CASES = [json.loads(line) for line in Path(__file__).with_name("model-replies.jsonl").read_text().splitlines()]


def on(text, reply):
    return lambda call: reply if call.text == text else by_marker(call)


@pytest.mark.parametrize("case", CASES, ids=[case["case"] for case in CASES])
async def test_each_kind_of_reply_has_its_outcome(case, model, judge_with):
    model.script = lambda call: Reply(**case["reply"])
    judge = judge_with()
    asking = asyncio.create_task(judge("A text."))
    await eventually(lambda: asking.done() or judge.throttle.paused)

    if case["expect"] == "wait":
        assert not asking.done()
        model.script = by_marker
        assert (await asking).label == "pass"
    elif "error" in case["expect"]:
        with pytest.raises(ModelError):
            await asking
        assert len(model.calls) <= (1 if "do not retry" in case["case"] else 3)
    else:
        assert (await asking).label == case["expect"]
        assert json.dumps((await asking).reason) in case["reply"]["content"]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (error(500), Kind.SERVER_ERROR),
        (error(503, "server busy, please try again"), Kind.OUTAGE),
        (error(402, "Insufficient credits"), Kind.QUOTA),
        (error(400, "Your credit balance is too low"), Kind.QUOTA),
        (Reply(status=400, body=[{"error": {"code": 400, "message": "API key not valid."}}]), Kind.AUTH),
        (error(404, "model 'x' not found"), Kind.NOT_FOUND),
        (error(400, "Something new is wrong with every request"), Kind.BAD_REQUEST),
        (Reply(body={"choices": [{"finish_reason": "error", "error": {"code": 429}}]}), Kind.RATE_LIMIT),
        (Reply(body="<html>Sign in to the network</html>"), Kind.OUTAGE),
    ],
)
async def test_a_long_outage_fails_no_input_and_ends_by_itself(reply, kind, model, judge_with):
    model.script = lambda call: reply
    judge = judge_with(concurrency=8)
    asking = [asyncio.create_task(judge(f"Text {number}")) for number in range(3)]
    await eventually(lambda: judge.throttle._rounds > 12)

    assert judge.throttle.paused.kind is kind
    assert not any(task.done() for task in asking)
    model.script = by_marker
    assert {each.label for each in await asyncio.gather(*asking)} == {"pass"}
    assert judge.throttle.paused is None


async def test_a_server_that_is_down_is_waited_for(judge_with):
    port = free_port()
    judge = judge_with(base_url=f"http://127.0.0.1:{port}/v1")
    asking = asyncio.create_task(judge("A text."))
    assert "cannot connect" in str(await eventually(lambda: judge.throttle.paused))
    async with ScriptedModel().serving(port):
        assert (await asking).label == "pass"


async def test_a_command_stops_waiting_for_all_its_inputs(model, judge_with):
    model.script = lambda call: error(503)
    judge = judge_with(retry_forever=False, concurrency=4)
    results = await asyncio.gather(*(judge(f"Text {number}") for number in range(300)), return_exceptions=True)
    assert {type(each) for each in results} == {ModelUnavailable}
    assert len(model.calls) < 30


@pytest.mark.parametrize("reply", [error(500), error(400, "Odd input")])
async def test_an_input_that_always_fails_is_given_up_even_with_no_other_traffic(reply, model, judge_with):
    model.script = on("poison", reply)
    with pytest.raises(ModelError, match="while other calls succeed"):
        await judge_with()("poison")


@pytest.mark.parametrize("reply", [error(502), error(403, "Blocked by the firewall")])
async def test_a_servers_fault_is_laid_to_one_input_only_after_a_long_time(reply, model, judge_with, monkeypatch):
    model.script = on("poison", reply)
    asking = asyncio.create_task(judge_with()("poison"))
    await eventually(lambda: len(model.calls) > 20)
    assert not asking.done()
    monkeypatch.setattr(retries, "_BENEFIT_OF_DOUBT_SECONDS", 0)
    with pytest.raises(ModelError, match="while other calls succeed"):
        await asking


async def test_stray_refusals_do_not_cost_the_concurrency(model, judge_with):
    model.script = lambda call: error(429) if len(model.calls) % 20 == 1 else by_marker(call)
    judge = judge_with()
    await asyncio.gather(*(judge(f"Text {number}") for number in range(600)))
    assert judge.throttle.limit > 48


async def test_a_long_retry_after_is_shown_as_a_pause(model, judge_with):
    model.script = lambda call: error(429, headers={"Retry-After": "600"})
    judge = judge_with()
    asking = asyncio.create_task(judge("A text."))
    assert (await eventually(lambda: judge.throttle.paused)).kind is Kind.RATE_LIMIT
    asking.cancel()


async def test_a_server_that_fails_at_random_fails_no_input(model, judge_with):
    coin = random.Random(1)
    model.script = lambda call: error(500) if coin.random() < 0.4 else by_marker(call)
    judge = judge_with(concurrency=16)
    assert {each.label for each in await asyncio.gather(*(judge(f"Text {n}") for n in range(400)))} == {"pass"}


async def test_the_deadline_covers_a_reply_that_trickles(model, judge_with):
    async def trickle():
        while True:
            yield b" "
            await asyncio.sleep(0.02)

    model.script = lambda call: web.Response(body=trickle()) if call.text == "slow" else by_marker(call)
    with pytest.raises(ModelError, match="timed out"):
        await judge_with(timeout_seconds=0.3)("slow")


async def test_a_cancelled_call_frees_its_slot_and_its_question(model, judge_with):
    model.script = never
    judge = judge_with(concurrency=1)
    first, same = asyncio.create_task(judge("A text.")), asyncio.create_task(judge("A text."))
    await eventually(lambda: model.calls)
    model.script = by_marker
    first.cancel()
    assert (await same).label == "pass"


async def test_retry_after_is_honoured(model, judge_with):
    times = []

    def script(call):
        times.append(time.monotonic())
        return error(429, headers={"Retry-After": "1"}) if len(times) == 1 else by_marker(call)

    model.script = script
    await judge_with()("A text.")
    assert times[1] - times[0] >= 0.99


async def test_concurrency_backs_off_to_what_the_server_takes_and_recovers(model, judge_with):
    room = 5

    async def script(call):
        if model.in_flight > room:
            return error(429)
        await asyncio.sleep(0.01)
        return by_marker(call)

    model.script = script
    judge = judge_with(concurrency=20)
    await asyncio.gather(*(judge(f"Text {number}") for number in range(300)))
    assert judge.throttle.limit <= room + 2
    assert len(model.calls) < 350
    room = 100
    await asyncio.gather(*(judge(f"Later {number}") for number in range(400)))
    assert judge.throttle.limit == 20


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1200}, {"tokens_per_minute": 1200 * 110}])
async def test_a_limit_per_minute_spaces_the_calls(limit, model, judge_with):
    judge, started = judge_with(**limit), time.monotonic()
    await asyncio.gather(*(judge(f"Text {number}") for number in range(12)))
    assert time.monotonic() - started >= 0.45


async def test_a_refused_key_is_not_repeated_in_the_error(model, judge_with):
    model.script = lambda call: error(401, f"Bad key {call.headers['Authorization']} or hunt****2222")
    with pytest.raises(ModelUnavailable, match="API key was refused") as refusal:
        await judge_with(retry_forever=False, api_key="hunter-2222")("A text.")
    assert "hunt" not in str(refusal.value)
