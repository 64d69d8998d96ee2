import asyncio
import re
import sys

import aiohttp
import psutil

from schemas.topics import Topic
from tests.support.scripted import error
from tests.support.site import Running, eventually


def strict_about_pirates(call):
    """Fails pirates, which a revision takes out, and Mars, which it cannot mend."""
    if call.kind == "revision":
        return {"text": call.text.replace("pirates who sail to the Moon", "a family bakery")}
    if call.kind != "verdict":
        return error(400)
    if '"grounded"' in call.system and "pirates" in call.text:
        return {"reason": "No pirate is in the [red]context[/red].\x1b[2J", "label": "fail"}
    if '"specific"' in call.system and "amazing" in call.text:
        return {"reason": "It is only praise.", "label": "fail"}
    return {"reason": "It is sound.", "label": "pass"}


async def test_the_demo_tells_each_step_in_order_and_leaves_no_file_or_process(offline, model, tmp_path_factory):
    model.script = strict_about_pirates
    scratch, before = tmp_path_factory.mktemp("scratch"), set(offline.folder.iterdir())
    done = await offline.run("demo", environment={"TMPDIR": str(scratch)})
    assert done.code == 0, done.err
    steps = re.findall(r"\d bakery  ([a-z]+)", done.out)
    assert steps == ["verdicts", "critique", "revision", "verdicts", "decision"]
    assert "No pirate is in the [red]context[/red].\ufffd[2J" in done.out
    table = dict(re.findall(r"^(\w+) +(served|revised|dropped) ", done.out, re.MULTILINE))
    assert table == {
        **dict.fromkeys(["lighthouse", "train", "choir"], "served"),
        **dict.fromkeys(["mars", "trailer"], "dropped"),
        "bakery": "revised",
    }
    assert set(offline.folder.iterdir()) == before
    assert list(scratch.iterdir()) == []
    assert not [each for each in psutil.process_iter(["cwd"]) if str(scratch) in (each.info["cwd"] or "")]


async def test_on_the_users_broker_it_uses_neither_their_topics_nor_their_criteria(site, model):
    kafka = await site.kafka()
    done = await site.run("demo", "--json")
    assert done.code == 0, done.err
    assert [each["outcome"] for each in done.json] == ["served"] * 5 + ["dropped"]
    assert not any(site.tables["criteria"]["grounded"]["guideline"] in call.system for call in model.calls)
    assert await site.read("explanations") == await site.read("rubrics") == []

    async def only_the_users_topics_are_left():
        names = {name for name in await kafka.admin.list_topics() if name.startswith(site.prefix)}
        return names == {kafka.name(topic) for topic in Topic}

    await eventually(only_the_users_topics_are_left)


async def test_a_kept_demo_has_a_console_and_a_simulated_drift_that_other_commands_see(site, model):
    model.script = strict_about_pirates
    site.configure(models={"default": {"api_key": "a-secret-key"}})
    log_file, config = site.folder / "demo.log", site.folder / ".jurat" / "demo" / "jurat.toml"
    with log_file.open("wb") as log:
        command = [sys.executable, "-P", "-m", "jurat", "demo", "--keep"]
        process = await asyncio.create_subprocess_exec(
            *command, cwd=site.folder, env=site.environment, stdout=log, stderr=log
        )
    demo = Running(process, log_file)
    try:
        await demo.says("token=")
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
            overview = await (await browser.get(re.search(r"http\S+token=\S+", demo.log)[0])).text()
        for words in ("named “simulated”", "Decide on version 2 of grounded", "drift in grounded", "Label up to 8"):
            assert words in overview
        report = await site.run("report", "--json", "--config", config)
        judged = {name: each["judges"]["simulated-judge"] for name, each in report.json["criteria"].items()}
        assert [name for name, judge in judged.items() if judge["drift"]["drifted"]] == ["grounded"]
        assert [judged[name]["conclusion"] for name in ("specific", "clear")] == ["as_good", "as_good"]
        assert "a-secret-key" not in config.read_text()
        second = await site.run("demo", "--keep")
        assert (second.code, "another demo is running" in second.err) == (2, True)
    finally:
        code = await demo.stop()
    assert code == 0, demo.log
    assert len(model.calls) < 50, "the simulated history set off calls to the real model"
    assert not config.parent.exists()
