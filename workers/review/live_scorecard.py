"""The scorecard of the labels on the topics, kept up as they change."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, TypeVar

from monitoring.scorecard.outcomes import gate_report
from monitoring.scorecard.panel import majority
from monitoring.scorecard.report import Options, report
from monitoring.scorecard.report_types import Report
from monitoring.scorecard.scorecard import Case, Judge
from monitoring.statistics.estimate import Estimate
from schemas.gate import Verdict
from schemas.record import Mark
from schemas.settings import Settings
from workers.rubrics.history import RubricHistory
from workers.runtime.clock import Clock
from workers.stream.follower import Follower
from workers.views.joined import Joined
from workers.views.reviews import ReviewView
from workers.views.traffic import TrafficView

T = TypeVar("T")


class Disagreement(NamedTuple):
    case: Case
    criterion: str
    verdict: Verdict
    panel: Mark


class LiveScorecard:
    """The scorecard lives in one thread, which keeps its sums off the event loop and needs no lock."""

    def __init__(
        self,
        settings: Settings,
        reviews: Follower[ReviewView],
        traffic: Follower[TrafficView],
        rubrics: Follower[RubricHistory],
        expired_before: Clock,
    ) -> None:
        self.expired_before = expired_before
        self.settings, self.reviews, self.traffic, self.rubrics = settings, reviews, traffic, rubrics
        self._thread = ThreadPoolExecutor(1, "scorecard")
        self._joined: Joined | None = None
        self._report: tuple[object, Report] | None = None
        self._disagreements: tuple[int, list[Disagreement]] = (0, [])

    async def catch_up(self) -> None:
        await asyncio.gather(self.reviews.catch_up(), self.traffic.catch_up())

    async def use(self, work: Callable[[Joined], T]) -> T:
        """The result of `work` on the scorecard, brought up to date with the views."""

        def refreshed() -> T:
            self._joined = self._joined or Joined(self.settings, self.reviews.view.folder)
            self._joined.scorecard.criteria = criteria
            self._joined.refresh(scales)
            return work(self._joined)

        await asyncio.gather(self.reviews.ready(), self.traffic.ready(), self.rubrics.ready())
        criteria, scales = dict(self.rubrics.view.live), self.rubrics.view.scales
        return await asyncio.get_running_loop().run_in_executor(self._thread, refreshed)

    async def options(self) -> Options:
        """What the rubric history says of the gate's judges."""
        history = await self.rubrics.ready()
        retired: set[tuple[str, Judge]] = set()
        approved: dict[tuple[str, Judge], dict[str, Estimate]] = {}
        for criterion, lineage in history.lineages.items():
            for judge in product(lineage.models, lineage.versions):
                if judge != (lineage.model, lineage.live.number):
                    retired.add((criterion, judge))
                if level := history.level_at_approval(criterion, judge[1], judge[0]):
                    approved[criterion, judge] = level
        lineages = {name: each for name, each in history.lineages.items() if not each.removed}
        live = {name: (each.model, each.live.number) for name, each in lineages.items() if each.model}
        unanswered = {name: [(live[name][0], number) for number in lineages[name].tested_as_one] for name in live}
        pass_marks = {
            name: {
                number: each.rubric.pass_mark
                for number, each in lineage.versions.items()
                if each.status in ("live", "retired", "rolled_back") and each.rubric.pass_mark is not None
            }
            for name, lineage in history.lineages.items()
        }
        return Options(live=live, retired=retired, approved=approved, pass_marks=pass_marks, unanswered=unanswered)

    async def report(self, **choices: Any) -> Report:
        """Worked out again only if a labelled id has changed. `choices` are Options."""
        options = replace(await self.options(), **choices)

        def compute(joined: Joined) -> Report:
            if not self._report or self._report[0] != (joined.version, options):
                self._report = (joined.version, options), report(joined.scorecard, (), options)
            return self._report[1]

        return (await self.use(compute)).with_outcomes(gate_report(self.traffic.view.tallies(self.expired_before())))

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
