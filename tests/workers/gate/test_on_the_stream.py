import asyncio
import json
import shutil
import subprocess
from collections import Counter

import pytest
from aiokafka import AIOKafkaProducer

from schemas.topics import Topic
from tests.support.scripted import by_marker
from tests.support.site import GATE, eventually
from workers.stream.status import backlog


async def test_texts_are_served_revised_or_dropped(site, model):
    running = await site.start(*GATE)
    await site.publish(
        "explanations",
        {"id": "good", "text": "Sound.", "metadata": {"arm": 2**70}},
        {"id": "mended", "text": "One FLAW.", "generator": "writer"},
        {"id": "hopeless", "text": "FLAW FLAW FLAW FLAW"},
    )
    decisions = {each["id"]: each for each in await site.read("decisions", 3, 30)}

    assert {id: (each["outcome"], each["text"], len(each["attempts"])) for id, each in decisions.items()} == {
        "good": ("served", "Sound.", 1),
        "mended": ("revised", "One mended.", 2),
        "hopeless": ("dropped", None, 4),
    }
    assert decisions["good"]["metadata"] == {"arm": 2**70}
    assert [attempt["author"] for attempt in decisions["mended"]["attempts"]] == ["writer", "scripted"]
    verdicts = await site.read("verdicts", 8)
    assert sorted((each["item_id"], each["attempt"]) for each in verdicts if each["criterion"] == "grounded") == sorted(
        (id, attempt["attempt"]) for id, each in decisions.items() for attempt in each["attempts"]
    )
    assert Counter(call.kind for call in model.calls) == {"verdict": 7 + 1, "revision": 4}
    assert await running.stop() == 0


def text(id, words=None):
    return json.dumps({"id": id, "text": words or f"Text of {id}."}).encode()


@pytest.mark.skipif(not shutil.which("kcat"), reason="kcat is not on PATH")
async def test_kcat_with_no_key_gets_its_decision(site, bootstrap):
    async with site.runtime(*GATE):
        kcat = ["kcat", "-q", "-b", bootstrap, "-t"]
        await asyncio.to_thread(
            subprocess.run, [*kcat, f"{site.prefix}.explanations", "-P"], input=text("a"), check=True
        )
        read = await asyncio.to_thread(subprocess.check_output, [*kcat, f"{site.prefix}.decisions", "-C", "-c", "1"])
    assert (json.loads(read)["id"], json.loads(read)["outcome"]) == ("a", "served")


async def test_bad_input_becomes_a_dead_letter_and_the_stream_goes_on(site):
    async with site.runtime(*GATE) as process:
        await process.kafka.producer.send_and_wait(f"{site.prefix}.explanations", None, b"tombstone")
        await site.publish(
            "explanations", b"\xff not JSON", b'{"id": "no-text"}', text("huge", "x" * 900_000), text("good")
        )
        letters = await site.read("dead-letters", 4)
        assert [each["id"] for each in await site.read("decisions", 1)] == ["good"]
    causes = {each["id"] or each["encoding"]: each["cause"] for each in letters}
    expected = {
        "utf-8": "tombstone",
        "base64": "not valid JSON",
        "no-text": "text: Field required",
        "huge": "too large",
    }
    assert all(cause in causes[name] for name, cause in expected.items()), causes


async def test_every_compression_and_only_committed_transactions_are_judged(site, bootstrap, model):
    topic = f"{site.prefix}.explanations"
    async with site.runtime(*GATE) as process:
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            async with AIOKafkaProducer(bootstrap_servers=bootstrap, compression_type=codec) as producer:
                await producer.send_and_wait(topic, text(codec, f"{codec} " * 200))
        async with AIOKafkaProducer(bootstrap_servers=bootstrap, transactional_id=site.prefix) as producer:
            async with producer.transaction():
                await producer.send_and_wait(topic, text("committed"), partition=0)
            await producer.begin_transaction()
            for partition in (0, 1):
                await producer.send_and_wait(topic, text("aborted"), partition=partition)
            await producer.abort_transaction()
            async with producer.transaction():
                await producer.send_and_wait(topic, text("last"), partition=0)
        decisions = await site.read("decisions", 6)

        async def drained():
            return (await backlog(process.kafka, "intake")).lag == 0

        await eventually(drained)
    assert {each["id"] for each in decisions} == {"gzip", "snappy", "lz4", "zstd", "committed", "last"}
    assert len(model.calls) == 6


async def test_a_repeat_costs_no_call_and_a_reused_id_is_refused_even_with_the_views_deleted(site, model):
    async with site.runtime(*GATE):
        await site.publish("explanations", text("a"))
        await site.read("decisions", 1)
    shutil.rmtree(site.folder / ".jurat" / "views")
    async with site.runtime(*GATE):
        await site.publish("explanations", text("a"), text("a", "Other words."), text("b"))
        await site.read("dead-letters", 1)
        await site.publish("explanations", {"id": "a", "text": "Text of a.", "prompt": "Another question?"})
        letter, asked_again = sorted(await site.read("dead-letters", 2), key=lambda each: "prompt" in each["original"])
        decisions = await site.read("decisions", 2)
    assert (letter["id"], json.loads(letter["original"])["text"]) == ("a", "Other words.")
    assert "already in use" in letter["cause"] == asked_again["cause"]
    assert sorted(each["id"] for each in decisions) == ["a", "b"]
    assert [call.text for call in model.calls] == ["Text of a.", "Text of b."]


async def test_the_first_submission_of_an_id_wins_though_the_second_would_pass_sooner(site):
    site.configure(kafka={"partitions": 1})
    async with site.runtime(*GATE):
        await site.publish("explanations", text("a", "FLAW FLAW"), text("a", "Sound."))
        (decision,) = await site.read("decisions", 1)
        (letter,) = await site.read("dead-letters", 1)
    assert (decision["text"], json.loads(letter["original"])["text"]) == ("mended mended", "Sound.")


async def test_a_dead_letter_does_not_claim_its_id(site, model):
    model.script = lambda call: "No idea." if call.text == "Odd." else by_marker(call)
    async with site.runtime(*GATE):
        await site.publish("explanations", text("a", "Odd."))
        (letter,) = await site.read("dead-letters", 1)
        await site.publish("explanations", text("a", "Plain."))
        (decision,) = await site.read("decisions", 1)
    assert "no verdict on grounded" in letter["cause"]
    assert decision["text"] == "Plain."


async def test_hundreds_of_calls_are_in_flight_and_never_more_than_allowed(site, model):
    site.configure(models={"default": {"concurrency": 300}})
    full = asyncio.Event()

    async def script(call):
        if model.in_flight == 300:
            full.set()
        await full.wait()
        return by_marker(call)

    model.script = script
    async with site.runtime(*GATE):
        await site.publish("explanations", *(text(f"t{number}") for number in range(700)))
        assert len(await site.read("decisions", 700)) == 700
    assert model.most_in_flight == 300


async def test_a_topic_that_is_made_anew_is_not_mistaken_for_the_old_one(site):
    async with site.runtime(*GATE):
        await site.publish("explanations", text("a"))
        await site.read("decisions", 1)
    kafka = await site.kafka()
    await kafka.admin.delete_topics([kafka.name(topic) for topic in Topic])

    async def gone():
        return not any(name.startswith(site.prefix) for name in await kafka.admin.list_topics())

    await eventually(gone)
    async with site.runtime(*GATE):
        result = await site.run("submit", "-", "--wait", stdin=text("a", "New words."))
    assert result.lines[0]["text"] == "New words."
