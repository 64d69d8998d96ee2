"""The transport builds requests by a short cut through the openai client. These hold it to the client's own."""

import openai
import pytest

from workers.model.decisions import Question
from workers.model.prompt import Prompt
from workers.model.replies import ReplyFormat

PROMPT = Prompt("Be fair.", "Un café, 必看.")
MESSAGES = [{"role": "system", "content": PROMPT.system}, {"role": "user", "content": PROMPT.user}]
SCHEMA = {"type": "object", "properties": {"label": {}}, "required": ["label"], "additionalProperties": False}


@pytest.fixture
async def both(model, judge_with, monkeypatch):
    """Our model, and the openai client with the same settings."""
    monkeypatch.setenv("OPENAI_ORG_ID", "the-organisation")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "the-project")
    async with openai.AsyncOpenAI(base_url=model.url, api_key="the-key") as theirs:
        yield judge_with(api_key="the-key", extra_body={"seed": 1}).model, theirs


def assert_the_same(ours, theirs):
    def headers(call):
        named = {name.lower(): value for name, value in call.headers.items()}
        # Each HTTP library sets these for itself, and we do not describe the machine to the server.
        own = ("accept-encoding", "connection", "content-length", "x-stainless")
        return {name: value for name, value in named.items() if not name.startswith(own)}

    assert ours.body == theirs.body
    assert headers(ours) == headers(theirs)
    assert headers(ours)["openai-project"] == "the-project"


async def test_a_chat_request_equals_the_clients_own(model, both):
    ours, theirs = both
    for sample in range(2):
        await ours.ask(PROMPT, ReplyFormat("verdict", {"label": {}}, dict), sample)
    await theirs.chat.completions.create(
        model="scripted",
        messages=MESSAGES,
        max_tokens=1024,
        temperature=0,
        response_format={"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": SCHEMA}},
        seed=1,
    )
    for call in model.calls[:2]:
        assert_the_same(call, model.calls[2])


async def test_a_logprobs_request_equals_the_clients_own(model, both):
    ours, theirs = both
    await ours.choose(PROMPT, ["pass", "fail"])
    await theirs.chat.completions.create(
        model="scripted", messages=MESSAGES, max_tokens=1, temperature=0, logprobs=True, top_logprobs=20, seed=1
    )
    assert_the_same(*model.calls)


@pytest.mark.parametrize(
    ("ordered", "typed"),
    [
        (False, {"type": "choice", "choices": [{"value": "fail"}, {"value": "pass"}]}),
        (True, {"type": "score", "levels": [{"label": "fail"}, {"label": "pass"}]}),
    ],
)
async def test_a_decisions_request_equals_the_clients_own(ordered, typed, model, both):
    ours, theirs = both
    await ours.decide(PROMPT.user, Question("Is it true?", ("fail", "pass"), ordered))
    decision = await theirs.decisions.create(
        model="scripted", input=PROMPT.user, questions=[typed | {"instructions": "Is it true?"}], extra_body={"seed": 1}
    )
    assert_the_same(*model.calls)
    # The scripted server's answer is of the package's types.
    assert openai.types.Decision.model_validate(decision.to_dict()).answers[0].type == typed["type"]
