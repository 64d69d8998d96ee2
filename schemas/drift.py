"""The start and the end of an episode of drift."""

from typing import Any, Literal

from pydantic import Field

from schemas.record import Mark, Moment, Name, Record, now

Rule = Literal["fair", "band", "level", "frozen_set", "traffic", "audit"]


class DriftEvent(Record):
    """Each episode has one event when it begins and one when it ends."""

    episode: Name = Field(description="The same in both events of an episode.")
    state: Literal["drifted", "recovered"] = "drifted"
    action: Literal["retune", "review", "refit", "none"] = Field(
        description="Evidence against the judge asks for a retune, a shift in traffic for a review, a slip of screens "
        "for a refit, and recovery for none."
    )
    criterion: Name | None = Field(description="Null for a shift in traffic as a whole.")
    metric: str = Field(description="specificity, recall, reasoning_agreement, accuracy, screens, or a traffic signal.")
    slice: str = Field("all", description="`all`, or `new` for items that are new to the catalogue.")
    rule: Rule
    judge: str | None = None
    rubric_version: int | None = None
    summary: str = Field("", description="One sentence for a person.")
    evidence: dict[str, Any] = {}
    at: Moment = Field(default_factory=now)


class FrozenSetRun(Record):
    """A re-judging of a criterion's frozen set. The first for a rubric version fixes the set and the baseline."""

    kind: Literal["frozen_set"] = "frozen_set"
    criterion: Name
    judge: str
    rubric_version: int
    said: dict[str, Mark] = Field(
        description="By draft: the hash of its id, a colon, and its fingerprint or (from 0.1.0) its attempt."
    )
    at: Moment = Field(default_factory=now)
