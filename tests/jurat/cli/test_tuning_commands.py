import csv
import json

import pytest

from tests.support import blind_spots
from tests.support.blind_spots import CRITERION, rule_for
from tests.support.console import open_console

FLAWS = ["hype", "false claim"]


@pytest.fixture
def files(offline, model):
    model.script = blind_spots.script
    items, labels = blind_spots.labelled(100, flaws=FLAWS)
    return "--items", offline.write("items.jsonl", items), "--labels", offline.write("labels.jsonl", labels)


def write_sheet(path, count=100):
    """As a spreadsheet might save it."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        sheet = csv.writer(file, delimiter=";")
        sheet.writerow(["ID", "Text", "watched", "Source", "Verdict", "Comment"])
        for item, label in zip(*blind_spots.labelled(count, flaws=FLAWS), strict=True):
            answer = [label["label"].upper(), label.get("rationale")]
            sheet.writerow([item["id"], item["text"], item["context"]["watched"], "Adversarial", *answer])
    return path


async def test_tuning_on_files_needs_no_broker_and_a_second_run_is_free(offline, model, files):
    first = await offline.run("tune", *files, "--json")
    result = first.json["criteria"][CRITERION]
    assert result["improved"]
    assert rule_for("hype") in result["rubric"]
    assert result["before"]["specificity"]["high"] < result["after"]["specificity"]["value"] == 1
    assert result["calls"] == len(model.calls)
    assert "round 1: edit kept" in first.err

    from_a_sheet = await offline.run("tune", "--items", write_sheet(offline.folder / "sheet.csv"))
    assert f"+- {rule_for('hype')}" in from_a_sheet.out
    assert result["calls"] == len(model.calls)

    (offline.folder / "tuned.json").write_text(first.out)
    again = (await offline.run("tune", *files, "--rubrics", "tuned.json", "--json")).json["criteria"][CRITERION]
    assert (again["improved"], again["rubric"], again["after"]) == (False, result["rubric"], result["after"])


async def test_input_that_cannot_be_tuned_on_is_refused_before_any_call(offline, model, files):
    small = write_sheet(offline.folder / "small.csv", 10)
    for arguments, cause in (
        (("--items", small), "too small"),
        ((*files, "--max-cost", "1"), "needs prices"),
        ((*files, "--criterion", "tone"), "no criterion is named 'tone'"),
    ):
        refused = await offline.run("tune", *arguments)
        assert (refused.code, cause in refused.err) == (2, True), refused.err
    assert not model.calls


async def test_the_benchmark_survives_export_and_import_and_live_tuning_proposes_once(site, model):
    model.script = blind_spots.script
    assert (
        "Texts: 100 new. Labels: 100 new"
        in (await site.run("benchmark", "import", write_sheet(site.folder / "s.csv"))).err
    )
    shown = (await site.run("benchmark", "show", "--json")).json["criteria"][CRITERION]
    assert shown["sources"] == {"adversarial": 100}
    assert sum(split["items"] for split in shown["splits"].values()) == shown["fails"] + shown["passes"] == 100
    for name in ("out.csv", "out.jsonl"):
        await site.run("benchmark", "export", name)
        assert (
            "Texts: 0 new. Labels: 0 new, 100 unchanged, 0 replaced"
            in (await site.run("benchmark", "import", name)).err
        )
    clash = site.write(
        "clash.jsonl", [{"id": "item-0", "text": "Other.", "criterion": CRITERION, "rater": "r", "label": "pass"}]
    )
    assert "names another text" in (await site.run("benchmark", "import", clash)).err

    for _ in range(2):
        assert (await site.run("tune", "--json")).json["criteria"][CRITERION]["candidate"] == 2
    listed = (await site.run("rubric", "list", "--json")).json
    assert [version["status"] for version in listed] == ["live", "candidate"]
    assert listed[1]["evidence"]["after"]["specificity"]["value"] == 1


async def test_a_person_proposes_and_only_a_named_one_approves(site):
    assert "+- Check names." in (await site.run("rubric", "propose", "Grounded", "--rule", "Check names.")).out
    await site.run("rubric", "propose", CRITERION, "--guideline", "Stricter.")
    await site.run("rubric", "propose", CRITERION, "--guideline", "Milder.")
    assert (await site.run("rubric", "approve", CRITERION, "2")).code == 2
    assert "name one" in (await site.run("rubric", "approve", CRITERION, "--by", "editor-1")).err
    assert (await site.run("rubric", "approve", CRITERION, "v2", "--by", "editor-1")).code == 0
    assert (await site.run("rubric", "approve", CRITERION, "3", "--by", "editor-1")).code == 0
    stale = await site.run("rubric", "approve", CRITERION, "4", "--by", "editor-1")
    assert (stale.code, "no longer live" in stale.err) == (2, True)
    assert (await site.run("rubric", "reject", CRITERION, "--json")).json["status"] == "rejected"
    assert (await site.run("rubric", "export")).json["criteria"][CRITERION]["definition"]["rules"] == ["Check names."]


async def test_synthesised_cases_are_queued_and_are_not_truth_until_labelled(site, model):
    model.script = lambda call: {"text": f"Borderline {len(model.calls) % 5}."}
    round = (await site.run("benchmark", "synthesize", "--count", "6", "--json")).json
    assert (round["queue"], len(round["items"])) == ("synthesised", 5)
    assert await site.read("rounds") == [round]
    assert not await site.read("labels")

    await site.publish(
        "labels", {"item_id": round["items"][0]["item_id"], "criterion": CRITERION, "rater": "r", "label": "pass"}
    )
    assert (await site.run("benchmark", "show", "--json")).json["criteria"][CRITERION]["sources"] == {"borderline": 1}


async def test_erasing_an_id_takes_the_cases_that_borrowed_its_context(site, model):
    model.script = lambda call: {"text": "Borderline."}
    await site.publish("items", *({"item_id": name, "text": "T", "context": f"{name} watched"} for name in "ab"))
    await site.run("benchmark", "synthesize", "--count", "2")
    await site.run("erase", "a")
    assert [item["context"] for item in await site.read("items") if "context" in item] == ["b watched"] * 2


async def test_the_meta_judge_is_checked_against_people(offline, model):
    model.script = blind_spots.script
    rows = ["Judge reason,Rationale,Label", "hype,so much hype,Same", "hype,spoiler,different", "hype,overblown,yes"]
    (offline.folder / "pairs.csv").write_text("\n".join(rows))
    found = json.loads((await offline.run("meta-judge", "pairs.csv", "--json")).out)
    assert [(found[name]["value"], found[name]["n"]) for name in ("on_same", "on_different")] == [(0.5, 2), (1, 1)]
    assert found["cohen_kappa"]["value"] == pytest.approx(0.4)
    assert [pair["second"] for pair in found["disagreements"]] == ["overblown"]


async def test_a_rubric_tuned_on_files_keeps_its_evidence_only_for_the_change_that_was_measured(site, model):
    model.script = blind_spots.script
    tuned = await site.run("tune", "--items", write_sheet(site.folder / "sheet.csv"), "--json")
    (site.folder / "tuned.json").write_text(tuned.out)
    propose = ("rubric", "propose", CRITERION, "--from", "tuned.json", "--json")
    assert (await site.run(*propose)).json["evidence"]["after"] == tuned.json["criteria"][CRITERION]["after"]
    edited = await site.run(*propose, "--rule", "Check names.")
    assert (edited.json["evidence"], "measured another change" in edited.err) == (None, True)


async def test_a_gain_that_may_be_chance_is_proposed_and_marked_wherever_it_is_shown(site, model):
    model.script = blind_spots.script
    sheet = write_sheet(site.folder / "sheet.csv", 50)
    tuned = await site.run("tune", "--items", sheet, "--json")
    result = tuned.json["criteria"][CRITERION]
    assert (result["improved"], result["inconclusive"], result["p_value"] > 0.05) == (False, True, True)
    assert rule_for("hype") in result["rubric"]
    (site.folder / "tuned.json").write_text(tuned.out)
    assert "Inconclusive" in (await site.run("rubric", "propose", CRITERION, "--from", "tuned.json")).out
    assert "Inconclusive" in (await site.run("rubric", "diff", CRITERION)).out
    async with open_console(site) as console:
        editor = await console.visitor("editor-1", "approver")
        await editor.sees(f"/rubrics/{CRITERION}/2", "Inconclusive")
        await editor.post(f"/rubrics/{CRITERION}/2", {"action": "reject"})
    await site.run("benchmark", "import", sheet)
    live = (await site.run("tune")).out

    assert ("Inconclusive on the test split" in live, "Version 3 waits for approval" in live) == (True, True)
