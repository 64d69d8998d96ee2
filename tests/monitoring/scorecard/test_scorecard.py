import json
import random
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurat.report.page import render_page
from monitoring.scorecard.report import Options, report
from schemas.gate import Tally
from schemas.labels import Finding, Item, Round, RoundItem, reason_pair
from schemas.record import now
from schemas.settings.monitor import MonitorSettings
from tests.support.panels import judged, label, panel, report_json, scorecard_of, section, verdict


def test_duplicates_corrections_and_late_verdicts_give_the_figures_of_a_clean_replay():
    labels, verdicts = panel(range(80))
    messy = scorecard_of(([one | {"label": "fail"} for one in labels], []))
    report_json(messy)
    shuffled = random.Random(0).sample(verdicts * 2, 160)
    for part in scorecard_of((labels + labels, shuffled)).cases("grounded"):
        for one in part.labels.values():
            messy.add_label(one)
        for one in part.verdicts.values():
            messy.add_verdict(one)

    assert report_json(messy) == report_json(scorecard_of((labels, verdicts)))


def test_a_label_joins_the_draft_that_it_names_or_else_the_last():
    verdicts = [verdict(n, mark, attempt=attempt) for n in "ab" for attempt, mark in enumerate(("fail", "pass"))]
    found = judged(([label("a", "fail", attempt=0), label("b", "fail")], verdicts))

    assert found["confusion"]["counts"] == [[0, 0], [1, 1]]


def test_a_later_label_replaces_one_that_named_the_same_draft_another_way():
    labels = [label("a", "fail"), label("a", "pass", attempt=0)]

    assert judged((labels, [verdict("a", "pass")]))["confusion"]["counts"] == [[1, 0], [0, 0]]


def test_tied_panels_are_counted_and_left_out():
    labels = [label("a", "pass"), label("a", "fail", "rater-2"), label("b", "fail")]
    found = judged((labels, [verdict("a", "pass"), verdict("b", "fail")]))

    assert (found["tied"], found["accuracy"]["n"]) == (1, 1)


def test_marks_of_the_wrong_kind_are_counted_and_left_out():
    found = section(([label("a", "pass"), label("b", "fail"), label("c", 10**400)], [verdict("a", 3)]))

    assert (found["items"], found["ignored"]) == (2, 2)


def test_a_pass_mark_gives_a_scale_its_classes():
    part = [label(*row) for row in enumerate([1, 2, 4, 5])], [verdict(*row) for row in enumerate([3, 4, 5, 5])]
    found = judged(part, pass_mark=4)

    assert (found["specificity"]["value"], found["recall"]["value"], found["mae"]["value"]) == (0.5, 1, 1.25)


def test_the_headline_is_the_highest_version_that_was_not_rolled_back():
    parts = [panel(range(n * 50, n * 50 + 40 + n), said={"rubric_version": n}) for n in (1, 2)]

    assert (judged(*parts)["rubric_version"], judged(*parts)["items"]) == (2, 42)
    assert judged(*parts, retired={("grounded", ("model-a", 2))})["items"] == 41
    assert list(judged(*parts)["versions"]) == ["1", "2"]


def test_only_sampled_traffic_enters_the_figures_and_its_round_gives_the_weight():
    scorecard = scorecard_of(([label(n, "fail") for n in "abcd"], [verdict(n, "pass") for n in "abcd"]))
    scorecard.add_round(Round(id="s", items=[RoundItem(item_id="a", weight=9)]))
    scorecard.add_round(Round(id="u", queue="low_confidence", items=[RoundItem(item_id="b")]))
    scorecard.add_item(Item(item_id="c", text="Written to mislead.", source="adversarial"))

    assert [(one.item_id, one.weight, one.round) for one in scorecard.cases("grounded")] == [
        ("a", 9, "s"),
        ("d", 1, None),
    ]


def test_the_share_of_bad_text_served_is_weighted_and_counts_a_draft_once():
    labels = [label("a", "fail", weight=10), label("b", "pass", weight=30), label("c", "fail", weight=1)]
    scorecard = scorecard_of(([*labels, *(one | {"criterion": "tone"} for one in labels)], []))
    for item_id, outcome in zip("abc", ("revised", "served", "dropped"), strict=True):
        scorecard.add_item(Item(item_id=item_id, text="A text.", outcome=outcome))
    found = report_json(scorecard)["bad_served"]["overall"]

    assert (found["value"], found["n"]) == (0.25, 2)
    assert report_json(scorecard)["bad_served"]["recent"] == found


def test_slices_follow_the_generator_and_the_items_age():
    scorecard = scorecard_of(panel(range(30)))
    for n in range(30):
        added = now() - timedelta(days=5 if n < 10 else 50)
        scorecard.add_item(Item(item_id=n, text="A text.", generator=f"g{n % 2}", item_added_at=added))
    slices = report_json(scorecard, (), Options())["criteria"]["grounded"]["judges"]["model-a"]["slices"]

    assert {name: one["accuracy"]["n"] for name, one in slices.items()} == {
        "new": 10,
        "generator:g0": 15,
        "generator:g1": 15,
    }


def test_reasoning_figures_count_fails_for_the_same_reason():
    labels = [label(n, "fail", rationale=f"why {n}") for n in range(4)]
    scorecard = scorecard_of((labels, [verdict(n, "fail" if n else "pass", reason="because") for n in range(4)]))
    for n, same in ((1, True), (2, True), (3, False)):
        scorecard.add_finding(Finding(item_id=n, same_reason={reason_pair("because", f"why {n}"): same}))
    found = report_json(scorecard)["criteria"]["grounded"]["judges"]["model-a"]

    assert found["reasoning_agreement"]["value"] == pytest.approx(2 / 3)
    assert found["right_reason_recall"]["value"] == 0.5


def test_pass_rates_add_up_by_attempt():
    tallies = [Tally("g", "served", 1, 6), Tally("g", "revised", 3, 3), Tally("g", "dropped", 4, 1)]
    found = report_json(scorecard_of(), tallies)

    assert [rate["value"] for rate in found["pass_rate_by_attempt"]["g"]] == [0.6, 0.6, 0.9, 0.9]
    assert found["outcomes"] == {"served": 6, "revised": 3, "dropped": 1, "total": 10}


marks = st.sampled_from(["pass", "fail", "fail", 0, 3, -7, 10**400])
ids, names = st.integers(0, 5), st.sampled_from("abc")
extras = {"weight": st.sampled_from([None, 1e-6, 1, 1e12]), "round": st.none() | names, "new": st.booleans()}
said = {"confidence": st.sampled_from([None, 0, 0.5, 1]), "rubric_version": st.sampled_from([None, 1, 10**30])}


@settings(max_examples=120)
@given(
    st.lists(st.builds(label, ids, marks, names, **extras), max_size=25),
    st.lists(st.builds(verdict, ids, marks, names, attempt=st.integers(0, 1), **said), max_size=15),
    st.sampled_from(["fair", "band"]),
    st.sampled_from([None, 1]),
)
def test_whatever_producers_publish_gives_a_finite_report_and_a_page(labels, verdicts, rule, pass_mark):
    scorecard = scorecard_of((labels, verdicts), settings=MonitorSettings(rule=rule))
    found = report(scorecard, (), Options(pass_mark=pass_mark))

    assert json.loads(json.dumps(found.model_dump(), allow_nan=False)) == json.loads(found.model_dump_json())
    assert len(labels) % 4 or "</html>" in render_page(found)


def test_how_categories_are_numbered_changes_no_figure_on_a_nominal_scale():
    def figures(codes):
        labels = [label(n, codes[n % 3], rater) for n in range(30) for rater in ("rater-1", "rater-2")]
        found = judged((labels, [verdict(n, codes[n % 2]) for n in range(30)]), level="nominal")
        return [one["value"] for one in (found["mae"], found["cohen_kappa"], found["shortfall"]["distance"])]

    assert figures([1, 2, 3]) == figures([50, 1, 2]) == [None, 0, pytest.approx(2 / 3)]
