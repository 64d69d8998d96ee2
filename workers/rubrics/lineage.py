"""One criterion's rubric versions, as its events leave them."""

from dataclasses import dataclass
from typing import Any, Literal

from monitoring.scorecard.scales import Scale
from schemas.errors import BadInput
from schemas.rubrics import Evidence, Rubric, RubricEvent
from workers.rubrics.merge import FITTED_ON, changed_parts, combined

Status = Literal["live", "candidate", "stale", "rejected", "withdrawn", "retired", "rolled_back"]
"""A `stale` candidate changes a part that has changed since. A `withdrawn` one has left jurat.toml."""

_ADDS_A_VERSION = ("created", "restored", "proposed", "applied", "suspended")
_MAKES_LIVE = ("created", "restored", "applied", "approved", "rolled_back", "suspended")
_NOT_STORED_BY_0_1 = ("required", "scale", "pass_mark", "sees", "judge")


@dataclass
class Version:
    """A candidate's `rubric` is its change made to the live version. Once it has been live, it stays as it was."""

    rubric: Rubric
    base: int | None
    """The version that `rubric` is a change to."""
    proposed: Rubric
    proposal: RubricEvent
    """Who made it, when, why, and on which base."""
    evidence: Evidence | None
    status: Status = "candidate"
    decision: RubricEvent | None = None
    """The last event that made it live, or ended it."""
    shadow_share: float | None = None
    """None leaves it to the settings."""

    @property
    def number(self) -> int:
        return self.rubric.version

    @property
    def from_0_1(self) -> bool:
        """Whether only its words were stored, and the rest came from the settings."""
        return bool(self.proposal.rubric and self.proposal.rubric.judge is None)

    @property
    def undecided(self) -> bool:
        return self.status in ("candidate", "stale")


class Lineage:
    def __init__(self, criterion: str) -> None:
        self.criterion = criterion
        self.steps = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.events: list[RubricEvent] = []
        self.versions: dict[int, Version] = {}
        self.unanswered: list[int] = []
        """The versions that have been live since the last change that answers drift."""
        self.tested_as_one: list[int] = []
        """Those of them since screens were last taken off or replaced. Their labels are tested for drift together."""
        self.screens_changed: RubricEvent | None = None
        """The last event that put screens live, replaced them or took them off."""
        self._were_live: list[int] = []
        self._suspensions: list[RubricEvent] = []

    @property
    def live(self) -> Version:
        return self.versions[self._were_live[-1]]

    @property
    def removed(self) -> bool:
        return self.live.rubric.removed

    @property
    def suspension(self) -> RubricEvent | None:
        """The event that suspended the screens, until there are screens again."""
        return self.screens_changed if self.screens_changed and self.screens_changed.action == "suspended" else None

    @property
    def candidates(self) -> list[Version]:
        """Those that could be approved now, oldest first."""
        return [each for each in self.versions.values() if each.status == "candidate"]

    @property
    def from_settings(self) -> Version | None:
        """The change in jurat.toml that nobody has decided on."""
        waiting = (each for each in self.versions.values() if each.undecided and each.proposal.origin == "settings")
        return next(waiting, None)

    @property
    def model(self) -> str | None:
        """The one that judges now."""
        return self.live.rubric.model

    @property
    def models(self) -> set[str]:
        """Every model that the gate has used, or been offered, for this criterion."""
        named = (version.rubric.model for version in self.versions.values())
        return set(filter(None, (*named, *(event.model for event in self.events))))

    @property
    def scales(self) -> list[Scale]:
        """One for each time that a version went live. Empty until the versions that 0.1.0 stored are completed."""
        went_live = [(each.at, self.version(each.version).rubric) for each in self.events if each.action in _MAKES_LIVE]
        return [Scale(at.timestamp(), each.guideline_version, each.labels) for at, each in went_live if each.judge]

    def version(self, number: int | None) -> Version:
        if number not in self.versions:
            raise BadInput(f"{self.criterion} has no version {number}; its last is {len(self.versions)}")
        return self.versions[number]

    def previous(self) -> Version:
        """Where a rollback goes. A second rollback goes further back."""
        if len(self._were_live) < 2:
            raise BadInput(f"{self.criterion} has no earlier version to roll back to")
        return self.versions[self._were_live[-2]]

    def numbered(self, rubric: Rubric, number: int | None = None) -> Rubric:
        """As the next version, or as that one. What raters are told keeps its number for as long as it is the same."""
        rubrics = [rubric for each in self.versions.values() for rubric in (each.proposed, each.rubric)]
        known = {(each.guideline, each.scale): each.guideline_version for each in rubrics}
        told = known.get((rubric.guideline, rubric.scale), max(known.values(), default=0) + 1)
        return rubric.model_copy(update={"version": number or len(self.versions) + 1, "guideline_version": told})

    def episodes(self, *actions: str) -> set[str]:
        """Those that events with these actions have answered. A candidate that has gone stale answers none."""
        stale = {version.number for version in self.versions.values() if version.status == "stale"}
        events = (event for event in self.events if event.action in actions and event.version not in stale)
        return {episode for event in events for episode in event.episodes}

    def check(self, event: RubricEvent) -> None:
        """Raise BadInput, in words for the person who asked, if the event cannot be the next."""
        name = f"{self.criterion} version {event.version}"
        if event.action != "restored" and (event.action == "created") == bool(self.versions):
            raise BadInput(f"{self.criterion} has {'a rubric already' if self.versions else 'no rubric yet'}")
        if event.action in _ADDS_A_VERSION:
            expected = 1 if event.action == "restored" else len(self.versions) + 1
            if not event.rubric or not event.version == event.rubric.version == expected:
                raise BadInput(f"{name} is not the next version")
            if expected > 1:
                self.version(event.base)
        elif event.action in ("approved", "rejected", "shadowed", "tested"):
            version = self.version(event.version)
            if not version.undecided:
                raise BadInput(f"{name} is not a candidate: it is {version.status.replace('_', ' ')}")
            if version.status == "stale" and event.action != "rejected":
                raise BadInput(f"{name} {self.why_stale(version)}; tune or propose again from the live version")
        elif event.action == "rolled_back":
            status = self.version(event.version).status
            if status not in ("retired", "rolled_back"):
                raise BadInput(f"{name} is live already" if status == "live" else f"{name} has never been live")
            if self.screens_slipped(self.version(event.version).rubric):
                raise BadInput(
                    f"{name} has the screens that the audit suspended; roll back to a version without them, "
                    "or fit new ones with `jurat tune --cost`"
                )

    def screens_slipped(self, rubric: Rubric) -> bool:
        """Whether it has screens that the audit has suspended."""
        return any(rubric.screens == self.version(each.base).rubric.screens for each in self._suspensions)

    def why_stale(self, version: Version) -> str:
        if self._screens_predate_a_suspension(version):
            return "has screens that were fitted before the audit's last alarm"
        base = self.version(version.proposal.base)
        since = changed_parts(base.rubric, self.live.rubric)
        own = changed_parts(base.rubric, version.proposed)
        relied_on = {*own, *(source for part in own for source in FITTED_ON.get(part, ()))}
        parts = " and ".join(part for part in since if part in relied_on)
        return (
            f"was built on version {base.number}, which is no longer live (version {self.live.number} is), "
            f"and the {parts or 'criterion'} changed in between"
        )

    def _screens_predate_a_suspension(self, version: Version) -> bool:
        """Then they were fitted on traffic that the audit has since found to have changed."""
        brings_screens = version.proposed.screens not in (None, self.version(version.proposal.base).rubric.screens)
        return brings_screens and any(version.number < (each.version or 0) for each in self._suspensions)

    def apply(self, event: RubricEvent) -> None:
        """Take in an event that `check` accepts."""
        if event.action == "restored":
            self._start_afresh()
        self.steps += 1
        self.events.append(event)
        if (event.guideline is not None or event.origin == "settings") and (earlier := self.from_settings):
            _settle(earlier, "withdrawn", event)
        if event.rubric and event.action in _ADDS_A_VERSION:
            self.versions[event.rubric.version] = Version(event.rubric, event.base, event.rubric, event, event.evidence)
        if event.action in _MAKES_LIVE:
            self._make_live(self.version(event.version), event)
        elif event.action == "rejected":
            _settle(self.version(event.version), "rejected", event)
        elif event.action == "shadowed":
            self.version(event.version).shadow_share = event.share
        elif event.action == "tested":
            self.version(event.version).evidence = event.evidence
        elif event.action == "completed" and event.rubric:
            self._complete(event.rubric)
        elif event.action in ("removed", "reinstated"):
            self.live.rubric = self.live.rubric.model_copy(update={"removed": event.action == "removed"})
        for version in self.versions.values():
            if version.undecided:
                self._rebase(version)

    def _rebase(self, version: Version) -> None:
        live = self.live.rubric
        merged = combined(self.version(version.proposal.base).rubric, version.proposed, live)
        if self._screens_predate_a_suspension(version):
            merged = None
        if merged and not merged.says_the_same(live) and not (merged.removed and live.removed):
            version.rubric, version.base = self.numbered(merged, version.number), live.version
            version.status = "candidate"
        else:
            version.rubric, version.base, version.status = version.proposed, version.proposal.base, "stale"

    def _complete(self, given: Rubric) -> None:
        def completed(rubric: Rubric) -> Rubric:
            missing: dict[str, Any] = {}
            if rubric.judge is None or (self.live.from_0_1 and self.versions[rubric.version].from_0_1):
                missing = {field: getattr(given, field) for field in _NOT_STORED_BY_0_1}
            elif given.judge and not rubric.judge.name and rubric.judge.table == given.judge.table:
                missing = {"judge": given.judge}
            return rubric.model_copy(update=missing)

        for version in self.versions.values():
            version.rubric, version.proposed = completed(version.rubric), completed(version.proposed)

    def _make_live(self, version: Version, event: RubricEvent) -> None:
        if event.action == "approved" and event.rubric:
            version.rubric = event.rubric
        if self._were_live:
            if event.action == "rolled_back" or self._answers_drift(version):
                self.unanswered, self.tested_as_one = [], []
            if version.rubric.screens != self.live.rubric.screens:
                self.screens_changed = event
                if self.live.rubric.screens:
                    self.tested_as_one = []
            _settle(self.live, "rolled_back" if event.action == "rolled_back" else "retired", event)
        if event.action == "suspended":
            self._suspensions.append(event)
            # A rollback that names no version must not bring back the screens that slipped.
            slipped = self.live.rubric.screens
            while slipped and len(self._were_live) > 1 and self.live.rubric.screens == slipped:
                self._were_live.pop()
        if version.number in self._were_live:
            del self._were_live[self._were_live.index(version.number) :]
        self._were_live.append(version.number)
        self.unanswered.append(version.number)
        self.tested_as_one.append(version.number)
        _settle(version, "live", event)

    def _answers_drift(self, version: Version) -> bool:
        """Tuning does, unless it fitted only screens. So does a change that outdates the earlier verdicts."""
        changed = set(changed_parts(self.live.rubric, version.rubric))
        tuned = version.proposal.origin == "tuning" or version.proposal.evidence is not None
        return (tuned and changed != {"screens"}) or not changed.isdisjoint({"judge", "scale", "removal"})


def _settle(version: Version, status: Status, event: RubricEvent) -> None:
    version.status, version.decision = status, event
