"""The roles that `jurat run` can start."""

from typing import NamedTuple

from schemas.settings.models import ModelRole
from schemas.topics import Topic


class Role(NamedTuple):
    module: str
    """Has `async def serve(runtime)`, which runs until cancelled."""
    reads: Topic | None = None
    """The topic of its consumer group, if it has one."""
    models: tuple[ModelRole, ...] = ()
    admits: Topic | None = None
    """The topic from which it fills `reads` itself, in the group that `intake_of` names."""


def intake_of(role: str) -> str:
    return f"{role}-intake"


GATE = ("intake", "judge", "critic", "ledger")

ROLES = {
    "intake": Role("workers.intake", Topic.EXPLANATIONS),
    "judge": Role("workers.judge", Topic.DRAFTS, ("judge",)),
    "critic": Role("workers.critic", Topic.CRITIQUES, ("generator",)),
    "ledger": Role("workers.ledger", Topic.PROPOSALS),
    "monitor": Role("workers.monitor.role", models=("judge", "meta_judge")),
    "retune": Role("workers.tuning.role", models=("judge", "meta_judge", "reflector")),
    "pairwise": Role("workers.pairwise.role", Topic.MATCHES, ("judge",), admits=Topic.PAIRS),
    "console": Role("jurat.console.role"),
}
