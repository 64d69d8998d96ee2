"""The retune role: each episode of drift gets one tuning run or refit, and candidates judge live traffic in shadow.

The job is never held as an event. It is due for as long as the drift topic has an open episode that the rubric
history does not answer, so whichever process leads takes it up, and a killed run resumes from its cached replies.
"""

import asyncio
import logging
from contextlib import closing, suppress
from functools import partial

from schemas.errors import BadInput, Unavailable
from schemas.settings import Settings
from workers.model.models import Models
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.rubric_store import RubricStore
from workers.runtime.lifecycle import Runtime
from workers.runtime.role_health import RoleHealth
from workers.stream.election import lead
from workers.stream.follower import Follower, first_change
from workers.stream.kafka import Kafka
from workers.tuning.benchmark import live_benchmarks
from workers.tuning.live import live_tuning_models, postpone, record
from workers.tuning.live_screens import refit_after_suspensions
from workers.tuning.pace import Pace
from workers.tuning.shadow import judge_in_shadow
from workers.tuning.tune import tune
from workers.views.reply_cache import ReplyCache, cache_file
from workers.views.shadow import ShadowView

log = logging.getLogger(__name__)

ROLE = "retune"
_QUIET_SECONDS = 1.5
_LONGEST_WAIT_SECONDS = 20
_RETRY_SECONDS = 600


async def serve(
    runtime: Runtime,
    kafka: Kafka,
    settings: Settings,
    store: RubricStore,
    live: LiveScorecard,
    shadow: Follower[ShadowView],
    models: Models,
) -> None:
    pace = Pace(runtime, kafka, settings)

    async def work() -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(judge_in_shadow(kafka, settings, store, await shadow.ready(), models, pace))
            if settings.tuning.retune:
                tasks.create_task(_Retuner(settings, store, live, models, pace, runtime.health(ROLE)).run())
                tasks.create_task(refit_after_suspensions(settings, store, live, models, pace, ROLE))

    runtime.spawn(_honour_erasures(settings, store))
    await lead(runtime, kafka, ROLE, partial(store.restart_on_new_judges, work))


async def _honour_erasures(settings: Settings, store: RubricStore) -> None:
    """`jurat erase` may have run on another machine than the one with this cache."""
    while True:
        if store.history.erasures and cache_file(settings).exists():
            with closing(ReplyCache(settings)) as cache:
                cache.honour(store.history.erasures)
        await store.follower.changed()


class _Retuner:
    def __init__(
        self,
        settings: Settings,
        store: RubricStore,
        live: LiveScorecard,
        models: Models,
        pace: Pace,
        health: RoleHealth,
    ) -> None:
        self._settings, self._store, self._live, self._reviews = settings, store, live, live.reviews
        self._models, self._pace, self._health = models, pace, health

    async def run(self) -> None:
        await self._reviews.ready()
        while True:
            # A monitor in another process may have seen a rollback, and announced its drift, before this one has.
            await self._store.follower.catch_up()
            if due := self._due():
                await self._labels_settle()
            seen = self._reviews.view.revision()
            succeeded = [await self._answer(name) for name in due]
            if not all(succeeded):
                await asyncio.sleep(_RETRY_SECONDS)
            elif seen == self._reviews.view.revision() and self._due().keys() <= due.keys():
                await first_change(self._reviews, self._store.follower)

    async def _labels_settle(self) -> None:
        """Drift often fires partway through a batch of labels, and the rest belong in the benchmark."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                while True:
                    await asyncio.wait_for(self._reviews.changed(), _QUIET_SECONDS)

    def _due(self) -> dict[str, list[str]]:
        """By criterion, the open episodes that are evidence against the live rubric and that no run has answered."""
        due: dict[str, list[str]] = {}
        for event in self._reviews.view.open_episodes():
            if event.action == "retune" and event.criterion and event.criterion in self._store.history.live:
                lineage = self._store.history.lineage(event.criterion)
                answered = event.episode in lineage.episodes("proposed", "tuned")
                # The frozen set asks the judge alone, so its evidence outlives any screens.
                versions = lineage.unanswered if event.rule == "frozen_set" else lineage.tested_as_one
                if event.rubric_version in (None, *versions) and not answered and lineage.model:
                    due.setdefault(event.criterion, []).append(event.episode)
        return due

    async def _answer(self, name: str) -> bool:
        """Whether nothing is left to try again."""
        await self._store.follower.catch_up()
        if not (episodes := self._due().get(name)):
            return True
        settings, start = self._settings, self._store.history.live[name]
        benchmark = (await live_benchmarks(self._live, {name: start}, settings.tuning))[name]
        if shortfall := benchmark.shortfall(settings.tuning):
            await postpone(self._store, name, ROLE, episodes, f"The retune waits for more labels, because {shortfall}.")
            return True
        log.info("%s: drift has started a retune of version %d", name, start.version)
        try:
            async with live_tuning_models(
                settings, self._store, self._reviews.view, self._models, self._pace, episodes[0]
            ) as tuning_models:
                tuned = await tune(start, benchmark, tuning_models, settings.tuning)
        except (Unavailable, BadInput) as error:
            await postpone(self._store, name, ROLE, episodes, f"The retune failed, and will be tried again: {error}.")
            return False
        # An episode that began during the run is about the same rubric, and a second run would find the same.
        later = self._due().get(name, []) if start.version in self._store.history.lineage(name).unanswered else []
        candidate = await record(self._store, tuned, ROLE, list(dict.fromkeys(episodes + later)))
        self._health.beat(1)
        waits = f" Version {candidate.number} is a candidate, and waits for approval." if candidate else ""
        if candidate and candidate.status == "stale":
            waits = f" Version {candidate.number} cannot be approved, because the live version's rules have changed."
        log.info("%s: %s%s", name, tuned.summary, waits)
        return True
