"""What particular servers do, in the words that their sources and users report."""

import asyncio
import json

import pytest

from schemas.errors import BadInput, ModelError
from schemas.settings import load_settings
from schemas.settings.models import ModelSettings
from tests.support.scripted import Reply, by_marker, error
from tests.support.site import eventually
from workers.model.faults import Kind, from_response
from workers.model.usage import Usage

PASS = '{"reason": "Fine.", "label": "pass"}'
RAN_OUT = "Could not finish the message because max_tokens or model output limit was reached."
BUDGET = "`max_tokens` must be greater than `thinking.budget_tokens`."


def through_openrouter(raw):
    return {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (400, {"message": "You have reached your specified API usage limits."}, Kind.QUOTA),
        (400, {"message": "You have reached your specified workspace API usage limits."}, Kind.QUOTA),
        (429, {"message": "Budget has been exceeded!", "type": "budget_exceeded"}, Kind.QUOTA),
        (403, {"Message": "Bearer Token has expired"}, Kind.AUTH),
        (400, through_openrouter(json.dumps({"error": {"message": "prompt is too long"}})), Kind.REJECTED),
        (200, through_openrouter({"error": {"message": "API key not valid."}}), Kind.AUTH),
        (400, through_openrouter(RAN_OUT), Kind.CUT_OFF),
    ],
)
def test_an_error_is_known_by_its_cause(status, said, kind):
    assert from_response(status, json.dumps({"error": said}).encode(), {}, "key").kind is kind


async def test_a_parameter_that_is_refused_behind_openrouter_is_dropped(model, judge_with):
    refusal = Reply(status=400, body={"error": through_openrouter('{"message": "temperature is not supported"}')})
    model.script = lambda call: refusal if "temperature" in call.body else PASS
    assert (await judge_with()("A text.")).label == "pass"


@pytest.mark.parametrize("message", [RAN_OUT, BUDGET])
async def test_a_cap_that_is_refused_as_too_low_is_raised(message, model, judge_with):
    model.script = lambda call: error(400, message) if call.body["max_tokens"] < 3000 else PASS
    judge = judge_with()
    await judge("One.")
    await judge("Two.")
    assert [call.body["max_tokens"] for call in model.calls] == [1024, 4096, 4096]


async def test_the_cap_leaves_room_above_a_thinking_budget(model, judge_with):
    await judge_with(extra_body={"thinking": {"type": "enabled", "budget_tokens": 20_000}})("A text.")
    assert model.calls[0].body["max_tokens"] == 21_024


@pytest.mark.parametrize(
    ("wording", "fitted"),
    [
        (". However, you requested {total} tokens ({prompt} in the messages, {cap} in the completion).", 396),
        (" and your request has {prompt} input tokens ({cap} > 4096 - {prompt}).", 396),
        (". However, you requested {cap} output tokens and your prompt contains at least {least} input tokens.", 256),
    ],
)
async def test_vllm_is_asked_for_the_tokens_that_fit(wording, fitted, model, judge_with):
    def vllm(call):
        prompt, cap = int(call.text), call.body["max_tokens"]
        numbers = wording.format(prompt=prompt, cap=cap, total=prompt + cap, least=4097 - cap)
        return (
            error(400, f"This model's maximum context length is 4096 tokens{numbers}") if prompt + cap > 4096 else PASS
        )

    model.script = vllm
    judge = judge_with()
    await judge("3700")
    await judge("100")
    assert [call.body["max_tokens"] for call in model.calls[-2:]] == [fitted, 1024]
    with pytest.raises(ModelError, match="maximum context length"):
        await judge("4090")


async def test_a_filtered_reply_gives_no_verdict_whatever_its_category(model, judge_with):
    model.script = lambda call: Reply(PASS, "content_filter: PROHIBITED_CONTENT")
    with pytest.raises(ModelError, match="content filter"):
        await judge_with()("A text.")
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    ("reported", "counts"),
    [
        ({"total_tokens": 110, "prompt_tokens_details": {"cached_tokens": 60}}, (100, 60, 10)),
        ({"total_tokens": 900}, (100, 0, 800)),
        ({"total_tokens": 170, "prompt_tokens_details": {"cached_tokens": 60}}, (160, 60, 10)),
        ({"total_tokens": 110, "cache_read_input_tokens": 2000}, (2100, 2000, 10)),
    ],
)
def test_thinking_and_cached_tokens_are_counted_wherever_they_are_reported(reported, counts):
    usage = Usage.of_call({"prompt_tokens": 100, "completion_tokens": 10} | reported, ModelSettings())
    assert (usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens) == counts


async def test_a_key_file_is_read_again_when_the_key_is_refused(model, judge_with, tmp_path):
    file, valid = tmp_path / "key", "first"
    model.script = lambda call: by_marker(call) if call.headers["Authorization"] == f"Bearer {valid}" else error(403)
    file.write_text("first\n")
    judge = judge_with(api_key_file=file)
    await judge("One.")

    valid = "second"
    file.write_text("second\r\n", encoding="utf-8-sig")
    await asyncio.gather(*(judge(f"Text {number}") for number in range(5)))

    valid = "third"
    file.unlink()
    asking = asyncio.create_task(judge("Two."))
    assert (await eventually(lambda: judge.throttle.paused)).kind is Kind.AUTH
    file.write_text("third")
    assert (await asking).label == "pass"


def test_a_key_file_is_beside_the_settings_and_stays_with_its_server(tmp_path):
    (tmp_path / "jurat.toml").write_text(
        """
        models.default = { base_url = "http://127.0.0.1:1/v1", api_key_file = "key" }
        models.reflector = { base_url = "http://127.0.0.1:2/v1" }
        generators.mine = { api_key_file = "missing" }
        """
    )
    (tmp_path / "key").write_text("the-key")
    settings = load_settings(tmp_path / "jurat.toml")
    assert [settings.models.table(role).key() for role in ("judge", "reflector")] == ["the-key", None]
    with pytest.raises(BadInput, match=f"{tmp_path}/missing: No such file"):
        settings.reviser("mine").key()
