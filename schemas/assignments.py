"""What happens to a round's drafts in the console. These records lie on `rounds`, beside the rounds themselves."""

from typing import Literal

from pydantic import Field

from schemas.gate import Fingerprint
from schemas.record import Moment, Name, Record, now


class Assignment(Record):
    """A draft is held for a rater. A rater holds one at a time."""

    kind: Literal["assignment"] = "assignment"
    task: Name = Field(description="Names one draft of one round, and says nothing about either.")
    rater: Name
    until: Moment = Field(description="After this, the draft may go to someone else.")


class Skip(Record):
    """A rater passed a draft on to the others."""

    kind: Literal["skip"] = "skip"
    task: Name
    rater: Name


class Flag(Record):
    """A rater's note on a pattern that no criterion covers."""

    kind: Literal["flag"] = "flag"
    id: Name
    item_id: Name
    attempt: int
    fingerprint: Fingerprint | None = None
    rater: Name
    note: str
    at: Moment = Field(default_factory=now)


class Closure(Record):
    """An approver has dealt with a flag, or wants no more of a round handed out."""

    kind: Literal["flag_closed", "round_closed"]
    id: Name
    by: str
    outcome: str = ""
    at: Moment = Field(default_factory=now)
