import re
from datetime import UTC, datetime

from jurat.console.app import build_app
from schemas.labels import Item, Label, Round, RoundItem
from tests.support.console import decision, open_console
from tests.support.site import Site

IDS = [f"hinting-id-{number}" for number in range(4)]


async def what_a_rater_is_shown(site, outcomes, others_label, queue, order):
    """Every response to a rater who labels a whole round and tries every route, and the sheet for outsiders."""
    decisions = [
        decision(id, f"Text {id[-1]}.", outcome, {"genre": "comedy"}, generator=f"{outcome}-writer", metadata=outcome)
        for id, outcome in zip(IDS, outcomes, strict=True)
    ]
    items = [Item.of(each) for each in decisions][::order]
    drawn = [RoundItem(item_id=i.item_id, attempt=i.attempt, stratum=i.outcome, weight=i.attempt + 1) for i in items]
    others = {"criterion": "grounded", "rater": "rater-2", "label": others_label, "rationale": others_label}
    await site.publish("decisions", *decisions)
    await site.publish("items", *items)
    await site.publish("rounds", Round(id="r", queue=queue, items=drawn, created_at=datetime(2026, 1, 5, tzinfo=UTC)))
    await site.publish("labels", *(Label(item_id=i.item_id, attempt=i.attempt, round="r", **others) for i in items))

    async with open_console(site) as console:
        rater, replies = await console.visitor("rater-1", "rater"), []
        while (page := await rater.get("/review")).task:
            replies += [page, await rater.label("fail"), await rater.label("fail", "Mine."), await rater.get(page.task)]
        for route in build_app(console.services).router.routes():
            path = re.sub(r"\{\w+\}", IDS[0], route.resource.canonical.replace("{version}", "1"))
            if path not in ("/healthz", "/metrics"):
                replies.append(await rater.request(route.method, f"{path}?id={IDS[0]}&round=r"))
        for attempt in (None, 0, 3):
            label = {"item_id": IDS[0], "attempt": attempt, "criterion": "grounded", "label": "pass"}
            replies.append(await rater.post("/v1/labels", json=label))
        sheet = await (await console.visitor("editor-1", "approver")).get("/rounds/sheet?round=r")
    return [
        (
            reply.status,
            {name: value for name, value in reply.headers.items() if name != "Date"},
            re.sub(r'"form_key" value="\w+"', "", reply.html),
        )
        for reply in (*replies, sheet)
    ]


async def test_no_response_open_to_a_rater_depends_on_the_verdict(site, tmp_path_factory, bootstrap, model):
    seen = await what_a_rater_is_shown(site, ["served", "served", "revised", "dropped"], "pass", "sample", 1)
    async with Site(tmp_path_factory.mktemp("other"), bootstrap, model.url) as other:
        opposite = await what_a_rater_is_shown(
            other, ["dropped", "revised", "dropped", "served"], "fail", "low_confidence", -1
        )

    assert seen == opposite
    everything = str(seen)
    assert all(f"Text {number}." in everything for number in range(4))
    assert not re.search("hinting-id|rater-2|The judge objects|earlier draft|-writer", everything)
