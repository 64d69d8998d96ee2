import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from jurat.cli.versions import open_rubrics, startup_of
from schemas.errors import BadInput
from schemas.rubrics import PRODUCT_RULES, Rubric, RubricEvent
from schemas.topics import Topic
from workers.rubrics.history import RubricHistory
from workers.rubrics.notices import say_what_differs

FIRST = "Fail if the context does not support the text."


@asynccontextmanager
async def judge_starts(site, guideline=None):
    """The history as a judge has it after start-up."""
    if guideline:
        site.configure(criteria={"grounded": {"guideline": guideline}})
    async with site.runtime() as process:
        startup = await startup_of(process, as_judge=True)
        await startup.propose()
        say_what_differs(startup)
        yield process.rubrics


def statuses(store):
    return [version.status for version in store.history.lineage("grounded").versions.values()]


def actions(store, criterion="grounded"):
    return [event.action for event in store.history.lineage(criterion).events]


async def add_rule(store, rule):
    return await store.propose(
        "grounded", lambda live: live.model_copy(update={"rules": (*live.rules, rule)}), "editor-1"
    )


async def test_workers_that_start_at_once_agree_on_one_version(site):
    await site.kafka()
    async with AsyncExitStack() as stack:
        processes = [await stack.enter_async_context(site.runtime()) for _ in range(4)]
        stores = await asyncio.gather(*(open_rubrics(process) for process in processes))
        assert len({store.history.lineage("grounded").events[0].id for store in stores}) == 1
        assert all(actions(store) == ["created"] for store in stores)
        assert stores[0].history.live["grounded"].guideline == FIRST


async def test_an_edited_guideline_waits_and_keeps_the_rules(site, caplog):
    async with judge_starts(site) as store:
        await store.approve("grounded", (await add_rule(store, "Check names.")).number, "editor-1")
    async with judge_starts(site, "Stricter.") as store:
        (candidate,) = store.history.candidates()
        assert (candidate.rubric.guideline, candidate.rubric.rules) == ("Stricter.", ("Check names.",))
        assert (candidate.number, candidate.rubric.guideline_version) == (3, 2)
        assert store.history.live["grounded"].guideline == FIRST
    assert "waits for approval" in caplog.text


@pytest.mark.parametrize("fate", ["waiting", "approved", "rejected", "rolled back", "edited since"])
async def test_a_restart_does_not_propose_the_same_edit_again(site, fate):
    async with judge_starts(site):
        pass
    async with judge_starts(site, "Stricter.") as store:
        if fate in ("approved", "rolled back"):
            await store.approve("grounded", 2, "editor-1")
        if fate == "rolled back":
            await store.rollback("grounded", "editor-1")
        if fate == "rejected":
            await store.reject("grounded", 2, "editor-1")
        if fate == "edited since":
            await store.approve("grounded", (await store.propose_guideline("grounded", "Mine.", "e")).number, "e")
        before = actions(store)
    async with judge_starts(site) as store:
        assert actions(store) == before


async def test_a_waiting_edit_combines_with_new_rules_and_a_stale_file_neither_proposes_nor_withdraws(site):
    async with judge_starts(site):
        pass
    async with judge_starts(site, "Stricter.") as store:
        await store.approve("grounded", (await add_rule(store, "Check names.")).number, "editor-1")
        before = actions(store)
    async with judge_starts(site, FIRST) as store:
        assert (actions(store), statuses(store)) == (before, ["retired", "candidate", "live"])
    async with judge_starts(site, "Strictest.") as store:
        assert statuses(store) == ["retired", "withdrawn", "live", "candidate"]
        live = (await store.approve("grounded", 4, "editor-1")).rubric
        assert (live.guideline, live.rules) == ("Strictest.", ("Check names.",))


async def test_fixing_a_word_in_the_settings_keeps_what_was_approved_elsewhere(site, caplog):
    async with judge_starts(site) as store:
        edit = await store.propose_guideline("grounded", f"{FIRST} Mere praise needs no support.", "editor-1")
        await store.approve("grounded", edit.number, "editor-1")
    async with judge_starts(site, FIRST.replace("does not", "fails to")) as store:
        (candidate,) = store.history.candidates()
        assert (
            candidate.rubric.guideline == "Fail if the context fails to support the text. Mere praise needs no support."
        )
        await store.reject("grounded", candidate.number, "editor-1")
        await store.approve("grounded", (await store.propose_guideline("grounded", "Other words.", "e")).number, "e")
    async with judge_starts(site, FIRST.replace("does not", "cannot")) as store:
        assert not store.history.candidates()
    assert "these settings differ in its guideline" in caplog.text


async def test_a_model_a_scale_a_removal_and_a_relaxed_rule_wait_and_what_is_new_does_not(site):
    site.configure(
        criteria={"clear": {"guideline": "Fail if unclear."}}, gate={"blocked_phrases": ["old"], "max_chars": 90}
    )
    async with judge_starts(site):
        pass
    site.configure(
        criteria={
            "clear": None,
            "grounded": {"scale": [1, 5], "pass_mark": 3},
            "safe": {"guideline": "Fail if unsafe."},
        },
        models={"judge": {"name": "newer"}},
        gate={"blocked_phrases": ["new"], "max_chars": 200},
    )
    async with site.runtime() as command:
        assert list((await open_rubrics(command)).history.live) == ["grounded", "clear"]
    async with judge_starts(site) as store:
        history = store.history
        assert {name: (each.model, each.scale) for name, each in history.live.items()} == {
            "grounded": ("scripted", None),
            "clear": ("scripted", None),
            "safe": ("newer", None),
        }
        assert (history.product_rules.blocked_phrases, history.product_rules.max_chars) == (["old", "new"], 90)
        other = await add_rule(store, "Not from the settings.")

        approved = await site.run("rubric", "approve", "--all", "--by", "deploy", "--json")
        await store.follower.catch_up()
        assert {each["criterion"] for each in approved.json} == {"grounded", "clear", PRODUCT_RULES}
        assert {name: (each.model, each.scale) for name, each in history.live.items()} == {
            "grounded": ("newer", (1, 5)),
            "safe": ("newer", None),
        }
        assert (history.product_rules.blocked_phrases, history.product_rules.max_chars) == (["new"], 200)
        assert history.candidates() == [other]
        assert (await store.rollback("clear", "editor-1")).rubric == history.live["clear"]


async def test_another_role_proposes_no_model_and_a_judge_names_the_model_of_what_it_adds(site):
    async with judge_starts(site):
        pass
    site.configure(criteria={"safe": {"guideline": "Fail if unsafe."}}, models={"judge": {"name": "the console's"}})
    async with site.runtime() as console:
        await (await startup_of(console, as_judge=False)).propose()
        assert console.rubrics.history.live["safe"].model is None
    site.configure(models={"judge": None})
    async with judge_starts(site) as store:
        assert (store.history.live["safe"].model, store.history.candidates()) == ("scripted", [])


async def test_edits_go_live_at_once_only_on_the_embedded_broker_before_any_label(site):
    async def live_after_start(guideline, broker):
        site.configure(criteria={"grounded": {"guideline": guideline}})
        async with site.runtime() as process:
            process.broker = broker
            await (await startup_of(process, as_judge=True)).propose()
            return process.rubrics.history.live["grounded"].guideline

    assert [await live_after_start(words, "own") for words in ("A.", "B.", "A.")] == ["A.", "B.", "A."]
    assert await live_after_start("B.", "embedded") == "A."
    await site.publish("labels", {"item_id": "a", "criterion": "grounded", "rater": "rater-1", "label": "pass"})
    assert await live_after_start("C.", "own") == "A."


async def deploy(site):
    """The history after a deploy script has approved what the settings propose."""
    async with site.runtime() as process:
        startup = await startup_of(process, as_judge=True)
        await startup.propose()
        while proposed := startup.proposed():
            await process.rubrics.approve(proposed[0].rubric.criterion, proposed[0].number, "deploy")
        return process.rubrics.history


async def test_an_old_file_with_one_edit_undoes_nothing_that_was_approved_since(site):
    site.configure(criteria={"tone": {"guideline": "1 is cold.", "scale": [1, 5], "pass_mark": 3}})
    old = site.tables
    await deploy(site)
    site.configure(
        criteria={"tone": {"pass_mark": 4}, "safe": {"guideline": "Fail if unsafe."}},
        models={"judge": {"name": "newer"}},
        gate={"blocked_phrases": ["one", "two"]},
    )
    await deploy(site)
    for edit in ({}, {"criteria": {"tone": {"guideline": "1 is icy."}}}, {"gate": {"max_chars": 120}}):
        site.tables = old
        site.configure(**edit)
        history = await deploy(site)

    tone, rules = history.live["tone"], history.product_rules
    assert (tone.guideline, tone.pass_mark, tone.model, "safe" in history.live) == ("1 is icy.", 4, "newer", True)
    assert (rules.blocked_phrases, rules.max_chars) == (["one", "two"], 120)


async def test_what_was_rolled_back_or_rejected_does_not_return_with_another_edit(site):
    site.configure(criteria={"tone": {"guideline": "Warm."}}, gate={"blocked_phrases": ["one"], "max_chars": 50})
    await deploy(site)
    site.configure(criteria={"tone": None}, gate={"blocked_phrases": []})
    async with judge_starts(site) as store:
        await store.approve("tone", 2, "editor-1")
        await store.rollback("tone", "editor-1")
        await store.reject(PRODUCT_RULES, 2, "editor-1")
    site.configure(criteria={"grounded": {"guideline": "Stricter."}}, gate={"max_chars": 60})
    history = await deploy(site)

    assert {name: each.guideline for name, each in history.live.items()} == {"grounded": "Stricter.", "tone": "Warm."}
    assert (history.product_rules.blocked_phrases, history.product_rules.max_chars) == (["one"], 60)


@pytest.mark.parametrize("stored_by_0_1", [False, True])
async def test_a_command_with_other_settings_before_the_first_judge_changes_nothing(site, stored_by_0_1):
    real = {"guideline": "1 is cold.", "scale": [1, 5], "pass_mark": 3, "required": True}
    if stored_by_0_1:
        words = Rubric(criterion="tone", guideline=real["guideline"])
        created = RubricEvent(criterion="tone", action="created", by="jurat.toml", version=1, step=0, rubric=words)
        await site.publish("rubrics", created)
    site.configure(criteria={"tone": real | {"guideline": "1 is icy.", "pass_mark": 2, "required": False}})
    async with site.runtime() as command:
        await open_rubrics(command)
    site.configure(criteria={"tone": real})
    async with judge_starts(site) as store:
        live = store.history.live["tone"]
        assert (live.guideline, live.pass_mark, live.required) == ("1 is cold.", 3, True)
        assert (live.version, store.history.candidates()) == (1 if stored_by_0_1 else 2, [])


async def test_the_last_required_criterion_cannot_be_relaxed(site):
    async with judge_starts(site) as store:
        advisory = await store.propose("grounded", lambda live: live.model_copy(update={"required": False}), "e")
        with pytest.raises(BadInput, match="no required criterion"):
            await store.approve("grounded", advisory.number, "editor-1")


async def test_of_two_approvals_at_once_one_takes_and_the_other_is_told_why(site):
    async with judge_starts(site) as one, judge_starts(site) as other:
        await asyncio.gather(add_rule(one, "A."), add_rule(other, "B."))
        results = await asyncio.gather(
            one.approve("grounded", 2, "editor-1"), other.approve("grounded", 3, "editor-2"), return_exceptions=True
        )
        (refusal,) = [each for each in results if isinstance(each, BadInput)]
        assert "no longer live" in str(refusal)
        assert statuses(one) == statuses(other)
        assert sorted(statuses(one)) == ["live", "retired", "stale"]


async def test_rollbacks_walk_back_and_two_at_once_undo_one_version(site):
    async with judge_starts(site) as store:
        for rule in ("A.", "B."):
            await store.approve("grounded", (await add_rule(store, rule)).number, "editor-1")
        both = [store.rollback("grounded", name, live=3) for name in ("editor-1", "editor-2")]
        assert sum(isinstance(each, BadInput) for each in await asyncio.gather(*both, return_exceptions=True)) == 1
        assert statuses(store) == ["retired", "live", "rolled_back"]
        assert (await store.rollback("grounded", "editor-1")).number == 1
        with pytest.raises(BadInput, match="no earlier version"):
            await store.rollback("grounded", "editor-1")
        with pytest.raises(BadInput, match="never been live"):
            await store.rollback("grounded", "editor-1", to=(await add_rule(store, "C.")).number)
        with pytest.raises(BadInput, match="needs the name"):
            await store.approve("grounded", 4, " ")


async def test_repeats_and_junk_change_nothing_and_an_unchanged_rubric_is_the_same_object(site):
    async with judge_starts(site) as store:
        first = store.history.live["grounded"]
        await add_rule(store, "A.")
        assert store.history.live["grounded"] is first
        await store.approve("grounded", 2, "editor-1")
        await store.rollback("grounded", "editor-1")
        values = [entry.value async for entry in (await site.kafka()).read(Topic.RUBRICS)]
        replay = RubricHistory()
        unknown = b'{"criterion": "other", "action": "approved", "by": "x", "version": 1}'
        replay.read([values[2], b"junk", None, unknown, *values, *values])
        assert list(replay.lineages) == ["grounded"]
        assert replay.lineage("grounded").events == store.history.lineage("grounded").events


async def test_the_first_judge_overrules_a_model_that_another_role_named(site):
    site.configure(models={"judge": {"name": "the monitor's"}})
    async with site.runtime() as monitor:
        await (await startup_of(monitor, as_judge=False, to_judge=True)).propose()
        assert monitor.rubrics.history.live["grounded"].model == "the monitor's"
    site.configure(models={"judge": None})
    async with judge_starts(site) as store:
        assert (store.history.live["grounded"].model, store.history.candidates()) == ("scripted", [])
