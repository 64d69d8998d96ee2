"""What an approval does to the figures of earlier drafts, and to an open episode of drift."""

from jurat.cli.connect import open_models
from jurat.cli.versions import startup_of
from schemas.gate import Verdict
from schemas.labels import Item, Label
from schemas.topics import Topic
from tests.support.screens import trusting_small
from workers.monitor.alerts import label_events
from workers.monitor.episodes import announce
from workers.monitor.second_opinions import SecondOpinions
from workers.rubrics.merge import edited
from workers.rubrics.rubric_store import proposal


async def judge_started(process):
    await (await startup_of(process, as_judge=True)).propose()
    return process.rubrics


async def approve(store, **changes):
    version = await store.propose("grounded", lambda live: edited(live, changes), "editor-1")
    return (await store.approve("grounded", version.number, "editor-1")).number


async def labelled(process, name, version, answers, **who):
    """A draft for each pair of the judge's mark and three raters'."""
    items, labels = [], []
    for number, (said, people) in enumerate(answers):
        about = {"item_id": f"{name}-{number}", "criterion": "grounded"}
        verdict = Verdict(**about, **({"judge": "scripted"} | who), rubric_version=version, label=said)
        items.append(Item(item_id=about["item_id"], text=f"{name} {number}", outcome="served", verdicts=[verdict]))
        labels += [Label(**about, rater=f"rater-{each}", label=people) for each in (1, 2, 3)]
    await process.reviews.publish(Topic.ITEMS, items)
    await process.reviews.publish(Topic.LABELS, labels)


async def open_episodes(process):
    live, options = process.scorecard, await process.scorecard.options()
    await announce(live, await live.use(lambda joined: label_events(joined, options)))
    return live.reviews.view.open_episodes()


async def test_a_new_pass_mark_rescores_no_earlier_draft(site):
    site.configure(criteria={"grounded": {"scale": [1, 5], "pass_mark": 3}})
    async with site.runtime() as process:
        store = await judge_started(process)
        await labelled(process, "old", 1, [(3, 3)] * 10 + [(3, 2)] * 5 + [(2, 2)] * 5)
        before = await process.scorecard.report()
        version = await approve(store, pass_mark=4)
        after = await process.scorecard.report()
        assert before.criteria["grounded"].judges["scripted"].specificity.value == 0.5
        assert after.criteria["grounded"].judges["scripted"].specificity.value == 0.5
        assert after.bad_served == before.bad_served

        await labelled(process, "new", version, [(3, 3)] * 6 + [(4, 3)] * 2)
        judge = (await process.scorecard.report()).criteria["grounded"].judges["scripted"]
        assert (judge.specificity.value, judge.versions["1"].specificity.value) == (0.75, 0.5)


async def test_drift_outlives_an_edit_that_does_not_answer_it_and_ends_with_its_retune(site):
    blind = [("pass", "fail"), ("pass", "pass")] * 30
    async with site.runtime() as process:
        store = await judge_started(process)
        await labelled(process, "blind", 1, blind)
        (episode,) = await open_episodes(process)
        tuned = store.history.live["grounded"].model_copy(update={"rules": ("Check names.",)})
        await store.write(
            "grounded", lambda past: proposal(past, tuned, 1, "tuning", "retune", "", episodes=[episode.episode])
        )

        edit = await approve(store, guideline="Fail if the context does not back the text.")
        assert await open_episodes(process) == [episode]
        await labelled(process, "still-blind", edit, blind)
        assert await open_episodes(process) == [episode]

        live = (await store.approve("grounded", 2, "editor-1")).rubric
        assert (live.guideline, live.rules) == ("Fail if the context does not back the text.", ("Check names.",))
        assert await open_episodes(process) == []


async def test_a_screens_verdict_gets_no_confidence_from_the_judges_samples(site, model):
    async with site.runtime() as process, open_models(site.settings, ["judge", "meta_judge"]) as models:
        store, live = await judge_started(process), process.scorecard
        await labelled(process, "screened", 1, [("fail", "pass")], judge="learned", in_place_of="scripted")
        await labelled(process, "judged", 1, [("pass", "pass")])
        await live.catch_up()
        await SecondOpinions(process.kafka, live, store.history.live, models).work()
        cases = await live.use(lambda joined: joined.scorecard.cases("grounded"))
    measured = {each.item_id: each.confidence for case in cases for each in case.verdicts.values()}
    assert measured == {"screened-0": None, "judged-0": 1}
    assert {call.text for call in model.calls} == {"judged 0"}


async def test_labels_on_the_drafts_of_screens_that_were_taken_off_are_not_held_against_the_judge(site):
    blind, by_screens = [("pass", "fail"), ("pass", "pass")] * 30, {"judge": "small", "in_place_of": "scripted"}
    async with site.runtime() as process:
        store = await judge_started(process)
        screened = await approve(store, screens=trusting_small())
        await labelled(process, "early", screened, blind, **by_screens)
        assert [each.rubric_version for each in await open_episodes(process)] == [screened]

        alone = await approve(store, screens=None)
        await labelled(process, "late", screened, blind, **by_screens)
        assert await open_episodes(process) == []
        assert store.history.lineage("grounded").unanswered == [1, screened, alone]

        await labelled(process, "judged", alone, blind)
        assert [each.rubric_version for each in await open_episodes(process)] == [alone]
