"""A scorecard that is kept equal to what the views hold."""

from collections.abc import Iterator
from pathlib import Path

from monitoring.scorecard.scorecard import Case, Scorecard
from schemas.gate import Verdict
from schemas.labels import Finding, Item, Label, id_digest
from schemas.settings import Settings
from workers.views.reviews import ReviewView
from workers.views.traffic import TrafficView

_VERDICTS_IN_A_FINDING = 6
"""Of the largest size, these still fit in one record."""


class Joined:
    """Has connections of its own, so it belongs to the thread that made it. It only reads."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.reviews, self.traffic = ReviewView(folder), TrafficView(folder)
        self.scorecard = Scorecard(settings.criteria, settings.monitor)
        self.labelled: dict[bytes, str] = {}
        self.version = 0
        """Grows whenever the scorecard may have changed."""
        self._changed_at: dict[str, int] = {}
        self._revision = 0
        self._read = {table: self.traffic.last_seq(table) for table in ("decisions", "verdicts")}

    def refresh(self) -> None:
        revision = self.reviews.revision()
        stale = self.reviews.changed_since(self._revision) if revision != self._revision else set()
        for table, read in self._read.items():
            self._read[table] = self.traffic.last_seq(table)
            if self.labelled:
                stale |= self.traffic.digests_between(table, read, self._read[table]) & self.labelled.keys()
        self._revision = revision
        if not stale:
            return
        self.version += 1
        for round in self.reviews.rounds(skip=len(self.scorecard.rounds)):
            self.scorecard.add_round(round)
        for digest in stale:
            self._load(digest)

    def _load(self, digest: bytes) -> None:
        scorecard = self.scorecard
        if item_id := self.labelled.pop(digest, None):
            scorecard.forget(item_id)
            del self._changed_at[item_id]
        if not (labels := self.reviews.label_history(digest)):
            return
        self.labelled[digest] = item_id = labels[0][1].item_id
        self._changed_at[item_id] = self.version
        for item in self.drafts(item_id).values():
            scorecard.add_item(item)
        for finding in self.reviews.findings(item_id):
            scorecard.add_finding(finding)
        for verdict in self.traffic.verdicts(item_id):
            scorecard.add_verdict(verdict)
        for arrived, label in labels:
            scorecard.add_label(label, arrived)

    def changed_since(self, version: int) -> list[str]:
        """The labelled ids that changed after that `version`."""
        if version == self.version:
            return []
        return [item_id for item_id, changed in self._changed_at.items() if changed > version]

    def drafts(self, item_id: str) -> dict[int, Item]:
        """By attempt, from the archive and from the decision while it lasts."""
        decision = self.traffic.decision(item_id)
        decided = [Item.of(decision, draft.attempt) for draft in decision.attempts] if decision else []
        return {item.attempt: item for item in (*decided, *self.reviews.items(item_id)) if item}

    def unarchived(self, item_id: str) -> Iterator[Item | Finding]:
        """What must be copied to `items` for this id's figures to outlive the decisions and verdicts."""
        if self.reviews.is_erased(id_digest(item_id)):
            return
        wanted = {attempt for _, attempt in self.scorecard.cases_of(item_id, everything=True)}
        wanted -= {item.attempt for item in self.reviews.items(item_id)}
        if wanted:
            yield from (item for attempt, item in self.drafts(item_id).items() if attempt in wanted)
        kept = {_slot(verdict): verdict for finding in self.reviews.findings(item_id) for verdict in finding.verdicts}
        latest = {_slot(verdict): verdict for verdict in self.traffic.verdicts(item_id)}
        missing = [verdict for slot, verdict in latest.items() if not _covers(kept.get(slot), verdict)]
        for start in range(0, len(missing), _VERDICTS_IN_A_FINDING):
            yield Finding(item_id=item_id, verdicts=missing[start : start + _VERDICTS_IN_A_FINDING])

    def resolved_labels(self) -> list[tuple[Label, Case]]:
        """Each current label with the attempt, weight and slices that the record gives it, so it can stand alone."""
        rounds, found = self.scorecard.rounds, []
        for item_id in self.labelled.values():
            sampled = self.scorecard.cases_of(item_id)
            for key, case in self.scorecard.cases_of(item_id, everything=True).items():
                for label in case.labels.values():
                    own = sampled[key] if key in sampled and sampled[key].labels.get(label.rater) is label else case
                    round = label.round or own.round
                    facts: dict[str, object] = {
                        "attempt": own.attempt,
                        "round": round,
                        "weight": own.weight,
                        "new": own.new,
                    }
                    facts["unseen"] = own.unseen
                    facts |= {
                        "generator": own.generator,
                        "queue": rounds[round].queue if round in rounds else label.queue,
                    }
                    found.append((label.model_copy(update=facts), case))
        return sorted(found, key=lambda pair: pair[1].arrived)


def _slot(verdict: Verdict) -> tuple[object, ...]:
    return verdict.criterion, verdict.attempt, verdict.judge, verdict.rubric_version


def _covers(kept: Verdict | None, verdict: Verdict) -> bool:
    same_answer = kept is not None and (kept.label, kept.reason) == (verdict.label, verdict.reason)
    return same_answer and kept is not None and verdict.confidence in (None, kept.confidence)
