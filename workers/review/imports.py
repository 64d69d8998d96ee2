"""Publishing the labels of a file. Every command and page that reads labels from a file does so through here."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from monitoring.scorecard.drafts import NOW, Draft, ItemOfText, plain_text
from monitoring.scorecard.join import Answer, Given, Which, with_drafts_named
from monitoring.scorecard.scales import Scales
from monitoring.scorecard.scorecard import Scorecard
from monitoring.scorecard.unmatched import unmatched_labels
from schemas.errors import BadInput
from schemas.exported import Mismatch
from schemas.labels import Item, Label, id_digest
from schemas.names import folded
from schemas.topics import Topic
from workers.review.live_scorecard import LiveScorecard
from workers.views.joined import Joined

Fate = Literal["new", "unchanged", "replaced", "kept", "erased"]
FATES: tuple[Fate, ...] = get_args(Fate)

_DAY_SECONDS = 86_400


@dataclass
class Imported:
    counts: Counter[Fate] = field(default_factory=Counter)
    """`kept` counts rows that the rater gave before and has corrected since. The correction stands."""
    items: list[Item] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    """Those that were published."""
    unmatched: list[tuple[str, Mismatch]] = field(default_factory=list)

    def summary(self) -> str:
        counts = self.counts
        words = f"Labels: {counts['new']:,} new, {counts['unchanged']:,} unchanged, {counts['replaced']:,} replaced"
        if counts["kept"]:
            words += f", {counts['kept']:,} left out because the rater has corrected them since"
        if counts["erased"]:
            words += f", {counts['erased']:,} left out because their ids were erased"
        return f"{words}. {unmatched_labels(self.unmatched).summary}".rstrip()


async def import_labels(
    live: LiveScorecard,
    labels: Sequence[Label],
    which: Which | None = None,
    items: Sequence[Item] = (),
    guideline_versions: Mapping[str, int] | None = None,
) -> Imported:
    """Publish what is new, or nothing if any of it is refused. `items` are the texts that came with the labels.

    A label that names no guideline gets its criterion's in `guideline_versions`.
    """
    await live.catch_up()
    imported = await live.use(lambda joined: _plan(joined, labels, which, items, guideline_versions or {}))
    if imported.items:
        await live.reviews.publish(Topic.ITEMS, imported.items)
    await live.reviews.publish(Topic.LABELS, imported.labels)
    return imported


def _plan(
    joined: Joined, labels: Sequence[Label], which: Which | None, items: Sequence[Item], versions: Mapping[str, int]
) -> Imported:
    imported, scorecard = Imported(), joined.scorecard
    ids = {label.item_id for label in labels} | {item.item_id for item in items}
    records = {each: joined.records(each) for each in ids if not joined.reviews.is_erased(id_digest(each))}
    imported.items = _new_items([item for item in items if item.item_id in records], labels, joined)
    for item in imported.items:
        records[item.item_id].items.append((item, NOW))
    joins = {each: scorecard.join(each, own) for each, own in records.items()}
    rows = with_drafts_named((label for label in labels if label.item_id in joins), joins, which)
    imported.counts["erased"] = len(labels) - len(rows)

    # The rows are joined together with the stored labels, since drafts that have no text are told apart by both.
    for label in rows:
        records[label.item_id].labels.append(Given(label, 0))
    joins = {each: scorecard.join(each, own) for each, own in records.items()}
    by_answer: dict[tuple[Draft, str, str], list[Label]] = defaultdict(list)
    for label in rows:
        by_answer[joins[label.item_id].draft_of(label), label.criterion, folded(label.rater)].append(label)
    for slot, own in sorted(by_answer.items(), key=lambda each: _place(each[0][0], each[1][-1])):
        label, join = own[-1], joins[own[-1].item_id]
        fate = _fate(label, join.answers[slot], len(own), scorecard)
        imported.counts[fate] += 1
        if fate in ("new", "replaced"):
            imported.labels.append(_admitted(label, versions, joined.scales))
        if cause := join.mismatch(slot[0]):
            imported.unmatched.append((label.item_id, cause))
    return imported


def _new_items(items: Sequence[Item], labels: Sequence[Label], joined: Joined) -> list[Item]:
    exported = {(label.item_id, label.text, label.fingerprint) for label in labels}
    new = []
    for item in items:
        held = [other for other, _ in joined.records(item.item_id).items]
        same_text = [other for other in held if plain_text(other.text) == plain_text(item.text)]
        # A draft that was submitted is copied to `items` from its decision, with its verdicts.
        twins = [
            other
            for other in held
            if (other in same_text and other.context == item.context)
            or (item.item_id, item.text, other.fingerprint) in exported
        ]
        if not twins and isinstance(item, ItemOfText):
            # A text that was imported takes no other context: a changed fact is refused below, and not lost.
            twins = [other for other in same_text if other.decided_at or item.context is None]
        if twins:
            kept = joined.reviews.items(item.item_id)
            if not any(other in kept for other in twins):
                written = {} if item.source == "sampled" else {"source": item.source, "decided_at": None}
                new.append(twins[-1].model_copy(update=written))
            continue
        if any(other.attempt == item.attempt and not other.decided_at for other in held):
            raise BadInput(f"the id {item.item_id!r} names another text or context in the benchmark; give it a new id")
        new.append(item)
    return new


def _place(draft: Draft, label: Label) -> tuple[int, bytes, int, str, str, str]:
    """The order of publishing, which the drift tests read as time: by the day of the decision, then by a hash.

    Rows may be sorted by anything. The time of day would mislead too, since a batch's failed texts are decided last.
    """
    day = int(draft.decided_at.timestamp() // _DAY_SECONDS) if draft.decided_at else 0
    name = draft.fingerprint or label.text or ""
    return day, id_digest(label.item_id), draft.attempt, name, label.criterion, folded(label.rater)


def _fate(row: Label, answer: Answer, rows: int, scorecard: Scorecard) -> Fate:
    """The last `rows` entries of the answer's history are the file's own."""
    if not (earlier := answer.history[:-rows]):
        return "new"
    # The same answer in a round that the rater has not answered yet is news to that round.
    repeated = any(_same_answer(row, label) and row.round in (None, round) for label, round in earlier)
    if row.round and any(row.round == round for _, round in earlier):
        repeated = repeated or _same_answer(row, earlier[-1][0])
    if not repeated:
        return "new" if row.round and all(row.round != round for _, round in earlier) else "replaced"
    if not _same_answer(row, earlier[-1][0]):
        return "kept"
    reweighted = row.weight not in (None, 1, *(label.weight for label, _ in earlier))
    return "replaced" if reweighted and not row.round and answer.round not in scorecard.rounds else "unchanged"


def _same_answer(row: Label, label: Label) -> bool:
    rationales = {plain_text(each.rationale or "") for each in (row, label)}
    return (
        row.label == label.label and len(rationales) == 1 and row.guideline_version in (None, label.guideline_version)
    )


def _admitted(label: Label, versions: Mapping[str, int], scales: Scales) -> Label:
    if not scales.fits(label, NOW):
        raise BadInput(
            f"the label of {label.rater!r} on {label.item_id!r} is {label.label!r}, which is not on the scale of "
            f"{label.criterion}"
        )
    label = label.model_copy(update={"guideline_version": label.guideline_version or versions.get(label.criterion)})
    try:
        return Label.admit(label.encode())
    except BadInput as error:
        raise BadInput(f"the label of {label.rater!r} on {label.item_id!r} is {error}") from None
