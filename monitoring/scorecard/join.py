"""The join of one id's labels to its drafts, verdicts and rounds. Whatever needs a label's draft asks here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from monitoring.scorecard.drafts import NOW, Draft, Drafts, Reference
from schemas.errors import BadInput
from schemas.exported import Mismatch
from schemas.gate import Verdict
from schemas.labels import Finding, Item, Label, Round, RoundItem
from schemas.names import folded

Which = Literal["first", "last"]

_IDS_NAMED = 3
_SEVERAL_TEXTS = (
    "the text was revised or the id has named more than one text. Add a `text` column with what the raters read, or "
    "say which draft of each id's latest submission that was: --draft first (as it was submitted) or --draft last "
    "(after the revisions)"
)
_SEVERAL_CONTEXTS = (
    "the id has had the same text with more than one context. Add a `context` column that holds one of them exactly, "
    "or say --draft last for the one that was submitted last"
)


class Given(NamedTuple):
    label: Label
    arrived: int
    """Its place among all labels."""
    at: float = NOW


@dataclass(slots=True)
class Records:
    """What has been said about one id, in the order that it came, with the times."""

    labels: list[Given] = field(default_factory=list)
    items: list[tuple[Item, float]] = field(default_factory=list)
    verdicts: list[tuple[Verdict, float]] = field(default_factory=list)
    same_reason: dict[str, bool] = field(default_factory=dict)
    off_scale: int = 0
    """How many more labels were set aside because they do not fit their criterion's scale."""

    def add_finding(self, finding: Finding, at: float) -> None:
        self.same_reason |= finding.same_reason
        self.verdicts += [(verdict, at) for verdict in finding.verdicts]


@dataclass(slots=True)
class Answer:
    """What one rater has said of one draft on one criterion."""

    draft: Draft
    arrived: int
    at: float
    """Of the first label."""
    history: list[tuple[Label, str | None]] = field(default_factory=list)
    """Every label, oldest first, with the round that it was given in."""
    round: str | None = None
    sampled: bool = True
    """False if it was only ever given in a queue that is no sample of traffic."""

    @property
    def label(self) -> Label:
        return self.history[-1][0]

    def given_in(self, round: str | None) -> bool:
        return any(round == each for _, each in self.history)


class Join:
    def __init__(
        self, records: Records, drawn: Iterable[tuple[Round, RoundItem]] = (), rounds: Mapping[str, Round] | None = None
    ) -> None:
        """`drawn` has the id's places in rounds, oldest first, and `rounds` all that are on record."""
        self.records, self._rounds = records, rounds or {}
        references = [Reference.of(given.label) for given in records.labels]
        self.drafts = Drafts(records.items, records.verdicts, references)
        self.drawn: dict[Draft, dict[str, list[RoundItem]]] = {}
        """By round. One draft has two places in a round if a revision repeated its text."""
        for round, place in drawn:
            self.drawn.setdefault(self.draft_drawn(round, place), {}).setdefault(round.id, []).append(place)
        self.answers: dict[tuple[Draft, str, str], Answer] = {}
        """By draft, criterion and rater. One person is one rater in any letter case."""
        for reference, given in zip(references, records.labels, strict=True):
            draft = self.drafts.find(reference, given.at)
            draft.status = reference.status or draft.status
            self._add(draft, given)

    def draft_drawn(self, round: Round, place: RoundItem) -> Draft:
        return self.drafts.find(Reference(place.attempt, place.fingerprint), round.created_at.timestamp())

    def draft_of(self, label: Label) -> Draft:
        """The draft that this label would be about if it were given now."""
        return self.drafts.find(Reference.of(label), NOW)

    def answers_on(self, draft: Draft) -> list[Answer]:
        return self._by_draft.get(draft, [])

    @cached_property
    def _by_draft(self) -> dict[Draft, list[Answer]]:
        found = defaultdict(list)
        for answer in self.answers.values():
            found[answer.draft].append(answer)
        return found

    def mismatch(self, draft: Draft) -> Mismatch | None:
        """Why a label on this draft matches nothing, if no text and no verdict is on record for it."""
        if draft.copies or draft.verdicts or draft.status in ("served", "not_served", "written"):
            return None
        if draft.status in ("unknown_text", "unknown_attempt"):
            return draft.status
        if not (self.records.items or self.records.verdicts):
            return "unknown_id"
        named = any(each.label.text or each.label.fingerprint for each in self.answers_on(draft))
        return "unknown_text" if named else "unknown_attempt"

    def _add(self, draft: Draft, given: Given) -> None:
        label = given.label
        key = (draft, label.criterion, folded(label.rater))
        if (answer := self.answers.get(key)) is None:
            round = label.round or self._asking_round(draft, given)
            answer = self.answers[key] = Answer(
                draft, given.arrived, given.at, [], round, self._is_sample(round, label)
            )
        else:
            # A correction keeps its round, and no other queue takes a label out of the sample.
            if (label.round or (label.queue and not answer.sampled)) and self._is_sample(label.round, label):
                answer.round, answer.sampled = label.round, True
            round = label.round or answer.round
        answer.history.append((label, round))

    def _asking_round(self, draft: Draft, given: Given) -> str | None:
        """A label that says nothing of how it was sampled answers the round that had drawn its draft by then."""
        if draft not in self.drawn or given.label.queue or given.label.weight:
            return None
        before = [name for name in self.drawn[draft] if self._rounds[name].created_at.timestamp() <= given.at]
        return max(reversed(before), key=lambda name: self._rounds[name].queue == "sample", default=None)

    def _is_sample(self, round: str | None, label: Label) -> bool:
        return (self._rounds[round].queue if round and round in self._rounds else label.queue or "sample") == "sample"


def with_drafts_named(labels: Iterable[Label], joins: Mapping[str, Join], which: Which | None) -> list[Label]:
    """A file's labels, each changed to name its draft for good. BadInput if one could mean several drafts."""
    named = []
    unclear: dict[str, bool] = {}  # By id, whether all such labels have their text.
    for label in labels:
        join, reference = joins[label.item_id], Reference.of(label)
        if which is None and join.drafts.could_be_several(reference):
            unclear[label.item_id] = unclear.get(label.item_id, True) and bool(reference.text)
        # An id that has no decision yet has no revision that a rater could have read.
        if reference.attempt is None and which != "last" and (which or not join.records.verdicts):
            reference = reference._replace(attempt=0)
        draft = join.drafts.find(reference, NOW)
        if draft.copies:
            names = {"attempt": draft.attempt, "fingerprint": draft.fingerprint, "text": None, "context": None}
            named.append(label.model_copy(update=names))
        else:
            named.append(label.model_copy(update={"attempt": reference.attempt}))
    if unclear:
        raise BadInput(
            f"the labels of {len(unclear):,} ids, such as {', '.join(map(repr, list(unclear)[:_IDS_NAMED]))}, could "
            f"each mean several drafts, because {_SEVERAL_CONTEXTS if all(unclear.values()) else _SEVERAL_TEXTS}"
        )
    return named


def naming_their_items(labels: list[Label], items: Iterable[Item], which: Which | None) -> list[Label]:
    """Labels that came with a file of texts are about those texts, whatever else has the same ids.

    A fingerprint that a label has already is kept, with the text, for where the file has changed the context's form.
    """
    records: defaultdict[str, Records] = defaultdict(Records)
    for item in items:
        records[item.item_id].items.append((item, 0))
    joins = {item_id: Join(own) for item_id, own in records.items()}
    named = iter(with_drafts_named((label for label in labels if label.item_id in joins), joins, which))
    found = []
    for label in labels:
        if label.item_id in joins and (own := joins[label.item_id].draft_of(next(named)).item):
            names = {"attempt": own.attempt, "text": own.text, "context": own.context}
            found.append(label.model_copy(update=names | {"fingerprint": label.fingerprint or own.fingerprint}))
        else:
            found.append(label)
    return found
