"""What becomes of an erased id's input, wherever it was when the id was erased."""

import asyncio

from schemas.dead_letters import ERASED
from schemas.gate import Attempt, Critique, Decision, Draft, Explanation
from schemas.pairs import Pair
from schemas.topics import Topic
from tests.support.console import decision, open_console
from tests.support.scripted import by_marker, error, never
from tests.support.site import GATE, eventually
from workers.archive.erase import erase
from workers.gate.ledger import proposal
from workers.stream.kafka import Outgoing
from workers.stream.status import read_status

SECRET = "watched at night"


def secret(id, text="Words."):
    return {"id": id, "text": text, "context": SECRET}


def pair(id):
    return {"id": id, "a": "A.", "b": "B.", "model_a": "x", "model_b": "y", "context": SECRET}


async def test_input_at_any_stage_ends_in_a_letter_with_only_its_id_and_costs_no_call(site, model):
    kafka = await site.kafka()
    attempts = [Attempt(attempt=0, text="Words.", author=None, verdicts=[], failed=["grounded"])]
    draft = Draft(explanation=Explanation(**secret("draft")))
    critique = Critique(explanation=Explanation(**secret("critique")), attempts=attempts)
    passed = Decision(id="proposal", outcome="served", text="Words.", attempts=attempts, context=SECRET)
    await site.publish("explanations", secret("new"), secret("blank", ""), b'{"id": "broken", %b' % SECRET.encode())
    await site.publish("pairs", pair("pair"))
    await kafka.deliver(
        [
            Outgoing(Topic.DRAFTS, draft.encode(), b"draft"),
            Outgoing(Topic.CRITIQUES, critique.encode(), b"critique"),
            Outgoing(Topic.MATCHES, Pair(**pair("match")).encode(), b"match"),
            proposal(kafka, passed),
        ]
    )
    ids = {"new", "blank", "broken", "pair", "match", "draft", "critique", "proposal"}
    await erase(kafka, ids)
    async with site.runtime(*GATE, "pairwise") as process:
        letters = await site.read("dead-letters", len(ids))
        assert process.votes.view.next_pair("rater-1", 3) is None
    assert {(each["id"], each["cause"], each["original"]) for each in letters} == {(id, ERASED, None) for id in ids}
    assert (model.calls, await site.read("decisions"), (await read_status(kafka)).dead_letters) == ([], [], 0)


async def test_no_route_shows_replays_or_waits_for_an_erased_id(site, model):
    def script(call):
        if call.text == "Slow.":
            return never(call)
        return error(400, "Refused.", "content_filter") if call.text == "Filtered." else by_marker(call)

    model.script = script
    async with open_console(site, *GATE) as console:
        editor = await console.visitor("editor-1", "approver")
        await console.decide(decision("decided", "Words.", context=SECRET))
        await site.publish("explanations", secret("letter", "Filtered."), {"id": "kept", "text": ""})
        await site.read("dead-letters", 2)
        waiting = asyncio.create_task(editor.post("/v1/explanations?wait=20", json=secret("slow", "Slow.")))
        await eventually(lambda: any(call.text == "Slow." for call in model.calls))
        await editor.sees("/pipeline", SECRET)

        await erase(console.process.kafka, {"decided", "letter", "slow"})
        calls = len(model.calls)
        assert (await waiting).status == 410
        assert (await site.read("dead-letters", 3))[-1]["cause"] == ERASED
        replies = [
            await editor.get("/v1/decisions/decided"),
            await editor.post("/v1/explanations", json=secret("decided")),
            await editor.post("/v1/explanations", json=[secret("letter")]),
            await editor.post("/v1/explanations?wait", json=secret("decided")),
        ]
        assert [each.status for each in replies] == [410] * 4
        assert len(model.calls) == calls

        batch, refused = [secret("decided"), {"id": "other", "text": "Other."}], {"id": "decided", "error": ERASED}
        accepted = await editor.post("/v1/explanations", json=batch)
        assert accepted.json == {"accepted": 1, "ids": ["other"], "refused": [refused]}
        first, second = (await editor.post("/v1/explanations?wait", json=batch)).json
        assert (first, second["text"]) == (refused, "Other.")

        submitted, listed = await asyncio.gather(
            site.run("submit", site.write("batch.jsonl", batch), "--wait"), site.run("dead-letters", "list", "--json")
        )
        assert (submitted.code, submitted.lines) == (1, [refused, second])
        assert [each["id"] for each in listed.json] == ["kept"]
        await editor.sees("/pipeline", "1 not replayed")
        assert SECRET not in (await editor.get("/pipeline")).words
    assert (await site.run("dead-letters", "replay")).out == "Replayed 1.\n"
    assert sum(each.get("context") == SECRET for each in await site.read("explanations")) == 2
