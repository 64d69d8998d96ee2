"""The judge role: each draft becomes a proposal for the ledger or a critique for the critic."""

from pathlib import Path

from schemas.gate import Critique, Draft
from schemas.topics import Topic
from workers.gate.gate import Gate
from workers.gate.ledger import proposal
from workers.model.admission import Admission
from workers.runtime.lifecycle import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.dead_letters import Erased
from workers.stream.kafka import Kafka, Outgoing


async def serve(runtime: Runtime, kafka: Kafka, gate: Gate, erased: Erased, folder: Path) -> None:
    async def handle(value: bytes) -> list[Outgoing]:
        step = await gate.review(Draft.decode(value))
        if isinstance(step, Critique):
            return [Outgoing(Topic.CRITIQUES, step.encode(), step.explanation.id.encode())]
        return [proposal(kafka, step)]

    job = Job(
        role="judge",
        source=Topic.DRAFTS,
        outputs=(Topic.PROPOSALS, Topic.CRITIQUES),
        capacity=Admission([gate.model]),
        handle=handle,
        replay_to=Topic.EXPLANATIONS,
        original=lambda value: Draft.decode(value).explanation.encode(),
        erased=erased,
    )
    await Agent(runtime, kafka, job, folder).run()
