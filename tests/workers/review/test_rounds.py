from collections import Counter
from datetime import timedelta

import pytest

from schemas.errors import BadInput
from schemas.gate import RULES_JUDGE
from schemas.record import now
from tests.support.panels import decision, label
from workers.review.rounds import start_round
from workers.views.draw import draw_sample

OUTCOMES = ["served"] * 7 + ["revised"] * 2 + ["dropped"]


async def decide(site, ids):
    ages = (now() - timedelta(days=2), None, now() - timedelta(days=90), None, None)
    added = [age and age.isoformat() for age in ages]
    await site.publish("decisions", *(decision(n, OUTCOMES[n % 10], item_added_at=added[n // 10 % 5]) for n in ids))


async def test_a_round_is_stratified_seeded_and_weighted_back_to_every_draft(site):
    await decide(site, range(1000))
    async with site.runtime() as process:
        round = await start_round(process.scorecard, process.runtime.now, size=150, requested_by="editor-1")
        live, settings = process.scorecard, site.settings.review.model_copy(update={"size": 150})
        again, other = (
            draw_sample(live.traffic.view, round.model_copy(update={"seed": seed}), settings, 30)[0] for seed in (0, 1)
        )
        texts = {
            live.reviews.view.items(one.item_id)[0].text.split(" of")[0]
            for one in round.items
            if "served" not in one.stratum
        }

    strata = Counter(one.stratum for one in round.items)
    assert strata == {
        "served": 40,
        "served/new": 20,
        "revised": 20,
        "revised/new": 10,
        "dropped": 40,
        "dropped/new": 20,
    }
    assert sum(1 / one.probability for one in round.items) == pytest.approx(1000)
    assert sum(one.weight for one in round.items) == pytest.approx(1300)
    assert texts == {"Draft 1"}
    assert round.items == again.items != other.items


@pytest.mark.parametrize(
    ("drafts", "weights"),
    [
        ("last", {("judged", 1): 2, ("repeated", 1): 2}),
        ("all", {("judged", 0): 1, ("judged", 1): 1, ("repeated", 1): 1}),
    ],
)
async def test_a_round_draws_and_stands_for_only_what_a_judge_saw(site, drafts, weights):
    site.configure(review={"drafts": drafts})
    judged, repeated, blocked, mended, spoilt = (
        decision(id, "revised" if id == "mended" else "dropped")
        for id in ("judged", "repeated", "blocked", "mended", "spoilt")
    )
    repeated["attempts"][1]["text"] = repeated["attempts"][0]["text"]
    for attempt in (*blocked["attempts"], mended["attempts"][0], spoilt["attempts"][1]):
        attempt["verdicts"][0]["judge"] = RULES_JUDGE
    await site.publish("decisions", judged, repeated, blocked, mended, spoilt)
    async with site.runtime() as process:
        round = await start_round(process.scorecard, process.runtime.now)

    others = {("mended", 1): 1} | ({("spoilt", 0): 1} if drafts == "all" else {})
    assert {(one.item_id, one.attempt): one.weight for one in round.items} == weights | others


async def test_a_round_takes_only_what_was_decided_since_the_last(site):
    site.configure(review={"drafts": "all"})
    await decide(site, range(10))
    async with site.runtime() as process:
        first = await start_round(process.scorecard, process.runtime.now)
        with pytest.raises(BadInput, match="since the last round"):
            await start_round(process.scorecard, process.runtime.now)
        await decide(site, range(10, 12))
        second = await start_round(process.scorecard, process.runtime.now)

    assert Counter(one.stratum for one in first.items)["replaced/new"] == 3
    assert {one.item_id for one in second.items} == {"10", "11"}


async def test_the_schedule_starts_a_round(site):
    site.configure(review={"every_days": 1e-7})
    await decide(site, range(5))
    async with site.runtime("monitor"):
        (round,) = await site.read("rounds", 1)

    assert (round["cause"], len(round["items"])) == ("schedule", 5)


async def test_unsure_drafts_get_a_queue_whose_labels_stay_out_of_the_figures(site, model):
    site.configure(monitor={"confidence_share": 1})
    model.script = lambda call: {"reason": "Hm.", "label": "fail" if call.text.endswith("of 1.") else "pass"}
    async with site.runtime("monitor") as process:
        await site.publish("verdicts", b"{")
        await site.read("dead-letters", 1)
        await decide(site, range(3))
        (round,) = await site.read("rounds", 1)
        await site.publish("labels", label(1, "fail"), label(2, "pass"))
        live = process.scorecard
        await live.catch_up()
        figures = await live.report()

    assert (round["queue"], [one["item_id"] for one in round["items"]]) == ("low_confidence", ["1"])
    assert figures.criteria["grounded"].items == 1
