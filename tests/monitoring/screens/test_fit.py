import numpy as np
import pytest

from benchmarks.simulated_screens import as_rows, draw, true_errors
from monitoring.screens.answers import answer
from monitoring.screens.fit import fit_screens, is_calibration
from monitoring.screens.linear import Features
from schemas.screens import Screens

ROWS = as_rows(*draw(np.random.default_rng(0), 2000))


def fitted(rows=ROWS, costs=None, allowance=0.05):
    return fit_screens(rows, costs or {"good": 0.1}, 1, allowances=[allowance]).options[allowance]


def test_the_figures_come_true_on_new_drafts():
    fit = fit_screens(ROWS, {"good": 0.1}, 1)
    passed, signals, groups = draw(np.random.default_rng(1), 5000)
    new = as_rows(passed, signals, groups)
    for allowance, option in fit.options.items():
        screens = Screens.model_validate_json(option.screens.model_dump_json())
        answers = np.array([answer(screens, row.opinions) for row in new])
        errors = (answers[~passed] == "pass").mean(), (answers[passed] == "fail").mean()
        assert errors == pytest.approx(true_errors(screens, passed, signals))
        assert max(errors) <= allowance
        assert (option.fails_passed, option.passes_failed) == pytest.approx(errors, abs=0.03)
        assert option.spared == pytest.approx(0.95 * (answers != "unsure").mean(), abs=0.045)
        assert option.spend == pytest.approx(1.1 - option.spared)
    assert fit.options[0.02].spared < fit.options[0.05].spared < fit.options[0.10].spared


def test_a_screen_that_costs_more_than_it_saves_is_left_out():
    assert fitted(costs={"good": 0.1, "weak": 0.2, "coin": 0.05}).screens.names == ("good",)
    assert fitted(costs={"good": 0.9, "weak": 0.01}).screens.names == ("weak",)


@pytest.mark.parametrize("costs", [{"coin": 0}, {"good": 0.9}])
def test_nothing_can_be_saved_by_a_coin_or_a_dear_screen(costs):
    option = fitted(costs=costs, allowance=0.05)
    assert (option.outcome, option.screens, option.spend, option.spared) == ("no_saving", None, 1, 0)


@pytest.mark.parametrize(
    "rows",
    [
        [],
        ROWS[:80],
        [row._replace(judge_passed=True) for row in ROWS],
        [row._replace(uniform=False) for row in ROWS],
        [row._replace(group="one") for row in ROWS],
        [row._replace(opinions={}) for row in ROWS],
    ],
)
def test_too_few_usable_verdicts_is_a_result(rows):
    assert fitted(rows).outcome == "too_few_verdicts"


def test_with_few_fails_the_screens_never_pass():
    screens = fitted([row for number, row in enumerate(ROWS) if row.judge_passed or number < 200], {"good": 0}).screens
    assert screens.pass_above is None
    assert [answer(screens, {"good": Features({"x": x})}) for x in (-9, 9)] == ["fail", "unsure"]


def test_screens_fail_no_draft_if_needless_revisions_would_cost_more_than_that_saves():
    cheap, dear = (fit_screens(ROWS, {"good": 0.1}, 1, revision_cost=cost).options[0.05] for cost in (1, 30))
    assert cheap.spend == pytest.approx(fitted().spend + 0.7 * cheap.passes_failed, abs=0.002)
    assert (dear.screens.fail_below, dear.screens.pass_above) == (None, cheap.screens.pass_above)
    assert dear.spend == pytest.approx(1.1 - dear.spared)


def test_a_screen_that_gives_no_answer_leaves_the_draft_to_the_judge():
    screens = fitted().screens
    assert answer(screens, {"good": Features({"x": 9})}) == "pass"
    assert answer(screens, {}) == answer(screens, {"good": Features({})}) == "unsure"
    half_answered = [row._replace(opinions={}) if number % 2 else row for number, row in enumerate(ROWS)]
    assert 0.2 < fitted(half_answered).spared < 0.4


def test_the_calibration_part_affects_neither_the_model_nor_the_choice_of_screens():
    def swapped(row):
        return row._replace(opinions={"good": row.opinions["weak"], "weak": row.opinions["good"]})

    costs = {"good": 0.01, "weak": 0.2}
    before = fitted(costs=costs).screens
    after = fitted([swapped(row) if is_calibration(row.group) else row for row in ROWS], costs).screens
    assert (after.names, after.model) == (before.names, before.model)
    assert after.pass_above != before.pass_above


def test_a_refit_on_unsure_and_audited_drafts_keeps_the_guarantee():
    live, random = fitted().screens, np.random.default_rng(2)
    population = draw(random, 20_000)
    rows = [row._replace(uniform=random.random() < 0.05) for row in as_rows(*population)]
    option = fitted([row for row in rows if row.uniform or answer(live, row.opinions) == "unsure"])
    assert max(true_errors(option.screens, *population[:2])) <= 0.05
    assert option.spared == pytest.approx(fitted().spared, abs=0.12)
    assert option.screens.fail_share == pytest.approx(0.3, abs=0.04)


def test_screens_that_are_never_wrong_answer_every_draft():
    rows = [row._replace(opinions={"good": Features({"x": float(row.judge_passed)})}) for row in ROWS]
    option = fitted(rows)
    assert (option.spared, option.fails_passed, option.passes_failed) == (0.95, 0, 0)


def test_labels_veto_screens_that_are_further_from_people_than_the_judge():
    option = fitted([row._replace(people_passed=row.judge_passed) for row in ROWS], allowance=0.15)
    assert (option.outcome, option.screens) == ("vetoed", None)
    assert option.accuracy_change.value == pytest.approx(-(option.fails_passed + option.passes_failed) / 2, abs=0.02)
    nearer = fitted([row._replace(people_passed=row.opinions["good"].signals["x"] > 1) for row in ROWS])
    assert nearer.outcome == "saves"
    assert nearer.accuracy_change.low > 0


def test_labels_are_weighted_and_a_few_do_not_veto():
    screens = fitted().screens
    unseen = [row for row in ROWS if is_calibration(row.group)]
    wrong, right, good = (
        next(row for row in unseen if (answer(screens, row.opinions), row.judge_passed) == kind)
        for kind in (("pass", False), ("fail", False), ("pass", True))
    )
    weights = {wrong.group: 1, right.group: 3, good.group: 1}
    option = fitted(
        [
            row._replace(people_passed=row.judge_passed, label_weight=weights[row.group])
            if row.group in weights
            else row
            for row in ROWS
        ]
    )
    assert (option.outcome, option.accuracy_change.value) == ("saves", -1 / 8)


@pytest.mark.parametrize(
    ("costs", "more"),
    [({}, {}), ({"good": -1}, {}), ({"good": 0}, {"allowances": [0.5]}), ({"good": 0}, {"audit_share": 0})],
)
def test_senseless_arguments_are_refused(costs, more):
    with pytest.raises(ValueError, match=r"must|takes"):
        fit_screens(ROWS, costs, 1, **more)
