"""Any order of submissions, labels, imports, rounds, erasures and rebuilds gives what a small model says is right.

Every text here is different, so the model knows a draft by its text alone.
"""

import asyncio
import tempfile
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from jurat.cli.commands import benchmark as benchmark_command
from jurat.cli.commands import labels as labels_command
from jurat.cli.label_options import LabelOptions
from jurat.cli.tuning.inputs import read_texts_and_labels
from jurat.console.api.labels import _admit_label
from jurat.console.sheets import HEADER, read_sheet, sheet_rows
from jurat.files import write_rows
from schemas.errors import BadInput
from schemas.gate import Decision
from schemas.labels import Erasure, Label, id_digest
from schemas.settings import Settings
from schemas.topics import Topic
from tests.support.exports import check_export
from tests.support.in_memory import Topics, Views
from tests.support.panels import decision
from workers.review.imports import import_labels
from workers.review.rounds import start_round
from workers.tuning.benchmark import live_labelled

SETTINGS = Settings.model_validate({"criteria": {"grounded": {"guideline": "Fail if unsupported."}}})
RUBRICS = {"grounded": SETTINGS.criteria["grounded"].model_copy(update={"guideline_version": None})}
IDS = ("id-a", "id-b", "id-c")

outcomes = st.sampled_from(["revised", "served", "dropped"])
raters = st.sampled_from(["rater-1", "RATER-1", "Rater-1", "rater-2"])
marks = st.sampled_from(["pass", "fail"])
choices = st.integers(0, 11)


def pick(options, choice):
    return list(options)[choice % len(options)]


def text_of(id, use, attempt):
    return f"Café {id},\nuse {use}, draft {attempt}."


def from_a_spreadsheet(text):
    return " " + unicodedata.normalize("NFD", text).replace("\n", "\r\n") + " "


def row_of(id, rater, mark, **naming):
    rationale = "Made up." if mark == "fail" else None
    return {"item_id": id, "criterion": "grounded", "rater": rater, "label": mark, "rationale": rationale} | naming


@dataclass
class Said:
    """By one rater of one text."""

    id: str
    unnamed: bool
    """The first label came after the round of the text's period, and did not name it."""
    marks: list = field(default_factory=list)
    rounds: list = field(default_factory=list)


@dataclass
class Model:
    uses: dict = field(default_factory=dict)
    """By id, the texts of each submission."""
    imported: dict = field(default_factory=dict)
    verdicts: dict = field(default_factory=dict)
    """By text, for those that Jurat has been given. An imported text has None."""
    drawn: dict = field(default_factory=dict)
    """By text, the round's id and the text's place in it."""
    said: dict = field(default_factory=dict)
    periods: dict = field(default_factory=dict)
    """By text, the round that could have drawn it and its stratum there."""
    undrawn: dict = field(default_factory=dict)
    """By text, the stratum of those that were decided since the last round."""
    decisions: list = field(default_factory=list)
    """The id and outcome of each that is neither expired nor erased."""

    def label(self, id, text, rater, mark, round=None):
        said = self.said.setdefault((text, rater.lower()), Said(id, unnamed=text in self.periods and not round))
        asked = self.drawn.get(text, [None])[0]
        said.rounds.append(round or (said.rounds[-1] if said.rounds else asked))
        said.marks.append(mark)

    def fate(self, text, rater, mark, round):
        said = self.said.get((text, rater.lower()))
        if not said or (round and round not in said.rounds):
            return "new"
        given = [each for each, its_round in zip(said.marks, said.rounds, strict=True) if round in (None, its_round)]
        return "unchanged" if mark == said.marks[-1] else "kept" if mark in given else "replaced"

    def import_rows(self, rows):
        """Each row is an id, a text, a rater, a mark and a round. Returns how many met each fate."""
        fates = [self.fate(*row[1:]) for row in rows]
        for row, fate in zip(rows, fates, strict=True):
            if fate in ("new", "replaced"):
                self.label(*row)
        return {fate: fates.count(fate) for fate in fates}

    def rounds_of(self, text):
        return {round for (each, _), said in self.said.items() if each == text for round in said.rounds}

    def weight(self, text):
        if self.rounds_of(text) == {None}:
            return 1
        round, place = self.drawn[text]
        period = {each: stratum for each, (its, stratum) in self.periods.items() if its == round}
        places = {each: its_place for each, (its, its_place) in self.drawn.items() if its == round}
        labelled = [each for each in period if self.rounds_of(each)]
        answered = [each for each in labelled if round in self.rounds_of(each)]

        shares = {each: places[each].weight - 1 / places[each].probability for each in answered}
        replaced = sum(period[each] == "replaced" for each in labelled)
        share = shares[text] * (1 - replaced / max(sum(shares.values()), replaced, 1e-9))

        chances = {period[each]: p for each in labelled if each in places and (p := places[each].probability) < 1}
        unnamed = [(each, rater) for (each, rater), said in self.said.items() if said.unnamed and each in period]
        surplus = Counter()
        for each, rater in unnamed:
            if chance := chances.get(period[each]):
                surplus[rater] += -1 if each in places else 2 * chance / (1 - chance)
        anyway = {each for each, rater in unnamed if surplus.get(rater, -1) > -1e-9}
        anyway |= {each for each in labelled if None in self.rounds_of(each)}

        drawn = {each for each in places if period[each] == place.stratum}
        peers = {each for each in labelled if period[each] == place.stratum}
        if peers - anyway:
            rest = len(drawn) / place.probability - len(peers & anyway)
            return share + (1 if text in anyway else max(1, rest / len(drawn - anyway)))
        inside = [each for each in peers if None not in self.rounds_of(each)]
        return share + (max(1, 1 / place.probability - len(peers - drawn) / len(inside)) if text in inside else 1)

    def labels(self):
        return {(text, rater): said.marks[-1] for (text, rater), said in self.said.items() if text in self.verdicts}


class Labelling(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner, self.scratch, self.names = asyncio.Runner(), tempfile.TemporaryDirectory(), count()
        self.run, self.topics, self.model = self.runner.run, Topics(), Model()
        self.views, self.files = Views(self.topics, SETTINGS, self.path()), []

    def teardown(self):
        self.run(self.views.close())
        self.runner.close()
        self.scratch.cleanup()

    def path(self, suffix=""):
        return Path(self.scratch.name, f"{next(self.names)}{suffix}")

    def write(self, rows, header=None):
        write_rows(path := self.path(".csv"), rows, header or list(rows[0]))
        return str(path)

    def submit(self, id, outcome):
        uses = self.model.uses.setdefault(id, [])
        fields = decision(id, outcome, context={"use": len(uses)}, decided_at=self.topics.now())
        for each in fields["attempts"]:
            each["text"] = text_of(id, len(uses), each["attempt"])
            self.model.verdicts[each["text"]] = each["verdicts"][0]["label"]
            self.model.undrawn[each["text"]] = outcome if each is fields["attempts"][-1] else "replaced"
        uses.append([each["text"] for each in fields["attempts"]])
        self.model.decisions.append((id, outcome))
        for _ in range(2):
            self.topics.append(Topic.DECISIONS, Decision(**fields).encode())

    def named(self, choice, how):
        """An id, one of its texts, and the fields by which a label names that text."""
        id = pick(self.model.uses, choice)
        uses = self.model.uses[id]
        attempt = choice // 3 % len(uses[-1])
        labelled = [text for (text, _), said in self.model.said.items() if said.id == id]
        text = {
            "nothing": uses[-1][-1],
            "attempt": uses[-1][attempt],
            "text": uses[-1][attempt],
            "labelled text": pick(labelled or uses[-1], choice // 3),
            "future text": text_of(id, len(uses), 0),
        }[how]
        return id, text, {"nothing": {}, "attempt": {"attempt": attempt}}.get(how, {"text": from_a_spreadsheet(text)})

    def import_file(self, route, path, draft=None):
        options = LabelOptions(draft=draft)
        if route == "labels":
            items, labels = [], labels_command._read(path, options, SETTINGS.criteria)
        else:
            items, labels = read_texts_and_labels(path, None, options, SETTINGS.criteria, None)
        return self.run(import_labels(self.views.live, labels, draft, items))

    def check_import(self, route, path, rows):
        if route == "sheet":
            imported = self.run(read_sheet(path, self.views.queue, SETTINGS.criteria).publish(self.views.live))
        else:
            imported = self.import_file(route, path)
        assert +imported.counts == self.model.import_rows(rows)
        assert len(imported.unmatched) == sum(text not in self.model.verdicts for _, text, *_ in rows)

    def tasks(self):
        return [task for round in self.views.queue.rounds for task in self.views.queue.tasks(round)]

    @initialize(first=st.tuples(outcomes, outcomes, outcomes) | outcomes.map(lambda outcome: [outcome] * 3))
    def submit_some(self, first):
        for id, outcome in zip(IDS, first, strict=True):
            self.submit(id, outcome)

    @rule(choice=choices, outcome=outcomes, gone=st.booleans())
    def use_an_id_again(self, choice, outcome, gone):
        """Every decision has expired by then. Unless they are `gone`, Kafka and the view have yet to delete them."""
        self.topics.time += timedelta(days=40)
        self.model.decisions = []
        if gone:
            self.topics.entries[Topic.DECISIONS].clear()
            self.views.traffic.view.prune(self.topics.now() - timedelta(days=1))
            self.model.undrawn = {}
        # The others are submitted again too, so that every id has a decision to label.
        for id in self.model.uses if gone else [pick(self.model.uses, choice)]:
            self.submit(id, outcome)

    @rule(
        route=st.sampled_from(["topic", "api"]),
        how=st.sampled_from(["nothing", "attempt", "text", "labelled text", "future text"]),
        choice=choices,
        rater=raters,
        mark=marks,
    )
    def send_a_label(self, route, how, choice, rater, mark):
        id, text, naming = self.named(choice, how)
        fields = row_of(id, rater, mark, **naming)
        person = SimpleNamespace(name=rater, role="approver" if how == "attempt" else "rater")
        label = _admit_label(person, RUBRICS, fields) if route == "api" else Label(**fields)
        self.topics.append(Topic.LABELS, label.encode())
        self.model.label(id, text, rater, mark)

    @precondition(lambda self: self.model.said)
    @rule(choice=choices)
    def correct_a_label(self, choice):
        (text, rater), said = pick(self.model.said.items(), choice)
        mark = "pass" if said.marks[-1] == "fail" else "fail"
        self.topics.append(Topic.LABELS, Label(**row_of(said.id, rater.upper(), mark, text=text)).encode())
        self.model.label(said.id, text, rater, mark)

    @rule(
        how=st.sampled_from(["text", "future text"]), choice=choices, rater=raters, mark=marks, size=st.integers(1, 3)
    )
    def import_labels_with_texts(self, how, choice, rater, mark, size):
        named = {id: (text, naming) for id, text, naming in (self.named(choice + n, how) for n in range(size))}
        path = self.write([row_of(id, rater, mark, **naming) for id, (_, naming) in named.items()])
        self.files.append(("labels", path, [(id, text, rater, mark, None) for id, (text, _) in named.items()]))
        self.check_import(*self.files[-1])

    @precondition(lambda self: self.model.drawn)
    @rule(mark=marks, route=st.sampled_from(["file", "topic"]))
    def label_every_last_draft(self, mark, route):
        rows = [(id, uses[-1][-1], "rater-3", mark, None) for id, uses in self.model.uses.items()]
        if route == "topic":
            for id, text, rater, *_ in rows:
                self.topics.append(Topic.LABELS, Label(**row_of(id, rater, mark)).encode())
                self.model.label(id, text, rater, mark)
            return
        self.check_import("labels", self.write([row_of(id, "rater-3", mark, text=text) for id, text, *_ in rows]), rows)

    @rule(choice=choices, rater=raters, mark=marks, draft=st.sampled_from(["first", "last"]))
    def import_a_label_with_no_text(self, choice, rater, mark, draft):
        id = pick(self.model.uses, choice)
        path, texts = self.write([row_of(id, rater, mark)]), self.model.uses[id][-1]
        if len(texts) > 1 or id in self.model.imported:
            with pytest.raises(BadInput, match="--draft first"):
                self.import_file("labels", path)
        expected = self.model.import_rows([(id, texts[0 if draft == "first" else -1], rater, mark, None)])
        assert +self.import_file("labels", path, draft).counts == expected

    @rule(choice=choices, rater=raters, mark=marks)
    def import_a_benchmark_text_under_a_live_id(self, choice, rater, mark):
        id = pick(self.model.uses, choice)
        text = self.model.imported[id] = f"The imported text of {id}."
        self.model.verdicts[text] = None
        path = self.write([row_of(id, rater, mark, text=text)])
        self.files.append(("benchmark", path, [(id, text, rater, mark, None)]))
        self.check_import(*self.files[-1])

    @precondition(lambda self: self.files)
    @rule(choice=choices)
    def import_a_file_again(self, choice):
        self.check_import(*pick(self.files, choice))

    @precondition(lambda self: self.model.labels())
    @rule(route=st.sampled_from(["labels", "benchmark"]))
    def export_and_import(self, route):
        labelled = self.run(live_labelled(self.views.live))
        if route == "labels":
            path = self.run(check_export(self.views.live, self.path(), ".csv"))
        else:
            path = self.write([benchmark_command._row(item, label, SETTINGS) for item, label in labelled if item])
        imported = self.import_file(route, path)
        assert (imported.items, imported.labels, list(+imported.counts)) == ([], [], ["unchanged"])

    @rule(size=st.integers(1, 3))
    def draw_a_round(self, size):
        try:
            round = self.run(start_round(self.views.live, self.topics.now, size, raters=2))
        except BadInput:
            return
        self.run(self.views.queue.refresh())
        self.model.periods |= {text: (round.id, stratum) for text, stratum in self.model.undrawn.items()}
        self.model.undrawn = {}
        for task in self.views.queue.tasks(round.id):
            text = self.views.queue.item(task).text
            assert text in [texts[-1] for texts in self.model.uses[task.drawn.item_id]]
            assert text not in self.model.drawn
            self.model.drawn[text] = round.id, task.drawn

    @precondition(lambda self: self.tasks())
    @rule(route=st.sampled_from(["console", "sheet"]), choice=choices, rater=raters, mark=marks)
    def answer_in_a_round(self, route, choice, rater, mark):
        queue, task = self.views.queue, pick(self.tasks(), choice)
        text = next(text for text, drawn in self.model.drawn.items() if drawn == (task.round.id, task.drawn))
        assert queue.item(task).text == text
        fields, row = row_of(task.drawn.item_id, rater, mark), (task.drawn.item_id, text, rater, mark, task.round.id)
        if route == "console":
            self.run(queue.record([task.label("grounded", rater, mark, fields["rationale"] or "", None)]))
            self.model.label(*row)
        else:
            blank = self.run(sheet_rows(queue, task.round.id, RUBRICS))
            sheet = [each | fields if each["task"] == task.key else each for each in blank]
            self.files.append(("sheet", self.write(sheet, HEADER), [row]))
            self.check_import(*self.files[-1])

    @precondition(lambda self: len(self.model.uses) == len(IDS) and len(self.model.said) > 2)
    @rule(choice=choices)
    def erase(self, choice):
        id = pick(self.model.uses, choice)
        self.topics.append(Topic.ITEMS, Erasure(digest=id_digest(id).hex()).encode())
        for topic in (Topic.LABELS, Topic.ITEMS):
            self.topics.copy_forward(topic, lambda value: id.encode() not in value)
        self.topics.append(Topic.LABELS, Label(**row_of(id, "rater-1", "pass")).encode())
        del self.model.uses[id]
        self.model.said = {key: said for key, said in self.model.said.items() if said.id != id}
        self.model.decisions = [each for each in self.model.decisions if each[0] != id]
        self.files = [file for file in self.files if all(row[0] != id for row in file[2])]

    @rule()
    def rebuild_the_views(self):
        self.run(self.views.close())
        self.views = Views(self.topics, SETTINGS, self.path())

    @invariant()
    def everything_agrees_with_the_model(self):
        self.run(self.compare())

    async def compare(self):
        live, model, expected = self.views.live, self.model, self.model.labels()
        await live.catch_up()
        # The monitor does this every second.
        copies = await live.use(
            lambda joined: [one for id in joined.labelled.values() for one in joined.unarchived(id)]
        )
        await live.reviews.publish(Topic.ITEMS, copies)

        cases, unmatched = await live.use(
            lambda joined: (joined.scorecard.cases("grounded"), joined.scorecard.unmatched())
        )
        scored = [((case.item.text, rater.lower()), one.label) for case in cases for rater, one in case.labels.items()]
        exported = [((item.text, one.rater.lower()), one.label) for item, one in await live_labelled(live) if item]
        assert sorted(scored) == sorted(exported) == sorted(expected.items())
        assert len({rater for case in cases for rater in case.labels}) == len({rater for _, rater in expected})
        assert len(unmatched) == len(model.said) - len(expected)
        for case in cases:
            assert next((each.label for each in case.verdicts.values()), None) == model.verdicts[case.item.text]
            assert case.weight == pytest.approx(model.weight(case.item.text))

        queue = await self.views.queue.refresh()
        for task in self.tasks():
            text = queue.item(task).text
            answered = {r for (each, r), said in model.said.items() if each == text and task.round.id in said.rounds}
            assert set(task.raters) == answered
            for rater in answered:
                assert queue.own_labels(task, rater.upper())["grounded"].label == expected[text, rater]

        for id, uses in model.uses.items():
            assert Decision.decode(live.traffic.view.raw_decision(id)).attempts[0].text == uses[-1][0]
        tallies = live.traffic.view.tallies(self.topics.time - timedelta(days=30))
        assert {each.outcome: each.count for each in tallies} == Counter(outcome for _, outcome in model.decisions)


TestLabelling = Labelling.TestCase
TestLabelling.settings = settings(max_examples=30, stateful_step_count=30, phases=[Phase.generate])
