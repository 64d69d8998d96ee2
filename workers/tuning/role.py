"""The retune role: each episode of drift gets one tuning run, and candidates judge live traffic in shadow.

The job is never held as an event. It is due for as long as the drift topic has an open episode that the rubric
history does not answer, so whichever process leads takes it up, and a killed run resumes from its cached replies.
"""

import asyncio
import logging
from contextlib import closing, suppress

from monitoring.lineage import Lineage
from schemas.errors import Unavailable
from schemas.rubrics import RubricEvent
from workers.monitor.following import follow_reviews
from workers.rubrics import rubric_book
from workers.runtime import Runtime
from workers.stream.election import lead
from workers.tuning.benchmark import live_benchmarks
from workers.tuning.book import RubricBook, event_of
from workers.tuning.cache import ReplyCache, cache_file
from workers.tuning.live import live_cast, record
from workers.tuning.shadowing import judge_in_shadow
from workers.tuning.tune import tune

log = logging.getLogger(__name__)

ROLE = "retune"
_QUIET_SECONDS = 1.5
_LONGEST_WAIT_SECONDS = 20
_RETRY_SECONDS = 600


async def serve(runtime: Runtime) -> None:
    book = await runtime.shared(rubric_book)

    async def work() -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(judge_in_shadow(runtime))
            if runtime.settings.tuning.retune:
                tasks.create_task(_Retuner(runtime, book).run())

    runtime.spawn(_honour_erasures(runtime, book))
    await lead(runtime, ROLE, work)


async def _honour_erasures(runtime: Runtime, book: RubricBook) -> None:
    """`jurat erase` may have run on another machine than the one with this cache."""
    while True:
        if book.history.erasures and cache_file(runtime.settings).exists():
            with closing(ReplyCache(runtime.settings)) as cache:
                cache.honour(book.history.erasures)
        await book.follower.changed()


class _Retuner:
    def __init__(self, runtime: Runtime, book: RubricBook) -> None:
        self._runtime, self._book, self._settings = runtime, book, runtime.settings.tuning

    async def run(self) -> None:
        self._reviews = await self._runtime.shared(follow_reviews)
        while True:
            # A monitor in another process may have seen a rollback, and announced its drift, before this one has.
            await self._book.follower.catch_up()
            if due := self._due():
                await self._labels_settle()
            seen = self._reviews.view.revision()
            succeeded = [await self._answer(name) for name in due]
            if not all(succeeded):
                await asyncio.sleep(_RETRY_SECONDS)
            elif seen == self._reviews.view.revision() and self._due().keys() <= due.keys():
                await self._reviews.changed()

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
            if event.action == "retune" and event.criterion and event.criterion in self._runtime.settings.criteria:
                lineage = self._book.history.lineage(event.criterion)
                answered = event.episode in lineage.episodes("proposed", "tuned")
                if event.rubric_version in (None, lineage.live.number) and not answered:
                    due.setdefault(event.criterion, []).append(event.episode)
        return due

    async def _answer(self, name: str) -> bool:
        """Whether nothing is left to try again."""
        await self._book.follower.catch_up()
        if not (episodes := self._due().get(name)):
            return True
        runtime, start = self._runtime, self._book.history.live[name]
        benchmark = (await live_benchmarks(runtime, [name], self._settings))[name]
        if shortfall := benchmark.shortfall(self._settings):
            await self._postpone(name, episodes, f"The retune waits for more labels, because {shortfall}.")
            return True
        log.info("%s: drift has started a retune of version %d", name, start.version)
        try:
            async with live_cast(runtime, self._settings, episodes[0]) as cast:
                tuned = await tune(start, runtime.settings.criteria[name], benchmark, cast, self._settings)
        except Unavailable as error:
            await self._postpone(name, episodes, f"The retune failed, and will be tried again: {error}.")
            return False
        # An episode that began during the run is about the same rubric, and a second run would find the same.
        later = self._due().get(name, []) if self._book.history.live[name].version == start.version else []
        candidate = await record(runtime, tuned, ROLE, list(dict.fromkeys(episodes + later)))
        runtime.vitals(ROLE).beat(1)
        waits = f" Version {candidate.number} is a candidate, and waits for approval." if candidate else ""
        if candidate and candidate.status == "stale":
            waits = f" Version {candidate.number} cannot be approved, because the live version has changed."
        log.info("%s: %s%s", name, tuned.summary, waits)
        return True

    async def _postpone(self, name: str, episodes: list[str], note: str) -> None:
        def decide(lineage: Lineage) -> RubricEvent | None:
            said = lineage.episodes("postponed").issuperset(episodes)
            return None if said else event_of(lineage, "postponed", ROLE, note, episodes=episodes)

        if await self._book.write(name, decide):
            log.warning("%s: %s", name, note)
