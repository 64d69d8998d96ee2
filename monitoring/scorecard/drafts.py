"""The drafts that one id has had, and which of them a record means.

An id is not enough: its text may have been revised, the id may be used again once its decision has expired, and an
imported text may have it too. Times are in seconds since 1970.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from schemas.exported import DraftStatus, ExportedLabel
from schemas.gate import Verdict, fingerprint
from schemas.labels import Item, Label

NOW = math.inf
"""The time of a record that is on no topic yet, or that comes from a file."""

Judge = tuple[str, int | None]
"""A model with a rubric version. Either changing starts the figures afresh."""


def plain_text(text: str) -> str:
    """Without what a spreadsheet may change: outer white space, line endings and the Unicode normal form."""
    return unicodedata.normalize("NFC", "\n".join(text.strip().splitlines()))


class ItemOfText(Item):
    """From a row with no context column. If its id and text are those of a known draft, it means that draft."""


class Reference(NamedTuple):
    """How a record names a draft. The fingerprint decides, else the text, else the attempt."""

    attempt: int | None = None
    fingerprint: str | None = None
    text: str | None = None
    context: Any = None
    status: DraftStatus | None = None
    """What an export says of the draft."""

    @classmethod
    def of(cls, label: Label) -> "Reference":
        if label.attempt is None and not (label.text or label.fingerprint):
            return _LAST_DRAFT
        text = label.text and plain_text(label.text)
        status = label.jurat_draft_status if type(label) is ExportedLabel else None
        return cls(label.attempt, label.fingerprint or None, text or None, label.context, status)


_LAST_DRAFT = Reference()
_NO_DRAFT_OF_THE_ID = ("unknown_text", "unknown_attempt")


@dataclass(slots=True, eq=False)
class Draft:
    """One text with one context. If no item holds the text, it is only what labels and verdicts name."""

    attempt: int
    fingerprint: str | None
    copies: list[Item] = field(default_factory=list)
    """A revision may repeat a text, and a text may be both imported and submitted. The latest submitted is last."""
    verdicts: defaultdict[str, dict[Judge, Verdict]] = field(default_factory=lambda: defaultdict(dict))
    """By criterion."""
    status: DraftStatus | None = None
    """What an export says of it. Read only where there is no copy."""

    @property
    def item(self) -> Item | None:
        return self.copies[-1] if self.copies else None

    @property
    def decided_at(self) -> datetime | None:
        """Tells one submission of the id from another. None for an imported text."""
        return self.copies[-1].decided_at if self.copies else None

    @property
    def served(self) -> bool:
        if item := self.item:
            return item.last and item.outcome in ("served", "revised")
        return self.status == "served"

    @property
    def written(self) -> bool:
        """Whether it is a case that was made for the benchmark, and so no sample of traffic."""
        return any(item.source != "sampled" for item in self.copies) if self.copies else self.status == "written"

    @property
    def attempts(self) -> set[int]:
        """Those of its submission that had this text."""
        return {item.attempt for item in self.copies if item.decided_at == self.decided_at} or {self.attempt}

    def add(self, verdict: Verdict) -> None:
        verdicts, judge = self.verdicts[verdict.criterion], (verdict.scored_as, verdict.rubric_version)
        earlier = verdicts.get(judge)
        # Confidence is measured after the fact, and a repeat of the plain verdict must not undo that.
        if not (
            earlier and earlier.label == verdict.label and verdict.confidence is None and earlier.confidence is not None
        ):
            verdicts[judge] = verdict


class _Copy(NamedTuple):
    submitted: bool
    since: float
    item: Item
    draft: Draft


class Drafts:
    def __init__(
        self,
        items: Iterable[tuple[Item, float]],
        verdicts: Sequence[tuple[Verdict, float]],
        references: Iterable[Reference] = (),
    ) -> None:
        """Each item and verdict comes with the time that it was published. `references` are those of the labels."""
        self.known: dict[str, Draft] = {}
        """By fingerprint, those whose text is on record."""
        self._textless: dict[Hashable, Draft] = {}
        self._copies: list[_Copy] = []
        dated = [(item, item.decided_at.timestamp() if item.decided_at else at) for item, at in items]
        dated.sort(key=lambda each: (bool(each[0].decided_at), each[1], each[0].attempt))
        for item, since in dated:
            name = item.fingerprint
            draft = self.known.setdefault(name, Draft(item.attempt, name))
            draft.attempt = item.attempt
            draft.copies.append(item)
            self._copies.append(_Copy(bool(item.decided_at), since, item, draft))
            for verdict in item.verdicts:
                draft.add(verdict)
        attempts = [verdict.attempt for verdict, _ in verdicts]
        self._last_judged = max(attempts) if attempts else 0
        self.first_judged: float = min(attempts) if attempts else math.inf
        judged = [Reference(verdict.attempt, verdict.fingerprint or None) for verdict, _ in verdicts]
        self._contested = set() if self.known else self._attempts_with_several_texts([*judged, *references])
        for reference, (verdict, at) in zip(judged, verdicts, strict=True):
            self.find(reference, at).add(verdict)

    def find(self, reference: Reference, at: float) -> Draft:
        """The draft that a record of that time means. The same unknown draft is the same object each time."""
        attempt, name, text, _, status = reference
        if not self.known:
            attempt = self._attempt_of(reference)
            if status in _NO_DRAFT_OF_THE_ID:
                return self._without_text(attempt, name, (status, name or text))
            return self._without_text(attempt, name, (name or text) if attempt in self._contested else None)
        if name in self.known:
            return self.known[name]
        if text and (copies := self._with_text(reference)):
            return _holder(copies, at).draft
        if name or text:
            return self._without_text(attempt or 0, name, name or text)
        submission = _holder(self._copies, at).item.decided_at
        copies = [each for each in self._copies if each.item.decided_at == submission]
        if attempt is None:
            # Where the last draft was not kept, it came after all that were.
            last = [each.item.attempt for each in copies if each.item.last]
            attempt = max(last) if last else max([self._last_judged, *(each.item.attempt + 1 for each in copies)])
        if copies := [each for each in copies if each.item.attempt == attempt]:
            return _holder(copies, at).draft
        return self._without_text(attempt, None, submission)

    def could_be_several(self, reference: Reference) -> bool:
        """Whether only the time of the record, or the rule that it means the last draft, picks one draft for it."""
        if not self.known:
            return reference.attempt is None and self._last_judged > 0
        if reference.fingerprint in self.known:
            return False
        if reference.text or reference.fingerprint:
            return len({each.draft for each in self._with_text(reference)}) > 1
        attempts = {0, None, *(each.item.attempt for each in self._copies)}
        if reference.attempt is not None:
            return len({each.draft for each in self._copies if each.item.attempt == reference.attempt}) > 1
        return len({*self.known.values(), *(self.find(Reference(attempt), NOW) for attempt in attempts)}) > 1

    def _with_text(self, reference: Reference) -> list[_Copy]:
        """The context only chooses among them, since a file seldom holds it exactly as it was submitted."""
        copies = [each for each in self._copies if plain_text(each.item.text) == reference.text]
        if len(copies) > 1 and reference.context is not None:
            same = [each for each in copies if fingerprint(each.item.text, reference.context) == each.draft.fingerprint]
            return same or copies
        return copies

    def _attempt_of(self, reference: Reference) -> int:
        return self._last_judged if reference.attempt is None else reference.attempt

    def _attempts_with_several_texts(self, references: Iterable[Reference]) -> set[int]:
        """With no text on record, records meet by their attempt, unless they name different texts for it."""
        named: defaultdict[tuple[int, bool], set[str]] = defaultdict(set)
        for reference in references:
            if (name := reference.fingerprint or reference.text) and reference.status not in _NO_DRAFT_OF_THE_ID:
                named[self._attempt_of(reference), bool(reference.fingerprint)].add(name)
        return {attempt for (attempt, _), names in named.items() if len(names) > 1}

    def _without_text(self, attempt: int, fingerprint: str | None, name: Hashable) -> Draft:
        if (draft := self._textless.get((attempt, name))) is None:
            draft = self._textless[attempt, name] = Draft(attempt, None)
        draft.fingerprint = draft.fingerprint or fingerprint
        return draft


def _holder(copies: list[_Copy], at: float) -> _Copy:
    """The one that held the id at that time, or else the first to hold it. A submission comes before an import."""
    before = [each for each in copies if each.since <= at]
    return before[-1] if before else min(copies, key=lambda each: each.since)
