"""What is approved is what judges, whatever each process's own settings say. The workers are separate processes."""

import asyncio

from tests.support.scripted import by_marker, error
from tests.support.site import GATE, Site, eventually


def texts(name, words, count=20):
    return [{"id": f"{name}-{number}", "text": f"{words} Text {name} {number}."} for number in range(count)]


async def decided(site, records):
    before = len(await site.read("decisions"))
    await site.publish("explanations", *records)
    ids = {record["id"] for record in records}
    return [each for each in await site.read("decisions", before + len(records)) if each["id"] in ids]


def judges(decisions):
    return {(v["judge"], v["rubric_version"]) for each in decisions for v in each["attempts"][0]["verdicts"]}


async def paused(site, words):
    async def reason():
        roles = (await site.run("status", "--json")).json["roles"]
        return any(role["role"] == "judge" and words in (role["paused"] or "") for role in roles)

    await eventually(reason)


async def test_an_old_judge_obeys_a_new_criterion_and_phrase_and_another_team_cannot_join(site, model, tmp_path):
    def script(call):
        unsafe = "unsafe" in call.system and "HARM" in call.text
        return {"reason": "Harmful.", "label": "fail"} if unsafe else by_marker(call)

    model.script = script
    site.configure(installation="team-a", gate={"max_revisions": 0})
    await site.start(*GATE)
    site.configure(criteria={"safe": {"guideline": "Fail if unsafe."}}, gate={"blocked_phrases": ["must-see"]})
    # The new judge leaves again, so that every text below is the old judge's.
    await (await site.start("judge")).stop()

    decisions = await decided(site, texts("unsafe", "HARM.") + texts("blocked", "A must-see.") + texts("good", "Fine."))
    assert {each["id"].partition("-")[0]: each["attempts"][0]["failed"] for each in decisions if not each["text"]} == {
        "unsafe": ["safe"],
        "blocked": ["rule:blocked_phrase"],
    }
    assert sum(bool(each["text"]) for each in decisions) == 20

    (tmp_path / "other").mkdir()
    async with Site(tmp_path / "other", site.settings.kafka.bootstrap, model.url) as other:
        other.configure(kafka={"prefix": site.prefix}, installation="team-b")
        by_id = await other.run("run", "judge")
        other.configure(installation=None)
        with_no_id = await other.run("submit", other.write("texts.jsonl", texts("theirs", "Hello.")))

        other.configure(criteria={"grounded": None, "polite": {"guideline": "Fail if rude."}})
        assert (await other.run("rubric", "approve", "--all", "--replace", "--by", "ops-1")).code == 0
        (decision,) = await decided(site, texts("replaced", "HARM. A must-see.", 1))
        assert [each["criterion"] for each in decision["attempts"][0]["verdicts"]] == ["polite"]
        assert (await other.run("rubric", "list")).code == 0

    for refused in (by_id, with_no_id, await site.run("rubric", "list")):
        assert (refused.code, "kafka.prefix" in refused.err, "--replace" in refused.err) == (2, True, True)


async def test_a_new_model_waits_replaces_a_retired_one_and_a_judge_that_cannot_follow_pauses(site, model):
    retired = set()
    model.script = lambda call: error(404, code="model_not_found") if call.body["model"] in retired else by_marker(call)
    await site.start("intake", "ledger", "judge")
    site.configure(models={"judge": {"name": "newer"}})
    restarted = await site.start("judge")
    await restarted.says("a change of its judge, waits for approval")
    assert judges(await decided(site, texts("before", "Fine."))) == {("scripted", 1)}
    await restarted.stop()
    assert "version 2, a change of its judge, waits" in (await site.run("status")).out

    retired.add("scripted")
    stuck = asyncio.ensure_future(decided(site, texts("stuck", "Fine.")))
    await paused(site, "not found")
    assert (await site.run("rubric", "approve", "--all", "--by", "ops-1")).code == 0
    assert judges(await stuck) == {("newer", 2)}

    site.configure(models={"elsewhere": {"name": "third"}}, criteria={"grounded": {"judge": "elsewhere"}})
    await site.run("rubric", "approve", "--all", "--by", "ops-1")
    await paused(site, "[models.elsewhere], which these settings lack")
    waiting, calls = asyncio.ensure_future(decided(site, texts("waiting", "Fine."))), len(model.calls)
    await site.read("drafts", 60)
    assert (await site.run("status", "--json")).code == 0
    assert len(model.calls) == calls
    await site.run("rubric", "rollback", "grounded", "--by", "ops-1")
    assert judges(await waiting) == {("newer", 2)}

    steps = sum(each.get("criterion") == "grounded" for each in await site.read("rubrics"))
    await site.publish("rubrics", {"criterion": "grounded", "step": steps, "action": "from_a_later_release", "by": "x"})
    await paused(site, "from_a_later_release")
    refused = await site.run("rubric", "propose", "grounded", "--rule", "More.", "--by", "ops-1")
    assert (refused.code, "cannot follow" in refused.err) == (2, True)
