"""The rubric history: a fold of the `rubrics` topic."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress

import orjson

from monitoring.scorecard.scales import Scales
from schemas.errors import BadInput
from schemas.estimate import Estimate
from schemas.labels import Erasure, id_digest
from schemas.rubrics import PRODUCT_RULES, Rubric, RubricEvent, SettingsSeen
from schemas.settings.gate import ProductRules
from schemas.topics import Entry, Topic
from workers.rubrics.lineage import Lineage, Version
from workers.views.memory import MemoryView

log = logging.getLogger(__name__)

_KINDS = (RubricEvent, Erasure, SettingsSeen)
_NO_RULES = ProductRules()


class RubricHistory(MemoryView):
    """An event counts only as the step that it claims. So the log's order settles races, and a repeat does nothing."""

    topics = (Topic.RUBRICS,)

    def __init__(self) -> None:
        self.live: dict[str, Rubric] = {}
        """The criteria that are judged on. It changes in place, and a rubric that is the same stays the same object."""
        super().__init__()

    def clear(self) -> None:
        self.lineages: dict[str, Lineage] = {}
        self.scales = Scales()
        self.erasures: set[str] = set()
        self.settings_seen: list[SettingsSeen] = []
        self.configured: list[dict[str, Rubric]] = []
        """What each of those settings said, but for the criteria that a backup has since replaced."""
        self._taken: list[RubricEvent | SettingsSeen] = []
        self._not_understood: dict[tuple[str, int] | None, str] = {}
        """By the criterion and step that a record claims, or under None if it is no event: what is wrong with it."""

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        self.read(entry.value for entry in entries)

    def read(self, values: Iterable[bytes | None]) -> None:
        for value in values:
            match decode(value):
                case RubricEvent() | SettingsSeen() as record:
                    self._take(record)
                case Erasure(digest=digest) if digest not in self.erasures:
                    self.erasures.add(digest)
                    taken, self._taken, self.lineages = self._taken, [], {}
                    self.settings_seen, self.configured = [], []
                    for record in taken:
                        self._take(record)
                case None:
                    self._note_unknown(value)
        self.scales = Scales({name: each.scales for name, each in self.lineages.items() if name != PRODUCT_RULES})
        judged = {name: each.live.rubric for name, each in self.lineages.items() if not each.removed}
        judged.pop(PRODUCT_RULES, None)
        for name in self.live.keys() - judged.keys():
            del self.live[name]
        self.live.update({name: rubric for name, rubric in judged.items() if self.live.get(name) != rubric})

    def _take(self, record: RubricEvent | SettingsSeen) -> None:
        if isinstance(record, SettingsSeen):
            self.settings_seen.append(record)
            self.configured.append(dict(record.rubrics))
        else:
            lineage = self.lineages.get(record.criterion) or Lineage(record.criterion)
            if record.step != lineage.steps:
                return
            try:
                lineage.check(record)
            except BadInput as refusal:
                self._not_understood[record.criterion, record.step] = str(refusal)
                return
            record = record.without(self.erased)
            lineage.apply(record)
            self.lineages[record.criterion] = lineage
            for rubrics in self.configured if record.action == "restored" else ():
                rubrics.pop(record.criterion, None)
        self._taken.append(record)

    def _note_unknown(self, value: bytes | None) -> None:
        """A later release names its format in every record, and a step in every event. Anything else is stray."""
        fields = {}
        with suppress(ValueError, TypeError):
            fields = dict(orjson.loads(value or b""))
        if isinstance(fields.get("criterion"), str) and isinstance(fields.get("step"), int):
            self._not_understood[fields["criterion"], fields["step"]] = f"action {str(fields.get('action'))[:60]!r}"
        elif "format_version" in fields and (fields["format_version"] != 1 or _of_unknown_kind(fields.get("kind"))):
            self._not_understood[None] = f"kind {str(fields.get('kind'))[:60]!r}"
        else:
            log.warning("a record on the rubrics topic is not one of Jurat's, and is ignored")

    @property
    def unreadable(self) -> str | None:
        """Why the live versions are not known, if the history goes on in a way that this release cannot follow."""
        for claim, cause in self._not_understood.items():
            if claim is None or claim[1] == (self.lineages.get(claim[0]) or Lineage(claim[0])).steps:
                what = f"an event of {claim[0][:60]}" if claim else "a record"
                return f"the rubrics topic has {what} that this release cannot follow ({cause}); upgrade Jurat here"
        return None

    @property
    def product_rules(self) -> ProductRules:
        lineage = self.lineages.get(PRODUCT_RULES)
        return (lineage and lineage.live.rubric.product_rules) or _NO_RULES

    @property
    def installation(self) -> str | None:
        return self.settings_seen[-1].installation if self.settings_seen else None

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
        """How a version did on the test split's sample of traffic, if this judge model was the one measured."""
        lineage = self.lineages.get(criterion)
        found = lineage.versions.get(version or 0) if lineage else None
        return found.evidence.on_traffic if found and found.evidence and found.evidence.judge == judge else None


def _of_unknown_kind(kind: object) -> bool:
    return kind is not None and all(kind != known.model_fields["kind"].default for known in _KINDS)


def decode(value: bytes | None) -> RubricEvent | Erasure | SettingsSeen | None:
    """A record of the `rubrics` topic, or None for anything else."""
    for kind in _KINDS:
        with suppress(BadInput):
            record = kind.decode(value)
            if kind is not SettingsSeen or "kind" in record.model_fields_set:
                return record
    return None
