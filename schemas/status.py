"""What each worker process says of itself every few seconds."""

from pydantic import Field

from schemas.record import Frozen, Moment, Record, now

GATE = ("intake", "judge", "critic", "ledger")
"""The roles that an explanation passes through."""


class RoleReport(Frozen):
    finished: int = 0
    paused: str | None = None
    stuck: bool = False
    lag: int | None = None


class ModelReport(Frozen):
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    in_flight: int = 0
    limit: int = 0


class SpendReport(Frozen):
    """What the gate's calls have cost. Judges count the drafts that they finish, and critics those that they write."""

    first_drafts: int = 0
    revisions_judged: int = 0
    revisions_written: int = 0
    judged: int = Field(0, description="Verdicts that a judge's own model gave.")
    spared: int = Field(0, description="Verdicts that screens gave.")
    judging_cost: float = Field(0, description="Of judges and screens.")
    revising_cost: float = 0
    saved: float = Field(0, description="What the spared verdicts would have cost, less what the screens cost.")


class Heartbeat(Record):
    """Counts run from the start of the process."""

    worker: str
    at: Moment = Field(default_factory=now)
    roles: dict[str, RoleReport]
    models: dict[str, ModelReport] = {}
    spend: SpendReport = SpendReport()
    stopped: bool = False
