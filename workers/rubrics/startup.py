"""The rubrics that are live, and what start-up writes to their history when jurat.toml has changed."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from schemas.rubrics import Rubric, RubricEvent
from schemas.settings import Settings
from workers.rubrics.lineage import Lineage
from workers.rubrics.rubric_store import RubricStore, event_of, proposal, waiting

log = logging.getLogger(__name__)

SETTINGS = "jurat.toml"
"""The `by` of the events that start-up writes."""


async def propose_settings(store: RubricStore, settings: Settings, serving: bool, model: str | None) -> None:
    """Give every configured criterion a live rubric.

    A command only adds the criteria that are new. A `serving` process also proposes edited guidelines. Only a judge,
    which names its `model`, records that and the criteria that are gone.
    """
    await store.follower.catch_up()
    criteria = settings.criteria
    changes = {
        name: partial(_change, each.guideline, model) if serving else partial(_creation, each.guideline, None)
        for name, each in criteria.items()
    }
    gone = dict.fromkeys(store.history.lineages.keys() - criteria.keys(), _removal) if model else {}
    await asyncio.gather(*(_settle(store, name, change) for name, change in (gone | changes).items()))
    if serving:
        for name, each in criteria.items():
            _say_what_waits(store.history.lineage(name), each.guideline)


async def _settle(store: RubricStore, criterion: str, change: Callable[[Lineage], RubricEvent | None]) -> None:
    # Each kind of change is written once, so that workers whose settings differ cannot answer each other for ever.
    written: set[str] = set()

    def unwritten(lineage: Lineage) -> RubricEvent | None:
        event = change(lineage)
        return event if event and event.action not in written else None

    while unwritten(store.history.lineages.get(criterion) or Lineage(criterion)):
        if event := await store.write(criterion, unwritten):
            written.add(event.action)
            if event.action in ("model_changed", "removed", "reinstated"):
                log.info("%s: %s", criterion, event.note)


def _creation(guideline: str, model: str | None, lineage: Lineage) -> RubricEvent | None:
    if lineage.versions:
        return None
    rubric = Rubric(criterion=lineage.criterion, guideline=guideline)
    return event_of(
        lineage, "created", SETTINGS, version=1, rubric=rubric, origin="settings", guideline=guideline, model=model
    )


def _change(guideline: str, model: str | None, lineage: Lineage) -> RubricEvent | None:
    """The next thing that the history lacks, if any."""
    if first := _creation(guideline, model, lineage):
        return first
    if model and lineage.removed:
        return event_of(lineage, "reinstated", SETTINGS, "The criterion is back in the settings.")
    if model and model != lineage.model:
        was = f", in place of {lineage.model}" if lineage.model else ""
        return event_of(lineage, "model_changed", SETTINGS, f"The judge model is {model}{was}.", model=model)
    if guideline == lineage.configured and not _overtaken(lineage):
        return None
    live, note = lineage.live.rubric, "The guideline was edited in the settings."
    edited = live.model_copy(update={"guideline": guideline})
    if guideline == live.guideline or waiting(lineage, edited):
        return event_of(lineage, "settings_changed", SETTINGS, note, guideline=guideline)
    return proposal(lineage, edited, live.version, "settings", SETTINGS, note, guideline=guideline)


def _overtaken(lineage: Lineage) -> bool:
    """Whether nobody has decided on the settings' edit, and only rules or anchors have changed under it."""
    return any(
        version.status == "stale"
        and version.proposal.origin == "settings"
        and lineage.version(version.base).rubric.guideline == lineage.live.rubric.guideline
        for version in lineage.versions.values()
    )


def _removal(lineage: Lineage) -> RubricEvent | None:
    if lineage.removed:
        return None
    return event_of(lineage, "removed", SETTINGS, "The criterion was removed from the settings.")


def _say_what_waits(lineage: Lineage, guideline: str) -> None:
    name, live = lineage.criterion, lineage.live
    if guideline == live.rubric.guideline:
        return
    if candidate := next((each for each in lineage.candidates if each.rubric.guideline == guideline), None):
        log.warning(
            "%s: the edited guideline is a candidate, version %d, that waits for approval; version %d stays live. "
            "Approve it in the console, or with `jurat rubric approve %s %d --by NAME`",
            *(name, candidate.number, live.number, name, candidate.number),
        )
    else:
        log.warning(
            "%s: the live guideline (version %d) is not the one in the settings; `jurat rubric history %s` says why",
            *(name, live.number, name),
        )


async def watch_history(store: RubricStore, on_erasure: Callable[[], None]) -> None:
    """Log each switch, and say when an id is erased."""
    history = store.history
    while True:
        before, erasures = dict(history.live), len(history.erasures)
        await store.follower.changed()
        for name, rubric in history.live.items():
            if name in before and before[name].version != rubric.version:
                log.info("%s: rubric version %d is live", name, rubric.version)
        if len(history.erasures) > erasures:
            on_erasure()
