"""One criterion's rubric versions, as its events leave them."""

from dataclasses import dataclass
from typing import Literal

from schemas.errors import BadInput
from schemas.rubrics import Evidence, Rubric, RubricEvent

Status = Literal["live", "candidate", "stale", "rejected", "withdrawn", "retired", "rolled_back"]
"""A `stale` candidate was built on a version that is no longer live. A `withdrawn` one has left jurat.toml."""


@dataclass
class Version:
    rubric: Rubric
    proposal: RubricEvent
    """Who made it, when, why, and on which base."""
    status: Status
    decision: RubricEvent | None = None
    """The last event that made it live, or ended it."""
    shadow_share: float | None = None
    """None leaves it to the settings."""

    @property
    def number(self) -> int:
        return self.rubric.version

    @property
    def base(self) -> int | None:
        return self.proposal.base

    @property
    def evidence(self) -> Evidence | None:
        return self.proposal.evidence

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
        self.configured: str | None = None
        """The guideline that jurat.toml last had."""
        self.model: str | None = None
        self.removed = False
        self._were_live: list[int] = []

    @property
    def live(self) -> Version:
        return self.versions[self._were_live[-1]]

    @property
    def candidates(self) -> list[Version]:
        """Those that could be approved now, oldest first."""
        return [each for each in self.versions.values() if each.status == "candidate" and not self.removed]

    def version(self, number: int | None) -> Version:
        if number not in self.versions:
            raise BadInput(f"{self.criterion} has no version {number}; its last is {len(self.versions)}")
        return self.versions[number]

    def previous(self) -> Version:
        """Where a rollback goes. A second rollback goes further back."""
        if len(self._were_live) < 2:
            raise BadInput(f"{self.criterion} has no earlier version to roll back to")
        return self.versions[self._were_live[-2]]

    def numbered(self, rubric: Rubric) -> Rubric:
        """The rubric as the next version. A guideline keeps its number for as long as it keeps its words."""
        known = {each.rubric.guideline: each.rubric.guideline_version for each in self.versions.values()}
        guideline_version = known.get(rubric.guideline, len(known) + 1)
        return rubric.model_copy(update={"version": len(self.versions) + 1, "guideline_version": guideline_version})

    def episodes(self, *actions: str) -> set[str]:
        return {episode for event in self.events if event.action in actions for episode in event.episodes}

    def check(self, event: RubricEvent) -> None:
        """Raise BadInput, in words for the person who asked, if the event cannot be the next."""
        name = f"{self.criterion} version {event.version}"
        if event.action != "restored" and (event.action == "created") == bool(self.versions):
            raise BadInput(f"{self.criterion} has {'a rubric already' if self.versions else 'no rubric yet'}")
        if event.action in ("created", "restored", "proposed"):
            expected = len(self.versions) + 1 if event.action == "proposed" else 1
            if not event.rubric or not event.version == event.rubric.version == expected:
                raise BadInput(f"{name} is not the next version")
            if event.action == "proposed":
                self.version(event.base)
        elif event.action in ("approved", "rejected", "shadowed"):
            version = self.version(event.version)
            if not version.undecided:
                raise BadInput(f"{name} is not a candidate: it is {version.status.replace('_', ' ')}")
            if version.status == "stale" and event.action != "rejected":
                raise BadInput(
                    f"{name} was built on version {version.base}, which is no longer live (version "
                    f"{self.live.number} is); tune or propose again from the live version"
                )
        elif event.action == "rolled_back":
            status = self.version(event.version).status
            if status not in ("retired", "rolled_back"):
                raise BadInput(f"{name} is live already" if status == "live" else f"{name} has never been live")

    def apply(self, event: RubricEvent) -> None:
        """Take in an event that `check` accepts."""
        if event.action == "restored":
            self._start_afresh()
        self.steps += 1
        self.events.append(event)
        self.model = event.model or self.model
        if event.guideline is not None:
            self._reconfigure(event)
        if event.action in ("created", "restored", "proposed") and event.rubric:
            self.versions[event.rubric.version] = Version(event.rubric, event, "candidate")
        if event.action in ("created", "restored", "approved", "rolled_back"):
            self._make_live(self.version(event.version), event)
        elif event.action == "rejected":
            _settle(self.version(event.version), "rejected", event)
        elif event.action == "shadowed":
            self.version(event.version).shadow_share = event.share
        elif event.action in ("removed", "reinstated"):
            self.removed = event.action == "removed"
        for version in self.versions.values():
            if version.undecided:
                version.status = "candidate" if version.base == self.live.number else "stale"

    def _reconfigure(self, event: RubricEvent) -> None:
        self.configured = event.guideline
        for version in self.versions.values():
            if version.undecided and version.proposal.origin == "settings":
                _settle(version, "withdrawn", event)

    def _make_live(self, version: Version, event: RubricEvent) -> None:
        if self._were_live:
            _settle(self.live, "retired" if event.action == "approved" else "rolled_back", event)
        if version.number in self._were_live:
            del self._were_live[self._were_live.index(version.number) :]
        self._were_live.append(version.number)
        _settle(version, "live", event)


def _settle(version: Version, status: Status, event: RubricEvent) -> None:
    version.status, version.decision = status, event
