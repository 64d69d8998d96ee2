import random

import numpy as np
import pytest

from monitoring.scorecard.benchmark import Example, build_benchmark, labelled_drafts
from monitoring.scorecard.rubric_score import Answer, Scoring, compared
from monitoring.statistics.estimate import sign_flip_test
from schemas.labels import Item, Label
from tests.support import blind_spots
from tests.support.blind_spots import CRITERION


@pytest.mark.parametrize(
    ("differences", "exact"), [([1] * 4, 1 / 16), ([1] * 5 + [0] * 9, 1 / 32), ([3, -1, 1], 3 / 8), ([0, 0], 1)]
)
def test_the_sign_flip_test_gives_the_exact_chance(differences, exact):
    assert sign_flip_test(np.array(differences, dtype=float)) == pytest.approx(exact, rel=0.1)


def test_an_edit_that_does_nothing_is_an_improvement_in_at_most_one_run_in_twenty(offline):
    items, labels = blind_spots.labelled(400)
    drafts = [Item(item_id=each["id"], text=each["text"]) for each in items]
    labelled, settings = labelled_drafts(drafts, [Label(**each) for each in labels]), offline.settings
    test = build_benchmark(CRITERION, settings.criteria[CRITERION], labelled, settings.tuning).split("test")
    chance, higher, improved = random.Random(0).random, 0, 0
    for _ in range(300):
        before, after = ({each: Answer("fail", "", each.fails ^ (chance() < 0.15)) for each in test} for _ in range(2))
        if Scoring(test, reasons=True).gain(before, after) > 0:
            higher += 1
            improved += not compared(before, after)["inconclusive"]

    assert higher > 120
    assert 0 < improved <= 15


def test_reasons_that_were_not_compared_have_no_difference():
    example = Example(Item(item_id="a", text="T"), True, "fail", ("Wrong year.",), "test")
    difference = compared({example: Answer("pass", "", False)}, {example: Answer("fail", "", True)})["difference"]
    assert (difference["specificity"].value, difference["right_reason_recall"].value) == (1, None)
