import asyncio
import sys

import aiohttp
import psutil
import pytest

from jurat.embedded.model import run_model
from jurat.example import EXPLANATIONS
from schemas.errors import BadInput, ModelError, Unavailable
from schemas.rubrics import JudgeModel
from schemas.settings import Settings, load_settings
from schemas.settings.models import ModelSettings
from workers.model.models import Models
from workers.model.prompt import Prompt

SMALL = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "threads": 1, "context_tokens": 2048}


@pytest.fixture(scope="module")
def small():
    """Settings for the real 135M model, which is downloaded and converted if it is not in the cache."""

    async def prepare():
        async with run_model(settings):
            pass

    settings = Settings(embedded=SMALL)
    try:
        asyncio.run(prepare())
    except Unavailable as error:
        if "could not download" not in str(error):
            raise
        pytest.skip(str(error))
    return settings


def ask(session, server, system, user, key=None):
    return session.post(
        f"{server.settings.base_url}/chat/completions",
        headers={"Authorization": f"Bearer {key or server.settings.key()}", "Origin": "https://elsewhere.example"},
        json={
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "temperature": 0,
            "max_tokens": 10,
        },
    )


async def test_the_converted_model_answers_only_with_a_key_that_ps_does_not_show(small):
    async with run_model(small) as server, aiohttp.ClientSession() as session:
        question = ("Answer briefly.", "What is the capital of France?")
        assert (await ask(session, server, *question, key="a-guess")).status == 401
        reply = await ask(session, server, *question)
        assert "Paris" in (await reply.json())["choices"][0]["message"]["content"]
        assert not reply.headers.get("Access-Control-Allow-Origin")
        process = psutil.Process(server.pid)
        assert server.settings.key() not in " ".join(process.cmdline())
        assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
    assert not process.is_running()


async def test_one_tokens_logprobs_give_each_option_a_probability(small):
    async with run_model(small) as server:
        models = Models(small, server.settings)
        model = models.role("judge")
        wet, fly = (
            Prompt("Answer yes or no.", f"{question} Answer yes or no.")
            for question in ("Is water wet?", "Can dogs fly?")
        )
        try:
            likely, unlikely = [await model.choose(prompt, ["yes", "no"]) for prompt in (wet, fly)]
            with pytest.raises(ModelError, match=r"one of pass, fail with a probability of 0\.0"):
                await model.choose(wet, ["pass", "fail"])
        finally:
            await models.close()
    assert likely["yes"] > 0.5 > unlikely["yes"] > 0
    assert sum(likely.values()) == pytest.approx(1)


async def test_three_rubrics_that_start_alike_all_stay_cached_while_they_share_a_slot(small):
    systems = ["You judge texts. " * 10 + f"Look at {what} only. " * 20 for what in ("facts", "tone", "length")]
    one_slot = Settings(embedded=SMALL | {"slots": 1})
    async with run_model(one_slot) as server, aiohttp.ClientSession() as session:
        for text in ("A first text.", "Another one."):
            usages = [(await (await ask(session, server, system, text)).json())["usage"] for system in systems]
    assert all(each["prompt_tokens_details"]["cached_tokens"] > 0.85 * each["prompt_tokens"] for each in usages)


async def test_a_text_goes_through_kafka_and_the_real_model_with_no_download(small, site):
    site.configure(models=None, embedded=SMALL, gate={"max_revisions": 0})
    (site.folder / "schemas.py").write_text("raise SystemExit('a module of the user was imported')")
    running = await site.start("intake", "judge", "ledger", environment={"HF_HUB_OFFLINE": "1", "HF_HOME": "none"})
    await site.publish("explanations", EXPLANATIONS.read_bytes().splitlines()[0])
    (decision,) = await site.read("decisions", 1, seconds=200)
    (verdict,) = decision["attempts"][0]["verdicts"]
    assert verdict["judge"] == SMALL["model"]
    assert decision["outcome"] == {"pass": "served", "fail": "dropped"}[verdict["label"]]
    assert await running.stop() == 0


@pytest.mark.parametrize(
    ("content", "failure", "cause"),
    [
        (None, BadInput, "No such file"),
        (b"<html>", BadInput, "is not a GGUF file"),
        (b"GGUF\x03\x00", Unavailable, "could not serve .*mine.gguf: .*(read|load)"),
    ],
)
async def test_a_bad_model_file_beside_the_settings_is_named(tmp_path, content, failure, cause):
    (tmp_path / "jurat.toml").write_text('[embedded]\nmodel = "mine.gguf"')
    if content:
        (tmp_path / "mine.gguf").write_bytes(content)
    with pytest.raises(failure, match=cause):
        async with run_model(load_settings(tmp_path / "jurat.toml")):
            pass


def test_a_model_that_cannot_be_converted_is_refused_before_any_download(tmp_path):
    (tmp_path / "jurat.toml").write_text('[embedded]\nmodel = "someone/another-model"')
    with pytest.raises(BadInput, match=r"embedded\.model: must be the path of a \.gguf file"):
        load_settings(tmp_path / "jurat.toml")


async def test_a_version_that_names_another_embedded_model_is_judged_once_the_setting_names_it(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    earlier = JudgeModel(table="judge", name="HuggingFaceTB/SmolLM3-3B")
    with pytest.raises(BadInput, match=r"SmolLM3-3B.*granite.*embedded\.model.*rubric approve --all"):
        Models(Settings()).of_version(earlier)
    server = ModelSettings(base_url="http://127.0.0.1:8000/v1", name=earlier.name)
    models = Models(Settings(embedded={"model": earlier.name}), server)
    assert models.of_version(earlier).name == earlier.name
    await models.close()


async def test_without_the_local_extra_the_error_says_what_to_install_or_set(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(BadInput, match=r"`local` extra.*models\.default\.base_url"):
        async with run_model(Settings()):
            pass
