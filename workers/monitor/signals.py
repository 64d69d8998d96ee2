"""Watching traffic for shifts. They ask for a review, because they say nothing against the judge."""

from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from schemas.drift import DriftEvent
from workers.monitor import metrics
from workers.monitor.episodes import episode_id, ongoing, recovery
from workers.runtime.clock import Clock, milliseconds
from workers.views.joined import Joined
from workers.views.traffic import SIGNALS

if TYPE_CHECKING:
    from monitoring.statistics.shifts import ShiftDetector


class _Signal(NamedTuple):
    words: str
    direction: int


_SIGNALS = {
    "first_draft_fail_rate": _Signal("The share of first drafts that fail", 0),
    "error_rate": _Signal("The share of explanations lost to model errors", 1),
    "confidence": _Signal("The judge's confidence", -1),
}
_MOST_ROWS = 5000
"""Of one table in one look. A detector needs no more, and heavy traffic must not cost more."""
_FEWEST_ROWS = 300
"""Nothing can be said of less, so river need not be loaded yet."""
_NEW_NORMAL = timedelta(days=7)


class SignalWatch:
    def __init__(self, now: Clock) -> None:
        self._now = now
        self._detectors: dict[str, ShiftDetector] = {}
        self._read = dict.fromkeys(("decisions", "errors", "verdicts"), 0)

    def events(self, joined: Joined) -> list[DriftEvent]:
        """Call when the views have caught up, so that every partition's rows are there to be put in order."""
        ends = {table: joined.traffic.last_seq(table) for table in self._read}
        if ends == self._read or sum(ends.values()) < _FEWEST_ROWS:
            return []
        history = [event for event in joined.reviews.events() if event.rule == "traffic"]
        events: list[DriftEvent] = []
        for name, signal in _SIGNALS.items():
            earlier = [event for event in history if event.metric == name]
            # After a restart, what was there before the last event has already been spoken of.
            since = milliseconds(earlier[-1].at if earlier and name not in self._detectors else None)
            if name not in self._detectors:
                self._detectors[name] = _detector(signal, ongoing(earlier))
            rows = sorted(
                (
                    row
                    for table in SIGNALS[name]
                    for row in joined.traffic.latest(name, table, self._read[table], ends[table], _MOST_ROWS)
                ),
                key=lambda row: row[0],
            )[-_MOST_ROWS:]
            events += self._follow(name, [value for at, value in rows if at > since], earlier)
        self._read = ends
        return events

    def _follow(self, name: str, values: list[float], earlier: list[DriftEvent]) -> Iterator[DriftEvent]:
        detector, words = self._detectors[name], _SIGNALS[name].words
        for value in values:
            if not detector.update(value):
                continue
            if event := ongoing(earlier):
                earlier.append(recovery(event, f"{words} is back at {detector.level:.0%}.", {"level": detector.level}))
            elif shift := detector.shift:
                summary = f"{words} went from {shift.before:.0%} to {shift.after:.0%}. A review will show why."
                fields = {"episode": episode_id([name], earlier), "summary": summary, "evidence": shift._asdict()}
                earlier.append(DriftEvent(action="review", criterion=None, metric=name, rule="traffic", **fields))
            yield earlier[-1]
        if values:
            metrics.TRAFFIC_SIGNAL.labels(name).set(detector.level)
            if (event := ongoing(earlier)) and self._now() - event.at > _NEW_NORMAL:
                detector.accept()
                yield recovery(
                    event,
                    f"{words} has stayed near {detector.level:.0%}, now taken as normal.",
                    {"level": detector.level},
                )


def _detector(signal: _Signal, event: DriftEvent | None) -> "ShiftDetector":
    from monitoring.statistics.shifts import Shift, ShiftDetector

    before, after = (event.evidence.get(name) if event else None for name in Shift._fields)
    known = isinstance(before, float | int) and isinstance(after, float | int) and before != after
    return ShiftDetector(signal.direction, Shift(float(before or 0), float(after or 0)) if known else None)
