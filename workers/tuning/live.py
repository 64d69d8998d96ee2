"""Tuning on the live benchmark, beside live traffic."""

import asyncio
from collections.abc import Sequence

from monitoring.lineage import Lineage, Version
from schemas.rubrics import RubricEvent
from schemas.settings.tuning import TuningSettings
from schemas.topics import Topic
from workers.rubrics import rubric_book
from workers.runtime import Runtime
from workers.tuning.book import event_of, proposal, waiting
from workers.tuning.budget import Budget
from workers.tuning.cache import ReplyCache
from workers.tuning.examiner import Cast
from workers.tuning.tune import Tuned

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


async def live_cast(runtime: Runtime, cache: ReplyCache, settings: TuningSettings) -> Cast:
    cache.honour((await runtime.shared(rubric_book)).history.erasures)
    budget = Budget(await runtime.shared(background_pace), settings.max_calls, settings.max_cost)
    return Cast.of(runtime.models, cache, budget, background=True)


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
        return proposal(lineage, tuned.best, base, "tuning", by, tuned.summary, **facts)

    event = await book.write(tuned.start.criterion, decide)
    return book.history.lineage(event.criterion).version(event.version) if event and event.version else None
