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


class Heartbeat(Record):
    """Counts run from the start of the process."""

    worker: str
    at: Moment = Field(default_factory=now)
    roles: dict[str, RoleReport]
    models: dict[str, ModelReport] = {}
    stopped: bool = False
