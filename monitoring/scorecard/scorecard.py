"""Every id's labels, joined to the very drafts that were labelled, in whatever order the records arrive."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from monitoring.scorecard.cases import Case as Case
from monitoring.scorecard.cases import cases_of, in_period
from monitoring.scorecard.drafts import NOW, Draft
from monitoring.scorecard.drafts import Judge as Judge
from monitoring.scorecard.join import Answer, Given, Join, Records, Which, with_drafts_named
from monitoring.scorecard.weights import reweigh
from schemas.exported import Mismatch
from schemas.gate import Verdict
from schemas.labels import Finding, Item, Label, Round, RoundItem
from schemas.names import folded
from schemas.settings.gate import Criterion
from schemas.settings.monitor import MonitorSettings


class Resolved(NamedTuple):
    label: Label
    """With the draft, round, weight and slices that the other records give it, so that it can stand alone."""
    draft: Draft
    join: Join


class Scorecard:
    """Takes records one at a time; only the ids that they touch are joined again."""

    def __init__(
        self, criteria: Mapping[str, Criterion] | None = None, settings: MonitorSettings | None = None
    ) -> None:
        self.criteria, self.settings = criteria or {}, settings or MonitorSettings()
        self.rounds: dict[str, Round] = {}
        self.only_labels = False
        """True where no draft or verdict was offered, so that no label is expected to match one."""
        self._drawn: dict[str, list[tuple[Round, RoundItem]]] = {}
        self._records: defaultdict[str, Records] = defaultdict(Records)
        self._spellings: dict[str, tuple[int, str]] = {}
        self._cases: defaultdict[str, dict[str, list[Case]]] = defaultdict(dict)
        self._joined: dict[str, list[Case]] = {}
        self._periods: defaultdict[tuple[str, str], dict[int, Case]] = defaultdict(dict)
        """By round and criterion, the cases whose weights depend on one another."""
        self._unmatched: dict[str, list[Mismatch]] = {}
        self._stale: set[str] = set()
        self._arrivals = count()

    def add_label(self, label: Label) -> None:
        given = Given(label, next(self._arrivals))
        self._touch(label.item_id).labels.append(given)
        self._note_spelling(given)

    def add_labels_of_file(self, labels: list[Label], which: Which | None) -> None:
        """Call after adding the drafts and verdicts. BadInput if a label could mean several drafts."""
        # Most files have one draft for each id, and its labels need no name for it.
        joins = {
            item_id: self.join(item_id)
            for item_id, records in self._records.items()
            if records.items or any(verdict.attempt for verdict, _ in records.verdicts)
        }
        named = iter(with_drafts_named((label for label in labels if label.item_id in joins), joins, which))
        for label in labels:
            self.add_label(next(named) if label.item_id in joins else label)

    def add_verdict(self, verdict: Verdict) -> None:
        self._touch(verdict.item_id).verdicts.append((verdict, NOW))

    def add_item(self, item: Item) -> None:
        self._touch(item.item_id).items.append((item, 0))

    def add_finding(self, finding: Finding) -> None:
        self._touch(finding.item_id).add_finding(finding, NOW)

    def add_round(self, round: Round) -> None:
        if self.rounds.setdefault(round.id, round) is round:
            for place in round.items:
                self._drawn.setdefault(place.item_id, []).append((round, place))
                self._stale.add(place.item_id)
            self._stale.update(case.item_id for own in self._joined.values() for case in own if in_period(case, round))

    def replace(self, item_id: str, records: Records) -> None:
        """Put these in the place of all that was added about the id."""
        self._touch(item_id)
        self._records[item_id] = records
        for given in records.labels:
            self._note_spelling(given)

    def forget(self, item_id: str) -> None:
        self._records.pop(item_id, None)
        self._stale.add(item_id)

    def join(self, item_id: str, records: Records | None = None) -> Join:
        """Of the records that were added about the id, or of those given."""
        return Join(records or self._records.get(item_id) or Records(), self._drawn.get(item_id, ()), self.rounds)

    def spelling(self, rater: str) -> str:
        """A rater's name as their first label has it."""
        return self._spellings.get(folded(rater), (0, rater))[1]

    def labelled_criteria(self) -> list[str]:
        self._refresh()
        return sorted(criterion for criterion, cases in self._cases.items() if cases)

    def cases(self, criterion: str) -> list[Case]:
        """In the order of their first labels."""
        self._refresh()
        found = [case for cases in self._cases.get(criterion, {}).values() for case in cases]
        return sorted(found, key=lambda case: case.arrived)

    def cases_of(self, item_id: str) -> list[Case]:
        self._refresh()
        return self._joined.get(item_id, [])

    def unmatched(self) -> list[tuple[str, Mismatch]]:
        """For each label that matches no draft and no verdict, its id and the cause."""
        self._refresh()
        found = [(item_id, cause) for item_id in sorted(self._unmatched) for cause in self._unmatched[item_id]]
        return [each for each in found if not (self.only_labels and each[1] == "unknown_id")]

    def off_scale(self) -> list[str]:
        """The id of each label that was set aside because it does not fit its criterion's scale."""
        return sorted(item_id for item_id, records in self._records.items() for _ in range(records.off_scale))

    def resolved(self) -> list[Resolved]:
        """Each rater's current label on each draft and criterion, in the order that they first came."""
        found = []
        self._refresh()
        for item_id, weighted in self._joined.items():
            join = self.join(item_id)
            cases = dict(zip(self._cases_in(join), weighted, strict=True))
            for (draft, criterion, _), answer in join.answers.items():
                case = cases.get((draft, criterion)) if answer.sampled else None
                found.append((answer.arrived, Resolved(self._standalone(answer, case), draft, join)))
        return [each for _, each in sorted(found, key=lambda each: each[0])]

    def _standalone(self, answer: Answer, case: Case | None) -> Label:
        label, draft = answer.label, answer.draft
        queues = [each.queue for each, round in answer.history if each.queue and round == answer.round]
        queue = self.rounds[answer.round].queue if answer.round in self.rounds else next(reversed(queues), None)
        facts: dict[str, object] = {"rater": self.spelling(label.rater), "round": answer.round, "queue": queue}
        facts |= {"attempt": draft.attempt, "fingerprint": draft.fingerprint}
        if draft.item:
            facts |= {"text": None, "context": None, "generator": draft.item.generator or label.generator}
        if case:
            own_weight = next((each.weight for each, _ in reversed(answer.history) if each.weight), 1)
            facts |= {"weight": case.weight if answer.round else own_weight, "unseen": case.unseen}
            if not case.round and not any(each.round for each, _ in answer.history):
                facts["round"] = None
            facts |= {"new": case.new, "generator": case.generator}
        return label.model_copy(update=facts)

    def _cases_in(self, join: Join) -> dict[tuple[Draft, str], Case]:
        return cases_of(join, self.rounds, self.settings.new_item_days, self.spelling)

    def _note_spelling(self, given: Given) -> None:
        name = given.label.rater
        first = self._spellings.get(folded(name))
        if first is None or given.arrived < first[0]:
            self._spellings[folded(name)] = given.arrived, name
            if first and first[1] != name:
                self._stale.update(self._joined)

    def _touch(self, item_id: str) -> Records:
        self._stale.add(item_id)
        return self._records[item_id]

    def _refresh(self) -> None:
        changed = set()
        while self._stale:
            item_id = self._stale.pop()
            self._unmatched.pop(item_id, None)
            for case in self._joined.pop(item_id, ()):
                self._cases[case.criterion].pop(item_id, None)
                if case.sampling:
                    changed.add(period := (case.sampling.round, case.criterion))
                    del self._periods[period][id(case)]
            if item_id not in self._records or not self._records[item_id].labels:
                continue
            join = self.join(item_id)
            self._joined[item_id] = list(self._cases_in(join).values())
            for case in self._joined[item_id]:
                self._cases[case.criterion].setdefault(item_id, []).append(case)
                if case.sampling:
                    changed.add(period := (case.sampling.round, case.criterion))
                    self._periods[period][id(case)] = case
            if causes := [cause for draft, _, _ in join.answers if (cause := join.mismatch(draft))]:
                self._unmatched[item_id] = causes
        for period in changed:
            reweigh(self.rounds[period[0]], self._periods[period].values())
