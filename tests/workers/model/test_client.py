import asyncio
from dataclasses import replace

import pytest

from schemas.errors import ModelError
from tests.support.scripted import Reply, by_marker, error
from tests.support.site import eventually
from workers.judges.chat import verdict_format
from workers.model.prompt import Prompt

PASS = '{"reason": "Fine.", "label": "pass"}'


def reasoning_model(call):
    if "max_tokens" in call.body:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in call.body:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    return by_marker(call)


def no_json_schema(call):
    return error(400, "This response_format type is unavailable") if call.kind else by_marker(call)


def no_system_role(call):
    refusal = Reply(status=400, body=[{"error": {"code": 400, "message": "Developer instruction is not enabled"}}])
    return refusal if len(call.body["messages"]) > 1 else by_marker(call)


@pytest.mark.parametrize(("server", "refusals"), [(reasoning_model, 2), (no_json_schema, 1), (no_system_role, 1)])
async def test_a_refused_parameter_is_learnt_once(server, refusals, model, judge_with):
    model.script = server
    judge = judge_with()
    await asyncio.gather(*(judge(f"Text {number}") for number in range(20)))
    assert len(model.calls) == 20 + refusals


async def test_an_error_that_only_quotes_a_parameters_name_teaches_nothing(model, judge_with):
    model.script = lambda call: error(400, f"Bad: {call.text}") if "temperature" in call.text else by_marker(call)
    judge = judge_with()
    with pytest.raises(ModelError):
        await judge("The temperature is mild.")
    await judge("Another text.")
    assert model.calls[-1].body["temperature"] == 0


async def test_a_model_that_thinks_at_length_gets_a_higher_cap_once(model, judge_with):
    model.script = lambda call: Reply(None, "length") if call.body["max_tokens"] < 3000 else by_marker(call)
    judge = judge_with()
    await judge("One.")
    await judge("Two.")
    assert [call.body["max_tokens"] for call in model.calls] == [1024, 4096, 4096]


async def test_a_cap_that_was_raised_for_one_input_does_not_fail_a_long_one(model, judge_with):
    def script(call):
        if call.text == "long" and call.body["max_tokens"] > 1024:
            return error(400, "This model's maximum context length is 8192 tokens.")
        return Reply(None, "length") if len(model.calls) == 1 else by_marker(call)

    model.script = script
    judge = judge_with()
    await judge("short")
    assert (await judge("long")).label == "pass"


async def test_the_same_question_is_paid_for_once_and_each_sample_apart(model, judge_with):
    judge = judge_with()
    await asyncio.gather(judge("A text."), judge("A text."), judge("A text.", sample=1), judge("A text.", "context"))
    await judge("A text.")
    assert len(model.calls) == 3


async def test_live_calls_go_before_background_ones(model, judge_with):
    release = asyncio.Event()

    async def script(call):
        await release.wait()
        return PASS

    model.script = script
    live = judge_with(concurrency=1).model
    background, verdict = replace(live, background=True), verdict_format(("pass", "fail"), "scripted")
    asking = [asyncio.create_task(background.ask(Prompt("s", f"background {n}"), verdict)) for n in range(3)]
    asking.append(asyncio.create_task(live.ask(Prompt("s", "live"), verdict)))
    await eventually(lambda: live.endpoint.throttle._live)
    release.set()
    await asyncio.gather(*asking)
    assert [call.user for call in model.calls][:2] == ["background 0", "live"]
    assert model.most_in_flight == 1


async def test_usage_is_priced_with_cached_tokens_apart(judge_with):
    judge = judge_with(input_price=2, cached_input_price=1, output_price=10)
    await judge("A text.")
    assert judge.model.usage.cost == pytest.approx((40 * 2 + 60 * 1 + 10 * 10) / 1e6)


async def test_the_request_asks_for_a_strict_schema_with_the_reason_first(model, judge_with):
    await judge_with(api_key="the-key", extra_body={"seed": 1})("A text.")
    (call,) = model.calls
    schema = call.body["response_format"]["json_schema"]
    assert (schema["strict"], list(schema["schema"]["properties"])) == (True, ["reason", "label"])
    assert (call.headers["Authorization"], call.body["seed"]) == ("Bearer the-key", 1)


async def test_a_proxy_in_the_environment_is_used(model, judge_with, monkeypatch):
    monkeypatch.setenv("http_proxy", model.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    await judge_with(base_url="http://127.0.0.2:9/v1", retry_forever=False)("A text.")
    assert model.calls[0].headers["Host"] == "127.0.0.2:9"
