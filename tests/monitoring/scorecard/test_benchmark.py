from collections import Counter

from monitoring.scorecard.benchmark import build_benchmark, labelled_drafts, labelled_in, split_of
from monitoring.scorecard.rubric_score import Answer, compared
from monitoring.scorecard.scorecard import Scorecard
from schemas.labels import Item, Label, Round, RoundItem
from schemas.settings.gate import Criterion
from schemas.settings.tuning import TuningSettings

USUAL, CRITERION = TuningSettings(), Criterion(guideline="Fail if wrong.")


def label(item_id, mark, rater="rater-1", **more):
    return Label(item_id=item_id, criterion="c", rater=rater, label=mark, **more)


def build(items, labels, criterion=CRITERION, settings=USUAL, version=None):
    return build_benchmark("c", criterion, labelled_drafts(items, labels), settings, version)


def test_splits_have_their_shares_and_ignore_case_spacing_and_punctuation():
    sizes = Counter(split_of(f"Text {number}", USUAL) for number in range(4000))
    assert abs(sizes["train"] - 2000) < 100
    assert abs(sizes["test"] - 1000) < 100
    assert all(split_of(f"Text {n}.", USUAL) == split_of(f"  TEXT  {n}", USUAL) for n in range(50))


def test_the_same_text_under_two_ids_counts_once_and_under_two_contexts_shares_a_split():
    items = [Item(item_id="a", text="T"), Item(item_id="b", text="T"), Item(item_id="c", text="T", context=1)]
    examples = build(items, [label(item.item_id, "pass") for item in items]).examples
    assert sorted(example.item.item_id for example in examples) == ["a", "c"]
    assert len({example.split for example in examples}) == 1


def test_one_answer_to_two_questions_is_two_examples_for_a_criterion_that_sees_the_prompt():
    items = [Item(item_id=name, text="Paris.", prompt=f"The capital of {name}?") for name in ("France", "Spain")]
    labels = [label("France", "pass"), label("Spain", "fail")]
    examples = build(items, labels, Criterion(guideline="Fail if wrong.", sees=("prompt",))).examples
    assert {example.item.item_id: example.fails for example in examples} == {"France": False, "Spain": True}
    assert len(build(items, labels).examples) == 1


def test_the_majority_is_the_truth_and_what_is_left_out_is_counted():
    items = [Item(item_id=name, text=name) for name in ("most", "tied", "silent")]
    labels = [
        label("most", "pass", "rater-1", rationale="Fine."),
        label("most", "pass", "rater-2"),
        label("most", "fail", "rater-2", rationale="Corrected.", attempt=0),
        label("most", "fail", "rater-3", rationale="Wrong year."),
        *(label("tied", "pass"), label("tied", "fail", "rater-2"), label("silent", "fail"), label("unknown", "pass")),
    ]
    benchmark = build(items, labels)
    found = {example.item.item_id: (example.fails, example.rationales) for example in benchmark.examples}
    assert found == {"most": (True, ("Corrected.", "Wrong year.")), "silent": (True, ())}
    summary = benchmark.summary(USUAL)
    assert summary["left_out"] == {"drafts with a tied panel": 1, "labels whose text is unknown": 1}
    assert summary["fails_without_rationale"] == 1
    assert "2 fails and 0 passes" in summary["shortfall"]


def test_a_label_with_no_attempt_is_on_the_last_draft():
    items = [Item(item_id="a", attempt=1, text="Second"), Item(item_id="a", attempt=0, last=False, text="First")]
    examples = build(items, [label("a", "pass"), label("a", "fail", attempt=0)]).examples
    assert {example.item.text: example.fails for example in examples} == {"First": True, "Second": False}


def test_points_on_a_scale_pass_or_fail_by_the_pass_mark():
    scale = Criterion(guideline="5 is best.", scale=(1, 5), pass_mark=3)
    marks = [label("a", mark, f"rater-{number}") for number, mark in enumerate((1, 2, 2, 5, 5, 9))]
    (example,) = build([Item(item_id="a", text="T")], marks, scale).examples
    assert (example.fails, example.mark) == (True, 2)


def test_labels_under_an_older_guideline_can_be_left_out():
    items = [Item(item_id=name, text=name) for name in "abc"]
    labels = [label("a", "pass"), label("b", "pass", guideline_version=1), label("c", "pass", guideline_version=2)]
    assert len(build(items, labels, version=2).examples) == 3
    (kept,) = build(items, labels, settings=TuningSettings(current_guideline_only=True), version=2).examples
    assert kept.item.item_id == "c"


def test_drafts_of_one_id_never_lie_in_two_splits():
    items = [
        Item(item_id=f"e{n}", attempt=attempt, text=f"Text {n}, draft {attempt}.")
        for n in range(50)
        for attempt in (0, 1)
    ]
    labelled = [(item, Label(item_id=item.item_id, criterion="c", rater="r", label="pass")) for item in items]
    benchmark = build_benchmark("c", Criterion(guideline="g"), labelled, TuningSettings())
    assert len({(each.item.item_id, each.split) for each in benchmark.examples}) == 50
    assert len(benchmark.examples) + benchmark.left_out.total() == 100


def test_a_rater_has_one_vote_on_a_text_however_many_ids_it_has():
    votes = [("a", "r1", "fail"), ("b", "r1", "fail"), ("c", "r1", "fail"), ("a", "r2", "pass"), ("a", "r3", "pass")]
    labelled = [
        (Item(item_id=id, text="Same."), Label(item_id=id, criterion="c", rater=rater, label=label))
        for id, rater, label in votes
    ]
    (example,) = build_benchmark("c", Criterion(guideline="g"), labelled, TuningSettings()).examples
    assert not example.fails


def test_the_level_on_traffic_undoes_the_tilt_of_a_round_and_leaves_out_written_cases():
    items = [Item(item_id=name, text=name) for name in ("dropped-1", "dropped-2", "dropped-3", "served")]
    items.append(Item(item_id="written", text="written", source="adversarial"))
    drawn = [RoundItem(item_id=item.item_id, weight=9 if item.text == "served" else 1) for item in items[:4]]
    scorecard = Scorecard()
    scorecard.add_round(Round(id="r", items=drawn))
    for item in items:
        scorecard.add_item(item)
        scorecard.add_label(label(item.item_id, "fail"))
    examples = build_benchmark("c", CRITERION, labelled_in(scorecard), USUAL).examples
    answers = {each: Answer("fail", "", each.item.text.startswith("dropped")) for each in examples}
    found = compared(answers, answers)
    assert found["after"]["specificity"].value == 3 / 5
    assert {name: (figure.value, figure.n) for name, figure in found["on_traffic"].items()} == {
        "specificity": (0.25, 4)
    }
