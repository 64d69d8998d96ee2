"""The rubric history: a fold of the `rubrics` topic."""

import logging
from collections.abc import Iterable, Sequence

from schemas.errors import BadInput
from schemas.estimate import Estimate
from schemas.labels import Erasure, id_digest
from schemas.rubrics import Rubric, RubricEvent
from schemas.topics import Entry, Topic
from workers.rubrics.lineage import Lineage, Version
from workers.views.memory import MemoryView

log = logging.getLogger(__name__)


class RubricHistory(MemoryView):
    """An event counts only as the step that it claims. So the log's order settles races, and a repeat does nothing."""

    topics = (Topic.RUBRICS,)

    def __init__(self) -> None:
        self.live: dict[str, Rubric] = {}
        """Changes in place, and never loses a criterion. A rubric that has not changed stays the same object."""
        super().__init__()

    def clear(self) -> None:
        self.lineages: dict[str, Lineage] = {}
        self.erasures: set[str] = set()
        self._taken: list[RubricEvent] = []

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        self.read(entry.value for entry in entries)

    def read(self, values: Iterable[bytes | None]) -> None:
        for value in values:
            match decode(value):
                case RubricEvent() as event:
                    self._take(event)
                case Erasure(digest=digest) if digest not in self.erasures:
                    self.erasures.add(digest)
                    taken, self._taken, self.lineages = self._taken, [], {}
                    for event in taken:
                        self._take(event)
        for name, lineage in self.lineages.items():
            if self.live.get(name) != lineage.live.rubric:
                self.live[name] = lineage.live.rubric

    def _take(self, event: RubricEvent) -> None:
        lineage = self.lineages.get(event.criterion) or Lineage(event.criterion)
        if event.step != lineage.steps:
            return
        try:
            lineage.check(event)
        except BadInput as refusal:
            log.warning("an event on the rubrics topic is ignored: %s", refusal)
            return
        event = event.without(self.erased)
        lineage.apply(event)
        self.lineages[event.criterion] = lineage
        self._taken.append(event)

    def erased(self, item_id: str | None) -> bool:
        return item_id is not None and bool(self.erasures) and id_digest(item_id).hex() in self.erasures

    def lineage(self, criterion: str) -> Lineage:
        if criterion not in self.lineages:
            known = ", ".join(self.lineages) or "none"
            raise BadInput(f"no criterion is named {criterion!r}; the history has: {known}")
        return self.lineages[criterion]

    def candidates(self) -> list[Version]:
        """Every version that waits for a person."""
        return [version for lineage in self.lineages.values() for version in lineage.candidates]

    def level_at_approval(self, criterion: str, version: int | None, judge: str) -> dict[str, Estimate] | None:
        """How a tuned version did on the test split's sample of traffic, if this judge model was the one measured."""
        lineage = self.lineages.get(criterion)
        found = lineage.versions.get(version or 0) if lineage else None
        return found.evidence.on_traffic if found and found.evidence and found.evidence.judge == judge else None


def decode(value: bytes | None) -> RubricEvent | Erasure | None:
    """A record of the `rubrics` topic, or None for anything else."""
    for kind in (RubricEvent, Erasure):
        try:
            return kind.decode(value)
        except BadInput:
            continue
    return None
