"""Watching traffic for shifts. They ask for a review, because they say nothing against the judge.

A text that fails is decided later than one that passes, so in the order of decisions every burst of traffic looks like
a fall in fails and then a rise. Signals are therefore read in the order in which intake admitted the texts, and only up
to a time before which all of them are finished.
"""

import random
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from schemas.drift import DriftEvent
from workers.monitor import metrics
from workers.monitor.episodes import announce, episode_id, ongoing, recovery
from workers.monitor.in_flight import wait_for_gate
from workers.review.live_scorecard import LiveScorecard
from workers.runtime.clock import Clock, milliseconds
from workers.stream.kafka import Kafka
from workers.views.joined import Joined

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


class _Due(NamedTuple):
    """The gate has finished with all that it admitted `up_to` this time. The last of those decisions has this `seq`."""

    up_to: int
    seq: int


class SignalWatch:
    """`measured_up_to` gives the `seq` of the last decision whose confidence is not still being measured."""

    def __init__(self, kafka: Kafka, live: LiveScorecard, measured_up_to: Callable[[], int], now: Clock) -> None:
        self._kafka, self._live, self._measured_up_to, self._now = kafka, live, measured_up_to, now
        self._detectors: dict[str, ShiftDetector] = {}
        self._read_up_to = dict.fromkeys(_SIGNALS, 0)
        self._due: dict[str, _Due] = {}

    async def work(self) -> None:
        live, settings = self._live, self._live.settings
        newest = await live.use(self._newest_unread)
        if not newest:
            return
        await wait_for_gate(self._kafka, settings.gate.max_revisions)
        measured = self._measured_up_to()
        await live.catch_up()
        seq = live.traffic.view.last_seq("decisions")
        for name, up_to in newest.items():
            due = self._due.setdefault(name, _Due(up_to, seq))
            if name != "confidence" or not settings.monitor.confidence_share or measured >= due.seq:
                await announce(live, await live.use(partial(self._events, name, self._due.pop(name).up_to)))

    def _newest_unread(self, joined: Joined) -> dict[str, int]:
        """For each signal that has unread values, the time of the newest."""
        if sum(map(joined.traffic.last_seq, ("decisions", "errors", "verdicts"))) < _FEWEST_ROWS:
            return {}
        now = milliseconds(self._now())
        return {name: at for name, read in self._read_up_to.items() if (at := joined.traffic.newest(name, read, now))}

    def _events(self, name: str, up_to: int, joined: Joined) -> list[DriftEvent]:
        earlier = [event for event in joined.reviews.events() if (event.rule, event.metric) == ("traffic", name)]
        after, self._read_up_to[name] = self._read_up_to[name], up_to
        if name not in self._detectors:
            self._detectors[name] = _detector(_SIGNALS[name], ongoing(earlier))
            # After a restart, what was there before the last event has already been spoken of.
            after = milliseconds(earlier[-1].at if earlier else None)
        rows = joined.traffic.latest(name, after, up_to, _MOST_ROWS)
        # Rows of the same millisecond come sorted by their value, which would look like a shift.
        random.Random(0).shuffle(rows)
        rows.sort(key=lambda row: row[0])
        return list(self._follow(name, [value for _, value in rows[-_MOST_ROWS:]], earlier))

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
