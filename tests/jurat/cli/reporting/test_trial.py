import json

import pytest

from tests.support.scripted import by_marker

SHEET = """id,text,context,ana
a,The museum opens at nine.,The museum opens at nine.,pass
b,It has a rooftop FLAW.,The museum opens at nine.,fail
"""


async def trial(site, *options):
    (site.folder / "sheet.csv").write_text(SHEET)
    return await site.run("report", "--items", "sheet.csv", "--samples", 1, "--json", *options)


@pytest.mark.xdist_group("checker")
async def test_a_judge_can_be_a_table_or_the_checker(offline, model):
    checker = "cross-encoder/nli-deberta-v3-xsmall"
    offline.configure(models={"strong": {"name": "large", "extra_body": {"seed": 7}}}, embedded={"checker": checker})
    done = await trial(offline, "--judge", "strong", "--judge", "checker")

    judges = done.json["criteria"]["grounded"]["judges"]
    assert {name: each["accuracy"]["value"] for name, each in judges.items()} == {"large": 1, checker: 1}
    assert [(call.body["model"], call.body["seed"]) for call in model.calls] == [("large", 7)] * 2


async def test_a_judge_is_tried_with_the_live_rules_unless_a_file_gives_others(site, model):
    model.script = by_marker
    await site.run("rubric", "propose", "grounded", "--rule", "Check names.")
    await site.run("rubric", "approve", "grounded", "--by", "editor-1")
    exported = (await site.run("rubric", "export")).out
    (site.folder / "other.json").write_text(exported.replace("Check names.", "Check dates."))

    live = await trial(site, "--judge", "m")
    await trial(site, "--judge", "m", "--rubrics", "other.json")

    assert "live rubric, version 2" in live.err
    rules = [("Check names." in call.system, "Check dates." in call.system) for call in model.calls]
    assert rules == [(True, False)] * 2 + [(False, True)] * 2


async def test_a_fitted_cut_is_used_for_its_own_model_alone(offline, model):
    model.script = lambda call: 0.7 if "FLAW" in call.user else 0.9
    offline.configure(models={"default": {"api": "logprobs"}})
    judge = {"table": "judge", "name": "scripted", "api": "logprobs"}
    fitted = {"criterion": "grounded", "guideline": "Be true.", "judge": judge, "cut": 0.8}
    (offline.folder / "fitted.json").write_text(json.dumps({"criteria": {"grounded": {"definition": fitted}}}))

    done = await trial(offline, "--judge", "scripted", "--judge", "other", "--rubrics", "fitted.json")

    judges = done.json["criteria"]["grounded"]["judges"]
    assert {name: each["accuracy"]["value"] for name, each in judges.items()} == {"scripted": 1, "other": 0.5}


async def test_no_judge_is_tried_if_the_live_rubrics_cannot_be_read(offline, model):
    (offline.settings.data_dir / "kafka").mkdir(parents=True)
    done = await trial(offline, "--judge", "m")

    assert (done.code, model.calls) == (2, [])
    for words in ("the live rubrics cannot be read", "no broker is running", "--rubrics FILE"):
        assert words in done.err
