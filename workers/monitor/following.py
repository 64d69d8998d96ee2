"""The monitor's views and scorecard, kept up with their topics. Get each through `runtime.shared`."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

from monitoring.estimate import Estimate
from monitoring.panel import majority
from monitoring.report import Options, outcome_report, report
from monitoring.scorecard import Case, Judge
from monitoring.views.access import AccessView
from monitoring.views.joined import Joined
from monitoring.views.reviews import ReviewView
from monitoring.views.traffic import TrafficView
from schemas.gate import Verdict
from schemas.record import Mark, now
from workers.runtime import Runtime
from workers.stream.follower import Follower
from workers.tuning.book import open_book

T = TypeVar("T")
V = TypeVar("V", AccessView, ReviewView, TrafficView)

_LAZY_SECONDS = 1
_PRUNE_SECONDS = 300


@dataclass(frozen=True)
class Followed(Generic[V]):
    view: V
    follower: Follower

    async def catch_up(self) -> None:
        await self.follower.catch_up()

    async def changed(self) -> None:
        await self.follower.changed()


async def follow_reviews(runtime: Runtime) -> Followed[ReviewView]:
    view = ReviewView(runtime.settings.views_dir)
    return Followed(view, await runtime.follow(view))


async def follow_traffic(runtime: Runtime) -> Followed[TrafficView]:
    view = TrafficView(runtime.settings.views_dir)
    followed = Followed(view, await runtime.follow(view, _LAZY_SECONDS))
    runtime.spawn(_keep_pruning(view, timedelta(days=runtime.settings.kafka.retention_days)))
    return followed


async def _keep_pruning(view: TrafficView, retention: timedelta) -> None:
    while True:
        # The first wait gives the monitor time to archive what was labelled while it was away.
        await asyncio.sleep(_PRUNE_SECONDS)
        while view.prune(now() - retention):
            await asyncio.sleep(0.02)


class Disagreement(NamedTuple):
    case: Case
    criterion: str
    verdict: Verdict
    panel: Mark


class LiveScorecard:
    """The scorecard lives in one thread, which keeps its sums off the event loop and needs no lock."""

    def __init__(self, runtime: Runtime, reviews: Followed[ReviewView], traffic: Followed[TrafficView]) -> None:
        self.runtime, self.reviews, self.traffic = runtime, reviews, traffic
        self._thread = ThreadPoolExecutor(1, "scorecard")
        self._joined: Joined | None = None
        self._report: tuple[object, dict[str, Any]] | None = None
        self._disagreements: tuple[int, list[Disagreement]] = (0, [])

    async def catch_up(self) -> None:
        await asyncio.gather(self.reviews.catch_up(), self.traffic.catch_up())

    async def use(self, work: Callable[[Joined], T]) -> T:
        """The result of `work` on the scorecard, brought up to date with the views."""

        def refreshed() -> T:
            self._joined = self._joined or Joined(self.runtime.settings)
            self._joined.refresh()
            return work(self._joined)

        return await asyncio.get_running_loop().run_in_executor(self._thread, refreshed)

    async def options(self) -> Options:
        """What the rubric history says of the gate's judges."""
        history = (await self.runtime.shared(open_book)).history
        retired: set[tuple[str, Judge]] = set()
        approved: dict[tuple[str, Judge], dict[str, Estimate]] = {}
        for criterion, lineage in history.lineages.items():
            for judge in product({event.model for event in lineage.events if event.model}, lineage.versions):
                if judge != (lineage.model, lineage.live.number):
                    retired.add((criterion, judge))
                if level := history.level_at_approval(criterion, judge[1], judge[0]):
                    approved[criterion, judge] = {metric: Estimate(**dict(figure)) for metric, figure in level.items()}
        return Options(retired=retired, approved=approved)

    async def report(self, **choices: Any) -> dict[str, Any]:
        """Worked out again only if a labelled id has changed. `choices` are Options."""
        options = replace(await self.options(), **choices)

        def compute(joined: Joined) -> dict[str, Any]:
            if not self._report or self._report[0] != (joined.version, options):
                self._report = (joined.version, options), report(joined.scorecard, (), options)
            return self._report[1]

        return await self.use(compute) | outcome_report(self.traffic.view.tallies())

    async def disagreements(self, criterion: str | None = None, limit: int = 50, offset: int = 0) -> list[Disagreement]:
        """Verdicts that differ from the panel's majority, the latest labelled first."""

        def find(joined: Joined) -> list[Disagreement]:
            if self._disagreements[0] != joined.version:
                found = [
                    Disagreement(case, name, verdict, panel)
                    for name in joined.scorecard.labelled_criteria()
                    for case in joined.scorecard.cases(name)
                    if (panel := majority(label.label for label in case.labels.values())) is not None
                    for verdict in case.verdicts.values()
                    if verdict.label != panel
                ]
                self._disagreements = joined.version, sorted(found, key=lambda one: -one.case.arrived)
            return self._disagreements[1]

        return [one for one in await self.use(find) if criterion in (None, one.criterion)][offset : offset + limit]


async def follow_scorecard(runtime: Runtime) -> LiveScorecard:
    return LiveScorecard(runtime, *await asyncio.gather(runtime.shared(follow_reviews), runtime.shared(follow_traffic)))
