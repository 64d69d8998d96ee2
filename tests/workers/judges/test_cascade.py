import asyncio
import time

import pytest

from jurat.cli.connect import open_models
from monitoring.scorecard.scorecard import Scorecard
from schemas.errors import BadInput, ModelError
from schemas.gate import SAME_JOB, Explanation
from schemas.labels import Item, Label
from tests.support.screens import SMALL, calls_to, trusting_small
from tests.support.scripted import by_marker, error, never
from tests.support.site import eventually
from workers.gate.gate import Gate
from workers.gate.spending import Spending
from workers.judges import cascade
from workers.judges.protocol import Subject
from workers.model.models import Models
from workers.rubrics.configured import configured_rubrics
from workers.tuning.budget import Budget
from workers.tuning.examiner import TuningModels

DECIDING = SMALL.model_copy(update={"api": "decisions"})


@pytest.fixture
async def gate_with(offline):
    opened = []

    def build(screens, small=None, spending=None, revisions=3):
        tables = {"default": {"input_price": 10}, "small": {"name": "small", "input_price": 1} | (small or {})}
        offline.configure(models=tables if small is not False else {})
        opened.append(models := Models(settings := offline.settings))
        rubrics = configured_rubrics(settings, models.judge_models())
        screened = {name: each.model_copy(update={"screens": screens}) for name, each in rubrics.items()}
        return Gate(screened, settings.gate, revisions, models, spending)

    yield build
    for models in opened:
        await models.close()


def small_says(answer):
    return lambda call: answer(call) if call.body["model"] == "small" else by_marker(call)


async def first_verdict(gate, text):
    return (await gate.decide(Explanation(id="a", text=text))).attempts[0].verdicts[0]


async def test_screens_answer_where_they_are_sure_and_are_scored_as_the_judge(gate_with, model):
    model.script, spending = small_says(lambda call: float(call.text.split()[0])), Spending()
    gate, scorecard = gate_with(trusting_small(DECIDING), spending=spending, revisions=0), Scorecard()
    decisions = [await gate.decide(Explanation(id=text, text=text)) for text in ("0.99 FLAW", "0.5 FLAW", "0.01 fine")]
    verdicts = [each.attempts[0].verdicts[0] for each in decisions]
    assert [(each.label, each.judge, each.in_place_of) for each in verdicts] == [
        ("pass", "small", "scripted"),
        ("fail", "scripted", None),
        ("fail", "small", "scripted"),
    ]
    assert "Fail if the context does not support the text." in verdicts[2].reason
    assert [call.text for call in calls_to(model, "scripted")] == ["0.5 FLAW"]

    report = spending.report()
    assert (report.first_drafts, report.judged, report.spared) == (3, 1, 2)
    assert (report.judging_cost, report.saved) == pytest.approx((0.001 + 3 * 0.0001, 2 * 0.001 - 3 * 0.0001))

    for decision in decisions:
        scorecard.add_item(Item.of(decision))
        scorecard.add_label(Label(item_id=decision.id, criterion="grounded", rater="r1", label="pass"))
    assert [list(case.verdicts) for case in scorecard.cases("grounded")] == [[("scripted", 1)]] * 3


async def test_a_reviser_cannot_write_its_way_past_a_screen(gate_with, model):
    objection = {"reason": "It has two flaws.", "label": "fail"}
    model.script = small_says(lambda call: objection if "FLAW FLAW" in call.text else {"reason": ".", "label": "pass"})
    decision = await gate_with(trusting_small()).decide(Explanation(id="a", text="FLAW FLAW"))
    assert [[(each.criterion, each.judge, each.label) for each in draft.verdicts] for draft in decision.attempts] == [
        [("grounded", "small", "fail")],
        [("grounded", "scripted", "fail")],
        [("grounded", "scripted", "pass"), (SAME_JOB, "scripted", "pass")],
    ]
    assert "It has two flaws." in next(call for call in model.calls if call.kind == "revision").user


async def test_the_audit_draws_anew_for_the_same_draft_and_the_judges_answer_stands(gate_with, model):
    model.script = small_says(lambda call: {"reason": ".", "label": "pass"})
    gate = gate_with(trusting_small(audit_share=0.25), revisions=0)
    verdicts = [await first_verdict(gate, "FLAW") for _ in range(400)]
    seen = [(each.judge, each.label, each.screens_said) for each in verdicts]
    assert set(seen) == {("small", "pass", None), ("scripted", "fail", "pass")}
    # Six standard deviations either side of 100.
    assert 48 < seen.count(("scripted", "fail", "pass")) < 152


@pytest.mark.parametrize(
    ("small", "script"),
    [
        (False, by_marker),
        ({}, lambda call: "No verdict."),
        ({"timeout_seconds": 0.3}, lambda call: error(503)),
        ({"timeout_seconds": 0.3}, never),
    ],
    ids=["no table", "unreadable", "down", "slow"],
)
async def test_the_judge_answers_when_a_screen_cannot(gate_with, model, small, script):
    model.script = small_says(script)
    gate = gate_with(trusting_small(), small, revisions=0)
    verdicts = await asyncio.gather(*(first_verdict(gate, text) for text in ("fine", "FLAW")))
    assert [(each.judge, each.label) for each in verdicts] == [("scripted", "pass"), ("scripted", "fail")]
    assert [each.name for each in gate.models] == ["scripted"]


@pytest.mark.parametrize("reply", [error(500), "No verdict."], ids=["down", "unreadable"])
async def test_screens_serve_nothing_until_a_judge_that_has_failed_answers_again(gate_with, model, reply):
    def blind(call):
        return 0.5 if "unsure" in call.text else 0.99

    model.script = lambda call: blind(call) if call.body["model"] == "small" else reply
    gate = gate_with(trusting_small(DECIDING), revisions=0)
    first = asyncio.create_task(first_verdict(gate, "unsure"))
    await eventually(lambda: first.done() or len(calls_to(model, "scripted")) > 1)
    bad = asyncio.gather(*(first_verdict(gate, f"FLAW {number}") for number in range(3)), return_exceptions=True)
    await eventually(lambda: bad.done() or len({call.text for call in calls_to(model, "scripted")} - {""}) >= 4)
    model.script = small_says(blind)
    assert all(isinstance(each, ModelError) or each.label == "fail" for each in await bad)
    await asyncio.gather(first, first_verdict(gate, "unsure again"), return_exceptions=True)
    assert (await first_verdict(gate, "fine")).judge == "small"


async def test_a_slow_screen_rests_and_is_then_tried_by_one_draft(gate_with, model, monkeypatch):
    monkeypatch.setattr(cascade, "_REST_SECONDS", 1.5)
    model.script = small_says(never)
    gate = gate_with(trusting_small(), {"timeout_seconds": 1})
    await first_verdict(gate, "first")
    rested, model.script = time.monotonic() + 1.5, by_marker
    assert (await first_verdict(gate, "second")).judge == "scripted"
    await asyncio.sleep(rested - time.monotonic())
    verdicts = await asyncio.gather(*(first_verdict(gate, f"text {number}") for number in range(3)))
    assert [each.judge for each in verdicts] == ["small", "scripted", "scripted"]
    assert (await first_verdict(gate, "last")).judge == "small"


@pytest.mark.parametrize(
    ("criterion", "cause"),
    [
        ({"screens": ["smal"]}, "'smal' is not a table"),
        ({"screens": ["judge"]}, "judge is the judge"),
        ({"screens": ["learned"], "scale": [1, 5], "pass_mark": 4}, "pass or fail"),
        ({"screens": ["checker"], "sees": []}, "needs to see the context"),
    ],
)
def test_screens_that_could_never_answer_are_refused(offline, criterion, cause):
    offline.configure(criteria={"grounded": criterion})
    with pytest.raises(BadInput, match=cause):
        _ = offline.settings


@pytest.mark.parametrize(("screened", "asked"), [(False, "scripted"), (True, "small")])
async def test_tuning_asks_the_judge_alone_and_a_trial_the_whole_version(offline, screened, asked):
    offline.configure(models={"small": {"name": "small"}})
    async with open_models(offline.settings, ["judge"]) as models:
        rubric = configured_rubrics(offline.settings, models.judge_models())["grounded"]
        tuning_models = TuningModels(models, None, Budget(lambda: 1), background=False, screened=screened)
        judge = tuning_models.judge(rubric.model_copy(update={"screens": trusting_small()}))
        assert (await judge(Subject("Fine."))).judge == asked
