"""What Jurat 0.1.0 stored opens whole: its topics, its backup and its data_dir."""

import asyncio
import json
from urllib.parse import quote

from schemas.access import Grant, GrantEvent
from schemas.assignments import Assignment, Closure, Flag, Skip
from schemas.dead_letters import DeadLetter, Replayed
from schemas.drift import DriftEvent, FrozenSetRun
from schemas.gate import Critique, Decision, Draft, Explanation, Verdict
from schemas.labels import Erasure, Finding, Item, Label, Round
from schemas.pairs import Pair, Vote
from schemas.rubrics import RubricEvent, ShadowVerdict
from schemas.status import Heartbeat
from tests.support import blind_spots, released
from tests.support.console import Visitor, open_console
from tests.support.site import GATE

BY_KIND = {
    "grant": Grant,
    "used": GrantEvent,
    "revoked": GrantEvent,
    "round": Round,
    "assignment": Assignment,
    "skip": Skip,
    "flag": Flag,
    "flag_closed": Closure,
    "round_closed": Closure,
    "item": Item,
    "finding": Finding,
    "frozen_set": FrozenSetRun,
    "erasure": Erasure,
    "event": RubricEvent,
}
BY_TOPIC = {
    "explanations": Explanation,
    "drafts": Draft,
    "critiques": Critique,
    "proposals": Decision,
    "decisions": Decision,
    "verdicts": Verdict,
    "dead-letters": DeadLetter,
    "replays": Replayed,
    "status": Heartbeat,
    "labels": Label,
    "drift": DriftEvent,
    "shadow": ShadowVerdict,
    "pairs": Pair,
    "matches": Pair,
    "votes": Vote,
}


def pick(fields, names):
    return {name: fields[name] for name in names.split()}


def label_facts(labels):
    """Weights count only in round-1: 0.1.0 wrongly lent those of round-2 to older labels."""
    return {
        f"{each['item_id']} {each['criterion']} {each['rater']}": pick(each, "label rationale attempt")
        | (pick(each, "round weight") if each["round"] == "round-1" else {})
        for each in labels
    } | {"count": len(labels)}


def report_facts(report):
    """Counts, and the figures that no weight of round-2 enters."""
    grounded, tone = report["criteria"]["grounded"], report["criteria"]["tone"]
    first_round = grounded["judges"]["scripted"]["rounds"]["round-1"]
    return {
        "sizes": [pick(each, "items labels tied") for each in (grounded, tone)],
        "confusion": {name: judge["confusion"]["counts"] for name, judge in grounded["judges"].items()},
        "round-1": {name: first_round[name]["value"] for name in ("specificity", "recall", "reasoning_agreement")},
        "tone": [tone["judges"]["scripted"]["mae"]["value"], tone["humans"]["alpha"]["value"]],
    }


def rubric_facts(versions):
    return [
        pick(each, "criterion version status base definition evidence") | {"by": each["proposed"]["by"]}
        for each in versions
    ]


def rank_facts(board):
    return pick(board, "votes head_to_head") | {
        "models": {row["model"]: pick(row, "wins ties losses") for row in board["models"]},
        "judge": pick(board["judges"]["scripted"], "votes consistent"),
    }


def token_facts(tokens):
    """Whether the first approver's token has lapsed depends on the date."""
    return [pick(each, "id name role" + " state" * (each["name"] != "first-approver")) for each in tokens]


# For each file of expected/: the command that printed it, and the facts in it that no later version may change.
ANSWERS = {
    "report.json": ("report --json", report_facts),
    "labels-export.jsonl": ("labels export", label_facts),
    "rank.json": ("rank --json", rank_facts),
    "rubric-list.json": ("rubric list --json", rubric_facts),
    "token-list.json": ("token list --all --json", token_facts),
    "rubric-export.json": (
        "rubric export",
        lambda live: {name: each["definition"] for name, each in live["criteria"].items()},
    ),
    "benchmark-show.json": (
        "benchmark show --json",
        lambda shown: {name: pick(each, "fails passes sources splits") for name, each in shown["criteria"].items()},
    ),
    "review-list.json": (
        "review list --json",
        lambda rounds: [pick(each, "id state drafts finished answers wanted by_rater") for each in rounds],
    ),
    "dead-letters-list.json": (
        "dead-letters list --json",
        lambda letters: [pick(each, "id cause original encoding") for each in letters],
    ),
}


def narrowed(found, saved):
    """`found` without the fields that were added since `saved` was written."""
    if isinstance(found, dict) and isinstance(saved, dict):
        return {name: narrowed(value, saved[name]) for name, value in found.items() if name in saved}
    if isinstance(found, list) and isinstance(saved, list) and len(found) == len(saved):
        return list(map(narrowed, found, saved))
    return found


async def assert_answers_as_released(site, names):
    async def check(name):
        command, facts = ANSWERS[name]
        finished = await site.run(*command.split())
        assert finished.code == 0, finished.err
        expected = facts(released.saved(f"expected/{name}"))
        assert narrowed(facts(released.parse(name, finished.out)), expected) == expected, command

    await asyncio.gather(*map(check, names))


def script(call):
    """The judge fails hype or vagueness only where its rubric has the rule, and a revision takes the hype out."""
    if call.kind == "revision":
        return {"text": call.text.replace(f", {blind_spots.FLAWS['hype']}", "")}
    if "5 is warm" in call.system:
        return {"reason": "It is friendly.", "label": 4}
    return blind_spots.script(call)


async def assert_work_in_flight_is_decided(site):
    """Version 1 of `grounded` would serve the hyped draft, and the waiting version 4 would fail the vague text."""
    before = [record for record in released.saved("records.jsonl.gz") if record["topic"] == "decisions"]
    decisions = await site.read("decisions", len(before) + 3)
    assert len(decisions) == len({each["id"] for each in decisions}) == len(before) + 3
    waited = [each for each in decisions if each["id"].startswith("waiting-")]
    assert {each["id"]: each["outcome"] for each in waited} == {
        "waiting-explanation": "served",
        "waiting-draft": "revised",
        "waiting-critique": "revised",
    }
    verdicts = [verdict for each in waited for attempt in each["attempts"] for verdict in attempt["verdicts"]]
    assert {each["rubric_version"] for each in verdicts if each["criterion"] == "grounded"} == {2}


def test_every_record_decodes_with_all_of_its_fields():
    records = released.saved("records.jsonl.gz")
    assert {record["topic"] for record in records} == released.saved("topics.json").keys()
    for record in records:
        if not record["value"].endswith("not JSON"):
            fields = json.loads(record["value"])
            decoded = (BY_TOPIC.get(record["topic"]) or BY_KIND[fields["kind"]]).decode(record["value"].encode())
            assert narrowed(json.loads(decoded.encode()), fields) == fields


async def test_the_topics_give_the_same_answers_and_the_workers_carry_on(site, model):
    model.script = script
    await released.load(site)
    await assert_answers_as_released(site, ANSWERS)
    decisions, letters, rounds = [await site.read(topic) for topic in ("decisions", "dead-letters", "rounds")]

    async with open_console(site, *GATE, "monitor", "retune", "pairwise") as console:
        await assert_work_in_flight_is_decided(site)

        session, url = console.stranger.session, console.stranger.url
        holders = {name: Visitor(session, url, token) for name, token in released.saved("tokens.json").items()}
        for decision in decisions:
            reply = await holders[decision["generator"] or "writer-a"].get(f"/v1/decisions/{quote(decision['id'], '')}")
            if decision["id"] == "erased-1":
                assert reply.status == 410
            else:
                assert reply.json == decision
        assert (await holders["rater-4"].post("/v1/labels", json={})).status == 401
        assert (await holders["rater-3"].get("/review")).task == f"/review/{rounds[-1]['task']}"
        for approver in ("editor-1", "first-approver"):
            assert "The text is in German (rater-1)." in (await holders[approver].get("/flags")).words

        # Once a bad record at the end of a topic is a dead letter, all that lies before it has been read.
        checked = ("labels", "verdicts", "votes")
        for topic in checked:
            await site.publish(topic, b"the end")
        new_letters = (await site.read("dead-letters", len(letters) + len(checked)))[len(letters) :]
    assert [letter["original"] for letter in new_letters] == ["the end"] * len(checked)


async def test_the_backup_restores_under_a_new_prefix(site):
    released.configure(site)
    await site.kafka()
    restored = await site.run("restore", released.BACKUP)
    assert restored.code == 0, restored.err

    lines = released.saved(released.BACKUP.name)[1:-1]
    for topic in {line["topic"] for line in lines}:
        expected = [json.loads(line["value"]) for line in lines if line["topic"] == topic]
        found = await site.read(topic)
        if topic == "rubrics":
            # A restore writes the erasures anew, and then each criterion's events together.
            found, expected = (
                {each.get("digest") or each["id"]: each["kind"] == "erasure" or each for each in records}
                for records in (found, expected)
            )
        assert narrowed(found, expected) == expected
    await assert_answers_as_released(site, ["report.json", "labels-export.jsonl", "rubric-list.json"])


async def test_the_data_dir_opens(site, model):
    model.script = script
    await released.load_with_data_dir(site)
    await assert_answers_as_released(site, ["report.json", "labels-export.jsonl", "rank.json"])
    async with site.runtime(*GATE):
        await assert_work_in_flight_is_decided(site)
    assert not (site.settings.data_dir / "views" / site.prefix).exists()
    tuned = await site.run("tune", "--criterion", "grounded", "--dry-run", "--json")
    assert tuned.code == 0, tuned.err
    assert tuned.json["criteria"]["grounded"]["before"]["specificity"]["value"] == 1
