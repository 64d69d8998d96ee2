import asyncio
import random

import pytest

from schemas.errors import ModelError
from tests.support.scripted import Reply, error

PASS = '{"reason": "Fine.", "label": "pass"}'


def tokens_of(call, english_letters=4):
    """Any other script takes a token a letter."""
    prompt = call.system + call.user
    foreign = sum(not letter.isascii() for letter in prompt)
    return 9 + foreign + (len(prompt) - foreign) // english_letters


def counted(tokens, fingerprint=None, **usage):
    choices = [{"message": {"content": PASS}}]
    return Reply(
        body={"system_fingerprint": fingerprint, "usage": {"prompt_tokens": tokens} | usage, "choices": choices}
    )


@pytest.mark.parametrize("word", ["abc ", "影"])
@pytest.mark.parametrize("fingerprint", ["fp_ollama", None])
@pytest.mark.parametrize(("context", "kept"), [(256, 256), (777, 777), (1500, 1500), (4095, 4095), (3000, 1502)])
async def test_just_the_prompts_that_ollama_cuts_give_no_verdict(context, kept, fingerprint, word, model, judge_with):
    model.script, spare = lambda call: counted(tokens_of(call), fingerprint), 0
    # Twice, because a long input is laid out in another way.
    for _ in range(2):
        model.calls.clear()
        await judge_with()(word * spare)
        spare += context - tokens_of(model.calls[0])
    model.script = lambda call: counted(kept if tokens_of(call) > context else tokens_of(call), fingerprint)
    # One token too many comes first, before anything is known of the server.
    judge = judge_with()
    lengths = [spare + 1, kept - (context - spare) - 1, spare - 1, 4 * context, spare // 2, spare + 30]
    for length in lengths + random.Random(1).sample(range(2 * context), 5):
        if length > spare:
            with pytest.raises(ModelError, match="context size"):
                await judge(word * length)
        else:
            assert (await judge(word * length)).label == "pass"


async def test_a_whole_prompt_with_the_count_of_a_cut_one_is_judged(model, judge_with):
    def script(call):
        tokens = 2050 + call.user.count("padding")
        return counted(2050 if tokens > 4096 else tokens, "fp_ollama")

    model.script = script
    assert (await judge_with()("A text.")).label == "pass"


async def test_a_context_that_is_lowered_later_is_noticed(model, judge_with):
    model.script = lambda call: counted(tokens_of(call))
    judge = judge_with()
    await judge("abc " * 3000)
    model.script = lambda call: counted(min(1500, tokens_of(call)))
    with pytest.raises(ModelError, match="context size"):
        await judge("xyz " * 3000)


def cached_apart(call):
    return counted(20, prompt_tokens_details={"cached_tokens": tokens_of(call) - 20})


def refuses_long(call):
    return error(400, "The prompt is too long") if tokens_of(call) > 2000 else counted(tokens_of(call))


@pytest.mark.parametrize(
    ("server", "words", "probes"),
    [
        (lambda call: counted(210 + int(call.text) % 30, "fp_ollama"), 0, 0),
        (lambda call: counted(tokens_of(call), "fp_0123456789"), 1000, 0),
        (lambda call: counted(tokens_of(call), "fp_ollama"), 1000, 1),
        (lambda call: counted(tokens_of(call, english_letters=8)), 2000, 1),
        (cached_apart, 1000, 1),
        (refuses_long, 1000, 2),
        (lambda call: counted(400), 1000, 3),
    ],
    ids=["short", "openai", "long", "tight", "cached apart", "refuses long prompts", "constant count"],
)
async def test_whole_prompts_are_all_judged_and_share_their_probes(server, words, probes, model, judge_with):
    model.script = server
    judge = judge_with()
    texts = [f"{number:03}" + "abc " * (words + words * number // 200) for number in range(40)]
    assert {each.label for each in await asyncio.gather(*map(judge, texts))} == {"pass"}
    assert len(model.calls) == 40 + probes
