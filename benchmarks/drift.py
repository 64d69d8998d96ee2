"""False alarms and time to detection of the drift rules, on simulated panels.

python -m benchmarks.drift [WEEKS]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.panels import CRITERIA, Week, World, week
from monitoring.scorecard.band import Votes, band
from monitoring.statistics.sequential import THRESHOLDS, fair_steps, leave_one_out, level_steps, watch
from schemas.settings.review import ReviewSettings, Shares

_RUN_WEEKS = 20
_CLASSES = (("specificity", True), ("recall", False))


def first_alarm(world: World, weeks: list[Week], criteria: int = CRITERIA) -> float:
    """How many items it took for any test to fire, or infinity."""
    rater_fails, _, judge_fails, weights, new = (np.concatenate(column) for column in zip(*weeks, strict=True))
    rounds = np.repeat(np.arange(len(weeks)), [len(one.weights) for one in weeks])
    raters, alarms = np.full(len(weights), world.raters), [np.inf]
    for criterion in range(criteria):
        for metric, fail in _CLASSES:
            votes, agrees = (rater_fails[:, criterion] == fail).sum(1), judge_fails[:, criterion] == fail
            gaps, _ = leave_one_out(votes, raters, agrees)
            for name, rows in (("all", np.arange(len(new))), ("new", np.flatnonzero(new))):
                if world.raters > 1:
                    steps = fair_steps(gaps[rows], agrees[rows], weights[rows], rounds[rows])
                else:
                    columns = (votes[rows] == 1, ~agrees[rows], weights[rows], rounds[rows])
                    steps = level_steps(*columns, approved=None, learn=world.review.size)
                alarms += [rows[began] + 1 for began, _ in watch(steps, THRESHOLDS[metric, name]).episodes[:1]]
    return float(min(alarms))


def below_band(one: Week) -> Iterator[bool]:
    items, seats = one.rater.shape
    for criterion in range(CRITERIA):
        fails = one.rater_fails[:, criterion]
        majority = 2 * fails.sum(1) > seats
        votes = Votes(np.repeat(np.arange(items), seats), one.rater.ravel(), (fails == majority[:, None]).ravel())
        for _, fail in _CLASSES:
            scored = (majority == fail) & (2 * fails.sum(1) != seats)
            found = band(scored, one.judge_fails[:, criterion] == majority, one.weights, votes)
            yield bool(found and found.below)


def false_alarms(world: World, weeks: int, seed: int = 0) -> float:
    """First alarms per week watched, over runs of twenty weeks."""
    random = np.random.default_rng(seed)
    runs = [first_alarm(world, [week(world, random) for _ in range(_RUN_WEEKS)]) for _ in range(weeks // _RUN_WEEKS)]
    watched = np.minimum(np.ceil(np.array(runs) / world.review.size), _RUN_WEEKS).sum()
    return float(np.isfinite(runs).sum() / watched)


def items_to_find(world: World, runs: int, **loss: float) -> float:
    """The median, from the moment of the fall. One rater first gets a sound week, which sets the level."""
    random, slipped = np.random.default_rng(1), replace(world, **loss)  # type: ignore[arg-type]
    sound = int(world.raters == 1)
    found = [
        first_alarm(world, [week(slipped if n >= sound else world, random) for n in range(sound + 6)], criteria=1)
        for _ in range(runs)
    ]
    return float(np.median(found)) - sound * world.review.size


def worlds() -> dict[str, World]:
    stratified = World(sample="stratified")
    gate = replace(stratified, revisions=3, bad=0.08)

    def shares(served: float, revised: float, dropped: float) -> World:
        return replace(gate, review=ReviewSettings(shares=Shares(served=served, revised=revised, dropped=dropped)))

    return {
        "Uniform sample": World(),
        "Rotating raters of unequal skill": World(rotating=True),
        "Every week hard (1.5 times the errors)": World(hardness=1.5),
        "Two raters": World(raters=2),
        "One rater (level rule)": World(raters=1),
        "Stratified, no revisions": stratified,
        "The same, unweighted": replace(stratified, weighting="none"),
        "Stratified, 3 revisions, shares 40/20/40": gate,
        "The same, replaced drafts ignored": replace(gate, weighting="probability only"),
        'The same, `drafts = "all"`': replace(gate, review=ReviewSettings(drafts="all")),
        "Shares 33/33/33": shares(1, 1, 1),
        "Shares 55/20/25": shares(55, 20, 25),
        "Shares 70/20/10": shares(70, 20, 10),
    }


def main(weeks: int = 2000) -> None:
    print("| Panel | False alarms a week | Weeks below the band | Items to find specificity −20 | Recall −10 |")
    print("| --- | --- | --- | --- | --- |")
    for name, world in worlds().items():
        random, alarms = np.random.default_rng(2), false_alarms(world, weeks)
        banded = np.mean([any(below_band(week(world, random))) for _ in range(weeks // 10)])
        falls = [
            items_to_find(world, weeks // 20, **loss) for loss in ({"lost_specificity": 0.2}, {"lost_recall": 0.1})
        ]
        found = " | ".join("" if alarms > 0.1 else f"{n:,.0f}" if n < np.inf else "over 1,800" for n in falls)
        print(f"| {name} | {alarms:.2%} | {f'{banded:.0%}' if world.raters > 1 else ''} | {found} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
