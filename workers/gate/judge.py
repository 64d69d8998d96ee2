"""The judge role: each draft becomes a proposal for the ledger or a critique for the critic."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from schemas.gate import Critique, Draft
from schemas.topics import Topic
from workers.gate.ledger import proposal
from workers.gate.live_gate import LiveGate
from workers.runtime.lifecycle import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.dead_letters import Erased
from workers.stream.kafka import Kafka, Outgoing


async def serve(
    runtime: Runtime, kafka: Kafka, gate: LiveGate, fill_in: Callable[[], Awaitable[None]], erased: Erased, folder: Path
) -> None:
    async def handle(value: bytes) -> list[Outgoing]:
        step = await gate.review(Draft.decode(value))
        if isinstance(step, Critique):
            return [Outgoing(Topic.CRITIQUES, step.encode(), step.explanation.id.encode())]
        return [proposal(kafka, step)]

    job = Job(
        role="judge",
        source=Topic.DRAFTS,
        outputs=(Topic.PROPOSALS, Topic.CRITIQUES),
        capacity=gate,
        handle=handle,
        replay_to=Topic.EXPLANATIONS,
        original=lambda value: Draft.decode(value).explanation.encode(),
        erased=erased,
    )
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(gate.follow(fill_in))
        await Agent(runtime, kafka, job, folder).run()
