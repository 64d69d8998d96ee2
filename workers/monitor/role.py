"""The monitor. Every copy keeps its views fresh; the one that leads also publishes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import cast

from schemas.dead_letters import DeadLetter
from schemas.errors import BadInput
from schemas.labels import Finding, Item
from schemas.topics import Entry, Topic
from workers.model.models import Models
from workers.monitor import metrics
from workers.monitor.alerts import label_events, set_gauges
from workers.monitor.episodes import announce
from workers.monitor.frozen_set import FrozenSets
from workers.monitor.screen_audit import ScreenAudit
from workers.monitor.second_opinions import SecondOpinions
from workers.monitor.signals import SignalWatch
from workers.monitor.webhook import post_events
from workers.review.live_scorecard import LiveScorecard
from workers.review.rounds import start_due_rounds
from workers.rubrics.rubric_store import RubricStore
from workers.runtime.clock import Clock
from workers.runtime.lifecycle import Runtime
from workers.runtime.role_health import RoleHealth
from workers.stream.dead_letters import dead_letter
from workers.stream.election import lead
from workers.stream.kafka import Kafka
from workers.views.joined import Joined

log = logging.getLogger(__name__)

ROLE = "monitor"

_REST_SECONDS = 1
_REST_PER_BUSY_SECOND = 4
_LONGEST_REST_SECONDS = 10
_SCHEDULE_SECONDS = 3
_LONGEST_RETRY_SECONDS = 3600


async def serve(runtime: Runtime, kafka: Kafka, live: LiveScorecard, store: RubricStore, models: Models) -> None:
    await live.catch_up()

    async def lag() -> int:
        return await live.traffic.lag() + await live.reviews.lag()

    runtime.health(ROLE).lag = lag
    async with asyncio.TaskGroup() as tasks:
        work = partial(_work, kafka, live, store, models, runtime.now)
        tasks.create_task(lead(runtime, kafka, ROLE, partial(store.restart_on_new_judges, work)))
        tasks.create_task(_count(live, runtime.health(ROLE)))
        if url := live.settings.monitor.webhook_url:
            tasks.create_task(post_events(kafka, url.get_secret_value(), runtime.now))


async def _count(live: LiveScorecard, health: RoleHealth) -> None:
    counted = 0
    while True:
        applied = live.traffic.applied + live.reviews.applied
        health.beat(applied - counted)
        counted = applied
        await asyncio.sleep(_REST_SECONDS)


async def _work(kafka: Kafka, live: LiveScorecard, store: RubricStore, models: Models, now: Clock) -> None:
    """Model calls have loops of their own, so that a model's outage delays no alert."""
    history = store.history
    opinions, frozen_sets = SecondOpinions(kafka, live, history.live, models), FrozenSets(live, history, models, now)

    checks, signals = _Checks(kafka, live), SignalWatch(kafka, live, lambda: opinions.measured_up_to, now)
    await live.catch_up()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_repeat(checks.work, _REST_SECONDS))
        tasks.create_task(_repeat(signals.work, _REST_SECONDS))
        tasks.create_task(_repeat(ScreenAudit(live, store, ROLE).work, _REST_SECONDS))
        tasks.create_task(_repeat(opinions.work, _REST_SECONDS))
        tasks.create_task(_repeat(frozen_sets.work, _SCHEDULE_SECONDS))
        tasks.create_task(_repeat(partial(start_due_rounds, live, now), _SCHEDULE_SECONDS))


async def _repeat(step: Callable[[], Awaitable[None]], rest: float) -> None:
    """A fault in measuring must not stop the gate, which may share this process."""
    failures = 0
    while True:
        try:
            await step()
            failures = 0
        except Exception:
            failures += 1
            log.exception("a step of the monitor failed, and will be tried again")
            metrics.FAILURES.inc()
        await asyncio.sleep(min(_LONGEST_RETRY_SECONDS, 10 * failures**3) or rest)


class _Checks:
    """Everything that waits for no model."""

    def __init__(self, kafka: Kafka, live: LiveScorecard) -> None:
        self._live, self._kafka = live, kafka
        self._archived = 0
        self._checked: object = None
        self._set_aside: set[tuple[str, int, int]] | None = None

    async def work(self) -> None:
        await self._live.catch_up()
        began = time.monotonic()
        await self._send_dead_letters()
        await self._archive()
        await self._check_labels()
        # However many labels there are, the gate keeps most of the processor.
        await asyncio.sleep(min(_LONGEST_REST_SECONDS, _REST_PER_BUSY_SECOND * (time.monotonic() - began)))

    async def _archive(self) -> None:
        def unarchived(joined: Joined) -> tuple[int, list[Item | Finding]]:
            ids = joined.changed_since(self._archived)
            return joined.version, [record for item_id in ids for record in joined.unarchived(item_id)]

        version, records = await self._live.use(unarchived)
        if records:
            await self._live.reviews.publish(Topic.ITEMS, records)
        self._archived = version

    async def _check_labels(self) -> None:
        options = await self._live.options()
        state = (await self._live.use(lambda joined: joined.version), options)
        if state != self._checked:
            await announce(self._live, await self._live.use(lambda joined: label_events(joined, options)))
            await self._live.use(lambda joined: set_gauges(joined, options))
            self._checked = state

    async def _send_dead_letters(self) -> None:
        for view in (self._live.reviews.view, self._live.traffic.view):
            while rows := view.rejected():
                sent = await self._already_set_aside()
                fresh = [row for row in rows if (self._kafka.name(Topic(row.topic)), *row[1:3]) not in sent]
                entries = [(row, row._replace(topic=self._kafka.name(Topic(row.topic)))) for row in fresh]
                await self._kafka.deliver(
                    [dead_letter(ROLE, cast(Entry, entry), row.cause, Topic(row.topic)) for row, entry in entries]
                )
                view.clear_rejected(rows)

    async def _already_set_aside(self) -> set[tuple[str, int, int]]:
        """By an earlier monitor: a view that is rebuilt meets the same bad records again."""
        if self._set_aside is None:
            self._set_aside = set()
            async for entry in self._kafka.read(Topic.DEAD_LETTERS):
                if ("role", ROLE.encode()) in entry.headers:
                    with suppress(BadInput):
                        source = DeadLetter.decode(entry.value).source
                        self._set_aside.add((source.topic, source.partition, source.offset))
        return self._set_aside
