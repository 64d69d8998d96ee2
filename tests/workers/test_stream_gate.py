from tests.support.site import GATE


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
    verdicts = await site.read("verdicts", 7)
    assert sorted((each["item_id"], each["attempt"]) for each in verdicts) == sorted(
        (id, attempt["attempt"]) for id, each in decisions.items() for attempt in each["attempts"]
    )
    assert len(model.calls) == 7 + 4
    assert await running.stop() == 0
