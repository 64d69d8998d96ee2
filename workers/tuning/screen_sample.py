"""The drafts that screens are fitted on: verdicts that the live judge has given already, and labelled texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Self

from monitoring.scorecard.benchmark import Example
from schemas.gate import Decision, Verdict, submission_hash
from schemas.labels import Item
from schemas.rubrics import Rubric
from workers.rubrics.lineage import Lineage
from workers.rubrics.merge import FITTED_ON, changed_parts
from workers.tuning.screens import Sampled
from workers.views.traffic import TrafficView

_DECISIONS_READ = 20
"""For each verdict that is wanted. With screens live, only the audited few are a uniform sample."""
_MOST_LABELLED = 2000


@dataclass(frozen=True)
class PaidVerdicts:
    """Which of the gate's verdicts the live judge would give again."""

    rubric: Rubric
    screened: dict[int | None, bool]
    """Each version with the same judge, told the same, and whether it had screens."""
    since: datetime | None
    """When screens last slipped. The traffic before that is not like today's."""

    @classmethod
    def of(cls, lineage: Lineage) -> Self:
        live = lineage.live.rubric
        screened: dict[int | None, bool] = {
            number: version.rubric.screens is not None
            for number, version in lineage.versions.items()
            if FITTED_ON["screens"].isdisjoint(changed_parts(version.rubric, live))
        }
        slips = [event.at for event in lineage.events if event.action == "suspended"]
        return cls(live, screened, max(slips, default=None))

    def among(self, verdicts: Iterable[Verdict]) -> Verdict | None:
        wanted = self.rubric.criterion, self.rubric.model, None
        own = (each for each in verdicts if (each.criterion, each.judge, each.in_place_of) == wanted)
        return next((each for each in own if each.rubric_version in self.screened), None)

    def latest(self, traffic: TrafficView, size: int) -> list[Sampled]:
        """Up to `size` uniform drafts, and up to half as many of those that live screens were unsure of."""
        uniform: list[Sampled] = []
        unsure: list[Sampled] = []
        for decision in islice(traffic.newest_first(self.since), _DECISIONS_READ * size):
            for draft in self._drafts(decision):
                if draft.uniform or len(unsure) < size // 2:
                    (uniform if draft.uniform else unsure).append(draft)
            if len(uniform) >= size:
                break
        return uniform + unsure

    def _drafts(self, decision: Decision) -> Iterator[Sampled]:
        """Those that screens would be asked about, which ends with the first to fail the criterion."""
        for draft in decision.attempts:
            if (verdict := self.among(draft.verdicts)) and (item := Item.of(decision, draft.attempt)):
                uniform = not self.screened[verdict.rubric_version] or verdict.screens_said is not None
                yield Sampled(item, self.rubric.passes(verdict.label), uniform)
            if self.rubric.criterion in draft.failed:
                return


def _content(item: Item) -> str:
    return submission_hash(item.text, item.context, item.prompt)


def with_labels(
    drafts: Sequence[Sampled], examples: Sequence[Example], paid: PaidVerdicts | None = None
) -> list[Sampled]:
    """With people's labels on the drafts that have them, and with the other labelled texts, which are not uniform.

    A labelled text needs the judge's verdict to veto anything, so the judge is asked where none was `paid` for.
    """
    labelled = {_content(each.item): each for each in examples[:_MOST_LABELLED]}

    def labelled_as(draft: Sampled, example: Example | None) -> Sampled:
        return draft._replace(people_passed=not example.fails, label_weight=example.weight or 1) if example else draft

    sample = [labelled_as(each, labelled.pop(_content(each.item), None) if labelled else None) for each in drafts]
    for example in labelled.values():
        verdict = paid.among(example.item.verdicts) if paid else None
        passed = paid.rubric.passes(verdict.label) if paid and verdict else None
        sample.append(labelled_as(Sampled(example.item, passed, uniform=False), example))
    return sample
