import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from jurat.cli.connect import configured_rubrics
from schemas.errors import BadInput
from schemas.topics import Topic
from workers.rubrics.history import RubricHistory
from workers.rubrics.startup import propose_settings

FIRST = "Fail if the context does not support the text."


@asynccontextmanager
async def judge_starts(site, guideline=None):
    """The history as a judge has it after start-up."""
    if guideline:
        site.configure(criteria={"grounded": {"guideline": guideline}})
    async with site.runtime() as process:
        await propose_settings(process.rubrics, process.settings, True, process.models.role("judge").name)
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
        stores = await asyncio.gather(*(configured_rubrics(process) for process in processes))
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


async def test_an_undecided_edit_follows_new_rules_and_leaves_with_its_guideline(site):
    async with judge_starts(site):
        pass
    async with judge_starts(site, "Stricter.") as store:
        await store.approve("grounded", (await add_rule(store, "Check names.")).number, "editor-1")
    async with judge_starts(site) as store:
        assert statuses(store) == ["retired", "withdrawn", "live", "candidate"]
        assert store.history.candidates()[0].rubric.rules == ("Check names.",)
    async with judge_starts(site, FIRST) as store:
        assert not store.history.candidates()


async def test_a_new_model_and_a_removed_criterion_are_recorded(site):
    site.configure(criteria={"clear": {"guideline": "Fail if unclear."}})
    async with judge_starts(site):
        pass
    site.configure(criteria={"clear": None}, models={"judge": {"name": "newer"}})
    async with site.runtime() as command:
        assert actions(await configured_rubrics(command), "clear") == ["created"]
    async with judge_starts(site) as store:
        assert (actions(store), actions(store, "clear")) == (["created", "model_changed"], ["created", "removed"])
        assert "newer, in place of scripted" in store.history.lineage("grounded").events[-1].note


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
