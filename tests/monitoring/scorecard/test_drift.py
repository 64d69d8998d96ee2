import random
from dataclasses import replace

import pytest

from benchmarks.drift import false_alarms, items_to_find
from benchmarks.panels import World
from monitoring.statistics.estimate import proportion
from monitoring.statistics.sampling import allocate
from monitoring.statistics.shifts import ShiftDetector
from schemas.labels import Finding, Round, RoundItem, reason_pair
from schemas.settings.monitor import MonitorSettings
from schemas.settings.review import ReviewSettings
from tests.support.panels import judged, label, panel, report_json, scorecard_of, verdict


def drift_of(scorecard):
    return report_json(scorecard)["criteria"]["grounded"]["judges"]["model-a"]["drift"]


def test_a_judge_as_good_as_a_rater_misses_the_band_but_does_not_drift():
    part = panel(range(4500))

    assert judged(part)["drift"] == {
        "drifted": False,
        "active": False,
        "below_band": True,
        "rule": "fair",
        "episodes": [],
    }
    assert drift_of(scorecard_of(part, settings=MonitorSettings(rule="band")))["drifted"]


def test_a_slip_is_one_episode_that_ends_when_the_judge_recovers():
    found = judged(panel(range(300)), panel(range(300, 700), misses=0.5), panel(range(700, 2000), misses=0))["drift"]

    (episode,) = found["episodes"]
    assert (found["drifted"], found["active"], episode["metric"]) == (True, False, "specificity")
    assert 300 < episode["began_at_item"] < 450 < 700 < episode["ended_at_item"]


def test_a_slip_on_new_items_alone_is_found():
    def block(n):
        return panel(range(n * 20, n * 20 + 19), misses=0), panel([n * 20 + 19], misses=0.6, new=True)

    found = judged(*(part for n in range(100) for part in block(n)))["drift"]

    assert [episode["slice"] for episode in found["episodes"]] == ["new"]


def test_a_new_rubric_version_starts_afresh():
    slipped = panel(range(300), misses=0.6, said={"rubric_version": 1})

    assert judged(slipped)["drift"]["drifted"]
    assert not judged(slipped, panel(range(300, 400), said={"rubric_version": 2}))["drift"]["drifted"]


def test_with_one_rater_the_judge_is_held_to_its_own_level():
    steady, weak = panel(range(400), raters=1), panel(range(400, 800), raters=1, misses=0.6)
    approved = {("grounded", ("model-a", None)): {"specificity": proportion(90, 100)}}

    assert (judged(steady)["drift"]["rule"], judged(steady)["drift"]["drifted"]) == ("level", False)
    assert "one rater" in judged(steady)["summary"]
    assert judged(steady, weak)["drift"]["drifted"]
    assert not judged(weak)["drift"]["drifted"]
    assert judged(weak, approved=approved)["drift"]["drifted"]


def test_a_stratified_round_raises_no_alarm_even_when_sorted_by_stratum():
    labels, verdicts = panel(range(12_000))
    passed = [one["item_id"] for one in verdicts if one["label"] == "pass"]
    failed = [one["item_id"] for one in verdicts if one["label"] == "fail"]
    weights = dict.fromkeys(failed[:1500], len(failed) / 1500) | dict.fromkeys(passed[:500], len(passed) / 500)
    drawn = [one for item_id in weights for one in labels[3 * int(item_id) : 3 * int(item_id) + 3]]

    assert judged((drawn, verdicts))["drift"]["drifted"]
    weighted = [one | {"weight": weights[one["item_id"]], "round": "r"} for one in drawn]
    assert not judged((weighted, verdicts))["drift"]["drifted"]


@pytest.mark.parametrize(("misses", "drifted"), [(0.05, False), (0.9, True)])
def test_a_round_with_no_failed_draft_convicts_only_a_judge_that_fails_too_few(misses, drifted):
    labels, verdicts = panel(range(1500), misses=misses)
    passed = [one["item_id"] for one in verdicts if one["label"] == "pass"]
    scorecard = scorecard_of(([one for item_id in passed for one in labels[3 * int(item_id) :][:3]], verdicts))
    items = [RoundItem(item_id=item_id, weight=1) for item_id in passed]
    scorecard.add_round(Round(id="r", items=items, unseen=1500 / len(passed) - 1))

    assert drift_of(scorecard)["drifted"] is drifted


@pytest.mark.parametrize("matches", [True, False])
def test_failing_for_other_reasons_than_the_raters_is_drift(matches):
    labels = [label(n, "fail", rater, rationale=rater) for n in range(40) for rater in "ab"]
    scorecard = scorecard_of((labels, [verdict(n, "fail", reason="mine") for n in range(40)]))
    same = {reason_pair("a", "b"): True, reason_pair("a", "mine"): matches, reason_pair("b", "mine"): matches}
    for n in range(40):
        scorecard.add_finding(Finding(item_id=n, same_reason=same))

    assert [one["metric"] for one in drift_of(scorecard)["episodes"]] == ([] if matches else ["reasoning_agreement"])


def test_the_rule_meets_its_targets_on_the_simulated_panel():
    assert false_alarms(World(), 3000) <= 0.01
    assert items_to_find(World(), 200, lost_specificity=0.2) <= 400
    assert items_to_find(World(), 200, lost_recall=0.1) <= 300


def test_dropped_drafts_must_stand_for_those_that_a_revision_replaced():
    gate = World(sample="stratified", revisions=3, bad=0.08)

    assert false_alarms(gate, 400) <= 0.01
    assert false_alarms(replace(gate, weighting="probability only"), 100) > 0.1


def test_a_round_follows_the_shares_and_the_tilt_and_passes_on_what_a_stratum_lacks():
    population = {"served": 8000, "served/new": 2000, "revised": 900, "dropped": 30, "dropped/new": 0}

    assert allocate(population, 300, ReviewSettings()) == {
        "served": 120,
        "served/new": 60,
        "revised": 90,
        "dropped": 30,
    }
    assert allocate({"served": 5, "dropped": 2}, 300, ReviewSettings()) == {"served": 5, "dropped": 2}


def test_a_shift_in_a_signal_begins_once_and_ends_once():
    chance, detector = random.Random(0).random, ShiftDetector()
    rates = [0.1] * 20_000 + [0.4] * 3000 + [0.1] * 5000
    began, ended = [n for n, rate in enumerate(rates) if detector.update(chance() < rate)]

    assert 20_000 < began < 20_400
    assert 23_000 < ended < 23_400


@pytest.mark.parametrize(("before", "after"), [(0.27, 0.04), (0.1, 0.6)])
def test_a_shift_gives_the_levels_on_each_side_of_the_change(before, after):
    shifts = []
    for seed in range(30):
        chance, detector = random.Random(seed).random, ShiftDetector()
        assert any(detector.update(chance() < rate) for rate in [before] * 1500 + [after] * 1000)
        shifts.append(detector.shift)

    assert [sum(levels) / 30 for levels in zip(*shifts, strict=True)] == pytest.approx([before, after], abs=0.015)


@pytest.mark.parametrize(("misses", "drifted"), [(0.05, False), (0.9, True)])
def test_labels_on_last_drafts_alone_convict_only_a_judge_that_fails_too_few(misses, drifted):
    labels, verdicts, attempt, item_id = [], [], 0, 0
    for n in range(1500):
        said, (answer,) = panel([n], misses=misses)
        verdicts.append(answer | {"item_id": item_id, "attempt": attempt})
        attempt += 1
        if answer["label"] == "pass":
            labels += [one | {"item_id": item_id} for one in said]
            item_id, attempt = item_id + 1, 0
    found = judged((labels, verdicts))

    assert (found["drift"]["drifted"], found["conclusion"] == "worse") == (drifted, drifted)
    assert "understated" in found["summary"]
