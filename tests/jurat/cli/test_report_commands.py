import base64
import re
from itertools import count
from xml.etree import ElementTree

from tests.support.panels import label, panel, verdict
from tests.support.scripted import Reply, by_marker
from tests.support.site import GATE


async def test_files_give_a_table_and_a_page_that_needs_nothing_else(offline):
    labels, verdicts = panel(range(200), misses=0.5, said={"judge": "<b>m</b>\x1b", "confidence": 0.8}, round="r\x00")
    files = ("--labels", offline.write("l.jsonl", labels), "--judgments", offline.write("j.jsonl", verdicts))
    done = await offline.run("report", *files, "--html", "out.html")
    page = (offline.folder / "out.html").read_text()

    assert "Worse than a rater" in done.out
    assert "\x1b" not in done.out
    assert not re.search(r"<b>m|<script|<link|https?:", page)
    plots = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert len(plots) == 4
    assert all(ElementTree.fromstring(base64.b64decode(plot)).tag.endswith("svg") for plot in plots)


async def test_verdicts_that_match_no_label_are_an_error(offline):
    labels, verdicts = offline.write("l.jsonl", [label("a", "pass")]), offline.write("j.jsonl", [verdict("b", "pass")])
    done = await offline.run("report", "--labels", labels, "--judgments", verdicts)

    assert (done.code, "no verdict is on a labelled draft" in done.err) == (2, True)


async def report_on(offline, files, *options):
    for name, text in files.items():
        (offline.folder / name).write_text(text)
    offline.config.unlink(missing_ok=True)
    labels, *judgments = files
    named = [part for name in judgments for part in ("--judgments", name)]
    return await offline.run("report", "--json", "--labels", labels, *named, *options)


def accuracies(done, criterion="overall"):
    return {name: judge["accuracy"]["value"] for name, judge in done.json["criteria"][criterion]["judges"].items()}


async def test_files_that_name_no_judge_are_each_a_judge_and_must_each_match_a_label(offline):
    files = {"l.csv": "id,ana\na,pass\n", "sharp.csv": "id,label\na,pass\n", "dull.csv": "id,label\na,fail\n"}
    astray = await report_on(offline, files | {"dull.csv": "id,label\nb,fail\n"})

    assert accuracies(await report_on(offline, files)) == {"sharp": 1, "dull": 0}
    assert (astray.code, "dull.csv: no verdict is on a labelled draft" in astray.err) == (2, True)


async def test_on_one_sheet_of_labels_and_verdicts_people_are_not_scored_as_the_judge(offline):
    long = await report_on(offline, {"s.csv": "id,rater,label,judge,said\na,ana,pass,m,fail\n"}, "--judgments=s.csv")
    wide = await report_on(offline, {"s.csv": "id,ana,bo,llm\na,pass,pass,fail\n"}, "--judgments=s.csv")

    assert (long.code, "--judgment-column label=HEADER" in long.err) == (2, True)
    assert accuracies(wide) == {"llm": 0}


async def test_a_sheet_that_names_no_criterion_is_about_the_one_that_was_judged(offline):
    files = {"l.csv": "id,ana,bo\na,pass,pass\n", "j.csv": "id,criterion,judge,label\na,tone,m,pass\n"}

    assert accuracies(await report_on(offline, files), "tone") == {"m": 1}


async def test_a_pass_mark_joins_peoples_numbers_to_a_judges_words(offline):
    files = {"l.csv": "id,ana\na,5\nb,3\nc,2\nd,1\n", "m.csv": "id,label\na,pass\nb,pass\nc,pass\nd,fail\n"}
    judge = (await report_on(offline, files, "--pass-mark", 3)).json["criteria"]["overall"]["judges"]["m"]

    assert (judge["specificity"]["value"], judge["recall"]["value"]) == (0.5, 1)


async def test_a_scale_with_no_pass_mark_is_not_said_to_be_free_of_drift(offline):
    labels, verdicts = offline.write("l.jsonl", [label("a", 5)]), offline.write("j.jsonl", [verdict("a", 1)])

    assert "drift is not tested" in (await offline.run("report", "--labels", labels, "--judgments", verdicts)).out


async def test_the_output_of_jurat_judge_gives_verdicts_and_outcomes(offline):
    texts = offline.write("t.jsonl", [{"id": "a", "text": "Sound."}, {"id": "b", "text": "A FLAW."}, {"id": "c"}])
    decisions = offline.write("d.jsonl", (await offline.run("judge", texts)).lines)
    labels = offline.write("l.jsonl", [label("a", "pass"), label("b", "fail")])
    command = ("report", "--labels", labels, "--decisions", decisions, "--json")
    assert "--draft first" in (await offline.run(*command)).err
    found = (await offline.run(*command, "--draft", "last")).json
    items = offline.write(
        "i.jsonl", [{"id": "a", "text": "Sound."}, {"id": "b", "text": "A FLAW.", "context": "More."}]
    )
    by_text = (await offline.run(*command, "--items", items)).json

    assert by_text["criteria"]["grounded"]["judges"]["scripted"]["confusion"]["counts"] == [[1, 0], [0, 1]]
    assert found["bad_served"]["overall"]["value"] == 0.5
    assert [rate["value"] for rate in found["pass_rate_by_attempt"]["(unnamed)"]] == [0.5, 1]


async def test_one_sheet_and_one_command_say_which_of_two_judges_to_trust(offline, model):
    turns = count()

    def script(call):
        if call.body["model"] == "sharp":
            return by_marker(call)
        return (
            Reply("no idea")
            if "7." in call.text
            else {"reason": "Hm.", "label": "fail" if next(turns) % 3 == 0 else "pass"}
        )

    model.script = script
    rows = [f"Text {n}. {'FLAW' * (n % 2)};blue;" + ";".join(["No" if n % 2 else "Yes"] * 3) for n in range(1, 41)]
    (offline.folder / "sheet.csv").write_text("\n".join(["Text;Colour;Ana;Bo;Cy", *rows]))
    offline.config.unlink()
    judges = ("--judge", f"sharp@{model.url}", "--judge", f"dull@{model.url}", "--guideline", "No flaws.")
    done = await offline.run("report", "--items", "sheet.csv", *judges, "--samples", 3, "--json", "--html", "out.html")
    found = done.json["criteria"]["overall"]

    assert (done.code, "4 answers are missing" in done.err) == (1, True)
    assert (found["best_judge"]["judge"], found["best_judge"]["lead"]["low"] > 0) == ("sharp", True)
    assert (found["judges"]["sharp"]["ece"]["value"], found["judges"]["dull"]["items"]) == (0, 36)
    assert sum(call.body["model"] == "sharp" for call in model.calls) == 120
    assert {(call.body["temperature"], *call.tagged("context")[0]) for call in model.calls} == {(0.7, "Colour")}
    assert "sharp agrees best" in (offline.folder / "out.html").read_text()


async def test_several_samples_at_temperature_zero_are_refused(offline):
    done = await offline.run("report", "--items", "x.csv", "--judge", "m", "--samples", 5, "--temperature", 0)

    assert (done.code, "temperature above 0" in done.err) == (2, True)


async def test_the_plan_grows_with_precision(offline):
    wide, narrow = [(await offline.run("plan", "--width", width, "--json")).json["figures"] for width in ("0.2", "10%")]

    assert 3.5 < narrow["specificity"]["drafts"] / wide["specificity"]["drafts"] < 4.5


async def test_imported_labels_come_back_out_and_give_the_live_figures(site):
    async with site.runtime(*GATE):
        await site.publish("explanations", *({"id": n, "text": f"Text {n}. {'FLAW' * (n % 2)}"} for n in range(6)))
        await site.read("decisions", 6)
    (site.folder / "in.csv").write_text("id,ana,bo\n" + "".join(f"{n},yes,{'yes' if n else 'no'}\n" for n in range(6)))
    (site.folder / "bad.csv").write_text("id,ana\n8,4\n9,5\n")

    assert "12 new" in (await site.run("labels", "import", "in.csv", "--draft", "last")).err
    assert "0 new, 12 unchanged" in (await site.run("labels", "import", "in.csv", "--draft", "last")).err
    assert (await site.run("labels", "import", "bad.csv")).code == 2
    await site.run("labels", "export", "out.csv", "--judgments", "verdicts.csv")
    from_files = (await site.run("report", "--labels", "out.csv", "--judgments", "verdicts.csv", "--json")).json
    live = (await site.run("report", "--json")).json
    assert from_files["criteria"] == live["criteria"]
    assert (live["criteria"]["grounded"]["judges"]["scripted"]["recall"]["n"], live["outcomes"]["revised"]) == (5, 3)


async def test_a_sheet_of_numbers_is_judged_on_their_scale_with_its_own_key_and_no_answers_shown(offline, model):
    model.script = lambda call: {"reason": "r", "label": 1 if "FLAW" in call.text else 5}
    offline.configure(criteria=None)
    sheet = offline.folder / "sheet.csv"
    sheet.write_text("id,text,size,r1,r2,Final\na,Sound.,small,5,5,keep\nb,A FLAW.,large,1,1,cut\n")
    trial = ("report", "--items", sheet, "--guideline", "g", "--judge", f"j@{model.url}#ITS_KEY", "--samples", 1)

    assert "--pass-mark" in (await offline.run(*trial)).err
    assert "overwrite" in (await offline.run(*trial, "--pass-mark", 3, "--html", sheet)).err
    result = await offline.run(*trial, "--pass-mark", 3, "--json", environment={"ITS_KEY": "its-key"})
    assert result.json["criteria"]["overall"]["judges"]["j"]["specificity"]["value"] == 1
    assert {key for call in model.calls for key in call.tagged("context")[0]} == {"size"}
    assert {call.headers["Authorization"] for call in model.calls} == {"Bearer its-key"}
