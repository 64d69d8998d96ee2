import asyncio
from dataclasses import replace

import pytest

from schemas.errors import ModelError
from tests.support.scripted import Reply, error, never
from tests.support.site import eventually
from workers.model.decisions import Question
from workers.model.prompt import Prompt
from workers.model.usage import Usage

VERDICTS = ("pass", "fail")
TRUE, KIND = Question("Is it true?", VERDICTS), Question("Is it kind?", VERDICTS)
WARM = Question("How warm is it?", ("1", "2", "3"), ordered=True)
PROMPT = Prompt("Is it true?", "A text.")


def decides(call):
    return {"Is it true?": 0.75, "How warm is it?": {2: 0.5, 3: 0.5}}.get(call.system, 0.25)


@pytest.fixture
async def decider(model, judge_with):
    model.script = decides
    return judge_with(input_price=10).model


async def test_questions_that_start_together_share_one_request_and_its_cost(model, decider):
    apart = replace(decider, usage=Usage())
    answers = await asyncio.gather(decider.decide("A", TRUE), apart.decide("A", WARM), decider.decide("B", KIND))
    assert answers == [{"pass": 0.75, "fail": 0.25}, {"1": 0, "2": 0.5, "3": 0.5}, {"pass": 0.25, "fail": 0.75}]
    assert [(call.user, len(call.body["questions"])) for call in model.calls] == [("A", 2), ("B", 1)]
    assert (decider.usage.prompt_tokens, apart.usage.prompt_tokens) == (150, 50)
    assert (decider.usage.calls + apart.usage.calls, apart.usage.cost) == (2, pytest.approx(500 / 1e6))


async def test_only_a_changed_question_is_asked_again(model, decider):
    first = await asyncio.gather(decider.decide("A", TRUE), decider.decide("A", WARM))
    second = await asyncio.gather(decider.decide("A", KIND), decider.decide("A", WARM))
    assert (model.calls[1].body["questions"], second[1]) == ([KIND.as_sent()], first[1])


async def test_a_request_holds_at_most_400_questions(model, decider):
    await asyncio.gather(*(decider.decide("A", Question(str(number), VERDICTS)) for number in range(401)))
    assert sorted(len(call.body["questions"]) for call in model.calls) == [1, 400]


async def test_a_refusal_is_an_error_for_its_question_alone(model, decider):
    model.script = lambda call: None if call.system == KIND.instructions else 1
    true, kind = await asyncio.gather(decider.decide("A", TRUE), decider.decide("A", KIND), return_exceptions=True)
    assert (true["pass"], type(kind), kind.rejected, len(model.calls)) == (1, ModelError, True, 1)


@pytest.mark.parametrize(
    "reply",
    [
        {"pass": 0.2, "fail": 0.1},
        {"pass": 1.5, "fail": -0.5},
        {"maybe": 1},
        Reply(body={"answers": [{"type": "predicate", "probability": 1}]}),
        Reply(body={"answers": [{"type": "refusal"}] * 2}),
    ],
)
async def test_an_answer_that_does_not_fit_the_question_is_an_error(reply, model, decider):
    model.script = lambda call: reply
    with pytest.raises(ModelError, match="unusable"):
        await decider.decide("A", TRUE)


async def test_an_outage_is_waited_out_even_if_one_caller_leaves(model, decider):
    model.script = lambda call: error(503)
    leaves, stays = (asyncio.create_task(decider.decide("A", question)) for question in (KIND, TRUE))
    await eventually(lambda: decider.endpoint.throttle.paused)
    leaves.cancel()
    model.script = decides
    assert (await stays)["pass"] == 0.75


async def test_a_request_that_nobody_waits_for_frees_its_slot(model, decider):
    model.script = never
    asking = asyncio.create_task(decider.decide("A", TRUE))
    await eventually(lambda: model.calls)
    asking.cancel()
    await eventually(lambda: not decider.endpoint.throttle.in_flight)


async def test_logprobs_are_summed_over_spellings_and_normalised(model, judge_with):
    model.script = lambda call: {"pass": 0.3, " Pass": 0.3, "FAIL": 0.2, "passport": 0.1, "The": 0.1}
    chooser = judge_with(max_tokens=500).model
    for _ in range(2):
        assert await chooser.choose(PROMPT, VERDICTS) == pytest.approx({"pass": 0.75, "fail": 0.25})
    (call,) = model.calls
    assert (call.body["max_tokens"], "response_format" in call.body) == (1, False)


@pytest.mark.parametrize(
    ("reply", "cause"), [({"The": 0.9, "pass": 0.1}, "probability of 0.10"), (Reply("pass"), "no logprobs")]
)
async def test_logprobs_that_say_little_are_an_error(reply, cause, model, judge_with):
    model.script = lambda call: reply
    with pytest.raises(ModelError, match=cause):
        await judge_with().model.choose(PROMPT, VERDICTS)


async def test_a_server_that_gives_only_five_logprobs_is_asked_for_five(model, judge_with):
    refusal = error(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
    model.script = lambda call: refusal if call.body["top_logprobs"] > 5 else 1
    assert (await judge_with().model.choose(PROMPT, VERDICTS))["pass"] == 1


async def test_options_that_one_token_cannot_tell_apart_are_refused(judge_with):
    with pytest.raises(ValueError, match="'1' from '10'"):
        await judge_with().model.choose(PROMPT, ["1", "10"])
