import json
import zlib
from dataclasses import replace

from jurat.cli.commands.rubric.proposing import Edits, propose
from jurat.cli.commands.rubric.reading import diff
from jurat.cli.commands.tune import TuneOptions
from jurat.cli.commands.tune import run as tune
from tests.support.screens import calls_to, explanations
from tests.support.scripted import by_marker
from tests.support.site import eventually

PRICES = {"default": {"input_price": 10}, "small": {"name": "small", "input_price": 1, "api": "decisions"}}


def script(call):
    """`small` is as good as the judge, and `coin` knows nothing."""
    if call.body["model"] == "coin":
        return {"reason": "A guess.", "label": "pass" if zlib.crc32(call.text.encode()) % 2 else "fail"}
    return by_marker(call)


async def test_screens_fitted_on_a_file_judge_a_file_and_can_be_proposed_and_dropped(site, model, capsys):
    model.script = script
    site.configure(
        models=PRICES | {"coin": {"name": "coin", "input_price": 2}},
        criteria={"grounded": {"screens": ["coin", "small"]}},
        gate={"max_revisions": 0},
    )
    fit = TuneOptions(
        cost=True, items=str(site.write("texts.jsonl", explanations("fit", 150))), allowance=0.1, config=site.config
    )
    await tune(options=replace(fit, max_calls=150))
    stopped = capsys.readouterr().out
    assert len(model.calls) == 150
    assert "Nothing can be saved yet" in stopped
    assert "The budget ended the run" in stopped

    await tune(options=replace(fit, json=True))
    (site.folder / "screens.json").write_text(capsys.readouterr().out)
    found = json.loads((site.folder / "screens.json").read_text())["criteria"]["grounded"]
    assert [len(calls_to(model, name)) for name in ("scripted", "coin", "small")] == [150] * 3
    assert "The screen small would spare 95% of the judge's calls, and cut the spend by 85%" in found["summary"]
    assert [each["allowance"] for each in found["savings"]["choices"]] == [0.05, 0.1, 0.2]

    judged = await site.run("judge", site.write("new.jsonl", explanations("new", 20)), "--rubrics", "screens.json")
    assert [each["outcome"] for each in judged.lines] == ["served", "dropped"] * 10
    assert "small" in {each["attempts"][0]["verdicts"][0]["judge"] for each in judged.lines}

    async with site.runtime("judge") as process:
        await eventually(lambda: process.rubrics.history.live)
        await propose("grounded", edits=Edits(file=str(site.folder / "screens.json")), config=site.config)
        await diff("grounded", config=site.config)
        shown = capsys.readouterr().out
        assert "+Screens: small (small from [models.small]" in shown
        assert "Left out: coin, which costs 20% of a call to the judge" in shown
        await process.rubrics.approve("grounded", 2, "editor-1")
        await propose("grounded", edits=Edits(drop_screens=True), config=site.config)
        assert "+Screens: none" in capsys.readouterr().out
        edit = await process.rubrics.propose_guideline("grounded", "Stricter.", "editor-1")
        assert edit.rubric.screens is None


async def test_labels_veto_screens_and_without_prices_calls_are_counted(offline, model):
    """The screen passes the few texts with a faint flaw. The raters saw only those, and sound ones."""
    rows = explanations("fit", 400)
    faint = [row | {"text": row["text"].replace("FLAW", "faint FLAW")} for row in rows[1:24:2]]
    rows = [*faint, *rows[0:24:2], *rows[24:]]
    model.script = lambda call: 0.99 if call.kind == "decision" and "faint" in call.text else by_marker(call)
    offline.configure(
        models={"small": {"name": "small", "api": "decisions"}},
        criteria={"grounded": {"screens": ["small"]}},
        tuning={"allowance": 0.2},
    )
    labels = [
        {"item_id": row["id"], "criterion": "grounded", "rater": "r1", "label": "fail" if row in faint else "pass"}
        for row in rows[:24]
    ]
    files = ("--items", offline.write("texts.jsonl", rows), "--labels", offline.write("labels.jsonl", labels))
    done = await offline.run("tune", "--cost", *files)
    assert done.code == 0, done.err
    assert "people's labels veto small" in done.out
    assert "The judge has no prices, so spend counts its calls" in done.out
