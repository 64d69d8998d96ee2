"""Fitting screens on the live stream: when a person asks, and once after each suspension."""

import asyncio
import logging
import time
from collections.abc import Sequence

from monitoring.screens.bounds import fewest_rows
from schemas.errors import BadInput, Unavailable
from schemas.rubrics import RubricEvent
from schemas.settings import Settings
from workers.model.models import Models
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.rubric_store import RubricStore, event_of, proposal, waiting
from workers.rubrics.savings_text import summary
from workers.stream.follower import first_change
from workers.tuning.benchmark import live_benchmarks
from workers.tuning.examiner import TuningModels
from workers.tuning.live import live_tuning_models, postpone
from workers.tuning.pace import Pace
from workers.tuning.screen_sample import PaidVerdicts, with_labels
from workers.tuning.screens import Sampled, Screened, tune_screens

log = logging.getLogger(__name__)

_TIMES_THE_FEWEST = 4
"""The fewest verdicts that give a threshold at all put it so far out that it spares little."""
_RETRY_SECONDS = 600
_REST_PER_BUSY_SECOND = 20


def screens_to_fit(lineage: Lineage, settings: Settings) -> Sequence[str]:
    """Those that the settings list. A worker whose settings list none fits the latest that were live again."""
    if (criterion := settings.criteria.get(lineage.criterion)) and criterion.screens:
        return criterion.screens
    suspended = lineage.suspension and lineage.version(lineage.suspension.base).rubric.screens
    return suspended.names if suspended else ()


async def fit_on_traffic(
    name: str, store: RubricStore, live: LiveScorecard, tuning_models: TuningModels, settings: Settings
) -> Screened:
    """It starts again if an id that it has learned from is erased meanwhile."""
    history = store.history
    while True:
        await asyncio.gather(store.follower.catch_up(), live.catch_up())
        lineage = history.lineage(name)
        paid, names = PaidVerdicts.of(lineage), screens_to_fit(lineage, settings)
        examples = (await live_benchmarks(live, {name: paid.rubric}, settings.tuning))[name].examples
        drafts = await asyncio.to_thread(with_labels, await _latest(paid, live, settings), examples, paid)
        sample = [each for each in drafts if not history.erased(each.item.item_id)]
        known = {
            screen: model
            for version in lineage.versions.values()
            for screen, model in (version.rubric.screens.models if version.rubric.screens else {}).items()
        } | tuning_models.models.judge_models()
        screened = await tune_screens(paid.rubric, names, known, sample, tuning_models, settings)
        await store.follower.catch_up()
        if not any(history.erased(each.item.item_id) for each in sample):
            return screened


async def _latest(paid: PaidVerdicts, live: LiveScorecard, settings: Settings) -> list[Sampled]:
    return await live.use(lambda joined: paid.latest(joined.traffic, settings.tuning.screen_sample))


async def record_screens(store: RubricStore, screened: Screened, by: str, episodes: Sequence[str]) -> Version | None:
    """Write a fit to the history, and return its candidate if it has one. Episodes are answered only once."""
    base, note = screened.start.version, summary(screened.savings)
    facts = {"savings": screened.savings, "episodes": list(episodes)}

    def decide(lineage: Lineage) -> RubricEvent | None:
        if episodes and lineage.episodes("proposed", "tuned").issuperset(episodes):
            return None
        if not screened.best:
            return event_of(lineage, "tuned", by, note, base=base, **facts)
        if screened.best.says_the_same(lineage.live.rubric):
            return event_of(lineage, "tuned", by, "The fit found the screens that are live.", base=base, **facts)
        if same := waiting(lineage, screened.best):
            found = f"The fit found the same screens as version {same.number}, which is waiting."
            return event_of(lineage, "tuned", by, found, base=base, version=same.number, **facts)
        return proposal(lineage, screened.best, base, "tuning", by, note, **facts)

    event = await store.write(screened.start.criterion, decide)
    return store.history.lineage(event.criterion).version(event.version) if event and event.version else None


def awaiting_refit(lineage: Lineage) -> list[str]:
    """The episode of a suspension that no fit has answered."""
    suspension = None if lineage.removed or lineage.live.rubric.scale else lineage.suspension
    return sorted(set(suspension.episodes) - lineage.episodes("proposed", "tuned")) if suspension else []


async def refit_after_suspensions(
    settings: Settings, store: RubricStore, live: LiveScorecard, models: Models, pace: Pace, by: str
) -> None:
    """Run until cancelled. What is due is read from the rubric history, so a restart neither loses nor repeats it."""

    async def refit(name: str, episodes: list[str]) -> float:
        """Returns how many seconds to rest."""
        began, tuning = time.monotonic(), settings.tuning
        await live.catch_up()
        drafts = await _latest(PaidVerdicts.of(store.history.lineage(name)), live, settings)
        passed = [each.judge_passed for each in drafts if each.uniform]
        wanted = _TIMES_THE_FEWEST * fewest_rows(tuning.allowance)
        if len(passed) < tuning.screen_sample and min(passed.count(True), passed.count(False)) < wanted:
            rest = _REST_PER_BUSY_SECOND * (time.monotonic() - began)
            note = (
                f"The refit waits until the judge has failed {wanted:,} new drafts and passed as many, or has judged "
                f"{tuning.screen_sample:,}."
            )
            await postpone(store, name, by, episodes, note)
            return rest
        try:
            async with live_tuning_models(settings, store, live.reviews.view, models, pace, episodes[0]) as asking:
                screened = await fit_on_traffic(name, store, live, asking, settings)
        except (Unavailable, BadInput) as error:
            await postpone(store, name, by, episodes, f"The refit failed, and will be tried again: {error}.")
            return _RETRY_SECONDS
        candidate = await record_screens(store, screened, by, episodes)
        waits = f" Version {candidate.number} is a candidate, and waits for approval." if candidate else ""
        log.info("%s: %s%s", name, summary(screened.savings), waits)
        return 0

    await store.follower.ready()
    while True:
        due = {name: episodes for name, each in store.history.lineages.items() if (episodes := awaiting_refit(each))}
        if not due:
            await store.follower.changed()
            continue
        seen = live.traffic.applied
        rests = [await refit(name, episodes) for name, episodes in due.items()]
        await asyncio.sleep(max(rests))
        if seen == live.traffic.applied and max(rests) != _RETRY_SECONDS and min(rests):
            await first_change(live.traffic, store.follower)
