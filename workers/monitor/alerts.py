"""Drift events and metrics from people's labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from monitoring.scorecard.band import bands
from monitoring.scorecard.drift import Drift
from monitoring.scorecard.judges import figures, shortfalls
from monitoring.scorecard.outcomes import bad_served
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.report import Options, drift_of, gating, headline_judges, panel_of, recent_panels
from monitoring.scorecard.scorecard import Judge
from schemas.drift import DriftEvent
from workers.monitor import metrics
from workers.monitor.episodes import episode_id, ongoing, recovery
from workers.views.joined import Joined

_STANDARDS = {
    "fair": "a rater's",
    "band": "the raters' band",
    "level": "its level at approval or on its first labels, there being one rater",
}


def label_events(joined: Joined, options: Options) -> list[DriftEvent]:
    """What the drift topic lacks: one episode for a criterion and judge, whichever tests fire in it.

    An episode ends on evidence, or when its judge is replaced by a change that answers drift.
    """
    history: defaultdict[tuple[object, ...], list[DriftEvent]] = defaultdict(list)
    for past in joined.reviews.events():
        if past.rule in _STANDARDS:
            history[past.criterion, past.judge, past.rubric_version].append(past)
    events: list[DriftEvent] = []
    for criterion in joined.scorecard.labelled_criteria():
        panel = panel_of(joined.scorecard, criterion, options)
        for judge in headline_judges(panel, criterion, options):
            versions = options.tested_with(criterion, judge)
            if (criterion, versions[-1]) not in options.retired:
                answers, drift = drift_of(joined.scorecard, panel, criterion, judge, options)
                earlier = [event for version in versions for event in history.pop((criterion, *version), [])]
                evidence = partial(_evidence, joined, panel, answers, drift)
                events += _changes(criterion, versions[-1], drift, earlier, evidence)
    for earlier in history.values():
        if event := ongoing(earlier):
            events.append(
                recovery(
                    event,
                    f"{_subject(event.criterion, (str(event.judge), event.rubric_version))} has been replaced.",
                    {},
                )
            )
    return events


def _changes(
    criterion: str, judge: Judge, drift: Drift, earlier: list[DriftEvent], evidence: Callable[[int], dict[str, Any]]
) -> Iterator[DriftEvent]:
    subject, tested = _subject(criterion, judge), len(drift.order)

    def recovered(event: DriftEvent, end: int) -> DriftEvent:
        return recovery(event, f"{subject} has recovered its {event.metric.replace('_', ' ')}.", evidence(end))

    if event := ongoing(earlier):
        if drift.calm:
            yield recovered(event, tested)
        return
    # Episodes may have come and gone since the last look, as when many labels are imported at once.
    told = earlier[-1].evidence.get("items", 0) if earlier else 0
    for episode in (each for each in drift.episodes if each.began >= told or each.ended is None):
        test, active = episode.test, episode.ended is None
        event = DriftEvent(
            episode=episode_id((criterion, *judge), earlier),
            action="retune" if active else "none",
            criterion=criterion,
            metric=test.metric,
            slice=test.slice,
            rule=test.rule,
            judge=judge[0],
            rubric_version=judge[1],
            summary=f"{subject}: {test.metric.replace('_', ' ')} on {test.slice} items fell below "
            f"{_STANDARDS[test.rule]}.",
            evidence=evidence(tested if active else episode.began + 1) | {"began_at_item": episode.began + 1},
        )
        # The last one ends as any other does, once the tests are calm.
        over = episode.ended is not None and episode is not drift.episodes[-1]
        events = [event, recovered(event, (episode.ended or 0) + 1)] if over else [event]
        earlier = earlier + events
        yield from events


def _subject(criterion: str | None, judge: Judge) -> str:
    return f"The judge {judge[0]} on {criterion}" + ("" if judge[1] is None else f" (rubric {judge[1]})")


def _evidence(joined: Joined, panel: Panel, answers: Answers, drift: Drift, end: int) -> dict[str, Any]:
    """The tests' state, and the figures of the last window in the first `end` tested cases. It names no item."""
    recent = np.zeros(len(panel.cases), dtype=bool)
    recent[drift.order[:end][-joined.settings.monitor.window :]] = True
    found = figures(panel, answers, recent)
    return {
        "items": len(drift.order),
        "tests": [
            {
                "rule": rule,
                "metric": metric,
                "slice": part,
                "statistic": course.statistic,
                "threshold": course.threshold,
            }
            for rule, metric, part, course in drift.tests
        ],
        "recent": {metric: found[metric].json() for metric in ("specificity", "recall", "reasoning_agreement")},
        "shortfall": {metric: gap.json() for metric, gap in shortfalls(panel, answers, recent).items()},
        "band": {metric: asdict(band) for metric, band in bands(panel, answers, recent).items()},
    }


def set_gauges(joined: Joined, options: Options) -> None:
    scorecard, panels = joined.scorecard, recent_panels(joined.scorecard, options)
    scores = {
        (criterion, judge[0], metric): estimate.value
        for criterion, panel in panels.items()
        for judge in headline_judges(panel, criterion, options)
        for metric, estimate in figures(panel, panel.answers(judge), panel.size > 0).items()
        if estimate.value is not None
    }
    metrics.JUDGE_SCORE.clear()
    for names, value in scores.items():
        metrics.JUDGE_SCORE.labels(*names).set(value)
    for criterion in panels:
        metrics.LABELLED.labels(criterion).set(len(scorecard.cases(criterion)))
    served = bad_served(gating(scorecard, panels), {}).overall.value
    metrics.BAD_SERVED.set(math.nan if served is None else served)
    metrics.DRIFT_ACTIVE.clear()
    for criterion in scorecard.criteria:
        metrics.DRIFT_ACTIVE.labels(criterion, joined.settings.monitor.rule).set(0)
    for event in joined.reviews.open_episodes():
        metrics.DRIFT_ACTIVE.labels(event.criterion or "", event.rule).inc()
