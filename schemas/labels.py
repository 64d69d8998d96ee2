"""What people say about drafts, the copies of those drafts, and the review rounds that asked."""

import hashlib
import json
from typing import Any, Literal, Self

from pydantic import Field

from schemas.gate import Decision, Fingerprint, Outcome, Text, Verdict, fingerprint
from schemas.marks import as_mark
from schemas.record import Frozen, Mark, Moment, Name, Record, now

Source = Literal["adversarial", "borderline", "sampled"]
Queue = Literal["sample", "low_confidence", "synthesised"]
"""Only `sample` is drawn with known probabilities, so only its labels enter the scorecard and the drift tests."""


class Label(Record):
    """One person's answer on one criterion for one draft. Their later answer replaces it.

    The draft is named by `fingerprint`, else `text`, else `attempt`. With none of them it is the last draft.
    """

    item_id: Name
    criterion: Name
    rater: Name
    label: Mark
    rationale: str | None = None
    attempt: int | None = Field(None, ge=0, le=1_000_000, description="0 is the first draft.")
    text: str | None = Field(None, description="The text that was labelled.")
    context: Any = Field(None, description="Tells apart drafts of one id that have the same text.")
    fingerprint: Fingerprint | None = Field(None, description="Of the draft's text and context, as Jurat wrote it.")
    round: Name | None = None
    weight: float | None = Field(None, ge=1e-6, le=1e12, description="1 ÷ the draft's inclusion probability.")
    queue: Queue | None = Field(None, description="That of the round, where the round is not on record.")
    unseen: float | None = Field(None, ge=0, le=1e6, description="As on a round, where that is not on record.")
    guideline_version: int | None = Field(None, description="The version of the guideline that the rater saw.")
    generator: Name | None = Field(None, description="Who wrote the draft, where no decision says so.")
    new: bool | None = Field(None, description="Whether the item is new to the catalogue, where no decision says so.")

    @classmethod
    def admit_fields(cls, fields: Any) -> Self:
        """Reads the mark as a file's is read."""
        if isinstance(fields, dict) and "label" in fields:
            fields = fields | {"label": as_mark(fields["label"])}
        return super().admit_fields(fields)


class Item(Record):
    """A copy of one draft that outlives its decision. A later copy of the same draft replaces it."""

    kind: Literal["item"] = "item"
    item_id: Name
    attempt: int = Field(0, ge=0, le=1_000_000)
    last: bool = Field(True, description="No later draft exists, so a label with no attempt means this one.")
    text: str
    context: Any = None
    prompt: str | None = None
    generator: str | None = None
    item_added_at: Moment | None = None
    decided_at: Moment | None = None
    outcome: Outcome | None = Field(None, description="Of the whole explanation. Null if it never passed the gate.")
    verdicts: list[Verdict] = []
    source: Source = "sampled"

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.text, self.context)

    @classmethod
    def of(cls, decision: Decision, attempt: int | None = None) -> Self | None:
        """The decision's draft of that number, or its last. None if it has no such draft."""
        last = decision.attempts[-1]
        draft = last if attempt is None else next((a for a in decision.attempts if a.attempt == attempt), None)
        if draft is None:
            return None
        return cls(
            item_id=decision.id,
            attempt=draft.attempt,
            last=draft is last,
            text=draft.text,
            context=decision.context,
            prompt=decision.prompt,
            generator=decision.generator,
            item_added_at=decision.item_added_at,
            decided_at=decision.decided_at,
            outcome=decision.outcome,
            verdicts=draft.verdicts,
        )


def same_content(one: Item, other: Item) -> bool:
    return one.fingerprint == other.fingerprint


class ReasonPair(Record):
    """Two reasons for failing one text, and whether a person found them the same."""

    first: Text
    second: Text
    same: bool
    criterion: Name | None = None


def reason_pair(one: str, other: str) -> str:
    """Names two reasons in either order, so that a corrected rationale is compared afresh."""
    return hashlib.blake2b(json.dumps(sorted([one, other])).encode(), digest_size=12).hexdigest()


class Finding(Record):
    """What the monitor has learnt about a labelled item. Findings add up, and lie on `items` beside the drafts."""

    kind: Literal["finding"] = "finding"
    item_id: Name
    verdicts: list[Verdict] = Field([], description="Outside judges' verdicts, and the gate's with their confidence.")
    same_reason: dict[str, bool] = Field({}, description="The meta-judge's answers, by `reason_pair`.")


def id_digest(item_id: str) -> bytes:
    """An id may itself name a person, so an erasure, and the views' keys, hold only its hash."""
    return hashlib.blake2b(item_id.encode(), digest_size=16).digest()


def case_family(seed_id: str) -> str:
    """How the id of a synthesised case begins. It names the item whose context the case borrows, for erasure."""
    return f"case-{id_digest(seed_id).hex()[:16]}"


class Erasure(Record):
    """On `items` and `rubrics`. Readers drop what they hold of the id, and ignore it from then on."""

    kind: Literal["erasure"] = "erasure"
    digest: str = Field(pattern=r"^[0-9a-f]{32}$", description="`id_digest` of the id, in hexadecimal.")
    at: Moment = Field(default_factory=now)


class RoundItem(Frozen):
    item_id: Name
    attempt: int = 0
    fingerprint: Fingerprint | None = Field(None, description="Of the draft's text and context.")
    stratum: str = Field("", description="The outcome, with `/new` for an item that is new to the catalogue.")
    probability: float | None = Field(None, gt=0, le=1, description="Of being drawn. Null outside the sample queue.")
    weight: float | None = Field(None, ge=1e-6, le=1e12, description="How many drafts this one stands for.")

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(item_id=item.item_id, attempt=item.attempt, fingerprint=item.fingerprint)


class Round(Record):
    """Drafts for people to label, in shuffled order. The first record with an id stands."""

    kind: Literal["round"] = "round"
    id: Name
    queue: Queue = "sample"
    cause: Literal["schedule", "request", "monitor"] = "request"
    requested_by: str | None = None
    raters: int = Field(3, ge=1, description="How many people should label each draft.")
    criteria: list[str] = Field([], description="Those on which each draft is to be labelled.")
    seed: int | None = None
    since: Moment | None = Field(None, description="Drawn from the decisions between this and `created_at`.")
    earliest: Moment | None = Field(None, description="The first of those decisions that had not expired.")
    created_at: Moment = Field(default_factory=now)
    population: dict[str, int] = Field({}, description="How many drafts each stratum held.")
    unseen: float = Field(
        0, ge=0, le=1e6, description="Failed drafts that no drawn one stands for, per draft that has one."
    )
    items: list[RoundItem]
