"""Testing live screens against the judge's audits, and suspending those that have slipped."""

from functools import partial

from monitoring.screens.audit import Audited, Slip, first_slip
from schemas.drift import DriftEvent
from schemas.rubrics import RubricEvent
from workers.monitor.episodes import announce, recovery
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.lineage import Lineage
from workers.rubrics.rubric_store import RubricStore, event_of
from workers.rubrics.savings_text import percent

_LATEST_AUDITS = 20_000
"""The test's sums keep returning to zero, so older audits have no say in an alarm."""

_MISTAKES = {
    "fails_passed": "passed {} of the last {} audited drafts that the judge failed",
    "passes_failed": "failed {} of the last {} audited drafts that the judge passed",
}


class ScreenAudit:
    """A suspension is an event of the rubric history, and its episode of drift follows from there."""

    def __init__(self, live: LiveScorecard, store: RubricStore, by: str) -> None:
        self._live, self._store, self._by = live, store, by
        self._tested: dict[str, tuple[str, int]] = {}

    async def work(self) -> None:
        history = self._store.history
        for name in list(history.live):
            await self._test(history.lineage(name))
        if any(event.action == "suspended" for each in history.lineages.values() for event in each.events):
            await self._live.reviews.catch_up()
            told = {(each.episode, each.state) for each in self._live.reviews.view.events()}
            events = [event for lineage in history.lineages.values() for event in _drift_events(lineage)]
            await announce(self._live, [each for each in events if (each.episode, each.state) not in told])

    async def _test(self, lineage: Lineage) -> None:
        name, screens, since = lineage.criterion, lineage.live.rubric.screens, lineage.screens_changed
        if not (screens and since):
            return
        if self._tested.get(name) == (state := (since.id, self._live.traffic.view.last_seq("audits"))):
            return
        versions = [number for number, each in lineage.versions.items() if each.rubric.screens == screens]
        slip = await self._live.use(
            lambda joined: first_slip(
                screens, [Audited(*each) for each in joined.traffic.audits(name, versions, since.at, _LATEST_AUDITS)]
            )
        )
        if slip:
            await self._store.write(name, partial(self._suspension, since, slip))
        self._tested[name] = state

    def _suspension(self, since: RubricEvent, slip: Slip, lineage: Lineage) -> RubricEvent | None:
        """The live version with no screens, and nothing else changed. That only moves work back to the judge."""
        live = lineage.live.rubric
        if not (live.screens and lineage.screens_changed and lineage.screens_changed.id == since.id):
            return None
        note = (
            f"The screens of {live.criterion} are suspended, and the judge answers every draft: they "
            f"{_MISTAKES[slip.mistake].format(slip.mistakes, slip.verdicts)}, against an allowance of "
            f"{percent(live.screens.allowance)}."
        )
        new, episodes = lineage.numbered(live.unscreened), [since.id]
        return event_of(
            lineage, "suspended", self._by, note, rubric=new, version=new.version, base=live.version, episodes=episodes
        )


def _drift_events(lineage: Lineage) -> list[DriftEvent]:
    events = []
    for suspension in (each for each in lineage.events if each.action == "suspended"):
        began = DriftEvent(
            episode=suspension.episodes[0],
            action="refit",
            criterion=lineage.criterion,
            metric="screens",
            rule="audit",
            judge=lineage.version(suspension.base).rubric.model,
            rubric_version=suspension.base,
            summary=suspension.note,
            at=suspension.at,
        )
        ending = _ending(lineage, suspension)
        events += [began, recovery(began, ending, {})] if ending else [began]
    return events


def _ending(lineage: Lineage, suspension: RubricEvent) -> str | None:
    """An episode ends once there is nothing left for a person or the retune role to do."""
    name = lineage.criterion
    if lineage.suspension is not suspension:
        return f"A version of {name} with screens has gone live again."
    if lineage.removed or lineage.live.rubric.scale:
        return f"{name} is not judged as pass or fail any more."
    for fit in lineage.events:
        if fit.action in ("proposed", "tuned") and suspension.episodes[0] in fit.episodes:
            if fit.version is None:
                return f"The judge goes on answering {name} alone. {fit.note}"
            if lineage.version(fit.version).status == "rejected":
                return f"The judge goes on answering {name} alone, because the refitted screens were turned down."
    return None
