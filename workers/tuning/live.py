"""Tuning on the live benchmark, beside live traffic."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from schemas.rubrics import Rubric, RubricEvent
from schemas.settings import Settings
from workers.model.models import Models
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.rubric_store import RubricStore, event_of, proposal, waiting
from workers.tuning.budget import Budget
from workers.tuning.examiner import TuningModels
from workers.tuning.pace import Pace
from workers.tuning.tune import Tuned
from workers.views.reply_cache import ReplyCache
from workers.views.reviews import ReviewView

log = logging.getLogger(__name__)


@asynccontextmanager
async def live_tuning_models(
    settings: Settings,
    store: RubricStore,
    reviews: ReviewView,
    models: Models,
    pace: Pace,
    episode: str | None = None,
    fresh: bool = False,
) -> AsyncIterator[TuningModels]:
    """Models that give way to live traffic, and use no reply from before an episode: by default, the latest."""
    budget = Budget(pace, settings.tuning.max_calls, settings.tuning.max_cost)
    episodes = [event.episode for event in reviews.events() if event.action == "retune"]
    erasures = set(store.history.erasures)
    with closing(ReplyCache(settings, episode or (episodes[-1] if episodes else ""))) as cache:
        cache.honour(erasures)
        if fresh:
            cache.empty()
        try:
            yield TuningModels(models, cache, budget, background=True)
        finally:
            # The run went on judging an item that was erased meanwhile.
            if store.history.erasures != erasures:
                cache.empty()


async def record(store: RubricStore, tuned: Tuned, by: str, episodes: Sequence[str] = ()) -> Version | None:
    """Write a run to the history, and return its candidate if it has one. Episodes are answered only once."""
    base = tuned.start.version
    facts = {"evidence": tuned.evidence, "episodes": list(episodes)}

    def decide(lineage: Lineage) -> RubricEvent | None:
        if episodes and lineage.episodes("proposed", "tuned").issuperset(episodes):
            return None
        if not tuned.higher_on_test:
            return event_of(lineage, "tuned", by, tuned.summary, base=base, **facts)
        if same := waiting(lineage, tuned.best):
            note = f"Tuning found the same rubric as version {same.number}, which is waiting."
            return event_of(lineage, "tuned", by, note, base=base, version=same.number, **facts)
        if episodes and (same := _turned_down(lineage, tuned.best)):
            note = f"Tuning found the same rubric as version {same.number}, which a person has turned down."
            return event_of(lineage, "tuned", by, note, base=base, **facts)
        return proposal(lineage, tuned.best, base, "tuning", by, tuned.summary, **facts)

    event = await store.write(tuned.start.criterion, decide)
    if event and not event.version and event.note != tuned.summary:
        log.info("%s: %s", event.criterion, event.note)
    return store.history.lineage(event.criterion).version(event.version) if event and event.version else None


async def postpone(store: RubricStore, criterion: str, by: str, episodes: list[str], note: str) -> None:
    """Say in the history why these episodes wait, once."""

    def decide(lineage: Lineage) -> RubricEvent | None:
        said = lineage.episodes("postponed").issuperset(episodes)
        return None if said else event_of(lineage, "postponed", by, note, episodes=episodes)

    if await store.write(criterion, decide):
        log.warning("%s: %s", criterion, note)


def _turned_down(lineage: Lineage, rubric: Rubric) -> Version | None:
    """A rollback starts the same drift again, and its retune must not bring back what was just undone."""
    refused = (each for each in lineage.versions.values() if each.status in ("rejected", "rolled_back"))
    return next((each for each in refused if each.rubric.says_the_same(rubric)), None)
