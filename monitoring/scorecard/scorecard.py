"""Joins people's labels to the verdicts on the very drafts that they labelled, in whatever order all of it arrives."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import NamedTuple

from schemas.gate import Verdict
from schemas.labels import Finding, Item, Label, Round, RoundItem
from schemas.record import now
from schemas.settings.gate import Criterion
from schemas.settings.monitor import MonitorSettings

Judge = tuple[str, int | None]
"""A model with a rubric version. Either changing starts the figures afresh."""


@dataclass(slots=True)
class Case:
    """One draft on one criterion, with everything said about it."""

    item_id: str
    attempt: int
    arrived: int
    """Where its first label came among all labels."""
    labels: dict[str, Label]
    verdicts: dict[Judge, Verdict]
    same_reason: Mapping[str, bool]
    weight: float = 1
    round: str | None = None
    generator: str | None = None
    new: bool = False
    served: bool = False
    unseen: float = 0
    """How many drafts that the judge failed are hidden behind this one, with no labelled draft to stand for them."""


class _Draft(NamedTuple):
    last: bool = False
    generator: str | None = None
    new: bool | None = None
    served: bool = False
    sampled: bool = True


@dataclass(slots=True)
class _Known:
    """About one id. Labels are kept in the order of their latest change, each with its first arrival."""

    labels: dict[tuple[str, str, int | None], tuple[int, Label]] = field(default_factory=dict)
    verdicts: dict[tuple[str, int], dict[Judge, Verdict]] = field(default_factory=dict)
    drafts: dict[int, _Draft] = field(default_factory=dict)
    same_reason: dict[str, bool] = field(default_factory=dict)
    named_attempts: dict[str, list[int]] = field(default_factory=dict)
    """By criterion, those that a label names, in order."""

    def last_attempt(self) -> int:
        decided = [attempt for attempt, draft in self.drafts.items() if draft.last]
        return max(decided or [*self.drafts, *(attempt for _, attempt in self.verdicts)], default=0)

    def unseen(self, label: Label, attempt: int) -> float:
        """For a label from no round on record: the unlabelled drafts that its draft replaced, unless it is weighted."""
        if label.unseen is not None or label.weight not in (None, 1) or not attempt:
            return label.unseen or 0
        if attempt not in self.drafts and (label.criterion, attempt - 1) not in self.verdicts:
            return 0
        return attempt - bisect_left(self.named_attempts.get(label.criterion, ()), attempt)


class Scorecard:
    """Takes records one at a time; only the ids that they touch are joined again."""

    def __init__(
        self, criteria: Mapping[str, Criterion] | None = None, settings: MonitorSettings | None = None
    ) -> None:
        self.criteria, self.settings = criteria or {}, settings or MonitorSettings()
        self.rounds: dict[str, Round] = {}
        self._drawn: dict[tuple[str, int], dict[str, RoundItem]] = {}
        self._known: defaultdict[str, _Known] = defaultdict(_Known)
        self._cases: defaultdict[str, dict[str, list[Case]]] = defaultdict(dict)
        self._joined: dict[str, set[str]] = {}
        self._stale: set[str] = set()
        self._arrivals = count()

    def add_label(self, label: Label, arrived: int | None = None) -> None:
        known, key = self._touch(label.item_id), (label.criterion, label.rater, label.attempt)
        first, _ = known.labels.pop(key, (next(self._arrivals) if arrived is None else arrived, None))
        known.labels[key] = first, label
        if label.attempt is not None:
            named = known.named_attempts.setdefault(label.criterion, [])
            named[bisect_left(named, label.attempt) : bisect_right(named, label.attempt)] = [label.attempt]

    def add_verdict(self, verdict: Verdict) -> None:
        verdicts = self._touch(verdict.item_id).verdicts.setdefault((verdict.criterion, verdict.attempt), {})
        judge = (verdict.judge, verdict.rubric_version)
        earlier = verdicts.get(judge)
        # Confidence is measured after the fact, and a repeat of the plain verdict must not undo that.
        if not (
            earlier and earlier.label == verdict.label and verdict.confidence is None and earlier.confidence is not None
        ):
            verdicts[judge] = verdict

    def add_item(self, item: Item) -> None:
        age = (item.decided_at or now()) - item.item_added_at if item.item_added_at else None
        self._touch(item.item_id).drafts[item.attempt] = _Draft(
            last=item.last,
            generator=item.generator,
            new=None if age is None else age <= timedelta(days=self.settings.new_item_days),
            served=item.last and item.outcome in ("served", "revised"),
            sampled=item.source == "sampled",
        )
        for verdict in item.verdicts:
            self.add_verdict(verdict)

    def add_finding(self, finding: Finding) -> None:
        self._touch(finding.item_id).same_reason.update(finding.same_reason)
        for verdict in finding.verdicts:
            self.add_verdict(verdict)

    def add_round(self, round: Round) -> None:
        if self.rounds.setdefault(round.id, round) is round:
            for item in round.items:
                self._drawn.setdefault((item.item_id, item.attempt), {})[round.id] = item
                self._stale.add(item.item_id)

    def forget(self, item_id: str) -> None:
        self._known.pop(item_id, None)
        self._stale.add(item_id)

    def labelled_criteria(self) -> list[str]:
        self._join()
        return sorted(criterion for criterion, cases in self._cases.items() if cases)

    def cases(self, criterion: str) -> list[Case]:
        """In the order of their first labels."""
        self._join()
        found = [case for cases in self._cases.get(criterion, {}).values() for case in cases]
        return sorted(found, key=lambda case: case.arrived)

    def cases_of(self, item_id: str, *, everything: bool = False) -> dict[tuple[str, int], Case]:
        """By criterion and attempt. `everything` includes labels that were not of a sample of traffic."""
        known = self._known.get(item_id) or _Known()
        last = known.last_attempt()
        cases: dict[tuple[str, int], Case] = {}
        for arrived, label in known.labels.values():
            attempt = last if label.attempt is None else label.attempt
            draft, (round, drawn) = known.drafts.get(attempt, _Draft()), self._round_of(label, attempt)
            queue = round.queue if round else label.queue or "sample"
            if not everything and not (queue == "sample" and draft.sampled):
                continue
            key = (label.criterion, attempt)
            if key not in cases:
                cases[key] = Case(item_id, attempt, arrived, {}, known.verdicts.get(key, {}), known.same_reason)
            case = cases[key]
            case.labels[label.rater] = label
            case.arrived, case.served = min(case.arrived, arrived), draft.served
            case.weight = (drawn and drawn.weight) or label.weight or case.weight
            case.round = round.id if round else label.round or case.round
            case.generator = draft.generator or label.generator or case.generator
            case.new = next(new for new in (draft.new, label.new, case.new) if new is not None)
            case.unseen = round.unseen if round else known.unseen(label, attempt)
        return cases

    def _round_of(self, label: Label, attempt: int) -> tuple[Round | None, RoundItem | None]:
        """The round that the label names, else one that drew the draft: a sample, if any did."""
        drawn = self._drawn.get((label.item_id, attempt), {})
        name = label.round or min(drawn, key=lambda name: self.rounds[name].queue != "sample", default="")
        return self.rounds.get(name), drawn.get(name)

    def _touch(self, item_id: str) -> _Known:
        self._stale.add(item_id)
        return self._known[item_id]

    def _join(self) -> None:
        while self._stale:
            item_id = self._stale.pop()
            for criterion in self._joined.pop(item_id, ()):
                del self._cases[criterion][item_id]
            for (criterion, _), case in self.cases_of(item_id).items():
                self._cases[criterion].setdefault(item_id, []).append(case)
                self._joined.setdefault(item_id, set()).add(criterion)
