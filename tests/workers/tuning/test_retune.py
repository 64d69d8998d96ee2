import asyncio
import shutil
import signal

from jurat.cli.versions import open_rubrics
from schemas.drift import DriftEvent
from schemas.gate import Draft, Explanation
from schemas.labels import Item
from tests.support import blind_spots
from tests.support.blind_spots import CRITERION, FLAWS, rule_for
from tests.support.scripted import never
from tests.support.site import GATE, eventually


def drift(episode="episode-1", **more):
    usual = {"action": "retune", "criterion": CRITERION, "metric": "specificity", "rule": "fair", "rubric_version": 1}
    return DriftEvent(episode=episode, **usual | more)


async def add_benchmark(site, count, **options):
    items, labels = blind_spots.labelled(count, flaws=["hype", "false claim"], **options)
    await site.publish("items", *(Item(item_id=e["id"], text=e["text"], context=e["context"]) for e in items))
    await site.publish("labels", *labels)


async def events(site, action):
    return [event for event in await site.read("rubrics") if event["action"] == action]


async def decided(site, name, text):
    await site.publish("explanations", {"id": name, "text": text})

    async def decision():
        return next((each for each in await site.read("decisions") if each["id"] == name), None)

    found = await eventually(decision)
    return found["outcome"], found["attempts"][0]["verdicts"][0]["rubric_version"]


async def test_the_whole_way_round(site, model):
    """The judge is blind to hype, and three simulated raters are not."""
    model.script, hyped = blind_spots.script, f"A drama, {FLAWS['hype']}."
    site.configure(gate={"max_revisions": 0}, monitor={"samples": 1, "rejudge_hours": 0})
    roles = (*GATE, "monitor", "retune")
    items, labels = blind_spots.labelled(160, flaws=["hype", "hype", "false claim"])
    running = await site.start(*roles)
    await site.publish("explanations", *items)
    await site.read("decisions", len(items))
    await site.publish("labels", *(label | {"rater": f"rater-{n}"} for label in labels for n in (1, 2, 3)))

    assert any(event["action"] == "retune" for event in await site.read("drift", 1))
    await running.says("Version 2 is a candidate")
    assert await decided(site, "before", hyped) == ("served", 1)

    async def everything():
        commands = (("benchmark", "export"), ("rubric", "history", "--json"), ("rubric", "list", "--json"))
        return [(await site.run(*command)).out for command in commands]

    stored = await everything()
    assert len(stored[0].splitlines()) == 3 * len(labels)
    assert await running.stop() == 0
    shutil.rmtree(site.settings.data_dir)
    assert await everything() == stored

    workers = [await site.start(*roles), await site.start("judge")]
    assert rule_for("hype") in (await site.run("rubric", "diff", CRITERION)).out
    assert (await site.run("rubric", "approve", CRITERION, "2", "--by", "editor-1")).code == 0
    for worker in workers:
        await asyncio.wait_for(worker.says("rubric version 2 is live"), 2)
    assert await decided(site, "after", hyped) == ("dropped", 2)
    await workers[0].says("(rubric 1) has been replaced")

    assert (await site.run("rubric", "rollback", CRITERION, "--by", "editor-2")).code == 0
    for worker in workers:
        await asyncio.wait_for(worker.says("rubric version 1 is live"), 2)
    assert await decided(site, "rolled back", hyped) == ("served", 1)
    await workers[0].says("which a person has turned down")
    history = (await site.run("rubric", "history", "--json")).json
    assert [(event["action"], event["by"]) for event in history if event["version"]] == [
        ("created", "jurat.toml"),
        ("proposed", "retune"),
        ("approved", "editor-1"),
        ("rolled_back", "editor-2"),
    ]


async def test_a_killed_retune_is_finished_by_another_process_once_and_from_the_cache(site, model):
    model.script = lambda call: blind_spots.script(call, edit=never)
    await add_benchmark(site, 100)
    leader = await site.start("retune")
    await site.publish("drift", drift(), drift(), drift("episode-2", slice="new"))
    await eventually(lambda: any(call.kind == "edit" for call in model.calls))
    await leader.stop(signal.SIGKILL)
    model.script = blind_spots.script
    await asyncio.gather(site.start("retune"), site.start("retune"))

    (proposed,) = await eventually(lambda: events(site, "proposed"))
    assert proposed["episodes"] == ["episode-1", "episode-2"]
    judged = [str(call.body) for call in model.calls if call.kind != "edit"]
    assert len(set(judged)) == len(judged)


async def test_a_small_benchmark_is_reported_and_the_retune_waits_for_it_to_grow(site, model):
    model.script = blind_spots.script
    await add_benchmark(site, 10)
    ignored = (drift("old", rubric_version=7), drift("traffic", action="review"), drift("over"))
    await site.publish("drift", *ignored, drift("over", state="recovered", action="none"), drift())
    async with site.runtime("retune"):
        (postponed,) = await eventually(lambda: events(site, "postponed"))
        assert "too small" in postponed["note"]
        assert not model.calls
        await add_benchmark(site, 100, seed=1, name="more")
        (proposed,) = await eventually(lambda: events(site, "proposed"))
    assert proposed["episodes"] == ["episode-1"]


async def test_a_retune_makes_one_call_at_a_time_while_drafts_wait_for_a_judge(site, model):
    async def slowly(call):
        await asyncio.sleep(0.002)
        return blind_spots.script(call)

    model.script = slowly
    site.configure(models={"default": {"concurrency": 8}})
    await add_benchmark(site, 100)
    await site.publish("drafts", *(Draft(explanation=Explanation(id=f"d{n}", text="Waiting.")) for n in range(9)))
    await site.publish("drift", drift())
    async with site.runtime("retune"):
        await eventually(lambda: events(site, "proposed"))
    assert model.most_in_flight == 1


async def test_a_candidate_in_shadow_shows_what_it_would_change_and_changes_nothing(site, model):
    model.script = blind_spots.script
    site.configure(gate={"max_revisions": 0})
    items, labels = blind_spots.labelled(30, flaws=["hype"])
    async with site.runtime(*GATE, "retune") as process:
        await eventually(lambda: "retune" in process.runtime.roles)
        store, shadow = await open_rubrics(process), await process.shadow.ready()
        await store.propose(CRITERION, lambda live: live.model_copy(update={"rules": (rule_for("hype"),)}), "editor-1")
        await store.shadow(CRITERION, 2, 1, "editor-1")
        await site.publish("explanations", *items)
        await eventually(lambda: shadow.count(CRITERION, 2) == len(items))

    summary = shadow.summary(CRITERION, 2)
    assert {each.item_id for each in summary.would_fail} == {e["item_id"] for e in labels if e["label"] == "fail"}
    assert {decision["outcome"] for decision in await site.read("decisions")} == {"served"}
    assert {verdict["rubric_version"] for verdict in await site.read("verdicts")} == {1}
    assert len(model.calls) == 2 * len(items)
    assert "In shadow on 30 live drafts" in (await site.run("rubric", "diff", CRITERION)).out
