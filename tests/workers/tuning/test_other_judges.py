"""Measuring another model on the benchmark, and fitting the cut of one that gives a probability."""

import random

from tests.support import blind_spots
from tests.support.scripted import error


async def with_benchmark(site, count):
    items, labels = blind_spots.labelled(count, flaws=["hype", "false claim"])
    imported = await site.run(
        "benchmark", "import", site.write("i.jsonl", items), "--labels", site.write("l.jsonl", labels)
    )
    assert imported.code == 0, imported.err
    return labels


async def test_another_model_is_measured_with_its_cost_also_when_the_live_one_is_retired(site, model):
    def script(call):
        if call.body["model"] in retired:
            return error(404, code="model_not_found")
        if call.body["model"] == "sharp":
            return {"reason": "Looked closely.", "label": "fail" if blind_spots.flaw_in(call.text) else "pass"}
        return blind_spots.script(call)

    retired, model.script = set(), script
    site.configure(models={"default": {"input_price": 2}})
    labels = await with_benchmark(site, 40)
    await site.run("rubric", "approve", "--all", "--by", "ops-1")
    site.configure(models={"default": {"name": "sharp", "input_price": 0.5}})
    await site.run("rubric", "propose", "grounded", "--by", "ops-1")

    evidence = (await site.run("rubric", "test", "grounded", "--json")).json["evidence"]
    assert evidence["after"]["specificity"]["value"] == 1 > evidence["before"]["specificity"]["value"]
    assert evidence["after"]["specificity"]["n"] == sum(each["label"] == "fail" for each in labels)
    spend = {side: (each["judge"], round(each["cost_per_1000"], 6)) for side, each in evidence["spend"].items()}
    assert spend == {"before": ("scripted", 0.2), "after": ("sharp", 0.05)}
    assert "median latency" in (await site.run("rubric", "diff", "grounded")).out

    retired.add("scripted")
    alone = await site.run("rubric", "test", "grounded", "2")
    assert (alone.code, "could not be measured" in alone.err, "1.00 [" in alone.out) == (0, True, True)


async def test_tuning_fits_the_cut_of_a_decision_model_and_a_new_model_drops_it(site, model):
    def lenient(call):
        noise = random.Random(call.text).uniform(-0.05, 0.05)
        return blind_spots.edit() if call.kind == "edit" else noise + (0.7 if blind_spots.flaw_in(call.text) else 0.9)

    model.script = lenient
    site.configure(models={"judge": {"api": "decisions"}})
    await with_benchmark(site, 80)
    tuned = (await site.run("tune", "--json")).json["criteria"]["grounded"]
    assert (tuned["improved"], tuned["before"]["specificity"]["value"], tuned["after"]["specificity"]["value"]) == (
        True,
        0,
        1,
    )
    assert 0.75 <= tuned["definition"]["cut"] <= 0.85
    assert {call.kind for call in model.calls} == {"decision"}

    await site.run("rubric", "approve", "grounded", "--by", "editor-1")
    other = await site.run("rubric", "propose", "grounded", "--model", "another", "--json")
    assert other.json["definition"]["cut"] == 0.5
