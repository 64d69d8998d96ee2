"""One record gives one decision, whether it comes in a file, through the API or on the topic."""

import json

from tests.support.console import open_console
from tests.support.site import GATE

HORROR, DRAMA = ({"watched": {"genres": [genre]}} for genre in ("Horror", "Drama"))

# What is sent beside an id and a text, and what the decision then says.
CASES = [
    ({"context.watched.genres": "Horror"}, {"outcome": "dropped", "context": {"watched": {"genres": "Horror"}}}),
    (
        {"context": {"a": 1}, "Context.b": 2, "metadata.arm": "x"},
        {"context": {"a": 1, "b": 2}, "metadata": {"arm": "x"}},
    ),
    ({"context": [HORROR], "context.b": 2}, {"outcome": "dropped"}),
    *(
        ({"context": empty, "facts": HORROR}, {"outcome": "dropped", "context": HORROR})
        for empty in (None, {}, [], " ")
    ),
    ({"Context": {}, "facts": None, "retrievedContexts": ["A"]}, {"context": ["A"]}),
    ({"context": DRAMA, "facts": HORROR}, {"outcome": "dropped", "context": DRAMA, "unread_fields": ["facts"]}),
    ({"facts": DRAMA, "contexts": ["A"]}, {"context": DRAMA, "unread_fields": ["contexts"]}),
    ({"watched.genres": "Horror"}, {"outcome": "dropped", "context": None}),
    ({"context": DRAMA, **HORROR}, {"context": DRAMA}),
    ({"context": {"watched": {"genres": [{"name": "Horror"}]}}}, {"outcome": "dropped"}),
    *(({"context": 1, name: f"By {name}?"}, {"prompt": f"By {name}?"}) for name in ("question", "input", "Query")),
    ({"question": "With no context?"}, {"prompt": "With no context?"}),
    ({"context": 1, "prompt": "Own?", "question": "Other?"}, {"prompt": "Own?"}),
    ({"context": 1, "prompt": "", "question": "Same?", "input": "Same?"}, {"prompt": "Same?"}),
    ({"context": 1, "query": "words", "question": "Both?"}, {"prompt": "query: words\n\nquestion: Both?"}),
    ({"context": 1, "input": {"asked": 7}}, {"prompt": '{"asked": 7}'}),
]


async def test_a_record_is_read_the_same_way_by_every_route(site, model):
    site.configure(
        gate={"blocked_values": {"watched.genres": ["Horror"]}},
        criteria={"grounded": {"guideline": "Fail if it does not answer.", "sees": ["prompt"]}},
    )
    sent = {
        route: [{"id": f"{route}-{n}", "text": "Nice.", **fields} for n, (fields, _) in enumerate(CASES)]
        for route in ("file", "api", "topic")
    }
    async with open_console(site, *GATE) as console:
        assert (await console.stranger.post("/v1/explanations", json=sent["api"])).status == 202
        await site.publish("explanations", *sent["topic"])
        decisions = await site.read("decisions", 2 * len(CASES))
    assert any("By question?" in call.user for call in model.calls)
    decisions += map(json.loads, (await site.run("judge", site.write("texts.jsonl", sent["file"]))).out.splitlines())

    decided = {each["id"]: each for each in decisions}
    for records in sent.values():
        for record, (_, said) in zip(records, CASES, strict=True):
            expected = {"outcome": "served"} | said
            assert {name: decided[record["id"]].get(name) for name in expected} == expected, record
