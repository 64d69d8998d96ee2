"""Tuning on the live benchmark, beside live traffic."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from monitoring.lineage import Lineage, Version
from schemas.rubrics import Rubric, RubricEvent
from schemas.settings.tuning import TuningSettings
from schemas.topics import Topic
from workers.monitor.following import follow_reviews
from workers.rubrics import rubric_book
from workers.runtime import Runtime
from workers.tuning.book import event_of, proposal, waiting
from workers.tuning.budget import Budget
from workers.tuning.cache import ReplyCache
from workers.tuning.examiner import Cast
from workers.tuning.tune import Tuned

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1


class Pace:
    """How many background calls may be in flight: one while drafts queue for the judges, wherever those run.

    Within a process the model client puts live calls first, but it cannot see the calls of another process.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._gate_is_behind = runtime, False

    def __call__(self) -> int:
        return 1 if self._gate_is_behind else self._runtime.settings.tuning.concurrency

    async def look(self) -> None:
        kafka = self._runtime.kafka
        unjudged = await kafka.unfinished("judge", kafka.partitions[Topic.DRAFTS])
        backlog = sum(end - start for start, end in unjudged.values())
        self._gate_is_behind = backlog > self._runtime.models.role("judge").settings.concurrency

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self.look()


async def background_pace(runtime: Runtime) -> Pace:
    """For `Runtime.shared`."""
    pace = Pace(runtime)
    await pace.look()
    runtime.spawn(pace.keep_looking())
    return pace


@asynccontextmanager
async def live_cast(
    runtime: Runtime, settings: TuningSettings, episode: str | None = None, fresh: bool = False
) -> AsyncIterator[Cast]:
    """Models that give way to live traffic, and use no reply from before an episode: by default, the latest."""
    book, reviews = await runtime.shared(rubric_book), await runtime.shared(follow_reviews)
    budget = Budget(await runtime.shared(background_pace), settings.max_calls, settings.max_cost)
    episodes = [event.episode for event in reviews.view.events() if event.action == "retune"]
    erasures = set(book.history.erasures)
    with closing(ReplyCache(runtime.settings, episode or (episodes[-1] if episodes else ""))) as cache:
        cache.honour(erasures)
        if fresh:
            cache.empty()
        try:
            yield Cast.of(runtime.models, cache, budget, background=True)
        finally:
            # The run went on judging an item that was erased meanwhile.
            if book.history.erasures != erasures:
                cache.empty()


async def record(runtime: Runtime, tuned: Tuned, by: str, episodes: Sequence[str] = ()) -> Version | None:
    """Write a run to the history, and return its candidate if it has one. Episodes are answered only once."""
    book, base = await runtime.shared(rubric_book), tuned.start.version
    facts = {"evidence": tuned.evidence, "episodes": list(episodes)}

    def decide(lineage: Lineage) -> RubricEvent | None:
        if episodes and lineage.episodes("proposed", "tuned").issuperset(episodes):
            return None
        if not tuned.improved:
            return event_of(lineage, "tuned", by, tuned.summary, base=base, **facts)
        if same := waiting(lineage, tuned.best):
            note = f"Tuning found the same rubric as version {same.number}, which is waiting."
            return event_of(lineage, "tuned", by, note, base=base, version=same.number, **facts)
        if episodes and (same := _turned_down(lineage, tuned.best)):
            note = f"Tuning found the same rubric as version {same.number}, which a person has turned down."
            return event_of(lineage, "tuned", by, note, base=base, **facts)
        return proposal(lineage, tuned.best, base, "tuning", by, tuned.summary, **facts)

    event = await book.write(tuned.start.criterion, decide)
    if event and not event.version and event.note != tuned.summary:
        log.info("%s: %s", event.criterion, event.note)
    return book.history.lineage(event.criterion).version(event.version) if event and event.version else None


def _turned_down(lineage: Lineage, rubric: Rubric) -> Version | None:
    """A rollback starts the same drift again, and its retune must not bring back what was just undone."""
    refused = (each for each in lineage.versions.values() if each.status in ("rejected", "rolled_back"))
    return next((each for each in refused if each.rubric.says_the_same(rubric)), None)
