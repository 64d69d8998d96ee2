"""A label is about a text, on real Kafka. test_label_model.py tries the same rules in many more orders."""

import gzip
import json
import shutil
from datetime import timedelta
from itertools import islice

import pytest

from schemas.errors import BadInput
from schemas.labels import Label
from schemas.record import now
from schemas.topics import Topic
from tests.support.console import decision, open_console
from tests.support.panels import label
from tests.support.site import GATE, eventually
from workers.review.imports import import_labels
from workers.review.rounds import start_round
from workers.runtime.clock import milliseconds
from workers.stream.kafka import Outgoing
from workers.tuning.benchmark import live_labelled


async def figures(process):
    await process.scorecard.catch_up()
    return (await process.scorecard.report()).criteria["grounded"].judges["scripted"]


async def labelled(process):
    return [(item.text, each.rater, each.label) for item, each in await live_labelled(process.scorecard)]


@pytest.mark.parametrize("naming", ["text", "first"])
async def test_labels_on_submitted_texts_do_not_pass_to_their_revisions(site, model, shared_data, naming):
    """The judge catches four in five of the summaries that DeFacto's raters failed, and passes every revision."""
    folder = shared_data / "defacto"
    with gzip.open(folder / "items.jsonl.gz") as texts, (folder / "labels.jsonl").open() as rows:
        items, people = (list(map(json.loads, islice(file, 120))) for file in (texts, rows))
    text_of = {item["id"]: item["text"] for item in items}
    bad = [text_of[row["item_id"]] for row in people if row["label"] == "fail"]
    caught = {text for number, text in enumerate(bad) if number % 5 != 4}

    def script(call):
        if call.kind == "revision":
            return {"text": f"Reports differ, but: {call.text}"}
        return {"reason": "As scripted.", "label": "fail" if call.text in caught else "pass"}

    model.script = script
    labels = [Label(**row | {"criterion": "grounded"}) for row in people]
    async with site.runtime(*GATE) as process:
        await site.publish("explanations", *items)
        await site.read("decisions", 120)
        if naming == "text":
            labels = [each.model_copy(update={"text": text_of[each.item_id]}) for each in labels]
        else:
            with pytest.raises(BadInput, match=f"the labels of {len(caught)} ids"):
                await import_labels(process.scorecard, labels)
            assert await site.read("labels") == []
        await import_labels(process.scorecard, labels, None if naming == "text" else naming)
        found, benchmark = await figures(process), await labelled(process)

    assert (found.specificity.value, found.recall.value) == (pytest.approx(len(caught) / len(bad)), 1)
    assert {text for text, _, _ in benchmark} == set(text_of.values())


async def test_an_import_asks_which_draft_counts_what_matches_nothing_and_keeps_a_correction(site):
    await site.publish("decisions", decision("a", "The revision.", "revised"))
    path = site.write("labels.jsonl", [label("a", "fail"), label("a", "pass", "rater-2", text="Never written.")])
    refused = await site.run("labels", "import", path)
    assert (refused.code, "--draft first" in refused.err, await site.read("labels")) == (2, True, [])

    first = await site.run("labels", "import", path, "--draft", "first")
    assert "2 new, 0 unchanged, 0 replaced. 1 label matches no draft" in first.err
    await site.publish("labels", label("a", "pass", "RATER-1", attempt=0))
    again = await site.run("labels", "import", path, "--draft", "first")
    assert "0 new, 1 unchanged, 0 replaced, 1 left out because the rater has corrected" in again.err

    report = (await site.run("report", "--json")).json
    assert report["unmatched_labels"]["causes"] == {"unknown_text": 1}
    assert report["criteria"]["grounded"]["judges"]["scripted"]["confusion"]["counts"] == [[0, 1], [0, 0]]


async def test_a_reused_id_keeps_both_texts_and_answers_with_the_new_decision(site):
    site.configure(kafka={"retention_days": 30}, review={"every_days": 0})
    then = now() - timedelta(days=30, hours=1)
    old = decision("a", "The old text.", "dropped", decided_at=then)
    given = Outgoing(Topic.LABELS, json.dumps(label("a", "fail")).encode(), None, (), milliseconds(then) + 1000)
    await (await site.kafka()).deliver([Outgoing(Topic.DECISIONS, old.encode(), b"a", (), milliseconds(then)), given])
    both = [("The old text.", "rater-1", "fail"), ("The new text.", "rater-1", "pass")]

    async with open_console(site, *GATE, "monitor") as console:
        await site.read("items", 1)
        editor = await console.visitor("editor-1", "approver")
        new = await editor.post("/v1/explanations?wait", json={"id": "a", "text": "The new text."})
        assert (new.status, new.json["text"]) == (200, "The new text.")
        assert (await editor.get("/v1/decisions/a")).json["text"] == "The new text."
        await site.publish("labels", label("a", "pass"))
        assert await labelled(console.process) == both
        assert sum(tally.count for tally in console.process.traffic.view.tallies()) == 2
        page = (await editor.get("/explanations?id=a")).words
        assert page.index("The new text.") < page.index("An earlier use of this id") < page.index("The old text.")
        await eventually(lambda: any(item.text == "The new text." for item in console.process.reviews.view.items()))

    shutil.rmtree(site.settings.data_dir)
    async with site.runtime() as process:
        assert await labelled(process) == both
        assert (await figures(process)).accuracy.value == 1


async def test_a_label_from_the_api_that_is_corrected_in_the_console_shows_once(site):
    async with open_console(site) as console:
        await console.round_of(decision("a", "A."))
        rater, editor = await console.visitor("rater-1", "rater"), await console.visitor("editor-1", "approver")
        task = (await rater.get("/review")).task
        answers = [
            await rater.post("/v1/labels", json=label(id, "fail", rationale="By the API.", text=text))
            for id, text in (("a", "A."), ("a", "Another."), ("unknown", "A."))
        ]
        assert [(each.status, each.json) for each in answers] == [(202, {"accepted": 1})] * 3
        await rater.post(task, {"label.grounded": "fail", "rationale.grounded": "By the console."})

        unmatched, _, drafts = (await editor.get("/explanations?id=a")).words.partition("First draft")
        assert (drafts.count("rater-1"), "By the console." in drafts, "Another." in unmatched) == (1, True, True)
        await editor.sees("/judge", "2 labels match no draft")


async def test_drawing_a_round_changes_no_figure_and_labelling_it_counts_no_text_twice(site):
    outcomes = {f"t{number}": "dropped" if number < 20 else "served" for number in range(100)}
    await site.publish("decisions", *(decision(id, f"Text {id}.", outcome) for id, outcome in outcomes.items()))
    marks = {id: "fail" if 4 <= number < 24 else "pass" for number, id in enumerate(outcomes)}
    await site.publish("labels", *(label(id, mark) for id, mark in marks.items()))
    async with site.runtime() as process:
        before = await figures(process)
        round = await start_round(process.scorecard, process.runtime.now, size=30)
        assert await figures(process) == before

        served = [each.item_id for each in round.items if each.stratum == "served"]
        await site.publish("labels", *(label(id, marks[id], "rater-2", round=round.id) for id in served))
        for found in (before, await figures(process)):
            assert (found.specificity.value, found.recall.value) == pytest.approx((0.8, 0.95))
