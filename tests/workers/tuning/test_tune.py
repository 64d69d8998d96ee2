from collections import Counter

import pytest

from monitoring.scorecard.benchmark import build_benchmark, labelled_drafts
from schemas.errors import Unavailable
from schemas.labels import Item, Label
from tests.support import blind_spots
from tests.support.blind_spots import CRITERION, edit, rule_for
from workers.model.models import Models
from workers.rubrics.configured import configured_rubrics
from workers.rubrics.text import rubric_text
from workers.tuning.budget import Budget
from workers.tuning.examiner import TuningModels
from workers.tuning.tune import tune


@pytest.fixture
def run(offline, model):
    async def tuned(data=None, vanilla=False, cache=None, roles=None, **tuning):
        offline.configure(tuning={"specificity": 1, "reasoning_agreement": 1} | tuning)
        model.script = lambda call: blind_spots.script(call, **roles or {})
        settings, (items, labels) = offline.settings, data or blind_spots.labelled(120)
        drafts = [Item(item_id=each["id"], text=each["text"], context=each["context"]) for each in items]
        labelled, criterion = labelled_drafts(drafts, [Label(**each) for each in labels]), settings.criteria[CRITERION]
        tuned.benchmark = build_benchmark(CRITERION, criterion, labelled, settings.tuning)
        models, budget = (
            Models(settings, retry_forever=False),
            Budget(lambda: 16, tuning.get("max_calls"), tuning.get("max_cost")),
        )
        try:
            tuning_models = TuningModels(models, {} if cache is None else cache, budget, background=False)
            start = configured_rubrics(settings, models.judge_models())[CRITERION]
            return await tune(start, tuned.benchmark, tuning_models, settings.tuning, vanilla)
        finally:
            await models.close()

    return tuned


def values(figures):
    return {name: figure.value for name, figure in figures.items()}


async def test_rart_mends_the_wrong_reason_and_vanilla_cannot(run, model):
    vanilla = await run(vanilla=True)
    assert not any("A rater saw" in call.user + call.system for call in model.calls if call.kind != "comparison")
    kinds = [call.kind for call in model.calls]
    assert "comparison" not in kinds[kinds.index("edit") : len(kinds) - kinds[::-1].index("edit")]
    rart = await run()

    assert rart.evidence.before == vanilla.evidence.before
    assert set(values(rart.evidence.after).values()) == {1}
    assert vanilla.evidence.after["specificity"].value == 1 > vanilla.evidence.after["right_reason_recall"].value
    assert set(rart.best.rules) - set(vanilla.best.rules) == {rule_for("spoiler")}
    assert rart.evidence.difference["right_reason_recall"].low > 0
    assert {(flip.before, flip.after) for flip in rart.evidence.fixed} == {("pass", "fail"), ("fail", "fail")}


async def test_the_reflector_sees_only_train_and_test_is_judged_once_for_each_rubric(run, model):
    tuned = await run()
    split = {example.item.text: example.split for example in run.benchmark.examples}
    assert {split[text] for call in model.calls if call.kind == "edit" for text in call.tagged("text")} == {"train"}
    on_test = Counter(call.system for call in model.calls if call.kind == "verdict" and split[call.text] == "test")
    assert list(on_test.values()) == [tuned.evidence.splits["test"]] * 2
    assert tuned.evidence.calls == len(model.calls)


async def test_a_rubric_that_fails_everything_is_refused_by_the_recall_floor(run):
    data, roles = blind_spots.labelled(120, flaws=["hype"]), {"edit": lambda call: edit(["Fail everything."])}
    held = await run(data, roles=roles, rounds=1)
    assert (held.improved, held.best) == (False, held.start)
    assert "recall floor" in held.steps[-1].outcome
    assert (await run(data, roles=roles, rounds=1, max_recall_drop=1)).best.rules == ("Fail everything.",)


async def test_a_useless_edit_is_screened_out_before_validation(run, model):
    tuned = await run(roles={"edit": lambda call: edit(["Be careful."])}, rounds=2)
    assert not tuned.improved
    assert tuned.summary.startswith("No better than the current rubric")
    first_focus = next(call for call in model.calls if call.kind == "edit").tagged("text")
    assert sorted(call.text for call in model.calls if "Be careful." in call.system) == sorted(first_focus)
    assert "mends none" in [call for call in model.calls if call.kind == "edit"][-1].user


async def test_an_edit_that_wins_only_on_validation_is_not_an_improvement(run):
    await run(rounds=1)
    untouched = {example.item.text for example in run.benchmark.split("test")}

    def judge(call):
        return {"reason": "It is sound.", "label": "pass"} if call.text in untouched else blind_spots.judge(call)

    tuned = await run(roles={"verdict": judge})
    assert tuned.best.rules
    assert not tuned.improved


async def test_a_rubric_that_clears_the_thresholds_is_left_alone(run, model):
    tuned = await run(blind_spots.labelled(120, flaws=["false claim"]))
    assert (tuned.improved, tuned.stopped) == (False, "thresholds")
    assert not any(call.kind == "edit" for call in model.calls)


async def test_anchors_come_from_train_and_the_rubric_stays_bounded(run):
    def reflector(call):
        return blind_spots.reflector(call) | {"add_examples": ["M1", "M99"]}

    tuned = await run(roles={"edit": reflector}, max_rubric_chars=480)
    train = {example.item.item_id for example in run.benchmark.split("train")}
    assert {anchor.item_id for anchor in tuned.best.anchors} < train
    assert 0 < len(tuned.best.anchors) < len(tuned.best.rules)
    assert len(rubric_text(tuned.best)) - len(tuned.best.guideline) <= 480


@pytest.mark.parametrize("most", [10, 150])
async def test_the_budget_is_never_passed_and_a_second_run_pays_for_nothing_twice(run, model, most):
    cache = {}
    stopped = await run(cache=cache, max_calls=most)
    assert stopped.stopped == "budget"
    assert 0 < len(model.calls) <= most
    assert (await run(cache=cache, max_calls=10_000)).higher_on_test
    assert len({str(call.body) for call in model.calls}) == len(model.calls)


async def test_a_budget_smaller_than_the_test_split_still_gets_there_run_by_run(run):
    cache, data = {}, blind_spots.labelled(100, flaws=["hype"])
    results = [await run(data, cache=cache, max_calls=30) for _ in range(8)]
    assert [each.improved for each in (results[0], results[-1])] == [False, True]


async def test_a_reflector_that_cannot_answer_is_named_as_the_cause(run):
    tuned = await run(roles={"edit": lambda call: "no JSON"})
    assert (tuned.improved, tuned.evidence.rounds) == (False, 2)
    assert tuned.summary.startswith("Not tuned: the reflector gave no edit")


async def test_a_budget_of_money_holds(run, offline):
    offline.configure(models={"default": {"input_price": 100}})
    tuned = await run(max_cost=2)
    assert tuned.stopped == "budget"
    assert 1 < tuned.evidence.cost <= 2


async def test_errors_and_missing_rationales_count_in_no_figure_that_they_cannot_inform(run):
    items, labels = blind_spots.labelled(120)
    whole = (await run(rounds=1)).evidence.before
    test = run.benchmark.split("test")
    broken, silent = next(e.item for e in test if not e.fails), next(e.item for e in test if e.fails)
    labels = [each | {"rationale": None} if each["item_id"] == silent.item_id else each for each in labels]
    roles = {"verdict": lambda call: "no JSON" if call.text == broken.text else blind_spots.judge(call)}
    before = (await run((items, labels), roles=roles, rounds=1)).evidence.before
    lost = {name: whole[name].n - before[name].n for name in ("specificity", "recall", "right_reason_recall")}
    assert lost == {"specificity": 0, "recall": 1, "right_reason_recall": 1}


async def test_a_judge_that_never_answers_is_an_error_and_not_a_result(run):
    with pytest.raises(Unavailable, match="got no answer"):
        await run(roles={"verdict": lambda call: "no JSON"})
