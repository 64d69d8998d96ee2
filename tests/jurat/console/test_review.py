import asyncio
from datetime import timedelta

from jurat.console.pages import review
from schemas.labels import Erasure, Item, Round, RoundItem, id_digest
from schemas.record import now
from tests.support.console import decision, open_console


def texts(count, **more):
    return [decision(f"id-{number}", f"Text {number}.", **more) for number in range(count)]


async def test_each_draft_gets_its_panel_and_no_more(site):
    async with open_console(site) as console:
        round = await console.round_of(*texts(3), decision("mended", "Mended.", "revised"), raters=2)
        raters = [await console.visitor(f"rater-{number}", "rater") for number in (1, 2, 3)]

        async def work(rater):
            while (await rater.get("/review")).task:
                await rater.label()

        await asyncio.gather(*map(work, raters))
    labels = await site.read("labels")
    wanted = [(each.item_id, each.attempt, each.weight, round.id, 1) for each in round.items] * 2
    fields = ("item_id", "attempt", "weight", "round", "guideline_version")
    assert sorted(tuple(each[name] for name in fields) for each in labels) == sorted(wanted)
    assert len({(each["item_id"], each["rater"]) for each in labels}) == 8


async def test_a_fail_needs_a_rationale_and_what_was_typed_is_kept(site):
    site.configure(criteria={"tone": {"guideline": "5 is warm.", "scale": [1, 5], "pass_mark": 3}})
    async with open_console(site) as console:
        await console.round_of(*texts(1))
        rater = await console.visitor("rater-1", "rater")
        for tone, cause in (("2", "needs a rationale"), ("9", "from 1 to 5")):
            page = await rater.label("fail", "It is made up.", **{"label.tone": tone, "note": "Odd."})
            assert (page.status, cause in page.words) == (400, True)
            assert ("It is made up." in page.words, "Odd." in page.words) == (True, True)
        assert (await rater.label("fail", "x" * 5000, **{"label.tone": "4"})).status == 400
        assert await site.read("labels") == []
        await rater.label("fail", "It is made up.", **{"label.tone": "4"})
    assert [(each["label"], each["rationale"]) for each in await site.read("labels")] == [
        ("fail", "It is made up."),
        (4, None),
    ]


async def test_answers_stay_on_the_page_when_kafka_does_not_confirm(site, monkeypatch):
    async with open_console(site) as console:
        await console.round_of(*texts(1))
        rater = await console.visitor("rater-1", "rater")
        await rater.get("/review")
        monkeypatch.setattr(review, "CONFIRM_SECONDS", 0.2)
        monkeypatch.setattr(console.process.kafka, "deliver", lambda messages: asyncio.Event().wait())
        page = await rater.label("fail", "A long thought.")
        monkeypatch.undo()
        assert (page.status, "Not saved" in page.words, "A long thought." in page.words) == (503, True, True)


async def test_a_rater_skips_corrects_and_flags(site):
    async with open_console(site) as console:
        await console.round_of(*texts(2), raters=1)
        one, other = await console.visitor("rater-1", "rater"), await console.visitor("rater-2", "rater")
        skipped = (await one.get("/review")).task
        second = (await one.post(skipped, {"skip": "yes", "note": "Word soup."})).task
        assert (await other.get("/review")).task == skipped != second
        assert "That is all" in (await one.label()).words

        assert second in (await one.get("/review/answers")).html
        assert 'value="pass" required data-key="p" checked' in (await one.get(second)).html
        await one.post(second, {"label.grounded": "fail", "rationale.grounded": "On reflection."})
        assert "On reflection." in (await one.get(second)).words

        editor = await console.visitor("editor-1", "approver")
        flags = await editor.get("/flags")
        assert "Word soup. rater-1" in flags.words
        edit = f"/rubrics/edit?criterion=grounded&flag={flags.field('flag')}"
        candidate = await editor.post(edit, {"guideline": "Fail word soup too.", "base": "1"})
        assert "grounded, version 2 candidate" in candidate.words
        assert "Became grounded version 2: editor-1" in (await editor.get("/flags")).words


async def test_an_unfinished_assignment_goes_to_someone_else_even_after_a_restart(site):
    async with open_console(site) as console:
        await console.round_of(*texts(1), raters=1)
        held = (await (await console.visitor("rater-1", "rater")).get("/review")).task
        await site.read("rounds", 2)
    later = timedelta()
    async with open_console(site, now=lambda: now() + later) as console:
        slow, other = await console.visitor("rater-1", "rater"), await console.visitor("rater-2", "rater")
        assert (await other.get("/review")).task is None
        later = timedelta(minutes=31)
        assert (await other.get("/review")).task == held
        assert (await slow.get("/review")).task is None
        await slow.post(held, {"label.grounded": "pass"})
    assert [each["rater"] for each in await site.read("labels")] == ["rater-1"]


async def test_samples_come_first_and_closed_or_erased_drafts_are_not_handed_out(site):
    async with open_console(site) as console:
        sample = await console.round_of(*texts(1))
        await site.publish("items", Item(item_id="made", text="A borderline case.", source="borderline"))
        await site.publish("rounds", Round(id="extra", queue="synthesised", items=[RoundItem(item_id="made")]))
        rater, editor = await console.visitor("rater-1", "rater"), await console.visitor("editor-1", "approver")
        assert "Text 0." in (await rater.sees("/review", "2 to go")).words
        await editor.post("/rounds/close", {"round": sample.id})
        page = await rater.label(note="About the erased one.")
        assert "That is all" in page.words
        assert [(each["item_id"], each["queue"]) for each in await site.read("labels")] == [("made", "synthesised")]

        await site.publish("items", Erasure(digest=id_digest("made").hex()))
        await editor.sees("/flags", "No flags")
        assert (await editor.get("/review")).task is None


async def test_a_rater_votes_blind_and_the_leaderboard_counts_it(site):
    pair = {"prompt": "Why?", "a": "A sound answer.", "b": "A poor answer.", "model_a": "strong", "model_b": "weak"}
    await site.publish("matches", *(pair | {"id": f"strong-vs-weak-{number}"} for number in range(3)))
    async with open_console(site) as console:
        rater = await console.visitor("rater-1", "rater")
        page = await rater.post("/vote", {"pair": (await rater.get("/vote")).field("pair"), "skip": "yes"})
        for _ in range(2):
            assert ("strong" in page.html, "weak" in page.html) == (False, False)
            choice = "first" if page.words.index("sound") < page.words.index("poor") else "second"
            page = await rater.post(
                "/vote", {"choice": choice} | {name: page.field(name) for name in ("pair", "skipped")}
            )
        assert "You have voted on 2 pairs" in page.words
        board = await (await console.visitor("editor-1", "approver")).sees("/leaderboard", "2 votes by people")
    assert board.words.index("strong") < board.words.index("weak")
    assert [(each["winner"], each["rater"]) for each in await site.read("votes")] == [("a", "rater-1")] * 2
