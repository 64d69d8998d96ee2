"""One installation with every kind of label: its export gives the live report, and importing it changes nothing."""

import pytest
from pydantic_core import to_json

from jurat.cli.commands.labels import _read
from jurat.cli.label_options import LabelOptions
from jurat.cli.tuning.inputs import read_texts_and_labels
from jurat.console.api.labels import _admit_label
from jurat.console.sheets import HEADER, read_sheet, sheet_rows
from jurat.files import write_rows
from schemas.access import Grant
from schemas.errors import BadInput
from schemas.gate import Decision
from schemas.labels import Erasure, Finding, Item, Label, id_digest, reason_pair
from schemas.rubrics import JudgeModel, Rubric, RubricEvent
from schemas.settings import Settings
from schemas.topics import Topic
from tests.support.exports import check_export
from tests.support.in_memory import Topics, Views
from tests.support.panels import decision, label
from workers.review.imports import import_labels
from workers.review.rounds import start_round

SETTINGS = Settings.model_validate({"criteria": {"grounded": {"guideline": "Fail if unsupported."}}})
FIRST = Rubric(criterion="grounded", guideline="Fail if unsupported.", judge=JudgeModel(table="judge", name="scripted"))
SCALED = FIRST.model_copy(update={"version": 2, "guideline_version": 2, "scale": (1, 5), "pass_mark": 4})


class Installation:
    def __init__(self, folder):
        self.folder, self.topics, self.steps = folder, Topics(), 0
        self.views = Views(self.topics, SETTINGS, folder / "views")
        self.event("created", 1, rubric=FIRST)

    def event(self, action, version, **fields):
        facts = {"criterion": "grounded", "step": self.steps, "by": "editor-1", "at": self.topics.now()}
        self.topics.append(Topic.RUBRICS, RubricEvent(action=action, version=version, **facts, **fields).encode())
        self.steps += 1

    def decide(self, id, outcome="served", version=1, context="Facts.", **said):
        fields = decision(id, outcome, context=context, decided_at=self.topics.now())
        for attempt in fields["attempts"]:
            attempt["verdicts"][0] |= {"rubric_version": version, "reason": "Made up."} | said
        self.topics.append(Topic.DECISIONS, Decision(**fields).encode())

    def send(self, *rows):
        for row in rows:
            self.topics.append(Topic.LABELS, to_json(row))

    async def import_file(self, path, route="labels", draft=None):
        options, criteria = LabelOptions(draft=draft), {"grounded": FIRST}
        if route == "labels":
            return await import_labels(self.views.live, _read(str(path), options, criteria), draft)
        items, labels = read_texts_and_labels(str(path), None, options, criteria, None)
        return await import_labels(self.views.live, labels, draft, items)


@pytest.fixture
async def site(tmp_path):
    installation = Installation(tmp_path)
    yield installation
    await installation.views.close()


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
async def test_an_export_gives_the_live_report_and_importing_it_changes_nothing(site, suffix):
    for n in range(9):
        site.decide(n, ("served", "revised", "dropped")[n % 3])
    for n in range(8):
        site.send(*(label(n, "pass" if n % 3 < 2 and n else "fail", rater, rationale="Untrue.") for rater in "ab"))
    site.send(label(0, "pass", "a", text="A typo."), label(8, "pass", text="A typo."), label(1, "fail", attempt=7))
    site.send(label("unknown", "pass"), label("written", "fail"), label("imported", "pass"))
    site.send(label(3, 3, "a"), label(4, "FAIL", "b", criterion="Grounded"))
    for record in (
        Item(item_id="written", text="A hard case.", source="adversarial"),
        Item(item_id="imported", text="An old text."),
        Finding(item_id="2", same_reason={reason_pair("Made up.", "Untrue."): True}),
    ):
        site.topics.append(Topic.ITEMS, record.encode())
    site.event("applied", 2, base=1, rubric=SCALED)
    site.decide("scaled", version=2, label=5)
    site.send(label("scaled", 2, "a"), label("scaled", 3, "a"), label("scaled", 9, "a"))
    site.event("rolled_back", 1)

    for rebuilt in (False, True):
        if rebuilt:
            await site.views.close()
            site.views = Views(site.topics, SETTINGS, site.folder / "rebuilt")
        path = await check_export(site.views.live, site.folder / "export", suffix)
        imported, live = await site.import_file(path), await site.views.live.report()
        judge = live.criteria["grounded"].judges["scripted"]
        marks = {(each.item_id, each.rater): each.label for each in _read(path, LabelOptions(), {})}

        assert (imported.labels, +imported.counts) == ([], {"unchanged": 23})
        assert (marks["3", "a"], marks["4", "b"], marks["scaled", "a"]) == ("pass", "fail", 3)
        assert (live.unmatched_labels.count, live.unmatched_labels.off_scale) == (4, 2)
        assert "2 labels are left out as not on the criterion's scale" in live.unmatched_labels.summary
        assert (judge.rubric_version, list(judge.versions), judge.reasoning_agreement.value) == (1, ["1", "2"], 1)
        assert live.bad_served.overall.value == pytest.approx(2 / 6)


async def test_a_new_row_of_an_export_must_be_on_the_scale(site):
    (path := site.folder / "edited.csv").write_text("id,criterion,rater,label,fingerprint\n1,grounded,a,3,\n")

    with pytest.raises(BadInput, match="not on the scale of grounded"):
        await site.import_file(path)


@pytest.mark.parametrize(("typed", "mark"), [("FAIL", "fail"), (" Yes", "pass"), (False, "fail"), ("3", 3), (3.0, 3)])
def test_the_api_the_topic_and_a_file_read_a_label_alike(tmp_path, typed, mark):
    row = label(1, typed, criterion="Grounded", rationale="Untrue.")
    criteria = {"grounded": SCALED if mark == 3 else FIRST}
    write_rows(path := tmp_path / "labels.jsonl", [row], ())
    by_api = _admit_label(Grant.model_construct(name="rater-1", role="rater"), criteria, row)

    for each in (by_api, *_read(str(path), LabelOptions(), criteria)):
        assert (each.criterion, each.label) == ("grounded", mark)
    assert Label.admit(to_json(row)).label == mark


@pytest.mark.parametrize(("header", "cell"), [("", ""), (",colour", ",blue")])
async def test_a_sheet_with_no_context_column_means_the_known_drafts_by_either_importer(site, header, cell):
    site.decide(1)
    (path := site.folder / "sheet.csv").write_text(f"id,text,ana,bo{header}\n1,Draft 0 of 1.,pass,fail{cell}\n")
    imports = [await site.import_file(path, route) for route in ("labels", "benchmark", "labels", "benchmark")]

    assert [+each.counts for each in imports] == [{"new": 2}, *[{"unchanged": 2}] * 3]
    assert [item.context for item in site.views.reviews.view.items()] == ["Facts."]

    site.decide(1, context="Other facts.")
    with pytest.raises(BadInput, match=r"Add a `context` column .* --draft last"):
        await site.import_file(path)
    assert +(await site.import_file(path, draft="last")).counts == {"new": 2}


async def test_a_review_sheet_leaves_out_an_erased_draft_but_refuses_a_mistyped_task(site):
    for n in range(3):
        site.decide(n)
    round = await start_round(site.views.live, site.topics.now, 3)
    blank = await sheet_rows(await site.views.queue.refresh(), round.id, {"grounded": FIRST})
    site.topics.append(Topic.ITEMS, Erasure(digest=id_digest("1").hex()).encode())
    queue, path = await site.views.queue.refresh(), site.folder / "round.csv"

    def sheet(rows):
        write_rows(path, [row | {"label": "pass"} for row in rows], HEADER)
        return read_sheet(path, queue, SETTINGS.criteria, "rater-1")

    key = queue.tasks(round.id)[0].key
    with pytest.raises(BadInput, match="is in no round"):
        sheet([*blank, blank[0] | {"task": f"{key[:-1]}{int(key[-1] == '0')}"}])
    summary = (await sheet(blank).publish(site.views.live)).summary()
    assert "2 new, 0 unchanged, 0 replaced, 1 left out because their ids were erased" in summary
