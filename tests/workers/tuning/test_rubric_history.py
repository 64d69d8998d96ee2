import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from monitoring.views.rubrics import RubricHistory
from schemas.errors import BadInput
from schemas.topics import Topic
from workers.rubrics import rubric_book

FIRST = "Fail if the context does not support the text."


@asynccontextmanager
async def judge_starts(site, guideline=None):
    """The history as a judge has it after start-up."""
    if guideline:
        site.configure(criteria={"grounded": {"guideline": guideline}})
    async with site.runtime() as runtime:
        runtime.vitals("judge")
        yield await runtime.shared(rubric_book)


def statuses(book):
    return [version.status for version in book.history.lineage("grounded").versions.values()]


def actions(book, criterion="grounded"):
    return [event.action for event in book.history.lineage(criterion).events]


async def add_rule(book, rule):
    return await book.propose(
        "grounded", lambda live: live.model_copy(update={"rules": (*live.rules, rule)}), "editor-1"
    )


async def test_workers_that_start_at_once_agree_on_one_version(site):
    await site.kafka()
    async with AsyncExitStack() as stack:
        runtimes = [await stack.enter_async_context(site.runtime()) for _ in range(4)]
        books = await asyncio.gather(*(runtime.shared(rubric_book) for runtime in runtimes))
        assert len({book.history.lineage("grounded").events[0].id for book in books}) == 1
        assert all(actions(book) == ["created"] for book in books)
        assert books[0].history.live["grounded"].guideline == FIRST


async def test_an_edited_guideline_waits_and_keeps_the_rules(site, caplog):
    async with judge_starts(site) as book:
        await book.approve("grounded", (await add_rule(book, "Check names.")).number, "editor-1")
    async with judge_starts(site, "Stricter.") as book:
        (candidate,) = book.history.candidates()
        assert (candidate.rubric.guideline, candidate.rubric.rules) == ("Stricter.", ("Check names.",))
        assert (candidate.number, candidate.rubric.guideline_version) == (3, 2)
        assert book.history.live["grounded"].guideline == FIRST
    assert "waits for approval" in caplog.text


@pytest.mark.parametrize("fate", ["waiting", "approved", "rejected", "rolled back", "edited since"])
async def test_a_restart_does_not_propose_the_same_edit_again(site, fate):
    async with judge_starts(site):
        pass
    async with judge_starts(site, "Stricter.") as book:
        if fate in ("approved", "rolled back"):
            await book.approve("grounded", 2, "editor-1")
        if fate == "rolled back":
            await book.rollback("grounded", "editor-1")
        if fate == "rejected":
            await book.reject("grounded", 2, "editor-1")
        if fate == "edited since":
            await book.approve("grounded", (await book.propose_guideline("grounded", "Mine.", "e")).number, "e")
        before = actions(book)
    async with judge_starts(site) as book:
        assert actions(book) == before


async def test_an_undecided_edit_follows_new_rules_and_leaves_with_its_guideline(site):
    async with judge_starts(site):
        pass
    async with judge_starts(site, "Stricter.") as book:
        await book.approve("grounded", (await add_rule(book, "Check names.")).number, "editor-1")
    async with judge_starts(site) as book:
        assert statuses(book) == ["retired", "withdrawn", "live", "candidate"]
        assert book.history.candidates()[0].rubric.rules == ("Check names.",)
    async with judge_starts(site, FIRST) as book:
        assert not book.history.candidates()


async def test_a_new_model_and_a_removed_criterion_are_recorded(site):
    site.configure(criteria={"clear": {"guideline": "Fail if unclear."}})
    async with judge_starts(site):
        pass
    site.configure(criteria={"clear": None}, models={"judge": {"name": "newer"}})
    async with site.runtime() as command:
        assert actions(await command.shared(rubric_book), "clear") == ["created"]
    async with judge_starts(site) as book:
        assert (actions(book), actions(book, "clear")) == (["created", "model_changed"], ["created", "removed"])
        assert "newer, in place of scripted" in book.history.lineage("grounded").events[-1].note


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
    async with judge_starts(site) as book:
        for rule in ("A.", "B."):
            await book.approve("grounded", (await add_rule(book, rule)).number, "editor-1")
        both = [book.rollback("grounded", name, live=3) for name in ("editor-1", "editor-2")]
        assert sum(isinstance(each, BadInput) for each in await asyncio.gather(*both, return_exceptions=True)) == 1
        assert statuses(book) == ["retired", "live", "rolled_back"]
        assert (await book.rollback("grounded", "editor-1")).number == 1
        with pytest.raises(BadInput, match="no earlier version"):
            await book.rollback("grounded", "editor-1")
        with pytest.raises(BadInput, match="never been live"):
            await book.rollback("grounded", "editor-1", to=(await add_rule(book, "C.")).number)
        with pytest.raises(BadInput, match="needs the name"):
            await book.approve("grounded", 4, " ")


async def test_repeats_and_junk_change_nothing_and_an_unchanged_rubric_is_the_same_object(site):
    async with judge_starts(site) as book:
        first = book.history.live["grounded"]
        await add_rule(book, "A.")
        assert book.history.live["grounded"] is first
        await book.approve("grounded", 2, "editor-1")
        await book.rollback("grounded", "editor-1")
        values = [entry.value async for entry in (await site.kafka()).read(Topic.RUBRICS)]
        replay = RubricHistory()
        unknown = b'{"criterion": "other", "action": "approved", "by": "x", "version": 1}'
        replay.read([values[2], b"junk", None, unknown, *values, *values])
        assert list(replay.lineages) == ["grounded"]
        assert replay.lineage("grounded").events == book.history.lineage("grounded").events
