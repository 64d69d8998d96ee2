"""A scorecard that is kept equal to what the views hold."""

from collections.abc import Iterator
from pathlib import Path

from monitoring.scorecard.drafts import Reference
from monitoring.scorecard.join import Records
from monitoring.scorecard.scales import Scales
from monitoring.scorecard.scorecard import Scorecard
from schemas.gate import Verdict
from schemas.labels import Finding, Item, id_digest
from schemas.settings import Settings
from workers.views.reviews import ReviewView
from workers.views.traffic import TrafficView

_VERDICTS_IN_A_FINDING = 6
"""Of the largest size, these still fit in one record."""


def records_of(item_id: str, reviews: ReviewView, traffic: TrafficView, scales: Scales) -> Records:
    """What is kept for ever about an id, with its decisions and verdicts while they last."""
    records = scales.read(reviews.records(item_id))
    archived = {_copy(item) for item, _ in records.items}
    for decision in traffic.decisions(item_id):
        drafts = filter(None, (Item.of(decision, draft.attempt) for draft in decision.attempts))
        records.items += [(item, 0) for item in drafts if _copy(item) not in archived]
    records.verdicts += traffic.verdicts(item_id)
    return records


class Joined:
    """Has connections of its own, so it belongs to the thread that made it. It only reads."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.reviews, self.traffic = ReviewView(folder), TrafficView(folder)
        self.scorecard = Scorecard(settings=settings.monitor)
        self.scales = Scales()
        self.labelled: dict[bytes, str] = {}
        self.version = 0
        """Grows whenever the scorecard may have changed."""
        self._changed_at: dict[str, int] = {}
        self._revision = 0
        self._read = {table: self.traffic.last_seq(table) for table in ("decisions", "verdicts")}

    def refresh(self, scales: Scales) -> None:
        revision = self.reviews.revision()
        stale = self.reviews.changed_since(self._revision) if revision != self._revision else set()
        for table, read in self._read.items():
            self._read[table] = self.traffic.last_seq(table)
            if self.labelled:
                stale |= self.traffic.digests_between(table, read, self._read[table]) & self.labelled.keys()
        if scales != self.scales:
            stale |= self.labelled.keys()
        self._revision, self.scales = revision, scales
        if not stale:
            return
        self.version += 1
        for round in self.reviews.rounds(skip=len(self.scorecard.rounds)):
            self.scorecard.add_round(round)
        for digest in stale:
            self._load(digest)

    def _load(self, digest: bytes) -> None:
        if item_id := self.labelled.pop(digest, None):
            self.scorecard.forget(item_id)
            del self._changed_at[item_id]
        if item_id := self.reviews.labelled_id(digest):
            self.labelled[digest], self._changed_at[item_id] = item_id, self.version
            self.scorecard.replace(item_id, self.records(item_id))

    def records(self, item_id: str) -> Records:
        return records_of(item_id, self.reviews, self.traffic, self.scales)

    def changed_since(self, version: int) -> list[str]:
        """The labelled ids that changed after that `version`."""
        if version == self.version:
            return []
        return [item_id for item_id, changed in self._changed_at.items() if changed > version]

    def unarchived(self, item_id: str) -> Iterator[Item | Finding]:
        """What must be copied to `items` for this id's figures to outlive the decisions and verdicts."""
        if self.reviews.is_erased(id_digest(item_id)):
            return
        join, archive = self.scorecard.join(item_id), self.reviews.records(item_id)
        archived = {_copy(item) for item, _ in archive.items}
        labelled = dict.fromkeys(draft for draft, _, _ in join.answers)
        # A label with no text means a submission's last draft, so a submission that is kept at all keeps that one.
        submissions = {item.decided_at for draft in labelled for item in draft.copies}
        for draft in join.drafts.known.values():
            for item in draft.copies:
                if (draft in labelled or (item.last and item.decided_at in submissions)) and _copy(
                    item
                ) not in archived:
                    yield item

        def by_slot(verdicts: list[tuple[Verdict, float]]) -> dict[object, Verdict]:
            found: dict[object, Verdict] = {}
            for verdict, at in verdicts:
                draft = join.drafts.find(Reference(verdict.attempt, verdict.fingerprint), at)
                named = verdict.model_copy(update={"fingerprint": draft.fingerprint}) if draft.copies else verdict
                found[draft, verdict.criterion, verdict.scored_as, verdict.rubric_version] = named
            return found

        kept, latest = by_slot(archive.verdicts), by_slot(self.traffic.verdicts(item_id))
        missing = [verdict for slot, verdict in latest.items() if not _covers(kept.get(slot), verdict)]
        for start in range(0, len(missing), _VERDICTS_IN_A_FINDING):
            yield Finding(item_id=item_id, verdicts=missing[start : start + _VERDICTS_IN_A_FINDING])


def _copy(item: Item) -> tuple[object, ...]:
    return item.decided_at, item.attempt, item.text


def _covers(kept: Verdict | None, verdict: Verdict) -> bool:
    same_answer = kept is not None and (kept.label, kept.reason) == (verdict.label, verdict.reason)
    return same_answer and kept is not None and verdict.confidence in (None, kept.confidence)
