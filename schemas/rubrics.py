"""Rubrics, and the history of who changed them."""

import secrets
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field

from schemas.estimate import Estimate
from schemas.record import Frozen, Mark, Moment, Name, Record, now

Action = Literal[
    "created",
    "proposed",
    "approved",
    "rejected",
    "rolled_back",
    "shadowed",
    "tuned",
    "postponed",
    "settings_changed",
    "model_changed",
    "removed",
    "reinstated",
    "restored",
]
Origin = Literal["settings", "person", "tuning"]


class Anchor(Frozen):
    """A labelled example that the judge sees with the rubric."""

    item_id: str | None = None
    text: str
    context: Any = None
    label: Mark
    reason: str


class Rubric(Frozen):
    """What the judge is told about one criterion: the guideline, plus tuned rules and anchors."""

    criterion: str
    version: int = 1
    guideline: str
    guideline_version: int = 1
    rules: tuple[str, ...] = ()
    anchors: tuple[Anchor, ...] = ()

    def says_the_same(self, other: "Rubric") -> bool:
        return (self.guideline, self.rules, self.anchors) == (other.guideline, other.rules, other.anchors)


class Flip(Frozen):
    """A test item on which two rubrics disagree."""

    item_id: str
    attempt: int = 0
    text: str
    label: Literal["pass", "fail"] = Field(description="The panel's.")
    rationale: str | None = None
    before: Mark
    before_reason: str
    after: Mark
    after_reason: str


class Evidence(Frozen):
    """The starting rubric and a tuned one, on the test split."""

    method: Literal["rart", "vanilla"] = "rart"
    judge: str
    splits: dict[str, int] = Field(description="How many items train, validation and test hold.")
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    on_traffic: dict[str, Estimate] = Field(
        {}, description="After, on sampled items only, weighted as they were drawn."
    )
    difference: dict[str, Estimate] = Field(description="After minus before, paired by item.")
    p_value: float | None = Field(None, description="How often a change that does nothing would gain as much in score.")
    inconclusive: bool = Field(False, description="The score is higher after, but by no more than chance could give.")
    fixed_count: int = 0
    broken_count: int = 0
    fixed: list[Flip] = Field([], description="Wrong before and right after. A long list is cut; see `fixed_count`.")
    broken: list[Flip] = Field([], description="Right before and wrong after.")
    rounds: int = 0
    calls: int = 0
    cost: float = 0

    @property
    def caution(self) -> str | None:
        """What an approver must be told beside the figures."""
        if not self.inconclusive or self.p_value is None:
            return None
        return (
            f"Inconclusive: an edit that does nothing would gain as much in {self.p_value:.1%} of tests, "
            "and an improvement needs 5% or less. More labels would tell."
        )


class RubricEvent(Record):
    """One step in a criterion's history. Of the records that claim the same step, the first on the topic stands."""

    kind: Literal["event"] = "event"
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    criterion: Name
    step: int = Field(0, ge=0, description="How many events of this criterion came before.")
    action: Action
    by: Name
    at: Moment = Field(default_factory=now)
    version: int | None = Field(None, description="The version that was proposed, decided on, or made live.")
    base: int | None = Field(None, description="The version that was live before this event.")
    note: str = ""
    origin: Origin | None = None
    rubric: Rubric | None = None
    evidence: Evidence | None = None
    episodes: list[str] = Field([], description="The episodes of drift that this answers.")
    guideline: str | None = Field(None, description="What jurat.toml now says, if that is the news.")
    model: str | None = Field(None, description="The judge model from now on.")
    share: float | None = Field(None, ge=0, le=1, description="Of live traffic, for a candidate to judge in shadow.")

    def without(self, erased: Callable[[str | None], bool]) -> Self:
        """This event with no anchor or flip of an erased item; the very same object if it has none."""
        changes: dict[str, Any] = {}
        if self.rubric and any(erased(anchor.item_id) for anchor in self.rubric.anchors):
            anchors = tuple(anchor for anchor in self.rubric.anchors if not erased(anchor.item_id))
            changes["rubric"] = self.rubric.model_copy(update={"anchors": anchors})
        if (evidence := self.evidence) and any(erased(flip.item_id) for flip in evidence.fixed + evidence.broken):
            flips = {"fixed": evidence.fixed, "broken": evidence.broken}
            kept = {way: [flip for flip in flips[way] if not erased(flip.item_id)] for way in flips}
            changes["evidence"] = evidence.model_copy(update=kept)
        return self.model_copy(update=changes) if changes else self


class ShadowVerdict(Record):
    """A candidate's answer on a live draft, beside the live rubric's. It affects no decision."""

    item_id: Name
    attempt: int = 0
    criterion: Name
    version: int
    judge: str
    label: Mark
    reason: str
    live_label: Mark
    live_reason: str | None = None
    change: Literal["none", "would_fail", "would_pass"]
    text: str | None = Field(None, description="Kept only where the candidate would change the verdict.")
