"""Whether a judge has slipped on one criterion, from its labelled cases in the order that they came."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from monitoring.scorecard.band import bands
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.scorecard import Scorecard
from monitoring.statistics.estimate import Bools, Estimate, Floats, Ints
from monitoring.statistics.sampling import place
from monitoring.statistics.sequential import (
    THRESHOLDS,
    Watch,
    fair_steps,
    leave_one_out,
    level_steps,
    reasoning_steps,
    watch,
)

CLASSES = {"specificity": True, "recall": False}
"""For each metric, whether it is about the drafts that people fail."""

_FEWEST_FOR_BAND = 30
_PANELS_FOR_FAIR = 20

LabelRule = Literal["fair", "band", "level"]


class Test(NamedTuple):
    rule: LabelRule
    metric: str
    slice: str
    course: Watch


@dataclass
class Episode:
    """From the first test's alarm until no test is in alarm. Positions count the judge's labelled cases from 0."""

    test: Test
    began: int
    ended: int | None


@dataclass
class Drift:
    rule: LabelRule
    order: Ints
    """The cases that were tested."""
    tests: list[Test]
    episodes: list[Episode] = field(default_factory=list)

    def __post_init__(self) -> None:
        alarms = [Episode(test, *span) for test in self.tests for span in test.course.episodes]
        for alarm in sorted(alarms, key=lambda alarm: alarm.began):
            last = self.episodes[-1] if self.episodes else None
            if last is None or (last.ended is not None and last.ended < alarm.began):
                self.episodes.append(alarm)
            elif last.ended is not None:
                last.ended = None if alarm.ended is None else max(last.ended, alarm.ended)

    @property
    def active(self) -> bool:
        return bool(self.episodes) and self.episodes[-1].ended is None

    def since_recovery(self, cases: int) -> Bools:
        """Which of the panel's cases came after the last episode that ended. A judge is not held to what it was."""
        ended = max((episode.ended for episode in self.episodes if episode.ended is not None), default=-1)
        since = np.ones(cases, dtype=bool)
        since[self.order[: ended + 1]] = False
        return since

    @property
    def calm(self) -> bool:
        """Far enough from an alarm that a corrected label or two will not raise one."""
        return not self.active and all(test.course.statistic < test.course.threshold / 2 for test in self.tests)


def find_drift(
    scorecard: Scorecard, panel: Panel, answers: Answers, approved: Mapping[str, Estimate] | None = None
) -> Drift:
    """`approved` is the rubric's specificity and recall when it was approved, for when there is only one rater."""
    judged = (answers.marks >= 0) & (panel.size > 0) & ~_still_labelling(scorecard, panel) & panel.has_classes
    order = _in_order(panel, judged)
    recent = panel.size[order[-scorecard.settings.window :]] > 1
    alone = len(order) > 0 and recent.sum() < min(_PANELS_FOR_FAIR, len(recent) / 2)
    rule: LabelRule = "level" if alone else scorecard.settings.rule
    tests: list[Test] = []
    for name, rows in (("all", order), ("new", order[panel.new[order]])):
        if not len(rows):
            continue
        positions = np.flatnonzero(np.isin(order, rows))
        if rule == "band":
            tests += _band_tests(scorecard, panel, answers, order, name)
            continue
        for kind, metric, steps in _bets(scorecard, panel, answers, rows, (approved or {}) if alone else None):
            spread = np.zeros(len(order))
            spread[positions] = steps
            tests.append(Test(kind, metric, name, watch(spread, THRESHOLDS[metric, name])))
    return Drift(rule, order, tests)


def _bets(
    scorecard: Scorecard, panel: Panel, answers: Answers, rows: Ints, approved: Mapping[str, Estimate] | None
) -> Iterator[tuple[LabelRule, str, Floats]]:
    weights, rounds, size = panel.weights[rows], panel.rounds[rows], panel.size[rows]
    whole = panel.unseen[rows] == 0
    for metric, fail in CLASSES.items():
        votes = panel.fail_votes[rows] if fail else size - panel.fail_votes[rows]
        agrees = panel.failing(answers.marks)[rows] == fail
        gaps, _ = leave_one_out(votes, size, agrees)
        yield "fair", metric, fair_steps(gaps - fail * panel.allowance[rows], agrees, weights, rounds)
        if approved is not None:
            low, in_class = approved.get(metric, Estimate()).low, (2 * votes > size) & whole
            allowed, learn = None if low is None or not whole.all() else 1 - low, scorecard.settings.window
            yield "level", metric, level_steps(in_class, ~agrees, weights, rounds, approved=allowed, learn=learn)
    if not np.isnan(answers.raters_match[rows]).all():
        yield (
            "fair",
            "reasoning_agreement",
            reasoning_steps(answers.raters_match[rows], answers.matches[rows], weights, rounds),
        )


def _band_tests(scorecard: Scorecard, panel: Panel, answers: Answers, order: Ints, name: str) -> Iterator[Test]:
    """The band on each finished round, and on each window of the labels that are in no round."""
    episodes: dict[str, list[tuple[int, int | None]]] = {}
    for positions in sorted(_periods(scorecard, panel, order), key=lambda positions: positions[-1]):
        rows = np.zeros(len(panel.cases), dtype=bool)
        rows[order[positions]] = True
        for metric, band in bands(panel, answers, rows & panel.new if name == "new" else rows).items():
            spans = episodes.setdefault(metric, [])
            below_before = bool(spans) and spans[-1][1] is None
            if band.below and not below_before:
                spans.append((int(positions[-1]), None))
            elif below_before and not band.below:
                spans[-1] = (spans[-1][0], int(positions[-1]))
    for metric, spans in episodes.items():
        yield Test("band", metric, name, Watch(spans, float(bool(spans) and spans[-1][1] is None), 1))


def _periods(scorecard: Scorecard, panel: Panel, order: Ints) -> Iterator[Ints]:
    window, latest = scorecard.settings.window, _latest_round(scorecard)
    for number, name in enumerate(panel.round_names):
        positions = np.flatnonzero(panel.rounds[order] == number)
        if name is None and len(positions) >= window:
            yield from positions[: len(positions) // window * window].reshape(-1, window)
        elif len(positions) >= (
            0.9 * len(scorecard.rounds[name].items) if name and name == latest else _FEWEST_FOR_BAND
        ):
            yield positions


def _latest_round(scorecard: Scorecard) -> str | None:
    return next((name for name, round in reversed(scorecard.rounds.items()) if round.queue == "sample"), None)


def _still_labelling(scorecard: Scorecard, panel: Panel) -> Bools:
    """Cases of the latest round that lack a rater. Testing them now and again when whole would double false alarms."""
    latest = _latest_round(scorecard)
    if latest is None or latest not in panel.round_names:
        return np.zeros(len(panel.cases), dtype=bool)
    inside = panel.rounds == panel.round_names.index(latest)
    at_work = len(np.unique(panel.label_rater[inside[panel.label_case]]))
    waiting: Bools = inside & (panel.size < min(scorecard.rounds[latest].raters, at_work))
    return waiting


def _in_order(panel: Panel, judged: Bools) -> Ints:
    """Arrival order, but a stratified round is shuffled: one stratum after another would look like drift."""
    order = np.flatnonzero(judged)
    by_round = np.argsort(panel.rounds[order], kind="stable")
    for slots in np.split(by_round, np.flatnonzero(np.diff(panel.rounds[order][by_round])) + 1) if len(order) else ():
        rows, name = order[slots], panel.round_names[panel.rounds[order[slots[0]]]]
        if name is not None and np.ptp(panel.weights[rows]) > 0:
            order[slots] = sorted(rows, key=lambda row: place(name, panel.cases[row].item_id, panel.cases[row].attempt))
    return order
