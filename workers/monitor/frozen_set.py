"""Judging the same labelled drafts again and again. If the answers get worse, the model changed, not the texts."""

import asyncio
import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from monitoring.scorecard.drafts import Reference
from monitoring.scorecard.panel import is_fail, majority
from monitoring.scorecard.scorecard import Case
from monitoring.statistics.estimate import sign_test
from schemas.drift import DriftEvent, FrozenSetRun
from schemas.errors import ModelError
from schemas.labels import Item, id_digest
from schemas.limits import REVISIONS
from schemas.record import Mark
from schemas.rubrics import Rubric
from schemas.topics import Topic
from workers.judges.build import build_judge
from workers.judges.protocol import subject_of
from workers.model.models import Models
from workers.monitor.episodes import announce, episode_id, ongoing, recovery
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.history import RubricHistory
from workers.runtime.clock import Clock
from workers.views.joined import Joined

log = logging.getLogger(__name__)

_ALARM, _ALL_CLEAR = 0.0002, 0.1
"""Of the sign test. Daily on three criteria, the first comes by chance in under 0.5% of weeks."""
_AT_ONCE = 16


class _Member(NamedTuple):
    item: Item
    panel: Mark


def _key(case: Case, baseline: FrozenSetRun | None, joined: Joined) -> str | None:
    """The draft's name in a run, unless the baseline lacks it. One from 0.1.0 names drafts by their attempts."""
    digest = id_digest(case.item_id).hex()
    if not baseline or f"{digest}:{case.fingerprint}" in baseline.said:
        return f"{digest}:{case.fingerprint}"
    for attempt in {*range(REVISIONS + 1), case.attempt}:
        if (key := f"{digest}:{attempt}") in baseline.said:
            draft = joined.scorecard.join(case.item_id).drafts.find(Reference(attempt), baseline.at.timestamp())
            if draft.fingerprint == case.fingerprint:
                return key
    return None


class FrozenSets:
    def __init__(self, live: LiveScorecard, history: RubricHistory, models: Models, now: Clock) -> None:
        self._live, self._history, self._settings, self._now = live, history, live.settings, now
        self._models = models
        self._too_few: dict[str, int] = {}
        """The scorecard's version when a criterion last had too few labelled drafts for a set."""

    async def work(self) -> None:
        view, hours = self._live.reviews.view, self._settings.monitor.rejudge_hours
        judged = {name: rubric for name, rubric in self._history.live.items() if rubric.model}
        episodes, unanswered = view.open_episodes(), dict[str | None, int | None]()
        replaced = []
        for event in (each for each in episodes if each.rule == "frozen_set"):
            rubric = judged.get(event.criterion or "")
            if (
                rubric
                and event.judge == rubric.model
                and event.rubric_version in self._history.lineage(rubric.criterion).unanswered
            ):
                unanswered[event.criterion] = event.rubric_version
            elif rubric or event.criterion not in self._history.live:
                replaced.append(event)
        await announce(
            self._live, [recovery(e, f"The judge on {e.criterion} has been replaced.", {}) for e in replaced]
        )
        shifts = [event.at for event in episodes if event.rule == "traffic"]
        for name, rubric in judged.items() if hours else ():
            # An open episode outlives an edit that does not answer it, and so do its set and its baseline.
            version = unanswered.get(name) or rubric.version
            runs = view.frozen_runs(name, str(rubric.model), version)
            if not runs or runs[-1].at < max([self._now() - timedelta(hours=hours), *shifts]):
                await self._rejudge(rubric, version, runs[0] if runs else None)

    async def _rejudge(self, rubric: Rubric, version: int, baseline: FrozenSetRun | None) -> None:
        members = await self._live.use(partial(self._members, rubric, baseline))
        if not members and not baseline:
            return
        judge = build_judge(rubric.unscreened, self._models, lambda model: replace(model, cache=None, background=True))
        slots = asyncio.Semaphore(_AT_ONCE)
        said: dict[str, Mark] = {}

        async def ask(key: str, item: Item) -> None:
            async with slots:
                try:
                    said[key] = (await judge(subject_of(item))).label
                except ModelError as error:
                    log.warning("%r was left out of the frozen set's run: %s", item.item_id, error)

        await asyncio.gather(*(ask(key, member.item) for key, member in members.items()))
        run = FrozenSetRun(criterion=rubric.criterion, judge=str(rubric.model), rubric_version=version, said=said)
        if not baseline and 2 * len(said) < len(members):
            raise ModelError(f"most of the frozen set of {rubric.criterion} got no answer, so it has no baseline yet")
        if baseline:
            await announce(self._live, self._events(baseline, run, members))
        await self._live.reviews.publish(Topic.ITEMS, [run])

    def _members(self, rubric: Rubric, baseline: FrozenSetRun | None, joined: Joined) -> dict[str, _Member]:
        """The baseline's drafts, or else a new set with as many fails as passes, as far as there are fails."""
        criterion = rubric.criterion
        if not baseline and self._too_few.get(criterion) == joined.version:
            return {}
        size, pass_mark = self._settings.monitor.frozen_set_size, rubric.pass_mark
        decided = [
            (case, panel)
            for case in joined.scorecard.cases(criterion)
            if (panel := majority(label.label for label in case.labels.values())) is not None
        ]
        sides = ([one for one in reversed(decided) if is_fail(one[1], pass_mark) is fail] for fail in (True, False))
        members: dict[str, _Member] = {}
        for case, panel in filter(None, chain.from_iterable(zip_longest(*sides))):
            if case.item and (key := _key(case, baseline, joined)) and (baseline or len(members) < size):
                members[key] = _Member(case.item, panel)
        if not baseline and len(members) < size:
            self._too_few[criterion] = joined.version
            return {}
        return members

    def _events(self, baseline: FrozenSetRun, run: FrozenSetRun, members: dict[str, _Member]) -> list[DriftEvent]:
        right = [
            (baseline.said[key] == members[key].panel, mark == members[key].panel) for key, mark in run.said.items()
        ]
        lost, gained = right.count((True, False)), right.count((False, True))
        chance, subject = sign_test(lost, gained), (run.criterion, run.judge, run.rubric_version)
        evidence = {
            "items": len(right),
            "lost": lost,
            "gained": gained,
            "p": chance,
            "baseline_at": baseline.at.isoformat(),
        }
        events = self._live.reviews.view.events()
        earlier = [e for e in events if e.rule == "frozen_set" and (e.criterion, e.judge, e.rubric_version) == subject]
        if event := ongoing(earlier):
            well = chance > _ALL_CLEAR and 2 * len(right) > len(baseline.said)
            return [recovery(event, f"The judge on {run.criterion} answers its frozen set as before.", evidence)] * well
        drifted = DriftEvent(
            episode=episode_id(("frozen_set", *subject), earlier),
            action="retune",
            criterion=run.criterion,
            metric="accuracy",
            rule="frozen_set",
            judge=run.judge,
            rubric_version=run.rubric_version,
            summary=f"The model {run.judge} has changed: on {run.criterion} it now gets {lost} of {len(right)} frozen "
            f"drafts wrong that it got right, and {gained} the other way.",
            evidence=evidence,
        )
        return [drifted] * (chance < _ALARM)
