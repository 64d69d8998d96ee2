import asyncio
import gzip
import json

from openapi_spec_validator import validate

from jurat.console.api import explanations, labels
from jurat.console.api.bodies import BODY_BYTES, BODY_RECORDS
from schemas.labels import Erasure, id_digest
from tests.support.console import decision, open_console
from tests.support.scripted import by_marker, error
from tests.support.site import GATE

ONE, TWO = '{"id": "a", "text": "Süß."}', '{"id": 2, "text": "B.", "context": {"n": 12345678901234567890123}}'


async def test_a_body_is_one_record_an_array_or_lines_whatever_its_content_type(site):
    bodies = [f"[{ONE},\n {TWO}]", f"{ONE}\r\n\r\n{TWO}\n", f"{ONE}{TWO}", f"\ufeff{ONE}\n{TWO}"]
    async with open_console(site) as console:
        post = console.stranger.post
        for body, kind in zip(
            bodies, ("application/json", "text/plain", "application/x-www-form-urlencoded", ""), strict=True
        ):
            reply = await post("/v1/explanations", body.encode(), headers={"Content-Type": kind})
            assert (reply.status, reply.json) == (202, {"accepted": 2, "ids": ["a", "2"]})
        zipped = await post("/v1/explanations", gzip.compress(ONE.encode()), headers={"Content-Encoding": "gzip"})
        assert zipped.json["ids"] == ["a"]
    published = await site.read("explanations")
    assert sorted(each["text"] for each in published) == ["B."] * 4 + ["Süß."] * 5
    assert {each["context"]["n"] for each in published if each["context"]} == {12345678901234567890123}


async def test_a_bad_body_is_refused_whole_with_its_cause(site):
    cases = {
        b"": (400, "no records"),
        b"{nope": (400, "not valid JSON"),
        b'{"id": "a", "text": "\xff"}': (400, "not UTF-8"),
        b'{"id": "a", "text": "A", "context": NaN}': (400, "NaN"),
        b'{"id": "a", "text": "A", "context": "\\ud800"}': (400, "surrogate"),
        f'{ONE}\n{{"id": "b", "text": " "}}'.encode(): (400, "record 2: text: is blank"),
        b'{"id": "a", "text": "A", "context": ' + b"[" * 100 + b"]" * 100 + b"}": (400, "nested deeper"),
        b"[" * 100_000: (400, "nested deeper"),
        json.dumps({"id": "a", "text": "A", "context": "x" * 600_000}).encode(): (400, "too large"),
        ONE.encode() * (BODY_RECORDS + 1): (413, "10,000 records"),
        b" " * (BODY_BYTES + 1): (413, "size"),
    }
    async with open_console(site) as console:
        for body, (status, cause) in cases.items():
            reply = await console.stranger.post("/v1/explanations", body)
            assert (reply.status, cause in reply.json["error"]) == (status, True), reply.json
        assert (await console.stranger.post("/v1/explanations?wait=soon", ONE)).status == 400
        assert (
            await console.stranger.post("/v1/explanations", ONE, headers={"Content-Encoding": "gzip"})
        ).status == 400
    assert await site.read("explanations") == []


async def test_wait_gives_each_ending_in_order(site, model):
    release = asyncio.Event()

    async def script(call):
        if call.text == "Slow.":
            await release.wait()
        return error(400, "Refused.", "content_filter") if call.text == "Filtered." else by_marker(call)

    model.script = script
    async with open_console(site, *GATE) as console:

        async def submit(body, wait="true"):
            return await console.stranger.post(f"/v1/explanations?wait={wait}", json=body)

        first = await submit({"id": "one", "text": "One FLAW."})
        assert (first.status, first.json["outcome"], first.json["text"]) == (200, "revised", "One mended.")
        calls = len(model.calls)
        assert (await submit({"id": "one", "text": "One FLAW."})).json == first.json
        assert (await submit({"id": "one", "text": "Another."})).status == 409
        assert len(model.calls) == calls
        assert (await submit({"id": "filtered", "text": "Filtered."})).status == 422

        batch = await submit([{"id": id, "text": text} for id, text in (("x", "X."), ("one", "No."), ("y", "Y."))])
        assert [(each["id"], "error" in each) for each in batch.json] == [("x", False), ("one", True), ("y", False)]

        late = await submit({"id": "slow", "text": "Slow."}, wait=0.2)
        assert (late.status, late.json) == (202, {"id": "slow", "pending": True})
        together = asyncio.gather(*(submit({"id": "slow", "text": "Slow."}) for _ in range(3)))
        release.set()
        assert [each.json["outcome"] for each in await together] == ["served"] * 3


async def test_an_id_decided_before_the_console_started_is_answered_with_no_gate(site):
    old = decision("a/b c", "Old.")
    await site.publish("decisions", old)
    async with open_console(site) as console:
        generator = await console.visitor("writer", "generator")
        assert (await generator.post("/v1/explanations?wait", json={"id": old.id, "text": "Old."})).json[
            "text"
        ] == "Old."
        assert (await generator.get("/v1/decisions/a%2Fb%20c")).html.encode() == old.encode()
        assert (await generator.get("/v1/decisions/new")).status == 404
        await console.decide(decision("new", "New."))
        assert (await generator.get("/v1/decisions/new")).status == 200


async def test_nothing_is_confirmed_while_kafka_takes_nothing(site, monkeypatch):
    monkeypatch.setattr(explanations, "CONFIRM_SECONDS", 0.2)
    async with open_console(site) as console:
        rater = await console.visitor("rater-1", "rater")
        monkeypatch.setattr(console.process.kafka, "deliver", lambda messages: asyncio.Event().wait())
        replies = [
            await console.stranger.post("/v1/explanations", ONE),
            await console.stranger.post("/v1/explanations?wait", ONE),
            await rater.post("/v1/labels", json={"item_id": "a", "criterion": "grounded", "label": "pass"}),
        ]
        monkeypatch.undo()
    assert [(each.status, each.headers["Retry-After"]) for each in replies] == [(503, "5")] * 3


async def test_labels_take_the_name_on_the_token(site):
    label = {"item_id": "a", "criterion": "grounded", "label": "pass"}
    await site.publish("rubrics", Erasure(digest=id_digest("gone").hex()))
    async with open_console(site) as console:
        rater, editor = await console.visitor("rater-1", "rater"), await console.visitor("editor-1", "approver")
        for wrong, cause in (
            ({"rater": "rater-2"}, "labels as 'rater-1'"),
            ({"label": "fail"}, "needs a rationale"),
            ({"label": 3}, "needs pass or fail"),
            ({"criterion": "tone"}, "one of grounded"),
            ({"item_id": "gone"}, "was erased"),
            ({"weight": 1000}, "cannot set"),
        ):
            reply = await rater.post("/v1/labels", json=[label, label | wrong])
            assert (reply.status, cause in reply.json["error"]) == (400, True), reply.json
        assert (await rater.post("/v1/labels", json=label)).status == 202
        assert (await editor.post("/v1/labels", json=label | {"weight": 2})).status == 202
    assert [(each["rater"], each["weight"]) for each in await site.read("labels")] == [
        ("rater-1", None),
        ("editor-1", 2),
    ]


async def test_the_openapi_document_is_valid_and_has_every_route(site):
    async with open_console(site) as console:
        document = (await console.stranger.get("/openapi.json")).json
    validate(document)
    described = {
        (method.upper(), path.partition("{")[0]) for path, methods in document["paths"].items() for method in methods
    }
    assert described == {
        (route.method, route.path.partition("{")[0]) for route in (*explanations.routes, *labels.routes)
    }
