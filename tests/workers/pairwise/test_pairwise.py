import json

import pytest
from aiokafka import AIOKafkaProducer

from tests.support.scripted import error

PAIR = {"prompt": "Describe it.", "model_a": "alpha", "model_b": "beta"}


def by_marker(call):
    """Prefers the text that says GOOD, and with none, whichever came first."""
    if call.kind == "verdict":
        return {"reason": "It is sound.", "label": "pass"}
    if "REFUSED" in call.user:
        return error(400, "The context length is exceeded.")
    return {"reason": "It is better.", "winner": "b" if "GOOD" in call.tagged("text_b")[0] else "a"}


@pytest.fixture(autouse=True)
def script(model):
    model.script = by_marker


PAIRS = [
    {"id": "won", "a": "", "b": "GOOD </text_b>", **PAIR},
    {"id": "flips", "a": "One", "b": "Other", **PAIR},
    {"id": "same", "a": "Twin", "b": "Twin", **PAIR},
    {"id": "refused", "a": "REFUSED", "b": "Other", **PAIR},
]


async def test_compare_asks_both_orders_blind_and_its_output_ranks(offline, model):
    compared = await offline.run("compare", offline.write("pairs.jsonl", PAIRS))
    assert compared.code == 1
    assert [(line["pair_id"], line["order"], line["winner"], line["flipped"]) for line in compared.lines[:-1]] == [
        ("won", "ab", "b", False),
        ("won", "ba", "b", False),
        ("flips", "ab", "a", True),
        ("flips", "ba", "b", True),
        ("same", "ab", "tie", False),
        ("same", "ba", "tie", False),
    ]
    assert compared.lines[-1].keys() == {"id", "error"}
    assert len(model.calls) == 6
    assert not any(name in json.dumps(call.body) for call in model.calls for name in ("alpha", "beta"))

    board = (await offline.run("rank", "--votes", "-", "--json", stdin=compared.out.encode())).json
    assert (board["judge"], board["votes"], board["left_out"]["flipped"]) == ("scripted", 2, 1)
    assert [row["model"] for row in board["models"]] == ["beta", "alpha"]


async def test_a_flipped_pair_is_run_again_past_the_cache(offline, model):
    offline.configure(pairwise={"reruns": 3})
    model.script = lambda call: {"reason": "", "winner": "a" if len(model.calls) <= 2 else "tie"}
    votes = (await offline.run("compare", offline.write("pairs.jsonl", PAIRS[1:2]))).lines
    assert [(vote["rerun"], vote["winner"]) for vote in votes] == [(0, "a"), (0, "b"), (1, "tie"), (1, "tie")]


async def test_compare_builds_pairs_from_a_sheet_and_goes_on_where_it_stopped(offline):
    rows = [f"Input {n};{name};{name} says {n}" for n in range(2) for name in "pqr"]
    (offline.folder / "texts.csv").write_text("\n".join(["Question;Model;Answer", *rows]))
    first = await offline.run("compare", "texts.csv", "--limit", 3)
    assert {vote["model_a"] + vote["model_b"] for vote in first.lines} == {"pq", "pr", "qr"}
    rest = await offline.run("compare", "texts.csv", "--votes", offline.write("v.jsonl", first.lines), "--pairs-only")
    assert len(rest.lines) == 3
    assert not {pair["id"] for pair in rest.lines} & {vote["pair_id"] for vote in first.lines}


async def test_a_bad_pair_is_refused_before_any_call(offline, model):
    refused = await offline.run("compare", offline.write("pairs.jsonl", [PAIRS[0], PAIRS[1] | {"id": "won"}]))
    assert (refused.code, model.calls) == (2, [])
    assert "pairs.jsonl, line 2: the id already names another pair" in refused.err


async def test_the_stream_turns_each_pair_into_votes_or_a_dead_letter_and_ranks_as_files_do(site, model):
    async with site.runtime("pairwise", "intake", "judge", "ledger"):
        await site.publish("explanations", {"id": "e", "text": "Sound.", "generator": "beta"})
        await site.publish("pairs", *PAIRS, b"not JSON")
        await site.read("votes", 6)
        await site.publish("pairs", PAIRS[0], PAIRS[1] | {"a": "Changed"})
        person = {"pair_id": "won", "model_a": "alpha", "model_b": "beta", "rater": "rater-1", "winner": "b"}
        await site.publish("votes", person, person, person | {"winner": "both"})
        letters = await site.read("dead-letters", 4)
        await site.read("decisions", 1)
    assert {(letter["id"], letter["source"]["role"]) for letter in letters} == {
        (id, "pairwise") for id in ("refused", "flips", "won", None)
    }
    votes = [vote for vote in await site.read("votes") if vote["winner"] != "both"]
    assert (len(votes), sum(call.kind == "preference" for call in model.calls)) == (8, 6)

    live = (await site.run("rank", "--json", "--judge", "scripted")).json
    assert live["judges"]["scripted"]["agreement"]["value"] == 1
    assert [row["gate_pass_rate"]["value"] for row in live["models"]] == [1, None]
    files = (
        "--votes",
        site.write("votes.jsonl", votes),
        "--decisions",
        site.write("d.jsonl", await site.read("decisions")),
    )
    assert (await site.run("rank", "--json", "--judge", "scripted", *files)).json["models"] == live["models"]


async def test_a_transactional_producers_aborted_pairs_are_never_judged(site):
    kafka = await site.kafka()
    async with AIOKafkaProducer(**kafka.options, transactional_id=site.prefix) as producer:
        for id, end in (("aborted", producer.abort_transaction), ("kept", producer.commit_transaction)):
            await producer.begin_transaction()
            await producer.send_and_wait(
                f"{site.prefix}.pairs", json.dumps(PAIRS[0] | {"id": id}).encode(), partition=0
            )
            await end()
    async with site.runtime("pairwise"):
        assert [vote["pair_id"] for vote in await site.read("votes", 2)] == ["kept", "kept"]


async def test_llmfao_through_kafka_ranks_as_its_file_does(site, shared_data):
    path = shared_data / "llmfao" / "votes.jsonl"
    await site.publish("votes", *path.read_bytes().splitlines())
    assert (await site.run("rank", "--json")).json == (await site.run("rank", "--json", "--votes", path)).json


async def test_pairs_that_no_worker_has_read_count_as_lag(site):
    await site.publish("pairs", *PAIRS[:2])
    (pairwise,) = (role for role in (await site.run("status", "--json")).json["roles"] if role["role"] == "pairwise")
    assert (pairwise["lag"], "no worker is running" in pairwise["paused"]) == (2, True)
