"""Telling the log how the live rubrics differ from the settings, and when they change."""

import logging
import shlex
from collections.abc import Callable

from workers.rubrics.lineage import Version
from workers.rubrics.merge import change_in_words, changed_parts
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.startup import Startup

log = logging.getLogger(__name__)


def waits_for_approval(store: RubricStore, version: Version) -> str:
    name, live = version.rubric.criterion, store.history.lineage(version.rubric.criterion).live
    what = change_in_words(live.rubric, version.rubric)
    return (
        f"{name}: version {version.number}, {what}, waits for approval; version {live.number} stays live. "
        f"Approve it in the console, or with `jurat rubric approve {shlex.quote(name)} {version.number} --by NAME`"
    )


def say_what_differs(startup: Startup) -> None:
    for name, lineage in startup.store.history.lineages.items():
        live, given = lineage.live.rubric, startup.described.get(name)
        parts = changed_parts(live, startup.wanted(lineage)) if given or startup.as_judge else []
        parts = [part for part in parts if startup.as_judge or part != "judge"]
        if (version := lineage.from_settings) and version.status == "candidate":
            log.warning("%s", waits_for_approval(startup.store, version))
            parts = [part for part in parts if part not in changed_parts(live, version.rubric)]
        if parts:
            how = f"differ in its {' and '.join(parts)}"
            if "removal" in parts:
                how = "still have this criterion" if given else "lack this criterion"
            log.warning(
                "%s: version %d is live, and is obeyed, but these settings %s. `jurat rubric history` says why. "
                "To replace what was approved by what the settings say, run `jurat rubric propose %s`",
                *(name, live.version, how, shlex.quote(name)),
            )


async def watch_history(store: RubricStore, on_erasure: Callable[[], None]) -> None:
    """Log each switch of version, and call back when an id is erased."""
    history = store.history
    while True:
        before, erasures = {name: each.live.number for name, each in history.lineages.items()}, len(history.erasures)
        await store.follower.changed()
        for name, lineage in history.lineages.items():
            if before.get(name) != lineage.live.number:
                log.info("%s: rubric version %d is live", name, lineage.live.number)
        if len(history.erasures) > erasures:
            on_erasure()
