"""Simulated traffic, a stratified round, and a tool that labels beside it without naming the round."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest

from monitoring.scorecard.join import Given, Records
from monitoring.scorecard.scorecard import Scorecard
from schemas.labels import Item, Label, Round, RoundItem

DECIDED, BEFORE, DRAWN, AFTER = range(1, 5)
STRATA = {"served": (240, 30, 0.08), "dropped": (60, 30, 0.8)}
"""How many drafts there are, how many are drawn, and the share that is bad."""
TOOLS = {
    "nothing": lambda bad, drawn, chance: False,
    "everything": lambda bad, drawn, chance: True,
    "a random part": lambda bad, drawn, chance: chance < 0.4,
    "the bad texts": lambda bad, drawn, chance: bad,
    "the round": lambda bad, drawn, chance: drawn,
    "the round and a few more": lambda bad, drawn, chance: drawn or chance < 0.05,
    "the round and most others": lambda bad, drawn, chance: drawn or chance < 0.7,
}


def simulate(seed, tool, answered, times):
    """Raters answer that share of the round, and each of the tool's labels comes at one of the `times`."""
    chance, scorecard, places, truth = random.Random(seed), Scorecard(), [], []
    for stratum, (size, sample, share_bad) in STRATA.items():
        chosen = chance.sample(range(size), sample)
        for n in range(size):
            name, bad, drawn = f"{stratum}-{n}", n < size * share_bad, n in chosen
            item = Item(item_id=name, text=name, outcome=stratum, decided_at=datetime.fromtimestamp(DECIDED, UTC))
            said, labels = {"item_id": name, "criterion": "grounded", "label": "fail" if bad else "pass"}, []
            if TOOLS[tool](bad, drawn, chance.random()):
                labels.append(Given(Label(**said, rater="tool"), len(truth), chance.choice(times)))
            if drawn:
                places.append(RoundItem(item_id=name, stratum=stratum, probability=sample / size, weight=size / sample))
                if chance.random() < answered:
                    labels.append(Given(Label(**said, rater="rater-1", round="round-1"), len(truth), AFTER))
            scorecard.replace(name, Records(labels, [(item, 0)]))
            truth.append((bad, stratum == "dropped", 1))
    scorecard.cases("grounded")
    scorecard.add_round(Round(id="round-1", created_at=datetime.fromtimestamp(DRAWN, UTC), items=places))
    return scorecard, truth


def rows_of(scorecard):
    return [
        (next(iter(case.labels.values())).label == "fail", case.item_id.startswith("dropped"), case.weight)
        for case in scorecard.cases("grounded")
    ]


def specificity_and_recall(rows):
    bad, failed, weights = np.array(rows).T
    return np.average(failed, weights=weights * bad), np.average(1 - failed, weights=weights * (1 - bad))


@pytest.mark.parametrize("answered", [0, 0.5, 1])
@pytest.mark.parametrize("times", [[BEFORE], [AFTER], [BEFORE, AFTER]])
def test_where_every_draft_is_labelled_each_stands_for_itself(answered, times):
    scorecard, truth = simulate(0, "everything", answered, times)

    assert rows_of(scorecard) == truth


@pytest.mark.parametrize(
    ("tool", "answered", "times"),
    [
        ("a random part", 0, [AFTER]),
        ("a random part", 0.5, [BEFORE, AFTER]),
        ("the bad texts", 1, [AFTER]),
        ("the round and a few more", 0, [AFTER]),
        ("the round and most others", 0, [AFTER]),
    ],
)
def test_labels_beside_a_round_leave_specificity_and_recall_unbiased(tool, answered, times):
    runs = [simulate(seed, tool, answered, times) for seed in range(20)]
    specificity, recall = specificity_and_recall([row for scorecard, _ in runs for row in rows_of(scorecard)])
    expected = specificity_and_recall(runs[0][1])

    assert (specificity, recall) == (pytest.approx(expected[0], abs=0.05), pytest.approx(expected[1], abs=0.01))


@pytest.mark.parametrize(("tool", "answered"), [("nothing", 1), ("the round", 0), ("the round", 0.5)])
def test_a_round_alone_keeps_its_weights_whether_or_not_its_labels_name_it(tool, answered):
    scorecard, _ = simulate(0, tool, answered, [AFTER])

    assert [(case.weight, case.round) for case in scorecard.cases("grounded")] == (
        [(8, "round-1")] * 30 + [(2, "round-1")] * 30
    )


@pytest.mark.parametrize(("tool", "answered"), [("a random part", 0), ("a random part", 1), ("everything", 0.5)])
def test_an_export_has_the_weights_and_rounds_of_the_live_figures(tool, answered):
    live, exported = simulate(0, tool, answered, [BEFORE, AFTER])[0], Scorecard()
    for each in live.resolved():
        exported.add_label(each.label)

    assert [(case.item_id, case.weight, case.round) for case in exported.cases("grounded")] == [
        (case.item_id, case.weight, case.round) for case in live.cases("grounded")
    ]
