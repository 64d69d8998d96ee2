"""A round's drafts as raters meet them: under names and in an order that say nothing."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from schemas.labels import Label, Round, RoundItem
from schemas.limits import too_long
from schemas.record import Mark
from schemas.settings.gate import Criterion


@dataclass(slots=True)
class Task:
    key: str
    """The only name that a rater sees. An explanation's own id can be looked up, and may hint at its fate."""
    round: Round
    drawn: RoundItem
    raters: dict[str, int] = field(default_factory=dict)
    """Who has labelled it, each with the offset of their first label."""

    def answered_by(self, label: Label) -> bool:
        """A label from another queue carries no weight, so a sample asks for that draft again."""
        in_round = self.round.queue != "sample" or label.round in (None, self.round.id)
        return in_round and label.item_id == self.drawn.item_id and label.attempt in (None, self.drawn.attempt)

    def note_labels(self, history: Iterable[tuple[int, Label]], criteria: Collection[str]) -> None:
        """A rater counts once they have answered each criterion of the round that is still among `criteria`."""
        answers = [(at, label) for at, label in history if self.answered_by(label)]
        given = {(label.rater, label.criterion) for _, label in answers}
        wanted = [name for name in self.round.criteria if name in criteria]
        firsts = {label.rater: at for at, label in sorted(answers, key=lambda answer: -answer[0])}
        self.raters = {rater: at for rater, at in firsts.items() if all((rater, name) in given for name in wanted)}

    def label(self, criterion: str, rater: str, mark: Mark, rationale: str, guideline_version: int | None) -> Label:
        fields = self.drawn.model_dump(include={"item_id", "attempt", "weight"}) | {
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
