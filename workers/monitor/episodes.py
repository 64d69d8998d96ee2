"""Announcing drift. What has been announced is read from the drift topic, so a restart repeats nothing."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from schemas.drift import DriftEvent
from schemas.record import now
from schemas.topics import Topic
from workers.monitor import metrics
from workers.review.live_scorecard import LiveScorecard

log = logging.getLogger(__name__)


def episode_id(subject: Iterable[object], earlier: Sequence[DriftEvent]) -> str:
    """Two monitors that find the same episode give it the same id, and readers count it once."""
    return hashlib.blake2b(json.dumps([*subject, len(earlier)]).encode(), digest_size=8).hexdigest()


def ongoing(events: Sequence[DriftEvent]) -> DriftEvent | None:
    """Of one subject's events, the last if its episode has not ended."""
    return events[-1] if events and events[-1].state == "drifted" else None


def recovery(event: DriftEvent, summary: str, evidence: dict[str, Any]) -> DriftEvent:
    changes = {"state": "recovered", "action": "none", "summary": summary, "evidence": evidence, "at": now()}
    return event.model_copy(update=changes)


async def announce(live: LiveScorecard, events: Sequence[DriftEvent]) -> None:
    if not events:
        return
    await live.reviews.publish(Topic.DRIFT, events)
    for event in events:
        metrics.DRIFT_EVENTS.labels(event.rule, event.state).inc()
        log.log(logging.WARNING if event.state == "drifted" else logging.INFO, "%r", event.summary)
