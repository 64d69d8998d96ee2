"""A round's drafts as raters meet them: under names and in an order that say nothing."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from monitoring.scorecard.join import Answer, Join
from schemas.labels import Item, Label, Round, RoundItem
from schemas.limits import too_long
from schemas.names import folded
from schemas.record import Mark
from schemas.settings.gate import Criterion

KEY = re.compile(r"t[0-9a-f]{16}")
"""The form of a task's key."""


@dataclass(slots=True)
class Task:
    key: str
    """The only name that a rater sees. An explanation's own id can be looked up, and may hint at its fate."""
    round: Round
    drawn: RoundItem
    raters: dict[str, int] = field(default_factory=dict)
    """Who has labelled it, by `folded` name, each with the offset of their first label."""

    def answers(self, join: Join) -> list[Answer]:
        """A sample asks again for a draft that was labelled elsewhere, and any label will do for another queue."""
        found = join.answers_on(join.draft_drawn(self.round, self.drawn))
        return [each for each in found if self.round.queue != "sample" or each.given_in(self.round.id)]

    def note_answers(self, join: Join, criteria: Collection[str]) -> None:
        """A rater counts once they have answered each criterion of the round that is still among `criteria`."""
        answers = sorted(self.answers(join), key=lambda answer: -answer.arrived)
        given = {(folded(each.label.rater), each.label.criterion) for each in answers}
        wanted = [name for name in self.round.criteria if name in criteria]
        firsts = {folded(each.label.rater): each.arrived for each in answers}
        self.raters = {rater: at for rater, at in firsts.items() if all((rater, name) in given for name in wanted)}

    def is_answered_by(self, rater: str) -> bool:
        return folded(rater) in self.raters

    def label(self, criterion: str, rater: str, mark: Mark, rationale: str, guideline_version: int | None) -> Label:
        fields = self.drawn.model_dump(include={"item_id", "attempt", "fingerprint", "weight"}) | {
            "round": self.round.id,
            "queue": self.round.queue,
            "criterion": criterion,
            "rater": rater,
            "label": mark,
            "rationale": rationale.strip() or None,
            "guideline_version": guideline_version,
        }
        return Label.admit_fields(fields)


def tasks_of(round: Round) -> list[Task]:
    """Neither the attempt nor the round's own order goes into a key, and erasing an id changes no other's."""
    tasks, seen = [], Counter[str]()
    for drawn in round.items:
        seen[drawn.item_id] += 1
        named = f"{round.id}\0{round.created_at.timestamp()}\0{drawn.item_id}\0{seen[drawn.item_id]}"
        # The letter keeps a spreadsheet from reading the key as a number.
        tasks.append(Task("t" + hashlib.blake2b(named.encode(), digest_size=8).hexdigest(), round, drawn))
    return sorted(tasks, key=lambda task: task.key)


def fault_in(criterion: Criterion, mark: Mark | None, rationale: str | None) -> str | None:
    """Why this is no answer on the criterion, if it is not."""
    if mark is None or mark not in criterion.labels:
        return (
            "needs a whole number from {} to {}".format(*criterion.scale) if criterion.scale else "needs pass or fail"
        )
    if not criterion.passes(mark) and not (rationale or "").strip():
        return "needs a rationale: say in a few words why it fails"
    return f"has a rationale that {fault}" if (fault := too_long(rationale or "")) else None


def facts_for_raters(item: Item, criteria: Mapping[str, Criterion]) -> Any:
    """The context, with the prompt if some judge sees that, so that raters and judges go by the same facts."""
    if item.prompt and any("prompt" in criterion.sees for criterion in criteria.values()):
        return {"prompt": item.prompt} | ({} if item.context is None else {"context": item.context})
    return item.context
