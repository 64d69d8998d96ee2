"""The records of the gate, from an explanation to its decision."""

import hashlib
import json
import operator
from typing import Annotated, Any, Literal, NamedTuple, Self

import orjson
from pydantic import AfterValidator, ConfigDict, Field

from schemas import aliases, limits
from schemas.aliases import PromptText
from schemas.record import Frozen, Mark, Moment, Name, Record, now
from schemas.screens import Answer


def _check_text(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    if not limits.fits(text, limits.TEXT_BYTES):
        raise ValueError(f"is too large: over the size limit of {limits.TEXT_BYTES:,} bytes")
    return text


Text = Annotated[str, AfterValidator(_check_text)]
Outcome = Literal["served", "revised", "dropped"]

Fingerprint = Annotated[str, Field(max_length=64)]
"""What `fingerprint` gives. With an id, it names one draft."""

RULES_JUDGE = "rules"
"""The `judge` of a verdict that a product rule gave, with no model."""
SAME_JOB = "revision:same_job"
"""The built-in criterion: whether a revision still does the job of the first draft."""


def fingerprint(text: str, context: Any) -> str:
    """A hash of a text and its context that ignores the order of keys."""
    try:
        spelled = orjson.dumps([text, context], option=orjson.OPT_SORT_KEYS)
    except TypeError:
        # orjson has no integers beyond 64 bits.
        spelled = json.dumps([text, context], sort_keys=True).encode()
    return hashlib.sha256(spelled).hexdigest()[:32]


def submission_hash(text: str, context: Any, prompt: str | None) -> str:
    """Of all that a judge may see. It starts with the fingerprint, which is all that 0.1.0 kept of a submission."""
    return fingerprint(text, context) + hashlib.sha256((prompt or "").encode()).hexdigest()[:16]


class Explanation(Record):
    """A text that a generator wants served."""

    model_config = ConfigDict(extra="allow")

    id: Name = Field(description="Names one submission. The same id with another text, context or prompt is refused.")
    text: Text
    context: Any = Field(
        None, description="Any JSON: the facts to judge against. Null says that no unknown field holds any."
    )
    generator: Name | None = None
    prompt: PromptText | None = Field(None, description="The generator's own, which it sees again when it revises.")
    item_added_at: Moment | None = Field(None, description="When the item joined the catalogue. UTC if no zone.")
    metadata: Any = Field(None, description="Any JSON, passed through to the decision.")

    @classmethod
    def admit_fields(cls, fields: Any) -> Self:
        """Also reads aliases and dotted names, and refuses a record whose facts the judge would not see."""
        known = cls.__pydantic_fields__.keys()
        if not isinstance(fields, dict) or fields.keys() <= known:
            return super().admit_fields(fields)
        read = aliases.with_parts_nested(aliases.with_own_names(fields, known))
        explanation = super().admit_fields(read)
        if "context" not in read:
            aliases.refuse_unread_facts(fields, read, known)
        return explanation

    def unread_fields(self) -> list[str] | None:
        """The unknown fields that may hold facts, which no judge is shown."""
        return aliases.unread_names(self._unread()) or None

    def submission_hash(self) -> str:
        return submission_hash(self.text, self.context, self.prompt)

    def all_facts(self) -> list[Any]:
        """Where a blocked value is looked for: the context, and whatever else may have been meant as one."""
        unread = self._unread()
        # A context that is not an object moves under this key when a dotted name is added to it.
        inner = self.context.get("context") if isinstance(self.context, dict) else None
        return [self.context, inner, unread, *(unread[name] for name in unread if aliases.field_of(name) == "context")]

    def _unread(self) -> dict[str, Any]:
        """Beside an empty context every unknown field, and beside any other only its aliases."""
        unknown = self.__pydantic_extra__ or {}
        if not unknown or aliases.is_empty(self.context):
            return unknown
        return {name: value for name, value in unknown.items() if aliases.field_of(name) == "context"}


class Verdict(Record):
    """One judge's answer on one criterion for one draft."""

    item_id: Name
    attempt: int = Field(0, ge=0, description="0 is the first draft.")
    criterion: Name
    judge: Name = Field(description="The model's name, the screens' names joined by +, or `rules` for a product rule.")
    rubric_version: int | None = None
    label: Mark
    reason: str | None = None
    confidence: float | None = Field(
        None, ge=0, le=1, description="This label's probability, or else the share of k samples that gave it."
    )
    probability: float | None = Field(None, ge=0, le=1, description="Of a pass, from a judge that gives one.")
    fingerprint: Fingerprint | None = Field(
        None, description="Of the draft's text and context. Jurat sets it on a verdict that lies outside its decision."
    )
    in_place_of: Name | None = Field(None, description="If screens answered: the judge's model, which was not asked.")
    screens_said: Answer | None = Field(None, description="If the judge audited the screens here: their own answer.")

    @property
    def scored_as(self) -> str:
        """A judge and its screens are scored as one, under the judge's name."""
        return self.in_place_of or self.judge


class Attempt(Frozen):
    """A draft with its verdicts."""

    attempt: int
    text: str
    author: str | None = Field(description="The generator for the first draft, then the model that revised it.")
    verdicts: list[Verdict]
    failed: list[str] = Field(description="The required criteria and product rules that this draft failed.")


class Draft(Record):
    """A text waiting for the judge: the explanation's own, or the revision that follows the failed `attempts`."""

    explanation: Explanation
    attempts: list[Attempt] = []
    revision: str | None = None
    reviser: str | None = None


class Critique(Record):
    """A failed draft, last in `attempts`, with the earlier ones and the reasons."""

    explanation: Explanation
    attempts: list[Attempt] = Field(min_length=1)


class Decision(Record):
    """The gate's last word on an id. Serve `text` if it is not null."""

    id: Name
    outcome: Outcome
    text: str | None
    attempts: list[Attempt] = Field(min_length=1)
    metadata: Any = None
    generator: str | None = None
    context: Any = None
    prompt: str | None = None
    item_added_at: Moment | None = None
    decided_at: Moment = Field(default_factory=now)
    unread_fields: list[str] | None = Field(
        None,
        exclude_if=operator.not_,
        description="Fields that no judge was shown: a second context, or any unknown field beside an empty one.",
    )

    def submission_hash(self) -> str:
        return submission_hash(self.attempts[0].text, self.context, self.prompt)

    def explanation(self) -> Explanation:
        """The submission that was decided."""
        shared = self.model_dump(include={"id", "context", "generator", "prompt", "item_added_at", "metadata"})
        return Explanation(text=self.attempts[0].text, **shared)


class Tally(NamedTuple):
    """How many of a generator's explanations ended in this outcome after this many drafts."""

    generator: str | None
    outcome: str
    attempts: int
    count: int  # type: ignore[assignment]
